# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = """
name: role_rivals
short_description: The hosts of a play that name the same guest
author: steady.proxmox maintainers (!UNKNOWN)
description:
  - Private to the role C(steady.proxmox.guest). It may change in any release.
  - A host that has been planned counts with the guest that was found, any other with the one that it declares.
"""

EXAMPLES = """
- name: Show the hosts that clash
  ansible.builtin.debug:
    msg: "{{ lookup('steady.proxmox.role_rivals') }}"
"""

RETURN = """
_raw:
  description: For each host that shares its guest, the other hosts that name it.
  type: list
  elements: dict
"""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

from ansible.errors import AnsibleError
from ansible.plugins.lookup import LookupBase

from ..module_utils._run.handle import read_handle

_NAMED_AT_MOST = 5


class _Claim(NamedTuple):
    host: str
    vmid: str
    name: str
    by_name: bool  # nothing but the name tells it from another guest
    cluster: str  # empty if the host has not been planned
    api_host: str


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: Mapping[str, Any], **kwargs: Any) -> list[dict[str, list[str]]]:
        batch, hostvars = set(variables["ansible_play_batch"]), variables["hostvars"]
        groups = defaultdict(list)
        for host in variables["ansible_play_hosts_all"]:
            claim = _claim(host, hostvars[host], host in batch)
            if claim:
                groups["vmid", claim.vmid].append(claim)
                groups["name", claim.name].append(claim)
        rivals: dict[str, list[str]] = {}
        for (kind, value), claims in groups.items():
            for claim in claims if value and len(claims) > 1 else ():
                others = [other.host for other in claims if _clash(claim, other, kind)][:_NAMED_AT_MOST]
                if others:
                    rivals.setdefault(claim.host, others)
        return [rivals]


def _claim(host: str, variables: Mapping[str, Any], in_batch: bool) -> _Claim | None:
    result = variables.get("guest_result") or {}
    if "guest" not in result and (in_batch or result.get("skipped")):
        return None  # the role was not applied to it
    vmid, name, api_host = (_text(variables, name) for name in ("guest_vmid", "guest_name", "guest_api_host"))
    if "guest" not in result:
        return _Claim(host, vmid, (name or host).lower(), not vmid, "", api_host)
    found = read_handle(result["guest"])
    return _Claim(host, str(found.vmid or ""), (found.name or "").lower(), found.by_name, found.cluster, api_host)


def _text(variables: Mapping[str, Any], name: str) -> str:
    try:
        return str(variables.get(name) or "").strip()
    except AnsibleError:  # it rests on variables that exist only in the host's own tasks
        return ""


def _clash(one: _Claim, other: _Claim, kind: str) -> bool:
    same_cluster = one.cluster == other.cluster if one.cluster and other.cluster else one.api_host == other.api_host
    return one.host != other.host and same_cluster and (kind == "vmid" or one.by_name or other.by_name)
