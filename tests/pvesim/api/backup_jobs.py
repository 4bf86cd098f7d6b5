"""Backup jobs (backup-jobs.txt, backup-job-options.txt; API2/Backup.pm). They have no digest, and never run."""

from __future__ import annotations

import re
import time
from typing import Any

from .. import sections
from ..call import Call
from ..errors import ApiError, bad_parameters
from ..guest import Guest, disks_in
from ..router import on_cluster, route
from ..schema import formats
from ..schema.fields import BOOL, for_release, parse, split_list
from ..schema.jobs import BACKUP_JOB, OLD_SCHEDULE, retention
from . import vzdump

JOBS = "/cluster/backup"
MAY_READ, MAY_WRITE = on_cluster("Sys.Audit"), on_cluster("Sys.Modify")


def _job(call: Call) -> dict[str, Any]:
    if (job := call.cluster.backup_jobs.get(call.where["id"])) is None:
        raise bad_parameters({"id": f"No such job '{call.where['id']}'"})
    return job


def _as_mapping(key: str, text: str) -> dict[str, Any]:
    """Return a property string as it is read: flags are numbers, and numbers are text."""
    known = BACKUP_JOB[key].options or {}
    values = retention(text) if key == "prune-backups" else parse(BACKUP_JOB[key], text)
    return {name: int(value) if known[name].type == BOOL.type else value for name, value in values.items()}


def _row(name: str, job: dict[str, Any]) -> dict[str, Any]:
    shown = {key: _as_mapping(key, value) if BACKUP_JOB[key].options else value for key, value in job.items()}
    return {**shown, "id": name, "type": "vzdump"}


@route("GET", JOBS, guard=MAY_READ)
def index(call: Call) -> Any:
    return [{**_row(name, job), "next-run": int(time.time()) + 3600} for name, job in call.cluster.backup_jobs.items()]


@route("GET", JOBS + "/{id}", guard=MAY_READ)
def read(call: Call) -> Any:
    return _row(call.where["id"], _job(call))


def _require_storage(call: Call, job: dict[str, Any]) -> None:
    if "dumpdir" not in job:
        call.require(f"/storage/{job.get('storage', 'local')}", "Datastore.Allocate")
    elif not call.identity.is_root:
        raise ApiError("only root@pam may edit jobs with a 'dumpdir' option.")


def _require_pool(call: Call) -> None:
    if pool := call.params.get("pool"):
        call.check_pool()
        call.require(f"/pool/{pool}", "VM.Backup")


def _require_fleecing(call: Call) -> None:
    if storage := parse(BACKUP_JOB["fleecing"], call.params.get("fleecing", "")).get("storage"):
        call.require(f"/storage/{storage}", "Datastore.AllocateSpace")


def _convert_old_schedule(call: Call) -> None:
    """Turn `starttime` and `dow` into `schedule`."""
    start, days = call.params.pop("starttime", None), ",".join(split_list(call.params.pop("dow", "")))
    if start and "schedule" in call.params:
        raise bad_parameters({"starttime": "'starttime' and 'schedule' cannot both be set"})
    if start:
        call.params["schedule"] = start if days in ("", "mon,tue,wed,thu,fri,sat,sun") else f"{days} {start}"


def _check_texts(job: dict[str, Any]) -> None:
    """VZDump.pm: verify_notes_template; SectionConfig.pm: write_config."""
    template = job.get("notes-template", "")
    if "\n" in template:
        raise bad_parameters({"notes-template": "contains a line feed"})
    unknown = [f"escape sequence '\\{each}'" for each in re.findall(r"\\(.)", template) if each not in "n\\"]
    variables = re.findall(r"\{\{([^\s{}]+)\}\}", template)
    unknown += [f"variable '{each}'" for each in variables if each not in ("cluster", "guestname", "node", "vmid")]
    if unknown:
        raise bad_parameters({"notes-template": f"found unknown: {', '.join(unknown)}"})
    if any("\n" in value for value in job.values() if isinstance(value, str)):
        raise ApiError("property contains a line feed")


def _store(call: Call, name: str, job: dict[str, Any]) -> None:
    _check_texts(job)
    call.cluster.backup_jobs[name] = {key: value for key, value in vzdump.checked_selection(job).items() if value != ""}


