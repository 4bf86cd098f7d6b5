"""Find, read, plan, (check mode stops here), apply, verify, report: every module but guest_info."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import asdict, replace
from functools import partial
from typing import Any
from urllib.parse import urlencode

from .._ansible.diff import diff_of
from .._api.guests import BEING_MADE
from .._api.vmids import free_vmid
from .._aspects.power.addresses import await_addresses, known_addresses
from .._model.errors import Refusal
from .._model.guest import Guest
from .._model.guest_types import VM, GuestType
from .._model.values import ABSENT
from .._model.wish import Wish, read_wish
from .advice import ROOT_LOGIN
from .apply import Applier
from .cluster import Cluster
from .handle import Handle, publish
from .locate import locate, read_target
from .plan import Plan
from .planner import STAGES, plan_guest, unborn
from .requested import requested_changes

_LARGEST_BODY = 512 * 1024 - 64  # less the digest


class Pipeline:
    """`declaration` has the shape of guest_plan's options, and `whole` is true for that module alone."""

    def __init__(
        self, guest_type: GuestType | None, declaration: Mapping[str, Any], whole: bool, check_mode: bool
    ) -> None:
        self.target = read_target(guest_type, declaration)
        self._declaration = declaration
        self._whole = whole
        self._check_mode = check_mode
        self._writes = not (check_mode or whole)
        self._applier: Applier | None = None
        self._absent = False

    def run(self, cluster: Cluster, secrets: Collection[str]) -> dict[str, Any]:
        wish = read_wish(self.target.type, self._declaration, self._whole)

        def find_and_plan() -> tuple[Guest | None, Guest | None, Plan]:
            found = locate(cluster, self.target, wish, self._check_mode, self._writes)
            self._absent = found is None
            guest = found or self._to_be_made(cluster, wish)
            if guest is None or guest.lock in BEING_MADE:
                return None, None, self._plan_without_guest(guest, wish)
            plan = plan_guest(guest, wish, cluster, self.target.handle.intent)
            return found, guest, self._heed_root_only(plan, cluster.client.is_root)

        found, guest, plan = cluster.following(find_and_plan)
        if guest is None:
            return {**self._report(cluster, plan, None, None, secrets), **self._work(plan, wish)}
        _refuse_oversized(plan)
        now = plan.guest if self._check_mode else found
        if self._writes and plan.steps:
            intent = replace(self.target.handle.intent, volumes_on=plan.intent.volumes_on)
            planner = partial(plan_guest, wish=wish, facts=cluster, intent=intent)
            plan, now = self._apply(Applier(cluster, wish, guest, planner), plan)
        result = {**self._report(cluster, plan, found or plan.guest, now, secrets), **self._work(plan, wish)}
        if wish.state.wait_for_ip and now:
            settled = not self._check_mode and (self._writes or not plan.steps)
            result["addresses"] = (await_addresses if settled else known_addresses)(cluster, now)
        return result

    @property
    def is_missing(self) -> bool:
        """Whether the guest was seen not to exist, and no work on it has begun."""
        return self._absent and self._applier is None

    def progress_made(self) -> tuple[list[str], list[str]]:
        """The steps done so far, and their warnings."""
        return ([step.says for step in self._applier.done], self._applier.warnings) if self._applier else ([], [])

    def _to_be_made(self, cluster: Cluster, wish: Wish) -> Guest | None:
        target = self.target
        if not wish.origin or not target.type:
            return None
        if wish.origin.vmid_range and not target.vmid and not self._writes:
            free_vmid(cluster.client, cluster.listings, wish.origin.vmid_range)  # a full range is refused now
        return unborn(target.type, target.vmid, target.name)

    def _plan_without_guest(self, half_made: Guest | None, wish: Wish) -> Plan:
        if half_made:
            warning = f"{half_made} is still being made, so these are the requested values, not a plan."
        elif wish.state.name == ABSENT:
            return Plan(None)
        elif self._whole:
            raise Refusal("does not exist. To have it made, declare guest_clone or guest_create (clone or create).")
        elif not self._check_mode:
            raise Refusal("does not exist, or this login cannot see it. Check its name or vmid, or clone it first.")
        else:
            warning = (
                f"{self.target} does not exist yet, so these are the requested values, not a plan. For the real plan, "
                "register the task that makes it, and pass its result's guest to this task as guest."
            )
        return Plan(None, changes=requested_changes(self.target.type or VM, wish), warnings=(warning,))

    def _heed_root_only(self, plan: Plan, is_root: bool) -> Plan:
        reasons = "; ".join(dict.fromkeys(step.root_only for step in plan.steps if step.root_only))
        if is_root or not reasons:
            return plan
        message = f"Proxmox lets only root@pam with its password set {reasons}. {ROOT_LOGIN}"
        if not self._check_mode:
            raise Refusal(f"{message} Nothing was changed.")
        return replace(plan, warnings=(*plan.warnings, f"{self.target}: a real run needs another login. {message}"))

    def _apply(self, applier: Applier, plan: Plan) -> tuple[Plan, Guest | None]:
        self._applier = applier
        applier.converge(plan)
        planned = {change.key for change in plan.changes}
        added = {change.key: change for change in applier.later_changes if change.key not in planned}
        plan = replace(plan, changes=(*plan.changes, *added.values()), warnings=(*plan.warnings, *applier.warnings))
        now = applier.guest
        return plan, replace(now, stale=plan.guest.stale) if now and plan.guest else now

    def _report(
        self, cluster: Cluster, plan: Plan, was: Guest | None, now: Guest | None, secrets: Collection[str]
    ) -> dict[str, Any]:
        """`now` is the guest as the next task will meet it, and `was` names one that is gone or not made yet."""
        target, known = self.target, now or was
        predicts = self._check_mode and bool(plan.steps or target.handle.predicted or target.handle.predicted_gone)
        guest_type = known.type if known else target.type
        handle = Handle(
            guest_type.name if guest_type else None,
            known.vmid if known else target.vmid,
            known.name if now and known else target.name or (known.name if known else None),
            known.node if known else target.node,
            cluster.client.connection.address,
            now.stale if now else (),
            plan.intent,
            now if predicts else None,
            predicted_gone=predicts and now is None,
            by_name=target.handle.by_name or not target.vmid,
            planned_name=plan.guest.name if plan.guest else None,
            landmark=plan.landmark,
        )
        subject = f"{handle.type or 'guest'} {target.name or (was and was.name) or target.vmid}"
        after = plan.guest if self._whole else now
        return {
            "changed": bool(plan.steps or (known is None and plan.warnings)),
            "guest": publish(handle, secrets),
            "changes": [asdict(change) for change in plan.changes],
            "diff": diff_of(subject, plan.changes),
            "pending": after.waiting if after else [],
            "warnings": list(plan.warnings),
        }

    def _work(self, plan: Plan, wish: Wish) -> dict[str, dict[str, bool]]:
        """guest_plan's word to the role: booleans under fixed keys, which no masking of secrets can touch."""
        work = {stage: any(step.stage == stage for step in plan.steps) for stage in STAGES}
        # The power, what is really pending, and the addresses are known only at the end.
        watched = wish.state.name in ("started", "stopped") or wish.state.restart or wish.state.wait_for_ip
        work["state"] = work["state"] or (bool(plan.steps) and watched)
        return {"work": work} if self._whole else {}


def _refuse_oversized(plan: Plan) -> None:
    for step in plan.steps:
        size = len(urlencode(step.params))
        if size > _LARGEST_BODY:
            longest = max(step.params, key=lambda name: len(str(step.params[name])))
            raise Refusal(
                f"one request would have {size // 1024} KiB, and Proxmox takes 512 KiB. "
                f"Declare fewer or shorter values; the longest is {longest}."
            )
