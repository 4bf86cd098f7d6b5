"""Plans `state: detached` and `state: absent`."""

from __future__ import annotations

from .._model import notes
from .._model.disk_entries import DiskEntry
from .._model.drives import CLOUDINIT, Drive
from .._model.errors import Refusal
from .._model.guest_types import CT
from .._model.values import ABSENT
from .disk_guards import STOP_FIRST, refuse_boot_disk_unplug, refuse_if_protected, refuse_if_shared
from .draft import Draft
from .prediction import Write


def remove_entry(draft: Draft, entry: DiskEntry) -> None:
    guest, destroy = draft.guest, entry.state == ABSENT
    held = [drive for drive in guest.all_drives() if drive.slot == entry.slot and not drive.unused]
    drive = next((drive for drive in held if entry.volume in (None, drive.volume)), None)
    if drive and drive.kind == CLOUDINIT:
        _require_cloudinit_placed(draft)
    elif drive:
        if len(held) > 1 and any(each.owned_by(guest.vmid) for each in held):
            raise Refusal(f"a pending change swaps {held[1].volume} for {held[0].volume}. Restart the guest first.")
        empty_slot(draft, drive, destroy)
    elif destroy and entry.volume:
        _destroy_named(draft, entry.volume)
    if destroy and guest.type is CT:
        _finish_container_destroy(draft, entry.slot)


def empty_slot(draft: Draft, drive: Drive, destroy: bool) -> None:
    guest, slot = draft.guest, drive.slot
    destroy = destroy and drive.owned_by(guest.vmid)
    if slot in guest.deletes:
        return
    refuse_if_protected(draft, "remove a drive")
    if destroy:
        refuse_if_shared(draft, drive)
    says = f"{'destroy' if destroy else 'detach'} {slot}"
    if destroy and guest.type is CT:
        _detach_to_destroy(draft, drive)
    elif destroy and slot not in guest.config:  # only pending, so the server makes it unused whatever we ask
        draft.write(Write(deletes=(slot,)), says)
        _destroy_unused(draft, drive.volume, follows=())
    else:
        refuse_boot_disk_unplug(draft, slot)
        draft.write(Write(deletes=(slot,), force=destroy), says)


def _require_cloudinit_placed(draft: Draft) -> None:
    """Fine if the drive leaves the slot, or is the very thing that the slot was emptied for."""
    entry = draft.wish.disks.cloudinit
    if not entry or (entry.present and entry.slot is None):
        raise Refusal(f"holds the {CLOUDINIT}. To remove that, write cloudinit: {{state: absent}}.")


def _destroy_named(draft: Draft, volume: str) -> None:
    holder = next((drive for drive in draft.guest.all_drives() if drive.volume == volume), None)
    if holder and not holder.unused:
        raise Refusal(f"{volume} is in use as {holder.slot}. To destroy it, declare that slot as absent.")
    _destroy_unused(draft, volume)


def _destroy_unused(draft: Draft, volume: str, follows: tuple[str, ...] | None = None) -> None:
    for drive in draft.guest.drives():
        if drive.unused and drive.volume == volume:
            refuse_if_protected(draft, "destroy a volume")
            refuse_if_shared(draft, drive)
            draft.write(Write(deletes=(drive.slot,)), f"destroy {volume}", follows)


def _detach_to_destroy(draft: Draft, drive: Drive) -> None:
    """A container's volume can only be destroyed once it is unused. The note lets a later run finish that."""
    if draft.running:
        raise Refusal(f"cannot be destroyed while the container is running. {STOP_FIRST} Or use state: detached.")
    description = notes.with_note(draft.guest.values.get("description"), notes.destroying(drive.slot, drive.volume))
    draft.write(Write({"description": description}, deletes=(drive.slot,)), f"detach {drive.slot} to destroy it")


def _finish_container_destroy(draft: Draft, slot: str) -> None:
    guest = draft.guest
    description = guest.values.get("description")
    note, start = notes.note_in(description) or "", notes.destroying(slot, "")
    if not note.startswith(start):
        return
    volume = note[len(start) :]
    unused = tuple(drive.slot for drive in guest.drives() if drive.unused and drive.volume == volume)
    text = notes.without_note(description)
    write = Write({"description": text}, deletes=unused) if text else Write(deletes=(*unused, "description"))
    draft.write(write, f"destroy {volume}")
