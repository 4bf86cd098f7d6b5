# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = """
name: role_result
short_description: What the tasks of the role have done
author: steady.proxmox maintainers (!UNKNOWN)
description:
  - Private to the role C(steady.proxmox.guest). It may change in any release. It only reads.
"""

EXAMPLES = """
- name: Show what was done to this host's guest
  ansible.builtin.debug:
    msg: "{{ lookup('steady.proxmox.role_result') }}"
"""

RETURN = """
_raw:
  description: The role's result.
  type: list
  elements: dict
"""

from typing import Any

from ..plugin_utils.ansible_internals import Lookup, Variables
from ..plugin_utils.role.tasks import role_result


class LookupModule(Lookup):
    """The lookup behind the role's guest_result."""

    def run(self, terms: list[str], variables: Variables, **kwargs: Any) -> list[Any]:
        """Return what the role's tasks have done for this host."""
        return [role_result(variables)]
