"""Joining and leaving a job. Proxmox replaces the whole list of ids without a digest, so writers undo each other."""

from __future__ import annotations

import time
from dataclasses import dataclass, field, replace
from urllib.parse import quote

from ...._api.errors import PASSING, ReplyLost, Stale, Unfinished
from ...._api.tasks import Request, carry_out
from ...._api.turns import turn
from ...._api.waiting import RETRY
from ...._model.changes import Change
from ...._model.errors import Failure
from ...._model.guest import Guest
from ...._model.power import HIBERNATION_LOCK
from ...cluster import Cluster
from ...draft import Draft
from ...operation import Effect, Operation
from ...outlook import JOBS
from .jobs import LISTED, MEMBERSHIPS, Job, visible_jobs
from .joining import harms_of_joining

WATCH_SECONDS = 0.3  # for the write of another controller that read the job just before ours
_CHECKS_FOR_A_LOST_WRITE = 10  # about seven seconds
_MOST_WRITES = 8


@dataclass(frozen=True)
class SetMembership(Operation):
    """The edit of a job that makes it select the guest, or no longer select it."""

    passes_locks = (HIBERNATION_LOCK, "backup")

    name: str
    member: bool
    job: Job = field(compare=False)

    @property
    def says(self) -> str:
        return f"{'add it to' if self.member else 'take it out of'} the backup job {self.name}"

    def request(self, guest: Guest) -> Request:
        job, path = self.job, f"{JOBS}/{quote(self.name, safe='')}"
        key, ids = job.selects_by, job.ids_without(guest.vmid)
        if self.member == (key == LISTED):
            ids.append(str(guest.vmid))
        if job.is_awaited and job.roster and job.roster.first_write:
            return job.roster.first_write.with_params(vmid=",".join(ids))
        if ids:
            return Request("PUT", path, {key: ",".join(ids)})
        return Request("DELETE", path) if key == LISTED else Request("PUT", path, {"delete": key})

    def predict(self, draft: Draft) -> Effect:
        others = [name for name in draft.guest.related[MEMBERSHIPS] if name != self.name]
        after = draft.guest.with_related(MEMBERSHIPS, [*others, self.name] if self.member else others)
        return Effect(after, harms_of_joining(draft, after) if self.member else ())

    def root_only(self, guest: Guest) -> str | None:
        return f"the members of the backup job {self.name}, which has a dumpdir" if self.job.has_dumpdir else None

    def send(self, cluster: Cluster, guest: Guest, request: Request) -> list[str]:
        """Edit the job as it is now, and verify the edit. The planned request lacks hosts that have joined since."""
        written: list[Request] = []
        try:
            self._write_until_it_stays(cluster, guest, written)
        except PASSING:
            raise
        except Failure as error:
            if written:
                raise Unfinished(str(error)) from None
            raise
        return []

    def _write_until_it_stays(self, cluster: Cluster, guest: Guest, written: list[Request]) -> None:
        """Write, wait for a competing write, and read back, until the edit survives. Record requests in `written`."""
        backing_off = cluster.client.waiter.wait(RETRY)
        while len(written) < _MOST_WRITES:
            with turn(cluster.client, f"the backup job {self.name}"):
                began = time.monotonic()
                job = self._job_now(cluster)
                if self._holds(job, guest):
                    if written:
                        return
                    raise Stale("someone else has done it")
                self._write(cluster, guest, job, written)
                landed = self._holds(self._job_now(cluster), guest)
            # Another writer's read and write lie about as far apart as ours did.
            watch = cluster.client.waiter.wait(seconds=WATCH_SECONDS + min(time.monotonic() - began, RETRY))
            while landed and watch.pause(f"watching the backup job {self.name}"):
                pass
            if landed and self._holds(self._job_now(cluster), guest):
                return
            if not backing_off.pause(f"waiting to {self.says}: someone else is editing the job"):
                break
        raise Failure(
            f"Proxmox accepted the request {len(written)} time(s), but the job did not stay so. "
            "Look for something else that edits the job, and run again."
        )

    def _write(self, cluster: Cluster, guest: Guest, job: Job, written: list[Request]) -> None:
        if not self.member:
            job.require_other_members(guest.vmid)
        request = replace(self, job=job).request(guest)
        try:
            carry_out(cluster.client, request, self.says)
        except ReplyLost:
            written.append(request)
            if not self._lands_late(cluster, guest):
                raise
        else:
            written.append(request)

    def _lands_late(self, cluster: Cluster, guest: Guest) -> bool:
        """Return whether a write without a reply arrives after all.

        The caller keeps the job's lock meanwhile, since a write that lands after the next host's would erase that one.
        """
        wait = cluster.client.waiter.wait(RETRY)
        for _ in range(_CHECKS_FOR_A_LOST_WRITE):
            if self._holds(self._job_now(cluster), guest):
                return True
            if not wait.pause(f"waiting to see whether the request to {self.says} has arrived"):
                break
        return False

    def _job_now(self, cluster: Cluster) -> Job:
        job = visible_jobs(cluster, fresh=True).get(self.name)
        if job is None and self.job.roster and self.job.selects_by == LISTED and not self.member:
            return replace(self.job, ids=())  # it has gone with its last member
        if job is None or job.selects_by != self.job.selects_by:
            raise Stale("someone has deleted the job, or changed how it selects guests")
        return job

    def _holds(self, job: Job, guest: Guest) -> bool:
        return job.covers(guest.vmid) == self.member


@dataclass(frozen=True)
class ClearFormerPlace(SetMembership):
    """The removal of a former guest's vmid from a job.

    It is sent before the new guest is created, as no later run could tell which guest the entry meant.
    """

    @property
    def says(self) -> str:
        return f"take the vmid of a former guest out of the backup job {self.name}"

    def predict(self, draft: Draft) -> Effect:
        place = f"a former guest's {'exclusion' if self.member else 'membership'}"
        return Effect(draft.guest, announced=(Change(f"former.{MEMBERSHIPS}.{self.name}", place, None),))
