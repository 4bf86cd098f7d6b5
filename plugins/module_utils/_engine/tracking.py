"""Keeps sight of one guest while it is worked on: across nodes, and never mistaking the next owner of its id for it."""

from __future__ import annotations

from dataclasses import replace

from .._api.errors import Missing
from .._api.guests import BEING_MADE, Invisible, stuck_lock
from .._aspects.config.settings import Setting
from .._model.errors import Failure
from .._model.guest import Guest
from .._model.sizes import show_size
from .cluster import Cluster
from .plan import Goal

_SETTLE_SECONDS = 15  # for a state that the end of a task should have brought already


class Tracker:
    def __init__(self, cluster: Cluster, guest: Guest, renaming: Setting | None) -> None:
        self._cluster = cluster
        self._new_names = {(renaming.text or "").lower()} if renaming else set()
        self.guest = guest  # as last read
        self.may_go = False  # the plan destroys it
        self.gone = False

    def reread(self) -> Guest:
        old = self.guest
        if not old.exists or old.vmid is None:
            return old
        try:
            new = self._cluster.guests.by_vmid(old.vmid, old.type, old.node)
        except Invisible:
            if not self.may_go:
                raise
            new = None
        if new and new.type is old.type and (new.name or "").lower() in {(old.name or "").lower(), *self._new_names}:
            self.guest = replace(new, stale=old.stale)
        elif self.may_go and (new is None or self._is_successor(new)):
            self.gone = True
        elif new:
            raise Failure(f"vmid {old.vmid} is now {new}, which was left alone. Run again.")
        else:
            raise Failure("someone has destroyed the guest meanwhile. Run again.")
        return self.guest

    def _is_successor(self, new: Guest) -> bool:
        """Whether its id has been used again, or it has merely been renamed."""
        old = self.guest
        if new.type is not old.type or new.lock in (*BEING_MADE, "destroyed"):
            return True
        return bool(old.marks) and not old.marks & new.marks

    def await_goal(self, goal: Goal | None) -> None:
        """The end of a task proves little: HA has only taken a request, and some calls return before they act."""
        if goal is None or goal.volume_size:
            self.reread()
            if goal and goal.volume_size:
                self._verify_size(*goal.volume_size)
            return
        waiter = self._cluster.client.waiter
        slow = goal.template or goal.gone or self._is_ha()
        wait = waiter.wait(seconds=None if slow else min(waiter.seconds, _SETTLE_SECONDS))
        while not self.reached(goal):
            if not wait.pause("waiting for the guest to get there"):
                guest = self.guest
                if guest.lock:
                    raise stuck_lock(guest.type, guest.vmid, guest.lock, wait.seconds)
                power = "running" if self._cluster.power(guest).running else "stopped"
                raise Failure(
                    f"Proxmox took the request, but after {wait.seconds:g} s the guest is {power} on {guest.node}. "
                    "Look at its task history and HA state, and run again."
                )

    def reached(self, goal: Goal) -> bool:
        self._cluster.forget()
        guest = self.reread()
        if self.gone or goal.gone:
            return self.gone
        if goal.node not in (None, guest.node) or (goal.node and guest.lock == "migrate"):
            return False
        if goal.running is None:
            return guest.template or not goal.template
        try:
            if self._cluster.power(guest).running != goal.running:
                return False
        except Missing:
            return False
        self.guest = replace(guest, stale=guest.stale if goal.node else ())
        self.reread()  # pending entries were applied at some moment since the read above
        return True

    def _is_ha(self) -> bool:
        try:
            return self._cluster.power(self.guest).ha
        except Missing:  # it has just left this node
            return True

    def _verify_size(self, volume: str, wanted: int) -> None:
        found = self._cluster.volume_size(self.guest.node, volume)
        if found is not None and found < wanted:
            raise Failure(
                f"Proxmox reported success, but {volume} has {show_size(found)}, not {show_size(wanted)}. "
                "Look at the storage."
            )
