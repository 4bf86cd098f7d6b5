"""Adapts the reviewed plan to guests, whose volumes get new names that the server chooses."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from .._engine import comparing as engine
from .._engine.operation import Identity, Operation
from .._model import notes
from .._model.changes import DESTROYED, RESTARTED, Change, same_text
from .._model.guest import Guest
from .._model.harm import Damage, Harm
from .._model.power import RUNNING, STOPPED
from .._model.sizes import label_size
from .._model.storages import COARSEST_ROUNDING
from .operation import GuestCreation
from .plan import Step

_STOP_AND_START = (Change("power", RUNNING, STOPPED), Change("power", STOPPED, RUNNING))
_PLACEHOLDER = re.compile(r"\(new(?::\w+)?\)(?:\.qcow2|\.vmdk|, cloud-init)?")
_SOURCE = re.compile(r"(?<=clone of )(\w+ \S+) \(\d+\)")


@dataclass(frozen=True)
class ReviewedPlan(engine.ReviewedPlan):
    """A guest's plan as the user saw it."""

    exists: bool = False  # the guest existed when it was planned, or the run has created it since
    notes: tuple[str, ...] = ()  # the notes in the guest's description when it was planned
    process: tuple[str, int] | None = None  # the node and pid of a guest that ran, if the plan asked
    source_state: Mapping[str, str] = field(default_factory=dict)
    operations: tuple[Identity, ...] = ()

    @classmethod
    def of(cls, plan: Any, with_effects: bool = True) -> ReviewedPlan:
        """Return the reviewed form of a guest's plan, with what identifies the guest and its source."""
        exists = bool(plan.before and plan.before.exists)
        found = notes.notes_in(plan.before.values.get("description")) if plan.before else ()
        seen = next((step.before for step in plan.steps if step.before.power), None)
        return replace(
            super().of(plan, with_effects),
            marks=_marks(plan.before),
            is_new=bool(plan.before and not exists),
            unknown=plan.unknown,
            exists=exists,
            notes=tuple(found),
            process=(seen.node, seen.power.pid) if seen and seen.power and seen.power.pid else None,
            source_state=plan.intent.source_state,
            operations=tuple(step.operation.identity for step in plan.steps) if with_effects else (),
        )

    def has(self, operation: Operation) -> bool:
        """Return whether that operation is one of its steps."""
        return operation.identity in self.operations

    def has_any(self, kind: type[Operation]) -> bool:
        """Return whether one of its steps is an operation of that type."""
        return any(identity.is_a(kind) for identity in self.operations)

    @property
    def foreseen(self) -> tuple[Change, ...]:
        """Return the plan's changes with the intermediate ones, such as the stop and start of a restart."""
        own = super().foreseen
        return (*own, *_STOP_AND_START) if RESTARTED in own else own

    @staticmethod
    def matches_prediction(predicted: str | None, found: str | None) -> bool:
        """Return whether a value is the predicted one, which has a placeholder for whatever the server chooses."""
        if same_text(predicted, found) or not (predicted and found):
            return same_text(predicted, found)
        if _SOURCE.sub(r"\1", found) == predicted:  # A source that the same run creates has no vmid yet.
            return True
        if re.fullmatch(r"[\w.-]+:\S+, [\d.]+[KMGT]", found) and _volume_in(found) == predicted:
            return True  # The same volume was found, followed by its size, as a borrowed one is.
        pieces = _PLACEHOLDER.split(predicted.rstrip())
        if len(pieces) == 1:
            return False
        size = "" if pieces[-1] else r"(, \w+)?"  # An image's size is unknown before its download.
        return bool(re.fullmatch(r"[^\s,]+".join(map(re.escape, pieces)) + size, found.rstrip()))

    def starts_alike(self, key: str, predicted: str | None, found: str | None) -> bool:
        """Allow for a clone or a move, which round a volume up, and for an image, which may not have said its size."""
        if self.matches_prediction(predicted, found):
            return True
        sizes = [label_size(text) or 0 for text in (predicted, found)]
        return key.endswith(".size") and (predicted is None or abs(sizes[0] - sizes[1]) < COARSEST_ROUNDING)

    def unapproved(self, changes: Iterable[Change]) -> list[Change]:
        """Return the unapproved changes. A volume that is to be destroyed may go by way of another slot."""
        doomed = {harm.subject for harm in self.harms if harm.damage is Damage.DESTROY_VOLUME}
        beyond = super().unapproved(changes)
        return [each for each in beyond if not (each.after == DESTROYED and _volume_in(each.before) in doomed)]

    def differences(self, fresh: engine.ReviewedPlan) -> list[str]:
        """Allow for an interrupted run that has created or migrated the guest, which renames its volumes."""
        pairs = [(one, new) for one in self.harms for new in fresh.harms if one.slot and _is_from(one.slot, new, fresh)]
        saved = self.renamed({one.subject: new.subject for one, new in pairs if one.node != new.node}, "")
        if saved.excess(fresh).is_replaced:
            return ["another guest has taken its id and name"]
        return engine.ReviewedPlan.differences(saved, fresh)

    def source_changes(self, state: Mapping[str, str]) -> str:
        """Return the first part of `state` that differs, or empty text. A part that one side lacks is unknown."""
        return next((part for part, digest in state.items() if self.source_state.get(part, digest) != digest), "")

    def with_new_names(self, step: Step, found: Guest | None) -> ReviewedPlan:
        """Return the plan with the unique ids and volume names that the guest has after a step."""
        if found is None:
            return self
        reviewed, predicted = self if self.exists else replace(self, exists=True), step.effect.guest
        if predicted.unique_ids != step.before.unique_ids:
            reviewed = replace(reviewed, marks=_marks(found))
        if step.operation.renames_volumes:
            was = predicted if isinstance(step.operation, GuestCreation) else step.before
            reviewed = reviewed.renamed(was.renamed_volumes(found), found.node, self._effects_before(step))
        return reviewed

    def _effects_before(self, step: Step) -> int:
        return next((index for index, each in enumerate(self.effects) if each in step.changes), 0)

    def renamed(self, names: Mapping[str, str], node: str, past: int = 0) -> ReviewedPlan:
        """Return the plan with volumes renamed by `names`, old to new. The first `past` effects keep old names."""
        harms = [
            replace(harm, subject=names.get(harm.subject, harm.subject), node=node) if harm.slot else harm
            for harm in self.harms
        ]

        def rename(text: str | None) -> str | None:
            return text and re.sub(r"[^\s,\]]+", lambda word: names.get(word[0], word[0]), text)

        effects = [replace(each, before=rename(each.before), after=rename(each.after)) for each in self.effects]
        return replace(self, harms=tuple(harms), effects=(*self.effects[:past], *effects[past:]))

    def updated_for(self, guest: Guest | None) -> ReviewedPlan:
        """Return the plan with its harm matched to the volumes that the guest has now.

        Harm to a volume that has left the guest is dropped, since the next volume of that name is another one.
        """
        if guest is None or not guest.exists:
            return self
        # A migration, whoever started it, renumbers local volumes and leaves each in its slot.
        moved = [(harm, guest.occupant(harm.slot)) for harm in self.harms if harm.node not in ("", guest.node)]
        reviewed = (
            self.renamed({harm.subject: drive.volume for harm, drive in moved if drive}, guest.node) if moved else self
        )
        held = {drive.volume for drive in guest.all_drives()}
        return replace(reviewed, harms=tuple(harm for harm in reviewed.harms if not harm.slot or harm.subject in held))


def _is_from(slot: str, harm: Harm, fresh: engine.ReviewedPlan) -> bool:
    """Return whether the harm is to that slot's volume, which an interrupted run may have taken out of it."""
    found = (change.before for change in fresh.passing if change.key == notes.KEY)
    return harm.slot == slot or notes.destroying(slot, harm.subject) in found


def _volume_in(text: str | None) -> str:
    return (text or "").partition(",")[0]


def _marks(guest: Guest | None) -> tuple[str, ...]:
    return tuple(sorted(guest.unique_ids)) if guest and guest.exists else ()
