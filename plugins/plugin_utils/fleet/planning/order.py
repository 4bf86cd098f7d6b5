"""The order of work in a fleet: which guests are changed together, and which wait for others."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from itertools import groupby

from ..inputs.predecessors import Graph, in_order, levels


def depths(sources: Mapping[str, str]) -> dict[str, int]:
    """Return the length of each host's chain of clone sources, or 0 in a cycle. `sources` has the direct ones."""
    found: dict[str, int] = {}
    for host in sources:
        chain = [host]
        while chain[-1] in sources and sources[chain[-1]] not in chain:
            chain.append(sources[chain[-1]])
        found[host] = 0 if chain[-1] in sources else len(chain) - 1
    return found


def stage_numbers(graph: Graph, in_doubt: Collection[str]) -> dict[str, int]:
    """Return a number for each host of the graph that is higher than the numbers of the hosts that it waits for.

    The hosts `in_doubt`, and those that they wait for, come before all others. Their numbers are negative.
    """
    urgent = set(in_doubt)
    for host in reversed(in_order(graph)):
        urgent.update(graph.get(host, ()) if host in urgent else ())
    return {
        host: 2 * (level - len(graph) * (host in urgent)) - (host in in_doubt) for host, level in levels(graph).items()
    }


def batches(
    hosts: Sequence[str], due: Collection[str], serial: Sequence[str], rank: Mapping[str, int]
) -> list[list[str]]:
    """Return the hosts that are `due`, in the batches that all `hosts` would form under Ansible's `serial`.

    A host comes after those of a lower rank, and shares no batch with them. The default rank is 0.
    """

    def rank_of(host: str) -> int:
        return rank.get(host, 0)

    waiting = sorted(hosts, key=rank_of)
    formed: list[list[str]] = []
    start = count = 0
    while start < len(waiting):
        size = serial[min(count, len(serial) - 1)] if serial else "100%"
        end = start + (max(1, len(hosts) * int(size[:-1]) // 100) if size.endswith("%") else int(size))
        formed += [list(alike) for _, alike in groupby((each for each in waiting[start:end] if each in due), rank_of)]
        start, count = end, count + 1
    return formed
