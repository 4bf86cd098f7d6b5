"""What the storages tell of volumes. A listing hides the disks of guests that the login may not change."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache

from .._model.drives import DISK
from .._model.guest import Guest
from .._model.ownership import NOBODY, UNKNOWN, owner_by_name, owner_by_type, without_base
from .cluster import Cluster


def listing(cluster: Cluster, node: str, storage: str, vmid: int | None = None) -> Mapping[str, int] | None:
    """Each volume's owner, read afresh. None if the login may not ask, or the storage does not answer."""
    rows = cluster.client.get_if_visible(f"nodes/{node}/storage/{storage}/content", **({"vmid": vmid} if vmid else {}))
    return None if rows is None else {without_base(row["volid"]): int(row.get("vmid") or NOBODY) for row in rows}


def owners(cluster: Cluster, node: str, vmid: int | None, volumes: Iterable[str]) -> dict[str, int]:
    """By the storage's type; for one that we don't know by its listing, and failing that by the name.

    Where all that is known is that the guest `vmid` is not the owner, it is NOBODY.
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
    """For a reader: it asks only about the names that tell nothing."""
    unnamed = [drive for drive in guest.all_drives() if drive.kind == DISK and drive.owner is None]
    doubtful = [drive.volume for drive in unnamed if drive.requested_size is None]
    to_come = {drive.volume: guest.vmid or UNKNOWN for drive in unnamed if drive.requested_size is not None}
    node = guest.source[0] if guest.source else guest.node
    return replace(guest, owners={**guest.owners, **to_come, **owners(cluster, node, guest.vmid, doubtful)})


def exists(cluster: Cluster, node: str, volume: str) -> bool | None:
    """None if the login could not see it even if it were there."""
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
    """Storage.pm: check_volume_access."""
    path = f"/storage/{storage}"
    if cluster.has_privilege(path, "Datastore.Allocate"):
        return True
    may_audit = cluster.has_privilege(path, "Datastore.Audit")
    return bool(vmid) and may_audit and cluster.has_privilege(f"/vms/{vmid}", "VM.Config.Disk")
