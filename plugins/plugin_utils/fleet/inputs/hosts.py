"""The hosts of an inventory, each with its declaration as the role would read it."""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from ansible.errors import AnsibleError

from ....module_utils._ansible.arguments import plain, secrets_in
from ....module_utils._ansible.definitions import CONNECTION, MODULES
from ....module_utils._api.connection import entries
from ....module_utils._guest.outlook import Outlook
from ....module_utils._model.errors import Refusal
from ....module_utils._model.values import is_blank
from ...ansible_internals import Action, Variables
from ...inventory.observed_hosts import GROUP
from ...masking import template_error_text
from ...role.unknown_variables import refuse_unknown
from ...role.variables import CLUSTER, read_cluster, read_variables
from ..engine import GuestPlan
from .claims import Claim
from .predecessors import AFTER, read_after

_MEMBERSHIPS = ("backup_jobs", "ha", "pool")


class Undeclared(NamedTuple):
    """An owner's guest that no host declares, and that the run leaves alone."""

    label: str  # such as `web3 (103)`
    owner: str
    reason: str

    def __str__(self) -> str:
        return f"{self.label}, of the owner {self.owner}: {self.reason}"


@dataclass
class Host:
    """An inventory host: its declaration, its own settings, and the plan that the run gives it."""

    name: str
    options: dict[str, Any]  # of the module guest_plan
    error: str | None = None  # what is wrong with its variables
    is_readable: bool = True  # else `options` has only what could be read of its identity
    unread: tuple[str, ...] = ()  # the options of its identity that are set, and could not be read
    settings: dict[str, Any] = field(default_factory=dict)  # the playbook's variables that each host has on its own
    after: tuple[str, ...] = ()  # the hosts and groups in its guest_after
    pre_tasks: tuple[str, ...] = ()
    post_tasks: tuple[str, ...] = ()
    has_result: bool = False  # a guest_result that a task has set, which only another task can replace
    is_outside_group: bool = False  # proxmox_guests lacks it, and only guest_hosts has selected it
    plan: GuestPlan = field(default_factory=lambda: GuestPlan({"changed": False}))
    twins: list[str] = field(default_factory=list)  # the other hosts that declare the same guest
    cluster: dict[str, Any] = field(default_factory=dict)  # its guest_cluster
    cluster_error: str = ""  # why guest_cluster cannot be read; only a playbook that plans objects reports it
    outlook: Outlook = field(default_factory=Outlook)  # the cluster's objects as the run will leave them
    follows: set[str] = field(default_factory=set)  # the hosts that must join a job or rule before its turn
    partners: dict[str, str] = field(default_factory=dict)  # those of `follows` that HA may move, by id in HA

    def text(self, option: str) -> str:
        """Return an option as stripped text, which is empty if the option is not set."""
        return str(self.options.get(option) or "").strip()

    @property
    def type(self) -> str:
        """Return the declared type of guest: vm or ct."""
        return self.text("type").lower() or "vm"

    @property
    def is_absent(self) -> bool:
        """Return whether the host declares that its guest is to be destroyed."""
        return self.text("state").lower() == "absent"

    @property
    def address(self) -> str:
        """Return the address of the host's cluster, or empty text if only the environment gives it."""
        hosts = entries(self.options.get("api_host")) or [""]
        return ", ".join(":".join(filter(None, (host, self.text("api_port")))) for host in hosts)

    @property
    def connection(self) -> dict[str, Any]:
        """Return the options that say how to reach and log in to the cluster."""
        return {name: value for name, value in self.options.items() if name in CONNECTION}

    @cached_property
    def secrets(self) -> set[str]:
        """Return the secrets in the host's declaration, without those of the login."""
        declared = {name: value for name, value in self.options.items() if name not in CONNECTION}
        configs = [declared.get(name) for name in ("config", "extra_config")]
        variables = [
            json.dumps(each["env"], sort_keys=True) for each in configs if isinstance(each, dict) and "env" in each
        ]
        return secrets_in(declared, MODULES["guest_plan"].spec) | set(variables)

    @property
    def declared_claim(self) -> Claim:
        """Return which guest the host's variables name, without asking the cluster."""
        return Claim.declared(self.name, self.text("vmid"), self.text("name"), self.address)

    @property
    def is_planned(self) -> bool:
        """Return whether the host has a plan that was not refused."""
        return "guest" in self.plan.result

    @property
    def has_task_files(self) -> bool:
        """Return whether the host has guest_pre_tasks or guest_post_tasks."""
        return bool(self.pre_tasks or self.post_tasks)

    @property
    def is_in_doubt(self) -> bool:
        """Return whether an earlier run left the guest stopped, or did not see it come up or pass its checks."""
        plan = self.plan
        is_silent = plan.is_awaited and not plan.restarts  # the restart may be what gives it an address
        return plan.is_left_stopped or is_silent or (plan.is_unchecked and bool(self.post_tasks))

    @property
    def is_interrupted(self) -> bool:
        """Return whether the host's turn may take its guest out of service: by a restart, or between task files."""
        plan = self.plan
        is_in_service = plan.action in ("change", "destroy") and not plan.is_left_stopped
        return plan.restarts or (is_in_service and self.has_task_files)

    @property
    def needs_turn(self) -> bool:
        """Return whether the run has work for the host: changes, or a guest that must be checked again."""
        return self.plan.has_changes or (self.is_in_doubt and not self.plan.is_refused)

    @property
    def source(self) -> str:
        """Return the name or vmid of the guest to clone from, in lower case, or empty text."""
        clone = self.options.get("clone")
        return str(clone.get("source") or "").strip().lower() if isinstance(clone, Mapping) else ""


