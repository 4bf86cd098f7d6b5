"""Whether a fresh plan stays within one that was shown."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, TypeVar

from .._model.approval import Approval
from .._model.changes import DESTROYED, DETACHED, Change, same_text
from .._model.harm import Damage, Harm
from .._model.trail import is_on_trail, trail_key
from .plan import Plan, Step

EVERY_KEY = "*"  # among the unknown ones, if the login cannot see what a new resource is made from
Self = TypeVar("Self", bound="ReviewedPlan")


@dataclass(frozen=True)
class Excess:
    """What a fresh plan holds beyond the one that was shown."""

    harms: Sequence[Harm]
    changes: Sequence[Change]
    is_replaced: bool  # another resource has taken the name


@dataclass(frozen=True)
class ReviewedPlan:
    """A plan as its reader saw it. A run keeps it up to date with what it does, and never adds to it."""

    changes: tuple[Change, ...] = ()
    effects: tuple[Change, ...] = ()  # those of each operation, in order
    harms: tuple[Harm, ...] = ()  # the ones that are still to come
    marks: tuple[str, ...] = ()  # tell the resource from a later one with its name
    is_new: bool = False  # the plan creates the resource
    passing: tuple[Change, ...] = ()
    unknown: tuple[str, ...] = ()  # the keys that its login could not compare
    approval: Approval | None = None  # if it was approved, even harmless work beyond it stops the run

    @classmethod
    def of(cls: type[Self], plan: Plan, with_effects: bool = True) -> Self:
        """Return what the plan shows. Its effects take time to work out, and a fresh plan needs none."""
        effects = tuple(change for step in plan.steps for change in step.changes) if with_effects else ()
        passing = tuple(change for step in plan.steps for change in step.effect.passing)
        return cls(plan.changes, effects, plan.harms, passing=passing)

    @classmethod
    def from_data(cls: type[Self], data: Mapping[str, Any]) -> Self:
        """Return the plan that `as_data` has stored."""
        changes, effects = (tuple(Change(**each) for each in data.get(key, ())) for key in ("changes", "on_the_way"))
        harms = tuple(Harm(**{**harm, "damage": Damage(harm["damage"])}) for harm in data.get("harms", ()))
        return cls(changes, (*changes, *effects), harms)

    def as_data(self) -> dict[str, Any]:
        """Return its changes and harms as a saved plan holds them."""
        return {
            "changes": [asdict(change) for change in self.changes],
            "on_the_way": [asdict(each) for each in dict.fromkeys(self.foreseen) if each not in self.changes],
            "harms": [{**asdict(harm), "damage": harm.damage.value} for harm in self.harms],
        }

    @property
    def is_approved(self) -> bool:
        return self.approval is not None

    @property
    def foreseen(self) -> tuple[Change, ...]:
        """Return its changes, with the states on the way."""
        return (*self.changes, *self.effects, *self.passing)

    @staticmethod
    def matches_prediction(predicted: str | None, found: str | None) -> bool:
        """Return whether a value is the predicted one."""
        return same_text(predicted, found)

    def starts_alike(self, key: str, predicted: str | None, found: str | None) -> bool:
        """Return whether a change of `key` starts from the predicted value."""
        return self.matches_prediction(predicted, found)

    def could_compare(self, change: Change) -> bool:
        return change.root not in self.unknown and EVERY_KEY not in self.unknown

    def after(self: Self, step: Step) -> Self:
        """Return it without the harm that a step has done, which is used up."""
        done = [harm for harm in step.effect.harms if not harm.later]
        harms = [harm for harm in self.harms if not any(harm.damage is d.damage and harm.covers(d) for d in done)]
        return replace(self, harms=tuple(harms), passing=(*self.passing, *step.waypoints))

    def excess(self, fresh: ReviewedPlan) -> Excess:
        """Return what `fresh` holds and this does not. Work that `fresh` lacks is done already, which is no excess."""
        is_replaced = bool(self.marks and fresh.marks) and set(self.marks).isdisjoint(fresh.marks)
        allowed = () if is_replaced else self.harms
        harms = [harm for harm in fresh.harms if not any(each.covers(harm) for each in allowed)]
        return Excess(harms, self.unforeseen(fresh.changes), is_replaced)

    def differences(self, fresh: ReviewedPlan) -> list[str]:
        """Word the excess over an approved plan. A value must also start from where that plan had it, or took it."""
        lacked = dict.fromkeys(self.unapproved(fresh.changes))
        planned = [change for change in fresh.changes if change not in lacked]
        return [
            *(f"it would {harm}, which was not planned" for harm in self.excess(fresh).harms),
            *(f"{change} was not planned" for change in lacked),
            *(f"{change} was planned from another value" for change in self.unexpected_starts(planned)),
        ]

    def unforeseen(self, changes: Iterable[Change]) -> list[Change]:
        """Return the changes whose outcome it has not foreseen."""
        foreseen = _by_key(self.foreseen)
        return [
            each
            for each in changes
            if not any(self.matches_prediction(o.after, each.after) for o in foreseen[each.key])
        ]

    def unapproved(self, changes: Iterable[Change]) -> list[Change]:
        """Return what `lacking` does, but for what the plan could not know."""
        return [change for change in self.unforeseen(changes) if self.could_compare(change)]

    def unexpected_starts(self, changes: Iterable[Change]) -> list[Change]:
        """Return the changes that start from a value which it neither had nor passes through."""
        foreseen = _by_key(self.foreseen)

        def starts_as_foreseen(change: Change) -> bool:
            if change.after in (DESTROYED, DETACHED):  # its harm says which volume
                return True
            values = [text for each in foreseen[change.key] for text in (each.before, each.after)]
            is_known = any(self.starts_alike(change.key, text, change.before) for text in values)
            return is_known or is_on_trail(change.before, foreseen[trail_key(change.key)])

        return [change for change in changes if self.could_compare(change) and not starts_as_foreseen(change)]


def _by_key(changes: Iterable[Change]) -> Mapping[str, list[Change]]:
    by_key = defaultdict(list)
    for change in changes:
        by_key[change.key].append(change)
    return by_key
