"""Plans one replication job for each declared node but the one that the guest is on."""

from __future__ import annotations

from ..._engine.draft import Draft
from ..._model.drives import DEVICE, DISK, Drive
from ..._model.errors import Refusal, about, listed, suggestion
from ..._model.values import truth
from ..common.cluster_checks import require_storage, volume_content
from ..snapshots.safeguard import RemoveSafeguard, is_held
from .jobs import REPLICAS, replicas_of, same_setting
from .operations import AddReplication, EditReplication, RemoveReplication
from .wish import Patch, Replicas

_EXEMPT = "Move it to ZFS or to shared storage, or set replicate: false on it."


def plan_replication(draft: Draft) -> None:
    wish = draft.declaration.given(Replicas)
    if wish is None:
        return
    found = draft.around(REPLICAS, lambda guest: replicas_of(draft.cluster, guest))
    wanted = dict.fromkeys(found) if wish.none_at_all else wish.nodes
    if found and draft.guest.exists:  # the disks have their turn first, while every job is still there
        with draft.apart(REPLICAS):
            _replicated_volumes(draft, [drive for drive in draft.guest.drives() if drive.predicted])
    # New copies come before old ones go.
    for node in sorted(set(wanted) - {draft.guest.node}, key=lambda node: (wanted[node] is None, node)):
        with draft.apart(REPLICAS):
            _plan_node(draft, node, wanted[node], found.get(node))


def plan_after_safeguard(draft: Draft) -> None:
    if any(isinstance(step.operation, RemoveSafeguard) for step in draft.steps):
        plan_replication(draft)


def _plan_node(draft: Draft, node: str, patch: Patch | None, found: Patch | None) -> None:
    if found is None:
        _require_node(draft, node)
    if patch is None:
        if found is not None:
            draft.add(RemoveReplication(node))
        return
    due = {name: text for name, text in sorted(patch.items()) if not same_setting(name, text, (found or {}).get(name))}
    if found is None:
        if not is_held(draft):  # Proxmox deletes no snapshot until a new job has made its first copy
            _require_replicable(draft, node)
            draft.add(AddReplication(node, due))
    elif due:
        draft.add(EditReplication(node, due))


def _require_node(draft: Draft, node: str) -> None:
    """Also for one that is declared absent, or a misspelt name would pass while the copy stays."""
    nodes = draft.cluster.shared.get("nodes", draft.cluster.nodes)
    if node not in nodes:
        raise Refusal(f"the cluster has no node {node!r}, only {listed(sorted(nodes))}.{suggestion(node, nodes)}")


def _require_replicable(draft: Draft, node: str) -> None:
    guest, cluster = draft.guest, draft.cluster
    volumes = _replicated_volumes(draft, guest.drives(in_force=True))
    for name, snapshot in draft.snapshots.items():
        with about(f"snapshot {name}"):
            volumes += _replicated_volumes(draft, snapshot.drives())
            _require_replicable_memory(draft, snapshot.config.get("vmstate", ""))
    if not volumes:
        raise Refusal("the guest has no volume to replicate. Only those on local ZFS storage are.")
    # Proxmox would take the job, and fail at each of its runs.
    for storage in sorted({drive.storage or "" for drive in volumes}) if cluster.nodes().get(node) else ():
        if storage in cluster.storages(guest.node):
            require_storage(cluster, node, storage, volume_content(guest.type))


def _require_replicable_memory(draft: Draft, volume: str) -> None:
    storage = draft.cluster.storages(draft.guest.node).get(volume.partition(":")[0])
    if storage and not (storage.shared or storage.type == "zfspool"):
        raise Refusal(f"the VM's memory is saved on {storage.name}, which cannot be replicated. Delete the snapshot.")


def _replicated_volumes(draft: Draft, drives: list[Drive]) -> list[Drive]:
    """Refuses a drive that Proxmox neither replicates nor passes over."""
    guest, volumes = draft.guest, []
    for drive in drives:
        if drive.kind not in (DISK, DEVICE) or truth(drive.parts.get("replicate")) is False:
            continue
        if drive.kind == DEVICE:
            raise Refusal(
                f"{drive.slot}: the host path {drive.volume} cannot be replicated. Set replicate: false on it."
            )
        storage = draft.cluster.storages(guest.node).get(drive.storage or "")
        if (storage and storage.shared) or not draft.owns(drive):
            continue
        if storage and storage.type != "zfspool":
            advice = "Destroy it, or attach it with replicate: false." if drive.unused else _EXEMPT
            raise Refusal(
                f"{drive.slot}: a replicated guest can have no volume on {storage.name} ({storage.type}). {advice}"
            )
        volumes.append(drive)
    return volumes
