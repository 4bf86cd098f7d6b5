"""VMs and containers: the same machinery, different tables."""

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
    """`net` for `net3`; a key without a number is its own family."""
    match = _NUMBERED.fullmatch(key)
    return match[1] if match else key


@lru_cache(maxsize=4096)
def natural(key: str) -> tuple[str, int, str]:
    """A sort key that puts scsi2 before scsi10."""
    return family(key), len(key), key


def row(table: Mapping[str, Field], key: str) -> Field | None:
    match = _NUMBERED.fullmatch(key)
    numbered = table.get(f"{match[1]}[n]") if match else None
    if match and numbered:
        return numbered if int(match[2]) < numbered.count else None
    return None if key.endswith("[n]") else table.get(key)


def spans(table: Mapping[str, Field]) -> dict[str, str]:
    """Each row's keys as people read them: `net0 to net31`."""
    return {
        name: f"{name[:-3]}0 to {name[:-3]}{field.count - 1}" if field.count else name for name, field in table.items()
    }


@dataclass(frozen=True, eq=False, repr=False)
class GuestType:
    name: str  # as users write it
    api: str
    noun: str
    command: str
    name_key: str
    mac_option: str
    settings: Mapping[str, Field]
    slots: Mapping[str, Field]

    def is_slot(self, key: str) -> bool:
        return _rows(self, key)[1] is not None

    def field(self, key: str) -> Field:
        setting, slot = _rows(self, key)
        return setting or slot or UNKNOWN

    def record(self, key: str) -> Record:
        kind = self.field(key).kind
        return kind if isinstance(kind, Record) else _NO_RECORD


@lru_cache(maxsize=4096)
def _rows(guest_type: GuestType, key: str) -> tuple[Field | None, Field | None]:
    return row(guest_type.settings, key), row(guest_type.slots, key)


VM = GuestType("vm", "qemu", "VM", "qm", "name", "macaddr", VM_KEYS, VM_SLOTS)
CT = GuestType("ct", "lxc", "container", "pct", "hostname", "hwaddr", CT_KEYS, CT_SLOTS)
TYPES = {"vm": VM, "qemu": VM, "ct": CT, "lxc": CT}
