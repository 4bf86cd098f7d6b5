"""Builds the drift report from each host's plan and each cluster's list of guests."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from ...module_utils._guest.shared.rebuild.label import BUILD
from ..fleet.objects.cluster_objects import ClusterObjects
from ..masking import is_masked, matches_masked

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
_NEEDS_REBUILD = f"No restart applies {BUILD}: it waits for guest_rebuild."

Data = Mapping[str, Any]


class AuditedHost(NamedTuple):
    """An inventory host that declares a guest."""

    host: str
    name: str
    vmid: str = ""
    type: str = "vm"
    address: str = ""  # of its cluster, as far as its variables say
    plan: Data | None = None  # None outside the limit
    census: Data | None = None  # of its cluster
    found_vmid: int | None = None  # not masked, unlike the one in `plan`
    twins: tuple[str, ...] = ()  # the other hosts that mean its guest
    may_wait: bool = False  # for a restart, without failing the audit
    ignored: tuple[str, ...] = ()  # patterns of the keys that a strict audit ignores

    @property
    def claim(self) -> str | int:
        """Return what identifies the host's guest: its vmid, or else its name."""
        return self.found_vmid or (int(self.vmid) if self.vmid.isdecimal() else self.name.lower())


@dataclass(frozen=True)
class Cluster:
    """One cluster's guests, and the addresses at which it was reached."""

    addresses: list[str]
    guests: list[Data]
    uncovered: list[int]  # by any backup job


def drift_report(hosts: Sequence[AuditedHost], with_undeclared: bool = True) -> dict[str, Any]:
    """Return the report that users get as guest_drift: the status of each guest, and the counts by status."""
    censuses = {host.address: host.census for host in hosts if host.census}
    clusters = _clusters(censuses)
    readable = {
        address: {key for guest in cluster.guests if guest["readable"] for key in _keys(guest)}
        for cluster in clusters
        for address in cluster.addresses
    }
    guests = {
        host.host: _with_warnings(_entry(host, host.plan, host.claim in readable.get(host.address, ())), host.plan)
        for host in sorted(hosts, key=lambda host: host.host)
        if host.plan is not None
    }
    undeclared = dict(_undeclared(hosts, clusters)) if with_undeclared else {}
    statuses = [entry["status"] for entry in (*guests.values(), *undeclared.values())]
    unlisted = [census.get("msg") for census in censuses.values() if "guests" not in census]
    return {
        "counts": {status: statuses.count(status) for status in TITLES},
        "guests": guests,
        "undeclared": undeclared,
        "not_backed_up": list(_not_backed_up(clusters)),
        "errors": [f"Could not look for undeclared guests: {reason}" for reason in unlisted if with_undeclared],
    }


def objects_entry(objects: ClusterObjects) -> dict[str, Any]:
    """Return the entry of a cluster's objects. A job or rule that only waits for members is no drift."""
    if objects.refusal:
        return {"status": "unreadable" if objects.is_unreadable else "refused", "reason": objects.refusal}
    rows = [{"key": each.key, "declared": each.after, "found": each.before} for each in objects.reviewed.changes]
    entry = {"status": "drifted", "differences": rows} if objects.has_changes else {"status": "in_sync"}
    return _with_warnings(entry, {"warnings": objects.warnings})


def read_ignored(given: object) -> tuple[str, ...]:
    """Return the patterns in guest_drift_ignore, which may be a list or text with separators."""
    entries = given if isinstance(given, list) else [given]
    return tuple(word for entry in entries if entry for word in re.split(r"[\s,;]+", str(entry)) if word)


def failing_hosts(report: Data, hosts: Iterable[AuditedHost]) -> list[str]:
    """Return the hosts whose status fails the run."""
    passing = {host.host: ("in_sync", "waiting") if host.may_wait else ("in_sync",) for host in hosts}
    return [host for host, entry in report["guests"].items() if entry["status"] not in passing[host]]


def is_complete(report: Data) -> bool:
    """Tell whether the run could look at everything."""
    return not (report["errors"] or "unreadable" in by_status(report))


def problems_of(report: Data) -> dict[str, list[str]]:
    """Return, by host, the declared protections that do not work."""
    return {host: entry["problems"] for host, entry in report["guests"].items() if entry.get("problems")}


def by_status(report: Data) -> dict[str, dict[str, Data]]:
    """Return the report's entries by status and then by name. A status without entries is left out."""
    entries = [*report.get("objects", {}).items(), *report["guests"].items(), *report["undeclared"].items()]
    groups = {status: {name: entry for name, entry in entries if entry["status"] == status} for status in TITLES}
    return {status: group for status, group in groups.items() if group}


