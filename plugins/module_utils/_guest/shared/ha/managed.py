"""The checks and side effects that HA adds to a start, stop or migration, whether `ha` is declared or not.

A login that may not read HA learns what it can from the guest's own API calls, and gets a warning about the rest.
"""

from __future__ import annotations

from dataclasses import replace

from ...._model.errors import Refusal, listed
from ...._model.guest import Guest
from ...._model.power import RUNNING
from ...._model.values import truth
from ...cluster import real_path
from ...draft import Draft
from ...operation import Effect
from .layout import NODES
from .lists import ERROR, FROZEN, STARTED, maintenance_nodes, scheduler_options
from .moves import Moves, maintenance_refusal, moves_between, partner_move, with_partners
from .view import RESOURCE, HaView, rules_with
from .watching import error_advice

DISARMED, ARM_IT = "HA is disarmed", "Arm it first, on a node: ha-manager crm-command arm-ha"


def refuse_error_state(draft: Draft) -> None:
    """Refuse a guest that HA has put into the state `error`."""
    if draft.power.ha_state == ERROR:
        raise Refusal(error_advice(draft.guest))


def require_responsive_ha(draft: Draft) -> None:
    """Refuse to start, stop or migrate a guest for which the manager would refuse or drop the request."""
    refuse_error_state(draft)
    disarmed = HaView(draft).lists.disarmed
    if disarmed == FROZEN:
        raise Refusal(f"{DISARMED} in the mode freeze, and neither starts, stops nor migrates a guest. {ARM_IT}")
    if draft.power.ha_state == FROZEN:
        raise Refusal(
            "HA has frozen it, and neither starts, stops nor migrates it. If its node's HA service is restarting, run "
            f"again in a minute. Otherwise {DISARMED}. {ARM_IT}"
        )


def starting(draft: Draft, effect: Effect) -> Effect:
    """Return the effect of a start through HA, with the resource's new state and the moves that follow."""
    view = HaView(draft)
    if not view.lists.visible:
        if draft.guest.node in maintenance_nodes(draft.cluster) and not draft.past.done:
            raise maintenance_refusal(draft.guest.node)
        return effect
    is_rebalanced = not draft.running and bool(truth(scheduler_options(draft.cluster).get("ha-rebalance-on-start")))
    moves = moves_on_start(draft, is_rebalanced)
    is_under_way = draft.past.done or any(step.before.power and step.before.power.running for step in draft.steps)
    if not is_under_way:  # never refuse to start a guest that this run may have stopped
        moves.require_possible(draft)
    return moves.added_to(replace(effect, guest=replace(effect.guest, related=_started(draft).related)))


def moves_on_start(draft: Draft, is_rebalanced: bool) -> Moves:
    """Return the moves that HA would make once the guest is to run, as far as this login can see."""
    view = HaView(draft)
    if not view.lists.visible:
        return Moves()
    view.read_all()
    return moves_between(view, draft.guest, _started(draft), is_rebalanced)


def _started(draft: Draft) -> Guest:
    guest = draft.guest.with_related(RESOURCE, {**(draft.guest.related[RESOURCE] or {}), "state": STARTED})
    return replace(guest, power=replace(draft.power, state=RUNNING))


def migrating(draft: Draft, effect: Effect, node: str, storage: str | None) -> Effect:
    """Return the effect of a migration, with the moves of partners that HA adds to it.

    Refuse a migration that HA would reject or undo. The effect is unchanged for a guest that HA does not manage.
    """
    if not draft.power.ha:
        return effect
    require_responsive_ha(draft)
    if node in maintenance_nodes(draft.cluster):
        raise maintenance_refusal(node)
    if storage:
        raise Refusal(
            f"node: HA takes no target storage for a migration, so the volumes would not arrive on {storage}. "
            "Move them to a storage that both nodes have first, or take the guest out of HA for this (ha: absent)."
        )
    view = HaView(draft)
    moves = _moves_by_rules(view, node) if view.lists.visible else _moves_by_precheck(draft, node)
    return moves.added_to(replace(effect, guest=replace(effect.guest, related=draft.guest.related)))


def _moves_by_rules(view: HaView, node: str) -> Moves:
    """Return the partners' moves that follow if the guest goes to `node`. Refuse if a rule is against that."""
    view.read_all()
    sid, guest = view.sid, view.draft.guest
    if not view.is_managed or not any(sid in rule.members for rule in rules_with(view.lists.rules, guest).values()):
        return Moves()
    layout = view.layout(guest)
    _refuse_blocked(node, [each for each in layout.apart(sid) if layout.services[each].node == node])
    bundle = [sid, *layout.together(sid)]
    arrived = layout.placed(bundle, node)
    for each in bundle:
        if nodes := arrived.destinations(each):
            raise Refusal(
                f"node: HA would take {'the guest' if each == sid else f'its partner {each}'} from {node} back to "
                f"{' or '.join(nodes)}, because of {arrived.causes(each)}. Give {node} the highest priority there, "
                "or turn failback off if the rule is not strict."
            )
    origins = {each: layout.services[each].node for each in bundle[1:]}
    following = [partner_move(each, origin, [node]) for each, origin in origins.items() if origin != node]
    freed = arrived.moves(layout.related(sid) - set(bundle))
    already_due = layout.moves(freed)
    possible = [
        partner_move(each, layout.services[each].node, nodes, is_sure=False)
        for each, nodes in freed.items()
        if each not in already_due
    ]
    return with_partners(Moves(), [*following, *possible])


def _moves_by_precheck(draft: Draft, node: str) -> Moves:
    """Return the partners' moves from Proxmox's migration check, for a login that may not read HA.

    That check names partners, but does not say whether a node rule would move the guest back.
    """
    cluster, path = draft.cluster, real_path(draft.guest)
    has_rules = cluster.release() >= 9
    precheck = cluster.client.get_if_visible(f"{path}/migrate") if has_rules else {}
    unknown = []
    if draft.running and (has_rules or _is_in_group(draft)):
        unknown.append("moves it back (failback)")
    if precheck is None:
        unknown.append("takes partners along")
    if unknown:
        draft.warnings.append(
            f"{draft.guest} is under HA, and this login cannot see whether HA {' or '.join(unknown)} when it goes to "
            f"{node}. For that, grant it Sys.Audit on /."
        )
    precheck = precheck or {}
    obstacles = (precheck.get("not_allowed_nodes") or precheck.get("not-allowed-nodes") or {}).get(node) or {}
    blockers = obstacles.get("blocking-ha-resources", ())
    if any(each.get("cause") == NODES for each in blockers):
        raise Refusal(f"node: an HA rule keeps the guest off {node}. Name another node, or change that rule.")
    _refuse_blocked(node, [each["sid"] for each in blockers])
    partners = sorted(precheck.get("dependent-ha-resources") or ())
    places = {str(row.vmid): row.node for row in cluster.listings.resources()} if partners else {}
    origins = {sid: places.get(sid.partition(":")[2], draft.guest.node) for sid in partners}
    return with_partners(Moves(), [partner_move(sid, at, [node]) for sid, at in origins.items() if at != node])


def _is_in_group(draft: Draft) -> bool:
    status = draft.cluster.read(f"{real_path(draft.guest)}/status/current")
    return bool((status.get("ha") or {}).get("group"))


def _refuse_blocked(node: str, others: list[str]) -> None:
    if others:
        raise Refusal(
            f"node: an HA rule keeps the guest apart from {listed(others)}, which is on {node}. "
            "Name another node, or move that guest first."
        )
