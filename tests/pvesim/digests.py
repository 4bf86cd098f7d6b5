"""The digests with which the cluster's own files guard against lost updates."""

from __future__ import annotations

import hashlib
import json

from .errors import ApiError

STALE = "detected modified configuration - file changed by other user? Try again."


def digest_of(content: object) -> str:
    return hashlib.sha1(json.dumps(content, sort_keys=True).encode() if content else b"").hexdigest()


def check_digest(content: object, sent: str | None) -> None:
    if sent and sent != digest_of(content):
        raise ApiError(STALE)
