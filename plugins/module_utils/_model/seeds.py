"""A seed: the disk that carries custom user-data. Proxmox keeps no trace of an import, so its serial marks it."""

from __future__ import annotations

import base64
import hashlib
import re
from dataclasses import dataclass

from .drives import DISK, Drive
from .guest import Guest
from .guest_types import VM, family
from .storages import COARSEST_ROUNDING

LARGEST_SEED = COARSEST_ROUNDING
SWEEP = "former_seeds"  # the stage of the steps that destroy replaced seeds, which need no safeguard
_BUSES = {"ide": "i", "sata": "a", "scsi": "s"}
_SERIAL = re.compile(r"ud-(?:x|([ias])(\d\d?))-([A-Z2-7]{8})([A-Z2-7]{5})")  # a serial has room for 20 characters
_ROUNDS = 5000


@dataclass(frozen=True)
class Mark:
    """What a seed's serial number records about it."""

    inputs: str  # a digest of all that is in the seed but the password
    password: str  # a separate digest, as Proxmox hides the password from a read-only token
    former_slot: str | None  # the slot of the cloud-init drive that the seed replaced

    @classmethod
    def compute(cls, inputs: bytes, password: str, salt: str, former_slot: str | None) -> Mark:
        """Compute the mark of a seed. Anyone who sees the config sees it, so its digest is salted and slow."""
        stretched = hashlib.pbkdf2_hmac("sha256", inputs, salt.encode(), _ROUNDS)
        digests = [base64.b32encode(each).decode() for each in (stretched, _keyed(password, stretched))]
        return cls(digests[0][:8], digests[1][:5], former_slot)

    @property
    def digest(self) -> str:
        """Return the digest of the seed's whole content, including the password."""
        return self.inputs + self.password

    @property
    def serial(self) -> str:
        """Return the mark as a drive's `serial`, which `mark_of` reads back."""
        bus = family(self.former_slot or "")
        former = self.former_slot.replace(bus, _BUSES[bus]) if self.former_slot else "x"
        return f"ud-{former}-{self.digest}"


def mark_of(drive: Drive) -> Mark | None:
    """Return the mark in a drive's serial, or None if the drive is not a seed."""
    match = _SERIAL.fullmatch(drive.parts.get("serial", "")) if drive.kind == DISK else None
    if not match:
        return None
    former = next((bus + match[2] for bus, letter in _BUSES.items() if letter == match[1]), None)
    return Mark(match[3], match[4], former)


def seeds_of(guest: Guest) -> list[tuple[Drive, Mark]]:
    """Return each seed of a VM with its mark. A container has none."""
    return [(drive, mark) for drive in guest.drives() if guest.type is VM and (mark := mark_of(drive))]


def _keyed(password: str, key: bytes) -> bytes:
    return hashlib.blake2b(password.encode(), key=key).digest()
