"""The checks that a guest can migrate to a node, whether we move it or HA does."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from ...._model.drives import CDROM, DEVICE, Drive
from ...._model.errors import Refusal, about
from ...._model.guest import Guest
from ...._model.guest_types import VM
from ...._model.values import truth
from ...draft import Draft
from ..cluster_checks import require_node, require_storage, volume_content
from ..node_offers import require_node_offers
from .obstacles import require_no_obstacle


def require_movable(
    draft: Draft, node: str, storage: str | None = None, mapped: Mapping[str, str] | None = None
) -> None:
    """Refuse unless the guest can migrate to `node`.

    `storage` is the target for all local volumes. Instead, `mapped` gives a target storage for each present one.
    """
    guest = draft.guest
    require_node(draft.cluster, node)
    for drive in guest.all_drives():
        with about(drive.slot):
            require_movable_drive(draft, drive, node, storage or (mapped or {}).get(drive.storage or ""))
    require_no_obstacle(draft, node)
    if draft.running:  # a VM keeps the values in force, and a container restarts with the pending ones
        config = guest.config if guest.type is VM else guest.values
        arriving = replace(guest, node=node, config=config)
        media = [drive.slot for drive in arriving.drives(in_force=True) if drive.kind == CDROM]
        require_node_offers(draft, arriving, [*_settings(arriving), *media])


def require_able_to_start(draft: Draft, guest: Guest) -> None:
    """Refuse unless the guest's node has the CPUs, devices and bridges for its next start."""
    restarted = replace(guest, config=guest.values)
    require_node_offers(draft, restarted, _settings(restarted))


def _settings(guest: Guest) -> list[str]:
    return [key for key in guest.config if not guest.type.is_slot(key)]


def require_movable_drive(draft: Draft, drive: Drive, node: str, storage: str | None) -> None:
    """Refuse unless the drive can follow the guest to `node`, onto `storage` if that is given."""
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
