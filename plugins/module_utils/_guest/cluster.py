"""One task's view of the cluster: the client, the look-ups, and the answers to the planners' questions."""

from __future__ import annotations

import math
import re
import time
from collections.abc import Mapping
from typing import Any, Callable, TypeVar
from urllib.parse import quote

from .._api.client import Client
from .._api.errors import Missing
from .._api.guests import Guests
from .._api.listings import Listings
from .._api.names import Names
from .._api.shared import Shared
from .._api.waiting import Waiter
from .._model.drives import DISK
from .._model.errors import Refusal
from .._model.guest import Guest
from .._model.guest_types import GuestType
from .._model.power import Power, read_power
from .._model.storages import Storage
from .._model.values import ABSENT, truth
from .neighbours import Neighbours
from .outlook import Outlook

T = TypeVar("T")
REPLICATION_JOBS = "cluster/replication"
_MAX_MOVES = 3
_TYPES_WITH_LINKED_CLONES = (
    "dir",
    "nfs",
    "cifs",
    "glusterfs",
    "btrfs",
    "lvmthin",
    "zfspool",
    "zfs",
    "rbd",
)  # have base volumes


class Cluster:
    """Planners ask only once they have found work, which keeps a converged guest cheap.

    An empty collection or None means that the login cannot see it, never that it is not there.
    """

    def __init__(self, client: Client, shared_folder: str | None, since: float = -math.inf) -> None:
        connection = client.connection
        self.client = client
        self.shared = Shared(shared_folder, f"{connection.url} {connection.identity}", since)  # with the other hosts
        self.listings = Listings(client, self.shared)
        self.guests = Guests(client, self.listings)
        self.names = Names(client, self.listings, self.guests)
        self.has_written = False
        self.neighbours = Neighbours()
        self.expected_source: Guest | None = None  # as another host's plan will have left it
        self.outlook = Outlook()  # the cluster's objects, as the run's plan will have left them
        self._known: dict[str, Any] = {}  # about guests
        self._lasting_since: float | None = None  # what is known about the cluster itself must be newer than this

    def begin(self, waiter: Waiter) -> None:
        """For the next guest, over the same connection."""
        self.client.waiter, self.expected_source, self.outlook = waiter, None, Outlook()
        self.forget()

    def _remembered(self, question: str, ask: Callable[[], T]) -> T:
        if question not in self._known:
            self._known[question] = ask()
        return self._known[question]

    def _lasting(self, question: str, ask: Callable[[], T]) -> T:
        """No operation changes the answer, so all hosts of a task share it."""
        return self.shared.get(question, ask, self._lasting_since)

    def read(self, path: str) -> Any:
        """The answer to a GET, asked for once until an operation may have changed it."""
        return self.outlook.over(path, self._remembered(path, lambda: self.client.get(path)))

    def read_lasting(self, path: str, /, **params: str | int) -> Any:
        """For what the cluster has and no operation changes. None if this login may not read it."""
        question = f"{path} {params}" if params else path  # so that it shares its answer with `listing`
        return self.outlook.over(path, self._lasting(question, lambda: self.client.get_if_visible(path, **params)))

    def listing(self, path: str, fresh: bool = False) -> Any:
        """A cluster-wide list, of which all hosts share one read until they write. None if this login may not."""
        since = time.monotonic() if fresh or self.has_written else None
        return self.outlook.over(path, self.shared.get(path, lambda: self.client.get_if_visible(path), since))

    def forget(self) -> None:
        """Forget the answers that an operation may have changed."""
        self._known.clear()

    def forget_all(self) -> None:
        """Forget the lasting answers too, after an unexpected event that puts them in doubt."""
        self.forget()
        self._lasting_since = time.monotonic()

    def retry_if_moved(self, read: Callable[[], T], find_again: Callable[[], object] = lambda: None) -> T:
        """Begins `read` again if a guest leaves its node, or is destroyed, between two of its requests."""
        for _ in range(_MAX_MOVES):
            try:
                return read()
            except Missing:
                self.forget_all()
                find_again()
        return read()

    def release(self) -> int:
        """The major release of Proxmox VE."""
        return self.version()[0]

    def version(self) -> tuple[int, ...]:
        """Such as (9, 2)."""
        version = self._lasting("version", lambda: self.client.get("version"))
        return tuple(map(int, re.findall(r"\d+", str(version["release"]))))

    def nodes(self) -> Mapping[str, bool]:
        """Whether each node is online."""
        return {row["node"]: row.get("status") == "online" for row in self._node_rows()}

    def cpus(self, node: str) -> int | None:
        """Return how many CPUs the node has, or None without Sys.Audit on it."""
        return next((row.get("maxcpu") for row in self._node_rows() if row["node"] == node), None)

    def _node_rows(self) -> list[dict[str, Any]]:
        return self._lasting("node rows", lambda: self.client.get("nodes"))

    def storages(self, node: str) -> Mapping[str, Storage]:
        return {row["storage"]: _storage(row) for row in self.read_lasting(f"nodes/{node}/storage", format=1) or ()}

    def bridges(self, node: str) -> frozenset[str]:
        return frozenset(row["iface"] for row in self.read_lasting(f"nodes/{node}/network", type="any_bridge") or ())

    def pools(self) -> frozenset[str]:
        return frozenset(row["poolid"] for row in self.read_lasting("pools") or ())

    def tags_keep_case(self) -> bool:
        options = self.read_lasting("cluster/options") or {}
        style = options.get("tag-style") or {}
        return bool(truth(style.get("case-sensitive")) if isinstance(style, Mapping) else "case-sensitive=1" in style)

    def has_file(self, node: str, volume: str) -> bool | None:
        """Whether an ISO, OS template or image to import is on its storage."""
        storage, _, name = volume.partition(":")
        rows = self.client.get_if_visible(f"nodes/{node}/storage/{storage}/content", content=name.partition("/")[0])
        return None if rows is None else any(row["volid"] == volume for row in rows)

    def volume_size(self, node: str, volume: str) -> int | None:
        path = f"nodes/{node}/storage/{volume.partition(':')[0]}/content/{quote(volume, safe=':')}"
        size = (self.client.get_if_visible(path) or {}).get("size")
        return int(size) if size else None

    def power(self, guest: Guest) -> Power:
        return read_power(self.read(_status_path(guest))) if guest.exists else guest.power or Power()

    def knows_power(self, guest: Guest) -> bool:
        return _status_path(guest) in self._known

    def assume_stopped(self, guest: Guest) -> None:
        """Answer `power` without a request, until it is forgotten as any other answer is."""
        self._known[_status_path(guest)] = {"status": "stopped"}

    def forget_power(self, guest: Guest) -> None:
        self._known.pop(_status_path(guest), None)

    def pool(self, guest: Guest, likely: str) -> str:
        """`likely` is the declared pool, if any."""
        return self._remembered(f"pool of {guest.vmid}", lambda: self._pool(guest, likely))

    def _pool(self, guest: Guest, likely: str) -> str:
        named = likely not in ("", ABSENT)
        if named and not self.has_written and guest.vmid in self.listings.pool_members(likely):
            return likely
        rows = self.listings.resources(time.monotonic() if self.has_written else None)
        found = next((row.pool for row in rows.with_vmid(guest.vmid)), "")
        if likely == ABSENT and not (found or self.pools() or self.has_privilege("/pool", "Pool.Audit")):
            raise Refusal("pool: this login cannot see which pool the guest is in. Grant it Pool.Audit on /pool.")
        return found

    def may(self, guest: Guest, privilege: str) -> bool:
        if not (guest.exists or guest.source):
            return True
        return self.has_privilege(f"/vms/{guest.source[1] if guest.source else guest.vmid}", privilege)

    def sees_all_guests(self) -> bool:
        return self.has_privilege("/vms", "VM.Audit")

    def has_privilege(self, path: str, privilege: str) -> bool:
        granted = self.read_lasting("access/permissions", path=path)
        return granted is None or privilege in granted.get(path, {})

    def stored_password(self, guest: Guest) -> str | None:
        dump = self.client.get_if_visible(f"{real_path(guest)}/cloudinit/dump", type="user")
        match = re.search(r"^password: (.*)$", dump or "", re.MULTILINE)
        return match[1] if match and match[1] != "*" * 10 else None

    def snapshots(self, guest: Guest) -> Mapping[str, Guest]:
        path = real_path(guest)
        return self._remembered(
            f"snapshots of {path}", lambda: self.guests.snapshots(guest, path, self.snapshot_names(guest))
        )

    def snapshot_names(self, guest: Guest) -> list[str]:
        if not guest.exists:
            return []
        return sorted(row["name"] for row in self.read(f"{real_path(guest)}/snapshot") if row["name"] != "current")

    def replication_jobs(self, guest: Guest) -> list[dict[str, Any]]:
        rows = self.listing(REPLICATION_JOBS) if guest.exists else None
        return [row for row in rows or () if str(row.get("guest")) == str(guest.vmid)]

    def source(self, guest_type: GuestType, name_or_id: str, node: str | None) -> Guest:
        """A template does not change, so its clones share one read."""
        if self.expected_source and self.expected_source.type is guest_type:
            return self.expected_source
        found: list[Guest] = []

        def template() -> list[Any] | None:
            found.append(source := self.names.source(guest_type, name_or_id, node))
            is_lasting = source.template and not source.waiting and "env" not in source.config  # env may hold secrets
            return [source.vmid, source.node, source.config, {}, {}, source.digest] if is_lasting else None

        known = self._lasting(f"source {guest_type.name} {name_or_id} {node}", template)
        if known:
            return Guest(guest_type, *known)
        return found[0] if found else self.names.source(guest_type, name_or_id, node)

    def can_link(self, source: Guest, snapshot: str | None) -> bool:
        if source is self.expected_source:
            storages = self.storages(source.node)
            places = [
                storages.get(drive.storage or "")
                for drive in source.drives()
                if drive.kind == DISK and not drive.unused
            ]
            return source.template and all(place is None or place.type in _TYPES_WITH_LINKED_CLONES for place in places)
        path, snapname = f"{source.path}/feature", {"snapname": snapshot} if snapshot else {}
        answer = self._lasting(f"{path} {snapshot}", lambda: self.client.get(path, feature="clone", **snapname))
        return bool(truth(answer.get("hasFeature")))


def real_path(guest: Guest) -> str:
    """Where to ask about a guest that is predicted to be cloned or migrated: at its source."""
    node, vmid = guest.source or (guest.node, guest.vmid)
    return f"nodes/{node}/{guest.type.api}/{vmid}"


def _status_path(guest: Guest) -> str:
    return f"{real_path(guest)}/status/current"


def _storage(row: Mapping[str, Any]) -> Storage:
    # Proxmox VE 8 leaves `format` out for a storage that holds only raw volumes.
    supported, default = row.get("format") or ({"raw": 1}, "raw")
    formats = row.get("formats") or {}
    return Storage(
        row["storage"],
        row["type"],
        frozenset(str(row.get("content", "")).split(",")),
        bool(truth(row.get("shared"))),
        truth(row.get("enabled")) is not False and truth(row.get("active")) is not False,
        tuple(sorted(formats.get("supported") or (name for name, has in supported.items() if has))),
        formats.get("default") or default,
    )
