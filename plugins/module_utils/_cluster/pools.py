"""Pools. They nest as `a/b/c`, and the order of their names puts a parent before its children."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from .._api.tasks import Request
from .._guest.cluster import Cluster
from .._guest.outlook import JOBS
from .._model.errors import Refusal, suggestion
from .._model.records import Field
from .._model.values import POOL, Text
from .draft import ClusterDraft
from .table import Access, Table, Values

_LETTER_FIRST_SINCE = (9, 2)


class Pools(Table):
    """The pools. Their only setting is a comment."""

    advice_if_used = "Move them to another pool, or keep it."

    def addressed(self, method: str, name: str) -> Request:
        """Return a request that names the pool in a parameter."""
        return Request(method, self.path, {self.id_key: name})  # no path can name a nested pool

    def update_parameters(self, edits: Mapping[str, str | None], values: Values) -> dict[str, Any]:
        """Return the edits, with empty text for a comment that is removed."""
        return {key: text or "" for key, text in edits.items()}  # `delete` means its members

    def check(self, draft: ClusterDraft, name: str, edits: Mapping[str, str | None], values: Values) -> None:
        """Refuse a new pool whose name Proxmox rejects, or whose parent will not exist."""
        if name in self.objects(draft):
            return
        parent, _, leaf = name.rpartition("/")
        if not leaf[0].isalpha() and draft.cluster.version() >= _LETTER_FIRST_SINCE:
            raise Refusal("the name of a new pool must begin with a letter.")
        if parent:
            self.require(draft, parent)

    def require(self, draft: ClusterDraft, name: str) -> None:
        """Refuse the name of a pool that will not exist at this point of the plan, if the login can tell."""
        pools = self.objects(draft)
        if name not in pools and self.may_see(draft.cluster, name):
            raise Refusal(f"there is no pool {name}.{suggestion(name, pools) or ' Declare it under pools.'}")

    def users(self, draft: ClusterDraft, name: str) -> Iterator[str]:
        """Yield the guests, storages, nested pools and backup jobs that will still use the pool."""
        guests = draft.guests
        placed = [guest for guest in guests.predicted if guest.pool is not None]
        gone = {*guests.destroyed, *(guest.vmid for guest in placed)}
        yield from (str(guest) for guest in placed if guest.pool == name)
        for member in draft.cluster.client.get(self.path, poolid=name)[0].get("members", ()):
            if "vmid" not in member:
                yield f"the storage {member['storage']}"
            elif int(member["vmid"]) not in gone:
                yield f"the guest {member['vmid']}"
        yield from (self.named(child) for child in self.objects(draft) if child.rpartition("/")[0] == name)
        yield from (f"the backup job {job}" for job, values in _jobs(draft).items() if values.get("pool") == name)

    def more_privileges(self, cluster: Cluster, name: str, spec: Mapping[str, Any] | None) -> list[tuple[str, str]]:
        """Return what a deletion takes. It removes the pool's own permissions, and later runs must see it gone."""
        return [("/", "Sys.Audit"), ("/pool", "Pool.Audit")] if spec is None else []


def _jobs(draft: ClusterDraft) -> Mapping[str, Mapping[str, Any]]:
    """Return the backup jobs as planned so far. Proxmox lets a job's pool be deleted, and the job then fails."""
    if JOBS in draft.objects.related:
        return dict(draft.objects.related[JOBS])
    rows = draft.cluster.listing(JOBS)
    if rows is None:
        raise Refusal("this login cannot see whether a backup job uses it. Grant it Sys.Audit on /.")
    return {row["id"]: row for row in rows}


POOLS = Pools(
    "pools",
    "pool",
    "pools",
    "poolid",
    {"comment": Field(Text("text other than 0, which Proxmox drops", "(?!0$).*"))},
    to_see=Access("/pool/{}", ("Pool.Audit",)),
    to_write=Access("/pool/{}", ("Pool.Allocate",)),
    names=POOL,
)
