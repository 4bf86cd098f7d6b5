"""A guest's description: the text that people write, followed by lines in which we record state.

Proxmox has no other place that can be written in the same request as the work itself. Our lines are no part of the
description that is declared, compared, shown or exported.
"""

from __future__ import annotations

import re
from collections.abc import Iterable

from .errors import Refusal

BUILD, FORMER_BUILDS, SYSTEM_DISKS, REBUILDING = "build", "former builds", "system disks", "rebuilding"
OWNER = "owner"
_NAMES = (BUILD, FORMER_BUILDS, SYSTEM_DISKS, REBUILDING, OWNER)
NOTE = ""  # the line of a note has no name
Mark = tuple[str, str]  # the name and the value of one of our lines

_LONGEST = 8192
# Someone may write below our lines, so the pattern matches anywhere in the text.
_LINE = re.compile(rf"\s*^\[steady\.proxmox(?: ({'|'.join(_NAMES)}))?: (.*)\][ \t\r]*$", re.MULTILINE)


def marks_in(description: str | None) -> list[Mark]:
    """Return the name and value of each of our lines, in their order."""
    return _LINE.findall(description or "")


def own_text(description: str | None) -> str | None:
    """Return the text that people have written, without our lines."""
    if not description or not _LINE.search(description):
        return description
    return _LINE.sub("", description).rstrip().lstrip("\n") or None


def keeping_marks(found: str | None, wanted: str | None) -> str | None:
    """Return the text of `wanted` with our lines from `found`."""
    marks = marks_in(found)
    return with_marks(wanted, marks) if marks else own_text(wanted)


def with_marks(description: str | None, marks: Iterable[Mark]) -> str | None:
    """Return the description with these lines in place of ours, or None if it is empty. Refuse one that is too long."""
    lines = [f"[{f'steady.proxmox {name}'.rstrip()}: {value}]" for name, value in marks]
    text = "\n\n".join(filter(None, [(own_text(description) or "").rstrip(), *lines]))
    if len(text) > _LONGEST:
        excess = len(text) - _LONGEST
        raise Refusal(f"the description has no room for a line that marks the work. Shorten it by {excess} characters.")
    return text or None
