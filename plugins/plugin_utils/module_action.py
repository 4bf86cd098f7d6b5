"""The action behind every module. It runs the module inside the controller if it can, which saves starting Python.

Each module has its own subclass. If all were redirected to one action, Ansible would apply one module's
`module_defaults` to the others too.
"""

from __future__ import annotations

import math
import os
import ssl
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

from ansible import constants

# Imported here, once, before Ansible forks its workers.
from ..module_utils._ansible.arguments import masked, secrets_in, validated, without_blanks
from ..module_utils._ansible.definitions import CONNECTION, MODULES
from ..module_utils._ansible.execute import Context, execute
from ..module_utils._api.libraries import MISSING
from ..module_utils._api.shared import Shared
from ..module_utils._guest.neighbours import Neighbours
from ..module_utils._model.errors import Refusal
from .ansible_internals import Action
from .fleet.approval.saved_plan import read_approved
from .fleet.engine import Engine, failure, in_role_words
from .fleet.inputs.blank_answers import drop_blank_answers
from .fleet.inputs.hosts import read_host
from .fleet.inputs.settings import APPROVAL, given_settings, read_settings
from .fleet.planning.addresses import declared_addresses
from .fleet.planning.planner import Fleet
from .role import tasks
from .role.variables import CLUSTER, read_variables

ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # initialise OpenSSL once, not in each worker


class ModuleAction(Action):
    """An action that runs `module`, either for a user's task or for a task of the role."""

    supports_async = True
    module: str
    _written_at = -math.inf  # on the class, as each item of a loop has its own action in the one process

    def act(self, variables: dict[str, Any]) -> dict[str, Any]:
        """Run the module, and return its result."""
        stage = self.own_variables.get(tasks.STAGE_VARIABLE)
        if stage:
            declared = self.declared(drop_blank_answers(self, variables))
            result = self._as_role_task(str(stage), declared)
        else:
            result = self._call(variables, self.module, self.arguments)
        if variables.get("ansible_diff_mode") and not self.shows_diff:
            result.pop("diff", None)  # Ansible would print it despite `diff: false`
        return self.raise_if_failed(result) if stage else result

    def _as_role_task(self, stage: str, variables: dict[str, Any]) -> dict[str, Any]:
        """Run a task of the role. Its options come from the role's variables, and then from `module_defaults`."""
        run = partial(self._call, variables)
        try:
            if stage == tasks.PLAN:
                return self._plan(variables)
            given = read_variables(variables, self.templater(variables))
        except Refusal as refusal:
            return in_role_words(failure(str(refusal)))
        if self.module == "guest_info":  # the task of the playbook export
            return run(self.module, {**self.arguments, **{key: given[key] for key in given.keys() & CONNECTION}})
        options = {**self.defaults_for("guest_plan", variables), **given}
        return tasks.run_stage(stage, variables, options, None if self.check_mode else run)

    def _plan(self, variables: dict[str, Any]) -> dict[str, Any]:
        """Return the plan of the role's host. Raise a Refusal if its settings cannot be used."""
        host = read_host(self, variables)
        given = given_settings(APPROVAL, variables, lambda value: self.template(value, variables))
        settings = read_settings({host.name: given})
        approved = read_approved(settings)
        if (approved or host.cluster) and MISSING:
            subject = "An approved plan" if approved else CLUSTER
            raise Refusal(f"{subject} needs the library {MISSING} in Ansible's own Python. Install it there.")
        fleet = Fleet([host], [], Engine(self._context(variables)))
        inventory = self.declared_hosts if settings.plan_file else None
        with in_environment(self.environment):
            return tasks.plan(fleet, partial(self._call, variables), approved, inventory)

    def _call(self, variables: dict[str, Any], module: str, given: Mapping[str, Any]) -> dict[str, Any]:
        """Run the module in this process if the task allows it, and else as a program."""
        definition = MODULES[module]
        arguments = without_blanks(given, definition.spec)
        with in_environment(self.environment):  # also for validating, as a path may hold such a variable
            try:
                options = validated(module, definition, arguments)
            except Refusal as refusal:
                return failure(masked(str(refusal), secrets_in(arguments, definition.spec)))
            if MISSING or not self.is_local(variables):
                return self.run_as_module(module, arguments, variables)
            result = execute(module, options, self._context(variables))
        if not self.check_mode and (result.get("changed") or result.get("failed")):
            ModuleAction._written_at = time.monotonic()
        return result

    def _context(self, variables: dict[str, Any]) -> Context:
        return Context(
            self.check_mode,
            os.environ,
            self.say,
            self.shared_folder(variables),
            run_folder=constants.DEFAULT_LOCAL_TMP,
            written_at=ModuleAction._written_at,
            neighbours=self._neighbours(variables),
        )

    def _neighbours(self, variables: dict[str, Any]) -> Neighbours:
        """Return what a guest with a range needs to know of the other hosts. They are read once for all hosts."""

        def place() -> int:
            return list(variables["ansible_play_batch"]).index(variables["inventory_hostname"])

        def addresses() -> list[str]:
            shared = Shared(self.shared_folder(variables), "steady.proxmox")
            return list(shared.get("declared addresses", lambda: declared_addresses(self, variables), -math.inf))

        return Neighbours(place, addresses)


@contextmanager
def in_environment(variables: Mapping[str, Any]) -> Iterator[None]:
    """Set environment variables inside the block, and restore them afterwards.

    The real environment is changed because requests reads its proxies there. The items of a loop share this process.
    """
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update({name: "" if value is None else str(value) for name, value in variables.items()})
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value
