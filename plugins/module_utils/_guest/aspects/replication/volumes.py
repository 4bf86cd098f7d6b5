"""The checks for volumes that would keep a replication job from syncing. Proxmox accepts most, and then fails."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from ...._model.drives import DEVICE, DISK, Drive
from ...._model.errors import Refusal, about, listed
from ...._model.guest import Guest
from ...._model.ownership import owner_by_name, without_base
from ...._model.values import truth
from ...draft import Draft
from ...shared.cluster_checks import require_storage, volume_content
from ...shared.replication.jobs import REPLICAS, is_replicated, jobs_of, replicas_of, saves_memory
from ...shared.replication.spec import Replicas
from ...volumes import listing

_EXEMPT = "Move it to ZFS or to shared storage, or set replicate: false on it."


def require_replicable(draft: Draft, node: str) -> None:
    """Refuse a new job to that node unless it could sync."""
    volumes = replicated_volumes(draft, draft.guest.drives(in_force=True))
    for name, snapshot in draft.snapshots.items():
        with about(f"snapshot {name}"):
            volumes += replicated_volumes(draft, snapshot.drives())
            if storage := _unfit_storage(draft, snapshot.config.get("vmstate", "").partition(":")[0]):
                raise Refusal(f"the VM's memory is on {storage}, which cannot be replicated. Delete the snapshot.")
    if not volumes:
        raise Refusal("the guest has no volume to replicate. Only those on local ZFS storage are.")
    _require_receivable(draft, node, volumes)
    _require_no_former_copy(draft, node, volumes)


def require_still_replicable(draft: Draft) -> None:
    """Refuse a plan whose work on the volumes stops a job that the guest keeps, whether that is declared or not."""
    found, guest, cluster = draft.found, draft.guest, draft.cluster
    before, after = ({_sync_key(drive): drive for drive in each.drives()} for each in (found, guest))
    has_memory = any(saves_memory(step.before, step.effect.guest) for step in draft.steps)
    if not found.exists or (before.keys() == after.keys() and not has_memory):
        return
    if not any(is_replicated(cluster, found, drive) for drive in before.values()):
        return
    nodes = guest.related[REPLICAS] if REPLICAS in guest.related else replicas_of(cluster, guest)
    if not nodes:
        return
    with about(f"its replication to {listed(sorted(nodes))} would stop"):
        volumes = replicated_volumes(draft, [drive for state, drive in after.items() if state not in before])
        for node in sorted(nodes):
            _require_receivable(draft, node, volumes)
        if not any(is_replicated(cluster, guest, drive) for drive in after.values()):
            raise Refusal("no volume would be left to replicate. Declare replication: absent.")
        if has_memory and (storage := _unfit_storage(draft, guest.config.get("vmstatestorage", ""))):
            raise Refusal(f"the VM's memory would be saved on {storage}. Set vmstatestorage to ZFS or shared storage.")


def nodes_to_replicate_to(draft: Draft) -> set[str]:
    """Return the other nodes that will hold a copy of the guest."""
    spec = draft.declaration.given(Replicas) or Replicas({})
    nodes = {} if spec.none_at_all else {**replicas_of(draft.cluster, draft.guest), **spec.nodes}
    return {node for node, patch in nodes.items() if patch is not None and node != draft.guest.node}


def nodes_without_base(draft: Draft, template: Guest, nodes: Collection[str]) -> list[str]:
    """Return those of the nodes that could not receive a linked clone: ZFS sends only what differs from the base."""
    if not nodes or not any(is_replicated(draft.cluster, template, drive) for drive in template.drives()):
        return []
    return sorted(set(nodes) - {template.node, *jobs_of(draft.cluster, template)})


def ids_with_copies(draft: Draft) -> set[int]:
    """Return the ids that have volumes where a new guest's copies are to go, as far as the login sees them."""
    cluster, ids = draft.cluster, set[int]()
    for node in sorted(node for node in nodes_to_replicate_to(draft) if cluster.nodes().get(node)):
        for name in (name for name, storage in cluster.storages(node).items() if storage.type == "zfspool"):
            ids |= {int(row.get("vmid") or 0) for row in cluster.listing(f"nodes/{node}/storage/{name}/content") or ()}
    return ids


def _sync_key(drive: Drive) -> tuple[str, bool]:
    """Return the drive's volume and whether it is to be replicated, which is all that matters to a job."""
    return drive.volume, truth(drive.parts.get("replicate")) is not False


def _unfit_storage(draft: Draft, name: str) -> str | None:
    """Return the storage's name if it is neither shared nor ZFS, and otherwise None."""
    storage = draft.cluster.storages(draft.guest.node).get(name)
    return name if storage and not (storage.shared or storage.type == "zfspool") else None


def _require_receivable(draft: Draft, node: str, volumes: list[Drive]) -> None:
    """Refuse if the node lacks a storage of these volumes, or the base of a linked clone."""
    guest, cluster = draft.guest, draft.cluster
    for storage in sorted({drive.storage or "" for drive in volumes}) if cluster.nodes().get(node) else ():
        if storage in cluster.storages(guest.node):
            require_storage(cluster, node, storage, volume_content(guest.type))
    for drive in (drive for drive in volumes if drive.linked):
        base = drive.volume.rpartition("/")[0]
        if node not in jobs_of(cluster, replace(guest, vmid=owner_by_name(base), exists=True, source=None)):
            raise Refusal(
                f"{drive.slot}: it is a linked clone of {base}, which {node} lacks and no sync brings. Replicate its "
                f"template to {node} first, or move the disk to another storage."
            )


def _require_no_former_copy(draft: Draft, node: str, volumes: list[Drive]) -> None:
    """Refuse if the node has a volume under one of the names, as a purge leaves it. It may be the last copy."""
    guest, cluster = draft.guest, draft.cluster
    if not (guest.vmid and cluster.nodes().get(node)) or node == draft.found.node or node in jobs_of(cluster, guest):
        return
    for storage in sorted({drive.storage or "" for drive in volumes}):
        own = [drive for drive in volumes if drive.storage == storage]
        names, has_new = {without_base(drive.volume) for drive in own}, any(drive.predicted for drive in own)
        former = [volume for volume in listing(cluster, node, storage, guest.vmid) or () if has_new or volume in names]
        if former:
            raise Refusal(
                f"{node} still has {listed(former)} from a former job, and no sync can replace that. If nothing in it "
                f"is needed, free it there: pvesm free {former[0]}"
            )


def replicated_volumes(draft: Draft, drives: list[Drive]) -> list[Drive]:
    """Return the drives that a job would copy. Refuse a drive that Proxmox can neither replicate nor skip."""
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
