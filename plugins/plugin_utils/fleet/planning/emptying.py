"""Handles a backup job or HA rule that several guests leave in one run. A single guest's plan cannot see that."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict

from ....module_utils._model.changes import DESTROYED, Change
from ....module_utils._model.errors import listed, some
from ..engine import GuestPlan
from ..inputs.hosts import Host
from ..objects.memberships import roster_id
from ..objects.rosters import key_of
from .planner import Fleet


def refuse_emptying(fleet: Fleet) -> None:
    """Refuse all hosts that together would leave a job or rule with too few members.

    Otherwise the run would fail at whichever of them came last.
    """
    for key, hosts, staying in list(_departures(fleet)):
        for host in (host for host in hosts if not host.plan.is_refused):
            fewest = host.plan.leaves[key]["fewest"]
            if len(staying) < fewest:
                host.plan = GuestPlan.refused(
                    f"{host.name}: {some(each.name for each in hosts)} all leave {key_of(roster_id(key))}, "
                    f"which must keep {'a member' if fewest == 1 else f'{fewest} members'}, so this host changed "
                    "nothing. Add other guests first, or delete it in Proxmox and take it out of the declaration."
                )


def show_emptied(fleet: Fleet) -> None:
    """Show the deletion of an emptied job or rule in the last member's diff, and allow any member to carry it out."""
    for key, hosts, staying in _departures(fleet):
        if staying:
            continue
        change, last = Change(key, "present, until the last of its members goes", DESTROYED), hosts[-1].plan
        for host in hosts:
            host.plan.amend_reviewed(passing=(*host.plan.reviewed.passing, change))
        last.amend_reviewed(changes=(*(each for each in last.reviewed.changes if each.key != key), change))
        last.result["changes"] = [*(each for each in last.result["changes"] if each["key"] != key), asdict(change)]
        members = listed(host.name for host in hosts)
        fleet.warnings.append(f"{key_of(roster_id(key))} is deleted, because it loses all of its members: {members}.")


def _departures(fleet: Fleet) -> Iterator[tuple[str, list[Host], set[int]]]:
    """Yield the key of each job or rule that several hosts leave, with those hosts and the vmids that stay."""
    leaving: dict[tuple[object, str], list[Host]] = {}
    for host in fleet.with_pruned:
        for key in host.plan.leaves:
            roster = host.outlook.rosters.get(roster_id(key))
            if not (roster and roster.gains_members):
                leaving.setdefault((fleet.cluster_key(host), key), []).append(host)
    for (_, key), hosts in leaving.items():
        if len(hosts) > 1:
            yield key, hosts, set(hosts[0].plan.leaves[key]["members"]) - {host.plan.handle.vmid for host in hosts}
