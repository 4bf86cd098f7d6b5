"""The disks that a backup lacks, and what becomes of each."""

from __future__ import annotations

from collections.abc import Iterator

from ...._model.drives import DEVICE, DISK, Drive
from ...._model.guest import Guest
from ...._model.guest_types import CT, VM
from ...._model.values import truth
from ...draft import Draft
from ...shared.disks.spec import PRESENT, Disks
from ...shared.origin.recovery import Recovery
from ..backup.contents import Backup


def lacking_disks(draft: Draft, backup: Backup) -> dict[str, str]:
    """Return the fate of each such disk, by its slot. The playbook restore also tells of the declared ones."""
    fates = dict(_left_out(backup))
    declared = draft.spec(Disks).entries if draft.declaration.given(Recovery) else ()
    for entry in (entry for entry in declared if entry.state == PRESENT and entry.kind == DISK and not entry.volume):
        drive = backup.guest.drive(entry.slot)
        new = "it is imported again" if entry.import_from else "a new, empty disk takes its slot"
        if drive is None:
            fates[entry.slot] = f"the guest had no such disk then, so {new}"
        elif is_dropped(backup.guest, drive):
            fates[entry.slot] += f"; {new}"
    return fates


def is_dropped(guest: Guest, drive: Drive) -> bool:
    """Tell whether a restore leaves the drive out of the config."""
    return guest.type is VM and truth(drive.parts.get("backup")) is False


def _left_out(backup: Backup) -> Iterator[tuple[str, str]]:
    guest = backup.guest
    for drive in (drive for drive in guest.drives() if drive.kind in (DISK, DEVICE) and not drive.unused):
        if is_dropped(guest, drive):
            yield drive.slot, f"{drive} was not backed up, and does not come back"
        elif drive.slot not in backup.saved and (guest.type is VM or drive.kind == DEVICE):
            yield drive.slot, f"{drive} was not backed up, and is attached as it is now, if it still exists"
        elif guest.type is CT and drive.slot != "rootfs" and not truth(drive.parts.get("backup")):
            yield drive.slot, f"{drive} was not backed up, and comes back empty"
