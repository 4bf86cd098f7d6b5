"""Looks, after a guest has been made, for others that were given its name meanwhile."""

from __future__ import annotations

import time
from contextlib import suppress

from .._model.guest import Guest
from .._model.guest_types import TYPES
from .client import Offline
from .guests import BEING_MADE, Guests, Invisible, same_name
from .listings import Listings, Row

SET_ASIDE = "duplicate-"  # and its id: the name of a guest that is about to be removed, or to take its name back


class Namesakes:
    """Made before the guest is, from the list that showed its name to be free. Only newcomers are looked at later."""

    def __init__(self, listings: Listings, guests: Guests, name: str) -> None:
        self._listings, self._guests, self._name = listings, guests, name
        self._others = {row.vmid for row in listings.live() if self._is_settled_otherwise(row)}

    def _is_settled_otherwise(self, row: Row) -> bool:
        return not (row.lock in BEING_MADE or same_name(row.name, self._name) or row.name.startswith(SET_ASIDE))

    def first_besides(self, own: Guest) -> Guest | None:
        """One that is still being made does not count: its maker is yet to look, and will see `own`."""
        since = time.monotonic()
        new = [row for row in self._listings.resources(since) if row.vmid not in self._others]
        places = {(own.node, own.type.api), *((row.node, row.type) for row in new)}
        live = {row.vmid: row for place in sorted(places) for row in self._listings.on_node(*place, since)}
        on_their_way = [row for row in new if row.vmid not in live]
        for row in sorted([*on_their_way, *(row for row in live.values() if same_name(row.name, self._name))]):
            if row.vmid != own.vmid:
                with suppress(Invisible, Offline):
                    guest = self._guests.by_vmid(row.vmid, TYPES[row.type], row.node)
                    if guest and same_name(guest.name or "", self._name) and guest.lock not in BEING_MADE:
                        return guest
        return None
