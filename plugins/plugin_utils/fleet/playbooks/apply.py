"""The playbook apply: plans the inventory, and orders the work. The playbooks plan, destroy and restore build on it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from ....module_utils._cluster.draft import BEFORE_GUESTS
from ....module_utils._engine.options import Options
from ....module_utils._guest.aspects.placement.choice import FleetLoad
from ....module_utils._model.guest import Guest
from ...reports.plan import plan_report
from ...reports.plan_text import as_text
from ..approval.enforcing import hold_objects_to, hold_to
from ..approval.saved_plan import chosen_addresses, chosen_nodes, new_hosts, pruned_labels, read_approved
from ..engine import GuestPlan
from ..inputs.coverage import PRUNE
from ..inputs.hosts import Host
from ..inputs.settings import APPROVAL
from ..objects.object_planner import ALL_WORK, ObjectPlanner
from ..objects.object_turns import add_object_turns
from ..planning.emptying import refuse_emptying, show_emptied
from ..planning.order import batches, ranks
from ..planning.post_tasks import require_note_privilege
from ..planning.pruning import plan_pruning
from ..planning.scope import Scope
from ..planning.waiting import refuse_waiting_hosts, with_leaders, with_membership_order
from ..running.run import Run, Turn
from .playbook import TASK_FILES, Playbook


def apply(scope: Scope, stages: Sequence[str] = ALL_WORK) -> Run:
    """Plan the inventory, print the plan, compare it with an approved one, and give each host with work its turn.

    `stages` says which work on the cluster's objects is done: that before the guests, that after them, or both.
    """
    fleet, approved = scope.fleet, read_approved(scope.settings)
    fleet.kept_nodes, fleet.addresses.kept = chosen_nodes(approved), chosen_addresses(approved)
    plan_hosts(scope, stages, new_hosts(approved))
    scope.say(as_text(plan_report(fleet)))
    if approved:
        hold_to(approved, fleet, scope.inventory if scope.settings.plan_file else None, scope.ignored)
        hold_objects_to(approved, fleet, is_whole=bool(scope.settings.plan_file))
    run = check_run(scope) if scope.check_mode else _with_turns(scope)
    if scope.awx_job:  # a relaunch on the failed hosts must not end green while approved work is left
        for guest in (each for each in fleet.undeclared if each.label in pruned_labels(approved)):
            run.not_pruned[guest.label] = (
                f"{guest.label} was approved for pruning, and is still there: {guest.reason}. Relaunch on all hosts."
            )
    return run


def plan_hosts(scope: Scope, stages: Sequence[str], approved_as_new: Collection[str] = ()) -> None:
    """Plan the cluster's objects, each host and the pruning, and refuse whatever depends on something refused."""
    fleet = scope.fleet
    objects = ObjectPlanner(fleet, [BEFORE_GUESTS] if scope.settings.restores else stages)  # a restore deletes nothing
    objects.before_guests()

    def plan_one(host: Host, fleet_load: FleetLoad, source: Guest | None) -> GuestPlan:
        def plan_with(options: Options) -> GuestPlan:
            if scope.plan_guest:
                return scope.plan_guest(host, options, fleet_load)
            return fleet.engine.plan(options, fleet_load, source)

        options = dict(host.options)
        if host.name in approved_as_new:  # the guest is finished as approved, and a new guest has no safeguard
            options["safeguard"] = False
        plan = _plan_rolling(plan_with, options) if scope.settings.serial else plan_with(options)
        return require_note_privilege(fleet.engine, host, plan)

    fleet.plan(plan_one, scope.say)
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


def _plan_rolling(plan_with: Callable[[Options], GuestPlan], options: Options) -> GuestPlan:
    """Plan a guest of a rolling run, which waits for the guest's address unless the host says otherwise.

    It also waits for a guest that needs no change, so that a second run cannot roll past the guest that stopped the
    first. A guest that cannot report an address is refused only if it is to be restarted.
    """
    if "wait_for_ip" in options:
        return plan_with(options)
    waiting = plan_with({**options, "wait_for_ip": True})
    if not waiting.is_refused:
        return waiting
    plain = plan_with(options)
    return waiting if plain.restarts else plain


def check_run(scope: Scope) -> Run:
    """Return a run without turns. In its recap, the first host that declares objects stands in for them."""
    run = scope.new_run()
    run.would_change.update(objects.lead.name for objects in scope.fleet.objects if objects.has_changes)
    run.in_recap += sorted(run.would_change.difference(run.in_recap))
    return run


def _with_turns(scope: Scope) -> Run:
    """Return a run in which each host with work, each pruned guest and each cluster's objects have their turns."""
    fleet, serial = scope.fleet, scope.settings.serial
    hosts = sorted(fleet.hosts, key=lambda host: not host.plan.is_awaited)  # a guest without an address leads its rank
    due = {host.name: host for host in hosts if host.needs_turn}
    sources = {
        name: source.name
        for name, source in fleet.sources.items()
        if name in due and due[name].plan.uses_source and source.plan.has_changes
    }
    # A refused host keeps its place in a rolling run, which stops there.
    placed = {*due, *(host.name for host in fleet.hosts if serial and host.plan.is_refused)}
    # A batch runs its guest_pre_tasks all at once, so an unbounded batch would drain the whole fleet.
    bound = (str(scope.forks),) if any(host.has_task_files for host in due.values()) else ()
    names = [host.name for host in hosts if serial or host.name in due]
    rank = ranks(with_leaders({name: scope.waits[name] for name in placed}, sources), due.values())
    # Without guest_serial one guest is interrupted first, so that a change that breaks guests takes down only one.
    interrupted = sorted((name for name in due if due[name].is_interrupted and not serial), key=rank.__getitem__)
    rank.update({name: rank[name]._replace(follows_first=True) for name in interrupted[1:]})
    run = scope.new_run()
    scope.store.write("addresses", fleet.addresses.reserved)

    def turn_of(host: Host) -> Turn:
        after = sorted(scope.waits[host.name] & placed)
        # A batch is drained all at once, so none of its guests could go alone in place of the first.
        after += interrupted[:1] if host.has_task_files and rank[host.name].follows_first else ()
        turn = Turn(host.plan.options, host.plan.handle, after=tuple(after), source=sources.get(host.name))
        return replace(turn, may_be_first_restart=host.plan.restarts and not serial)

    scope.add_turns(run, batches(names, placed, serial or bound, rank), turn_of)
    scope.add_prune_turns(run)
    for objects in (each for each in fleet.objects if not each.refusal):
        add_object_turns(scope.store, run, objects, [guest.name for guest in objects.among(fleet.pruned)])
    return run


PLAYBOOK = Playbook(apply, ("guest_serial", *APPROVAL), (*TASK_FILES, PRUNE))
