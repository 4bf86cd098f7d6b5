"""A host's turn: its guest_pre_tasks, the change of its guest, and its guest_post_tasks."""

from __future__ import annotations

import fcntl
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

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
    """Runs one host's turn. Each public method is one task; all but `change` and `rescue` serve task files."""

    def __init__(self, store: Store, host: str) -> None:
        self._store, self._host = store, host
        self.turn = store.turn_of(host)

    def begin(self) -> Result:
        """Return the task files to run before the change, which are none if the host is not to be tried."""
        if self._is_stopped():
            return dict(_SKIPPED)
        self._record(Outcome(_UNCHANGED, "Its guest_pre_tasks did not pass, so the guest was not changed."))
        if self._is_out_of_service:
            self._block_interruptions(from_batch=self.turn.batch + 1)
        return {"changed": False, "files": list(self.turn.pre_tasks), "has_partners": bool(self.turn.together)}

    def ready(self, engine: Engine) -> Result:
        """Record that the guest may be moved with its partners."""
        turn = self.turn
        if turn.post_tasks and (noted := engine.note_unchecked(turn.options, turn.handle)).get("failed"):
            return self._finish(noted)
        self._store.write("ready", host=self._host)
        return _UNCHANGED

    def lead(self, engine: Engine) -> Result:
        """Carry out the plan of the first of several partners, if all are ready. Do nothing for the others."""
        if self._host != self.turn.together[0]:
            return _UNCHANGED
        if waiting := [host for host in self.turn.together if not self._store.has("ready", host)]:
            self._stop(waiting, not_tried(self._host, waiting))
        result = self.change(engine)
        if not (result.get("failed") or result.get("skipped")):
            self._store.write("led", host=self._host)
        return result

    def change(self, engine: Engine) -> Result:
        """Carry out the host's plan. The result's `files` are the task files to run after it."""
        if self._store.has("led", self._host):
            return {"changed": False, "files": self.turn.post_tasks}
        leaders = [host for host in self.turn.together[:1] if host != self._host]
        if leaders and not (self._store.has("led", leaders[0]) or self._is_stopped()):
            self._stop(leaders, not_tried(self._host, leaders))
        outcome = self._store.outcome_of(self._host)
        is_drained = bool(self.turn.pre_tasks and outcome and outcome.unfinished)
        with self._alone_if_first_restart():
            if not self._is_stopped():
                return self._change(engine)
        if is_drained:
            self._note_drained(engine)
        return dict(_SKIPPED)

    def end(self, engine: Engine) -> Result:
        """Record that the host's guest_post_tasks have passed, in the run and on the guest."""
        outcome = self._store.outcome_of(self._host)
        if not (outcome and outcome.unfinished):
            return _UNCHANGED
        noted = engine.note_checked(self.turn.options, read_handle(outcome.result["guest"]))
        if noted.get("failed"):
            return self._finish({**outcome.result, **noted, "changed": outcome.result["changed"]})
        self._record(Outcome(outcome.result))
        self._allow_interruptions()
        return _UNCHANGED

    def rescue(self, task: str | None, message: str) -> Result:
        """Record which task has failed. `task` is None after a failed include or another host's failure."""
        outcome = self._store.outcome_of(self._host) or Outcome(failure(message))
        if outcome.unfinished and task:
            outcome = Outcome({**outcome.final, "msg": f"{outcome.unfinished} The task '{task}' failed."})
        self._record(outcome)
        return _UNCHANGED

    def _change(self, engine: Engine) -> Result:
        turn = with_partners_found(self._store, self.turn)
        if turn.post_tasks and (noted := engine.note_unchecked(turn.options, turn.handle)).get("failed"):
            return self._finish(noted)
        result, has_restarted = engine.apply(
            turn.options, turn.handle, turn.evacuation, turn.recovery, turn.outlook, self._record_abort
        )
        result.pop("diff", None)  # the plan has shown it
        if result.get("failed"):
            # A container's migration stops it and starts it in one task, which can fail in between.
            is_stopped = any((each["key"], each["after"]) == ("power", STOPPED) for each in result.get("changes", ()))
            if has_restarted or (turn.restarts and is_stopped):
                self._block_interruptions(from_batch=0)
            return self._finish(result)
        if has_restarted:
            self._store.write("restarted", host=self._host)
        if not turn.post_tasks:
            if self._is_out_of_service:
                self._allow_interruptions()
            return {**self._finish(result), "files": []}
        is_gone = self._store.run.actions.get(self._host) == "destroy"
        sequel = (
            "The guest is destroyed, so no run repeats them." if is_gone else "The next run checks this guest first."
        )
        self._record(Outcome(result, f"Its guest_post_tasks did not pass. {sequel}"))
        # A guest that is new, or was hibernated, can take the note only now.
        noted = engine.note_unchecked(turn.options, read_handle(result["guest"]))
        if noted.get("failed"):
            return self._finish({**result, **noted})
        return {**_for_task(result), "files": turn.post_tasks}

    def _note_drained(self, engine: Engine) -> None:
        """Have the next run check a guest that is drained and then not tried, even if its change is withdrawn."""
        turn, outcome = self.turn, self._store.outcome_of(self._host)
        assert outcome is not None
        noted = engine.note_unchecked(turn.options, turn.handle) if turn.post_tasks else _UNCHANGED
        sentences = [
            outcome.result["msg"],
            "Its guest_pre_tasks have run, so it may be out of service.",
            noted.get("msg"),
        ]
        self._record(replace(outcome, result=failure(" ".join(filter(None, sentences)))))

    def _record_abort(self, result: Result) -> None:
        """Record a change that did not come to its end. Its guest may be shutting down."""
        self._record(Outcome(result))
        if self.turn.restarts:
            self._block_interruptions(from_batch=0)

    @property
    def _is_out_of_service(self) -> bool:
        """Return whether the guest counts as down from the start of its turn until its task files have passed."""
        return self.turn.interrupts and bool(self.turn.pre_tasks or self.turn.post_tasks)

    @contextmanager
    def _alone_if_first_restart(self) -> Iterator[None]:
        """Keep other restarts waiting until one has succeeded, as the guest that was to go first may not have."""
        if not self.turn.may_be_first_restart:
            yield
            return
        with (self._store.folder / "first restart").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if self._store.has_any("restarted"):
                fcntl.flock(lock, fcntl.LOCK_UN)
            yield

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
            self._stop(causes, message)
        return bool(causes)

    def _stop(self, causes: list[str], message: str) -> None:
        """Record that the host is not tried because of those hosts."""
        self._record(Outcome(failure(message), stopped_by=tuple(dict.fromkeys(causes))))

    def _causes(self, host: str) -> tuple[str, ...]:
        """Return the hosts to blame if that host's turn has not succeeded, and else none."""
        outcome = self._store.outcome_of(host)
        if outcome is None:
            return (host,)
        return (outcome.stopped_by or (host,)) if outcome.has_failed else ()

    def _guests_down(self) -> list[str]:
        """Return the hosts whose guests may be out of service, if this host's would be interrupted too."""
        marks = self._store.read_all("down") if self.turn.interrupts else []
        return [host for host, from_batch in marks if self.turn.batch >= from_batch]

    def _block_interruptions(self, from_batch: float) -> None:
        """Keep other guests from being interrupted, from that batch on, because this guest may be down."""
        self._store.write("down", (self._host, from_batch), self._host)

    def _allow_interruptions(self) -> None:
        """Record that this guest is in service again. The mark is overwritten, as others may be reading it."""
        self._block_interruptions(from_batch=math.inf)

    def _finish(self, result: Result) -> Result:
        """Record the result as the end of the turn, and return it as the task's result."""
        self._record(Outcome(result))
        return _for_task(result)

    def _record(self, outcome: Outcome) -> None:
        self._store.record(self._host, outcome)
