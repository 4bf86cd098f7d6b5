"""The operations on a guest, which also know what must be seen afterwards."""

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
    guest: Guest  # as the operation leaves it
    harms: tuple[Harm, ...] = ()
    announced: tuple[Change, ...] = ()  # the changes that comparing two states of the guest does not show
    waits: frozenset[str] = frozenset()  # the keys whose change needs a restart
    gone: bool = False
    passing: tuple[Change, ...] = ()  # intermediate changes, which a resumed run may find

    @property
    def after(self) -> Guest:
        return self.guest


@dataclass(frozen=True)
class Operation(engine.Operation[Guest]):
    guarded: ClassVar[bool] = False  # carries the digest of the read that it was planned on
    renames_volumes: ClassVar[bool] = False  # what a slot holds keeps its data under another name
    concludes: ClassVar[bool] = False  # is sent only once the run has its results, for which it may have to wait
    passes_locks: ClassVar[tuple[str, ...]] = ()

    @property
    def keys(self) -> tuple[str, ...]:
        """The config keys that it is about."""
        return ()

    def sent_to(self, guest: Guest) -> Guest:
        """The guest whose lock can hold the request up."""
        return guest

    def predict(self, draft: Draft) -> Effect:
        raise NotImplementedError

    def root_only(self, guest: Guest) -> str | None:
        """What in it Proxmox takes only from root@pam."""
        return None

    def confirm(self, tracker: Tracker) -> None:
        """Leaves the guest freshly read. The plan that follows then finds whatever has not been applied."""
        if not self.guarded:  # it changes something outside the config
            tracker.cluster.forget()
        tracker.reread()

    def clean_up(self, tracker: Tracker, before: Guest, journal: Journal) -> None:
        """After the server has refused it."""


@dataclass(frozen=True)
class AwaitedOperation(Operation):
    """One whose task proves little: HA has only taken a request, and some calls return before they act."""

    slow: ClassVar[bool] = False  # may rightly take long after its task, also without HA
    repeatable: ClassVar[bool] = False  # is sent again until it is reached, as a new plan might not know of it

    def is_reached(self, tracker: Tracker) -> bool:
        """`tracker.guest` has just been read."""
        raise NotImplementedError

    def confirm(self, tracker: Tracker) -> None:
        tracker.wait_for(self)


@dataclass(frozen=True)
class GuestCreation(Operation):
    """Its request lacks the id, which is picked when it is sent."""

    renames_volumes = True

    node: str  # where the guest appears
    pool: str | None
    vmid_range: tuple[int, int] | None
    born: Mapping[str, str] = field(compare=False, repr=False)  # the config that it will have
