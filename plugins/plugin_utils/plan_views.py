"""A fleet's plan as text for the job's output, and as a page."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime

from ansible import constants
from ansible.utils.color import stringc

from ..module_utils._model.harm import Damage
from .pages import one_line, render
from .plan_report import TITLES, Entry, Report

# Listed apart, so that one lost volume does not drown in a fleet's restarts.
_INTERRUPTIONS = {
    Damage.STOP,
    Damage.PAUSE,
    Damage.HIBERNATE,
    Damage.RESTART,
    Damage.KILL,
    Damage.MIGRATE,
    Damage.MIGRATE_PARTNER,
}


def as_text(report: Report, with_diffs: bool) -> str:
    lines = [line for entry in report.entries if with_diffs and entry.changes for line in _diff(entry)]
    refused = [f"  {one_line(entry.host)}: {one_line(entry.reason)}" for entry in report.having("refused")]
    harm = {"Harm": _harm(report, if_failed=False), "Harm only after a failure": _harm(report, if_failed=True)}
    for title, items in {"Refused": refused, **harm}.items():
        lines += [f"{title} ({len(items)})", *items, ""] if items else []
    return "\n".join([*lines, report.summary])


def _harm(report: Report, if_failed: bool) -> list[str]:
    return [
        f"  {one_line(entry.host)}: {one_line(line)}"
        for entry in report.entries
        for harm, line in zip(entry.harms, entry.harm_lines)
        if harm.if_failed == if_failed
    ]


def _diff(entry: Entry) -> Iterator[str]:
    """The sides hold only what differs, and each line its key."""
    subject = one_line(f"{entry.diff['before_header']} (host {entry.host})")
    yield stringc(f"--- before: {subject}", constants.COLOR_DIFF_REMOVE)
    yield stringc(f"+++ after: {subject}", constants.COLOR_DIFF_ADD)
    for side, sign, color in (("before", "-", constants.COLOR_DIFF_REMOVE), ("after", "+", constants.COLOR_DIFF_ADD)):
        yield from (stringc(sign + line, color) for line in entry.diff[side].splitlines())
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
        return [line for harm, line in pairs if (harm.damage in _INTERRUPTIONS) == interrupting]

    return [(entry, own) for entry in report.entries if (own := lines(entry))]
