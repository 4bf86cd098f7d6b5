# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Private to the playbooks: a host's turn, or the part of it that lies between the user's task files."""

from __future__ import annotations

from typing import Any

from ..plugin_utils.fleet.objects.object_turns import take_object_turns
from ..plugin_utils.fleet.running.action import RunAction, new_engine
from ..plugin_utils.fleet.running.run import Store
from ..plugin_utils.fleet.running.turns import TurnTaker


class ActionModule(RunAction):
    def work(self, store: Store, host: str, variables: dict[str, Any]) -> dict[str, Any]:
        """Run the `part` that the task names: the cluster's objects, or one phase of the host's work."""
        part = self.arguments["part"]
        if part == "objects":
            stage = self.arguments["stage"]
            return take_object_turns(store, new_engine(self, store, f"the objects {stage}"), stage)
        taker = TurnTaker(store, self.arguments.get("pruned", host))
        if part == "begin":
            return taker.begin()
        if part == "rescue":
            task, result = variables.get("ansible_failed_task", {}), variables.get("ansible_failed_result", {})
            return taker.rescue(task.get("name") or task.get("action"), str(result.get("msg", "Its turn has failed.")))
        engine = new_engine(self, store, f"batch {taker.turn.batch}")
        return {"ready": taker.ready, "lead": taker.lead, "change": taker.change, "end": taker.end}[part](engine)
