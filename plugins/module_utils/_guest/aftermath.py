"""Lets aspects recover from a failed run."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Callable

from .._api.errors import ApiError
from .._engine.journal import Journal
from .._model.errors import Failure
from .._model.guest import Guest
from .advice import explained
from .apply import Applier
from .comparing import ReviewedPlan
from .declaration import Declaration
from .draft import Draft, Past
from .plan import Intent, Plan, Step
from .tracking import Tracker


class Aftermath:
    """The state of a failed run, and the means to write again, as `Aspect.recover` gets them."""

    def __init__(
        self, tracker: Tracker, declaration: Declaration, reviewed: ReviewedPlan, journal: Journal, failed: Step | None
    ) -> None:
        self.cluster = tracker.cluster
        self.reviewed = reviewed  # the run's plan, without the harm that is already done
        self.journal = journal  # the run's writes, including those of earlier tasks for the same plan
        self.failed = failed  # the step that failed, or None if the run failed between steps
        self.own = Journal()  # what has been carried out since the failure
        self.warnings: list[str] = []
        self.declaration = declaration
        self.first_seen = tracker.first  # the guest before this task's first write
        self._tracker = tracker

    @property
    def run(self) -> Past:
        """Return what the run had done when it failed."""
        return Past.of(self.reviewed, self.journal)

    @property
    def past(self) -> Past:
        """Return what the recovery has done since the failure."""
        return Past.of(self.reviewed, self.own)

    @property
    def last_seen(self) -> Guest:
        """Return the guest as last read, without a request."""
        return self._tracker.guest

    def guest(self) -> Guest:
        """Read the guest again, trusting nothing that was read before the failure."""
        self.cluster.forget_all()
        return self._tracker.reread()

    @contextmanager
    def explaining_errors(self) -> Iterator[None]:
        """Turn an ApiError in the block into a Failure with advice."""
        try:
            yield
        except ApiError as error:
            raise Failure(f"could not read it. {explained(error, self.cluster.client.waiter.seconds)}") from None

    def carry_out(self, add_operations: Callable[[Draft], None]) -> None:
        """Apply and verify the operations that `add_operations` plans. Raises Failure.

        They are not compared with the reviewed plan. The calling aspect must ensure that the plan announced them.
        """

        def planner(guest: Guest) -> Plan:
            draft = Draft(guest, self.declaration, self.cluster, Intent(whole=True), self.past)
            add_operations(draft)
            return draft.plan()

        with self.explaining_errors():
            plan = planner(self.guest())
            applier = Applier(self._tracker, planner, ReviewedPlan.of(plan), self.own)
            try:
                applier.converge(plan)
            finally:
                self.warnings += applier.warnings
