"""Follows the declared backup jobs and HA rules (the "rosters") as all guests of a run join and leave them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from ....module_utils._api.tasks import Request
from ....module_utils._cluster.draft import ClusterPlan
from ....module_utils._cluster.kind import Declared
from ....module_utils._cluster.members import GuestChanges
from ....module_utils._cluster.table import PRESENT
from ....module_utils._guest.aspects.backup.spec import read_memberships
from ....module_utils._guest.outlook import JOBS, RULES, Outlook, Roster
from ....module_utils._guest.shared.ha.spec import read_ha
from ....module_utils._guest.shared.named import is_absent
from ....module_utils._model.changes import Change
from ....module_utils._model.errors import Refusal, collecting_input_warnings, some
from ....module_utils._model.harm import Damage, Harm
from ....module_utils._model.values import truth
from ..inputs.hosts import Host
from .cluster_objects import ClusterObjects
from .memberships import RosterId

_KINDS = {JOBS: "backup_jobs", RULES: "ha_rules"}
_NOUNS = {JOBS: "backup job", RULES: "HA rule"}


def key_of(roster: RosterId) -> str:
    """Return the path of a job or rule in guest_cluster."""
    return f"{_KINDS[roster[0]]}.{roster[1]}"


def rosters_of(declared: Declared, first_writes: Mapping[str, Request]) -> dict[RosterId, Roster]:
    """Return the jobs and rules of a declaration. `first_writes` has the request that creates each, by its key."""
    return {
        (path, name): Roster(
            first_writes.get(key_of((path, name))), spec is None, bool(spec and truth(spec.get("disable")))
        )
        for path, kind in _KINDS.items()
        for name, spec in declared.get(kind, {}).items()
    }


def guest_changes(guests: Sequence[Host]) -> GuestChanges:
    """Return what the guests' plans mean for the cluster's objects."""
    plans = [guest.plan for guest in guests if guest.plan.has_changes]
    leaving: dict[str, set[int]] = {}
    joiners: dict[str, set[int]] = {}
    for plan in plans:
        for roster in plan.memberships.joins:
            joiners.setdefault(key_of(roster), set()).update(filter(None, [plan.handle.vmid]))
        for roster in plan.memberships.leaves:
            leaving.setdefault(key_of(roster), set()).add(plan.handle.vmid or 0)
    return GuestChanges(
        frozenset(plan.handle.vmid or 0 for plan in plans if plan.memberships.is_destroyed),
        [plan.predicted for plan in plans if plan.predicted],
        frozenset(joiners),
        {key: frozenset(vmids) for key, vmids in leaving.items()},
        {key: frozenset(vmids) for key, vmids in joiners.items()},
    )


def dropped_members(objects: ClusterObjects, plan: ClusterPlan, hosts: Sequence[Host]) -> Iterator[str]:
    """Yield a reason for each job or rule that the plan takes away from a host which declares itself a member.

    The object's own members do not show that: a job for a pool or for all lists none.
    """
    changed = {change.key: change.after for change in plan.changes}
    for roster in objects.outlook.rosters:
        key, (path, name) = key_of(roster), roster
        is_deleted, pool = changed.get(key, PRESENT) is None, changed.get(f"{key}.pool")
        is_created = changed.get(key) == PRESENT
        if is_created or not (is_deleted or pool):
            continue
        comment = plan.found.related[JOBS][name].get("comment", name) if path == JOBS else name
        members = [host for host in hosts if _named_by(host) & {roster, (path, comment)}]
        if is_deleted and members:
            variable = "guest_backup_jobs" if path == JOBS else "guest_ha.rules"
            yield (
                f"{key}: is declared absent, and is still named by {some(host.name for host in members)}. "
                f"Keep it, or write {name}: absent in their {variable}."
            )
        elif outside := [host.name for host in members if not _is_in_pool(host, pool)]:
            yield (
                f"{key}: would back up only the pool {pool}, and is still named by {some(outside)}. "
                f"Give them guest_pool: {pool}, or write {name}: absent in their guest_backup_jobs."
            )


def _is_in_pool(host: Host, pool: str | None) -> bool:
    """Return whether a member of that pool's job is in it: it says so, or its plan has accepted the membership."""
    return host.text("pool") == pool or (host.is_planned and not host.plan.is_refused)


