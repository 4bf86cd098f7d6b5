"""Finds the backup jobs that have stopped protecting a guest. Whatever the login cannot see counts as in order."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from datetime import datetime, timedelta, timezone, tzinfo
from typing import Any
from urllib.parse import quote
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from ...._api.errors import ApiError
from ...._api.history import BACKUP_TASK, was_there_before
from ...._model.backups import Entry, show_time, type_and_id
from ...._model.guest import Guest
from ...cluster import Cluster
from ...shared.replication.schedule import last_events
from .contents import read_backup
from .jobs import POOL, Job, read_jobs
from .listing import Hidden, read_entry, require_visible
from .vzdump import node_defaults

_FAILED = re.compile(r"Backup of VM (\d+) failed")
_WHOLE_RUN = -math.inf  # as the age of a shared answer: however long the run takes, it asks once


def overdue_backups(cluster: Cluster, guest: Guest) -> Iterator[str]:
    """Yield a sentence for each job of the guest that has not backed it up for two of its intervals."""
    for job in (read_jobs(cluster) or {}).values():
        if job.runs_on(guest.node) and not job.has_dumpdir and job.covers(guest.vmid, _pool(cluster, guest, job)):
            storage = job.storage if job.names_storage else node_defaults(cluster, guest.node).get("storage")
            if storage and (reason := _why_overdue(cluster, guest, job, storage)):
                yield f"{reason} of the backup job {job.id} ({job.schedule}). Look at that job's tasks, or run it now."


def _pool(cluster: Cluster, guest: Guest, job: Job) -> str | None:
    return cluster.pool(guest, job.pool) if job.selects_by == POOL else None


def _why_overdue(cluster: Cluster, guest: Guest, job: Job, storage: str) -> str | None:
    """Return why the job is overdue, as the words before "of the backup job", or None if it is not known to be."""
    privileges = ("Datastore.AllocateSpace", "Datastore.Allocate")
    if not any(cluster.has_privilege(f"/storage/{storage}", privilege) for privilege in privileges):
        return None
    due = cluster.shared.get(
        f"due {guest.node} {job.schedule}", lambda: _deadline(cluster, guest.node, job), _WHOLE_RUN
    )
    if due is None:
        return None
    newest = None
    for place, entries in enumerate(_backups_by_place(cluster, guest, storage)):
        if entries is None and place == 0:  # the guest's own node, where the job needs that storage too
            return f"{guest.node} cannot read {storage}, the storage"
        if entries is None or any(entry.time >= due for entry in entries):
            return None
        newest = max(filter(None, [newest, *entries]), key=lambda entry: entry.time, default=None)
    try:
        require_visible(cluster, [storage], guest.vmid)
    except Hidden:
        return None
    if newest and _is_own(cluster, guest, newest):
        return f"its newest backup on {storage}, of {show_time(newest.time)}, is older than two intervals"
    if _is_older_than(cluster, guest, due):
        return f"it has no sound backup on {storage}, although it is older than two intervals"
    if _failures(cluster, guest.node, due).count(guest.vmid or 0) >= 2:
        return f"it has no backup on {storage}, and its backups have failed in the last two intervals"
    return None


def _is_older_than(cluster: Cluster, guest: Guest, time: int) -> bool:
    """Return whether the guest's uptime or its past tasks prove that it existed at that time.

    Proxmox records no time of creation: a container has none, and a VM's `meta` is copied from its template.
    """
    now = cluster.read_lasting(f"nodes/{guest.node}/time")["time"]
    uptime = int(cluster.read(f"{guest.path}/status/current").get("uptime") or 0)
    return now - uptime < time or was_there_before(cluster.client, guest.node, guest.vmid, time)


def _deadline(cluster: Cluster, node: str, job: Job) -> int | None:
    """Return the time before which a backup is older than the job's last two intervals, and than its last two runs.

    The node's clock and time zone count, since that node runs the job for its guests.
    """
    clock = cluster.read_lasting(f"nodes/{node}/time")
    if clock is None:
        return None
    events = last_events(job.schedule, datetime.fromtimestamp(clock["time"], _zone(clock)), 3)
    if len(events) < 3:
        return None
    last, second, third = events
    return int(min(second, clock["time"] - (last - third)))


def _zone(clock: dict[str, Any]) -> tzinfo:
    try:
        return ZoneInfo(clock["timezone"])
    except ZoneInfoNotFoundError:  # the node's time zone is newer than the controller's table
        return timezone(timedelta(seconds=clock["localtime"] - clock["time"]))


def _backups_by_place(cluster: Cluster, guest: Guest, storage: str) -> Iterator[list[Entry] | None]:
    """Yield the newest sound backup of the guest's id in each place of the storage, or None for one out of reach.

    The guest's node comes first. Another node's local storage may hold a backup from before a migration.
    """
    for node, is_online in sorted(cluster.nodes().items(), key=lambda pair: pair[0] != guest.node):
        found = cluster.storages(node).get(storage) if is_online else None
        if is_online and node != guest.node and not (found and found.usable):
            continue
        newest = _newest_by_guest(cluster, node, storage, found.shared) if found and found.usable else None
        if newest is None:
            yield None
            return
        fields = newest.get(f"{guest.type.name} {guest.vmid}")
        yield [Entry(fields[0], fields[1], nodes=[node])] if fields else []
        if found and found.shared:
            return


def _newest_by_guest(cluster: Cluster, node: str, storage: str, is_shared: bool) -> dict[str, Any] | None:
    """Return the volume and time of the newest sound backup by type and vmid. All hosts share the listing."""

    def load() -> dict[str, Any] | None:
        rows = cluster.client.get_if_visible(f"nodes/{node}/storage/{storage}/content", content="backup")
        newest = {}
        for entry in sorted(map(read_entry, rows or ()), key=lambda entry: entry.time):
            guest_type, vmid = type_and_id(entry.volume)
            if guest_type and not entry.flaw:
                newest[f"{guest_type.name} {vmid}"] = (entry.volume, entry.time)
        return None if rows is None else newest

    return cluster.shared.get(f"newest backups {storage} {'' if is_shared else node}", load, _WHOLE_RUN)


def _is_own(cluster: Cluster, guest: Guest, entry: Entry) -> bool:
    """Return whether the backup is of this very guest and not of a former one with its id. In doubt, it is."""
    try:
        backup = read_backup(cluster, guest.type, entry)
    except (Hidden, ApiError):  # it is encrypted with another key, for example
        return True
    if guest.unique_ids and backup.guest.unique_ids:
        return not guest.unique_ids.isdisjoint(backup.guest.unique_ids)
    return backup.is_of(guest)


def _failures(cluster: Cluster, node: str, since: int) -> list[int]:
    """Return a guest's id once for each backup of it that has failed on the node since then."""

    def load() -> list[int]:
        get = cluster.client.get_if_visible
        tasks = get(f"nodes/{node}/tasks", typefilter=BACKUP_TASK, errors=1, since=since) or ()
        logs = (get(f"nodes/{node}/tasks/{quote(task['upid'], safe='')}/log", limit=0) or () for task in tasks)
        return [int(vmid) for log in logs for vmid in set(_FAILED.findall("\n".join(str(row["t"]) for row in log)))]

    return cluster.shared.get(f"failed backups {node} {since}", load, _WHOLE_RUN)
