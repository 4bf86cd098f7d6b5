"""Defines the interface of an aspect: one thing that a guest has, such as its disks or its power state."""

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
    """An Ansible module that applies one aspect."""

    options: ArgumentSpec
    type: GuestType | None = None
    nested_under: str | None = None  # the option of a whole declaration that holds this module's own
    implies: Options = field(default_factory=dict)  # options of a whole declaration that using the module sets
    whole_names: Mapping[str, str] = field(default_factory=dict)  # options that a whole declaration names differently


class Aspect:
    """The base class of aspects. A subclass must implement `read`; the other methods do nothing by default."""

    def __init__(self, options: ArgumentSpec, modules: Mapping[str, Module]) -> None:
        self.options = options  # its part of a whole declaration
        self.modules = modules

    def read(self, declaration: Declaration, options: Options) -> object | None:
        """Return the aspect's spec, or None if nothing is declared. Planners look the spec up by its type."""
        raise NotImplementedError

    def intend(self, draft: Draft) -> None:
        """Add to `draft.intent` what the other aspects must know, before any of them plans."""

    def precede(self, draft: Draft, effect: Effect) -> None:
        """Add the operations that must come right before any with this effect. They may not change the guest."""

    def changes(self, before: Guest, after: Guest) -> Iterable[Change]:
        """Return the differences in the aspect's part of `Guest.related`."""
        return ()

    def on_destroy(self, draft: Draft, purge: bool) -> Iterable[Change]:
        """Return what destroying the guest changes in the aspect's part of the cluster, declared or not."""
        return ()

    def requested(self, declaration: Declaration) -> Mapping[str, str | None]:
        """Return the declared values by diff key, for check mode when there is no guest to compare with."""
        return {}

    def results(self, declaration: Declaration, cluster: Cluster, guest: Guest, settled: bool) -> Mapping[str, Any]:
        """Return more keys for the result, which may include `warnings`.

        `settled` is false while the plan is still to be carried out, so nothing should be waited for.
        """
        return {}

    def receipts(self, declaration: Declaration) -> Mapping[str, Any]:
        """Return keys for the result that name what the run has stored, even if it has failed or the guest is gone."""
        return {}

    def recover(self, aftermath: Aftermath) -> str:
        """Limit the damage after a run has failed midway. Return text to add to the failure's message."""
        return ""

    def undeclared(self, declaration: Declaration, cluster: Cluster, guest: Guest) -> Iterable[Change]:
        """Return what the guest has and the declaration does not name, for a strict drift check."""
        return ()

    def problems(self, declaration: Declaration, cluster: Cluster, guest: Guest) -> Iterable[str]:
        """Return a sentence for each declared protection that does not work on an existing guest as it is.

        Drift counts each one. A sentence leaves out the guest's name, and says which line would settle it.
        """
        return ()

    def check_privileges(self, check: PrivilegeCheck) -> None:
        """Tell `check` which privileges the declared spec may require. The playbook doctor calls this."""

    def describe(self, cluster: Cluster, guest: Guest) -> Mapping[str, Any]:
        """Return the aspect's part of guest_info's result. A key named like an option is exported as that option."""
        return {}


@dataclass(frozen=True)
class Stage:
    """One call to a planner, at a fixed place in the order of work.

    The role's task of the same name carries out its steps. If there is no such task, the next one does.
    """

    name: str
    aspect: Aspect | None
    plan: Callable[[Draft], None]
    work: str = ""  # its key in guest_plan's `work`, if that is not its name
    whole_only: bool = False  # runs only for a whole declaration, as it does part of a later stage's work early
    independent: bool = False  # its refusals do not depend on the other stages' work, nor theirs on its work
    for_absent: bool = False  # runs only for a guest that is declared absent
