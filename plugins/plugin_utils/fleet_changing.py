"""The task that precedes the role in a playbook that changes guests."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

from ..module_utils._ansible.fleet_job import FLEET
from ..module_utils._engine.fleet import batches, read_serial, serial_refusal
from ..module_utils._engine.handle import STEP, read_handle
from ..module_utils._model.errors import Refusal, about
from ..module_utils._model.harm import Damage
from ..module_utils._model.values import FLAG, is_blank
from .fleet_action import FleetAction
from .fleet_emptying import refuse_emptying, show_emptied
from .fleet_hosts import Host
from .fleet_planner import Fleet
from .fleet_sources import tie_to_sources
from .plan_report import plan_report
from .plan_views import as_text
from .role_steps import add_tasks
from .saved_plan import Data, chosen_nodes, hold_to, read_approved
from .variable_slips import heeding_slips


class ChangingAction(FleetAction):
    host_settings: tuple[str, ...] = ("guest_serial", "guest_plan_file", "guest_approved_only")
    _approved_as_new: Collection[str] = ()

    def work(self) -> dict[str, Any]:
        return self.prepare(self.read_selected("nothing was changed"))

    def prepare(self, fleet: Fleet) -> dict[str, Any]:
        approved = self.approved_plan(fleet)
        entries = approved["guests"] if approved else {}
        self._approved_as_new = {name for name, entry in entries.items() if entry["action"] == "create"}
        serial = self.plan(fleet)
        self.heed(approved, fleet)
        self.say(as_text(plan_report(fleet), with_diffs=False))
        due = {host.name for host in fleet.hosts if self.has_work(host)}
        for host in fleet.hosts:
            if host.name in due and "work" in host.result:
                add_tasks(host.result, self.check_mode)
        return self.hand_on(fleet, batches([host.name for host in fleet.hosts], due, serial, fleet.depth), bool(serial))

    def heed(self, approved: Data | None, fleet: Fleet) -> None:
        if approved:
            # Not for guest_approved: the inventory of a job's slice lacks the hosts of the others.
            hold_to(approved, fleet, self.variables["groups"]["all"] if self.plan_file(fleet) else None)

    def approved_plan(self, fleet: Fleet) -> Data | None:
        approved = read_approved(self.plan_file(fleet), self.variables, self.setting)
        if not approved and self.is_on("guest_approved_only", fleet):
            raise Refusal(
                "guest_approved_only is set, but neither guest_approved nor guest_plan_file holds a plan. Nothing was "
                "changed. In a workflow, an earlier job must run the playbook plan."
            )
        fleet.kept_nodes = chosen_nodes(approved)
        return approved

    def plan_file(self, fleet: Fleet) -> object:
        """A task for all hosts has the variables of the first, which must not leave the others unbound."""
        path = self.setting("guest_plan_file")
        given = (host.settings.get("guest_plan_file") for host in fleet.hosts if not host.error)
        if any(not is_blank(each) and each != path for each in given):
            raise Refusal(
                "guest_plan_file differs between hosts, but a plan is for the whole run. Give it as an extra var, "
                "as in -e guest_plan_file=plan.json. Nothing was changed."
            )
        return path

    def is_on(self, variable: str, fleet: Fleet) -> bool:
        """For a guard of the whole run, which any of its hosts can ask for."""
        given = [self.setting(variable), *(host.settings.get(variable) for host in fleet.hosts)]
        with about(variable):
            return "1" in [FLAG.read(each) for each in given if not is_blank(each)]

    def serial(self, fleet: Fleet) -> list[str]:
        """The sizes of the batches, if the run is a rolling one."""
        serial = read_serial(self.play_setting("guest_serial"))
        if any(read_serial(host.settings.get("guest_serial")) != serial for host in fleet.hosts if not host.error):
            raise serial_refusal()
        return serial

    def plan(self, fleet: Fleet) -> list[str]:
        """Returns the `serial` that it has planned for."""
        serial = self.serial(fleet)
        fleet.plan(self._plan_rolling if serial else self.plan_host, self.say)
        refuse_emptying(fleet)
        tie_to_sources(fleet)
        show_emptied(fleet)
        return serial

    def plan_host(self, host: Host, asked: Mapping[str, Any], **added: Any) -> dict[str, Any]:
        if host.options.get("safeguard") and not self.keeps_safeguard(host):
            added["safeguard"] = False
        result = self.call_for_fleet("guest_plan", {**host.options, **added, "guest": {STEP: FLEET, **asked}})
        if "work" in result:
            result["work"]["options"] = added  # the role's variables do not have them
        return heeding_slips(result, host.slips, host.name)

    def keeps_safeguard(self, host: Host) -> bool:
        """A guest that a cut run has begun to make is finished as it was approved, and a new guest has none."""
        return host.name not in self._approved_as_new

    def _plan_rolling(self, host: Host, asked: Mapping[str, Any]) -> dict[str, Any]:
        """A guest is waited for even if it needs no change, so that a second run cannot roll past the one that stopped
        the first. One that cannot report an address is refused only if it would be restarted.
        """
        if "wait_for_ip" in host.options:
            return self.plan_host(host, asked)
        waiting = self.plan_host(host, asked, wait_for_ip=True)
        if not waiting.get("failed"):
            return waiting
        result = self.plan_host(host, asked)
        shown = read_handle(result.get("guest")).shown
        return waiting if shown and any(harm.damage is Damage.RESTART for harm in shown.harms) else result

    def has_work(self, host: Host) -> bool:
        result = host.result
        if result.get("fleet", {}).get("awaited") and not self.check_mode:
            result["work"]["steps"]["state"] = True
            return True
        return bool(result.get("changed") or result.get("failed") or host.has_result)
