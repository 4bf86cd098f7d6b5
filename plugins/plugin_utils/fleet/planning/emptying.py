"""Handles a backup job or HA rule that several guests leave in one run. A single guest's plan cannot see that."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict
from itertools import chain

from ....module_utils._model.changes import DESTROYED, Change
from ....module_utils._model.errors import listed, some
from ..engine import GuestPlan
from ..inputs.hosts import Host
from ..objects.memberships import RosterId
from ..objects.rosters import departures, key_of
from .planner import Fleet


def refuse_emptying(fleet: Fleet) -> None:
    """Refuse all hosts that together would leave a job or rule with too few members.

    Otherwise the run would fail at whichever of them came last.
    """
    for roster, hosts, staying in list(_joint_departures(fleet)):
        for host in (host for host in hosts if not host.plan.is_refused):
            fewest = host.plan.memberships.leaves[roster].fewest
            if len(staying) < fewest:
                host.plan = GuestPlan.refused(
                    f"{host.name}: {some(each.name for each in hosts)} all leave {key_of(roster)}, "
                    f"which must keep {'a member' if fewest == 1 else f'{fewest} members'}, so this host changed "
                    "nothing. Add other guests first, or delete it in Proxmox and take it out of the declaration."
                )


def show_emptied(fleet: Fleet) -> None:
    """Show the deletion of an emptied job or rule in the last member's diff, and allow any member to carry it out."""
    for roster, hosts, staying in _joint_departures(fleet):
        if staying:
            continue
        last = hosts[-1].plan
        key = last.memberships.leaves[roster].key
        change = Change(key, "present, until the last of its members goes", DESTROYED)
        for host in hosts:
            host.plan.amend_reviewed(passing=(*host.plan.reviewed.passing, change))
        last.amend_reviewed(changes=(*(each for each in last.reviewed.changes if each.key != key), change))
        last.result["changes"] = [*(each for each in last.result["changes"] if each["key"] != key), asdict(change)]
        members = listed(host.name for host in hosts)
        fleet.warnings.append(f"{key_of(roster)} is deleted, because it loses all of its members: {members}.")


def _joint_departures(fleet: Fleet) -> Iterator[tuple[RosterId, list[Host], frozenset[int]]]:
    """Yield each job or rule that several hosts leave and none joins, with those hosts and the vmids that stay."""
    by_cluster: dict[object, list[Host]] = {}
    for host in (host for host in fleet.with_pruned if host.plan.memberships.leaves):
        by_cluster.setdefault(fleet.cluster_key(host), []).append(host)
    for roster, hosts, staying in chain.from_iterable(map(departures, by_cluster.values())):
        declared = hosts[0].outlook.rosters.get(roster)
        if len(hosts) > 1 and not (declared and declared.gains_members):
            yield roster, hosts, staying
