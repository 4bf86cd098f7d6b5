"""The static addresses and MAC addresses of a guest, which no other guest on the same network may have."""

from __future__ import annotations

import ipaddress
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from .guest import Guest
from .guest_types import VM, family, natural
from .values import NEW, truth


@dataclass(frozen=True)
class Address:
    """An IP or MAC address on one network. Two are equal if they would clash."""

    value: str  # an IP address without its prefix, or a MAC address in upper case
    bridge: str
    vlan: int  # 1 without a tag, as on a VLAN-aware bridge
    key: str = field(compare=False)  # the setting that holds it
    option: str = field(compare=False)  # its sub-option there

    @property
    def is_mac(self) -> bool:
        """Tell whether this is a MAC address rather than an IP address."""
        return self.option not in ("ip", "ip6")

    def __str__(self) -> str:
        vlan = f", VLAN {self.vlan}" if self.vlan != 1 else ""
        return f"{'MAC address' if self.is_mac else 'address'} {self.value} on {self.bridge}{vlan}"


def addresses_of(guest: Guest | None) -> list[Address]:
    """Return the guest's addresses, both in force and pending. A template never runs, so it has none."""
    if guest is None or guest.template:
        return []
    return list(dict.fromkeys(each for in_force in (False, True) for each in _addresses(guest, in_force)))


def introduced(before: Guest | None, after: Guest | None) -> list[Address]:
    """Return the addresses that a plan gives the guest, or moves to another network."""
    if after is None or after is before:
        return []
    held = addresses_of(before)
    return [address for address in addresses_of(after) if address not in held]


@lru_cache(maxsize=64)
def static_ip(text: str | None) -> str | None:
    """Return the address of `192.0.2.5/24` in one spelling, and None for `dhcp`, `auto` and the like."""
    try:
        return str(ipaddress.ip_interface(text or "").ip)
    except ValueError:
        return None


def _addresses(guest: Guest, in_force: bool) -> Iterator[Address]:
    nics = [key for key in (guest.config if in_force else guest.values) if family(key) == "net"]
    for key in sorted(nics, key=natural):
        nic = guest.parts(key, in_force)
        if "bridge" not in nic or truth(nic.get("link_down")):
            continue
        bridge, vlan = nic["bridge"], int(nic["tag"]) if nic.get("tag", "").isdecimal() else 1
        mac = nic.get(guest.type.mac_option, NEW)
        if mac != NEW:
            yield Address(mac.upper(), bridge, vlan, key, guest.type.mac_option)
        holder = key.replace("net", "ipconfig") if guest.type is VM else key
        for option in ("ip", "ip6"):
            ip = static_ip(guest.parts(holder, in_force).get(option))
            if ip:
                yield Address(ip, bridge, vlan, holder, option)
