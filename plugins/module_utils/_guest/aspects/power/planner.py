"""Planning a guest's power, its conversion to a template, and its destruction."""

from __future__ import annotations

from ...._model.errors import Refusal
from ...._model.guest_types import VM, family
from ...._model.power import CRASHED, HIBERNATED, HIBERNATION_LOCK, IO_ERROR, PAUSED, RUNNING, STOPPED
from ...._model.seeds import seeds_of
from ...._model.values import truth
from ...draft import Draft
from ...shared.ha.switching import prepare_power_call
from ...shared.power.interrupted import (
    end_restart,
    is_half_rebuilt,
    is_left_stopped,
    is_owed_start,
    is_restart_under_way,
    note_restart,
)
from ...shared.power.operations import (
    DestroyGuest,
    Hibernate,
    MakeTemplate,
    Pause,
    Resume,
    ShutDown,
    ShutDownToDestroy,
    ShutDownToRestart,
    Start,
    StartAgain,
    StartDuringBackup,
)
from ...shared.power.spec import State
from .privileges import require_agent_access
from .startable import require_startable

_USUAL_SHUTDOWN = 180
_UP = ("started", "paused", "hibernated")
_DOWN = ("stopped", "template")


def plan_wake(draft: Draft) -> None:
    """Plan to wake a hibernated VM, which accepts no other call.

    It is woken even if it is to be stopped, as its file systems are still mounted.
    """
    if draft.guest.lock == HIBERNATION_LOCK and draft.spec(State).name not in ("present", "hibernated"):
        draft.add(prepare_power_call(draft, Start()))


def plan_stop(draft: Draft) -> None:
    """Plan a shutdown if the guest is declared stopped or a template, and runs or is about to."""
    if draft.spec(State).name in _DOWN and not draft.guest.template and (draft.running or draft.power.ha_transition):
        shut_down(draft, ShutDown)


def plan_state(draft: Draft) -> None:
    """Plan whatever is left to reach the declared state, including restarts.

    Refuse `wait_for_ip` and `wait_for_cloud_init` if the guest could not answer.
    """
    state = draft.spec(State)
    plan_wake(draft)
    plan_stop(draft)
    if state.name in _UP:
        _bring_up(draft, state)
    elif _is_restart_due(draft, state):
        _restart(draft)
    if state.finishes_restart:
        finish_restart(draft)
    if state.name == "template" and not draft.guest.template:
        _convert_to_template(draft)
    if state.name == "hibernated" and draft.power.state != HIBERNATED:
        _require_saveable(draft)
        draft.add(Hibernate())
    if state.wait_for_ip:
        _require_reachable(draft, "wait_for_ip", "its addresses")
    if state.wait_for_cloud_init:
        if draft.guest.type is not VM:
            raise Refusal("wait_for_cloud_init: a container has no cloud-init. Set it only for VMs.")
        _require_reachable(draft, "wait_for_cloud_init", "on cloud-init")


def finish_restart(draft: Draft) -> None:
    """Plan to start a guest that this or an earlier run has stopped for a restart, and to remove the note."""
    guest, is_under_way = draft.guest, is_restart_under_way(draft)
    may_start = draft.spec(State).name not in _DOWN and not guest.template
    if may_start and (is_under_way or is_left_stopped(guest)) and draft.power.state == STOPPED:
        if is_half_rebuilt(guest):
            return
        if is_under_way or is_owed_start(draft.cluster, guest):
            _start(draft)
    if not draft.declaration.audit:
        end_restart(draft)


def plan_destroy(draft: Draft) -> None:
    """Plan to shut the guest down and destroy it. Refuse if it is protected, or replicated without `purge`."""
    guest, state = draft.guest, draft.spec(State)
    if guest.protected:
        raise Refusal(
            "is protected, so it is not destroyed. Apply protection: false in a run of its own first, or turn its "
            "protection off in Proxmox."
        )
    if not state.purge and draft.cluster.replication_jobs(guest):
        raise Refusal("has a replication job. To remove that and destroy it, set purge: true.")
    if draft.running:
        shut_down(draft, ShutDownToDestroy)
    draft.add(DestroyGuest(state.purge))


def shutdown_seconds(draft: Draft) -> int:
    """Return how long a shutdown may take.

    This is `shutdown_timeout` if given. Otherwise it is the guest's `startup.down`, at least 180 s and at most
    `wait_timeout`.
    """
    state, own = draft.spec(State), draft.guest.parts("startup").get("down", "0")
    return state.shutdown_timeout or min(max(_USUAL_SHUTDOWN, int(own)), state.longest_wait)


