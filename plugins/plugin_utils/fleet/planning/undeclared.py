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
class Estate:
    """One owner's part of one cluster."""

    owner: str
    hosts: list[Host]  # the selected ones; the first has a login that works, if any has
    suffix: str = ""  # tells its guests from those of the run's other clusters
    empty_group: Host | None = None  # set if only this group has the owner; `hosts` then just lend their login

    @cached_property
    def is_pruned(self) -> bool:
        """Return guest_prune. Refuse a value on which the hosts disagree."""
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
        """Return what stands for a guest without a host in plans and reports."""
        return f"{row.name or TYPES[row.type].name} ({row.vmid}){self.suffix}"


@dataclass(frozen=True)
class Orphan:
    """A guest with the owner's tag that no host declares."""

    row: Row
    guest: Guest | None  # None if it cannot be read
    error: str = ""


@dataclass
class Survey:
    """What a run has found of an estate."""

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


def estates(fleet: Fleet, empty_groups: Sequence[Host]) -> list[Estate]:
    """Return one estate for each owner and cluster of the selected hosts. Without an owner this sends no request."""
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

    return [Estate(word, hosts, suffix(hosts), hostless.get(word)) for (word, _), hosts in groups.items()]


def _owners_without_hosts(fleet: Fleet, empty_groups: Sequence[Host]) -> dict[str, Host]:
    """Return each owner that an empty group names and no host does, with that group."""
    hosts = (*fleet.hosts, *fleet.others) if empty_groups else ()
    if any("owner" in host.unread for host in hosts):
        return {}
    with_hosts = set(map(declared_owner, hosts))
    return {word: group for group in empty_groups if (word := declared_owner(group)) and word not in with_hosts}


def survey(fleet: Fleet, estate: Estate, coverage: Callable[[], Coverage]) -> Survey:
    """Return the estate's undeclared guests, without copies. If the plans have found all, this takes one listing.

    Raise a Refusal if the cluster cannot be asked, or if the estate is pruned and the inventory is damaged.
    """
    if not estate.hosts[0].is_planned:
        return Survey()  # every host is refused, so nothing is pruned, and the cluster may be out of reach
    planned = {host.plan.handle.vmid for host in fleet.hosts if host.is_planned and not is_apart(fleet, estate, host)}

    def listing(cluster: Cluster) -> list[Row]:
        rows = cluster.listings.resources()  # it has the present tags, but its names lag
        return rows if all(row.vmid in planned for row in _of_owner(rows, estate.owner)) else cluster.listings.live()

    everyone = ask(fleet, estate, listing)
    owned = _of_owner(everyone, estate.owner)
    unclaimed = _unclaimed(fleet, estate, [row for row in owned if row.vmid not in planned])
    if unclaimed and not _sees_all_hosts(fleet, estate, len(unclaimed), coverage()):
        return Survey()
    orphans = ask(fleet, estate, lambda cluster: list(_read(cluster, unclaimed))) if unclaimed else []
    copies = {each.row.vmid: each.row for each in orphans if each.guest and owner_of(each.guest) != estate.owner}
    if copies:
        fleet.warnings.append(
            f"Never pruned, although tagged {TAG_PREFIX}{estate.owner}: {some(map(estate.label, copies.values()))}. "
            "Such a guest is a copy, or was renamed or tagged by hand. Declare it, or remove the tag."
        )
    return Survey(everyone, len(unclaimed) < len(owned), [each for each in orphans if each.row.vmid not in copies])


def _unclaimed(fleet: Fleet, estate: Estate, rows: Sequence[Row]) -> list[Row]:
    """Return the guests that no host means which is outside the selection, or whose plan was refused."""
    by_claim: dict[str, list[Host]] = {}
    for host in (*fleet.others, *(host for host in fleet.hosts if not host.is_planned)) if rows else ():
        by_claim.setdefault(claim_of(host), []).append(host)

    def is_claimed(row: Row) -> bool:
        hosts = (host for key in (str(row.vmid), row.name.lower()) for host in by_claim.get(key, ()))
        return any(not is_apart(fleet, estate, host) for host in hosts)

    return [row for row in rows if not is_claimed(row)]


def _sees_all_hosts(fleet: Fleet, estate: Estate, count: int, coverage: Coverage) -> bool:
    """Tell whether the run has the whole inventory, and warn if not."""
    lead = f"{count} guest(s) of the owner {estate.owner} have no host in this run"
    if coverage.damage:
        finding = f"{lead}, but Ansible has skipped a part of the inventory. Fix what it warns of: {coverage.damage}"
        if estate.is_pruned:
            raise Refusal(f"{PRUNE}: {finding}")
        fleet.warnings.append(finding)
    elif coverage.gap:
        fleet.warnings.append(f"{lead}. They are neither listed nor pruned, because {coverage.gap}.")
    return not (coverage.damage or coverage.gap)


def hosts_outside(fleet: Fleet, estate: Estate, row: Row, coverage: Coverage) -> list[str]:
    """Return the hosts that may mean the guest, and that the playbook is not for. The role may manage it."""
    keys = (str(row.vmid), row.name.lower())
    meaning = (host for host in coverage.outsiders if claim_of(host) in keys or host.name.lower() in keys)
    return [host.name for host in meaning if not is_apart(fleet, estate, host)]


def claim_of(host: Host) -> str:
    """Return the vmid that the host declares, or else its guest's name in lower case."""
    return host.text("vmid").lstrip("0") or host.declared_claim.names[0]


def is_apart(fleet: Fleet, estate: Estate, host: Host) -> bool:
    """Tell whether the host is certain to be on another cluster than the estate."""
    if host.address == estate.hosts[0].address or host.unread:
        return False
    ours, theirs = fleet.certificates_of(estate.hosts[0]), fleet.certificates_of(host)
    return bool(ours and theirs) and set(ours).isdisjoint(theirs)


def ask(fleet: Fleet, estate: Estate, question: Callable[[Cluster], T]) -> T:
    """Return the answer of the estate's cluster, unmasked. Refuse if it gives none."""
    answers: list[T] = []

    def work(cluster: Cluster) -> Result:
        answers.append(question(cluster))
        return {}

    if reason := fleet.engine.ask(estate.hosts[0].connection, work).get("msg"):
        raise Refusal(f"Could not look for the guests of the owner {estate.owner}: {reason}")
    return answers[0]


def _of_owner(rows: Sequence[Row], owner: str) -> list[Row]:
    return [row for row in rows if row.tags and owner in owners_in(row.tags)]


def _read(cluster: Cluster, rows: Sequence[Row]) -> Iterator[Orphan]:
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
