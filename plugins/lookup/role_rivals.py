# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = """
name: role_rivals
short_description: The other hosts of a play that name this host's guest
author: steady.proxmox maintainers (!UNKNOWN)
description:
  - Private to the role C(steady.proxmox.guest). It may change in any release.
  - A host that has been planned counts with the guest that was found, any other with the one that it declares.
"""

EXAMPLES = """
- name: Show the hosts that clash with this one
  ansible.builtin.debug:
    msg: "{{ lookup('steady.proxmox.role_rivals') }}"
"""

RETURN = """
_raw:
  description: The first few of those hosts.
  type: list
  elements: list
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ansible import constants
from ansible.errors import AnsibleError
from ansible.plugins.lookup import LookupBase

from ..module_utils._api.shared import Shared
from ..module_utils._engine.handle import read_handle

_NAMED_AT_MOST = 5
_DECLARING = ("guest_vmid", "guest_name", "guest_api_host")


class _Claim(NamedTuple):
    host: str
    vmid: str
    names: list[str]  # also the one that it is about to get
    by_name: bool  # nothing but the name tells it from another guest
    cluster: str  # empty if the host has not been planned
    api_host: str
    landmark: str = ""


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: Mapping[str, Any], **kwargs: Any) -> list[list[str]]:
        self._own = variables
        result = variables["guest_result"]
        if "guest" not in result:  # its plan failed, and errors are ignored
            return [[]]
        own = _found(variables["inventory_hostname"], result, self._text(variables, "guest_api_host"))
        # Reading every host's variables is slow, so the first host that asks after the plans does it for all.
        claims = Shared(constants.DEFAULT_LOCAL_TMP, "steady.proxmox").get(
            "claims", lambda: list(self._claims(variables)), since=result["work"]["planned_at"]
        )
        return [[other.host for other in map(_Claim._make, claims) if _clash(own, other)][:_NAMED_AT_MOST]]

    def _claims(self, variables: Mapping[str, Any]) -> Iterator[_Claim]:
        batch, hostvars = set(variables["ansible_play_batch"]), variables["hostvars"]
        own = hostvars[variables["inventory_hostname"]]
        # What the play or the role sets is not in hostvars, but will hold for the hosts of later batches too.
        common = {name: variables[name] for name in _DECLARING if self._text(variables, name) != self._text(own, name)}
        for host in variables["ansible_play_hosts_all"]:
            theirs = hostvars[host]
            result = theirs.get("guest_result") or {}
            if "guest" in result:
                yield _found(host, result, self._text(theirs, "guest_api_host", common))
            elif host not in batch and not result.get("skipped"):
                vmid, name, api_host = (self._text(theirs, name, common) for name in _DECLARING)
                yield _Claim(host, vmid, [(name or host).lower()], not vmid, "", api_host)

    def _text(self, variables: Mapping[str, Any], name: str, over: Mapping[str, Any] | None = None) -> str:
        try:
            value = over[name] if over and name in over else variables.get(name)
            if isinstance(value, str) and "{" in value:
                value = self._templar_of(variables, value).template(value)
            return str(value or "").strip()
        except AnsibleError:  # it rests on variables that exist only in the host's own tasks
            return ""

    def _templar_of(self, variables: Mapping[str, Any], text: str) -> Any:
        if variables is self._own:
            return self._templar
        # Ansible takes only a real dict, and reading all of a host's variables could fail on one that is not needed.
        named = {word: variables[word] for word in re.findall(r"\w+", text) if word in variables}
        return self._templar.copy_with_new_env(available_variables=named)


def _found(host: str, result: Mapping[str, Any], api_host: str) -> _Claim:
    found = read_handle(result["guest"])
    names = [name.lower() for name in (found.name, found.planned_name) if name]
    return _Claim(host, str(found.vmid or ""), names, found.by_name, found.cluster, api_host, found.landmark)


def _clash(one: _Claim, other: _Claim) -> bool:
    same_address = one.cluster == other.cluster if one.cluster and other.cluster else one.api_host == other.api_host
    same_cluster = same_address or (one.landmark and one.landmark == other.landmark)
    same_vmid = one.vmid and one.vmid == other.vmid
    same_name = any(name in other.names for name in one.names) and (one.by_name or other.by_name)
    return bool(one.host != other.host and same_cluster and (same_vmid or same_name))
