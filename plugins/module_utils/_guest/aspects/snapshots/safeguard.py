"""Planning the safeguard: a snapshot that is taken before a run's work, and deleted once that has succeeded."""

from __future__ import annotations

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from ...._api.tasks import Request
from ...._model.changes import Change
from ...._model.drives import CLOUDINIT
from ...._model.errors import Refusal, about, listed
from ...._model.guest import Guest
from ...._model.guest_types import row
from ...._model.harm import Damage, Harm
from ...._model.power import HIBERNATION_LOCK
from ...._model.seeds import SWEEP, mark_of
from ...draft import Draft
from ...operation import AwaitedOperation, Effect
from ...plan import Step
from ...shared.noting import WriteNotes
from ...shared.rebuild.label import REBUILD_KEYS
from ...shared.replication.operations import AddReplication
from ...shared.snapshots.announcements import MAY_ROLL_BACK, ON_FAILURE, REMOVED, TAKEN
from ...shared.snapshots.listing import SAFEGUARD, Mark, is_broken, listing, read_listing
from ...shared.snapshots.spec import Snapshots
from ...tracking import Tracker
from ..backup.final import FINAL_BACKUP
from .operations import LATE_SECONDS, DeleteSnapshot, DescribeSnapshot, TakeSnapshot, is_newest, released_by
from .storages import borrowed, require_deletable, require_snapshot_storage

STAGE = "safeguard"

# A rollback can undo these kinds of harm, and no others.
_REVERSIBLE = (Damage.DETACH_VOLUME, Damage.STOP, Damage.KILL, Damage.PAUSE, Damage.RESTART)
_ADVICE = "Apply that in a run with safeguard: false."


@dataclass(frozen=True)
class TakeSafeguard(AwaitedOperation):
    """The call that takes the safeguard's snapshot.

    After a lost reply it waits before sending again, or the first request could arrive after the run has ended.
    """

    says = f"take the snapshot {SAFEGUARD}"
    repeatable = True

    mark: Mark = field(compare=False)

    def request(self, guest: Guest) -> Request:
        return TakeSnapshot(SAFEGUARD, str(self.mark)).request(guest)

    def predict(self, draft: Draft) -> Effect:
        return Effect(draft.guest, announced=(TAKEN,))

    def is_reached(self, tracker: Tracker) -> bool:
        """Wait briefly for the snapshot to appear, and then until it is complete. Return whether it is."""
        cluster, waiter = tracker.cluster, tracker.cluster.client.waiter
        to_begin, to_end = waiter.wait(seconds=min(waiter.seconds, LATE_SECONDS)), waiter.wait()
        while (found := read_listing(cluster, tracker.guest).get(SAFEGUARD)) is None or found["unfinished"]:
            if not (to_end if found else to_begin).pause(f"waiting for Proxmox to {self.says}"):
                return False
            cluster.forget()
        tracker.reread()
        return True


@dataclass(frozen=True)
class RemoveSafeguard(DeleteSnapshot):
    """The call that deletes the safeguard's snapshot after a successful run."""

    concludes = True

    rolls_back: bool = False

    def predict(self, draft: Draft) -> Effect:
        """Predict the deletion, and list the rollback on failure. Every plan with a safeguard has this step."""
        deleted = super().predict(draft)
        harms = (*deleted.harms, *([MAY_ROLL_BACK] if self.rolls_back else []))
        announced = (*([ON_FAILURE] if self.rolls_back else []), REMOVED, *deleted.announced)
        return Effect(replace(deleted.guest, related=draft.guest.related), harms, announced)


def plan_safeguard(draft: Draft) -> None:
    """Plan to take the safeguard if it is declared and the run has work. Otherwise warn of a leftover one."""
    if _is_wanted(draft):
        steps = [] if draft.declaration.audit else draft.look_ahead()  # not labelled as the safeguard's refusals
        with draft.apart("safeguard"):
            _plan_around(draft, steps)
    elif draft.guest.config.get("parent") == SAFEGUARD and not _is_declared(draft):
        draft.warnings.append(
            f"{draft.guest} still has the snapshot {SAFEGUARD} of a run that did not finish. "
            "A run with safeguard: true removes it."
        )


def plan_safeguard_removal(draft: Draft) -> None:
    """Plan to delete the safeguard's snapshot, whether this run took it or an earlier one."""
    taken = next((step.before for step in draft.steps if isinstance(step.operation, TakeSafeguard)), None)
    if _is_wanted(draft) and (taken or Mark.among(listing(draft))):
        saved = taken or draft.snapshots.get(SAFEGUARD)
        has_later = any(isinstance(step.operation, TakeSnapshot) for step in draft.steps)
        if saved and not draft.declaration.audit:
            with about("safeguard"):
                require_deletable(draft, saved, not has_later if taken else is_newest(draft, SAFEGUARD))
        released = released_by(draft, saved)
        is_own = bool(taken) or draft.past.has_any(TakeSafeguard)  # an earlier run's may be days old
        draft.add(RemoveSafeguard(SAFEGUARD, released, draft.spec(Snapshots).rolls_back and is_own))


def is_held(draft: Draft) -> bool:
    """Return whether the guest has the safeguard's snapshot at this point of the plan, and loses it later."""
    kinds = {type(step.operation) for step in draft.steps}
    return (
        _is_wanted(draft)
        and RemoveSafeguard not in kinds
        and bool(TakeSafeguard in kinds or Mark.among(listing(draft)))
    )


def refuse_destroy(draft: Draft) -> None:
    """Refuse to destroy a guest for which a safeguard is declared, as no snapshot survives that."""
    if _is_wanted(draft) and not draft.declaration.audit:
        raise Refusal(f"safeguard: no snapshot can undo it if the run were to destroy the guest. {_ADVICE}")


