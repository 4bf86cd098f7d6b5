# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Private to the playbook destroy: the name of a guest whose host has left the inventory, if one is given."""

from __future__ import annotations

import re
from typing import Any

from ..module_utils._ansible.arguments import plain
from ..plugin_utils.ansible_internals import PlaybookAction


class ActionModule(PlaybookAction):
    def act(self, variables: dict[str, Any]) -> dict[str, Any]:
        hosts, name, vmid = (
            str(plain(self.play_setting(f"guest_{each}")) or "").strip() for each in ("hosts", "name", "vmid")
        )
        name = name or hosts
        if not vmid or hosts not in ("", name) or not re.fullmatch(r"[A-Za-z0-9.-]+", name):
            return {"changed": False, "names": []}
        declared = set(variables["groups"]["all"]) - self.only_observed
        known = name.lower() in (each.lower() for each in (*variables["groups"], *declared, "localhost"))
        return {"changed": False, "names": [] if known else [name]}
