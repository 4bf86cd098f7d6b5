"""Whether a guest can go to a node, whoever takes it there."""

from __future__ import annotations

from collections.abc import Mapping

from ..._engine.cluster import Cluster
from ..._engine.draft import Draft
from ..._model.drives import CDROM, DEVICE, Drive
from ..._model.errors import Refusal, about
from ..._model.guest import Guest
from ..._model.guest_types import family
from ..._model.values import truth
from ..common.cluster_checks import require_bridge, require_node, require_storage, volume_content
from .obstacles import require_no_obstacle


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
        content = "iso" if drive.kind == CDROM else volume_content(draft.guest.type)
        require_storage(draft.cluster, node, here.name, content, allocates=False)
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
