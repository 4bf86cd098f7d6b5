"""The seed of a TOTP factor, and its codes."""

from __future__ import annotations

import base64
import re
from dataclasses import dataclass, field
from importlib.util import find_spec
from urllib.parse import parse_qsl

from .._model.errors import Refusal, about
from .._model.values import Whole

_ALGORITHMS = ("SHA1", "SHA256", "SHA512")
_SHORTEST_KEY = 10  # in bytes; anything shorter is a code, not a seed


@dataclass(frozen=True)
class Totp:
    """The parameters of a TOTP factor."""

    key: bytes = field(repr=False)
    spellings: frozenset[str] = field(repr=False, compare=False)  # the forms of the seed to mask in output
    digits: int
    period: int  # the seconds of one step
    algorithm: str

    def code(self, step: int) -> str:
        """Return the code for a time step, which is the Unix time divided by `period`."""
        # Imported here, as only a login with a second factor needs the library.
        from cryptography.hazmat.primitives import hashes
        from cryptography.hazmat.primitives.twofactor.hotp import HOTP

        algorithm = getattr(hashes, self.algorithm)()
        return HOTP(self.key, self.digits, algorithm, enforce_key_length=False).generate(step).decode()


def read_totp(text: str) -> Totp:
    """Read a Base32 seed, or the otpauth:// address in a QR code. No refusal quotes the seed."""
    text = text.strip()
    given = dict(parse_qsl(text.partition("?")[2])) if text.startswith("otpauth://totp/") else {"secret": text}
    seed = re.sub(r"[\s=-]", "", given.get("secret", "")).upper()
    try:
        key = base64.b32decode(seed + "=" * (-len(seed) % 8))
    except ValueError:
        key = b""
    if len(key) < _SHORTEST_KEY:
        raise Refusal(
            "is not a TOTP seed. Give the Secret that Proxmox shows when the factor is added, "
            "which has the letters A to Z and the digits 2 to 7, or its otpauth:// address."
        )
    algorithm = given.get("algorithm", "SHA1").upper()
    if algorithm not in _ALGORITHMS:
        raise Refusal(f"its algorithm must be one of {', '.join(_ALGORITHMS)}.")
    with about("digits"):
        digits = int(Whole(6, 8).read(given.get("digits", "6")))
    with about("period"):
        period = int(Whole(1, 3600).read(given.get("period", "30")))
    if not find_spec("cryptography"):
        raise Refusal("needs the library cryptography in the Python that runs the task: pip install cryptography")
    return Totp(key, frozenset((text, given["secret"], seed)), digits, period, algorithm)
