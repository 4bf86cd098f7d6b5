"""What a slot holds."""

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
    """A stand-in for a name that the server will choose; `label` tells a guest's stand-ins apart."""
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
    slot: str
    parts: Parts
    owners: Mapping[str, int] = field(default_factory=dict, compare=False, repr=False)  # see Guest.owners

    @property
    def volume(self) -> str:
        return self.parts.get(VOLUME, "")

    @property
    def kind(self) -> str:
        return _kind(self.volume, self.parts.get("media"))

    @property
    def storage(self) -> str | None:
        return _storage(self.volume)

    @property
    def format(self) -> str:
        match = _EXTENSION.search(self.volume)
        return match[1] if match else "raw"

    @property
    def size(self) -> int | None:
        """The label, which may be stale. Only a data disk has a size that matters."""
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
        return {name: value for name, value in self.parts.items() if name not in _NOT_OPTIONS}

    @property
    def unused(self) -> bool:
        return self.slot.startswith("unused")

    @property
    def predicted(self) -> bool:
        return bool(_PREDICTED.search(self.volume))

    @property
    def linked(self) -> bool:
        """Whether the name shows a base image, which ties the volume to its storage."""
        return without_base(self.volume) != self.volume

    @property
    def owner(self) -> int | None:
        """None while the name leaves doubt, and the storage has not been asked."""
        return self.owners.get(self.volume, owner_by_name(self.volume))

    def owned_by(self, vmid: int | None) -> bool:
        """One whose owner is unknown counts, so that a plan shows the worst that can happen."""
        is_own = self.owner == UNKNOWN or (vmid is not None and self.owner == vmid)
        return self.kind in (DISK, CLOUDINIT) and (self.predicted or is_own)

    @staticmethod
    def named(volume: str) -> str:
        """As people are shown it."""
        return f"{volume.partition(':')[0]}:{NEW}" if _PREDICTED.search(volume) else volume

    def __str__(self) -> str:
        name = self.named(self.volume) + (", cloud-init" if self.predicted and self.kind == CLOUDINIT else "")
        return f"{name}, {show_size(self.size)}" if self.size else name
