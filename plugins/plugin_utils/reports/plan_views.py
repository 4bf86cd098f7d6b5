"""A fleet's plan as text for the job's output, as a page, and as a comment for a pull request."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import datetime

from .harm_markdown import harm_within
from .markdown import HEAD_LIMIT, Section, comment, messages, signed, size
from .pages import colored, one_line, render, wrapped
from .plan import TITLES, Entry, HarmKind, Report

TOO_MUCH_HARM = "The harm does not fit into a comment. Read it in the job's output, or take fewer hosts with --limit."

_NO_PLAN = "The plan has failed"
_ANCHORS = {HarmKind.DATA: "harm", HarmKind.SERVICE: "interruption", HarmKind.SAFEGUARD: "safeguard"}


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


def as_html(report: Report, moment: datetime) -> str:
    """Return the plan as a page that needs no other file."""
    order = ("refused", "destroy", "change", "create", "none")  # what needs attention comes first
    groups = {action: report.with_action(action) for action in order}
    harmed = {
        anchor: [(entry, lines) for entry in report.entries if (lines := entry.harm_of(kind))]
        for kind, anchor in _ANCHORS.items()
    }
    return render("plan", report=report, groups=groups, harmed=harmed, titles=TITLES, moment=moment)


def as_markdown(report: Report, moment: datetime) -> tuple[str, bool]:
    """Return the plan as a comment, and whether it has all the harm. If it has not, it has none, and says so."""
    refused = {entry.host: signed(entry.reason) for entry in report.with_action("refused")}
    notices = [report.verdict, "A host is refused, so this plan cannot be applied." if refused else ""]
    head = f"## {report.summary}\n\n" + "".join(f"**{text}**\n\n" for text in notices if text)
    harmed = {kind.value: [entry for entry in report.entries if entry.worst_harm is kind] for kind in HarmKind}
    harm = harm_within(harmed, HEAD_LIMIT - size(head))
    sections = [
        Section("Refused", refused, is_folded=False),
        *(
            Section(TITLES[action].capitalize(), {entry.host: entry.diff for entry in report.with_action(action)})
            for action in ("destroy", "change", "create")
        ),
        *(messages(title, items) for title, items in report.lists.items()),
        messages("Warnings", report.all_warnings),
    ]
    if harm is None:
        return comment(f"{head}**{TOO_MUCH_HARM}**\n\n", sections, moment), False
    harmless = "" if refused else "The plan holds no harm.\n\n"  # a refused host's harm is not known
    return comment(head + (harm or harmless), sections, moment), True


def failure_as_html(reason: str, moment: datetime) -> str:
    """Return a page that says why there is no plan."""
    return render("failure", title=_NO_PLAN, reason=reason, moment=moment)


def failure_as_markdown(reason: str, moment: datetime) -> str:
    """Return a comment that says why there is no plan."""
    head = f"## {_NO_PLAN}\n\nNothing was saved, so there is nothing to approve.\n\n"
    return comment(head, [messages("Errors", reason.splitlines(), is_folded=False)], moment)
