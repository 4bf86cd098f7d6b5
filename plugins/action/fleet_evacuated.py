# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Private to the playbook evacuate: lists what is still on the node, and picks the hosts that fail for it."""

from __future__ import annotations

from typing import Any

from ..module_utils._ansible.arguments import plain
from ..plugin_utils.evacuation_report import as_data, as_text, staying
from ..plugin_utils.evacuation_source import find_source
from ..plugin_utils.fleet_action import FleetAction
from ..plugin_utils.fleet_store import stored_result


class ActionModule(FleetAction):
    def work(self) -> dict[str, Any]:
        run, fleet = plain(self.variables["guest_fleet"]), self.read_selected("nothing was moved")
        for host in fleet.hosts:
            host.result = stored_result(run["plans"], host.name)
        source = find_source(fleet, run["node"])
        left = staying(source, run["leaving"] if self.check_mode else ())
        if not self.check_mode:
            self.say(as_text(source, left, is_plan=False))
        for host in (host for resident in left for host in resident.hosts):
            host.result["complaints"] = [host.result.get("msg") or f"{host.name} is on {source.node}. Run again."]
        others = [resident for resident in left if not resident.hosts]
        if others:
            complaints = self.speaker(fleet).result.setdefault("complaints", []) if run["strict"] else fleet.warnings
            complaints.append(f"{source.node} keeps {len(others)} guest(s) that no host of this run declares.")
        due = [
            host.name
            for host in fleet.hosts
            if host.result.get("complaints") or host.result["failed"] or host.has_result
        ]
        stats = {"guest_evacuation": {"node": source.node, "left": as_data(left)}}
        return {
            **self.hand_on(fleet, [due] if due else []),
            "ansible_stats": {"data": stats, "per_host": False, "aggregate": False},
        }
