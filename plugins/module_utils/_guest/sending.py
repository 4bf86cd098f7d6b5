"""Gets one operation through: past locks, lost replies and a guest that moves."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from enum import Enum
from typing import Callable

from .._api.errors import PASSING, ApiError, Missing, ReplyLost, Stale, Unfinished
from .._api.guests import stuck_lock
from .._api.namesakes import Namesakes
from .._api.waiting import RETRY
from .._model.errors import Failure
from .._model.guest import Guest
from .journal import Journal
from .making import make_guest
from .operation import AwaitedOperation, GuestCreation, Operation
from .plan import Step
from .tracking import Tracker
from .yielding import Yielding

Vet = Callable[[Guest], None]  # refuses a namesake that the run must not take for its own guest

_FRUITLESS_TRIES = 5  # of a request that is called stale although what it guards reads the same each time


class Sent(Enum):
    DONE = "done"
    NOT_DONE = "not done, so the guest is read and planned again"
    NEEDLESS = "someone else has done it"
    OVERTAKEN = "perhaps done, and no longer possible"


class Sender:
    def __init__(self, tracker: Tracker, journal: Journal, warnings: list[str], vet: Vet) -> None:
        self.unanswered: list[Step] = []
        self._vet = vet
        self._tracker, self._journal, self._warnings = tracker, journal, warnings
        self._cluster, self._client = tracker.cluster, tracker.cluster.client
        self._stale_answers: Counter[tuple[str, str]] = Counter()
        self.wait = self._client.waiter.wait(RETRY)  # for the next operation to get through

    def send(self, step: Step) -> Sent:
        operation = step.operation
        sent = self._make(step, operation) if isinstance(operation, GuestCreation) else self._write(step)
        if sent is Sent.DONE:
            self.wait = self._client.waiter.wait(RETRY)
        return sent

    def _make(self, step: Step, operation: GuestCreation) -> Sent:
        cluster, new = self._cluster, replace(self._tracker.guest, related=step.before.related)
        namesakes = None if new.vmid else Namesakes(cluster.listings, cluster.guests, new.name or "")
        cluster.has_written = True
        try:
            made = self._tracker.guest = make_guest(cluster, operation, new, self._warnings, lambda: self._doubt(step))
        except Missing as error:  # the source has left its node
            if not self._may_try_again(operation, error, ""):
                raise
            return Sent.NOT_DONE
        cluster.forget()  # a restore brings a firewall to an id that had none
        other = namesakes.first_besides(made) if namesakes else None
        return self._yield_to(other, step, namesakes) if other and namesakes else Sent.DONE

    def _yield_to(self, other: Guest, step: Step, namesakes: Namesakes) -> Sent:
        """The harm that was shown stays tied to the run's own volumes, so none of it passes to the other guest."""
        made, said = self._tracker.guest, Journal()
        try:
            kept = Yielding(self._cluster, namesakes, said, self._warnings).survivor(made, other)
        except Failure:
            self._journal.record(step.operation.says, step.changes)
            raise
        else:
            if kept.vmid != made.vmid:
                self._journal.record(step.operation.says, step.changes)
                self.unanswered = [each for each in self.unanswered if each.operation != step.operation]
        finally:
            self._journal.entries += said.entries
        if kept.type is not made.type:
            raise Failure(f"{kept} is a {kept.type.noun}, and was left alone. Give another name.")
        if kept.vmid != made.vmid:
            self._vet(kept)
        self._tracker.guest = kept
        return Sent.DONE if kept.vmid == made.vmid else Sent.NEEDLESS

    def _write(self, step: Step) -> Sent:
        guest, operation = self._tracker.guest, step.operation
        if guest.lock and guest.lock not in operation.passes_locks:
            if not self.wait.pause(f"waiting to {operation.says}: it is locked ({guest.lock})"):
                raise stuck_lock(guest.type, guest.vmid, guest.lock, self.wait.seconds)
            return Sent.NOT_DONE
        if not self._is_current(step):
            return Sent.NOT_DONE
        self._cluster.has_written = True
        try:
            return self._repeat(step)
        except PASSING as error:
            if not self._may_try_again(
                operation, error, str(operation.request(guest).params.get("digest", guest.digest))
            ):
                raise
            return Sent.NOT_DONE
        except ApiError:
            self._clean_up(operation, guest)
            raise

    def _is_current(self, step: Step) -> bool:
        """Proxmox takes no digest with a shutdown, migration or destroy, so the last request before one is a read."""
        if step.operation.guarded or not step.effect.harms:
            return True
        planned_on = self._tracker.guest
        found = self._tracker.reread()
        if not self._tracker.gone and (found.digest, found.node) == (planned_on.digest, planned_on.node):
            return True
        if not self.wait.pause(f"waiting to {step.operation.says}: someone is editing the guest"):
            raise Failure(f"someone kept editing the guest for {self.wait.seconds:g} s. Run again later.")
        return False

    def _repeat(self, step: Step) -> Sent:
        """Sends again where a new plan would not be safe.

        After a lost reply the same digest goes out again, so that at most one of the two requests takes effect.
        """
        guest, operation = self._tracker.guest, step.operation
        request = operation.request(guest)
        if operation.guarded:
            request = request.with_params(digest=guest.digest)
        awaited = operation if isinstance(operation, AwaitedOperation) and operation.repeatable else None
        unanswered = False
        while True:
            try:
                self._warnings += operation.send(self._cluster, guest, request)
                return Sent.DONE
            except PASSING as error:
                if isinstance(error, ReplyLost):
                    self._doubt(step)
                unanswered = operation.guarded and (unanswered or isinstance(error, ReplyLost))
                if unanswered and (isinstance(error, Stale) or self._has_moved_on(guest)):
                    return Sent.OVERTAKEN
                again = unanswered or (awaited and not isinstance(error, Missing))
                if not again or not self._pause(operation, error):
                    raise
            except Unfinished:
                self._doubt(step)
                raise
            if awaited and self._tracker.has_reached(awaited):
                return Sent.DONE if self._is_doubted(step) else Sent.NEEDLESS
            if (
                awaited
                and step.effect.harms
                and self._tracker.guest.digest != guest.digest
                and not self._is_doubted(step)
            ):
                return Sent.NOT_DONE

    def _has_moved_on(self, guest: Guest) -> bool:
        """With several addresses, another node can tell at once whether a write that got no answer has landed."""
        if not self._client.connection.fails_over:
            return False
        found = self._tracker.reread()
        return self._tracker.gone or found.digest != guest.digest

    def _is_doubted(self, step: Step) -> bool:
        return any(each.operation == step.operation for each in self.unanswered)

    def _doubt(self, step: Step) -> None:
        self._journal.record(step.operation.says, step.changes, answered=False)
        self.unanswered = [*(each for each in self.unanswered if each.operation != step.operation), step]

    def _may_try_again(self, operation: Operation, error: ApiError, digest: str) -> bool:
        self._stale_answers[operation.says, digest] += isinstance(error, Stale)
        return self._stale_answers[operation.says, digest] <= _FRUITLESS_TRIES and self._pause(operation, error)

    def _pause(self, operation: Operation, error: ApiError) -> bool:
        return self.wait.pause(f"waiting to {operation.says}: {error}")

    def _clean_up(self, operation: Operation, before: Guest) -> None:
        try:
            operation.clean_up(self._tracker, before, self._journal)
        except Failure as error:
            self._warnings.append(
                f"a failed write may have left pending entries on {before}; taking them back: {error}"
            )
