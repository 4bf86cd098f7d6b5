"""The base classes of the plugins. Only this file uses Ansible's private attributes, which hold a plugin's task."""

from __future__ import annotations

import hashlib
import os
import re
import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from functools import cached_property
from pathlib import Path
from typing import Any

from ansible import constants, context, release
from ansible.errors import AnsibleAction, AnsibleError
from ansible.inventory.helpers import get_group_vars, sort_groups
from ansible.inventory.manager import IGNORED, InventoryManager
from ansible.plugins.action import ActionBase
from ansible.plugins.inventory import BaseInventoryPlugin, Cacheable, Constructable
from ansible.plugins.loader import lookup_loader
from ansible.plugins.lookup import LookupBase
from ansible.utils.display import Display
from ansible.utils.unsafe_proxy import wrap_var
from ansible.vars.plugins import get_vars_from_inventory_sources

from ..module_utils._ansible.arguments import plain, without_omitted
from .awx.events import print_lines, take_truncated
from .awx.extra_vars import as_given
from .inventory.observed_hosts import (
    ADDITIONS,
    as_declared,
    declared_group_names,
    declared_host,
    is_only_observed,
    observed_names,
)

Variables = Mapping[str, Any]
_PLAY_HOST_LISTS = ("ansible_play_hosts_all", "ansible_play_hosts", "ansible_play_batch", "play_hosts")
# From 2.19 on, Ansible prints a failed task's message on a line of its own, and again in the task's result.
_PRINTS_ERRORS_TWICE = tuple(map(int, release.__version__.split(".")[:2])) >= (2, 19)
_SKIPPED_INVENTORY = re.compile(
    r"Unable to parse |Skipping (unexpected )?key \(|is not a valid group definition|duplicate (dict|mapping) key"
)
_PLAYBOOKS = Path(__file__).resolve().parents[2] / "playbooks"
_ANY_INTERPRETER = (None, "auto", "auto_silent", "auto_legacy", "auto_legacy_silent")


def unpack_result(result: Any) -> tuple[Any, Any, dict[str, Any]]:
    """Return the host, task and values of a callback's result. Their names are public since ansible-core 2.19."""
    if hasattr(result, "task"):
        return result.host, result.task, result.result
    return result._host, result._task, result._result


def _answers_from_awx() -> dict[str, Any]:
    """Return an AWX job's extra vars, with each text as it was typed and marked so that it is never templated."""
    return dict(wrap_var(as_given(context.CLIARGS.get("extra_vars") or ())))


class Templating:
    """A mixin that gives lookups and actions Ansible's templating and its file loader."""

    _templar: Any
    _loader: Any

    def read_yaml(self, path: Path) -> Any:
        """Return a file's content as Ansible reads it, decrypted and not templated."""
        return self._loader.load_from_file(str(path.absolute()))

    def template(self, value: Any, variables: Variables | None = None) -> Any:
        """Return the value templated with these variables, or else the task's. An omitted value is None."""
        templar = self._templar if variables is None else self._templar.copy_with_new_env(available_variables=variables)
        return without_omitted(templar.template({"value": value})).get("value")

    def given(self, names: Collection[str], variables: Variables) -> dict[str, Any]:
        """Return the named variables that are set, templated and as plain data."""
        return {name: plain(self.template(variables[name], variables)) for name in names if name in variables}

    def templater(self, variables: Variables) -> Callable[[Any, Variables | None], Any]:
        """Return a function like `template` that falls back on `variables` instead of the task's own."""
        return lambda value, others: self.template(value, others or variables)


class Lookup(Templating, LookupBase):
    """The base class of the collection's lookups."""

    def given(self, names: Collection[str], variables: Variables) -> dict[str, Any]:
        """Return the named variables that are set. An AWX job's extra vars win, as they were typed."""
        answers = {name: plain(value) for name, value in _answers_from_awx().items() if name in names}
        return {**super().given(names, variables), **answers}

    def hosts_in(self, pattern: str, variables: Variables) -> list[str]:
        """Return the hosts that match. It uses `groups`, as a play's `hosts` is templated without an inventory."""
        plugin = lookup_loader.get("ansible.builtin.inventory_hostnames", loader=self._loader, templar=self._templar)
        return list(variables["groups"].get(pattern) or plugin.run([pattern], variables))


