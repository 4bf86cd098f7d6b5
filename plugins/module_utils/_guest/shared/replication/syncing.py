"""Running a replication job ahead of its schedule, for work that needs the copy to be current.

A replica keeps a freed volume until the next sync, and Proxmox gives that volume's name to the next new one. The two
have no snapshot in common, so every later sync would fail.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count, islice
from typing import Any, Callable

from ...._api.errors import Forbidden
from ...._api.tasks import Request, carry_out
from ...._model.drives import Drive
from ...._model.errors import Failure, Refusal, listed
from ...._model.guest import Guest
from ...._model.harm import Damage
from ...._model.ownership import without_base
from ...cluster import Cluster
from ...draft import Draft
from ...operation import Effect, Operation
from ...volumes import listing
from .jobs import Job, active_jobs, is_replicated, saves_memory, why_stalled

_FREEING = (Damage.DESTROY_VOLUME, Damage.MOVE_VOLUME)


@dataclass(frozen=True)
class DropFormerCopies(Operation):
    """A sync that removes the copies of freed volumes from a replica.

    It lists no change, so a login that cannot see the copies gets the same plan.
    """

    node: str
    storage: str
    volumes: frozenset[str]
    job: str = field(compare=False)

    @property
    def says(self) -> str:
        return f"sync its replica on {self.node}, which still has {listed(sorted(self.volumes))}"

    def request(self, guest: Guest) -> Request:
        return _schedule_now(guest, self.job)

    def predict(self, draft: Draft) -> Effect:
        return Effect(draft.guest)

    def send(self, cluster: Cluster, guest: Guest, request: Request) -> list[str]:
        def is_done() -> bool:
            return self.volumes.isdisjoint(listing(cluster, self.node, self.storage, guest.vmid) or ())

        _run(cluster, guest, self.job, is_done, f" If the job does not own it, free it on {self.node} with pvesm free.")
        return []


def plan_syncs_for_new_volumes(draft: Draft, effect: Effect) -> None:
    """Plan a sync for each replica that still has a volume under a name that the effect's new volumes will get.

    Refuse if such a replica's node is offline, or its job is disabled.
    """
    guest, cluster = draft.guest, draft.cluster
    held, has_memory = {drive.volume for drive in guest.all_drives()}, saves_memory(guest, effect.guest)
    created = [drive for drive in effect.guest.all_drives() if drive.predicted and drive.volume not in held]
    if not (guest.exists and (created or has_memory)):
        return
    new = Counter(drive.storage or "" for drive in created if is_replicated(cluster, guest, drive))
    if has_memory:  # saved memory goes to a disk's storage, unless vmstatestorage is set
        homes = [drive.storage or "" for drive in guest.drives() if is_replicated(cluster, guest, drive)]
        new.update(dict.fromkeys([guest.config.get("vmstatestorage") or home for home in homes], 0))
    if not new:
        return
    for node, job in active_jobs(cluster, guest).items():
        if not cluster.nodes().get(node):
            raise Refusal(
                f"its replica on {node} may still have a volume with the name that a new one gets, which would stop "
                f"the job {job.id} for good, and {node} is offline. Run again once it is back"
                f"{'' if has_memory else ', or set replicate: false'}."
            )
        if node == draft.found.node:  # the guest is only about to leave that node
            continue
        for storage, number in sorted(new.items()):
            _plan_sync(draft, node, job, storage, _conflicting_copies(draft, node, storage, number))


def _conflicting_copies(draft: Draft, node: str, storage: str, new_volumes: int) -> frozenset[str]:
    """Return the node's copies that have the names of the next new volumes. For 0, return those of saved memory."""
    here, there = (listing(draft.cluster, each, storage, draft.guest.vmid) or {} for each in (draft.found.node, node))
    if not new_volumes:
        return frozenset(volume for volume in there if "-state-" in volume and volume not in here)
    taken, copies = _numbered(here), _numbered(there)
    free = islice((number for number in count() if number not in taken), new_volumes)
    return frozenset(copies[number] for number in free if number in copies)


