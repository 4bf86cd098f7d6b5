"""Gives a task its view of the cluster: the client, and cached answers to the planners' questions."""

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
    """Reads the cluster for one task, and caches the answers.

    Answers about a guest are kept until an operation may have changed them (`read`). Answers that no operation changes
    are shared by all hosts of the task (`read_lasting`). Planners ask only once they have found work, so a converged
    guest costs few requests.

    An empty collection or None means that the login cannot see something, never that it is not there.
    """

    def __init__(self, client: Client, shared_folder: str | None, since: float = -math.inf) -> None:
        connection = client.connection
        self.client = client
        self.shared = Shared(shared_folder, f"{connection.url} {connection.identity}", since)  # among all hosts
        self.listings = Listings(client, self.shared)
        self.guests = Guests(client, self.listings)
        self.names = Names(client, self.listings, self.guests)
        self.has_written = False
        self.neighbours = Neighbours()
        self.expected_source: Guest | None = None  # the clone's source, as another host's plan will leave it
        self.outlook = Outlook()  # the cluster's objects, as the run's plan will have left them
        self._known: dict[str, Any] = {}  # cached answers about guests
        self._lasting_since: float | None = None  # lasting answers older than this are read again

    def begin(self, waiter: Waiter) -> None:
        """Reset what belongs to one guest, so that the connection can serve the next."""
        self.client.waiter, self.expected_source, self.outlook = waiter, None, Outlook()
        self.forget()

    def _remembered(self, question: str, ask: Callable[[], T]) -> T:
        if question not in self._known:
            self._known[question] = ask()
        return self._known[question]

    def _lasting(self, question: str, ask: Callable[[], T]) -> T:
        """Return an answer that no operation changes, which all hosts of a task share."""
        return self.shared.get(question, ask, self._lasting_since)

    def read(self, path: str) -> Any:
        """Return the answer to a GET, which is cached until an operation may have changed it."""
        return self.outlook.over(path, self._remembered(path, lambda: self.client.get(path)))

    def read_lasting(self, path: str, /, **params: str | int) -> Any:
        """Return the answer to a GET that no operation changes, or None if this login may not read it."""
        question = f"{path} {params}" if params else path  # A bare path shares its answer with `listing`.
        return self.outlook.over(path, self._lasting(question, lambda: self.client.get_if_visible(path, **params)))

    def listing(self, path: str, fresh: bool = False) -> Any:
        """Return a cluster-wide list, or None if this login may not read it.

        All hosts share one read of it, until this task has written or `fresh` is set.
        """
        return self.outlook.over(path, self.present_listing(path, fresh))

    def present_listing(self, path: str, fresh: bool = False) -> Any:
        """Return what `listing` does, without the changes that the run has yet to make to the cluster's objects."""
        since = time.monotonic() if fresh or self.has_written else None
        return self.shared.get(path, lambda: self.client.get_if_visible(path), since)

    def forget(self) -> None:
        """Forget the answers that an operation may have changed."""
        self._known.clear()

    def forget_all(self) -> None:
        """Forget the lasting answers too, after an unexpected event that puts them in doubt."""
        self.forget()
        self._lasting_since = time.monotonic()

    def retry_if_moved(self, read: Callable[[], T], find_again: Callable[[], object] = lambda: None) -> T:
        """Return `read()`, and start it again if a guest moves or is destroyed between two of its requests."""
        for _ in range(_MAX_MOVES):
            try:
                return read()
            except Missing:
                self.forget_all()
                find_again()
        return read()

    def release(self) -> int:
        """Return the major release of Proxmox VE."""
        return self.version()[0]

    def version(self) -> tuple[int, ...]:
        """Return the release of Proxmox VE as numbers, such as (9, 2)."""
        version = self._lasting("version", lambda: self.client.get("version"))
        return tuple(map(int, re.findall(r"\d+", str(version["release"]))))

    def nodes(self) -> Mapping[str, bool]:
        """Return whether each node is online, by name."""
        return {row["node"]: row.get("status") == "online" for row in self._node_rows()}

    def cpus(self, node: str) -> int | None:
        """Return how many CPUs the node has, or None without Sys.Audit on it."""
        return next((row.get("maxcpu") for row in self._node_rows() if row["node"] == node), None)

    def _node_rows(self) -> list[dict[str, Any]]:
        return self._lasting("node rows", lambda: self.client.get("nodes"))

    def storages(self, node: str) -> Mapping[str, Storage]:
        """Return the node's storages that the login can see, by name."""
        return {row["storage"]: _storage(row) for row in self.read_lasting(f"nodes/{node}/storage", format=1) or ()}

    def bridges(self, node: str) -> frozenset[str]:
        """Return the names of the node's bridges and vnets that the login can see."""
        return frozenset(row["iface"] for row in self.read_lasting(f"nodes/{node}/network", type="any_bridge") or ())

    def pools(self) -> frozenset[str]:
        """Return the names of the pools that the login can see."""
        return frozenset(row["poolid"] for row in self.read_lasting("pools") or ())

    def tags_keep_case(self) -> bool:
        """Return whether the datacenter's tag style is case-sensitive."""
        options = self.read_lasting("cluster/options") or {}
        style = options.get("tag-style") or {}
        return bool(truth(style.get("case-sensitive")) if isinstance(style, Mapping) else "case-sensitive=1" in style)

    def has_file(self, node: str, volume: str) -> bool | None:
        """Return whether an ISO, OS template or image is on its storage, or None if the login cannot tell."""
        storage, _, name = volume.partition(":")
        rows = self.client.get_if_visible(f"nodes/{node}/storage/{storage}/content", content=name.partition("/")[0])
        return None if rows is None else any(row["volid"] == volume for row in rows)

    def volume_size(self, node: str, volume: str) -> int | None:
        """Return a volume's size in bytes, or None if the storage does not tell this login."""
        path = f"nodes/{node}/storage/{volume.partition(':')[0]}/content/{quote(volume, safe=':')}"
        size = (self.client.get_if_visible(path) or {}).get("size")
        return int(size) if size else None

    def power(self, guest: Guest) -> Power:
        """Return the guest's power state: as read if it exists, and as predicted otherwise."""
        return read_power(self.read(_status_path(guest))) if guest.exists else guest.power or Power()

    def knows_power(self, guest: Guest) -> bool:
        """Return whether `power` would answer from the cache."""
        return _status_path(guest) in self._known

    def assume_stopped(self, guest: Guest) -> None:
        """Answer `power` without a request, until it is forgotten as any other answer is."""
        self._known[_status_path(guest)] = {"status": "stopped"}

    def forget_power(self, guest: Guest) -> None:
        """Make the next call to `power` send a request."""
        self._known.pop(_status_path(guest), None)

    def pool(self, guest: Guest, likely: str) -> str:
        """Return the guest's pool, or empty text for none. `likely` is the declared pool, which is tried first."""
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
        """Return whether the login has a privilege on the guest, or on the source of a predicted clone."""
        if not (guest.exists or guest.source):
            return True
        return self.has_privilege(f"/vms/{guest.source[1] if guest.source else guest.vmid}", privilege)

    def sees_all_guests(self) -> bool:
        """Return whether the login has VM.Audit on /vms."""
        return self.has_privilege("/vms", "VM.Audit")

    def has_privilege(self, path: str, privilege: str) -> bool:
        """Return whether the login has a privilege on a path. Assume so if its permissions cannot be read."""
        granted = self.read_lasting("access/permissions", path=path)
        return granted is None or privilege in granted.get(path, {})

    def stored_password(self, guest: Guest) -> str | None:
        """Return the cloud-init password as Proxmox stores it, or None if it is unset or hidden."""
        dump = self.client.get_if_visible(f"{real_path(guest)}/cloudinit/dump", type="user")
        match = re.search(r"^password: (.*)$", dump or "", re.MULTILINE)
        return match[1] if match and match[1] != "*" * 10 else None

    def snapshots(self, guest: Guest) -> Mapping[str, Guest]:
        """Return the guest as each snapshot has saved it, by snapshot name."""
        path = real_path(guest)
        return self._remembered(
            f"snapshots of {path}", lambda: self.guests.snapshots(guest, path, self.snapshot_names(guest))
        )

    def snapshot_names(self, guest: Guest) -> list[str]:
        """Return the sorted names of the guest's snapshots, without reading their configs."""
        if not guest.exists:
            return []
        return sorted(row["name"] for row in self.read(f"{real_path(guest)}/snapshot") if row["name"] != "current")

    def replication_jobs(self, guest: Guest) -> list[dict[str, Any]]:
        """Return the rows of the guest's replication jobs."""
        rows = self.listing(REPLICATION_JOBS) if guest.exists else None
        return [row for row in rows or () if str(row.get("guest")) == str(guest.vmid)]

    def source(self, guest_type: GuestType, name_or_id: str, node: str | None) -> Guest:
        """Return the guest to clone from. The clones of a template share one read, as it does not change."""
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
        """Return whether Proxmox can create a linked clone of the source, or of that snapshot of it."""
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
    """Return the API path at which to read a guest. For a predicted clone or migration, that is its source's."""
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
