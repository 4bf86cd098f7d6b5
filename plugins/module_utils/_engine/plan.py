"""A plan: the requests to send, the guest that they will produce, and how that differs from now."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from .._model.guest import Guest

NOW, RESTART = "now", "restart"


@dataclass(frozen=True)
class Goal:
    """What has to be seen after a request, where the end of its task does not prove it."""

    running: bool | None = None
    node: str | None = None
    template: bool = False
    gone: bool = False
    volume_size: tuple[str, int] | None = None


@dataclass(frozen=True)
class Step:
    """One request."""

    says: str  # completes "Could not ..."
    method: str
    path: str
    params: Mapping[str, str | int] = field(default_factory=dict, repr=False)
    guarded: bool = False  # carries the digest of the read that it was planned on
    keys: tuple[str, ...] = ()  # the config keys that it writes
    allocates: str | None = None  # the slot that it fills with a new volume
    goal: Goal | None = None
    grace: int = 0  # how long its task may rightly take, on top of wait_timeout
    makes_guest: bool = False
    root_only: str | None = None
    # A step that completes the one before it, and that a new plan could not work out again.
    # It is sent if the guest then has these values.
    follows: Mapping[str, str | None] | None = None
    stage: str = ""

    def on(self, node: str) -> Step:
        """The same request to a guest, wherever that is by now."""
        return replace(self, path=f"nodes/{node}/{self.path.split('/', 2)[2]}")


@dataclass(frozen=True)
class Change:
    key: str
    before: str | None
    after: str | None
    effect: str = NOW


@dataclass(frozen=True)
class Intent:
    """What one part of a declaration has to know about the others."""

    destroys: frozenset[str] = frozenset()  # slots whose volume the declaration gives up
    boot: tuple[str, ...] | None = None  # the devices that it will boot from, if the run changes that
    rescues: frozenset[tuple[str, bool]] = frozenset()  # pending removals to take back, and whether each destroys
    whole: bool = False  # it began with the guest's entire declaration, which could name any volume
    volumes_on: str | None = None  # the node on which it names volumes


@dataclass(frozen=True)
class Plan:
    guest: Guest | None
    steps: tuple[Step, ...] = ()
    changes: tuple[Change, ...] = ()
    warnings: tuple[str, ...] = ()
    intent: Intent = field(default_factory=Intent)
    destroyed: frozenset[str] = frozenset()  # volumes
    landmark: str = ""  # of the guest, or of the source of its clone

    def next_steps(self) -> list[Step]:
        """The first step and those that cannot be parted from it."""
        end = next((index for index, step in enumerate(self.steps) if index and step.follows is None), None)
        return list(self.steps[:end])


def landmark(guest: Guest) -> str:
    """Two addresses at which the same one is seen lead to one cluster. Empty if the guest has nothing unique."""
    marks = guest.marks
    return " ".join([guest.node, str(guest.vmid), guest.config.get("vmgenid", ""), *sorted(marks)]) if marks else ""
