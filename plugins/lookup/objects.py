# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = """
name: objects
short_description: The host whose task writes the cluster's objects
author: steady.proxmox maintainers (!UNKNOWN)
description:
  - Private to the collection's playbooks. It may change in any release. It only reads.
options:
  _terms:
    description: The stage, which is V(before guests) or V(after guests).
    type: list
    elements: str
    required: true
"""

EXAMPLES = """
- name: Show which host creates the objects
  ansible.builtin.debug:
    msg: "{{ lookup('steady.proxmox.objects', 'before guests') }}"
"""

RETURN = """
_raw:
  description: A pattern of one host, or of none if the run has no such work.
  type: list
  elements: raw
"""

from typing import Any

from ..plugin_utils.ansible_internals import Lookup, Variables
from ..plugin_utils.fleet.inputs.selection import NO_HOST
from ..plugin_utils.fleet.running.run import Store


class LookupModule(Lookup):
    def run(self, terms: list[str], variables: Variables, **kwargs: Any) -> list[Any]:
        store = Store.current()
        return [store.run.hosts[:1] if store and terms[0] in store.run.object_turns else NO_HOST]
