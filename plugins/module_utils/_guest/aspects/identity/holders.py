"""Finds the guests that hold an address. Proxmox has no index of addresses, so each guest's config is read."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from ...._api.listings import Row
from ...._model.errors import Failure
from ...._model.guest import Guest
from ...._model.guest_types import TYPES
from ...._model.network_identity import Address, addresses_of
from ...cluster import Cluster


class Holder(NamedTuple):
    """A guest that has a static address or a MAC address."""

    vmid: int
    name: str
    label: str  # such as `vm web (101)`


class Holders:
    """The cluster's guests by address. They are read once for all hosts of a task."""

    def __init__(self, cluster: Cluster) -> None:
        self._found = cluster.shared.get("addresses", lambda: _read_guests(cluster), since=-math.inf)

    def of(self, address: Address) -> list[Holder]:
        """Return the guests that have the address. Templates do not count."""
        return [Holder(*each) for each in self._found["holders"].get(str(address), ())]

    @property
    def unread(self) -> list[int]:
        """Return the vmids of the guests that could not be read, as when their node is offline."""
        return list(self._found["unread"])


def _read_guests(cluster: Cluster) -> dict[str, Any]:
    holders: dict[str, list[Holder]] = {}
    unread = []
    for row in (row for row in cluster.listings.resources() if not row.template):
        try:
            guest = read_listed(cluster, row)
        except Failure:
            unread.append(row.vmid)
            continue
        for address in addresses_of(guest):
            holders.setdefault(str(address), []).append(Holder(row.vmid, (guest and guest.name) or "", str(guest)))
    return {"holders": holders, "unread": unread}


def read_listed(cluster: Cluster, row: Row) -> Guest | None:
    """Return a listed guest, even if it has moved since, or None if it is gone. Fail if its node is offline."""
    if not cluster.nodes().get(row.node):
        raise Failure(f"{row.node} is offline.")
    return cluster.guests.if_there(TYPES[row.type], row.vmid, row.node) or cluster.guests.by_vmid(row.vmid)
