"""A drift report as text for the job's output, and as a page."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from datetime import datetime

from .drift import TITLES, Data, by_status
from .pages import NOT_SET, one_line, render, wrapped

_COMMONEST = 8
_NAMED_AT_MOST = 30  # more would push what matters off the screen


def as_text(report: Data) -> str:
    lines = []
    for status, entries in by_status(report).items():
        lines.append(f"{TITLES[status]} ({len(entries)})")
        if status in ("in_sync", "missing", "undeclared", "refused"):  # a refused host gives its reason when it fails
            names = [
                name + (" [template]" if entry.get("state") == "template" else "") for name, entry in entries.items()
            ]
            is_long = status == "in_sync" and len(names) > _NAMED_AT_MOST
            lines += wrapped([*names[:_NAMED_AT_MOST], "..."] if is_long else names)
        else:
            lines += [f"  {name}: {one_line(text)}" for name, entry in entries.items() for text in _details(entry)]
    if report["not_backed_up"]:
        lines += [
            f"In no backup job ({len(report['not_backed_up'])})",
            *wrapped(report["not_backed_up"]),
        ]
    if warnings := _warnings(report):
        lines += [f"Warnings ({len(warnings)})", *(f"  {one_line(text)}" for text in warnings)]
    totals = ", ".join(f"{count} {TITLES[status].lower()}" for status, count in report["counts"].items())
    return "\n".join([*lines, *report["errors"], f"Total: {totals}"])


def _details(entry: Data) -> Iterator[str]:
    for row in entry.get("differences", ()):
        yield f"{row['key']}: declared {row['declared'] or NOT_SET}, found {row['found'] or NOT_SET}"
    if "pending" in entry:
        yield ", ".join(entry["pending"])
    yield from entry.get("problems", ())
    if "reason" in entry:
        yield entry["reason"]


def as_html(report: Data, moment: datetime) -> str:
    keys = Counter(row["key"] for entry in report["guests"].values() for row in entry.get("differences", ()))
    commonest = [(key, count) for key, count in keys.most_common(_COMMONEST) if count > 1]
    values = {"groups": by_status(report), "titles": TITLES, "commonest": commonest, "warnings": _warnings(report)}
    return render("drift", report=report, moment=moment, **values)


def _warnings(report: Data) -> list[str]:
    return [text for entry in report["guests"].values() for text in entry.get("warnings", ())]
