# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Private to the role: compares a host's plan with those of the play's other hosts, and picks its file of tasks."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from ansible import constants
from ansible.errors import AnsibleError

from ..module_utils._ansible.arguments import plain
from ..module_utils._api.shared import Shared
from ..module_utils._guest.handle import read_handle
from ..module_utils._guest.shared.named import is_absent
from ..module_utils._model.errors import Refusal, some
from ..module_utils._model.harm import Damage, Harm
from ..plugin_utils.ansible_internals import PlaybookAction
from ..plugin_utils.fleet.inputs.blank_answers import drop_blank_answers
from ..plugin_utils.fleet.inputs.claims import Claim, address_clashes, hosts_sharing_a_guest
from ..plugin_utils.fleet.inputs.hosts import read_identity
from ..plugin_utils.fleet.inputs.selection import pattern_of
from ..plugin_utils.fleet.inputs.settings import given_settings
from ..plugin_utils.fleet.planning.planner import NAMED_AT_MOST, same_guest_message
from ..plugin_utils.fleet.playbooks.playbook import TASK_FILES
from ..plugin_utils.inventory.observed_hosts import GROUP
from ..plugin_utils.role.ordering import Progress, order_refusals
from ..plugin_utils.role.pruning import pruning_refusal
from ..plugin_utils.role.rolling import SERIAL, interruptions, refuse_excess_restarts, refuse_skipped_task_files
from ..plugin_utils.role.tasks import has_work_ahead


