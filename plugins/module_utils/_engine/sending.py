"""Sends one write, and retries it after locks, stale digests and lost replies."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum
from typing import Any, NamedTuple

from .._api.errors import PASSING, ApiError, ReplyLost, Stale, Unfinished
from .._api.tasks import Request
from .._api.waiting import RETRY
from .journal import Entry, Journal
from .operation import Operation, View
from .plan import Step

_MAX_STALE_TRIES = 5  # for a request that Proxmox calls stale, although each new read gives the same digest


class Sent(Enum):
    """The result of an attempt to send a write."""

    DONE = "done"
    NOT_DONE = "not done, so the resource is read and planned again"
    NEEDLESS = "someone else has done it"
    OVERTAKEN = "perhaps done, and no longer possible"


class UnansweredWrite(NamedTuple):
    """A write that got no answer, and the journal's entry that says so."""

    step: Step
    entry: Entry


class Sender:
    """Sends the writes of one run, and keeps track of those that got no answer."""

    def __init__(self, view: View, journal: Journal, warnings: list[str]) -> None:
        self.unanswered: list[UnansweredWrite] = []
        self._view, self._journal, self._warnings = view, journal, warnings
        self._stale_answers: list[tuple[Operation[Any], str]] = []  # with the digest that was sent
        self.wait = view.client.waiter.wait(RETRY)  # the time left for retrying the next operation

    def send(self, step: Step, state: Any) -> Sent:
        """Send a step's write for the resource as last read. Raises if it is refused, or the retries run out."""
        sent = self._deliver(step, state)
        if sent is Sent.DONE:
            self.wait = self._view.client.waiter.wait(RETRY)
        return sent

    def settle(self, operations: Sequence[Operation[Any]]) -> None:
        """Remove these operations' unanswered writes from the journal, because their outcome is now known."""
        for write in [each for each in self.unanswered if each.step.operation in operations]:
            self._journal.remove(write.entry)
            self.unanswered = [each for each in self.unanswered if each is not write]

    def _deliver(self, step: Step, state: Any) -> Sent:
        request = step.operation.request(state)
        self._view.has_written = True
        try:
            return self._write(step, state, request)
        except PASSING as error:
            if not self._may_try_again(step.operation, error, self._digest(request, state)):
                raise
            return Sent.NOT_DONE

    def _digest(self, request: Request, state: Any) -> str:
        return str(request.params.get("digest", ""))

    def _write(self, step: Step, state: Any, request: Request) -> Sent:
        try:
            self._warnings += step.operation.send(self._view, state, request)
        except (ReplyLost, Unfinished):
            self._record_unanswered(step)
            raise
        return Sent.DONE

    def _record_unanswered(self, step: Step) -> None:
        self.settle([step.operation])
        entry = self._journal.record(step.operation.says, step.changes, step.operation.identity, answered=False)
        self.unanswered.append(UnansweredWrite(step, entry))

    def _may_try_again(self, operation: Operation[Any], error: ApiError, digest: str) -> bool:
        if isinstance(error, Stale):
            self._stale_answers.append((operation, digest))
        return self._stale_answers.count((operation, digest)) <= _MAX_STALE_TRIES and self._pause(operation, error)

    def _pause(self, operation: Operation[Any], error: ApiError) -> bool:
        return self.wait.pause(f"waiting to {operation.says}: {error}")
