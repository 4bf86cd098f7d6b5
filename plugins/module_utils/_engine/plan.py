"""Defines a plan: the operations in their order, and the changes that they will make."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from .._model.changes import Change
from .._model.harm import Harm
from .operation import Effect, Operation


@dataclass(frozen=True)
class Step:
    """An operation at its place in a plan."""

    operation: Operation[Any]
    before: Any  # the state that it was planned on
    effect: Effect
    stage: str = ""

    @cached_property
    def changes(self) -> list[Change]:
        """Return its own lines of the diff."""
        return self.between(self.before, self.effect.after)

    def between(self, before: Any, after: Any) -> list[Change]:
        """Return how two states of its resource differ."""
        raise NotImplementedError

    @property
    def waypoints(self) -> Sequence[Change]:
        """Return the intermediate changes that count as foreseen once this step is done."""
        return ()

    def is_ahead_in(self, plan: Plan) -> bool:
        """Return whether a fresh plan that lacks this operation still does its work, with other operations."""
        return False


@dataclass(frozen=True)
class Plan:
    """The steps that bring a resource to its declared state, with their net changes."""

    steps: tuple[Step, ...] = ()
    changes: tuple[Change, ...] = ()
    warnings: tuple[str, ...] = ()

    @property
    def harms(self) -> tuple[Harm, ...]:
        """Return each harm once, though it may take two steps, or be left pending by one and applied by another."""
        harms: list[Harm] = []
        for harm in (harm for step in self.steps for harm in step.effect.harms):
            earlier = next((each for each in harms if each.covers(harm)), None)
            if earlier is None:
                harms.append(harm)
            elif earlier.later and not harm.later:
                harms[harms.index(earlier)] = replace(earlier, later=False)
        return tuple(harms)

    @property
    def operations(self) -> list[Operation[Any]]:
        """Return the single writes of all steps."""
        return [operation for step in self.steps for operation in step.operation.members]

    def next_steps(self) -> Sequence[Step]:
        """Return the steps that are sent before the next plan is made."""
        return self.steps[:1]
