"""Keeps a lost guest from coming back empty, after which its backups would push the good ones out."""

from __future__ import annotations

from ...._api.history import was_destroyed_by_own_login
from ...._model.backups import type_and_id
from ...._model.errors import Refusal
from ...cluster import Cluster
from ...draft import Draft
from ...shared.origin.recovery import Recovery
from ...shared.origin.spec import Origin
from ...shared.placement.spec import Place
from ..backup.contents import Backup, read_backup
from ..backup.final import was_taken_to_destroy
from ..backup.jobs import LISTED, jobs_if_allowed, own_privileges
from ..backup.listing import Hidden, Survey, require_visible, survey_backups
from ..backup.planner import declared_jobs
from ..backup.retention import may_prune
from .tenants import Tenant, ids_in, mentions, tenants

_WAYS_OUT = (
    "To bring it back, run the playbook steady.proxmox.restore, or declare restore in place of clone or create. "
    "To create it empty, set start_empty: true."
)


def refuse_empty_start(draft: Draft) -> None:
    """Refuse to create a guest with a declared vmid from its source, if backups of that guest exist."""
    guest, cluster, storages = draft.guest, draft.cluster, _storages_of_jobs(draft)
    if storages == set():
        return
    # Without the jobs, every storage has to be asked, so all hosts share one listing of each.
    survey = survey_backups(cluster, guest.vmid if storages else None, storages)
    others: list[Backup] = []
    for entry in (entry for entry in survey.of(guest) if not entry.flaw):
        try:
            backup = read_backup(cluster, guest.type, entry)
        except Hidden as hidden:
            raise Refusal(
                f"does not exist, but backups of its vmid do, the newest being {entry.volume}. To see whose they are "
                f"takes {hidden}. {_WAYS_OUT}"
            ) from None
        if not backup.is_of(guest):
            others += [backup] if entry.is_prunable else []
        elif backup.guest.template:  # which holds no data of its own
            return
        else:
            raise Refusal(f"does not exist, but backups of it do, the newest being {entry.volume}. {_WAYS_OUT}")
    _refuse_former_member(draft, survey)
    _refuse_pruning(draft, others)


def refuse_lost_namesake(draft: Draft) -> None:
    """Refuse to create a guest without a declared vmid, if one of its name is lost and has left backups.

    A backup is read only if it may be of that name: its notes are empty or have the name, or a job lists its vmid.
    """
    guest, cluster, storages = draft.guest, draft.cluster, _storages_of_jobs(draft)
    jobs = (jobs_if_allowed(cluster) or {}).values()

    def is_gone(vmid: int) -> bool:
        return not cluster.listings.resources().with_vmid(vmid)

    if storages is not None:
        storages |= {job.storage for job in jobs if any(is_gone(int(vmid)) for vmid in job.ids)}
    if storages == set():
        return
    survey = survey_backups(cluster, None, storages)
    name, in_jobs = guest.name or "", {int(vmid) for job in jobs for vmid in job.ids}

    def may_have_name(vmid: int) -> bool:
        notes = {entry.notes for entry in survey.groups[guest.type, vmid]}
        return vmid in in_jobs or any(not text or mentions(text, name) for text in notes)

    vmids = [vmid for vmid in ids_in(survey, guest.type) if is_gone(vmid) and may_have_name(vmid)]
    named = [each for vmid in vmids for each in tenants(cluster, survey, guest.type, [vmid]) if each.has_name(name)]
    last = max(named, key=lambda each: each.time, default=None)
    if last and not (last.is_template or _was_destroyed_on_purpose(cluster, last)):
        raise Refusal(f"does not exist, but backups of it do, the newest being {last.volume}. {_WAYS_OUT}")


def _was_destroyed_on_purpose(cluster: Cluster, tenant: Tenant) -> bool:
    """Return whether its final backup or the nodes' tasks show that a run like this one has destroyed the guest."""
    online = [node for node, is_online in cluster.nodes().items() if is_online]
    return was_taken_to_destroy(tenant.notes) or was_destroyed_by_own_login(
        cluster.client, online, tenant.vmid, tenant.time
    )


def ids_with_backups(draft: Draft) -> set[int]:
    """Return the ids whose backups the jobs of a new guest would prune, as far as the login sees them."""
    if recovery := draft.declaration.given(Recovery):  # other guests of the run may come back under them
        return set(recovery.former_ids)
    storages = _storages_of_jobs(draft)
    entries = survey_backups(draft.cluster, None, storages).entries if storages != set() else ()
    return {vmid for entry in entries if (vmid := type_and_id(entry.volume)[1])}


def _storages_of_jobs(draft: Draft) -> set[str] | None:
    """Return where the jobs write that have backed the guest up, or will. None stands for any storage."""
    jobs = jobs_if_allowed(draft.cluster)
    if jobs is None:
        return None if "VM.Backup" in own_privileges(draft.cluster).get("/vms", {}) else set()
    declared = declared_jobs(draft)
    return {job.storage for job in jobs.values() if declared.get(job.id) or job.may_cover(draft.guest.vmid)}


def _refuse_pruning(draft: Draft, others: list[Backup]) -> None:
    """Refuse if a job would count the backups of the id's former owner as the new guest's, and so remove them."""
    guest, declared, pool = draft.guest, declared_jobs(draft), draft.spec(Origin).pool or draft.spec(Place).pool
    jobs = (jobs_if_allowed(draft.cluster) or {}).values()
    # The guest is taken out of a job that lists it, unless that is declared.
    joined = [job for job in jobs if declared.get(job.id, job.selects_by != LISTED and job.covers(None, pool))]
    for job in joined:
        lost = next((backup for backup in others if backup.volume.startswith(f"{job.storage}:")), None)
        if lost and may_prune(draft.cluster, job.settings):
            raise Refusal(
                f"vmid: {guest.vmid} was that of {lost.guest.name}, and the backup job {job.id} would prune that "
                f"guest's backups, such as {lost.volume}. Choose another vmid, or protect those backups. "
                "To give them up, set start_empty: true."
            )
    for other in others[:1]:
        draft.warnings.append(
            f"{guest} gets the vmid of {other.guest.name}, whose backups remain, such as {other.volume}. "
            "Protect those that must stay before a job prunes them."
        )


def _refuse_former_member(draft: Draft, survey: Survey) -> None:
    """Refuse if a declared job lists the id already, and its backups cannot be seen."""
    guest, declared = draft.guest, declared_jobs(draft)
    for job in (jobs_if_allowed(draft.cluster) or {}).values():
        if declared.get(job.id) and job.selects_by == LISTED and job.covers(guest.vmid):
            lead = f"does not exist, but the backup job {job.id} still lists its vmid, so backups of it may exist."
            try:
                require_visible(draft.cluster, [job.storage], guest.vmid)
            except Hidden as hidden:
                raise Refusal(f"{lead} To see them takes {hidden}. {_WAYS_OUT}") from None
            if job.storage in survey.unread or (survey.offline and not survey.storages.get(job.storage)):
                raise Refusal(f"{lead} Not all on {job.storage} can be read now. {_WAYS_OUT}")
