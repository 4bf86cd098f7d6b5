"""Spreads the guests that have a choice of nodes, in an order that is the same in every run."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Callable

from .fleet_hosts import Host


def arrival_of(host: Host) -> Mapping[str, Any]:
    """The `node` that its plan brings the guest to, its `memory`, and the node that was `chosen`, if any."""
    return host.result.get("fleet", {}).get("arrival") or {}


def spread(
    planned: Sequence[Host],
    choosing: Sequence[Host],
    cluster_of: Callable[[Host], Hashable],
    plan_again: Callable[[Host, Mapping[str, Any]], None],
) -> None:
    """Each of `choosing` is planned again, knowing of the other `planned` hosts and of those before it."""
    arriving: dict[Hashable, Counter[str]] = {}
    taken_along: dict[tuple[Hashable, str], str] = {}  # by HA, which keeps partners together
    names = {host.name for host in choosing}
    for host in (*(host for host in planned if host.name not in names and arrival_of(host)), *choosing):
        cluster = cluster_of(host)
        memory = arriving.setdefault(cluster, Counter())
        if host.name in names:
            guest = host.result["guest"]
            with_partner = taken_along.get((cluster, f"partner.{guest['type']}:{guest['vmid']}.node"))
            plan_again(host, {"arriving": dict(memory), "node": with_partner})
        if arrival := arrival_of(host):
            memory[arrival["node"]] += arrival["memory"]
            taken_along.update({(cluster, each["key"]): each["after"].partition(",")[0] for each in _moves(host)})


def _moves(host: Host) -> list[Mapping[str, Any]]:
    return [change for change in host.result["changes"] if change["key"].startswith("partner.") and change["after"]]
