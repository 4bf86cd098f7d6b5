"""Picks the id of a new guest. Nothing reserves one, so a pick can lose a race and is then made again."""

from __future__ import annotations

import random
import time
from itertools import islice

from .._model.errors import Refusal
from .client import Client
from .listings import Listings


def free_vmid(client: Client, listings: Listings, span: tuple[int, int] | None, races_lost: int = 0) -> int:
    """The lowest free id; after a lost race one of the lowest few, so that the losers do not meet again."""
    if span is None and not races_lost:
        return int(client.get("cluster/nextid"))
    first, last = span or _datacenter_span(client)
    since, tried = time.monotonic() if races_lost else None, None
    # A failed clone frees its id again, so the range is full only if a second look shows the same guests.
    while (used := {row.vmid for row in listings.resources(since) if first <= row.vmid <= last}) != tried:
        candidates = (vmid for vmid in range(first, last + 1) if vmid not in used)
        while batch := list(islice(candidates, min(4**races_lost, 64))):
            random.SystemRandom().shuffle(batch)
            free = next((vmid for vmid in batch if listings.is_free(vmid)), None)  # the list lacks hidden guests
            if free:
                return free
        since, tried = time.monotonic(), used
    raise Refusal(f"vmid_range: every id from {first} to {last} is in use. Widen the range.")


def _datacenter_span(client: Client) -> tuple[int, int]:
    bounds = (client.get_if_visible("cluster/options") or {}).get("next-id") or {}
    return int(bounds.get("lower", 100)), int(bounds.get("upper", 1_000_000)) - 1
