"""A plan's changes as the text of Ansible's diff."""

from __future__ import annotations

import re
from collections.abc import Iterable

from .._model.changes import RESTART, Change

_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f]")  # a terminal would obey them


def diff_of(subject: str, changes: Iterable[Change]) -> dict[str, str]:
    before: list[str] = []
    after: list[str] = []
    for change in changes:
        old, new = _lines(change.key, change.before), _lines(change.key, change.after)
        remarks = [*(["changed"] if old == new else []), *(["after restart"] if change.effect == RESTART else [])]
        remarked = new or old
        if remarks and remarked:
            remarked[-1] += f"  # {', '.join(remarks)}"
        before += old
        after += new
    return {
        "before_header": subject,
        "after_header": subject,
        "before": "".join(f"{line}\n" for line in before),
        "after": "".join(f"{line}\n" for line in after),
    }


def _lines(key: str, text: str | None) -> list[str]:
    """Every line carries its key, so that a description cannot pass for another setting."""
    lines = text.splitlines() if text else []
    return [f"{key}: {_CONTROL.sub(_escaped, line)}".rstrip() for line in lines]


def _escaped(match: re.Match[str]) -> str:
    return ascii(match[0])[1:-1]
