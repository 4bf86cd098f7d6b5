"""Whether two hosts of an inventory mean one guest."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from ...module_utils._api.connection import entries
from ...module_utils._engine.handle import Handle


class Claim(NamedTuple):
    host: str
    vmid: str
    names: tuple[str, ...]  # in lower case; also the one that it is about to get
    by_name: bool  # nothing but the name tells it from another guest
    api_host: str  # as the host's variables have it
    cluster: str = ""  # the addresses that were asked; empty if the host has not been planned
    fingerprint: str = ""
    certificates: tuple[str, ...] = ()  # of its cluster's nodes, if they were asked for

    @classmethod
    def declared(cls, host: str, vmid: str, name: str, api_host: str) -> Claim:
        return cls(host, vmid, ((name or host).lower(),), not vmid, api_host)

    @classmethod
    def planned(cls, host: str, found: Handle, api_host: str) -> Claim:
        names = tuple(name.lower() for name in (found.name, found.planned_name) if name)
        return cls(host, str(found.vmid or ""), names, found.by_name, api_host, found.cluster, found.fingerprint)


def hosts_sharing_a_guest(claims: Iterable[Claim]) -> dict[str, list[str]]:
    """For each host that means the same guest as others do, those others."""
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


def _same_cluster(one: Claim, other: Claim) -> bool:
    if one.certificates and other.certificates:
        return not set(one.certificates).isdisjoint(other.certificates)
    ours, theirs = (one.cluster, other.cluster) if one.cluster and other.cluster else (one.api_host, other.api_host)
    same_address = ours == theirs or not set(entries(ours)).isdisjoint(entries(theirs))
    return same_address or bool(one.fingerprint and one.fingerprint == other.fingerprint)
