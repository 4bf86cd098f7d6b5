"""A drift report as text for the job's output, as a page, and as a comment."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime

from .drift import TITLES, Data, by_status, is_complete, problems_of
from .harm_markdown import harm_within
from .markdown import HEAD_LIMIT, Section, comment, messages, size
from .pages import NOT_SET, render
from .plan import Entry, HarmKind
from .plan_views import TOO_MUCH_HARM
from .text import one_line, wrapped

_OWNED = "Owned, and declared by no host"
_COMMONEST = 8
_NAMED_AT_MOST = 30  # more would push what matters off the screen


def as_text(report: Data) -> str:
    """Return the report for the job's output, with the totals last."""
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
    if owned := _owned(report):
        lines += [f"{_OWNED} ({len(owned)})", *(f"  {one_line(text)}" for text in owned)]
    if report["not_backed_up"]:
        lines += [
            f"In no backup job ({len(report['not_backed_up'])})",
            *wrapped(report["not_backed_up"]),
        ]
    if warnings := _warnings(report):
        lines += [f"Warnings ({len(warnings)})", *(f"  {one_line(text)}" for text in warnings)]
    return "\n".join([*lines, *report["errors"], f"Total: {_totals(report)}"])


def _owned(report: Data) -> list[str]:
    return [f"{label}, of the owner {owner}" for label, owner in report.get("owned", {}).items()]


def _totals(report: Data) -> str:
    guests = ", ".join(f"{count} {TITLES[status].lower()}" for status, count in report["counts"].items())
    # Leave out the cluster's label: it may hold an address, and this line is a comment's heading.
    statuses = dict.fromkeys(TITLES[entry["status"]].lower() for entry in report.get("objects", {}).values())
    owner = "cluster's" if len(report.get("objects", ())) == 1 else "clusters'"
    return f"{guests}; the {owner} objects: {', '.join(statuses)}" if statuses else guests


def _details(entry: Data) -> Iterator[str]:
    for row in entry.get("differences", ()):
        yield f"{row['key']}: declared {row['declared'] or NOT_SET}, found {row['found'] or NOT_SET}"
    if "pending" in entry:
        yield ", ".join(entry["pending"])
    yield from entry.get("problems", ())
    if "reason" in entry:
        yield entry["reason"]


def as_html(report: Data, moment: datetime) -> str:
    """Return the report as a page that needs no other file."""
    keys = Counter(row["key"] for entry in report["guests"].values() for row in entry.get("differences", ()))
    commonest = [(key, count) for key, count in keys.most_common(_COMMONEST) if count > 1]
    values = {"groups": by_status(report), "titles": TITLES, "commonest": commonest, "warnings": _warnings(report)}
    return render("drift", report=report, moment=moment, owned=_owned(report), owned_title=_OWNED, **values)


def as_markdown(report: Data, drifted: Sequence[Entry], moment: datetime) -> tuple[str, bool]:
    """Return the report as a comment, and whether it has all the harm to data that the plans in `drifted` hold."""
    head = f"## Drift: {_totals(report)}\n\n"
    if not is_complete(report):
        head = f"## Drift: could not look at everything\n\nSo far: {_totals(report)}.\n\n"
    harmed = [entry for entry in drifted if entry.worst_harm is HarmKind.DATA]
    harm = harm_within({"Harm to data, if apply corrects the drift": harmed}, HEAD_LIMIT - size(head))
    groups = by_status(report)

    def section(status: str, is_folded: bool) -> Section:
        lines = {name: [f"! {text}" for text in _details(entry)] for name, entry in groups.get(status, {}).items()}
        return Section(TITLES[status], lines, is_folded)

    urgent = ("missing", "unreadable")
    problems = {host: [f"! {text}" for text in texts] for host, texts in problems_of(report).items()}
    sections = [
        messages("Errors", report["errors"], is_folded=False),
        *(section(status, is_folded=False) for status in urgent),
        messages(_OWNED, _owned(report), is_folded=False),
        Section("Protection that does not work", problems, is_folded=False),
        *(section(status, is_folded=True) for status in TITLES if status not in (*urgent, "in_sync")),
        Section("In no backup job", dict.fromkeys(report["not_backed_up"], ())),
        messages("Warnings", _warnings(report)),
    ]
    return comment(head + (f"**{TOO_MUCH_HARM}**\n\n" if harm is None else harm), sections, moment), harm is not None


def _warnings(report: Data) -> list[str]:
    entries = (*report.get("objects", {}).values(), *report["guests"].values())
    return [text for entry in entries for text in entry.get("warnings", ())]
