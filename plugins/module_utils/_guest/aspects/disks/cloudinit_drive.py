"""Plans the one cloud-init drive of a VM."""

from __future__ import annotations

from ...._model.drives import DISK, FIRMWARE_SLOTS, Drive, predicted_volume
from ...._model.errors import Refusal, listed
from ...._model.hotplug import plugs_drive
from ...._model.prediction import Write
from ...draft import Draft
from ...shared.cluster_checks import require_storage
from ...shared.disks.spec import CloudinitEntry
from ...shared.writing import add_write
from .change import move
from .guards import STOP_FIRST, refuse_boot_disk_unplug, refuse_if_protected
from .operations import AddCloudInitDrive, RemoveCloudInitDrive

_IDE_BY_PREFERENCE = ("ide2", "ide0", "ide1", "ide3")  # the first two work best on a q35 machine


def plan_existing_cloudinit(draft: Draft, entry: CloudinitEntry) -> None:
    """Plan to remove the VM's cloud-init drive, or to move it to the declared slot and storage."""
    guest = draft.guest
    drive = guest.cloudinit() or guest.cloudinit(in_force=True)
    if drive is None:
        return
    successor = guest.drive(drive.slot) if not guest.cloudinit() else None
    if not entry.present:
        if drive.slot not in guest.deletes and not successor:
            _remove(draft, drive)
    elif successor:
        raise Refusal(
            f"a pending change replaces it with {successor}. Let that take effect with a restart, "
            f"or take it back with: qm set {guest.vmid} --revert {drive.slot}"
        )
    elif entry.slot in (None, drive.slot):
        move(draft, drive, entry.storage, None)
    else:
        if drive.slot in guest.config and not plugs_drive(guest, drive.slot) and draft.running:
            raise Refusal(f"cannot leave {drive.slot} while the VM is running. {STOP_FIRST}")
        _remove(draft, drive)  # a VM may have only one such drive, so changing its slot takes two requests
        _add(draft, entry.slot or "", entry.storage or drive.storage or "", completes=(drive.slot,))


def plan_missing_cloudinit(draft: Draft, entry: CloudinitEntry, declared: set[str]) -> None:
    """Plan to add a cloud-init drive if the VM has none.

    By default the drive gets a free IDE slot that is not in `declared`, and the storage of the boot disk.
    """
    guest = draft.guest
    if guest.cloudinit():
        return
    taken = {*declared, *guest.config, *guest.pending}
    slot = entry.slot or next((slot for slot in _IDE_BY_PREFERENCE if slot not in taken), None)
    if slot is None:
        raise Refusal("no IDE slot is free. Give a sata or scsi one as slot.")
    disks = {drive.slot: drive for drive in guest.drives() if drive.kind == DISK and not drive.unused}
    by_boot_order = (*(draft.intent.boot or ()), *guest.boot_devices(), *disks)
    boot_disk = next((disks[each] for each in by_boot_order if each in disks and each not in FIRMWARE_SLOTS), None)
    storage = entry.storage or (boot_disk.storage if boot_disk else None)
    if storage is None:
        # Naming the declared slots hides this reason if one of them was refused itself (see `with_independent`).
        searched = f", not even in {listed(sorted(declared))}" if declared else ""
        raise Refusal(f"the VM has no disk whose storage it could share{searched}. Give storage.")
    _add(draft, slot, storage)


def _remove(draft: Draft, drive: Drive) -> None:
    refuse_if_protected(draft, "remove a drive")
    refuse_boot_disk_unplug(draft, drive.slot)
    add_write(draft, RemoveCloudInitDrive(Write(deletes=(drive.slot,)), drive.slot))


def _add(draft: Draft, slot: str, storage: str, completes: tuple[str, ...] | None = None) -> None:
    occupant = draft.guest.occupant(slot)
    if occupant:
        raise Refusal(f"{slot} holds a {occupant.kind} ({occupant}), which is never overwritten. Use another slot.")
    known = require_storage(draft.cluster, draft.guest.node, storage, "images")
    volume = predicted_volume(storage, slot, "qcow2" if known and known.holds_files else None, cloudinit=True)
    write = Write({slot: f"{storage}:cloudinit"}, stored={slot: f"{volume},media=cdrom"})
    add_write(draft, AddCloudInitDrive(write, slot), completes)
