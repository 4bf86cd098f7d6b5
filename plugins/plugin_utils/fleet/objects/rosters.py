"""The declared backup jobs and HA rules, as all guests of a run join and leave them. No guest's own plan sees that."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from ....module_utils._api.tasks import Request
from ....module_utils._cluster.kind import Declared
from ....module_utils._cluster.members import GuestChanges
from ....module_utils._cluster.table import PRESENT
from ....module_utils._guest.outlook import JOBS, RULES, Outlook, Roster
from ....module_utils._model.changes import Change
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
    for plan in plans:
        for roster in plan.memberships.leaves:
            leaving.setdefault(key_of(roster), set()).add(plan.handle.vmid or 0)
    return GuestChanges(
        frozenset(plan.handle.vmid or 0 for plan in plans if plan.memberships.is_destroyed),
        [plan.predicted for plan in plans if plan.predicted],
        frozenset(key_of(roster) for plan in plans for roster in plan.memberships.joins),
        {key: frozenset(vmids) for key, vmids in leaving.items()},
    )


def plan_successions(objects: ClusterObjects, plan_again: Callable[[Host], None]) -> None:
    """Keep a job or rule that all its members leave while others join it: these then come first."""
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
    """Return what the guests' turns know: they create and delete only the jobs and rules that the plan shows so."""
    fates = {roster: fate_of(objects, roster) for roster in objects.outlook.rosters}
    return Outlook(
        rosters={
            key: replace(
                roster,
                first_write=roster.first_write if fates[key] == PRESENT else None,
                may_be_deleted=fates[key] is None,
            )
            for key, roster in objects.outlook.rosters.items()
        }
    )


def fate_of(objects: ClusterObjects, roster: RosterId) -> str | None:
    """Return PRESENT if the plan creates the job or rule, None if it deletes it, and else empty text."""
    return next((change.after for change in objects.reviewed.changes if change.key == key_of(roster)), "")


def _emptied(guests: Sequence[Host]) -> Iterator[tuple[RosterId, list[Host]]]:
    """Yield each job or rule that all of its members leave, with those."""
    leaving: dict[RosterId, list[Host]] = {}
    for guest in guests:
        for roster in guest.plan.memberships.leaves:
            leaving.setdefault(roster, []).append(guest)
    for roster, leavers in leaving.items():
        members = leavers[0].plan.memberships.leaves[roster]
        if members and members <= {each.plan.handle.vmid for each in leavers}:
            yield roster, leavers
