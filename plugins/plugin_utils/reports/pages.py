"""Renders the HTML pages of the plan and drift reports."""

from __future__ import annotations

from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

import jinja2

from .text import one_line

NOT_SET = "(not set)"


def render(page: str, **values: Any) -> str:
    """Return the HTML of templates/PAGE.html.j2, with all values escaped."""
    loader = jinja2.FileSystemLoader(Path(__file__).with_name("templates"))
    environment = jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True, finalize=_visible
    )
    environment.globals.update(not_set=NOT_SET, compared=_compared)
    return environment.get_template(f"{page}.html.j2").render(**values)


def _visible(value: Any) -> Any:
    """Return the value with control characters escaped. A browser would hide them, or reverse the text after them."""
    if not isinstance(value, str) or hasattr(value, "__html__") or value.isprintable():
        return value
    return "\n".join(map(one_line, value.split("\n")))


def _compared(before: str | None, after: str | None) -> list[list[tuple[str, bool]]]:
    """Return the lines of `before` and of `after`, each paired with whether the other side has it too."""
    old, new = (text.rstrip("\n").split("\n") if text else [] for text in (before, after))
    # Two equal sides are masked secrets that differ, so no line counts as kept.
    blocks = SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks() if old != new else []
    kept = [{block[side] + offset for block in blocks for offset in range(block.size)} for side in (0, 1)]
    return [[(line, at in same) for at, line in enumerate(lines)] for lines, same in zip((old, new), kept)]
