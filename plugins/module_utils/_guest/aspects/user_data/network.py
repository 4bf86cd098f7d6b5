"""Renders a VM's addresses and DNS settings in the formats that a seed uses."""

from __future__ import annotations

import ipaddress
import json
import re
from collections.abc import Mapping
from typing import Any

from ...._model.guest import Guest
from ...._model.guest_types import family, natural
from ...cluster import Cluster
from ...shared.user_data.libraries import library
from ...shared.user_data.payload import dump_yaml

Resolver = dict[str, list[str]]  # under `address` and `search`
_AUTOMATIC = {("ip", "dhcp"): "dhcp4", ("ip6", "dhcp"): "dhcp6", ("ip6", "auto"): "ipv6_slaac"}
_NETWORK_TYPES = {
    "dhcp4": "ipv4_dhcp",
    "dhcp6": "ipv6_dhcp",
    "ipv6_slaac": "ipv6_slaac",
    "static": "ipv4",
    "static6": "ipv6",
}
_METHODS = {
    "dhcp4": "inet dhcp",
    "dhcp6": "inet6 dhcp",
    "ipv6_slaac": "inet6 auto",
    "manual": "inet manual",
    "static": "inet static",
    "static6": "inet6 static",
}


def network_config(guest: Guest, resolver: Resolver) -> str:
    """Return version 1 of cloud-init's network config, which Talos and Afterburn read too."""
    servers = [{"type": "nameserver", **resolver}] if resolver.get("address") else []
    return dump_yaml({"version": 1, "config": [*interfaces_of(guest), *servers]})


def interfaces_file(guest: Guest, resolver: Resolver) -> str:
    """Return the form of Debian's /etc/network/interfaces, which a config drive has."""
    lines = []
    for interface in interfaces_of(guest):
        lines.append(f"auto {interface['name']}")
        for subnet in interface["subnets"]:
            lines.append(f"iface {interface['name']} {_METHODS[subnet['type']]}")
            if "address" in subnet:
                address, _, prefix = subnet["address"].partition("/")
                options = {
                    "address": address,
                    "netmask": subnet.get("netmask", prefix),
                    "gateway": subnet.get("gateway"),
                    "dns-nameservers": " ".join(resolver.get("address", ())),
                    "dns-search": " ".join(resolver.get("search", ())),
                }
                lines += [f"        {name} {value}" for name, value in options.items() if value]
    return "".join(f"{line}\n" for line in lines)


def network_data(guest: Guest, resolver: Resolver) -> str:
    """Return OpenStack's form. Cloud-init prefers it, and rejects an interfaces file with two addresses on one NIC."""
    links, networks = [], []
    for interface in interfaces_of(guest):
        name = interface["name"]
        links.append({"id": name, "name": name, "type": "phy", "ethernet_mac_address": interface["mac_address"]})
        for subnet in (subnet for subnet in interface["subnets"] if subnet["type"] in _NETWORK_TYPES):
            fixed = {"ip_address": subnet.get("address"), "netmask": subnet.get("netmask")}
            given = {key: text for key, text in {**fixed, "gateway": subnet.get("gateway")}.items() if text}
            networks.append({"link": name, "type": _NETWORK_TYPES[subnet["type"]], **given})
    services = [
        {"type": "dns", "address": each, "search": resolver.get("search", [])} for each in resolver.get("address", ())
    ]
    return json.dumps({"links": links, "networks": networks, "services": services})


def interfaces_of(guest: Guest) -> list[dict[str, Any]]:
    """Return each NIC that has an ipconfig, as an entry of version 1 of cloud-init's network config."""
    interfaces = []
    for key in sorted((key for key in guest.values if family(key) == "net"), key=natural):
        number = key.removeprefix("net")
        if addresses := guest.parts(f"ipconfig{number}"):
            subnets = [_subnet(addresses, name) for name in ("ip", "ip6") if name in addresses]
            mac = guest.parts(key).get(guest.type.mac_option, "").lower()
            interfaces.append({"type": "physical", "name": f"eth{number}", "mac_address": mac, "subnets": subnets})
    return interfaces


def _subnet(addresses: Mapping[str, str], name: str) -> dict[str, str]:
    if automatic := _AUTOMATIC.get((name, addresses[name])):
        return {"type": automatic}
    if addresses[name] == "manual":
        return {"type": "manual"}
    gateway = addresses.get(name.replace("ip", "gw"))
    if name == "ip":
        address = ipaddress.IPv4Interface(addresses[name])
        subnet = {"type": "static", "address": str(address.ip), "netmask": str(address.netmask)}
    else:
        subnet = {"type": "static6", "address": addresses[name]}
    return {**subnet, **({"gateway": gateway} if gateway else {})}


def resolver_of(guest: Guest) -> Resolver:
    """Return the name servers and search domains that the VM's own config names."""
    texts = {"address": guest.values.get("nameserver"), "search": guest.values.get("searchdomain")}
    return {name: text.replace(",", " ").replace(";", " ").split() for name, text in texts.items() if text}


def effective_resolver(cluster: Cluster, guest: Guest) -> Resolver:
    """Return the VM's resolver, filling in the node's values where the VM names none.

    They come from Proxmox's cloud-init dump, which a login can read without access to the node's settings.
    """
    own = resolver_of(guest)
    if len(own) == 2:
        return own
    dump = cluster.client.get(f"{guest.path}/cloudinit/dump", type="network") or ""
    if dump.startswith("version:"):
        entries = library("yaml", "PyYAML").safe_load(dump).get("config") or ()
        found: Resolver = next((entry for entry in entries if entry.get("type") == "nameserver"), {})
    else:
        lines = dict(re.findall(r"dns_(\w+) (.*)", dump))
        found = {"address": lines.get("nameservers", "").split(), "search": lines.get("search", "").split()}
    return {**{name: found[name] for name in ("address", "search") if found.get(name)}, **own}
