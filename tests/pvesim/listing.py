"""The cache behind /cluster/resources, which is why names and power states there lag."""

from __future__ import annotations

import time
from collections.abc import Iterable
from typing import Any

from .guest import Guest, is_volume_key, volume_of
from .schema.fields import split_list
from .schema.formats import GIB, MIB, parse_size
from .storage import CAPACITY, Storages
from .switches import Switches

EXPIRY_SECONDS = 300
NODE_CPUS = 8
LEFT_BY_EXT4 = 0.95  # about; the file system's size is reported, and its overhead varies


def _disk_space(guest: Guest, storages: Storages) -> int:
    """A label, except for a running container (Drive.pm: bootdisk_size; LXC.pm: vmstatus)."""
    values = guest.config.values
    if guest.kind == "qemu":
        order = split_list(guest.parse("boot", values.get("boot", "")).get("order", values.get("bootdisk", "")))
        disks = (slot for slot in order if slot in values and is_volume_key(slot))
        slot = next((slot for slot in disks if "media=cdrom" not in values[slot]), "")
        return parse_size(guest.parse(slot, values[slot]).get("size", "0")) if slot else 0
    if guest.running and (root := storages.find(guest.node, volume_of(values.get("rootfs", "")))):
        return int(root.size * LEFT_BY_EXT4) if root.format == "raw" else root.size or CAPACITY
    return parse_size(guest.parse("rootfs", values.get("rootfs", "")).get("size", "0")) or 4 * GIB


def measure(guest: Guest, storages: Storages) -> dict[str, Any]:
    """What the status daemon reports about a guest (QemuServer.pm and LXC.pm: vmstatus)."""
    values = guest.config.values
    memory = int(values.get("memory", "512").rpartition("=")[2])
    cores = int(values.get("cores", 1 if guest.kind == "qemu" else NODE_CPUS)) * int(values.get("sockets", 1))
    return {
        "name": guest.name,
        "status": guest.status,
        "template": int(guest.is_template),
        "maxcpu": int(values.get("vcpus", min(cores, NODE_CPUS) if guest.kind == "qemu" else cores)),
        "maxmem": memory * MIB,
        "maxdisk": _disk_space(guest, storages),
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

    def refresh(self, guests: Iterable[Guest], storages: Storages) -> None:
        """Here a VM's status is its `qmpstatus` (vm-power.txt)."""
        self._refreshed = time.monotonic()
        self._rows.update(
            (guest.vmid, (self._refreshed, {**measure(guest, storages), "status": guest.qmpstatus})) for guest in guests
        )

    def row(self, guest: Guest, node_is_up: bool) -> dict[str, Any]:
        measured, row = self._rows.get(guest.vmid, (0.0, {}))
        expired = not node_is_up and time.monotonic() - measured > EXPIRY_SECONDS * self._switches.time_scale
        return row if row and not expired else {"status": "unknown"}
