"""What the guests' plans mean for the cluster's objects. Members are declared by the guests, never by an object."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from .._model.guest import Guest


@dataclass(frozen=True)
class GuestChanges:
    """How a run's guests change; by default not at all. Keys name objects, as in `backup_jobs.nightly`."""

    destroyed: frozenset[int] = frozenset()
    predicted: Sequence[Guest] = ()  # those that change, as their plans leave them
    joining: frozenset[str] = frozenset()  # the jobs and rules that some guest declares itself a member of
    leaving: Mapping[str, frozenset[int]] = field(default_factory=dict)  # by key of a job or rule
    joiners: Mapping[str, frozenset[int]] = field(default_factory=dict)  # likewise; only guests whose vmid is known

    def has_left(self, key: str, vmid: int) -> bool:
        """Return whether the guest will be out of that job or rule."""
        return vmid in self.destroyed or vmid in self.leaving.get(key, ())
