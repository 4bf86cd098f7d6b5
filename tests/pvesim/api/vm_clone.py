"""Cloning a VM. The id is claimed inside the task, so two callers can both get a 200."""

from __future__ import annotations

from ..call import Call
from ..errors import ApiError
from ..guest import Config, Guest, family
from ..router import VM, route
from ..schema import formats
from ..schema.fields import integer, one_of
from ..storage import split_volume_id
from ..tasks import Task
from . import cloning, vm_drives, vm_rights, vm_values

PARAMETERS = {**cloning.PARAMETERS, "bwlimit": integer(0), "name": formats.DNS_NAME, "format": one_of("raw qcow2 vmdk")}
STUB = {"lock": "clone", "description": " qmclone temporary file"}


@route("POST", f"{VM}/clone", PARAMETERS, cloning.may_clone)
def clone(call: Call) -> str:
    cluster = call.cluster
    if not (source := cluster.find(call.node, "qemu", call.vmid)):
        raise ApiError(f"unable to find configuration file for VM {call.vmid} on node '{call.node}'")
    was_running, newid = source.running, Clone(call).newid

    def work(task: Task) -> None:
        cluster.scheduler.dawdle(cluster.switches.claim_seconds)
        source_lock = cluster.guest_lock(call.node, "qemu", call.vmid, 1, shared=not was_running)
        with source_lock, cluster.guest_lock(call.node, "qemu", newid, 1):
            if source.running != was_running:
                raise ApiError("unexpected state change")
            Clone(call).run(task)

    return call.start_task("qmclone", work)


class Clone:
    """Making one runs all the checks, which happens before the task and again inside it."""

    def __init__(self, call: Call) -> None:
        self.call = call
        self.newid = int(call.params["newid"])
        self.storage = call.params.get("storage")
        call.check_pool()
        self.target = cloning.other_node(call)
        if self.storage:
            vm_drives.image_storage(call, self.storage)
            if self.target and not call.storages.usable(self.storage, self.target).shared:
                raise ApiError(f"can't clone to non-shared storage '{self.storage}'")
        self.source = call.unlocked_guest()
        self.values = cloning.inherited_values(call, self.source)
        self.full = cloning.is_full(call, self.source)
        drives = vm_drives.drives_in(self.values)
        self._check_access(drives)
        if call.cluster.find(call.node, "qemu", self.newid):
            raise ApiError(f"unable to create VM {self.newid}: config file already exists")
        self.drives = {slot: drive for slot, drive in drives.items() if not vm_drives.is_real_cdrom(drive)}
        for slot in self.drives:
            self._check_feature(slot)

    def _check_access(self, drives: dict[str, vm_drives.Drive]) -> None:
        call, all_shared = self.call, True
        for drive in drives.values():
            if drive["file"] == "cdrom":
                call.require("/", "Sys.Console")
                all_shared = False
            elif drive["file"] != "none":
                all_shared &= call.storages.holding(drive["file"]).shared
                if not vm_drives.is_cdrom(drive):
                    call.require_space(self.storage or split_volume_id(drive["file"])[0])
        vm_rights.require_inherited(call, self.source, self.values)
        if call.cluster.major >= 9:
            vm_rights.require_cpu_model(call, self.values.get("cpu"))
        if self.target and not all_shared:
            raise ApiError(f"can't clone VM to node '{self.target}' (VM uses local storage)")

    def _is_copied(self, slot: str) -> bool:
        return self.full or slot == "tpmstate0" or vm_drives.is_cloudinit(self.drives[slot])

    def _check_feature(self, slot: str) -> None:
        storages, volid = self.call.storages, self.drives[slot]["file"]
        snapshot, copied = "snapname" in self.call.params, self._is_copied(slot)
        if slot == "tpmstate0" and self.full and self.source.running and not snapshot:
            raise ApiError("cannot clone TPM state while VM is running")
        if not storages.has_feature(storages.volume(self.call.node, volid), "copy" if copied else "clone", snapshot):
            subject = f"{'a snapshot of ' if snapshot else ''}'{volid}' ({slot})"
            raise ApiError(f"{'Full' if copied else 'Linked'} clone feature is not supported for {subject}")

    def _new_values(self) -> dict[str, str]:
        cluster, source = self.call.cluster, self.source
        values = {key: value for key, value in self.values.items() if key not in self.drives}
        for key, value in values.items():
            if family(key) == "net":
                values[key] = vm_values.print_nic({**source.parse(key, value), "macaddr": cluster.new_mac()})
        smbios = source.parse("smbios1", values.get("smbios1", ""))
        values["smbios1"] = source.print("smbios1", {**smbios, "uuid": cluster.new_uuid()})
        if values.get("vmgenid", "0") != "0":
            values["vmgenid"] = cluster.new_uuid()
        values["name"] = self.call.params.get("name") or f"Copy-of-VM-{values.get('name', source.vmid)}"
        return {**values, "lock": "clone"}

    def run(self, task: Task) -> None:
        call, values = self.call, self._new_values()
        if call.cluster.major >= 9:
            task.log.append(f"creating a clone of VM {call.vmid} with ID {self.newid}")
        clone = call.cluster.claim(call.node, "qemu", self.newid, STUB)
        cloning.copy_firewall(call, self.newid)
        made: list[str] = []
        try:
            for slot in self.drives:
                values[slot] = self._clone_drive(task, clone, slot, made)
                clone.save(Config(values))
            task.take_time()
        except ApiError as error:
            raise cloning.abandon(call, clone, made, error) from error
        clone.save(Config(values))
        cloning.finish(call, clone, self.target)

    def _clone_drive(self, task: Task, clone: Guest, slot: str, made: list[str]) -> str:
        call, drive, copied = self.call, self.drives[slot], self._is_copied(slot)
        task.log.append(f"create {'full' if copied else 'linked'} clone of drive {slot} ({drive['file']})")
        if copied:
            volume = vm_drives.copy(call, slot, drive, clone.vmid, self.storage, call.params.get("format"))
        else:
            original = call.storages.volume(call.node, drive["file"])
            volume = call.storages.link(call.node, original.at(call.params.get("snapname")), clone.vmid)
        made.append(volume.volid)
        cloning.copy_data(call, task, drive["file"])
        return vm_drives.pointing_at(slot, drive, volume)
