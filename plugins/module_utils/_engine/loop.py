"""Carries out a plan: send one operation, read the resource, plan again, and repeat until nothing is left.

This loop gives each write a fresh digest, notices concurrent edits, stops at harm that the user has not seen, and
verifies the result.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar

from .._api.errors import ApiError
from .._model.changes import Change
from .._model.errors import Failure, NotApplied, listed
from .._model.harm import Harm
from .comparing import Excess, ReviewedPlan
from .journal import Journal
from .operation import Operation, View
from .plan import Plan, Step
from .sending import Sender, Sent

_MAX_REPEATS = 3  # how often one operation is carried out while someone keeps undoing it


class Loop(ABC):
    """Brings one resource to its declared state. A subclass defines how the resource is read and planned."""

    noun: ClassVar[str]  # what messages call the resource, such as "guest"

    def __init__(self, view: View, sender: Sender, reviewed: ReviewedPlan, journal: Journal) -> None:
        self.reviewed = reviewed
        self.failed: Step | None = None  # the step whose failure ended the run
        self._view, self._sender, self._journal = view, sender, journal
        self._done: list[Operation[Any]] = []
        self._unverified: list[Operation[Any]] = []  # carried out, and yet part of every plan since

    @property
    @abstractmethod
    def _state(self) -> Any:
        """Return the resource as last read."""

    @abstractmethod
    def _plan_again(self) -> Plan:
        """Return the plan for the resource as last read."""

    @abstractmethod
    def _read_back(self, write: Any) -> None:
        """Read what a successful write has changed. Raises NotApplied if it had no effect."""

    @abstractmethod
    def _read_afresh(self) -> None:
        """Forget all that is known of the resource, after a write that did not succeed."""

    @abstractmethod
    def _explained(self, error: ApiError, operation: Any) -> str:
        """Return the server's answer with what to do about it."""

    def converge(self, plan: Any) -> None:
        """Send the plan's writes until a fresh plan has none. Raises Failure; the journal has what was done."""
        while plan.steps:
            self._stop_on_new_harm(plan)
            steps = plan.next_steps()
            self._stop_on_unapproved_change(plan, steps)
            self._carry_out(steps)
            plan = self._plan_again()
            self._verify_progress(plan)

    def _carry_out(self, steps: Sequence[Any]) -> None:
        self._attempt(steps[0])

    def _attempt(self, step: Step) -> Sent:
        """Send a step's writes until one does not succeed, and record those that did as one journal entry."""
        operation, done = step.operation, 0
        try:
            for index, planned in enumerate(operation.members):
                with self._reporting_failure(f"could not {planned.says}", step, planned):
                    state = self._state
                    write = operation.step_of_member(step, index, self._view, state)
                    sent = self._sender.send(write, state) if write else Sent.NOT_DONE
                    if sent is not Sent.DONE:
                        self._read_afresh()
                        return sent
                done += 1
                try:
                    with self._reporting_failure(f"could not verify the request to {planned.says}", step, planned):
                        self._read_back(write)
                except NotApplied:
                    done -= 1
                    raise
        finally:
            if done:
                self._record(operation.step_so_far(step, done))
                self._unverified += [operation.members[0], operation.members[done - 1]]
        return Sent.DONE

    def _record(self, step: Any) -> None:
        operation = step.operation
        self._sender.settle(operation.members)
        self._journal.record(operation.says, self._changes_made(step), operation.identity)
        self._done += operation.members
        self.reviewed = self.reviewed.after(step)

    def _record_landed(self, step: Any) -> None:
        """Record a write that got no answer, and that a fresh plan no longer needs."""
        self._record(step)

    def _changes_made(self, step: Step) -> Sequence[Change]:
        return step.changes

    def _verify_progress(self, plan: Plan) -> None:
        """Resolve the writes that got no answer. Raises Failure if a successful one is planned again."""
        operations = plan.operations
        for step, _ in list(self._sender.unanswered):
            if step.operation in operations:
                continue
            if step.is_ahead_in(plan):
                self._sender.settle([step.operation])
            else:
                self._record_landed(step)
        self._unverified = [operation for operation in self._unverified if operation in operations]
        first = operations[0] if operations else None
        if first and (first in self._unverified or self._done.count(first) >= _MAX_REPEATS):
            raise Failure(
                f"Proxmox accepted the request to {first.says}, but reading the {self.noun} back shows: "
                f"{'; '.join(self._describe_remaining(plan))}. Look for something else that edits the {self.noun}, "
                "or declare the value as Proxmox keeps it."
            )

    def _describe_remaining(self, plan: Any) -> list[str]:
        """Return a phrase for each change that the plan's first step has still to make."""
        return still_differing(plan.steps[0].changes)

    def _stop_on_new_harm(self, plan: Plan) -> None:
        if plan.harms:
            beyond = self.reviewed.excess(self.reviewed.of(plan, with_effects=False))
            self._stop_for(beyond.harms, beyond)

    def _stop_for(self, harms: Sequence[Harm], beyond: Excess) -> None:
        if harms:
            noun = self.noun
            cause = f"another {noun} has taken its id and name" if beyond.is_replaced else f"the {noun} has changed"
            news = f" New in the plan: {'; '.join(map(str, beyond.changes))}." if beyond.changes else ""
            raise Failure(
                f"stopped, because {cause} since the plan was made. The run would now {listed(harms)}, which the plan "
                f"did not show.{news} Look at the {noun}, and run again."
            )

    def _stop_on_unapproved_change(self, plan: Plan, steps: Sequence[Step]) -> None:
        if not self.reviewed.is_approved:
            return
        beyond = steps[0].operation.unapproved(self.reviewed, plan, [each for step in steps for each in step.changes])
        if beyond:
            raise Failure(
                f"stopped, because the {self.noun} has changed since the plan was approved. The run would now also "
                f"change {'; '.join(map(str, beyond))}. Save a new plan."
            )

    @contextmanager
    def _reporting_failure(self, lead: str, step: Step, operation: Operation[Any]) -> Iterator[None]:
        """Remember the step as failed if the block raises, and start the error's message with `lead`."""
        try:
            yield
        except ApiError as error:
            self.failed = step
            raise Failure(f"{lead}. {self._explained(error, operation)}") from None
        except Failure as error:
            self.failed = step
            raise (NotApplied if isinstance(error, NotApplied) else Failure)(f"{lead}: {error}") from None


def still_differing(changes: Sequence[Change]) -> list[str]:
    """Return a phrase for each change that a write should have made, and did not."""
    return [f"{change.key} is {change.before or 'unset'}, wanted {change.after or 'unset'}" for change in changes]
