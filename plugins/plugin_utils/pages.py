"""What the reports of plan and drift share."""

from __future__ import annotations

from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

import jinja2

NOT_SET = "(not set)"


def render(page: str, **values: Any) -> str:
    loader = jinja2.FileSystemLoader(Path(__file__).with_name("templates"))
    environment = jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True, finalize=_visible
    )
    environment.globals.update(not_set=NOT_SET, compared=_compared)
    return environment.get_template(f"{page}.html.j2").render(**values)


def one_line(text: str) -> str:
    """A description must not pass for another line of a report."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def _visible(value: Any) -> Any:
    """A browser hides control characters, and lets some of them reverse the text that follows."""
    if not isinstance(value, str) or hasattr(value, "__html__") or value.isprintable():
        return value
    return "\n".join(map(one_line, value.split("\n")))


def _compared(before: str | None, after: str | None) -> list[list[tuple[str, bool]]]:
    """The lines of each side, each with whether the other side has it too, in that order."""
    old, new = (text.rstrip("\n").split("\n") if text else [] for text in (before, after))
    # Sides that read alike are secrets, which differ all the same.
    blocks = SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks() if old != new else []
    kept = [{block[side] + offset for block in blocks for offset in range(block.size)} for side in (0, 1)]
    return [[(line, at in same) for at, line in enumerate(lines)] for lines, same in zip((old, new), kept)]
