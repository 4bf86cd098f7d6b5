"""The playbook plan: prints what `apply` would do, saves that plan, and writes its reports."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from ....module_utils._model.errors import some
from ...reports import evacuation, plan_views
from ...reports.plan import Report, plan_report
from ...reports.plan_text import as_text
from ..approval.saved_plan import as_json, saved_plan
from ..inputs.coverage import PRUNE
from ..inputs.settings import Settings
from ..objects.object_planner import ALL_WORK
from ..planning.scope import Scope
from ..running.run import Run
from .apply import check_run, plan_hosts
from .evacuate import plan_moves
from .playbook import TASK_FILES, Files, Playbook
from .report_files import now, remove_files, replace_file, write_report


def plan(scope: Scope) -> Run:
    """Print and save the plan of the inventory, or that of a node's evacuation."""
    settings, fleet = scope.settings, scope.fleet
    if settings.source_node:
        moves = plan_moves(scope)
        fleet, report = moves.fleet, plan_report(moves.fleet)
        report.lists["Will stay on the node"] = [evacuation.with_reason(each) for each in moves.staying]
    else:
        plan_hosts(scope, ALL_WORK)
        report = plan_report(fleet)
        scope.say(as_text(report))
    saved = saved_plan(fleet, settings)
    if settings.plan_file:
        write_report("guest_plan_file", settings.plan_file, as_json(saved, indent=1))
    run = publish_plan(settings, report, check_run(scope))
    # One text, as Ansible would retype the values of a mapping that AWX passes on. AWX merges the artifacts of a
    # job's slices by their names alone, so each slice also has a name of its own.
    names = ["guest_approved", *([f"guest_approved__{scope.awx_job}"] if scope.awx_job else [])]
    scope.artifacts.update(dict.fromkeys(names, as_json(saved)))
    return run


def publish_plan(settings: Settings, report: Report, run: Run) -> Run:
    """Write the plan's page and comment, and return the run.

    The run fails if guest_plan_fail_on applies, or if the comment has no room for all the harm.
    """
    report, moment = replace(report, fail_on=settings.plan_fail_on), now()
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
    remove_files(settings.plan_file, settings.plan_markdown)


def _publish_failed_plan(settings: Settings, reason: str) -> None:
    """Say in each report that there is no plan, and leave no saved plan. The run is failing already."""
    remove_files(settings.plan_file, settings.plan_markdown, settings.plan_html)
    files = {
        settings.plan_html: plan_views.failure_as_html(reason, now()),
        settings.plan_markdown: plan_views.failure_as_markdown(reason, now()),
    }
    for path, text in files.items():
        with suppress(OSError):
            if path:
                replace_file(path, text)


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
PLAYBOOK = Playbook(
    plan, ("guest_serial", "guest_from", *PLAN_FILES.settings), (*TASK_FILES, PRUNE), writes=False, files=PLAN_FILES
)