def _bring_up(draft: Draft, state: State) -> None:
    if draft.guest.template:
        raise Refusal("is a template, which cannot be started. Clone it instead.")
    if state.name != "started" and draft.guest.type is not VM:
        raise Refusal(f"state: only a VM can be {state.name}. Use started or stopped.")
    found = draft.power.state
    if found in CRASHED:
        raise Refusal(f"has crashed ({found}), and cannot continue. Apply state: stopped with force_stop: true first.")
    if (state.name, found) == ("hibernated", HIBERNATED):
        return
    if not draft.running or draft.power.ha_transition:
        _start(draft)
    restarts = _is_restart_due(draft, state)
    if draft.power.halted and (state.name == "started" or restarts or found == IO_ERROR):
        draft.add(Resume())
    if restarts:
        _restart(draft)
    if state.name == "paused" and draft.power.state != PAUSED:
        draft.add(Pause())


def _start(draft: Draft) -> None:
    wakes = draft.power.state == HIBERNATED
    draft.add(prepare_power_call(draft, _start_operation(draft)))
    if not wakes:
        require_startable(draft)


def _start_operation(draft: Draft) -> Start:
    if draft.power.only_for_backup:
        return StartDuringBackup()
    return StartAgain() if is_restart_under_way(draft) else Start()


def _is_restart_due(draft: Draft, state: State) -> bool:
    guest = draft.guest
    due = (state.restart != "never" and guest.waiting) or (state.restart == "always" and not guest.started)
    return bool(due and not guest.template and draft.running)


def _restart(draft: Draft) -> None:
    shut_down(draft, ShutDownToRestart)
    draft.add(prepare_power_call(draft, StartAgain()), completes=())
    require_startable(draft)


def shut_down(draft: Draft, kind: type[ShutDown]) -> None:
    """Plan a shutdown of that kind. Refuse a paused or halted guest unless `force_stop` is set."""
    force = draft.spec(State).force_stop
    if draft.power.halted and not force:
        found = "paused" if draft.power.state == PAUSED else f"halted ({draft.power.state})"
        raise Refusal(f"is {found}, so it cannot shut down. Resume it with state: started, or set force_stop: true.")
    if kind is ShutDownToRestart:
        note_restart(draft)
    draft.add(prepare_power_call(draft, kind(shutdown_seconds(draft), force)))


def _require_saveable(draft: Draft) -> None:
    if draft.power.ha:
        raise Refusal("state: Proxmox does not hibernate a VM under HA. Use stopped, or take it out of HA.")
    for key in draft.guest.config:
        if family(key) in ("hostpci", "virtiofs", "amd-sev", "intel-tdx"):
            raise Refusal(f"state: Proxmox cannot save the state of {key}, so it cannot hibernate. Use stopped.")


def _convert_to_template(draft: Draft) -> None:
    guest = draft.guest
    if draft.snapshots:
        raise Refusal("has snapshots, so Proxmox cannot convert it to a template. Delete them first.")
    if seeds_of(guest):
        raise Refusal(
            "has a seed of custom user-data, so all clones would get its name and addresses. Set user_data: absent "
            "first."
        )
    if guest.type is not VM:
        _require_template_volumes(draft)
    if guest.waiting:
        raise Refusal(f"has pending changes of {', '.join(guest.waiting)}, which a template would keep. Start it once.")
    draft.add(MakeTemplate())


def _require_template_volumes(draft: Draft) -> None:
    """Refuse a container with a mount point that a template cannot have."""
    guest = draft.guest
    for drive in guest.drives():
        storage = draft.cluster.storages(guest.node).get(drive.storage or "")
        if not drive.unused and (not drive.storage or (storage and storage.type == "lvm")):
            raise Refusal(
                f"{drive.slot}: a container template can have no host path and no volume on thick LVM. "
                "Remove it, or move it to another storage."
            )


def _require_reachable(draft: Draft, option: str, subject: str) -> None:
    """Refuse the waiting option if the guest will not be running, or its agent cannot be asked."""
    if draft.power.state != RUNNING:
        raise Refusal(f"{option}: the guest is {draft.power.state}. Set state: started.")
    guest = draft.guest
    if guest.type is VM and not truth(guest.parts("agent", in_force=True).get("enabled")):
        advice = "Set restart: if_pending." if "agent" in guest.pending else "Set agent: true in its config."
        raise Refusal(f"{option}: a VM reports {subject} through the guest agent, which is off. {advice}")
    if guest.type is VM and guest.exists and draft.steps and not draft.cluster.has_written:
        require_agent_access(draft.cluster, guest, option)
