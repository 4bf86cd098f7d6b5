"""What the reports of plan and drift share."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import jinja2

NOT_SET = "(not set)"


def render(page: str, **values: Any) -> str:
    loader = jinja2.FileSystemLoader(Path(__file__).with_name("templates"))
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.globals["not_set"] = NOT_SET
    return environment.get_template(f"{page}.html.j2").render(**values)


def one_line(text: str) -> str:
    """A description must not pass for another line of a report."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)
