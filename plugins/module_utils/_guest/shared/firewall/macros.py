"""What each of Proxmox's macros fixes. A rule may repeat that, or add what the macro leaves open, but not differ."""

from __future__ import annotations

from ...._model.errors import Refusal
from .rules import Rule

_SEVERAL = "*"
# NAME=PROTO/DPORT/SPORT
_MACROS = """Amanda=*/10080 Auth=tcp/113 BGP=tcp/179 BitTorrent=*/* BitTorrent32=*/* Ceph=tcp/* CVS=tcp/2401 Citrix=*/*
    DAAP=*/3689 DCC=tcp/6277 DHCPfwd=udp/67:68/67:68 DHCPv6=udp/546:547/546:547 DNS=*/53 Distcc=tcp/3632 FTP=tcp/21
    Finger=tcp/79 GNUnet=*/* GRE=47 Git=tcp/9418 HKP=tcp/11371 HTTP=tcp/80 HTTPS=tcp/443 ICPV2=udp/3130 ICQ=tcp/5190
    IMAP=tcp/143 IMAPS=tcp/993 IPIP=94 IPsec=*/500/500 IPsecah=*/500/500 IPsecnat=*/* IRC=tcp/6667 Jetdirect=tcp/9100
    L2TP=udp/1701 LDAP=tcp/389 LDAPS=tcp/636 MSNP=tcp/1863 MSSQL=tcp/1433 Mail=tcp/* MDNS=udp/5353 Munin=tcp/4949
    MySQL=tcp/3306 NeighborDiscovery=icmpv6/* NNTP=tcp/119 NNTPS=tcp/563 NTP=udp/123 OSPF=89 OpenVPN=udp/1194 PCA=*/*
    PMG=tcp/8006 POP3=tcp/110 POP3S=tcp/995 PPtP=*/1723 Ping=icmp/echo-request PostgreSQL=tcp/5432 Printer=tcp/515
    RDP=tcp/3389 RIP=udp/520 RNDC=tcp/953 Razor=tcp/2703 Rdate=tcp/37 Rsync=tcp/873 SANE=tcp/6566 SMB=*/*/137
    SMBswat=tcp/901 SMTP=tcp/25 SMTPS=tcp/465 SNMP=*/* SPAMD=tcp/783 SSH=tcp/22 SVN=tcp/3690 SixXS=*/*
    SPICEproxy=tcp/3128 Squid=tcp/3128 Submission=tcp/587 Syslog=*/514 TFTP=udp/69 Telnet=tcp/23 Telnets=tcp/992
    Time=tcp/37 Trcrt=*/* VNC=tcp/5900:5999 VNCL=tcp/5500 Web=tcp/* Webcache=tcp/8080 Webmin=tcp/10000 Whois=tcp/43"""
_FIXED = {
    name.lower(): dict(zip(("proto", "dport", "sport"), values.split("/")))
    for name, _, values in (item.partition("=") for item in _MACROS.split())
}


def check_macro(rule: Rule) -> None:
    """Refuse a protocol or port that is not spelled exactly as the rule's macro has it."""
    name = rule.get("macro", "")
    for key, fixed in _FIXED.get(name.lower(), {}).items():
        is_ping6 = (fixed, rule.get(key)) == ("icmp", "icmpv6")
        if rule.get(key, fixed) != fixed and not is_ping6:
            value = "several values" if fixed == _SEVERAL else fixed
            raise Refusal(f"{key}: the macro {name} sets it to {value}. Leave out {key}, or the macro.")
