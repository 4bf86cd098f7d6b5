"""Carries a plan out: one request, a fresh read, a new plan, until nothing is left.

That one loop supplies each write's digest, takes in concurrent edits, and verifies the result.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Callable

from .._api.errors import ApiError, Busy, Missing, Stale, Unsure
from .._api.guests import same_name, stuck_lock
from .._api.patience import RETRY
from .._api.tasks import carry_out
from .._model.errors import Failure
from .._model.guest import Guest
from .._model.sizes import show_size
from .._model.wish import Wish
from .._plan.plan import Change, Goal, Plan, Step
from .advice import explained
from .cluster import Cluster
from .making import make_guest
from .rollback import take_back

_SETTLE_SECONDS = 15  # for a state that the end of a task should have brought already
_FRUITLESS_TRIES = 5


class Applier:
    def __init__(self, cluster: Cluster, wish: Wish, guest: Guest, planner: Callable[[Guest], Plan]) -> None:
        self.guest: Guest | None = guest
        self.done: list[Step] = []
        self.warnings: list[str] = []
        self.later_changes: list[Change] = []  # what concurrent edits added to the work
        self._cluster, self._client = cluster, cluster.client
        self._wish = wish
        self._planner = planner
        renaming = wish.setting(guest.type.name_key)
        self._names = [name for name in (guest.name, renaming and renaming.text) if name]

    def converge(self, plan: Plan) -> None:
        wait = self._client.patience.wait(RETRY)
        refused: list[tuple[Step, str]] = []
        while plan.steps:
            step, *followers = plan.next_steps()
            digest, disturbed = self._current.digest, False
            try:
                try:
                    self._perform(step)
                    wait = self._client.patience.wait(RETRY)
                except (Busy, Stale, Unsure) as error:
                    refused += [(step, digest)] if isinstance(error, Stale) else []
                    if refused.count((step, digest)) > _FRUITLESS_TRIES or not wait.pause(
                        f"waiting to {step.says}: {error}"
                    ):
                        raise
                    self._cluster.forget()
                    self._reread(may_be_gone=bool(plan.guest is None))
                    followers, disturbed = [], True
                for step in followers:
                    self._follow_with(step)
            except ApiError as error:
                raise Failure(f"could not {step.says}. {explained(error, step, wait.seconds)}") from None
            except Failure as error:
                raise Failure(f"could not {step.says}: {error}") from None
            if self.guest is None:
                return
            plan = self._planner(self.guest)
            self.later_changes += plan.changes if disturbed else ()
            if plan.steps and plan.steps[0] in self.done:
                raise Failure(_unsettled(plan, self.guest))

    @property
    def _current(self) -> Guest:
        if self.guest is None:
            raise Failure("the guest is gone.")
        return self.guest

    def _perform(self, step: Step) -> None:
        guest = self._current
        if guest.lock and guest.lock != "suspended":
            raise Busy(f"{guest.type.name.upper()} is locked ({guest.lock})")
        self._cluster.has_written = True
        if step.makes_guest:
            span = self._wish.origin.vmid_range if self._wish.origin else None
            try:
                self.guest = make_guest(self._cluster, step, guest, span, self.warnings)
            except ApiError as error:  # it has had its own wait
                raise Failure(explained(error, step, self._client.patience.seconds)) from None
            self.done.append(step)
            return
        try:
            certain = self._send(step)
        except (Busy, Stale, Unsure):
            raise
        except ApiError:
            self._take_back(step, guest)
            raise
        self.done += [step] if certain else []
        self._await(step.goal if step.goal and (certain or not step.guarded) else Goal())

    def _send(self, step: Step) -> bool:
        """False if it is not known whether the step was carried out, but it no longer can be.

        After a lost reply the same digest is sent again, so that at most one of the two requests takes effect.
        """
        params = {**step.params, **({"digest": self._current.digest} if step.guarded else {})}
        switches_power = step.goal is not None and step.goal.running is not None and step.goal.node is None
        wait, unsure = self._client.patience.wait(RETRY), False
        while True:
            try:
                self.warnings += carry_out(self._client, step.method, step.path, params, step.says, step.grace)
                return True
            except (Busy, Stale, Unsure) as error:
                unsure = unsure or isinstance(error, Unsure)
                if unsure and step.guarded and isinstance(error, Stale):
                    return False
                repeatable = (unsure and step.guarded) or (switches_power and not isinstance(error, Missing))
                if not repeatable:
                    raise
                if not wait.pause(f"waiting to {step.says}: {error}"):
                    raise Failure(explained(error, step, wait.seconds)) from None
            if step.goal and switches_power and self._reached(step.goal):
                return True

    def _follow_with(self, step: Step) -> None:
        wait = self._client.patience.wait(RETRY)
        while all(self._has(key, text) for key, text in (step.follows or {}).items()):
            try:
                self._perform(step)
                if step in self.done[-1:]:
                    return
            except (Busy, Stale, Unsure) as error:
                if not wait.pause(f"waiting to {step.says}: {error}"):
                    raise
                self._reread()

    def _has(self, key: str, text: str | None) -> bool:
        return self._current.type.field(key).same(text, self._current.values.get(key))

    def _take_back(self, step: Step, before: Guest) -> None:
        def reread() -> Guest:
            self._reread()
            return self._current

        if step.keys:
            try:
                take_back(self._client, step, before, reread)
            except Failure as error:
                self.warnings.append(
                    f"a failed write may have left pending entries on {before}; taking them back: {error}"
                )

    def _await(self, goal: Goal) -> None:
        """The end of a task proves little: HA has only taken a request, and some calls return before they act."""
        if goal == Goal() or goal.volume_size:
            self._reread()
            self._verify_size(goal)
            return
        patience = self._client.patience
        slow = goal.template or self._wish.state.purge or (not goal.gone and self._was_ha())
        wait = patience.wait(seconds=None if slow else min(patience.seconds, _SETTLE_SECONDS))
        while not self._reached(goal):
            if not wait.pause("waiting for the guest to get there"):
                guest = self._current
                if guest.lock:
                    raise stuck_lock(guest.type, guest.vmid, guest.lock, wait.seconds)
                power = "running" if self._cluster.power(guest).running else "stopped"
                raise Failure(
                    f"Proxmox took the request, but after {wait.seconds:g} s the guest is {power} on {guest.node}. "
                    "Look at its task history and HA state, and run again."
                )

    def _was_ha(self) -> bool:
        try:
            return self._cluster.power(self._current).ha
        except Missing:  # it has just left this node
            return True

    def _reached(self, goal: Goal) -> bool:
        self._cluster.forget()
        self._reread(may_be_gone=goal.gone)
        guest = self.guest
        if guest is None or goal.gone:
            return guest is None
        if goal.node not in (None, guest.node) or (goal.node and guest.lock == "migrate"):
            return False
        if goal.running is None:
            return guest.template or not goal.template
        try:
            reached = self._cluster.power(guest).running == goal.running
        except Missing:
            return False
        if reached:
            self.guest = replace(guest, stale=guest.stale if goal.node else ())
            self._reread()  # pending entries were applied at some moment since the read above
        return reached

    def _verify_size(self, goal: Goal) -> None:
        if goal.volume_size:
            volume, wanted = goal.volume_size
            found = self._cluster.volume_size(self._current.node, volume)
            if found is not None and found < wanted:
                raise Failure(
                    f"Proxmox reported success, but {volume} has {show_size(found)}, not {show_size(wanted)}. "
                    "Look at the storage."
                )

    def _reread(self, may_be_gone: bool = False) -> None:
        old = self._current
        if not old.exists or old.vmid is None:
            return
        new = self._cluster.guests.by_vmid(old.vmid, old.type, old.node)
        renamed = new and new.name and self._names and not any(same_name(new.name, name) for name in self._names)
        if new and (new.type is not old.type or renamed):
            if not may_be_gone or not any(step.goal and step.goal.gone for step in self.done):
                raise Failure(f"vmid {old.vmid} is now {new}, which was left alone. Run again.")
            new = None  # its id has been used again already
        if new is None and not may_be_gone:
            raise Failure("someone has destroyed the guest meanwhile. Run again.")
        self.guest = new and replace(new, stale=old.stale)


def _unsettled(plan: Plan, guest: Guest) -> str:
    left = [f"{change.key} is {change.before or 'unset'}, wanted {change.after or 'unset'}" for change in plan.changes]
    left = left or [f"{key} is still pending" for key in guest.waiting]
    if any(change.after == "restarted" for change in plan.changes):
        left = [f"{key} is still pending after a restart" for key in guest.waiting]
    return (
        f"Proxmox accepted the request to {plan.steps[0].says}, but reading the guest back shows: {'; '.join(left)}. "
        "Look for something else that edits the guest, or declare the value as Proxmox keeps it."
    )
