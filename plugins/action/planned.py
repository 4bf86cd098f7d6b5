# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Private to the playbooks: gives a host the outcome of its plan, so that the recap names it."""

from __future__ import annotations

from typing import Any

from ..plugin_utils.ansible_internals import PlaybookAction
from ..plugin_utils.fleet_store import place_of, stored_result


class ActionModule(PlaybookAction):
    def act(self, variables: dict[str, Any]) -> dict[str, Any]:
        result = stored_result(*place_of(variables))
        result.pop("diff", None)  # the report has shown it
        if result["failed"] and result.get("complaints"):
            result["msg"] = " ".join(result.pop("complaints"))
        return result
