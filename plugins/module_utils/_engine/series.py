"""Groups many small writes into one step. Separate steps would each hold a copy of a long list."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from .._api.tasks import Request
from .._model.changes import Change
from .comparing import ReviewedPlan
from .operation import Operation, State
from .plan import Plan, Step

_NAMED_AT_MOST = 3


@dataclass(frozen=True)
class Series(Operation[State]):
    """Harmless writes that are sent without planning again in between, until one does not succeed."""

    writes: Sequence[Operation[State]]

    def after(self, state: State, count: int, /) -> State:
        """Return `state`, on which the series was planned, as its first `count` writes leave it."""
        raise NotImplementedError

    def prepared(self, cluster: Any, state: State, index: int, /) -> Operation[State] | None:
        """Return a write with the digest that it needs now, or None if it no longer fits. The first always fits."""
        raise NotImplementedError

    @property
    def says(self) -> str:
        named = "; ".join(write.says for write in self.writes[:_NAMED_AT_MOST])
        more = len(self.writes) - _NAMED_AT_MOST
        return f"{named}; and {more} more of the kind" if more > 0 else named

    @property
    def members(self) -> Sequence[Operation[State]]:
        return self.writes

    def request(self, state: State, /) -> Request:
        return self.writes[0].request(state)

    def step_of_member(self, step: Step, index: int, cluster: Any, state: State) -> Step | None:
        write = self.prepared(cluster, state, index)
        return SeriesPart(write, step.before, step.effect, step.stage, step, range(index, index + 1)) if write else None

    def step_so_far(self, step: Step, count: int) -> Step:
        done = replace(self, writes=self.writes[:count])
        return SeriesPart(done, step.before, step.effect, step.stage, step, range(count))

    def unapproved(self, reviewed: ReviewedPlan, plan: Plan, changes: Sequence[Change]) -> list[Change]:
        """Return the unapproved changes. Any path from a foreseen state to the approved one is allowed."""
        keys = {change.key for change in changes}
        beyond = reviewed.unapproved(change for change in plan.changes if change.key in keys)
        return beyond or ([] if reviewed.is_new else reviewed.unexpected_starts(changes))


@dataclass(frozen=True)
class SeriesPart(Step):
    """Some writes of a series. `before` and `effect` are those of the whole, and `changes` is its own."""

    whole: Any = None  # the step of the series
    span: range = range(0)

    @cached_property
    def changes(self) -> list[Change]:
        before, after = (self.whole.operation.after(self.before, count) for count in (self.span.start, self.span.stop))
        return list(self.whole.between(before, after))

    @property
    def waypoints(self) -> Sequence[Change]:
        return self.changes

    def is_ahead_in(self, plan: Plan) -> bool:
        starts = {(change.key, change.before) for change in plan.changes}
        return any((change.key, change.before) in starts for change in self.changes)
