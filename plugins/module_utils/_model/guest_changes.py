"""The difference between two states of a guest, by meaning and down to the sub-option."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from .changes import DESTROYED, DETACHED, HIBERNATION_KEYS, NOW, REMOVED, RESTART, Change
from .defaults import field_with_default
from .drives import CDROM, CLOUDINIT, DEVICE, Drive
from .guest import Guest
from .guest_types import natural
from .records import Field, Parts, Record
from .sizes import show_size
from .values import HIDDEN, NEW

_NOT_SETTINGS = ("template", *HIBERNATION_KEYS)


def changes_between(before: Guest, after: Guest, destroyed: Collection[str], waited: Collection[str]) -> list[Change]:
    """Return the diff between two states of a guest, in key order.

    `destroyed` names the volumes that are destroyed on the way. `waited` names the keys that take effect only at a
    restart.
    """
    changes: list[Change] = []
    if before is after:
        return changes
    for key in sorted({*before.config, *before.pending, *after.config, *after.pending}, key=natural):
        if key in _NOT_SETTINGS or _entries(before, key) == _entries(after, key):
            continue
        effect = RESTART if key in waited else NOW
        declared = list(_key_changes(before, after, key, False, destroyed, effect))
        if key in before.waiting or not declared:  # applying an older pending entry also changes what is in force
            declared = _joined(declared, list(_key_changes(before, after, key, True, destroyed, effect)), before, key)
        changes += declared
    return changes


def _entries(guest: Guest, key: str) -> tuple[str | None, str | None, bool | None]:
    return guest.config.get(key), guest.pending.get(key), guest.deletes.get(key)


def _joined(declared: list[Change], applied: list[Change], before: Guest, key: str) -> list[Change]:
    """Merge the declared and the applied changes into one for each key.

    A slot whose volume was about to be replaced or removed keeps one change for each volume.
    """
    leaving = before.drive(key, in_force=True) if before.type.is_slot(key) else None
    staying = before.drive(key) if leaving else None
    own = [change for change in applied if change.key == key]
    if own and leaving and not (staying and staying.volume == leaving.volume):
        others = [
            each for each in declared if each not in own and (each.before or each.key not in (key, f"{key}.size"))
        ]
        declared = [*own, *others]
    covered = {change.key for change in declared}
    return [*declared, *(change for change in applied if change.key not in covered)]


def _key_changes(
    before: Guest, after: Guest, key: str, in_force: bool, destroyed: Collection[str], effect: str
) -> Iterator[Change]:
    if before.type.is_slot(key):
        return _slot_changes(before, after, key, in_force, destroyed, effect)
    old, new = ((guest.config if in_force else guest.values).get(key) for guest in (before, after))
    return _setting_changes(field_with_default(after.type, key, after.values), key, old, new, effect)


def _setting_changes(field: Field, key: str, old: str | None, new: str | None, effect: str) -> Iterator[Change]:
    record = field.kind
    if old == new or (field.same(old, new) and not (key == "boot" and old and not new)):
        return
    if key == "cipassword":
        yield Change(key, HIDDEN if old else None, HIDDEN if new else None, effect)
    elif isinstance(record, Record) and new:
        new_parts = record.parse(new)
        if record.device and not old and record.bare in new_parts:  # a new device shows its model, default or not
            yield Change(record.part_key(key, record.bare), None, new_parts.pop(record.bare), effect)
        yield from _part_changes(key, record, record.parse(old), new_parts, effect)
    else:
        yield Change(key, _display(field, old), _display(field, new), effect)


def _display(field: Field, text: str | None) -> str | None:
    return (text if text == NEW else field.kind.show(text) or None) if text else None


def _part_changes(key: str, record: Record, old: Parts, new: Parts, effect: str) -> Iterator[Change]:
    old, new = record.readable(old), record.readable(new)
    for name in sorted({*old, *new}, key=lambda name: (name != record.bare, name)):
        field = record.field(name)
        if not field.same(old.get(name), new.get(name)):
            yield Change(
                record.part_key(key, name), _display(field, old.get(name)), _display(field, new.get(name)), effect
            )


def _slot_changes(
    before: Guest, after: Guest, slot: str, in_force: bool, destroyed: Collection[str], effect: str
) -> Iterator[Change]:
    """Yield the changes of one slot, whose volume is removed, added or replaced, or kept and edited."""
    old, new = before.drive(slot, in_force), after.drive(slot, in_force)
    record = before.type.record(slot)
    if old and (not new or (old.unused and old.volume != new.volume)):
        yield Change(slot, str(old), _fate(old, after, destroyed), effect)
    elif new and not new.unused and (not old or _is_replaced(old, new, after, destroyed)):
        replaced = f"{old} {_fate(old, after, destroyed)}" if old and old.kind not in (CDROM, DEVICE) else None
        yield Change(slot, replaced or (str(old) if old else None), str(new), effect)
        is_created = new.predicted and all(drive.volume != new.volume for drive in before.drives())  # not just applied
        if is_created and new.format != "raw" and new.kind != CLOUDINIT:
            yield Change(f"{slot}.format", None, new.format, effect)
        yield from _part_changes(slot, record, old.options if old else {}, new.options, effect)
    elif old and new:
        if before.deletes.get(slot, False) != after.deletes.get(slot, False) and slot in after.deletes:
            yield Change(slot, str(old), _fate(old, after, destroyed), effect)
        yield from _move_changes(old, new)
        # No volume grows by a restart: Proxmox has only measured it again for the pending value.
        is_remeasured = in_force and slot in before.pending and (before.drive(slot) or old).size == new.size
        if new.size and new.size > (old.size or 0) and not is_remeasured:
            yield Change(f"{slot}.size", show_size(old.size) if old.size else None, show_size(new.size))
        yield from _part_changes(slot, record, old.options, new.options, effect)


def _move_changes(old: Drive, new: Drive) -> Iterator[Change]:
    """Yield the new storage and format of a volume that keeps its data."""
    if old.storage != new.storage:
        yield Change(f"{new.slot}.storage", old.storage, new.storage)
    if old.format != new.format and new.kind != CLOUDINIT:
        yield Change(f"{new.slot}.format", old.format, new.format)


def _is_replaced(old: Drive, new: Drive, after: Guest, destroyed: Collection[str]) -> bool:
    """Tell whether the slot holds other data now. A moved volume has a new name, but the same data."""
    if old.volume == new.volume:
        return False
    lives_on = any(drive.volume == old.volume for drive in after.drives())
    is_gone = old.volume in destroyed and not (old.kind == CLOUDINIT and old.storage != new.storage)  # it has no data
    return not new.predicted or old.kind != new.kind or lives_on or is_gone


def _fate(drive: Drive, after: Guest, destroyed: Collection[str]) -> str:
    """Return the diff's word for what happens to a drive that leaves its slot, such as `(detached)`."""
    if drive.volume in destroyed:
        return DESTROYED
    if drive.kind in (CDROM, DEVICE):
        return REMOVED
    holder = next((other for other in after.drives() if other.volume == drive.volume), None)
    if holder:
        return DETACHED if holder.unused else f"(moved to {holder.slot})"
    if not drive.owned_by(after.vmid):
        return REMOVED
    return DESTROYED if after.deletes.get(drive.slot) or drive.kind == CLOUDINIT else DETACHED
