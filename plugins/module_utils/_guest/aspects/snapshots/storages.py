"""The checks that a guest's storages support a snapshot operation. Proxmox only fails in the task, naming no disk."""

from __future__ import annotations

from collections.abc import Iterator

from ...._model.drives import CDROM, CLOUDINIT, Drive
from ...._model.errors import Refusal, listed
from ...._model.guest import Guest
from ...._model.guest_types import VM
from ...._model.ownership import LUN_TYPES
from ...._model.storages import Storage
from ...._model.values import truth
from ...draft import Draft
from ...shared.machines import keeps_volume_chains
from ...shared.replication.syncing import require_copies
from ...shared.snapshots.listing import Listing, listing

_SNAPSHOT_CAPABLE = ("lvmthin", "zfspool", "zfs", "rbd", "btrfs")
_NEWEST_ONLY = ("zfspool", "zfs")


def data_drives(guest: Guest) -> list[Drive]:
    """Return the drives that a snapshot covers."""
    return [drive for drive in guest.drives(in_force=True) if not drive.unused and drive.kind not in (CDROM, CLOUDINIT)]


def borrowed(draft: Draft, guest: Guest) -> list[str]:
    """Return the attached volumes of other guests, which Proxmox also snapshots and rolls back."""
    return [drive.volume for drive in data_drives(guest) if not draft.owns(drive)]


def require_snapshot_storage(draft: Draft) -> None:
    """Refuse unless every disk of the guest supports snapshots."""
    guest, storages = draft.guest, draft.cluster.storages(draft.guest.node)
    verdicts = [(drive, _can_snapshot(drive, storages.get(drive.storage or ""))) for drive in data_drives(guest)]
    unfit = [drive for drive, can in verdicts if can is False]
    unknown = [drive for drive, can in verdicts if can is None]
    if not unfit and unknown and _has_real_drives(draft):
        answer = draft.cluster.client.get(f"{guest.path}/feature", feature="snapshot")
        unfit = [] if truth(answer.get("hasFeature")) else unknown
    if unfit:
        fit = "LVM-thin, ZFS, Ceph or btrfs" + (", or in the format qcow2" if guest.type is VM else "")
        raise Refusal(
            f"Proxmox cannot take a snapshot of {listed(f'{each.slot} ({Drive.named(each.volume)})' for each in unfit)}"
            f". Every disk must be a volume on a storage such as {fit}."
        )


def _can_snapshot(drive: Drive, storage: Storage | None) -> bool | None:
    """Return whether the drive supports snapshots, or None for a third-party storage or one that is not visible."""
    if storage is None:
        return None if drive.storage else False
    if storage.holds_files or storage.type == "lvm":
        return drive.format == "qcow2"
    return storage.type in _SNAPSHOT_CAPABLE if storage.type in (*_SNAPSHOT_CAPABLE, *LUN_TYPES) else None


def _has_real_drives(draft: Draft) -> bool:
    """Return whether the planned disks are those that the guest has now, so that Proxmox can be asked about them."""
    guest, found = draft.guest, draft.steps[0].before if draft.steps else draft.guest
    now, then = ([drive.volume for drive in data_drives(each)] for each in (guest, found))
    return guest.exists and not guest.source and now == then and not any(each.predicted for each in data_drives(guest))


def require_deletable(draft: Draft, saved: Guest, is_newest: bool) -> None:
    """Refuse now if Proxmox would refuse to delete the snapshot. `saved` is the guest as the snapshot has it."""
    require_copies(draft, data_drives(saved))
    tpm, then = (each.drive("tpmstate0", in_force=True) for each in (draft.guest, saved))
    is_held = is_newest and tpm and then and tpm.volume == then.volume and tpm.format == "qcow2"
    if tpm and is_held and keeps_volume_chains(draft.cluster, tpm.storage) and draft.running:
        raise Refusal(
            f"Proxmox cannot delete the newest snapshot of the TPM state on {tpm.storage} while the VM runs. "
            "Set state: stopped for this run, or move tpmstate0 to a storage without volume chains first."
        )


def require_newest(draft: Draft, name: str, saved: Guest) -> None:
    """Refuse a rollback past newer snapshots on ZFS or a volume chain, which restore only their newest one."""
    later = {each: draft.snapshots.get(each, draft.guest) for each in _descendants(listing(draft), name)}
    for drive in data_drives(saved) if later else ():
        newer = [each for each, then in later.items() if drive.volume in (held.volume for held in data_drives(then))]
        if newer and _restores_newest_only(draft, drive):
            raise Refusal(
                f"{drive.slot}: the storage {drive.storage} goes back only to its newest snapshot. "
                f"To go back to {name}, first declare {listed(sorted(newer))} absent."
            )


def _descendants(snapshots: Listing, name: str) -> Iterator[str]:
    for child in (child for child, each in snapshots.items() if each["parent"] == name):
        yield child
        yield from _descendants(snapshots, child)


def _restores_newest_only(draft: Draft, drive: Drive) -> bool:
    storage = draft.cluster.storages(draft.guest.node).get(drive.storage or "")
    if storage and storage.type in _NEWEST_ONLY:
        return True
    return drive.format == "qcow2" and keeps_volume_chains(draft.cluster, drive.storage)
