"""Reads the parts of the cluster's firewall, and tries writes out on them before they are planned."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Callable

from ..._guest.cluster import Cluster
from ..._guest.shared.firewall.addresses import DATACENTER
from ..._guest.shared.firewall.parts import (
    COMMENTS,
    GROUP,
    GROUPS,
    PREFIX,
    SET,
    Owner,
    Parts,
    as_part,
)
from ..._model.errors import Refusal
from ..draft import ClusterDraft, Objects

PATH = "cluster/firewall"
MANAGEMENT, BLACKLIST, LOCAL_NETWORK = "management", "blacklist", "local_network"  # act without any rule
LISTS = {SET: COMMENTS, GROUP: GROUPS}  # the part that lists those of each kind


def read_part(cluster: Cluster, part: str) -> dict[str, Any]:
    """Return a part's `items` and `digest`. The items of a missing set or group are None. Raises Refusal."""
    answer = cluster.listing(f"{PATH}/{part}")
    kind, slash, name = part.partition("/")
    if answer is None and (not slash or name in read_part(cluster, kind)["items"]):
        raise Refusal(f"firewall: this login cannot read /{PATH}/{part}. Grant it Sys.Audit on /.")
    return as_part(part, answer)


def names_in(state: Owner, start: str) -> list[str]:
    """Return the names of the sets or groups as the plan has left them. Their list must have been read."""
    exists = dict.fromkeys(state.related[PREFIX + LISTS[start]]["items"], True)
    for name, held in state.related.items():
        if name.startswith(PREFIX + start):
            exists[name.removeprefix(PREFIX + start)] = held["items"] is not None
    return sorted(name for name in exists if exists[name])


class ClusterParts(Parts):
    """The parts of the cluster's firewall, as the plan has left them so far."""

    scope = DATACENTER

    def _read(self, owner: Owner, part: str) -> dict[str, Any]:
        return read_part(self.draft.cluster, part)

    def shows_all_of(self, name: str) -> bool:
        """Return False for the set management, to which each node adds its own network."""
        return name != MANAGEMENT

    def names(self, start: str) -> list[str]:
        """Return the names of the sets or groups."""
        self.held(LISTS[start])
        return names_in(self.draft.state, start)

    def has_group(self, name: str) -> bool:
        """Return whether the security group exists."""
        return self.held(GROUP + name)["items"] is not None


class Trial:
    """A draft of the firewall's writes that can be discarded. The parts that it reads are kept in the real draft."""

    def __init__(self, draft: ClusterDraft, written: Mapping[str, Any] | None = None) -> None:
        self.cluster = draft.cluster
        self.steps: list[tuple[Any, Trial]] = []  # each operation, with the trial as it was before
        self._draft, self._written = draft, written or {}

    @property
    def state(self) -> Objects:
        """Return the objects as the trial's operations leave them."""
        return Objects({**self._draft.objects.related, **self._written})

    def related(self, name: str, read: Callable[[Objects], Any]) -> Any:
        """Return a part as the trial has written it, or else as the real draft has it."""
        return self._written[name] if name in self._written else self._draft.related(name, read)

    def add(self, operation: Any) -> None:
        """Add an operation to the trial, and predict its effect."""
        self.steps.append((operation, Trial(self._draft, self._written)))
        self._written = self.at(operation.predict(self).after)._written

    def at(self, state: Objects) -> Trial:
        """Return a trial without steps that is in a later state."""
        found = self._draft.objects.related
        return Trial(self._draft, {name: held for name, held in state.related.items() if found.get(name) is not held})

    def commit(self) -> None:
        """Add the trial's operations to the real draft."""
        for operation, _ in self.steps:
            self._draft.add(operation)
