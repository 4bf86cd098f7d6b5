"""The privileges for joining and leaving backup jobs."""

from __future__ import annotations

from ...needs import POOLS, STORAGES, Needs
from .jobs import POOL, Job, read_jobs
from .spec import Memberships


def need_jobs(needs: Needs, spec: Memberships) -> None:
    needs.on("/", "Sys.Audit")
    jobs = read_jobs(needs.cluster)
    if jobs is None:
        needs.on("/", "Sys.Modify")
        needs.on_storage(None, "Datastore.Allocate")
        needs.on(POOLS, "Pool.Audit")
    for job in (job for job in (jobs or {}).values() if {job.id, job.comment} & set(spec.jobs)):
        if job.selects_by == POOL:  # it is not written
            needs.on(f"{POOLS}/{job.pool}", "Pool.Audit")
        else:
            _need_edit(needs, job)
        benefit = "drift counts a backup that is overdue"
        if "Datastore.Allocate" not in needs.held(f"{STORAGES}/{job.storage}"):
            needs.on_guest("VM.Backup", benefit=benefit)
            needs.on(f"{STORAGES}/{job.storage}", "Datastore.AllocateSpace", benefit=benefit)


def need_former_places(needs: Needs) -> None:
    """Name what it takes to remove a missing guest's id from the jobs that still have it."""
    for job in (read_jobs(needs.cluster) or {}).values() if not needs.guest.exists else ():
        if str(needs.guest.vmid) in job.ids:
            _need_edit(needs, job)


def _need_edit(needs: Needs, job: Job) -> None:
    if job.has_dumpdir:
        needs.as_root(f"the members of the backup job {job.id}, which has a dumpdir")
    else:
        needs.on("/", "Sys.Modify")
        needs.on_storage(job.storage, "Datastore.Allocate")
