"""The planning task of the playbooks plan, apply and destroy."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

from ....module_utils._cluster.draft import AFTER_GUESTS, BEFORE_GUESTS
from ....module_utils._engine.options import Options
from ....module_utils._guest.aspects.placement.choice import FleetLoad
from ....module_utils._model.errors import Refusal, some
from ....module_utils._model.guest import Guest
from ...reports import evacuation
from ...reports.plan import plan_report
from ...reports.plan_text import as_text
from ..approval.saved_plan import (
    as_json,
    chosen_addresses,
    chosen_nodes,
    hold_objects_to,
    hold_to,
    new_hosts,
    read_approved,
    saved_plan,
)
from ..engine import GuestPlan
from ..inputs.hosts import Host
from ..inputs.predecessors import levels
from ..objects.object_planner import ALL_WORK, ObjectPlanner
from ..objects.object_turns import add_object_turns
from ..planning.emptying import refuse_emptying, show_emptied
from ..planning.order import batches
from ..planning.planner import Fleet
from ..planning.post_tasks import require_note_privilege
from ..planning.pruning import plan_pruning
from ..planning.scope import Scope
from ..planning.waiting import refuse_waiting_hosts, with_leaders, with_membership_order
from ..running.run import Run, Turn
from .evacuate import plan_moves
from .publishing import publish_plan, write_report


def plan(scope: Scope) -> Run:
    """Print and save the plan of the inventory, or that of a node's evacuation."""
    settings, fleet = scope.settings, scope.fleet
    if settings.source_node:
        moves = plan_moves(scope)
        fleet, report = moves.fleet, plan_report(moves.fleet)
        report.lists["Will stay on the node"] = [evacuation.with_reason(each) for each in moves.staying]
    else:
        _plan_hosts(scope, ALL_WORK)
        report = plan_report(fleet)
        scope.say(as_text(report))
    saved = saved_plan(fleet, settings.restores)
    if settings.plan_file:
        write_report("guest_plan_file", settings.plan_file, as_json(saved, indent=1))
    run = publish_plan(settings, report, _check_run(scope))
    # One text, as Ansible would retype the values of a mapping that AWX passes on. AWX merges the artifacts of a
    # job's slices by their names alone, so each slice also has a name of its own.
    names = ["guest_approved", *([f"guest_approved__{scope.awx_job}"] if scope.awx_job else [])]
    scope.artifacts.update(dict.fromkeys(names, as_json(saved)))
    return run


def apply(scope: Scope, stages: Sequence[str] = ALL_WORK) -> Run:
    """Plan the inventory, hold it to an approved plan, print it, and give each host with work its turn.

    `stages` are those of the work on the cluster's objects.
    """
    fleet, approved = scope.fleet, read_approved(scope.settings)
    fleet.kept_nodes, fleet.addresses.kept = chosen_nodes(approved), chosen_addresses(approved)
    _plan_hosts(scope, stages, new_hosts(approved))
    scope.say(as_text(plan_report(fleet)))
    if approved:
        hold_to(approved, fleet, scope.inventory if scope.settings.plan_file else None)
        hold_objects_to(approved, fleet, is_whole=bool(scope.settings.plan_file))
    return _check_run(scope) if scope.check_mode else _with_turns(scope)


def destroy(scope: Scope) -> Run:
    """Apply the state absent to the selected hosts, whatever they declare."""
    if str(scope.overrides.get("guest_state") or "absent").strip().lower() != "absent":
        raise Refusal("The extra var guest_state contradicts this playbook. Leave it out.")
    for host in scope.fleet.hosts:
        host.options["state"] = "absent"
        # The inventory's safeguard is meant for apply. One that this very run asks for cannot be kept, and is refused.
        if "guest_safeguard" not in scope.overrides:
            host.options["safeguard"] = False
    _identify(scope.fleet, scope.strays)
    run = apply(scope, [AFTER_GUESTS])
    if gone := [host for host in scope.fleet.hosts if host.plan.action == "none"]:
        names = (host.name + (f" with the vmid {host.text('vmid')}" if host.text("vmid") else "") for host in gone)
        scope.fleet.warnings.append(f"Nothing is destroyed for {some(names)}: there is no such guest.")
    return run


def _identify(fleet: Fleet, strays: Collection[str]) -> None:
    """Refuse a vmid that no guest has, if another guest has the name. Give a stray host the type of its guest."""
    declared = {host.text("vmid") for host in (*fleet.hosts, *fleet.others)}
    by_address: dict[str, dict[str, Any]] = {}
    for host in (host for host in fleet.hosts if host.text("vmid") and not host.error):
        if host.address not in by_address:
            listed = fleet.census_of(host, with_guests=True).get("guests", ())
            by_address[host.address] = {str(guest["vmid"]): guest for guest in listed}
        guests, name = by_address[host.address], host.declared_claim.names[0]
        if host.text("vmid") in guests:
            host.options.update({"type": guests[host.text("vmid")]["type"]} if host.name in strays else {})
        elif others := [vmid for vmid in guests.keys() - declared if str(guests[vmid]["name"]).lower() == name]:
            host.error = (
                f"guest_vmid: there is no guest {host.text('vmid')}, but {name} has the vmid {some(sorted(others))}, "
                f"and was left alone. If that guest is meant, give guest_vmid: {min(others)}."
            )


