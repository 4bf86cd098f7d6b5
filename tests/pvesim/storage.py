"""Storages and their volumes: naming, rounding, formats and the storage lock."""

from __future__ import annotations

import itertools
import re
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace

from .errors import ApiError
from .scheduler import Scheduler
from .schema.formats import MIB, VOLUME_PATTERN
from .switches import Switches


@dataclass(frozen=True)
class StorageType:
    noun: str  # what its errors call a volume
    formats: tuple[str, ...]
    granule: int
    linked_from: tuple[str, ...]  # which of "base" and "snapshot" a linked clone can have as parent
    names_parent: bool = False
    files: bool = False
    shared: bool = False


_DIRECTORY = StorageType(
    "directory", ("qcow2", "raw", "subvol", "vmdk"), 1024, ("base",), names_parent=True, files=True
)
TYPES = {
    "dir": _DIRECTORY,
    "nfs": replace(_DIRECTORY, formats=("qcow2", "raw", "vmdk"), shared=True),
    "lvm": StorageType("lvm", ("raw",), 4 * MIB, ()),
    "lvmthin": StorageType("lvm", ("raw",), 4 * MIB, ("base", "snapshot")),
    "zfspool": StorageType("zfs", ("raw", "subvol"), MIB, ("base",), names_parent=True),
    "rbd": StorageType("rbd", ("raw",), MIB, ("base", "snapshot"), names_parent=True, shared=True),
}
FILE_NAMES = {
    "iso": re.compile(r"iso/[^/]+\.(?i:iso|img)"),
    "vztmpl": re.compile(r"vztmpl/[^/]+\.tar(\.(gz|xz|zst|bz2))?"),
    "import": re.compile(r"import/[\w.+=\-]+\.(ova|ovf|qcow2|raw|vmdk)"),
    "snippets": re.compile(r"snippets/[^/]+"),
}
IMAGE_FILE = re.compile(r"(?:\d+/base-[^/]+/)?(\d+)/[^/\s]+\.(raw|qcow2|vmdk|subvol)")
IMAGE_DEVICE = re.compile(r"(?:base(?:vol)?-[^/]+/)?(vm|base|subvol|basevol)-(\d+)-[^/\s]+")


@dataclass(frozen=True)
class VolumeName:
    """What a volume's name alone tells."""

    kind: str
    format: str
    owner: int | None = None


@dataclass
class Volume:
    volid: str
    node: str | None  # None on shared storage
    kind: str  # images, iso, vztmpl, import or snippets
    format: str
    size: int
    owner: int | None
    content: str  # the identity of the data
    origin: str | None = None  # the `content` that it was cloned or imported from
    parent: str | None = None  # the base volume, where the storage records it
    checksums: dict[str, str] = field(default_factory=dict, repr=False)  # of a download

    @property
    def storage(self) -> str:
        return self.volid.partition(":")[0]

    @property
    def leaf(self) -> str:
        return re.split("[:/]", self.volid)[-1]

    @property
    def is_base(self) -> bool:
        return self.leaf.startswith("base")