def outside_snapshot(changes: Iterable[Change], *guests: Guest) -> list[Change]:
    """Return the changes that a rollback does not undo, such as those to the pool or the firewall."""
    inside = {key for guest in guests for key in (*guest.config, *guest.pending)}
    inside |= {"power", "rollback", FINAL_BACKUP, TAKEN.key, REMOVED.key, ON_FAILURE.key}
    keys = [table for guest in guests for table in (guest.type.settings, guest.type.slots)]
    return [each for each in changes if each.root not in inside and not any(row(table, each.root) for table in keys)]


def _is_wanted(draft: Draft) -> bool:
    """Return whether a safeguard is declared and applies. A guest that the run creates needs none."""
    return draft.spec(Snapshots).safeguard and not draft.intent.is_new


def _is_declared(draft: Draft) -> bool:
    return any(entry.name == SAFEGUARD for entry in draft.spec(Snapshots).entries)


def _plan_around(draft: Draft, foreseen: Sequence[Step]) -> None:
    """Plan the safeguard for the steps that later stages will add, or reuse a leftover snapshot."""
    guest, snapshots = draft.guest, listing(draft)
    is_left_over = Mark.among(snapshots) is not None
    if is_left_over and not draft.past.done:
        taken_at = time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(snapshots[SAFEGUARD]["time"]))
        risk = " A failure does not go back to it." if draft.spec(Snapshots).rolls_back else ""
        draft.warnings.append(
            f"{guest} has the snapshot {SAFEGUARD} of {taken_at}, from a run that did not finish. "
            f"It serves as this run's safeguard, and is removed after success.{risk}"
        )
    if draft.declaration.audit:
        return
    steps = [step for step in foreseen if not isinstance(step.operation, (RemoveSafeguard, AddReplication))]
    steps = [step for step in steps if step.stage != SWEEP]
    if all(isinstance(step.operation, (TakeSnapshot, DescribeSnapshot)) or _only_notes(step) for step in steps):
        return
    _refuse_irreversible(steps)
    if not is_left_over:
        _take(draft)
    elif is_broken(draft, SAFEGUARD):
        raise Refusal(f"a task that failed has left the snapshot {SAFEGUARD} incomplete. Delete it, and run again.")
    _warn_of_limits(draft, steps)


def _only_notes(step: Step) -> bool:
    """Return whether the step only writes our notes, and so needs no safeguard."""
    return isinstance(step.operation, WriteNotes) and not (step.changes or step.effect.harms)


def _take(draft: Draft) -> None:
    guest = draft.guest
    if SAFEGUARD in listing(draft):
        raise Refusal(f"the snapshot {SAFEGUARD} was not taken by the safeguard, which needs that name. Delete it.")
    if guest.template:
        raise Refusal(f"a template can have no snapshot, so none can undo this work. {_ADVICE}")
    require_snapshot_storage(draft)
    if draft.spec(Snapshots).rolls_back:
        _require_own_and_unprotected(draft)
    draft.add(TakeSafeguard(Mark(draft.power.state, tuple(sorted({*guest.pending, *guest.deletes})))))


def _require_own_and_unprotected(draft: Draft) -> None:
    if draft.guest.protected and all(step.effect.guest.protected for step in draft.look_ahead()):
        raise Refusal("the guest is protected, so it is never rolled back. Set safeguard: true, or protection: false.")
    others = borrowed(draft, draft.guest)
    if others:
        raise Refusal(
            f"going back would overwrite {listed(others)}, which is not the guest's own. Set safeguard: true."
        )


def _refuse_irreversible(steps: Sequence[Step]) -> None:
    """Refuse work that a snapshot would block, or that a rollback could not undo."""
    for step in steps:
        after = step.effect.guest
        if (after.template and not step.before.template) or after.lock == HIBERNATION_LOCK:
            raise Refusal(f"its snapshot is in the way if the run is to {step.operation.says}. {_ADVICE}")
    # A backup job prunes only after the run, so until then there is nothing to undo.
    harms = [(step, harm) for step in steps for harm in step.effect.harms if harm.damage != Damage.SHORTEN_RETENTION]
    lasting = dict.fromkeys(str(harm) for step, harm in harms if not _is_reversible(step, harm))
    if lasting:
        raise Refusal(f"the run would {listed(lasting)}, which a snapshot blocks or cannot undo. {_ADVICE}")


def _is_reversible(step: Step, harm: Harm) -> bool:
    """Return whether a rollback undoes the harm.

    A seed is kept for as long as the snapshot names it, and Proxmox creates a cloud-init drive again at the next start.
    """
    drive = next((each for each in step.before.all_drives() if each.slot == harm.slot), None)
    is_remade = drive is not None and (drive.kind == CLOUDINIT or mark_of(drive) is not None)
    return harm.damage in _REVERSIBLE or (harm.damage is Damage.DESTROY_VOLUME and is_remade)


def _warn_of_limits(draft: Draft, steps: Sequence[Step]) -> None:
    """Warn of the planned and pending changes that a rollback would not restore."""
    guest = draft.guest
    kept = [each.root for step in steps for each in outside_snapshot(step.changes, step.before, step.effect.guest)]
    kept = [root for root in dict.fromkeys(kept) if root not in ("snapshots", "user_data", *REBUILD_KEYS)]
    if kept:
        draft.warnings.append(f"{guest}: no snapshot holds {listed(kept)}, so going back does not undo that change.")
    if draft.spec(Snapshots).rolls_back and not Mark.among(listing(draft)) and (guest.pending or guest.deletes):
        waiting = listed(sorted({*guest.pending, *guest.deletes}))
        draft.warnings.append(f"{guest}: going back after a failure loses the pending change of {waiting}.")
