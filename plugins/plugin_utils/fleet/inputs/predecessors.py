"""Reads guest_after: which hosts must have succeeded before another's guest is touched."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

from ....module_utils._model.errors import Refusal, Refusals, about, some, suggestion
from ....module_utils._model.values import ABSENT, Joined, Text, excerpt, is_blank
from ...role.appending import from_json

AFTER = "guest_after"

Graph = Mapping[str, Collection[str]]  # for each host, those that come before it
Groups = Mapping[str, Collection[str]]

_NAMES = Joined(Text("the name of a host or a group", r"\S+", numeric=True), ",")


def read_after(given: object) -> tuple[str, ...]:
    """Return the names in a value of guest_after: a list, or text with commas."""
    if is_blank(given) or given == ABSENT:
        return ()
    with about(AFTER):
        return tuple(_NAMES.split(_NAMES.read(from_json(given))))


def predecessors(named: Mapping[str, Sequence[str]], groups: Groups, selected: Iterable[str]) -> dict[str, set[str]]:
    """Return, for each selected host, all hosts that come before it, directly or through others.

    `named` has the guest_after of each host, selected or not. Raise a Refusal for an unknown name or a cycle.
    """
    direct: dict[str, set[str]] = {}
    waiting = [host for host in selected if named.get(host)]
    known = {*named, *groups.get("all", ())} if waiting else set()
    with Refusals() as refusals:
        while waiting:
            if (host := waiting.pop()) not in direct:
                direct[host] = set()
                for name in named.get(host, ()):
                    with refusals.apart():
                        direct[host] |= _hosts_named(host, name, named, groups, known)
                waiting += direct[host]
    before: dict[str, set[str]] = {}
    for host in in_order(direct):
        before[host] = direct[host].union(*(before[each] for each in direct[host]))
    return before


def _hosts_named(host: str, name: str, named: Mapping[str, Sequence[str]], groups: Groups, known: set[str]) -> set[str]:
    """Return the hosts that one name in a host's guest_after stands for.

    A guest_after in group_vars also reaches the hosts that it names. Those wait neither for themselves nor for each
    other.
    """
    if name not in known and name not in groups:
        sharing = some(each for each, names in named.items() if name in names)
        hint = suggestion(name, {*known, *groups}) if len(known) < 5000 else ""
        raise Refusal(f"{AFTER}: the inventory has no host or group {excerpt(name)}, which {sharing} names.{hint}")
    if name in known:
        is_shared = name == host and any(name in names for each, names in named.items() if each != host)
        return set() if is_shared else {name}
    members = set(groups[name])
    return {each for each in members if name not in named.get(each, ())} if host in members else members


def oriented(before: Graph, hosts: Collection[str], removed: Collection[str]) -> dict[str, set[str]]:
    """Return which of `hosts` each of them waits for.

    The order is reversed for a `removed` host: its guest is destroyed after the guests that depend on it.
    """
    waits: dict[str, set[str]] = {host: set() for host in hosts}
    for host in waits:
        for earlier in waits.keys() & before.get(host, ()):
            first, second = (host, earlier) if earlier in removed else (earlier, host)
            waits[second].add(first)
    return waits


def in_order(graph: Graph) -> list[str]:
    """Return the hosts, each after those that it waits for. Raise a Refusal that names the hosts of a cycle."""
    try:
        return list(TopologicalSorter({host: sorted(graph[host]) for host in sorted(graph)}).static_order())
    except CycleError as error:
        cycle = " waits for ".join(reversed(error.args[1]))
        raise Refusal(f"{AFTER} forms a cycle: {cycle}. Take one of them out of the other's {AFTER}.") from None


def levels(graph: Graph) -> dict[str, int]:
    """Return, for each host of the graph, the length of the longest chain of hosts that it waits for."""
    found: dict[str, int] = {}
    for host in (host for host in in_order(graph) if host in graph):
        found[host] = max((found[each] + 1 for each in graph[host] if each in graph), default=0)
    return found


def source_failure(host: str, source: str) -> str:
    """Return the message of a host that is left alone because the host of its clone's source has failed."""
    return (
        f"{host}: its source is the guest of {source}, which has failed, so this host changed nothing. "
        f"Fix {source} first, or leave it out with --limit."
    )


def not_tried(host: str, causes: Iterable[str]) -> str:
    """Return the message of a host that is left alone because others have failed."""
    return f"{host}: not tried, as {some(causes)} failed before it. Fix that, and run again."
