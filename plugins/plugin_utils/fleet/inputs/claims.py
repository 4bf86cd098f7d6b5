"""Finds hosts of an inventory that declare the same guest, or would give two guests the same address."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import islice
from types import MappingProxyType
from typing import NamedTuple

from ....module_utils._api.connection import entries
from ....module_utils._guest.handle import Handle
from ....module_utils._model.errors import listed

_NAMED_AT_MOST = 3


class Claim(NamedTuple):
    """The guest that one host declares, and what is known of its cluster."""

    host: str
    vmid: str
    names: tuple[str, ...]  # in lower case: the present name, and a planned new one
    by_name: bool  # only the name identifies the guest
    api_host: str  # as the host's variables have it
    cluster: str = ""  # the addresses that were asked; empty if the host has not been planned
    fingerprint: str = ""
    certificates: tuple[str, ...] = ()  # of its cluster's nodes, if they were asked for
    new_addresses: Mapping[str, str] = MappingProxyType({})  # the config key of each address that is new

    @classmethod
    def declared(cls, host: str, vmid: str, name: str, api_host: str) -> Claim:
        """Return the claim of a host that has no plan, from its variables alone."""
        return cls(host, vmid, ((name or host).lower(),), not vmid, api_host)

    @classmethod
    def planned(cls, host: str, found: Handle, api_host: str) -> Claim:
        """Return the claim of a host whose plan has looked for its guest."""
        names = tuple(name.lower() for name in (found.name, found.planned_name) if name)
        claim = cls(host, str(found.vmid or ""), names, found.by_name, api_host, found.cluster, found.fingerprint)
        return claim._replace(new_addresses=found.new_addresses)


def hosts_sharing_a_guest(claims: Iterable[Claim]) -> dict[str, list[str]]:
    """Return, for each host whose guest other hosts declare too, the names of those others."""
    candidates: dict[tuple[str, str], list[Claim]] = {}
    for claim in claims:
        for key in {("vmid", claim.vmid), *(("name", name) for name in claim.names)} - {("vmid", "")}:
            candidates.setdefault(key, []).append(claim)
    sharing: dict[str, dict[str, None]] = {}
    for (kind, _), group in candidates.items():
        for one in group:
            for other in group:
                same_guest = kind == "vmid" or one.by_name or other.by_name
                if one.host != other.host and same_guest and _same_cluster(one, other):
                    sharing.setdefault(one.host, {})[other.host] = None
    return {host: list(others) for host, others in sharing.items()}


def address_clashes(claims: Iterable[Claim]) -> dict[str, str]:
    """Return a refusal for each host whose plan introduces an address that another host's plan introduces too."""
    by_address: dict[str, list[Claim]] = {}
    for claim in claims:
        for address in claim.new_addresses:
            by_address.setdefault(address, []).append(claim)
    reasons: dict[str, list[str]] = {}
    for address, group in by_address.items():
        for one in group:
            others = (other.host for other in group if other is not one and _same_cluster(one, other))
            if named := list(islice(others, _NAMED_AT_MOST)):
                reasons.setdefault(one.host, []).append(
                    f"guest_config.{one.new_addresses[address]}: {listed(named)} would get the {address} too, whether "
                    "it is declared or comes from a source. Give each guest its own."
                )
    return {host: f"{host}: " + "\n".join(lines) for host, lines in reasons.items()}


def _same_cluster(one: Claim, other: Claim) -> bool:
    """Return whether two claims are on one cluster: by the nodes' certificates if known, else by address or source."""
    if one.certificates and other.certificates:
        return not set(one.certificates).isdisjoint(other.certificates)
    ours, theirs = (one.cluster, other.cluster) if one.cluster and other.cluster else (one.api_host, other.api_host)
    same_address = ours == theirs or not set(entries(ours)).isdisjoint(entries(theirs))
    return same_address or bool(one.fingerprint and one.fingerprint == other.fingerprint)
