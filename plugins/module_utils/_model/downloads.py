"""A file that Proxmox fetches onto a storage when it is not there yet."""

from __future__ import annotations

import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from .errors import Refusal
from .values import is_blank

_ALGORITHMS = {32: "md5", 40: "sha1", 56: "sha224", 64: "sha256", 96: "sha384", 128: "sha512"}
_REGISTRY = "docker://"
_NAME = r"[a-z\d]+(([._]|__|-+)[a-z\d]+)*"
_UNTAGGED = re.compile(rf"([a-zA-Z\d]([a-zA-Z\d.-]*[a-zA-Z\d])?(:\d+)?/)?{_NAME}(/{_NAME})*")
_COMPRESSED = re.compile(r"\.((tar\.)?(gz|lzo|zst|bz2|xz|lz4|lzma)|zip|7z|rar|tar|tgz|txz|tbz2?)$")


@dataclass(frozen=True)
class Download:
    """Where a file or an OCI image comes from, and how to verify it."""

    url: str
    algorithm: str | None = None  # None if the user does without a checksum
    checksum: str | None = None

    @property
    def reference(self) -> str | None:
        """Return the name of the OCI image to pull from a registry, or None for an ordinary download."""
        return self.url.removeprefix(_REGISTRY) if self.url.startswith(_REGISTRY) else None

    @property
    def compression(self) -> str | None:
        """Return the extension of a compressed file or an archive, such as xz or tar.gz, or None."""
        match = _COMPRESSED.search(urlsplit(self.url).path.lower())
        return match[1] if match else None


def safe_file_name(text: str) -> str:
    """Return the text with `_` for each character that Proxmox does not keep in a file name."""
    return re.sub(r"[^\w.-]", "_", text, flags=re.ASCII)


def read_reference(given: object) -> Download:
    """Return the download of an OCI image. No refusal quotes the input, which may hold a login."""
    text = str(given).strip().removeprefix(_REGISTRY)
    name, _, tag = text.rpartition(":")
    if _UNTAGGED.fullmatch(name) and re.fullmatch(r"\w[\w.-]{0,127}", tag, re.ASCII):
        return Download(_REGISTRY + text)
    if _UNTAGGED.fullmatch(text):
        raise Refusal("Proxmox needs the image's tag. Add one, such as :1.2 or :latest.")
    raise Refusal(
        "must be an image with its tag, such as docker.io/library/nginx:1.29. Proxmox takes no digest or login in it."
    )


def read_download(url: object, checksum: object) -> Download | None:
    """Return the download that `url` and `checksum` declare, or None if both are blank.

    Raise Refusal if either is missing or malformed. No refusal quotes the URL, which may hold a secret.
    """
    if is_blank(url) and is_blank(checksum):
        return None
    address = str(url).strip()
    if not re.fullmatch(r"https?://(\[[0-9a-fA-F:.]+\]|[^\s/\[\]]+)([:/?]\S*)?", address):
        raise Refusal("checksum and url go together, and url starts with https:// or http://.")
    if isinstance(checksum, str) and checksum.strip().lower() == "none":
        return Download(address)
    named, _, digits = str(checksum).strip().lower().rpartition(":")
    algorithm = _ALGORITHMS.get(len(digits))
    if not algorithm or not re.fullmatch(r"[0-9a-f]+", digits) or named not in ("", algorithm):
        raise Refusal(
            "url needs a checksum, written as sha256:HEX (or md5, sha1, sha224, sha384, sha512). "
            "To take the file unchecked, write checksum: none."
        )
    return Download(address, algorithm, digits)
