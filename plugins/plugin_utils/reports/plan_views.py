"""A fleet's plan as a page, and as a comment for a pull request."""

from __future__ import annotations

from datetime import datetime

from .harm_markdown import harm_within
from .markdown import HEAD_LIMIT, Section, comment, messages, signed, size
from .pages import render
from .plan import TITLES, HarmKind, Report

TOO_MUCH_HARM = "The harm does not fit into a comment. Read it in the job's output, or take fewer hosts with --limit."

_NO_PLAN = "The plan has failed"
_ANCHORS = {HarmKind.DATA: "harm", HarmKind.SERVICE: "interruption", HarmKind.SAFEGUARD: "safeguard"}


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
