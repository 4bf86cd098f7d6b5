"""One run of a playbook: what its planning task decided, and what became of each host.

The later plays read it from Ansible's temporary folder, because a variable would be copied for every host and task.
"""

from __future__ import annotations

import hashlib
import pickle
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ansible import constants
from cryptography.fernet import Fernet

from ....module_utils._ansible.execute import Result
from ....module_utils._engine.options import Options
from ....module_utils._guest.aspects.placement.evacuation import Evacuation
from ....module_utils._guest.handle import Handle
from ....module_utils._guest.outlook import Outlook
from ....module_utils._guest.shared.origin.recovery import Recovery

# A turn holds the host's secrets. The key is generated before Ansible forks its workers, and is never written down.
_CIPHER = Fernet(Fernet.generate_key())


@dataclass
class Run:
    """What the planning task has decided for the run as a whole."""

    hosts: list[str]  # the selected ones, without those that an import's `when` skips
    batches: list[list[str]] = field(default_factory=list)  # the hosts that have a turn
    actions: dict[str, str] = field(default_factory=dict)  # create, change or destroy, for those that have changes
    pruned: list[str] = field(default_factory=list)  # the labels of the guests that have a turn, and no host
    not_pruned: dict[str, str] = field(default_factory=dict)  # by label, why such a guest is refused
    object_turns: dict[str, list[str]] = field(default_factory=dict)  # by stage, the labels of clusters' objects
    object_actions: Counter[str] = field(default_factory=Counter)  # how many it creates, changes and deletes
    has_task_files: bool = False  # some host has task files
    complaints: dict[str, str] = field(default_factory=dict)  # why a host fails, whatever its turn brings
    unreachable: set[str] = field(default_factory=set)  # hosts that fail as their guests could not be read
    in_recap: list[str] = field(default_factory=list)  # hosts without a turn that get a line in the recap all the same
    registered: list[str] = field(default_factory=list)  # hosts whose guest_result a task has set

    would_change: set[str] = field(default_factory=set)  # in a check run, stand-ins for objects and pruned guests
    applies: bool = False  # the run writes, and ends with a summary of its work
    ends_on_failure: bool = False  # no later play may run, on any host
    passed_over: list[str] = field(default_factory=list)  # selected hosts that are skipped, or declare no guest

    def complain(self, host: str, message: str) -> None:
        """Have the host fail with this message, after any that it already has."""
        self.complaints[host] = " ".join(filter(None, [self.complaints.get(host), message]))


@dataclass(frozen=True)
class Turn:
    """The work of one host: the plan to carry out, and what must have succeeded before."""

    options: Options = field(repr=False)
    handle: Handle
    batch: int = 0
    after: tuple[str, ...] = ()  # the hosts that must have succeeded first
    source: str | None = None  # the host whose guest the run creates or changes, and this one is then cloned from
    restarts: bool = False
    interrupts: bool = False  # see Host.is_interrupted
    may_be_first_restart: bool = False  # it must go alone unless another guest has come through its restart
    pre_tasks: tuple[str, ...] = ()
    post_tasks: tuple[str, ...] = ()
    evacuation: Evacuation | None = None
    together: tuple[str, ...] = ()  # the hosts that share its batch, as the first one's migration moves them all
    recovery: Recovery | None = None
    outlook: Outlook | None = None  # the jobs and rules that its guest may create or delete
    partners: Mapping[str, str] = field(default_factory=dict)  # see Host.partners


@dataclass(frozen=True)
class Outcome:
    """What became of a turn. It is recorded as unfinished before each task file, in case the host drops out."""

    result: Result
    unfinished: str = ""  # the failure to report if the present part of the turn never ends
    stopped_by: tuple[str, ...] = ()  # the hosts whose failure has kept it from being tried

    @property
    def final(self) -> Result:
        """Return the result, which is a failure if the turn has not ended."""
        return {**self.result, "failed": True, "msg": self.unfinished} if self.unfinished else self.result

    @property
    def has_failed(self) -> bool:
        """Return whether the turn has failed, was not tried, or has not ended."""
        return bool(self.final.get("failed"))


class Store:
    """The folder of encrypted values through which one run's tasks share data. Runs are numbered in their order."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.id = folder, folder.name

    @classmethod
    def create(cls) -> Store:
        """Return the empty store of a new run."""
        folder = _home() / f"{len(list(cls.newest_first())):06}"
        folder.mkdir(mode=0o700, parents=True)
        return cls(folder)

    @classmethod
    def newest_first(cls) -> Iterator[Store]:
        """Return the stores of all runs of this ansible-playbook, the latest first."""
        return map(cls, sorted(_home().glob("*"), reverse=True))

    @classmethod
    def current(cls) -> Store | None:
        """Return the run that has been planned and not closed. An import that plans no host has none."""
        latest = next(cls.newest_first(), None)
        return latest if latest and latest.has("run") and not latest.has("closed") else None

    @cached_property
    def run(self) -> Run:
        """Return what the planning task has decided."""
        return self.read("run")

    def plan_of(self, host: str) -> Result | None:
        """Return the result of the host's plan, or None if the host was not planned."""
        return self.read("plan", host)

    def turn_of(self, host: str) -> Turn:
        """Return the turn of a host that has one."""
        return self.read("turn", host)

    def outcome_of(self, host: str) -> Outcome | None:
        """Return the outcome of the host's turn, or None if the turn has not begun."""
        return self.read("outcome", host)

    def record(self, host: str, outcome: Outcome) -> None:
        """Store the outcome of the host's turn."""
        self.write("outcome", replace(outcome, result=without_warnings(outcome.result)), host)

    def write(self, kind: str, value: Any = None, host: str = "") -> None:
        """Store a value of that kind, for one host or for the whole run. The write is atomic."""
        path = self._path(kind, host)
        path.parent.mkdir(exist_ok=True)
        partial = path.with_suffix(".partial")
        partial.write_bytes(_CIPHER.encrypt(pickle.dumps(value)))
        partial.replace(path)

    def read(self, kind: str, host: str = "") -> Any:
        """Return a stored value, or None."""
        return _load(self._path(kind, host)) if self.has(kind, host) else None

    def read_all(self, kind: str) -> list[Any]:
        """Return the value of that kind for each host that has one."""
        return [_load(path) for path in sorted((self.folder / kind).glob("*.value"))]

    def has(self, kind: str, host: str = "") -> bool:
        """Return whether such a value is stored."""
        return self._path(kind, host).exists()

    def has_any(self, kind: str) -> bool:
        """Return whether a value of that kind is stored for any host."""
        return any((self.folder / kind).glob("*.value"))

    def _path(self, kind: str, host: str) -> Path:
        return self.folder.joinpath(kind, f"{hashlib.sha256(host.encode()).hexdigest()}.value")


def without_warnings(result: Result) -> Result:
    """Return a result as it is stored. Ansible would print its warnings again whenever a task returned it."""
    return {key: value for key, value in result.items() if key != "warnings"}


def _load(path: Path) -> Any:
    return pickle.loads(_CIPHER.decrypt(path.read_bytes()))  # only this process and its workers can have written it


def _home() -> Path:
    return Path(constants.DEFAULT_LOCAL_TMP, "steady-proxmox-runs")
