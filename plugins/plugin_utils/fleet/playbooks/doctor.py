"""The playbook doctor: checks each cluster's addresses, and its login against the declarations."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from ....module_utils._ansible.execute import Result
from ....module_utils._api.connection import Connection
from ....module_utils._cluster.survey import lacking_privileges
from ....module_utils._guest import run as engine_run
from ....module_utils._guest.aspects.placement.choice import FleetLoad
from ....module_utils._guest.aspects.placement.privileges import need_evacuation
from ....module_utils._guest.aspects.power.privileges import need_pruning, need_rolling
from ....module_utils._guest.cluster import Cluster
from ....module_utils._guest.privilege_check import PrivilegeCheck
from ....module_utils._model.errors import Refusal, about, some
from ...reports.doctor import NOTE, PROBLEM, Checkup, check_addresses, check_node, check_privileges
from ..engine import GuestPlan, in_role_words
from ..inputs.coverage import PRUNE
from ..inputs.hosts import Host
from ..inputs.settings import is_on
from ..objects.cluster_objects import ClusterObjects
from ..objects.object_planner import ObjectPlanner
from ..planning.planner import Fleet
from ..planning.post_tasks import check_note_privilege
from ..planning.scope import Scope
from ..planning.undeclared import declared_owner
from ..running.run import Run
from .playbook import TASK_FILES, Playbook


def doctor(scope: Scope) -> Run:
    """Print what is wrong with the set-up, and have the first host fail if anything is."""
    logins: dict[Connection | str, list[Host]] = {}
    for host in scope.fleet.hosts:
        logins.setdefault(scope.fleet.engine.login(host.connection), []).append(host)
    checkups = []
    for login, hosts in logins.items():
        checkup, is_reachable = _check_login(scope, login, hosts)
        if is_reachable and isinstance(login, Connection):
            _check_declarations(scope, checkup, login, hosts)
        checkups.append(checkup)
    return _report(scope, checkups)


def check_connection(scope: Scope, reason: Refusal, has_inventory: bool) -> Run:
    """Check only the connection, as no host could be selected. That is no problem before there is an inventory."""
    (host,) = scope.fleet.hosts
    checkup, _ = _check_login(scope, scope.fleet.engine.login(host.connection), [host])
    checkup.add(PROBLEM if has_inventory else NOTE, f"No privilege was checked. {reason}")
    return _report(scope, [checkup])


def _report(scope: Scope, checkups: Sequence[Checkup]) -> Run:
    problems = [text for checkup in checkups for verdict, text in checkup.findings if verdict == PROBLEM]
    summary = f"Doctor: {len(problems)} problem(s), {sum(checkup.count(NOTE) for checkup in checkups)} note(s)."
    scope.say("\n\n".join([*("\n".join(checkup.lines()) for checkup in checkups), summary]))
    commands = {each.title: each.commands for each in checkups if each.commands}
    scope.artifacts["guest_doctor"] = {"problems": len(problems), "commands": commands}
    first = scope.fleet.hosts[0].name
    complaints = {first: f"The doctor has found {len(problems)} problem(s), listed above."} if problems else {}
    return Run([first], complaints=complaints, ends_on_failure=True)


def _check_login(scope: Scope, login: Connection | str, hosts: Sequence[Host]) -> tuple[Checkup, bool]:
    """Return the findings about a login's addresses, and whether one works. A `login` that is text is an error."""
    if isinstance(login, str):
        errors = [(PROBLEM, f"{host.name} was not checked: {host.error}") for host in hosts if host.error]
        return Checkup(f"The connection of {some(host.name for host in hosts)}", [(PROBLEM, login), *errors]), False

    def ask(**which: Any) -> Result:
        return scope.fleet.engine.ask({**hosts[0].connection, **which, "wait_timeout": 1}, _examine_cluster)

    checkup = Checkup(f"{login.identity} at {login.address}")
    nodes = check_addresses(checkup, login, ask)
    check_node(checkup, scope.settings.source_node or "", nodes)
    return checkup, bool(nodes)


