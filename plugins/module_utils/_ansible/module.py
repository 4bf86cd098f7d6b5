"""Runs one of the collection's modules as an ordinary Ansible module, outside the controller."""

from __future__ import annotations

from ansible.module_utils.basic import AnsibleModule, missing_required_lib

from .._api.libraries import MISSING
from .arguments import keeping_types, secrets_in
from .definitions import MODULES
from .execute import Context, execute


def run_module(name: str) -> None:
    """Read the arguments of the module of that name, do its work, and exit with its result."""
    module = AnsibleModule(argument_spec=keeping_types(MODULES[name].spec), supports_check_mode=True)
    # Ansible would mask each word of user_data wherever it occurs, and so spoil the result.
    module.no_log_values = secrets_in(module.params, MODULES[name].spec)
    if MISSING:
        module.fail_json(msg=missing_required_lib(MISSING))
    result = execute(name, module.params, Context(module.check_mode))
    result["invocation"] = {}  # Otherwise Ansible adds the options, and a container's env may hold secrets.
    for warning in result.pop("warnings", ()):
        module.warn(warning)
    if result.pop("failed", False):
        module.fail_json(**result)
    module.exit_json(**result)
