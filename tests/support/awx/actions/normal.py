"""Runs the modules of awx.awx in Ansible's worker, which spares the tests a Python process for each call."""

import contextlib
import importlib
import io
import json

from ansible.module_utils import basic
from ansible.plugins.action import ActionBase


class ActionModule(ActionBase):
    def run(self, tmp=None, task_vars=None):
        arguments = dict(self._task.args)
        self._update_module_args(self._task.action, arguments, task_vars)
        basic._ANSIBLE_ARGS = json.dumps({"ANSIBLE_MODULE_ARGS": arguments}).encode()
        basic._ANSIBLE_PROFILE = "legacy"
        module = self._task.action.replace("awx.awx.", "ansible_collections.awx.awx.plugins.modules.")
        with contextlib.redirect_stdout(io.StringIO()) as output, contextlib.suppress(SystemExit):
            importlib.import_module(module).main()
        return json.loads(output.getvalue())
