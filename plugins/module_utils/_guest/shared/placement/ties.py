"""The devices and media that tie a guest to its node. A declared change to one is applied before the migration."""

from __future__ import annotations

from ...._model.drives import CDROM, DEVICE
from ...._model.errors import Refusal
from ...._model.guest_types import VM, natural
from ...draft import Draft
from .movable import require_movable_drive
from .obstacles import require_movable_device
from .spec import Place


def ties(draft: Draft) -> list[str]:
    """Return the config keys in force that block the declared migration, or none if no migration is due."""
    guest, node = draft.guest, draft.spec(Place).required_node
    if node is None or node == guest.node or not draft.cluster.nodes().get(node):
        return []
    return [key for key in sorted(guest.config, key=natural) if _blocks_migration(draft, key, node)]


def _blocks_migration(draft: Draft, key: str, node: str) -> bool:
    guest = draft.guest
    drive = guest.drive(key, in_force=True) if guest.type.is_slot(key) else None
    try:
        if drive and drive.kind in (CDROM, DEVICE):
            require_movable_drive(draft, drive, node, None)
        elif guest.type is VM and not drive:
            require_movable_device(draft, key, node, draft.running)
    except Refusal:
        return True
    return False
