"""Restoring a VM from a backup (restore.txt; QemuServer.pm: restore_vma_archive, restore_proxmox_backup_archive)."""

from __future__ import annotations

from copy import deepcopy

from ..archive import Archive
from ..call import Call
from ..errors import ApiError
from ..guest import Config, Guest, family, slots_in
from ..tasks import Task
from ..volumes import Storage
from . import vm_drives, vm_rights, vm_values, vzdump


def restore(call: Call, task: Task, guest: Guest, settings: dict[str, str]) -> None:
    """A failure cleans nothing up: the id stays taken, by a VM without disks."""
    archive, prefix = vzdump.archive_in(call, call.params["archive"], "qemu"), f"unable to restore VM {guest.vmid} -"
    guest.check_unprotected(prefix)
    if guest.running:
        raise ApiError(f"{prefix} vm is running")
    vm_rights.require_inherited(call, guest, {**archive.values, **settings})
    if archive.firewall:
        call.cluster.firewalls[guest.vmid] = deepcopy(archive.firewall)
    storages = _storages(call, archive)
    for slot, volid in slots_in(guest.config.values).items():
        if slot in storages and call.storages.owner(volid) == guest.vmid:
            call.storages.try_free(call.node, volid)
    if call.storages.holding(call.params["archive"]).server:
        guest.save(Config({"memory": "128", "lock": "create"}))
    task.take_time()
    vzdump.read_data(call, call.params["archive"])
    values = _renewed(call, guest, archive)
    for slot, storage in storages.items():
        values[slot] = _restore_drive(call, guest, archive, slot, storage)
    config = Config({**values, **settings})
    for volume in call.storages.all_volumes():  # QemuServer.pm: rescan
        if (volume.kind, volume.owner) == ("images", guest.vmid) and volume.node in (None, call.node):
            config.add_unused(volume.volid)
    guest.save(config)


def _storages(call: Call, archive: Archive) -> dict[str, Storage]:
    """Each disk goes back to its own storage, unless the call names one."""
    names = {slot: disk.storage or "local" for slot, disk in archive.disks.items()}
    if slot := vm_drives.cloudinit_slot(archive.values):
        names[slot] = archive.values[slot].partition(":")[0]
    storages = {slot: call.storages.get(call.params.get("storage", name)) for slot, name in sorted(names.items())}
    for storage in storages.values():
        if "images" not in storage.content:
            raise ApiError(f"Content type 'images' is not available on storage '{storage.name}'")
        call.require_space(storage.name)
    return storages


def _renewed(call: Call, guest: Guest, archive: Archive) -> dict[str, str]:
    cluster, values = call.cluster, dict(archive.values)
    for key, value in sorted(archive.values.items()):
        if key in vm_drives.SLOTS and vm_drives.read(key, value).get("backup") == "0":
            # Its line is commented out, and comments are the description.
            values["description"] = "\n".join(filter(None, (values.get("description"), f"{key}: {values.pop(key)}")))
        elif key == "vmgenid" and value != "0":
            values[key] = cluster.new_uuid()
        elif key == "smbios1" and call.flag("unique"):
            values[key] = guest.print(key, {**guest.parse(key, value), "uuid": cluster.new_uuid()})
        elif family(key) == "net" and call.flag("unique"):
            values[key] = vm_values.print_nic({**guest.parse(key, value), "macaddr": cluster.new_mac()})
    return values


def _restore_drive(call: Call, guest: Guest, archive: Archive, slot: str, storage: Storage) -> str:
    drive = vm_drives.read(slot, archive.values[slot])
    drive.pop("format", None)
    if disk := archive.disks.get(slot):
        volume = call.storages.allocate(
            call.node, storage.name, guest.vmid, storage.usable_format(disk.format), disk.size
        )
        volume.content, drive["size"] = disk.content, str(volume.size)
        if archive.values.get("template") == "1":
            call.storages.make_base(volume)
    else:
        wanted, stem = storage.usable_format(call.storages.parse(drive["file"]).format), f"vm-{guest.vmid}-cloudinit"
        volume = call.storages.allocate(call.node, storage.name, guest.vmid, wanted, vm_drives.CLOUDINIT_SIZE, stem)
    return vm_drives.write(slot, {**drive, "file": volume.volid})
