"""The planning task of the playbook drift."""

from __future__ import annotations

from typing import Any

from ....module_utils._model.errors import Refusal, about, some
from ...reports import drift
from ...reports.drift_views import as_text
from ...reports.plan import plan_report
from ...role.variables import CLUSTER
from ..engine import GuestPlan
from ..inputs.coverage import PRUNE
from ..inputs.hosts import Host
from ..inputs.settings import is_on
from ..objects.object_planner import ObjectPlanner
from ..planning.planner import Fleet
from ..planning.scope import Scope
from ..planning.undeclared import estates, hosts_outside, survey
from ..running.run import Run
from .publishing import publish_drift

HOST_SETTINGS = ("guest_drift_allow_pending", "guest_drift_strict", "guest_drift_ignore")


def audit(scope: Scope) -> Run:
    """Print the fleet's drift, and have each host fail that is not as declared, or be unreachable if unknown."""
    fleet, settings = scope.fleet, scope.settings
    # A template that is missing is no source to plan from: its clones are missing too.
    objects = ObjectPlanner(fleet)
    objects.before_guests()
    fleet.plan(lambda host, *_: _audit(fleet, host), scope.say)
    objects.with_guests()
    hosts = [*(_audited(fleet, host) for host in fleet.hosts), *map(_declared, fleet.others)]
    report = scope.artifacts["guest_drift"] = drift.drift_report(hosts, settings.drift_undeclared != "ignore")
    if fleet.objects:
        report["objects"] = {each.label: drift.objects_entry(each) for each in fleet.objects}
    to_prune = _add_owned(scope, report)
    scope.say(as_text(report))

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
    run.noted = list(run.hosts) if scope.awx_job else []
    return run


def _add_owned(scope: Scope, report: dict[str, Any]) -> list[str]:
    """Add each owner's undeclared guests to the report, as `owned`. Return those of them that are to be pruned."""
    fleet, to_prune = scope.fleet, []
    for estate in estates(fleet, scope.empty_groups):
        owned = report.setdefault("owned", {})
        try:
            for row in (orphan.row for orphan in survey(fleet, estate, scope.coverage).orphans):
                owned[estate.label(row)] = estate.owner
                if estate.is_pruned and not hosts_outside(fleet, estate, row, scope.coverage()):
                    to_prune.append(estate.label(row))
        except Refusal as refusal:
            report["errors"].append(str(refusal))
    return to_prune


def _audit(fleet: Fleet, host: Host) -> GuestPlan:
    try:
        _is_on(host, "guest_drift_allow_pending")
        return fleet.engine.audit(host.options, _is_on(host, "guest_drift_strict"), host.outlook)
    except Refusal as refusal:
        return GuestPlan.refused(str(refusal))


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
