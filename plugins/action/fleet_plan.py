# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""Private to the playbooks: the one task that reads the inventory and plans it. It writes nothing to a cluster."""

from __future__ import annotations

from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError

from ..module_utils._ansible.arguments import plain
from ..module_utils._api.libraries import MISSING
from ..module_utils._model.errors import Refusal, about, some
from ..module_utils._model.values import is_blank
from ..plugin_utils.ansible_internals import PlaybookAction, Variables
from ..plugin_utils.fleet.engine import failure
from ..plugin_utils.fleet.inputs.blank_answers import drop_blank_answers
from ..plugin_utils.fleet.inputs.coverage import PRUNE, read_coverage, read_empty_groups
from ..plugin_utils.fleet.inputs.hosts import Host, add_memberships, read_host, read_identity, with_objects
from ..plugin_utils.fleet.inputs.playbook_folders import UnreadVariables, playbook_folders
from ..plugin_utils.fleet.inputs.selection import NAMING, STRAYS, pattern_of, select, stray_name
from ..plugin_utils.fleet.inputs.settings import Given, given_settings, readable_settings
from ..plugin_utils.fleet.planning.addresses import declared_addresses
from ..plugin_utils.fleet.planning.planner import Fleet
from ..plugin_utils.fleet.planning.scope import Scope
from ..plugin_utils.fleet.playbooks.playbook import TASK_FILES, load_playbook
from ..plugin_utils.fleet.running.action import new_engine, with_artifacts
from ..plugin_utils.fleet.running.run import Store
from ..plugin_utils.fleet.running.verdicts import failed_in_earlier_runs, unreachable
from ..plugin_utils.inventory.observed_hosts import GROUP
from ..plugin_utils.masking import located_error_text
from ..plugin_utils.module_action import in_environment

_API_WORKERS = 3  # as many as a node's API server has; more would only queue there
_SEE_OUTPUT = "Ansible could not read the inventory. See the job's output."


