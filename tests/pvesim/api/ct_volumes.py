"""A container's mount points: allocating, copying, growing and moving their volumes."""

from __future__ import annotations

from decimal import Decimal

from ..call import Call
from ..errors import ApiError
from ..guest import Guest, family
from ..router import CT, on_guest, route
from ..schema import formats
from ..schema.fields import BOOL, Field, number
from ..schema.formats import MIB, NEW_VOLUME, format_size
from ..storage import split_volume_id
from ..tasks import Task
from ..volumes import Storage, Volume
from .vm_disks import NEW_SIZE, wanted_size

MOUNT_KEYS = ("rootfs", *(f"mp{index}" for index in range(256)))
RESIZE = {"disk": Field(enum=MOUNT_KEYS, required=True), "size": NEW_SIZE, "digest": formats.DIGEST}
MOVABLE = (*MOUNT_KEYS, *(f"unused{index}" for index in range(256)))
MOVE = {
    "volume": Field(enum=MOVABLE, required=True),
    "target-vmid": formats.VMID,
    "target-volume": Field(enum=MOVABLE),
    "target-digest": formats.DIGEST,
    "storage": formats.STORAGE,
    "delete": BOOL,
    "digest": formats.DIGEST,
    "bwlimit": number(0),
}


def is_mount(key: str) -> bool:
    return key == "rootfs" or family(key) == "mp"


def mount_keys(values: dict[str, str]) -> list[str]:
    return [key for key in MOUNT_KEYS if key in values]


def mount_type(volume: str) -> str:
    return "device" if volume.startswith("/dev/") else "bind" if volume.startswith("/") else "volume"


def rootdir_storage(call: Call, name: str) -> Storage:
    storage = call.storages.get(name)
    if "rootdir" not in storage.content:
        raise ApiError(f"storage '{name}' does not allow content type 'rootdir' (Container)")
    return storage


def allocate(call: Call, name: str, vmid: int, size: int) -> Volume:
    """Size 0 means no limit, which a block device cannot give (LXC.pm: alloc_disk)."""
    storage = rootdir_storage(call, name)
    is_directory = storage.type == "zfspool" or (storage.traits.files and not size)
    if not is_directory and not storage.rounded(size, "raw"):
        raise ApiError(f"unable to create an empty volume on storage '{name}'")
    return call.storages.allocate(call.node, name, vmid, "subvol" if is_directory else "raw", size)


def pointing_at(guest: Guest, key: str, text: str, volid: str, size: int) -> str:
    if family(key) == "unused":
        return volid
    return guest.print(key, {**guest.parse(key, text), "volume": volid, "size": format_size(size)})


def realise(call: Call, guest: Guest, key: str, text: str) -> str:
    """Allocate what `STORAGE:GIB` asks for, or refresh the label of an existing volume."""
    mount = guest.parse(key, text)
    if new := NEW_VOLUME.fullmatch(mount["volume"]):
        size = int(Decimal(new[2]) * 1024) * MIB
        return pointing_at(guest, key, text, allocate(call, new[1], guest.vmid, size).volid, size)
    if volume := call.storages.find(call.node, mount["volume"]):
        return pointing_at(guest, key, text, volume.volid, volume.size)
    return guest.print(key, mount)


def _volume_at(call: Call, guest: Guest, key: str) -> Volume:
    if key not in guest.config.values:
        raise ApiError(f"volume '{key}' does not exist")
    return call.storages.volume(call.node, guest.parse(key, guest.config.values[key])["volume"])


@route("PUT", f"{CT}/resize", RESIZE, on_guest("VM.Config.Disk"))
def resize(call: Call) -> str:
    """ct-disks.txt; API2/LXC.pm: resize_vm, where a file system that fails to grow is only a line in the log."""
    key = call.params["disk"]

    def check() -> tuple[Guest, Volume, int]:
        guest = call.unlocked_guest()
        call.require_on_guest("VM.Config.Options")  # `disk` and `size` are taken for config keys
        guest.check_digest(call.params.get("digest"))
        volume = _volume_at(call, guest, key)
        if volume.owner != guest.vmid:
            raise ApiError(f"can't resize mount point owned by another container ({volume.owner})")
        call.require_space(volume.storage)
        size = wanted_size(call.params["size"], volume.size)
        if size <= volume.size:
            raise ApiError("unable to shrink disk size" if size < volume.size else "disk is already at specified size")
        return guest, volume, size

    def work(task: Task) -> None:
        guest, volume, size = check()
        call.storages.resize(volume, size)
        guest.set(key, pointing_at(guest, key, guest.config.values[key], volume.volid, size))

    check()
    return call.start_locked_task("resize", work)


def move(call: Call) -> str:
    """Unlike the call for VMs, it copies to the same storage too."""
    key, storage = call.params["volume"], call.params["storage"]
    call.require_space(storage)
    with call.guest_lock():
        guest = call.unlocked_guest()
        if guest.running:
            raise ApiError("cannot move volumes of a running container")
        if family(key) == "unused":
            raise ApiError(f"cannot move volume '{key}', only configured volumes can be moved to another storage")
        source = _volume_at(call, guest, key)
        if call.flag("delete") and guest.config.in_snapshot(source.volid):
            raise ApiError("you can't move a volume with snapshots and delete the source")
        guest.check_digest(call.params.get("digest"))
        guest.set("lock", "disk")

    def work(task: Task) -> None:
        try:
            task.take_time()
            volume = allocate(call, storage, guest.vmid, source.size)
        except ApiError:
            guest.set("lock", None)
            raise
        volume.content, volume.origin = source.content, source.origin
        if guest.is_template:
            call.storages.make_base(volume)
        config = guest.config.copy()
        config.values[key] = pointing_at(guest, key, config.values[key], volume.volid, source.size)
        del config.values["lock"]
        if not call.flag("delete") or call.storages.try_free(call.node, source.volid):
            config.add_unused(source.volid)  # also after a failed free (API2/LXC.pm: move_volume)
        guest.save(config)

    return call.start_task("move_volume", work)


def check_mount(call: Call, volume: str) -> None:
    if mount_type(volume) == "volume":
        rootdir_storage(call, split_volume_id(volume)[0])
