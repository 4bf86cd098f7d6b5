"""Plans which backup jobs a guest joins and leaves, and tells what destroying it does to them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ..._engine.draft import Draft
from ..._model.changes import DESTROYED, Change
from ..._model.errors import Refusal, Refusals, about, listed, suggestion
from ..._model.guest import Guest
from ..._model.values import ABSENT, excerpt
from .jobs import LISTED, POOL, Job, read_jobs, visible_jobs
from .operations import MEMBERSHIPS, SetMembership
from .wish import Memberships

MEMBER = "true"


def plan_backup_jobs(draft: Draft) -> None:
    wish = draft.declaration.given(Memberships)
    if wish is None:
        return
    with about(MEMBERSHIPS):
        jobs = visible_jobs(draft.cluster)
        wanted = _by_id(wish, jobs)

    def memberships(guest: Guest) -> list[str]:
        return [job.id for job in jobs.values() if job.covers(guest.vmid)]

    # It joins before it leaves, so that a run that is cut does not leave it without a backup.
    for name in sorted(wanted, key=lambda name: (not wanted[name], name)):
        job, member = jobs[name], wanted[name]
        with draft.apart(f"{MEMBERSHIPS}: {name}"):
            if job.selects_by == POOL:
                _require_pool(draft, job, member)
            elif (name in draft.around(MEMBERSHIPS, memberships)) != member:
                if not member:
                    job.require_other_members(draft.guest.vmid)
                if not member and job.selects_by == LISTED:
                    draft.leaves(f"{MEMBERSHIPS}.{name}", map(int, job.ids), fewest=1)
                draft.add(SetMembership(name, member, job))
        if member and not job.runs_on(draft.guest.node):
            why = f"runs only on {job.node}, not on {draft.guest.node}" if job.enabled else "is disabled"
            draft.warnings.append(f"The backup job {name} {why}, so it does not back up {draft.guest}.")


def fate_of_jobs(draft: Draft, purge: bool) -> Iterator[Change]:
    """Proxmox edits them on a purge even for a login that may not see them; that one cannot be told."""
    guest = draft.guest
    for job in (read_jobs(draft.cluster) or {}).values():
        if str(guest.vmid) not in job.ids:
            continue
        key, lists = f"{MEMBERSHIPS}.{job.id}", job.selects_by == LISTED
        if purge and lists:
            draft.leaves(key, map(int, job.ids))
        if not purge:
            draft.warnings.append(
                f"{guest}: its id stays {'in' if lists else 'excluded from'} the backup job {job.id}, which will apply "
                "to the next guest with that id. To have it taken out, set purge: true."
            )
        elif job.lists_only(guest.vmid):
            yield Change(key, "the job, with this guest as its last member", DESTROYED)
            draft.warnings.append(
                f"{guest} is the last member of the backup job {job.id}, so the purge deletes that job with its "
                "schedule and retention. The backups stay."
            )
        else:
            yield Change(key, MEMBER if lists else "excluded", None)


def _by_id(wish: Memberships, jobs: Mapping[str, Job]) -> dict[str, bool]:
    wanted: dict[str, bool] = {}
    with Refusals() as refusals:
        for name, member in wish.jobs.items():
            with refusals.apart():
                job = _find(name, jobs)
                if wanted.setdefault(job.id, member) != member:
                    raise Refusal(f"the job {job} is declared both true and absent. Keep one.")
    return wanted


def _find(name: str, jobs: Mapping[str, Job]) -> Job:
    """Jobs that were made in the web interface have generated ids, so people know them by their comments."""
    found = [jobs[name]] if name in jobs else [job for job in jobs.values() if job.comment == " ".join(name.split())]
    if len(found) > 1:
        raise Refusal(f"{excerpt(name)} is the comment of the jobs {listed(job.id for job in found)}. Give one id.")
    if not found:
        raise Refusal(
            f"there is no backup job {excerpt(name)}. The cluster's jobs: {listed(jobs.values())}."
            f"{suggestion(name, jobs) or ' A job is made in Proxmox, under Datacenter > Backup.'}"
        )
    return found[0]


def _require_pool(draft: Draft, job: Job, member: bool) -> None:
    """A pool also grants rights, so it is never changed for the sake of a backup."""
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
