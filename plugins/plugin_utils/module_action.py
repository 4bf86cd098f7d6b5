"""Runs a module's code inside the controller when the task allows it, which saves a Python start for each call.

Each module has an action of its own name on top of this. Redirecting them all to one action would make Ansible
apply one module's `module_defaults` to the others too.
"""

from __future__ import annotations

import math
import os
import ssl
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from ansible import constants
from ansible.utils.display import Display

# Imported here, once, before Ansible forks its workers.
from ..module_utils._ansible.arguments import masked, secrets_in, validated, without_blanks
from ..module_utils._ansible.execute import Context, execute
from ..module_utils._ansible.jobs import JOBS
from ..module_utils._api.libraries import MISSING
from ..module_utils._aspects.user_data.wish import without_user_data
from ..module_utils._model.errors import Refusal
from .ansible_internals import Action
from .role_steps import PLAN, STEP_VARIABLE, RoleStep
from .role_variables import module_options, read_variables
from .variable_slips import find_slips, heeding_slips, refuse_guest_host

ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # OpenSSL sets itself up with the first, so each worker need not


class CallingAction(Action):
    def call(
        self, module: str, given: Mapping[str, Any], variables: dict[str, Any], context: Context | None
    ) -> dict[str, Any]:
        """In this process if there is a `context`, and else as a program."""
        job = JOBS[module]
        arguments = without_blanks(given, job.spec)
        try:
            options = validated(module, job, arguments)
        except Refusal as refusal:
            return {"failed": True, "changed": False, "msg": masked(str(refusal), secrets_in(arguments, job.spec))}
        return execute(module, options, context) if context else self.run_as_module(module, arguments, variables)


class ModuleAction(CallingAction):
    supports_async = True
    module: str
    _written_at = -math.inf  # on the class, as each item of a loop has its own action in the one process

    def act(self, variables: dict[str, Any]) -> dict[str, Any]:
        name = self.own_variables.get(STEP_VARIABLE)
        if name:
            with self.declared(variables) as declared:
                result = self._as_step(str(name), declared)
        else:
            result = self._call(self.arguments, variables)
        if variables.get("ansible_diff_mode") and not self.shows_diff:
            result.pop("diff", None)  # Ansible would print it despite `diff: false`
        return result

    def _as_step(self, name: str, variables: dict[str, Any]) -> dict[str, Any]:
        """A task of the role takes its options from the role's variables, and the rest from `module_defaults`."""
        step = RoleStep(name, variables)
        if step.earlier_failure:
            return step.given_up()
        if step.plan_of_fleet:
            return step.plan_of_fleet
        variables = self.without_blank_extra_vars(variables)
        template = self.templater(variables)
        try:
            given = read_variables(self.module, variables, template)
            refuse_guest_host(self.extra_vars)
            slips = find_slips(variables) if name == PLAN else []
        except Refusal as refusal:
            return {"failed": True, "changed": False, "msg": str(refusal)}
        result = self._call(
            step.arguments(self.module, {**self.arguments, **module_options(self.module, given)}), variables
        )
        if result.get("failed") and given.get("wait_for_cloud_init") and self.module == "guest_state":
            # That module is not given the user-data, which cloud-init's error may quote.
            user_data = read_variables("vm_config", variables, template).get("user_data")
            result["msg"] = without_user_data(str(result.get("msg")), user_data)
        return step.finished(heeding_slips(result, slips, variables["inventory_hostname"]), self.check_mode)

    def _call(self, given: Mapping[str, Any], variables: dict[str, Any]) -> dict[str, Any]:
        if MISSING or not self.is_local(variables):
            return self.call(self.module, given, variables, None)
        progress = None if self.no_log else Display().display
        context = Context(
            self.check_mode,
            os.environ,
            progress,
            self.shared_folder(variables),
            run_folder=constants.DEFAULT_LOCAL_TMP,
            written_at=ModuleAction._written_at,
        )
        with in_environment(self.environment):  # also for validating, as a path may hold such a variable
            result = self.call(self.module, given, variables, context)
        if not self.check_mode and (result.get("changed") or result.get("failed")):
            ModuleAction._written_at = time.monotonic()
        return result


@contextmanager
def in_environment(variables: Mapping[str, Any]) -> Iterator[None]:
    """In the real environment, because requests reads its proxies there. The items of a loop share this process."""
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
