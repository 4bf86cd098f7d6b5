"""What the playbook drift knows about its hosts, read from their variables."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from ansible.errors import AnsibleError

from ..module_utils._ansible.arguments import plain
from ..module_utils._model.values import truth
from .drift import Data, Host


def read_host(host: str, variables: Data, in_play: bool) -> Host:
    plan = _registered(variables, "guest_result") if in_play else None
    return Host(
        host,
        _text(variables, "guest_name") or host,
        _text(variables, "guest_vmid"),
        _text(variables, "guest_type") or "vm",
        _address(variables),
        (plan or {"msg": "Its variables could not be read."}) if in_play else None,
        _registered(variables, "guest_census") if in_play else None,
        bool(truth(_text(variables, "guest_drift_allow_pending"))),
    )


def one_host_a_cluster(hosts: Iterable[str], hostvars: Mapping[str, Data]) -> list[str]:
    """For each address, a host whose login has worked, if there is one."""
    chosen: dict[str, tuple[bool, str]] = {}
    for host in hosts:
        variables = hostvars[host]
        address, failed = _address(variables), "guest" not in (variables.get("guest_result") or {})
        chosen[address] = min(chosen.get(address, (failed, host)), (failed, host))
    return [host for _, host in chosen.values()]


def _registered(variables: Data, name: str) -> Data | None:
    result = plain(variables.get(name))
    return result if result and not result.get("skipped") else None


def _address(variables: Data) -> str:
    return ":".join(filter(None, (_text(variables, "guest_api_host"), _text(variables, "guest_api_port"))))


def _text(variables: Mapping[str, Any], name: str) -> str:
    try:
        return plain(str(variables.get(name) or "")).strip()
    except AnsibleError:  # the host's own plan reports it
        return ""
