"""Lists a guest's backups, chooses the one to restore, and reads the config in it."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import unquote

from ...._api.errors import Forbidden
from ...._api.guests import same_name
from ...._model.errors import Refusal, listed, some
from ...._model.guest import Guest
from ...._model.guest_types import CT, VM, GuestType
from ...._model.values import truth
from ...cluster import Cluster
from ...draft import Draft
from ...shared.origin.spec import LATEST
from ..backup.jobs import read_jobs

_NAME = re.compile(r":backup/(?:.*/)?(?:vzdump-)?(qemu|lxc|vm|ct)[-/]([0-9]+)[-/]")  # a file, or a Backup Server's
_MOST_NAMED = 5


class Hidden(Exception):
    """This login may not see the backup. The text is the privileges that would show it."""


@dataclass(frozen=True)
class Backup:
    volume: str
    node: str  # one that reaches it
    guest: Guest  # as it was, with the id that it had
    saved: Mapping[str, tuple[str, str]]  # the storage and format of each of a VM's disks that it holds

    def is_of(self, guest: Guest) -> bool:
        """Return whether it has the guest's name. A guest that is declared without one is known by its id alone."""
        return not guest.name or same_name(self.guest.name or "", guest.name)


@dataclass
class Entry:
    """A backup as its storage lists it."""

    volume: str
    time: int
    is_damaged: bool  # a Backup Server's verification of it has failed
    is_protected: bool  # against pruning
    nodes: list[str] = field(default_factory=list)  # that reach it


@dataclass
class Survey:
    entries: list[Entry] = field(default_factory=list)  # the newest first
    storages: dict[str, bool] = field(default_factory=dict)  # whether each is shared
    unread: set[str] = field(default_factory=set)  # enabled on a node, and did not answer there
    offline: list[str] = field(default_factory=list)

    def of(self, guest: Guest) -> list[Entry]:
        return [entry for entry in self.entries if type_and_id(entry.volume) == (guest.type, guest.vmid)]


def type_and_id(volume: str) -> tuple[GuestType | None, int | None]:
    found = _NAME.search(volume)
    return (VM if found[1] in ("qemu", "vm") else CT, int(found[2])) if found else (None, None)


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
                read[name] = [entries.setdefault(row["volid"], _entry(row)) for row in rows]
            if storage.usable:
                for entry in read[name]:
                    entry.nodes.append(node)
            elif _is_enabled(cluster, node, name):
                survey.unread.add(name)
    survey.unread -= {name for name in read if survey.storages[name]}
    survey.entries = sorted(entries.values(), key=lambda entry: -entry.time)
    return survey


def require_visible(cluster: Cluster, storages: Iterable[str], vmid: int | None) -> None:
    """Raise Hidden if Proxmox leaves that id's backups out of the listing of one of these storages."""
    has = cluster.has_privilege
    for storage in storages:
        path = f"/storage/{storage}"
        of_guest = has(path, "Datastore.AllocateSpace") and has(f"/vms/{vmid}" if vmid else "/vms", "VM.Backup")
        if not (of_guest or has(path, "Datastore.Allocate")):
            raise Hidden(_needed(storage, vmid))


def find_backup(draft: Draft, wanted: str, node: str | None) -> Backup:
    """Return the backup with that volume id, or the guest's latest. Raise Hidden if the login cannot know."""
    guest, cluster = draft.guest, draft.cluster
    vmid = guest.vmid if wanted == LATEST else type_and_id(wanted)[1]
    storage = None if wanted == LATEST else wanted.partition(":")[0]
    survey = survey_backups(cluster, vmid, [storage] if storage else None)
    require_visible(cluster, survey.storages, vmid)
    if not survey.storages and not cluster.has_privilege(f"/storage/{storage or ''}".rstrip("/"), "Datastore.Audit"):
        raise Hidden(_needed(storage or "NAME", vmid))
    fitting = [entry for entry in survey.entries if entry.volume == wanted] if storage else survey.of(guest)
    if not fitting:
        known = [entry.volume for entry in survey.entries[:_MOST_NAMED]]
        what = f"{wanted} does not exist" if storage else f"there is none of {guest.type.noun} {vmid}"
        unread = [*sorted(survey.unread), *survey.offline]
        gaps = f" Those on {listed(unread)} cannot be read now." if unread else ""
        raise Refusal(f"{what}. The newest backups of {vmid or 'any guest'}: {listed(known)}.{gaps}")
    entry, backup = (fitting[0], read_backup(cluster, guest.type, fitting[0])) if storage else _latest(draft, fitting)
    if not storage:
        _require_newest(draft, survey, entry)
    elif entry.is_damaged:
        draft.warnings.append(f"{wanted} has failed its verification, so its restore may fail.")
    if node and node not in entry.nodes:
        raise Refusal(
            f"{entry.volume} is on {backup.node}, where {node} cannot read it. Restore it there, and then migrate."
        )
    return replace(backup, node=node or backup.node)


