"""A fleet's drift, from each host's plan and each cluster's list of guests."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..module_utils._engine.claims import Claim, hosts_sharing_a_guest
from ..module_utils._engine.handle import read_handle
from .masking import could_be, is_masked

# In the order of the report: what needs attention comes first.
TITLES = {
    "drifted": "Drifted",
    "missing": "Missing",
    "refused": "Refused",
    "unreadable": "Unreadable",
    "waiting": "Waiting for a restart",
    "undeclared": "Undeclared",
    "in_sync": "In sync",
}

Data = Mapping[str, Any]


@dataclass(frozen=True)
class Host:
    """An inventory host that declares a guest."""

    host: str
    name: str
    vmid: str = ""
    type: str = "vm"
    address: str = ""  # of its cluster, as far as its variables say
    plan: Data | None = None  # None outside the limit
    census: Data | None = None  # guest_info's result, on one host for each address
    may_wait: bool = False  # for a restart, without failing the audit

    @property
    def claim(self) -> str | int:
        """The vmid of its guest, or else the name."""
        found = read_handle(self.plan["guest"]).vmid if self.plan and "guest" in self.plan else None
        return found or (int(self.vmid) if self.vmid.isdecimal() else self.name.lower())


@dataclass(frozen=True)
class Cluster:
    addresses: list[str]
    guests: list[Data]


def drift_report(hosts: Sequence[Host], with_undeclared: bool = True) -> dict[str, Any]:
    clusters = _clusters(hosts)
    readable = {
        address: {key for guest in cluster.guests if "reason" not in guest for key in _keys(guest)}
        for cluster in clusters
        for address in cluster.addresses
    }
    guests = {
        host.host: _entry(host, host.plan, host.claim in readable.get(host.address, ()))
        for host in sorted(hosts, key=lambda host: host.host)
        if host.plan is not None
    }
    planned = [(host, read_handle(host.plan["guest"])) for host in hosts if host.plan and "guest" in host.plan]
    for host, twins in hosts_sharing_a_guest(Claim.planned(h.host, found, h.address) for h, found in planned).items():
        facts = {key: guests[host][key] for key in ("type", "vmid", "node")}
        guests[host] = {"status": "refused", **facts, "reason": f"It names the same guest as {', '.join(twins)}."}
    undeclared = dict(_undeclared(hosts, clusters)) if with_undeclared else {}
    statuses = [entry["status"] for entry in (*guests.values(), *undeclared.values())]
    unlisted = [host.census.get("msg") for host in hosts if host.census and "guests" not in host.census]
    return {
        "counts": {status: statuses.count(status) for status in TITLES},
        "guests": guests,
        "undeclared": undeclared,
        "errors": [f"Could not look for undeclared guests: {reason}" for reason in unlisted if with_undeclared],
    }


def failing_hosts(report: Data, hosts: Iterable[Host]) -> list[str]:
    passing = {host.host: ("in_sync", "waiting") if host.may_wait else ("in_sync",) for host in hosts}
    return [host for host, entry in report["guests"].items() if entry["status"] not in passing[host]]


def by_status(report: Data) -> dict[str, dict[str, Data]]:
    """The report's entries under each status that occurs."""
    entries = [*report["guests"].items(), *report["undeclared"].items()]
    groups = {status: {name: entry for name, entry in entries if entry["status"] == status} for status in TITLES}
    return {status: group for status, group in groups.items() if group}


def _entry(host: Host, plan: Data, is_readable: bool) -> dict[str, Any]:
    declared = {"type": host.type, "vmid": int(host.vmid) if host.vmid.isdecimal() else None, "node": None}
    if plan.get("missing") or plan.get("work", {}).get("make"):
        return {"status": "missing", **declared}
    if "guest" not in plan:
        reason = re.sub(r"^(vm|ct) \S+: ", "", str(plan.get("msg")))  # the report names the guest already
        return {"status": "refused" if is_readable else "unreadable", **declared, "reason": reason}
    found = {key: plan["guest"][key] for key in declared}
    if plan["changed"] and not any(plan["work"]["steps"].values()):
        return {"status": "unreadable", **found, "reason": "It is still being made."}
    if plan["changed"]:
        rows = [{"key": each["key"], "declared": each["after"], "found": each["before"]} for each in plan["changes"]]
        return {"status": "drifted", **found, "differences": rows}
    if plan["pending"]:
        return {"status": "waiting", **found, "pending": list(plan["pending"])}
    return {"status": "in_sync", **found}


def _clusters(hosts: Iterable[Host]) -> list[Cluster]:
    """Each node of a cluster answers for all of it, so addresses that list the same guests are one cluster."""
    clusters: dict[frozenset[tuple[Any, ...]], Cluster] = {}
    for host in hosts:
        if host.census and "guests" in host.census:
            guests = [*host.census["guests"], *host.census["unreadable"]]
            identity = frozenset((guest["vmid"], guest["name"], guest["node"]) for guest in guests)
            clusters.setdefault(identity, Cluster([], guests)).addresses.append(host.address)
    return list(clusters.values())


def _undeclared(hosts: Sequence[Host], clusters: Sequence[Cluster]) -> Iterator[tuple[str, dict[str, Any]]]:
    listed = {address for cluster in clusters for address in cluster.addresses}
    for cluster in clusters:
        # An address that nobody asked may be another node of this cluster.
        claims = {host.claim for host in hosts if host.address in cluster.addresses or host.address not in listed}
        where = f" at {cluster.addresses[0]}" if len(clusters) > 1 and cluster.addresses[0] else ""
        for guest in cluster.guests:
            if not _is_claimed(guest, claims):
                facts = {key: guest.get(key) for key in ("type", "vmid", "node", "state")}
                yield f"{guest['name'] or guest['type']} ({guest['vmid']}){where}", {"status": "undeclared", **facts}


def _keys(guest: Data) -> tuple[int, str]:
    return guest["vmid"], (guest["name"] or "").lower()


def _is_claimed(guest: Data, claims: set[str | int]) -> bool:
    if not claims.isdisjoint(_keys(guest)):
        return True
    return is_masked(guest["name"]) and any(could_be(guest["name"], each) for each in claims if isinstance(each, str))
