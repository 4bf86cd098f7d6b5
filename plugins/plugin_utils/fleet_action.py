"""What the tasks that plan a whole inventory share. None of them writes to a cluster."""

from __future__ import annotations

import os
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.utils.display import Display

from ..module_utils._ansible.arguments import plain
from ..module_utils._ansible.execute import Context
from ..module_utils._api.libraries import MISSING
from ..module_utils._api.shared import Shared
from ..module_utils._model.errors import Refusal, some
from ..module_utils._model.values import is_blank
from .fleet_hosts import Host, read_host, read_identity
from .fleet_planner import Fleet
from .fleet_selection import STRAYS, pattern_of
from .fleet_store import store
from .inventory_files import GROUP
from .module_action import CallingAction, in_environment
from .variable_slips import refuse_guest_host

_API_WORKERS = 3  # as many as a node has; more would only queue there
_SAID_ONCE = ("warnings", "ansible_stats")
_EMPTY_LIST = "guest_hosts is an empty list, which counts as not given and so selects every guest. Use '!all' for none."


class FleetAction(CallingAction):
    """Subclasses write `work`."""

    host_settings: tuple[str, ...] = ()  # the playbook's variables that each host may have a value of its own for
    workers = 1 if MISSING else _API_WORKERS  # a module that runs as a program has the task's one connection

    def act(self, variables: dict[str, Any]) -> dict[str, Any]:
        """Ansible skips a task that runs once if an import's `when` is false for the first host. So the playbooks
        repeat it for each host then, and the first that gets here plans for all.
        """
        if self.runs_once:
            return self._plan_all(variables)
        with Shared(self.shared_folder(variables), "fleet").ledger("result") as kept:
            if kept:
                return dict(kept)
            result = self._plan_all(variables)
            kept.update(plain({key: value for key, value in result.items() if key not in _SAID_ONCE}))
            return result

    def _plan_all(self, variables: dict[str, Any]) -> dict[str, Any]:
        self.variables = self.without_blank_extra_vars(self._of_a_declared_host(variables))
        self._connections, self._folder = threading.local(), self.shared_folder(self.variables)
        try:
            with in_environment(self.environment), self.declared(self.variables) as self.variables:
                return {"changed": False, **self.work()}
        except Refusal as refusal:
            return {"failed": True, "changed": False, "msg": str(refusal)}

    def _of_a_declared_host(self, variables: dict[str, Any]) -> dict[str, Any]:
        """The run's settings are those of its first host, which must not be one that is passed over."""
        passed_over = self.passed_over(variables)
        if variables["inventory_hostname"] not in passed_over:
            return variables
        first = next((name for name in variables["ansible_play_hosts"] if name not in passed_over), None)
        return self.variables_of(first, variables) if first else variables

    def passed_over(self, variables: Mapping[str, Any]) -> set[str]:
        """The hosts that no inventory declares: the plugin's, and those that a destroy of this run has added."""
        return self.only_observed | set(variables["groups"].get(STRAYS, ()))

    def speaker(self, fleet: Fleet) -> Host:
        """The host that fails for the fleet as a whole. This task's own is sure to get the later tasks too."""
        own = self.variables.get("inventory_hostname")
        return next((host for host in fleet.hosts if host.name == own), fleet.hosts[0])

    def work(self) -> dict[str, Any]:
        raise NotImplementedError

    def setting(self, name: str) -> Any:
        value = plain(self.template(self.variables.get(name), self.variables))
        return None if is_blank(value) else value

    def read_selected(self, nothing_done: str) -> Fleet:
        given = self.play_setting("guest_hosts")
        pattern, meant = pattern_of(given), pattern_of(given or self.setting("guest_hosts"))
        if meant != pattern and not set(self.hosts_in(meant)).issuperset(self.variables["ansible_play_hosts"]):
            raise Refusal(
                f"guest_hosts has no effect in the inventory, so {nothing_done}. Give it as an extra var, "
                f"as in -e guest_hosts={meant}."
            )
        fleet = self.read_fleet(
            pattern, f"The inventory has no host in {pattern}, so {nothing_done}. Check it, and guest_hosts."
        )
        for host in fleet.hosts if given == [] else ():
            host.slips.append(_EMPTY_LIST)
        return fleet

    def read_fleet(self, pattern: str, if_no_host: str) -> Fleet:
        matches, names = self.hosts_in(pattern), plain(self.variables["ansible_play_hosts"])
        if not set(matches).issuperset(names):
            raise Refusal(if_no_host)
        undeclared = self.passed_over(self.variables)
        passed_over = [name for name in names if name in self.only_observed]
        matches, names = ([name for name in each if name not in undeclared] for each in (matches, names))
        if passed_over:
            self.say(
                f"Passed over, as the inventory plugin has found them and {GROUP} lacks them: {some(passed_over)}."
            )
        if not names:
            raise Refusal(
                f"No selected host is declared. Add those to manage to {GROUP}; the playbook export does that."
            )
        refuse_guest_host(self.extra_vars)
        hosts = [read_host(self, name, self.variables, self.host_settings) for name in names]
        # These are declared too, whatever --limit says. A run's variable that names one guest is not meant for them.
        others = set(plain([*self.variables["groups"].get(GROUP, ()), *matches])) - set(names) - undeclared
        with self.without_variables_of_the_run(("guest_vmid", "guest_name")):
            unselected = [read_identity(self, name, self.variables) for name in sorted(others)]
        return Fleet(hosts, unselected, self.call_for_fleet, self.workers)

    def call_for_fleet(self, module: str, options: Mapping[str, Any]) -> dict[str, Any]:
        kept = vars(self._connections).setdefault("clusters", {})
        context = Context(
            self.check_mode, os.environ, None, self._folder, kept=kept, run_folder=constants.DEFAULT_LOCAL_TMP
        )
        return self.call(module, options, self.variables, None if MISSING else context)

    def hand_on(self, fleet: Fleet, batches: list[list[str]], rolling: bool = False) -> dict[str, Any]:
        """To the play that follows, in which only the hosts in `batches` have tasks."""
        names = {name for batch in batches for name in batch}
        due = [host for host in fleet.hosts if host.name in names]
        # A plan that has failed, or is only checked, has no step that would name its host.
        shows = self.shows_diff or any(host.result.get("failed") or not _has_steps(host) for host in due)
        silent = [host for host in fleet.hosts if not (shows and host.name in names)]
        warnings = [text for host in silent for text in host.result.pop("warnings", ())]
        needed = {"showing": shows, "replacing": any(host.has_result for host in due)}
        results = {host.name: _for_guest_result(host) for host in fleet.hosts}
        plans = store(results, batches, rolling, [task for task, is_needed in needed.items() if is_needed])
        return {"plans": plans, "warnings": [*warnings, *fleet.warnings]}

    def write_file(self, variable: str, text: str) -> None:
        """Also in check mode: it is the run's output, like what is printed. A reader never meets half of it."""
        path = Path(str(self.setting(variable)).strip()).expanduser()
        partial = path.with_name(f".{path.name}.partial")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            partial.write_text(text, encoding="utf-8")
            partial.replace(path)
        except OSError as error:
            raise Refusal(f"{variable}: cannot write {path}: {error.strerror}. Choose another path.") from None

    def say(self, text: str) -> None:
        if not self.no_log:
            Display().display(text)


def _has_steps(host: Host) -> bool:
    return bool(host.result.get("work", {}).get("tasks"))


def _for_guest_result(host: Host) -> dict[str, Any]:
    return {"failed": False, **{key: value for key, value in host.result.items() if key not in ("fleet", "invocation")}}
