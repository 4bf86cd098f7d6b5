"""Starting and stopping. A VM reports trouble in the task, a container mostly in the reply."""

from __future__ import annotations

import re
import time

from ..call import Call
from ..errors import ApiError
from ..guest import Guest, family
from ..router import CT, GUEST, VM, on_guest, route
from ..schema import formats
from ..schema.fields import BOOL, each, integer
from ..tasks import Task
from . import cloudinit, ct_pending, ha, vm_drives, vm_pending, vm_values

MAY_SWITCH = on_guest("VM.PowerMgmt")
TIMEOUT = {"timeout": integer(0)}
STOP = each("skiplock overrule-shutdown", BOOL)


def _task_type(call: Call, action: str) -> str:
    return ("qm" if call.kind == "qemu" else "vz") + action


def _apply_pending(call: Call, guest: Guest, task: Task) -> None:
    """A change that fails here is only logged, and stays pending."""
    if guest.kind == "qemu":
        errors = vm_pending.apply_all(call, guest)
    else:
        config = guest.config.copy()
        errors = ct_pending.apply(call, guest, config)
        guest.save(config)
    task.log.extend(text.strip() for text in errors.values())


def _prepare_vm(call: Call, guest: Guest, task: Task) -> None:
    values = guest.config.values
    cloudinit.rebuild(call, guest)
    if "memory" in vm_values.hotplug_features(values):
        if values.get("numa") != "1":
            raise ApiError("NUMA needs to be enabled for memory hotplug")
        if vm_values.memory_mib(values.get("memory")) < 1024:
            raise ApiError("minimum memory must be 1024MB")
    if values.get("bios") == "ovmf" and "efidisk0" not in values:
        task.warn("no efidisk configured! Using temporary efivars disk.")
    for slot, drive in vm_drives.drives_in(values).items():
        if ":" in drive["file"] and not drive["file"].startswith("/"):
            call.storages.volume(guest.node, drive["file"])
        if family(slot) == "scsi" and drive.get("iothread") == "1" and values.get("scsihw") != "virtio-scsi-single":
            task.warn("iothread is only valid with virtio disk or virtio-scsi-single controller, ignoring")


def boot(call: Call, guest: Guest, task: Task) -> None:
    if guest.is_template:
        raise ApiError(f"you can't start a {'vm' if guest.kind == 'qemu' else 'CT'} if it's a template")
    resumes = guest.config.values.get("lock") == "suspended"
    if not resumes and not call.flag("skiplock"):
        guest.check_unlocked()
    if guest.running:
        raise ApiError(f"{guest.noun} {guest.vmid} already running")
    if resumes:
        guest.set("lock", None)
    else:
        _apply_pending(call, guest, task)
    if guest.kind == "qemu":
        _prepare_vm(call, guest, task)
    guest.running, guest.started_at, guest.started_with = True, time.monotonic(), guest.typed_values()
    guest.starts += 1


def _halt(call: Call, guest: Guest, task: Task) -> None:
    """A container's pending changes wait for the start."""
    guest.running = guest.paused = False
    if guest.kind == "qemu":
        _apply_pending(call, guest, task)


def _shut_down(call: Call, guest: Guest, task: Task, force: bool) -> None:
    if guest.ignores_shutdown:
        down = re.search(r"down=(\d+)", guest.config.values.get("startup", "")) if guest.kind == "qemu" else None
        seconds = int(call.params.get("timeout", down[1] if down else 60))
        call.cluster.scheduler.sleep(seconds * call.cluster.switches.time_scale)
        if not force:
            raise ApiError(
                "VM quit/powerdown failed - got timeout" if guest.kind == "qemu" else "container did not stop"
            )
    _halt(call, guest, task)


def _check_container_runs(call: Call) -> None:
    if not call.guest().running and call.kind == "lxc":
        raise ApiError(f"CT {call.vmid} not running")


def start_now(call: Call) -> str:
    return call.start_locked_task(_task_type(call, "start"), lambda task: boot(call, call.guest(), task))


@route("POST", f"{VM}/status/start", {"skiplock": BOOL, **TIMEOUT}, MAY_SWITCH)
@route("POST", f"{CT}/status/start", each("skiplock debug", BOOL), MAY_SWITCH)
def start(call: Call) -> str:
    call.root_only("skiplock")
    guest = call.guest()
    if guest.running and guest.kind == "lxc":
        raise ApiError(f"CT {call.vmid} already running")
    if guest.is_ha_managed:
        return ha.request(call, "start", lambda manager: guest.running or start_now(manager), "started")
    return start_now(call)


