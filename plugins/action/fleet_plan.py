# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Private to the playbook plan: plans the whole inventory or a node's evacuation, prints the plan, and saves it."""

from __future__ import annotations

from datetime import datetime
from typing import Any

from ..module_utils._model.values import is_blank
from ..plugin_utils.evacuation_planner import plan_evacuation
from ..plugin_utils.evacuation_report import foreseen
from ..plugin_utils.evacuation_source import find_source, read_node
from ..plugin_utils.fleet_changing import ChangingAction
from ..plugin_utils.plan_report import plan_report
from ..plugin_utils.plan_views import as_html, as_text
from ..plugin_utils.saved_plan import as_json, saved_plan


class ActionModule(ChangingAction):
    def work(self) -> dict[str, Any]:
        fleet = self.read_selected("nothing was planned")
        node = self.play_setting("guest_from")
        source, planned = None if is_blank(node) else find_source(fleet, read_node(node)), fleet
        if source:
            planned = plan_evacuation(fleet, source)
        else:
            self.plan(fleet)
        report, saved = plan_report(planned), saved_plan(planned)
        self.say(as_text(report, with_diffs=True))
        if source:
            self.say(foreseen(source, planned))
        if self.setting("guest_plan_file"):
            self.write_file("guest_plan_file", as_json(saved))
        if self.setting("guest_plan_html"):
            self.write_file("guest_plan_html", as_html(report, datetime.now().astimezone()))
        # AWX merges the artifacts of a job's slices by their names alone, so each also gets one of its own.
        job = self.setting("awx_job_id")
        stats = {"guest_approved": saved, **({f"guest_approved__{job}": saved} if job else {})}
        due = [host.name for host in fleet.hosts if self.has_work(host)]
        return {
            **self.hand_on(fleet, [due] if due else []),
            "ansible_stats": {"data": stats, "per_host": False, "aggregate": False},
        }
