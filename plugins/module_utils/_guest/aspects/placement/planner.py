"""Planning a guest's pool and node."""

from __future__ import annotations

from collections.abc import Mapping

from ...._model.errors import Refusal, listed
from ...._model.guest_types import CT
from ...._model.values import ABSENT
from ...draft import Draft
from ...shared.cluster_checks import require_node, require_pool
from ...shared.placement.movable import require_movable
from ...shared.placement.spec import Place
from ...shared.placement.ties import ties
from ...shared.power.interrupted import note_restart
from ...shared.power.operations import ShutDownToRestart
from ...shared.power.spec import State
from ..power.planner import shut_down, shutdown_seconds
from .operations import ChangePool, Migrate
from .storage_map import intend_storages, storage_map


def plan_placement(draft: Draft) -> None:
    """Plan the declared pool and node. Without `migrate`, only warn about a guest on another node."""
    place = draft.spec(Place)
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
        _shut_down_to_drop_ties(draft, node)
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
    """Plan the migration to `node`. Refuse if it is impossible, or needs a restart that is not permitted.

    `storage` is the target for all local volumes. Instead, `mapped` gives a target storage for each present one.
    """
    require_movable(draft, node, storage, mapped)
    restarts = draft.running and draft.guest.type is CT
    if restarts and not draft.spec(State).may_restart:
        raise Refusal(f"node: a running container is restarted when it goes to {node}. Set restart: if_pending.")
    if restarts:
        note_restart(draft)
    seconds = shutdown_seconds(draft) if restarts else None
    draft.add(Migrate(node, storage, draft.running, seconds, mapped or {}, _keeps_connections(draft, node)))


def _keeps_connections(draft: Draft, node: str) -> bool:
    """Return whether both nodes can hand over the firewall's state of a running VM, as they can from release 9."""
    if draft.guest.type is CT or not draft.running or draft.power.ha:  # HA decides for itself
        return False
    versions = (draft.cluster.read_lasting(f"nodes/{each}/version") or {} for each in (draft.guest.node, node))
    return all(int(str(version.get("release", "0")).partition(".")[0]) >= 9 for version in versions)


def _shut_down_to_drop_ties(draft: Draft, node: str) -> None:
    """Plan a shutdown if only pending changes tie the guest to its node. It is started after the migration."""
    keys = ties(draft) if draft.running and draft.guest.waiting else []
    if not keys or not set(keys) <= set(draft.guest.waiting):
        return
    if not draft.spec(State).may_restart:
        raise Refusal(
            f"node: the change of {listed(keys)} needs a restart before the guest can go to {node}. "
            "Set restart: if_pending."
        )
    shut_down(draft, ShutDownToRestart)