def _named_by(host: Host) -> set[RosterId]:
    """Return the jobs and rules that a host is declared to be in. The host's own plan reports invalid input."""
    named: set[RosterId] = set()
    if is_absent(host.options.get("state")):
        return named
    with suppress(Refusal), collecting_input_warnings([]):
        if memberships := read_memberships(host.options.get("backup_jobs"), ()):
            named.update((JOBS, name) for name, is_member in memberships.jobs.items() if is_member)
        if ha := read_ha(host.options.get("ha")):
            named.update((RULES, name) for name, is_member in ha.rules.items() if is_member)
    return named


def plan_successions(objects: ClusterObjects, plan_again: Callable[[Host], None]) -> None:
    """Keep a job or rule that all its members leave while others join it, by having the new members go first."""
    joining: dict[RosterId, list[str]] = {}
    for host in objects.hosts:
        for roster in host.plan.memberships.joins & objects.outlook.rosters.keys():
            joining.setdefault(roster, []).append(host.name)
    for roster in joining:
        for host in objects.hosts:
            host.outlook = host.outlook.with_roster(*roster, gains_members=True)
    for roster, leavers in _emptied(objects.hosts):
        for host in (host for host in leavers if not host.follows.issuperset(joining.get(roster, ()))):
            host.follows.update(joining[roster])
            plan_again(host)


def show_last_members(objects: ClusterObjects, guests: Sequence[Host]) -> None:
    """Add to the objects' plan each declared job or rule that goes with its last members."""
    for roster, _ in _emptied(guests):
        key, reviewed = key_of(roster), objects.reviewed
        is_kept = key in objects.joining or roster not in objects.outlook.rosters
        if not (is_kept or any(change.key == key for change in reviewed.changes)):
            harm = Harm(Damage.DELETE_OBJECT, f"the {_NOUNS[roster[0]]} {roster[1]}")
            changes = (*reviewed.changes, Change(key, PRESENT, None))
            objects.reviewed = replace(reviewed, changes=changes, harms=(*reviewed.harms, harm))


def outlook_of_turns(objects: ClusterObjects) -> Outlook:
    """Return the outlook for the guests' turns, which lets them create and delete only what the plan shows."""
    states = {roster: planned_state(objects, roster) for roster in objects.outlook.rosters}
    return Outlook(
        rosters={
            key: replace(
                roster,
                first_write=roster.first_write if states[key] == PRESENT else None,
                may_be_deleted=states[key] is None,
            )
            for key, roster in objects.outlook.rosters.items()
        }
    )


def planned_state(objects: ClusterObjects, roster: RosterId) -> str | None:
    """Return PRESENT if the plan creates the job or rule, None if it deletes it, and else empty text."""
    return next((change.after for change in objects.reviewed.changes if change.key == key_of(roster)), "")


def departures(guests: Iterable[Host]) -> Iterator[tuple[RosterId, list[Host], frozenset[int]]]:
    """Yield each job or rule that guests of one cluster leave, with their hosts and the vmids that stay."""
    leaving: dict[RosterId, list[Host]] = {}
    for guest in guests:
        for roster in guest.plan.memberships.leaves:
            leaving.setdefault(roster, []).append(guest)
    for roster, leavers in leaving.items():
        if members := leavers[0].plan.memberships.leaves[roster].members:
            yield roster, leavers, members.difference(each.plan.handle.vmid for each in leavers)


def _emptied(guests: Sequence[Host]) -> list[tuple[RosterId, list[Host]]]:
    """Return each job or rule that all of its members leave, with the hosts of those members."""
    return [(roster, leavers) for roster, leavers, staying in departures(guests) if not staying]
