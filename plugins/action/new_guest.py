# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Private to the playbook new_guest: the name and the declaration of the host that it adds."""

from __future__ import annotations

from typing import Any

from ..module_utils._ansible.arguments import plain
from ..module_utils._model.errors import Refusal
from ..plugin_utils.ansible_internals import PlaybookAction
from ..plugin_utils.awx.new_guest import PREFIX, declaration, host_name, read_answers


class ActionModule(PlaybookAction):
    def act(self, variables: dict[str, Any]) -> dict[str, Any]:
        if "ansible_limit" in variables:  # it would leave the new host out
            return {"failed": True, "msg": "new_guest takes no --limit. Leave it out."}
        given = {name: plain(self.template(variables[name])) for name in variables if name.startswith(PREFIX)}
        answers = read_answers(given)
        try:
            name = host_name(answers, [*variables["groups"], *set(variables["groups"]["all"]) - self.only_observed])
        except Refusal as refusal:
            return {"failed": True, "msg": str(refusal)}
        return {"changed": False, "name": name, "declaration": declaration(answers)}
