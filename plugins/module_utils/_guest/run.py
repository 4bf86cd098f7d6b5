"""Does one task's work on one guest: find, read, plan, (check mode stops here), apply, verify."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Any, NamedTuple
from urllib.parse import urlencode

from .._api.guests import CREATION_LOCKS
from .._engine.journal import Journal
from .._model.changes import Change
from .._model.errors import Failure, Refusal, listed
from .._model.guest import Guest
from .._model.harm import Harm
from .._model.network_identity import introduced
from .advice import ROOT_LOGIN
from .aftermath import Aftermath
from .apply import Applier
from .cluster import Cluster
from .comparing import ReviewedPlan
from .declaration import Declaration
from .draft import Past
from .foreign_guests import refuse_unapproved, refuse_unrelated_namesake
from .handle import Handle
from .locate import Target, locate
from .plan import Intent, Plan
from .planner import guest_to_create, plan_guest
from .reservations import reserve_addresses
from .shared.rebuild.label import BUILD
from .shared.rebuild.spec import Build
from .tracking import Tracker

_LARGEST_BODY = 512 * 1024 - 64  # Proxmox's limit in bytes, less room for the digest


@dataclass(frozen=True)
class Mode:
    """How a task was called.

    A run that writes applies its plan. Otherwise it predicts the result in check mode, and only plans outside it.
    """

    check: bool = False  # Ansible's check mode
    plans_only: bool = False  # guest_plan, which never writes, and whose plan later tasks carry out
    follows_plan: bool = False  # carries out the reviewed plan in its handle, and does no harm beyond it

    @property
    def writes(self) -> bool:
        """Return whether the run may change anything."""
        return not (self.check or self.plans_only)


@dataclass(frozen=True)
class Outcome:
    """The result of a successful run."""

    plan: Plan
    subject: str  # the diff's heading, such as "vm web1"
    handle: Handle
    changed: bool
    changes: list[Change]
    pending: list[str]
    warnings: list[str]
    results: Mapping[str, Any] = field(default_factory=dict)  # the keys that aspects add to the result


class _Planned(NamedTuple):
    """A run's first plan, and the guest that it is for."""

    plan: Plan
    found: Guest | None = None  # None if it does not exist, or is still being created
    start: Guest | None = None  # `found`, or the identity of the guest to create; None if nothing could be planned


