"""The addresses that a running guest reports."""

from __future__ import annotations

import ipaddress
import time
from typing import Any

from ..call import Call
from ..errors import ApiError
from ..faults import strike
from ..guest import Guest, family
from ..router import CT, VM, on_guest, route

NO_MAC = "00:00:00:00:00:00"
LOOPBACK = ["127.0.0.1/8", "::1/128"]


def _has_booted(call: Call, guest: Guest) -> bool:
    return time.monotonic() - guest.started_at >= call.cluster.switches.agent_seconds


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


def _may_ask_agent(call: Call) -> None:
    privileges = ("VM.GuestAgent.Audit", "VM.GuestAgent.Unrestricted") if call.cluster.major >= 9 else ("VM.Monitor",)
    call.require(f"/vms/{call.where['vmid']}", *privileges)


@route("GET", f"{VM}/agent/network-get-interfaces", guard=_may_ask_agent)
def agent_interfaces(call: Call) -> Any:
    guest = call.guest()
    values = guest.config.values
    if "agent" not in values:  # not if it is off (QemuServer/Agent.pm: assert_agent_available)
        raise ApiError("No QEMU guest agent configured")
    if not guest.running:
        raise ApiError(f"VM {guest.vmid} is not running")
    has_channel = guest.parse("agent", values["agent"]).get("enabled") == "1"
    if not has_channel or guest.qmpstatus != "running" or not _has_booted(call, guest):
        call.cluster.scheduler.dawdle(3 * call.cluster.switches.time_scale)
        raise ApiError("QEMU guest agent is not running")
    if not call.cluster.scheduler.job.direct and (text := strike(call.cluster.agent_faults, str(guest.vmid))):
        return {"result": {"error": {"class": "GenericError", "desc": text}}}  # API2/Qemu/Agent.pm: register_command
    nics = [guest.parse(key, values[key]) for key in sorted(values) if family(key) == "net"]
    mac = nics[0].get("macaddr", NO_MAC) if nics else NO_MAC
    found = [("lo", NO_MAC, LOOPBACK), ("eth0", mac, [*_leased(call, guest), _link_local(mac)])]
    return {"result": [_interface(*interface, ("ipv4", "ipv6")) for interface in found]}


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
            found.append((nic["name"], mac, [*(cidrs if _has_booted(call, guest) else []), _link_local(mac)]))
    return [
        {
            **_interface(name, mac, cidrs, ("inet", "inet6")),
            "hwaddr": mac.lower(),
            **{"inet6" if ":" in cidr else "inet": cidr for cidr in cidrs},
        }
        for name, mac, cidrs in found
    ]
