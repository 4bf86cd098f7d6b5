"""The lines of a description that say which build a guest has, and how far its rebuild has got.

They are no part of the description that is declared, shown or exported.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from .descriptions import BUILD, FORMER_BUILDS, REBUILDING, SYSTEM_DISKS, marks_in, with_marks
from .drives import DISK, FIRMWARE_SLOTS, Drive
from .errors import Refusal
from .guest import Guest
from .seeds import mark_of


@dataclass(frozen=True)
class Progress:
    """The state of a rebuild: all that a later run needs to finish it, or to abandon it."""

    vmid: int | None  # the guest that is being rebuilt; a clone inherits the line, but not the work
    node: str
    build: str = ""  # empty once all that is left to do is the start
    source: str = ""
    stops: Mapping[str, str] = field(default_factory=dict)  # by slot, the unusedN in which its new volume waits
    drives: Mapping[str, str] = field(default_factory=dict)  # by slot, the value that it will get
    spare: int | None = None  # the vmid of the temporary guest that supplies the new volumes
    restart: bool = False  # the rebuild has shut the guest down
    swapping: bool = False  # the swap of the disks has begun, so the rebuild can no longer be abandoned
    replaced: Mapping[str, str] = field(default_factory=dict)  # the former volumes, by slot
    application: bool = False  # the swap also takes settings from the spare guest, which is kept until then

    def __post_init__(self) -> None:
        """Raise ValueError for an inconsistent line. Anyone can edit it, and abandoning destroys what `stops` names."""
        is_consistent = self.stops.keys() == self.drives.keys() >= self.replaced.keys()
        if not (is_consistent and all(slot.startswith("unused") for slot in self.stops.values())):
            raise ValueError


@dataclass(frozen=True)
class Builds:
    """Everything that a guest's description records about its builds."""

    label: str | None = None  # the build that the guest has
    former: Mapping[str, str | None] = field(default_factory=dict)  # the build of each system volume in a snapshot
    progress: Progress | None = None
    supplied: Mapping[str, int] = field(default_factory=dict)  # the sizes of the build's further disks, by slot

    @classmethod
    def of(cls, guest: Guest) -> Builds:
        """Read the guest's description. Raise Refusal if one of the lines has been edited and cannot be parsed."""
        lines = dict(marks_in(guest.values.get("description")))
        try:
            former, noted = (_mapping(lines.get(name)) for name in (FORMER_BUILDS, REBUILDING))
            supplied = {slot: int(size) for slot, size in _mapping(lines.get(SYSTEM_DISKS)).items()}
            progress = Progress(**noted) if noted and noted["vmid"] == guest.vmid else None
        except (AttributeError, KeyError, TypeError, ValueError):
            raise Refusal(
                f"a line of its description that starts with [steady.proxmox {REBUILDING}, [steady.proxmox "
                f"{SYSTEM_DISKS} or [steady.proxmox {FORMER_BUILDS} has been edited, and cannot be read. "
                "Restore or delete it."
            ) from None
        return cls(label_in(guest.values.get("description")), former, progress, supplied)

    @property
    def on_disks(self) -> str | None:
        """Return the build that the disks hold. During the swap that is already the new one, unlike the label."""
        return self.progress.build if self.progress and self.progress.swapping else self.label

    def written_into(self, description: str | None) -> str | None:
        """Return the description with its build lines replaced by these. Its other lines are kept."""
        lines = {
            BUILD: self.label,
            FORMER_BUILDS: json.dumps(self.former, sort_keys=True) if self.former else None,
            SYSTEM_DISKS: json.dumps(self.supplied, sort_keys=True) if self.supplied else None,
            REBUILDING: json.dumps(asdict(self.progress)) if self.progress else None,
        }
        notes = [mark for mark in marks_in(description) if mark[0] not in lines]
        return with_marks(description, [*((name, text) for name, text in lines.items() if text), *notes])


def label_in(description: str | None) -> str | None:
    """Return the build label in a description, or None."""
    return dict(marks_in(description)).get(BUILD, "").strip() or None


def known_build(guest: Guest) -> str | None:
    """Return the build of the guest's system disk, or None if that is unknown.

    A rollback in Proxmox's own interface brings back a former disk and keeps the label, which then says nothing.
    """
    builds = Builds.of(guest)
    is_former = any(builds.former.get(each.volume, builds.label) != builds.label for each in system_disks(guest)[:1])
    return None if is_former and not (builds.progress and builds.progress.swapping) else builds.on_disks


def system_disks(guest: Guest) -> list[Drive]:
    """Return the disks that can hold a system, starting with the boot disk."""
    disks = {
        drive.slot: drive
        for drive in guest.drives()
        if drive.kind == DISK and not (drive.unused or drive.slot in FIRMWARE_SLOTS or mark_of(drive))
    }
    return [disks[slot] for slot in dict.fromkeys(("rootfs", *guest.boot_devices(), *disks)) if slot in disks]


def further_disks(guest: Guest) -> dict[str, int]:
    """Return the size of each disk besides the boot disk, by slot."""
    return {drive.slot: drive.size or 0 for drive in system_disks(guest)[1:]}


def _mapping(text: str | None) -> dict[str, Any]:
    return dict(json.loads(text or "{}"))
