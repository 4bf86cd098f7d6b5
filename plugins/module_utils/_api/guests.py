"""Reading guests, and finding them by vmid. A guest that cannot be read is unknown, never absent."""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping
from typing import Any

from .._model.errors import Failure
from .._model.guest import Guest
from .._model.guest_types import CT, TYPES, VM, GuestType
from .client import Client, Offline
from .errors import ApiError, Forbidden, Missing, NodeDown, ReplyLost
from .listings import Listings, Row
from .tasks import await_running_clones
from .waiting import RETRY

CREATION_LOCKS = ("clone", "create")


class Invisible(Failure):
    """The id is in use by a guest that the login may not see."""


def same_name(one: str, other: str) -> bool:
    """Compare two guest names, ignoring letter case."""
    return one.lower() == other.lower()


def stuck_lock(guest_type: GuestType, vmid: int | None, lock: str, seconds: float) -> Failure:
    """Return the failure for a guest that is still locked after the wait."""
    return Failure(
        f"{guest_type.name} {vmid} is still locked ({lock}) after {seconds:g} s. If a task is at work on it, raise "
        f"wait_timeout. If none is, clear the lock on its node with: {guest_type.command} unlock {vmid} (as root)."
    )


class Guests:
    """Reads guests from one cluster."""

    def __init__(self, client: Client, listings: Listings) -> None:
        self._client = client
        self._listings = listings
        self.expects_missing = False  # if true, ask first whether the id is free, which is then cheaper

    def read(self, guest_type: GuestType, vmid: int, node: str, once: bool = False) -> Guest:
        """Return the guest on that node, with its pending changes, in one request. With `once`, do not retry."""
        path = f"nodes/{node}/{guest_type.api}/{vmid}/pending"
        rows = self._client.send("GET", path, {}) if once else self._client.get(path)
        config = _texts((row["key"], row["value"]) for row in rows if "value" in row)
        pending = _texts((row["key"], row["pending"]) for row in rows if "pending" in row)
        deletes = {row["key"]: int(row["delete"]) == 2 for row in rows if row.get("delete") and row["key"] in config}
        digest = config.pop("digest", "")
        return Guest(guest_type, vmid, node, config, pending, deletes, digest)

    def snapshots(self, guest: Guest, path: str, names: Iterable[str]) -> Mapping[str, Guest]:
        """Return the guest as each named snapshot has it. `path` is the API path to read them from."""
        configs = {name: _texts(self._client.get(f"{path}/config", snapshot=name).items()) for name in names}
        return {name: Guest(guest.type, guest.vmid, guest.node, config) for name, config in configs.items()}

    def if_there(self, guest_type: GuestType, vmid: int, node: str) -> Guest | None:
        """Return the guest if it can be read on that node. None does not mean that it does not exist."""
        try:
            try:
                return self.read(guest_type, vmid, node, once=True)
            except NodeDown:
                return None
            except ReplyLost:
                return self.read(guest_type, vmid, node)
        except (ApiError, Offline):
            return None

    def by_vmid(self, vmid: int, guest_type: GuestType | None = None, node: str | None = None) -> Guest | None:
        """Return the guest with this vmid, or None if the id is free.

        `guest_type` and `node` only say where to look first. Raise Invisible if the login may not see the guest.
        """
        if self.expects_missing and self._listings.is_free(vmid):
            return None
        guest = self._find(vmid, guest_type, node)
        self.expects_missing = guest is None
        return guest

    def _find(self, vmid: int, guest_type: GuestType | None, node: str | None) -> Guest | None:
        since = time.monotonic()
        if node:
            guesses = [(each, node) for each in ([guest_type] if guest_type else [VM, CT])]
        else:
            guesses = [(TYPES[row.type], row.node) for row in self._listings.resources().with_vmid(vmid)]
        for guessed_type, guessed_node in guesses:
            guest = self.if_there(guessed_type, vmid, guessed_node)
            if guest:
                return guest
        wait = self._client.waiter.wait(RETRY)
        while row := self._row(vmid, since):
            try:
                return self.read(TYPES[row.type], vmid, row.node)
            except (Missing, Forbidden) as error:  # on its way to another node, or just destroyed
                if not wait.pause("waiting for the guest to arrive on its node"):
                    raise Failure(f"vmid {vmid} is in use, but cannot be read: {error}. Run again later.") from None
            since = time.monotonic()
        return None

    def _row(self, vmid: int, since: float) -> Row | None:
        """Return the guest's row in a list no older than `since`, or None if the id is free. May raise Invisible."""
        for _ in range(2):  # the id may be claimed or freed between the two questions
            if self._listings.is_free(vmid):
                return None
            row = next(iter(self._listings.resources(since).with_vmid(vmid)), None)
            if row:
                return row
            since = time.monotonic()
        raise Invisible(
            f"vmid {vmid} is in use by a guest that {self._client.connection.identity} cannot see. "
            f"Give it VM.Audit on /vms/{vmid}, or choose another vmid."
        )

    def await_creation(self, vmid: int, guest_type: GuestType | None = None, node: str | None = None) -> Guest | None:
        """Wait until the guest is no longer being cloned or created, and return it. Return None if that failed."""
        try:
            return self._unlocked(vmid, guest_type, node)
        except Invisible:
            await_running_clones(self._client)
            return self._unlocked(vmid, guest_type, node)

    def _unlocked(self, vmid: int, guest_type: GuestType | None, node: str | None) -> Guest | None:
        wait = self._client.waiter.wait()
        guest = self.by_vmid(vmid, guest_type, node)
        while guest and guest.lock in CREATION_LOCKS:
            if not wait.pause(f"waiting for {vmid} to be created"):
                raise stuck_lock(guest.type, vmid, guest.lock or "", wait.seconds)
            guest = self.by_vmid(vmid, guest.type, guest.node)
        return guest


def _texts(pairs: Iterable[tuple[str, Any]]) -> dict[str, str]:
    """Return the config's values as text. Proxmox sends numbers in either form, and an empty value as a space."""
    texts = {key: str(value) for key, value in pairs if not isinstance(value, (list, dict)) and value is not None}
    return {key: text if key == "description" and text.strip() else text.strip() for key, text in texts.items()}