def read_backup(cluster: Cluster, guest_type: GuestType, entry: Entry) -> Backup:
    node, vmid = entry.nodes[0], type_and_id(entry.volume)[1]
    try:
        text = cluster.client.get(f"nodes/{node}/vzdump/extractconfig", volume=entry.volume)
    except Forbidden:
        raise Hidden(_needed(entry.volume.partition(":")[0], vmid)) from None
    saved = re.findall(r"^#qmdump#map:([^:]+):[^:]*:([^:]*):([^:]*):", text, re.MULTILINE)
    guest = Guest(guest_type, vmid, node, _config(text))
    return Backup(entry.volume, node, guest, {slot: (storage, kind) for slot, storage, kind in saved})


def _latest(draft: Draft, entries: list[Entry]) -> tuple[Entry, Backup]:
    """Return the newest sound backup that has the guest's name. Other guests may have had its id."""
    guest, others = draft.guest, list[Backup]()
    for entry in entries:
        if entry.is_damaged:
            draft.warnings.append(f"{entry.volume} has failed its verification, and was passed over.")
            continue
        backup = read_backup(draft.cluster, guest.type, entry)
        if not backup.is_of(guest):
            others.append(backup)
            continue
        for renamed in (other for other in others if other.guest.marks & backup.guest.marks):
            raise Refusal(
                f"its newest backup has the name {renamed.guest.name}, and only older ones {guest.name}. "
                f"To restore the newest, set backup: {renamed.volume}"
            )
        return entry, backup
    if others:
        names = some(other.guest.name or "a guest without a name" for other in others)
        raise Refusal(
            f"the sound backups of vmid {guest.vmid} are of {names}, not of {guest.name}. If that is the same guest, "
            f"set backup: {others[0].volume}"
        )
    raise Refusal(f"each of its backups has failed its verification. To try one, set backup: {entries[0].volume}")


def _require_newest(draft: Draft, survey: Survey, entry: Entry) -> None:
    """Refuse if a place that may hold a newer backup is out of reach."""
    unread = sorted(survey.unread)
    if survey.offline:
        jobs = (read_jobs(draft.cluster) or {}).values()
        in_use = {job.storage for job in jobs if job.may_cover(draft.guest.vmid)} | {entry.volume.partition(":")[0]}
        unread += [] if all(map(survey.storages.get, in_use)) else survey.offline
    if unread:
        raise Refusal(
            f"the backups on {listed(unread)} cannot be read now, and one of them may be newer. "
            f"To take the newest of the others, set backup: {entry.volume}"
        )


def _entry(row: Mapping[str, Any]) -> Entry:
    is_damaged = (row.get("verification") or {}).get("state") == "failed"
    return Entry(row["volid"], int(row.get("ctime", 0)), is_damaged, bool(truth(row.get("protected"))))


def _is_enabled(cluster: Cluster, node: str, storage: str) -> bool:
    rows = cluster.read_lasting(f"nodes/{node}/storage", format=1)
    return any(row["storage"] == storage and truth(row.get("enabled")) for row in rows)


def _needed(storage: str, vmid: int | None) -> str:
    return f"VM.Backup on /vms{f'/{vmid}' if vmid else ''} and Datastore.AllocateSpace on /storage/{storage}"


def _config(text: str) -> dict[str, str]:
    own = re.split(r"^\[", text, maxsplit=1, flags=re.MULTILINE)[0]
    config = dict(re.findall(r"^([a-z][\w-]*): *(.*?)\s*$", own, re.MULTILINE))
    comments = re.findall(r"^#(?!qmdump#|vzdump#)(.*)$", own, re.MULTILINE)
    return {**config, **({"description": unquote("\n".join(comments))} if comments else {})}
