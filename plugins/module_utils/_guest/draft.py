"""Builds a plan. Each planner adds operations to the draft, and sees the guest as the earlier ones leave it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any, Callable, TypeVar

from .._engine.journal import Journal
from .._engine.operation import Identity
from .._model.drives import DISK, Drive
from .._model.errors import FinalRefusal, Refusal, about
from .._model.guest import Guest
from .._model.power import HIBERNATION_LOCK, Power
from . import freeing
from .aspect import Stage
from .attachments import Attachments
from .cluster import Cluster
from .comparing import ReviewedPlan
from .declaration import Declaration
from .dependent_refusals import with_independent
from .operation import Effect, GuestCreation, Operation
from .plan import Intent, Plan, Step, changes_of
from .volumes import owners

W = TypeVar("W")
SNAPSHOTS = "snapshots"  # in `Guest.related`, by name, once a planner has asked for them


@dataclass(frozen=True)
class Past:
    """The work that the run has done so far, for operations that leave no trace on the guest."""

    reviewed: ReviewedPlan = field(default_factory=ReviewedPlan)  # the plan that it is carrying out
    done: frozenset[Identity] = frozenset()

    @classmethod
    def of(cls, reviewed: ReviewedPlan | None, journal: Journal) -> Past:
        """Return the past of a run with that plan, counting only the journal's answered writes."""
        return cls(reviewed or ReviewedPlan(), frozenset(entry.identity for entry in journal.entries if entry.answered))

    def has(self, operation: Operation) -> bool:
        """Return whether the run has carried out this operation."""
        return operation.identity in self.done

    def has_any(self, kind: type[Operation]) -> bool:
        """Return whether the run has carried out an operation of that type."""
        return any(identity.is_a(kind) for identity in self.done)


