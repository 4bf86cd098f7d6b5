"""Detection of another guest that was given the same name while a guest was being created."""

from __future__ import annotations

import time
from contextlib import suppress

from .._model.guest import Guest
from .._model.guest_types import TYPES
from .client import Offline
from .guests import CREATION_LOCKS, Guests, Invisible, same_name
from .listings import Listings, Row

SET_ASIDE = "duplicate-"  # with the vmid, the temporary name of a guest that will be removed or get its name back


class Namesakes:
    """Finds guests that take a name during a creation.

    Construct it before the guest is created. It remembers the guests that have other names, and skips them later.
    """

    def __init__(self, listings: Listings, guests: Guests, name: str) -> None:
        self._listings, self._guests, self._name = listings, guests, name
        self._others = {row.vmid for row in listings.live() if self._has_another_name(row)}

    def _has_another_name(self, row: Row) -> bool:
        return not (row.lock in CREATION_LOCKS or same_name(row.name, self._name) or row.name.startswith(SET_ASIDE))

    def first_besides(self, own: Guest) -> Guest | None:
        """Return the guest with the lowest vmid that has the name, other than `own`, or None.

        A guest that is still being created does not count: the run that creates it will check later, and see `own`.
        """
        since = time.monotonic()
        new = [row for row in self._listings.resources(since) if row.vmid not in self._others]
        places = {(own.node, own.type.api), *((row.node, row.type) for row in new)}
        live = {row.vmid: row for place in sorted(places) for row in self._listings.on_node(*place, since)}
        unlisted = [row for row in new if row.vmid not in live]
        for row in sorted([*unlisted, *(row for row in live.values() if same_name(row.name, self._name))]):
            if row.vmid != own.vmid:
                with suppress(Invisible, Offline):
                    guest = self._guests.by_vmid(row.vmid, TYPES[row.type], row.node)
                    if guest and same_name(guest.name or "", self._name) and guest.lock not in CREATION_LOCKS:
                        return guest
        return None
