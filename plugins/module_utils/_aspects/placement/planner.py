"""Plans pool and node."""

from __future__ import annotations

from collections.abc import Mapping

from ..._engine.cluster import Cluster
from ..._engine.draft import Draft
from ..._model.drives import CDROM, DEVICE, Drive
from ..._model.errors import Refusal, about
from ..._model.guest import Guest
from ..._model.guest_types import CT, family
from ..._model.values import ABSENT, truth
from ..common.cluster_checks import require_bridge, require_node, require_pool, require_storage, volume_content
from ..power.planner import shutdown_seconds
from ..power.wish import State
from .obstacles import require_no_obstacle
from .operations import ChangePool, Migrate
from .storage_map import intend_storages, storage_map
from .wish import Place


def plan_placement(draft: Draft) -> None:
    place = draft.wish(Place)
    if place.pool:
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
            f"{guest} is on {guest.node}, not on {place.nodes}. To have it moved, set migrate: true (guest_migrate in "
            "the role); or declare the node that it is on."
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


def require_movable(
    draft: Draft, node: str, storage: str | None = None, mapped: Mapping[str, str] | None = None
) -> None:
    guest = draft.guest
    require_node(draft.cluster, node)
    for drive in guest.all_drives():
        with about(drive.slot):
            _require_movable_drive(draft, drive, node, storage or (mapped or {}).get(drive.storage or ""))
    require_no_obstacle(draft, node)
    if draft.running:
        require_bridges(draft.cluster, guest, node)


def require_bridges(cluster: Cluster, guest: Guest, node: str) -> None:
    """Without them the guest does not start there, and a container would be left stopped."""
    for key in guest.config:
        bridge = guest.parts(key, in_force=True).get("bridge") if family(key) == "net" else None
        if bridge:
            with about(key):
                require_bridge(cluster, node, bridge)


def _require_movable_drive(draft: Draft, drive: Drive, node: str, storage: str | None) -> None:
    here = draft.cluster.storages(draft.guest.node).get(drive.storage or "")
    if drive.volume == "none" or truth(drive.parts.get("shared")) or (drive.storage and not here):
        return
    if here and here.shared:
        require_storage(
            draft.cluster, node, here.name, "iso" if drive.kind == CDROM else volume_content(draft.guest.type)
        )
    elif drive.kind in (CDROM, DEVICE) or not here:
        raise Refusal(
            f"{drive.volume} is only on {draft.guest.node}, so the guest cannot go to {node}. Remove it first."
        )
    elif drive.linked:
        raise Refusal(f"is a linked clone on local storage, which cannot go to {node}. Move the disk first.")
    else:
        try:
            require_storage(draft.cluster, node, storage or here.name, volume_content(draft.guest.type))
        except Refusal as refusal:
            advice = "" if storage else " Declare one as a disk's storage, and the migration takes it there."
            raise Refusal(f"{refusal}{advice}") from None
