"""The snapshots that a guest has, and how the safeguard's is told from the others."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

from ...._model.guest import Guest
from ...._model.guest_types import VM
from ...cluster import Cluster, real_path
from ...draft import SNAPSHOTS, Draft

SAFEGUARD = "steady-safeguard"
_MARK = re.compile(r"\[steady\.proxmox: safeguard; power: ([\w-]+)(?:; pending: ([^\]]+))?\]")

Listing = dict[str, dict[str, Any]]  # by name; plain data, as a check run hands it on


def row(description: str = "", time: int = 0, parent: str = "", unfinished: bool = False) -> dict[str, Any]:
    return {"description": description.rstrip(), "time": time, "parent": parent, "unfinished": unfinished}


def read_listing(cluster: Cluster, guest: Guest) -> Listing:
    rows = cluster.read(f"{real_path(guest)}/snapshot") if guest.exists else ()
    return {
        each["name"]: row(
            str(each.get("description") or ""),
            int(each.get("snaptime") or 0),
            each.get("parent") or "",
            "snapstate" in each,
        )
        for each in rows
        if each["name"] != "current"
    }


def listing(draft: Draft) -> Listing:
    """As the earlier operations leave it."""
    return draft.related(SNAPSHOTS, lambda guest: read_listing(draft.cluster, guest))


def is_broken(draft: Draft, name: str) -> bool:
    """Unfinished, and no task is at work on it. Such a task locks the guest, perhaps since that was read."""
    guest = draft.guest
    if not listing(draft)[name]["unfinished"] or guest.lock:
        return False
    return any(each.get("digest") == guest.digest for each in draft.cluster.read(f"{real_path(guest)}/snapshot"))


def is_reserved(guest: Guest, name: str) -> bool:
    return name == "current" or (name.lower() == "pending" if guest.type is VM else name == "vzdump")


@dataclass(frozen=True)
class Mark:
    """The safeguard's description. It proves the snapshot ours, and has what no snapshot holds."""

    power: str
    pending: tuple[str, ...] = ()

    @classmethod
    def among(cls, snapshots: Listing) -> Mark | None:
        match = _MARK.search(snapshots[SAFEGUARD]["description"]) if SAFEGUARD in snapshots else None
        return cls(match[1], tuple((match[2] or "").split())) if match else None

    def __str__(self) -> str:
        pending = f"; pending: {' '.join(self.pending)}" if self.pending else ""
        return f"[steady.proxmox: safeguard; power: {self.power}{pending}]"
