"""Spreads the guests that have a choice of nodes, in an order that is the same in every run."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Callable

from ....module_utils._guest.aspects.placement.choice import FleetLoad
from ..engine import GuestPlan
from ..inputs.hosts import Host


def spread(
    planned: Sequence[Host],
    choosing: Sequence[Host],
    cluster_of: Callable[[Host], object],
    plan_again: Callable[[Host, FleetLoad], None],
) -> None:
    """Plan each of `choosing` again, counting the memory of the guests that the run places before it."""
    arriving: dict[object, Counter[str]] = {}
    taken_along: dict[tuple[object, str], str] = {}
    names = {host.name for host in choosing}
    for host in (*(host for host in planned if host.name not in names and host.plan.arrival), *choosing):
        cluster = cluster_of(host)
        memory = arriving.setdefault(cluster, Counter())
        if host.name in names:
            plan_again(host, FleetLoad(dict(memory), taken_along.get((cluster, host.plan.ha_id))))
        if arrival := host.plan.arrival:
            memory[arrival.node] += arrival.memory
            taken_along.update({(cluster, sid): node for sid, node in partners_moved(host.plan).items()})


def partners_moved(plan: GuestPlan) -> dict[str, str]:
    """Return the new node of each guest that HA moves because of this plan, by its id in HA."""
    moves = (change for change in plan.reviewed.changes if change.root == "partner")
    return {change.key.split(".")[1]: change.after.partition(",")[0] for change in moves if change.after}
