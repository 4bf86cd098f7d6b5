"""Finds the harm of joining a job: Proxmox prunes all of a member's backups on its storage, whatever created them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from ...._model.approval import CREATED_FOR
from ...._model.guest import Guest
from ...._model.harm import Harm
from ...._model.notes import note_starting
from ...cluster import Cluster
from ...draft import Draft
from ...shared.placement.spec import Place
from .jobs import POOL, Job, jobs_if_allowed, visible_jobs
from .listing import Hidden, require_visible, survey_backups
from .retention import doubt_about_pruning, harm_of_pruning, is_shortened, may_prune


def harms_of_joining(draft: Draft, jobs: Iterable[Job]) -> tuple[Harm, ...]:
    """Return a harm for each of the jobs that would prune backups of the guest which no job prunes as far yet.

    A login that cannot list the backups gets a warning. A new guest costs no request: it has none of its own, or
    its restore bears the harm.
    """
    if _is_new(draft):
        return ()
    guest = replace(draft.guest, node=draft.spec(Place).required_node or draft.guest.node)
    pruning = (
        job for job in jobs if prunes_further(draft.cluster, job, guest) and sees_prunable_backups(draft, job, guest)
    )
    return tuple(harm_of_pruning(job.id, job.storage) for job in pruning)


def harms_of_joining_pool(draft: Draft, pool: str) -> tuple[Harm, ...]:
    """Return the harm of joining the pool's jobs, as far as the login sees them."""
    jobs = None if _is_new(draft) else jobs_if_allowed(draft.cluster)
    return harms_of_joining(draft, (job for job in (jobs or {}).values() if job.pool == pool))


def _is_new(draft: Draft) -> bool:
    """Return whether this run creates the guest, or finishes the creation that an approved plan has begun."""
    return draft.intent.is_new or bool(note_starting(draft.guest.values.get("description"), CREATED_FOR))


def prunes(cluster: Cluster, job: Job, node: str) -> bool:
    """Return whether the job may delete backups of a member on that node."""
    return not job.has_dumpdir and job.runs_on(node) and may_prune(cluster, {**job.settings, "node": node})


def prunes_further(cluster: Cluster, job: Job, guest: Guest) -> bool:
    """Return whether the job may delete a backup that the guest's present jobs on that storage keep."""
    if not prunes(cluster, job, guest.node):
        return False
    for other in visible_jobs(cluster).values():
        is_beside = other.id != job.id and other.storage == job.storage and not other.has_dumpdir
        if is_beside and other.runs_on(guest.node) and not is_shortened(cluster, other.settings, job.settings):
            pool = cluster.pool(guest, other.pool) if other.selects_by == POOL and guest.pool is None else guest.pool
            if other.covers(guest.vmid, pool):
                return False
    return True


def has_prunable_backups(cluster: Cluster, job: Job, guest: Guest) -> bool:
    """Return whether the job finds backups of the guest that it may delete. If its storage does not answer, it may.

    Raise Hidden if the login cannot list them.
    """
    storage = job.storage
    require_visible(cluster, [storage], guest.vmid)
    survey = survey_backups(cluster, guest.vmid, [storage])
    in_reach = (entry for entry in survey.of(guest) if survey.storages[storage] or guest.node in entry.nodes)
    return storage in survey.unread or any(entry.is_prunable for entry in in_reach)


def sees_prunable_backups(draft: Draft, job: Job, guest: Guest) -> bool:
    """Return what `has_prunable_backups` does. If the login cannot list them, warn and return False."""
    try:
        return has_prunable_backups(draft.cluster, job, guest)
    except Hidden as privileges:
        doubt = doubt_about_pruning(job.storage, str(privileges))
        draft.warnings.append(f"{guest} joins the backup job {job.id}: {doubt}")
        return False
