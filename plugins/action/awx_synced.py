# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Private to the playbook awx: fails briefly after a failed sync, where the module would print the whole job."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from ..module_utils._model.errors import Refusal
from ..plugin_utils.ansible_internals import PlaybookAction
from ..plugin_utils.awx import api, syncs

_SYNCED = {"project": "projects", "inventory": "inventory_sources"}


class ActionModule(PlaybookAction):
    def act(self, variables: dict[str, Any]) -> dict[str, Any]:
        """Fail with the cause if the sync has failed, or if the project lacks one of the playbooks."""
        try:
            _check(**self.arguments)
        except Refusal as refusal:
            return {"failed": True, "msg": str(refusal)}
        return {"changed": False}


def _check(host: str, kind: str, filters: api.Object, result: api.Object, playbooks: Sequence[str] = ()) -> None:
    query = partial(api.query, host)
    synced: api.Object = next(iter(query(_SYNCED[kind], filters)), {})
    if "msg" in result:  # the modules of awx.awx give one only when they fail
        raise Refusal(syncs.failure(query, kind, synced, result["msg"]))
    if playbooks:
        syncs.require_playbooks(query, synced, playbooks)
