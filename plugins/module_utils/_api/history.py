"""A guest's past starts, stops, backups and restores, from its node's task list and statistics."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

from .client import Client

CLOCK_SLACK = 300  # seconds by which the controller's clock may differ from a node's
STARTS = ("qmstart", "vzstart")
STOPS = ("qmshutdown", "qmstop", "qmreboot", "vzshutdown", "vzstop", "vzreboot", "hastop")
BACKUP_TASK = "vzdump"
LONGEST_BACKUP_QUEUE = 3 * 3600  # seconds that such a task waits for the node's other backups, by default
_LEAVE_DISKS_ALONE = (
    *(BACKUP_TASK, "qmconfig", "qmclone", "vzclone", "vncproxy", "spiceproxy", "termproxy"),
    *("qmsnapshot", "vzsnapshot", "qmdelsnapshot", "vzdelsnapshot"),
)
_DESTROYS = ("qmdestroy", "vzdestroy")
_RESTORES = {"qemu": "qmrestore", "lxc": "vzrestore"}
_CREATIONS = ("qmcreate", "vzcreate", *_RESTORES.values())
_DEPARTURES = (*_DESTROYS, "qmigrate", "vzmigrate")
_MOST_TASKS = 1000
_LONGEST_SHUTDOWN = 3600
_TIMEFRAMES = {"hour": 3600, "day": 86400, "week": 7 * 86400, "month": 30 * 86400}


class PastTask(NamedTuple):
    """One entry of a node's task list. `time` is when the task began."""

    type: str
    login: str
    time: int
    failed: bool


def tasks_since(client: Client, node: str, vmid: int | None, time: int) -> list[PastTask]:
    """Return the guest's tasks on that node, newest first. Without Sys.Audit there, a login sees only its own."""
    since = max(time - CLOCK_SLACK, 0)
    rows = client.get_if_visible(f"nodes/{node}/tasks", vmid=vmid or 0, since=since, source="all", limit=_MOST_TASKS)
    return [
        PastTask(
            row["type"],
            "!".join(filter(None, (row["user"], row.get("tokenid")))),
            int(row["starttime"]),
            not str(row.get("status") or "RUNNING").startswith(("OK", "WARNINGS", "RUNNING")),
        )
        for row in rows or ()
    ]


def is_untouched_since_backup(client: Client, node: str, vmid: int | None, time: int) -> bool:
    """Return whether the node remembers the guest's backup task of that time, and none since that could write to it.

    The node lists tasks by their end. So a later one either stands before the backup's, or has begun after it.
    """
    tasks = tasks_since(client, node, vmid, time - LONGEST_BACKUP_QUEUE)
    backups = (n for n, task in enumerate(tasks) if task.type == BACKUP_TASK and not task.failed and task.time <= time)
    place = next(backups, None)
    if place is None:
        return False
    later = (task for n, task in enumerate(tasks) if n < place or task.time > tasks[place].time)
    return all(task.type in _LEAVE_DISKS_ALONE or (task.type in _DESTROYS and task.failed) for task in later)


def restores_on(client: Client, node: str, api: str) -> list[tuple[int, str]]:
    """Return the vmid and the task's id of each restore that the node remembers. `api` is `qemu` or `lxc`."""
    rows = client.get_if_visible(f"nodes/{node}/tasks", typefilter=_RESTORES[api], source="all", limit=_MOST_TASKS)
    return [(int(row["id"]), row["upid"]) for row in rows or () if str(row.get("id")).isdecimal()]


def was_brought_back(client: Client, nodes: Iterable[str], node: str, vmid: int) -> bool:
    """Tell whether the guest on `node` comes from a restore that followed its destruction on one of the `nodes`."""
    own = tasks_since(client, node, vmid, 0)
    latest = next((task for task in own if task.type in (*_RESTORES.values(), *_DESTROYS) and not task.failed), None)
    if latest is None or latest.type in _DESTROYS:
        return False
    others = (task for each in nodes if each != node for task in tasks_since(client, each, vmid, 0))
    return any(task.type in _DESTROYS and not task.failed for task in chain(own, others))


def was_there_before(client: Client, node: str, vmid: int | None, time: int) -> bool:
    """Return whether the node remembers a task of the present guest, and not of a former one, from before that time."""
    for task in (task for task in tasks_since(client, node, vmid, 0) if not task.failed):
        if task.type in _DEPARTURES:
            return False
        if task.time < time or task.type in _CREATIONS:
            return task.time < time
    return False


def was_destroyed_by_own_login(client: Client, nodes: Iterable[str], vmid: int, since: int) -> bool:
    """Return whether this very login has destroyed the guest since then on one of `nodes`."""
    tasks = (task for node in nodes for task in tasks_since(client, node, vmid, since))
    destroyers = (task.login for task in tasks if task.type in _DESTROYS and not task.failed and task.time >= since)
    return client.connection.identity in destroyers


def has_run_since(client: Client, path: str, time: int, now: int) -> bool:
    """Return whether the guest's statistics show it running after a stop at that time. VM.Audit is enough for them."""
    timeframe = next((name for name, seconds in _TIMEFRAMES.items() if now - time < seconds), "year")
    rows = client.get_if_visible(f"{path}/rrddata", timeframe=timeframe) or ()
    was_down = False
    for row in (row for row in rows if row["time"] >= time):
        if "mem" in row and (was_down or row["time"] > time + _LONGEST_SHUTDOWN):  # a stopped guest reports no use
            return True
        was_down |= "mem" not in row
    return False
