"""Replication jobs and their status (API2/ReplicationConfig.pm, API2/Replication.pm)."""

from __future__ import annotations

from typing import Any

from .. import replication, sections
from ..call import Call
from ..digests import check_digest, digest_of
from ..errors import ApiError, bad_parameters
from ..replication_job import ReplicationJob
from ..router import route
from ..schema import formats
from ..schema.fields import BOOL, Field, each, matching, needed, number, one_of, split_list
from ..schema.jobs import SCHEDULE

JOBS, ON_NODE = "/cluster/replication", "/nodes/{node}/replication"
ID = {"id": needed(matching(r"[1-9]\d{2,8}-\d{1,9}"))}
SETTINGS = {
    "schedule": SCHEDULE,
    "rate": number(1),
    "comment": Field(max_length=4096),
    "disable": BOOL,
    "remove_job": one_of("local full"),
    "source": formats.NODE,
}
NEW = {**ID, **SETTINGS, "type": needed(one_of("local")), "target": needed(formats.NODE)}
EDIT = {**ID, **SETTINGS, "delete": formats.KEY_LIST, "digest": formats.DIGEST}


def _may_write(call: Call) -> None:
    if call.cluster.major >= 9:
        call.require(f"/vms/{(call.where.get('id') or call.params['id']).partition('-')[0]}", "VM.Replicate")
    else:
        call.require("/storage", "Datastore.Allocate")


def _file(call: Call) -> list[dict[str, Any]]:
    return [job.row() for _, job in sorted(call.cluster.replication.items())]


def _job(call: Call, noun: str = "replication job") -> ReplicationJob:
    if not (job := call.cluster.replication.get(call.where["id"])):
        raise ApiError(f"no such {noun} '{call.where['id']}'")
    return job


def _edited(call: Call, stored: dict[str, Any]) -> dict[str, Any]:
    settings = sections.edited(stored, call.params, SETTINGS)
    if "rate" in settings:
        rate = float(settings["rate"])
        settings["rate"] = int(rate) if rate.is_integer() else rate
    return settings


@route("GET", JOBS)
def index(call: Call) -> Any:
    return [row for row in _file(call) if call.may(f"/vms/{row['guest']}", "VM.Audit")]


@route("GET", JOBS + "/{id}", ID)
def read(call: Call) -> Any:
    job = _job(call)
    call.require(f"/vms/{job.vmid}", "VM.Audit")
    return {**job.row(), "digest": digest_of(_file(call))}


@route("POST", JOBS, NEW)
def create(call: Call) -> None:
    _may_write(call)
    cluster, target, (vmid, index) = call.cluster, call.params["target"], map(int, call.params["id"].split("-"))
    if not (guest := cluster.guests.get(vmid)):
        raise ApiError(f"Guest '{vmid}' does not exist.")
    if target not in cluster.nodes:
        raise ApiError(f"Target '{target}' does not exist.")
    if (source := call.params.get("source", guest.node)) != guest.node:
        raise ApiError(f"Source '{source}' does not match current node of guest '{vmid}' ({guest.node})")
    if target == source:
        raise ApiError("Source and target must not be identical")
    if not replication.volumes(cluster, guest):
        raise ApiError("No replicatable volumes found")
    job = ReplicationJob(vmid, index, target, _edited(call, {"source": source}))
    if job.id in cluster.replication:
        raise ApiError(f"replication job '{job.id}' already exists")
    if target in cluster.replication_of(vmid):
        raise ApiError(f"replication job for guest '{vmid}' to target 'local/{target}' already exists")
    cluster.replication[job.id] = job
    replication.run_soon(cluster, job)


@route("PUT", JOBS + "/{id}", EDIT)
def update(call: Call) -> None:
    _may_write(call)
    check_digest(_file(call), call.params.get("digest"))
    job = _job(call, "job")
    if "target" in split_list(call.params.get("delete", "")):
        raise ApiError("unable to delete required option 'target'")
    job.settings = _edited(call, job.settings)
    if "remove_job" in job.settings or not job.replicas:
        replication.run_soon(call.cluster, job)


@route("DELETE", JOBS + "/{id}", {**ID, **each("keep force", BOOL)})
def delete(call: Call) -> None:
    """Without `force` the job is only marked, and keeps its target until the scheduler has cleaned up."""
    _may_write(call)
    if call.flag("force"):
        if call.flag("keep"):
            raise bad_parameters({"keep": "conflicts with parameter 'force'"})
        call.cluster.replication.pop(call.where["id"], None)
    else:
        job = _job(call, "job")
        job.settings["remove_job"] = "local" if call.flag("keep") else "full"
        replication.run_soon(call.cluster, job)


def _statuses(call: Call) -> list[dict[str, Any]]:
    """Only the guest's node knows (ReplicationState.pm: job_status)."""
    rows = []
    for _, job in sorted(call.cluster.replication.items()):
        if (guest := call.cluster.guests.get(job.vmid)) and guest.node == call.node:
            next_sync = 1 if "remove_job" in job.settings else job.status["last_try"] + 900
            rows.append({**job.row(), **job.status, "vmtype": guest.kind, "next_sync": next_sync})
    return rows


@route("GET", ON_NODE, {"guest": formats.VMID})
def statuses(call: Call) -> Any:
    rows = (row for row in _statuses(call) if int(call.params.get("guest", row["guest"])) == row["guest"])
    return [row for row in rows if call.may(f"/vms/{row['guest']}", "VM.Audit")]


@route("GET", ON_NODE + "/{id}/status", ID)
def status(call: Call) -> Any:
    if not (row := next((row for row in _statuses(call) if row["id"] == call.where["id"]), None)):
        raise ApiError(f"no such replication job '{call.where['id']}'")
    call.require(f"/vms/{row['guest']}", "VM.Audit")
    return row


@route("POST", ON_NODE + "/{id}/schedule_now", ID)
def schedule_now(call: Call) -> None:
    _may_write(call)
    replication.run_soon(call.cluster, _job(call))
