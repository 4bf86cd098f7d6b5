"""Finds the guests that have an owner's tag, and that no host of the inventory declares."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

from ....module_utils._ansible.execute import Result
from ....module_utils._api.listings import Row
from ....module_utils._guest.aspects.owner.aspect import read_owner
from ....module_utils._guest.cluster import Cluster
from ....module_utils._model.errors import Failure, Refusal, about, some
from ....module_utils._model.guest import Guest
from ....module_utils._model.guest_types import TYPES
from ....module_utils._model.owners import TAG_PREFIX, owner_of, owners_in
from ..inputs.coverage import PRUNE, Coverage
from ..inputs.hosts import Host
from ..inputs.settings import is_on
from .planner import Fleet

T = TypeVar("T")


@dataclass
class Ownership:
    """One owner on one cluster, with the selected hosts that have this owner there."""

    owner: str
    hosts: list[Host]  # the first has a login that works, if any has
    suffix: str = ""  # for labels, if the run has several clusters
    empty_group: Host | None = None  # set if only this group has the owner; `hosts` then just lend their login

    @cached_property
    def is_pruned(self) -> bool:
        """Return whether guest_prune is on. Raise a Refusal if the hosts disagree."""
        hosts = [self.empty_group] if self.empty_group else self.hosts
        with about(PRUNE):
            by_value = {is_on(host.settings.get(PRUNE)): host.name for host in hosts if host.is_readable}
        if len(by_value) > 1:
            raise Refusal(
                f"{PRUNE} is set for {by_value[True]} and not for {by_value[False]}, which are both of the owner "
                f"{self.owner}. Give it as an extra var, or beside guest_owner."
            )
        return True in by_value

    def label(self, row: Row) -> str:
        """Return the name that plans and reports use for a guest without a host, such as `web3 (103)`."""
        return f"{row.name or TYPES[row.type].name} ({row.vmid}){self.suffix}"


@dataclass(frozen=True)
class Orphan:
    """A guest with the owner's tag that no host declares."""

    row: Row
    guest: Guest | None  # None if it cannot be read
    error: str = ""


@dataclass
class Survey:
    """The guests that a run has found for one owner on one cluster."""

    everyone: list[Row] = field(default_factory=list)  # the cluster's guests; empty if hosts may be missing
    has_declared: bool = False  # some host declares one of the owner's guests
    orphans: list[Orphan] = field(default_factory=list)


def declared_owner(host: Host) -> str | None:
    """Return the host's owner. An invalid one counts as none, as the host's own plan refuses it."""
    try:
        owner = read_owner(host.options)
    except Refusal:
        return None
    return owner.word if owner else None


def may_have_owner(host: Host, owner: str) -> bool:
    """Return whether the host has this owner, or one that cannot be read."""
    return "owner" in host.unread or declared_owner(host) == owner


def ownerships(fleet: Fleet, empty_groups: Sequence[Host]) -> list[Ownership]:
    """Return one entry for each owner and cluster of the selected hosts. Without an owner this sends no request."""
    owned = [(word, host) for host in fleet.hosts if "owner" in host.options and (word := declared_owner(host))]
    hostless = _owners_without_hosts(fleet, empty_groups)
    owned += [(word, host) for word in hostless for host in fleet.hosts if host.is_planned]
    has_one_address = len({host.address for _, host in owned}) == 1
    groups: dict[tuple[str, object], list[Host]] = {}
    for word, host in sorted(owned, key=lambda pair: not pair[1].is_planned):
        groups.setdefault((word, None if has_one_address else fleet.cluster_key(host)), []).append(host)
    has_one_cluster = len({cluster for _, cluster in groups}) == 1

    def suffix(hosts: list[Host]) -> str:
        return "" if has_one_cluster else f" at {min(host.address for host in hosts) or 'PROXMOX_HOST'}"

    return [Ownership(word, hosts, suffix(hosts), hostless.get(word)) for (word, _), hosts in groups.items()]


def _owners_without_hosts(fleet: Fleet, empty_groups: Sequence[Host]) -> dict[str, Host]:
    """Return each owner that an empty group names and no host does, with that group."""
    hosts = (*fleet.hosts, *fleet.others) if empty_groups else ()
    if any("owner" in host.unread for host in hosts):
        return {}
    with_hosts = set(map(declared_owner, hosts))
    return {word: group for group in empty_groups if (word := declared_owner(group)) and word not in with_hosts}


