"""One task's work on one guest: find, read, plan, (check mode stops here), apply, verify."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Any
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

_LARGEST_BODY = 512 * 1024 - 64  # less the digest


@dataclass(frozen=True)
class Mode:
    check: bool = False
    plans_only: bool = False  # guest_plan, which never writes, and whose plan later tasks carry out
    bound: bool = False  # carries out the plan in its handle, and is held to that

    @property
    def writes(self) -> bool:
        return not (self.check or self.plans_only)


@dataclass(frozen=True)
class Outcome:
    plan: Plan
    subject: str
    handle: Handle
    changed: bool
    changes: list[Change]
    pending: list[str]
    warnings: list[str]
    results: Mapping[str, Any] = field(default_factory=dict)  # the aspects' own


class Run:
    def __init__(self, target: Target, declaration: Declaration, mode: Mode) -> None:
        self.target, self.declaration = target, declaration
        self._mode = mode if target.handle.reviewed else replace(mode, bound=False)
        self._earlier = target.handle.journal if self._mode.bound else ()
        self._journal = Journal()
        self._reviewed = target.handle.reviewed if self._mode.bound else None
        self._warnings: list[str] = []
        self._applier: Applier | None = None
        self._tracker: Tracker | None = None
        self._settled: dict[str, Any] | None = None
        self._absent = False
        # A task of the role stops after its stage. The last one goes to the end, and reports for all.
        self._until = target.handle.until if self._mode.bound else None
        self.found: Guest | None = None  # as it was before any write, even if its plan is refused
        self.waits_for_results = True  # for what a guest that is as declared has yet to report
        self.recovery = ""  # what the aspects did about a failure

    @property
    def is_missing(self) -> bool:
        """Whether the guest was seen not to exist, and no work on it has begun."""
        return self._absent and self._applier is None

    @property
    def journal(self) -> Journal:
        """With what earlier tasks did for the same plan."""
        return Journal([*self._earlier, *self._journal.entries])

    @property
    def warnings(self) -> list[str]:
        return [*self._warnings, *(self._applier.warnings if self._applier else ())]

    @property
    def changes_made(self) -> list[Change]:
        return self.journal.changes(self._reviewed or ReviewedPlan())

    @property
    def has_written(self) -> bool:
        return bool(self._journal.entries)

    @property
    def harms_to_come(self) -> tuple[Harm, ...]:
        """Return the harm that was shown and has not been done."""
        return self._reviewed.harms if self._reviewed else ()

    def execute(self, cluster: Cluster) -> Outcome:
        try:
            return self._go(cluster)
        except Failure:
            if self._mode.writes and self._reviewed:
                self._recover(cluster, self._reviewed)
            raise

    def _recover(self, cluster: Cluster, reviewed: ReviewedPlan) -> None:
        target, declaration = self.target, self.declaration
        if self._tracker is None and target.type:  # a task of a chain, which failed before it had a plan
            named = Guest(target.type, target.vmid, target.node or "", {target.type.name_key: target.name or ""})
            self._tracker = Tracker(cluster, named, declaration.new_name)
        if self._tracker:
            failed = self._applier.failed if self._applier else None
            aftermath = Aftermath(self._tracker, declaration, reviewed, self.journal, failed)
            self.recovery = " ".join(filter(None, (aspect.recover(aftermath) for aspect in declaration.aspects)))
            self._journal.entries += aftermath.own.entries
            self._warnings += aftermath.warnings

    def _go(self, cluster: Cluster) -> Outcome:
        mode, is_last = self._mode, self._until is None
        found, guest, plan = cluster.retry_if_moved(lambda: self._find_and_plan(cluster))
        if not (mode.plans_only or mode.bound):
            reserve_addresses(cluster, self.target, plan)
        self._warnings += plan.warnings
        now, changes = plan.guest if mode.check else found, list(plan.changes)
        if mode.writes:
            now = self._apply(cluster, guest, plan) if guest and plan.steps else found
            changes = self.changes_made if is_last else self._journal.changes(ReviewedPlan())
        after, results = plan.guest if mode.plans_only else now, {}
        if is_last:
            if mode.writes and self._reviewed:
                self._warn_of_unplanned(self._reviewed, changes)
            settled = self.waits_for_results and not mode.check and (mode.writes or not plan.steps)
            results = self._settled or self._results(cluster, now, settled)
            if after and after.waiting and not self.declaration.audit:
                self._warnings.append(_still_waiting(after))
        was = found or plan.guest
        handle = self._handle(cluster, plan, was, now)
        subject = f"{handle.type or 'guest'} {self.target.name or (was and was.name) or self.target.vmid}"
        changed = self.has_written if mode.writes else bool(plan.steps or (guest is None and plan.warnings))
        pending = self._pending(after) if after else []
        return Outcome(plan, subject, handle, changed, changes, pending, self.warnings, results)

    def _pending(self, guest: Guest) -> list[str]:
        return [*guest.waiting, *([BUILD] if self.declaration.spec(Build).is_outdated(guest) else [])]

    def _find_and_plan(self, cluster: Cluster) -> tuple[Guest | None, Guest | None, Plan]:
        """The guest that was found, the one that was planned for, and the plan."""
        target, declaration = self.target, self.declaration
        cluster.guests.expects_missing |= bool(self._reviewed and not self._reviewed.exists)
        found = locate(cluster, target, declaration, self._mode.check, self._mode.writes)
        self.found, self._absent = found, found is None
        cluster.guests.expects_missing &= not self._mode.writes
        # A later task of a plan that finds the guest gone must not make it anew.
        may_create = declaration.may_create and not (self._reviewed and self._reviewed.exists)
        guest = found or (
            guest_to_create(target.type, target.vmid, target.name) if may_create and target.type else None
        )
        if guest is None or guest.lock in CREATION_LOCKS:
            return None, None, self._plan_without_guest(guest)
        return found, guest, self._plan(cluster, guest)

    def _plan(self, cluster: Cluster, guest: Guest) -> Plan:
        plan = plan_guest(guest, self.declaration, cluster, self._intent(guest), Past.of(self._reviewed, self.journal))
        _refuse_oversized(plan)
        return self._part_to_do(self._enforce_root_only(plan, cluster.client.is_root))

    def _part_to_do(self, plan: Plan) -> Plan:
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
        declaration = self.declaration
        if unfinished:
            warning = f"{unfinished} is still being made, so these are the requested values, not a plan."
        elif declaration.absent:
            return Plan()
        elif self._mode.bound and self._mode.writes:
            raise Refusal("does not exist: someone has destroyed the guest since the plan was made. Run again.")
        elif declaration.whole:
            raise Refusal(
                "does not exist. To have it made, declare clone or create. If it was lost, run the playbook "
                "steady.proxmox.restore."
            )
        elif not self._mode.check:
            raise Refusal("does not exist, or this login cannot see it. Check its name or vmid, or clone it first.")
        else:
            warning = (
                f"{self.target} does not exist yet, so these are the requested values, not a plan. For the real plan, "
                "register the task that makes it, and pass its result's guest to this task as guest."
            )
        return Plan(changes=tuple(declaration.requested()), warnings=(warning,))

    def _enforce_root_only(self, plan: Plan, is_root: bool) -> Plan:
        reasons = (
            ""
            if is_root
            else "; ".join(filter(None, dict.fromkeys(s.operation.root_only(s.before) for s in plan.steps)))
        )
        if not reasons:
            return plan
        message = f"Proxmox lets only root@pam with its password set {reasons}. {ROOT_LOGIN}"
        if not self._mode.check:
            raise Refusal(f"{message} Nothing was changed.")
        return replace(plan, warnings=(*plan.warnings, f"{self.target}: a real run needs another login. {message}"))

    def _apply(self, cluster: Cluster, guest: Guest, plan: Plan) -> Guest | None:
        intent = replace(self._intent(guest), volumes_on=plan.intent.volumes_on, node=plan.intent.node)
        intent = replace(intent, addresses=plan.intent.addresses)

        def planner(found: Guest) -> Plan:
            past = Past.of(applier.reviewed, self.journal)
            return self._part_to_do(plan_guest(found, self.declaration, cluster, intent, past))

        def check_namesake(namesake: Guest) -> None:
            refuse_unrelated_namesake(cluster, namesake, self.declaration)
            refuse_unapproved(namesake, applier.reviewed.approval)

        def conclude() -> None:
            self._settled = self._settled or self._results(cluster, applier.guest, settled=True)

        self._tracker = Tracker(cluster, guest, self.declaration.new_name)
        self._applier = applier = Applier(
            self._tracker, planner, self._reviewed or ReviewedPlan.of(plan), self._journal, check_namesake, conclude
        )
        try:
            applier.converge(plan)
        finally:
            self._reviewed = applier.reviewed
        return applier.guest

    def _warn_of_unplanned(self, reviewed: ReviewedPlan, changes: list[Change]) -> None:
        unplanned = reviewed.unforeseen(changes)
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

    def _handle(self, cluster: Cluster, plan: Plan, was: Guest | None, now: Guest | None) -> Handle:
        """`now` is the guest as the next task will meet it, and `was` names one that is gone or not made yet."""
        target, mode, known = self.target, self._mode, now or was
        predicts = mode.check and bool(plan.steps or target.handle.predicted or target.handle.predicted_gone)
        guest_type = known.type if known else target.type
        goes_on = self._until is not None
        return Handle(
            guest_type.name if guest_type else None,
            known.vmid if known else target.vmid,
            known.name if now and known else target.name or (known.name if known else None),
            known.node if known else target.node,
            cluster.client.connection.address,
            now.stale if now else (),
            bool(now and now.started and goes_on),
            replace(plan.intent, source_state={}),  # the shown plan has it
            replace(now, started=False) if now and predicts else None,
            predicted_gone=predicts and now is None,
            by_name=target.handle.by_name or not target.vmid,
            planned_name=plan.guest.name if plan.guest else None,
            fingerprint=plan.fingerprint,
            new_addresses={str(each): each.key for each in introduced(plan.before, plan.guest) if mode.plans_only},
            reviewed=ReviewedPlan.of(plan) if mode.plans_only else self._reviewed if goes_on else None,
            journal=tuple(self.journal.entries) if goes_on else (),
        )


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
