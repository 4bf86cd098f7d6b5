"""Choosing the storages to which a migration moves volumes. Proxmox maps whole storages, not single volumes."""

from __future__ import annotations

from collections.abc import Mapping

from ...._model.drives import CLOUDINIT, DISK, Drive
from ...._model.errors import Refusal
from ...._model.guest import Guest
from ...._model.guest_types import CT, VM
from ...draft import Draft
from ...shared.disks.spec import PRESENT, Disks
from ...shared.replication.jobs import jobs_of
from ..disks.change import needs_move


def intend_storages(draft: Draft) -> None:
    """Record the declared storage and format of each disk in the draft's intent.

    A module for a single aspect declares no disks, and keeps the intent that its handle carries.
    """
    if not draft.declaration.whole:
        return
    guest, disks = draft.guest, draft.spec(Disks)
    wanted = {entry.slot: entry.storage for entry in disks.entries if entry.state == PRESENT and entry.storage}
    if disks.cloudinit and disks.cloudinit.storage:
        wanted.update({drive.slot: disks.cloudinit.storage for drive in guest.drives() if drive.kind == CLOUDINIT})
    draft.intend(storages=wanted, formats={entry.slot: entry.format for entry in disks.entries if entry.format})


def moves_again(draft: Draft, arrived: Drive) -> bool:
    """Return whether the drive needs another move after the migration, to reach its declared storage or format."""
    return needs_move(arrived, draft.intent.storages.get(arrived.slot), draft.intent.formats.get(arrived.slot))


def storage_map(draft: Draft, node: str) -> dict[str, str]:
    """Return the target storage for each local storage that the migration to `node` replaces.

    A storage that the new node also has is replaced only if all its volumes are declared on the same other one. Refuse
    if the node lacks a storage and Proxmox cannot copy a volume from it.
    """
    wanted, mapped = draft.intent.storages, {}
    for name, drives in _local_volumes(draft).items():
        leaving = [drive for drive in drives if wanted.get(drive.slot, name) != name]
        if not leaving:
            continue
        target = wanted[max(leaving, key=lambda drive: drive.size or 0).slot]
        stuck = [
            drive
            for drive in drives
            if not (_is_mirrored(draft, drive) or can_copy_offline(draft, drive, node, target))
        ]
        if is_usable(draft, node, name):
            is_unanimous = all(wanted.get(drive.slot) == target for drive in drives)
            if stuck or not is_unanimous or draft.power.ha or jobs_of(draft.cluster, draft.guest):
                continue
        elif stuck:
            raise Refusal(
                f"{stuck[0].slot}: Proxmox cannot migrate it from {name} to {target}, as it would have to convert it, "
                f"and {node} lacks {name}. Move it to a shared storage in an earlier run."
            )
        mapped[name] = target
    return mapped


def remapped_drives(guest: Guest, mapped: Mapping[str, str]) -> list[Drive]:
    """Return the guest's disks and cloud-init drive that are on a storage which `mapped` replaces."""
    return [drive for drive in guest.drives() if drive.kind in (DISK, CLOUDINIT) and drive.storage in mapped]


def can_copy_offline(draft: Draft, drive: Drive, node: str, storage: str) -> bool:
    """Return whether the migration of a stopped guest can copy the volume to that storage on `node`.

    Such a migration never converts the format, and copies ZFS volumes only from and to ZFS.
    """
    here = draft.cluster.storages(draft.guest.node).get(drive.storage or "")
    there = draft.cluster.storages(node).get(storage)
    if not here or not there or here.shared:
        return True
    keeps_format = draft.guest.type is CT or drive.format in there.formats
    return keeps_format and (here.type == "zfspool") == (there.type == "zfspool")


def is_usable(draft: Draft, node: str, name: str | None) -> bool:
    """Return whether the node can use the storage. True also without a name, or if the login sees no storage."""
    storages = draft.cluster.storages(node)
    return not name or not storages or (name in storages and storages[name].usable)


def _local_volumes(draft: Draft) -> dict[str, list[Drive]]:
    local = {name: name for name, each in draft.cluster.storages(draft.guest.node).items() if not each.shared}
    by_storage: dict[str, list[Drive]] = {}
    for drive in remapped_drives(draft.guest, local):
        by_storage.setdefault(drive.storage or "", []).append(drive)
    return by_storage


def _is_mirrored(draft: Draft, drive: Drive) -> bool:
    """Return whether a running VM copies this disk itself, which works into any format."""
    is_attached = drive.kind == DISK and not drive.unused and drive.slot != "tpmstate0"
    return draft.guest.type is VM and is_attached and draft.running
