"""A plan for the cluster's objects, and the draft to which each kind adds its operations."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Callable, ClassVar

from .._api.tasks import Request
from .._engine.operation import Operation
from .._engine.plan import Plan, Step
from .._guest.cluster import Cluster
from .._model.changes import Change, merged
from .._model.errors import Refusals
from .._model.harm import Harm
from .kind import Declared, ObjectKind
from .members import GuestChanges

BEFORE_GUESTS, AFTER_GUESTS = "before guests", "after guests"
WITH_GUESTS = "with guests"  # the stage of a job or rule that its first member creates


@dataclass(frozen=True)
class Objects:
    """The cluster's objects, as read or as predicted."""

    path: ClassVar[str] = "cluster"

    related: Mapping[str, Any] = field(default_factory=dict)  # the parts that have been read, such as a kind's list

    def with_related(self, name: str, value: Any) -> Objects:
        """Return a copy with that part replaced."""
        return Objects({**self.related, name: value})


@dataclass(frozen=True)
class Effect:
    """What an operation is predicted to do to the objects."""

    after: Objects
    harms: tuple[Harm, ...] = ()
    announced: tuple[Change, ...] = ()  # the changes that comparing two states does not show
    passing: tuple[Change, ...] = ()


@dataclass(frozen=True)
class ClusterStep(Step):
    """An operation in a plan, with the objects before it and its predicted effect."""

    effect: Effect
    kinds: Sequence[ObjectKind] = ()

    @cached_property
    def changes(self) -> list[Change]:
        return [*self.between(self.before, self.effect.after), *self.effect.announced]

    def between(self, before: Objects, after: Objects) -> list[Change]:
        """Return how two states of the objects differ."""
        return [change for kind in self.kinds for change in kind.changes(before, after)]


@dataclass(frozen=True)
class ClusterPlan(Plan):
    """The steps that bring the objects to their declaration, and what the guests' plans must know of them."""

    found: Objects = field(default_factory=Objects)
    pending: tuple[str, ...] = ()  # the keys of objects that are not as declared until guests join them
    awaiting: Mapping[str, Request] = field(default_factory=dict)  # see ClusterDraft
    listings: Mapping[str, Any] = field(default_factory=dict)  # the predicted answers that the guests will get, by path
    root_only: tuple[str, ...] = ()
    postponed: Mapping[str, str] = field(default_factory=dict)  # see ClusterDraft

    def has_work(self, stage: str) -> bool:
        """Return whether it has a step in that stage."""
        return any(step.stage == stage for step in self.steps)


class ClusterDraft:
    """A plan in progress. Each kind reads the objects as the earlier operations leave them."""

    def __init__(
        self, cluster: Cluster, kinds: Sequence[ObjectKind], declared: Declared, guests: GuestChanges, known: Objects
    ) -> None:
        self.cluster = cluster  # for reading only
        self.declared, self.guests = declared, guests
        self.objects = self.found = known
        self.seen: Collection[str] = ()  # the keys of objects that an earlier plan of the run has found
        self.steps: list[ClusterStep] = []
        self.warnings: list[str] = []
        self.root_only: list[str] = []  # what Proxmox takes only from root@pam
        # By key, for each job and rule that takes members: the request that creates it once they are added.
        self.awaiting: dict[str, Request] = {}
        # By key, why an edit is not possible before the guests. A plan that goes on after them adds or refuses it.
        self.postponed: dict[str, str] = {}
        self.held_back: dict[str, Any] = {}  # by key, the operations that a kind has yet to add in their right order
        self.stage = BEFORE_GUESTS
        self._kinds = [kind for kind in kinds if kind.key in declared]
        self._pending: list[str] = []
        self._refusals = Refusals()

    @property
    def state(self) -> Objects:
        """Return the objects, for operations that serve a guest's draft too."""
        return self.objects

    def related(self, name: str, read: Callable[[Objects], Any]) -> Any:
        """Return a part of the objects, which `read` fetches unless it is known or predicted."""
        if name not in self.objects.related:
            part = read(self.objects)
            self.found, self.objects = self.found.with_related(name, part), self.objects.with_related(name, part)
        return self.objects.related[name]

    def apart(self, subject: str = "") -> AbstractContextManager[None]:
        """Plan one object. If it is refused, planning goes on to find more reasons, and yields no plan."""
        return self._refusals.apart(subject)

    def add(self, operation: Operation[Any], stage: str = "") -> None:
        """Add an operation, by default to the stage whose turn it is."""
        effect: Any = operation.predict(self)
        self.steps.append(ClusterStep(operation, self.objects, effect, stage or self.stage, self._kinds))
        self.objects = effect.after

    def leave_pending(self, key: str, why: str) -> None:
        """Report an object as pending until it has members, unless a guest of this run joins it."""
        if key not in self.guests.joining:
            self._pending.append(key)
            self.warnings.append(f"{key} is pending: {why}")

    def plan(self, until: str) -> ClusterPlan:
        """Give each kind its turns, and return the plan. Raises one Refusal with every reason."""
        with self._refusals:
            for kind in self._kinds:
                with self.apart():
                    kind.plan(self, self.declared[kind.key])
            listings = {
                path: rows for kind in self._kinds for path, rows in kind.listings(self.found, self.objects).items()
            }
            self.stage = AFTER_GUESTS
            for kind in reversed(self._kinds) if until == AFTER_GUESTS else ():
                with self.apart():
                    kind.plan_after_guests(self, self.declared[kind.key])
        changes = [change for kind in self._kinds for change in kind.changes(self.found, self.objects)]
        changes += merged(step.effect.announced for step in self.steps)
        return ClusterPlan(
            tuple(self.steps),
            tuple(changes),
            tuple(dict.fromkeys(self.warnings)),
            self.found,
            tuple(self._pending),
            self.awaiting,
            listings,
            tuple(self.root_only),
            self.postponed,
        )
