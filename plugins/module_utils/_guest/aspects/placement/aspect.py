"""The placement aspect: a guest's pool and node."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from ...._engine.options import OFF, TEXT, Options
from ...._model.changes import Change
from ...._model.guest import Guest
from ...._model.guest_types import CT
from ...aspect import Aspect, Module, Stage
from ...cluster import Cluster
from ...declaration import Declaration
from ...draft import Draft
from ...privilege_check import PrivilegeCheck
from ...shared.placement.spec import Place, read_place
from ...shared.power.spec import RESTART_OPTIONS, State
from .planner import plan_placement
from .privileges import need_place


class PlacementAspect(Aspect):
    """The aspect behind the options `pool` and `migrate`, and the module guest_placement."""

    def read(self, declaration: Declaration, options: Options) -> Place | None:
        return None if declaration.absent else read_place(options)

    def intend(self, draft: Draft) -> None:
        guest, state = draft.guest, draft.spec(State)
        moves = guest.type is CT and draft.spec(Place).required_node not in (None, guest.node)
        if moves and state.restart != "never" and state.name in ("present", "started") and draft.running:
            draft.intend(restarts_early=True)

    def requested(self, declaration: Declaration) -> Mapping[str, str | None]:
        place = declaration.spec(Place)
        return {"pool": place.pool, "node": str(place.nodes) if place.migrate and place.nodes else None}

    def undeclared(self, declaration: Declaration, cluster: Cluster, guest: Guest) -> Iterable[Change]:
        place = declaration.spec(Place)
        return [] if place.migrate or place.allows(guest.node) else [Change("node", guest.node, str(place.nodes))]

    def check_privileges(self, check: PrivilegeCheck) -> None:
        need_place(check, check.declaration.spec(Place))

    def describe(self, cluster: Cluster, guest: Guest) -> Mapping[str, Any]:
        return {"node": guest.node, "pool": guest.pool or None}


_MODULE = Module({**RESTART_OPTIONS, "pool": TEXT}, implies={"migrate": True})
PLACE = PlacementAspect({"pool": TEXT, "migrate": OFF}, {"guest_placement": _MODULE})
PLACEMENT = Stage("placement", PLACE, plan_placement)
