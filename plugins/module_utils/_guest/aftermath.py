"""What an aspect has to work with once a run has failed."""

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
    def __init__(
        self, tracker: Tracker, declaration: Declaration, reviewed: ReviewedPlan, journal: Journal, failed: Step | None
    ) -> None:
        self.cluster = tracker.cluster
        self.reviewed = reviewed  # the plan of the run, with the harm that it has not used up
        self.journal = journal  # of the run, with the earlier tasks of its chain
        self.failed = failed  # the step that has failed, if the failure was one's
        self.own = Journal()  # what has been carried out since the failure
        self.warnings: list[str] = []
        self.declaration = declaration
        self.first_seen = tracker.first  # the guest before this task's first write
        self._tracker = tracker

    @property
    def run(self) -> Past:
        """What the run had done when it failed."""
        return Past.of(self.reviewed, self.journal)

    @property
    def past(self) -> Past:
        return Past.of(self.reviewed, self.own)

    @property
    def last_seen(self) -> Guest:
        return self._tracker.guest

    def guest(self) -> Guest:
        self.cluster.forget_all()
        return self._tracker.reread()

    @contextmanager
    def explaining_errors(self) -> Iterator[None]:
        """Words the server's errors for the user."""
        try:
            yield
        except ApiError as error:
            raise Failure(f"could not read it. {explained(error, self.cluster.client.waiter.seconds)}") from None

    def carry_out(self, add_operations: Callable[[Draft], None]) -> None:
        """In the loop of any run. It is for the aspect to see that `shown` has told of this work."""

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
