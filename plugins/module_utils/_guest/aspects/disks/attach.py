"""Plans the options `volume` and `borrow`, which attach an existing volume to an empty slot."""

from __future__ import annotations

from ...._model import notes
from ...._model.disk_keys import VOLUME
from ...._model.drives import DISK, FIRMWARE_SLOTS, Drive
from ...._model.errors import Refusal, about
from ...._model.guest_types import CT
from ...._model.hotplug import plugs_drive
from ...._model.ownership import names_before_template, without_base
from ...._model.prediction import Write
from ...._model.sizes import MIB, round_up
from ...draft import Draft
from ...shared.disks.spec import DiskEntry
from ...shared.writing import add_write, may_note
from .existing import borrowed_volume, own_volume
from .guards import (
    STOP_FIRST,
    checked_options,
    refuse_boot_disk_unplug,
    refuse_if_protected,
    refuse_iso_as_disk,
    refuse_pending_swap,
    refuse_protected_container,
)
from .operations import AttachVolume, BorrowVolume, ChangeSlot, UnplugToChangeSlot
from .size import fits


def attach_volumes(draft: Draft, entries: list[DiskEntry]) -> None:
    """Plan to attach each entry's volume to its slot, unless it is already there."""
    waiting = [entry for entry in entries if not _holds(draft.guest.occupant(entry.slot), entry)]
    while waiting:
        # One volume may free the slot that the next is waiting for.
        entry = next((entry for entry in waiting if not draft.guest.occupant(entry.slot)), waiting[0])
        waiting.remove(entry)
        with about(entry.slot):
            _attach(draft, entry)


def _holds(drive: Drive | None, entry: DiskEntry) -> bool:
    return drive is not None and entry.volume in (
        drive.volume,
        without_base(drive.volume),
        *names_before_template(drive.volume),
    )


def _attach(draft: Draft, entry: DiskEntry) -> None:
    """Plan to attach one volume, which keeps the options that it had in its former slot."""
    guest, slot = draft.guest, entry.slot
    occupant = guest.occupant(slot)
    if occupant:
        raise Refusal(
            f"holds {occupant}, not {entry.volume}. Empty it first with state: detached, or use another slot."
        )
    disks = [drive for drive in guest.all_drives() if drive.kind == DISK]
    source = next((drive for drive in disks if _holds(drive, entry)), None)
    is_unattached = source is None or source.unused
    if source is None:
        source = (borrowed_volume if entry.borrow else own_volume)(draft, slot, entry.volume or "")
    elif source.slot in (*FIRMWARE_SLOTS, "rootfs"):
        raise Refusal(f"{entry.volume} is the guest's {source.slot}, and stays there.")
    refuse_iso_as_disk(source)
    refuse_protected_container(draft)
    record = guest.type.record(slot)
    description = guest.values.get("description")
    note = notes.note_starting(description, _unplug_note_prefix(source.volume)) if source.unused else None
    options = (
        Drive(slot, record.parse(note.removeprefix(_unplug_note_prefix(source.volume)))).options
        if note
        else source.options
    )
    carried = {name: text for name, text in options.items() if name in record.fields}
    parts = {**record.patched(carried, entry.options), VOLUME: source.volume}
    size = source.parts.get("size") or _size_of_unused(draft, source, entry.size)
    text = record.print({**checked_options(draft, slot, carried, parts), **({"size": size} if size else {})})
    if is_unattached:
        kind = BorrowVolume if entry.borrow else AttachVolume
        noted = notes.without_note(description, note) if note else None
        add_write(draft, kind(Write({slot: text}, noted=noted), slot, source.volume))
    else:
        refuse_pending_swap(draft, source)
        _change_slot(draft, source, slot, text)


def _unplug_note_prefix(volume: str) -> str:
    """Return the start of the note that saves a volume's options while it is unplugged between two slots."""
    return f"plugging {volume} in as "


def _size_of_unused(draft: Draft, drive: Drive, wanted: int | None) -> str | None:
    """Return the declared size if the volume already has it, or else None.

    The config has no size for an unused volume, and a read-only login cannot ask the storage. Using the declared size
    gives every login the same plan.
    """
    size = draft.cluster.volume_size(draft.guest.node, drive.volume) if wanted else None
    return str(round_up(wanted, MIB)) if size and wanted and fits(size, wanted) else None


def _change_slot(draft: Draft, source: Drive, new: str, text: str) -> None:
    """Plan to move a volume from its present slot to the slot `new`, which gets the config value `text`."""
    guest, old = draft.guest, source.slot
    refuse_if_protected(draft, f"take the volume out of {old}")
    refuse_boot_disk_unplug(draft, old)
    if draft.running and (guest.type is CT or (plugs_drive(guest, new) and not plugs_drive(guest, old))):
        raise Refusal(f"{old} cannot be unplugged while the {guest.type.noun} is running. {STOP_FIRST}")
    if draft.running and plugs_drive(guest, old):
        # Two requests, so that a refused unplug cannot leave the volume plugged in twice.
        note = _unplug_note_prefix(source.volume) + text if may_note(draft) else None
        noted = notes.with_note(guest.values.get("description"), note) if note else None
        add_write(draft, UnplugToChangeSlot(Write(deletes=(old,), noted=noted), old, new))
        noted = notes.without_note(draft.guest.values.get("description"), note) if note else None
        add_write(draft, AttachVolume(Write({new: text}, noted=noted), new, text), completes=(old, "description"))
    else:
        bootdisk = {"bootdisk": new} if guest.values.get("bootdisk") == old else {}
        write = Write({new: text, **bootdisk}, deletes=(old,))
        add_write(draft, ChangeSlot(write, old, new), renamed={old: new})
