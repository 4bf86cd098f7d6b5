"""The firewall's parameters, and the names that it knows (Firewall.pm)."""

from __future__ import annotations

import ipaddress
import re
from contextlib import suppress

from . import formats
from .fields import BOOL, TEXT, Field, checked, each, integer, matching, one_of

NAME = r"[A-Za-z][A-Za-z0-9\-_]+"
ALIAS = re.compile(rf"(dc/|guest/)?({NAME})")
WITH_PORTS = ("udp", "17", "udplite", "136", "tcp", "6", "dccp", "33", "sctp", "132")
ICMP_VERSIONS = {"icmp": 4, "icmpv6": 6, "ipv6-icmp": 6}
# The common part of /etc/protocols and /etc/services.
PROTOCOLS = """ip icmp igmp ggp ipencap st tcp egp igp pup udp rdp dccp ipv6 ipv6-route ipv6-frag rsvp gre esp ah
    ipv6-icmp icmpv6 eigrp ospf ipip etherip encap pim ipcomp vrrp l2tp isis sctp udplite
    0 1 2 3 4 5 6 8 9 12 17 27 33 41 43 44 46 47 50 51 58 88 89 94 97 98 103 108 112 115 124 132 136"""
SERVICES = """amqp auth bgp bootpc bootps domain domain-s echo finger ftp ftp-data ftps git http http-alt https imap
    imap2 imaps ipp ipsec-nat-t isakmp iscsi-target kerberos ldap ldaps mdns microsoft-ds ms-sql-s ms-wbt-server
    mysql netbios-dgm netbios-ns netbios-ssn nfs nntp nrpe ntp openvpn pop3 pop3s postgresql radius redis rsync rtsp
    sip smtp snmp snmp-trap socks ssh submission submissions sunrpc svn syslog telnet tftp time whois www
    xmpp-client xmpp-server zabbix-agent"""
_ICMP_COMMON = """destination-unreachable port-unreachable communication-prohibited time-exceeded redirect echo-request
    echo-reply ttl-zero-during-transit ttl-zero-during-reassembly parameter-problem router-solicitation
    router-advertisement"""
ICMP_TYPES = {
    4: f"""{_ICMP_COMMON} any network-unreachable host-unreachable protocol-unreachable fragmentation-needed
        source-route-failed network-unknown host-unknown network-prohibited host-prohibited TOS-network-unreachable
        TOS-host-unreachable host-precedence-violation precedence-cutoff source-quench network-redirect host-redirect
        TOS-network-redirect TOS-host-redirect ip-header-bad required-option-missing timestamp-request timestamp-reply
        address-mask-request address-mask-reply""".split(),
    6: f"""{_ICMP_COMMON} no-route beyond-scope address-unreachable failed-policy reject-route packet-too-big
        bad-header unknown-header-type unknown-option neighbor-solicitation neighbour-solicitation
        neighbor-advertisement neighbour-advertisement""".split(),
}
# NAME=PROTO/DPORT/SPORT|...
_MACROS = """
    Amanda=udp/10080|tcp/10080 Auth=tcp/113 BGP=tcp/179 BitTorrent=tcp/6881:6889|udp/6881
    BitTorrent32=tcp/6881:6999|udp/6881 CVS=tcp/2401 Ceph=tcp/6789|tcp/3300|tcp/6800:7300
    Citrix=tcp/1494|udp/1604|tcp/2598 DAAP=tcp/3689|udp/3689 DCC=tcp/6277 DHCPfwd=udp/67:68/67:68
    DHCPv6=udp/546:547/546:547 DNS=udp/53|tcp/53 Distcc=tcp/3632 FTP=tcp/21 Finger=tcp/79
    GNUnet=tcp/2086|udp/2086|tcp/1080|udp/1080 GRE=47 Git=tcp/9418 HKP=tcp/11371 HTTP=tcp/80 HTTPS=tcp/443
    ICPV2=udp/3130 ICQ=tcp/5190 IMAP=tcp/143 IMAPS=tcp/993 IPIP=94 IPsec=udp/500/500|50 IPsecah=udp/500/500|51
    IPsecnat=udp/500|udp/4500|50 IRC=tcp/6667 Jetdirect=tcp/9100 L2TP=udp/1701 LDAP=tcp/389 LDAPS=tcp/636
    MDNS=udp/5353 MSNP=tcp/1863 MSSQL=tcp/1433 Mail=tcp/25|tcp/465|tcp/587 Munin=tcp/4949 MySQL=tcp/3306
    NeighborDiscovery=icmpv6/router-solicitation|icmpv6/router-advertisement NNTP=tcp/119 NNTPS=tcp/563 NTP=udp/123
    OSPF=89 OpenVPN=udp/1194 PCA=udp/5632|tcp/5631 PMG=tcp/8006 POP3=tcp/110 POP3S=tcp/995 PPtP=47|tcp/1723
    Ping=icmp/echo-request PostgreSQL=tcp/5432 Printer=tcp/515 RDP=tcp/3389 RIP=udp/520 RNDC=tcp/953 Razor=tcp/2703
    Rdate=tcp/37 Rsync=tcp/873 SANE=tcp/6566 SMB=udp/135,445|udp/137:139|udp/1024:65535/137|tcp/135,139,445
    SMBswat=tcp/901 SMTP=tcp/25 SMTPS=tcp/465 SNMP=udp/161:162|tcp/161 SPAMD=tcp/783 SPICEproxy=tcp/3128 SSH=tcp/22
    SVN=tcp/3690 SixXS=tcp/3874|udp/3740|41|udp/5072,8374 Squid=tcp/3128 Submission=tcp/587 Syslog=udp/514|tcp/514
    TFTP=udp/69 Telnet=tcp/23 Telnets=tcp/992 Time=tcp/37 Trcrt=udp/33434:33524|icmp/echo-request VNC=tcp/5900:5999
    VNCL=tcp/5500 Web=tcp/80|tcp/443 Webcache=tcp/8080 Webmin=tcp/10000 Whois=tcp/43"""