class Inventory(BaseInventoryPlugin, Constructable, Cacheable):
    """The base class of the inventory plugin."""

    def read_file(self, path: str) -> Variables:
        """Return the plugin's file without templating it, and set the plugin's options from it."""
        return self._read_config_data(path)

    def set_untemplated(self, host: str, name: str, value: Any) -> None:
        """Set a host variable whose value Ansible will never template."""
        self.inventory.set_variable(host, name, wrap_var(value))

    def variables_of(self, name: str, sources: list[str]) -> dict[str, Any]:
        """Return the host's variables so far, including the group_vars and host_vars beside the sources."""
        host = self.inventory.get_host(name)
        groups = sorted({self.inventory.groups["all"], *host.get_groups()}, key=lambda each: (each.depth, each.name))
        return {
            **get_group_vars(groups),
            **get_vars_from_inventory_sources(self.loader, sources, groups, "all"),
            **host.get_vars(),
            **get_vars_from_inventory_sources(self.loader, sources, [host], "all"),
        }

    def holds(self, condition: str, variables: Variables) -> bool:
        """Return whether a Jinja condition from the plugin's file is true. The variables are never templated."""
        return bool(self._compose(condition, {name: wrap_var(value) for name, value in variables.items()}))

    def construct(self, name: str) -> None:
        """Apply the options compose, groups and keyed_groups to the host."""
        variables, strict = self.inventory.get_host(name).get_vars(), self.get_option("strict")
        self._set_composite_vars(self.get_option("compose"), variables, name, strict)
        self._add_host_to_composed_groups(self.get_option("groups"), variables, name, strict)
        self._add_host_to_keyed_groups(self.get_option("keyed_groups"), variables, name, strict)


class _DeclaredInventory:
    """A wrapper for the inventory behind `hostvars`, which hides the variables that the inventory plugin has set."""

    def __init__(self, inventory: Any) -> None:
        self._real = inventory

    def get_host(self, name: str) -> Any:
        """Return the host without the inventory plugin's variables."""
        return declared_host(self._real.get_host(name))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real, name)


def _is_ignored(name: str) -> bool:
    """Tell whether Ansible skips this name in an inventory folder. Its pattern is text or bytes, by version."""
    return bool(IGNORED.search(name if isinstance(IGNORED.pattern, str) else name.encode()))


