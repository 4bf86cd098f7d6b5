"""How much memory each node has left for another guest."""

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
    text = guest.parts("memory").get("current") if guest.type is VM else guest.values.get("memory")
    return 0 if guest.template else int(text or _DEFAULT_MEBIBYTES) * MIB


def node_rows(cluster: Cluster) -> dict[str, Mapping[str, Any]]:
    return {row["node"]: row for row in cluster.read_lasting("cluster/resources", type="node") or ()}


def sees_memory(cluster: Cluster, nodes: Sequence[str]) -> bool:
    rows = node_rows(cluster)
    return all(rows.get(node, {}).get("maxmem") for node in nodes)


def free_memory(
    cluster: Cluster, nodes: Sequence[str], arriving: Mapping[str, int], counted: Collection[str]
) -> dict[str, int]:
    """`arriving` is by node, and holds the guests whose names or ids are in `counted`.

    A stopped or new guest uses nothing yet, so what the guests are configured with counts, unless more is in use.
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
    """The roomiest first."""
    free, configured = free_memory(cluster, nodes, arriving, counted), _configured(cluster, counted)
    return sorted(nodes, key=lambda node: (-free[node], configured[node], node))


def _configured(cluster: Cluster, counted: Collection[str]) -> Counter[str]:
    configured: Counter[str] = Counter()
    for row in cluster.listings.live():
        if not (row.template or row.name.lower() in counted or str(row.vmid) in counted):
            configured[row.node] += row.memory
    return configured
