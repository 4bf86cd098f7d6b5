"""Plans changes to what a slot already holds."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from ...._model import notes
from ...._model.disk_keys import VOLUME
from ...._model.drives import CLOUDINIT, DEVICE, DISK, Drive
from ...._model.errors import Refusal
from ...._model.guest import Guest
from ...._model.guest_types import CT, VM, family
from ...._model.prediction import Write
from ...._model.records import Parts, Record
from ...._model.sizes import show_size
from ...._model.values import truth
from ...draft import Draft
from ...shared.cluster_checks import require_storage, volume_content
from ...shared.disks.spec import DiskEntry
from ...shared.machines import is_always_raw, require_tpm_format
from ...shared.noting import plans_notes, plans_optional_work, remove_note
from ...shared.writing import add_write
from .fill import medium
from .guards import (
    STOP_FIRST,
    checked_options,
    refuse_boot_disk_unplug,
    refuse_if_protected,
    refuse_if_used_elsewhere,
    refuse_iso_as_disk,
    refuse_protected_container,
    require_own,
    require_unlimited_size_support,
)
from .operations import ChangeDrive, DestroyUnusedVolume, GrowDisk, MoveVolume, RegenerateCloudInit, RevertPendingDrive
from .size import grow, put_in_force


def change_drive(draft: Draft, entry: DiskEntry, drive: Drive) -> None:
    """Plan to move, grow and reconfigure the drive that is in the entry's slot."""
    slot = entry.slot
    _take_back_pending(draft, entry, drive)

    def current() -> Drive:
        return draft.guest.drive(slot) or drive

    # Growing comes after the move, as the old storage may lack the room; but a vmdk cannot grow.
    if entry.format == "vmdk":
        grow(draft, entry, current())
    if entry.storage or entry.format:
        if entry.volume and needs_move(current(), entry.storage, entry.format):
            raise Refusal("a move renames the volume. Attach it first; then replace volume with storage or format.")
        move(draft, current(), entry.storage, entry.format)
    grow(draft, entry, current())
    record = draft.guest.type.record(slot)
    if not _same(record, _wanted(record, entry, current()), current()):
        _write_options(draft, entry, current())


def correct_pending_sizes(draft: Draft, entries: Iterable[DiskEntry]) -> None:
    """Plan to put the size of each grown volume into its pending value.

    Growing leaves the old size there, and a restart would bring that label back. The volume itself is as declared, so
    this is done only along with other work, or for an interrupted run that has left its note. It is left out where it
    is not possible, as on a protected container.
    """
    for entry in entries:
        note, drive = notes.growing(entry.slot), draft.guest.drive(entry.slot)
        is_noted = bool(entry.size) and notes.has_note(draft.guest.values.get("description"), note)
        if drive and _missed_size(draft.guest, entry):
            has_work = is_noted or draft.steps or draft.past.reviewed.operations or draft.look_ahead()
            # A login that carries out a growth has the privilege, whichever login has planned it.
            grows = any(isinstance(step.operation, GrowDisk) for step in draft.steps)
            if not (grows or (has_work and plans_optional_work(draft, "VM.Config.Disk"))):
                continue
            with suppress(Refusal):
                _write_options(draft, entry, drive)
        if is_noted and plans_notes(draft):
            with suppress(Refusal):
                remove_note(draft, note, f"note that {entry.slot} has been grown")


def _missed_size(guest: Guest, entry: DiskEntry) -> int | None:
    """Return the size in force of a disk that declares one, if its pending value has a smaller one."""
    drive = guest.drive(entry.slot) if entry.size and entry.slot in guest.pending else None
    grown = guest.size_label(drive) if drive else None
    return grown if drive and grown and drive.size is not None and grown > drive.size else None


def needs_move(drive: Drive, storage: str | None, image_format: str | None) -> bool:
    """Return whether the drive has another storage or format than the given one. None matches any."""
    return storage not in (None, drive.storage) or image_format not in (None, drive.format)


def move(draft: Draft, drive: Drive, storage: str | None, image_format: str | None) -> None:
    """Plan to move the drive to the storage and convert it to the format, unless it already has both."""
    if not needs_move(drive, storage, image_format):
        return
    guest, slot = draft.guest, drive.slot
    target = storage or drive.storage or ""
    known_storage = require_storage(draft.cluster, guest.node, target, volume_content(guest.type), image_format)
    if (guest.type is CT or slot == "tpmstate0") and draft.running:
        raise Refusal(f"cannot be moved while the {guest.type.noun} is running. {STOP_FIRST}")
    require_own(draft, drive, "moved", "belongs to another guest ({owner}), and a move would remove it there.")
    if guest.type is CT and drive.size == 0:
        require_unlimited_size_support(known_storage)
    refuse_if_used_elsewhere(draft, drive)
    drive = put_in_force(draft, drive, "moved", with_options=True)
    resulting_format = known_storage.format_for(image_format or drive.format) if known_storage else image_format
    require_tpm_format(draft, slot, image_format)
    resulting_format = None if is_always_raw(draft.cluster, slot) else resulting_format
    operation = MoveVolume(drive, slot, target, image_format, resulting_format)
    if drive.kind == CLOUDINIT:
        _move_cloudinit(draft, operation)
    else:
        draft.add(operation)


