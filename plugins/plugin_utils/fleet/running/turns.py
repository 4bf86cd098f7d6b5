"""A host's turn: its guest_pre_tasks, the change of its guest, and its guest_post_tasks."""

from __future__ import annotations

import math

from ....module_utils._ansible.execute import Result
from ....module_utils._guest.handle import read_handle
from ....module_utils._model.power import STOPPED
from ..engine import Engine, failure
from ..inputs.predecessors import not_tried, source_failure
from ..objects.object_turns import with_partners_found
from .run import Outcome, Store

_UNCHANGED: Result = {"changed": False}
_SKIPPED: Result = {"changed": False, "skipped": True, "skip_reason": "An earlier host has failed.", "files": []}


def _for_task(result: Result) -> Result:
    """Return the result without `work`. Ansible copies a task's result several times, and guest_result has it all."""
    return {key: value for key, value in result.items() if key != "work"}


class TurnTaker:
    """Runs one host's turn. Each public method is one task; `begin` and `end` are only for a run with task files."""

    def __init__(self, store: Store, host: str) -> None:
        self._store, self._host = store, host
        self.turn = store.turn_of(host)

    def begin(self) -> Result:
        """Return the task files to run before the change, which are none if the host is not to be tried."""
        if self._is_stopped():
            return dict(_SKIPPED)
        self._record(Outcome(_UNCHANGED, "Its guest_pre_tasks did not pass, so the guest was not changed."))
        return {"changed": False, "files": list(self.turn.pre_tasks)}

    def change(self, engine: Engine) -> Result:
        """Carry out the host's plan. The result's `files` are the task files to run after it."""
        turn = with_partners_found(self._store, self.turn)
        if self._is_stopped():
            return dict(_SKIPPED)
        if turn.post_tasks and (noted := engine.note_unchecked(turn.options, turn.handle)).get("failed"):
            return self._finish(noted)
        result, has_restarted = engine.apply(turn.options, turn.handle, turn.evacuation, turn.recovery, turn.outlook)
        result.pop("diff", None)  # the plan has shown it
        if result.get("failed"):
            # A container's migration stops it and starts it in one task, which can fail in between.
            is_stopped = any((each["key"], each["after"]) == ("power", STOPPED) for each in result.get("changes", ()))
            if has_restarted or (turn.restarts and is_stopped):
                self._block_restarts(from_batch=0)
            return self._finish(result)
        if not turn.post_tasks:
            return {**self._finish(result), "files": []}
        self._record(Outcome(result, "Its guest_post_tasks did not pass. The next run checks this guest first."))
        if has_restarted:
            self._block_restarts(from_batch=turn.batch + 1)
        # A guest that is new, or was hibernated, can take the note only now.
        noted = engine.note_unchecked(turn.options, read_handle(result["guest"]))
        if noted.get("failed"):
            return self._finish({**result, **noted})
        return {**_for_task(result), "files": turn.post_tasks}

    def end(self, engine: Engine) -> Result:
        """Record that the host's guest_post_tasks have passed, in the run and on the guest."""
        outcome = self._store.outcome_of(self._host)
        if not (outcome and outcome.unfinished):
            return _UNCHANGED
        noted = engine.note_checked(self.turn.options, read_handle(outcome.result["guest"]))
        if noted.get("failed"):
            return self._finish({**outcome.result, **noted, "changed": outcome.result["changed"]})
        self._record(Outcome(outcome.result))
        self._block_restarts(from_batch=math.inf)
        return _UNCHANGED

    def rescue(self, task: str | None, message: str) -> Result:
        """Record which task has failed. `task` is None after a failed include or another host's failure."""
        outcome = self._store.outcome_of(self._host) or Outcome(failure(message))
        if outcome.unfinished and task:
            outcome = Outcome({**outcome.final, "msg": f"{outcome.unfinished} The task '{task}' failed."})
        self._record(outcome)
        return _UNCHANGED

    def _is_stopped(self) -> bool:
        """Return whether another host's failure keeps this host from being tried, and record that."""
        outcome = self._store.outcome_of(self._host)
        if outcome and outcome.stopped_by:
            return True
        turn = self.turn
        if turn.source and self._causes(turn.source):
            causes, message = [turn.source], source_failure(self._host, turn.source)
        else:
            causes = [cause for host in turn.after for cause in self._causes(host)] or self._guests_down()
            message = not_tried(self._host, causes)
        if causes:
            self._record(Outcome(failure(message), stopped_by=tuple(dict.fromkeys(causes))))
        return bool(causes)

    def _causes(self, host: str) -> tuple[str, ...]:
        """Return the hosts to blame if that host's turn has not succeeded, and else none."""
        outcome = self._store.outcome_of(host)
        if outcome is None:
            return (host,)
        return (outcome.stopped_by or (host,)) if outcome.has_failed else ()

    def _guests_down(self) -> list[str]:
        """Return the hosts whose restart has failed, if this host's guest would be restarted too."""
        marks = self._store.read_all("down") if self.turn.restarts else []
        return [host for host, from_batch in marks if self.turn.batch >= from_batch]

    def _block_restarts(self, from_batch: float) -> None:
        """Keep other guests from being restarted, from that batch on, because this guest may be down."""
        self._store.write("down", (self._host, from_batch), self._host)

    def _finish(self, result: Result) -> Result:
        """Record the result as the end of the turn, and return it as the task's result."""
        self._record(Outcome(result))
        return _for_task(result)

    def _record(self, outcome: Outcome) -> None:
        self._store.record(self._host, outcome)
