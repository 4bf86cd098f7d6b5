"""Estimating how much memory each node has left for another guest."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from ...._model.guest import Guest
from ...._model.guest_types import VM
from ...._model.sizes import MIB
from ...cluster import Cluster

_DEFAULT_MEBIBYTES = 512


def memory_of(guest: Guest) -> int:
    """Return the guest's configured memory in bytes, or 0 for a template."""
    text = guest.parts("memory").get("current") if guest.type is VM else guest.values.get("memory")
    return 0 if guest.template else int(text or _DEFAULT_MEBIBYTES) * MIB


def node_rows(cluster: Cluster) -> dict[str, Mapping[str, Any]]:
    """Return each node's entry in the cluster's resource listing, by name."""
    return {row["node"]: row for row in cluster.read_lasting("cluster/resources", type="node") or ()}


def sees_memory(cluster: Cluster, nodes: Sequence[str]) -> bool:
    """Return whether this login can see the memory size of all these nodes."""
    rows = node_rows(cluster)
    return all(rows.get(node, {}).get("maxmem") for node in nodes)


def free_memory(
    cluster: Cluster, nodes: Sequence[str], arriving: Mapping[str, int], counted: Collection[str]
) -> dict[str, int]:
    """Return the free bytes of each node.

    A stopped or new guest uses nothing yet, so configured memory counts as used, unless more is really in use.
    `arriving` is the memory planned for each node. `counted` has the names or ids of the guests that `arriving`
    includes, so that none counts twice.
    """
    configured = _configured(cluster, counted)
    rows = node_rows(cluster) if sees_memory(cluster, nodes) else {}

    def free(node: str) -> int:
        size, used = (int(rows.get(node, {}).get(key) or 0) for key in ("maxmem", "mem"))
        return size - max(used, configured[node]) - arriving.get(node, 0)

    return {node: free(node) for node in nodes}


def by_free_memory(
    cluster: Cluster, nodes: Sequence[str], arriving: Mapping[str, int], counted: Collection[str]
) -> list[str]:
    """Return the nodes sorted by `free_memory`, the one with the most first."""
    free, configured = free_memory(cluster, nodes, arriving, counted), _configured(cluster, counted)
    return sorted(nodes, key=lambda node: (-free[node], configured[node], node))


def _configured(cluster: Cluster, counted: Collection[str]) -> Counter[str]:
    configured: Counter[str] = Counter()
    for row in cluster.listings.live():
        if not (row.template or row.name.lower() in counted or str(row.vmid) in counted):
            configured[row.node] += row.memory
    return configured
