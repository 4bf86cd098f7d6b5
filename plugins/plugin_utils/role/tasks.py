"""The role's tasks. Each reads the whole declaration, and hands the plan and its journal on to the next."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from ...module_utils._ansible.arguments import plain, secrets_in
from ...module_utils._ansible.definitions import MODULES
from ...module_utils._ansible.diff import diff_of, signed_lines
from ...module_utils._ansible.execute import Result
from ...module_utils._guest.handle import Handle, publish, read_handle
from ...module_utils._guest.plan import Intent
from ...module_utils._model.changes import Change
from ...module_utils._model.errors import Refusal
from ..fleet.approval.enforcing import hold_to
from ..fleet.approval.saved_plan import Data, chosen_addresses, chosen_nodes, new_hosts
from ..fleet.engine import GuestPlan, failure, in_role_words
from ..fleet.planning.planner import Fleet, plan_or_refusal
from ..reports.text import colored
from .objects import objects_refusal
from .pruning import guests_to_prune

STAGE_VARIABLE = "guest_step"  # marks a task as the role's, and names the stage that it carries out
PLAN = "plan"

RunModule = Callable[[str, Mapping[str, Any]], Result]

_LAST_STAGES = ("finish", "destroy")  # these go to the end of the plan
_TASK_ONLY_KEYS = ("invocation", "warnings", "exception", "diff", "step")


def plan(fleet: Fleet, run: RunModule, approved: Data | None, inventory: list[str] | None) -> Result:
    """Return the plan of the fleet's only host. With an approved plan, refuse a plan that differs from it."""
    (host,) = fleet.hosts
    added = {"safeguard": False} if host.name in new_hosts(approved) else {}
    kept = Intent(node=chosen_nodes(approved).get(host.name), addresses=chosen_addresses(approved).get(host.name, {}))
    chosen = {"guest": publish(Handle(intent=kept), ())} if kept != Intent() else {}
    found = in_role_words(run("guest_plan", {**host.options, **added, **chosen})) if host.is_readable else None
    host.plan = plan_or_refusal(host, GuestPlan(found, read_handle(found.get("guest"))) if found else None)
    if reason := objects_refusal(fleet):
        host.plan = GuestPlan.refused(reason)
    result = host.plan.result
    if host.plan.is_refused:
        return {**result, "stale": bool(approved)}
    if approved:
        try:
            hold_to(approved, fleet, inventory)
        except Refusal as refusal:
            return {**failure(str(refusal)), "stale": True}
        result["guest"]["handle"] = _published(host.plan.handle, host.options)["handle"]
    to_prune = guests_to_prune(approved, fleet) if approved else {}
    result["work"].update(planned_at=time.monotonic(), is_approved=bool(approved), options=added, to_prune=to_prune)
    if result["changes"]:  # Ansible's own diff would list all old values, and then all new ones
        subject, lines = result["diff"]["after_header"], signed_lines([Change(**each) for each in result["changes"]])
        result["diff"] = {
            "prepared": "\n".join(map(colored, [f"--- before: {subject}", f"+++ after: {subject}", *lines]))
        }
    return result


def run_stage(stage: str, variables: Mapping[str, Any], options: Mapping[str, Any], run: RunModule | None) -> Result:
    """Carry out the plan up to the end of the stage, and return the task's result.

    Its key `step` says which plan and stage it is for. In check mode `run` is None, and nothing is carried out.
    """
    work, earlier = plain(variables["guest_result"]["work"]), _task_results(variables)
    if any(each.get("failed") for each in earlier):  # the role gets past one of its own tasks only under ignore_errors
        return {"changed": False, "skipped": True, "skip_reason": "An earlier step has failed."}
    result: Result = {"changed": stage != "finish"}
    if run:
        options = {**options, **work["options"], "vmid": None, "name": None}
        latest = read_handle(plain((earlier[-1] if earlier else variables["guest_result"])["guest"]))
        handle = replace(latest, until=None if stage in _LAST_STAGES else stage)
        result = in_role_words(run("guest", {**options, "guest": _published(handle, options)}))
        result.pop("work", None)
    return {**result, "step": {"plan": work["planned_at"], "number": len(earlier), "stage": stage, "ran": bool(run)}}


def role_result(variables: Mapping[str, Any]) -> Result:
    """Return what the role's tasks have done, or in check mode would do, as the value of guest_result."""
    planned, results = plain(variables["guest_result"]), _task_results(variables)
    whole = {**planned, "changed": False, "changes": []}
    for each in results:
        whole = {**whole, **each, "changed": whole["changed"] or each["changed"]} if each["step"]["ran"] else planned
    has_ended = bool(results) and results[-1]["step"]["stage"] in _LAST_STAGES
    guest = whole["guest"]
    return {
        **{key: value for key, value in whole.items() if key not in _TASK_ONLY_KEYS},
        "failed": bool(whole.get("failed") or not has_ended),
        "diff": diff_of(f"{guest['type']} {guest['name']}", [Change(**each) for each in whole["changes"]]),
        "work": {**planned["work"], "is_over": True},
    }


def has_work_ahead(result: Mapping[str, Any]) -> bool:
    """Return whether a host's guest_result is a plan with work that the role has yet to carry out."""
    work = result.get("work", {})
    return any(work.get("steps", {}).values()) and not work.get("is_over")


def _task_results(variables: Mapping[str, Any]) -> list[Result]:
    """Return, in order, the tasks' registered results for the plan in guest_result, not for an earlier plan."""
    planned_at = variables["guest_result"]["work"]["planned_at"]
    results = [variables[name] for name in variables if name.startswith(f"{STAGE_VARIABLE}_")]
    own = [each for each in results if isinstance(each, Mapping) and each.get("step", {}).get("plan") == planned_at]
    return plain(sorted(own, key=lambda each: each["step"]["number"]))


def _published(handle: Handle, options: Mapping[str, Any]) -> Result:
    return publish(handle, secrets_in(options, MODULES["guest"].spec))
