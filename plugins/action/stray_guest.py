# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Private to the playbook destroy: the name of a guest whose host has left the inventory, if one is given."""

from __future__ import annotations

from typing import Any

from ..plugin_utils.ansible_internals import PlaybookAction
from ..plugin_utils.fleet_selection import stray_name


class ActionModule(PlaybookAction):
    def act(self, variables: dict[str, Any]) -> dict[str, Any]:
        name = stray_name(self.play_setting)
        if not name:
            return {"changed": False, "names": []}
        declared = set(variables["groups"]["all"]) - self.only_observed
        known = name.lower() in (each.lower() for each in (*variables["groups"], *declared, "localhost"))
        return {"changed": False, "names": [] if known else [name]}
