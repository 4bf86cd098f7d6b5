# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = """
name: same_guest
short_description: The other hosts of a play that name this host's guest
author: steady.proxmox maintainers (!UNKNOWN)
description:
  - Private to the role C(steady.proxmox.guest). It may change in any release.
  - A host that has been planned counts with the guest that was found, any other with the one that it declares.
"""

EXAMPLES = """
- name: Show the hosts that clash with this one
  ansible.builtin.debug:
    msg: "{{ lookup('steady.proxmox.same_guest') }}"
"""

RETURN = """
_raw:
  description: The first few of those hosts.
  type: list
  elements: list
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ansible import constants
from ansible.errors import AnsibleError

from ..module_utils._api.shared import Shared
from ..module_utils._engine.claims import Claim, hosts_sharing_a_guest
from ..module_utils._engine.handle import read_handle
from ..plugin_utils.ansible_internals import Lookup

_NAMED_AT_MOST = 5
_DECLARING = ("guest_vmid", "guest_name", "guest_api_host")


class LookupModule(Lookup):
    def run(self, terms: list[str], variables: Mapping[str, Any], **kwargs: Any) -> list[list[str]]:
        self._own = variables
        result = variables["guest_result"]
        if "planned_at" not in result.get("work", {}):  # a playbook has compared the hosts, or the plan has failed
            return [[]]
        # Reading every host's variables is slow, so the first host that asks after the plans does it for all.
        sharing = Shared(constants.DEFAULT_LOCAL_TMP, "steady.proxmox").get(
            "claims", lambda: self._sharing(variables), since=result["work"]["planned_at"]
        )
        return [sharing.get(variables["inventory_hostname"], [])]

    def _sharing(self, variables: Mapping[str, Any]) -> dict[str, list[str]]:
        return {
            host: others[:_NAMED_AT_MOST] for host, others in hosts_sharing_a_guest(self._claims(variables)).items()
        }

    def _claims(self, variables: Mapping[str, Any]) -> Iterator[Claim]:
        batch, hostvars = set(variables["ansible_play_batch"]), variables["hostvars"]
        own = hostvars[variables["inventory_hostname"]]
        # What the play or the role sets is not in hostvars, but will hold for the hosts of later batches too.
        common = {name: variables[name] for name in _DECLARING if self._text(variables, name) != self._text(own, name)}
        for host in variables["ansible_play_hosts_all"]:
            theirs = hostvars[host]
            result = theirs.get("guest_result") or {}
            if "guest" in result:
                yield Claim.planned(host, read_handle(result["guest"]), self._text(theirs, "guest_api_host", common))
            elif host not in batch and not result.get("skipped"):
                yield Claim.declared(host, *(self._text(theirs, name, common) for name in _DECLARING))

    def _text(self, variables: Mapping[str, Any], name: str, over: Mapping[str, Any] | None = None) -> str:
        try:
            value = over[name] if over and name in over else variables.get(name)
            if isinstance(value, str) and "{" in value:
                value = self.template(value, self._needed(variables, value))
            return str(value or "").strip()
        except AnsibleError:  # it rests on variables that exist only in the host's own tasks
            return ""

    def _needed(self, variables: Mapping[str, Any], text: str) -> Mapping[str, Any] | None:
        if variables is self._own:
            return None
        # Ansible takes only a real dict, and reading all of a host's variables could fail on one that is not needed.
        return {word: variables[word] for word in re.findall(r"\w+", text) if word in variables}