def _move_cloudinit(draft: Draft, operation: MoveVolume) -> None:
    """Plan to move the cloud-init drive.

    The new drive starts empty, and a running VM keeps the old one open until the new one is regenerated.
    """
    for left in draft.guest.drives():
        if left.unused and left.kind == CLOUDINIT and left.storage == operation.storage:
            raise Refusal(
                f"{left.volume} has the name that the drive would get. "
                f"Destroy it with {left.slot}: {{state: absent, volume: {left.volume}}}."
            )
    if not draft.running:
        draft.add(operation)
        return
    refuse_if_protected(draft, "destroy the old drive of a running VM")
    volume = operation.drive.volume
    draft.add(replace(operation, keeps_source=True))
    draft.add(RegenerateCloudInit(), completes=())
    unused = tuple(drive.slot for drive in draft.guest.drives() if drive.volume == volume)
    add_write(draft, DestroyUnusedVolume(Write(deletes=unused), volume), completes=())


def _take_back_pending(draft: Draft, entry: DiskEntry, drive: Drive) -> None:
    """Plan to revert the slot's pending change if the entry declares the value that is in force."""
    guest, slot = draft.guest, entry.slot
    in_force = guest.drive(slot, in_force=True)
    if slot in guest.deletes:
        raise Refusal("its volume goes to another slot at the next restart. Restart the guest first.")
    if not in_force or slot not in guest.pending:
        return
    record = guest.type.record(slot)
    wanted = _wanted(record, entry, drive)
    if _same(record, wanted, in_force) and not _same(record, wanted, drive):
        add_write(draft, RevertPendingDrive(Write(reverts=(slot,)), slot))


def _write_options(draft: Draft, entry: DiskEntry, drive: Drive) -> None:
    guest, slot = draft.guest, entry.slot
    record = guest.type.record(slot)
    wanted = _wanted(record, entry, drive)
    _refuse_fixed_options(record, drive.parts, wanted.parts)
    refuse_iso_as_disk(drive)
    refuse_protected_container(draft)
    grown = _missed_size(guest, entry)
    parts = {**wanted.parts, **({"size": show_size(grown)} if grown else {})}
    if wanted.volume != drive.volume:
        parts = {**wanted.options, **medium(draft, entry)}
    in_force = guest.drive(slot, in_force=True)
    if guest.type is VM and in_force and in_force.kind in (DISK, DEVICE) and in_force.volume != wanted.volume:
        _refuse_live_swap(draft, slot)  # every write to the slot also retries a pending swap
    text = record.print(checked_options(draft, slot, drive.parts, parts))
    add_write(draft, ChangeDrive(Write({slot: text}), slot))


def _wanted(record: Record, entry: DiskEntry, drive: Drive) -> Drive:
    """Return the drive as it is once the entry's options and medium are applied."""
    parts = record.patched(drive.parts, entry.options)
    return Drive(entry.slot, {**parts, VOLUME: entry.iso or entry.path or drive.volume})


def _same(record: Record, one: Drive, other: Drive) -> bool:
    names = {*one.options, *other.options}
    return one.volume == other.volume and all(
        record.field(name).same(one.options.get(name), other.options.get(name)) for name in names
    )


def _refuse_fixed_options(record: Record, found: Parts, wanted: Parts) -> None:
    """Refuse to change an option that can only be set when the volume is created."""
    for name, field in record.fields.items():
        # Proxmox enrolls the 2023 certificates in place, but only all of them and only next to enrolled keys.
        enrolls = wanted.get(name) == "2023k" and truth(found.get("pre-enrolled-keys"))
        if (field.fixed or (name == "ms-cert" and not enrolls)) and not field.same(found.get(name), wanted.get(name)):
            raise Refusal(
                f"{name} is {field.kind.show(found.get(name) or field.default or '')}, and was fixed when the volume "
                "was created. It is never replaced to change an option; to start again, apply state: absent first."
            )


def _refuse_live_swap(draft: Draft, slot: str) -> None:
    refuse_boot_disk_unplug(draft, slot)
    if family(slot) in ("ide", "sata") and "disk" in draft.guest.hotplug and draft.running:
        raise Refusal(f"Proxmox cannot swap the device of an ide or sata slot while the VM is running. {STOP_FIRST}")
