"""Finding guests by name. Proxmox has no index of names, and does not keep them unique."""

from __future__ import annotations

import time

from .._model.errors import Failure, Refusal, listed
from .._model.guest import Guest
from .._model.guest_types import TYPES, GuestType
from .client import Client, Offline
from .guests import CREATION_LOCKS, Guests, Invisible, same_name, stuck_lock
from .listings import Listings, Row
from .waiting import RETRY


class NoVmAudit(Invisible, Refusal):
    """The login has VM.Audit nowhere."""


class Names:
    """Looks guests up by name in one cluster."""

    def __init__(self, client: Client, listings: Listings, guests: Guests) -> None:
        self._client = client
        self._listings = listings
        self._guests = guests

    def find(self, name: str, certain: bool) -> Guest | None:
        """Return the guest with this name, or None. Raise Refusal if several have it.

        With `certain`, None is returned only after reading a fresh list and waiting for the names of running clones.
        """
        began = time.monotonic()
        rows = self._listings.live()
        hits = rows.named(name)
        if len(hits) == 1 and hits[0].live:
            guest = self._guests.if_there(TYPES[hits[0].type], hits[0].vmid, hits[0].node)
            if _is_named(guest, name):
                return guest
        if not rows:
            require_vm_audit(self._client)
        if not hits and not certain and rows.all_live:
            return None
        return self._find_in_fresh_list(name, began, certain)

    def _find_in_fresh_list(self, name: str, since: float, certain: bool) -> Guest | None:
        wait = self._client.waiter.wait(RETRY)
        while True:
            rows = self._listings.live(since)
            hits = rows.named(name)
            if len(hits) > 1:  # the cluster's own list may show an old name for one of them
                hits = [row for row in hits if row.live or self._may_be_named(row, name)]
            if len(hits) > 1:
                found = listed(f"{TYPES[row.type].name} {row.vmid} on {row.node}" for row in hits)
                raise Refusal(f"{len(hits)} guests are named {name}: {found}. Say which with vmid.")
            if not hits:
                unlisted = self._among_unread([row for row in rows if not row.live], name)
                return unlisted or self._among_stubs([row for row in rows if certain and row.nameless_stub], name)
            guest = self._read(hits[0])
            if _is_named(guest, name):
                return guest
            if not wait.pause("the list of guests is changing"):
                raise Failure(f"the list of guests shows {name}, but its config does not. Run again.")
            since = time.monotonic()

    def _read(self, row: Row) -> Guest | None:
        """Return whichever guest has the row's vmid by now, or None if the login sees none."""
        try:
            return self._guests.by_vmid(row.vmid, TYPES[row.type], row.node)
        except Invisible:
            return None

    def _may_be_named(self, row: Row, name: str) -> bool:
        try:
            return _is_named(self._read(row), name)
        except Offline:
            return True

    def _among_unread(self, rows: list[Row], name: str) -> Guest | None:
        """Search the configs of guests whose listed name may be out of date. Fail if a node is offline."""
        for row in rows:
            try:
                guest = self._read(row)
            except Offline:
                raise Failure(
                    f"node {row.node} is offline, and one of its guests may be named {name}. "
                    "Bring the node back, or give the guest's vmid."
                ) from None
            if _is_named(guest, name):
                return guest
        return None

    def _among_stubs(self, stubs: list[Row], name: str) -> Guest | None:
        """Wait for these new guests to get their names, and return the one with `name`.

        Guests that appear meanwhile are not waited for, since under load there would always be more.
        """
        wait = self._client.waiter.wait()
        for row in stubs:
            guest = self._read(row)
            while guest and guest.lock in CREATION_LOCKS and not guest.name:
                if not wait.pause(f"waiting for the name of the clone {row.vmid}"):
                    lock = stuck_lock(guest.type, row.vmid, guest.lock or "", wait.seconds)
                    raise Failure(f"a guest that is being created has no name yet, and may be {name}: {lock}")
                guest = self._read(row)
            if _is_named(guest, name):
                return guest
        return None

    def source(self, guest_type: GuestType, name_or_id: str, node: str | None) -> Guest:
        """Return the guest to clone. Raise Refusal if there is none, or it is ambiguous or of the wrong type.

        Among guests with the same name, prefer the right type, then a template, then the one on `node`.
        """
        if name_or_id.isdecimal():
            is_vmid = len(name_or_id) in range(3, 10) and not name_or_id.startswith("0")
            source = self._guests.by_vmid(int(name_or_id), guest_type, node) if is_vmid else None
        else:
            source = self._source_by_name(guest_type, name_or_id, node)
        if source is None:
            names = {row.name for row in self._listings.live() if row.template and TYPES[row.type] is guest_type}
            raise Refusal(
                f"there is no {guest_type.noun} {name_or_id} that this login can see. "
                f"Its templates: {listed(sorted(names)[:20])}."
            )
        if source.type is not guest_type:
            raise Refusal(
                f"{source} is a {source.type.noun}. Set type: {source.type.name} "
                f"(or use the module {source.type.name}_clone)."
            )
        return source

    def _source_by_name(self, guest_type: GuestType, name: str, node: str | None) -> Guest | None:
        began = time.monotonic()
        for since in (None, began):
            rows = self._listings.live(since).named(name)
            for preference in (
                lambda row: TYPES[row.type] is guest_type,
                lambda row: row.template,
                lambda row: row.node == node,
            ):
                rows = list(filter(preference, rows)) or rows
            if len(rows) > 1 and since:
                found = listed(f"{row.vmid} on {row.node}" for row in rows)
                raise Refusal(f"{len(rows)} guests are named {name}: {found}. Give the vmid of one as source.")
            source = self._read(rows[0]) if len(rows) == 1 else None
            if _is_named(source, name):
                return source
        return self._among_unread([row for row in self._listings.live(began) if not row.live], name)


def require_vm_audit(client: Client) -> None:
    """Refuse a login that may see no guest at all. Proxmox gives it an empty list, as if the cluster had none."""
    if not any("VM.Audit" in held for held in client.get("access/permissions").values()):
        raise NoVmAudit(
            f"{client.connection.identity} may see no guest, so the cluster only seems empty. Grant it VM.Audit on "
            "/vms or on a pool. A token with privilege separation needs that entry for itself."
        )


def _is_named(guest: Guest | None, name: str) -> bool:
    return guest is not None and same_name(guest.name or "", name)
