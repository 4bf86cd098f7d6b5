"""The content of a slot such as scsi0 or mp1: a disk, a CD-ROM, a cloud-init drive or a host path."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from .disk_keys import VOLUME
from .ownership import UNKNOWN, owner_by_name, without_base
from .records import Parts
from .sizes import GIB, label_size, read_size, show_size
from .values import NEW

DISK, CDROM, CLOUDINIT, DEVICE = "disk", "CD-ROM", "cloud-init drive", "host path"
FIRMWARE_SLOTS = ("efidisk0", "tpmstate0")
_NOT_OPTIONS = (VOLUME, "size", "format", "media", "import-from")
_CLOUDINIT = re.compile(r"(?:[:/](?:vm-\d+-)?|\)-)cloudinit(\.(raw|qcow2?|qed|vmdk|cloop))?$")
_EXTENSION = re.compile(r"\.(qcow2|vmdk)$")
_REQUEST = re.compile(r"[^:]+:(\d+(?:\.\d+)?)")
_PREDICTED = re.compile(r"\(new:\w+\)")


def predicted_volume(storage: str, label: str, image_format: str | None, cloudinit: bool = False) -> str:
    """Return a placeholder for a volume that Proxmox is yet to name. `label` makes it unique within the guest."""
    suffix = f".{image_format}" if image_format and image_format != "raw" else ""
    return f"{storage}:(new:{label}){'-cloudinit' if cloudinit else ''}{suffix}"


@lru_cache(maxsize=256)
def _kind(volume: str, media: str | None) -> str:
    if _CLOUDINIT.search(volume) and _storage(volume):
        return CLOUDINIT
    if media == "cdrom" or volume in ("none", "cdrom"):
        return CDROM
    return DISK if _storage(volume) else DEVICE


def _storage(volume: str) -> str | None:
    return volume.partition(":")[0] if ":" in volume and not volume.startswith("/") else None


@dataclass(frozen=True)
class Drive:
    """One slot of a guest, with the parsed sub-options of its value."""

    slot: str
    parts: Parts
    owners: Mapping[str, int] = field(default_factory=dict, compare=False, repr=False)  # see Guest.owners

    @property
    def volume(self) -> str:
        """Return the volume id, such as `local-lvm:vm-100-disk-0`, or else the host path, `none` or `cdrom`."""
        return self.parts.get(VOLUME, "")

    @property
    def kind(self) -> str:
        """Return DISK, CDROM, CLOUDINIT or DEVICE."""
        return _kind(self.volume, self.parts.get("media"))

    @property
    def storage(self) -> str | None:
        """Return the name of the volume's storage, or None for a host path or an empty CD-ROM."""
        return _storage(self.volume)

    @property
    def format(self) -> str:
        """Return the image format that the volume's name shows: qcow2, vmdk or else raw."""
        match = _EXTENSION.search(self.volume)
        return match[1] if match else "raw"

    @property
    def size(self) -> int | None:
        """Return the size in bytes that the config states, which may be stale. None for anything but a data disk."""
        if self.kind != DISK or self.slot in FIRMWARE_SLOTS:
            return None
        return label_size(self.parts.get("size")) if self.requested_size is None else self.requested_size

    @property
    def requested_size(self) -> int | None:
        """Return the size in a container's pending `STORAGE:SIZE`, which is allocated only when it is applied."""
        request = _REQUEST.fullmatch(self.volume)
        return read_size(request[1], GIB) if request else None

    @property
    def options(self) -> Parts:
        """Return the sub-options that configure the drive, without those that describe its volume."""
        return {name: value for name, value in self.parts.items() if name not in _NOT_OPTIONS}

    @property
    def unused(self) -> bool:
        """Tell whether the volume is detached, in a slot `unusedN`."""
        return self.slot.startswith("unused")

    @property
    def predicted(self) -> bool:
        """Tell whether the volume is a placeholder from `predicted_volume`."""
        return bool(_PREDICTED.search(self.volume))

    @property
    def linked(self) -> bool:
        """Tell whether the name shows a base image, which ties the volume to its storage."""
        return without_base(self.volume) != self.volume

    @property
    def owner(self) -> int | None:
        """Return the vmid that owns the volume, or None if the name is ambiguous and the storage was not asked."""
        return self.owners.get(self.volume, owner_by_name(self.volume))

    def owned_by(self, vmid: int | None) -> bool:
        """Tell whether that guest owns the volume. An unknown owner counts, so that a plan shows the worst case."""
        is_own = self.owner == UNKNOWN or (vmid is not None and self.owner == vmid)
        return self.kind in (DISK, CLOUDINIT) and (self.predicted or is_own)

    @staticmethod
    def named(volume: str) -> str:
        """Return a volume's name for display, with `(new)` for a placeholder."""
        return f"{volume.partition(':')[0]}:{NEW}" if _PREDICTED.search(volume) else volume

    def __str__(self) -> str:
        name = self.named(self.volume) + (", cloud-init" if self.predicted and self.kind == CLOUDINIT else "")
        return f"{name}, {show_size(self.size)}" if self.size else name
