"""Plans `state: detached` and `state: absent`."""

from __future__ import annotations

from ...._model import notes
from ...._model.drives import CLOUDINIT, DISK, Drive
from ...._model.errors import Refusal
from ...._model.guest_types import CT
from ...._model.prediction import Write
from ...._model.values import ABSENT
from ...draft import Draft
from ...shared.disks.spec import PRESENT, DiskEntry, Disks
from ...shared.noting import description_write
from ...shared.writing import add_write
from .change import needs_move
from .existing import refuse_borrowing_own
from .guards import (
    STOP_FIRST,
    refuse_boot_disk_unplug,
    refuse_if_protected,
    refuse_if_used_elsewhere,
    refuse_pending_swap,
)
from .operations import (
    DestroyNotedVolume,
    DestroyUnusedVolume,
    DestroyVolume,
    DetachToDestroy,
    DetachVolume,
    ForgetVolume,
)


def refuse_reused_names(draft: Draft, disks: Disks) -> None:
    """Refuse an entry that declares a volume absent whose name is, or may become, that of a disk in use.

    Proxmox gives a destroyed volume's name to the next new one, which the old entry would then destroy too.
    """
    drives = [drive for drive in draft.guest.all_drives() if not drive.unused]
    held = {drive.slot: drive for drive in drives}
    for entry in disks.entries:
        if entry.state != ABSENT or not entry.volume or entry.borrow:
            continue
        for drive in drives:
            if drive.volume == entry.volume and drive.slot != entry.slot:
                raise Refusal(
                    f"{entry.slot}: {entry.volume} is in use as {drive.slot}. If the volume that you meant is gone, "
                    "its name has been used again: remove this entry."
                )
        storage = entry.volume.partition(":")[0]
        for other in (other for other in disks.entries if other.state == PRESENT and not other.volume):
            there = held.get(other.slot)
            creates_volume = there is None or needs_move(there, other.storage, other.format)
            if creates_volume and (other.storage or (there and there.storage)) == storage:
                raise Refusal(
                    f"{other.slot}: its new volume could get the name {entry.volume}, which {entry.slot} declares "
                    "absent. Apply that entry in a run of its own, and then remove it."
                )


def remove_entry(draft: Draft, entry: DiskEntry) -> None:
    """Plan one entry with `state: detached` or `state: absent`."""
    guest, destroy = draft.guest, entry.state == ABSENT
    held = [drive for drive in guest.all_drives() if drive.slot == entry.slot and not drive.unused]
    drive = next((drive for drive in held if entry.volume in (None, drive.volume)), None)
    if drive and drive.kind == CLOUDINIT:
        _require_cloudinit_placed(draft)
    elif drive:
        if entry.kind not in (None, drive.kind):
            raise Refusal(
                f"holds a {drive.kind} ({drive}), not the {entry.kind} that the entry describes. Check the slot."
            )
        if entry.borrow:
            refuse_borrowing_own(draft, entry.borrow, draft.owned(drive).owner)
        if destroy and not entry.borrow:
            _destroy_drive(draft, drive)
        else:
            detach_drive(draft, drive)
        if destroy and guest.type is CT and drive.kind == DISK and not draft.owns(drive):
            if entry.volume and draft.running:  # the unused entry that it names would appear only with the restart
                raise Refusal(f"cannot be removed while the container is running. {STOP_FIRST} Or use state: detached.")
            _destroy_unused(draft, drive.volume, completes=())
    elif destroy and entry.volume:
        _remove_by_name(draft, entry, entry.volume)
    if destroy and guest.type is CT:
        _finish_container_destroy(draft, entry.slot)


def _remove_by_name(draft: Draft, entry: DiskEntry, volume: str) -> None:
    unused = next((drive for drive in draft.guest.drives() if drive.unused and drive.volume == volume), None)
    if unused and entry.borrow and draft.owns(unused):
        raise Refusal(f"{volume} may be the guest's own, and would be destroyed. Write volume instead of borrow.")
    if unused:
        _destroy_unused(draft, volume)
    elif not entry.borrow:
        draft.warnings.append(
            f"{draft.guest}: {entry.slot} declares {volume} absent, and the guest no longer has it. Remove that entry: "
            "Proxmox uses names again, so it would destroy the next volume that gets this one."
        )


