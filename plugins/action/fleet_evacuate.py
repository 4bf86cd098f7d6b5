# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Private to the playbook evacuate: plans the moves off a node, and picks the hosts that move together."""

from __future__ import annotations

from typing import Any

from ..plugin_utils.evacuation_planner import leaving, order_moves, plan_evacuation
from ..plugin_utils.evacuation_report import foreseen
from ..plugin_utils.evacuation_source import find_source, read_node
from ..plugin_utils.fleet_changing import ChangingAction
from ..plugin_utils.plan_report import plan_report
from ..plugin_utils.plan_views import as_text


class ActionModule(ChangingAction):
    host_settings = (*ChangingAction.host_settings, "guest_evacuate_strict")

    def work(self) -> dict[str, Any]:
        node, fleet = read_node(self.play_setting("guest_from")), self.read_selected("nothing was moved")
        strict = self.is_on("guest_evacuate_strict", fleet)
        serial, approved = self.serial(fleet), self.approved_plan(fleet)
        source = find_source(fleet, node)
        movers = plan_evacuation(fleet, source)
        self.heed(approved, movers)
        self.say(as_text(plan_report(movers), with_diffs=True))
        self.say(foreseen(source, movers))
        moves = {"node": node, "strict": strict, "rolling": bool(serial), "leaving": sorted(leaving(movers))}
        return {**self.hand_on(fleet, order_moves(movers, serial)), **moves}
