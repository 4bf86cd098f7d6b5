"""Which guests a backup job covers, and what it means for their backups when that changes."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence, Set

from .._guest.aspects.backup.listing import Hidden, require_visible, survey_backups
from .._guest.aspects.backup.retention import DEFAULT_STORAGE, doubt_about_pruning, is_shortened, may_prune
from .._model.guest import Guest
from .._model.values import truth
from .draft import ClusterDraft

Job = Mapping[str, str]
_SELECTION = ("all", "pool", "vmid", "exclude")
_REACH = (*_SELECTION, "storage", "enabled", "node")  # the keys that decide whose backups a job prunes


def vmids_in(job: Job, key: str) -> set[int]:
    """Return the ids in a job's `vmid` or `exclude`."""
    return set(map(int, re.findall(r"\d+", job.get(key, ""))))


def is_enabled(job: Job) -> bool:
    """Return whether Proxmox runs the job."""
    return bool(truth(job.get("enabled", 1)))


def storage_of(job: Job) -> str:
    """Return the storage that the job writes to."""
    return job.get("storage", DEFAULT_STORAGE)


def covered_by(draft: ClusterDraft, job: Job, guests: Sequence[Guest]) -> set[int]:
    """Return the ids of the guests that a job selects, once the changes to `guests` are done.

    For a pool or all, only those that the login sees are known. Guests that the run destroys are among them.
    """
    pool = job.get("pool")
    if not (pool or truth(job.get("all"))):
        return vmids_in(job, "vmid")
    pools = {row.vmid: row.pool for row in draft.cluster.listings.resources()}
    pools.update({guest.vmid: guest.pool for guest in guests if guest.vmid and guest.pool is not None})
    selected = {vmid for vmid, own in pools.items() if not pool or own == pool}
    return selected - vmids_in(job, "exclude")


def _backed_up(draft: ClusterDraft, job: Job, guests: Sequence[Guest], joiners: Set[int] = frozenset()) -> set[int]:
    """Return the members and joiners that a job backs up to its storage. A guest of unknown node may be on any."""
    if not is_enabled(job) or job.get("dumpdir"):
        return set()
    vmids = covered_by(draft, job, guests) | joiners
    if not job.get("node"):
        return vmids
    nodes = {row.vmid: row.node for row in draft.cluster.listings.resources()}
    nodes.update({guest.vmid: guest.node for guest in guests if guest.vmid})
    return {vmid for vmid in vmids if nodes.get(vmid, job["node"]) == job["node"]}


def left_without_job(draft: ClusterDraft, name: str, before: Job, jobs: Mapping[str, Job]) -> list[int]:
    """Return the ids of the guests that a job has backed up, and none of the planned `jobs` does.

    Guests that the run takes out of that job, or puts into another, are not among them.
    """
    after, guests = jobs.get(name), draft.guests
    if after is not None and all(before.get(key) == after.get(key) for key in (*_SELECTION, "enabled")):
        return []
    kept = [covered_by(draft, job, guests.predicted) for job in jobs.values() if is_enabled(job)]
    joining = [vmids for key, vmids in guests.joiners.items() if key.startswith("backup_jobs.")]
    lost = covered_by(draft, before, guests.predicted).difference(*kept, *joining) if is_enabled(before) else set()
    existing = (vmid for vmid in lost - guests.destroyed if draft.cluster.listings.resources().with_vmid(vmid))
    return sorted(vmid for vmid in existing if not guests.has_left(f"backup_jobs.{name}", vmid))


def prunes_existing_backups(draft: ClusterDraft, jobs: Mapping[str, Job], name: str, job: Job) -> bool:
    """Return whether a new or edited job applies its retention to backups that no job has pruned as far yet.

    Proxmox prunes all backups of a guest on the job's storage, whatever created them. `jobs` are those before the
    write. A login that cannot list the backups gets a warning. The login that writes the job can always list them.
    """
    cluster, storage, former = draft.cluster, storage_of(job), jobs.get(name)
    has_same_reach = former is not None and all(former.get(key) == job.get(key) for key in _REACH)
    if has_same_reach or not may_prune(cluster, job):
        return False
    joiners = draft.guests.joiners.get(f"backup_jobs.{name}", frozenset())
    # With only the new guests predicted, each existing one counts as it is now. The job is written before the guests
    # change, so it reaches those that are about to leave. Another job that a guest has yet to reach has pruned nothing.
    new = [each for each in draft.guests.predicted if not cluster.listings.resources().with_vmid(each.vmid or 0)]
    vmids = _backed_up(draft, job, draft.guests.predicted, joiners) | _backed_up(draft, job, new)
    for other in jobs.values():
        if storage_of(other) == storage and not is_shortened(cluster, other, job):
            vmids -= _backed_up(draft, other, new)
    if not vmids:
        return False
    try:
        require_visible(cluster, [storage], None)
    except Hidden as privileges:
        draft.warnings.append(f"backup_jobs.{name}: {doubt_about_pruning(storage, str(privileges))}")
        return False
    survey = survey_backups(cluster, None, [storage])
    prunable = {vmid for (_, vmid), entries in survey.groups.items() if any(entry.is_prunable for entry in entries)}
    return storage in survey.unread or not vmids.isdisjoint(prunable)
