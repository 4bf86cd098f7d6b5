"""Checks a declaration against what the cluster has. A check is skipped if the login cannot see its subject."""

from __future__ import annotations

from ..._model.errors import Refusal, listed, suggestion
from ..._model.guest_types import VM, GuestType
from ..._model.ownership import LUN_TYPES
from ..._model.records import Field
from ..._model.storages import Storage
from ..cluster import Cluster


def require_storage(
    cluster: Cluster, node: str, name: str, content: str, image_format: str | None = None, allocates: bool = True
) -> Storage | None:
    """Return the storage, or None if the login sees no storages. Refuse one that is unusable for this content.

    With `allocates`, the storage must also be able to create volumes.
    """
    storages = cluster.storages(node)
    if not storages:
        return None
    storage = storages.get(name)
    fitting = listed(sorted(each.name for each in storages.values() if each.usable and content in each.content))
    if storage is None:
        raise Refusal(f"{node} has no storage {name!r} that this login can see. Those for {content}: {fitting}.")
    if not storage.usable:
        raise Refusal(f"storage {name!r} is disabled or not active on {node}. Those for {content}: {fitting}.")
    if content not in storage.content:
        raise Refusal(f"storage {name!r} does not hold the content {content}. Those that do: {fitting}.")
    if allocates and storage.type in LUN_TYPES:
        raise Refusal(
            f"storage {name!r} ({storage.type}) only offers LUNs, and cannot create a volume. Give another storage."
        )
    if image_format and image_format not in storage.formats:
        formats = listed(each for each in storage.formats if each != "subvol")
        raise Refusal(f"storage {name!r} ({storage.type}) cannot hold the format {image_format}, only {formats}.")
    return storage


def require_file_storage(cluster: Cluster, node: str, name: str, content: str) -> None:
    """Refuse a storage on which Proxmox cannot put an uploaded or downloaded file of that content."""
    storage = require_storage(cluster, node, name, content)
    if storage and not storage.takes_files:
        raise Refusal(f"storage {name!r} ({storage.type}) is only read, and takes no file. Give a directory storage.")


def volume_content(guest_type: GuestType) -> str:
    """Return the content type that a storage needs for this guest type's volumes."""
    return "images" if guest_type is VM else "rootdir"


def require_known_node(cluster: Cluster, node: str) -> None:
    """Refuse a node that is not in the cluster. An offline node is accepted."""
    if node not in cluster.nodes():
        raise Refusal(f"node: the cluster has no node {node!r}, only {listed(sorted(cluster.nodes()))}.")


def require_node(cluster: Cluster, node: str) -> None:
    """Refuse a node that is not in the cluster, or is offline."""
    require_known_node(cluster, node)
    if not cluster.nodes()[node]:
        raise Refusal(f"node: {node} is offline. Bring it back, or name another node.")


def require_pool(cluster: Cluster, pool: str) -> None:
    """Refuse a pool that is not among those that the login sees."""
    pools = cluster.pools()
    if pools and pool not in pools:
        raise Refusal(f"pool: there is no pool {pool!r} that this login can see, only {listed(sorted(pools))}.")


def require_bridge(cluster: Cluster, node: str, bridge: str) -> None:
    """Refuse a bridge that is not among those that the login sees on the node."""
    bridges = cluster.bridges(node)
    if bridges and bridge not in bridges:
        raise Refusal(
            f"{node} has no bridge {bridge!r} that this login can see, only {listed(sorted(bridges))}."
            f"{suggestion(bridge, bridges)}"
        )


def require_release(cluster: Cluster, name: str, field: Field) -> None:
    """Refuse a key or sub-option that the server's Proxmox release does not have."""
    if field.since and cluster.release() < field.since:
        raise Refusal(f"{name} needs Proxmox VE {field.since}, and this server's release is {cluster.release()}.")
    if field.until and cluster.release() > field.until:
        raise Refusal(f"{name} ended with Proxmox VE {field.until}, and this server's release is {cluster.release()}.")
