# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Runs a module's code inside the controller when the task allows it, which saves a Python start for each call.

Each module has an action of its own name on top of this. Redirecting them all to one action would make Ansible
apply one module's `module_defaults` to the others too.
"""

from __future__ import annotations

import hashlib
import os
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from ansible import constants
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils._ansible.arguments import masked, plain, secrets_in, validated, without_blanks
from ..module_utils._ansible.execute import Context, execute
from ..module_utils._ansible.jobs import JOBS, module_for

# Imported here, once, before Ansible forks its workers.
from ..module_utils._api.libraries import MISSING
from ..module_utils._engine.planner import STAGES
from ..module_utils._model.errors import Refusal

_ANY_INTERPRETER = (None, "auto", "auto_silent", "auto_legacy", "auto_legacy_silent")


class InController(ActionBase):
    module: str

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        task_vars = task_vars or {}
        self._supports_async = True  # not on the class, where ansible-core 2.15 would override it
        result = super().run(tmp, task_vars)
        job = JOBS[self.module]
        arguments = without_blanks(plain(self._task.args), job.spec)
        try:
            options = validated(self.module, job, arguments)
        except Refusal as refusal:
            message = masked(str(refusal), secrets_in(arguments, job.spec))
            return {**result, "failed": True, "changed": False, "msg": message}
        if self._can_run_here(task_vars):
            result.update(self._run_here(arguments, task_vars))
        else:
            result.update(self._run_as_module(arguments, task_vars))
        if "work" in result:
            result["work"].update(self._for_the_role(options, result["work"]))
        if task_vars.get("ansible_diff_mode") and not self._task.diff:
            result.pop("diff", None)  # Ansible would print it despite `diff: false`
        return result

    def _for_the_role(self, options: Mapping[str, Any], work: Mapping[str, bool]) -> dict[str, Any]:
        """Added after the masking of secrets, which could spoil a module's name."""
        # Decided here, as the role's ansible_check_mode knows nothing of the keyword check_mode.
        stages = [] if self._task.check_mode else [stage for stage in STAGES if work[stage]]
        chain = [{"stage": each, "module": module_for(each, options), "first": each == stages[0]} for each in stages]
        return {"chain": chain, "planned_at": time.monotonic()}

    def _can_run_here(self, task_vars: Mapping[str, Any]) -> bool:
        if MISSING or self._task.async_val or self._connection.become or self._connection.transport != "local":
            return False
        variables = task_vars.get("ansible_delegated_vars", {}).get(self._task.delegate_to) or task_vars
        interpreter = variables.get("ansible_python_interpreter")
        if interpreter not in (*_ANY_INTERPRETER, sys.executable):
            interpreter = self._templar.copy_with_new_env(available_variables=variables).template(interpreter)
        interpreter = interpreter or constants.config.get_config_value("INTERPRETER_PYTHON")
        return interpreter in (*_ANY_INTERPRETER, sys.executable)

    def _run_here(self, arguments: Mapping[str, Any], task_vars: Mapping[str, Any]) -> dict[str, Any]:
        environment: dict[str, Any] = {}
        self._compute_environment_string(environment)
        progress = None if self._task.no_log else Display().display
        context = Context(bool(self._task.check_mode), os.environ, progress, self._shared_folder(task_vars))
        with _environment(plain(environment)):
            # Validated in here, as a path may hold variables of the task's environment.
            return execute(self.module, validated(self.module, JOBS[self.module], arguments), context)

    def _shared_folder(self, task_vars: Mapping[str, Any]) -> str:
        """Each task and each batch of `serial` starts afresh, as what came before may have made or renamed guests."""
        last = (task_vars.get("ansible_play_batch") or [""])[-1]  # hosts that fail leave the batch as the task runs
        name = hashlib.sha256(f"{self._task._uuid} {last}".encode()).hexdigest()
        folder = os.path.join(constants.DEFAULT_LOCAL_TMP, f"steady-proxmox-{name}")
        os.makedirs(folder, mode=0o700, exist_ok=True)
        return folder

    def _run_as_module(self, arguments: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        wrap_async = bool(self._task.async_val) and not self._connection.has_native_async
        result = self._execute_module(module_args=arguments, task_vars=task_vars, wrap_async=wrap_async)
        if not wrap_async:
            self._remove_tmp_path(self._connection._shell.tmpdir)
        return dict(result)


@contextmanager
def _environment(variables: Mapping[str, Any]) -> Iterator[None]:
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
