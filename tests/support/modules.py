"""Calls the modules' code in this process, without Ansible's executor: milliseconds instead of seconds."""

from ansible_collections.steady.proxmox.plugins.module_utils._ansible.arguments import plain, validated, without_blanks
from ansible_collections.steady.proxmox.plugins.module_utils._ansible.definitions import MODULES
from ansible_collections.steady.proxmox.plugins.module_utils._ansible.execute import Context, execute
from ansible_collections.steady.proxmox.plugins.module_utils._model.errors import Refusal
from tests.support.logins import login


class Modules:
    def __init__(self, sim, who="admin", https=False, **defaults):
        self.sim, self.who, self.https = sim, who, https
        self.defaults = {"wait_timeout": 20, **defaults}
        self.progress = []
        self.shared_folder = None  # with one, all calls count as the hosts of one task

    def attempt(self, module, check=False, who=None, environ=None, **arguments):
        """The result, failed or not."""
        definition = MODULES[module]
        try:
            options = validated(
                module, definition, without_blanks(plain({**self.defaults, **arguments}), definition.spec)
            )
        except Refusal as refusal:
            return {"failed": True, "changed": False, "msg": str(refusal)}
        where = (self.sim.url, self.sim.ca_path) if self.https else ()
        environ = login(who or self.who, *where) if environ is None else environ
        adapter = None if self.https else self.sim.adapter()
        return execute(module, options, Context(check, environ, self.progress.append, self.shared_folder, adapter))

    def __call__(self, module, **arguments):
        result = self.attempt(module, **arguments)
        assert not result.get("failed"), result["msg"]
        return result

    def error(self, module, **arguments):
        result = self.attempt(module, **arguments)
        assert result.get("failed"), result
        return result["msg"]


def changes(result):
    """A result's changes as {key: (before, after)}."""
    return {change["key"]: (change["before"], change["after"]) for change in result["changes"]}
