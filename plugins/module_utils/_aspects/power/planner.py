"""Plans power and the end of a guest's life."""

from __future__ import annotations

from dataclasses import replace

from ..._engine.draft import Draft
from ..._engine.plan import Goal, Step
from ..._model.changes import DESTROYED
from ..._model.errors import Refusal
from ..._model.guest_types import VM
from ..._model.values import truth
from ..._model.wish import State

_USUAL_SHUTDOWN = 180
_KILL_TIME = 60  # after its time-out, a forced shutdown still has to end the guest


def plan_stop(draft: Draft, state: State) -> None:
    """The part of a state that comes before any other work."""
    if state.name in ("stopped", "template") and not draft.guest.template and draft.running:
        _shut_down(draft, state)
        draft.announce("power", "running", "stopped")


def plan_state(draft: Draft, state: State) -> None:
    plan_stop(draft, state)
    guest = draft.guest
    if state.name == "template" and not guest.template:
        _make_template(draft)
    elif state.name == "started" and guest.template:
        raise Refusal("is a template, which cannot be started. Clone it instead.")
    elif state.name == "started" and not draft.running:
        _start(draft)
        draft.announce("power", "stopped", "running")
    elif state.name == "started" and draft.power.paused:
        draft.add(Step("resume it", "POST", f"{guest.path}/status/resume"))
        draft.become(power=replace(draft.power, paused=False))
        draft.announce("power", "paused", "running")
    if state.applies_pending and draft.guest.waiting and draft.running:
        # Not Proxmox's reboot: that hides a VM's failed start, and kills a container that is slow to stop.
        _shut_down(draft, state)
        _start(draft, after_shutdown=True)
        draft.announce("power", "running", "restarted")
    if state.wait_for_ip:
        _require_addresses(draft)


def plan_absent(draft: Draft, state: State) -> None:
    guest = draft.guest
    if guest.protected:
        raise Refusal("is protected, so it is not destroyed. Apply protection: false in a run of its own first.")
    if not state.purge and draft.power.ha:
        raise Refusal("is managed by HA. To take it out of HA and destroy it, set purge: true.")
    if not state.purge and draft.facts.replicated(guest):
        raise Refusal("has a replication job. To remove that and destroy it, set purge: true.")
    if draft.running:
        draft.add(_shutdown_step(draft, state))
    params = {"purge": 1} if state.purge else {}
    draft.add(Step("destroy it", "DELETE", guest.path, params, goal=Goal(gone=True)), wakes=True)
    draft.announce("guest", f"{guest} on {guest.node}", DESTROYED)
    for drive in guest.all_drives():
        if drive.owned_by(guest.vmid):
            draft.announce(drive.slot, str(drive), DESTROYED)


def shutdown_seconds(draft: Draft, state: State) -> int:
    own = draft.guest.parts("startup").get("down", "0")
    return state.shutdown_timeout or min(max(_USUAL_SHUTDOWN, int(own)), state.longest_wait)


def _shutdown_step(draft: Draft, state: State) -> Step:
    if draft.power.paused and not state.force_stop:
        raise Refusal("is paused, so it cannot shut down. Resume it with state: started, or set force_stop: true.")
    seconds = shutdown_seconds(draft, state)
    params = {"timeout": seconds, **({"forceStop": 1} if state.force_stop else {})}
    path = f"{draft.guest.path}/status/shutdown"
    return Step("shut it down", "POST", path, params, goal=Goal(running=False), grace=seconds + _KILL_TIME)


def _shut_down(draft: Draft, state: State) -> None:
    draft.add(_shutdown_step(draft, state))
    draft.become(power=replace(draft.power, running=False, paused=False), stale=())
    if draft.guest.type is VM:
        # On its own, guest_state cannot name a volume, and a removal that waits for a restart is why it is called.
        draft.apply_pending("shut it down", guard=draft.intent.whole)


def _start(draft: Draft, after_shutdown: bool = False) -> None:
    guest = draft.guest
    follows: dict[str, str | None] | None = {} if after_shutdown else None
    step = Step("start it", "POST", f"{guest.path}/status/start", goal=Goal(running=True), follows=follows)
    draft.add(step, wakes=True)
    draft.become(power=replace(draft.power, running=True), stale=())
    if guest.lock == "suspended":
        draft.become(config={key: text for key, text in guest.config.items() if key not in ("lock", "vmstate")})
    else:
        draft.apply_pending("start it")


def _make_template(draft: Draft) -> None:
    guest = draft.guest
    if draft.snapshots:
        raise Refusal("has snapshots, and Proxmox makes no template of such a guest. Delete them first.")
    for drive in guest.drives() if guest.type is not VM else ():
        storage = draft.facts.storages(guest.node).get(drive.storage or "")
        if not drive.unused and (not drive.storage or (storage and storage.type == "lvm")):
            raise Refusal(
                f"{drive.slot}: a container template can have no host path and no volume on thick LVM. "
                "Remove it, or move it to another storage."
            )
    if guest.waiting:
        raise Refusal(f"has pending changes of {', '.join(guest.waiting)}, which a template would keep. Start it once.")
    draft.add(Step("make it a template", "POST", f"{guest.path}/template", goal=Goal(template=True)))
    draft.become(config={**guest.config, "template": "1"})
    draft.announce("template", None, "true")


def _require_addresses(draft: Draft) -> None:
    if not draft.running:
        raise Refusal("wait_for_ip: the guest is stopped. Set state: started.")
    guest = draft.guest
    if guest.type is VM and not truth(guest.parts("agent", in_force=True).get("enabled")):
        advice = "Set restart: if_pending." if "agent" in guest.pending else "Set agent: true in its config."
        raise Refusal(f"wait_for_ip: a VM reports its addresses through the guest agent, which is off. {advice}")
