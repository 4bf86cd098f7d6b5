# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Private to the playbook drift: plans the whole inventory, prints one report and writes its page."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from ..module_utils._ansible.fleet_job import AUDIT, CENSUS
from ..module_utils._engine.handle import STEP
from ..module_utils._model.errors import Refusal, about
from ..module_utils._model.values import FLAG, is_blank
from ..plugin_utils import drift
from ..plugin_utils.drift_views import as_html, as_text
from ..plugin_utils.fleet_action import FleetAction
from ..plugin_utils.fleet_hosts import Host
from ..plugin_utils.fleet_planner import Fleet


class ActionModule(FleetAction):
    host_settings = ("guest_drift_allow_pending", "guest_drift_strict", "guest_drift_ignore")

    def work(self) -> dict[str, Any]:
        mode = self.setting("guest_drift_undeclared") or "report"
        if mode not in ("report", "fail", "ignore"):
            raise Refusal("guest_drift_undeclared must be report, fail or ignore.")
        fleet = self.read_selected("nothing was audited")
        fleet.plan(self._plan, self.say)
        hosts = [*(_audited(fleet, host) for host in fleet.hosts), *map(_declared, fleet.others)]
        report = drift.drift_report(hosts, with_undeclared=mode != "ignore")
        self.say(as_text(report))
        problems = list(report["errors"])
        if report["undeclared"] and mode == "fail":
            problems.append(f"{len(report['undeclared'])} guest(s) are not declared.")
        try:
            if self.setting("guest_drift_html"):
                self.write_file("guest_drift_html", as_html(report, datetime.now().astimezone()))
        except Refusal as refusal:
            problems.append(str(refusal))
        failing = set(drift.failing_hosts(report, hosts))
        for host in fleet.hosts:
            host.result["complaints"] = (
                [host.result.get("msg") or "Not as declared; see the summary."] if host.name in failing else []
            )
        self.speaker(fleet).result["complaints"] += problems
        due = [host.name for host in fleet.hosts if host.result["complaints"] or host.has_result]
        stats = {"data": {"guest_drift": report}, "per_host": False, "aggregate": False}
        return {**self.hand_on(fleet, [due] if due else []), "ansible_stats": stats}

    def _plan(self, host: Host, asked: Mapping[str, Any]) -> dict[str, Any]:
        """A template that is missing is no source to plan from: its clones are missing too."""
        try:
            private = {STEP: AUDIT, "strict": _is_on(host, "guest_drift_strict")}
            _is_on(host, "guest_drift_allow_pending")
        except Refusal as refusal:
            return {"failed": True, "changed": False, "msg": str(refusal)}
        result = self.call_for_fleet("guest_plan", {**host.options, "guest": private})
        return {**result, "warnings": [*result.get("warnings", ()), *(f"{host.name}: {slip}" for slip in host.slips)]}


def _is_on(host: Host, variable: str) -> bool:
    with about(variable):
        return not is_blank(host.settings.get(variable)) and FLAG.read(host.settings[variable]) == "1"


def _declared(host: Host) -> drift.Host:
    return drift.Host(
        host.name, host.text("name") or host.name, host.text("vmid"), host.text("type") or "vm", host.address
    )


def _audited(fleet: Fleet, host: Host) -> drift.Host:
    return _declared(host)._replace(
        plan=host.result,
        census=fleet.cluster_of(host, CENSUS),
        twins=tuple(host.twins),
        may_wait="guest" in host.result and _is_on(host, "guest_drift_allow_pending"),
        ignored=drift.read_ignored(host.settings.get("guest_drift_ignore")),
    )
