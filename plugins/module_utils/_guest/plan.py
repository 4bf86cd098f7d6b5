"""Defines a guest's plan: its operations, the guest that they will produce, and the resulting changes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from .._engine import plan as engine
from .._model.changes import Change, merged
from .._model.guest import Guest
from .._model.guest_changes import changes_between
from .._model.guest_types import natural
from .._model.harm import Damage
from .aspect import Aspect
from .operation import Effect, Operation

_OUTCOMES = ("power", "template")  # These keys read best at the end of a diff.


@dataclass(frozen=True)
class Step(engine.Step):
    """An operation at its place in a guest's plan."""

    operation: Operation
    before: Guest
    effect: Effect
    # Set if it completes the step before, and a new plan could not work it out again: it is then sent right after
    # that one, provided that the guest has these values.
    completes: Mapping[str, str | None] | None = None
    aspects: Sequence[Aspect] = ()

    @cached_property
    def changes(self) -> list[Change]:
        """Return the step's own lines of the diff."""
        return changes_of([self], self.before, self.aspects)

    def between(self, before: Guest, after: Guest) -> list[Change]:
        """Return how two states of the guest differ."""
        return changes_of([Step(self.operation, before, Effect(after))], before, self.aspects)


@dataclass(frozen=True)
class Intent:
    """The decisions that one stage or task passes on to the others.

    Aspects do not read each other's specs when they run as separate modules, so the handle carries this instead.
    """

    destroys: frozenset[str] = frozenset()  # slots whose volume the declaration gives up
    boot: tuple[str, ...] | None = None  # the devices that it will boot from, if the run changes that
    keeps: frozenset[tuple[str, bool]] = frozenset()  # pending removals to take back, and whether each destroys
    whole: bool = False  # the run began with the guest's entire declaration, which could name any volume
    volumes_on: str | None = None  # the node on which the declared volume names are valid
    node: str | None = None  # the node that was chosen among several
    restarts_early: bool = False  # a migration will restart the guest before its disks and settings have their turn
    is_new: bool = False  # this very run has created the guest, so no other guest can have its volumes
    storages: Mapping[str, str] = field(default_factory=dict)  # declared, by slot, for a migration to go straight to
    formats: Mapping[str, str] = field(default_factory=dict)  # declared, by slot, for the same purpose
    build: str | None = None  # the declared label, which a new guest gets at its creation; empty for absent
    born_with: Mapping[str, str] = field(default_factory=dict)  # settings for the request that creates the guest
    addresses: Mapping[str, str] = field(default_factory=dict)  # chosen from ranges, by slot such as ipconfig0.ip
    inherited_addresses: Mapping[str, str] = field(default_factory=dict)  # of a clone that an earlier task has created
    source_state: Mapping[str, str] = field(default_factory=dict)  # digests of what it is cloned or rebuilt from


@dataclass(frozen=True)
class Plan(engine.Plan):
    """A guest's plan. `before` is the guest as found, and `guest` as predicted, or None if it will not exist."""

    steps: tuple[Step, ...] = ()
    before: Guest | None = None
    guest: Guest | None = None
    intent: Intent = field(default_factory=Intent)
    fingerprint: str = ""  # of the guest, or of the source of its clone
    unknown: tuple[str, ...] = ()  # the keys that this login cannot compare
    leaves: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # see Draft.leaves

    def next_steps(self) -> list[Step]:
        """Return the first step and those that cannot be parted from it."""
        end = next((index for index, step in enumerate(self.steps) if index and step.completes is None), None)
        return list(self.steps[:end])


def destroyed_by(steps: Iterable[Step]) -> set[str]:
    """Return the volumes that the steps destroy at once. One that the plan has moved before counts by both names."""
    volumes = set()
    for step in steps:
        for harm in step.effect.harms:
            if harm.damage is Damage.DESTROY_VOLUME and not harm.later:
                held = {drive.volume for drive in step.before.all_drives() if drive.slot == harm.slot}
                volumes |= {harm.subject} | (held - {drive.volume for drive in step.effect.guest.all_drives()})
    return volumes


def changes_of(steps: Sequence[Step], baseline: Guest, aspects: Iterable[Aspect]) -> list[Change]:
    """Return the changes that the steps announce, and how the guest then differs from `baseline`.

    Comparing the two states ensures that no predicted side effect is missing from the diff.
    """
    announced = merged(step.effect.announced for step in steps)
    if not steps or steps[-1].effect.gone or not baseline.node:  # A guest has no node before it is created.
        return announced
    after = steps[-1].effect.guest
    if baseline.related:  # What an aspect first read after the last step is unchanged.
        after = replace(after, related={**baseline.related, **after.related})
    waited = {key for step in steps for key in step.effect.waits}
    named = {change.key for change in announced}
    derived = [each for each in changes_between(baseline, after, destroyed_by(steps), waited) if each.key not in named]
    details = [change for change in announced if after.type.is_slot(change.root) and change.root != change.key]
    return [
        *(change for change in announced if change not in details and change.key not in _OUTCOMES),
        *sorted([*derived, *details], key=lambda change: natural(change.root)),
        *(change for aspect in aspects for change in aspect.changes(baseline, after)),
        *(change for change in announced if change.key in _OUTCOMES),
    ]
