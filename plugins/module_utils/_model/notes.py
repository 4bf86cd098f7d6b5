"""A last line in the description that tells a later run what an interrupted one had begun.

Proxmox has no other place that can be written in the same request as the work itself.
"""

from __future__ import annotations

import re

from .errors import Refusal

UNFINISHED_CLONE = "unfinished clone"
_LONGEST = 8192
_NOTE = re.compile(r"\s*^\[steady\.proxmox: ([^\]\n]+)\][ \t\r]*$", re.MULTILINE)  # someone may write below it


def destroying(slot: str, volume: str) -> str:
    return f"destroying {slot} {volume}"


def with_note(description: str | None, note: str) -> str:
    text = without_note(description)
    return fitting((f"{text}\n\n" if text else "") + f"[steady.proxmox: {note}]")


def fitting(noted: str) -> str:
    if len(noted) > _LONGEST:
        excess = len(noted) - _LONGEST
        raise Refusal(f"the description has no room for a line that marks the work. Shorten it by {excess} characters.")
    return noted


def note_in(description: str | None) -> str | None:
    match = _NOTE.search(description or "")
    return match[1] if match else None


def without_note(description: str | None) -> str:
    return _NOTE.sub("", description or "").rstrip()