def _stop_now(call: Call) -> str:
    def work(task: Task) -> None:
        if call.guest().running:
            _halt(call, call.unlocked_guest(), task)

    return call.start_locked_task(_task_type(call, "stop"), work)


@route("POST", f"{VM}/status/stop", {**STOP, **TIMEOUT, "keepActive": BOOL, "migratedfrom": formats.NODE}, MAY_SWITCH)
@route("POST", f"{CT}/status/stop", STOP, MAY_SWITCH)
def stop(call: Call) -> str:
    call.root_only("skiplock", "keepActive", "migratedfrom")
    _check_container_runs(call)
    if call.guest().is_ha_managed:
        if call.flag("overrule-shutdown"):
            raise ApiError("Not implemented for HA resources", 400)
        return ha.request(call, "stop", _stop_now, "stopped")
    if call.flag("overrule-shutdown"):
        for task in call.cluster.tasks.running():
            if (task.type, task.id) == (_task_type(call, "shutdown"), str(call.vmid)):
                call.cluster.tasks.signal(task)
    return _stop_now(call)


def _shutdown_now(call: Call, force: bool) -> str:
    def work(task: Task) -> None:
        if call.guest().running:
            _shut_down(call, call.unlocked_guest(), task, force)

    return call.start_locked_task(_task_type(call, "shutdown"), work)


@route("POST", f"{VM}/status/shutdown", {**each("forceStop keepActive skiplock", BOOL), **TIMEOUT}, MAY_SWITCH)
@route("POST", f"{CT}/status/shutdown", {"forceStop": BOOL, **TIMEOUT}, MAY_SWITCH)
def shutdown(call: Call) -> str:
    call.root_only("skiplock", "keepActive")
    _check_container_runs(call)
    guest = call.guest()
    if guest.paused and not call.flag("forceStop"):
        raise ApiError("VM is paused - cannot shutdown")
    if guest.is_ha_managed:
        return ha.request(call, "stop", lambda manager: _shutdown_now(manager, force=True), "stopped")
    return _stop_now(call) if guest.paused else _shutdown_now(call, call.flag("forceStop"))


@route("POST", f"{GUEST}/status/reboot", TIMEOUT, MAY_SWITCH)
def reboot(call: Call) -> str:
    """A VM's task ends after the shutdown; a task of root's then starts it."""
    if call.guest().paused:
        raise ApiError("VM is paused - cannot shutdown")
    if not call.guest().running:
        raise ApiError(f"VM {call.vmid} not running")

    def work(task: Task) -> None:
        guest = call.unlocked_guest()
        _shut_down(call, guest, task, force=guest.kind == "lxc")
        if guest.kind == "lxc":
            boot(call, guest, task)
        else:
            start_now(Call(call.cluster, call.cluster.access.identities["root"], call.where, {}))

    return call.start_locked_task(_task_type(call, "reboot"), work)


def _running_vm(call: Call) -> Guest:
    if not call.guest().running:
        raise ApiError(f"VM {call.vmid} not running")
    return call.guest()


@route("POST", f"{VM}/status/reset", {"skiplock": BOOL}, MAY_SWITCH)
def reset(call: Call) -> str:
    """The process stays, so nothing pending is applied."""
    _running_vm(call)
    return call.start_locked_task("qmreset", lambda task: None)


@route("POST", f"{VM}/status/suspend", {"todisk": BOOL}, MAY_SWITCH)
def suspend(call: Call) -> str:
    guest = _running_vm(call)

    def work(task: Task) -> None:
        guest.check_unlocked()
        guest.running = guest.paused = not call.flag("todisk")
        if call.flag("todisk"):
            guest.set("lock", "suspended")

    return call.start_locked_task("qmsuspend" if call.flag("todisk") else "qmpause", work)


@route("POST", f"{VM}/status/resume", guard=MAY_SWITCH)
def resume(call: Call) -> str:
    guest = _running_vm(call)

    def work(task: Task) -> None:
        guest.paused = False

    return call.start_locked_task("qmresume", work)
