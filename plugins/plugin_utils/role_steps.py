"""How the tasks of the role hand the plan on, from `guest_plan` through each step to the last one."""

from __future__ import annotations

import time
from collections.abc import Mapping
from typing import Any

from ..module_utils._ansible.arguments import plain
from ..module_utils._ansible.jobs import JOBS
from ..module_utils._aspects.order import STAGES
from ..module_utils._engine.handle import STEP, read_handle
from .due_steps import note_due
from .fleet_sources import failure_of_source
from .fleet_store import place_of, store_result, stored_result

STEP_VARIABLE = "guest_step"  # marks a task as the role's, and names its step
PLAN, FINISH = "plan", "finish"
_ORDER = [*dict.fromkeys(stage.name for stage in STAGES), FINISH]
_LAST = (FINISH, *(stage.name for stage in STAGES if stage.absent))  # these return the role's result too
_COMMON = ("clone", "disks", "config", "state", FINISH)  # the role includes the steps between these only if needed
_OF_ONE_TASK = ("invocation", "warnings", "exception", "skipped", "skip_reason")


class RoleStep:
    """Each step registers `guest_step_NAME`. Only those that the plan called for are of this use of the role."""

    def __init__(self, name: str, variables: Mapping[str, Any]) -> None:
        self._name = name
        self._results: list[dict[str, Any]] = []
        # Under a playbook that has planned all hosts in one task.
        self._place = place_of(variables) if variables.get("guest_from_fleet") else None
        self.plan_of_fleet = stored_result(*self._place) if self._place and name == PLAN else {}
        if name in _ORDER:
            plan = stored_result(*self._place) if self._place else plain(variables["guest_result"])
            due = [each for each in _ORDER[: _ORDER.index(name)] if plan["work"]["steps"].get(each)]
            self._results = [plan, *(plain(variables.get(f"{STEP_VARIABLE}_{each}", {})) for each in due)]
            self._results += filter(None, [_obstacle(self._place, plan)] if self._place else [])

    @property
    def earlier_failure(self) -> Mapping[str, Any] | None:
        """The role only gets past one of its own under `ignore_errors`."""
        return next((result for result in self._results if result.get("failed")), None)

    def given_up(self) -> dict[str, Any]:
        failure = self.earlier_failure or {}
        if self._name not in _LAST:
            return {"changed": False, "skipped": True, "skip_reason": "An earlier step has failed."}
        return self._with_whole({"failed": True, "changed": False, "msg": failure.get("msg")})

    def arguments(self, module: str, options: Mapping[str, Any]) -> dict[str, Any]:
        """After the plan, its result says which guest is meant."""
        handles = [result["guest"] for result in self._results if "guest" in result]
        if not handles:
            return dict(options)
        added = {
            name: value
            for name, value in self._results[0]["work"].get("options", {}).items()
            if name in JOBS[module].spec
        }
        return {**options, **added, "vmid": None, "name": None, "guest": {**handles[-1], STEP: self._name}}

    def finished(self, result: dict[str, Any], check_mode: bool) -> dict[str, Any]:
        if self._name in _LAST:
            return self._with_whole(result)
        if self._name == PLAN and "work" in result:
            add_tasks(result, check_mode)
            result["work"]["planned_at"] = time.monotonic()
        return result

    def _with_whole(self, result: dict[str, Any]) -> dict[str, Any]:
        """Not registered as it is, because Ansible would print its diff a second time."""
        plan, *steps = [*self._results, result]
        whole = {key: value for each in (plan, *steps) for key, value in each.items() if key not in _OF_ONE_TASK}
        outcome = {"changed": any(step.get("changed") for step in steps), "failed": bool(result.get("failed"))}
        if outcome["failed"]:  # only what was carried out
            whole["changes"] = next(
                (step["changes"] for step in reversed(steps) if step.get("failed") and "changes" in step), []
            )
        whole.update(outcome, work={**plan["work"], "done": True})
        if self._place:
            store_result(*self._place, plain(whole))
        return {**result, "whole": whole}


def _obstacle(place: tuple[str, str], plan: Mapping[str, Any]) -> dict[str, Any] | None:
    if plan["work"].get("done"):  # its result binds no step any more
        return {"failed": True, "changed": False, "msg": "This plan has been carried out. Run the playbook again."}
    return failure_of_source(*place, plan)


def add_tasks(plan: dict[str, Any], check_mode: bool) -> None:
    """After the masking of secrets, which could spoil a file's name.

    Check mode is decided here, as `ansible_check_mode` knows nothing of the keyword check_mode.
    """
    work = plan["work"]
    work.update(tasks="" if check_mode else _tasks(plan), before=_work_before(work["steps"]))
    if work["tasks"]:
        note_due(work)


def _tasks(plan: Mapping[str, Any]) -> str:
    """The role's file for the plan, if any."""
    steps = plan["work"]["steps"]
    if not any(steps.values()):
        return ""
    if any(steps[stage.name] for stage in STAGES if stage.absent):
        return "destroy.yml"
    return "container.yml" if read_handle(plan["guest"]).type == "ct" else "vm.yml"


def _work_before(steps: Mapping[str, bool]) -> dict[str, bool]:
    """For each common step, whether any is due between the common step before it and itself."""
    return {
        step: any(map(steps.get, _ORDER[_ORDER.index(earlier) + 1 : _ORDER.index(step)]))
        for earlier, step in zip(_COMMON, _COMMON[1:])
    }
