"""The order of work in a fleet: which guests are changed together, and which wait for others."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from ..inputs.hosts import Host
from ..inputs.predecessors import Graph, in_order, levels


class Rank(NamedTuple):
    """A host's place in a run. Ranks are compared field by field, so False comes before True."""

    can_wait: bool = True  # neither its guest nor one that waits for it is in doubt
    level: int = 0  # the length of the longest chain of hosts that it waits for
    is_sound: bool = True  # its guest is not in doubt
    is_interrupted_again: bool = False  # its guest is in doubt, and needs more than a start or a check
    follows_first: bool = False  # its guest is interrupted only after another has come through that


def depths(sources: Mapping[str, str]) -> dict[str, int]:
    """Return the length of each host's chain of clone sources, or 0 in a cycle. `sources` has the direct ones."""
    found: dict[str, int] = {}
    for host in sources:
        chain = [host]
        while chain[-1] in sources and sources[chain[-1]] not in chain:
            chain.append(sources[chain[-1]])
        found[host] = 0 if chain[-1] in sources else len(chain) - 1
    return found


def ranks(graph: Graph, due: Collection[Host]) -> dict[str, Rank]:
    """Return a rank for each host of the graph that is higher than the ranks of the hosts that it waits for.

    The `due` hosts that are in doubt, and those that they wait for, come before all others.
    """
    in_doubt = {host.name for host in due if host.is_in_doubt}
    again = {host.name for host in due if host.is_in_doubt and host.is_interrupted}
    urgent = set(in_doubt)
    for name in filter(urgent.__contains__, reversed(in_order(graph))):
        urgent.update(graph.get(name, ()))
    return {
        name: Rank(name not in urgent, level, name not in in_doubt, name in again)
        for name, level in levels(graph).items()
    }


def batches(
    hosts: Sequence[str], due: Collection[str], serial: Sequence[str], rank: Mapping[str, Rank]
) -> list[list[str]]:
    """Return the hosts that are `due`, in the batches that all `hosts` would form under Ansible's `serial`.

    A host comes after those of a lower rank, and shares no batch with them.
    """

    def rank_of(host: str) -> Rank:
        return rank.get(host, Rank())

    waiting = sorted(hosts, key=rank_of)
    formed: list[list[str]] = []
    start = count = 0
    while start < len(waiting):
        size = serial[min(count, len(serial) - 1)] if serial else "100%"
        end = start + (max(1, len(hosts) * int(size[:-1]) // 100) if size.endswith("%") else int(size))
        formed += [list(alike) for _, alike in groupby((each for each in waiting[start:end] if each in due), rank_of)]
        start, count = end, count + 1
    return formed
