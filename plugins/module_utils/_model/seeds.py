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
SWEEP = "former_seeds"  # the stage of the steps that destroy those, which need no safeguard
_BUSES = {"ide": "i", "sata": "a", "scsi": "s"}
_SERIAL = re.compile(r"ud-(?:x|([ias])(\d\d?))-([A-Z2-7]{8})([A-Z2-7]{5})")  # a serial has room for 20 characters
_ROUNDS = 5000


@dataclass(frozen=True)
class Mark:
    inputs: str  # a digest of all that is in the seed but the password
    password: str  # apart, as Proxmox hides it from a read-only token
    former_slot: str | None  # of the cloud-init drive that it replaced

    @classmethod
    def made(cls, inputs: bytes, password: str, salt: str, former_slot: str | None) -> Mark:
        """Whoever may see the config sees the serial, so the digest is salted, and slow to try guesses on."""
        stretched = hashlib.pbkdf2_hmac("sha256", inputs, salt.encode(), _ROUNDS)
        digests = [base64.b32encode(each).decode() for each in (stretched, _keyed(password, stretched))]
        return cls(digests[0][:8], digests[1][:5], former_slot)

    @property
    def digest(self) -> str:
        return self.inputs + self.password

    @property
    def serial(self) -> str:
        bus = family(self.former_slot or "")
        former = self.former_slot.replace(bus, _BUSES[bus]) if self.former_slot else "x"
        return f"ud-{former}-{self.digest}"


def mark_of(drive: Drive) -> Mark | None:
    match = _SERIAL.fullmatch(drive.parts.get("serial", "")) if drive.kind == DISK else None
    if not match:
        return None
    former = next((bus + match[2] for bus, letter in _BUSES.items() if letter == match[1]), None)
    return Mark(match[3], match[4], former)


def seeds_of(guest: Guest) -> list[tuple[Drive, Mark]]:
    return [(drive, mark) for drive in guest.drives() if guest.type is VM and (mark := mark_of(drive))]


def _keyed(password: str, key: bytes) -> bytes:
    return hashlib.blake2b(password.encode(), key=key).digest()
