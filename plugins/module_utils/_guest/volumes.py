"""Asks the storages about volumes. A listing hides the disks of guests that the login may not change."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache

from .._model.drives import DISK
from .._model.guest import Guest
from .._model.ownership import NOBODY, UNKNOWN, owner_by_name, owner_by_type, without_base
from .cluster import Cluster


def listing(cluster: Cluster, node: str, storage: str, vmid: int | None = None) -> Mapping[str, int] | None:
    """Return each volume's owner, from a new read, or None if the login may not ask or the storage is silent."""
    rows = cluster.client.get_if_visible(f"nodes/{node}/storage/{storage}/content", **({"vmid": vmid} if vmid else {}))
    return None if rows is None else {without_base(row["volid"]): int(row.get("vmid") or NOBODY) for row in rows}


def owners(cluster: Cluster, node: str, vmid: int | None, volumes: Iterable[str]) -> dict[str, int]:
    """Return the vmid that owns each volume.

    The storage's type decides. For an unknown type its listing does, and failing that the volume's name. A volume that
    is only known not to belong to `vmid` gets NOBODY.
    """
    listed = cache(lambda storage: listing(cluster, node, storage))

    def owner(volume: str) -> int:
        name = volume.partition(":")[0]
        storage, suggested = cluster.storages(node).get(name), owner_by_name(volume)
        found = owner_by_type(volume, storage.type) if storage else None
        rows = listed(name) if storage and found is None else None
        if rows is not None:
            hidden = NOBODY if _lists_disks_of(cluster, name, vmid) else None
            found = rows.get(without_base(volume), hidden if suggested is None else None)
        return next(each for each in (found, suggested, UNKNOWN) if each is not None)

    return {volume: owner(volume) for volume in volumes}


def with_doubts_settled(cluster: Cluster, guest: Guest) -> Guest:
    """Return the guest with the owners of those volumes whose names do not tell, which costs few requests."""
    unnamed = [drive for drive in guest.all_drives() if drive.kind == DISK and drive.owner is None]
    doubtful = [drive.volume for drive in unnamed if drive.requested_size is None]
    to_come = {drive.volume: guest.vmid or UNKNOWN for drive in unnamed if drive.requested_size is not None}
    node = guest.source[0] if guest.source else guest.node
    return replace(guest, owners={**guest.owners, **to_come, **owners(cluster, node, guest.vmid, doubtful)})


def exists(cluster: Cluster, node: str, volume: str) -> bool | None:
    """Return whether the volume exists, or None if the login could not see it even if it did."""
    if cluster.volume_size(node, volume):
        return True
    storage, owner = volume.partition(":")[0], owner_by_name(volume)
    rows = listing(cluster, node, storage)
    if rows is None:
        return None
    if without_base(volume) in rows:
        return True
    is_file = owner == NOBODY
    return False if is_file or _lists_disks_of(cluster, storage, owner) else None


def _lists_disks_of(cluster: Cluster, storage: str, vmid: int | None) -> bool:
    """Return whether a listing shows that guest's disks to the login, as check_volume_access in Storage.pm decides."""
    path = f"/storage/{storage}"
    if cluster.has_privilege(path, "Datastore.Allocate"):
        return True
    may_audit = cluster.has_privilege(path, "Datastore.Audit")
    return bool(vmid) and may_audit and cluster.has_privilege(f"/vms/{vmid}", "VM.Config.Disk")
