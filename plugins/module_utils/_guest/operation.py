"""An operation is one write: it knows its request, its effect, its harm, and what must be seen afterwards."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar

from .._api.tasks import Request, carry_out
from .._model.changes import Change
from .._model.guest import Guest
from .._model.harm import Harm

if TYPE_CHECKING:
    from .cluster import Cluster
    from .draft import Draft
    from .journal import Journal
    from .tracking import Tracker


@dataclass(frozen=True)
class Effect:
    guest: Guest  # as the operation leaves it
    harms: tuple[Harm, ...] = ()
    announced: tuple[Change, ...] = ()  # the changes that comparing two states of the guest does not show
    waits: frozenset[str] = frozenset()  # the keys whose change needs a restart
    gone: bool = False
    passing: tuple[Change, ...] = ()  # shown nowhere, but what a run that was cut just before it would show


@dataclass(frozen=True)
class Operation:
    """Two are equal if they do the same. One that is planned again right after it succeeded has not taken effect."""

    guarded: ClassVar[bool] = False  # carries the digest of the read that it was planned on
    renames_volumes: ClassVar[bool] = False  # what a slot holds keeps its data under another name
    concludes: ClassVar[bool] = False  # is sent only once the run has its results, for which it may have to wait
    passes_locks: ClassVar[tuple[str, ...]] = ()

    @property
    def says(self) -> str:
        """Completes "Could not ..."."""
        raise NotImplementedError

    @property
    def keys(self) -> tuple[str, ...]:
        """The config keys that it is about."""
        return ()

    @property
    def members(self) -> Sequence[Operation]:
        """Return the single writes that it consists of. Only a `Series` has several."""
        return (self,)

    def request(self, guest: Guest) -> Request:
        """For the guest as last read, which may be on another node by then."""
        raise NotImplementedError

    def send(self, cluster: Cluster, guest: Guest, request: Request) -> list[str]:
        """One attempt, and its warnings. The place for what must be checked or held while the request is under way."""
        return carry_out(cluster.client, request, self.says)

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

    id_parameter: ClassVar[str] = "vmid"
    renames_volumes = True

    node: str  # where the guest appears
    pool: str | None
    vmid_range: tuple[int, int] | None
    born: Mapping[str, str] = field(compare=False, repr=False)  # the config that it will have
