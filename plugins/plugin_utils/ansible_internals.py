"""The one file that touches Ansible's underscored attributes, which is how Ansible gives a plugin its task."""

from __future__ import annotations

import hashlib
import os
import sys
from collections.abc import Mapping
from typing import Any

from ansible import constants
from ansible.plugins.action import ActionBase
from ansible.plugins.lookup import LookupBase

from ..module_utils._ansible.arguments import plain

Variables = Mapping[str, Any]
_ANY_INTERPRETER = (None, "auto", "auto_silent", "auto_legacy", "auto_legacy_silent")


class Templating:
    _templar: Any

    def template(self, value: Any, variables: Variables | None = None) -> Any:
        """With the task's variables, or with these."""
        templar = self._templar if variables is None else self._templar.copy_with_new_env(available_variables=variables)
        return templar.template(value)


class Lookup(Templating, LookupBase):
    pass


class Action(Templating, ActionBase):
    """Subclasses write `act`."""

    supports_async = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        self._supports_async = self.supports_async  # not on the class, where ansible-core 2.15 would override it
        return {**super().run(tmp, task_vars), **self.act(task_vars or {})}

    def act(self, variables: dict[str, Any]) -> dict[str, Any]:
        raise NotImplementedError

    @property
    def arguments(self) -> dict[str, Any]:
        """With the `module_defaults` that apply."""
        return dict(plain(self._task.args))

    @property
    def own_variables(self) -> Variables:
        """Those of the task's own `vars`, as written."""
        return self._task.vars

    @property
    def check_mode(self) -> bool:
        return bool(self._task.check_mode)

    @property
    def shows_diff(self) -> bool:
        return bool(self._task.diff)

    @property
    def no_log(self) -> bool:
        return bool(self._task.no_log)

    @property
    def environment(self) -> dict[str, Any]:
        environment: dict[str, Any] = {}
        self._compute_environment_string(environment)
        return dict(plain(environment))

    def is_local(self, variables: Variables) -> bool:
        """Whether the module would run here, as this user and in this Python, and be waited for."""
        if self._task.async_val or self._connection.become or self._connection.transport != "local":
            return False
        variables = variables.get("ansible_delegated_vars", {}).get(self._task.delegate_to) or variables
        interpreter = variables.get("ansible_python_interpreter")
        if interpreter not in (*_ANY_INTERPRETER, sys.executable):
            interpreter = self.template(interpreter, variables)
        interpreter = interpreter or constants.config.get_config_value("INTERPRETER_PYTHON")
        return interpreter in (*_ANY_INTERPRETER, sys.executable)

    def run_as_module(self, arguments: dict[str, Any], variables: dict[str, Any]) -> dict[str, Any]:
        wrap_async = bool(self._task.async_val) and not self._connection.has_native_async
        result = self._execute_module(module_args=arguments, task_vars=variables, wrap_async=wrap_async)
        if not wrap_async:
            self._remove_tmp_path(self._connection._shell.tmpdir)
        return dict(result)

    def shared_folder(self, variables: Variables) -> str:
        """Each task and each batch of `serial` starts afresh, as what came before may have made or renamed guests."""
        last = (variables.get("ansible_play_batch") or [""])[-1]  # hosts that fail leave the batch as the task runs
        name = hashlib.sha256(f"{self._task._uuid} {last}".encode()).hexdigest()
        folder = os.path.join(constants.DEFAULT_LOCAL_TMP, f"steady-proxmox-{name}")
        os.makedirs(folder, mode=0o700, exist_ok=True)
        return folder


class PlaybookAction(Action):
    """A helper of the collection's playbooks, which works in the controller alone."""

    _supports_check_mode = True
    _requires_connection = False
