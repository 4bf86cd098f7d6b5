"""The cache behind /cluster/resources, which is why names and power states there lag."""

from __future__ import annotations

import time
from collections.abc import Iterable
from typing import Any

from .guest import Guest, is_volume_key
from .schema.formats import MIB, parse_size
from .switches import Switches

EXPIRY_SECONDS = 300


def measure(guest: Guest) -> dict[str, Any]:
    """What the status daemon reports about a guest."""
    values = guest.config.values
    memory = int(values.get("memory", "512").rpartition("=")[2])
    disks = (values[key] for key in sorted(values, reverse=True) if is_volume_key(key))
    label = next((disk.partition("size=")[2].partition(",")[0] for disk in disks if "media=cdrom" not in disk), "")
    return {
        "name": guest.name,
        "status": guest.status,
        "template": int(guest.is_template),
        "maxcpu": int(values.get("cores", 1)) * int(values.get("sockets", 1)),
        "maxmem": memory * MIB,
        "maxdisk": parse_size(label) if label else 0,
        "uptime": int(time.monotonic() - guest.started_at) if guest.running else 0,
        **dict.fromkeys(("cpu", "mem", "disk", "diskread", "diskwrite", "netin", "netout"), 0),
    }


class Listing:
    """Keyed by id alone and never cleaned, so a reused id shows its former guest."""

    def __init__(self, switches: Switches) -> None:
        self._switches = switches
        self._rows: dict[int, tuple[float, dict[str, Any]]] = {}
        self._refreshed = time.monotonic()

    def is_due(self) -> bool:
        return 0 < self._switches.listing_seconds <= time.monotonic() - self._refreshed

    def refresh(self, guests: Iterable[Guest]) -> None:
        """Here a VM's status is its `qmpstatus` (vm-power.txt)."""
        self._refreshed = time.monotonic()
        self._rows.update(
            (guest.vmid, (self._refreshed, {**measure(guest), "status": guest.qmpstatus})) for guest in guests
        )

    def row(self, guest: Guest, node_is_up: bool) -> dict[str, Any]:
        measured, row = self._rows.get(guest.vmid, (0.0, {}))
        expired = not node_is_up and time.monotonic() - measured > EXPIRY_SECONDS * self._switches.time_scale
        return row if row and not expired else {"status": "unknown"}
