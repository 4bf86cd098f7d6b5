"""The notes with which a guest claims an address of a range. Proxmox has no lock that two runs could share.

A run writes its claim on the guest, and only then reads all other guests. So if two runs claim one address, at least
one sees the other. The address goes into the config once the claim is held, and the note is then removed.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from typing import NamedTuple

from . import notes

INHERITED = "inherited"  # the config has the address of a clone's source, which the clone must not keep
CLAIMED = "claimed"  # the other guests are yet to be read
HELD = "held"  # no other guest had it after the claim
YIELDED = "yielded"  # another guest gets the address
ANY_NETWORK = "any"

Taken = Mapping[str, Collection[str]]  # the networks on which each address is in use

_NOTE = re.compile(rf"({INHERITED}|{CLAIMED}|{HELD}|{YIELDED}) address ([\da-f.:]+) for (\w+\.ip6?) on (\S+)")


class AddressClaim(NamedTuple):
    """One guest's claim to an address. Its text is the note in the guest's description."""

    state: str
    address: str
    slot: str  # such as ipconfig0.ip
    network: str

    def __str__(self) -> str:
        return f"{self.state} address {self.address} for {self.slot} on {self.network}"


def claims_in(description: str | None) -> dict[str, AddressClaim]:
    """Return the claims in a description, by slot."""
    matches = filter(None, map(_NOTE.fullmatch, notes.notes_in(description)))
    return {match[3]: AddressClaim(*match.groups()) for match in matches}


def with_claims(description: str | None, claims: Collection[AddressClaim]) -> str:
    """Return the description with exactly these claims. It is empty if nothing else is left."""
    text = notes.without_note(description, *map(str, claims_in(description).values()))
    for claim in claims:
        text = notes.with_note(text, str(claim))
    return text


def network_of(nic: Mapping[str, str]) -> str:
    """Return `BRIDGE/VLAN` for a NIC, or ANY_NETWORK if it has no bridge yet."""
    return f"{nic['bridge']}/{nic.get('tag', '1')}" if "bridge" in nic else ANY_NETWORK


def networks_overlap(network: str, others: Collection[str]) -> bool:
    """Tell whether an address on `network` would clash with the same address on one of the `others`."""
    return any(ANY_NETWORK in (network, other) or network == other for other in others)
