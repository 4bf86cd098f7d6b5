# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Private to the playbooks: the tasks that end a run."""

from __future__ import annotations

from typing import Any

from ..plugin_utils.fleet.running.action import RunAction
from ..plugin_utils.fleet.running.run import Store
from ..plugin_utils.fleet.running.verdicts import summary, verdict


class ActionModule(RunAction):
    def work(self, store: Store, host: str, variables: dict[str, Any]) -> dict[str, Any]:
        """Run the `part` that the task names: a host's verdict, or the summary."""
        if self.arguments["part"] == "verdict":
            return verdict(store, host)
        if store.run.applies:
            self.say(summary(store))
        store.write("closed")
        return {"changed": False, "registered": store.run.registered}
