"""A plan in the making. Every planner adds its operations here, and reads the guest as the earlier ones leave it."""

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
    """What the run has behind it, for work that the guest shows no trace of."""

    reviewed: ReviewedPlan = field(default_factory=ReviewedPlan)  # the plan that it is carrying out
    done: frozenset[Identity] = frozenset()

    @classmethod
    def of(cls, reviewed: ReviewedPlan | None, journal: Journal) -> Past:
        return cls(reviewed or ReviewedPlan(), frozenset(entry.identity for entry in journal.entries if entry.answered))

    def has(self, operation: Operation) -> bool:
        """Return whether the run has carried out this operation."""
        return operation.identity in self.done

    def has_any(self, kind: type[Operation]) -> bool:
        """Return whether the run has carried out an operation of that type."""
        return any(identity.is_a(kind) for identity in self.done)


class Draft:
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
        self.found = self._baseline = guest  # before the first operation
        self._aspects = declaration.aspects
        self._first_names: dict[str, str] = {}  # of the volumes that an operation renames
        self._attachments = Attachments(cluster)
        self._later_stages: Sequence[Stage] = ()
        self._trial: Draft | None = None  # what `look_ahead` has planned for the current stage
        self._refused: tuple[str, ...] = ()

    def run_stages(self, stages: Sequence[Stage]) -> None:
        """Let each stage plan. Raises one Refusal with every reason that does not follow from another."""
        try:
            self._plan_stages(stages)
        except Exception:  # which may follow from the work that was refused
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
        """Plan one entry. If it is refused, planning goes on without it to find more reasons, and yields no plan."""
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
        return self.declaration.spec(kind)

    @property
    def power(self) -> Power:
        power = self.guest.power or self.cluster.power(self.guest)
        self.learn(power=power)
        return power

    @property
    def state(self) -> Guest:
        """Return the guest, for operations that also serve the cluster's objects."""
        return self.guest

    @property
    def running(self) -> bool:
        return self.power.running

    @property
    def snapshots(self) -> Mapping[str, Guest]:
        """Always asked for: a config has no `parent` once the snapshot that it came from is deleted."""
        found = self.cluster.snapshots(self.guest) if self.guest.exists else {}
        return {name: saved for name, saved in found.items() if name in self.guest.related.get(SNAPSHOTS, found)}

    def learn(self, **fields: Any) -> None:
        """Note what was read about the guest. Only an operation changes it."""
        self.guest = replace(self.guest, **fields)

    def related(self, name: str, read: Callable[[Guest], Any]) -> Any:
        """An aspect's part of `Guest.related`, which `read` fetches unless an earlier task or step has predicted it."""
        if name not in self.guest.related:
            found = read(self.guest)
            self._baseline, self.guest = self._baseline.with_related(name, found), self.guest.with_related(name, found)
        return self.guest.related[name]

    def owned(self, drive: Drive) -> Drive:
        """The drive with its owner as the storage has it. Only for work on the volume, as this may cost requests."""
        self._learn_owners(drive)
        self.warnings += freeing.doubt_about(self.guest, drive.volume)
        return replace(drive, owners=self.guest.owners)

    def owns(self, drive: Drive) -> bool:
        return self.owned(drive).owned_by(self.guest.vmid)

    def _learn_owners(self, *others: Drive) -> bool:
        """Whether the storages tell anything other than the names did."""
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
        """For what Proxmox hides from this login. A saved plan then allows a login that sees it to change that key."""
        self._unknown.add(key)
        self.warnings.append(warning)

    def leaves(self, key: str, members: Iterable[int], fewest: int = 0) -> None:
        """For something of the cluster's that must keep `fewest` members, or else goes with its last one.

        Only a fleet's plan can tell how many of the others leave too.
        """
        self._leaves[key] = {"members": sorted(members), "fewest": fewest}

    def intend(self, **fields: Any) -> None:
        self.intent = replace(self.intent, **fields)

    def add(self, operation: Operation, completes: tuple[str, ...] | None = None) -> None:
        """`completes` marks the second half of the step before, and names the keys that must then be as predicted."""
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
        # Harm names a volume as the guest has it now, so that one plan can be held against the next.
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
