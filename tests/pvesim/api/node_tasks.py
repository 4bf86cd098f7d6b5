"""Reading, listing and stopping tasks."""

from __future__ import annotations

from typing import Any

from ..call import Call
from ..errors import bad_parameters
from ..router import route
from ..schema import formats
from ..schema.fields import BOOL, TEXT, each, integer, one_of
from ..tasks import Task

PAGE = each("start limit", integer(0))
FILTERS = {
    **PAGE,
    **each("since until", integer()),
    **each("typefilter userfilter", TEXT),
    "errors": BOOL,
    "source": one_of("archive active all"),
    "vmid": formats.VMID,
}


def _is_own(call: Call, task: Task) -> bool:
    """A user owns the tasks of their tokens, but not the other way round."""
    return call.identity.userid in (task.user, task.user.partition("!")[0])


def _find(call: Call, privilege: str) -> Task:
    upid = call.where["upid"]
    if not upid.startswith("UPID:") or upid.count(":") != 8:
        raise bad_parameters({"upid": "unable to parse worker upid"})
    task = call.cluster.tasks.by_upid.get(upid)
    if not task or task.node != call.node:
        raise bad_parameters({"upid": "no such task"})
    if not _is_own(call, task):
        call.require(f"/nodes/{call.node}", privilege)
    return task


def _describe(task: Task) -> dict[str, Any]:
    user, _, token = task.user.partition("!")
    row = {"upid": task.upid, "node": task.node, "type": task.type, "id": task.id, "user": user}
    return {
        **row,
        "pid": task.pid,
        "pstart": task.pid * 7,
        "starttime": task.starttime,
        **({"tokenid": token} if token else {}),
    }


def _list_row(task: Task) -> dict[str, Any]:
    row = _describe(task)
    if task.exitstatus is None:
        row.pop("tokenid", None)
        return {**row, "user": task.user, "status": "RUNNING"}
    return {**row, "status": task.exitstatus, "endtime": task.endtime}


def _page(call: Call, rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    call.extras["total"] = len(rows)
    return rows[int(call.params.get("start", 0)) :][: int(call.params.get("limit", 50)) or None]


@route("GET", "/nodes/{node}/tasks/{upid}/status")
def status(call: Call) -> Any:
    task = _find(call, "Sys.Audit")
    if task.exitstatus is None:
        return {**_describe(task), "status": "running"}
    return {**_describe(task), "status": "stopped", "exitstatus": task.exitstatus}


@route("GET", "/nodes/{node}/tasks/{upid}/log", PAGE)
def log(call: Call) -> Any:
    """`limit=0` gives all lines (Tools.pm: dump_logfile_by_filehandle)."""
    lines = _find(call, "Sys.Audit").log or ["no content"]
    return _page(call, [{"n": number, "t": text} for number, text in enumerate(lines, 1)])


@route("DELETE", "/nodes/{node}/tasks/{upid}")
def stop(call: Call) -> None:
    call.cluster.tasks.signal(_find(call, "Sys.Modify"))


@route("GET", "/nodes/{node}/tasks", FILTERS)
def node_index(call: Call) -> Any:
    """API2/Tasks.pm: node_tasks. Unlike for a log, `limit=0` gives nothing."""
    params, sees_all = call.params, call.may(f"/nodes/{call.node}", "Sys.Audit")
    tasks = [
        task
        for task in reversed(call.cluster.tasks.by_upid.values())
        if task.node == call.node
        and (sees_all or _is_own(call, task))
        and params.get("source", "archive") in ("all", "active" if task.exitstatus is None else "archive")
        and params.get("typefilter", task.type) == task.type
        and params.get("vmid", task.id) == task.id
        and params.get("userfilter", "") in task.user
        and int(params.get("since", 0)) <= task.starttime <= int(params.get("until", task.starttime))
        and (task.failed or not call.flag("errors"))
    ]
    return [] if params.get("limit") == "0" else _page(call, [_list_row(task) for task in tasks])


@route("GET", "/cluster/tasks")
def cluster_index(call: Call) -> Any:
    """Without Sys.Audit a token does not even see its own tasks here."""
    sees_all, me = call.may("/", "Sys.Audit"), call.identity.userid
    tasks = reversed(call.cluster.tasks.by_upid.values())
    return [_list_row(task) for task in tasks if sees_all or task.user.partition("!")[0] == me]
