"""The call that backs one guest up, and what it takes for that call to prune nothing."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from ...._api.client import Client
from ...._api.errors import Busy, Missing, NodeDown, ReplyLost, Unfinished, Unreached
from ...._api.history import BACKUP_TASK, LONGEST_BACKUP_QUEUE
from ...._api.tasks import Request, follow_task
from ...._model.backups import Entry, type_and_id
from ...._model.errors import Failure, Refusal
from ...._model.guest import Guest
from ...._model.power import BACKUP_LOCK
from ...cluster import Cluster
from ...operation import Operation
from ...privilege_check import PrivilegeCheck
from ...shared.cluster_checks import require_storage
from .listing import read_entry

Params = Mapping[str, Any]

RETENTION = "prune-backups"

_LATE_SECONDS = 5  # how long to wait for the task of a request that got no reply
_FAILURE = "ERROR: Backup of VM"  # the task itself ends with no more than "job errors"


@dataclass(frozen=True)
class BackUp(Operation):
    """The call that backs the guest up. The new backup is then read back from its storage."""

    storage: str
    params: Params = field(compare=False)

    def request(self, guest: Guest) -> Request:
        fixed = {"vmid": guest.vmid or 0, "storage": self.storage}
        params = {"mode": "snapshot", "compress": "zstd", "remove": 0, **self.params, **fixed}
        return Request("POST", f"nodes/{guest.node}/vzdump", params, hidden_failure=_FAILURE)

    def send(self, cluster: Cluster, guest: Guest, request: Request) -> list[str]:
        client = cluster.client
        known_tasks = _tasks(client, guest)
        if any(known_tasks.values()):  # an interrupted run may have begun it, and the next plan finds its backup
            raise Busy("an earlier backup of the guest is still under way")
        earlier = stored_backups(cluster, guest, self.storage)
        upid = _begin(client, guest, request, set(known_tasks))
        _await_turn(cluster, guest, upid)
        warnings = follow_task(client, upid, request, self.says)
        now = stored_backups(cluster, guest, self.storage)
        were_there, are_there = ({entry.volume for entry in entries} for entries in (earlier, now))
        new = next((entry for entry in now if entry.volume not in were_there), None)
        if new is None:
            raise Failure(f"its task has ended well, but {self.storage} lists no new backup. Look at that storage.")
        receipt = Receipt(new, int(upid.split(":")[4], 16), sorted(were_there - are_there))
        return [*warnings, *self.accept(cluster, guest, receipt)]

    def accept(self, cluster: Cluster, guest: Guest, receipt: Receipt) -> list[str]:
        """Check or keep what the task has done, and return warnings. Raise Failure if the backup will not do."""
        raise NotImplementedError


@dataclass(frozen=True)
class Receipt:
    """What a backup task has done."""

    backup: Entry
    task_began: int
    pruned: list[str]


def stored_backups(cluster: Cluster, guest: Guest, storage: str) -> list[Entry]:
    """Return the guest's finished backups that this login sees on the storage right now, the newest first."""
    path = f"nodes/{guest.node}/storage/{storage}/content"
    entries = map(read_entry, cluster.client.get(path, content="backup", vmid=guest.vmid or 0))
    own = [entry for entry in entries if type_and_id(entry.volume)[0] is guest.type and not entry.is_unfinished]
    for entry in own:
        entry.nodes.append(guest.node)
    return sorted(own, key=lambda entry: -entry.time)


def node_defaults(cluster: Cluster, node: str, storage: str = "") -> Params:
    """Return the options that a backup gets from the node's vzdump.conf and from the storage."""
    return cluster.read_lasting(f"nodes/{node}/vzdump/defaults", **({"storage": storage} if storage else {})) or {}


def retention_limit(cluster: Cluster, guest: Guest, storage: str) -> int:
    """Return how many backups of a guest the retention there keeps at most, or 0 if it keeps all."""
    counts = dict(re.findall(r"([\w-]+)=(\d+)", str(node_defaults(cluster, guest.node, storage).get(RETENTION, ""))))
    return 0 if int(counts.get("keep-all", 0)) else sum(map(int, counts.values()))


