"""Moving a guest to another node, with its local volumes."""

from __future__ import annotations

import time

from .. import replication
from ..call import Call
from ..errors import ApiError, bad_parameters
from ..guest import Guest, disks_in, names_volume, slots_in, volume_of
from ..router import CT, VM, on_guest, route
from ..schema import formats
from ..schema.fields import BOOL, TEXT, each, integer, needed, number, one_of, since_9, split_list
from ..storage import is_volume_id
from ..tasks import Task
from ..volumes import Storage, Volume
from . import ct_volumes, ha, migration_checks, power, vm_drives

COMMON = {"target": needed(formats.NODE), "online": BOOL, "bwlimit": number(0)}
FOR_VM = {
    **COMMON,
    "bwlimit": integer(0),
    **each("force with-local-disks", BOOL),
    **each("targetstorage migration_network", TEXT),
    "migration_type": one_of("secure insecure"),
    "with-conntrack-state": since_9(BOOL),
}
FOR_CT = {**COMMON, "restart": BOOL, "target-storage": TEXT, "timeout": integer()}


@route("POST", f"{VM}/migrate", FOR_VM, on_guest("VM.Migrate"))
@route("POST", f"{CT}/migrate", FOR_CT, on_guest("VM.Migrate"))
def migrate(call: Call) -> str:
    if call.params["target"] == call.node:
        raise bad_parameters({"target": "target is local node."})
    call.cluster.check_node(call.params["target"])
    call.root_only("force", "migration_type", "migration_network")
    migration = Migration(call)
    return ha.request_migration(call, migration.target) if call.is_for_ha() else migration.start()


