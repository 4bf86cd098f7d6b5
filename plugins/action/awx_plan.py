# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Private to the playbook awx: refuses what would fail halfway, and gives the later tasks their values."""

from __future__ import annotations

import os
from collections.abc import Mapping
from functools import partial
from typing import Any

from ansible.errors import AnsibleError

from ..module_utils._ansible.arguments import plain
from ..module_utils._model.errors import Refusal, listed
from ..plugin_utils.ansible_internals import PlaybookAction
from ..plugin_utils.awx.api import query
from ..plugin_utils.awx.setup import Setup
from ..plugin_utils.awx.site import PREFIX, read_site


class ActionModule(PlaybookAction):
    def act(self, variables: dict[str, Any]) -> dict[str, Any]:
        """Return the values for the later tasks, or a failure that names what is wrong with the site's values."""
        try:
            return self._plan(variables, **self.arguments)
        except Refusal as refusal:
            return {"failed": True, "msg": f"Nothing was changed. {refusal}"}

    def _plan(
        self,
        variables: Mapping[str, Any],
        names: dict[str, str],
        credential_type: str,
        templates: list[dict[str, Any]],
        workflows: list[dict[str, Any]],
    ) -> dict[str, Any]:
        site = read_site(
            {name: self._value(name, variables) for name in variables if name.startswith(PREFIX)}, os.environ
        )
        setup = Setup(site, names, partial(query, site["awx_host"]))
        values = setup.values(credential_type, templates, workflows)
        # In check mode the modules fail on what is not there yet.
        if self.check_mode and (setup.missing or values["sync_project"]):
            self.say(f"A real run would sync the project if necessary, and create: {listed(setup.missing)}.")
            return {"changed": True, "can_continue": False}
        return {"can_continue": True, **values}

    def _value(self, name: str, variables: Mapping[str, Any]) -> Any:
        try:
            return plain(self.template(variables[name]))
        except AnsibleError as error:
            raise Refusal(f"{name}: {error}") from None
