"""Sizes as people write them and as Proxmox prints them. Every unit is binary, as in Proxmox."""

from __future__ import annotations

import math
import re
from decimal import Decimal
from functools import lru_cache

from .errors import Refusal

KIB, MIB, GIB, TIB = (1024**power for power in range(1, 5))
_UNITS = {"T": TIB, "G": GIB, "M": MIB, "K": KIB}
_SIZE = re.compile(r"(\d{1,20}(?:\.\d{1,20})?|\.\d{1,20}) *(?:([KMGT])(?:i?B)?|(B))?", re.IGNORECASE | re.ASCII)


def read_size(given: object, bare_unit: int) -> int:
    """Return the bytes in `32G`, `32 GiB`, `1.5g` or a bare number of `bare_unit`. Refuse anything else."""
    match = _SIZE.fullmatch(str(given).strip())
    if not match:
        raise Refusal(f"{given!r} is not a size. Write the whole size with a unit, such as 512M, 32G or 1.5T.")
    unit = _UNITS[match[2].upper()] if match[2] else 1 if match[3] else bare_unit
    return math.ceil(Decimal(match[1]) * unit)


@lru_cache(maxsize=256)
def label_size(label: str | None) -> int | None:
    """Return the bytes in a volume's `size=`, or None if it is missing or malformed."""
    return read_size(label, 1) if label and _SIZE.fullmatch(label) else None


def show_size(size: int) -> str:
    """Format a number of bytes in the largest unit that divides it, such as `32G`."""
    for letter, unit in _UNITS.items():
        if size % unit == 0:
            return f"{size // unit}{letter}"
    return f"{size}B"


def round_up(size: int, step: int) -> int:
    """Round the size up to a multiple of `step`."""
    return -(-size // step) * step


def in_gibibytes(size: int) -> str:
    """Return the number to write after `STORAGE:` to allocate at least `size` bytes."""
    return format(Decimal(round_up(size, MIB) // MIB) / 1024, "f")
