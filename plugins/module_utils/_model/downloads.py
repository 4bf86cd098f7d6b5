"""A file that Proxmox fetches onto a storage when it is not there yet."""

from __future__ import annotations

import re
from dataclasses import dataclass

from .errors import Refusal
from .values import is_blank

_ALGORITHMS = {32: "md5", 40: "sha1", 56: "sha224", 64: "sha256", 96: "sha384", 128: "sha512"}


@dataclass(frozen=True)
class Download:
    url: str
    algorithm: str
    checksum: str


def read_download(url: object, checksum: object) -> Download | None:
    if is_blank(url) and is_blank(checksum):
        return None
    if not re.fullmatch(r"https?://\S+", str(url).strip()):  # not quoted, as a URL can hold a secret
        raise Refusal("checksum and url go together, and url starts with https:// or http://.")
    named, _, digits = str(checksum).strip().lower().rpartition(":")
    algorithm = _ALGORITHMS.get(len(digits))
    if not algorithm or not re.fullmatch(r"[0-9a-f]+", digits) or named not in ("", algorithm):
        raise Refusal("url needs a checksum, written as sha256:HEX (or md5, sha1, sha224, sha384, sha512).")
    return Download(str(url).strip(), algorithm, digits)
