"""Adding HA writes to a plan, each with the migrations that it causes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...._model.errors import Refusal, listed
from ...._model.guest_types import CT
from ...shared.ha.layout import NODES
from ...shared.ha.managed import ARM_IT, DISARMED, refuse_error_state
from ...shared.ha.moves import moves_between
from ...shared.ha.view import HaView
from ...shared.power.spec import State
from .operations import DropOwnRule, EditResource, HaWrite, LeaveRule, Moving, SetMembership, WriteOwnRule


def add_ha_write(view: HaView, write: HaWrite, rule: str | None = None) -> None:
    """Add the write to the plan, with the moves that it causes. `rule` names the rule that it writes, if any.

    Refuse if that rule would be invalid, or if a move is impossible or not permitted.
    """
    draft = view.draft
    view.read_all()
    after = write.applied_to(draft.guest)
    if rule and (flaw := view.layout(after).flaw(rule)):
        raise Refusal(f"Proxmox would call the rule {rule} invalid: {flaw}. Declare it otherwise, or change the rules.")
    moves = moves_between(view, draft.guest, after)
    if moves and view.lists.disarmed:
        raise Refusal(f"{DISARMED}, and this would have it migrate a guest once it is armed. {ARM_IT}")
    moves.require_possible(draft)
    if moves.own and draft.guest.type is CT and not (draft.spec(State).may_restart or draft.guest.started):
        raise Refusal(
            f"{moves.explain(moves.own[0])}, and a running container is restarted for that. Set restart: if_pending."
        )
    draft.add(Moving(write, moves) if moves else write)


def edit_resource(view: HaView, settings: Mapping[str, str | None]) -> None:
    """Plan to change these settings of the guest's resource, if there are any. None removes a setting."""
    if settings:
        refuse_error_state(view.draft)
        add_ha_write(view, EditResource(settings, view.lists.digest))


def write_own_rule(view: HaView, own: Mapping[str, Any]) -> None:
    """Plan to create or change the guest's own rule. Refuse if someone has added other guests to it."""
    name = view.own_name
    found = view.lists.rules.get(name)
    _refuse_shared(view)
    known_digest = found.digest if found else ""
    digest = None if view.own is None else known_digest
    add_ha_write(view, WriteOwnRule(name, own, digest, bool(found and found.avoids)), None if own["is_group"] else name)


def drop_own_rule(view: HaView) -> None:
    """Plan to delete the guest's own rule, if it has one. Refuse if someone has added other guests to it."""
    if view.own is None:
        return
    _refuse_shared(view)
    if (view.resource or {}).get("group") == view.own_name:  # Proxmox keeps a group that is in use
        edit_resource(view, {"group": None})
    add_ha_write(view, DropOwnRule(view.own_name, view.own["is_group"]))


def _refuse_shared(view: HaView) -> None:
    found = view.lists.rules.get(view.own_name)
    if found and (others := found.members - {view.sid}):
        raise Refusal(
            f"{found.name} is this guest's own, but someone has added {listed(sorted(others))}. Take that out."
        )


def set_membership(view: HaView, name: str, joins: bool) -> None:
    """Plan to add the guest to a shared rule, or to remove it. Refuse an edit that Proxmox would reject."""
    rule = view.lists.rules[name]
    others = rule.members - {view.sid}
    may_shrink = rule.roster and (others or rule.roster.may_be_deleted)
    if not joins and may_shrink:
        _leave_rule(view, name)
        return
    if not (joins or others):
        raise Refusal(f"the guest is the last member of {name}, and Proxmox keeps no empty rule. Remove the rule.")
    if strays := sorted(others - set(view.lists.resources)):
        raise Refusal(
            f"Proxmox will not edit {name} while it names {listed(strays)}, which is not in HA. Take that out."
        )
    if not joins:
        view.draft.leaves(f"ha_rule.{name}", rule.vmids, fewest=1 if rule.kind == NODES or rule.disabled else 2)
    add_ha_write(view, SetMembership(name, joins, rule, others), name)


def leave_all_rules(view: HaView) -> None:
    """Plan to take the guest out of each shared rule, along with any former resource that the rule still names."""
    for name in view.memberships:
        _leave_rule(view, name)


def _leave_rule(view: HaView, name: str) -> None:
    rule = view.lists.rules[name]
    others = frozenset(sid for sid in rule.members - {view.sid} if sid in view.lists.resources)
    view.draft.leaves(f"ha_rule.{name}", rule.vmids)
    add_ha_write(view, LeaveRule(name, False, rule, others))
