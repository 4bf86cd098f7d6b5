# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = """
name: role_result
short_description: The plan of the role guest, brought up to date by the steps that have run
author: steady.proxmox maintainers (!UNKNOWN)
description:
  - Private to the role C(steady.proxmox.guest). It may change in any release.
options:
  _terms:
    description: The stage that is about to run, or C(end).
    type: list
    elements: str
    required: true
"""

EXAMPLES = """
- name: Show the guest that the role would pass to vm_config
  ansible.builtin.debug:
    msg: "{{ lookup('steady.proxmox.role_result', 'config').guest }}"
"""

RETURN = """
_raw:
  description: The result of guest_plan, with the guest, the pending keys and the addresses of the latest step.
  type: list
  elements: dict
"""

from collections.abc import Mapping
from itertools import takewhile
from typing import Any

from ansible.plugins.lookup import LookupBase

from ..module_utils._plan.declaration import STAGES

_KNOWN_LATER = ("guest", "pending", "addresses")


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: Mapping[str, Any], **kwargs: Any) -> list[dict[str, Any]]:
        return [_before(stage, variables) for stage in terms]


def _before(coming: str, variables: Mapping[str, Any]) -> dict[str, Any]:
    result = dict(variables["guest_result"])
    for stage in takewhile(lambda stage: stage != coming, STAGES):
        # A stage without work may still have the result of an earlier use of the role.
        step = variables.get(f"guest_step_{stage}", {}) if result["work"][stage] else {}
        result.update({key: step[key] for key in _KNOWN_LATER if key in step})
        if step.get("failed"):  # under ignore_errors
            result.update(failed=True, msg=step.get("msg"))
    return result
