# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Private to the playbook evacuate: the task that lists what is still on the node."""

from __future__ import annotations

from typing import Any

from ..plugin_utils.fleet.engine import failure
from ..plugin_utils.fleet.playbooks.evacuate import survey
from ..plugin_utils.fleet.running.action import RunAction, new_engine, with_artifacts
from ..plugin_utils.fleet.running.run import Store


class ActionModule(RunAction):
    def without_run(self) -> dict[str, Any]:
        """Fail, as a later play may reboot the node."""
        return failure(
            "Nothing was evacuated: each of this playbook's hosts has failed in an earlier play, or is skipped by the "
            "import's `when`. Fix that, and run again."
        )

    def work(self, store: Store, host: str, variables: dict[str, Any]) -> dict[str, Any]:
        """Print the guests that are left, and record which hosts fail for them."""
        warnings: list[str] = []
        artifacts = survey(store, new_engine(self, store, "the end"), self.say, warnings)
        return with_artifacts(artifacts, warnings)
