"""Plans the cluster's objects, and carries such a plan out in the engine's loop."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Callable

from .._api.errors import ApiError
from .._engine.comparing import Excess, ReviewedPlan
from .._engine.journal import Journal
from .._engine.loop import Loop
from .._engine.plan import Step
from .._engine.sending import Sender
from .._guest.advice import ROOT_LOGIN, explained
from .._guest.cluster import Cluster
from .._model.changes import Change
from .._model.errors import Refusal, listed
from .._model.harm import Damage, Harm
from .comparing import ReviewedObjects
from .draft import AFTER_GUESTS, WITH_GUESTS, ClusterDraft, ClusterPlan, Objects
from .kind import Declared
from .kinds import KINDS
from .members import GuestChanges

_UNCHANGED = GuestChanges()


def plan_objects(
    cluster: Cluster, declared: Declared, guests: GuestChanges = _UNCHANGED, until: str = AFTER_GUESTS
) -> ClusterPlan:
    """Return the plan up to the end of that stage, without a write. Raises Refusal."""
    plan = ClusterDraft(cluster, KINDS, declared, guests, Objects()).plan(until)
    lacks_root = plan.root_only and not cluster.client.is_root
    warnings = [f"A real run needs another login. {only_root(plan)}"] if lacks_root else []
    warnings += [f"{key} is not changed: {reason}" for key, reason in plan.postponed.items()]
    return replace(plan, warnings=(*plan.warnings, *warnings))


def only_root(plan: ClusterPlan) -> str:
    """Return why a login other than root@pam cannot carry the plan out."""
    return f"Proxmox lets only root@pam with its password set {listed(plan.root_only)}. {ROOT_LOGIN}"


class ClusterRun:
    """One task's writes to the cluster's objects. Its attributes also tell how far a run that failed has come."""

    def __init__(
        self, declared: Declared, guests: GuestChanges = _UNCHANGED, reviewed: ReviewedPlan | None = None
    ) -> None:
        self.reviewed = reviewed  # if there is none, the run is held to its own first plan
        self.journal = Journal()
        self.warnings: list[str] = []
        self.harms_done: list[Harm] = []
        self.pending: tuple[str, ...] = ()
        self.postponed: Mapping[str, str] = {}  # see ClusterDraft
        self._declared, self._guests = declared, guests

    @property
    def changes(self) -> list[Change]:
        """Return the changes that the run has made so far."""
        return self.journal.changes(self.reviewed or ReviewedPlan())

    @property
    def has_written(self) -> bool:
        """Return whether the run has sent a write."""
        return bool(self.journal.entries)

    def apply(self, cluster: Cluster, until: str = AFTER_GUESTS) -> None:
        """Bring the objects to their declaration, up to the end of that stage. Raises Failure."""

        def planner(known: Objects) -> ClusterPlan:
            draft = ClusterDraft(cluster, KINDS, self._declared, self._guests, known)
            draft.seen = {change.key for change in self.reviewed.changes if change.before} if self.reviewed else ()
            plan = draft.plan(until)
            if plan.root_only and not cluster.client.is_root:
                raise Refusal(only_root(plan))
            return replace(plan, steps=tuple(step for step in plan.steps if step.stage != WITH_GUESTS))

        first = last = planner(Objects())
        if first.steps:
            reviewed = self.reviewed = self.reviewed or ReviewedObjects.of(first)
            loop = _ClusterLoop(cluster, planner, reviewed, self.journal, self.warnings)
            try:
                last = loop.run()
            finally:
                self.reviewed = loop.reviewed
                self.harms_done += [harm for harm in reviewed.harms if harm not in loop.reviewed.harms]
        self.warnings += dict.fromkeys((*first.warnings, *last.warnings))
        self.pending, self.postponed = last.pending, last.postponed


class _ClusterLoop(Loop):
    """The engine's loop for the objects. After a write it reads only the parts that the write has changed."""

    noun = "cluster"

    def __init__(
        self,
        cluster: Cluster,
        planner: Callable[[Objects], ClusterPlan],
        reviewed: ReviewedPlan,
        journal: Journal,
        warnings: list[str],
    ) -> None:
        super().__init__(cluster, Sender(cluster, journal, warnings), reviewed, journal)
        self._cluster, self._planner = cluster, planner
        self._known = Objects()
        self._latest = ClusterPlan()
        self._migrations = [harm for harm in reviewed.harms if harm.damage is Damage.MIGRATE_MEMBER]

    def run(self) -> ClusterPlan:
        """Converge from a fresh read, as a shared list may be half a minute old. Return the last, empty plan."""
        self._cluster.has_written = True
        self._read_afresh()
        self.converge(self._plan_again())
        return self._latest

    @property
    def _state(self) -> Objects:
        return self._known

    def _plan_again(self) -> ClusterPlan:
        plan = self._planner(self._known)
        if self._known.related and plan.steps and plan.steps[0].effect.harms:  # no digest guards a deletion
            self._read_afresh()
            plan = self._planner(self._known)
        self._known, self._latest = plan.found, plan
        return plan

    def _stop_for(self, harms: Sequence[Harm], beyond: Excess) -> None:
        """Stop, except for a migration that the plan showed. HA may put it off until a later edit of its rules."""
        super()._stop_for([harm for harm in harms if harm not in self._migrations], beyond)

    def _read_back(self, write: Step) -> None:
        """Forget the parts that the write has changed, which the next plan then reads."""
        before, after = write.before.related, write.effect.after.related
        kept = {name: part for name, part in self._known.related.items() if before.get(name) is after.get(name)}
        self._known = Objects(kept)
        self._cluster.forget()

    def _read_afresh(self) -> None:
        self._cluster.forget_all()
        self._known = Objects()

    def _explained(self, error: ApiError, operation: Any) -> str:
        return explained(error, self._sender.wait.seconds)
