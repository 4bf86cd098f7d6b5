"""Finds IP filters that would drop all of a VM's traffic. Proxmox fills them in for a container, never for a VM."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...._model.guest_types import VM, family, natural
from ...._model.values import truth
from ...draft import Draft
from ...shared.firewall.addresses import network
from ...shared.firewall.spec import Entry
from .nics import is_new
from .parts import GuestParts
from .spec import Firewall

FILTER = "ipfilter-"  # before a NIC's key, names the set of the addresses that it may send from


def outages(draft: Draft, spec: Firewall) -> Iterator[str]:
    """Yield a reason for each NIC whose set is not declared, and is missing or lacks a new VM's address."""
    guest, parts = draft.guest, GuestParts(draft)
    nics = [key for key in guest.values if family(key) == "net" and truth(guest.parts(key).get("firewall"))]
    for nic in sorted((nic for nic in nics if guest.type is VM and FILTER + nic not in spec.ipsets), key=natural):
        name, address = FILTER + nic, guest.parts(nic.replace("net", "ipconfig")).get("ip", "").partition("/")[0]
        advice = (
            f"Declare its addresses in it, as in ipsets: {{{name}: [{address if network(address) else 'ADDRESS'}]}}."
        )
        if truth(parts.options.get("ipfilter")) and parts.ipset(name) is None:
            yield f"firewall: ipfilter would drop all that the VM sends on {nic}, as there is no set {name}. {advice}"
        elif is_new(draft) and network(address) and _lacks(parts.ipset(name), address):
            yield f"firewall: the inherited set {name} would drop all that the VM sends from {address}. {advice}"


def _lacks(entries: Sequence[Entry] | None, address: str) -> bool:
    """Return whether a set certainly lacks the address. That is False for a missing set, or one with an alias."""
    nets, host = [network(entry["cidr"]) for entry in entries or () if "nomatch" not in entry], network(address)
    return entries is not None and all(
        net and not (net.version == host.version and host.subnet_of(net)) for net in nets
    )