class ActionModule(PlaybookAction):
    def act(self, variables: dict[str, Any]) -> dict[str, Any]:
        """Plan the selected hosts, and store the run for the playbook's later plays."""
        self._name = self.arguments["playbook"]
        self._playbook = load_playbook(self._name).in_mode(self.check_mode)
        self._own = drop_blank_answers(self, variables)
        files = self._playbook.files
        self._settings = readable_settings(files.settings, self._own, lambda value: self.template(value, self._own))
        files.withdraw(self._settings)
        try:
            return self._plan(variables)
        except (AnsibleError, Refusal) as error:
            # Ansible's own message may quote a file of the inventory, secrets and all.
            files.publish_failure(self._settings, str(error) if isinstance(error, Refusal) else _SEE_OUTPUT)
            return (unreachable if self._playbook.refusal_is_unreachable else failure)(located_error_text(error))

    def _plan(self, variables: dict[str, Any]) -> dict[str, Any]:
        if self.given(NAMING, self.play_variables).get("guest_hosts") == []:
            return {"changed": False}
        if MISSING:
            raise Refusal(f"Ansible's Python lacks the library {MISSING}. Install it: pip install proxmoxer requests")
        self._given: dict[str, Given] = {}
        self._unreadable: list[Refusal] = []  # the settings that could not be templated
        self._unread = UnreadVariables(plain(variables.get("ansible_inventory_sources") or []), self.read_yaml)
        with in_environment(self.environment):
            try:
                scope = self._read_scope()
            except Refusal as refusal:
                if self._playbook.without_hosts is None:
                    raise Refusal(f"{refusal} Nothing was changed.") from None
                # The doctor can check the connection before the first guest is declared.
                scope = self._new_scope([read_identity(self, self.declared(self._own))], [])
                run = self._playbook.without_hosts(scope, refusal, self.has_inventory)
            else:
                if not scope.fleet.hosts:
                    return {"changed": False}
                run = self._playbook.prepare(scope, self._settings_by_host)
        run.passed_over = sorted(set(plain(variables["ansible_play_hosts"])) - set(run.hosts))
        scope.store.write("origin", self.import_id)
        scope.store.write("run", run)
        warnings = [text for host in scope.fleet.hosts for text in host.plan.result.get("warnings", ())]
        return with_artifacts(scope.artifacts, [*warnings, *scope.fleet.warnings])

    def _read_scope(self) -> Scope:
        """Return the selected hosts with their declarations, and the identities of the other declared hosts."""
        if self.unparsed_sources:
            raise Refusal(f"Ansible could not read the inventory {some(self.unparsed_sources)}. See its warning above.")
        naming, groups = self.given(NAMING, self.play_variables), self._own["groups"]
        matches = self.hosts_in(select(naming, groups, self.hosts_in, destroys=self._name == "destroy"))
        strays = set(groups.get(STRAYS, ()))
        stray = {stray_name(naming, groups) if self._name == "destroy" else None} & strays
        undeclared = (self.only_observed | strays) - stray

        selected = plain(self._own["ansible_play_hosts"])
        if set(matches).isdisjoint(selected):
            raise Refusal(f"--limit leaves none of this playbook's hosts. Add some, such as {some(matches)}.")
        if found := [name for name in selected if name in self.only_observed]:
            self.say(f"Passed over, as the inventory plugin has found them and {GROUP} lacks them: {some(found)}.")
        if undeclared.issuperset(selected):
            raise Refusal(
                f"No selected host is declared. Add those to manage to {GROUP}; the playbook export does that."
            )
        hosts = [host for name in selected if name not in undeclared and (host := self._read_host(name))]
        if "guest_hosts" not in naming:
            self._refuse_selection_in_inventory(selected)

        # These are declared too, whatever --limit says. A run's variable that names one guest is not meant for them.
        others = set(plain([*groups.get(GROUP, ()), *matches])) - {host.name for host in hosts} - undeclared
        with self.without_variables_of_the_run(("guest_vmid", "guest_name")):
            unselected, has_objects = [], any(host.cluster for host in hosts)
            for theirs in (self.variables_of(name, self._own) for name in sorted(others)):
                unselected.append(with_objects(read_identity(self, theirs), self, theirs))
                if has_objects:
                    add_memberships(unselected[-1], self, theirs)
            failed = {name: self.variables_of(name, self._own) for name in self._failed_earlier()}
            failed_hosts = [read_identity(self, theirs) for theirs in failed.values()]
            dropped = [self._read_dropped(failed[name]) for name in failed if self._was_selected(name)]
        scope = self._new_scope(hosts, unselected)
        scope.fleet.failed, scope.dropped = failed_hosts, dropped
        scope.strays, scope.groups = strays, groups
        known = {host.name for host in (*hosts, *unselected)} | strays
        scope.coverage = cache(lambda: read_coverage(self, self._own, known))
        if PRUNE in self._playbook.host_settings:
            scope.empty_groups = read_empty_groups(self, groups)
        return scope

    @cached_property
    def _selected_at_first(self) -> set[str]:
        """Return the hosts of this play, with those that Ansible has dropped."""
        return set(plain(self._own["ansible_play_hosts_all"]))

    def _was_selected(self, name: str) -> bool:
        """Return whether the run would be for that host, had it not failed. In doubt, it would."""
        try:
            return name in self._selected_at_first and not self.is_skipped_for(name, self._own)
        except AnsibleError:  # the import's `when` may read what the host's failed task was to register
            return True

    def _read_dropped(self, variables: Variables) -> Host:
        """Return a host that Ansible has dropped from this play. Its errors refuse nothing, as it gets no turn."""
        host = read_host(self, variables, self._playbook.host_settings)
        with suppress(Refusal):
            host.post_tasks = self._task_files("guest_post_tasks", host, variables)
        return host

    def _failed_earlier(self) -> list[str]:
        """Return the hosts that Ansible has dropped from this play, or that an earlier import has failed."""
        failed = {*self._selected_at_first, *failed_in_earlier_runs()}
        return sorted(failed.intersection(self.declared_hosts).difference(plain(self._own["ansible_play_hosts"])))

    def _new_scope(self, hosts: list[Host], others: list[Host]) -> Scope:
        store, of_the_run = Store.create(), self.play_variables
        fleet = Fleet(hosts, others, new_engine(self, store, "the plan"), _API_WORKERS)
        fleet.addresses.of_inventory = lambda: declared_addresses(self, self._own)
        scope = Scope(fleet, self._settings, store, self.check_mode, self.say, self.declared_hosts)
        scope.awx_job = self.given(["awx_job_id"], of_the_run).get("awx_job_id")
        scope.forks = int(self._own.get("ansible_forks", scope.forks))
        if self._name == "destroy":
            scope.overrides = self.given(["guest_state", *{"guest_safeguard"} & set(self.extra_vars)], of_the_run)
        return scope

    def _read_host(self, name: str) -> Host | None:
        """Return the host with its declaration and task files, or None if the import's `when` skips it."""
        errors = []
        try:
            if self.is_skipped_for(name, self._own):
                return None
        except AnsibleError as error:
            raise Refusal(f"The condition of this import cannot be evaluated for {name}: {error}") from None
        variables = self.variables_of(name, self._own)
        self._unread.refuse(variables)
        host = read_host(self, variables, self._playbook.host_settings)
        try:
            names = ("guest_hosts", *self._playbook.settings)
            self._given[name] = given_settings(names, variables, lambda value: self.template(value, variables))
        except Refusal as refusal:
            self._unreadable.append(refusal)
        try:
            host.pre_tasks, host.post_tasks = (self._task_files(each, host, variables) for each in TASK_FILES)
        except Refusal as refusal:
            errors.append(str(refusal))
        host.error = "\n".join(filter(None, [host.error, *errors])) or None
        return host

    def _settings_by_host(self) -> dict[str, Given]:
        if self._unreadable:
            raise self._unreadable[0]
        return self._given

    def _refuse_selection_in_inventory(self, selected: list[str]) -> None:
        """Refuse a guest_hosts in the inventory, which is read only after the play's hosts are chosen."""
        for pattern in {pattern_of(each["guest_hosts"]) for each in self._given.values() if "guest_hosts" in each}:
            if not set(self.hosts_in(pattern)).issuperset(selected):
                raise Refusal(
                    f"guest_hosts has no effect in the inventory. Give it as an extra var: -e guest_hosts={pattern}."
                )

    def _task_files(self, variable: str, host: Host, variables: Variables) -> tuple[str, ...]:
        """Return the full paths of the variable's task files. Refuse one that is missing or is not a list of tasks.

        A relative path is looked for beside the user's playbook, in the working directory, and beside the inventory.
        """
        given, found = host.settings.get(variable), []
        playbooks = playbook_folders() if given else []
        folders = [*playbooks, Path(), *map(Path, filter(None, [variables.get("inventory_dir")]))]
        with about(variable):
            for name in (each for each in (given if isinstance(given, list) else [given]) if not is_blank(each)):
                if not isinstance(name, str):
                    raise Refusal("takes the path of a file of tasks, not the tasks themselves.")
                paths = [(folder / Path(name.strip()).expanduser()).absolute() for folder in folders]
                path = next(filter(Path.is_file, paths), None)
                if path is None:
                    raise Refusal(f"there is no file {' or '.join(dict.fromkeys(map(str, paths)))}.")
                try:
                    tasks = self.read_yaml(path)
                except AnsibleError as error:
                    raise Refusal(f"cannot read {path}: {error}") from None
                if not (
                    isinstance(tasks, list) and all(isinstance(each, dict) and "hosts" not in each for each in tasks)
                ):
                    raise Refusal(f"{path} is not a list of tasks.")
                found.append(str(path))
        return tuple(found)
