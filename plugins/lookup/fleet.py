# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = """
name: fleet
short_description: The hosts of the playbooks' plays, and each host's result
author: steady.proxmox maintainers (!UNKNOWN)
description:
  - Private to the collection's playbooks. It may change in any release. It only reads.
options:
  _terms:
    description: The question, which is the name of a method of this plugin, and what that takes.
    type: list
    elements: str
    required: true
"""

EXAMPLES = """
- name: Show this host's result
  ansible.builtin.debug:
    msg: "{{ lookup('steady.proxmox.fleet', 'result', inventory_hostname) }}"
"""

RETURN = """
_raw:
  description: The answer.
  type: list
  elements: raw
"""

from itertools import islice
from typing import Any

from ansible.errors import AnsibleError

from ..module_utils._model.errors import Refusal, some
from ..plugin_utils.ansible_internals import Lookup, Variables
from ..plugin_utils.fleet.inputs.playbook_folders import has_other_plays
from ..plugin_utils.fleet.inputs.selection import ANY_HOST, NAMING, NO_HOST, limit_pattern, select, stray_name
from ..plugin_utils.fleet.playbooks.playbook import load_playbook
from ..plugin_utils.fleet.running import verdicts
from ..plugin_utils.fleet.running.run import Store
from ..plugin_utils.inventory.observed_hosts import GROUP, discovered_hosts


class LookupModule(Lookup):
    """The questions that the playbooks ask about a run. Each public method answers one.

    A method that selects a play's hosts returns NO_HOST if there are none.
    """

    def run(self, terms: list[str], variables: Variables, **kwargs: Any) -> list[Any]:
        """Call the method that the first term names, with the other terms as its arguments."""
        self._variables, self._store = variables, Store.current()
        question, *arguments = terms
        return [getattr(self, question)(*arguments)]

    def selected(self, playbook: str) -> str:
        """Return the pattern for the play that plans. If it is refused, return any host, whose task reports that."""
        variables = self._variables
        if "ansible_limit" in variables and not variables["groups"]["all"]:
            raise AnsibleError("The inventory has no host, so --limit selects none. Check the inventory.")
        try:
            given = self.given(NAMING, variables)
            pattern = select(
                given, variables["groups"], lambda each: self.hosts_in(each, variables), playbook == "destroy"
            )
        except Refusal:
            return ANY_HOST
        if pattern == NO_HOST and load_playbook(playbook).in_mode(check_mode=True).files.settings:
            return GROUP if variables["groups"].get(GROUP) else ANY_HOST  # whose task removes an earlier run's files
        # If the user has other plays, --limit may be meant for them. But evacuate must fail, as a reboot may follow.
        needs_hosts = pattern != NO_HOST and (playbook == "evacuate" or not has_other_plays(self.read_yaml))
        return ANY_HOST if needs_hosts and self._is_outside_limit(pattern) else pattern

    def guest_without_host(self) -> str:
        """Return the name of a guest that is to be destroyed and has no host, or empty text."""
        groups = self._variables["groups"]
        return stray_name(self.given(NAMING, self._variables), groups, discovered_hosts(groups)) or ""

    def hosts_with_task_files(self) -> list[str] | str:
        """Return the hosts that have work, if the run has pre or post tasks, and one that has none.

        That one keeps Ansible from ending the run before its report, should all the others be unreachable.
        """
        store = self._store
        if not (store and store.run.has_task_files):
            return NO_HOST
        idle = (host for host in (*store.run.hosts, *store.run.passed_over) if not store.has("turn", host))
        return [*self._hosts_with_work(), *islice(idle, 1)]

    def hosts_without_task_files(self) -> list[str] | str:
        """Return the hosts that have work, if the run has no pre or post tasks."""
        return self._hosts_with_work() if self._store and not self._store.run.has_task_files else NO_HOST

    def objects_host(self, stage: str) -> list[str] | str:
        """Return the host whose task writes the cluster's objects `before guests` or `after guests`, if any must be."""
        return self._one_host() if self._store and stage in self._store.run.object_turns else NO_HOST

    def batch_sizes(self) -> list[int]:
        """Return the size of each batch, for a play's `serial`."""
        return [len(batch) for batch in self._batches()] or [0]

    def batch(self, host: str) -> list[int]:
        """Return a list with the number of the host's batch, which is empty if the host has no turn."""
        return [self._store.turn_of(host).batch] if self._store and self._store.has("turn", host) else []

    def pruning_host(self) -> list[str] | str:
        """Return the host whose task destroys the guests to prune, if there are any."""
        return self._one_host() if self.pruned() else NO_HOST

    def pruned(self) -> list[str]:
        """Return the labels of the guests to destroy that have no host."""
        return self._store.run.pruned if self._store else []

    def surveying_host(self) -> list[str] | str:
        """Return one host that can look at the evacuated node, if the run has moved guests or could have.

        If no host has planned the evacuation, return any host, whose task reports that. The selected hosts come first,
        as the import's `when` may read a variable that only they have.
        """
        if self._store is None:
            pattern = self.selected("evacuate")
            return NO_HOST if pattern == NO_HOST else [*self.hosts_in(pattern, self._variables), ANY_HOST]
        return self._one_host() if self._store.has("evacuation") else NO_HOST

    def reporting_hosts(self) -> list[str] | str:
        """Return the hosts of the play that reports the failures and the summary."""
        return (verdicts.hosts_to_report(self._store) if self._store else []) or NO_HOST

    def planned(self) -> list[str] | str:
        """Return the hosts of the latest run, those that have not failed first.

        Raise an AnsibleError if a failure was never reported, or if it must stop the later plays.
        """
        store = next(Store.newest_first(), None)
        if not (store and store.has("run")):
            return NO_HOST
        if unreported := verdicts.unreported_failures(store):
            raise AnsibleError(
                f"The work for {some(unreported)} was not done. The import's condition changed during the run."
            )
        failed = verdicts.failures(store)
        if failed and store.run.ends_on_failure:
            raise AnsibleError(f"The work for {some(failed)} was not done, so no later play may run.")
        hosts = [host for host in store.run.hosts if store.has("plan", host)]
        return [*sorted(hosts, key=failed.__contains__), *(store.run.passed_over if hosts else ())] or NO_HOST

    def result(self, host: str) -> dict[str, Any]:
        """Return the host's guest_result, from the last finished run that planned it."""
        return verdicts.latest_result(host)

    def result_so_far(self, host: str) -> dict[str, Any]:
        """Return guest_result for a task file: the host's plan before its guest is changed, and the outcome after."""
        outcome = self._store and self._store.outcome_of(host)
        result = outcome.result if outcome and "guest" in outcome.result else self._store and self._store.plan_of(host)
        return {"failed": False, **(result or {})}

    def _is_outside_limit(self, pattern: str) -> bool:
        limit = limit_pattern(str(self._variables.get("ansible_limit") or ""))
        if not limit:
            return False
        return set(self.hosts_in(pattern, self._variables)).isdisjoint(self.hosts_in(limit, self._variables))

    def _one_host(self) -> list[str] | str:
        return (verdicts.first_reachable(self._store) if self._store else []) or NO_HOST

    def _hosts_with_work(self) -> list[str] | str:
        return [host for batch in self._batches() for host in batch] or NO_HOST

    def _batches(self) -> list[list[str]]:
        return [batch for batch in self._store.run.batches if batch] if self._store else []
