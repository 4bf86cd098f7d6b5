"""Carries a plan out: one operation, a fresh read, a new plan, until nothing is left.

That one loop supplies each write's digest, takes in concurrent edits, holds the run to the harm that was shown,
and verifies the result.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Callable

from .._api.errors import ApiError
from .._model.errors import Failure, NotApplied, listed
from .._model.guest import Guest
from .._model.harm import Damage
from .advice import explained
from .comparing import ReviewedPlan, astray, excess, unapproved
from .freeing import as_it_came, left_behind, not_freed
from .journal import Journal
from .operation import GuestCreation, Operation
from .plan import Plan, Step, destroyed_by
from .sending import Sender, Sent, Vet
from .series import Portion, Series
from .tracking import Tracker

_MOST_TIMES = 3  # that one operation is carried out, if someone keeps undoing it


class Applier:
    def __init__(
        self,
        tracker: Tracker,
        planner: Callable[[Guest], Plan],
        shown: ReviewedPlan,
        journal: Journal,
        vet: Vet = lambda _: None,
    ) -> None:
        self.shown = shown
        self.warnings: list[str] = []
        self.failed: Step | None = None  # the one that has ended the run
        self._tracker, self._planner, self._journal = tracker, planner, journal
        self._cluster = tracker.cluster
        self._sender = Sender(tracker, journal, self.warnings, vet)
        self._done: list[Operation] = []
        self._unverified: list[Operation] = []  # done, and in every plan since
        self._not_freed: list[str] = []

    @property
    def guest(self) -> Guest | None:
        return None if self._tracker.gone else self._tracker.guest

    def converge(self, plan: Plan, conclude: Callable[[], object] = lambda: None) -> None:
        self._tracker.may_go = plan.guest is None
        first = plan
        while plan.steps:
            self._hold_to_shown(plan)
            step, *halves = plan.next_steps()
            self._hold_to_approved(plan, [step, *halves])
            if step.operation.concludes:
                conclude()
            if isinstance(step.operation, Series):
                self._attempt_series(step, step.operation)
            elif self._attempt(step) is not Sent.NOT_DONE:
                for half in halves:
                    while self._is_due(half) and self._attempt(half) in (Sent.NOT_DONE, Sent.OVERTAKEN):
                        pass
            plan = self._cluster.following(self._plan_again, self._tracker.reread)
            self._take_stock(plan)
        self._require_destroyed(first)
        if self._not_freed:  # only now, so that a leftover does not leave the guest half done
            self.warnings[:] = [text for text in self.warnings if text not in self._not_freed]
            raise Failure(" ".join(self._not_freed))

    def _plan_again(self) -> Plan:
        guest = self.guest
        if guest is None:
            return Plan()
        if guest.deletes:  # whether a write applies them depends on the power
            self._cluster.forget_power(guest)
        remembered = self._cluster.knows_power(guest)
        plan = self._planner(guest)
        if remembered and not plan.steps and plan.guest and plan.guest.power:  # no digest covers the power
            self._cluster.forget_power(guest)
            return self._planner(guest)
        return plan

    def _take_stock(self, plan: Plan) -> None:
        operations = plan.operations
        for step in list(self._sender.unanswered):
            if step.operation in operations:
                continue
            if isinstance(step, Portion) and step.is_still_ahead(plan):  # the new plan takes another way
                self._settle_doubts([step.operation])
            else:  # it has landed
                self._record(step, self._left_behind(step))
        self._unverified = [operation for operation in self._unverified if operation in operations]
        first = operations[0] if operations else None
        if first and (first in self._unverified or self._done.count(first) >= _MOST_TIMES):
            self._hold_to_shown(plan, volumes_only=True)
            raise Failure(_unsettled(plan, self._tracker.guest))

    def _hold_to_shown(self, plan: Plan, volumes_only: bool = False) -> None:
        self.shown = self.shown.seeing(self.guest)
        if not plan.harms:
            return
        beyond = excess(self.shown, ReviewedPlan.of(plan, with_effects=False))
        harms = [harm for harm in beyond.harms if harm.slot or not volumes_only]
        if harms:
            cause = "another guest has taken its id and name" if beyond.other_guest else "the guest has changed"
            news = f" New in the plan: {'; '.join(map(str, beyond.changes))}." if beyond.changes else ""
            raise Failure(
                f"stopped, because {cause} since the plan was made. The run would now {listed(harms)}, which the plan "
                f"did not show.{news} Look at the guest, and run again."
            )

    def _hold_to_approved(self, plan: Plan, steps: list[Step]) -> None:
        if not self.shown.binding:
            return
        changes = [change for step in steps for change in step.changes]
        if isinstance(steps[0].operation, Series):  # any way will do from a foreseen state to the approved one
            keys = {change.key for change in changes}
            beyond = unapproved(self.shown, (change for change in plan.changes if change.key in keys))
            beyond = beyond or ([] if self.shown.is_new else astray(self.shown, changes))
        else:
            beyond = unapproved(self.shown, changes)
        if beyond:
            raise Failure(
                "stopped, because the guest has changed since the plan was approved. The run would now also change "
                f"{'; '.join(map(str, beyond))}. Run the playbook plan again."
            )

    def _is_due(self, half: Step) -> bool:
        guest, expected = self.guest, (half.completes or {}).items()
        return guest is not None and all(guest.type.field(k).same(text, guest.values.get(k)) for k, text in expected)

    def _attempt(self, step: Step) -> Sent:
        """Leaves the guest freshly read."""
        operation = step.operation
        self._tracker.expect_name(step.effect.guest.name)
        with self._failing(f"could not {operation.says}", step, operation):
            sent = self._sender.send(step)
            if sent is not Sent.DONE:
                self._cluster.forget(everything=True)
                self._tracker.reread()
                return sent
        left: list[str] = []
        is_done = True
        try:
            if not isinstance(operation, GuestCreation):
                with self._failing(f"could not verify the request to {operation.says}", step, operation):
                    operation.confirm(self._tracker)
                    left = self._left_behind(step)
        except NotApplied:
            is_done = False
            raise
        finally:
            if is_done:
                self._record(step, left)
        self._unverified.append(operation)
        self._warn_of_losses(step)
        return sent

    def _attempt_series(self, step: Step, series: Series) -> None:
        """Send its writes until one does not get through, and journal those that did as one entry."""
        done = 0
        try:
            for index, planned in enumerate(series.writes):
                with self._failing(f"could not {planned.says}", step, planned):
                    write = series.prepared(self._cluster, self._tracker.guest, index)
                    portion = Portion.of(step, series, range(index, index + 1), write) if write else None
                    if portion is None or self._sender.send(portion) is not Sent.DONE:
                        self._cluster.forget(everything=True)
                        self._tracker.reread()
                        return
                done += 1
                with self._failing(f"could not verify the request to {planned.says}", step, planned):
                    planned.confirm(self._tracker)
        finally:
            if done:
                self._record(Portion.of(step, series, range(done), Series(series.writes[:done])), [])
                self._unverified += [series.writes[0], series.writes[done - 1]]

    def _left_behind(self, step: Step) -> list[str]:
        left = left_behind(self._cluster, step, self.guest, self.warnings)
        messages = [not_freed(step, self.guest, volume) for volume in left]
        self._not_freed += messages
        self.warnings += messages  # in case the run fails for another reason
        return left

    def _settle_doubts(self, operations: Sequence[Operation]) -> None:
        for step in [each for each in self._sender.unanswered if each.operation in operations]:
            self._journal.strike_unanswered(step.operation.says)
            self._sender.unanswered = [each for each in self._sender.unanswered if each is not step]

    def _record(self, step: Step, left: list[str]) -> None:
        self._settle_doubts(step.operation.members)
        self._journal.record(step.operation.says, as_it_came(step.changes, left))
        self._done += step.operation.members
        self.shown = self.shown.after(step, self.guest)
        if isinstance(step, Portion):  # the next series may start from where this one has stopped
            self.shown = replace(self.shown, passing=(*self.shown.passing, *step.changes))
        self._tracker.remember(step.effect.guest)

    def _warn_of_losses(self, step: Step) -> None:
        """An edit in the instant between the last read and a request without a digest cannot be kept out."""
        predicted, found = step.effect.guest, self.guest
        if step.operation.guarded or not step.effect.harms or step.effect.gone or not found:
            return
        slots = {drive.slot for drive in found.drives(in_force=True)}
        lost = [each for each in predicted.drives(in_force=True) if each.storage and each.slot not in slots]
        if lost:
            self.warnings.append(
                f"{found}: someone removed {listed(f'{each.slot} ({each})' for each in lost)} at the very moment of "
                f"the request to {step.operation.says}, which may have applied that removal."
            )

    def _require_destroyed(self, plan: Plan) -> None:
        meant = destroyed_by(plan.steps) & {harm.subject for harm in self.shown.harms}
        for drive in self.guest.drives() if self.guest else ():
            if drive.unused and drive.volume in meant:  # its slot is empty, so no new plan would notice
                raise Failure(
                    f"{drive.volume} was to be destroyed, but is still there as {drive.slot}. "
                    f"To destroy it, declare {drive.slot}: {{state: absent, volume: {drive.volume}}}."
                )

    @contextmanager
    def _failing(self, lead: str, step: Step, operation: Operation) -> Iterator[None]:
        try:
            yield
        except ApiError as error:
            self.failed = step
            guest = operation.sent_to(self._tracker.guest)
            advice = explained(error, self._sender.wait.seconds, guest, isinstance(operation, GuestCreation))
            raise Failure(f"{lead}. {advice}") from None
        except Failure as error:
            self.failed = step
            raise (NotApplied if isinstance(error, NotApplied) else Failure)(f"{lead}: {error}") from None


def _unsettled(plan: Plan, guest: Guest) -> str:
    step = plan.steps[0]
    own = [change for change in plan.changes if change.root in step.operation.keys] or step.changes
    left = [f"{change.key} is {change.before or 'unset'}, wanted {change.after or 'unset'}" for change in own]
    left = left or [f"{key} is still pending" for key in guest.waiting]
    if any(harm.damage is Damage.RESTART for harm in step.effect.harms):
        left = [f"{key} is still pending after a restart" for key in guest.waiting]
    return (
        f"Proxmox accepted the request to {plan.operations[0].says}, but reading the guest back shows: "
        f"{'; '.join(left)}. Look for something else that edits the guest, or declare the value as Proxmox keeps it."
    )
