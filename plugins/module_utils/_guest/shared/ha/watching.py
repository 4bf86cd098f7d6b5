"""Waiting for the HA manager. Proxmox's task only files a request, which is carried out later or not at all."""

from __future__ import annotations

import time
from dataclasses import dataclass, field

from ...._api.errors import ApiError
from ...._api.waiting import Wait
from ...._model.errors import Failure, NotApplied
from ...._model.guest import Guest
from ...._model.power import Power
from ...cluster import Cluster
from ...operation import AwaitedOperation
from ...tracking import Tracker
from .lists import ERROR, FROZEN, STARTED, STOPPED, HaLists, sid_of

_MOVING = ("migrate", "relocate", "request_start_balance")
_ROUND_SECONDS = 20  # the manager looks at every resource at least once in this time
_IDLE_SECONDS = 2 * _ROUND_SECONDS  # a request on which the manager stays idle this long was dropped


def error_advice(guest: Guest) -> str:
    """Return the message for a guest in HA's state `error`, with the command that clears it."""
    return (
        "HA has put it into the state error, in which it is neither started, stopped nor migrated. Fix what failed "
        f"(see its task history), clear the error with: ha-manager set {sid_of(guest)} --state disabled, and run again."
    )


def is_at_rest(tracker: Tracker) -> bool:
    """Return whether the manager has finished with the guest, or does not manage it.

    Until then it would lose a start, or refuse a destroy. Raise Failure if the guest is in the state `error`.
    """
    power = tracker.cluster.power(tracker.guest)
    if power.ha_state == ERROR:
        raise Failure(error_advice(tracker.guest))
    return not power.ha or power.ha_state == _resting_state(power)


def _resting_state(power: Power) -> str:
    return STARTED if power.running else STOPPED


def is_known_to_manager(tracker: Tracker) -> bool:
    """Return whether the manager has finished with a new or changed resource, or is disarmed."""
    return HaLists(tracker.cluster).disarmed != "" or is_at_rest(tracker)


def is_released_by_manager(tracker: Tracker) -> bool:
    """Return whether the manager has dropped the resource, or is disarmed. Until then it would restart the guest."""
    lists = HaLists(tracker.cluster)
    return lists.disarmed != "" or sid_of(tracker.guest) not in lists.states


def rules_are_met(tracker: Tracker) -> bool:
    """Return whether HA has finished moving the guest and its partners, as far as this login can see."""
    lists, sid = HaLists(tracker.cluster), sid_of(tracker.guest)
    if not lists.visible:
        return True
    related = lists.layout.related(sid)
    return not (any(lists.states.get(each) in _MOVING for each in related) or lists.layout.moves(related))


def has_started(tracker: Tracker) -> bool:
    """Return whether HA has started the guest and finished any move that goes with that. True outside HA."""
    if not tracker.cluster.power(tracker.guest).ha:
        return True
    if not (is_at_rest(tracker) and tracker.cluster.power(tracker.guest).running and rules_are_met(tracker)):
        return False
    tracker.cluster.forget()  # it may have left since its status was read
    return is_at_rest(tracker)


def await_arrival(tracker: Tracker) -> None:
    """Wait until HA is no longer moving the guest, as it may be for a partner or after an interrupted run."""
    tracker.wait_for(_Arrival())


class _Arrival(AwaitedOperation):
    def is_reached(self, tracker: Tracker) -> bool:
        return tracker.cluster.power(tracker.guest).ha_state not in _MOVING


def await_rest(cluster: Cluster, guest: Guest) -> None:
    """Wait until the manager knows the resource and has finished with it. Raise Failure on a time-out.

    Until then it drops a stop or a migration. It also counts a stopped guest as running on its node, and would move
    partners because of it.
    """
    wait = cluster.client.waiter.wait()
    while (power := cluster.power(guest)).ha and power.ha_state not in (STARTED, STOPPED, ERROR, FROZEN):
        if HaLists(cluster).disarmed:
            return
        if not wait.pause("waiting for HA to take the guest up"):
            state = power.ha_state or "queued"
            raise Failure(f"after {wait.seconds:g} s its HA state is still {state}. Look at: ha-manager status")
        cluster.forget()


def await_request(tracker: Tracker, watch: AwaitedOperation, call: AwaitedOperation) -> None:
    """Wait until `watch` is reached. Raise NotApplied if that fails and `call` has had no effect."""
    try:
        tracker.wait_for(_Request(watch, call))
    except Failure as error:
        if isinstance(error, ApiError) or call.is_reached(tracker):
            raise
        raise NotApplied(str(error)) from None


class _Request(AwaitedOperation):
    """A wait that fails if the manager stays idle for too long, since it drops requests silently."""

    def __init__(self, watch: AwaitedOperation, call: AwaitedOperation) -> None:
        self._watch, self._call = watch, call
        self._idle_wait: Wait | None = None

    def is_reached(self, tracker: Tracker) -> bool:
        if self._watch.is_reached(tracker):
            return True
        power = tracker.cluster.power(tracker.guest)
        is_idle = power.ha and power.ha_state in ("", FROZEN, _resting_state(power))
        if not is_idle or self._call.is_reached(tracker):
            self._idle_wait = None
        elif self._idle_wait is None:
            self._idle_wait = tracker.cluster.client.waiter.wait(seconds=_IDLE_SECONDS)
        elif not self._idle_wait.pause("waiting for HA to act on the request"):
            raise Failure(
                f"HA has dropped the request: after {_IDLE_SECONDS} s it shows no sign of work, and the guest is "
                f"{power.state} on {tracker.guest.node}. See whether HA is disarmed or a node is in maintenance "
                "(ha-manager status), and run again."
            )
        return False


def await_migration(tracker: Tracker, migration: AwaitedOperation, node: str) -> None:
    """Wait until the guest has arrived on `node`. Raise Failure if HA fails to move it, or moves it back."""
    began = time.monotonic()
    watch = _Migration(migration, node)
    await_request(tracker, watch, migration)
    power = tracker.cluster.power(tracker.guest)
    if not (power.ha and power.running) or HaLists(tracker.cluster).visible:
        return
    # This login cannot read the rules, so watch whether HA moves the guest back. The migration took a round or more.
    wait = tracker.cluster.client.waiter.wait(seconds=min(time.monotonic() - began, _ROUND_SECONDS))
    while wait.pause("watching whether HA leaves the guest there"):
        if not tracker.has_reached(watch):
            tracker.wait_for(watch)


@dataclass(frozen=True)
class _Migration(AwaitedOperation):
    """A wait for a migration. Under HA, a failed or undone one shows only as a guest at rest on another node."""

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
