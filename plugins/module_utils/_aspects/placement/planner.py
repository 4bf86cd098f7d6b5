"""Plans pool and node."""

from __future__ import annotations

from collections.abc import Mapping

from ..._engine.draft import Draft
from ..._model.errors import Refusal
from ..._model.guest_types import CT
from ..._model.values import ABSENT
from ..common.cluster_checks import require_node, require_pool
from ..power.planner import shutdown_seconds
from ..power.wish import State
from .movable import require_movable
from .operations import ChangePool, Migrate
from .storage_map import intend_storages, storage_map
from .wish import Place


def plan_placement(draft: Draft) -> None:
    place = draft.wish(Place)
    if place.pool:
        with draft.apart():
            _plan_pool(draft, place.pool)
    guest = draft.guest
    if place.allows(guest.node):
        return
    if place.migrate:
        node = place.node or guest.node
        intend_storages(draft)
        require_node(draft.cluster, node)
        migrate(draft, node, mapped=storage_map(draft, node))
    elif draft.declaration.whole and guest.exists:
        draft.warnings.append(
            f"{guest} is on {guest.node}, not on {place.nodes}. To have it moved, set migrate: true; "
            "or declare the node that it is on."
        )


def _plan_pool(draft: Draft, pool: str) -> None:
    guest = draft.guest
    wanted = "" if pool == ABSENT else pool
    found = draft.cluster.pool(guest, likely=pool) if guest.pool is None else guest.pool
    draft.learn(pool=found)
    if found != wanted:
        if wanted:
            require_pool(draft.cluster, wanted)
        draft.add(ChangePool(found, wanted))


def migrate(draft: Draft, node: str, storage: str | None = None, mapped: Mapping[str, str] | None = None) -> None:
    """`storage` takes all local volumes, and `mapped` has a new storage by the old one."""
    require_movable(draft, node, storage, mapped)
    restarts = draft.running and draft.guest.type is CT
    if restarts and not draft.wish(State).may_restart:
        raise Refusal(f"node: a running container is restarted when it goes to {node}. Set restart: if_pending.")
    draft.add(Migrate(node, storage, draft.running, shutdown_seconds(draft) if restarts else None, mapped or {}))
