"""Compares the declared cloud-init password with the stored one.

An unchanged password is never sent again, as its new hash would turn the VM into a new cloud-init instance.
"""

from __future__ import annotations

import re

from ...._model.errors import Refusal
from ...._model.values import NEW
from ...draft import Draft

_KEPT_AS_HASH = re.compile(r"\$([156]|2[ay])(\$.+){2}")
_HASHED_AGAIN = re.compile(r"\$(y|gy|7|2b|argon2\w*)(\$.+){2}")


def is_password_due(draft: Draft, password: str) -> bool:
    """Return whether the password must be written. Refuse a hash that Proxmox would hash again."""
    if _HASHED_AGAIN.match(password):
        raise Refusal(
            "cipassword: Proxmox does not know this kind of hash and would hash it again. "
            "Give the plain password, or a SHA-512 hash ($6$)."
        )
    return "cipassword" not in draft.guest.values or not _is_set(draft, password)


def _is_set(draft: Draft, password: str) -> bool:
    """Return whether the VM has this password. If the login cannot see the hash, report that and assume so."""
    stored = draft.cluster.stored_password(draft.guest) if draft.guest.values["cipassword"] != NEW else None
    if stored is None:
        draft.cannot_know(
            "cipassword",
            f"cipassword of {draft.guest} was left as it is: this login cannot tell whether it differs, as Proxmox "
            "hides its hash. A login with VM.Config.Cloudinit compares it, so a run with that one may change it.",
        )
        return True
    if _KEPT_AS_HASH.match(password) or not _KEPT_AS_HASH.match(stored):  # Windows guests get it in clear
        return stored == password.strip()
    return _hashes_to(password, stored)


def _hashes_to(password: str, stored: str) -> bool:
    try:
        from passlib.context import CryptContext
    except ImportError:
        raise Refusal(
            "cipassword: comparing it needs the Python package passlib. Install it, or give a hash."
        ) from None
    context = CryptContext(["sha256_crypt", "sha512_crypt", "md5_crypt"])
    try:
        return context.verify(password, stored)
    except ValueError:  # Proxmox never uses this scheme itself, so the hash is not of this password
        return False
