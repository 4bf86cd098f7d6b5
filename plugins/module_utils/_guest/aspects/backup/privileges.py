"""The privileges for joining and leaving backup jobs."""

from __future__ import annotations

from ...privilege_check import POOLS, STORAGES, PrivilegeCheck
from .jobs import POOL, Job, read_jobs
from .spec import Memberships


def need_jobs(check: PrivilegeCheck, spec: Memberships) -> None:
    """Name the privileges for the declared memberships, and those that let drift see the age of backups."""
    check.on("/", "Sys.Audit")
    jobs = read_jobs(check.cluster)
    if jobs is None:
        check.on("/", "Sys.Modify")
        check.on_storage(None, "Datastore.Allocate")
        check.on(POOLS, "Pool.Audit")
    for job in (job for job in (jobs or {}).values() if {job.id, job.comment} & set(spec.jobs)):
        if job.selects_by == POOL:  # it is not written
            check.on(f"{POOLS}/{job.pool}", "Pool.Audit")
        else:
            _need_edit(check, job)
        benefit = "drift counts a backup that is overdue"
        if "Datastore.Allocate" not in check.held(f"{STORAGES}/{job.storage}"):
            check.on_guest("VM.Backup", benefit=benefit)
            check.on(f"{STORAGES}/{job.storage}", "Datastore.AllocateSpace", benefit=benefit)


def need_former_places(check: PrivilegeCheck) -> None:
    """Name what it takes to remove a missing guest's id from the jobs that still have it."""
    for job in (read_jobs(check.cluster) or {}).values() if not check.guest.exists else ():
        if str(check.guest.vmid) in job.ids:
            _need_edit(check, job)


def _need_edit(check: PrivilegeCheck, job: Job) -> None:
    if job.has_dumpdir:
        check.as_root(f"the members of the backup job {job.id}, which has a dumpdir")
    else:
        check.on("/", "Sys.Modify")
        check.on_storage(job.storage, "Datastore.Allocate")
