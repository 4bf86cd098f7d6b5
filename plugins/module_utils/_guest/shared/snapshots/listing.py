"""Reading a guest's snapshots, and recognising the safeguard's snapshot among them."""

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

Listing = dict[str, dict[str, Any]]  # by snapshot name; plain data, since check mode passes it between tasks


def row(description: str = "", time: int = 0, parent: str = "", unfinished: bool = False) -> dict[str, Any]:
    """Return one entry of a Listing."""
    return {"description": description.rstrip(), "time": time, "parent": parent, "unfinished": unfinished}


def read_listing(cluster: Cluster, guest: Guest) -> Listing:
    """Read the guest's snapshots from the cluster. A guest that does not exist has none."""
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
    """Return the guest's snapshots as the operations planned so far leave them."""
    return draft.related(SNAPSHOTS, lambda guest: read_listing(draft.cluster, guest))


def is_broken(draft: Draft, name: str) -> bool:
    """Return whether the snapshot is unfinished and no task is working on it.

    Such a task locks the guest. The digest shows whether one has done so since the config was read.
    """
    guest = draft.guest
    if not listing(draft)[name]["unfinished"] or guest.lock:
        return False
    return any(each.get("digest") == guest.digest for each in draft.cluster.read(f"{real_path(guest)}/snapshot"))


def is_reserved(guest: Guest, name: str) -> bool:
    """Return whether Proxmox reserves that snapshot name for this type of guest."""
    return name == "current" or (name.lower() == "pending" if guest.type is VM else name == "vzdump")


@dataclass(frozen=True)
class Mark:
    """The description of the safeguard's snapshot.

    It proves that the snapshot is ours, and records what no snapshot holds: the power and the pending keys.
    """

    power: str
    pending: tuple[str, ...] = ()

    @classmethod
    def among(cls, snapshots: Listing) -> Mark | None:
        """Return the mark of the safeguard's snapshot, or None if there is no such snapshot of ours."""
        match = _MARK.search(snapshots[SAFEGUARD]["description"]) if SAFEGUARD in snapshots else None
        return cls(match[1], tuple((match[2] or "").split())) if match else None

    def __str__(self) -> str:
        pending = f"; pending: {' '.join(self.pending)}" if self.pending else ""
        return f"[steady.proxmox: safeguard; power: {self.power}{pending}]"
