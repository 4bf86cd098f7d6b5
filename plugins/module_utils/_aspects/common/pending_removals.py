"""Takes back pending removals that the declaration contradicts.

This comes before all other work, because any write, start or stop could apply them first: a declared disk would then
be allocated anew, and a declared NIC would get another MAC.
"""

from __future__ import annotations

from ..._engine.draft import Draft
from ..._model.drives import CLOUDINIT, Drive
from ..._model.errors import listed
from ..._model.guest import Guest
from ..._model.guest_types import natural
from ..._model.prediction import Write
from ..._model.values import ABSENT
from ..._model.wish import Wish
from ..disks.wish import PRESENT


def contradicted_removals(guest: Guest, wish: Wish) -> frozenset[tuple[str, bool]]:
    return frozenset((key, force) for key, force in guest.deletes.items() if _is_contradicted(guest, wish, key))


def plan_rescue(draft: Draft) -> None:
    keys = sorted((key for key, force in draft.intent.rescues if draft.guest.deletes.get(key) == force), key=natural)
    if keys:
        draft.stage = "disks" if any(map(draft.guest.type.is_slot, keys)) else "config"
        draft.write(Write(reverts=tuple(keys)), f"take back the pending removal of {listed(keys)}")


def _is_contradicted(guest: Guest, wish: Wish, key: str) -> bool:
    if guest.type.is_slot(key):
        drive = guest.drive(key, in_force=True)
        return drive is not None and _wants_another_fate(guest, wish, drive)
    setting = wish.setting(key)
    return bool(setting and setting.patch is not None and (not setting.patch or any(setting.patch.values())))


def _wants_another_fate(guest: Guest, wish: Wish, drive: Drive) -> bool:
    if drive.kind == CLOUDINIT:
        return bool(wish.disks.cloudinit and wish.disks.cloudinit.present)
    if drive.storage and any(other.volume == drive.volume for other in guest.drives()):
        return False  # it is on its way to another slot
    entry = next((entry for entry in wish.disks.entries if entry.slot == drive.slot), None)
    if any(each.volume == drive.volume for each in wish.disks.entries if each is not entry):
        return True
    if entry is None or entry.volume not in (None, drive.volume):
        return False
    if entry.state == PRESENT:
        return True
    return drive.owned_by(guest.vmid) and guest.deletes[drive.slot] != (entry.state == ABSENT)