def _check_declarations(scope: Scope, checkup: Checkup, login: Connection, hosts: Sequence[Host]) -> None:
    """Add to the checkup what the login lacks for the guests and objects that these hosts declare."""
    fleet = scope.fleet.narrowed(hosts)
    objects = ObjectPlanner(fleet)
    objects.before_guests()
    fleet.plan(lambda host, _, source: _examine(scope, host, fleet.sources.get(host.name), source), scope.say)
    objects.with_guests()
    check_privileges(checkup, login.identity, [*(_examine_objects(fleet, each) for each in fleet.objects), *hosts])


def _examine_cluster(cluster: Cluster) -> Result:
    status = cluster.read_lasting("cluster/status") or ()
    return {
        "version": str(cluster.client.get("version")["version"]),
        "release": cluster.release(),
        "nodes": sorted(cluster.nodes()),
        "offline": sorted(node for node, online in cluster.nodes().items() if not online),
        "lacks_quorum": any(row["type"] == "cluster" and str(row.get("quorate")) != "1" for row in status),
    }


def _examine(scope: Scope, host: Host, source_host: Host | None, source: Any) -> GuestPlan:
    """Return what the login lacks for the host, and what else its plan finds missing, such as a backup job."""
    engine, new_source = scope.fleet.engine, source_host.plan.result.get("as_source") if source_host else None
    try:
        with about(PRUNE):
            prunes = is_on(host.settings.get(PRUNE))
        call = engine.call("guest_plan", engine.validated("guest_plan", host.options))
    except Refusal as refusal:
        return GuestPlan.refused(str(refusal))
    rolling = bool(scope.settings.serial) and "wait_for_ip" not in host.options
    node = scope.settings.source_node
    run_checks = [
        *([lambda check: need_evacuation(check, node)] if node else ()),
        *([need_rolling] if rolling and not host.is_absent else ()),
        *([check_note_privilege] if host.post_tasks and not host.is_absent else ()),
        *([need_pruning] if prunes and declared_owner(host) else ()),
    ]
    found = in_role_words(call.on_guest(partial(_check_privileges, new_source, run_checks)))
    # A plan would tell nothing of a guest or a source that the login cannot see, or that cannot be planned itself.
    if found.get("failed") or found["notes"] or not found["is_known"] or (new_source and not source):
        return GuestPlan(found)
    plan = engine.plan(host.options, FleetLoad(outlook=host.outlook), source)
    result = {**found, "changed": plan.has_changes, "refusal": plan.result.get("msg", "")}
    return GuestPlan(result, plan.handle, predicted=plan.predicted, memberships=plan.memberships)


def _examine_objects(fleet: Fleet, objects: ClusterObjects) -> Host:
    """Return a stand-in for a cluster's objects, with what the login lacks for them, and why they are refused."""

    def work(cluster: Cluster) -> Result:
        lacks = lacking_privileges(cluster, objects.declared)
        paths = {lack.path for lack in lacks}
        granted = {path: cluster.read_lasting("access/permissions", path=path) or {} for path in paths}
        return {"lacks": list(map(list, lacks)), "granted": [[p, each.get(p, {})] for p, each in granted.items()]}

    found = fleet.engine.ask(objects.lead.connection, work)
    result = {"changed": False, "refusal": objects.refusal, "root_only": list(objects.root_only), "is_known": True}
    return Host(objects.label, {}, plan=GuestPlan({**result, **found}))


def _check_privileges(
    source: Any, run_checks: Sequence[Callable[[PrivilegeCheck], None]], run: engine_run.Run, cluster: Cluster
) -> Result:
    """Return what the login lacks for one guest's declaration, and for the features of the run in `run_checks`."""
    check = PrivilegeCheck(cluster, run.target, run.declaration)
    check.expected_source = source
    for aspect in run.declaration.aspects:
        aspect.check_privileges(check)
    for run_check in run_checks:
        run_check(check)
    lacks = list(dict.fromkeys(check.lacks))
    return {
        "changed": False,
        "lacks": [list(lack) for lack in lacks],
        "granted": [[path, dict(check.granted(path))] for path in {lack.path for lack in lacks}],
        "root_only": list(dict.fromkeys(check.root_only)),
        "notes": check.notes,
        "is_known": check.is_known,
        "as_source": {"pool": check.pool} if check.may_be_new else None,
    }


PLAYBOOK = Playbook(
    doctor, ("guest_serial", "guest_from"), (*TASK_FILES, PRUNE), writes=False, without_hosts=check_connection
)
