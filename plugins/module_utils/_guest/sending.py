"""Sends a write to a guest, and copes with its lock, a namesake, and a move to another node."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Callable

from .._api.errors import PASSING, ApiError, Missing, ReplyLost, Stale
from .._api.guests import stuck_lock
from .._api.namesakes import Namesakes
from .._api.tasks import Request
from .._engine.journal import Journal
from .._engine.sending import Sender, Sent
from .._model.errors import Failure
from .._model.guest import Guest
from .creation import create_guest
from .name_race import NameRace
from .operation import AwaitedOperation, GuestCreation, Operation
from .plan import Step
from .tracking import Tracker

NamesakeCheck = Callable[[Guest], None]  # refuses a namesake that the run must not take for its own guest


class GuestSender(Sender):
    """Sends the writes of one guest's run."""

    def __init__(self, tracker: Tracker, journal: Journal, warnings: list[str], check_namesake: NamesakeCheck) -> None:
        super().__init__(tracker.cluster, journal, warnings)
        self._tracker, self._check_namesake = tracker, check_namesake
        self._cluster = tracker.cluster

    def _deliver(self, step: Any, state: Guest) -> Sent:
        operation: Operation = step.operation
        if isinstance(operation, GuestCreation):
            return self._create(step, operation)
        if state.lock and state.lock not in operation.passes_locks:
            if not self.wait.pause(f"waiting to {operation.says}: it is locked ({state.lock})"):
                raise stuck_lock(state.type, state.vmid, state.lock, self.wait.seconds)
            return Sent.NOT_DONE
        if not self._is_current(step):
            return Sent.NOT_DONE
        try:
            return super()._deliver(step, self._tracker.guest)
        except ApiError as error:
            if not isinstance(error, PASSING):
                self._clean_up(operation, state)
            raise

    def _digest(self, request: Request, state: Guest) -> str:
        return super()._digest(request, state) or state.digest

    def _create(self, step: Step, operation: GuestCreation) -> Sent:
        cluster, new = self._cluster, replace(self._tracker.guest, related=step.before.related)
        namesakes = None if new.vmid else Namesakes(cluster.listings, cluster.guests, new.name or "")
        cluster.has_written = True
        try:
            created = self._tracker.guest = create_guest(
                cluster, operation, new, self._warnings, lambda: self._record_unanswered(step)
            )
        except Missing as error:  # The source has left its node.
            if not self._may_try_again(operation, error, ""):
                raise
            return Sent.NOT_DONE
        other = namesakes.first_besides(created) if namesakes else None
        return self._yield_to(other, step, namesakes) if other and namesakes else Sent.DONE

    def _yield_to(self, other: Guest, step: Step, namesakes: Namesakes) -> Sent:
        """Settle a race with another run that created the same name, and go on with the guest that remains.

        The reviewed harm stays tied to the run's own volumes, so none of it passes to the other guest.
        """
        created, race_journal = self._tracker.guest, Journal()
        try:
            kept = NameRace(self._cluster, namesakes, race_journal, self._warnings).survivor(created, other)
        except Failure:
            self._record(step)
            raise
        else:
            if kept.vmid != created.vmid:
                self._record(step)
        finally:
            self._journal.entries += race_journal.entries
        if kept.type is not created.type:
            raise Failure(f"{kept} is a {kept.type.noun}, and was left alone. Give another name.")
        if kept.vmid != created.vmid:
            self._check_namesake(kept)
        self._tracker.guest = kept
        return Sent.DONE if kept.vmid == created.vmid else Sent.NEEDLESS

    def _record(self, step: Step) -> None:
        self.settle([step.operation])
        self._journal.record(step.operation.says, step.changes, step.operation.identity)

    def _is_current(self, step: Step) -> bool:
        """Return whether the guest is still as it was planned on.

        Proxmox takes no digest with a shutdown, migration or destroy, so the guest is read right before one.
        """
        if step.operation.guarded or not step.effect.harms:
            return True
        planned_on = self._tracker.guest
        found = self._tracker.reread()
        if not self._tracker.gone and (found.digest, found.node) == (planned_on.digest, planned_on.node):
            return True
        if not self.wait.pause(f"waiting to {step.operation.says}: someone is editing the guest"):
            raise Failure(f"someone kept editing the guest for {self.wait.seconds:g} s. Run again later.")
        return False

    def _write(self, step: Any, guest: Guest, request: Request) -> Sent:
        """Send the request, and repeat it unchanged where a new plan would not be safe.

        After a lost reply the same digest goes out again, so that at most one of the two requests takes effect.
        """
        operation: Operation = step.operation
        if operation.guarded:
            request = request.with_params(digest=guest.digest)
        awaited = operation if isinstance(operation, AwaitedOperation) and operation.repeatable else None
        unanswered = False
        while True:
            try:
                return super()._write(step, guest, request)
            except PASSING as error:
                unanswered = operation.guarded and (unanswered or isinstance(error, ReplyLost))
                if unanswered and (isinstance(error, Stale) or self._has_changed_since(guest)):
                    return Sent.OVERTAKEN
                may_resend = unanswered or (awaited and not isinstance(error, Missing))
                if not may_resend or not self._pause(operation, error):
                    raise
            if awaited and self._tracker.has_reached(awaited):
                return Sent.DONE if self._is_unanswered(step) else Sent.NEEDLESS
            was_edited = self._tracker.guest.digest != guest.digest
            if awaited and step.effect.harms and was_edited and not self._is_unanswered(step):
                return Sent.NOT_DONE

    def _has_changed_since(self, guest: Guest) -> bool:
        """Return whether the guest has changed since that read, if the connection has another address to ask.

        Another node can tell at once whether a write that got no answer has taken effect.
        """
        if not self._cluster.client.connection.fails_over:
            return False
        found = self._tracker.reread()
        return self._tracker.gone or found.digest != guest.digest

    def _is_unanswered(self, step: Step) -> bool:
        return any(each.step.operation == step.operation for each in self.unanswered)

    def _clean_up(self, operation: Operation, before: Guest) -> None:
        try:
            operation.clean_up(self._tracker, before, self._journal)
        except Failure as error:
            self._warnings.append(
                f"a failed write may have left pending entries on {before}; taking them back: {error}"
            )
