"""Defines the base classes of the operations on a guest, which also know how to confirm their result."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar

from .._engine import operation as engine
from .._model.changes import Change
from .._model.guest import Guest
from .._model.harm import Harm

if TYPE_CHECKING:
    from .._engine.journal import Journal
    from .draft import Draft
    from .tracking import Tracker


@dataclass(frozen=True)
class Effect:
    """The predicted result of an operation on a guest."""

    guest: Guest  # as the operation leaves it
    harms: tuple[Harm, ...] = ()
    announced: tuple[Change, ...] = ()  # the changes that comparing two states of the guest does not show
    waits: frozenset[str] = frozenset()  # the keys whose change needs a restart
    gone: bool = False  # the guest is destroyed
    passing: tuple[Change, ...] = ()  # intermediate changes, which a resumed run may find

    @property
    def after(self) -> Guest:
        """Return the guest as the operation leaves it."""
        return self.guest


@dataclass(frozen=True)
class Operation(engine.Operation[Guest]):
    """A write to a guest, or to something that belongs to it."""

    guarded: ClassVar[bool] = False  # carries the digest of the read that it was planned on
    renames_volumes: ClassVar[bool] = False  # a slot's volume keeps its data, but gets another name
    concludes: ClassVar[bool] = False  # is sent only once the run has its results, for which it may have to wait
    passes_locks: ClassVar[tuple[str, ...]] = ()  # the guest's locks under which Proxmox accepts it

    @property
    def keys(self) -> tuple[str, ...]:
        """Return the config keys that the operation changes."""
        return ()

    def sent_to(self, guest: Guest) -> Guest:
        """Return the guest whose lock can hold the request up."""
        return guest

    def predict(self, draft: Draft) -> Effect:
        raise NotImplementedError

    def root_only(self, guest: Guest) -> str | None:
        """Return a phrase for the part that only root@pam may do, or None if there is none."""
        return None

    def confirm(self, tracker: Tracker) -> None:
        """Read the guest again after the write. The next plan then finds whatever has not been applied."""
        if not self.guarded:  # The operation changes something outside the config.
            tracker.cluster.forget()
        tracker.reread()

    def clean_up(self, tracker: Tracker, before: Guest, journal: Journal) -> None:
        """Take back what the request left behind, after the server has refused it."""


@dataclass(frozen=True)
class AwaitedOperation(Operation):
    """An operation whose result must be waited for, since HA and some API calls act after their task ends."""

    slow: ClassVar[bool] = False  # may rightly take long after its task, also without HA
    repeatable: ClassVar[bool] = False  # is sent again until it is reached, as a new plan might not know of it

    def is_reached(self, tracker: Tracker) -> bool:
        """Return whether the operation has taken effect. `tracker.guest` has just been read."""
        raise NotImplementedError

    def confirm(self, tracker: Tracker) -> None:
        tracker.wait_for(self)


@dataclass(frozen=True)
class GuestCreation(Operation):
    """An operation that creates a guest. The sender picks the id, and passes `request` a guest that has it."""

    renames_volumes = True

    node: str  # where the guest appears
    pool: str | None
    vmid_range: tuple[int, int] | None
    born: Mapping[str, str] = field(compare=False, repr=False)  # the config that it will have
