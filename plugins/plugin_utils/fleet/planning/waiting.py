"""Builds the graph of which hosts wait for which, and passes a refusal on to the hosts that wait."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from contextlib import suppress

from ....module_utils._model.errors import Refusal
from ..engine import GuestPlan, failure
from ..inputs.predecessors import Graph, in_order, not_tried, source_failure
from .planner import Fleet


def with_leaders(waits: Graph, leaders: Mapping[str, str]) -> dict[str, set[str]]:
    """Return the graph in which each host also waits for the one host that `leaders` maps it to."""
    return {host: {*earlier, *filter(None, [leaders.get(host)])} for host, earlier in waits.items()}


def with_membership_order(fleet: Fleet, waits: Graph) -> dict[str, set[str]]:
    """Return the graph in which each host also waits for the hosts that must join a job or rule before it.

    Where that would form a cycle, guest_after and the order of clones win.
    """
    graph = {name: set(earlier) for name, earlier in waits.items()}
    sources = {name: source.name for name, source in fleet.sources.items()}
    for host in (host for host in fleet.hosts if host.follows):
        wider = {**graph, host.name: graph[host.name] | host.follows}
        with suppress(Refusal):
            in_order(with_leaders(wider, sources))
            graph = wider
    return graph


def refuse_waiting_hosts(fleet: Fleet, waits: Graph) -> None:
    """Refuse each host that has work, and waits for a refused or failed host, or is cloned from one.

    A clone of a source that is not as declared would get the old disks under the new build label, and no later run
    could tell.
    """
    hosts = {host.name: host for host in fleet.hosts}
    sources = {name: each.name for name, each in fleet.sources.items() if hosts[name].plan.uses_source}
    causes = {host.name: [host.name] for host in fleet.failed}  # for each failed or refused host, those to blame
    for name in filter(hosts.__contains__, in_order(with_leaders(waits, sources))):
        host = hosts[name]
        blamed = sorted({cause for each in waits[name] for cause in causes.get(each, ())})
        if sources.get(name) in causes:
            host.plan = GuestPlan.refused(source_failure(name, sources[name]))
        elif blamed and host.needs_turn:
            host.plan, causes[name] = host.plan.refused_with(failure(not_tried(name, blamed))), blamed
        if host.plan.is_refused:
            causes.setdefault(name, [name])


def among_movers(waits: Graph, movers: Collection[str], leaders: Mapping[str, str]) -> dict[str, set[str]]:
    """Return which moving hosts each host of an evacuation waits for.

    `leaders` maps each HA partner to the host whose move takes it along. That host waits for all that its partners wait
    for.
    """
    graph = {host: {each for each in waits[host] if each in movers} for host in movers}
    for partner, leader in (pair for pair in leaders.items() if graph.keys() >= set(pair)):
        graph[leader] = {each for each in graph[leader] | graph[partner] if leaders.get(each, each) != leader}
    return with_leaders(graph, leaders)
