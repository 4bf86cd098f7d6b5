# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Private to the playbook plan: plans the whole inventory, prints the plan, and saves it."""

from __future__ import annotations

from datetime import datetime
from typing import Any

from ..plugin_utils.fleet_changing import ChangingAction
from ..plugin_utils.plan_report import plan_report
from ..plugin_utils.plan_views import as_html, as_text
from ..plugin_utils.saved_plan import as_json, saved_plan


class ActionModule(ChangingAction):
    def work(self) -> dict[str, Any]:
        fleet = self.read_selected("nothing was planned")
        self.plan(fleet)
        report, saved = plan_report(fleet), saved_plan(fleet)
        self.say(as_text(report, with_diffs=True))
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
