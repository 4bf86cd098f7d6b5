"""The operations that create, edit and remove a replication job."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import count

from ...._api.errors import ApiError, Stale
from ...._api.tasks import Request
from ...._api.waiting import RETRY
from ...._model.errors import Failure
from ...._model.guest import Guest
from ...._model.harm import Damage, Harm
from ...._model.power import HIBERNATION_LOCK
from ...cluster import REPLICATION_JOBS, Cluster
from ...draft import Draft
from ...operation import Effect, Operation
from .jobs import REPLICAS, jobs_of
from .spec import Patch

_CHANGED = "someone has changed the guest's replication jobs"


@dataclass(frozen=True)
class _OnJob(Operation):
    """The base of operations on the job that copies to `node`. The job's id is looked up when the request is sent."""

    passes_locks = (HIBERNATION_LOCK, "backup")

    node: str

    def send(self, cluster: Cluster, guest: Guest, request: Request) -> list[str]:
        job = jobs_of(cluster, guest).get(self.node)
        if job is None or job.leaving:
            raise Stale(_CHANGED)
        return super().send(cluster, guest, replace(request, path=f"{REPLICATION_JOBS}/{job.id}"))


@dataclass(frozen=True)
class EditReplication(_OnJob):
    """The write that changes a job's settings."""

    patch: Patch

    @property
    def says(self) -> str:
        return f"change its replication to {self.node}"

    def request(self, guest: Guest) -> Request:
        removed = ",".join(name for name, text in self.patch.items() if text is None)
        return Request("PUT", REPLICATION_JOBS, {**_given(self.patch), **({"delete": removed} if removed else {})})

    def predict(self, draft: Draft) -> Effect:
        replicas = draft.guest.related[REPLICAS]
        settings = _given({**replicas.get(self.node, {}), **self.patch})
        return Effect(draft.guest.with_related(REPLICAS, {**replicas, self.node: settings}))


@dataclass(frozen=True)
class AddReplication(EditReplication):
    """The write that creates a job. It first waits for the removal of any former job to the same node."""

    @property
    def says(self) -> str:
        return f"replicate it to {self.node}"

    def request(self, guest: Guest) -> Request:
        return Request("POST", REPLICATION_JOBS, {"type": "local", "target": self.node, **_given(self.patch)})

    def send(self, cluster: Cluster, guest: Guest, request: Request) -> list[str]:
        wait = cluster.client.waiter.wait(RETRY)
        while self.node in (jobs := jobs_of(cluster, guest)):
            if not jobs[self.node].leaving:
                raise Stale(_CHANGED)
            if not wait.pause(f"waiting for Proxmox to remove the former job {jobs[self.node].id}"):
                raise Failure(
                    f"the former job {jobs[self.node].id} was still being removed after {wait.seconds:g} s. "
                    f"Look at its log on {guest.node}, and run again."
                )
        taken = {job.id for job in jobs.values()}
        free = next(name for number in count() if (name := f"{guest.vmid}-{number}") not in taken)
        try:
            return Operation.send(self, cluster, guest, request.with_params(id=free))
        except ApiError as error:
            if "already exists" in str(error):  # perhaps by our own request, whose reply was lost
                raise Stale(str(error)) from None
            raise


@dataclass(frozen=True)
class RemoveReplication(_OnJob):
    """The write that marks a job for removal. Proxmox's scheduler then destroys the copy and the job."""

    @property
    def says(self) -> str:
        return f"remove its replica on {self.node}"

    def request(self, guest: Guest) -> Request:
        return Request("DELETE", REPLICATION_JOBS)

    def predict(self, draft: Draft) -> Effect:
        others = {node: settings for node, settings in draft.guest.related[REPLICAS].items() if node != self.node}
        return Effect(draft.guest.with_related(REPLICAS, others), (Harm(Damage.DESTROY_REPLICA, self.node),))


def _given(patch: Patch) -> dict[str, str]:
    return {name: text for name, text in patch.items() if text is not None}
