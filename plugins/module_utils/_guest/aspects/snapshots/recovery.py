"""The safeguard's recovery after a failed run, and its report."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ...._model.changes import Change, merged, same_text
from ...._model.descriptions import keeping_marks, own_text
from ...._model.errors import Failure, Refusal
from ...._model.guest import Guest
from ...._model.power import HIBERNATED, PAUSED, STOPPED
from ...._model.prediction import Write
from ...aftermath import Aftermath
from ...draft import Draft
from ...shared.ha.switching import prepare_power_call
from ...shared.power.interrupted import end_restart
from ...shared.power.operations import Pause, Start
from ...shared.rebuild.label import REBUILD_KEYS
from ...shared.snapshots.announcements import MAY_ROLL_BACK, ON_FAILURE, REMOVED, TAKEN
from ...shared.snapshots.listing import SAFEGUARD, Mark, listing, read_listing
from ...shared.writing import WriteConfig, add_write, finish_boot_order
from ..backup.final import FINAL_BACKUP
from .operations import DeleteSnapshot
from .rollback import RollBack, add_rollback, restored
from .safeguard import RemoveSafeguard, TakeSafeguard, outside_snapshot

_OWN = (TAKEN.key, REMOVED.key, ON_FAILURE.key, FINAL_BACKUP, *REBUILD_KEYS)


def recover(aftermath: Aftermath) -> str:
    """Roll back to the safeguard if the plan said so, and return what to add to the failure's message."""
    if not aftermath.reviewed.has_any(RemoveSafeguard):
        return ""
    journal = aftermath.journal
    # This includes unanswered writes, which may have taken effect.
    applied = [change for change in merged(entry.changes for entry in journal.entries) if change.root not in _OWN]
    is_own = journal.has_any(TakeSafeguard)  # an earlier run's snapshot may be days old
    rolls_back = is_own and MAY_ROLL_BACK in aftermath.reviewed.harms
    try:
        with aftermath.explaining_errors():
            guest = aftermath.guest()
            mark = Mark.among(read_listing(aftermath.cluster, guest))
    except Failure as error:
        if aftermath.reviewed.has_any(TakeSafeguard) and not journal.entries:
            return ""
        left = _not_put_back(map(str, applied)) if rolls_back else ""
        return f"The safeguard could do nothing: {error}{left} {_kept_snapshot_advice(aftermath.last_seen)}"
    if mark is None:
        return f"There is no snapshot {SAFEGUARD} to go back to.{_not_put_back(map(str, applied))}" if applied else ""
    if not rolls_back:
        return _kept_snapshot_advice(guest)
    failed = aftermath.failed.operation if aftermath.failed else None
    if isinstance(failed, DeleteSnapshot) and failed.name == SAFEGUARD:
        left = _not_put_back(map(str, applied))
        return f"The guest is as declared, so it was not rolled back.{left} {_kept_snapshot_advice(guest)}"
    return _Restoration(aftermath, guest, mark, applied).run()


