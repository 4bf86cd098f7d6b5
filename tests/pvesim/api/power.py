"""Starting and stopping. A VM reports trouble in the task, a container mostly in the reply."""

from __future__ import annotations

import re
from dataclasses import replace

from ..call import Call
from ..errors import ApiError, bad_parameters
from ..guest import Guest, family, slots_in
from ..router import CT, GUEST, VM, on_guest, route
from ..schema import formats
from ..schema.fields import BOOL, each, integer
from ..storage import is_volume_id
from ..tasks import Task
from . import cloudinit, ct_pending, ha, hardware, vm_drives, vm_pending, vm_state, vm_values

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
            call.storages.activate(guest.node, drive["file"])
        if family(slot) == "scsi" and drive.get("iothread") == "1" and values.get("scsihw") != "virtio-scsi-single":
            task.warn("iothread is only valid with virtio disk or virtio-scsi-single controller, ignoring")


def _prepare_container(call: Call, guest: Guest) -> None:
    """API2/LXC/Status.pm: vm_start."""
    for key, volid in slots_in(guest.config.values).items():
        if guest.config.is_on("unprivileged") and guest.parse(key, guest.config.values[key]).get("quota") == "1":
            raise ApiError("Quotas are not supported by unprivileged containers.")
        if is_volume_id(volid):
            call.storages.activate(guest.node, volid)


def boot(call: Call, guest: Guest, task: Task) -> None:
    """QemuServer.pm: vm_start and vm_start_nolock; LXC.pm: vm_start."""
    if guest.is_template:
        raise ApiError(f"you can't start a {'vm' if guest.kind == 'qemu' else 'CT'} if it's a template")
    lock = guest.config.values.get("lock")
    if lock == "backup" and guest.running and guest.kind == "qemu":
        return wake(call, guest)
    if lock not in ("suspended", "mounted") and not call.flag("skiplock"):
        guest.check_unlocked()
    if guest.running:
        raise ApiError(f"{guest.noun} {guest.vmid} already running")
    resumes = lock == "suspended" or "vmstate" in guest.config.values
    if not resumes:
        _apply_pending(call, guest, task)
    hardware.check_start(call, guest)
    if guest.kind == "qemu":
        _prepare_vm(call, guest, task)
    else:
        _prepare_container(call, guest)
    if resumes:
        vm_state.discard(call, guest)
        guest.set("lock", None)
    return guest.power_on()


def wake(call: Call, guest: Guest) -> None:
    """QemuServer/RunState.pm: vm_resume."""
    if not guest.running:
        raise ApiError(f"VM {guest.vmid} not running")
    if guest.is_template:
        raise ApiError(f"VM {guest.vmid} is a template and cannot be resumed!")
    if guest.qmpstatus == "running":
        return
    if guest.config.values.get("lock") != "backup":
        call.unlocked_guest()
    if guest.halted == "prelaunch":
        guest.power_on()
    elif guest.halted:
        guest.run()
    else:
        guest.asleep = False


def halt(call: Call, guest: Guest, task: Task) -> None:
    """Stopping applies what is pending (vm-running.txt, ct-running.txt)."""
    guest.power_off()
    _apply_pending(call, guest, task)


def shut_down(call: Call, guest: Guest, task: Task, force: bool, patience: int = 60) -> None:
    """QemuServer.pm: _do_vm_stop; LXC.pm: vm_stop."""
    if guest.ignores_shutdown or guest.halted:
        down = re.search(r"down=(\d+)", guest.config.values.get("startup", "")) if guest.kind == "qemu" else None
        seconds = int(call.params.get("timeout", down[1] if down else patience))
        call.cluster.scheduler.sleep(seconds * call.cluster.switches.time_scale)
        if not force:
            raise ApiError(
                "VM quit/powerdown failed - got timeout" if guest.kind == "qemu" else "container did not stop"
            )
    halt(call, guest, task)


def _check_container_runs(call: Call) -> None:
    if call.kind == "lxc" and not call.guest_process():
        raise ApiError(f"CT {call.vmid} not running")


def start_now(call: Call) -> str:
    return call.start_locked_task(_task_type(call, "start"), lambda task: boot(call, call.guest(), task))


@route("POST", f"{VM}/status/start", {"skiplock": BOOL, **TIMEOUT}, MAY_SWITCH)
@route("POST", f"{CT}/status/start", each("skiplock debug", BOOL), MAY_SWITCH)
def start(call: Call) -> str:
    call.root_only("skiplock")
    if call.kind == "lxc" and call.guest_process():
        raise ApiError(f"CT {call.vmid} already running")
    return ha.request_start(call) if call.is_for_ha() else start_now(call)


def _stop_now(call: Call, action: str = "stop") -> str:
    def work(task: Task) -> None:
        if call.guest_process():
            halt(call, call.unlocked_guest(), task)

    return call.start_locked_task(_task_type(call, action), work)


@route("POST", f"{VM}/status/stop", {**STOP, **TIMEOUT, "keepActive": BOOL, "migratedfrom": formats.NODE}, MAY_SWITCH)
@route("POST", f"{CT}/status/stop", STOP, MAY_SWITCH)
def stop(call: Call) -> str:
    call.root_only("skiplock", "keepActive", "migratedfrom")
    _check_container_runs(call)
    if call.is_for_ha():
        if call.flag("overrule-shutdown"):
            raise bad_parameters({"overrule-shutdown": "Not applicable for HA resources."})
        return ha.request_stop(call, "0")
    if call.flag("overrule-shutdown"):
        for task in call.cluster.tasks.running():
            if (task.type, task.id) == (_task_type(call, "shutdown"), str(call.vmid)):
                call.cluster.tasks.signal(task)
    return _stop_now(call)


def _shutdown_now(call: Call, force: bool) -> str:
    def work(task: Task) -> None:
        if call.guest_process():
            shut_down(call, call.unlocked_guest(), task, force)

    return call.start_locked_task(_task_type(call, "shutdown"), work)


@route("POST", f"{VM}/status/shutdown", {**each("forceStop keepActive skiplock", BOOL), **TIMEOUT}, MAY_SWITCH)
@route("POST", f"{CT}/status/shutdown", {"forceStop": BOOL, **TIMEOUT}, MAY_SWITCH)
def shutdown(call: Call) -> str:
    call.root_only("skiplock", "keepActive")
    _check_container_runs(call)
    is_paused = (guest := call.cluster.find(call.node, call.kind, call.vmid)) is not None and guest.paused
    if is_paused and not call.flag("forceStop"):
        raise ApiError("VM is paused - cannot shutdown")
    if call.is_for_ha():
        return ha.request_stop(call, call.params.get("timeout", "60"))
    return _stop_now(call, "shutdown") if is_paused else _shutdown_now(call, call.flag("forceStop"))


@route("POST", f"{GUEST}/status/reboot", TIMEOUT, MAY_SWITCH)
def reboot(call: Call) -> str:
    """A VM's task ends after the shutdown; a task of root's then starts it."""
    if not (running := call.guest_process()):
        raise ApiError(f"VM {call.vmid} not running")
    if running.paused:
        raise ApiError("VM is paused - cannot shutdown")

    def work(task: Task) -> None:
        guest = call.unlocked_guest() if call.kind == "qemu" else call.guest()  # LXC.pm: vm_reboot asks no lock
        shut_down(call, guest, task, force=guest.kind == "lxc")
        if guest.kind == "lxc":
            boot(replace(call, params={"skiplock": "1"}), guest, task)
        else:
            start_now(Call(call.cluster, call.cluster.access.identities["root"], call.where, {}))

    return call.start_locked_task(_task_type(call, "reboot"), work)
