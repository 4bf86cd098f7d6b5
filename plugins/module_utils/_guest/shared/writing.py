"""Plans writes to a guest's config for all aspects, and undoes Proxmox's side effects on the boot order."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from ..._api.tasks import Request
from ..._engine.journal import Journal
from ..._model import notes
from ..._model.errors import Refusal, listed
from ..._model.guest import Guest
from ..._model.guest_changes import changes_between
from ..._model.guest_types import VM, family
from ..._model.power import HIBERNATION_LOCK
from ..._model.prediction import Prediction, Write
from ..._model.root_only import root_only_reason
from ..._model.special_values import BOOT
from ..draft import Draft
from ..operation import Effect, Operation
from ..pending_cloudinit import with_unread
from ..tracking import Tracker
from .take_back import take_back

_BOOT_NOTE_PREFIX = "putting boot back from"
_BOOT_NOTE = re.compile(rf"{_BOOT_NOTE_PREFIX} \((.*)\) to \((.*)\)")


@dataclass(frozen=True)
class WriteConfig(Operation):
    """One request to a guest's config. Its harms include those of any pending entries that the write applies."""

    guarded = True

    write: Write

    @property
    def says(self) -> str:
        return f"change {listed(self.keys)}"

    @property
    def keys(self) -> tuple[str, ...]:
        return self.write.keys

    def request(self, guest: Guest) -> Request:
        write = self.write.as_sent
        removals = {"delete": ",".join(write.deletes), "revert": ",".join(write.reverts), "force": int(write.force)}
        params: dict[str, Any] = {**write.sets, **{name: value for name, value in removals.items() if value}}
        return Request("POST" if guest.type is VM else "PUT", f"{guest.path}/config", params)

    def predict(self, draft: Draft) -> Effect:
        running, guest = draft.running, draft.guest
        prediction = Prediction(guest)
        if guest.type is VM:
            prediction.write_vm(self.write.as_sent, running)
        else:
            prediction.write_ct(self.write.as_sent, running, plugs_devices(draft, self.write.sets))
        _refuse_others_removals(draft, prediction, self.says, self.keys)
        after = prediction.guest
        waits = set(after.waiting) - (set(guest.waiting) - set(self.keys))
        return Effect(after, tuple(prediction.harms), waits=frozenset(waits))

    def root_only(self, guest: Guest) -> str | None:
        return root_only_reason(guest, self.write)

    def clean_up(self, tracker: Tracker, before: Guest, journal: Journal) -> None:
        """Take back what the failed write left pending, and record the changes that it did apply."""
        try:
            take_back(tracker, self.request(before), self.write, before, journal)
        finally:  # a write is not atomic
            applied = [each for each in changes_between(before, tracker.guest, (), ()) if each.root in self.keys]
            if applied:
                journal.record(f"change {listed(dict.fromkeys(each.root for each in applied))}", applied)


@dataclass(frozen=True)
class PutBootOrderBack(WriteConfig):
    """A write that undoes Proxmox's own edit of `boot` after a device was added or removed."""

    says = "put the boot order back"


@dataclass(frozen=True)
class _BootRepair:
    """The value that `boot` must be put back to. None means that the key is removed."""

    value: str | None


def plugs_devices(draft: Draft, keys: Iterable[str]) -> bool:
    """Return whether writing these keys hot-plugs a device into a running container, as Proxmox 9 does."""
    return draft.running and "dev" in map(family, keys) and draft.cluster.release() >= 9


def add_write(
    draft: Draft,
    operation: WriteConfig,
    completes: tuple[str, ...] | None = None,
    renamed: Mapping[str, str] | None = None,
) -> None:
    """Plan a config write, followed by one that restores `boot` if Proxmox changes it unasked.

    `completes` is passed to `Draft.add`. `renamed` maps a volume's old slot to its new one, which takes its place in
    the boot order.
    """
    before = draft.guest
    if before.type is not VM:
        draft.add(operation, completes)
        return
    draft.add(_with_notes(draft, operation, renamed or {}), completes)
    repair = _boot_to_put_back(operation, before, draft.guest, renamed or {})
    if repair:
        _put_boot_back(draft, repair.value, completes=("description",))