class Migration:
    def __init__(self, call: Call) -> None:
        self.call, self.target = call, call.params["target"]
        self.guest = call.unlocked_guest() if call.kind == "qemu" else call.guest()
        self.has_problems = False  # after the guest has moved
        self.is_live = self.guest.running and call.kind == "qemu"
        if self.is_live and not call.flag("online"):
            raise ApiError("can't migrate running VM without --online")
        jobs = call.cluster.replication_of(call.vmid)
        self.job = jobs.get(self.target)
        if self.is_live and jobs and not self.job and not call.flag("force"):
            raise ApiError(
                f"Cannot live-migrate replicated VM to node '{self.target}' - not a replication target."
                " Use 'force' to override."
            )
        if self.guest.running and call.kind == "lxc" and not (call.flag("online") or call.flag("restart")):
            raise ApiError("can't migrate running container without --online or --restart")
        parameter = "targetstorage" if call.kind == "qemu" else "target-storage"
        pairs = split_list(call.params.get(parameter, ""))
        # The source of a lone storage name is "", which stands for all others.
        self.mapping = {pair.rpartition(":")[0]: pair.rpartition(":")[2] for pair in pairs if pair != "1"}
        if len(self.mapping) < len([pair for pair in pairs if pair != "1"]):
            raise bad_parameters({parameter: "failed to parse storage map: duplicate mapping"})
        for name in self.mapping.values():
            call.require_on_guest("VM.Config.Disk")
            call.require_space(name)
            self._usable(name)
        if call.kind == "qemu" and not self.mapping:
            for volid in filter(is_volume_id, self.guest.config.volume_ids()):
                call.storages.usable(volid.partition(":")[0], self.target)

    def start(self) -> str:
        return self.call.start_task("qmigrate" if self.call.kind == "qemu" else "vzmigrate", self._run)

    def _usable(self, name: str) -> Storage:
        storage, is_vm = self.call.storages.usable(name, self.target), self.call.kind == "qemu"
        if ("images" if is_vm else "rootdir") not in storage.content:
            raise ApiError(f"storage '{name}' does not support {'vm images' if is_vm else 'CT rootdirs'}")
        return storage

    def _run(self, task: Task) -> None:
        """The file lock is held throughout, and every reason is only in the log (AbstractMigrate.pm: migrate)."""
        call = self.call
        try:
            with call.guest_lock():
                self._migrate(call.unlocked_guest(), task)
        except ApiError as error:
            task.log.append(f"ERROR: migration aborted: {error}")
            raise ApiError("migration aborted") from error
        if self.has_problems:
            raise ApiError("migration problems")

    def _migrate(self, guest: Guest, task: Task) -> None:
        call, restarts = self.call, guest.running and guest.kind == "lxc"
        self._prepare(guest)
        if restarts:
            self._shut_down(guest, task)
        guest.set("lock", "migrate")
        task.log.append(f"starting migration of {guest.noun} {guest.vmid} to node '{self.target}'")
        copies: list[tuple[Volume, Volume]] = []
        try:
            volumes = self._local_volumes(guest)
            task.take_time()
            replicas = replication.sync(call.cluster, guest, self.job) if self.job else []
            for volume in (volume for volume in volumes if volume not in replicas):
                copies.append((volume, self._copy(volume)))
        except ApiError:
            for _, copy in copies if guest.kind == "qemu" else ():  # a container's stay (phase1_cleanup)
                call.storages.try_free(self.target, copy.volid)
            guest.set("lock", None)
            if restarts:
                power.boot(call, guest, task)
            raise
        self._hand_over(guest, copies)
        if self.is_live:
            guest.started_at = time.monotonic()  # in a new process
        if restarts:
            self._start_there(guest, task)
        task.log.append(f"migration finished {'with problems' if self.has_problems else 'successfully'}")

    def _start_there(self, guest: Guest, task: Task) -> None:
        call = self.call
        try:
            power.boot(Call(call.cluster, call.identity, {**call.where, "node": self.target}, {}), guest, task)
        except ApiError as error:
            task.log.append(f"ERROR: {error}")
            self.has_problems = True

    def _shut_down(self, guest: Guest, task: Task) -> None:
        """The stop applies what is pending, but LXC/Migrate.pm's phase1 writes back the config as read before.

        So the start applies it all again, and a volume that the stop allocated is left on the old node.
        """
        before = guest.config.copy()
        power.shut_down(self.call, guest, task, force=False, patience=180)
        guest.save(before)

    def _prepare(self, guest: Guest) -> None:
        call = self.call
        if not call.cluster.nodes[self.target].reachable:
            raise ApiError("Can't connect to destination address using public key")
        if guest.running and guest.kind == "lxc" and not call.flag("restart"):
            raise ApiError("lxc live migration is currently not implemented")
        if guest.kind == "qemu":
            if self.job and "remove_job" in self.job.settings:
                raise ApiError("refusing to migrate replicated VM whose replication job is marked for removal")
            migration_checks.check_devices(call, guest, self.target, call.flag("force"))
        else:
            for key, volid in slots_in(guest.config.values).items():
                if not is_volume_id(volid) and "shared=1" not in guest.config.values[key]:
                    raise ApiError(f"cannot migrate local {ct_volumes.mount_type(volid)} mount point '{key}'")
        for volid in filter(is_volume_id, disks_in(guest.config.values).values()):
            storage = call.storages.holding(volid)
            self._usable(storage.name if storage.shared else self._destination(storage))

    def _destination(self, source: Storage) -> str:
        return self.mapping.get(source.name) or self.mapping.get("", source.name)

    def _local_volumes(self, guest: Guest) -> list[Volume]:
        """QemuMigrate.pm: scan_local_volumes; LXC/Migrate.pm: phase1."""
        call, attached = self.call, slots_in(guest.config.values)
        for key, volid in attached.items():
            if volid.startswith(("/", "cdrom")) and "shared=1" not in guest.config.values[key]:
                raise ApiError(f"can't migrate local disk '{volid}': local file/device")
        # A live migration allocates by slot, so that is how the new names are numbered.
        by_slot = [volid for _, volid in sorted(attached.items())] if self.is_live else []
        volids = dict.fromkeys([*by_slot, *sorted(guest.config.volume_ids())])
        volumes = [volume for volid in volids if (volume := call.storages.find(call.node, volid)) and volume.node]
        for volume in volumes:
            if reason := self._obstacle(guest, volume):
                noun = "disk" if call.kind == "qemu" else "volume"
                raise ApiError(f"can't migrate local {noun} '{volume.volid}': {reason}")
        return volumes

    def _obstacle(self, guest: Guest, volume: Volume) -> str | None:
        storage, is_vm = self.call.storages.get(volume.storage), guest.kind == "qemu"
        if volume.kind == "iso":
            return "local cdrom image"
        if "cloudinit" in volume.leaf:
            return None
        if volume.owner != guest.vmid:
            return f"owned by other {'VM (owner = VM' if is_vm else 'guest (owner ='} {volume.owner})"
        if guest.config.in_snapshot(volume.volid):
            if self.is_live and not (self.job and volume in replication.volumes(self.call.cluster, guest, False)):
                return "online storage migration not possible if non-replicated snapshot exists"
            if storage.type != "zfspool" and (volume.format != "qcow2" or storage.volume_chain):
                return "non-migratable snapshot exists"
        if is_vm and self.call.storages.has_linked_clones(volume):
            return "referenced by linked clone(s)"
        if storage.type not in ("dir", "zfspool", "lvmthin", "lvm"):
            return f"storage type '{storage.type}' not supported"
        if volume.parent:
            return f"it's a clone of '{volume.parent}'"
        if self._is_mirrored(volume) and not self.call.flag("with-local-disks"):
            return "can't live migrate attached local disks without with-local-disks option"
        return None

    def _is_mirrored(self, volume: Volume) -> bool:
        """All other volumes are copied offline, even while the VM runs."""
        disks = disks_in(self.guest.config.values)
        return self.is_live and any(volid == volume.volid and key != "tpmstate0" for key, volid in disks.items())

    def _copy(self, volume: Volume) -> Volume:
        """Only a live migration converts; offline, both storages must speak the same stream format."""
        storages, source = self.call.storages, self.call.storages.get(volume.storage)
        storage = self._usable(self._destination(source))
        volume_format = storage.usable_format(volume.format)
        fits = volume_format == volume.format and (source.type == "zfspool") == (storage.type == "zfspool")
        if not fits and not self._is_mirrored(volume):
            raise ApiError(f"cannot migrate from storage type '{source.type}' to '{storage.type}'")
        stem = volume.leaf.removesuffix(f".{volume.format}")
        wanted = f"{storage.name}:{storage.new_name(self.target, self.guest.vmid, volume_format, stem)}"
        keeps_name = not storages.find(self.target, wanted) and not self._is_mirrored(volume)
        copy = storages.allocate(
            self.target, storage.name, self.guest.vmid, volume_format, volume.size, stem if keeps_name else None
        )
        copy.content, copy.origin, copy.snapshots = volume.content, volume.origin, volume.snapshots
        copy.guids = {} if self._is_mirrored(volume) else volume.guids
        return copy

    def _hand_over(self, guest: Guest, copies: list[tuple[Volume, Volume]]) -> None:
        config, names = guest.config.copy(), {old.volid: new.volid for old, new in copies}
        config.snapshots = {name: dict(values) for name, values in config.snapshots.items()}
        for section in (config.values, config.pending, *config.snapshots.values()):
            for key, value in section.items():
                if names_volume(key) and (volid := volume_of(value)) in names:
                    section[key] = value.replace(volid, names[volid], 1)
        if guest.kind == "qemu":
            _update_labels(config.values, {new.volid: old.size for old, new in copies})
        del config.values["lock"]
        guest.save(config)
        for old, _ in copies:
            self.call.storages.try_free(self.call.node, old.volid)
        self.call.cluster.move(guest, self.target)


def _update_labels(values: dict[str, str], sizes: dict[str, int]) -> None:
    """QemuMigrate.pm: config_update_local_disksizes; migrate-storage.txt."""
    for slot, drive in vm_drives.drives_in(values).items():
        if size := vm_drives.fixed_size(slot, drive) if slot in ("efidisk0", "tpmstate0") else sizes.get(drive["file"]):
            values[slot] = vm_drives.write(slot, {**drive, "size": str(size)})
