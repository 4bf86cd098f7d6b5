"""A fleet's plan as text for the job's output."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from .plan import Entry, Report
from .text import colored, one_line, wrapped


def as_text(report: Report) -> str:
    """Return the diffs, the harm and the summary. Each refused host gives its reason in a task of its own."""
    alike: dict[tuple[str, ...], list[Entry]] = {}
    for entry in (entry for entry in report.entries if entry.changes):
        alike.setdefault(entry.diff, []).append(entry)
    lines = [line for diff, entries in alike.items() for line in _diff(entries, diff)]
    if refused := [entry.host for entry in report.with_action("refused")]:
        lines += [f"Refused ({len(refused)}), each with its reason below", *wrapped(refused), ""]
    for title, items in report.lists.items():
        lines += [f"{title} ({len(items)})", *(f"  {one_line(item)}" for item in items), ""] if items else []
    for title, if_failed in (("Harm", False), ("Harm only after a failure", True)):
        items = _harm(report, if_failed)
        lines += [f"{title} ({len(items)})", *items, ""] if items else []
    return "\n".join([*lines, report.summary])


def _harm(report: Report, if_failed: bool) -> list[str]:
    return [
        f"  {one_line(entry.host)}: {one_line(line)}"
        for entry in report.entries
        for harm, line in zip(entry.harms, entry.harm_lines)
        if harm.if_failed == if_failed
    ]


def _diff(entries: Sequence[Entry], lines: Sequence[str]) -> Iterator[str]:
    """Yield one diff for guests that have the same changes."""
    if entries[1:]:
        yield f"The same for {len(entries)} {'guests' if entries[0].objects is None else 'clusters'}:"
        yield from wrapped([entry.host for entry in entries])
    elif entries[0].objects is not None:
        yield one_line(f"{entries[0].host}:")
    elif entries[0].is_pruned:
        yield one_line(f"{entries[0].host}, which no host declares:")
    else:
        yield one_line(f"{entries[0].subject} (host {entries[0].host}):")
    yield from map(colored, lines)
    yield ""