class _Restoration:
    """The return of one guest to the safeguard's snapshot, including its description and power."""

    def __init__(self, aftermath: Aftermath, guest: Guest, mark: Mark, applied: list[Change]) -> None:
        self._aftermath, self._failed, self._mark, self._applied = aftermath, guest, mark, applied
        self._skips_rollback = False

    def run(self) -> str:
        """Restore the guest, and return a report of what was and was not put back."""
        aftermath, trouble = self._aftermath, ""
        try:
            with aftermath.explaining_errors():
                self._skips_rollback = self._is_untouched()
            aftermath.carry_out(self._plan)
        except Failure as error:
            trouble = str(error)
        if self._skips_rollback:
            lead = "The guest was still as before, so it was not rolled back."
            left = [str(change) for change in outside_snapshot(self._applied, self._failed)]
        elif aftermath.past.has(RollBack(SAFEGUARD)):
            lead = "The safeguard rolled the guest back, which lost what it wrote since the snapshot."
            left = list(self._differences())
        else:
            left = [*(str(change) for change in self._applied if change.key != "power"), *self._power_difference()]
            advice = _kept_snapshot_advice(aftermath.last_seen)
            return f"The safeguard could not go back: {trouble}{_not_put_back(left)} {advice}"
        end = f"Then: {trouble} The snapshot {SAFEGUARD} is kept." if trouble else "The snapshot is deleted."
        return f"{lead}{_not_put_back(left)} {end}"

    def _is_untouched(self) -> bool:
        """Return whether a running or protected guest still matches the snapshot, and so needs no rollback."""
        guest, cluster = self._failed, self._aftermath.cluster
        power = cluster.power(guest)
        if not (power.running or guest.protected) or power.state != self._mark.power:
            return False
        if self._applied != outside_snapshot(self._applied, guest) or guest.waiting != sorted(self._mark.pending):
            return False
        in_force = Guest(guest.type, guest.vmid, guest.node, guest.config)
        return restored(in_force, cluster.snapshots(guest)[SAFEGUARD]).config == guest.config

    def _plan(self, draft: Draft) -> None:
        if not self._skips_rollback:
            if not draft.past.has(RollBack(SAFEGUARD)):
                if draft.guest.protected and not any(change.key == "protection" for change in self._applied):
                    raise Refusal("the guest is protected.")
                add_rollback(draft, SAFEGUARD, restarts=self._mark.power != STOPPED)
            finish_boot_order(draft)  # the rollback leaves a note of the failed run in the description
            self._plan_description(draft)
            if self._mark.power != STOPPED and not draft.running:
                draft.add(prepare_power_call(draft, Start()))
            if self._mark.power == PAUSED and draft.power.state != PAUSED:
                draft.add(Pause())
        end_restart(draft)
        if SAFEGUARD in listing(draft):
            draft.add(DeleteSnapshot(SAFEGUARD))

    def _plan_description(self, draft: Draft) -> None:
        """Plan to put the description back. A rollback does not, since a snapshot has its own description."""
        found = draft.guest.values.get("description")
        for change in self._applied:
            if change.key == "description" and same_text(change.after, own_text(found)):
                text = keeping_marks(found, change.before)
                write = Write({"description": text}) if text else Write(deletes=("description",))
                add_write(draft, WriteConfig(write))

    def _differences(self) -> Iterator[str]:
        """Yield what still differs after the rollback from the guest as it was before the run."""
        before, now = self._failed, self._aftermath.last_seen
        yield from map(str, outside_snapshot(self._applied, before, now))
        for change in self._applied:
            if change.key == "description" and not same_text(change.before, own_text(now.values.get("description"))):
                yield str(change)
            if (change.key, change.before) == ("power", HIBERNATED):
                yield "power, as the VM was woken before the snapshot"
        yield from (f"the pending change of {key}, which is lost" for key in self._mark.pending)
        was_unused = {drive.volume for drive in before.drives() if drive.unused}
        for drive in now.drives():
            if drive.unused and drive.volume not in was_unused:
                yield f"the volume {drive.volume}, which is kept as {drive.slot}"
        if now.config.get("vmgenid") != before.config.get("vmgenid"):
            yield "vmgenid, which Proxmox renews"
        yield from self._power_difference()

    def _power_difference(self) -> list[str]:
        try:
            found = self._aftermath.cluster.power(self._aftermath.guest()).state
        except Failure:
            found = "unknown"
        return [] if found == self._mark.power else [f"power from {self._mark.power} to {found}"]


def _kept_snapshot_advice(guest: Guest) -> str:
    """Return the sentences that say that the safeguard's snapshot remains, and what to do with it."""
    unlock = f"if no task is at work on the guest, first run {guest.type.command} unlock {guest.vmid}"
    if guest.lock == "snapshot-delete":
        return f"The snapshot {SAFEGUARD} is half deleted, and of no use. The next run removes it; {unlock}."
    locked = f"The guest is locked ({guest.lock}); {unlock}. " if guest.lock else ""
    return (
        f"{locked}The snapshot {SAFEGUARD} is kept, and the next run that succeeds removes it. To go back to it, "
        f"use the module steady.proxmox.guest_rollback, or run on {guest.node}: "
        f"{guest.type.command} rollback {guest.vmid} {SAFEGUARD}"
    )


def _not_put_back(things: Iterable[str]) -> str:
    text = "; ".join(things)
    return f" It could not put back: {text}." if text else ""
