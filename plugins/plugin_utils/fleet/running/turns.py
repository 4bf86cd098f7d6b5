"""A host's turn: its guest_pre_tasks, the change of its guest, and its guest_post_tasks."""

from __future__ import annotations

import math
from dataclasses import replace

from ....module_utils._ansible.execute import Result
from ....module_utils._guest.handle import read_handle
from ....module_utils._model.power import STOPPED
from ..engine import Engine, failure
from ..inputs.predecessors import not_tried
from ..objects.object_turns import with_partners_found
from .run import Outcome, Store

_UNCHANGED: Result = {"changed": False}


class TurnTaker:
    """Each method is one task of the host. All but `change` are only for a run that has task files."""

    def __init__(self, store: Store, host: str) -> None:
        self._store, self._host = store, host
        self.turn = store.turn_of(host)

    def begin(self) -> Result:
        """Return the task files to run before the change, which are none if the host is not to be tried."""
        if self._is_stopped():
            return {**self._skipped(), "files": []}
        self._record(Outcome(_UNCHANGED, "Its guest_pre_tasks did not pass, so the guest was not changed."))
        return {"changed": False, "files": list(self.turn.pre_tasks)}

    def change(self, engine: Engine) -> Result:
        """Carry out the host's plan. The result's `files` are the task files to run after it."""
        turn = with_partners_found(self._store, self.turn)
        if self._is_stopped():
            return {**self._skipped(), "files": []}
        if turn.post_tasks and (noted := engine.note_unchecked(turn.options, turn.handle, True)).get("failed"):
            return self._failed(noted, is_down=False)
        result, has_restarted = engine.apply(turn.options, turn.handle, turn.evacuation, turn.recovery, turn.outlook)
        result.pop("diff", None)  # the plan has shown it
        if result.get("failed"):
            # A container's migration stops it and starts it in one task, which can fail in between.
            is_stopped = any((each["key"], each["after"]) == ("power", STOPPED) for each in result.get("changes", ()))
            return self._failed(result, has_restarted or (turn.restarts and is_stopped))
        if not turn.post_tasks:
            self._record(Outcome(result))
            return {**result, "files": []}
        self._record(Outcome(result, "Its guest_post_tasks did not pass. The next run checks this guest first."))
        if has_restarted:
            self._mark_down(from_batch=turn.batch + 1)
        # A guest that is new, or was hibernated, can take the note only now.
        noted = engine.note_unchecked(turn.options, read_handle(result["guest"]), True)
        return self._failed({**result, **noted}, False) if noted.get("failed") else {**result, "files": turn.post_tasks}

    def end(self, engine: Engine) -> Result:
        """Record that the host's guest_post_tasks have passed, in the run and on the guest."""
        outcome = self._store.outcome_of(self._host)
        if not (outcome and outcome.unfinished):
            return _UNCHANGED
        noted = engine.note_unchecked(self.turn.options, read_handle(outcome.result["guest"]), False)
        if noted.get("failed"):
            return self._failed({**outcome.result, **noted, "changed": outcome.result["changed"]}, is_down=False)
        self._record(Outcome(outcome.result))
        self._mark_down(from_batch=math.inf)
        return _UNCHANGED

    def rescue(self, task: str | None, message: str) -> Result:
        """Record which of the host's tasks has failed. Ansible names none for an include, or for another's failure."""
        outcome = self._store.outcome_of(self._host) or Outcome(failure(message))
        if outcome.unfinished and task:
            outcome = Outcome({**outcome.final, "msg": f"{outcome.unfinished} The task '{task}' failed."})
        self._record(outcome)
        return _UNCHANGED

    def _is_stopped(self) -> bool:
        """Tell whether another host's failure keeps this one from being tried, and record that."""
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
        """Return the hosts to blame, if that one has not succeeded."""
        outcome = self._store.outcome_of(host)
        return (host,) if outcome is None else (outcome.stopped_by or (host,)) if outcome.has_failed else ()

    def _guests_down(self) -> list[str]:
        """Return the hosts whose restart has failed, if this one would be restarted too."""
        marks = self._store.read_all("down") if self.turn.restarts else []
        return [host for host, from_batch in marks if self.turn.batch >= from_batch]

    def _mark_down(self, from_batch: float) -> None:
        self._store.write("down", (self._host, from_batch), self._host)

    def _failed(self, result: Result, is_down: bool) -> Result:
        self._record(Outcome(result))
        if is_down:
            self._mark_down(from_batch=0)
        return result

    def _skipped(self) -> Result:
        return {"changed": False, "skipped": True, "skip_reason": "An earlier host has failed."}

    def _record(self, outcome: Outcome) -> None:
        result = {key: value for key, value in outcome.result.items() if key != "warnings"}
        self._store.write("outcome", replace(outcome, result=result), self._host)


def source_failure(host: str, source: str) -> str:
    return (
        f"{host}: its source is the guest of {source}, which has failed, so this host changed nothing. "
        f"Fix {source} first, or leave it out with --limit."
    )
