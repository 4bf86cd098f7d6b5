# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = """
name: step_tags
short_description: The tags that drop the steps for which no host has work
author: steady.proxmox maintainers (!UNKNOWN)
description:
  - Private to the role C(steady.proxmox.guest). It may change in any release.
"""

EXAMPLES = """
- name: Show whether any host is to be cloned
  ansible.builtin.debug:
    msg: "{{ lookup('steady.proxmox.step_tags').steps.clone }}"
"""

RETURN = """
_raw:
  description: The tags of each step.
  type: list
  elements: dict
"""

from collections.abc import Mapping
from typing import Any

from ..plugin_utils.ansible_internals import Lookup
from ..plugin_utils.due_steps import step_tags


class LookupModule(Lookup):
    def run(self, terms: list[str], variables: Mapping[str, Any], **kwargs: Any) -> list[Any]:
        return [step_tags(variables)]
