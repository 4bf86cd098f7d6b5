# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = """
name: pruned
short_description: The guests that a playbook's run prunes
author: steady.proxmox maintainers (!UNKNOWN)
description:
  - Private to the collection's playbooks. It may change in any release. It only reads.
"""

EXAMPLES = """
- name: Show the guests that are about to be destroyed
  ansible.builtin.debug:
    msg: "{{ lookup('steady.proxmox.pruned').guests }}"
"""

RETURN = """
_raw:
  description: The labels of the C(guests), and the pattern of the C(host) whose task destroys them.
  type: list
  elements: dict
"""

from typing import Any

from ..plugin_utils.ansible_internals import Lookup, Variables
from ..plugin_utils.fleet.run import Store
from ..plugin_utils.fleet.selection import NO_HOST


class LookupModule(Lookup):
    def run(self, terms: list[str], variables: Variables, **kwargs: Any) -> list[Any]:
        store = Store.current()
        guests = store.run.pruned if store else []
        return [{"guests": guests, "host": store.run.hosts[:1] if store and guests else NO_HOST}]
