# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = """
name: fleet
short_description: What the task that planned the inventory has found
author: steady.proxmox maintainers (!UNKNOWN)
description:
  - Private to the collection's playbooks. It may change in any release.
options:
  _terms:
    description:
      - V(selected), V(to_apply) and V(to_destroy) are the pattern of the play that plans.
      - V(result) is the plan of this host.
      - V(due), V(serial) and V(max_fail_percentage) are the keywords of the play that follows it.
      - V(showing_tags) and V(replacing_tags) drop a task of that play unless some host needs it.
    type: list
    elements: str
    required: true
"""

EXAMPLES = """
- name: Show this host's plan
  ansible.builtin.debug:
    msg: "{{ lookup('steady.proxmox.fleet', 'result') }}"
"""

RETURN = """
_raw:
  description: The answer.
  type: list
  elements: raw
"""

from collections.abc import Mapping
from typing import Any

from ..plugin_utils.ansible_internals import Lookup
from ..plugin_utils.due_steps import tags_if
from ..plugin_utils.fleet_selection import ANY_HOST, NO_HOST, destroy_pattern, pattern_of
from ..plugin_utils.fleet_store import forget_order, place_of, stored_order, stored_result


class LookupModule(Lookup):
    def run(self, terms: list[str], variables: Mapping[str, Any], **kwargs: Any) -> list[Any]:
        (term,) = terms
        if term == "result":
            try:
                return [stored_result(*place_of(variables))]
            except (FileNotFoundError, KeyError):  # passed over or skipped, in a play that set guest_result
                return [
                    {"changed": False, "failed": False, "skipped": True, "skip_reason": "This host was not planned."}
                ]
        if term in ("selected", "to_apply", "to_destroy"):
            # Here, as a play without hosts has no task. The next play would take up an earlier playbook's work.
            forget_order()
            return [self._selected(variables, term)]
        order = stored_order()
        if term.endswith("_tags"):
            return [tags_if(term.removesuffix("_tags") in order["tasks"], variables)]
        answers = {
            "due": [host for batch in order["batches"] for host in batch] or NO_HOST,
            "serial": [len(batch) for batch in order["batches"]] or 0,
            "max_fail_percentage": 0 if order["rolling"] else 100,
        }
        return [answers[term]]

    def _selected(self, variables: Mapping[str, Any], term: str) -> str:
        """If the pattern matches nothing, any host will do to say so. To apply to no host is no fault."""

        def setting(name: str) -> object:
            return self.template(variables.get(name))

        given = pattern_of(setting("guest_hosts"))
        if term == "to_apply":
            return given
        pattern = destroy_pattern(setting, variables["groups"]) if term == "to_destroy" else given
        return pattern if pattern and self.hosts_in(pattern, variables) else ANY_HOST
