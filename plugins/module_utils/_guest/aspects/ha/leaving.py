"""Planning to take a guest out of HA, because that is declared or because the guest is destroyed."""

from __future__ import annotations

from ...._model.changes import DESTROYED, Change
from ...._model.errors import Refusal
from ...draft import Draft
from ...shared.ha.layout import NODES, is_own
from ...shared.ha.lists import ERROR, listed_state, sid_of
from ...shared.ha.view import OWN_RULE, RESOURCE, HaView, diff_lines, is_suspended
from ...shared.power.operations import ShutDownToDestroy
from ..power.planner import shut_down
from .operations import DropOwnRule, HaWrite, LeaveHa
from .writes import add_ha_write, drop_own_rule, leave_all_rules


def plan_leaving(view: HaView) -> None:
    """Plan to take the guest out of HA.

    Its own rule is removed first. Otherwise an interrupted run would leave a rule that the next run does not look for.
    """
    if view.resource is None:
        return
    _, own, _ = view.read_all()
    is_stuck = (
        bool(own and own["is_group"]) and view.draft.power.ha_state == ERROR
    )  # Proxmox refuses to edit the resource
    if not is_stuck:
        drop_own_rule(view)
    if _would_stay_in_rules(view):
        leave_all_rules(view)
    emptied = _emptied_rules(view)
    view.draft.learn(power=view.draft.power)
    add_ha_write(view, LeaveHa(emptied))
    if is_stuck:
        view.draft.add(DropOwnRule(view.own_name, is_group=True), completes=())


def _emptied_rules(view: HaView) -> tuple[Change, ...]:
    """Return a change for each rule that loses its last member. Warn of affinity rules that are left with one."""
    draft, changes = view.draft, []
    for name in view.memberships:
        rule = view.lists.rules[name]
        draft.leaves(f"ha_rule.{name}", rule.vmids)
        if rule.roster and rule.roster.gains_members:
            continue
        if len(rule.members) == 1:
            changes.append(Change(f"ha_rule.{name}", "present", DESTROYED))
        elif len(rule.members) == 2 and rule.kind != NODES and not (rule.roster and rule.roster.is_absent):
            draft.warnings.append(f"{draft.guest}: without it, the HA rule {name} has one member and no effect.")
    return tuple(changes)


def is_resource(draft: Draft) -> bool:
    """Return whether the guest is an HA resource, even an `ignored` one, which only the cluster's listing shows."""
    guest = draft.guest
    if draft.power.ha or RESOURCE in guest.related:
        return draft.power.ha or guest.related[RESOURCE] is not None
    return listed_state(draft.cluster, guest) != ""


def plan_destroying(draft: Draft, purge: bool) -> None:
    """Plan the HA clean-up that Proxmox's purge leaves undone. Refuse to destroy an HA resource without `purge`.

    A purge removes the resource, and from 9.1 on also takes the guest out of its rules. The guest is shut down first,
    so that it keeps its rules if the shutdown fails.
    """
    if not is_resource(draft):
        return
    if not purge:
        raise Refusal("is managed by HA. To take it out of HA and destroy it, set purge: true.")
    view = HaView(draft)
    if not view.lists.visible:
        _warn_of_own_group(draft)
    elif (view.own and view.own["is_group"]) or _would_stay_in_rules(view) or _leaving_repairs_a_rule(view):
        if draft.power.ha_state == ERROR and not draft.running:
            plan_leaving(view)
            return
        if draft.running and not draft.guest.protected:
            shut_down(draft, ShutDownToDestroy)
        drop_own_rule(view)
        leave_all_rules(view)


def _would_stay_in_rules(view: HaView) -> bool:
    """Return whether Proxmox would leave the removed guest in its rules, and then refuse to edit them."""
    has_rules = not view.lists.has_groups and (view.own or view.memberships)
    return bool(has_rules) and view.draft.cluster.version() < (9, 1)


def _leaving_repairs_a_rule(view: HaView) -> bool:
    """Return whether an invalid rule takes effect without the guest. Leaving first shows the moves that follow."""
    broken = [name for name, rule in view.lists.rules.items() if rule.broken]
    if not broken:
        return False
    view.read_all()
    rules = view.layout(LeaveHa(()).applied_to(view.draft.guest).with_related(OWN_RULE, None)).rules
    return any(name in rules and rules[name].members and not rules[name].broken for name in broken)


def _warn_of_own_group(draft: Draft) -> None:
    status = draft.cluster.read(f"{draft.guest.path}/status/current") if draft.guest.exists else {}
    group = (status.get("ha") or {}).get("group") or ""
    if is_own(group, sid_of(draft.guest)):
        draft.warnings.append(
            f"{draft.guest}: its HA group {group} stays, as this login lacks Sys.Audit and Sys.Console on /. "
            f"Remove it with: ha-manager groupremove {group}"
        )


def purge_changes(draft: Draft) -> list[Change]:
    """Return the HA changes of a destroy. They are listed here, as a destroyed guest leaves no state to compare."""
    earlier = [step.before.related for step in draft.steps if isinstance(step.operation, HaWrite)]
    if not (earlier or is_resource(draft)):
        return []
    view = HaView(draft)
    if not view.lists.visible:
        return [Change("ha", "managed" if draft.power.ha or is_suspended(draft.guest) else "ignored", None)]
    view.read_all()
    found = diff_lines(earlier[0] if earlier else draft.guest.related)
    keys = [*(key for key in found if key.startswith(("ha.nodes", "ha.strict", "ha.failback", "ha.rules."))), "ha"]
    return [*(Change(key, found[key], None) for key in keys if key in found), *_emptied_rules(view)]