class Draft:
    """A guest's plan while it is being built. `guest` is the predicted state after the steps so far."""

    def __init__(
        self, guest: Guest, declaration: Declaration, cluster: Cluster, intent: Intent, past: Past | None = None
    ) -> None:
        self.guest = guest
        self.declaration = declaration
        self.cluster = cluster  # for reading only
        self.intent = intent
        self.past = past or Past()
        self.stage = ""
        self.steps: list[Step] = []
        self.warnings: list[str] = []
        self.fingerprint = guest.fingerprint
        self._unknown: set[str] = set()
        self._leaves: dict[str, dict[str, Any]] = {}
        self.found = guest  # before the first operation
        self._baseline = guest  # the state that the plan's changes start from
        self._aspects = declaration.aspects
        self._first_names: dict[str, str] = {}  # the original name of each renamed volume
        self._attachments = Attachments(cluster)
        self._later_stages: Sequence[Stage] = ()
        self._trial: Draft | None = None  # what `look_ahead` has planned for the current stage
        self._refused: tuple[str, ...] = ()

    def run_stages(self, stages: Sequence[Stage]) -> None:
        """Let each stage plan. Raises one Refusal with every reason that does not follow from another."""
        try:
            self._plan_stages(stages)
        except Exception:  # The error may only follow from refused work, so report the refusal first.
            self._raise_refused()
            raise
        self._raise_refused()

    def _plan_stages(self, stages: Sequence[Stage]) -> None:
        is_incomplete = False  # A stage was refused halfway, so the guest is not as the later ones would meet it.
        for index, stage in enumerate(stages):
            if is_incomplete and not stage.independent:
                continue
            self.stage, self._later_stages, self._trial = stage.name, stages[index + 1 :], None
            step_count = len(self.steps)
            try:
                stage.plan(self)
            except Refusal as refusal:
                self._refused = with_independent(self._refused, refusal)
                lacks_guest = not (self.guest.node or stage.independent)  # The guest's creation was refused.
                if isinstance(refusal, FinalRefusal) or lacks_guest:
                    return
                is_incomplete |= not stage.independent
                continue
            if len(self.steps) > step_count:
                if any(isinstance(step.operation, GuestCreation) for step in self.steps[step_count:]):
                    self._baseline = self.guest  # A new guest's settings are compared with those it is created with.
            elif self._trial:
                self._adopt(self._trial)
                return

    def look_ahead(self) -> list[Step]:
        """Return the steps that the later stages would plan if the current stage added no more.

        Raises FinalRefusal if one of them is refused.
        """
        if self._trial is None:
            trial = self._copy()
            trial._plan_stages(self._later_stages)
            if trial._refused != self._refused:
                raise FinalRefusal(*trial._refused[len(self._refused) :])
            self._trial = trial
        return self._trial.steps[len(self.steps) :]

    def _copy(self) -> Draft:
        """Return a draft on which planning leaves this one unchanged."""
        other = copy(self)
        other.steps, other.warnings = list(self.steps), list(self.warnings)
        other._unknown, other._leaves = set(self._unknown), dict(self._leaves)
        other._first_names = dict(self._first_names)
        return other

    def _adopt(self, trial: Draft) -> None:
        """Reuse the look-ahead plan, so that both plans agree and nothing is read twice."""
        warnings = [*self.warnings, *trial.warnings]
        vars(self).update(vars(trial), warnings=warnings, _refused=self._refused)

    @contextmanager
    def apart(self, subject: str = "") -> Iterator[None]:
        """Plan one entry. If it is refused, go on without it to find more reasons; the draft then gives no plan."""
        try:
            with about(subject) if subject else nullcontext():
                yield
        except FinalRefusal:
            raise
        except Refusal as refusal:
            self._refused = with_independent(self._refused, refusal)

    def _raise_refused(self) -> None:
        if self._refused:
            raise Refusal(*self._refused)

    def spec(self, kind: type[W]) -> W:
        """Return the declared spec of that type, or an empty one."""
        return self.declaration.spec(kind)

    @property
    def power(self) -> Power:
        """Return the power state after the steps so far. The first use may cost a request."""
        power = self.guest.power
        if power is None:
            power = self.cluster.power(self.guest)
            self.learn(power=power)
        return power

    @property
    def state(self) -> Guest:
        """Return the guest, for operations that also serve the cluster's objects."""
        return self.guest

    @property
    def running(self) -> bool:
        """Return whether the guest runs after the steps so far."""
        return self.power.running

    @property
    def snapshots(self) -> Mapping[str, Guest]:
        """Return the snapshots that remain after the steps so far, by name.

        They are always listed, because a config can lack `parent` although the guest has snapshots.
        """
        found = self.cluster.snapshots(self.guest) if self.guest.exists else {}
        return {name: saved for name, saved in found.items() if name in self.guest.related.get(SNAPSHOTS, found)}

    def learn(self, **fields: Any) -> None:
        """Store facts that were read about the guest. To change the guest, add an operation instead."""
        self.guest = replace(self.guest, **fields)

    def related(self, name: str, read: Callable[[Guest], Any]) -> Any:
        """Return an aspect's part of `Guest.related`. Call `read` unless it is already known or predicted."""
        if name not in self.guest.related:
            found = read(self.guest)
            self._baseline, self.guest = self._baseline.with_related(name, found), self.guest.with_related(name, found)
        return self.guest.related[name]

    def owned(self, drive: Drive) -> Drive:
        """Return the drive with the owner that its storage reports.

        This may cost requests, so call it only when there is work on the volume.
        """
        self._learn_owners(drive)
        self.warnings += freeing.doubt_about(self.guest, drive.volume)
        return replace(drive, owners=self.guest.owners)

    def owns(self, drive: Drive) -> bool:
        """Return whether the drive's volume belongs to the guest. Like `owned`, this may cost requests."""
        return self.owned(drive).owned_by(self.guest.vmid)

    def _learn_owners(self, *others: Drive) -> bool:
        """Ask the storages who owns the volumes. Return whether that differs from what their names suggest."""
        guest = self.guest
        drives = [drive for drive in (*guest.all_drives(), *others) if drive.kind == DISK and not drive.predicted]
        unasked = {drive.volume: drive.owner for drive in drives if drive.volume not in guest.owners}
        if not unasked:
            return False
        told = owners(self.cluster, self.found.node or guest.node, guest.vmid, unasked)
        self.learn(owners={**guest.owners, **told})
        self._baseline = replace(self._baseline, owners=self.guest.owners)
        return told != unasked

    def _predict(self, operation: Operation) -> Effect:
        """Return the operation's effect. Raises Refusal if it would free a volume that another guest uses."""
        effect = operation.predict(self)
        if not freeing.touches_volumes(self.guest, effect):
            return effect
        if self._learn_owners():
            effect = operation.predict(self)
        for volume, work in freeing.freed(effect.harms, freeing.travelling(self.cluster, self.guest, effect)).items():
            self.warnings += freeing.doubt_about(self.guest, volume)
            if not self.intent.is_new and any(drive.volume == volume for drive in self.found.all_drives()):
                self.warnings += freeing.refuse_if_attached(self._attachments, self.found, volume, work)
        return effect

    def cannot_know(self, key: str, warning: str) -> None:
        """Warn that Proxmox hides a key from this login. A saved plan then allows any change to that key."""
        self._unknown.add(key)
        self.warnings.append(warning)

    def leaves(self, key: str, members: Iterable[int], fewest: int = 0) -> None:
        """Record that the guest leaves a cluster object, such as a backup job, which has these members.

        The object must keep `fewest` members, or else is deleted with its last one. Only a playbook's plan of all hosts
        can tell how many of the others leave too.
        """
        self._leaves[key] = {"members": sorted(members), "fewest": fewest}

    def intend(self, **fields: Any) -> None:
        """Set fields of `intent`, for other stages and later tasks to read."""
        self.intent = replace(self.intent, **fields)

    def add(self, operation: Operation, completes: tuple[str, ...] | None = None) -> None:
        """Append a step, and advance `guest` to its predicted effect. Raises Refusal if it is not allowed.

        With `completes`, the step is sent right after the previous one, without a new plan, provided that the named
        keys and the operation's own are as predicted.
        """
        if self.guest.template and not self.declaration.allow_template:
            raise FinalRefusal(
                f"is a template, and the task would {operation.says}. If that is meant, set allow_template: true."
            )
        if self.guest.lock == HIBERNATION_LOCK and HIBERNATION_LOCK not in operation.passes_locks:
            raise FinalRefusal(
                f"is hibernated, and Proxmox will not {operation.says} until it has been started. Start it first."
            )
        effect = self._predict(operation)
        for aspect in self._aspects:
            aspect.precede(self, effect)
        before = self.guest
        # Harm names a volume as the guest has it now, so that successive plans can be compared.
        harms = tuple(
            replace(harm, subject=self._first_names.get(harm.subject, harm.subject), node=self.found.node)
            if harm.slot
            else harm
            for harm in effect.harms
        )
        expected = None if completes is None else {key: before.values.get(key) for key in (*completes, *operation.keys)}
        self.steps.append(Step(operation, before, replace(effect, harms=harms), self.stage, expected, self._aspects))
        self.guest = effect.guest
        if operation.renames_volumes:
            for old, new in before.renamed_volumes(self.guest).items():
                self._first_names[new] = self._first_names.get(old, old)

    def plan(self) -> Plan:
        """Return the finished plan. Raises Refusal if any entry was refused."""
        self._raise_refused()
        survives = not any(step.effect.gone for step in self.steps)
        changes = changes_of(self.steps, self._baseline, self._aspects)
        # Each key's lines stand together, as the journal has them, whichever parts of the plan they come from.
        places = {root: place for place, root in enumerate(dict.fromkeys(change.root for change in changes))}
        return Plan(
            tuple(self.steps),
            tuple(sorted(changes, key=lambda change: places[change.root])),
            tuple(dict.fromkeys(self.warnings)),
            self.found,
            self.guest if survives else None,
            self.intent,
            self.fingerprint,
            tuple(sorted(self._unknown)),
            self._leaves,
        )
