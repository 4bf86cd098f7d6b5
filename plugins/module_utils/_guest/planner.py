"""Plans a declaration, by giving each stage its turn."""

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
    """A stage has planned a guest of which this login can know nothing more, so the later stages have no turn."""


def guest_to_create(guest_type: GuestType, vmid: int | None, name: str | None) -> Guest:
    """A bare identity, which has no node until an operation makes it."""
    with about("name"):
        config = {guest_type.name_key: DNS_NAME.read(name)} if name else {}
    return Guest(guest_type, vmid, "", config, power=Power(), exists=False)


def plan_guest(
    guest: Guest, declaration: Declaration, cluster: Cluster, intent: Intent, past: Past | None = None
) -> Plan:
    """`intent` is what an earlier task in the same chain declared."""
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
