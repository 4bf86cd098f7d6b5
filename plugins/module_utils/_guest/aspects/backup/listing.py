"""Lists the backups on a cluster's storages."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ...._model.backups import Entry, type_and_id
from ...._model.guest import Guest
from ...._model.guest_types import GuestType
from ...._model.values import truth
from ...cluster import Cluster


class Hidden(Exception):
    """The error that this login may not see a backup. Its text names the privileges that would show it."""


@dataclass
class Survey:
    """The backups that were listed, and the places that could not be."""

    entries: list[Entry] = field(default_factory=list)  # the newest first
    storages: dict[str, bool] = field(default_factory=dict)  # whether each is shared
    unread: set[str] = field(default_factory=set)  # enabled on a node, and did not answer there
    offline: list[str] = field(default_factory=list)

    @cached_property
    def groups(self) -> Mapping[tuple[GuestType | None, int | None], list[Entry]]:
        """Return the entries by the type and vmid of their guest, the newest first."""
        groups: dict[tuple[GuestType | None, int | None], list[Entry]] = {}
        for entry in self.entries:
            groups.setdefault(type_and_id(entry.volume), []).append(entry)
        return groups

    def of(self, guest: Guest) -> list[Entry]:
        """Return the backups with the guest's type and vmid, the newest first. Some may be of a former guest."""
        return self.groups.get((guest.type, guest.vmid), [])


def survey_backups(cluster: Cluster, vmid: int | None, only: Collection[str] | None = None) -> Survey:
    """List the backups of one id, or of all, on these storages or on any. Proxmox omits what the login may not read."""
    survey, entries, read = Survey(), dict[str, Entry](), dict[str, list[Entry]]()
    for node, online in sorted(cluster.nodes().items()):
        if not online:
            survey.offline.append(node)
            continue
        for name, storage in cluster.storages(node).items():
            if "backup" not in storage.content or (only is not None and name not in only):
                continue
            survey.storages[name] = storage.shared
            if storage.usable and not (storage.shared and name in read):
                path, of_guest = f"nodes/{node}/storage/{name}/content", {"vmid": vmid} if vmid else {}
                rows = cluster.read_lasting(path, content="backup", **of_guest)
                if rows is None:
                    survey.unread.add(name)
                    continue
                read[name] = [entries.setdefault(row["volid"], read_entry(row)) for row in rows]
            if storage.usable:
                for entry in read[name]:
                    entry.nodes.append(node)
            elif _is_enabled(cluster, node, name):
                survey.unread.add(name)
    survey.unread -= {name for name in read if survey.storages[name]}
    survey.entries = sorted(entries.values(), key=lambda entry: -entry.time)
    return survey


def read_entry(row: Mapping[str, Any]) -> Entry:
    """Return the backup in a row of a storage's content. One that has no manifest yet is listed with the size 1."""
    return Entry(
        row["volid"],
        int(row.get("ctime", 0)),
        is_damaged=(row.get("verification") or {}).get("state") == "failed",
        is_protected=bool(truth(row.get("protected"))),
        is_unfinished=str(row.get("format")).startswith("pbs-") and int(row.get("size") or 1) == 1,
        notes=str(row.get("notes") or ""),
    )


def require_visible(cluster: Cluster, storages: Iterable[str], vmid: int | None) -> None:
    """Raise Hidden if Proxmox leaves that id's backups out of the listing of one of these storages."""
    has = cluster.has_privilege
    for storage in storages:
        path = f"/storage/{storage}"
        of_guest = has(path, "Datastore.AllocateSpace") and has(f"/vms/{vmid}" if vmid else "/vms", "VM.Backup")
        if not (of_guest or has(path, "Datastore.Allocate")):
            raise Hidden(needed_to_see(storage, vmid))


def needed_to_see(storage: str, vmid: int | None) -> str:
    """Return the privileges that show the backups of that id, or of all, on the storage."""
    return f"VM.Backup on /vms{f'/{vmid}' if vmid else ''} and Datastore.AllocateSpace on /storage/{storage}"


def _is_enabled(cluster: Cluster, node: str, storage: str) -> bool:
    rows = cluster.read_lasting(f"nodes/{node}/storage", format=1)
    return any(row["storage"] == storage and truth(row.get("enabled")) for row in rows)
