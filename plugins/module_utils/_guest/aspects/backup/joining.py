"""Finds the harm of joining a job: Proxmox prunes all of a member's backups on its storage, whatever created them."""

from __future__ import annotations

from collections.abc import Iterable

from ...._model.approval import CREATED_FOR
from ...._model.harm import Harm
from ...._model.notes import note_starting
from ...draft import Draft
from ...shared.placement.spec import Place
from .jobs import POOL, Job, jobs_if_allowed, visible_jobs
from .listing import Hidden, require_visible, survey_backups
from .retention import doubt_about_pruning, harm_of_pruning, is_shortened, may_prune


def harms_of_joining(draft: Draft, jobs: Iterable[Job]) -> tuple[Harm, ...]:
    """Return a harm for each of the jobs that would prune backups of the guest which no job prunes as far yet.

    A login that cannot list the backups gets a warning. A new guest has none of its own, and costs no request.
    """
    if _is_new(draft):
        return ()
    pruning = (job for job in jobs if _prunes_further(draft, job) and _has_prunable_backups(draft, job))
    return tuple(harm_of_pruning(job.id, job.storage) for job in pruning)


def harms_of_joining_pool(draft: Draft, pool: str) -> tuple[Harm, ...]:
    """Return the harm of joining the pool's jobs, as far as the login sees them."""
    jobs = None if _is_new(draft) else jobs_if_allowed(draft.cluster)
    return harms_of_joining(draft, (job for job in (jobs or {}).values() if job.pool == pool))


def _is_new(draft: Draft) -> bool:
    """Return whether this run creates the guest, or finishes the creation that an approved plan has begun."""
    return draft.intent.is_new or bool(note_starting(draft.guest.values.get("description"), CREATED_FOR))


def _final_node(draft: Draft) -> str:
    return draft.spec(Place).required_node or draft.guest.node


def _prunes_further(draft: Draft, job: Job) -> bool:
    """Return whether the job may delete a backup that the guest's present jobs on that storage keep."""
    cluster, guest, node = draft.cluster, draft.guest, _final_node(draft)
    if job.has_dumpdir or not job.runs_on(node) or not may_prune(cluster, {**job.settings, "node": node}):
        return False
    for other in visible_jobs(cluster).values():
        is_beside = other.id != job.id and other.storage == job.storage and not other.has_dumpdir
        if is_beside and other.runs_on(node) and not is_shortened(cluster, other.settings, job.settings):
            pool = cluster.pool(guest, other.pool) if other.selects_by == POOL and guest.pool is None else guest.pool
            if other.covers(guest.vmid, pool):
                return False
    return True


def _has_prunable_backups(draft: Draft, job: Job) -> bool:
    """Return whether the job finds backups of the guest that it may delete. If its storage does not answer, it may."""
    guest, storage = draft.guest, job.storage
    try:
        require_visible(draft.cluster, [storage], guest.vmid)
    except Hidden as privileges:
        draft.warnings.append(f"{guest} joins the backup job {job.id}: {doubt_about_pruning(storage, str(privileges))}")
        return False
    survey = survey_backups(draft.cluster, guest.vmid, [storage])
    in_reach = (entry for entry in survey.of(guest) if survey.storages[storage] or _final_node(draft) in entry.nodes)
    return storage in survey.unread or any(entry.is_prunable for entry in in_reach)
