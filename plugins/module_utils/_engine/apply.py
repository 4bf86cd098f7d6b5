"""Carries a plan out: one request, a fresh read, a new plan, until nothing is left.

That one loop supplies each write's digest, takes in concurrent edits, and verifies the result.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Callable

from .._api.errors import PASSING, ApiError, Missing, Stale, Unsure
from .._api.guests import stuck_lock
from .._api.tasks import carry_out
from .._api.waiting import RETRY
from .._aspects.common.take_back import take_back
from .._model.errors import Failure
from .._model.guest import Guest
from .._model.wish import Wish
from .advice import explained
from .cluster import Cluster
from .making import make_guest
from .plan import Change, Plan, Step
from .tracking import Tracker

_FRUITLESS_TRIES = 5  # of a request that is called stale although the guest reads the same each time


class Applier:
    def __init__(self, cluster: Cluster, wish: Wish, guest: Guest, planner: Callable[[Guest], Plan]) -> None:
        self.done: list[Step] = []
        self.warnings: list[str] = []
        self.later_changes: list[Change] = []  # what concurrent edits added to the work
        self._cluster, self._client = cluster, cluster.client
        self._span = wish.origin.vmid_range if wish.origin else None
        self._planner = planner
        self._tracker = Tracker(cluster, guest, wish.setting(guest.type.name_key))
        self._wait = self._client.waiter.wait(RETRY)  # for the next step to get through
        self._stale_answers: Counter[tuple[str, str]] = Counter()

    @property
    def guest(self) -> Guest | None:
        return None if self._tracker.gone else self._tracker.guest

    def converge(self, plan: Plan) -> None:
        self._tracker.may_go = plan.guest is None
        destroyed = plan.destroyed
        while plan.steps:
            step, *followers = plan.next_steps()
            outcome = self._attempt(step)
            for follower in followers if outcome is not False else ():
                while self._is_due(follower) and not self._attempt(follower.on(self._tracker.guest.node)):
                    pass
            plan = self._cluster.following(self._plan_again, self._tracker.reread)
            self.later_changes += () if outcome else plan.changes
            if plan.steps and plan.steps[0] in self.done:
                raise Failure(_unsettled(plan, self._tracker.guest))
        for drive in self.guest.drives() if self.guest else ():
            if drive.unused and drive.volume in destroyed:  # its slot is empty, so no new plan would notice
                raise Failure(
                    f"{drive.volume} was to be destroyed, but is still there as {drive.slot}. "
                    f"To destroy it, declare {drive.slot}: {{state: absent, volume: {drive.volume}}}."
                )

    def _plan_again(self) -> Plan:
        return self._planner(self.guest) if self.guest else Plan(None)

    def _is_due(self, follower: Step) -> bool:
        guest, expected = self.guest, (follower.follows or {}).items()
        return guest is not None and all(guest.type.field(k).same(text, guest.values.get(k)) for k, text in expected)

    def _attempt(self, step: Step) -> bool | None:
        """Whether the step was carried out; None if it may have been, but no longer can be. Reads the guest anew."""
        with self._failing(f"could not {step.says}", step):
            outcome = self._make(step) if step.makes_guest else self._write(step)
            if not outcome:
                self._cluster.forget()
                self._tracker.reread()
                return outcome
        self.done.append(step)
        if not step.makes_guest:
            with self._failing(f"could not verify the request to {step.says}", step):
                self._tracker.await_goal(step.goal)
        self._wait = self._client.waiter.wait(RETRY)
        return True

    def _make(self, step: Step) -> bool:
        self._cluster.has_written = True
        try:
            self._tracker.guest = make_guest(self._cluster, step, self._tracker.guest, self._span, self.warnings)
        except Missing as error:  # the source has left its node
            if not self._may_try_again(step, error, ""):
                raise
            return False
        return True

    def _write(self, step: Step) -> bool | None:
        guest = self._tracker.guest
        if guest.lock and guest.lock != "suspended":
            if not self._wait.pause(f"waiting to {step.says}: it is locked ({guest.lock})"):
                raise stuck_lock(guest.type, guest.vmid, guest.lock, self._wait.seconds)
            return False
        self._cluster.has_written = True
        try:
            return self._send(step)
        except PASSING as error:
            if not self._may_try_again(step, error, guest.digest):
                raise
            return False
        except ApiError:
            self._take_back(step, guest)
            raise

    def _send(self, step: Step) -> bool | None:
        """Sends again where a new plan would not be safe.

        After a lost reply the same digest goes out again, so that at most one of the two requests takes effect.
        And only this step knows that a shutdown is half of a restart.
        """
        params = {**step.params, **({"digest": self._tracker.guest.digest} if step.guarded else {})}
        power = step.goal if step.goal and step.goal.running is not None and step.goal.node is None else None
        unanswered = False
        while True:
            try:
                self.warnings += carry_out(self._client, step.method, step.path, params, step.says, step.grace)
                return True
            except PASSING as error:
                unanswered = step.guarded and (unanswered or isinstance(error, Unsure))
                if unanswered and isinstance(error, Stale):
                    return None
                again = unanswered or (power and not isinstance(error, Missing))
                if not again or not self._pause(step, error):
                    raise
            if power and self._tracker.reached(power):
                return True

    def _may_try_again(self, step: Step, error: ApiError, digest: str) -> bool:
        self._stale_answers[step.says, digest] += isinstance(error, Stale)
        return self._stale_answers[step.says, digest] <= _FRUITLESS_TRIES and self._pause(step, error)

    def _pause(self, step: Step, error: ApiError) -> bool:
        return self._wait.pause(f"waiting to {step.says}: {error}")

    def _take_back(self, step: Step, before: Guest) -> None:
        try:
            if step.keys:
                take_back(self._client, step, before, self._tracker.reread)
        except Failure as error:
            self.warnings.append(f"a failed write may have left pending entries on {before}; taking them back: {error}")

    @contextmanager
    def _failing(self, lead: str, step: Step) -> Iterator[None]:
        try:
            yield
        except ApiError as error:
            raise Failure(f"{lead}. {explained(error, step, self._wait.seconds)}") from None
        except Failure as error:
            raise Failure(f"{lead}: {error}") from None


def _unsettled(plan: Plan, guest: Guest) -> str:
    step = plan.steps[0]
    keys = {*step.keys, step.params.get("disk"), step.params.get("volume")}
    own = [change for change in plan.changes if change.key.partition(".")[0] in keys] or plan.changes
    left = [f"{change.key} is {change.before or 'unset'}, wanted {change.after or 'unset'}" for change in own]
    left = left or [f"{key} is still pending" for key in guest.waiting]
    if any(change.after == "restarted" for change in own):
        left = [f"{key} is still pending after a restart" for key in guest.waiting]
    return (
        f"Proxmox accepted the request to {step.says}, but reading the guest back shows: {'; '.join(left)}. "
        "Look for something else that edits the guest, or declare the value as Proxmox keeps it."
    )
