"""A fleet's plan as text for the job's output, and as a page."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import datetime

from ...module_utils._model.harm import INTERRUPTIONS
from .pages import colored, one_line, render, wrapped
from .plan import TITLES, Entry, Report


def as_text(report: Report) -> str:
    """Return the diffs, the harm and the summary. Each refused host gives its reason in a task of its own."""
    alike: dict[tuple[str, ...], list[Entry]] = {}
    for entry in (entry for entry in report.entries if entry.changes):
        alike.setdefault(entry.diff, []).append(entry)
    lines = [line for diff, entries in alike.items() for line in _diff(entries, diff)]
    if refused := [entry.host for entry in report.having("refused")]:
        lines += [f"Refused ({len(refused)}), each with its reason below", *wrapped(refused), ""]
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
        yield f"The same for {len(entries)} guests:"
        yield from wrapped([entry.host for entry in entries])
    else:
        yield one_line(f"{entries[0].subject} (host {entries[0].host}):")
    yield from map(colored, lines)
    yield ""


def as_html(report: Report, moment: datetime) -> str:
    order = ("refused", "destroy", "change", "create", "none")  # what needs attention comes first
    groups = {action: report.having(action) for action in order}
    harmed = {"harm": _harmed(report, interrupting=False), "interruption": _harmed(report, interrupting=True)}
    warnings = [*report.warnings, *(text for entry in report.entries for text in entry.warnings)]
    return render("plan", report=report, groups=groups, harmed=harmed, warnings=warnings, titles=TITLES, moment=moment)


def _harmed(report: Report, interrupting: bool) -> list[tuple[Entry, list[str]]]:
    def lines(entry: Entry) -> list[str]:
        pairs = zip(entry.harms, entry.harm_lines)
        return [line for harm, line in pairs if (harm.damage in INTERRUPTIONS) == interrupting]

    return [(entry, own) for entry in report.entries if (own := lines(entry))]
