"""What the engine asks of a kind of the cluster's objects. Most kinds are a `Table`, which answers all of it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from .._guest.cluster import Cluster
from .._model.changes import Change

if TYPE_CHECKING:
    from .draft import ClusterDraft, Objects

Specs = Mapping[str, Any]  # of one kind, by the object's name; plain data
Declared = Mapping[str, Specs]  # by the kind's key


class ObjectKind:
    """One kind of object: how it is read from a declaration, planned, compared and exported."""

    key: str  # where it stands in the declaration, such as `pools` or `mappings.pci`

    def read(self, given: object) -> dict[str, Any]:
        """Return the spec of each object that a user has named. Sends no request, and raises Refusal."""
        raise NotImplementedError

    def same(self, one: Any, other: Any) -> bool:
        """Return whether two specs of one object mean the same."""
        return bool(one == other)

    def plan(self, draft: ClusterDraft, specs: Specs) -> None:
        """Add the operations that create and change objects, which come before the guests."""
        raise NotImplementedError

    def plan_after_guests(self, draft: ClusterDraft, specs: Specs) -> None:
        """Add the operations that must wait for the guests, such as deletions."""
        raise NotImplementedError

    def changes(self, before: Objects, after: Objects) -> Iterable[Change]:
        """Return how its objects differ, in the parts that both states have."""
        raise NotImplementedError

    def listings(self, before: Objects, after: Objects) -> Mapping[str, Any]:
        """Return, by API path, the answers that differ in `after`, for the guests to be planned against."""
        return {}

    def export(self, cluster: Cluster) -> object:
        """Return what exists, as a user would declare it. Raises Refusal if the login cannot see it."""
        raise NotImplementedError

    def privileges(self, cluster: Cluster, specs: Specs) -> Iterable[tuple[str, str]]:
        """Return each path and privilege that applying these specs requires."""
        raise NotImplementedError
