"""A backup as its storage lists it, and what a restore that failed leaves behind."""

from __future__ import annotations

import re
import time
from dataclasses import dataclass, field

from .guest import Guest
from .guest_types import CT, VM, GuestType

_NAME = re.compile(r":backup/(?:.*/)?(?:vzdump-)?(qemu|lxc|vm|ct)[-/]([0-9]+)[-/]")  # a file, or a Backup Server's
# A file counts for a retention only under the name that Proxmox gave it. A Backup Server's snapshots all count.
_STANDARD_FILE = re.compile(r"/vzdump-\w+-[0-9]+-[0-9]{4}(_[0-9]{2}){2}-[0-9]{2}(_[0-9]{2}){2}\.(vma|tar|tgz)(\.\w+)?$")
_PLACEHOLDER = ("memory", "128")  # all that a VM's config holds while its disks are restored


@dataclass
class Entry:
    """A backup as its storage lists it."""

    volume: str
    time: int
    is_damaged: bool = False  # a Backup Server's verification of it has failed
    is_protected: bool = False  # pruning leaves it alone
    is_unfinished: bool = False  # a Backup Server lists a backup from its first byte on
    notes: str = ""
    nodes: list[str] = field(default_factory=list)  # the nodes that can read it

    @property
    def storage(self) -> str:
        """Return the name of the storage that holds it."""
        return self.volume.partition(":")[0]

    @property
    def is_prunable(self) -> bool:
        """Return whether a retention can delete it, which it cannot if it is protected or a renamed file."""
        is_renamed = "/vzdump-" in self.volume and not _STANDARD_FILE.search(self.volume)
        return not (self.is_protected or is_renamed)

    @property
    def flaw(self) -> str:
        """Return why it should not be restored, as words that follow its name, or empty text."""
        if self.is_unfinished:
            return "is unfinished"
        return "has failed its verification" if self.is_damaged else ""


def type_and_id(volume: str) -> tuple[GuestType | None, int | None]:
    """Return the type and the vmid of the guest that a backup is of, as far as the volume's name tells."""
    found = _NAME.search(volume)
    return (VM if found[1] in ("qemu", "vm") else CT, int(found[2])) if found else (None, None)


def show_time(seconds: float) -> str:
    """Return a moment in UTC, so that a plan reads the same on every controller."""
    return time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(seconds))


def is_empty_shell(guest: Guest) -> bool:
    """Tell whether the guest has neither settings nor volumes, as only an unfinished restore leaves it."""
    return guest.exists and all(item == _PLACEHOLDER or item[0] in ("lock", "meta") for item in guest.config.items())
