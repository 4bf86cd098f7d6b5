"""Finds the jobs that would begin to prune the backups under a restored guest's vmid."""

from __future__ import annotations

from dataclasses import replace

from ...._model.guest import Guest
from ...._model.harm import Harm
from ...cluster import Cluster
from ...draft import Draft
from ...shared.origin.spec import Origin
from ...shared.placement.spec import Place
from ..backup.jobs import LISTED, Job, jobs_if_allowed
from ..backup.joining import has_prunable_backups, is_pruned_as_far, prunes, sees_prunable_backups
from ..backup.listing import Hidden
from ..backup.planner import declared_jobs
from ..backup.retention import harm_of_pruning
from .former_owner import comes_back


def harms_of_restoring(draft: Draft, origin: Origin, node: str) -> tuple[Harm, ...]:
    """Return a harm for each job that the guest joins on that node, and that would prune backups under its vmid.

    A guest that comes back under its own vmid does not join a job that may have covered it, such as its pool's.
    """
    cluster, place = draft.cluster, draft.spec(Place)
    jobs = jobs_if_allowed(cluster) if draft.guest.vmid else None
    if not jobs:
        return ()
    guest = replace(draft.guest, node=place.required_node or node, pool=place.pool or origin.pool or "")
    declared = declared_jobs(draft)

    def is_harm(job: Job) -> bool:
        if comes_back(guest, origin):
            joins = declared.get(job.id, False) and not job.may_cover(guest.vmid)
            return (
                joins
                and prunes(cluster, job, guest.node)
                and not is_pruned_as_far(cluster, jobs.values(), job, guest)
                and _may_find(cluster, job, guest)
            )
        joins = declared.get(job.id, job.selects_by != LISTED and job.covers(None, guest.pool))
        return joins and prunes(cluster, job, guest.node) and sees_prunable_backups(draft, job, guest)

    return tuple(harm_of_pruning(job.id, job.storage) for job in jobs.values() if is_harm(job))


def _may_find(cluster: Cluster, job: Job, guest: Guest) -> bool:
    """Return whether the job may find backups to delete. The guest has some, so hidden ones count."""
    try:
        return has_prunable_backups(cluster, job, guest)
    except Hidden:
        return True
