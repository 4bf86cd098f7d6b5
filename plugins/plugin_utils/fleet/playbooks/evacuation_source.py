"""Finds the node that is to be emptied: which cluster has it, what is on it, and which hosts declare those guests."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ....module_utils._model.errors import Refusal, listed, suggestion
from ..inputs.hosts import Host
from ..planning.planner import Fleet

Row = Mapping[str, Any]  # a guest, as a census lists it

_ONE_CLUSTER = "Select the hosts of one cluster, with --limit or guest_hosts."


@dataclass(frozen=True)
class Resident:
    """A guest on a node, with the hosts that declare it."""

    row: Row
    hosts: Sequence[Host]  # the selected ones that declare it
    is_declared: bool

    def __str__(self) -> str:
        return f"{self.row['type']} {self.row['vmid']} {self.row['name'] or '(no name)'}, {self.row['state']}"


@dataclass(frozen=True)
class Source:
    """The node that is to be emptied, and the guests of its cluster."""

    node: str
    online: bool
    sees_all: bool  # else guests may be there that no login of the run can see
    residents: Sequence[Resident]
    elsewhere: Sequence[Resident]  # the guests on the other nodes
    guests: Mapping[str, Row]  # of the whole cluster, by their ids in HA


def find_source(fleet: Fleet, node: str) -> Source:
    """Return the node with its guests. Raise a Refusal unless exactly one cluster of the selected hosts has it."""
    answers = _censuses(fleet)
    addresses = _addresses_with(node, answers)
    censuses = [census for address in addresses for census in answers[address]]
    certificates = {each for census in censuses for each in census["certificates"]}

    def is_here(host: Host) -> bool:
        if host.address in answers:
            return host.address in addresses
        return not certificates.isdisjoint(fleet.census_of(host).get("certificates", ()))

    guests = {sid_of(row): row for census in censuses for row in census["guests"]}
    selected, others = _by_guest(fleet.hosts), _by_guest(fleet.others)
    residents: list[Resident] = []
    elsewhere: list[Resident] = []
    for row in sorted(guests.values(), key=lambda row: row["vmid"]):
        keys = (row["vmid"], str(row["name"] or "").lower())
        hosts = [host for key in keys for host in selected.get(key, ()) if is_here(host)]
        if row["node"] != node:
            elsewhere.append(Resident(row, hosts, bool(hosts)))
            continue
        is_declared = bool(hosts) or any(is_here(host) for key in keys for host in others.get(key, ()))
        residents.append(Resident(row, hosts, is_declared))
    sees_all = any(each["sees_all"] for each in censuses)
    return Source(node, censuses[0]["nodes"][node], sees_all, residents, elsewhere, guests)


def sid_of(guest: Row) -> str:
    """Return the guest's id in HA, such as vm:100."""
    return f"{guest['type']}:{guest['vmid']}"


def _censuses(fleet: Fleet) -> dict[str, list[dict[str, Any]]]:
    """Return, by address, a census from each login, as a token may see only its own pool."""
    readable = [host for host in fleet.hosts if host.is_readable]
    if not readable:
        raise Refusal(f"{fleet.hosts[0].name}: {fleet.hosts[0].error}")
    logins = {json.dumps(host.connection, sort_keys=True): host for host in readable}.values()
    asked = [(host, fleet.engine.residents(host.connection)) for host in logins]
    answers: dict[str, list[dict[str, Any]]] = {host.address: [] for host in logins}
    for host, census in asked:
        answers[host.address] += [] if census.get("failed") else [census]
    for host, census in asked:
        if not answers[host.address]:
            way_out = f" If the node is not in it: {_ONE_CLUSTER}" if len(answers) > 1 else ""
            raise Refusal(f"The cluster of {host.name}: {census['msg']}{way_out}")
    return answers


def _addresses_with(node: str, answers: Mapping[str, Sequence[Row]]) -> list[str]:
    """Return the addresses of the cluster that has the node. Refuse if several have it, as most have a pve1."""
    having = {address: censuses[0] for address, censuses in answers.items() if node in censuses[0]["nodes"]}
    if not having:
        known = sorted({name for censuses in answers.values() for name in censuses[0]["nodes"]})
        raise Refusal(f"guest_from: there is no node {node!r}, only {listed(known)}.{suggestion(node, known)}")
    first, *rest = having.values()
    if any(set(first["certificates"]).isdisjoint(each["certificates"]) for each in rest):
        where = "; ".join(address or "PROXMOX_HOST" for address in having)
        raise Refusal(f"guest_from: several clusters have a node {node} ({where}). {_ONE_CLUSTER}")
    return list(having)


def _by_guest(hosts: Iterable[Host]) -> dict[object, list[Host]]:
    """Return the hosts by their declared vmid, or else by their guest's name."""
    found: dict[object, list[Host]] = {}
    for host in hosts:
        claim = host.declared_claim
        found.setdefault(int(claim.vmid) if claim.vmid.isdecimal() else claim.names[0], []).append(host)
    return found
