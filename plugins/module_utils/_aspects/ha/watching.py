"""Waits for the HA manager. Proxmox's task only files a request, which is carried out later, or not at all."""

from __future__ import annotations

import time
from dataclasses import dataclass, field

from ..._engine.operation import AwaitedOperation
from ..._engine.tracking import Tracker
from ..._model.errors import Failure
from ..._model.guest import Guest
from ..._model.power import Power
from .lists import ERROR, STARTED, STOPPED, Lists, sid_of

_MOVING = ("migrate", "relocate")
_ROUND = 20  # seconds, in which the manager has looked at every resource at least once


class HaError(Failure):
    """The resource is in the state `error`."""


def error_advice(guest: Guest) -> str:
    return (
        "HA has put it into the state error, in which it is neither started, stopped nor migrated. Mend what failed "
        f"(see its task history), clear the error with: ha-manager set {sid_of(guest)} --state disabled, and run again."
    )


def is_at_rest(tracker: Tracker) -> bool:
    """Until then the manager would lose a start, or refuse a destroy. True for a guest that HA does not manage."""
    power = tracker.cluster.power(tracker.guest)
    if power.ha_state == ERROR:
        raise HaError(error_advice(tracker.guest))
    return not power.ha or power.ha_state == _resting_state(power)


def _resting_state(power: Power) -> str:
    return STARTED if power.running else STOPPED


def rules_are_met(tracker: Tracker) -> bool:
    """Whether HA has no more moves to make, of the guest or its partners, as far as this login can see."""
    lists, sid = Lists(tracker.cluster), sid_of(tracker.guest)
    if not lists.visible or not any(sid in rule.members for rule in lists.rules.values()):
        return True
    related = lists.layout.related(sid)
    return not (any(lists.states.get(each) in _MOVING for each in related) or lists.layout.moves(related))


def has_started(tracker: Tracker) -> bool:
    """HA may move a guest as it starts it."""
    if not tracker.cluster.power(tracker.guest).ha:
        return True
    if not (is_at_rest(tracker) and tracker.cluster.power(tracker.guest).running and rules_are_met(tracker)):
        return False
    tracker.cluster.forget()  # it may have left since its status was read
    return is_at_rest(tracker)


def await_arrival(tracker: Tracker) -> None:
    """Of a guest that HA may be moving already, for a partner or for a run that was cut."""
    tracker.wait_for(_Arrival())


class _Arrival(AwaitedOperation):
    def is_reached(self, tracker: Tracker) -> bool:
        return tracker.cluster.power(tracker.guest).ha_state not in _MOVING


def await_stopped(tracker: Tracker) -> None:
    """Until the manager has seen a guest stopped, it counts it as on its node, and moves its partners for it."""
    tracker.wait_for(_SeenStopped())


class _SeenStopped(AwaitedOperation):
    slow = True

    def is_reached(self, tracker: Tracker) -> bool:
        power = tracker.cluster.power(tracker.guest)
        return power.running or not power.ha or power.ha_state not in ("", "queued", "request_stop")


def await_migration(tracker: Tracker, migration: AwaitedOperation, node: str) -> None:
    began = time.monotonic()
    watch = _Migration(migration, node)
    tracker.wait_for(watch)
    power = tracker.cluster.power(tracker.guest)
    if not (power.ha and power.running) or Lists(tracker.cluster).visible:
        return
    # Without the rules, only watching tells whether HA takes it back. It has needed a round at least to get it here.
    wait = tracker.cluster.client.waiter.wait(seconds=min(time.monotonic() - began, _ROUND))
    while wait.pause("watching whether HA leaves the guest there"):
        if not tracker.has_reached(watch):
            tracker.wait_for(watch)


@dataclass(frozen=True)
class _Migration(AwaitedOperation):
    """A migration that fails under HA, or is undone, shows only as a guest that comes to rest on another node."""

    migration: AwaitedOperation
    node: str
    seen: set[str] = field(default_factory=set)

    def is_reached(self, tracker: Tracker) -> bool:
        guest, power = tracker.guest, tracker.cluster.power(tracker.guest)
        if not power.ha:
            return self.migration.is_reached(tracker)
        if guest.node == self.node:
            self.seen.add("arrived")
        if power.ha_state in _MOVING:
            self.seen.add("moving")
        if not is_at_rest(tracker):
            return False
        if guest.node != self.node and self.seen:
            raise Failure(
                f"HA has taken the guest back to {guest.node}. Look at its HA rules or group, and at failback."
                if "arrived" in self.seen
                else f"HA has tried, but the guest is on {guest.node} again. Look at the migration in its task history."
            )
        return self.migration.is_reached(tracker) and rules_are_met(tracker)
