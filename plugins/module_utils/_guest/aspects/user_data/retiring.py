"""Removes seeds from a VM. A seed that a snapshot holds is detached and noted, and destroyed once none holds it."""

from __future__ import annotations

from ...._model import notes
from ...._model.drives import Drive
from ...._model.guest import Guest
from ...._model.prediction import Write
from ...._model.seeds import LARGEST_SEED, SWEEP, mark_of, seeds_of
from ...draft import Draft
from ...shared.noting import remove_note
from ..disks.guards import refuse_boot_disk_unplug, refuse_pending_swap
from ..disks.operations import DestroyUnusedVolume, RemoveCloudInitDrive
from ..snapshots.safeguard import RemoveSafeguard, is_held
from .operations import RemoveSeed
from .protection import add_removal

_NOTE = "seed "


def remove_cloudinit_drive(draft: Draft) -> None:
    """Plan to remove Proxmox's own drive. No snapshot holds it, and a start after a rollback recreates it."""
    drive = draft.guest.cloudinit()
    if drive:
        refuse_boot_disk_unplug(draft, drive.slot)
        removal = RemoveCloudInitDrive(Write(deletes=(drive.slot,)), drive.slot)
        add_removal(draft, removal, drive.slot, draft.guest.values.get("description"))


def retire_seeds(draft: Draft, kept: str | None, removal: type[RemoveSeed] = RemoveSeed) -> None:
    """Plan to take out every seed but the one in the slot `kept`."""
    for drive, _ in seeds_of(draft.guest):
        if drive.slot != kept:
            _retire(draft, drive, removal)
    for drive in _leaving(draft.guest):
        if draft.guest.deletes[drive.slot] and _is_in_a_snapshot(draft, drive):  # the restart could not destroy it
            _retire(draft, drive, RemoveSeed)
    sweep_seeds(draft)


def sweep_seeds(draft: Draft) -> None:
    """Plan to destroy the noted seeds that no snapshot holds any longer, and to remove obsolete notes."""
    noted = [note for note in notes.notes_in(draft.guest.values.get("description")) if note.startswith(_NOTE)]
    if not noted or is_held(draft):
        return
    stage, draft.stage = draft.stage, SWEEP
    for note in noted:
        guest = draft.guest
        drives = (*_leaving(guest), *(drive for drive in guest.drives() if drive.unused))
        drive = next((drive for drive in drives if _note(guest, drive) == note), None)
        if drive is None or not _is_small(draft, drive):
            remove_note(draft, note, "remove the note of a seed")
        elif not _is_in_a_snapshot(draft, drive):
            _retire(draft, drive, RemoveSeed)
    draft.stage = stage


def _retire(draft: Draft, drive: Drive, removal: type[RemoveSeed]) -> None:
    """Plan to destroy the seed, or to detach and note it if it cannot be destroyed yet."""
    guest, slot = draft.guest, drive.slot
    refuse_pending_swap(draft, drive)
    description, is_own = guest.values.get("description"), draft.owns(drive)
    # Proxmox turns a seed that is only pending into an unused volume, even with force.
    destroys = is_own and slot in guest.config and not _is_in_a_snapshot(draft, drive)
    if destroys:
        description = notes.without_note(description, _note(guest, drive))
    elif is_own:  # note the new seed too, as the safeguard's rollback would leave that one unused
        for each in (drive, *(seed for seed, _ in seeds_of(guest) if is_held(draft))):
            description = notes.with_note(description, _note(guest, each))
    if drive.unused:
        add_removal(draft, DestroyUnusedVolume(Write(deletes=(slot,)), drive.volume), slot, description)
    else:
        add_removal(draft, removal(Write(deletes=(slot,), force=destroys), slot), slot, description)


def _note(guest: Guest, drive: Drive) -> str:
    """Return the note for a detached seed.

    It names the guest and node, as a restore or migration can reuse the name.
    """
    return f"{_NOTE}{drive.volume} of {guest.vmid} on {guest.node}"


def _leaving(guest: Guest) -> list[Drive]:
    """Return the seeds whose removal is pending."""
    return [drive for drive in guest.drives(in_force=True) if drive.slot in guest.deletes and mark_of(drive)]


def _is_in_a_snapshot(draft: Draft, drive: Drive) -> bool:
    gone = {step.operation.name for step in draft.steps if isinstance(step.operation, RemoveSafeguard)}
    held = {each.volume for name, saved in draft.snapshots.items() if name not in gone for each in saved.drives()}
    return drive.volume in held or (is_held(draft) and not drive.unused)


def _is_small(draft: Draft, drive: Drive) -> bool:
    """Return whether the volume is small enough to be a seed. A data disk may have taken a destroyed seed's name."""
    size = None if drive.predicted else draft.cluster.volume_size(draft.guest.node, drive.volume)
    return (size or 0) <= LARGEST_SEED