class Run:
    """One task's work on one guest. After a failure, its attributes tell how far it came."""

    def __init__(self, target: Target, declaration: Declaration, mode: Mode) -> None:
        self.target, self.declaration = target, declaration
        self._mode = mode if target.handle.reviewed else replace(mode, follows_plan=False)
        self._earlier_entries = target.handle.journal if self._mode.follows_plan else ()
        self._journal = Journal()
        self._reviewed = target.handle.reviewed if self._mode.follows_plan else None
        self._warnings: list[str] = []
        self._applier: Applier | None = None
        self._tracker: Tracker | None = None
        self._early_results: dict[str, Any] | None = None  # gathered before an operation that `concludes`
        self._absent = False
        # A task of the role stops after its stage. The last one goes to the end, and reports for all.
        self._until = target.handle.until if self._mode.follows_plan else None
        self.found: Guest | None = None  # as it was before any write, even if its plan is refused
        self.waits_for_results = True  # wait for what the guest has yet to report, such as its addresses
        self.recovery = ""  # what the aspects did about a failure

    @property
    def is_missing(self) -> bool:
        """Return whether the guest was seen not to exist, and no work on it has begun."""
        return self._absent and self._applier is None

    @property
    def journal(self) -> Journal:
        """Return the writes so far, including those of earlier tasks for the same plan."""
        return Journal([*self._earlier_entries, *self._journal.entries])

    @property
    def warnings(self) -> list[str]:
        """Return the warnings so far."""
        return [*self._warnings, *(self._applier.warnings if self._applier else ())]

    @property
    def changes_made(self) -> list[Change]:
        """Return the net changes of the writes in `journal`."""
        return self.journal.changes(self._reviewed or ReviewedPlan())

    @property
    def has_written(self) -> bool:
        """Return whether this task has sent a write that succeeded or got no answer."""
        return bool(self._journal.entries)

    @property
    def harms_to_come(self) -> tuple[Harm, ...]:
        """Return the reviewed harm that has not been done."""
        return self._reviewed.harms if self._reviewed else ()

    def execute(self, cluster: Cluster) -> Outcome:
        """Do the work, and return its outcome. Raises Failure, after the aspects have tried to recover."""
        try:
            return self._plan_and_finish(cluster)
        except Failure:
            if self._mode.writes and self._reviewed:
                self._recover(cluster, self._reviewed)
            raise

    def _recover(self, cluster: Cluster, reviewed: ReviewedPlan) -> None:
        target, declaration = self.target, self.declaration
        if self._tracker is None and target.type:  # A later task of a plan has failed before planning.
            named = Guest(target.type, target.vmid, target.node or "", {target.type.name_key: target.name or ""})
            self._tracker = Tracker(cluster, named, declaration.new_name)
        if self._tracker:
            failed = self._applier.failed if self._applier else None
            aftermath = Aftermath(self._tracker, declaration, reviewed, self.journal, failed)
            self.recovery = " ".join(filter(None, (aspect.recover(aftermath) for aspect in declaration.aspects)))
            self._journal.entries += aftermath.own.entries
            self._warnings += aftermath.warnings

    def _plan_and_finish(self, cluster: Cluster) -> Outcome:
        planned = cluster.retry_if_moved(lambda: self._find_and_plan(cluster))
        if not (self._mode.plans_only or self._mode.follows_plan):
            reserve_addresses(cluster, self.target, planned.plan)
        self._warnings += planned.plan.warnings
        if self._mode.writes:
            return self._finish_by_applying(cluster, planned)
        if self._mode.check:
            return self._finish_by_predicting(cluster, planned)
        return self._finish_by_planning(cluster, planned)

    def _finish_by_applying(self, cluster: Cluster, planned: _Planned) -> Outcome:
        """Carry the plan out, and report the writes."""
        plan = planned.plan
        guest = self._apply(cluster, planned.start, plan) if planned.start and plan.steps else planned.found
        if self._is_last_task:
            changes = self.changes_made
            self._warn_of_unplanned(changes)
        else:
            changes = self._journal.changes(ReviewedPlan())
        results = self._final_results(cluster, guest, settled=self.waits_for_results)
        return self._outcome(cluster, planned, changes, results, current=guest, final=guest)

    def _finish_by_predicting(self, cluster: Cluster, planned: _Planned) -> Outcome:
        """Report the plan as if it had been carried out, as check mode does."""
        plan = planned.plan
        results = self._final_results(cluster, plan.guest, settled=False)
        return self._outcome(cluster, planned, list(plan.changes), results, current=plan.guest, final=plan.guest)

    def _finish_by_planning(self, cluster: Cluster, planned: _Planned) -> Outcome:
        """Report the plan, and leave the guest as it is for the tasks that carry the plan out."""
        plan = planned.plan
        results = self._final_results(cluster, planned.found, settled=self.waits_for_results and not plan.steps)
        return self._outcome(cluster, planned, list(plan.changes), results, current=planned.found, final=plan.guest)

    @property
    def _is_last_task(self) -> bool:
        return self._until is None

    def _final_results(self, cluster: Cluster, guest: Guest | None, settled: bool) -> dict[str, Any]:
        """Return the aspects' results, which only the last task of a plan reports."""
        if not self._is_last_task:
            return {}
        return self._early_results or self._results(cluster, guest, settled)

    def _outcome(
        self,
        cluster: Cluster,
        planned: _Planned,
        changes: list[Change],
        results: dict[str, Any],
        current: Guest | None,
        final: Guest | None,
    ) -> Outcome:
        """Build the outcome. The next task will meet the guest as `current`, and the plan leaves it as `final`."""
        plan, target = planned.plan, self.target
        if self._is_last_task and final and final.waiting and not self.declaration.audit:
            self._warnings.append(_still_waiting(final))
        original = planned.found or plan.guest
        handle = self._handle(cluster, plan, original, current)
        subject = f"{handle.type or 'guest'} {target.name or (original and original.name) or target.vmid}"
        is_only_requested = planned.start is None and bool(plan.warnings)  # see _plan_without_guest
        changed = self.has_written if self._mode.writes else bool(plan.steps) or is_only_requested
        pending = self._pending(final) if final else []
        return Outcome(plan, subject, handle, changed, changes, pending, self.warnings, results)

    def _pending(self, guest: Guest) -> list[str]:
        return [*guest.waiting, *([BUILD] if self.declaration.spec(Build).is_outdated(guest) else [])]

    def _find_and_plan(self, cluster: Cluster) -> _Planned:
        target, declaration = self.target, self.declaration
        cluster.guests.expects_missing |= bool(self._reviewed and not self._reviewed.exists)
        found = locate(cluster, target, declaration, self._mode.check, self._mode.writes)
        self.found, self._absent = found, found is None
        cluster.guests.expects_missing &= not self._mode.writes
        # A later task of a plan that finds the guest gone must not create it again.
        may_create = declaration.may_create and not (self._reviewed and self._reviewed.exists)
        guest = found or (
            guest_to_create(target.type, target.vmid, target.name) if may_create and target.type else None
        )
        if guest is None or guest.lock in CREATION_LOCKS:
            return _Planned(self._plan_without_guest(guest))
        return _Planned(self._plan(cluster, guest), found, guest)

    def _plan(self, cluster: Cluster, guest: Guest) -> Plan:
        plan = plan_guest(guest, self.declaration, cluster, self._intent(guest), Past.of(self._reviewed, self.journal))
        _refuse_oversized(plan)
        return self._up_to_own_stage(plan if cluster.client.is_root else self._enforce_root_only(plan))

    def _up_to_own_stage(self, plan: Plan) -> Plan:
        """Return the plan up to the first step of a later stage than this task's, unless that completes another."""
        if self._until is None:
            return plan
        names = [stage.name for stage in self.declaration.stages]
        due = names[: names.index(self._until) + 1]
        steps = takewhile(lambda step: step.stage in due or step.completes is not None, plan.steps)
        return replace(plan, steps=tuple(steps))

    def _intent(self, guest: Guest) -> Intent:
        return replace(
            self.target.handle.intent, is_new=not guest.exists or bool(self._reviewed and self._reviewed.is_new)
        )

    def _plan_without_guest(self, unfinished: Guest | None) -> Plan:
        """Return a plan of the requested values for a missing or unfinished guest, or raise Refusal."""
        declaration = self.declaration
        if unfinished:
            warning = f"{unfinished} is still being created, so these are the requested values, not a plan."
        elif declaration.absent:
            return Plan()
        elif self._mode.follows_plan and self._mode.writes:
            raise Refusal("does not exist: someone has destroyed the guest since the plan was made. Run again.")
        elif declaration.whole:
            raise Refusal(
                "does not exist. To have it created, declare clone or create. If it was lost, run the playbook "
                "steady.proxmox.restore."
            )
        elif not self._mode.check:
            raise Refusal("does not exist, or this login cannot see it. Check its name or vmid, or clone it first.")
        else:
            warning = (
                f"{self.target} does not exist yet, so these are the requested values, not a plan. For the real plan, "
                "register the task that creates it, and pass its result's guest to this task as guest."
            )
        return Plan(changes=tuple(declaration.requested()), warnings=(warning,))

    def _enforce_root_only(self, plan: Plan) -> Plan:
        """Refuse work that only root@pam may do. In check mode, return the plan with a warning instead."""
        found = (step.operation.root_only(step.before) for step in plan.steps)
        reasons = "; ".join(dict.fromkeys(filter(None, found)))
        if not reasons:
            return plan
        message = f"Proxmox lets only root@pam with its password set {reasons}. {ROOT_LOGIN}"
        if not self._mode.check:
            raise Refusal(f"{message} Nothing was changed.")
        return replace(plan, warnings=(*plan.warnings, f"{self.target}: a real run needs another login. {message}"))

    def _apply(self, cluster: Cluster, guest: Guest, plan: Plan) -> Guest | None:
        chosen = plan.intent  # Every later plan keeps to the first one's choices.
        intent = replace(
            self._intent(guest), volumes_on=chosen.volumes_on, node=chosen.node, addresses=chosen.addresses
        )

        def planner(found: Guest) -> Plan:
            past = Past.of(applier.reviewed, self.journal)
            return self._up_to_own_stage(plan_guest(found, self.declaration, cluster, intent, past))

        def check_namesake(namesake: Guest) -> None:
            refuse_unrelated_namesake(cluster, namesake, self.declaration)
            refuse_unapproved(namesake, applier.reviewed.approval)

        def gather_results() -> None:
            self._early_results = self._early_results or self._results(cluster, applier.guest, settled=True)

        self._tracker = Tracker(cluster, guest, self.declaration.new_name)
        self._applier = applier = Applier(
            self._tracker,
            planner,
            self._reviewed or ReviewedPlan.of(plan),
            self._journal,
            check_namesake,
            gather_results,
        )
        try:
            applier.converge(plan)
        finally:
            self._reviewed = applier.reviewed
        return applier.guest

    def _warn_of_unplanned(self, changes: list[Change]) -> None:
        unplanned = self._reviewed.unforeseen(changes) if self._reviewed else []
        if unplanned:
            self._warnings.append(
                f"{self.target} changed after the plan was made, so the run also did what the plan did not show: "
                f"{'; '.join(map(str, unplanned))}."
            )

    def _results(self, cluster: Cluster, guest: Guest | None, settled: bool) -> dict[str, Any]:
        declaration = self.declaration
        parts = (
            [aspect.results(declaration, cluster, guest, settled) for aspect in declaration.aspects] if guest else []
        )
        self._warnings += [warning for part in parts for warning in part.get("warnings", ())]
        return {key: value for part in parts for key, value in part.items() if key != "warnings"}

    def _handle(self, cluster: Cluster, plan: Plan, original: Guest | None, current: Guest | None) -> Handle:
        """Return the handle for the next task. `original` names a guest that is gone, or not created yet."""
        target, known = self.target, current or original
        guest_type = known.type if known else target.type
        handle = Handle(
            type=guest_type.name if guest_type else None,
            vmid=known.vmid if known else target.vmid,
            name=current.name if current else target.name or (original.name if original else None),
            node=known.node if known else target.node,
            cluster=cluster.client.connection.address,
            stale=current.stale if current else (),
            intent=replace(plan.intent, source_state={}),  # The reviewed plan has the source's state.
            by_name=target.handle.by_name or not target.vmid,
            planned_name=plan.guest.name if plan.guest else None,
            fingerprint=plan.fingerprint,
        )
        if self._mode.check and (plan.steps or target.handle.predicted or target.handle.predicted_gone):
            predicted = replace(current, started=False) if current else None
            handle = replace(handle, predicted=predicted, predicted_gone=current is None)
        if not self._is_last_task:
            started = bool(current and current.started)
            handle = replace(handle, started=started, reviewed=self._reviewed, journal=tuple(self.journal.entries))
        if self._mode.plans_only:
            addresses = {str(address): address.key for address in introduced(plan.before, plan.guest)}
            handle = replace(handle, reviewed=ReviewedPlan.of(plan), new_addresses=addresses)
        return handle


def _still_waiting(guest: Guest) -> str:
    keys = listed(guest.waiting)
    return f"{guest}: {keys} will take effect only after a restart. To have that done, set restart: if_pending."


def _refuse_oversized(plan: Plan) -> None:
    for step in plan.steps:
        params = step.operation.request(step.before).params
        size = len(urlencode(params))
        if size > _LARGEST_BODY:
            longest = max(params, key=lambda name: len(str(params[name])))
            raise Refusal(
                f"one request would have {size // 1024} KiB, and Proxmox takes 512 KiB. "
                f"Declare fewer or shorter values; the longest is {longest}."
            )
