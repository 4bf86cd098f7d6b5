"""The cluster's lists of guests."""

from __future__ import annotations

from functools import cached_property
from typing import Any, Callable, NamedTuple

from .client import Client
from .errors import ApiError, Busy, NodeDown, ReplyLost
from .shared import Shared


class Row(NamedTuple):
    """One guest in a list."""

    vmid: int
    type: str
    node: str
    pool: str
    tags: str
    lock: str
    name: str  # this and the next two can be out of date, unless `live`
    template: bool
    running: bool  # it has a process: a VM's status here may be paused, prelaunch, io-error and the like
    live: bool = False  # read from the guest's node, not from the cluster's cache
    memory: int = 0  # as configured, in bytes
    ha_state: str = ""  # empty for a guest outside HA; only the cluster's own list has it

    @property
    def nameless_stub(self) -> bool:
        """Tell whether the guest is being created, and its name is not written yet."""
        return self.lock in ("clone", "create") and self.name in ("", f"VM {self.vmid}", f"CT{self.vmid}")


class Rows(list[Row]):
    """A list of guests with an index, since every guest of a fleet is looked up in the same list."""

    def with_vmid(self, vmid: int | None) -> list[Row]:
        """Return the rows with this vmid."""
        return self._index.get(vmid, [])

    def named(self, name: str) -> list[Row]:
        """Return the rows with this name, in any letter case."""
        return self._index.get(name.lower(), [])

    @cached_property
    def all_live(self) -> bool:
        """Tell whether every row comes from its guest's own node, so that all names are current."""
        return all(row.live for row in self)

    @cached_property
    def _index(self) -> dict[object, list[Row]]:
        index: dict[object, list[Row]] = {}
        for row in self:
            for key in (row.vmid, row.name.lower()):
                index.setdefault(key, []).append(row)
        return index


class Listings:
    """Reads lists of guests, and shares them among the workers of a task.

    A method's `since` is a time of `time.monotonic()`, and asks for a list that is no older. Without it, a list from
    the last half minute will do.
    """

    def __init__(self, client: Client, shared: Shared) -> None:
        self._client = client
        self._shared = shared
        self._latest: dict[str, tuple[Any, Rows]] = {}

    def resources(self, since: float | None = None) -> Rows:
        """Return the cluster's own list, which takes one request but can be out of date."""
        return self._rows("resources", self._load_resources, since)

    def live(self, since: float | None = None) -> Rows:
        """Return all guests with their current names, by also asking each node that is online.

        The cluster's own list can show an old name, none, or that of a destroyed guest.
        """
        return self._rows("live", self._load_live, since)

    def on_node(self, node: str, api: str, since: float) -> list[Row]:
        """Return a node's guests of one type, with current names but no pools. Empty if the node is unreachable."""

        def load() -> list[Row]:
            entries = self._node_list(f"nodes/{node}/{api}")
            return [_row({**entry, "node": node, "type": api})._replace(live=True) for entry in entries]

        return [Row(*row) for row in self._shared.get(f"{api} on {node}", load, since)]

    def pool_members(self, pool: str) -> list[int]:
        """Return the vmids in a pool, or none if the login may not read it."""

        def load() -> list[int]:
            pools = self._client.get_if_visible("pools", poolid=pool) or [{}]
            return [int(member["vmid"]) for member in pools[0].get("members", ()) if "vmid" in member]

        return list(self._shared.get(f"pool {pool}", load))

    def is_free(self, vmid: int) -> bool:
        """Tell whether the vmid is unused in the whole cluster, including by guests that the login cannot see."""
        try:
            self._client.get("cluster/nextid", vmid=vmid)
        except ApiError as error:
            if "already exists" in str(error):
                return False
            raise
        return True

    def _rows(self, name: str, load: Callable[[], list[Row]], since: float | None) -> Rows:
        answer = self._shared.get(name, load, since)
        if name not in self._latest or self._latest[name][0] is not answer:
            self._latest[name] = answer, Rows(map(Row._make, answer))
        return self._latest[name][1]

    def _load_resources(self) -> list[Row]:
        return [_row(entry) for entry in self._client.get("cluster/resources", type="vm")]

    def _load_live(self) -> list[Row]:
        rows = {row.vmid: row for row in self._load_resources()}
        online = self._client.nodes()
        for node, api in sorted({(row.node, row.type) for row in rows.values() if online.get(row.node)}):
            for entry in self._node_list(f"nodes/{node}/{api}"):
                known = rows.get(int(entry["vmid"]))
                row = _row({**entry, "node": node, "type": api, "pool": known.pool if known else ""})
                rows[row.vmid] = row._replace(live=True)
        return sorted(rows.values())

    def _node_list(self, path: str) -> Any:
        try:
            return self._client.send("GET", path, {})
        except NodeDown:  # must not hold up guests on the other nodes
            return ()
        except (ReplyLost, Busy):
            return self._client.get(path)


def _row(entry: dict[str, Any]) -> Row:
    texts = [str(entry.get(key) or "") for key in ("type", "node", "pool", "tags", "lock", "name")]
    template, running = str(entry.get("template")) == "1", entry.get("status") not in (None, "stopped", "unknown")
    memory, ha_state = int(entry.get("maxmem") or 0), str(entry.get("hastate") or "")
    return Row._make([int(entry["vmid"]), *texts, template, running, False, memory, ha_state])