@route("POST", JOBS, {**BACKUP_JOB, **OLD_SCHEDULE, "id": formats.CONFIG_ID}, MAY_WRITE)
def create(call: Call) -> None:
    vzdump.require_options(call, call.params)
    _require_storage(call, call.params)
    _require_fleecing(call)
    _require_pool(call)
    _convert_old_schedule(call)
    if "schedule" not in call.params:
        raise bad_parameters({"schedule": "neither 'starttime' nor 'schedule' were set"})
    name = call.params.get("id") or call.cluster.new_uuid()
    with sections.under_lock():
        if name in call.cluster.backup_jobs:
            raise ApiError(f"Job '{name}' already exists")
        _store(call, name, {"enabled": 1, **sections.typed(call.params, BACKUP_JOB)})


@route("PUT", JOBS + "/{id}", {**BACKUP_JOB, **OLD_SCHEDULE, "delete": formats.KEY_LIST}, MAY_WRITE)
def update(call: Call) -> None:
    """The key that is sent decides which kind of selection the job has from now on."""
    deletes = split_list(call.params.get("delete", ""))
    vzdump.require_options(call, {**call.params, **dict.fromkeys(deletes)})
    if "storage" in call.params or "storage" in deletes:
        _require_storage(call, call.params)
    _require_fleecing(call)
    _require_pool(call)
    _convert_old_schedule(call)
    with sections.under_lock():
        if not call.params:
            raise ApiError("no options specified")
        sent = vzdump.checked_selection(sections.typed(call.params, BACKUP_JOB), complete=False)
        if (stored := call.cluster.backup_jobs.get(call.where["id"])) is None:
            raise ApiError("no such vzdump job")
        _require_storage(call, stored)
        known = for_release(BACKUP_JOB, call.cluster.major)
        for key in (key for key in deletes if key not in known or key in ("schedule", "enabled")):
            raise bad_parameters({"delete": f"unknown option '{key}'"})
        job = {**{key: value for key, value in stored.items() if key not in deletes}, **sent}
        displaced = "all exclude pool" if "vmid" in sent else "vmid pool" if sent.get("all") else ""
        for key in (displaced or ("vmid all exclude" if job.get("pool") else "")).split():
            job.pop(key, None)
        _store(call, call.where["id"], job)


@route("DELETE", JOBS + "/{id}", guard=MAY_WRITE)
def delete(call: Call) -> None:
    with sections.under_lock():
        _job(call)
    del call.cluster.backup_jobs[call.where["id"]]


def purge(call: Call, vmid: int) -> None:
    """A job goes with its last member (VZDump/Plugin.pm: remove_vmid_from_job)."""
    for name, job in list(call.cluster.backup_jobs.items()):
        key = "vmid" if "vmid" in job else "exclude"
        if rest := [other for other in split_list(job.get(key, "")) if other != str(vmid)]:
            job[key] = ",".join(rest)
        elif key == "vmid":
            del call.cluster.backup_jobs[name]
        else:
            job.pop(key, None)


def _own_name(guest: Guest) -> str | None:
    return guest.config.values.get("name" if guest.kind == "qemu" else "hostname")


def _tree(vmid: int, guest: Guest | None) -> dict[str, Any]:
    if not guest:
        return {"id": vmid, "type": "unknown", "leaf": 1}
    volids = disks_in(guest.config.values)
    children = [
        {"id": f"{vmid}:{key}", "name": volids[key], "included": int(is_included), "reason": reason, "leaf": 1}
        for key, (is_included, reason) in vzdump.verdicts(guest).items()
    ]
    return {"id": vmid, "type": guest.kind, "name": _own_name(guest), "children": children, "leaf": int(not children)}


@route("GET", JOBS + "/{id}/included_volumes", guard=MAY_READ)
def included_volumes(call: Call) -> Any:
    job = _job(call)
    if job.get("pool") not in (None, *call.cluster.pools):
        raise ApiError(f"pool '{job['pool']}' does not exist")
    vmids = (vmid for vmid in vzdump.selected(call.cluster, job) if call.may(f"/vms/{vmid}", "VM.Audit"))
    return {"children": [_tree(vmid, call.cluster.guests.get(vmid)) for vmid in vmids]}


@route("GET", "/cluster/backup-info/not-backed-up", guard=MAY_READ)
def not_backed_up(call: Call) -> Any:
    """A disabled job counts."""
    covered = {vmid for job in call.cluster.backup_jobs.values() for vmid in vzdump.selected(call.cluster, job)}
    return [
        {"vmid": vmid, "type": guest.kind, **({"name": _own_name(guest)} if _own_name(guest) else {})}
        for vmid, guest in call.cluster.guests.items()
        if vmid not in covered and call.may(f"/vms/{vmid}", "VM.Audit")
    ]
