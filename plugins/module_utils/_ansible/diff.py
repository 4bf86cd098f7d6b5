"""Formats a plan's changes as the text of Ansible's diff."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from .._model.changes import RESTART, Change

_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f]")  # control characters, which a terminal would obey


def diff_of(subject: str, changes: Sequence[Change]) -> dict[str, str]:
    """Return the two sides as Ansible takes them."""
    sides = list(_sides(changes))
    return {
        "before_header": subject,
        "after_header": subject,
        "before": "".join(f"{line}\n" for old, _ in sides for line in old),
        "after": "".join(f"{line}\n" for _, new in sides for line in new),
    }


def signed_lines(changes: Sequence[Change]) -> list[str]:
    """Return the lines of a diff in which each key's old and new value stand together."""
    return [sign + line for pair in _sides(changes) for sign, lines in zip("-+", pair) for line in lines]


def _sides(changes: Sequence[Change]) -> Iterator[tuple[list[str], list[str]]]:
    is_new = any(change.key == "guest" and change.before is None for change in changes)
    for change in changes:
        before = None if is_new and change.key == "power" else change.before  # A new guest was never stopped.
        old, new = _lines(change.key, before), _lines(change.key, change.after)
        remarks = [*(["changed"] if old == new else []), *(["after restart"] if change.effect == RESTART else [])]
        remarked = new or old
        if remarks and remarked:
            remarked[-1] += f"  # {', '.join(remarks)}"
        yield old, new


def _lines(key: str, text: str | None) -> list[str]:
    """Return a value's lines, each led by its key, so that a description cannot pass for another setting."""
    lines = text.splitlines() if text else []
    return [f"{key}: {_CONTROL.sub(_escaped, line)}".rstrip() for line in lines]


def _escaped(match: re.Match[str]) -> str:
    return ascii(match[0])[1:-1]
