"""What only a running VM can do: reset, pause, hibernate and resume (vm-power.txt; QemuServer/RunState.pm)."""

from __future__ import annotations

import time
from dataclasses import replace

from ..call import Call
from ..errors import ApiError
from ..guest import Guest, family
from ..router import VM, route
from ..schema import formats
from ..schema.fields import BOOL, each
from ..tasks import Task
from . import power, vm_state

SUSPEND = {**each("skiplock todisk", BOOL), "statestorage": replace(formats.STORAGE, requires="todisk")}


def _running_vm(call: Call) -> Guest:
    if not (guest := call.guest_process()):
        raise ApiError(f"VM {call.vmid} not running")
    return guest


@route("POST", f"{VM}/status/reset", {"skiplock": BOOL}, power.MAY_SWITCH)
def reset(call: Call) -> str:
    """The process stays, so nothing pending is applied."""
    call.root_only("skiplock")
    _running_vm(call)
    return call.start_locked_task("qmreset", lambda task: call.unlocked_guest())


def _suspendable(call: Call) -> Guest:
    guest = _running_vm(call)
    if guest.config.values.get("lock") != "backup":
        call.unlocked_guest()
    elif call.flag("todisk"):
        raise ApiError("cannot suspend to disk during backup")
    return guest


@route("POST", f"{VM}/status/suspend", SUSPEND, power.MAY_SWITCH)
def suspend(call: Call) -> str:
    call.root_only("skiplock")
    guest = _running_vm(call)
    if call.flag("todisk"):
        return _hibernate(call, guest)

    def work(task: Task) -> None:
        _suspendable(call)
        guest.halted = guest.halted or "paused"

    return call.start_locked_task("qmpause", work)


def _hibernate(call: Call, guest: Guest) -> str:
    if guest.is_ha_managed:
        raise ApiError("Cannot suspend HA managed VM to disk")
    call.require_on_guest("VM.Config.Disk")
    if any(family(key) == "hostpci" for key in guest.config.values):
        raise ApiError(
            "cannot suspend VM to disk due to passed-through PCI device(s), which lack the"
            " possibility to save/restore their internal state"
        )
    storage = call.params.get("statestorage") or vm_state.default_storage(call, guest.config.values)
    call.require_space(storage)

    def work(task: Task) -> None:
        with call.guest_lock():
            vm_state.check_savable(_suspendable(call).config.values)
            state = vm_state.allocate(call, guest, time.strftime("suspend-%Y-%m-%d"), storage)
            for key, value in {**state, "lock": "suspending"}.items():
                guest.set(key, value)
        try:
            task.take_time()
        except ApiError:
            vm_state.discard(call, guest)  # the lock stays, on purpose
            raise
        guest.power_off()
        guest.set("lock", "suspended")

    return call.start_task("qmsuspend", work)


@route("POST", f"{VM}/status/resume", each("skiplock nocheck", BOOL), power.MAY_SWITCH)
def resume(call: Call) -> str:
    call.root_only("skiplock", "nocheck")
    guest = call.cluster.find(call.node, "qemu", call.vmid)
    if guest and guest.config.values.get("lock") == "suspended":
        return call.start_locked_task("qmresume", lambda task: power.boot(call, call.guest(), task))
    _running_vm(call)
    return call.start_locked_task("qmresume", lambda task: power.wake(call, call.guest()))
