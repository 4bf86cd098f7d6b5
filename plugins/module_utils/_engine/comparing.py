"""Compares a fresh plan with the one that the user reviewed."""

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

EVERY_KEY = "*"  # in `unknown`, when the login cannot see the source of a new resource
Self = TypeVar("Self", bound="ReviewedPlan")


@dataclass(frozen=True)
class Excess:
    """The part of a fresh plan that goes beyond the reviewed one."""

    harms: Sequence[Harm]
    changes: Sequence[Change]
    is_replaced: bool  # another resource has taken the name


@dataclass(frozen=True)
class ReviewedPlan:
    """A plan as the user saw it, which limits what the run may do.

    The run updates it after each write, for example by removing harm that is done, but never adds work to it.
    """

    changes: tuple[Change, ...] = ()
    effects: tuple[Change, ...] = ()  # the changes of each operation, in order
    harms: tuple[Harm, ...] = ()  # the harm that is still to come
    marks: tuple[str, ...] = ()  # ids that tell the resource from a later one of the same name
    is_new: bool = False  # the plan creates the resource
    passing: tuple[Change, ...] = ()  # intermediate changes, which a resumed run may find
    unknown: tuple[str, ...] = ()  # the keys that the planning login could not compare
    approval: Approval | None = None  # with an approval, even harmless work beyond the plan stops the run

    @classmethod
    def of(cls: type[Self], plan: Plan, with_effects: bool = True) -> Self:
        """Return the reviewed form of a plan. `with_effects=False` saves time where it is only compared."""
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
        """Return whether this is a saved plan that the user has approved."""
        return self.approval is not None

    @property
    def foreseen(self) -> tuple[Change, ...]:
        """Return the plan's changes, including the intermediate ones."""
        return (*self.changes, *self.effects, *self.passing)

    @staticmethod
    def matches_prediction(predicted: str | None, found: str | None) -> bool:
        """Return whether a value is the predicted one."""
        return same_text(predicted, found)

    def starts_alike(self, key: str, predicted: str | None, found: str | None) -> bool:
        """Return whether a change of `key` starts from the predicted value."""
        return self.matches_prediction(predicted, found)

    def could_compare(self, change: Change) -> bool:
        """Return whether the planning login could see the key of that change."""
        return change.root not in self.unknown and EVERY_KEY not in self.unknown

    def after(self: Self, step: Step) -> Self:
        """Return the plan without the harm that a step has done, so that it cannot be done twice."""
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
        """Return a sentence for each way in which `fresh` goes beyond this approved plan.

        A change also counts if it starts from a value that this plan neither found nor passes through.
        """
        lacked = dict.fromkeys(self.unapproved(fresh.changes))
        planned = [change for change in fresh.changes if change not in lacked]
        return [
            *(f"it would {harm}, which was not planned" for harm in self.excess(fresh).harms),
            *(f"{change} was not planned" for change in lacked),
            *(f"{change} was planned from another value" for change in self.unexpected_starts(planned)),
        ]

    def unforeseen(self, changes: Iterable[Change]) -> list[Change]:
        """Return the changes whose new value this plan does not predict."""
        foreseen = _by_key(self.foreseen)
        return [
            each
            for each in changes
            if not any(self.matches_prediction(o.after, each.after) for o in foreseen[each.key])
        ]

    def unapproved(self, changes: Iterable[Change]) -> list[Change]:
        """Return the unforeseen changes, except those of keys that the planning login could not see."""
        return [change for change in self.unforeseen(changes) if self.could_compare(change)]

    def unexpected_starts(self, changes: Iterable[Change]) -> list[Change]:
        """Return the changes that start from a value which this plan neither found nor passes through."""
        foreseen = _by_key(self.foreseen)

        def starts_as_foreseen(change: Change) -> bool:
            if change.after in (DESTROYED, DETACHED):  # The harm identifies the volume.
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
