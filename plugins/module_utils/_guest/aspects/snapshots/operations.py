"""The operations that take, describe and delete a snapshot."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import count

from ...._api.errors import ApiError
from ...._api.tasks import Request
from ...._model.changes import Change
from ...._model.drives import Drive
from ...._model.guest import Guest
from ...._model.harm import Damage, Harm
from ...cluster import Cluster
from ...draft import SNAPSHOTS, Draft
from ...operation import Effect, Operation
from ...shared.replication.syncing import sync
from ...shared.snapshots.listing import listing, row
from .storages import data_drives

_MOST_SYNCS = 2  # the first sync may have begun too early to help
LATE_SECONDS = 5  # how long to wait for an unanswered request to arrive, if sending it twice would do damage


@dataclass(frozen=True)
class TakeSnapshot(Operation):
    """The call that takes a snapshot, with the VM's memory if `vmstate` is set."""

    concludes = True

    name: str
    description: str = ""
    vmstate: bool = False

    @property
    def says(self) -> str:
        return f"take the snapshot {self.name}"

    def request(self, guest: Guest) -> Request:
        params: dict[str, str | int] = {
            "snapname": self.name,
            "description": self.description,
            "vmstate": int(self.vmstate),
        }
        return Request("POST", f"{guest.path}/snapshot", {name: value for name, value in params.items() if value})

    def predict(self, draft: Draft) -> Effect:
        snapshots = {**listing(draft), self.name: {**row(self.description), "vmstate": self.vmstate}}
        return Effect(draft.guest.with_related(SNAPSHOTS, snapshots))


@dataclass(frozen=True)
class DescribeSnapshot(Operation):
    """The write that changes a snapshot's description."""

    name: str
    description: str

    @property
    def says(self) -> str:
        return f"change the description of the snapshot {self.name}"

    def request(self, guest: Guest) -> Request:
        return Request("PUT", f"{guest.path}/snapshot/{self.name}/config", {"description": self.description})

    def predict(self, draft: Draft) -> Effect:
        snapshots = listing(draft)
        described = {**snapshots[self.name], "description": self.description}
        return Effect(draft.guest.with_related(SNAPSHOTS, {**snapshots, self.name: described}))


@dataclass(frozen=True)
class DeleteSnapshot(Operation):
    """The call that deletes a snapshot. `released` are the volumes that become unused by that."""

    name: str
    released: tuple[Drive, ...] = field(default=(), compare=False)

    @property
    def says(self) -> str:
        return f"delete the snapshot {self.name}"

    def request(self, guest: Guest) -> Request:
        return Request("DELETE", f"{guest.path}/snapshot/{self.name}")

    def send(self, cluster: Cluster, guest: Guest, request: Request) -> list[str]:
        """Delete the snapshot, running any replication job for which Proxmox says it still needs it.

        That happens when a job has yet to sync, as after a rollback. No read shows it beforehand.
        """
        syncs: Counter[str] = Counter()
        while True:
            try:
                return super().send(cluster, guest, request)
            except ApiError as error:
                job = re.search(r"needed by replication job '([\d-]+)'", str(error))
                if not job or syncs[job[1]] == _MOST_SYNCS:
                    raise
            syncs[job[1]] += 1
            sync(cluster, guest, job[1])

    def predict(self, draft: Draft) -> Effect:
        left = {name: each for name, each in listing(draft).items() if name != self.name}
        guest = with_unused(draft.guest.with_related(SNAPSHOTS, left), [drive.volume for drive in self.released])
        # No slot is named, as the server chooses the numbers.
        kept = tuple(Change(f"unused.{self.name}.{drive.slot}", None, str(drive)) for drive in self.released)
        return Effect(guest, (Harm(Damage.DESTROY_SNAPSHOT, self.name),), kept)


def released_by(draft: Draft, saved: Guest | None) -> tuple[Drive, ...]:
    """Return the volumes that only the snapshot `saved` names, and that become unused when it is deleted."""
    held = {drive.volume for drive in draft.guest.all_drives()}
    return tuple(drive for drive in data_drives(saved) if drive.storage and drive.volume not in held) if saved else ()


def is_newest(draft: Draft, name: str) -> bool:
    """Return whether that snapshot is the parent of the guest's current state, at this point of the plan."""
    newest = draft.guest.config.get("parent")
    parents: dict[str, str | None] = {}
    for step in draft.steps:
        if isinstance(step.operation, TakeSnapshot):
            parents[step.operation.name], newest = newest, step.operation.name
        elif isinstance(step.operation, DeleteSnapshot):
            parents[step.operation.name] = step.before.related[SNAPSHOTS].get(step.operation.name, {}).get("parent")
    while newest and newest not in listing(draft):
        newest = parents.get(newest)
    return newest == name


def with_unused(guest: Guest, volumes: list[str]) -> Guest:
    """Return the guest with these volumes in its first free `unused` slots."""
    free = (slot for slot in (f"unused{number}" for number in count()) if slot not in guest.config)
    return replace(guest, config={**guest.config, **{slot: volume for volume, slot in zip(volumes, free)}})
