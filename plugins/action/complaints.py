# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Private to the playbooks: fails a host with what the fleet's report holds against it.

Apart from `planned`, as a task that fails prints its whole result.
"""

from __future__ import annotations

from typing import Any

from ..plugin_utils.ansible_internals import PlaybookAction
from ..plugin_utils.fleet_store import place_of, stored_result


class ActionModule(PlaybookAction):
    def act(self, variables: dict[str, Any]) -> dict[str, Any]:
        complaints = stored_result(*place_of(variables)).get("complaints")
        if not complaints:
            return {"changed": False, "skipped": True, "skip_reason": "The report holds nothing against this host."}
        return {"changed": False, "failed": True, "msg": " ".join(complaints)}
