"""The addresses that a running guest reports."""

from __future__ import annotations

import ipaddress
import time
from typing import Any

from ..call import Call
from ..guest import Guest, family
from ..router import CT, VM, on_guest, route
from . import agent

NO_MAC = "00:00:00:00:00:00"
LOOPBACK = ["127.0.0.1/8", "::1/128"]


def _leased(call: Call, guest: Guest, ipv4: bool = True) -> list[str]:
    ipv4 &= time.monotonic() - guest.started_at >= call.cluster.switches.agent_seconds + guest.ipv4_seconds
    addresses = (text for text in guest.addresses if ipv4 or ":" in text)
    return [text if "/" in text else f"{text}/{64 if ':' in text else 24}" for text in addresses]


def _link_local(mac: str) -> str:
    octets = bytes.fromhex(mac.replace(":", ""))
    host = bytes([octets[0] ^ 2]) + octets[1:3] + b"\xff\xfe" + octets[3:]
    return str(ipaddress.IPv6Address(b"\xfe\x80" + bytes(6) + host)) + "/64"


def _interface(name: str, mac: str, cidrs: list[str], words: tuple[str, str]) -> dict[str, Any]:
    addresses = [
        {"ip-address": host, "ip-address-type": words[":" in host], "prefix": int(bits)}
        for host, bits in (cidr.split("/") for cidr in cidrs)
    ]
    return {"name": name, "hardware-address": mac.lower(), "ip-addresses": addresses}


@route("GET", f"{VM}/agent/network-get-interfaces", guard=agent.may_ask("Audit"))
def agent_interfaces(call: Call) -> Any:
    error, guest = agent.own_error(call), call.guest()
    values = guest.config.values
    nics = [guest.parse(key, values[key]) for key in sorted(values) if family(key) == "net"]
    mac = nics[0].get("macaddr", NO_MAC) if nics else NO_MAC
    found = [("lo", NO_MAC, LOOPBACK), ("eth0", mac, [*_leased(call, guest), _link_local(mac)])]
    return agent.plain_answer(error, [_interface(*interface, ("ipv4", "ipv6")) for interface in found])


@route("GET", f"{CT}/interfaces", guard=on_guest("VM.Audit"))
def container_interfaces(call: Call) -> Any:
    """ct-running.txt; LXC.pm: get_interfaces."""
    guest = call.cluster.find(call.node, call.kind, call.vmid)  # Proxmox looks only for its process
    if not (guest and guest.running):
        return None
    found = [("lo", NO_MAC, LOOPBACK)]
    for key, value in sorted(guest.config.values.items()):
        if family(key) == "net":
            nic = guest.parse(key, value)
            cidrs = [nic[name] for name in ("ip", "ip6") if "/" in nic.get(name, "")]
            if nic.get("ip") == "dhcp" or nic.get("ip6") in ("auto", "dhcp"):
                cidrs += _leased(call, guest, nic.get("ip") == "dhcp")
            mac = nic.get("hwaddr", NO_MAC)
            found.append((nic["name"], mac, [*(cidrs if agent.has_booted(call, guest) else []), _link_local(mac)]))
    return [
        {
            **_interface(name, mac, cidrs, ("inet", "inet6")),
            "hwaddr": mac.lower(),
            **{"inet6" if ":" in cidr else "inet": cidr for cidr in cidrs},
        }
        for name, mac, cidrs in found
    ]
