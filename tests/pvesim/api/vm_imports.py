"""The sources of `import-from` (API2/Qemu.pm: check_storage_access, import_from_volid; rebuild.txt)."""

from __future__ import annotations

from ..call import Call
from ..errors import ApiError, bad_parameters
from ..guest import slots_in
from ..storage import is_volume_id
from ..volumes import Storage, Volume

SPECIAL_SLOTS = {"efidisk0": "EFI disk", "tpmstate0": "TPM state"}


def _working_storage(call: Call, source: str) -> Storage:
    return call.storages.get(call.params.get("import-working-storage") or source.partition(":")[0])


def require_source(call: Call, slot: str, source: str) -> None:
    if is_volume_id(source):
        name = call.storages.parse(source)
        if name.kind not in ("images", "import"):
            raise bad_parameters({slot: f"{source} has wrong type '{name.kind}' - needs to be 'images' or 'import'"})
        if name.format.startswith("ova+"):
            storage = _working_storage(call, source)
            if "images" not in storage.content or not storage.traits.files:
                key = "import-working-storage" if "import-working-storage" in call.params else slot
                lack = "does not support 'images' content type or is not file based."
                raise bad_parameters({key: f"import working storage '{storage.name}' {lack}"})
            call.require_space(storage.name)
    if owner := call.storages.owner(source):
        call.require(f"/vms/{owner}", "VM.Clone")
    else:
        call.require_volume(source, call.vmid)


def extract(call: Call, source: str) -> Volume:
    """A disk of an OVA passes through a volume of the guest's (GuestImport.pm: extract_disk_from_import_file)."""
    volid, _, file = source.rpartition("/")
    archive = call.storages.find(call.node, volid)
    if not archive or file not in archive.members:
        raise ApiError(f"error during extraction: command 'tar -x -f {volid} {file}' failed: exit code 2")
    storage, volume_format = _working_storage(call, source), file.rpartition(".")[2]
    volume = call.storages.allocate(call.node, storage.name, call.vmid, volume_format, archive.members[file])
    volume.origin = f"{archive.content}/{file}"
    return volume


def checked_source(call: Call, slot: str, source: str) -> Volume | None:
    """None for a path."""
    if not is_volume_id(source):
        return None
    volume = call.storages.find(call.node, source)
    if not volume or not volume.size:
        raise ApiError(f"could not get size of {source}")
    if "cloudinit" in volume.leaf and volume.owner:
        raise ApiError("cannot import from cloudinit disk")
    if owner := call.cluster.guests.get(volume.owner or 0):
        if (owner.node, owner.kind) != (call.node, "qemu"):
            raise ApiError(f"owner VM {owner.vmid} not on local node")
        origin = next((key for key, volid in slots_in(owner.config.values).items() if volid == source), slot)
        for special, noun in SPECIAL_SLOTS.items():
            if origin != slot and special in (origin, slot):
                raise ApiError(f"cloning from/to {noun} requires {noun}")
    return volume


def copy_data(call: Call, slot: str, source: Volume, target: Volume, size: int) -> None:
    """An EFI disk is copied without activating it, and a base volume on lvmthin is inactive."""
    if slot == "efidisk0" and source.is_base and call.storages.get(source.storage).type == "lvmthin":
        call.storages.try_free(call.node, target.volid)
        operands = f"'bs=1048576' 'osize={size}' 'if=/dev/pve/{source.leaf}' 'of=/dev/pve/{target.leaf}'"
        raise ApiError(f"command 'qemu-img dd -n -f raw -O {target.format} {operands}' failed: exit code 1")