def detach_drive(draft: Draft, drive: Drive) -> None:
    """Plan to empty the drive's slot and keep its data, unless its removal is already pending."""
    if drive.slot not in draft.guest.deletes:
        _require_removable(draft, drive)
        refuse_boot_disk_unplug(draft, drive.slot)
        add_write(draft, DetachVolume(Write(deletes=(drive.slot,)), drive.slot))


def _destroy_drive(draft: Draft, drive: Drive) -> None:
    """Plan to empty the drive's slot and destroy its volume. A volume that is not the guest's own is only detached."""
    guest, slot = draft.guest, drive.slot
    if slot in guest.deletes or not draft.owns(drive):
        detach_drive(draft, drive)
        return
    _require_removable(draft, drive)
    refuse_if_used_elsewhere(draft, drive)
    if guest.type is CT:
        _detach_to_destroy(draft, drive)
    elif slot not in guest.config:  # Proxmox turns a drive that is only pending into an unused one, even with force
        add_write(draft, DetachToDestroy(Write(deletes=(slot,)), slot))
        _destroy_unused(draft, drive.volume, completes=())
    else:
        refuse_boot_disk_unplug(draft, slot)
        add_write(draft, DestroyVolume(Write(deletes=(slot,), force=True), slot))


def _require_removable(draft: Draft, drive: Drive) -> None:
    if drive.predicted and draft.found.exists and drive.slot in draft.found.pending:
        raise Refusal("a pending change gives it a new volume. Stop or restart the guest in a run of its own first.")
    refuse_pending_swap(draft, drive)
    refuse_if_protected(draft, "remove a drive")


def _require_cloudinit_placed(draft: Draft) -> None:
    """Refuse to empty the cloud-init drive's slot, unless `cloudinit` removes the drive or names a slot."""
    entry = draft.spec(Disks).cloudinit
    if not entry or (entry.present and entry.slot is None):
        raise Refusal(f"holds the {CLOUDINIT}. To remove that, write cloudinit: {{state: absent}}.")


def _destroy_unused(draft: Draft, volume: str, completes: tuple[str, ...] | None = None) -> None:
    for drive in draft.guest.drives():
        if drive.unused and drive.volume == volume:
            refuse_if_protected(draft, "destroy a volume")
            write = Write(deletes=(drive.slot,))
            if draft.owns(drive):
                refuse_if_used_elsewhere(draft, drive)
                add_write(draft, DestroyUnusedVolume(write, volume), completes)
            else:
                add_write(draft, ForgetVolume(write, drive.slot), completes)


def _detach_to_destroy(draft: Draft, drive: Drive) -> None:
    """Plan to detach a container's volume, which can only be destroyed once it is unused.

    A note in the description lets a later run finish the work if this one is interrupted.
    """
    if draft.running:
        raise Refusal(f"cannot be destroyed while the container is running. {STOP_FIRST} Or use state: detached.")
    description = notes.with_note(draft.guest.values.get("description"), notes.destroying(drive.slot, drive.volume))
    add_write(draft, DetachToDestroy(Write({"description": description}, deletes=(drive.slot,)), drive.slot))


def _finish_container_destroy(draft: Draft, slot: str) -> None:
    """Plan to destroy the volume that this run or an interrupted one has detached from the slot."""
    guest = draft.guest
    description = guest.values.get("description")
    start = notes.destroying(slot, "")
    note = notes.note_starting(description, start)
    if not note:
        return
    volume = note[len(start) :]
    unused = tuple(drive.slot for drive in guest.drives() if drive.unused and drive.volume == volume)
    add_write(draft, DestroyNotedVolume(description_write(notes.without_note(description, note), unused), volume, note))
