"""What a guest's plan knows of the other hosts of its run, so that it takes no address of theirs."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

from .._model.address_claims import Taken


@dataclass(frozen=True)
class Neighbours:
    place: Callable[[], int] = int  # returns that of the host among those of its task, which run in any order
    addresses: Callable[[], Collection[str]] = tuple  # returns those that hosts declare, or that the run has planned


@dataclass(frozen=True)
class AddressBook:
    """What a planner of many guests knows of the others."""

    taken: Taken = field(default_factory=dict)
    kept: Mapping[str, str] = field(default_factory=dict)  # the choice of an earlier plan, by slot
