"""What a guest's plan knows of the other hosts of its run, so that it takes no address of theirs."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

from .._model.address_claims import Taken


@dataclass(frozen=True)
class Neighbours:
    """Look-ups about the other hosts of a task, which are called only when an address is chosen."""

    place: Callable[[], int] = int  # returns this host's position among the task's hosts, which run in any order
    addresses: Callable[[], Collection[str]] = tuple  # returns the addresses that are declared or already planned


@dataclass(frozen=True)
class AddressBook:
    """The addresses that a playbook has given out while it plans many guests."""

    taken: Taken = field(default_factory=dict)
    kept: Mapping[str, str] = field(default_factory=dict)  # the choice of an earlier plan, by slot
