"""A user's TOTP factor, as proxmox-tfa verifies it."""

from __future__ import annotations

import base64
import hmac
from dataclasses import dataclass

FAILURE_LIMIT = 8


@dataclass
class Totp:
    seed: str  # in Base32
    digits: int = 6
    period: int = 30
    algorithm: str = "sha1"
    last_step: int = 0
    failures: int = 0

    @property
    def locked(self) -> bool:
        return self.failures >= FAILURE_LIMIT

    def code(self, step: int) -> str:
        digest = hmac.digest(base64.b32decode(self.seed), step.to_bytes(8, "big"), self.algorithm)
        number = int.from_bytes(digest[digest[-1] & 15 :][:4], "big") & 0x7FFFFFFF
        return str(number % 10**self.digits).zfill(self.digits)

    def accepts(self, response: str, now: float) -> bool:
        """Take the code of the present step or of one next to it, if no later or equal step has been used."""
        if self.locked:
            return False
        present = int(now) // self.period
        step = next((each for each in range(present - 1, present + 2) if response == f"totp:{self.code(each)}"), 0)
        if step <= self.last_step:
            self.failures += 1
            return False
        self.last_step, self.failures = step, 0
        return True
