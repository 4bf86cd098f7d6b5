"""Choosing the vmid of a new guest. Proxmox cannot reserve one, so a choice can lose a race and be repeated."""

from __future__ import annotations

import random
import time
from collections.abc import Iterable
from itertools import islice

from .._model.errors import Refusal, some
from .client import Client
from .errors import ApiError
from .listings import Listings
from .shared import Shared

_LOWER, _UPPER = 100, 1_000_000  # Proxmox's defaults; the upper one is exclusive


class Vmids:
    """Picks free vmids. `span` is the user's range, which overrides the datacenter's.

    The `excluded` ids are free, but never picked.
    """

    def __init__(
        self,
        client: Client,
        shared: Shared,
        listings: Listings,
        span: tuple[int, int] | None,
        excluded: Iterable[int] = (),
    ) -> None:
        self._excluded = set(excluded)
        self._client, self._shared, self._listings, self._span = client, shared, listings, span

    def require_one(self) -> None:
        """Raise Refusal if the range has no free id."""
        if self._span:
            self.pick()
        else:
            self._shared.get("a free id", self._next)

    def pick(self, races_lost: int = 0) -> int:
        """Return the lowest free id. After a lost race, pick among the lowest few, so that the losers spread out."""
        span = self._span or (self._shared.get("next-id", self._datacenter_span) if races_lost else None)
        if span:
            return self._within(span[0], span[1], races_lost)
        lowest = self._next()  # the only id that is sure to be inside a range that this login cannot read
        if lowest not in self._excluded:
            return lowest
        first, last = self._shared.get("next-id", self._datacenter_span) or (lowest, lowest + _UPPER)
        return self._within(first, last, races_lost)

    def pick_from_top(self) -> int:
        """Return a high id for a temporary guest, out of the way of declared ids, which are mostly low."""
        first, last = self._span or self._shared.get("next-id", self._datacenter_span) or (_LOWER, _UPPER - 1)
        return self._within(first, last, races_lost=2, from_top=True)

    def _next(self) -> int:
        try:
            return int(self._client.get("cluster/nextid"))
        except ApiError as error:
            if "any free VMID" not in str(error):
                raise
            raise Refusal(
                f"every id of the datacenter's range is in use ({str(error).strip()}). "
                "Widen its option Next Free VMID Range, or give vmid or vmid_range."
            ) from None

    def _within(self, first: int, last: int, races_lost: int, from_top: bool = False) -> int:
        """Return a free id from `first` to `last`. Raise Refusal if there is none."""
        listings = self._listings
        since = time.monotonic() if races_lost else None
        ids = range(last, first - 1, -1) if from_top else range(first, last + 1)
        tried = None
        # A failed clone frees its id again, so the range is full only if a second look shows the same guests.
        while (used := {row.vmid for row in listings.resources(since) if first <= row.vmid <= last}) != tried:
            taken = used | self._excluded
            candidates = (vmid for vmid in ids if vmid not in taken)
            while batch := list(islice(candidates, min(4**races_lost, 64))):
                random.SystemRandom().shuffle(batch)
                free = next((vmid for vmid in batch if listings.is_free(vmid)), None)  # the list lacks hidden guests
                if free:
                    return free
            since, tried = time.monotonic(), used
        whose = "vmid_range" if self._span else "the datacenter's Next Free VMID Range"
        excluded = sorted(vmid for vmid in self._excluded if first <= vmid <= last)
        rest = f", or still has a former guest's jobs, backups or permissions ({some(excluded)})" if excluded else ""
        raise Refusal(f"{whose}: every id from {first} to {last} is in use{rest}. Widen the range.")

    def _datacenter_span(self) -> tuple[int, int] | None:
        """Return the datacenter's range, or None without Sys.Audit, where Proxmox hides whether there is one."""
        if "Sys.Audit" not in (self._client.get_if_visible("access/permissions", path="/") or {}).get("/", {}):
            return None
        bounds = self._client.get("cluster/options").get("next-id") or {}
        return int(bounds.get("lower", _LOWER)), int(bounds.get("upper", _UPPER)) - 1