@dataclass
class Storage:
    name: str
    type: str
    content: tuple[str, ...]
    shared: bool = False
    nodes: tuple[str, ...] | None = None
    enabled: bool = True
    format: str = "raw"
    volume_seconds: float | None = None
    places: dict[str | None, dict[str, Volume]] = field(default_factory=dict, repr=False)

    @property
    def traits(self) -> StorageType:
        return TYPES[self.type]

    def volumes(self, node: str | None) -> dict[str, Volume]:
        return self.places.setdefault(None if self.shared else node, {})

    def is_on(self, node: str) -> bool:
        return self.nodes is None or node in self.nodes

    def rounded(self, size: int, volume_format: str) -> int:
        granule = 1024 if volume_format == "subvol" else self.traits.granule
        return -(-size // granule) * granule

    def usable_format(self, wanted: str) -> str:
        return wanted if wanted in self.traits.formats else self.format

    def parse(self, name: str) -> VolumeName:
        if self.traits.files:
            if image := IMAGE_FILE.fullmatch(name):
                return VolumeName("images", image[2], int(image[1]))
            for kind, pattern in FILE_NAMES.items():
                if pattern.fullmatch(name):
                    extension = name.rpartition(".")[2]
                    packed = "tar" if extension == "tar" else f"t{extension}"
                    return VolumeName(
                        kind, {"iso": "iso", "vztmpl": packed, "snippets": "snippet"}.get(kind, extension)
                    )
        elif image := IMAGE_DEVICE.fullmatch(name):
            return VolumeName("images", "subvol" if image[1].endswith("vol") else "raw", int(image[2]))
        raise ApiError(f"unable to parse {self.traits.noun} volume name '{name}'")

    def new_name(self, node: str, vmid: int, volume_format: str, stem: str | None) -> str:
        if stem is None:
            leaves = " ".join(volume.leaf for volume in self.volumes(node).values() if volume.owner == vmid)
            taken = {int(number) for number in re.findall(r"-disk-(\d+)", leaves)}
            number = next(number for number in itertools.count() if number not in taken)
            stem = f"{'subvol' if volume_format == 'subvol' else 'vm'}-{vmid}-disk-{number}"
        return f"{vmid}/{stem}.{volume_format}" if self.traits.files else stem


def is_volume_id(text: str) -> bool:
    return VOLUME_PATTERN.fullmatch(text) is not None


def split_volume_id(volid: str) -> tuple[str, str]:
    if not (parts := VOLUME_PATTERN.fullmatch(volid)):
        raise ApiError(f"unable to parse volume ID '{volid}'")
    return parts[1], parts[2]


class Storages:
    def __init__(self, scheduler: Scheduler, switches: Switches) -> None:
        self.by_name: dict[str, Storage] = {}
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

    def put(self, node: str, volid: str, size: int) -> Volume:
        """Make a volume appear, with new content."""
        storage, name = self.holding(volid), self.parse(volid)
        home = None if storage.shared else node
        volume = Volume(volid, home, name.kind, name.format, size, name.owner, f"content-{next(self._serials)}")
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
        if storage.type == "rbd":
            volume_format = "raw"
        if volume_format not in storage.traits.formats:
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
        storage = self.get(volume.storage)
        if feature == "clone":
            parent = "snapshot" if snapshot else "base" if volume.is_base else "current"
            return parent in storage.traits.linked_from and not (container and storage.traits.files)
        can_snapshot = volume.format == "qcow2" if storage.traits.files else storage.type != "lvm"
        if feature == "snapshot":
            return can_snapshot
        return not snapshot or (can_snapshot and storage.type != "zfspool")

    def make_base(self, volume: Volume) -> Volume:
        """Rename a volume for a template. Thick LVM has no base volumes."""
        storage = self.get(volume.storage)
        if storage.traits.linked_from and not volume.is_base:
            place = storage.volumes(volume.node)
            del place[volume.volid]
            leaf = re.sub("^vm-", "base-", re.sub("^subvol-", "basevol-", volume.leaf))
            volume.volid = f"{storage.name}:{volume.owner}/{leaf}" if storage.traits.files else f"{storage.name}:{leaf}"
            place[volume.volid] = volume
        return volume

    def has_linked_clones(self, volume: Volume) -> bool:
        siblings = self.get(volume.storage).volumes(volume.node).values()
        return volume.is_base and any(other.parent == volume.volid for other in siblings)

    def resize(self, volume: Volume, size: int) -> None:
        if volume.format == "vmdk":
            raise ApiError("can't resize this image format")
        volume.size = self.get(volume.storage).rounded(size, volume.format)

    def free(self, node: str, volid: str) -> None:
        if volume := self.find(node, volid):
            if self.has_linked_clones(volume):
                raise ApiError(f"base volume '{volid}' is still in use by linked clones")
            del self.get(volume.storage).volumes(node)[volid]