MACROS = {
    name: [dict(zip(("proto", "dport", "sport"), rule.split("/"))) for rule in rules.split("|")]
    for name, rules in (item.split("=") for item in _MACROS.split())
}


def _address(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
    if re.fullmatch(r"\d+(\.\d+){0,3}", text):
        quads = [int(quad) for quad in text.split(".")]
        for quad in (quad for quad in quads if quad > 255):
            raise ValueError(f"invalid IP address: Invalid quad in IP address {text} - {quad}")
        return ipaddress.IPv4Address(bytes(quads).ljust(4, b"\0"))
    with suppress(ValueError):
        return ipaddress.IPv6Address(text)
    raise ValueError(f"invalid IP address: Invalid IP address {text}")


def _version(item: str) -> int:
    """Of an address, a range, or a network without host bits."""
    host, _, bits = item.partition("/")
    first, last = _address(host.partition("-")[0]), _address(host.rpartition("-")[2])
    if first.version != last.version or int(first) > int(last):
        raise ValueError(f"invalid IP address: Begin address is greater than End address {first} - {last}")
    width = first.max_prefixlen
    if "/" in item and not (bits.isdecimal() and int(bits) <= width):
        raise ValueError(f"invalid IP address: Invalid prefix length /{bits}")
    if bits and int(first) % 2 ** (width - int(bits)):
        raise ValueError(f"invalid IP address: Invalid prefix {int(first):0{width}b}/{bits}")
    return first.version


def _items(text: str) -> list[str]:
    if text.endswith(","):
        raise ValueError("extraneous commas in list")
    return text.split(",") if text else []


def address_version(text: str) -> int | None:
    """None for the name of a set or an alias."""
    if re.fullmatch(r"\+\S+", text) or ALIAS.fullmatch(text):
        return None
    versions = {_version(item) for item in _items(text)}
    if len(versions) > 1:
        raise ValueError(f"detected mixed ipv4/ipv6 addresses in address list '{text}'")
    if "-" in text and "," in text:
        raise ValueError("you can't use a range in a list")
    return next(iter(versions), None)


def ports(text: str, icmp: bool = False) -> None:
    count = 0
    for item in _items(text):
        if re.fullmatch(r"\d+(:\d+)?", item):
            numbers = [int(number) for number in item.split(":")]
            count += len(numbers)
            for number in (number for number in numbers if number > 65535):
                raise ValueError(f"invalid port '{number}'")
            if numbers[0] > numbers[-1]:
                raise ValueError(f"backwards range '{item}' not allowed, did you mean '{numbers[1]}:{numbers[0]}'?")
        elif item not in SERVICES.split() and not (icmp and item in ICMP_TYPES[4] + ICMP_TYPES[6]):
            raise ValueError(f"invalid port '{item}'")
    if count > 15:
        raise ValueError("too many entries in port list (> 15 numbers)")


def _protocol(text: str) -> None:
    if text and text not in PROTOCOLS.split():
        raise ValueError(f"unknown protocol '{text}'")


def _icmp_type(text: str) -> None:
    if text and text not in ICMP_TYPES[4] + ICMP_TYPES[6]:
        raise ValueError(f"invalid icmp-type value '{text}'")


def _network(text: str) -> None:
    try:
        if not re.fullmatch(r"[0-9A-Fa-f.:]+(/\d+)?", text):
            raise ValueError(text)
        ipaddress.ip_interface(text)
    except ValueError:
        raise ValueError("value does not look like a valid IP address or CIDR network") from None


def _addresses(text: str) -> None:
    address_version(text)


LOG_LEVEL = one_of("emerg alert crit err warning notice info debug nolog")
POLICIES = each("policy_in policy_out", one_of("ACCEPT REJECT DROP"))
GUEST_OPTIONS = {
    **each("enable macfilter dhcp ndp radv ipfilter", BOOL),
    **each("log_level_in log_level_out", LOG_LEVEL),
    **POLICIES,
}
CLUSTER_OPTIONS = {
    "enable": integer(0),
    "ebtables": BOOL,
    "policy_forward": one_of("ACCEPT DROP"),
    "log_ratelimit": Field(
        options={
            "enable": Field("boolean", default_key=True, required=True),
            "rate": matching(r"[1-9][0-9]*/(second|minute|hour|day)"),
            "burst": integer(0),
        }
    ),
    **POLICIES,
}
NODE_OPTIONS = {
    **each("enable nosmurfs tcpflags ndp nftables", BOOL),
    **each("log_level_in log_level_out log_level_forward", LOG_LEVEL),
}
RULE = {
    "type": one_of("in out forward group"),
    "action": matching(NAME, min_length=2, max_length=20),
    "enable": integer(0),
    "macro": Field(max_length=128),
    "iface": checked(formats.by_pattern(r"(?i)[a-z]\w{1,20}([:.]\d+)?", "invalid network interface name '{}'")),
    **each("source dest", checked(_addresses, max_length=512)),
    "proto": checked(_protocol),
    "sport": checked(ports),
    "dport": checked(lambda text: ports(text, icmp=True)),
    "icmp-type": checked(_icmp_type),
    "log": LOG_LEVEL,
    "comment": TEXT,
}
SET_NAME = matching(NAME, min_length=2, max_length=64)
GROUP_NAME = matching(NAME, min_length=2, max_length=18)
NETWORK = checked(_network, required=True)
MEMBER = checked(lambda text: None if ALIAS.fullmatch(text) else _network(text), required=True)
