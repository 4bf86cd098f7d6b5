"""Plans which backup jobs a guest joins and leaves, and tells what destroying it does to them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ...._model.changes import DESTROYED, Change
from ...._model.errors import Refusal, Refusals, about, listed, suggestion
from ...._model.guest import Guest
from ...._model.values import ABSENT, excerpt
from ...cluster import Cluster
from ...draft import Draft
from ...outlook import JOBS
from ...plan import Step
from .gaps import no_job_runs, skipped_volumes, why_idle
from .jobs import LISTED, MEMBERSHIPS, POOL, Job, jobs_if_allowed, read_jobs, visible_jobs
from .operations import ClearFormerPlace, SetMembership
from .spec import Memberships

MEMBER = "true"


def plan_backup_jobs(draft: Draft) -> None:
    """Plan to join and leave the declared jobs. Refuse if they would not back up the guest or one of its volumes."""
    spec = draft.declaration.given(Memberships)
    if spec is None:
        return
    with about(MEMBERSHIPS):
        jobs = visible_jobs(draft.cluster)
        wanted = by_id(spec, draft.cluster)

    def memberships(guest: Guest) -> list[str]:
        return [job.id for job in jobs.values() if job.covers(guest.vmid)]

    # Joining comes before leaving, so that an interrupted run does not leave the guest without a job.
    for name in sorted(wanted, key=lambda name: (not wanted[name], name)):
        job, member = jobs[name], wanted[name]
        with draft.apart(f"{MEMBERSHIPS}: {name}"):
            if job.selects_by == POOL:
                _require_pool(draft, job, member)
            elif (name in draft.related(MEMBERSHIPS, memberships)) != member:
                if not member:
                    job.require_other_members(draft.guest.vmid)
                if not member and job.selects_by == LISTED:
                    draft.leaves(f"{MEMBERSHIPS}.{name}", map(int, job.ids), fewest=0 if job.roster else 1)
                draft.add(SetMembership(name, member, job))
    _require_effect(draft, spec, [jobs[name] for name, member in wanted.items() if member])


def declared_jobs(draft: Draft) -> dict[str, bool]:
    """Return, by id, whether the guest is to be in each job that it declares."""
    spec = draft.declaration.given(Memberships)
    with about(MEMBERSHIPS):
        return by_id(spec, draft.cluster) if spec else {}


def plan_former_places(draft: Draft) -> None:
    """Take the id of a guest that is yet to be created out of the lists of the jobs that it does not declare."""
    vmid, declared = draft.guest.vmid, declared_jobs(draft)
    for job in (jobs_if_allowed(draft.cluster) or {}).values():
        if str(vmid) not in job.ids or job.id in declared:
            continue
        if job.lists_only(vmid):
            raise Refusal(
                f"vmid: a former guest has left it as the only member of the backup job {job.id}. To take that job "
                f"over, declare backup_jobs: [{job.id}]. Otherwise delete the job in Proxmox."
            )
        if job.selects_by == LISTED:
            draft.leaves(f"{MEMBERSHIPS}.{job.id}", map(int, job.ids), fewest=1)
        draft.add(ClearFormerPlace(job.id, job.selects_by != LISTED, job))


def _require_effect(draft: Draft, spec: Memberships, jobs: list[Job]) -> None:
    """Refuse a gap in the backups that this plan brings about. One that was there before is for drift to count."""
    guest, found = draft.guest, draft.found
    if not jobs:
        return
    joins = not found.exists or any(_joins(step, jobs) for step in draft.steps)
    gaps = skipped_volumes(draft.declaration, guest, spec)
    earlier = () if joins else skipped_volumes(draft.declaration, found, spec)
    with about(MEMBERSHIPS):
        if joins and not any(job.runs_on(guest.node) for job in jobs):
            raise Refusal(no_job_runs(jobs, guest))
        if new := [text for slot, text in gaps.items() if slot not in earlier]:
            raise Refusal(*new)
    draft.warnings += [f"{guest}: {why_idle(job, guest)}." for job in jobs if not job.runs_on(guest.node)]


def _joins(step: Step, jobs: list[Job]) -> bool:
    if isinstance(step.operation, SetMembership):
        return step.operation.member
    return any(job.selects_by == POOL and step.before.pool != step.effect.guest.pool == job.pool for job in jobs)


def fate_of_jobs(draft: Draft, purge: bool) -> Iterator[Change]:
    """Yield what destroying the guest does to the jobs that name its vmid.

    A purge edits them even for a login that may not see them. The plan of such a login cannot show that.
    """
    guest = draft.guest
    for job in (read_jobs(draft.cluster) or {}).values():
        if str(guest.vmid) not in job.ids:
            continue
        key, lists = f"{MEMBERSHIPS}.{job.id}", job.selects_by == LISTED
        if purge and lists:
            draft.leaves(key, map(int, job.ids))
        if not purge:
            draft.warnings.append(
                f"{guest}: its id stays {'in' if lists else 'excluded from'} the backup job {job.id}. "
                "To have it taken out, set purge: true."
            )
        elif job.lists_only(guest.vmid) and not (job.roster and job.roster.gains_members):
            yield Change(key, "the job, with this guest as its last member", DESTROYED)
            draft.warnings.append(
                f"{guest} is the last member of the backup job {job.id}, so the purge deletes that job with its "
                "schedule and retention. The backups stay."
            )
        else:
            yield Change(key, MEMBER if lists else "excluded", None)


def by_id(spec: Memberships, cluster: Cluster) -> dict[str, bool]:
    """Return, by id, whether the guest is to be in each job. Refuse a job that the cluster lacks."""
    jobs = visible_jobs(cluster)
    wanted: dict[str, bool] = {}
    with Refusals() as refusals:
        for name, member in spec.jobs.items():
            if not member and name not in jobs and cluster.outlook.roster(JOBS, name):
                continue  # it has gone with its last member
            with refusals.apart():
                job = _find(name, jobs)
                if wanted.setdefault(job.id, member) != member:
                    raise Refusal(f"the job {job} is declared both true and absent. Keep one.")
    return wanted


def _find(name: str, jobs: Mapping[str, Job]) -> Job:
    """Return the job with this id or comment. The web interface generates ids, so people know jobs by comment."""
    found = [jobs[name]] if name in jobs else [job for job in jobs.values() if job.comment == " ".join(name.split())]
    if len(found) > 1:
        raise Refusal(f"{excerpt(name)} is the comment of the jobs {listed(job.id for job in found)}. Give one id.")
    if not found:
        raise Refusal(
            f"there is no backup job {excerpt(name)}. The cluster's jobs: {listed(jobs.values())}."
            f"{suggestion(name, jobs) or ' Declare it in guest_cluster, or create it in Proxmox.'}"
        )
    return found[0]


def _require_pool(draft: Draft, job: Job, member: bool) -> None:
    """Refuse unless the guest's pool gives it the declared membership of a pool's job.

    A pool also grants privileges, so it is never changed for the sake of a backup.
    """
    guest = draft.guest
    pool = draft.cluster.pool(guest, job.pool if member else ABSENT) if guest.pool is None else guest.pool
    if member and pool != job.pool:
        raise Refusal(
            f"the job backs up the pool {job.pool}, and this login does not see the guest in it. "
            f"Declare pool: {job.pool}; seeing that takes Pool.Audit."
        )
    if not member and pool == job.pool:
        raise Refusal(
            f"the job backs up the whole pool {job.pool}, and can exclude no guest. "
            "Declare another pool, or pool: absent."
        )