def _entry(host: AuditedHost, plan: Data, is_readable: bool) -> dict[str, Any]:
    """Return a host's entry in the report. `is_readable` says whether the login may read its guest."""
    declared = {"type": host.type, "vmid": int(host.vmid) if host.vmid.isdecimal() else None, "node": None}
    if host.twins:
        return {"status": "refused", **declared, "reason": f"It names the same guest as {', '.join(host.twins)}."}
    if plan.get("missing") or plan.get("work", {}).get("make"):
        return {"status": "missing", **declared}
    if "guest" not in plan:
        reason = re.sub(r"^(vm|ct) \S+: ", "", str(plan.get("msg")))  # the report names the guest already
        is_refused = is_readable and not plan.get("unreadable")
        return {"status": "refused" if is_refused else "unreadable", **declared, "reason": reason}
    found = {key: plan["guest"][key] for key in declared}
    if plan["changed"] and not any(plan["work"]["steps"].values()):
        return {"status": "unreadable", **found, "reason": "It is still being created."}
    planned = {each["key"] for each in plan["changes"]}
    extra = [each for each in plan.get("undeclared", ()) if each["key"] not in planned]
    changes = [*plan["changes"], *(each for each in extra if not _is_ignored(each["key"], host.ignored))]
    problems = {"problems": list(plan["problems"])} if plan.get("problems") else {}
    if plan["changed"] or changes or problems:
        rows = [{"key": each["key"], "declared": each["after"], "found": each["before"]} for each in changes]
        return {"status": "drifted", **found, "differences": rows, **problems}
    if plan["pending"]:
        rebuild = {"reason": _NEEDS_REBUILD} if BUILD in plan["pending"] else {}
        return {"status": "waiting", **found, "pending": list(plan["pending"]), **rebuild}
    return {"status": "in_sync", **found}


def _with_warnings(entry: dict[str, Any], plan: Data) -> dict[str, Any]:
    return {**entry, "warnings": list(plan["warnings"])} if plan.get("warnings") else entry


def _is_ignored(key: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(key, pattern) or fnmatchcase(key, f"{pattern}.*") for pattern in patterns)


def _clusters(censuses: Mapping[str, Data]) -> list[Cluster]:
    """Return the distinct clusters. Addresses that show the same certificates, or else guests, are one cluster."""
    clusters: dict[object, Cluster] = {}
    for address, census in censuses.items():
        if "guests" in census:
            guests = census["guests"]
            identity = frozenset(
                census["certificates"] or ((each["vmid"], each["name"], each["node"]) for each in guests)
            )
            clusters.setdefault(identity, Cluster([], guests, census["uncovered"] or [])).addresses.append(address)
    return list(clusters.values())


def _label(guest: Data, cluster: Cluster, clusters: Sequence[Cluster]) -> str:
    where = f" at {cluster.addresses[0]}" if len(clusters) > 1 and cluster.addresses[0] else ""
    return f"{guest['name'] or guest['type']} ({guest['vmid']}){where}"


def _not_backed_up(clusters: Sequence[Cluster]) -> Iterator[str]:
    for cluster in clusters:
        uncovered = set(cluster.uncovered)
        for guest in cluster.guests:
            if guest["vmid"] in uncovered and guest.get("state") != "template":
                yield _label(guest, cluster, clusters)


def _undeclared(hosts: Sequence[AuditedHost], clusters: Sequence[Cluster]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield the label and entry of each guest that no host declares."""
    listed = {address for cluster in clusters for address in cluster.addresses}
    for cluster in clusters:
        # An address that nobody asked may be another node of this cluster.
        claims = {host.claim for host in hosts if host.address in cluster.addresses or host.address not in listed}
        for guest in cluster.guests:
            if not _is_claimed(guest, claims):
                facts = {key: guest.get(key) for key in ("type", "vmid", "node", "state")}
                yield _label(guest, cluster, clusters), {"status": "undeclared", **facts}


def _keys(guest: Data) -> tuple[int, str]:
    return guest["vmid"], (guest["name"] or "").lower()


def _is_claimed(guest: Data, claims: set[str | int]) -> bool:
    if not claims.isdisjoint(_keys(guest)):
        return True
    return is_masked(guest["name"]) and any(
        matches_masked(guest["name"], each) for each in claims if isinstance(each, str)
    )
