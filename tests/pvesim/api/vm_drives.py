"""A VM's drive values: reading them, making their volumes, and letting go of those."""

from __future__ import annotations

import math
import re
from decimal import Decimal

from ..call import Call
from ..errors import ApiError, bad_parameters
from ..guest import Config, Guest, family, volume_of
from ..schema import vm
from ..schema.fields import parse, reprint
from ..schema.formats import MIB, NEW_VOLUME, format_size, parse_size
from ..storage import is_volume_id, split_volume_id
from ..volumes import Storage, Volume
from . import vm_imports

Drive = dict[str, str]

SLOTS = frozenset(vm.DRIVE_SLOTS)
CLOUDINIT_VOLUME = re.compile(r".*[:/](vm-\d+-)?cloudinit(\.(raw|qcow2|vmdk))?")
CLOUDINIT_SIZE = TPM_SIZE = 4 * MIB
WAYS = ("", "_rd", "_wr")
PREREQUISITES = {
    **{f"mbps{way}_max": f"mbps{way}" for way in WAYS},
    **{f"bps{way}_max_length": f"mbps{way}_max" for way in WAYS},
    **{f"iops{way}_max_length": f"iops{way}_max" for way in WAYS},
}


def read(slot: str, text: str) -> Drive:
    return parse(vm.SETTINGS[slot], text)


def write(slot: str, drive: Drive) -> str:
    label = {"size": format_size(parse_size(drive["size"]))} if "size" in drive else {}
    return reprint(vm.SETTINGS[slot], {**drive, **label})


def drives_in(values: dict[str, str]) -> dict[str, Drive]:
    return {slot: read(slot, values[slot]) for slot in sorted(values) if slot in SLOTS}


def is_cloudinit(drive: Drive) -> bool:
    return CLOUDINIT_VOLUME.fullmatch(drive["file"]) is not None


def is_cdrom(drive: Drive) -> bool:
    return drive.get("media") == "cdrom"


def is_real_cdrom(drive: Drive) -> bool:
    return is_cdrom(drive) and not is_cloudinit(drive)


def wants_new_cloudinit(drive: Drive) -> bool:
    return drive["file"].partition(":")[2] == "cloudinit"


def cloudinit_slot(values: dict[str, str], besides: str = "") -> str | None:
    candidates = (slot for slot, value in values.items() if slot in SLOTS and slot != besides and "cloudinit" in value)
    return next((slot for slot in candidates if is_cloudinit(read(slot, values[slot]))), None)


def image_storage(call: Call, name: str, node: str | None = None) -> Storage:
    storage = call.storages.usable(name, node or call.node)
    if "images" not in storage.content:
        raise bad_parameters({"storage": f"storage '{name}' does not support vm images"})
    return storage


def _is_consistent(slot: str, drive: Drive) -> bool:
    def has(option: str) -> bool:
        return float(drive.get(option, 0)) != 0

    if any(has(option) and not has(needed) for option, needed in PREREQUISITES.items()):
        return False
    if any(has(total) and has(total + way) for total in ("mbps", "iops") for way in WAYS[1:]):
        return False
    return not is_cdrom(drive) or not (has("snapshot") or "format" in drive or family(slot) == "virtio")


def normalise(call: Call, slot: str, text: str) -> str:
    """The checks that need no permission and no config."""
    drive, unparsable = read(slot, text), bad_parameters({slot: "unable to parse drive options"})
    for way in WAYS:
        if drive.pop(f"bps{way}", None) is not None:
            if f"mbps{way}" in drive:
                raise unparsable
            drive[f"mbps{way}"] = "0.000"  # Proxmox loses the figure when converting it
    if not _is_consistent(slot, drive):
        raise unparsable
    file, new = drive["file"], NEW_VOLUME.fullmatch(drive["file"])
    if "import-from" in drive:
        if not new or float(new[2]):
            text = "'import-from' requires special syntax - use <storage ID>:0,import-from=<source>"
            raise bad_parameters({slot: text})
        for option in {"efidisk0": ("efitype", "pre-enrolled-keys"), "tpmstate0": ("version",)}.get(slot, ()):
            if option not in drive:
                raise bad_parameters({slot: f"need to specify '{option}' when using 'import-from'"})
    if file in ("none", "cdrom"):
        drive.setdefault("media", "cdrom")
    elif file.startswith("/"):
        if not file.startswith("/dev/"):
            raise bad_parameters({slot: f"unable to associate path '{file}' to any storage"})
    elif not new and not wants_new_cloudinit(drive) and call.storages.parse(file).kind == "iso" and not is_cdrom(drive):
        raise bad_parameters({slot: "explicit 'media=cdrom' is required for iso images"})
    return write(slot, drive)


def create(call: Call, guest: Guest, config: Config, slot: str, text: str) -> str:
    """Make or check the volume that a value asks for, and return the value to store."""
    drive = read(slot, text)
    file = drive["file"]
    if is_cloudinit(drive) and (other := cloudinit_slot(config.values, slot) or cloudinit_slot(config.pending, slot)):
        raise ApiError(f"{slot} - cloud-init drive is already attached at '{other}'")
    if file in ("none", "cdrom"):
        drive.pop("size", None)
    elif wants_new_cloudinit(drive):
        storage = call.storages.get(split_volume_id(file)[0])
        volume_format = drive.pop("format", "qcow2" if storage.traits.files else "raw")
        stem = f"vm-{guest.vmid}-cloudinit"
        volume = call.storages.allocate(call.node, storage.name, guest.vmid, volume_format, CLOUDINIT_SIZE, stem)
        drive.update(file=volume.volid, media="cdrom")
    elif new := NEW_VOLUME.fullmatch(file):
        volume, size = _allocate(call, guest, slot, drive, call.storages.get(new[1]), Decimal(new[2]))
        if config.is_on("template"):
            call.storages.make_base(volume)
        drive.update(file=volume.volid, size=str(size))
    else:
        call.require_volume(file, guest.vmid)
        if is_volume_id(file) and drive.get("format", actual := call.storages.parse(file).format) != actual:
            complaint = f"'format={drive['format']}' option different from storage format '{actual}'"
            raise ApiError(f"drive '{slot}' - volume '{file}' - {complaint}")
        drive["size"] = str(_real_size(call, file))
    return write(slot, drive)