class ActionModule(PlaybookAction):
    def act(self, variables: dict[str, Any]) -> dict[str, Any]:
        """Return as `tasks` the file that carries out the host's plan, or refuse.yml with a `msg`, or empty text."""
        if "refusal" in self.arguments:  # the module fail would print it twice
            return self.raise_if_failed({"failed": True, "changed": False, "msg": self.arguments["refusal"]})
        host, plan = variables["inventory_hostname"], variables["guest_result"]
        if plan.get("failed"):  # under ignore_errors
            return {"changed": False, "tasks": ""}
        work = plain(plan["work"])
        # Reading every host's variables is slow, so the first host that asks after the plans does it for all.
        shared = Shared(constants.DEFAULT_LOCAL_TMP, "steady.proxmox")
        found = shared.get("plans of the role", lambda: self._compare(variables), since=work["planned_at"])
        if found["planned_at"].get(host) != work["planned_at"]:  # under the strategy free, that host can be ahead
            found = self._compare(variables)
        if host in found["twins"]:
            return _refusal(same_guest_message(host, found["twins"][host]))
        if host in found["clashes"]:
            return _refusal(found["clashes"][host])
        if found["unpruned"]:
            return _refusal(found["unpruned"])
        if not any(work["steps"].values()):
            return {"changed": False, "tasks": ""}
        if self._is_left_out(host, variables):
            return _refusal(
                f"guest_hosts leaves out {host}, but the role works on all hosts of its play, so this host changed "
                "nothing. Choose the hosts with --limit, and set guest_hosts only on the import of a playbook."
            )
        if host in found["early"]:
            return _refusal(found["early"][host])
        if found["stale"]:
            return _refusal(
                f"The approved plan is stale or cannot be used for {some(found['stale'])}. Nothing was changed."
            )
        if found["approved"] and not work["is_approved"]:
            return _refusal(f"{some(found['approved'])} is held to a plan, and {host} is not. Give it as an extra var.")
        handle = read_handle(plain(plan["guest"]))
        try:
            self._refuse_interruption(host, interruptions(handle.reviewed), found["restarting"], variables)
        except Refusal as refusal:
            return _refusal(str(refusal))
        tasks = "destroy.yml" if work["steps"]["destroy"] else "container.yml" if handle.type == "ct" else "vm.yml"
        return {"changed": False, "tasks": tasks}

    def _is_left_out(self, host: str, variables: dict[str, Any]) -> bool:
        """Return whether an extra var guest_hosts lacks the host, and cannot be meant for one of the playbooks."""
        if "guest_hosts" not in self.extra_vars or self.playbooks_read or host not in variables["groups"]["all"]:
            return False
        with suppress(Refusal):  # a blank value selects no host
            return host not in self.hosts_in(pattern_of(self.given(["guest_hosts"], variables)["guest_hosts"], "all"))
        return True

    def _refuse_interruption(
        self, host: str, harms: list[Harm], restarting: list[str], variables: dict[str, Any]
    ) -> None:
        """Raise a Refusal if the harm would come without the draining, checks or batches that the host declares."""
        if not harms:
            return
        own = drop_blank_answers(self, variables)
        given = given_settings((*TASK_FILES, SERIAL), own, lambda value: self.template(value, own))
        refuse_skipped_task_files(host, harms[-1], given, self.extra_vars)
        if host in restarting:
            refuse_excess_restarts(host, given.get(SERIAL), restarting, plain(own["ansible_play_hosts_all"]))

    def _compare(self, variables: dict[str, Any]) -> dict[str, Any]:
        """Return the conflicts between the play's hosts: shared guests and addresses, order, restarts and approvals.

        A host that has been planned counts with the guest that was found, and a later host with the one it declares.
        """
        batch, claims, stale, approved = set(variables["ansible_play_batch"]), [], [], []
        is_ordered, restarting, planned_at, to_prune = False, [], {}, {}
        for name in plain(variables["ansible_play_hosts_all"]):
            theirs = self.variables_of(name, variables)
            identity, result = read_identity(self, theirs), theirs.get("guest_result")
            result = result if isinstance(result, Mapping) else {}
            is_ordered |= bool(identity.after)
            stale += [name] if result.get("stale") else []
            if "planned_at" in result.get("work", {}):
                handle, planned_at[name] = read_handle(plain(result["guest"])), plain(result["work"]["planned_at"])
                to_prune.update(plain(result["work"]["to_prune"]) if name in batch else {})
                claims.append(Claim.planned(name, handle, identity.address))
                restarts = any(harm.damage is Damage.RESTART for harm in interruptions(handle.reviewed))
                restarting += [name] if restarts and name in batch and has_work_ahead(result) else []
                approved += [name] if result["work"]["is_approved"] else []
            elif name not in batch and not result.get("skipped"):
                claims.append(identity.declared_claim)
        twins = {name: others[:NAMED_AT_MOST] for name, others in hosts_sharing_a_guest(claims).items()}
        early = self._order_refusals(variables) if is_ordered else {}
        return {
            "twins": twins,
            "clashes": address_clashes(claims),
            "early": early,
            "restarting": restarting,
            "stale": stale,
            "approved": approved,
            "planned_at": planned_at,
            "unpruned": self._pruning_refusal(to_prune, {claim.host for claim in claims}, variables),
        }

    def _pruning_refusal(self, to_prune: dict[str, str], selected: set[str], variables: dict[str, Any]) -> str:
        """Return why the run would leave approved pruning undone, or empty text."""
        if not to_prune or "apply" in self.playbooks_read:
            return ""
        others = (name for name in variables["groups"].get(GROUP, ()) if name not in selected)
        return pruning_refusal(to_prune, (read_identity(self, self.variables_of(name, variables)) for name in others))

    def _order_refusals(self, variables: dict[str, Any]) -> dict[str, str]:
        """Return the refusal of each host of the batch whose guest_after forbids its work now."""
        in_play, batch = plain(variables["ansible_play_hosts_all"]), set(plain(variables["ansible_play_batch"]))
        later = set(in_play[max(index for index, name in enumerate(in_play) if name in batch) + 1 :])
        dropped = set(in_play) - set(variables["ansible_play_hosts"])
        hosts = {}
        for name in self.declared_hosts:
            theirs = self.variables_of(name, variables)
            result = theirs["guest_result"] if isinstance(theirs.get("guest_result"), Mapping) else {}
            has_work = name in batch and has_work_ahead(result)
            state = None
            with suppress(AnsibleError):  # that host's own plan reports it
                state = self.template(theirs.get("guest_state"), theirs)
            has_failed = name in dropped or bool(result.get("failed"))
            hosts[name] = Progress(
                read_identity(self, theirs).after, is_absent(state), has_failed, has_work or name in later
            )
        return order_refusals(hosts, variables["groups"], batch & hosts.keys())


def _refusal(message: str) -> dict[str, Any]:
    return {"changed": False, "tasks": "refuse.yml", "msg": message}
