"""The hosts of an inventory, each with its declaration as the role would read it."""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ansible.errors import AnsibleError

from ..module_utils._ansible.arguments import plain, secrets_in
from ..module_utils._ansible.jobs import CONNECTION, JOBS
from ..module_utils._api.connection import entries
from ..module_utils._engine.claims import Claim
from ..module_utils._model.errors import Refusal
from ..module_utils._model.values import is_blank
from .ansible_internals import Action, Variables
from .role_variables import read_variables
from .variable_slips import find_slips


@dataclass
class Host:
    name: str
    options: dict[str, Any]  # those of guest_plan; if `error` is set, only what could be read of its identity
    error: str | None = None
    slips: list[str] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)  # the playbook's own variables, as far as they are set
    has_result: bool = False  # from an earlier play, which only a task of its own can replace
    result: dict[str, Any] = field(default_factory=dict)  # of its plan
    twins: list[str] = field(default_factory=list)  # the other hosts that mean its guest

    def text(self, option: str) -> str:
        return str(self.options.get(option) or "").strip()

    @property
    def address(self) -> str:
        """Of its cluster, as far as its variables say."""
        hosts = entries(self.options.get("api_host")) or [""]
        return ", ".join(":".join(filter(None, (host, self.text("api_port")))) for host in hosts)

    @property
    def connection(self) -> dict[str, Any]:
        return {name: value for name, value in self.options.items() if name in CONNECTION}

    @cached_property
    def secrets(self) -> set[str]:
        """Those of its declaration, without the login's."""
        declared = {name: value for name, value in self.options.items() if name not in CONNECTION}
        configs = [declared.get(name) for name in ("config", "extra_config")]
        variables = [
            json.dumps(each["env"], sort_keys=True) for each in configs if isinstance(each, dict) and "env" in each
        ]
        return secrets_in(declared, JOBS["guest_plan"].spec) | set(variables)

    @property
    def declared_claim(self) -> Claim:
        return Claim.declared(self.name, self.text("vmid"), self.text("name"), self.address)

    @property
    def source(self) -> str:
        clone = self.options.get("clone")
        return str(clone.get("source") or "").strip().lower() if isinstance(clone, Mapping) else ""


def read_host(action: Action, name: str, like: Variables, settings: tuple[str, ...]) -> Host:
    variables = _variables(action, name, like)
    has_result = isinstance(variables.get("guest_result"), Mapping)
    template = action.templater(variables)
    try:
        options = {**action.defaults_for("guest_plan", variables), **read_variables("guest_plan", variables, template)}
        own = {each: plain(template(variables[each], None)) for each in settings if each in variables}
    except (AnsibleError, Refusal) as error:
        return Host(name, _identity(action, variables), str(error).strip(), has_result=has_result)
    return Host(name, options, None, find_slips(variables), own, has_result)


def read_identity(action: Action, name: str, like: Variables) -> Host:
    """Only which guest the host means."""
    return Host(name, _identity(action, _variables(action, name, like)))


def _variables(action: Action, name: str, like: Variables) -> Variables:
    return {"ansible_host": name, **action.variables_of(name, like)}


def _identity(action: Action, variables: Variables) -> dict[str, Any]:
    options = {}
    for option in ("name", "vmid", "type", *CONNECTION):
        with suppress(AnsibleError, KeyError):  # the host's own plan reports what is wrong
            value = plain(action.template(variables[f"guest_{option}"], variables))
            options.update({} if is_blank(value) or value == variables.get("omit") else {option: value})
    return options
