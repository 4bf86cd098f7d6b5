"""The cluster's storages: allocating, renaming and freeing volumes, under the storage lock."""

from __future__ import annotations

import itertools
import re
from contextlib import AbstractContextManager

from .errors import ApiError
from .faults import PlantedError, strike
from .oci import OciImage
from .scheduler import Scheduler
from .schema.formats import UNITS, VOLUME_PATTERN
from .switches import Switches
from .volumes import Storage, Volume, VolumeName

CAPACITY = 100 * UNITS["T"]


def is_volume_id(text: str) -> bool:
    return VOLUME_PATTERN.fullmatch(text) is not None


def split_volume_id(volid: str) -> tuple[str, str]:
    if not (parts := VOLUME_PATTERN.fullmatch(volid)):
        raise ApiError(f"unable to parse volume ID '{volid}'")
    return parts[1], parts[2]


class Storages:
    def __init__(self, scheduler: Scheduler, switches: Switches) -> None:
        self.by_name: dict[str, Storage] = {}
        self.registry: dict[str, OciImage] = {}  # all that a node can pull, by reference
        self.free_faults: list[PlantedError] = []
        self._scheduler = scheduler
        self._switches = switches
        self._serials = itertools.count(1)

    def get(self, name: str) -> Storage:
        if name not in self.by_name:
            raise ApiError(f"storage '{name}' does not exist")
        return self.by_name[name]

    def usable(self, name: str, node: str) -> Storage:
        storage = self.get(name)
        if not storage.enabled:
            raise ApiError(f"storage '{name}' is disabled")
        if not storage.is_on(node):
            raise ApiError(f"storage '{name}' is not available on node '{node}'")
        return storage

    def holding(self, volid: str) -> Storage:
        return self.get(split_volume_id(volid)[0])

    def parse(self, volid: str) -> VolumeName:
        return self.holding(volid).parse(split_volume_id(volid)[1])

    def owner(self, volid: str) -> int | None:
        return self.parse(volid).owner if is_volume_id(volid) else None

    def find(self, node: str, volid: str) -> Volume | None:
        storage = self.by_name.get(volid.partition(":")[0])
        return storage.volumes(node).get(volid) if storage else None

    def volume(self, node: str, volid: str) -> Volume:
        self.usable(split_volume_id(volid)[0], node)
        if not (volume := self.find(node, volid)):
            raise ApiError(f"volume '{volid}' does not exist")
        return volume

    def all_volumes(self) -> list[Volume]:
        places = [place for storage in self.by_name.values() for place in storage.places.values()]
        return [volume for place in places for volume in place.values()]

    def at_path(self, node: str, path: str) -> Volume | None:
        return next((each for each in self.all_volumes() if each.path == path and each.node in (None, node)), None)

    def activate(self, node: str, volid: str) -> None:
        """What a start finds (foreign-volumes.txt)."""
        storage, name = split_volume_id(volid)
        if self.usable(storage, node).type == "lvmthin" and not self.find(node, volid):
            raise ApiError(f"no such logical volume pve/{name}")
        self.volume(node, volid)

    def new_content(self) -> str:
        return f"content-{next(self._serials)}"

    def put(self, node: str, volid: str, size: int) -> Volume:
        """Make a volume appear, with new content."""
        storage, name = self.holding(volid), self.parse(volid)
        home = None if storage.shared else node
        volume = Volume(volid, home, name.kind, name.format, size, name.owner, self.new_content())
        storage.volumes(node)[volid] = volume
        return volume

    def lock(self, storage: Storage, node: str) -> AbstractContextManager[None]:
        if storage.shared:
            name, text = storage.name, f"cfs-lock 'storage-{storage.name}' error: got lock request timeout"
        else:
            name = f"{node}/{storage.name}"
            text = f"can't lock file '/var/lock/pve-manager/pve-storage-{storage.name}' - got timeout"
        return self._scheduler.lock(f"storage:{name}", 10 * self._switches.time_scale, text)

    def allocate(
        self, node: str, name: str, vmid: int, volume_format: str, size: int, stem: str | None = None, parent: str = ""
    ) -> Volume:
        storage = self.usable(name, node)
        if storage.type in ("iscsi", "pbs"):
            raise ApiError(f"can't allocate space in {storage.type} storage")
        if storage.type == "rbd":
            volume_format = "raw"
        if volume_format not in storage.traits.formats and not storage.traits.files:
            raise ApiError(f"unsupported format '{volume_format}'")
        with self.lock(storage, node):
            own_pace = storage.volume_seconds
            self._scheduler.dawdle(self._switches.volume_seconds if own_pace is None else own_pace)
            prefix = f"{parent}/" if parent else f"{name}:"
            volid = prefix + storage.new_name(node, vmid, volume_format, stem)
            if volid in storage.volumes(node):
                raise ApiError(f"disk image '{volid}' already exists")
            volume = self.put(node, volid, storage.rounded(size, volume_format))
            volume.parent = parent or None
            return volume

    def link(self, node: str, source: Volume, vmid: int) -> Volume:
        traits = self.get(source.storage).traits
        parent = source.volid if traits.names_parent and source.is_base else ""
        volume_format = "qcow2" if traits.files else source.format
        volume = self.allocate(node, source.storage, vmid, volume_format, source.size, parent=parent)
        volume.origin = source.content
        return volume

    def has_feature(self, volume: Volume, feature: str, snapshot: bool = False, container: bool = False) -> bool:
        traits = self.get(volume.storage).traits
        if traits.files:
            needs_qcow2 = snapshot or feature == "snapshot"
            if (needs_qcow2 and volume.format != "qcow2") or (container and feature == "clone"):
                return False
            if volume.format == "subvol" and feature != "template":
                return False
        return traits.has(feature, "snap" if snapshot else "base" if volume.is_base else "current")

    def _rekey(self, volume: Volume, volid: str) -> None:
        place = self.get(volume.storage).volumes(volume.node)
        place[volid] = place.pop(volume.volid)
        volume.volid = volid

    def make_base(self, volume: Volume) -> Volume:
        """Rename a volume for a template, where the storage has base volumes."""
        storage = self.get(volume.storage)
        if self.has_feature(volume, "template"):
            if storage.traits.files:
                name = f"{volume.owner}/{re.sub('^(vm|subvol)-', 'base-', volume.leaf)}"
            else:
                name = re.sub("^vm-", "base-", re.sub("^subvol-", "basevol-", volume.leaf))
            self._rekey(volume, f"{storage.name}:{name}")
        return volume

    def rename(self, node: str, volume: Volume, vmid: int) -> None:
        """Give a volume to another guest. A linked clone stays linked (rebuild.txt)."""
        storage = self.get(volume.storage)
        with self.lock(storage, node):
            if storage.volume_chain and volume.snapshots:
                raise ApiError("we can't rename volume if a snapshot backed by a volume-chain exists")
            if storage.type != "drbd":
                name = storage.new_name(node, vmid, volume.format, None)
            elif volume.leaf.startswith("pm-"):
                name = f"{volume.leaf.rpartition('_')[0]}_{vmid}"
            else:
                raise ApiError("rename_volume only possible for uuid disk names")
            self._rekey(volume, f"{volume.parent}/{name}" if volume.parent else f"{storage.name}:{name}")
            volume.owner = vmid

    def has_linked_clones(self, volume: Volume) -> bool:
        siblings = self.get(volume.storage).volumes(volume.node).values()
        return volume.is_base and any(other.parent == volume.volid for other in siblings)

    def resize(self, volume: Volume, size: int) -> None:
        storage = self.get(volume.storage)
        if storage.type == "iscsi":
            raise ApiError("volume resize is not possible on iscsi device")
        if storage.traits.files and volume.format not in ("raw", "qcow2"):
            raise ApiError("can't resize this image format")
        volume.size = storage.rounded(size, volume.format)

    def free(self, node: str, volid: str) -> None:
        """A volume that is missing is no error (foreign-volumes.txt)."""
        if not (volume := self.find(node, volid)):
            return
        storage = self.get(volume.storage)
        if self.has_linked_clones(volume):
            raise ApiError(f"base volume '{split_volume_id(volid)[1]}' is still in use by linked clones")
        if volume.archive and volume.archive.protected and storage.server:  # backup_info.rs: destroy
            raise ApiError("proxmox-backup-client failed: Error: cannot remove protected snapshot")
        if volume.archive and volume.archive.protected:
            raise ApiError(f"cannot remove protected volume '{split_volume_id(volid)[1]}' on '{storage.name}'")
        if storage.type == "iscsi":
            raise ApiError("can't free space in iscsi storage")
        if not self._scheduler.job.direct and (text := strike(self.free_faults, volid)):
            raise ApiError(text)
        del storage.volumes(node)[volid]

    def try_free(self, node: str, volid: str) -> str | None:
        """For the many places where Proxmox only warns. Returns the error."""
        try:
            self.free(node, volid)
        except ApiError as error:
            return str(error)
        return None
