"""The two types of guest, VM and container, which share all code and differ in their tables of keys."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

from .ct_keys import CT_KEYS
from .disk_keys import CT_SLOTS, VM_SLOTS
from .records import UNKNOWN, Field, Record
from .vm_keys import VM_KEYS

_NO_RECORD = Record({})
_NUMBERED = re.compile(r"([a-z]+)(0|[1-9][0-9]{0,8})")


@lru_cache(maxsize=4096)
def family(key: str) -> str:
    """Return a key without its number: `net` for `net3`, and `cores` for `cores`."""
    match = _NUMBERED.fullmatch(key)
    return match[1] if match else key


@lru_cache(maxsize=4096)
def natural(key: str) -> tuple[str, int, str]:
    """Return a sort key that puts scsi2 before scsi10."""
    return family(key), len(key), key


def row(table: Mapping[str, Field], key: str) -> Field | None:
    """Return the table's field for a key, or None. `net3` finds the row `net[n]` if its number is in range."""
    match = _NUMBERED.fullmatch(key)
    numbered = table.get(f"{match[1]}[n]") if match else None
    if match and numbered:
        return numbered if int(match[2]) < numbered.count else None
    return None if key.endswith("[n]") else table.get(key)


def spans(table: Mapping[str, Field]) -> dict[str, str]:
    """Return each row's keys for display, such as `net0 to net31` for `net[n]`."""
    return {
        name: f"{name[:-3]}0 to {name[:-3]}{field.count - 1}" if field.count else name for name, field in table.items()
    }


@dataclass(frozen=True, eq=False, repr=False)
class GuestType:
    """The names and tables that distinguish VMs from containers. VM and CT are its only instances."""

    name: str  # as users write it
    api: str  # as API paths have it
    noun: str  # as messages have it
    command: str  # the command-line tool on a node
    name_key: str  # the setting that holds the guest's name
    mac_option: str  # the sub-option that holds a NIC's MAC address
    settings: Mapping[str, Field]
    slots: Mapping[str, Field]

    def is_slot(self, key: str) -> bool:
        """Tell whether the key holds a drive, as `scsi0` or `rootfs` does."""
        return _rows(self, key)[1] is not None

    def field(self, key: str) -> Field:
        """Return the field of a setting or slot, or UNKNOWN for a key that the tables lack."""
        setting, slot = _rows(self, key)
        return setting or slot or UNKNOWN

    def record(self, key: str) -> Record:
        """Return the parser of the key's sub-options. It knows none if the key has a plain value."""
        kind = self.field(key).kind
        return kind if isinstance(kind, Record) else _NO_RECORD


@lru_cache(maxsize=4096)
def _rows(guest_type: GuestType, key: str) -> tuple[Field | None, Field | None]:
    return row(guest_type.settings, key), row(guest_type.slots, key)


VM = GuestType("vm", "qemu", "VM", "qm", "name", "macaddr", VM_KEYS, VM_SLOTS)
CT = GuestType("ct", "lxc", "container", "pct", "hostname", "hwaddr", CT_KEYS, CT_SLOTS)
TYPES = {"vm": VM, "qemu": VM, "ct": CT, "lxc": CT}
