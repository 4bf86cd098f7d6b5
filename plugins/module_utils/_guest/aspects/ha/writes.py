"""Adds a write to HA to a plan, with the migrations that it brings about."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...._model.errors import Refusal, listed
from ...._model.guest_types import CT
from ...shared.ha.layout import NODES
from ...shared.ha.managed import ARM_IT, DISARMED, refuse_error
from ...shared.ha.moves import moves_between
from ...shared.ha.standing import Standing
from ...shared.power.spec import State
from .operations import DropOwnRule, EditResource, HaWrite, LeaveRule, Moving, SetMembership, WriteOwnRule


def add(standing: Standing, write: HaWrite, rule: str | None = None) -> None:
    """`rule` is the one that it writes."""
    draft = standing.draft
    standing.read_all()
    after = write.applied_to(draft.guest)
    if rule and (flaw := standing.layout(after).flaw(rule)):
        raise Refusal(f"Proxmox would call the rule {rule} invalid: {flaw}. Declare it otherwise, or change the rules.")
    moves = moves_between(standing, draft.guest, after)
    if moves and standing.lists.disarmed:
        raise Refusal(f"{DISARMED}, and this would have it migrate a guest once it is armed. {ARM_IT}")
    moves.require_possible(draft)
    if moves.own and draft.guest.type is CT and not (draft.spec(State).may_restart or draft.guest.started):
        raise Refusal(
            f"{moves.lead(moves.own[0])}, and a running container is restarted for that. Set restart: if_pending."
        )
    draft.add(Moving(write, moves) if moves else write)


def edit_resource(standing: Standing, settings: Mapping[str, str | None]) -> None:
    if settings:
        refuse_error(standing.draft)
        add(standing, EditResource(settings, standing.lists.digest))


def write_own_rule(standing: Standing, own: Mapping[str, Any]) -> None:
    name = standing.own_name
    found = standing.lists.rules.get(name)
    _refuse_shared(standing)
    digest = None if standing.own is None else found.digest if found else ""
    add(standing, WriteOwnRule(name, own, digest, bool(found and found.avoids)), None if own["is_group"] else name)


def drop_own_rule(standing: Standing) -> None:
    if standing.own is None:
        return
    _refuse_shared(standing)
    if (standing.resource or {}).get("group") == standing.own_name:  # Proxmox keeps a group that is in use
        edit_resource(standing, {"group": None})
    add(standing, DropOwnRule(standing.own_name, standing.own["is_group"]))


def _refuse_shared(standing: Standing) -> None:
    found = standing.lists.rules.get(standing.own_name)
    if found and (others := found.members - {standing.sid}):
        raise Refusal(
            f"{found.name} is this guest's own, but someone has added {listed(sorted(others))}. Take that out."
        )


def set_membership(standing: Standing, name: str, joins: bool) -> None:
    rule = standing.lists.rules[name]
    others = rule.members - {standing.sid}
    may_dwindle = rule.roster and (others or rule.roster.may_be_deleted)
    if not joins and may_dwindle:
        _leave_rule(standing, name)
        return
    if not (joins or others):
        raise Refusal(f"the guest is the last member of {name}, and Proxmox keeps no empty rule. Remove the rule.")
    if strays := sorted(others - set(standing.lists.resources)):
        raise Refusal(
            f"Proxmox will not edit {name} while it names {listed(strays)}, which is not in HA. Take that out."
        )
    if not joins:
        standing.draft.leaves(f"ha_rule.{name}", rule.vmids, fewest=1 if rule.kind == NODES or rule.disabled else 2)
    add(standing, SetMembership(name, joins, rule, others), name)


def leave_all_rules(standing: Standing) -> None:
    """Plan to take the guest out of each shared rule, along with any former resource that the rule still names."""
    for name in standing.memberships:
        _leave_rule(standing, name)


def _leave_rule(standing: Standing, name: str) -> None:
    rule = standing.lists.rules[name]
    others = frozenset(sid for sid in rule.members - {standing.sid} if sid in standing.lists.resources)
    standing.draft.leaves(f"ha_rule.{name}", rule.vmids)
    add(standing, LeaveRule(name, False, rule, others))
