"""Suspending HA for one guest, so that a power call reaches the guest directly, and resuming it afterwards.

The manager powers off a VM that is slow to shut down, gives up on such a container, and moves a guest that does not
start to another node. It does none of that to an `ignored` resource. A note on the guest lets a later run resume HA.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from ...._api.tasks import Request
from ...._model import notes
from ...._model.changes import Change
from ...._model.errors import Failure, Refusal
from ...._model.guest import Guest
from ...._model.power import STOPPED
from ...aftermath import Aftermath
from ...cluster import Cluster
from ...draft import Draft
from ...operation import AwaitedOperation, Effect
from ...tracking import Tracker
from ..noting import WriteNotes, add_note, description_write
from ..writing import add_write
from .lists import IGNORED, RESOURCES, STARTED, HaLists, listed_state, sid_of
from .view import RESOURCE, SUSPENDED, HaView, is_suspended, state_matching_power
from .watching import await_rest, is_known_to_manager, is_released_by_manager

PRIVILEGES = "Sys.Audit and Sys.Console on /, and VM.Config.Options on the guest"
_RESUMED = Change("ha", IGNORED, "managed")
_NOTING = "note that HA is suspended for it"


@dataclass(frozen=True)
class NoteSuspension(WriteNotes):
    """The write of the note that lets a later run resume HA."""


@dataclass(frozen=True)
class SuspendHa(AwaitedOperation):
    """The write that sets the resource to `ignored`. It is done once the manager has released the guest."""

    says = "suspend HA for it"
    slow = repeatable = True

    def request(self, guest: Guest) -> Request:
        return Request("PUT", f"{RESOURCES}/{sid_of(guest)}", {"state": IGNORED})

    def send(self, cluster: Cluster, guest: Guest, request: Request) -> list[str]:
        await_rest(cluster, guest)
        return super().send(cluster, guest, request)

    def predict(self, draft: Draft) -> Effect:
        power = draft.power
        called_off = (
            (Change("power", power.ha_transition, STOPPED),) if power.ha_transition and not power.running else ()
        )
        return Effect(replace(draft.guest, power=replace(power, ha=False, ha_state="")), announced=called_off)

    def is_reached(self, tracker: Tracker) -> bool:
        return is_released_by_manager(tracker) and not tracker.cluster.power(tracker.guest).ha


@dataclass(frozen=True)
class ResumeHa(AwaitedOperation):
    """The write that hands the guest back to HA.

    The plan lists it only if an earlier run suspended HA. Within one run, suspending and resuming cancel out.
    """

    says = "put it back under HA"
    slow = repeatable = True

    state: str
    is_listed: bool = field(compare=False)

    def request(self, guest: Guest) -> Request:
        return Request("PUT", f"{RESOURCES}/{sid_of(guest)}", {"state": self.state})

    def predict(self, draft: Draft) -> Effect:
        guest = replace(draft.guest, power=replace(draft.power, ha=HaView(draft).lists.disarmed != "ignore"))
        if guest.related.get(RESOURCE):
            guest = guest.with_related(RESOURCE, {**guest.related[RESOURCE], "state": self.state})
        return Effect(guest, announced=(_RESUMED,) if self.is_listed else (), passing=(_RESUMED,))

    def is_reached(self, tracker: Tracker) -> bool:
        """Return whether the manager has the resource in its new state, or the resource is gone."""
        settings = HaLists(tracker.cluster).resources.get(sid_of(tracker.guest))
        return settings is None or (settings["state"] == self.state and is_known_to_manager(tracker))


def may_suspend(draft: Draft) -> bool:
    """Return whether the login has the privileges to suspend HA.

    A login without VM.PowerMgmt counts as having them, since it only plans for another login.
    """
    cluster, guest = draft.cluster, draft.guest
    edits_ha = all(cluster.has_privilege("/", privilege) for privilege in ("Sys.Audit", "Sys.Console"))
    return (edits_ha and cluster.may(guest, "VM.Config.Options")) or not cluster.may(guest, "VM.PowerMgmt")


def suspend(draft: Draft) -> None:
    """Plan to suspend HA for the guest.

    If an interrupted run has only just asked for that, the manager may still hold the guest, so it is asked again.
    """
    add_note(draft, SUSPENDED, _NOTING, NoteSuspension)
    if draft.power.ha or not (_has_suspended(draft) or HaView(draft).lists.disarmed):
        draft.add(SuspendHa())


def suspend_if_bypassed(draft: Draft) -> None:
    """Plan the note if HA is disarmed in the mode `ignore`, so that the resource's state then follows the power.

    In that mode the guest reads as unmanaged and a power call does not tell HA, which would undo it once armed.
    """
    guest = draft.guest
    if draft.intent.is_new or not guest.exists or listed_state(draft.cluster, guest) in ("", IGNORED):
        return
    view = HaView(draft)
    if view.lists.visible and not (view.is_managed and view.lists.disarmed):
        return
    if not may_suspend(draft):
        raise Refusal(
            "HA is disarmed, and would undo this change of power once it is armed. Arm it first (on a node: ha-manager "
            f"crm-command arm-ha), or grant this login {PRIVILEGES}."
        )
    add_note(draft, SUSPENDED, _NOTING, NoteSuspension)


def resume(draft: Draft, is_own: bool = False) -> None:
    """Plan to resume HA for a guest that has the note, keeping its power as it is, and to remove the note.

    Pass `is_own` if this run wrote the note. Refuse if the login lacks the privileges.
    """
    if not is_suspended(draft.guest):
        return
    view = HaView(draft)
    is_resource = view.resource is not None if view.lists.visible else listed_state(draft.cluster, draft.guest)
    is_due = is_resource and not draft.power.ha
    if is_due and not may_suspend(draft):
        raise Refusal(
            f"an interrupted run has suspended HA for it. Grant this login {PRIVILEGES}, or run on a node: "
            f"{_command(draft.guest, state_matching_power(draft))}"
        )
    if is_due:
        is_listed = not (is_own or _has_suspended(draft) or view.lists.disarmed)
        draft.add(ResumeHa(state_matching_power(draft), is_listed))
    unnoted = description_write(notes.without_note(draft.guest.values.get("description"), SUSPENDED))
    add_write(draft, WriteNotes(unnoted, "remove the note on HA"), completes=() if is_due else None)


def resume_after_failure(aftermath: Aftermath) -> str:
    """Resume HA if this run has suspended it. Return what to add to the message, which is nothing if that worked."""
    if not (is_suspended(aftermath.last_seen) or aftermath.journal.has_any(NoteSuspension)):
        return ""
    try:
        aftermath.carry_out(lambda draft: resume(draft, is_own=True))
    except Failure as error:
        return (
            f"HA may still be suspended for the guest: {error} The next run resumes it. So does this on a node, for a "
            f"guest that is to run: {_command(aftermath.last_seen, STARTED)}"
        )
    return ""


def _has_suspended(draft: Draft) -> bool:
    return draft.past.has(SuspendHa()) or any(isinstance(step.operation, SuspendHa) for step in draft.steps)


def _command(guest: Guest, state: str) -> str:
    return f"ha-manager set {sid_of(guest)} --state {state}"