def read_host(action: Action, variables: Variables, settings: tuple[str, ...] = ()) -> Host:
    """Return the host that has these variables. Problems with them go into its `error`, and are not raised.

    `settings` names the playbook's variables that are read into `Host.settings`.
    """
    host = Host(
        plain(variables["inventory_hostname"]), {}, has_result=isinstance(variables.get("guest_result"), Mapping)
    )
    host.is_outside_group = GROUP not in variables.get("group_names", [GROUP])
    template, errors = action.templater(variables), []
    try:
        refuse_unknown(variables)
    except Refusal as refusal:
        errors.append(str(refusal))
    try:
        host.options = {
            **action.defaults_for("guest_plan", variables),
            **read_variables(variables, template),
        }
        host.settings = {each: plain(template(variables[each], None)) for each in settings if each in variables}
    except (AnsibleError, Refusal) as error:
        identity = read_identity(action, variables)
        host.options, host.unread, host.is_readable = identity.options, identity.unread, False
        errors.append(template_error_text(error) if isinstance(error, AnsibleError) else str(error))
    try:
        host.after = _read_after(action, variables)
    except (AnsibleError, Refusal) as error:
        errors.append(str(error).strip())
    host.error = "\n".join(errors) or None
    return with_objects(host, action, variables)


def with_objects(host: Host, action: Action, variables: Variables) -> Host:
    """Read the host's guest_cluster into it, and return it."""
    try:
        if any(name.startswith(CLUSTER) for name in variables):
            host.cluster = read_cluster(variables, action.templater(variables))
    except Refusal as refusal:
        host.cluster_error = "\n".join(f"{host.name}: {reason}" for reason in refusal.reasons)
    return host


def add_memberships(host: Host, action: Action, variables: Variables) -> None:
    """Add the options that say which backup jobs and HA rules a host is in, to one that has only its identity."""
    names = ("inventory_hostname", "omit", "guest_state", *(f"guest_{option}" for option in _MEMBERSHIPS))
    own = {name: variables[name] for name in variables if name.partition("__")[0] in names}
    with suppress(AnsibleError, Refusal):  # the host's own plan reports what is wrong
        declared = Host(host.name, read_variables(own, action.templater(variables)))
        if not declared.is_absent:
            host.options.update({name: value for name, value in declared.options.items() if name in _MEMBERSHIPS})


def read_identity(action: Action, variables: Variables) -> Host:
    """Return a host with only the options that identify its guest, its connection and its guest_after."""
    options, unread = {}, []
    for option in (each for each in ("name", "vmid", "type", "owner", *CONNECTION) if f"guest_{each}" in variables):
        try:
            value = plain(action.template(variables[f"guest_{option}"], variables))
        except AnsibleError:  # the host's own plan reports what is wrong
            unread.append(option)
        else:
            options.update({} if is_blank(value) else {option: value})
    host = Host(plain(variables["inventory_hostname"]), options, unread=tuple(unread))
    with suppress(AnsibleError, Refusal):
        host.after = _read_after(action, variables)
    return host


def _read_after(action: Action, variables: Variables) -> tuple[str, ...]:
    return read_after(plain(action.template(variables[AFTER], variables))) if AFTER in variables else ()