def finish_boot_order(draft: Draft) -> None:
    """Put back the boot order that an interrupted run has noted, unless someone has changed it since."""
    guest = draft.guest
    match = _BOOT_NOTE.fullmatch(notes.note_starting(guest.values.get("description"), _BOOT_NOTE_PREFIX) or "")
    if not match or guest.type is not VM or guest.lock == HIBERNATION_LOCK:
        return
    found = guest.values.get("boot")
    edited, original = match[1] or None, match[2] or None
    _put_boot_back(draft, original if VM.field("boot").same(edited, found) else found)


def may_note(draft: Draft) -> bool:
    """Return whether this login may write a description. Work that needs no such privilege is done without a note."""
    return draft.cluster.may(draft.guest, "VM.Config.Options")


def _with_notes(draft: Draft, operation: WriteConfig, renamed: Mapping[str, str]) -> WriteConfig:
    """Return the write with notes of what it leaves to do: a restart for cloud-init, and putting `boot` back."""
    before = draft.guest
    if not (draft.running or operation.write.deletes or any(map(VM.is_slot, operation.keys))):
        return operation
    after = operation.predict(draft).guest
    text = found = after.values.get("description")
    if after.stale != before.stale:
        text = with_unread(draft.cluster, before, text, after.stale)
    repair = _boot_to_put_back(operation, before, after, renamed)
    if repair and draft.intent.boot is None:  # a later run puts a declared order right anyway
        text = notes.with_note(text, f"{_BOOT_NOTE_PREFIX} ({after.values.get('boot', '')}) to ({repair.value or ''})")
    if text == found or not may_note(draft):
        return operation
    return replace(operation, write=replace(operation.write, noted=text))


def effect_of_applying_pending(draft: Draft, says: str, named: tuple[str, ...] = ()) -> Effect:
    """Return the effect of a start or stop, which applies all pending changes.

    Refuse if that would destroy a volume whose slot is neither in `named` nor given up by the declaration.
    """
    prediction = Prediction(draft.guest)
    prediction.apply_all()
    _refuse_others_removals(draft, prediction, says, named)
    return Effect(prediction.guest, tuple(prediction.harms))


def _refuse_others_removals(draft: Draft, prediction: Prediction, says: str, named: tuple[str, ...]) -> None:
    for drive in prediction.destroyed:
        if drive.slot not in named and drive.slot not in draft.intent.destroys:
            raise Refusal(
                f"{drive.slot}: someone left its removal pending, so to {says} would destroy {drive.volume}. "
                f"Declare the slot in disks: as absent to let it go, or as it is to keep it."
            )


def _boot_to_put_back(
    operation: WriteConfig, before: Guest, after: Guest, renamed: Mapping[str, str]
) -> _BootRepair | None:
    """Return the repair that undoes Proxmox's own edit of `boot`, or None if the write causes no such edit."""
    if "boot" in operation.keys:
        return None
    unchanged = _unchanged_boot_values(before, after, renamed)
    is_kept = any(VM.field("boot").same(each, after.values.get("boot")) for each in unchanged)
    return None if is_kept else _BootRepair(unchanged[-1])


def _put_boot_back(draft: Draft, wanted: str | None, completes: tuple[str, ...] | None = None) -> None:
    """Plan the write that sets `boot` to `wanted`, and removes the note about it."""
    guest = draft.guest
    if wanted == guest.values.get("boot"):
        write = Write()
    elif wanted == guest.config.get("boot"):
        write = Write(reverts=("boot",))
    else:
        write = Write(deletes=("boot",)) if wanted is None else Write({"boot": wanted})
    description = guest.values.get("description")
    note = notes.note_starting(description, _BOOT_NOTE_PREFIX)
    noted = notes.without_note(description, note) if note else None
    draft.add(PutBootOrderBack(replace(write, noted=noted)), completes if note or completes is None else ())


def _unchanged_boot_values(before: Guest, after: Guest, renamed: Mapping[str, str]) -> list[str | None]:
    """Return the values of `boot` that count as unchanged by a write. The last one is valid to write."""
    order, in_force = before.listed_boot(), before.listed_boot(in_force=True)
    if in_force and order == [device for device in in_force if device not in before.deletes]:
        order = in_force  # a device whose pending removal is taken back regains its place
    if not order:
        return [before.values.get("boot")]
    gone = {*before.config, *before.pending} - set(after.values)
    devices = [device for device in (renamed.get(each, each) for each in order) if device not in gone]
    # An order can outlive a device, but is not written with one missing.
    return [BOOT.order(devices), BOOT.order([device for device in devices if device in after.values])]
