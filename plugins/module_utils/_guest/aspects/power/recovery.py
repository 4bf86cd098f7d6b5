"""Starting a guest again after a run has failed in the middle of its restart."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from ...._model.applications import SYSTEM_KEYS
from ...._model.changes import RESTARTED
from ...._model.disk_keys import VOLUME
from ...._model.drives import CDROM, DEVICE
from ...._model.errors import Failure, listed
from ...._model.guest import Guest
from ...._model.guest_types import natural
from ...._model.power import STOPPED
from ...._model.prediction import Write
from ...aftermath import Aftermath
from ...draft import Draft
from ...shared.ha.switching import prepare_power_call
from ...shared.power.interrupted import end_restart, has_shut_down, is_half_rebuilt
from ...shared.power.operations import StartAgain
from ...shared.power.spec import State
from ...shared.snapshots.announcements import MAY_ROLL_BACK
from ...shared.writing import WriteConfig, add_write

# These keys are never put back. None makes a start fail, a password cannot be read, and the name identifies the guest.
_KEPT = ("description", "cipassword", "name", "hostname", "protection", "lock", "parent", "vmgenid")
_STILL_DOWN = "The guest is stopped."


@dataclass(frozen=True)
class PutBack(WriteConfig):
    """A config write that restores former values. `words` opens its description."""

    words: str

    @property
    def says(self) -> str:
        return f"{self.words} {listed(self.keys)}"


def recover(aftermath: Aftermath) -> str:
    """Start a guest that this run has left stopped, and return what to add to the failure's message.

    If the start itself failed, first put back the settings that the guest ran with.
    """
    reviewed = aftermath.reviewed
    is_restart = any((change.key, change.after) == (RESTARTED.key, RESTARTED.after) for change in reviewed.foreseen)
    is_rolled_back = MAY_ROLL_BACK in reviewed.harms  # the safeguard's rollback starts the guest
    stays_down = aftermath.declaration.spec(State).name in ("stopped", "template", "absent")
    if is_rolled_back or stays_down or not (is_restart and has_shut_down(aftermath.run)):
        return ""
    power = aftermath.failed.effect.guest.power if aftermath.failed else None
    start_failed = bool(power and power.running)
    try:
        with aftermath.explaining_errors():
            guest = aftermath.guest()
            if aftermath.cluster.power(guest).state != STOPPED:
                return ""
        former = _former_values(aftermath, guest) if start_failed else {}
        if not former and (start_failed or is_half_rebuilt(guest)):
            return _STILL_DOWN
        aftermath.carry_out(lambda draft: _plan(draft, former, _left_pending(aftermath, former)))
    except Failure as error:
        return f"It could not be brought up again: {error}{aftermath.own.account()}"
    return f"The run put back {listed(former)}, and the guest runs again." if former else "The guest runs again."


def _former_values(aftermath: Aftermath, now: Guest) -> dict[str, str | None]:
    """Return the values that the guest ran with, of the keys that the run has changed, put in force or declares."""
    before = aftermath.first_seen
    changed = [change for entry in aftermath.journal.entries for change in entry.changes]
    ours = {change.root for change in (*changed, *aftermath.declaration.requested())}
    if before.parts("rootfs").get(VOLUME) != now.parts("rootfs").get(
        VOLUME
    ):  # the old values would not fit the new rootfs
        ours -= set(SYSTEM_KEYS)
    keys = sorted(ours.intersection({*before.config, *now.config}).difference(_KEPT), key=natural)
    former = {key: _former_drive(before, now, key) if now.type.is_slot(key) else before.config.get(key) for key in keys}
    return {key: text for key, text in former.items() if text != now.config.get(key)}


def _former_drive(before: Guest, now: Guest, slot: str) -> str | None:
    """Return the slot's value to put back. Media and options are restored, but volumes and sizes stay as they are."""
    old, new = before.drive(slot, in_force=True), now.drive(slot, in_force=True)
    if all(drive is None or drive.kind in (CDROM, DEVICE) for drive in (old, new)):
        return before.config.get(slot)
    if not (old and new and old.volume == new.volume and old.options != new.options):
        return now.config.get(slot)
    own = {name: text for name, text in new.parts.items() if name not in new.options}
    return now.type.record(slot).print({**old.options, **own})


def _left_pending(aftermath: Aftermath, former: Mapping[str, str | None]) -> dict[str, str | None]:
    """Return the changes that others had left pending. They are undone for the start, and made pending again."""
    before, declared = aftermath.first_seen, {change.root for change in aftermath.declaration.requested()}
    keys = (key for key in before.waiting if key in former and key not in declared and not before.type.is_slot(key))
    return {key: before.values.get(key) for key in keys}


def _plan(draft: Draft, former: Mapping[str, str | None], pending: Mapping[str, str | None]) -> None:
    if not (draft.running or draft.guest.started):
        _write(draft, former, "put back")
        draft.add(prepare_power_call(draft, StartAgain()))
    _write(draft, pending, "restore the pending change of")
    end_restart(draft)


def _write(draft: Draft, values: Mapping[str, str | None], words: str) -> None:
    guest = draft.guest
    due = {key: text for key, text in values.items() if not guest.type.field(key).same(text, guest.values.get(key))}
    sets = {key: text for key, text in due.items() if text is not None}
    if due:
        add_write(draft, PutBack(Write(sets, tuple(key for key in due if key not in sets)), words))
