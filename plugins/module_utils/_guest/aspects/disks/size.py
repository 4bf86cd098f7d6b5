"""Plans the growth of a volume. A volume's label is the `size=` in the config, which can differ from its real size."""

from __future__ import annotations

from contextlib import suppress

from ...._model import notes
from ...._model.drives import DISK, FIRMWARE_SLOTS, Drive
from ...._model.errors import Refusal
from ...._model.guest_types import CT, VM
from ...._model.prediction import Write
from ...._model.sizes import round_up, show_size
from ...._model.storages import COARSEST_ROUNDING
from ...draft import Draft
from ...shared.disks.spec import DiskEntry
from ...shared.noting import add_note, plans_notes
from ...shared.power.spec import State
from ...shared.writing import add_write
from .guards import require_own
from .operations import ApplyPendingDrive, GrowDisk

_USABLE_SHARE = 0.9  # of a volume, after the file system's own overhead


def grow(draft: Draft, entry: DiskEntry, drive: Drive) -> None:
    """Plan to grow the volume to the declared size, unless it already has that size. Refuse to shrink it."""
    wanted = entry.size
    if not (wanted or entry.unlimited) or drive.kind != DISK or drive.slot in FIRMWARE_SLOTS:
        return
    label = draft.guest.size_label(drive)
    if not wanted:
        if label:
            raise Refusal(f"has {show_size(label)}, and Proxmox cannot lift a volume's limit. Declare a size, not 0.")
        return
    if label == 0 and draft.guest.type is CT:
        raise Refusal(
            f"has no limit, so size {show_size(wanted)} would shrink it, and a disk is never shrunk. "
            "Declare size: 0, or leave size out."
        )
    label_fits = label is not None and fits(label, wanted)
    if label_fits and not (drive.slot == "rootfs" and _doubts_root_label(draft, wanted)):
        return
    is_measured = label and draft.guest.type is VM and draft.intent.is_new  # Proxmox has only just written the label
    reported = None if drive.predicted or is_measured else draft.cluster.volume_size(draft.guest.node, drive.volume)
    size = reported or _largest_label(draft, drive, label)
    if size and (fits(size, wanted) or (label_fits and size > wanted) or _rounded_up_to(draft, drive, size, wanted)):
        return
    if size and size > wanted:
        size = label if label and fits(size, label) else size  # so that a read-only login gets the same message
        raise Refusal(
            f"size {show_size(wanted)} is smaller than the disk's {show_size(size)}, and a disk is never shrunk. "
            f"Declare {show_size(size)} or more, or leave size out."
        )
    mislabelled = size and label and not fits(size, label)  # by more than rounding
    _resize(draft, drive, wanted, size if mislabelled else None)


def _largest_label(draft: Draft, drive: Drive, label: int | None) -> int | None:
    """Return the label, or the volume's larger one from before a planned step applied a pending value."""
    found = draft.found.drive(drive.slot)
    earlier = draft.found.size_label(found) if found and found.volume == drive.volume else None
    return max(label, earlier) if label and earlier else label


def _resize(draft: Draft, drive: Drive, wanted: int, real_size: int | None) -> None:
    require_own(draft, drive, "grown", "belongs to the guest {owner}. Grow it there.")
    if drive.format == "vmdk":
        raise Refusal("Proxmox cannot grow a vmdk image. Convert it with format: qcow2.")
    # The note is for correct_pending_sizes. On a stopped VM, writing it would apply the pending value.
    is_pending = drive.slot in draft.guest.pending and draft.guest.as_in_force(drive)
    if is_pending and (draft.guest.type is CT or draft.running) and plans_notes(draft):
        with suppress(Refusal):
            add_note(draft, notes.growing(drive.slot), f"note that {drive.slot} is being grown")
    draft.add(GrowDisk(put_in_force(draft, drive, "grown"), drive.slot, wanted, real_size))


def _doubts_root_label(draft: Draft, wanted: int) -> bool:
    """Return whether the label of a container's rootfs must be checked against the storage.

    It is the one label that Proxmox stores as sent, true or not. If the run reads the power state anyway, the file
    system size in that answer saves a request.
    """
    if draft.spec(State).name == "present":
        return True
    space = draft.power.root_space
    return draft.spec(State).name == "started" if space is None else space < wanted * _USABLE_SHARE


def put_in_force(draft: Draft, drive: Drive, work: str, with_options: bool = False) -> Drive:
    """Return the drive as it is in force, and first plan to apply a pending change that is in the way.

    Resizing and moving act on the value in force. With `with_options`, pending options are applied too, since they name
    the old volume. Refuse if the guest is running; `work` is "moved" or "grown", for the message.
    """
    guest, slot = draft.guest, drive.slot
    in_force = guest.as_in_force(drive)
    if in_force and not (with_options and slot in guest.pending):
        return in_force
    if draft.running:
        raise Refusal(
            f"waits for a restart, and cannot be {work} before that. Restart or stop the {guest.type.noun} first."
        )
    add_write(draft, ApplyPendingDrive(Write({slot: guest.pending[slot]}), slot))
    return draft.guest.drive(slot, in_force=True) or drive


def fits(size: int, wanted: int) -> bool:
    """Return whether `size` is `wanted`, allowing for the rounding of any storage that the disk has been on."""
    return wanted <= size <= round_up(wanted, COARSEST_ROUNDING)


def _rounded_up_to(draft: Draft, drive: Drive, size: int, wanted: int) -> bool:
    """Return whether the storage has already rounded the volume up to the wanted size, whatever its label says."""
    if not size < wanted <= round_up(size, COARSEST_ROUNDING):
        return False
    storage = draft.cluster.storages(draft.guest.node).get(drive.storage or "")
    return storage is not None and storage.rounding == COARSEST_ROUNDING
