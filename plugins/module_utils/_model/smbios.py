"""The setting `smbios1`. If its sub-option `base64` is on, Proxmox stores all its texts in base64."""

from __future__ import annotations

import base64
import binascii

from .common_keys import OFF
from .records import Field, Parts, Patch, Record
from .special_values import UUID
from .values import Caseless, Text, is_blank

_TEXTS = ("family", "manufacturer", "product", "serial", "sku", "version")


class _Plain(Text):
    takes_commas = True


def _fields(text: Text) -> dict[str, Field]:
    uuid = Field(Caseless("a UUID", UUID), generated=True)
    return {"uuid": uuid, "base64": OFF, **dict.fromkeys(_TEXTS, Field(text))}


_AS_STORED = Record(_fields(Text("base64 text (for plain text, leave base64 out)", r"[A-Za-z0-9+/]+={0,2}", 512)))


class _Smbios(Record):
    """The parser of `smbios1`. A declaration has plain texts, unless it gives `base64` and encodes them itself."""

    def read_patch(self, given: object, lenient: bool = False) -> Patch:
        """Read the texts as base64 if the user gives the sub-option `base64`, and otherwise as plain text."""
        if any(name == "base64" and not is_blank(value) for name, value in self._given_pairs(given)):
            return _AS_STORED.read_patch(given, lenient)
        return super().read_patch(given, lenient)

    def patched(self, found: Parts, patch: Patch, whole: bool = False) -> Parts:
        """Return `found` with the patch applied. Editing one plain text turns `base64` on and encodes them all."""
        if "base64" in patch:
            return super().patched(found, patch, whole)
        was_encoded, readable = _is_encoded(found), self.readable(found)
        parts = super().patched(readable, {**patch, "base64": found.get("base64")}, whole)
        texts = [name for name in _TEXTS if name in parts]
        edited = [name for name in texts if parts[name] != readable.get(name)]
        if whole and not texts:
            parts.pop("base64", None)
        for name in texts:
            must_encode = name in edited or (edited and not was_encoded)
            parts[name] = base64.b64encode(parts[name].encode()).decode() if must_encode else found[name]
        return {**parts, "base64": "1"} if edited and not was_encoded else parts

    def readable(self, parts: Parts) -> Parts:
        """Return the sub-options with their texts decoded."""
        if not _is_encoded(parts):
            return parts
        return {name: _decoded(text) if name in _TEXTS else text for name, text in parts.items()}


def _is_encoded(parts: Parts) -> bool:
    return OFF.meaning(parts.get("base64")) is not None


def _decoded(text: str) -> str:
    try:
        return base64.b64decode(f"{text}==").decode(errors="backslashreplace")  # Proxmox needs no padding
    except binascii.Error:
        return f"{text} (not base64)"


SMBIOS = _Smbios(_fields(_Plain("text; encoded for you unless base64 is given", longest=512)))
