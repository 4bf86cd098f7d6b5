# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = """
name: role_result
short_description: The plan of the role guest, brought up to date by the steps that have run
author: steady.proxmox maintainers (!UNKNOWN)
description:
  - Private to the role C(steady.proxmox.guest). It may change in any release.
"""

EXAMPLES = """
- name: Show the guest as the role has left it
  ansible.builtin.debug:
    msg: "{{ lookup('steady.proxmox.role_result').guest }}"
"""

RETURN = """
_raw:
  description: The result of guest_plan, with the guest, the pending keys and the addresses of the latest step.
  type: list
  elements: dict
"""

from collections.abc import Mapping
from typing import Any

from ansible.plugins.lookup import LookupBase

_KNOWN_LATER = ("guest", "pending", "addresses")


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: Mapping[str, Any], **kwargs: Any) -> list[dict[str, Any]]:
        result, chain = dict(variables["guest_result"]), variables["guest_step"]
        for step in chain.get("results") or [chain]:
            result.update({key: step[key] for key in _KNOWN_LATER if key in step})
            if step.get("failed"):
                result.update(failed=True, msg=step.get("msg"))
        return [result]
