"""Many small writes that a plan holds as one step, because a step for each would repeat a long list in each."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from .._api.tasks import Request
from .._model.changes import Change
from .._model.guest import Guest
from .cluster import Cluster
from .operation import Effect, Operation
from .plan import Plan, Step, changes_of

_NAMED_AT_MOST = 3


@dataclass(frozen=True)
class Series(Operation):
    """Harmless writes outside the config. They are sent with no new plan in between, until one does not get through."""

    writes: Sequence[Operation]

    @property
    def says(self) -> str:
        named = "; ".join(write.says for write in self.writes[:_NAMED_AT_MOST])
        more = len(self.writes) - _NAMED_AT_MOST
        return f"{named}; and {more} more of the kind" if more > 0 else named

    @property
    def members(self) -> Sequence[Operation]:
        return self.writes

    def request(self, guest: Guest) -> Request:
        return self.writes[0].request(guest)

    def after(self, guest: Guest, count: int) -> Guest:
        """Return `guest`, on which the series was planned, as its first `count` writes leave it."""
        raise NotImplementedError

    def prepared(self, cluster: Cluster, guest: Guest, index: int) -> Operation | None:
        """Return a write with the digest that it needs now, or None if it no longer fits. The first always fits."""
        raise NotImplementedError


@dataclass(frozen=True)
class Portion(Step):
    """Some writes of a series. `before` and `effect` are those of the whole, and `changes` is its own."""

    series: Series = Series(())
    span: range = range(0)

    @classmethod
    def of(cls, step: Step, series: Series, span: range, operation: Operation) -> Portion:
        return cls(operation, step.before, step.effect, step.stage, None, step.aspects, series, span)

    @cached_property
    def changes(self) -> list[Change]:
        before, after = (self.series.after(self.before, count) for count in (self.span.start, self.span.stop))
        return changes_of([Step(self.operation, before, Effect(after))], before, self.aspects)

    def is_still_ahead(self, plan: Plan) -> bool:
        """Return whether `plan` starts from the state that these writes would have ended."""
        starts = {(change.key, change.before) for change in plan.changes}
        return any((change.key, change.before) in starts for change in self.changes)
