"""Growing and moving a VM's disks."""

from __future__ import annotations

from ..call import Call
from ..errors import ApiError
from ..guest import Guest
from ..router import VM, on_guest, route
from ..schema import formats, vm
from ..schema.fields import BOOL, Field, integer, matching, needed, one_of
from ..storage import split_volume_id
from ..tasks import Task
from . import vm_drives
from .vm_config import STALE_DIGEST

NEW_SIZE = needed(matching(r"\+?\d+(\.\d+)?[KMGT]?"))
RESIZE = {
    "disk": Field(enum=vm.DRIVE_SLOTS, required=True),
    "size": NEW_SIZE,
    "digest": formats.DIGEST,
    "skiplock": BOOL,
}
MOVABLE = (*vm.DRIVE_SLOTS, *(f"unused{index}" for index in range(256)))
MOVE = {
    "disk": Field(enum=MOVABLE, required=True),
    "storage": formats.STORAGE,
    "format": one_of("raw qcow2 vmdk"),
    "delete": BOOL,
    "digest": formats.DIGEST,
    "bwlimit": integer(0),
    "target-vmid": formats.VMID,
    "target-disk": Field(enum=MOVABLE),
    "target-digest": formats.DIGEST,
}


def wanted_size(text: str, current: int) -> int:
    return formats.parse_size(text.lstrip("+")) + (current if text.startswith("+") else 0)


def _drive_in_force(guest: Guest, slot: str) -> vm_drives.Drive:
    if slot not in guest.config.values:
        raise ApiError(f"disk '{slot}' does not exist")
    return vm_drives.read(slot, guest.config.values[slot])


@route("PUT", f"{VM}/resize", RESIZE, on_guest("VM.Config.Disk"))
def resize(call: Call) -> str:
    call.root_only("skiplock")
    slot = call.params["disk"]

    def work(task: Task) -> None:
        call.guest().check_digest(call.params.get("digest"), STALE_DIGEST)
        guest = call.unlocked_guest()
        drive = _drive_in_force(guest, slot)
        storage, _ = split_volume_id(drive["file"])
        if vm_drives.is_cdrom(drive):
            raise ApiError("you can't resize a cdrom")
        call.require_space(storage)
        volume = call.storages.volume(call.node, drive["file"])
        size = wanted_size(call.params["size"], volume.size)
        if size < volume.size:
            raise ApiError("shrinking disks is not supported")
        if size > volume.size:
            call.storages.resize(volume, size)
            guest.set(slot, vm_drives.write(slot, {**drive, "size": str(size)}))

    return call.start_locked_task("resize", work)


def move(call: Call) -> str:
    slot, storage, wanted = call.params["disk"], call.params["storage"], call.params.get("format")
    call.require_space(storage)

    def check() -> tuple[Guest, vm_drives.Drive]:
        guest = call.unlocked_guest()
        guest.check_digest(call.params.get("digest"))
        drive = _drive_in_force(guest, slot)
        if vm_drives.is_real_cdrom(drive):
            raise ApiError("you can't move a cdrom")
        if split_volume_id(drive["file"])[0] == storage and wanted in (None, call.storages.parse(drive["file"]).format):
            raise ApiError("you can't move to the same storage with same format")
        vm_drives.image_storage(call, storage)
        if call.flag("delete") and guest.config.uses(drive["file"], besides=slot):
            raise ApiError("you can't move a disk with snapshots and delete the source")
        return guest, drive

    def work(task: Task) -> None:
        guest, drive = check()
        try:
            if guest.running and slot == "tpmstate0":
                raise ApiError("cannot move TPM state while VM is running")
            source = call.storages.volume(call.node, drive["file"])
            volume = vm_drives.copy(call, slot, drive, guest.vmid, storage, wanted)
        except ApiError as error:
            raise ApiError(f"storage migration failed: {error}") from error
        if not vm_drives.is_cloudinit(drive):  # which is made again and empty (QemuServer.pm: clone_disk)
            volume.content, volume.origin = source.content, source.origin
        if guest.is_template and not vm_drives.is_cloudinit(drive):
            call.storages.make_base(volume)
        config = guest.config.copy()
        config.values[slot] = vm_drives.pointing_at(slot, drive, volume)
        if not call.flag("delete"):
            config.add_unused(source.volid)
        elif complaint := call.storages.try_free(call.node, source.volid):
            task.log.append(complaint)  # and no config names it (API2/Qemu.pm: move_vm_disk)
        guest.save(config)

    check()
    return call.start_locked_task("qmmove", work)
