"""Runs the engine's loop for one guest, following it across nodes and its volumes across renames."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Callable

from .._api.errors import ApiError
from .._engine import plan as engine
from .._engine.journal import Journal
from .._engine.loop import Loop, still_differing
from .._engine.sending import Sent
from .._model.changes import Change
from .._model.errors import Failure, listed
from .._model.guest import Guest
from .._model.harm import Damage
from .advice import explained
from .comparing import ReviewedPlan
from .freeing import left_behind, not_freed, with_leftovers
from .operation import GuestCreation, Operation
from .plan import Plan, Step, destroyed_by
from .sending import GuestSender, NamesakeCheck
from .tracking import Tracker


class Applier(Loop):
    """Carries out a guest's plan, and checks that the volumes it frees are really gone."""

    noun = "guest"
    reviewed: ReviewedPlan
    failed: Step | None

    def __init__(
        self,
        tracker: Tracker,
        planner: Callable[[Guest], Plan],
        reviewed: ReviewedPlan,
        journal: Journal,
        check_namesake: NamesakeCheck = lambda _: None,
        gather_results: Callable[[], object] = lambda: None,
    ) -> None:
        """Prepare the loop. `gather_results` is called before an operation that must wait for the results."""
        self.warnings: list[str] = []
        super().__init__(
            tracker.cluster, GuestSender(tracker, journal, self.warnings, check_namesake), reviewed, journal
        )
        self._tracker, self._planner, self._gather_results = tracker, planner, gather_results
        self._cluster = tracker.cluster
        self._leftovers: list[str] = []  # the volumes that the latest write was to free, and did not
        self._leftover_messages: list[str] = []

    @property
    def guest(self) -> Guest | None:
        """Return the guest as last read, or None once it is destroyed."""
        return None if self._tracker.gone else self._tracker.guest

    @property
    def _state(self) -> Guest:
        return self._tracker.guest

    def converge(self, plan: Plan) -> None:
        """Carry out the plan. Raises Failure, also if a volume that should have been freed is left."""
        self._tracker.may_go = plan.guest is None
        super().converge(plan)
        self._require_destroyed(plan)
        if self._leftover_messages:  # Fail only now, so that a leftover does not leave the guest half done.
            self.warnings[:] = [text for text in self.warnings if text not in self._leftover_messages]
            raise Failure(" ".join(self._leftover_messages))

    def _plan_again(self) -> Plan:
        return self._cluster.retry_if_moved(self._plan, self._tracker.reread)

    def _plan(self) -> Plan:
        guest = self.guest
        if guest is None:
            return Plan()
        if guest.deletes:  # Whether a write applies pending deletions depends on the power state.
            self._cluster.forget_power(guest)
        remembered = self._cluster.knows_power(guest)
        plan = self._planner(guest)
        if remembered and not plan.steps and plan.guest and plan.guest.power:  # No digest covers the power state.
            self._cluster.forget_power(guest)
            return self._planner(guest)
        return plan

    def _stop_on_new_harm(self, plan: engine.Plan) -> None:
        self.reviewed = self.reviewed.updated_for(self.guest)
        super()._stop_on_new_harm(plan)

    def _carry_out(self, steps: Sequence[Step]) -> None:
        step, *completions = steps
        if step.operation.concludes:
            self._gather_results()
        if self._attempt(step) is not Sent.NOT_DONE:
            for completion in completions:
                while self._is_due(completion) and self._attempt(completion) in (Sent.NOT_DONE, Sent.OVERTAKEN):
                    pass

    def _attempt(self, step: Any) -> Sent:
        self._tracker.expect_name(step.effect.guest.name)
        return super()._attempt(step)

    def _is_due(self, completion: Step) -> bool:
        """Return whether the guest has the values that a completing step was planned on."""
        guest, expected = self.guest, (completion.completes or {}).items()
        return guest is not None and all(guest.type.field(k).same(text, guest.values.get(k)) for k, text in expected)

    def _read_afresh(self) -> None:
        self._cluster.forget_all()
        self._tracker.reread()

    def _read_back(self, write: Step) -> None:
        if isinstance(write.operation, GuestCreation):  # The sender has already read the new guest.
            return
        write.operation.confirm(self._tracker)
        if write.effect.harms or self._tracker.guest.node != write.before.node:
            self._look_for_leftovers(write)
            self._warn_of_losses(write)

    def _record_landed(self, step: Step) -> None:
        self._look_for_leftovers(step)
        super()._record_landed(step)

    def _look_for_leftovers(self, step: Step) -> None:
        self._leftovers = left_behind(self._cluster, step, self.guest, self.warnings)
        messages = [not_freed(step, self.guest, volume) for volume in self._leftovers]
        self._leftover_messages += messages
        self.warnings += messages  # They stay as warnings if the run fails for another reason.

    def _changes_made(self, step: engine.Step) -> Sequence[Change]:
        left, self._leftovers = self._leftovers, []
        return with_leftovers(step.changes, left)

    def _record(self, step: Step) -> None:
        super()._record(step)
        self.reviewed = self.reviewed.with_new_names(step, self.guest)
        self._tracker.remember(step.effect.guest)

    def _explained(self, error: ApiError, operation: Operation) -> str:
        guest = operation.sent_to(self._tracker.guest)
        return explained(error, self._sender.wait.seconds, guest, isinstance(operation, GuestCreation))

    def _describe_remaining(self, plan: Plan) -> list[str]:
        """Describe what is left. Raises Failure if it would now harm another volume of the same name."""
        beyond = self.reviewed.updated_for(self.guest).excess(ReviewedPlan.of(plan, with_effects=False))
        self._stop_for([harm for harm in beyond.harms if harm.slot], beyond)
        step, waiting = plan.steps[0], self._tracker.guest.waiting
        if any(harm.damage is Damage.RESTART for harm in step.effect.harms):
            return [f"{key} is still pending after a restart" for key in waiting]
        own = [change for change in plan.changes if change.root in step.operation.keys] or step.changes
        return still_differing(own) or [f"{key} is still pending" for key in waiting]

    def _warn_of_losses(self, step: Step) -> None:
        """Warn of a disk that someone removed between the last read and a request that takes no digest."""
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
        """Raise Failure if a volume that was to be destroyed is still there as an unused disk."""
        meant = destroyed_by(plan.steps) & {harm.subject for harm in self.reviewed.harms}
        for drive in self.guest.drives() if self.guest else ():
            if drive.unused and drive.volume in meant:  # Its slot is empty, so no new plan would notice.
                raise Failure(
                    f"{drive.volume} was to be destroyed, but is still there as {drive.slot}. "
                    f"To destroy it, declare {drive.slot}: {{state: absent, volume: {drive.volume}}}."
                )
