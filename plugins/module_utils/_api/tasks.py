"""Writes, and the tasks that most of them start."""

from __future__ import annotations

import re
from collections.abc import Mapping
from urllib.parse import quote

from .._model.errors import Failure
from .client import Client
from .errors import ApiError, Unsure, classified

_LOG_TAIL = 8
# Proxmox ends such a task with OK, although the container cannot use the space.
_HIDDEN_FAILURE = "Failed to update the container's filesystem"


def carry_out(
    client: Client, method: str, path: str, params: Mapping[str, str | int], activity: str, grace: int = 0
) -> list[str]:
    """Send a write once, wait for its task, and return that task's warnings."""
    upid = client.send(method, path, params)
    if not (isinstance(upid, str) and upid.startswith("UPID:")):
        return []
    task = f"nodes/{upid.split(':')[1]}/tasks/{quote(upid, safe='')}"
    exit_status = _await(client, task, upid, activity, grace)
    if exit_status == "OK" and not re.search(r"/lxc/\d+/resize$", path):
        return []
    log = _log(client, task)
    failed = next((line for line in log if _HIDDEN_FAILURE in line), None)
    if failed or not re.fullmatch(r"OK|WARNINGS: \d+", exit_status):
        raise classified(_without_url_secrets(failed or exit_status).strip(), log=" | ".join(log[-_LOG_TAIL:]))
    warnings = [line[len("WARN:") :].strip() for line in log if line.startswith("WARN:")]
    return warnings or ([] if exit_status == "OK" else [f"task {upid} ended with {exit_status}"])


def running_clones(client: Client) -> set[str]:
    """The clones that this login has under way. A token limited to a pool cannot see such a guest yet."""
    online = [node for node, is_online in client.nodes().items() if is_online]
    tasks = [task for node in online for task in client.get_if_visible(f"nodes/{node}/tasks", source="active") or ()]
    return {task["upid"] for task in tasks if task.get("type") in ("qmclone", "vzclone", "qmcreate", "vzcreate")}


def _await(client: Client, task: str, upid: str, activity: str, grace: int) -> str:
    wait = client.patience.wait(seconds=max(client.patience.seconds, grace))
    while True:
        try:
            status = client.send("GET", f"{task}/status", {})
            if status["status"] == "stopped":
                return str(status.get("exitstatus"))
        except Unsure:  # the task goes on while its node is out of reach
            pass
        if not wait.pause(f"waiting for Proxmox to {activity}"):
            raise Failure(
                f"the task {upid} has not been seen to end in {wait.seconds:g} s, and may still be running. "
                "Run again, which waits for it, or raise wait_timeout."
            )


def _log(client: Client, task: str) -> list[str]:
    try:
        rows = client.get(f"{task}/log", limit=0)
    except ApiError:
        return []
    return [_without_url_secrets(str(row.get("t", ""))).strip() for row in rows]


def _without_url_secrets(text: str) -> str:
    return re.sub(r"(https?://)(?:[^/@\s]*@)?([^?\s]*)\S*", r"\1\2", text)
