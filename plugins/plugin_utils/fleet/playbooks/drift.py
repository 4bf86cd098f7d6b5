"""The playbook drift: compares guests and the cluster's objects with their declarations, and writes the reports."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from ....module_utils._ansible.execute import Result
from ....module_utils._guest.cluster import Cluster
from ....module_utils._guest.run import Run as GuestRun
from ....module_utils._model.errors import Failure, Refusal, Refusals, about, some
from ...reports import drift, drift_views, plan_views
from ...reports.metrics import as_metrics
from ...reports.plan import Entry, plan_report
from ...role.variables import CLUSTER
from ...role.wording import in_role_terms
from ..engine import Describe, Engine, GuestPlan
from ..inputs.coverage import PRUNE
from ..inputs.hosts import Host
from ..inputs.settings import Settings, is_on
from ..objects.memberships import memberships_of
from ..objects.object_planner import ObjectPlanner
from ..planning.planner import Fleet
from ..planning.scope import Scope
from ..planning.undeclared import hosts_outside, ownerships, survey
from ..running.run import Run
from .playbook import Files, Playbook
from .report_files import now, remove_files, write_report

_FILE_SETTINGS = ("guest_drift_html", "guest_drift_markdown", "guest_drift_metrics")
_HOST_SETTINGS = ("guest_drift_allow_pending", "guest_drift_strict", "guest_drift_ignore")


def audit(scope: Scope) -> Run:
    """Print the fleet's drift. A host fails if its guest is not as declared, and is unreachable if that is unknown."""
    fleet, settings = scope.fleet, scope.settings
    objects = ObjectPlanner(fleet)
    objects.before_guests()
    # Clones are compared with the real source, not a predicted one: if it is missing, they are missing too.
    fleet.plan(lambda host, *_: _audit(fleet, host), scope.say)
    objects.with_guests()
    hosts = [*(_audited(fleet, host) for host in fleet.hosts), *map(_declared, fleet.others)]
    report = scope.artifacts["guest_drift"] = drift.drift_report(hosts, settings.drift_undeclared != "ignore")
    if fleet.objects:
        report["objects"] = {each.label: drift.objects_entry(each) for each in fleet.objects}
    to_prune = _add_owned(scope, report)
    scope.say(drift_views.as_text(report))

    run = scope.new_run()
    for name in drift.failing_hosts(report, hosts):
        run.complaints.setdefault(name, "Not as declared; see the summary.")
    run.unreachable = {name for name in run.hosts if report["guests"][name]["status"] == "unreadable"}
    for each in (each for each in fleet.objects if each.refusal or each.has_changes):
        run.complain(each.lead.name, each.refusal or f"{CLUSTER}: not as declared; see the summary.")
        run.unreachable.update([each.lead.name] if each.is_unreadable else ())
    if report["undeclared"] and settings.drift_undeclared == "fail":
        run.complain(run.hosts[0], f"{len(report['undeclared'])} guest(s) are not declared.")
    if to_prune:
        run.complain(run.hosts[0], f"No host declares {some(to_prune)}, which {PRUNE} asks to destroy.")
    errors = list(report["errors"])
    drifted = fleet.narrowed([host for host in fleet.hosts if report["guests"][host.name]["status"] == "drifted"])
    try:
        publish_drift(settings, report, plan_report(drifted).entries)
    except Refusal as refusal:
        errors.append(str(refusal))
    for error in errors:
        run.complain(run.hosts[0], error)
        run.unreachable.add(run.hosts[0])
    # AWX keeps a host marked as failed until a later job has an event for it.
    run.in_recap = list(run.hosts) if scope.awx_job else []
    return run


def _add_owned(scope: Scope, report: dict[str, Any]) -> list[str]:
    """Add each owner's undeclared guests to the report, as `owned`. Return those of them that are to be pruned."""
    fleet, to_prune = scope.fleet, []
    for ownership in ownerships(fleet, scope.empty_groups):
        owned = report.setdefault("owned", {})
        try:
            for row in (orphan.row for orphan in survey(fleet, ownership, scope.coverage).orphans):
                owned[ownership.label(row)] = ownership.owner
                if ownership.is_pruned and not hosts_outside(fleet, ownership, row, scope.coverage()):
                    to_prune.append(ownership.label(row))
        except Refusal as refusal:
            report["errors"].append(str(refusal))
    return to_prune


