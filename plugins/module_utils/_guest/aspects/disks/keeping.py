"""Works out which volumes a declaration gives up, and which pending removals it contradicts."""

from __future__ import annotations

from ...._model.drives import CLOUDINIT, DISK, Drive
from ...._model.guest import Guest
from ...._model.values import ABSENT
from ...shared.disks.spec import PRESENT, Disks


def slots_given_up(guest: Guest, disks: Disks) -> frozenset[str]:
    """Return the slots whose volume may be destroyed: those declared absent, and a declared cloud-init drive."""
    named = {entry.slot: entry.volume for entry in disks.entries if entry.state == ABSENT and not entry.borrow}
    if not named and not disks.cloudinit:
        return frozenset()
    return frozenset(
        drive.slot
        for drive in guest.all_drives()
        if (drive.slot in named and named[drive.slot] in (None, drive.volume))
        or drive.volume in named.values()
        or (drive.kind == CLOUDINIT and disks.cloudinit)
    )


def contradicted_removals(guest: Guest, disks: Disks) -> frozenset[tuple[str, bool]]:
    """Return the pending removals that the declaration contradicts, as pairs of slot and force flag."""
    drives = (guest.drive(slot, in_force=True) for slot in guest.deletes if guest.type.is_slot(slot))
    return frozenset(
        (drive.slot, guest.deletes[drive.slot])
        for drive in drives
        if drive and _contradicts_removal(guest, disks, drive)
    )


def _contradicts_removal(guest: Guest, disks: Disks, drive: Drive) -> bool:
    """Return whether the declaration keeps the drive, or removes it in another way than is pending."""
    if drive.kind == CLOUDINIT:
        return bool(disks.cloudinit and disks.cloudinit.present)
    if drive.storage and any(other.volume == drive.volume for other in guest.drives()):
        return False  # the volume is on its way to another slot
    entry = next((entry for entry in disks.entries if entry.slot == drive.slot), None)
    if any(each.volume == drive.volume for each in disks.entries if each is not entry):
        return True
    if entry is None or entry.volume not in (None, drive.volume):
        return False
    if entry.state == PRESENT:
        return True
    may_be_own = drive.owned_by(guest.vmid) or (drive.kind == DISK and drive.owner is None)
    return may_be_own and not entry.borrow and guest.deletes[drive.slot] != (entry.state == ABSENT)
