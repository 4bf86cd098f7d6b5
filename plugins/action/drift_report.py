# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Private to the playbook drift: gathers every host's plan into one report, prints it and writes its page."""

from __future__ import annotations

from datetime import datetime
from pathlib import Path
from typing import Any

from ansible.utils.display import Display

from ..module_utils._ansible.arguments import plain
from ..plugin_utils.ansible_internals import PlaybookAction
from ..plugin_utils.drift import drift_report, failing_hosts
from ..plugin_utils.drift_hosts import read_host
from ..plugin_utils.drift_views import as_html, as_text


class ActionModule(PlaybookAction):
    def act(self, variables: dict[str, Any]) -> dict[str, Any]:
        arguments = self.arguments
        in_play, hostvars = set(plain(variables["ansible_play_hosts_all"])), variables["hostvars"]
        hosts = [read_host(host, hostvars[host], host in in_play) for host in sorted({*in_play, *arguments["hosts"]})]
        report = drift_report(hosts, with_undeclared=arguments["undeclared"] != "ignore")
        Display().display(as_text(report))
        problems = list(report["errors"])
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
        return {"changed": False, "report": report, "failing": failing_hosts(report, hosts), "problems": problems}