class Action(Templating, ActionBase):
    """The base class of the collection's actions. A subclass implements `act`."""

    supports_async = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        """Call `act`, after restoring an AWX job's extra vars to what was typed."""
        self._supports_async = self.supports_async  # not on the class, where ansible-core 2.15 would override it
        variables, answers = task_vars or {}, _answers_from_awx()
        variables.update(answers)
        self.extra_vars.update(answers)
        return {**super().run(tmp, task_vars), **self.act(variables)}

    def raise_if_failed(self, result: dict[str, Any]) -> dict[str, Any]:
        """Return the result, but raise a failed one where Ansible would otherwise print its message twice.

        Raising bypasses `failed_when`. What AWX would truncate of the message or the diff is also printed by the line.
        """
        if "awx_job_id" in self.extra_vars and (text := take_truncated(result, self.shows_diff)):
            self.say(text)
        if result.get("failed") and _PRINTS_ERRORS_TWICE:
            for warning in result.pop("warnings", ()):
                Display().warning(warning)
            raise AnsibleAction("see the message below", result=result)
        return result

    def say(self, text: str) -> None:
        """Print the text, unless the task has no_log."""
        if not self.no_log:
            print_lines(text)

    def act(self, variables: dict[str, Any]) -> dict[str, Any]:
        """Do the task's work with its variables, and return the task's result."""
        raise NotImplementedError

    @property
    def arguments(self) -> dict[str, Any]:
        """Return the task's arguments, including the `module_defaults` that apply."""
        return dict(plain(self._task.args))

    @property
    def own_variables(self) -> Variables:
        """Return the task's `vars`, not templated."""
        return self._task.vars

    @property
    def check_mode(self) -> bool:
        """Tell whether the task runs in check mode."""
        return bool(self._task.check_mode)

    @property
    def shows_diff(self) -> bool:
        """Tell whether the task runs in diff mode."""
        return bool(self._task.diff)

    @property
    def no_log(self) -> bool:
        """Tell whether the task's output must be hidden."""
        return bool(self._task.no_log)

    @property
    def environment(self) -> dict[str, Any]:
        """Return the task's `environment`, templated and merged with that of its play and blocks."""
        environment: dict[str, Any] = {}
        self._compute_environment_string(environment)
        return dict(plain(environment))

    @property
    def extra_vars(self) -> dict[str, Any]:
        """Return this worker's copy of the extra vars. Changing it affects all variables that are read later."""
        return self._task.get_variable_manager().extra_vars

    @cached_property
    def play_variables(self) -> Variables:
        """Return the variables that belong to no host: the play's own and the extra vars."""
        return self._task.get_variable_manager().get_vars(play=self._task.get_play(), _hosts=[], _hosts_all=[])

    def hosts_in(self, pattern: str) -> list[str]:
        """Return the hosts that match, ignoring --limit and serial."""
        return [host.name for host in self._inventory.get_hosts(pattern, ignore_limits=True, ignore_restrictions=True)]

    @cached_property
    def only_observed(self) -> set[str]:
        """Return the hosts that only the inventory plugin has added."""
        return {name for name, host in self._inventory.hosts.items() if is_only_observed(host)}

    def declared(self, variables: dict[str, Any]) -> dict[str, Any]:
        """Return the task's variables without what the inventory plugin has set."""
        name = variables["inventory_hostname"]
        observed = observed_names(self._inventory.get_host(name)) if ADDITIONS else []
        uncovered = self.variables_of(name, variables) if observed else {}
        return self._with_declared_inventory(as_declared(variables, observed, uncovered))

    def variables_of(self, name: str, like: Variables) -> dict[str, Any]:
        """Return the variables that this task would have for another host, without the inventory plugin's.

        `like` is this task's own variables.
        """
        host = declared_host(self._inventory.get_host(name))
        return self._with_declared_inventory({"ansible_host": name, **self._variables(host, like)})

    def is_skipped_for(self, name: str, like: Variables) -> bool:
        """Tell whether the task's `when`, which an import_playbook hands down, is false for that host."""
        task = self._task
        if not task.when:
            return False
        variables = self._variables(self._inventory.get_host(name), like)
        if hasattr(task, "_resolve_conditional"):  # since ansible-core 2.19
            return not task._resolve_conditional(task.when, variables)
        return not task.evaluate_conditional(self._templar.copy_with_new_env(available_variables=variables), variables)

    def _variables(self, host: Any, like: Variables) -> dict[str, Any]:
        """Return a host's variables. Reuse the host lists in `like`, which Ansible would copy for each host."""
        task, alone = self._task, [host.name]
        variables = task.get_variable_manager().get_vars(task.get_play(), host, task, _hosts=alone, _hosts_all=alone)
        variables.update({each: like[each] for each in _PLAY_HOST_LISTS if each in like})
        return variables

    def _with_declared_inventory(self, variables: dict[str, Any]) -> dict[str, Any]:
        """Return the variables with the inventory plugin hidden from `hostvars`, `groups.all` and `group_names`.

        The plugin's own groups stay in `groups`, since a declaration that names one does so on purpose.
        """
        if not ADDITIONS:
            return variables
        hostvars = copy(variables["hostvars"])
        hostvars._inventory = _DeclaredInventory(self._inventory)
        return {
            **variables,
            "hostvars": hostvars,
            "groups": {**variables["groups"], "all": self.declared_hosts},
            "group_names": declared_group_names(variables["inventory_hostname"], variables["group_names"]),
        }

    @cached_property
    def declared_hosts(self) -> list[str]:
        """Return all hosts of the inventory, except those that only the inventory plugin has added."""
        return [name for name in self._inventory.get_groups_dict()["all"] if name not in self.only_observed]

    @property
    def unparsed_sources(self) -> list[str]:
        """Return the inventory files that Ansible could not parse, and has skipped with a warning."""
        files = []
        for source in (each for each in self._inventory._sources if "," not in each):
            path = Path(os.path.abspath(os.path.expanduser(source)))
            inside = [each for each in path.rglob("*") if each.suffix in (".yml", ".yaml", ".json", ".toml")]
            if path.is_dir():
                files += [each for each in inside if not any(map(_is_ignored, each.relative_to(path).parts))]
            elif path.exists() or source not in constants.DEFAULT_HOST_LIST:
                files.append(path)
        parsed = {os.path.realpath(each) for each in self._inventory._inventory.processed_sources if each}
        return [str(each) for each in files if os.path.realpath(each) not in parsed]

    @property
    def inventory_warnings(self) -> list[str]:
        """Return Ansible's warnings about a skipped source, group or key. It keeps no other record of them."""
        warnings = (" ".join(text.removeprefix("[WARNING]:").split()) for text in Display()._warns)
        return sorted(filter(_SKIPPED_INVENTORY.search, warnings))

    def hosts_of_source(self, source: str) -> list[str]:
        """Return the hosts that another inventory declares. One that cannot be read has none."""
        try:
            hosts = InventoryManager(self._loader, [source]).hosts
        except AnsibleError:
            return []
        return [name for name, host in hosts.items() if not is_only_observed(host)]

    def variables_of_group(self, name: str) -> dict[str, Any]:
        """Return the variables that the inventory and the run would give a host that is only in that group."""
        group = self._inventory.groups[name]
        groups = sort_groups({group, *group.get_ancestors()})
        beside_sources = get_vars_from_inventory_sources(self._loader, self._inventory._sources, groups, "all")
        return {**get_group_vars(groups), **beside_sources, **self.play_variables}

    @property
    def has_inventory(self) -> bool:
        """Tell whether the run was given an inventory, readable or not."""
        return bool(self._inventory._inventory.processed_sources or self.unparsed_sources)

    @property
    def playbooks_read(self) -> set[str]:
        """Return the names of the collection's playbooks that Ansible has read in this run.

        It reads a playbook's imports before its first task, but a later playbook only when its turn comes.
        """
        files = (Path(each).resolve() for each in self._loader._FILE_CACHE)
        return {file.stem for file in files if file.parent == _PLAYBOOKS}

    @property
    def import_id(self) -> str:
        """Return a text that is the same for all plays of one import_playbook, and differs for another's."""
        play = self._task.get_play()
        return hashlib.sha256(str([sorted(play.vars.items()), self._task.when, sorted(play.tags)]).encode()).hexdigest()

    @property
    def _inventory(self) -> Any:
        return self._task.get_variable_manager()._inventory

    @contextmanager
    def without_variables_of_the_run(self, names: Collection[str]) -> Iterator[None]:
        """Hide the named variables from the extra vars and the vars of the play or import, inside the block."""
        levels = (self.extra_vars, self._task.get_play().vars)
        hidden = [{name: level.pop(name) for name in names if name in level} for level in levels]
        try:
            yield
        finally:
            for level, variables in zip(levels, hidden):
                level.update(variables)

    def defaults_for(self, module: str, variables: Variables) -> dict[str, Any]:
        """Return the `module_defaults` that a task of the given module would get in this task's place."""
        # Skip the task's own module_defaults, which are already templated for one host.
        levels = [*(self._task.get_play().module_defaults or []), *(self._task._parent.module_defaults or [])]
        merged = {key: value for level in levels for key, value in level.items()}
        parts = [merged.get(key) for key in ("group/steady.proxmox.all", f"steady.proxmox.{module}")]
        return {name: value for part in parts if part for name, value in plain(self.template(part, variables)).items()}

    def is_local(self, variables: Variables) -> bool:
        """Tell whether the module would run on the controller, as this user, in this Python and without async."""
        if self._task.async_val or self._connection.become or self._connection.transport != "local":
            return False
        variables = variables.get("ansible_delegated_vars", {}).get(self._task.delegate_to) or variables
        interpreter = variables.get("ansible_python_interpreter")
        if interpreter not in (*_ANY_INTERPRETER, sys.executable):
            interpreter = self.template(interpreter, variables)
        interpreter = interpreter or constants.config.get_config_value("INTERPRETER_PYTHON")
        return interpreter in (*_ANY_INTERPRETER, sys.executable)

    def run_as_module(self, module: str, arguments: dict[str, Any], variables: dict[str, Any]) -> dict[str, Any]:
        """Run the module the ordinary way, as a program on the task's connection, and return its result."""
        wrap_async = bool(self._task.async_val) and not self._connection.has_native_async
        result = self._execute_module(f"steady.proxmox.{module}", arguments, task_vars=variables, wrap_async=wrap_async)
        if not wrap_async:
            self._remove_tmp_path(self._connection._shell.tmpdir)
        return dict(result)

    def shared_folder(self, variables: Variables) -> str:
        """Return a folder that the hosts of this task share, and create it if necessary.

        Each task and each batch of `serial` gets a new one, as earlier ones may have created or renamed guests.
        """
        last = (variables.get("ansible_play_batch") or [""])[-1]  # hosts that fail leave the batch as the task runs
        name = hashlib.sha256(f"{self._task._uuid} {last}".encode()).hexdigest()
        folder = os.path.join(constants.DEFAULT_LOCAL_TMP, f"steady-proxmox-{name}")
        os.makedirs(folder, mode=0o700, exist_ok=True)
        return folder


class PlaybookAction(Action):
    """The base class of the private actions of the playbooks and the role, which run only on the controller."""

    _supports_check_mode = True
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        """Call `act`, and print a failure's message only once."""
        return self.raise_if_failed(super().run(tmp, task_vars))