def survey(fleet: Fleet, ownership: Ownership, coverage: Callable[[], Coverage]) -> Survey:
    """Return the owner's undeclared guests, without copies. If the plans have found all, this takes one listing.

    Raise a Refusal if the cluster cannot be asked, or if guest_prune is on and Ansible skipped a part of the inventory.
    """
    if not ownership.hosts[0].is_planned:
        return Survey()  # every host is refused, so nothing is pruned, and the cluster may be out of reach
    planned = {
        host.plan.handle.vmid
        for host in fleet.hosts
        if host.is_planned and not is_on_other_cluster(fleet, ownership, host)
    }

    def listing(cluster: Cluster) -> list[Row]:
        rows = cluster.listings.resources()  # it has the present tags, but its names lag
        return rows if all(row.vmid in planned for row in _of_owner(rows, ownership.owner)) else cluster.listings.live()

    everyone = ask_cluster(fleet, ownership, listing)
    owned = _of_owner(everyone, ownership.owner)
    unclaimed = _unclaimed(fleet, ownership, [row for row in owned if row.vmid not in planned])
    if unclaimed and not _sees_all_hosts(fleet, ownership, len(unclaimed), coverage()):
        return Survey()
    orphans = ask_cluster(fleet, ownership, lambda cluster: list(_read(cluster, unclaimed))) if unclaimed else []
    copies = {each.row.vmid: each.row for each in orphans if each.guest and owner_of(each.guest) != ownership.owner}
    if copies:
        labels = some(map(ownership.label, copies.values()))
        fleet.warnings.append(
            f"Never pruned, although tagged {TAG_PREFIX}{ownership.owner}: {labels}. "
            "Such a guest is a copy, or was renamed or tagged by hand. Declare it, or remove the tag."
        )
    return Survey(everyone, len(unclaimed) < len(owned), [each for each in orphans if each.row.vmid not in copies])


def _unclaimed(fleet: Fleet, ownership: Ownership, rows: Sequence[Row]) -> list[Row]:
    """Return those of the guests that no unselected or refused host declares."""
    by_claim: dict[str, list[Host]] = {}
    for host in (*fleet.others, *(host for host in fleet.hosts if not host.is_planned)) if rows else ():
        by_claim.setdefault(claim_of(host), []).append(host)

    def is_claimed(row: Row) -> bool:
        hosts = (host for key in (str(row.vmid), row.name.lower()) for host in by_claim.get(key, ()))
        return any(not is_on_other_cluster(fleet, ownership, host) for host in hosts)

    return [row for row in rows if not is_claimed(row)]


def _sees_all_hosts(fleet: Fleet, ownership: Ownership, count: int, coverage: Coverage) -> bool:
    """Return whether the run has the whole inventory, and warn if it has not."""
    lead = f"{count} guest(s) of the owner {ownership.owner} have no host in this run"
    if coverage.damage:
        finding = f"{lead}, but Ansible has skipped a part of the inventory. Fix what it warns of: {coverage.damage}"
        if ownership.is_pruned:
            raise Refusal(f"{PRUNE}: {finding}")
        fleet.warnings.append(finding)
    elif coverage.gap:
        fleet.warnings.append(f"{lead}. They are neither listed nor pruned, because {coverage.gap}.")
    return not (coverage.damage or coverage.gap)


def hosts_outside(fleet: Fleet, ownership: Ownership, row: Row, coverage: Coverage) -> list[str]:
    """Return the hosts outside this playbook's that may declare the guest, for the role to manage."""
    keys = (str(row.vmid), row.name.lower())
    meaning = (host for host in coverage.outsiders if claim_of(host) in keys or host.name.lower() in keys)
    return [host.name for host in meaning if not is_on_other_cluster(fleet, ownership, host)]


def claim_of(host: Host) -> str:
    """Return the vmid that the host declares, or else its guest's name in lower case."""
    return host.text("vmid").lstrip("0") or host.declared_claim.names[0]


def is_on_other_cluster(fleet: Fleet, ownership: Ownership, host: Host) -> bool:
    """Return whether the host is certain to be on another cluster than the owner's hosts."""
    if host.address == ownership.hosts[0].address or host.unread:
        return False
    ours, theirs = fleet.certificates_of(ownership.hosts[0]), fleet.certificates_of(host)
    return bool(ours and theirs) and set(ours).isdisjoint(theirs)


def ask_cluster(fleet: Fleet, ownership: Ownership, question: Callable[[Cluster], T]) -> T:
    """Return what `question` answers for the owner's cluster, unmasked. Raise a Refusal if that fails."""
    answers: list[T] = []

    def work(cluster: Cluster) -> Result:
        answers.append(question(cluster))
        return {}

    if reason := fleet.engine.ask(ownership.hosts[0].connection, work).get("msg"):
        raise Refusal(f"Could not look for the guests of the owner {ownership.owner}: {reason}")
    return answers[0]


def _of_owner(rows: Sequence[Row], owner: str) -> list[Row]:
    return [row for row in rows if row.tags and owner in owners_in(row.tags)]


def _read(cluster: Cluster, rows: Sequence[Row]) -> Iterator[Orphan]:
    """Yield an Orphan for each of the guests that still exists, with its config or why that cannot be read."""
    for row in rows:
        if not cluster.nodes().get(row.node):
            yield Orphan(row, None, f"its node {row.node} is offline")
            continue
        try:
            guest = cluster.guests.by_vmid(row.vmid, TYPES[row.type], row.node)
        except Failure as error:
            yield Orphan(row, None, str(error).rstrip("."))
            continue
        if guest:
            yield Orphan(row._replace(name=guest.name or ""), guest)