def keeping_all(cluster: Cluster, guest: Guest, storage: str) -> Params | None:
    """Return the parameters with which a backup that removes none passes the retention, or None if it cannot.

    Proxmox fails such a backup once the guest has as many as the retention keeps, unless it is a protected one.
    """
    limit = retention_limit(cluster, guest, storage)
    if not limit:
        return {}
    if cluster.has_privilege(f"/storage/{storage}", "Datastore.Allocate"):
        return {RETENTION: "keep-all=1"}
    return {} if sum(not entry.is_protected for entry in stored_backups(cluster, guest, storage)) < limit else None


def may_back_up(cluster: Cluster, guest: Guest, storage: str) -> bool:
    """Return whether the login can take a backup there, and so also sees the guest's backups."""
    return cluster.may(guest, "VM.Backup") and cluster.has_privilege(f"/storage/{storage}", "Datastore.AllocateSpace")


def require_backup_storage(cluster: Cluster, guest: Guest, storage: str) -> None:
    """Refuse a storage that cannot take the guest's backup, and a login that manages the guest but may not take one.

    A read-only login plans for another.
    """
    require_storage(cluster, guest.node, storage, "backup")
    is_manager = any(cluster.may(guest, privilege) for privilege in ("VM.Allocate", "VM.PowerMgmt", "VM.Backup"))
    if is_manager and not may_back_up(cluster, guest, storage):
        raise Refusal(
            f"this login may not back the guest up. Grant it VM.Backup on /vms/{guest.vmid}, and "
            f"Datastore.AllocateSpace on /storage/{storage}."
        )


def need_backup(check: PrivilegeCheck, storage: str) -> None:
    """Name the privileges that `may_back_up` asks for."""
    check.on_guest("VM.Backup")
    check.on_storage(storage, "Datastore.AllocateSpace")


def _tasks(client: Client, guest: Guest, source: str = "all") -> dict[str, bool]:
    """Return whether each recent task that backs up this one guest is still running, by the task's id."""
    rows = client.get(f"nodes/{guest.node}/tasks", vmid=guest.vmid or 0, typefilter=BACKUP_TASK, source=source)
    return {row["upid"]: not row.get("endtime") for row in rows}


def _begin(client: Client, guest: Guest, request: Request, known_tasks: set[str]) -> str:
    """Send the request, and return its task's id. If the reply is lost, look for that task."""
    try:
        upid = str(client.send(request.method, request.path, request.params))
    except (NodeDown, Unreached):
        raise
    except ReplyLost:
        wait, own = client.waiter.wait(seconds=min(client.waiter.seconds, _LATE_SECONDS)), client.connection.identity
        try:
            while True:
                for upid in _tasks(client, guest).keys() - known_tasks:
                    if upid.endswith(f":{own}:"):
                        return upid
                if not wait.pause("waiting to see whether its backup has begun"):
                    break
        except Failure as error:
            raise Unfinished(f"its reply was lost, and the backup may have begun. Then: {error}") from None
        raise
    if not upid.startswith("UPID:"):  # Proxmox answers OK for a guest that is on another node
        raise Missing(f"the guest has left {guest.node}")
    return upid


def _await_turn(cluster: Cluster, guest: Guest, upid: str) -> None:
    """Wait until the task has locked the guest or has ended, so that the node's other backups use up no wait_timeout.

    An error is left for the wait that follows.
    """
    client = cluster.client
    wait = client.waiter.wait(seconds=LONGEST_BACKUP_QUEUE)
    with suppress(Failure):
        while _tasks(client, guest, "active").get(upid):
            is_locked = client.get(f"{guest.path}/config").get("lock") == BACKUP_LOCK
            if is_locked or not wait.pause(f"waiting for the other backups on {guest.node}"):
                return