def _audit(fleet: Fleet, host: Host) -> GuestPlan:
    try:
        _is_on(host, "guest_drift_allow_pending")  # only to refuse an invalid value
        return _compare(fleet.engine, host, _is_on(host, "guest_drift_strict"))
    except Refusal as refusal:
        return GuestPlan.refused(str(refusal))


def _compare(engine: Engine, host: Host, is_strict: bool) -> GuestPlan:
    """Compare a guest with its declaration. The result also has `problems`, and `undeclared` if `is_strict`.

    A failure has `unreadable`, unless it is a refusal of the declaration.
    """
    planned, unreadable = GuestPlan({}), {}

    def compare(run: GuestRun, cluster: Cluster, describe: Describe) -> Result:
        nonlocal planned
        cluster.outlook = host.outlook
        outcome, declaration = run.execute(cluster), run.declaration
        plan, guest, result = outcome.plan, outcome.plan.before, describe(outcome)
        planned = GuestPlan({}, outcome.handle, memberships=memberships_of(plan), predicted=plan.guest)
        if guest and guest.exists and not declaration.absent:
            aspects, question = declaration.aspects, (declaration, cluster, guest)
            result["problems"] = [text for aspect in aspects for text in aspect.problems(*question)]
            result["undeclared"] = [asdict(c) for each in aspects if is_strict for c in each.undeclared(*question)]
        return result

    def work(run: GuestRun, cluster: Cluster, describe: Describe) -> Result:
        try:
            return compare(run, cluster, describe)
        except Failure as error:
            if not isinstance(error, Refusal):
                unreadable["unreadable"] = True
            raise

    result, _ = engine.examine(host.options, work, audit=True)
    problems = list(map(in_role_terms, result.get("problems", ())))
    return replace(planned, result={**result, **unreadable, "problems": problems})


def _is_on(host: Host, variable: str) -> bool:
    with about(variable):
        return is_on(host.settings.get(variable))


def _declared(host: Host) -> drift.AuditedHost:
    return drift.AuditedHost(host.name, host.text("name") or host.name, host.text("vmid"), host.type, host.address)


def _audited(fleet: Fleet, host: Host) -> drift.AuditedHost:
    return _declared(host)._replace(
        plan=host.plan.result,
        census=fleet.census_of(host, with_guests=True),
        found_vmid=host.plan.handle.vmid,
        twins=tuple(host.twins),
        may_wait=host.is_planned and _is_on(host, "guest_drift_allow_pending"),
        ignored=drift.read_ignored(host.settings.get("guest_drift_ignore")),
    )


def publish_drift(settings: Settings, report: drift.Data, drifted: Sequence[Entry] = ()) -> None:
    """Write each of the report's files. Raise one Refusal for those that cannot be written."""
    moment = now()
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
    remove_files(settings.drift_markdown)


def _publish_failed_drift(settings: Settings, reason: str) -> None:
    """Say in each report that the run could not look. The run is failing already."""
    with suppress(Refusal):
        publish_drift(settings, {**drift.drift_report([]), "errors": [reason]})


def _write_metrics(path: Path, text: str) -> None:
    """Let every user read the file, and any folder that is created for it, as node_exporter has a user of its own."""
    umask = os.umask(0o022)
    try:
        write_report("guest_drift_metrics", path, text)
    finally:
        os.umask(umask)


PLAYBOOK = Playbook(
    audit,
    ("guest_drift_undeclared", *_FILE_SETTINGS),
    (*_HOST_SETTINGS, PRUNE),
    writes=False,
    files=Files(_FILE_SETTINGS, _withdraw_drift, _publish_failed_drift),
    refusal_is_unreachable=True,
)
