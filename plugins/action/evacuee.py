# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Private to the playbook evacuate: moves one host's guest as planned, and keeps the outcome for the last report."""

from __future__ import annotations

from typing import Any

from ..module_utils._ansible.evacuation_job import EVACUATE
from ..module_utils._engine.handle import STEP, read_handle
from ..module_utils._model.errors import listed
from ..module_utils._model.harm import Damage
from ..plugin_utils.evacuation_planner import move_options
from ..plugin_utils.fleet_hosts import read_host
from ..plugin_utils.fleet_store import place_of, store_result, stored_result
from ..plugin_utils.module_action import ModuleAction


class ActionModule(ModuleAction):
    module = "guest"

    def act(self, variables: dict[str, Any]) -> dict[str, Any]:
        plans, name = place_of(variables)
        plan = stored_result(plans, name)
        failed = [each for each in plan.get("needs", ()) if stored_result(plans, each)["failed"]]
        if failed:
            cause = stored_result(plans, failed[0]).get("stopped_by") or failed
            message = f"not tried, as {listed(cause)} failed before it. Mend that, and run again."
            store_result(plans, name, {"failed": True, "changed": False, "msg": message, "stopped_by": cause})
            return {"changed": False, "skipped": True, "skip_reason": message}
        with self.declared(variables) as declared:
            result = plan if self.check_mode else self._move(name, plan, self.without_blank_extra_vars(declared))
        store_result(plans, name, {"failed": False, **result, "warnings": []})
        result.pop("diff", None)  # the plan has shown it
        return result

    def _move(self, name: str, plan: dict[str, Any], variables: dict[str, Any]) -> dict[str, Any]:
        host, fleet, shown = (
            read_host(self, name, variables, ()),
            variables["guest_fleet"],
            read_handle(plan["guest"]).shown,
        )
        if host.error:
            return {"failed": True, "changed": False, "msg": host.error}
        restarts = shown and any(harm.damage is Damage.RESTART for harm in shown.harms)
        own = {
            "guest": {**plan["guest"], STEP: EVACUATE, EVACUATE: {"node": str(fleet["node"])}},
            "wait_for_ip": host.options.get("wait_for_ip", bool(fleet["rolling"])) if restarts else False,
        }
        return self._call({**move_options(host), **own, "vmid": None, "name": None}, variables)