def _plan_sync(draft: Draft, node: str, job: Job, storage: str, stale: frozenset[str]) -> None:
    freed = [harm.subject for step in draft.steps for harm in step.effect.harms if harm.damage in _FREEING]
    names = sorted(stale) or [volume for volume in freed if volume.startswith(f"{storage}:")]
    if names and job.is_disabled:
        raise Refusal(
            f"a new volume would get the name of {listed(names)}, which its replica on {node} keeps while the job "
            f"{job.id} is disabled. That would stop the job for good. Enable it in an earlier run."
        )
    if stale:
        draft.add(DropFormerCopies(node, storage, stale, job.id))


def _numbered(volumes: Iterable[str]) -> dict[int, str]:
    """Return the volumes that Proxmox has named, by their number (Storage/Plugin.pm: get_next_vm_diskname)."""
    return {int(found[1]): volume for volume in volumes if (found := re.search(r"-disk-(\d+)$", volume))}


def sync(cluster: Cluster, guest: Guest, job: str) -> None:
    """Run the job as soon as possible, and wait for it. Raise Failure if it fails, or does not run."""
    before = _status(cluster, guest, job)

    def is_done() -> bool:
        now = _status(cluster, guest, job)
        if now.get("fail_count", 0) > before.get("fail_count", 0):
            raise Failure(f"the replication job {job} has to run first, and failed: {_error(now)}")
        return bool(now.get("last_sync", 0) > before.get("last_sync", 0))

    _run(cluster, guest, job, is_done)


def require_copies(draft: Draft, drives: list[Drive]) -> None:
    """Refuse if a job that cannot run now has yet to copy one of the drives. Proxmox then deletes no snapshot."""
    guest, cluster = draft.guest, draft.cluster
    drives = [drive for drive in drives if is_replicated(cluster, guest, drive)]
    if not drives:
        return
    for node, job in active_jobs(cluster, guest).items():
        why = why_stalled(cluster, node, job)
        if why and (not _status(cluster, draft.found, job.id).get("last_sync") or _lacks(draft, node, drives)):
            raise Refusal(
                f"Proxmox deletes no snapshot until the replication job {job.id} has copied every volume, and {why}. "
                "Let the job run first."
            )


def _lacks(draft: Draft, node: str, drives: list[Drive]) -> bool:
    """Return whether the node's listing shows that it has no copy of one of the drives."""
    if not draft.cluster.nodes().get(node):
        return False
    for drive in drives:
        copies = listing(draft.cluster, node, drive.storage or "", draft.guest.vmid)
        if copies and without_base(drive.volume) not in copies:
            return True
    return False


def failing_jobs(cluster: Cluster, guest: Guest) -> Iterator[tuple[str, str]]:
    """Yield the id and the error of each of the guest's jobs whose last run has failed."""
    for row in cluster.listing(f"nodes/{guest.node}/replication") or ():
        if str(row.get("guest")) == str(guest.vmid) and row.get("fail_count"):
            yield str(row["id"]), _error(row)


def _run(cluster: Cluster, guest: Guest, job: str, is_done: Callable[[], bool], advice: str = "") -> None:
    with suppress(Forbidden):  # without the privilege, wait for the scheduled run
        carry_out(cluster.client, _schedule_now(guest, job), f"run the replication job {job}")
    wait = cluster.client.waiter.wait()
    while not is_done():
        if not wait.pause(f"waiting for the replication job {job} to run"):
            raise Failure(
                f"the replication job {job} has not done that in {wait.seconds:g} s. Look at its log on {guest.node}, "
                f"and run again once it has synced.{advice}"
            )


def _schedule_now(guest: Guest, job: str) -> Request:
    return Request("POST", f"nodes/{guest.node}/replication/{job}/schedule_now")


def _status(cluster: Cluster, guest: Guest, job: str) -> Mapping[str, Any]:
    return dict(cluster.client.get(f"nodes/{guest.node}/replication/{job}/status"))


def _error(status: Mapping[str, Any]) -> str:
    return " ".join(str(status.get("error") or "no reason is recorded").split())
