"""A drift report as text for the job's output, and as a page."""

from __future__ import annotations

import textwrap
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

import jinja2

from .drift import TITLES, Data, by_status

NOT_SET = "(not set)"
_COMMONEST = 8
_NAMED_IN_SYNC = 30  # more would push what matters off the screen


def as_text(report: Data) -> str:
    lines = []
    for status, entries in by_status(report).items():
        lines.append(f"{TITLES[status]} ({len(entries)})")
        if status in ("in_sync", "missing", "undeclared"):
            names = [_without_breaks(name, entry) for name, entry in entries.items()]
            if status == "in_sync" and len(names) > _NAMED_IN_SYNC:
                names[_NAMED_IN_SYNC:] = ["..."]
            wrapped = textwrap.wrap(", ".join(names), 116, break_on_hyphens=False, break_long_words=False)
            lines += ["  " + line.replace("\0", " ") for line in wrapped]
        else:
            lines += [f"  {name}: {_one_line(text)}" for name, entry in entries.items() for text in _details(entry)]
    totals = ", ".join(f"{count} {TITLES[status].lower()}" for status, count in report["counts"].items())
    return "\n".join([*lines, *report["errors"], f"Total: {totals}"])


def _without_breaks(name: str, entry: Data) -> str:
    return (name + (" [template]" if entry.get("state") == "template" else "")).replace(" ", "\0")


def _details(entry: Data) -> Iterator[str]:
    for row in entry.get("differences", ()):
        yield f"{row['key']}: declared {row['declared'] or NOT_SET}, found {row['found'] or NOT_SET}"
    if "pending" in entry:
        yield ", ".join(entry["pending"])
    if "reason" in entry:
        yield entry["reason"]


def _one_line(text: str) -> str:
    """A description must not pass for another line of the report."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def as_html(report: Data, moment: datetime) -> str:
    source = Path(__file__).with_name("drift.html.j2").read_text(encoding="utf-8")
    template = jinja2.Template(source, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    keys = Counter(row["key"] for entry in report["guests"].values() for row in entry.get("differences", ()))
    return template.render(
        report=report,
        groups=by_status(report),
        titles=TITLES,
        commonest=[(key, count) for key, count in keys.most_common(_COMMONEST) if count > 1],
        moment=moment,
        not_set=NOT_SET,
    )
