"""Reading a guest's replication jobs. They are identified by node, as a migration reverses a job but keeps its id."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ...._model.drives import DISK, Drive
from ...._model.guest import Guest
from ...._model.power import HIBERNATION_LOCK
from ...._model.values import FLAG, Kind, Number, Text, truth
from ...cluster import Cluster
from ...draft import SNAPSHOTS
from .schedule import Schedule

REPLICAS = "replication"  # in Guest.related: the settings of each job, by the node that it copies to
SETTINGS: Mapping[str, Kind] = {
    "schedule": Schedule(),
    "rate": Number(1),
    "comment": Text(longest=4096),
    "disable": FLAG,
}
_DEFAULTS = {"schedule": "*/15", "disable": "0"}


@dataclass(frozen=True)
class Job:
    """A replication job, with the settings that it has explicitly."""

    id: str
    settings: Mapping[str, str]
    leaving: bool  # it is marked for removal, and keeps its id and target until the scheduler has cleaned up

    @property
    def is_disabled(self) -> bool:
        """Return whether the job is switched off."""
        return bool(truth(self.settings.get("disable")))


def jobs_of(cluster: Cluster, guest: Guest) -> dict[str, Job]:
    """Return all of the guest's jobs, by the node that holds the copy.

    The node is right even after a migration that is only planned, or that HA made without updating the job.
    """
    return {_holder(row, guest): _job(row) for row in cluster.replication_jobs(guest)}


def active_jobs(cluster: Cluster, guest: Guest) -> dict[str, Job]:
    """Return the jobs that are not being removed, by node."""
    jobs = sorted(jobs_of(cluster, guest).items())
    return {node: job for node, job in jobs if not job.leaving and node != guest.node}


def replicas_of(cluster: Cluster, guest: Guest) -> dict[str, dict[str, str]]:
    """Return the settings of each active job, by the node that holds the copy."""
    return {node: dict(job.settings) for node, job in active_jobs(cluster, guest).items()}


def is_replicated(cluster: Cluster, guest: Guest, drive: Drive) -> bool:
    """Return whether a job of the guest would copy the volume."""
    if drive.kind != DISK or truth(drive.parts.get("replicate")) is False or not drive.owned_by(guest.vmid):
        return False
    storage = cluster.storages(guest.node).get(drive.storage or "")
    return bool(storage and storage.type == "zfspool" and not storage.shared)


def saves_memory(before: Guest, after: Guest) -> bool:
    """Return whether the VM's memory is saved between these states. Jobs copy that volume, though no slot has it."""
    old, new = (guest.related.get(SNAPSHOTS, {}) for guest in (before, after))
    hibernates = before.lock != after.lock == HIBERNATION_LOCK
    return hibernates or any(row.get("vmstate") for name, row in new.items() if name not in old)


def why_stalled(cluster: Cluster, node: str, job: Job) -> str | None:
    """Return why the job cannot run now, or None if it can."""
    if job.is_disabled:
        return "it is disabled"
    return None if cluster.nodes().get(node) else f"{node} is offline"


def same_setting(name: str, one: str | None, other: str | None) -> bool:
    """Return whether two values of a job's setting mean the same. None stands for the default."""
    first, second = (SETTINGS[name].meaning(text or _DEFAULTS.get(name, "")) for text in (one, other))
    return first == second


def _holder(row: Mapping[str, Any], guest: Guest) -> str:
    """Return the node with the copy: the job's target, or the guest's former node if it has moved to that target."""
    if row["target"] != guest.node:
        return str(row["target"])
    return str(guest.source[0] if guest.source else row.get("source") or guest.node)


def _job(row: Mapping[str, Any]) -> Job:
    settings = {name: str(row[name]) for name in SETTINGS if row.get(name) not in (None, "")}
    return Job(str(row["id"]), settings, bool(row.get("remove_job")))
