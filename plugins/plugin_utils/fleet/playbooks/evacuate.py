"""The playbook evacuate: plans the moves off a node, and afterwards lists what is left there."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ....module_utils._guest.aspects.placement.evacuation import Evacuation
from ....module_utils._model.errors import Refusal, some
from ...reports import evacuation as report
from ...reports.plan import plan_report
from ...reports.plan_text import as_text
from ..approval.enforcing import hold_to
from ..approval.saved_plan import chosen_nodes, read_approved
from ..engine import Engine, GuestPlan
from ..inputs.hosts import Host
from ..inputs.settings import APPROVAL
from ..planning.order import batches, ranks
from ..planning.planner import Fleet
from ..planning.scope import Scope
from ..planning.waiting import among_movers, refuse_waiting_hosts
from ..running.run import Run, Store, Turn
from ..running.verdicts import failures, is_lost
from .evacuation_planner import Moves
from .evacuation_source import Resident, find_source
from .playbook import Playbook

_AT_ONCE = ("2",)


def plan_moves(scope: Scope) -> Moves:
    """Plan and print the moves, and the guests that will stay. A real run says why they stay only at its end."""
    if not scope.settings.source_node:
        raise Refusal("Name the node to empty, as an extra var: -e guest_from=pve1. Nothing was changed.")
    moves = Moves(scope.fleet, find_source(scope.fleet, scope.settings.source_node), bool(scope.settings.serial))
    awaited = {host.name for host in (*moves.fleet.hosts, *moves.fleet.failed)}
    refuse_waiting_hosts(moves.fleet, among_movers(scope.waits, awaited, moves.leaders))
    scope.say(as_text(plan_report(moves.fleet)))
    scope.say(report.as_text(moves.source, moves.staying, is_plan=True, with_reasons=scope.check_mode))
    return moves


def evacuate(scope: Scope) -> Run:
    """Plan the evacuation, and give a turn to each host whose guest can leave the node."""
    settings, approved = scope.settings, read_approved(scope.settings)
    scope.fleet.kept_nodes = chosen_nodes(approved)
    moves = plan_moves(scope)
    node = moves.source.node
    if approved:
        hold_to(approved, moves.fleet, scope.inventory if settings.plan_file else None, scope.ignored)
    run = replace(scope.new_run(), ends_on_failure=True)  # a reboot may follow
    if scope.check_mode:
        scope.artifacts.update(
            _fail_for_leftovers(run, node, moves.staying, settings.evacuate_strict, scope.fleet.warnings)
        )
        return run

    movers = {host.name: host for host in moves.fleet.hosts if host.needs_turn}
    # HA takes a partner along with its leader, so the partner's own turn only waits for it to arrive.
    waits = among_movers(scope.waits, movers, moves.leaders)
    together = _drained_together(movers, moves.leaders)

    def turn_of(host: Host) -> Turn:
        is_started = host.plan.restarts or host.plan.is_left_stopped or host.plan.is_awaited
        options = {**host.plan.options, "wait_for_ip": is_started and moves.waits_for(host)}
        group = together.get(host.name, ())
        after = tuple(sorted(waits[host.name].difference(group)))
        return Turn(options, host.plan.handle, after=after, evacuation=Evacuation(node), together=group)

    leading = [name for name in movers if name not in together or name not in moves.leaders]
    formed = batches(leading, movers, settings.serial or _AT_ONCE, ranks(waits, movers.values()))
    scope.add_turns(run, [[each for name in batch for each in together.get(name, [name])] for batch in formed], turn_of)
    hosts, others = (
        [replace(host, plan=GuestPlan({})) for host in each] for each in (scope.fleet.hosts, scope.fleet.others)
    )
    scope.store.write("evacuation", (node, settings.evacuate_strict, hosts, others))
    return run


def _drained_together(movers: Mapping[str, Host], leaders: Mapping[str, str]) -> dict[str, tuple[str, ...]]:
    """Return, by host, its group of HA partners with the leader first, if any of them has task files."""
    groups: dict[str, list[str]] = {}
    for partner, leader in (pair for pair in leaders.items() if movers.keys() >= set(pair)):
        groups.setdefault(leader, [leader]).append(partner)
    with_files = {name for name, host in movers.items() if host.has_task_files}
    return {name: tuple(group) for group in groups.values() if with_files.intersection(group) for name in group}


def survey(store: Store, engine: Engine, say: Callable[[str], None], warnings: list[str]) -> dict[str, Any]:
    """Print what is still on the node, and have the hosts of those guests fail. Return the run's artifacts."""
    node, strict, hosts, others = store.read("evacuation")
    run, failed = store.run, failures(store)
    for host in hosts:
        host.plan = GuestPlan.refused(failed[host.name]) if host.name in failed else GuestPlan({})
    try:
        source = find_source(Fleet(hosts, others, engine), node)
    except Refusal as refusal:
        _fail_run(run, hosts, f"Could not see what is still on {node}. {refusal}")
        artifacts = {}
    else:
        say(report.as_text(source, source.residents, is_plan=False))
        artifacts = _fail_for_leftovers(run, node, source.residents, strict, warnings, hosts)
    if failed and all(is_lost(store, host) for host in failures(store)):  # Ansible would go on without them
        _fail_run(run, hosts, f"The evacuation has failed, as the task files of {some(failed)} did not end.")
    store.write("run", run)
    return artifacts


def _fail_for_leftovers(
    run: Run, node: str, left: Sequence[Resident], strict: bool | None, warnings: list[str], hosts: Sequence[Host] = ()
) -> dict[str, Any]:
    """Have the hosts fail whose guests are `left` on the node, and one host for guests without one.

    Return the run's artifacts.
    """
    for host in (host for resident in left for host in resident.hosts if not host.plan.is_refused):
        run.complaints[host.name] = f"{host.name} is on {node}. Run again."
    others = [resident.row for resident in left if not resident.hosts]
    names = some(row["name"] or row["vmid"] for row in others)
    message = f"{node} keeps {len(others)} guest(s) that no host of this run declares: {names}."
    if any(row["state"] == "started" if strict is None else strict for row in others):
        _fail_run(run, hosts, f"{message} Move them by hand, or set guest_evacuate_strict: false.")
    elif others:
        warnings.append(message)
    return {"guest_evacuation": {"node": node, "left": report.as_data(left)}}


def _fail_run(run: Run, hosts: Sequence[Host], message: str) -> None:
    """Fail one host for the whole run. Avoid a host whose turn has failed, as it may be unreachable."""
    failed = {host.name for host in hosts if host.plan.is_refused} - set(run.complaints)
    run.complain(next((name for name in run.hosts if name not in failed), run.hosts[0]), message)


PLAYBOOK = Playbook(evacuate, ("guest_serial", "guest_from", "guest_evacuate_strict", *APPROVAL))
