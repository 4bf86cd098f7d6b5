"""Shutting down or starting a guest under HA: through the manager, or directly while HA is suspended."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ...._api.tasks import Request
from ...._model.errors import NotApplied, Refusal
from ...._model.guest import Guest
from ...._model.guest_types import CT, VM
from ...cluster import Cluster
from ...draft import Draft
from ...operation import AwaitedOperation, Effect
from ...tracking import Tracker
from ..power.interrupted import is_left_stopped
from ..power.operations import ShutDown, ShutDownToDestroy, ShutDownToRestart, Start, StartAgain
from ..power.spec import State
from ..snapshots.spec import Snapshots
from . import managed, watching
from .suspension import PRIVILEGES, may_suspend, resume, suspend, suspend_if_bypassed
from .view import is_suspended


def prepare_power_call(draft: Draft, call: ShutDown | Start) -> AwaitedOperation:
    """Plan what HA needs before a shutdown or start, and return the operation for the caller to add.

    The result is `call` itself, unless the call has to go through the manager.
    """
    if not (draft.power.ha or is_suspended(draft.guest)):
        changes_ha_state = not isinstance(call, (ShutDownToRestart, StartAgain, ShutDownToDestroy))
        if changes_ha_state:
            suspend_if_bypassed(draft)
        return call
    managed.require_responsive_ha(draft)
    if _needs_direct_call(draft, call) and may_suspend(draft):
        suspend(draft)
        return call
    resume(draft)
    if not draft.power.ha:
        return call
    _refuse_through_ha(draft, call)
    return _ThroughHa(call)


def prepare_rollback(draft: Draft, shutdown_seconds: int, resumes: bool) -> None:
    """Plan to keep HA from interfering with a rollback. Pass `resumes` if the snapshot has a VM's memory.

    Proxmox does not tell HA of a rollback. HA would start a guest that it stops, and power off one that it resumes.
    """
    is_up = draft.running or draft.power.ha_transition
    if not (is_up or resumes):
        return
    if not (draft.power.ha or is_suspended(draft.guest)):
        suspend_if_bypassed(draft)
    elif may_suspend(draft):
        managed.require_responsive_ha(draft)
        suspend(draft)
    elif is_up:
        draft.add(prepare_power_call(draft, ShutDown(shutdown_seconds, True)))


def _needs_direct_call(draft: Draft, call: ShutDown | Start) -> bool:
    """Return whether the manager would handle a slow shutdown or a failed start differently from the plan."""
    if draft.guest.lock and draft.guest.lock in call.passes_locks:  # the note could not be written
        return False
    if draft.spec(State).name == "hibernated":  # refused under HA, which a suspension would hide
        return False
    is_suspended_already = not draft.power.ha
    if isinstance(call, ShutDown):
        return is_suspended_already or draft.guest.type is CT or not call.force or isinstance(call, ShutDownToRestart)
    must_stay = not draft.running and (draft.spec(Snapshots).rolls_back or is_left_stopped(draft.guest))
    return (is_suspended_already or must_stay) and not managed.moves_on_start(draft, is_rebalanced=False)


def _refuse_through_ha(draft: Draft, call: ShutDown | Start) -> None:
    """Refuse a call that the manager would not carry out as declared, if this login cannot suspend HA."""
    if may_suspend(draft):
        return
    if isinstance(call, ShutDown) and draft.guest.type is VM and not call.force:
        raise Refusal(
            f"HA powers off a VM that has not shut down in {call.seconds} s. To agree, set force_stop: true. "
            f"To have HA suspended for the shutdown, grant this login {PRIVILEGES}."
        )
    if isinstance(call, Start) and draft.spec(Snapshots).rolls_back and not draft.past.done and not draft.intent.is_new:
        raise Refusal(
            "safeguard: after a failed start, HA moves the guest and gives it up, so it could not go back. "
            f"Set safeguard: true, or grant this login {PRIVILEGES}."
        )


@dataclass(frozen=True)
class _ThroughHa(AwaitedOperation):
    """A power call that only files a request with the manager, and then waits for the manager to act."""

    repeatable = True

    call: ShutDown | Start

    @property
    def says(self) -> str:
        return self.call.says

    @property
    def passes_locks(self) -> tuple[str, ...]:  # type: ignore[override]
        return self.call.passes_locks

    def request(self, guest: Guest) -> Request:
        return self.call.request(guest)

    def send(self, cluster: Cluster, guest: Guest, request: Request) -> list[str]:
        watching.await_rest(cluster, guest)
        return super().send(cluster, guest, request)

    def predict(self, draft: Draft) -> Effect:
        effect = self.call.predict(draft)
        # If the power is already right, the change is that HA was about to alter it.
        announced = (
            replace(c, before=draft.power.ha_transition) if c.before == c.after else c for c in effect.announced
        )
        effect = replace(effect, announced=tuple(announced))
        return effect if isinstance(self.call, ShutDown) else managed.starting(draft, effect)

    def is_reached(self, tracker: Tracker) -> bool:
        is_settled = watching.is_at_rest if isinstance(self.call, ShutDown) else watching.has_started
        return (tracker.gone or is_settled(tracker)) and self.call.is_reached(tracker)

    def confirm(self, tracker: Tracker) -> None:
        try:
            watching.await_request(tracker, self, self.call)
        except NotApplied as error:
            if isinstance(self.call, ShutDown) and self.call.force and tracker.guest.type is CT:
                raise NotApplied(
                    f"{error} HA powers no container off. To do so, this login needs {PRIVILEGES}."
                ) from None
            raise
