"""Finds the harm of joining a job: Proxmox prunes all of a member's backups on its storage, whatever created them."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import replace

from ...._model.approval import CREATED_FOR
from ...._model.guest import Guest
from ...._model.harm import Harm
from ...._model.notes import note_starting
from ...cluster import Cluster
from ...draft import Draft
from .jobs import MEMBERSHIPS, POOL, Job, jobs_if_allowed, present_jobs
from .listing import Hidden, require_visible, survey_backups
from .retention import doubt_about_pruning, harm_of_pruning, is_shortened, may_prune


def harms_of_joining(draft: Draft, after: Guest, final_node: str | None = None) -> tuple[Harm, ...]:
    """Return the harm of the jobs that begin to back the guest up once its memberships, pool or node are as in `after`.

    That is each visible job that would prune backups which no job prunes as far yet. Pass `final_node` if a later step
    migrates the guest. A new guest costs no request: it has no backups of its own, or its restore bears the harm.
    """
    cluster, before = draft.cluster, draft.guest
    jobs = () if _is_new(draft) else (jobs_if_allowed(cluster) or {}).values()
    settled = replace(after, node=final_node or after.node)
    return tuple(
        harm_of_pruning(job.id, job.storage)
        for job in jobs
        if not _may_back_up(job, before)
        and _backs_up(cluster, job, after)
        and prunes(cluster, job, settled.node)
        and not _stays_pruned_as_far(draft, jobs, job)
        and sees_prunable_backups(draft, job, settled)
    )


def _may_back_up(job: Job, guest: Guest) -> bool:
    """Return whether the job runs for this state of the guest, whose pool may be any if it has not been read."""
    if job.selects_by == POOL:
        is_member = guest.pool in (None, job.pool)
    else:
        is_member = job.id in guest.related[MEMBERSHIPS] if MEMBERSHIPS in guest.related else job.covers(guest.vmid)
    return is_member and job.runs_on(guest.node)


def _backs_up(cluster: Cluster, job: Job, guest: Guest) -> bool:
    """Return whether the job runs for this state of the guest. Read its pool if the answer depends on that."""
    needs_pool = job.selects_by == POOL and guest.pool is None
    return _may_back_up(job, guest) and (not needs_pool or cluster.pool(guest, likely="") == job.pool)


def _is_new(draft: Draft) -> bool:
    """Return whether this run creates the guest, or finishes the creation that an approved plan has begun."""
    return draft.intent.is_new or bool(note_starting(draft.guest.values.get("description"), CREATED_FOR))


def prunes(cluster: Cluster, job: Job, node: str) -> bool:
    """Return whether the job may delete backups of a member on that node."""
    return not job.has_dumpdir and job.runs_on(node) and may_prune(cluster, {**job.settings, "node": node})


def _stays_pruned_as_far(draft: Draft, jobs: Collection[Job], job: Job) -> bool:
    """Return whether other jobs prune as far, from before the run until the present step.

    A job that the guest has only met in this run has pruned nothing. The steps between count too, as the run plans
    again from each of them.
    """
    cluster, states = draft.cluster, (*(step.before for step in draft.steps), draft.guest)
    return is_pruned_as_far(cluster, present_jobs(cluster), job, draft.found) and all(
        is_pruned_as_far(cluster, jobs, job, guest) for guest in states
    )


def is_pruned_as_far(cluster: Cluster, jobs: Iterable[Job], job: Job, guest: Guest) -> bool:
    """Return whether one of the guest's jobs on that job's storage deletes every backup that the job would."""
    beside = (each for each in jobs if each.storage == job.storage and not each.has_dumpdir)
    return any(
        _backs_up(cluster, other, guest) and not is_shortened(cluster, other.settings, job.settings) for other in beside
    )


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
