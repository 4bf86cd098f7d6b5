"""Finds and reads guests. A guest that cannot be read is unknown, never absent."""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping
from typing import Any

from .._model.errors import Failure, Refusal, listed
from .._model.guest import Guest
from .._model.guest_types import CT, TYPES, VM, GuestType
from .client import Client, Offline
from .errors import ApiError, Forbidden, Missing, NodeDown, Unsure
from .listings import Listings, Row
from .patience import RETRY
from .tasks import running_clones

BEING_MADE = ("clone", "create")


class Invisible(Failure):
    """The id is in use by a guest that the login may not see."""


def same_name(one: str, other: str) -> bool:
    return one.lower() == other.lower()


def stuck_lock(guest_type: GuestType, vmid: int | None, lock: str, seconds: float) -> Failure:
    return Failure(
        f"{guest_type.name} {vmid} is still locked ({lock}) after {seconds:g} s. If a task is at work on it, raise "
        f"wait_timeout. If none is, clear the lock on its node with: {guest_type.command} unlock {vmid}"
    )


class Guests:
    def __init__(self, client: Client, listings: Listings) -> None:
        self._client = client
        self._listings = listings

    def read(self, guest_type: GuestType, vmid: int, node: str, once: bool = False) -> Guest:
        """One request gives both the values in force and the pending ones."""
        path = f"nodes/{node}/{guest_type.api}/{vmid}/pending"
        rows = self._client.send("GET", path, {}) if once else self._client.get(path)
        config = _texts((row["key"], row["value"]) for row in rows if "value" in row)
        pending = _texts((row["key"], row["pending"]) for row in rows if "pending" in row)
        deletes = {row["key"]: int(row["delete"]) == 2 for row in rows if row.get("delete") and row["key"] in config}
        digest = config.pop("digest", "")
        return Guest(guest_type, vmid, node, config, pending, deletes, digest)

    def snapshots(self, guest: Guest, path: str) -> Mapping[str, Guest]:
        names = [row["name"] for row in self._client.get(f"{path}/snapshot") if row["name"] != "current"]
        configs = {name: _texts(self._client.get(f"{path}/config", snapshot=name).items()) for name in names}
        return {name: Guest(guest.type, guest.vmid, guest.node, config) for name, config in configs.items()}

    def by_vmid(self, vmid: int, guest_type: GuestType | None = None, node: str | None = None) -> Guest | None:
        """`guest_type` and `node` say where to look first."""
        began = time.monotonic()
        if node:
            guesses = [(each, node) for each in ([guest_type] if guest_type else [VM, CT])]
        else:
            guesses = [(TYPES[row.type], row.node) for row in self._listings.resources() if row.vmid == vmid]
        for guessed_type, guessed_node in guesses:
            guest = self._try(guessed_type, vmid, guessed_node)
            if guest:
                return guest
        wait = self._client.patience.wait(RETRY)
        while not self._listings.is_free(vmid):
            row = next((row for row in self._listings.resources(began) if row.vmid == vmid), None)
            if row is None and not self._listings.is_free(vmid):
                row = next((row for row in self._listings.resources(time.monotonic()) if row.vmid == vmid), None)
                if row is None:
                    raise Invisible(
                        f"vmid {vmid} is in use by a guest that {self._client.connection.identity} cannot see. "
                        f"Give it VM.Audit on /vms/{vmid}, or choose another vmid."
                    )
            try:
                return self.read(TYPES[row.type], vmid, row.node) if row else None
            except (Missing, Forbidden) as error:  # on its way to another node, or just destroyed
                if not wait.pause("waiting for the guest to arrive on its node"):
                    raise Failure(f"vmid {vmid} is in use, but cannot be read: {error}. Run again later.") from None
            began = time.monotonic()
        return None

    def _try(self, guest_type: GuestType, vmid: int, node: str) -> Guest | None:
        try:
            try:
                return self.read(guest_type, vmid, node, once=True)
            except NodeDown:
                return None
            except Unsure:
                return self.read(guest_type, vmid, node)
        except (ApiError, Offline):
            return None

    def made(self, vmid: int, guest_type: GuestType | None = None, node: str | None = None) -> Guest | None:
        """The guest once no clone is at work on it; None if that clone failed."""
        wait, hidden_since = self._client.patience.wait(), None
        while True:
            try:
                guest = self.by_vmid(vmid, guest_type, node)
            except Invisible:
                # Only clones that were already under way can be the one that hides it.
                running = running_clones(self._client)
                last_look, hidden_since = hidden_since == set(), running & hidden_since if hidden_since else running
                if last_look or not wait.pause(f"waiting for a clone that may be {vmid}"):
                    raise
                continue
            if guest is None or guest.lock not in BEING_MADE:
                return guest
            guest_type, node = guest.type, guest.node
            if not wait.pause(f"waiting for {vmid} to be made"):
                raise stuck_lock(guest.type, vmid, guest.lock or "", wait.seconds)

    def by_name(self, name: str, certain: bool) -> Guest | None:
        """With `certain`, a 'no' rests on a fresh list, and on the names of the clones under way."""
        began = time.monotonic()
        rows = self._listings.live()
        hits = _named(rows, name)
        if len(hits) == 1 and hits[0].live:
            guest = self._try(TYPES[hits[0].type], hits[0].vmid, hits[0].node)
            if guest and same_name(guest.name or "", name):
                return guest
        if not hits and not certain and all(row.live for row in rows):
            return None
        return self._by_name_afresh(name, began, certain)

    def _by_name_afresh(self, name: str, since: float, certain: bool) -> Guest | None:
        wait = self._client.patience.wait(RETRY)
        while True:
            rows = self._listings.live(since)
            hits = _named(rows, name)
            if len(hits) > 1:
                found = listed(f"{TYPES[row.type].name} {row.vmid} on {row.node}" for row in hits)
                raise Refusal(f"{len(hits)} guests are named {name}: {found}. Say which with vmid.")
            unread = [row for row in rows if not row.live]
            for row in (*hits, *(() if hits else unread)):
                guest = self._unless_offline(row, name, is_hit=bool(hits))
                if guest and same_name(guest.name or "", name):
                    return guest
            if not hits:
                return self._among_stubs([row for row in rows if row.nameless_stub], name) if certain else None
            if not wait.pause("the list of guests is changing"):
                raise Failure(f"the list of guests shows {name}, but its config does not. Run again.")
            since = time.monotonic()

    def _unless_offline(self, row: Row, name: str, is_hit: bool) -> Guest | None:
        try:
            return self.by_vmid(row.vmid, TYPES[row.type], row.node)
        except Offline:
            if is_hit:
                raise
            raise Failure(
                f"node {row.node} is offline, and one of its guests may be named {name}. "
                "Bring the node back, or give the guest's vmid."
            ) from None

    def _among_stubs(self, stubs: list[Row], name: str) -> Guest | None:
        """Only the stubs seen at first are waited for; under load there would always be newer ones."""
        wait = self._client.patience.wait()
        for row in stubs:
            guest = self.by_vmid(row.vmid, TYPES[row.type], row.node)
            while guest and guest.lock in BEING_MADE and not guest.name:
                if not wait.pause(f"waiting for the name of the clone {row.vmid}"):
                    lock = stuck_lock(guest.type, row.vmid, guest.lock or "", wait.seconds)
                    raise Failure(f"a half-made guest has no name yet, and may be {name}: {lock}")
                guest = self.by_vmid(row.vmid, guest.type, guest.node)
            if guest and same_name(guest.name or "", name):
                return guest
        return None

    def source(self, guest_type: GuestType, name_or_id: str, node: str | None) -> Guest:
        """What to clone: a template before a guest of the same name, and of several the one on `node`."""
        if name_or_id.isdecimal():
            source = self.by_vmid(int(name_or_id), guest_type, node) if len(name_or_id) in range(3, 10) else None
        else:
            source = self._source_by_name(guest_type, name_or_id, node)
        if source is None:
            names = sorted(
                {row.name for row in self._listings.live() if row.template and TYPES[row.type] is guest_type}
            )
            raise Refusal(
                f"there is no {guest_type.noun} {name_or_id} that this login can see. "
                f"Its templates: {listed(names[:20])}."
            )
        if source.type is not guest_type:
            raise Refusal(
                f"{source} is a {source.type.noun}. Use {source.type.name}_clone (guest_type: {source.type.name})."
            )
        return source

    def _source_by_name(self, guest_type: GuestType, name: str, node: str | None) -> Guest | None:
        began = time.monotonic()
        for since in (None, began):
            rows = _named(self._listings.live(since), name)
            for prefers in (
                lambda row: TYPES[row.type] is guest_type,
                lambda row: row.template,
                lambda row: row.node == node,
            ):
                rows = list(filter(prefers, rows)) or rows
            if len(rows) > 1 and since:
                found = listed(f"{row.vmid} on {row.node}" for row in rows)
                raise Refusal(f"{len(rows)} guests are named {name}: {found}. Give the vmid of one as source.")
            source = self.by_vmid(rows[0].vmid, TYPES[rows[0].type], rows[0].node) if len(rows) == 1 else None
            if source and same_name(source.name or "", name):
                return source
        return None


def _named(rows: list[Row], name: str) -> list[Row]:
    return [row for row in rows if same_name(row.name, name)]


def _texts(pairs: Iterable[tuple[str, Any]]) -> dict[str, str]:
    """Numbers arrive as numbers or as text, and an empty value as one space."""
    texts = {key: str(value) for key, value in pairs if not isinstance(value, (list, dict)) and value is not None}
    return {key: text if key == "description" and text.strip() else text.strip() for key, text in texts.items()}
