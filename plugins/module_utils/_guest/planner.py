"""Plans a declaration by running each of its stages."""

from __future__ import annotations

from dataclasses import replace

from .._model.errors import about
from .._model.guest import Guest
from .._model.guest_types import GuestType
from .._model.power import Power
from .._model.values import DNS_NAME
from .aspect import Stage
from .cluster import Cluster
from .declaration import Declaration
from .draft import Draft, Past
from .plan import Intent, Plan


class DeadEnd(Exception):
    """Ends planning early, because this login can learn nothing more about the guest that a stage has planned."""


def guest_to_create(guest_type: GuestType, vmid: int | None, name: str | None) -> Guest:
    """Return a guest that has only its type, id and name. It has no node until an operation creates it."""
    with about("name"):
        config = {guest_type.name_key: DNS_NAME.read(name)} if name else {}
    return Guest(guest_type, vmid, "", config, power=Power(), exists=False)


def plan_guest(
    guest: Guest, declaration: Declaration, cluster: Cluster, intent: Intent, past: Past | None = None
) -> Plan:
    """Return the plan that brings the guest to its declaration, without a write. Raises Refusal.

    `intent` holds the decisions of earlier tasks for the same guest.
    """
    draft = Draft(guest, declaration, cluster, intent, past)
    try:
        draft.run_stages([stage for stage in declaration.stages if _applies(stage, declaration)])
    except DeadEnd:
        plan = draft.plan()
        planned = {change.key for change in plan.changes}
        return replace(
            plan, changes=(*plan.changes, *(each for each in declaration.requested() if each.key not in planned))
        )
    return draft.plan()


def _applies(stage: Stage, declaration: Declaration) -> bool:
    return stage.for_absent == declaration.absent and (declaration.whole or not stage.whole_only)
