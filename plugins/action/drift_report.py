# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Private to the playbook drift: gathers every host's plan into one report, prints it and writes its page."""

from __future__ import annotations

from datetime import datetime
from pathlib import Path
from typing import Any

from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils._ansible.arguments import plain
from ..plugin_utils.drift import drift_report, rivals
from ..plugin_utils.drift_hosts import read_host
from ..plugin_utils.drift_views import as_html, as_text


class ActionModule(ActionBase):
    _supports_check_mode = True
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: Any = None) -> dict[str, Any]:
        result = super().run(tmp, task_vars)
        arguments = plain(self._task.args)
        in_play, hostvars = set(plain(task_vars["ansible_play_hosts_all"])), task_vars["hostvars"]
        hosts = [read_host(host, hostvars[host], host in in_play) for host in sorted({*in_play, *arguments["hosts"]})]
        report = drift_report(hosts, with_undeclared=arguments["undeclared"] != "ignore")
        Display().display(as_text(report))
        problems = list(report["errors"])
        if rivals(hosts):
            problems.append("Several hosts name one guest.")
        if report["undeclared"] and arguments["undeclared"] == "fail":
            problems.append(f"{len(report['undeclared'])} guest(s) are not declared.")
        if arguments["html"]:
            # Also in check mode: the page is the run's output, like the text.
            path = Path(arguments["html"]).expanduser()
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(as_html(report, datetime.now().astimezone()), encoding="utf-8")
            except OSError as error:
                problems.append(f"guest_drift_html: {error}")
        return {**result, "changed": False, "report": report, "problems": problems}
