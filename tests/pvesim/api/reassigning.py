"""Giving a volume to another guest (reassign.txt; API2/Qemu.pm: move_vm_disk; API2/LXC.pm: move_volume)."""

from __future__ import annotations

from contextlib import nullcontext

from ..call import Call
from ..errors import ApiError, bad_parameters
from ..guest import Guest, family, volume_of
from ..router import CT, VM, on_guest, route
from ..schema.fields import validate
from ..storage import is_volume_id
from ..tasks import Task
from ..volumes import Volume
from . import ct_config, ct_pending, ct_volumes, vm_config, vm_disks, vm_drives, vm_values


@route("POST", f"{VM}/move_disk", vm_disks.MOVE, on_guest("VM.Config.Disk"))
@route("POST", f"{CT}/move_volume", ct_volumes.MOVE, on_guest("VM.Config.Disk"))
def move(call: Call) -> str:
    """One call does both: moving to a storage, and reassigning."""
    is_vm, keys = call.kind == "qemu", ("storage", "target-vmid")
    given = [key for key in keys if key in call.params]
    if len(given) == 2 and not is_vm:
        raise ApiError("either set storage or target-vmid, but not both")
    if len(given) == 2:
        raise bad_parameters(dict.fromkeys(keys, "either set 'storage' or 'target-vmid', but not both"))
    if not given:
        raise bad_parameters(dict.fromkeys(keys, "both 'storage' and 'target-vmid' missing, either needs to be set"))
    if given == ["storage"]:
        return vm_disks.move(call) if is_vm else ct_volumes.move(call)
    return (ForVm(call) if is_vm else ForContainer(call)).start()


class Reassignment:
    parameter: str
    task_type: str

    def __init__(self, call: Call) -> None:
        self.call, self.target = call, call.about(int(call.params["target-vmid"]))
        self.slot = call.params[self.parameter]
        self.new_slot = call.params.get(f"target-{self.parameter}", self.slot)

    def check(self) -> Volume:
        raise NotImplementedError

    def attach(self, task: Task, value: str) -> None:
        raise NotImplementedError

    def start(self) -> str:
        self.target.require_on_guest("VM.Config.Disk")
        self.call.require_space(self.check().storage)
        label = f"{self.call.vmid}-{self.slot}>{self.target.vmid}-{self.new_slot}"
        return self.call.start_task(self.task_type, self._run, label)

    def _run(self, task: Task) -> None:
        """Not atomic: if the last step fails, no config names the volume."""
        call = self.call
        with call.guest_lock(), nullcontext() if call.vmid == self.target.vmid else self.target.guest_lock():
            task.take_time()
            volume, source = self.check(), call.guest()
            config = source.config.copy()
            value = config.values.pop(self.slot)
            call.storages.rename(call.node, volume, self.target.vmid)
            if call.kind == "qemu" and self.slot in (order := vm_values.boot_order(config.values.get("boot", ""))):
                config.values["boot"] = vm_values.print_boot_order([device for device in order if device != self.slot])
            source.save(config)
            if family(self.new_slot) == "unused":
                self.target.guest().set(self.new_slot, volume.volid)
            else:
                self.attach(task, value.replace(volume_of(value), volume.volid, 1))

    def guests(self, plural: str, label: str, template_text: str) -> tuple[Guest, Guest]:
        call = self.call
        found = [call.cluster.guests.get(vmid) for vmid in (call.vmid, self.target.vmid)]
        if not found[0]:
            raise ApiError(f"could not find {'VM' if call.kind == 'qemu' else 'CT'} {call.vmid}")
        if not found[1]:
            raise ApiError(f"could not find {'target VM' if call.kind == 'qemu' else 'CT'} {self.target.vmid}")
        if found[0].node != found[1].node:
            raise ApiError(f"Both {plural} need to be on the same node ({found[0].node} != {found[1].node})")
        source, target = call.unlocked_guest(), self.target.unlocked_guest()
        if source.is_template or target.is_template:
            raise ApiError(template_text)
        for guest, parameter in ((source, "digest"), (target, "target-digest")):
            try:
                guest.check_digest(call.params.get(parameter))
            except ApiError as error:
                raise ApiError(f"{label} {guest.vmid}: {error}") from error
        return source, target

    def renamable(self, volid: str, complaint: str) -> Volume:
        volume = self.call.storages.volume(self.call.node, volid) if is_volume_id(volid) else None
        if not volume or not self.call.storages.has_feature(volume, "rename"):
            raise ApiError(complaint)
        if self.call.cluster.replication_of(self.target.vmid) and not self.call.storages.has_feature(
            volume, "replicate"
        ):
            raise ApiError(
                "Cannot move disk to a replicated VM. Storage does not support replication!"
                if self.call.kind == "qemu"
                else f"Cannot move volume on storage '{volume.storage}' to a replicated container"
                " - missing replication support"
            )
        return volume


