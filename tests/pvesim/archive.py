"""What a backup holds."""

from __future__ import annotations

from dataclasses import dataclass

from .firewall import Firewall


@dataclass(frozen=True)
class SavedDisk:
    storage: str  # empty for a host device
    format: str
    size: int
    content: str


@dataclass(frozen=True)
class Archive:
    kind: str  # qemu or lxc
    ctime: int
    values: dict[str, str]
    raw_lxc: tuple[tuple[str, str], ...]
    disks: dict[str, SavedDisk]  # by slot
    firewall: Firewall | None
    notes: str = ""
    protected: bool = False
    verification: str = ""  # ok or failed, as a Backup Server lists it (PBSPlugin.pm: list_volumes)
    key: str = ""  # the fingerprint of the key that a Backup Server's snapshot is encrypted with
    unfinished: bool = False  # a Backup Server lists a snapshot from its first byte on
