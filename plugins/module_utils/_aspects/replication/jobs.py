"""A guest's replication jobs. Their numbers say nothing: a migration turns a job around and keeps its id."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..._engine.cluster import Cluster
from ..._model.guest import Guest
from ..._model.values import FLAG, Kind, Number, Text
from .schedule import Schedule

REPLICAS = "replication"  # in Guest.around: the settings of each job, by the node that it copies to
SETTINGS: Mapping[str, Kind] = {
    "schedule": Schedule(),
    "rate": Number(1),
    "comment": Text(longest=4096),
    "disable": FLAG,
}
_DEFAULTS = {"schedule": "*/15", "disable": "0"}


@dataclass(frozen=True)
class Job:
    id: str
    settings: Mapping[str, str]
    leaving: bool  # it is marked for removal, and keeps its id and target until the scheduler has cleaned up


def jobs_of(cluster: Cluster, guest: Guest) -> dict[str, Job]:
    """By the node that holds the copy, also after a migration that is only planned, or that HA made without a word."""
    return {_holder(row, guest): _job(row) for row in cluster.replication_jobs(guest)}


def replicas_of(cluster: Cluster, guest: Guest) -> dict[str, dict[str, str]]:
    jobs = sorted(jobs_of(cluster, guest).items())
    return {node: dict(job.settings) for node, job in jobs if not job.leaving and node != guest.node}


def same_setting(name: str, one: str | None, other: str | None) -> bool:
    first, second = (SETTINGS[name].meaning(text or _DEFAULTS.get(name, "")) for text in (one, other))
    return first == second


def _holder(row: Mapping[str, Any], guest: Guest) -> str:
    if row["target"] != guest.node:
        return str(row["target"])
    return str(guest.source[0] if guest.source else row.get("source") or guest.node)


def _job(row: Mapping[str, Any]) -> Job:
    settings = {name: str(row[name]) for name in SETTINGS if row.get(name) not in (None, "")}
    return Job(str(row["id"]), settings, bool(row.get("remove_job")))
