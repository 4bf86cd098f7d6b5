"""Whether a fresh plan stays within one that was shown."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from .._model import notes
from .._model.approval import Approval
from .._model.changes import DESTROYED, DETACHED, RESTARTED, Change, same_text
from .._model.guest import Guest
from .._model.harm import Damage, Harm
from .._model.power import RUNNING, STOPPED
from .._model.sizes import label_size
from .._model.storages import COARSEST_ROUNDING
from .._model.trail import is_on_trail, trail_key
from .operation import GuestCreation
from .plan import Plan, Step

EVERY_KEY = "*"  # among the unknown ones, if the login cannot see what a new guest is made from

_HALVES = (Change("power", RUNNING, STOPPED), Change("power", STOPPED, RUNNING))
_STAND_IN = re.compile(r"\(new(?::\w+)?\)(?:\.qcow2|\.vmdk|, cloud-init)?")
_SOURCE = re.compile(r"(?<=clone of )(\w+ \S+) \(\d+\)")


@dataclass(frozen=True)
class ReviewedPlan:
    """A plan as its reader saw it. A run keeps it up to date with what it does, and never adds to it."""

    changes: tuple[Change, ...] = ()
    effects: tuple[Change, ...] = ()  # those of each operation, in order
    harms: tuple[Harm, ...] = ()  # the ones that are still to come
    marks: tuple[str, ...] = ()  # tell the guest from a later one with its id and name
    is_new: bool = False  # the plan makes the guest
    exists: bool = False  # by now
    passing: tuple[Change, ...] = ()
    unknown: tuple[str, ...] = ()
    approval: Approval | None = None  # if it was approved, even harmless work beyond it stops the run
    notes: tuple[str, ...] = ()  # those that the guest had
    process: tuple[str, int] | None = None  # the node and pid of a guest that ran, if the plan asked
    source_state: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, plan: Plan, with_effects: bool = True) -> ReviewedPlan:
        effects = tuple(change for step in plan.steps for change in step.changes) if with_effects else ()
        exists = bool(plan.before and plan.before.exists)
        is_new, passing = bool(plan.before and not exists), tuple(c for step in plan.steps for c in step.effect.passing)
        shown = cls(plan.changes, effects, plan.harms, _marks(plan.before), is_new, exists, passing, plan.unknown)
        found = notes.notes_in(plan.before.values.get("description")) if plan.before else ()
        seen = next((step.before for step in plan.steps if step.before.power), None)
        process = (seen.node, seen.power.pid) if seen and seen.power and seen.power.pid else None
        return replace(shown, source_state=plan.intent.source_state, notes=tuple(found), process=process)

    @property
    def binding(self) -> bool:
        return self.approval is not None

    @property
    def foreseen(self) -> tuple[Change, ...]:
        """With the states on the way, which for a restart are its two halves."""
        own = (*self.changes, *self.effects, *self.passing)
        return (*own, *_HALVES) if RESTARTED in own else own

    def could_compare(self, change: Change) -> bool:
        return change.root not in self.unknown and EVERY_KEY not in self.unknown

    def source_changes(self, state: Mapping[str, str]) -> str:
        """Return the first part of `state` that differs, or empty text. A part that one side lacks is unknown."""
        return next((part for part, digest in state.items() if self.source_state.get(part, digest) != digest), "")

    def after(self, step: Step, found: Guest | None) -> ReviewedPlan:
        """Harm that is done is used up, and what the step has named anew is known by its new name."""
        done = [harm for harm in step.effect.harms if not harm.later]
        harms = [harm for harm in self.harms if not any(harm.damage is d.damage and harm.covers(d) for d in done)]
        predicted = step.effect.guest
        if found is None:
            return replace(self, harms=tuple(harms))
        shown = replace(self, harms=tuple(harms), exists=True)
        if predicted.marks != step.before.marks:
            shown = replace(shown, marks=_marks(found))
        if step.operation.renames_volumes:
            was = predicted if isinstance(step.operation, GuestCreation) else step.before
            shown = shown.renamed(was.renamed_volumes(found), found.node, self._effects_before(step))
        return shown

    def _effects_before(self, step: Step) -> int:
        return next((index for index, each in enumerate(self.effects) if each in step.changes), 0)

    def renamed(self, names: Mapping[str, str], node: str, past: int = 0) -> ReviewedPlan:
        """`names` has each volume's new name by its old one. The `past` first effects have come about under the old."""
        harms = [
            replace(harm, subject=names.get(harm.subject, harm.subject), node=node) if harm.slot else harm
            for harm in self.harms
        ]

        def rename(text: str | None) -> str | None:
            return text and re.sub(r"[^\s,\]]+", lambda word: names.get(word[0], word[0]), text)

        effects = [replace(each, before=rename(each.before), after=rename(each.after)) for each in self.effects]
        return replace(self, harms=tuple(harms), effects=(*self.effects[:past], *effects[past:]))

    def seeing(self, guest: Guest | None) -> ReviewedPlan:
        """A volume that has left the guest is out of the plan for good: the next one of its name is another."""
        if guest is None or not guest.exists:
            return self
        # A migration, whoever made it, numbers local volumes anew and leaves each in its slot.
        moved = [(harm, guest.occupant(harm.slot)) for harm in self.harms if harm.node not in ("", guest.node)]
        shown = (
            self.renamed({harm.subject: drive.volume for harm, drive in moved if drive}, guest.node) if moved else self
        )
        held = {drive.volume for drive in guest.all_drives()}
        return replace(shown, harms=tuple(harm for harm in shown.harms if not harm.slot or harm.subject in held))


