"""Describes a playbook that plans an inventory, and loads one by its name. Each module here defines a `PLAYBOOK`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from importlib import import_module

from ....module_utils._model.errors import Refusal
from ..inputs.coverage import PRUNE
from ..inputs.settings import Given, Settings, read_settings
from ..planning.scope import Scope
from ..running.run import Run

TASK_FILES = ("guest_pre_tasks", "guest_post_tasks")


@dataclass(frozen=True)
class Files:
    """The files that a playbook writes. None may be left from an earlier run, where it would pass for a new one."""

    settings: tuple[str, ...] = ()  # the variables that name and shape them
    withdraw: Callable[[Settings], None] = lambda _settings: None  # called as the run starts
    publish_failure: Callable[[Settings, str], None] = lambda _settings, _reason: None  # called if it is refused


@dataclass(frozen=True)
class Playbook:
    """The planning function of a playbook, and the variables that are read for it."""

    work: Callable[[Scope], Run]
    settings: tuple[str, ...]  # of the whole run
    host_settings: tuple[str, ...] = TASK_FILES
    writes: bool = True
    files: Files = field(default_factory=Files)
    refusal_is_unreachable: bool = False  # for drift, where a plain failure means that drift was found
    in_check_mode: Playbook | None = None  # replaces this one in check mode
    # Called in place of failing if no host can be selected, with the reason and whether there is an inventory.
    without_hosts: Callable[[Scope, Refusal, bool], Run] | None = None

    def in_mode(self, check_mode: bool) -> Playbook:
        """Return the playbook as it runs in that mode."""
        return self.in_check_mode if check_mode and self.in_check_mode else self

    def prepare(self, scope: Scope, given: Callable[[], Mapping[str, Given]]) -> Run:
        """Plan the selected hosts and return the run. A refusal becomes a run that fails and changes nothing.

        `given` returns the run's settings as each host sees them.
        """
        if (actual := self.in_mode(scope.check_mode)) is not self:
            return actual.prepare(scope, given)
        try:
            scope.settings, scope.may_prune = read_settings(given()), PRUNE in self.host_settings
            run = self.work(scope)
        except Refusal as refusal:
            self.files.publish_failure(scope.settings, str(refusal))
            run = scope.refused_run(refusal)
            run.unreachable = set(run.complaints) if self.refusal_is_unreachable else set()
        return replace(run, applies=self.writes and not scope.check_mode)


def load_playbook(name: str) -> Playbook:
    """Import and return only that playbook. Ansible keeps no bytecode, so each import is compiled in every run."""
    return import_module(f".{name}", __package__).PLAYBOOK
