"""Creating a VM, and what creating a container shares with that."""

from __future__ import annotations

import time

from ..call import Call
from ..errors import ApiError, bad_parameters
from ..guest import Config, Guest, volume_of
from ..router import route
from ..schema import formats, vm
from ..schema.fields import BOOL, Field, each, integer, needed, since_9
from ..tasks import Task
from . import ha, power, updates, vm_drives, vm_restore, vm_rights, vm_values

CREATION = {"vmid": needed(formats.VMID), "pool": formats.POOL, "start": BOOL, "ha-managed": since_9(BOOL)}


def _parameters(major: int) -> dict[str, Field]:
    own = {**each("storage import-working-storage", formats.STORAGE), "bwlimit": integer(0)}
    restoring = {"archive": Field(max_length=255), **each("force unique", Field("boolean", requires="archive"))}
    return {**vm.settings(major), **CREATION, **own, **restoring}


def require_extras(call: Call) -> None:
    """API2/Qemu.pm and API2/LXC.pm: create_vm."""
    if call.flag("ha-managed"):
        call.require("/", "Sys.Console")
    if call.flag("start") and call.kind == "qemu" and call.cluster.major >= 9:
        call.require_on_guest("VM.PowerMgmt")


def claim(call: Call, prefix: str, overwrites: bool) -> Guest:
    """AbstractConfig.pm: create_and_lock_config."""
    if overwrites and (guest := call.cluster.find(call.node, call.kind, call.vmid)):
        if lock := guest.config.values.get("lock"):
            raise ApiError(f"{prefix}{guest.noun} is locked ({lock})")
        guest.set("lock", "create")
        return guest
    call.cluster.check_id_unused(call.vmid, prefix)
    return call.cluster.claim(call.node, call.kind, call.vmid, {"lock": "create"})


def require_id(call: Call, overwrites: bool) -> None:
    exists = call.cluster.find(call.node, call.kind, call.vmid)
    if not (overwrites and exists and call.may(f"/vms/{call.vmid}", "VM.Backup")):
        call.require_new_id(call.params["vmid"])


def finish_creation(call: Call, guest: Guest) -> None:
    guest.pool = call.params.get("pool", guest.pool)
    if call.flag("ha-managed") and not guest.ha:
        ha.enrol(call, guest, {"state": "started" if call.flag("start") else "stopped"})
    if call.flag("start"):
        power.start(call.about(guest.vmid))


@route("POST", "/nodes/{node}/{qemu}", _parameters)
def create(call: Call) -> str:
    call.where["vmid"] = call.params["vmid"]
    call.check_pool()
    require_extras(call)
    if "storage" in call.params:
        call.require_space(call.params["storage"])
    require_id(call, call.flag("force"))
    if archive := call.params.get("archive"):
        for slot in sorted(vm_drives.SLOTS & set(call.params)):
            raise bad_parameters({slot: "option conflicts with option 'archive'"})
        call.require_volume(archive, call.vmid, "backup")
        call.storages.volume(call.node, archive)
    settings = vm_values.requested_settings(call)
    vm_rights.require_resources(call, settings)
    vm_rights.require_keys(call, settings)
    vm_rights.require_cpu_model(call, settings.get("cpu"))
    for key, value in settings.items():
        vm_rights.require_device(call, key, value)
    prefix = f"unable to {'restore' if archive else 'create'} VM {call.vmid} - "
    guest = claim(call, prefix, call.flag("force"))

    def restore(task: Task) -> None:
        try:
            with call.guest_lock():
                vm_restore.restore(call, task, guest, settings)
        except ApiError:
            guest.set("lock", None)
            raise
        finish_creation(call, guest)

    def work(task: Task) -> None:
        made: list[str] = []
        try:
            with call.guest_lock():
                task.take_time()
                guest.save(_build(call, guest, settings, made))
        except ApiError as error:
            for volid in made:
                call.storages.try_free(call.node, volid)
            call.cluster.guests.pop(guest.vmid, None)
            raise ApiError(f"{prefix}{error}") from error
        finish_creation(call, guest)

    return call.start_task("qmrestore", restore) if archive else call.start_task("qmcreate", work)


def _build(call: Call, guest: Guest, settings: dict[str, str], made: list[str]) -> Config:
    """Unlike an update, this neither checks the boot order nor hashes `cipassword`."""
    config = Config(dict(settings))
    values = config.values
    for slot, drive in vm_drives.drives_in(settings).items():
        values[slot] = vm_drives.create(call, guest, config, slot, settings[slot])
        if volume_of(values[slot]) != drive["file"]:
            made.append(volume_of(values[slot]))
    if not values.get("boot"):
        values["boot"] = vm_values.print_boot_order(_first_devices(values))
    values["meta"] = f"creation-qemu={'11.0.0' if guest.major >= 9 else '9.2.0'},ctime={int(time.time())}"
    values["smbios1"] = values.get("smbios1") or f"uuid={call.cluster.new_uuid()}"
    if values.get("arch") != "aarch64":
        values.setdefault("vmgenid", call.cluster.new_uuid())
    if machine := vm_values.machine_for(call, values.get("machine", ""), values.get("ostype")):
        values["machine"] = machine
    if "tags" in values:
        updates.require_tags(call, "", values["tags"])
        values["tags"] = updates.normal_tags(call, values["tags"])
    return config


def _first_devices(values: dict[str, str]) -> list[str]:
    """The first disk, CD-ROM (a cloud-init drive counts) and NIC."""
    drives = vm_drives.drives_in(values)
    slots = [slot for slot in vm.BUS_SLOTS if slot in drives]
    disks = [slot for slot in slots if not vm_drives.is_cdrom(drives[slot])]
    cdroms = [slot for slot in slots if slot not in disks]
    nics = [f"net{index}" for index in range(32) if f"net{index}" in values]
    return disks[:1] + cdroms[:1] + nics[:1]