@dataclass(frozen=True)
class Excess:
    harms: Sequence[Harm]
    changes: Sequence[Change]
    other_guest: bool


def excess(shown: ReviewedPlan, fresh: ReviewedPlan) -> Excess:
    """What `fresh` holds and `shown` does not. Work that `fresh` lacks is done already, which is no excess."""
    other_guest = bool(shown.marks and fresh.marks) and set(shown.marks).isdisjoint(fresh.marks)
    allowed = () if other_guest else shown.harms
    harms = [harm for harm in fresh.harms if not any(each.covers(harm) for each in allowed)]
    return Excess(harms, lacking(shown.foreseen, fresh.changes), other_guest)


def differences(saved: ReviewedPlan, fresh: ReviewedPlan) -> list[str]:
    """As `excess`, for a plan that was approved. A value must also start from where that plan had it, or took it."""
    # A cut run may have made or migrated the guest, which names its volumes anew.
    pairs = [
        (one, other) for one in saved.harms for other in fresh.harms if one.slot and _is_from(one.slot, other, fresh)
    ]
    saved = saved.renamed({one.subject: other.subject for one, other in pairs if one.node != other.node}, "")
    beyond = excess(saved, fresh)
    if beyond.other_guest:
        return ["another guest has taken its id and name"]
    lacked = dict.fromkeys(unapproved(saved, fresh.changes))
    planned = [change for change in fresh.changes if change not in lacked]
    return [
        *(f"it would {harm}, which was not planned" for harm in beyond.harms),
        *(f"{change} was not planned" for change in lacked),
        *(f"{change} was planned from another value" for change in astray(saved, planned)),
    ]


def _is_from(slot: str, harm: Harm, fresh: ReviewedPlan) -> bool:
    """Also if a cut run has taken the volume out of the slot to destroy it."""
    found = (change.before for change in fresh.passing if change.key == notes.KEY)
    return harm.slot == slot or notes.destroying(slot, harm.subject) in found


def unapproved(shown: ReviewedPlan, changes: Iterable[Change]) -> list[Change]:
    """As `lacking`, but for what the plan could not know, and for a volume that goes by way of another slot."""
    doomed = {harm.subject for harm in shown.harms if harm.damage is Damage.DESTROY_VOLUME}
    return [
        change
        for change in lacking(shown.foreseen, changes)
        if shown.could_compare(change) and not (change.after == DESTROYED and _volume_in(change.before) in doomed)
    ]


def _volume_in(text: str | None) -> str:
    return (text or "").partition(",")[0]


def astray(shown: ReviewedPlan, changes: Iterable[Change]) -> list[Change]:
    """Return the changes that start from a value which `shown` neither had nor passes through."""
    foreseen = _by_key(shown.foreseen)

    def starts_as_foreseen(change: Change) -> bool:
        if change.after in (DESTROYED, DETACHED):  # its harm says which volume
            return True
        values = [text for each in foreseen[change.key] for text in (each.before, each.after)]
        is_known = any(starts_alike(change.key, text, change.before) for text in values)
        return is_known or is_on_trail(change.before, foreseen[trail_key(change.key)])

    return [change for change in changes if shown.could_compare(change) and not starts_as_foreseen(change)]


def starts_alike(key: str, predicted: str | None, found: str | None) -> bool:
    """A clone or a move rounds a volume up, and an image or a pending value may not have said its size."""
    if key.endswith(".size") and predicted is None:
        return True
    sizes = [label_size(text) or 0 for text in (predicted, found)]
    return came_true(predicted, found) or (key.endswith(".size") and abs(sizes[0] - sizes[1]) < COARSEST_ROUNDING)


def lacking(shown: Sequence[Change], changes: Iterable[Change]) -> list[Change]:
    """The changes whose outcome none of `shown` has."""
    by_key = _by_key(shown)
    return [change for change in changes if not any(came_true(each.after, change.after) for each in by_key[change.key])]


def _by_key(changes: Iterable[Change]) -> Mapping[str, list[Change]]:
    by_key = defaultdict(list)
    for change in changes:
        by_key[change.key].append(change)
    return by_key


def came_true(predicted: str | None, found: str | None) -> bool:
    """A prediction has a stand-in for whatever the server chooses."""
    if same_text(predicted, found) or not (predicted and found):
        return same_text(predicted, found)
    if _SOURCE.sub(r"\1", found) == predicted:  # a source that the same run makes has no vmid yet
        return True
    if re.fullmatch(r"[\w.-]+:\S+, [\d.]+[KMGT]", found) and _volume_in(found) == predicted:  # a borrowed one's size
        return True
    pieces = _STAND_IN.split(predicted.rstrip())
    if len(pieces) == 1:
        return False
    size = "" if pieces[-1] else r"(, \w+)?"  # that of an image is not known before its download
    return bool(re.fullmatch(r"[^\s,]+".join(map(re.escape, pieces)) + size, found.rstrip()))


def _marks(guest: Guest | None) -> tuple[str, ...]:
    return tuple(sorted(guest.marks)) if guest and guest.exists else ()
