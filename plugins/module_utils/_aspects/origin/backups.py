"""Finds a backup, and reads the config in it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from urllib.parse import unquote

from ..._api.errors import Forbidden
from ..._engine.draft import Draft
from ..._model.errors import Refusal, listed
from ..._model.guest import Guest
from ..._model.guest_types import CT, VM, GuestType
from .wish import LATEST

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


def type_and_id(volume: str) -> tuple[GuestType | None, int | None]:
    found = _NAME.search(volume)
    return (VM if found[1] in ("qemu", "vm") else CT, int(found[2])) if found else (None, None)


def find_backup(draft: Draft, wanted: str, node: str | None) -> Backup:
    guest = draft.guest
    vmid = guest.vmid if wanted == LATEST else type_and_id(wanted)[1]
    storage = None if wanted == LATEST else wanted.partition(":")[0]
    rows = sorted(_listed(draft, storage, vmid, node), key=lambda row: -row[0])
    fitting = [row for row in rows if row[1] == wanted or (not storage and type_and_id(row[1])[0] is guest.type)]
    if not fitting:
        known = list(dict.fromkeys(volume for _, volume, _ in rows))[:_MOST_NAMED]
        what = f"{wanted} does not exist" if storage else f"there is none of {guest.type.noun} {vmid}"
        raise Refusal(f"{what}. The newest backups of {vmid or 'any guest'}: {listed(known)}.")
    volume = fitting[0][1]
    nodes = [each for _, name, each in fitting if name == volume]
    if node and node not in nodes:
        raise Refusal(f"{volume} is on {nodes[0]}, where {node} cannot read it. Restore it there, and then migrate.")
    node = node or nodes[0]
    try:
        text = draft.cluster.client.get(f"nodes/{node}/vzdump/extractconfig", volume=volume)
    except Forbidden:
        raise Hidden(_needed(volume.partition(":")[0], vmid)) from None
    saved = re.findall(r"^#qmdump#map:([^:]+):[^:]*:([^:]*):([^:]*):", text, re.MULTILINE)
    return Backup(
        volume, node, Guest(guest.type, vmid, node, _config(text)), {slot: (at, kind) for slot, at, kind in saved}
    )


def _listed(draft: Draft, only: str | None, vmid: int | None, first: str | None) -> Iterator[tuple[int, str, str]]:
    """The time, the volume and a node that reaches it. Proxmox leaves out what a login may not read, so ask first."""
    cluster = draft.cluster
    seen: set[str] = set()
    unread: set[str] = set()  # on some node, which may just be one that the storage is not for
    for node, online in sorted(cluster.nodes().items(), key=lambda pair: (pair[0] != first, pair[0])):
        if not online and not only:
            draft.warnings.append(f"{node} is offline, so a newer backup on its own storages would be missed.")
        for name, storage in cluster.storages(node).items() if online else ():
            if "backup" not in storage.content or only not in (None, name) or (storage.shared and name in seen):
                continue
            if not _may_read(draft, name, vmid):
                raise Hidden(_needed(name, vmid))
            path, of_guest = f"nodes/{node}/storage/{name}/content", {"vmid": vmid} if vmid else {}
            rows = cluster.read_lasting(path, content="backup", **of_guest) if storage.usable else None
            if rows is None:
                unread.add(name)
                continue
            seen.add(name)
            yield from ((int(row.get("ctime", 0)), row["volid"], node) for row in rows)
    if unread - seen:
        draft.warnings.append(f"the backups on {listed(sorted(unread - seen))} cannot be read, and were left out.")
    if not seen and not cluster.has_privilege(f"/storage/{only}" if only else "/storage", "Datastore.Audit"):
        raise Hidden(_needed(only or "NAME", vmid))


def _may_read(draft: Draft, storage: str, vmid: int | None) -> bool:
    has, path = draft.cluster.has_privilege, f"/storage/{storage}"
    of_guest = has(path, "Datastore.AllocateSpace") and has(f"/vms/{vmid}" if vmid else "/vms", "VM.Backup")
    return of_guest or has(path, "Datastore.Allocate")


def _needed(storage: str, vmid: int | None) -> str:
    return f"VM.Backup on /vms{f'/{vmid}' if vmid else ''} and Datastore.AllocateSpace on /storage/{storage}"


def _config(text: str) -> dict[str, str]:
    own = re.split(r"^\[", text, maxsplit=1, flags=re.MULTILINE)[0]
    config = dict(re.findall(r"^([a-z][\w-]*): *(.*?)\s*$", own, re.MULTILINE))
    comments = re.findall(r"^#(?!qmdump#|vzdump#)(.*)$", own, re.MULTILINE)
    return {**config, **({"description": unquote("\n".join(comments))} if comments else {})}