def _plan_hosts(scope: Scope, stages: Sequence[str], approved_as_new: Collection[str] = ()) -> None:
    fleet = scope.fleet
    objects = ObjectPlanner(fleet, [BEFORE_GUESTS] if scope.settings.restores else stages)  # a restore deletes nothing
    objects.before_guests()

    def plan_one(host: Host, fleet_load: FleetLoad, source: Guest | None) -> GuestPlan:
        def planned(options: Options) -> GuestPlan:
            if scope.plan_guest:
                return scope.plan_guest(host, options, fleet_load)
            return fleet.engine.plan(options, fleet_load, source)

        options = dict(host.options)
        if host.name in approved_as_new:  # it is finished as it was approved, and a new guest has no safeguard
            options["safeguard"] = False
        if not scope.settings.serial or "wait_for_ip" in options:
            return planned(options)
        # A rolling run waits for each guest, also for one that needs no change, so that a second run cannot roll past
        # the guest that stopped the first. One that cannot report an address is refused only if it is to be restarted.
        waiting = planned({**options, "wait_for_ip": True})
        if not waiting.is_refused:
            return waiting
        plain = planned(options)
        return waiting if plain.restarts else plain

    fleet.plan(lambda host, *more: require_note_privilege(fleet.engine, host, plan_one(host, *more)), scope.say)
    if scope.may_prune:
        plan_pruning(fleet, scope.coverage, scope.empty_groups)
    refuse_emptying(fleet)
    scope.waits = with_membership_order(fleet, scope.waits)
    refuse_waiting_hosts(fleet, scope.waits)
    objects.with_guests()
    if any(each.refusal for each in fleet.objects):
        objects.refuse_dependents()
        refuse_waiting_hosts(fleet, scope.waits)
    show_emptied(fleet)


def _check_run(scope: Scope) -> Run:
    """Return a run without turns. In its recap, the first host that declares objects stands in for them."""
    run = scope.new_run()
    run.would_change.update(objects.lead.name for objects in scope.fleet.objects if objects.has_changes)
    run.in_recap += sorted(run.would_change.difference(run.in_recap))
    return run


def _with_turns(scope: Scope) -> Run:
    fleet, serial = scope.fleet, scope.settings.serial
    due = {host.name: host for host in fleet.hosts if host.needs_turn}
    sources = {
        name: source.name
        for name, source in fleet.sources.items()
        if name in due and due[name].plan.uses_source and source.plan.has_changes
    }
    # A refused host keeps its place in a rolling run, which stops there.
    placed = {*due, *(host.name for host in fleet.hosts if serial and host.plan.is_refused)}
    # A batch runs its guest_pre_tasks all at once, so one without a bound would drain the whole fleet.
    bound = (str(scope.forks),) if any(host.pre_tasks or host.post_tasks for host in due.values()) else ()
    names = [host.name for host in fleet.hosts if serial or host.name in due]
    depth = levels(with_leaders({name: scope.waits[name] for name in placed}, sources))
    formed = batches(names, placed, serial or bound, _ranks(list(due.values()), depth, serial))
    run = scope.new_run()
    scope.store.write("addresses", fleet.addresses.reserved)

    def turn_of(host: Host) -> Turn:
        after = tuple(sorted(scope.waits[host.name] & placed))
        return Turn(host.plan.options, host.plan.handle, after=after, source=sources.get(host.name))

    scope.add_turns(run, formed, turn_of)
    scope.add_prune_turns(run)
    for objects in (each for each in fleet.objects if not each.refusal):
        add_object_turns(scope.store, run, objects, [guest.name for guest in objects.among(fleet.pruned)])
    return run


def _ranks(due: Sequence[Host], depth: dict[str, int], serial: Sequence[str]) -> dict[str, int]:
    """Return each host's rank in the order of work. Hosts come by their `depth`, and guests in doubt first.

    Without guest_serial, one guest is restarted before the others, so that a change which keeps guests from starting
    takes down no more than one.
    """
    if serial:
        in_doubt = {host.name for host in due if host.is_in_doubt}
        return {name: 2 * level - (name in in_doubt) for name, level in depth.items()}
    restarted = [host for host in due if host.plan.restarts]
    steps = {host.name: 1 if host.is_in_doubt else 2 for host in restarted}
    if restarted and 1 not in steps.values():
        first = min(restarted, key=lambda host: depth.get(host.name, 0))
        steps[first.name] = int(any(host.is_in_doubt for host in due))
    return {host.name: 3 * depth.get(host.name, 0) + steps.get(host.name, 0) for host in due}
