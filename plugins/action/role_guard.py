# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Private to the role: compares a host's plan with those of the play's other hosts, and picks its file of tasks."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import asdict
from typing import Any

from ansible import constants

from ..module_utils._ansible.arguments import plain
from ..module_utils._api.shared import Shared
from ..module_utils._guest.handle import read_handle
from ..module_utils._model.errors import Refusal, some
from ..module_utils._model.harm import Harm
from ..plugin_utils.ansible_internals import PlaybookAction
from ..plugin_utils.fleet.inputs.blank_answers import drop_blank_answers
from ..plugin_utils.fleet.inputs.selection import pattern_of
from ..plugin_utils.fleet.inputs.settings import given_settings
from ..plugin_utils.fleet.playbooks.playbook import TASK_FILES
from ..plugin_utils.role.comparison import Comparison, compare
from ..plugin_utils.role.rolling import SERIAL, interruptions, refuse_excess_restarts, refuse_skipped_task_files


class ActionModule(PlaybookAction):
    def act(self, variables: dict[str, Any]) -> dict[str, Any]:
        """Return as `tasks` the file that carries out the host's plan, or refuse.yml with a `msg`, or empty text."""
        if "refusal" in self.arguments:  # the module fail would print it twice
            return self.raise_if_failed({"failed": True, "changed": False, "msg": self.arguments["refusal"]})
        if variables["guest_result"].get("failed"):  # under ignore_errors
            return {"changed": False, "tasks": ""}
        try:
            return {"changed": False, "tasks": self._file_of_tasks(variables["inventory_hostname"], variables)}
        except Refusal as refusal:
            return {"changed": False, "tasks": "refuse.yml", "msg": str(refusal)}

    def _file_of_tasks(self, host: str, variables: dict[str, Any]) -> str:
        """Return the file for the host's plan, or empty text if it has no work. Raise a Refusal if it may not go on."""
        work = plain(variables["guest_result"]["work"])
        found = self._comparison(host, work["planned_at"], variables)
        if reason := found.conflicts.get(host) or found.unpruned:
            raise Refusal(reason)
        if not any(work["steps"].values()):
            return ""
        if self._is_left_out(host, variables):
            raise Refusal(
                f"guest_hosts leaves out {host}, but the role works on all hosts of its play, so this host changed "
                "nothing. Choose the hosts with --limit, and set guest_hosts only on the import of a playbook."
            )
        if host in found.too_early:
            raise Refusal(found.too_early[host])
        if found.stale:
            raise Refusal(f"The approved plan is stale or cannot be used for {some(found.stale)}. Nothing was changed.")
        if found.approved and not work["is_approved"]:
            raise Refusal(f"{some(found.approved)} is held to a plan, and {host} is not. Give it as an extra var.")
        handle = read_handle(plain(variables["guest_result"]["guest"]))
        if harms := interruptions(handle.reviewed):
            self._refuse_interruption(host, harms[-1], found.restarting, variables)
        return "destroy.yml" if work["steps"]["destroy"] else "container.yml" if handle.type == "ct" else "vm.yml"

    def _comparison(self, host: str, planned_at: float, variables: dict[str, Any]) -> Comparison:
        """Return a comparison that includes the host's plan. It is slow, so the first host makes it for all."""
        shared = Shared(constants.DEFAULT_LOCAL_TMP, "steady.proxmox")
        found = Comparison(**shared.get("plans of the role", lambda: asdict(compare(self, variables)), planned_at))
        # Under the strategy free, the first host's worker may have been forked before this plan was registered.
        return found if found.planned_at.get(host) == planned_at else compare(self, variables)

    def _is_left_out(self, host: str, variables: dict[str, Any]) -> bool:
        """Return whether an extra var guest_hosts lacks the host, and cannot be meant for one of the playbooks."""
        if "guest_hosts" not in self.extra_vars or self.playbooks_read or host not in variables["groups"]["all"]:
            return False
        with suppress(Refusal):  # a blank value selects no host
            return host not in self.hosts_in(pattern_of(self.given(["guest_hosts"], variables)["guest_hosts"], "all"))
        return True

    def _refuse_interruption(self, host: str, harm: Harm, restarting: list[str], variables: dict[str, Any]) -> None:
        """Raise a Refusal if the harm would come without the draining, checks or batches that the host declares."""
        own = drop_blank_answers(self, variables)
        given = given_settings((*TASK_FILES, SERIAL), own, lambda value: self.template(value, own))
        refuse_skipped_task_files(host, harm, given, self.extra_vars)
        if host in restarting:
            refuse_excess_restarts(host, given.get(SERIAL), restarting, plain(own["ansible_play_hosts_all"]))
