"""What a task asks for, as changes, for a check run that has no guest to compare with."""

from __future__ import annotations

from .._model.changes import REMOVED
from .._model.guest_types import GuestType
from .._model.records import Patch, Record
from .._model.sizes import show_size
from .._model.values import HIDDEN
from .._model.wish import Wish
from .plan import Change

_DISK_WORDS = ("storage", "format", "import_from", "iso", "path", "volume")


def requested_changes(guest_type: GuestType, wish: Wish) -> tuple[Change, ...]:
    wanted: dict[str, str | None] = {"pool": wish.pool, "node": wish.node}
    for entry in wish.disks.entries:
        wanted[f"{entry.slot}.state"] = entry.state
        wanted[f"{entry.slot}.size"] = show_size(entry.size) if entry.size else None
        wanted.update({f"{entry.slot}.{word}": getattr(entry, word) for word in _DISK_WORDS})
        wanted.update(_parts(entry.slot, guest_type.record(entry.slot), entry.options))
    cloudinit = wish.disks.cloudinit
    if cloudinit:
        wanted["cloudinit.state"] = "present" if cloudinit.present else "absent"
        wanted.update({"cloudinit.storage": cloudinit.storage, "cloudinit.slot": cloudinit.slot})
    for setting in wish.settings:
        if setting.patch:
            wanted.update(_parts(setting.key, guest_type.record(setting.key), setting.patch))
        else:
            wanted[setting.key] = setting.field.kind.show(setting.text) if setting.text else REMOVED
    if wish.cipassword:
        wanted["cipassword"] = HIDDEN
    if wish.state.name != "present":
        wanted["state"] = wish.state.name
    return tuple(Change(key, None, text) for key, text in wanted.items() if text)


def _parts(key: str, record: Record, patch: Patch) -> dict[str, str]:
    return {
        record.part_key(key, name): record.field(name).kind.show(text) if text else REMOVED
        for name, text in patch.items()
    }
