"""What the engine asks of an aspect: one thing that a guest has, such as its disks or its power."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Callable

from .._engine.options import ArgumentSpec, Options
from .._model.changes import Change
from .._model.guest import Guest
from .._model.guest_types import GuestType

if TYPE_CHECKING:
    from .aftermath import Aftermath
    from .cluster import Cluster
    from .declaration import Declaration
    from .draft import Draft
    from .operation import Effect
    from .privilege_check import PrivilegeCheck


@dataclass(frozen=True)
class Module:
    """A module that applies one aspect."""

    options: ArgumentSpec
    type: GuestType | None = None
    nested_under: str | None = None  # the option of a whole declaration that holds this module's own
    implies: Options = field(default_factory=dict)
    whole_names: Mapping[str, str] = field(default_factory=dict)  # of options that a whole declaration calls otherwise


class Aspect:
    """Only `read` is needed. The other methods do nothing unless an aspect has something to add."""

    def __init__(self, options: ArgumentSpec, modules: Mapping[str, Module]) -> None:
        self.options = options  # its part of a whole declaration
        self.modules = modules

    def read(self, declaration: Declaration, options: Options) -> object | None:
        """Its spec, which planners get by its type. None if nothing is declared."""
        raise NotImplementedError

    def intend(self, draft: Draft) -> None:
        """Add to `draft.intent` what the other aspects must know, before any of them plans."""

    def precede(self, draft: Draft, effect: Effect) -> None:
        """Add what must come right before any aspect's operation with this effect. It may not change the guest."""

    def changes(self, before: Guest, after: Guest) -> Iterable[Change]:
        """How what it keeps in `Guest.related` differs."""
        return ()

    def on_destroy(self, draft: Draft, purge: bool) -> Iterable[Change]:
        """What destroying the guest does to its part of the cluster, whether that is declared or not."""
        return ()

    def requested(self, declaration: Declaration) -> Mapping[str, str | None]:
        """The spec as lines of a diff, for a check run that has no guest to compare with."""
        return {}

    def results(self, declaration: Declaration, cluster: Cluster, guest: Guest, settled: bool) -> Mapping[str, Any]:
        """More keys for the result, and `warnings`. `settled` is false while the plan is still to be carried out."""
        return {}

    def recover(self, aftermath: Aftermath) -> str:
        """Called when a run that has begun its work fails. What it returns is added to the message."""
        return ""

    def undeclared(self, declaration: Declaration, cluster: Cluster, guest: Guest) -> Iterable[Change]:
        """For a strict audit: what the guest has of it that the declaration does not name."""
        return ()

    def problems(self, declaration: Declaration, cluster: Cluster, guest: Guest) -> Iterable[str]:
        """Return a sentence for each declared protection that does not work on an existing guest as it is.

        Drift counts each one. A sentence leaves out the guest's name, and says which line would settle it.
        """
        return ()

    def check_privileges(self, check: PrivilegeCheck) -> None:
        """For the playbook doctor: names the privileges that its spec can take."""

    def describe(self, cluster: Cluster, guest: Guest) -> Mapping[str, Any]:
        """Its part of guest_info's result. A key that is the name of an option is exported as that option."""
        return {}


@dataclass(frozen=True)
class Stage:
    """One turn in the order of work. If the role has no task of its name, the next task carries it out."""

    name: str
    aspect: Aspect | None
    plan: Callable[[Draft], None]
    work: str = ""  # its key in guest_plan's `work`, if that is not its name
    whole_only: bool = False  # takes a part of a later stage's work forward, so it is only for a whole declaration
    independent: bool = False  # its refusals hold whatever the other stages do, and theirs whatever it does
    for_absent: bool = False  # it runs for a guest that is declared absent, and for no other