class ForVm(Reassignment):
    parameter, task_type = "disk", "qmmove"

    def check(self) -> Volume:
        if self.call.vmid == self.target.vmid:
            raise bad_parameters({"target-vmid": "must be different than source VMID to reassign disk"})
        source, target = self.guests("VMs", "VM", "Can't move disks from or to template VMs")
        if self.slot not in source.config.values:
            raise ApiError(f"Disk '{self.slot}' for VM '{source.vmid}' does not exist")
        if self.new_slot in target.config.values:
            raise ApiError(f"Target disk key '{self.new_slot}' is already in use for VM '{target.vmid}'")
        value = source.config.values[self.slot]
        volid = volume_of(value)
        if vm_drives.is_real_cdrom(vm_drives.read(self.slot, value)):
            raise ApiError("CD drive contents can't be moved to another VM")
        if not is_volume_id(volid):
            raise ApiError(f"Volume '{volid}' not managed by PVE")
        if source.config.uses(volid, besides=self.slot):
            raise ApiError("Can't move disk used by a snapshot to another VM")
        volume = self.renamable(volid, "Storage does not support moving of this disk to another VM")
        if source.running and family(self.slot) != "unused":
            raise ApiError("Cannot move disk to another VM while the source VM is running - detach first")
        slot = {self.new_slot: target.schema[self.new_slot]}
        if family(self.new_slot) != "unused" and validate(slot, {self.new_slot: value}, target.major):
            raise ApiError("failed to parse source disk for target disk format - format error")
        return volume

    def attach(self, task: Task, value: str) -> None:
        vm_config.Update(self.call.about(self.target.vmid, {self.new_slot: value})).run()


class ForContainer(Reassignment):
    parameter, task_type = "volume", "move_volume"

    def check(self) -> Volume:
        if "rootfs" in (self.slot, self.new_slot):
            raise ApiError("Cannot move to/from 'rootfs'")
        if family(self.slot) == "unused" and family(self.new_slot) != "unused":
            raise ApiError("Moving an unused volume to a used one is not possible")
        source, target = self.guests("containers", "Container", "Can't move volumes from or to template CT")
        if self.slot not in source.config.values:
            raise ApiError(f"volume '{self.slot}' for container '{source.vmid}' does not exist")
        if self.new_slot in target.config.values:
            raise ApiError(f"Target volume key '{self.new_slot}' is already in use for container '{target.vmid}'")
        volid = volume_of(source.config.values[self.slot])
        if source.config.in_snapshot(volid):
            raise ApiError("Cannot move volume used by a snapshot to another container")
        volume = self.renamable(volid, "Storage does not support moving of this disk to another container")
        if source.running and family(self.slot) != "unused":
            raise ApiError("Cannot move in-use volume while the source CT is running - detach or shutdown first")
        return volume

    def attach(self, task: Task, value: str) -> None:
        guest = self.target.guest()
        config = guest.config.copy()
        config.pending[self.new_slot] = ct_config.checked_value(self.target, guest, self.new_slot, value)
        for text in ct_pending.apply(self.target, guest, config, {self.new_slot}).values():
            task.warn(text.strip())
        guest.save(config)
