"""The privileges for joining and leaving backup jobs."""

from __future__ import annotations

from ..._engine.needs import POOLS, Needs
from .jobs import POOL, read_jobs
from .wish import Memberships


def need_jobs(needs: Needs, wish: Memberships) -> None:
    needs.on("/", "Sys.Audit")
    jobs = read_jobs(needs.cluster)
    if jobs is None:
        needs.on("/", "Sys.Modify")
        needs.on_storage(None, "Datastore.Allocate")
        needs.on(POOLS, "Pool.Audit")
    for job in (job for job in (jobs or {}).values() if {job.id, job.comment} & set(wish.jobs)):
        if job.selects_by == POOL:  # it is not written
            needs.on(f"{POOLS}/{job.pool}", "Pool.Audit")
        elif job.has_dumpdir:
            needs.as_root(f"the members of the backup job {job.id}, which has a dumpdir")
        else:
            needs.on("/", "Sys.Modify")
            needs.on_storage(job.storage, "Datastore.Allocate")
