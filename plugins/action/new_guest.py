# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Private to the playbook new_guest: declares a host from a survey's answers, and checks its plan against them."""

from __future__ import annotations

from typing import Any

from ..module_utils._model.errors import Refusal
from ..plugin_utils.ansible_internals import PlaybookAction
from ..plugin_utils.awx import new_guest


class ActionModule(PlaybookAction):
    """The action of two of the playbook's tasks: the one that declares the host, and the one that checks it."""

    def act(self, variables: dict[str, Any]) -> dict[str, Any]:
        """Return the host's name and declaration. With the argument `planned`, check the host and its plan instead."""
        asked = [name for name in variables if name.startswith(new_guest.PREFIX)]
        answers = new_guest.read_answers(self.given(asked, variables))
        declaration = new_guest.declaration(answers)
        try:
            if "planned" in self.arguments:
                new_guest.refuse_overruled(answers, self.given([*declaration, "guest_owner"], variables))
                new_guest.refuse_existing(answers, self.arguments["planned"])
                return {"changed": False}
            if "ansible_limit" in variables:  # it would leave the new host out
                raise Refusal("new_guest takes no --limit. Leave it out.")
            name = new_guest.host_name(answers, [*variables["groups"], *self.declared_hosts])
        except Refusal as refusal:
            return {"failed": True, "msg": str(refusal)}
        return {"changed": False, "name": name, "declaration": declaration}
