"""Follows one guest across nodes during a run, and never mistakes a later guest with its id for it."""

from __future__ import annotations

from dataclasses import replace

from .._api.errors import Missing
from .._api.guests import CREATION_LOCKS, Invisible, stuck_lock
from .._api.waiting import Wait
from .._model.errors import Failure
from .._model.guest import Guest
from .._model.power import HIBERNATION_LOCK, IO_ERROR
from .cluster import Cluster
from .operation import AwaitedOperation

_SETTLE_SECONDS = 15  # for a state that the end of a task should have brought already


class Tracker:
    """Holds the latest read of the guest that a run works on."""

    def __init__(self, cluster: Cluster, guest: Guest, new_name: str | None = None) -> None:
        self.cluster = cluster
        self._new_names = set() if new_name is None else {new_name.lower()}
        self.first = guest  # as it was found
        self.guest = guest  # as last read
        self.may_go = False  # the plan destroys it
        self.gone = False

    def expect_name(self, name: str | None) -> None:
        """Accept a name that an operation is about to give the guest."""
        self._new_names.add((name or "").lower())

    def reread(self) -> Guest:
        """Read the guest again, and return it. Set `gone` once a planned destruction has happened.

        Raises Failure if the guest has vanished unexpectedly, or its id now belongs to another.
        """
        old = self.guest
        if not old.exists or old.vmid is None:
            return old
        try:
            new = self.cluster.guests.by_vmid(old.vmid, old.type, old.node)
        except Invisible:
            if not self.may_go:
                raise
            new = None
        if new and new.type is old.type and (new.name or "").lower() in {(old.name or "").lower(), *self._new_names}:
            self.guest = replace(new, stale=old.stale, started=old.started)
        elif self.may_go and (new is None or self._is_successor(new)):
            self.gone = True
        elif new:
            raise Failure(f"vmid {old.vmid} is now {new}, which was left alone. Run again.")
        else:
            raise Failure("someone has destroyed the guest meanwhile. Run again.")
        return self.guest

    def _is_successor(self, new: Guest) -> bool:
        """Return whether `new` is another guest with the same id, and not the same one renamed."""
        old = self.guest
        if new.type is not old.type or new.lock in (*CREATION_LOCKS, "destroyed"):
            return True
        return bool(old.unique_ids) and not old.unique_ids & new.unique_ids

    def remember(self, predicted: Guest) -> None:
        """Copy from a prediction the state that Proxmox cannot be asked for."""
        self.guest = replace(self.guest, stale=predicted.stale, started=predicted.started)

    def wait_for(self, operation: AwaitedOperation) -> None:
        """Wait until the operation has taken effect. Raises Failure on a timeout."""
        waiter = self.cluster.client.waiter
        wait: Wait | None = None
        while not self.has_reached(operation):
            if wait is None:
                slow = operation.slow or self._is_ha()
                wait = waiter.wait(seconds=None if slow else min(waiter.seconds, _SETTLE_SECONDS))
            if not wait.pause("waiting for the guest to get there"):
                guest = self.guest
                if guest.lock and guest.lock != HIBERNATION_LOCK:
                    raise stuck_lock(guest.type, guest.vmid, guest.lock, wait.seconds)
                state = self.cluster.power(guest).state
                where = "its storage, which may be full" if state == IO_ERROR else "its task history and HA state"
                raise Failure(
                    f"Proxmox took the request, but after {wait.seconds:g} s the guest is {state} on {guest.node}. "
                    f"Look at {where}, and run again."
                )

    def has_reached(self, operation: AwaitedOperation) -> bool:
        """Read the guest again, and return whether the operation has taken effect."""
        self.cluster.forget()
        self.reread()
        try:
            return operation.is_reached(self)
        except Missing:  # The guest has just left this node.
            return False

    def _is_ha(self) -> bool:
        try:
            return self.cluster.power(self.guest).ha
        except Missing:
            return True
