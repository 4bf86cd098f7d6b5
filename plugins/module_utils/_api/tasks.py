"""Sending writes, and following the Proxmox tasks that most of them start."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import quote

from .._model.errors import Failure
from .client import Client
from .errors import ApiError, Busy, Missing, NodeDown, ReplyLost, Unfinished, Unreached, classified

_LOG_TAIL = 8
_MOST_TASKS = 1000
_OF_A_GUEST = re.compile(r"nodes/([^/]+)/(?:qemu|lxc)/(\d+)(.*)")
_THROUGH_HA = r"/status/(start|shutdown|stop)|/migrate"
_CONSOLES = ("vncproxy", "spiceproxy", "termproxy")  # tasks that last as long as a console is open


@dataclass(frozen=True)
class Request:
    """One write to the API, with what is needed to follow its task."""

    method: str
    path: str
    params: Mapping[str, str | int] = field(default_factory=dict, repr=False)
    grace: int = 0  # seconds to wait for its task, if that is longer than wait_timeout
    hidden_failure: str | None = None  # a line in the log of a task that has failed although it ends with OK

    def with_params(self, **params: str | int) -> Request:
        """Return a copy with these parameters added or replaced."""
        return replace(self, params={**self.params, **params})


def carry_out(client: Client, request: Request, activity: str) -> list[str]:
    """Send a write once, wait for its task, and return that task's warnings."""
    guest = _OF_A_GUEST.fullmatch(request.path)
    if guest and client.connection.fails_over:
        upid = _send_tracking_tasks(client, request, activity, *guest.groups())
    else:
        upid = client.send(request.method, request.path, request.params)
    if not (isinstance(upid, str) and upid.startswith("UPID:")):
        return []
    return follow_task(client, upid, request, activity)


def follow_task(client: Client, upid: str, request: Request, activity: str) -> list[str]:
    """Wait for the task that the request has begun, and return its warnings. Raise ApiError if it fails."""
    task = f"nodes/{upid.split(':')[1]}/tasks/{quote(upid, safe='')}"
    exit_status = _await_exit_status(client, task, upid, activity, request.grace)
    if exit_status == "OK" and not request.hidden_failure:
        return []
    log = _log(client, task)
    failed = next((line for line in log if request.hidden_failure and request.hidden_failure in line), None)
    if failed or not re.fullmatch(r"OK|WARNINGS: \d+", exit_status):
        raise _failure(_without_url_secrets(failed or exit_status).strip(), log)
    warnings = [line[len("WARN:") :].strip() for line in log if line.startswith("WARN:")]
    return warnings or ([] if exit_status == "OK" else [f"task {upid} ended with {exit_status}"])


def _send_tracking_tasks(client: Client, request: Request, activity: str, node: str, vmid: str, call: str) -> Any:
    """Send a write to a guest. If its reply is lost, wait for any task that it began before raising.

    Only after that task's end does a read show what the write has done. Under HA not even then, as the task merely
    leaves a request. So for such calls the new task is looked for, and its id is returned as the reply.
    """

    def own_tasks(source: str) -> set[str]:
        tasks = client.get_if_visible(f"nodes/{node}/tasks", source=source, vmid=vmid, limit=_MOST_TASKS) or ()
        ending = f":{client.connection.identity}:"
        return {task["upid"] for task in tasks if task["upid"].endswith(ending) and task.get("type") not in _CONSOLES}

    before = own_tasks("all") if re.fullmatch(_THROUGH_HA, call) else None
    try:
        return client.send(request.method, request.path, request.params)
    except (NodeDown, Unreached):
        raise
    except ReplyLost as error:
        lost = error
    wait = client.waiter.wait(seconds=max(client.waiter.seconds, request.grace))
    try:
        begun = set() if before is None else own_tasks("all") - before
        if len(begun) == 1:
            return begun.pop()
        running = own_tasks("active")
        while running and wait.pause(f"waiting for Proxmox to {activity}"):
            running &= own_tasks("active")
    except Failure as error:
        raise Unfinished(f"its reply was lost, and it may have been carried out. Then: {error}") from None
    raise _overdue(min(running), wait.seconds) if running else lost


def await_running_clones(client: Client) -> None:
    """Wait for the clones and creations that are running now, as far as this login sees their tasks.

    A token that is limited to a pool sees a new guest only once it is complete.
    """
    wait = client.waiter.wait()
    earlier = _running_clones(client)
    while earlier:
        if not wait.pause("waiting for clones that this login cannot see yet"):
            raise Failure(f"a clone that may be this guest is still running: {min(earlier)}. Run again later.")
        earlier &= _running_clones(client)


def _running_clones(client: Client) -> set[str]:
    online = [node for node, is_online in client.nodes().items() if is_online]
    lists = [client.get_if_visible(f"nodes/{node}/tasks", source="active", limit=_MOST_TASKS) for node in online]
    tasks = [task for each in lists for task in each or ()]
    return {task["upid"] for task in tasks if task.get("type") in ("qmclone", "vzclone", "qmcreate", "vzcreate")}


def _await_exit_status(client: Client, task: str, upid: str, activity: str, grace: int) -> str:
    wait = client.waiter.wait(seconds=max(client.waiter.seconds, grace))
    while True:
        try:
            status = client.send("GET", f"{task}/status", {})
            if status["status"] == "stopped":
                return str(status.get("exitstatus"))
        except ApiError as error:  # this says nothing about the task, which goes on while its node is out of reach
            if 0 < error.status < 500:
                raise Unfinished(f"its task {upid} has begun, but cannot be followed: {error}. Run again.") from None
        except Failure as error:
            raise Unfinished(f"its task {upid} has begun, but cannot be followed: {error}") from None
        if not wait.pause(f"waiting for Proxmox to {activity}"):
            raise _overdue(upid, wait.seconds)


def _overdue(upid: str, seconds: float) -> Unfinished:
    return Unfinished(
        f"the task {upid} has not been seen to end in {seconds:g} s, and may still be running. "
        "Run again, which waits for it, or raise wait_timeout."
    )


def _failure(text: str, log: list[str]) -> ApiError:
    if text == "migration aborted":  # its cause is only in the log
        text = next((f"{text}: {line}" for line in log if isinstance(classified(line), (Busy, Missing))), text)
    return classified(text, log=" | ".join(log[-_LOG_TAIL:]))


def _log(client: Client, task: str) -> list[str]:
    try:
        rows = client.get(f"{task}/log", limit=0)
    except ApiError:
        return []
    return [_without_url_secrets(str(row.get("t", ""))).strip() for row in rows]


def _without_url_secrets(text: str) -> str:
    return re.sub(r"(https?://)(?:[^/@\s]*@)?([^?\s]*)\S*", r"\1\2", text)