def _real_size(call: Call, file: str) -> int:
    if is_volume_id(file):
        return call.storages.volume(call.node, file).size
    if on_storage := call.storages.at_path(call.node, file):
        return on_storage.size
    if not (size := call.cluster.nodes[call.node].disks.get(file)):
        raise ApiError(f"volume {file} does not exist")
    return size


def fixed_size(slot: str, drive: Drive) -> int | None:
    if slot == "efidisk0":
        return (528 if drive.get("efitype") == "4m" else 128) * 1024
    return TPM_SIZE if slot == "tpmstate0" else CLOUDINIT_SIZE if is_cloudinit(drive) else None


def _allocate(call: Call, guest: Guest, slot: str, drive: Drive, storage: Storage, gib: Decimal) -> tuple[Volume, int]:
    """Return the volume and its label, which is the requested size even where the storage rounds up."""
    wanted = drive.pop("format", None)
    if source := drive.pop("import-from", None):
        volume = _import(call, guest, slot, source, storage, wanted, fixed_size(slot, drive))
        return volume, volume.size
    size = fixed_size(slot, drive) or math.ceil(gib * MIB) * 1024
    volume_format = "raw" if slot == "tpmstate0" and call.cluster.major < 9 else wanted or storage.format
    volume = call.storages.allocate(call.node, storage.name, guest.vmid, volume_format, size)
    if (
        slot == "efidisk0"
        and drive.get("efitype") == "4m"
        and drive.get("pre-enrolled-keys") == "1"
        and guest.major >= 9
    ):
        drive["ms-cert"] = "2023k"
    return volume, volume.size if slot == "efidisk0" else size


def _import(
    call: Call, guest: Guest, slot: str, source: str, storage: Storage, wanted: str | None, fixed: int | None
) -> Volume:
    """API2/Qemu.pm: create_disks."""
    is_packed = is_volume_id(source) and call.storages.parse(source).format.startswith("ova+")
    if is_packed:
        source = vm_imports.extract(call, source).volid
    try:
        original = vm_imports.checked_source(call, slot, source)
        size = fixed if original and fixed else _real_size(call, source)
        volume_format = _target_format(call, slot, storage, wanted or (original.format if original else "raw"))
        volume = call.storages.allocate(call.node, storage.name, guest.vmid, volume_format, size)
        if original:
            vm_imports.copy_data(call, slot, original, volume, size)
        volume.origin = source if not original else original.origin if is_packed else original.content
    except ApiError as error:
        raise ApiError(f"cannot import from '{source}' - {error}") from error
    finally:
        if is_packed:
            call.storages.try_free(call.node, source)
    return volume


def _target_format(call: Call, slot: str, storage: Storage, wanted: str) -> str:
    return "raw" if slot == "tpmstate0" and call.cluster.major < 9 else storage.usable_format(wanted)


def copy(call: Call, slot: str, drive: Drive, vmid: int, storage: str | None, wanted: str | None) -> Volume:
    """A full copy. A format that the target lacks is replaced without a word."""
    source = call.storages.volume(call.node, drive["file"]).at(call.params.get("snapname"))
    target = call.storages.get(storage or source.storage)
    volume_format = _target_format(call, slot, target, wanted or source.format)
    stem = f"vm-{vmid}-cloudinit" if is_cloudinit(drive) else None
    size = fixed_size(slot, drive) or source.size
    volume = call.storages.allocate(call.node, target.name, vmid, volume_format, size, stem)
    volume.origin = source.content
    return volume


def pointing_at(slot: str, drive: Drive, volume: Volume) -> str:
    if family(slot) == "unused":
        return volume.volid
    options = {key: value for key, value in drive.items() if key != "format"}
    return write(slot, {**options, "file": volume.volid, "size": str(volume.size)})


def detach(call: Call, config: Config, slot: str, text: str) -> None:
    """An own disk becomes unused, a cloud-init drive is destroyed, anything else is forgotten."""
    drive = read(slot, text)
    if is_cloudinit(drive):
        call.storages.try_free(call.node, drive["file"])  # QemuServer.pm: vmconfig_register_unused_drive
        config.in_cloudinit_image.clear()
    elif not is_cdrom(drive) and call.storages.owner(drive["file"]) == call.vmid:
        config.add_unused(drive["file"])


def destroy(call: Call, config: Config, slot: str, text: str) -> None:
    volid = volume_of(text)
    if not is_real_cdrom(read(slot, text)) and call.storages.owner(volid) == call.vmid:
        call.require_space(split_volume_id(volid)[0])
        if config.uses(volid, besides=slot):
            raise ApiError(f"unable to delete '{volid}' - volume is still in use (snapshot?)")
        call.storages.free(call.node, volid)
