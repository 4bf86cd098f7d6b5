"""The files that a plan or a drift report is written to. None is ever left from an earlier run as if it were new."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from ....module_utils._model.errors import Refusal, Refusals, some
from ...reports import drift, drift_views, plan_views
from ...reports.metrics import as_metrics
from ...reports.plan import Entry, Report
from ..inputs.settings import Settings
from ..running.run import Run


@dataclass(frozen=True)
class Files:
    """What a playbook does with its files when it has no report for them."""

    settings: tuple[str, ...] = ()  # the variables that shape them
    withdraw: Callable[[Settings], None] = lambda _settings: None  # as the run starts
    publish_failure: Callable[[Settings, str], None] = lambda _settings, _reason: None


def publish_plan(settings: Settings, report: Report, run: Run) -> Run:
    """Write the plan's page and comment. Return the run, which fails if the gate is shut or the harm does not fit."""
    report, moment = replace(report, fail_on=settings.plan_fail_on), _now()
    reasons = [f"{report.verdict} See {some(entry.host for entry in report.gated)}."] if report.gated else []
    if settings.plan_html:
        write_report("guest_plan_html", settings.plan_html, plan_views.as_html(report, moment))
    if settings.plan_markdown:
        text, is_whole = plan_views.as_markdown(report, moment)
        write_report("guest_plan_markdown", settings.plan_markdown, text)
        reasons += [] if is_whole else [f"guest_plan_markdown: {plan_views.TOO_MUCH_HARM}"]
    culprit = next((entry.host for entry in report.gated if entry.host in run.hosts), run.hosts[0])
    for reason in reasons:
        run.complain(culprit, reason)
    return replace(run, ends_on_failure=True) if reasons else run


def _withdraw_plan(settings: Settings) -> None:
    """Remove an earlier run's saved plan and comment, so that neither outlasts a run that is killed."""
    _remove(settings.plan_file, settings.plan_markdown)


def _publish_failed_plan(settings: Settings, reason: str) -> None:
    """Say in each report that there is no plan, and leave no saved plan. The run is failing already."""
    _remove(settings.plan_file, settings.plan_markdown, settings.plan_html)
    files = {
        settings.plan_html: plan_views.failure_as_html(reason, _now()),
        settings.plan_markdown: plan_views.failure_as_markdown(reason, _now()),
    }
    for path, text in files.items():
        with suppress(OSError):
            if path:
                _replace(path, text)


def publish_drift(settings: Settings, report: drift.Data, drifted: Sequence[Entry] = ()) -> None:
    """Write each of the report's files. Raise one Refusal for those that cannot be written."""
    moment = _now()
    with Refusals() as refusals:
        with refusals.apart():
            if settings.drift_html:
                write_report("guest_drift_html", settings.drift_html, drift_views.as_html(report, moment))
        with refusals.apart():
            if settings.drift_metrics:
                _write_metrics(settings.drift_metrics, as_metrics(report, moment))
        if settings.drift_markdown:
            text, is_whole = drift_views.as_markdown(report, drifted, moment)
            write_report("guest_drift_markdown", settings.drift_markdown, text)
            if not is_whole:
                raise Refusal(f"guest_drift_markdown: {plan_views.TOO_MUCH_HARM}")


def _withdraw_drift(settings: Settings) -> None:
    """Remove an earlier run's comment. The metrics stay, as a gap would reset alerts, and they tell their own age."""
    _remove(settings.drift_markdown)


def _publish_failed_drift(settings: Settings, reason: str) -> None:
    """Say in each report that the run could not look. The run is failing already."""
    with suppress(Refusal):
        publish_drift(settings, {**drift.drift_report([]), "errors": [reason]})


def write_report(variable: str, path: Path, text: str) -> None:
    """Write a file that the run was asked for, also in check mode. A reader never meets half of it."""
    try:
        _replace(path, text)
    except OSError as error:
        raise Refusal(f"{variable}: cannot write {path}: {error.strerror}. Choose another path.") from None


def _write_metrics(path: Path, text: str) -> None:
    """Let every user read the file, and any folder that is created for it, as node_exporter has a user of its own."""
    umask = os.umask(0o022)
    try:
        write_report("guest_drift_metrics", path, text)
    finally:
        os.umask(umask)


def _replace(path: Path, text: str) -> None:
    partial = path.parent / f".{path.name}.{os.getpid()}.partial"
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        partial.write_text(text, encoding="utf-8")
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _remove(*paths: Path | None) -> None:
    for path in filter(None, paths):
        with suppress(OSError):  # writing it will fail too, with a message
            path.unlink()


def _now() -> datetime:
    return datetime.now().astimezone()


NO_FILES = Files()
PLAN_FILES = Files(
    ("guest_plan_file", "guest_plan_html", "guest_plan_markdown", "guest_plan_fail_on"),
    _withdraw_plan,
    _publish_failed_plan,
)
PLAN_REPORTS = Files(  # as PLAN_FILES, but a saved plan stays, as it may be an approved one
    PLAN_FILES.settings,
    lambda settings: _withdraw_plan(replace(settings, plan_file=None)),
    lambda settings, reason: _publish_failed_plan(replace(settings, plan_file=None), reason),
)
DRIFT_FILES = Files(
    ("guest_drift_html", "guest_drift_markdown", "guest_drift_metrics"), _withdraw_drift, _publish_failed_drift
)
