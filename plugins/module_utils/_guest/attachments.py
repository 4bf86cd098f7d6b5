"""Finds the other guests that have a volume attached.

Only their configs tell, so the hosts of a task share one read of each node's guests.
"""

from __future__ import annotations

import time
from collections.abc import Iterable
from functools import cached_property, partial
from typing import Any, Callable

from .._api.client import Offline
from .._api.errors import Forbidden, Missing, NodeDown, ReplyLost
from .._api.guests import Invisible
from .._api.listings import Row
from .._api.shared import MAX_AGE
from .._model.drives import DEVICE, Drive
from .._model.guest import Guest
from .._model.guest_types import TYPES
from .._model.ownership import short_name, without_base
from .cluster import Cluster

_LAST_ATTACHED = "last attached"


def note_attached(cluster: Cluster) -> None:
    """Record that a volume was just attached, so that all hosts of the task read the configs again."""
    cluster.shared.get(_LAST_ATTACHED, time.monotonic, since=time.monotonic())


class Attachments:
    """Answers one plan's questions about who uses a volume."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._by_node: dict[str, Any] = {}

    @property
    def unread_nodes(self) -> list[str]:
        """Return the nodes that were asked about, and whose guests could not be read."""
        return sorted(node for node, attached in self._by_node.items() if attached is None)

    @cached_property
    def _since(self) -> float:
        return max(time.monotonic() - MAX_AGE, self._cluster.shared.get(_LAST_ATTACHED, float, since=0))

    def users(self, volume: str, guest: Guest) -> list[tuple[Guest, str]]:
        """Return each other guest that has the volume attached, with the slot.

        A local volume is looked for only on the guest's node, since its name means another volume elsewhere.
        """
        return self._holders(volume, guest, lambda held: _is_same_volume(held, volume))

    def linked_clones(self, base: str, template: Guest) -> list[Guest]:
        """Return the guests with a volume named after that base. Proxmox detects linked clones the same way."""
        holders = self._holders(base, template, lambda held: held.startswith(f"{base}/"))
        return list({clone.vmid: clone for clone, _ in holders}.values())

    def _holders(self, volume: str, guest: Guest, matches: Callable[[str], bool]) -> list[tuple[Guest, str]]:
        cluster = self._cluster
        nodes = {row.node for row in cluster.listings.resources(self._since) if row.vmid != guest.vmid}
        if nodes - {guest.node}:
            storage = cluster.storages(guest.node).get(volume.partition(":")[0])
            nodes &= {guest.node} if storage and not storage.shared else nodes
        seen = {vmid for node in sorted(nodes) for vmid, held in self._attached_on(node, guest) or () if matches(held)}
        # The shared list may be some seconds old. Read each user again, in case the volume was detached since.
        found = filter(None, (cluster.guests.by_vmid(vmid) for vmid in sorted(seen - {guest.vmid})))
        return [(user, drive.slot) for user in found for drive in _attached(user) if matches(drive.volume)]

    def _attached_on(self, node: str, asker: Guest) -> Any:
        if node not in self._by_node:
            load = partial(self._load, node, asker)
            self._by_node[node] = self._cluster.shared.get(f"attachments on {node}", load, self._since)
        return self._by_node[node]

    def _load(self, node: str, asker: Guest) -> list[tuple[int | None, str]] | None:
        cluster = self._cluster
        if node != asker.node and not cluster.nodes().get(node):
            return None
        rows = [row for row in cluster.listings.resources(self._since) if row.node == node]
        try:
            guests = [self._read(row) for row in rows]
        except (NodeDown, Offline):
            return None
        return [(guest.vmid, drive.volume) for guest in guests if guest for drive in _attached(guest)]

    def _read(self, row: Row) -> Guest | None:
        guests = self._cluster.guests
        try:
            return guests.read(TYPES[row.type], row.vmid, row.node, once=True)
        except NodeDown:
            raise
        except (Missing, Forbidden, ReplyLost):  # The guest may have been migrated or destroyed since it was listed.
            pass
        try:
            return guests.by_vmid(row.vmid)
        except Invisible:
            return None


def _attached(guest: Guest) -> Iterable[Drive]:
    return (drive for drive in guest.all_drives() if not drive.unused and (drive.storage or drive.kind == DEVICE))


def _is_same_volume(held: str, volume: str) -> bool:
    """Compare two volume names. `held` may also be a path, such as /dev/pve/vm-100-disk-1 or a folder in a dataset."""
    if held.startswith("/"):
        return short_name(volume) in held.split("/")
    return without_base(held) == without_base(volume)
