"""Tracks the cloud-init edits that a running VM has yet to read.

Proxmox does not list them as pending, so a note in the description does. The note names the VM's process. Once another
process runs the VM, it has restarted, unless it was migrated or hibernated.
"""

from __future__ import annotations

import re
import time
from collections.abc import Collection
from typing import NamedTuple

from .._api.history import CLOCK_SLACK, STOPS, tasks_since
from .._model import notes
from .._model.guest import Guest
from .._model.power import HIBERNATED
from .cluster import Cluster, real_path

_START = "waiting for a restart of"
_NOTE = re.compile(rf"{_START} (\d+) since (\d+), process (\d+) on (\S+): (.+)")
_CARRYING_ON = ("qmigrate", "qmsuspend")


class _Edit(NamedTuple):
    time: int
    pid: int
    node: str
    keys: tuple[str, ...]


def unread_keys(cluster: Cluster, guest: Guest) -> tuple[str, ...]:
    """Return the noted keys, unless the VM has restarted since. A guest without the note costs no request."""
    edit = _noted_edit(guest)
    if edit is None:
        return ()
    power = cluster.power(guest)
    if not power.running:
        return edit.keys if power.state == HIBERNATED else ()
    if _is_same_process(cluster, guest, edit):
        return edit.keys
    nodes = [node for node in {edit.node, guest.node} if node == guest.node or cluster.nodes().get(node)]
    tasks = [task for node in nodes for task in tasks_since(cluster.client, node, guest.vmid, edit.time)]
    done = {task.type for task in tasks if task.time >= edit.time and not task.failed}
    has_carried_on = guest.node != edit.node or not done.isdisjoint(_CARRYING_ON)
    return edit.keys if has_carried_on and done.isdisjoint(STOPS) else ()


def with_unread(cluster: Cluster, guest: Guest, description: str | None, keys: Collection[str]) -> str | None:
    """Return the description with a note of these keys for the VM's present process, or without one for no keys."""
    edit = _noted_edit(guest)
    if edit and set(edit.keys) == set(keys) and _is_same_process(cluster, guest, edit):
        return description
    found = notes.note_starting(description, _START)
    text = notes.without_note(description, found) if found else description
    if not keys:
        return text
    process = f"process {_process(cluster, guest)[0]} on {guest.node}"
    return notes.with_note(text, f"{_START} {guest.vmid} since {int(time.time())}, {process}: {' '.join(sorted(keys))}")


def _is_same_process(cluster: Cluster, guest: Guest, edit: _Edit) -> bool:
    """Return whether the noted process still runs the VM. Its age counts too, as a rebooted node reuses pids."""
    pid, uptime = _process(cluster, guest)
    return (guest.node, pid) == (edit.node, edit.pid) and time.time() - uptime <= edit.time + CLOCK_SLACK


def _process(cluster: Cluster, guest: Guest) -> tuple[int, int]:
    """Return the id and the age of the VM's process, or zeros while it is only predicted."""
    status = cluster.read(f"{real_path(guest)}/status/current") if guest.exists else {}
    return int(status.get("pid") or 0), int(status.get("uptime") or 0)


def _noted_edit(guest: Guest) -> _Edit | None:
    """Return the guest's noted edit, or None. Ignore a note that was copied from another guest."""
    match = _NOTE.fullmatch(notes.note_starting(guest.values.get("description"), _START) or "")
    if not match or int(match[1]) != guest.vmid:
        return None
    return _Edit(int(match[2]), int(match[3]), match[4], tuple(match[5].split()))
