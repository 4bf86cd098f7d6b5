"""One task's view of the cluster: the client, the look-ups, and the answers to the planners' questions."""

from __future__ import annotations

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
from .._model.errors import Refusal
from .._model.guest import Guest, Power
from .._model.guest_types import GuestType
from .._model.storages import Storage
from .._model.values import ABSENT, truth

T = TypeVar("T")
_MOST_MOVES = 3


class Cluster:
    def __init__(self, client: Client, shared_folder: str | None) -> None:
        connection = client.connection
        self.client = client
        self.listings = Listings(client, Shared(shared_folder, f"{connection.url} {connection.identity}"))
        self.guests = Guests(client, self.listings)
        self.names = Names(client, self.listings, self.guests)
        self.has_written = False
        self._known: dict[str, Any] = {}

    def _once(self, question: str, ask: Callable[[], T]) -> T:
        if question not in self._known:
            self._known[question] = ask()
        return self._known[question]

    def forget(self) -> None:
        """After a wait or a change of power, nothing learned before can be relied on."""
        self._known.clear()

    def following(self, read: Callable[[], T], find_again: Callable[[], object] = lambda: None) -> T:
        """Begins `read` again if a guest leaves its node, or is destroyed, between two of its requests."""
        for _ in range(_MOST_MOVES):
            try:
                return read()
            except Missing:
                self.forget()
                find_again()
        return read()

    def release(self) -> int:
        return self._once("release", lambda: int(str(self.client.get("version")["release"]).partition(".")[0]))

    def nodes(self) -> Mapping[str, bool]:
        return self._once("nodes", self.client.nodes)

    def storages(self, node: str) -> Mapping[str, Storage]:
        rows = self._once(f"storages {node}", lambda: self.client.get_if_visible(f"nodes/{node}/storage", format=1))
        return {row["storage"]: _storage(row) for row in rows or ()}

    def bridges(self, node: str) -> frozenset[str]:
        path = f"nodes/{node}/network"
        rows = self._once(path, lambda: self.client.get_if_visible(path, type="any_bridge"))
        return frozenset(row["iface"] for row in rows or ())

    def pools(self) -> frozenset[str]:
        return frozenset(
            row["poolid"] for row in self._once("pools", lambda: self.client.get_if_visible("pools")) or ()
        )

    def tags_keep_case(self) -> bool:
        options = self._once("options", lambda: self.client.get_if_visible("cluster/options")) or {}
        style = options.get("tag-style") or {}
        return bool(truth(style.get("case-sensitive")) if isinstance(style, Mapping) else "case-sensitive=1" in style)

    def has_file(self, node: str, volume: str) -> bool | None:
        storage, _, name = volume.partition(":")
        rows = self.client.get_if_visible(f"nodes/{node}/storage/{storage}/content", content=name.partition("/")[0])
        return None if rows is None else any(row["volid"] == volume for row in rows)

    def volume_size(self, node: str, volume: str) -> int | None:
        path = f"nodes/{node}/storage/{volume.partition(':')[0]}/content/{quote(volume, safe=':')}"
        size = (self.client.get_if_visible(path) or {}).get("size")
        return int(size) if size else None

    def power(self, guest: Guest) -> Power:
        path = f"{_real_path(guest)}/status/current"
        status = self._once(path, lambda: self.client.get(path))
        paused = status.get("qmpstatus") in ("paused", "suspended")
        running, ha = status["status"] == "running", bool(truth((status.get("ha") or {}).get("managed")))
        return Power(running, paused, ha, int(status.get("maxdisk") or 0) if running else None)

    def pool(self, guest: Guest, likely: str) -> str:
        """`likely` is the declared pool, if any."""
        named = likely not in ("", ABSENT)
        if named and not self.has_written and guest.vmid in self.listings.pool_members(likely):
            return likely
        rows = self.listings.resources(time.monotonic() if self.has_written else None)
        found = next((row.pool for row in rows if row.vmid == guest.vmid), "")
        if likely == ABSENT and not (found or self.pools() or self._has("/pool", "Pool.Audit")):
            raise Refusal("pool: this login cannot see which pool the guest is in. Grant it Pool.Audit on /pool.")
        return found

    def may(self, guest: Guest, privilege: str) -> bool:
        if not (guest.exists or guest.source):
            return True
        return self._has(f"/vms/{guest.source[1] if guest.source else guest.vmid}", privilege)

    def sees_all_guests(self) -> bool:
        return self._has("/vms", "VM.Audit")

    def _has(self, path: str, privilege: str) -> bool:
        granted = self._once(path, lambda: self.client.get_if_visible("access/permissions", path=path))
        return granted is None or privilege in granted.get(path, {})

    def stored_password(self, guest: Guest) -> str | None:
        dump = self.client.get_if_visible(f"{_real_path(guest)}/cloudinit/dump", type="user")
        match = re.search(r"^password: (.*)$", dump or "", re.MULTILINE)
        return match[1] if match and match[1] != "*" * 10 else None

    def snapshots(self, guest: Guest) -> Mapping[str, Guest]:
        path = _real_path(guest)
        return self._once(f"{path}/snapshot", lambda: self.guests.snapshots(guest, path))

    def replicated(self, guest: Guest) -> bool:
        jobs = self.client.get_if_visible("cluster/replication") if guest.exists else None
        return any(str(job.get("guest")) == str(guest.vmid) for job in jobs or ())

    def source(self, guest_type: GuestType, name_or_id: str, node: str | None) -> Guest:
        return self.names.source(guest_type, name_or_id, node)

    def can_link(self, source: Guest, snapshot: str | None) -> bool:
        snapname = {"snapname": snapshot} if snapshot else {}
        return bool(truth(self.client.get(f"{source.path}/feature", feature="clone", **snapname).get("hasFeature")))


def _real_path(guest: Guest) -> str:
    node, vmid = guest.source or (guest.node, guest.vmid)
    return f"nodes/{node}/{guest.type.api}/{vmid}"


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
