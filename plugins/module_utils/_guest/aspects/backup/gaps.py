"""Finds what a guest's backup jobs would leave out."""

from __future__ import annotations

from collections.abc import Sequence

from ...._model.drives import DISK
from ...._model.guest import Guest
from ...._model.guest_types import CT
from ...._model.seeds import mark_of
from ...._model.values import truth
from ...declaration import Declaration
from ...shared.disks.spec import Disks
from .jobs import Job
from .spec import Memberships


def skipped_volumes(declaration: Declaration, guest: Guest, spec: Memberships) -> dict[str, str]:
    """Return, by slot, a sentence for each volume that a backup leaves out although nothing declares that."""
    meant = {*spec.skipped, *(entry.slot for entry in declaration.spec(Disks).entries if "backup" in entry.options)}
    gaps = {}
    for drive in guest.drives():
        flag = truth(drive.parts.get("backup"))
        is_skipped = flag is False or (flag is None and guest.type is CT and drive.slot != "rootfs")
        if is_skipped and drive.kind == DISK and not (drive.unused or mark_of(drive) or drive.slot in meant):
            leave_out = "backup: false" if declaration.whole else f"skipped: [{drive.slot}] here"
            gaps[drive.slot] = (
                f"a backup leaves out {drive.slot} ({drive}). Declare {drive.slot}: {{backup: true}} in its disks, or "
                f"{leave_out} if that is meant."
            )
    return gaps


def why_idle(job: Job, guest: Guest) -> str:
    why = f"runs only on {job.node}, not on {guest.node}" if job.enabled else "is disabled"
    return f"the backup job {job.id} {why}"


def no_job_runs(jobs: Sequence[Job], guest: Guest) -> str:
    reasons = " and ".join(why_idle(job, guest) for job in jobs)
    return f"{reasons}, so no declared job backs the guest up. Change that in Proxmox, or declare another job."
