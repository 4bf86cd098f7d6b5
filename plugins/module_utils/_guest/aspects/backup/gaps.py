"""Finds what a guest's backup jobs would leave out."""

from __future__ import annotations

from collections.abc import Sequence

from ...._model.drives import DISK, Drive
from ...._model.guest import Guest
from ...._model.guest_types import CT
from ...._model.seeds import mark_of
from ...._model.values import truth
from ...declaration import Declaration
from ...shared.disks.spec import Disks
from .jobs import Job
from .spec import Memberships


def is_backed_up(guest: Guest, drive: Drive) -> bool:
    """Return whether a backup of the guest holds that drive's volume."""
    is_idle_firmware = drive.slot == "efidisk0" and guest.config.get("bios") != "ovmf"
    return drive.kind == DISK and not (drive.unused or is_idle_firmware or _is_switched_off(guest, drive))


def left_out(guest: Guest) -> list[Drive]:
    """Return the attached disks whose option `backup` is off, except for a cloud-init seed."""
    disks = (drive for drive in guest.drives() if drive.kind == DISK and not (drive.unused or mark_of(drive)))
    return [drive for drive in disks if _is_switched_off(guest, drive)]


def _is_switched_off(guest: Guest, drive: Drive) -> bool:
    flag = truth(drive.parts.get("backup"))
    return flag is False or (flag is None and guest.type is CT and drive.slot != "rootfs")


def skipped_volumes(declaration: Declaration, guest: Guest, spec: Memberships) -> dict[str, str]:
    """Return, by slot, a sentence for each volume that a backup leaves out although nothing declares that."""
    meant = {*spec.skipped, *(entry.slot for entry in declaration.spec(Disks).entries if "backup" in entry.options)}
    gaps = {}
    for drive in left_out(guest):
        if drive.slot not in meant:
            leave_out = "backup: false" if declaration.whole else f"skipped: [{drive.slot}] here"
            gaps[drive.slot] = (
                f"a backup leaves out {drive.slot} ({drive}). Declare {drive.slot}: {{backup: true}} in its disks, or "
                f"{leave_out} if that is meant."
            )
    return gaps


def why_idle(job: Job, guest: Guest) -> str:
    """Return the reason why a job does not back the guest up: it is disabled, or runs on another node."""
    why = f"runs only on {job.node}, not on {guest.node}" if job.enabled else "is disabled"
    return f"the backup job {job.id} {why}"


def no_job_runs(jobs: Sequence[Job], guest: Guest) -> str:
    """Return the message for a guest none of whose declared jobs runs for it."""
    reasons = " and ".join(why_idle(job, guest) for job in jobs)
    return f"{reasons}, so no declared job backs the guest up. Change that in Proxmox, or declare another job."
