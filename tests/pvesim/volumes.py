"""Storage types, and what each calls its volumes."""

from __future__ import annotations

import hashlib
import itertools
import re
from collections.abc import Container, Mapping, MutableMapping
from dataclasses import dataclass, field, replace

from .archive import Archive
from .backup_server import BackupServer
from .errors import ApiError
from .oci import OciImage
from .schema.formats import MIB


@dataclass(frozen=True)
class StorageType:
    """From `parse_volname` and `volume_has_feature` of each storage plugin."""

    noun: str  # what its errors call a volume
    formats: tuple[str, ...]
    granule: int
    features: str  # a feature and the states that have it, as in `copy:base,current`
    names_parent: bool = False
    files: bool = False
    shared: bool = False

    def has(self, feature: str, state: str) -> bool:
        return state in dict(item.split(":") for item in self.features.split()).get(feature, "").split(",")


_USUAL = "rename:current template:current"
_DIRECTORY = StorageType(
    "directory",
    ("qcow2", "raw", "subvol", "vmdk"),
    1024,
    f"{_USUAL} clone:base copy:base,current,snap snapshot:current,snap",
    names_parent=True,
    files=True,
)
TYPES = {
    "dir": _DIRECTORY,
    "nfs": replace(_DIRECTORY, formats=("qcow2", "raw", "vmdk"), shared=True),
    "lvm": StorageType("lvm", ("raw",), 4 * MIB, "rename:current copy:base,current"),
    "lvmthin": StorageType(
        "lvm", ("raw",), 4 * MIB, f"{_USUAL} clone:base,snap copy:base,current,snap snapshot:current"
    ),
    "zfspool": StorageType(
        "zfs",
        ("raw", "subvol"),
        MIB,
        f"{_USUAL} clone:base copy:base,current snapshot:current,snap replicate:base,current",
        names_parent=True,
    ),
    "rbd": StorageType(
        "rbd",
        ("raw",),
        MIB,
        f"{_USUAL} clone:base,snap copy:base,current,snap snapshot:current,snap",
        names_parent=True,
        shared=True,
    ),
    "drbd": StorageType("PVE", ("raw",), 1024, "rename:current copy:current snapshot:current", shared=True),
    "iscsi": StorageType("iscsi", ("raw",), 512, "copy:current", shared=True),
    "pbs": StorageType("PBS", ("raw",), 1, "", shared=True),
}
OPAQUE = StorageType("plugin", ("raw",), MIB, "copy:current snapshot:current")  # stands for any third party's
_IMPORT = r"import/[\w.+=\- ]+"
FILE_NAMES = {
    "iso": re.compile(r"iso/[^/]+\.(?i:iso|img)"),
    "vztmpl": re.compile(r"vztmpl/[^/]+\.tar(\.(gz|xz|zst|bz2))?"),
    "import": re.compile(rf"{_IMPORT}\.(ova|ovf|qcow2|raw|vmdk)"),
    "snippets": re.compile(r"snippets/[^/]+"),
}
IN_OVA = re.compile(rf"{_IMPORT}\.ova/[\w.+=\- ]+\.(qcow2|raw|vmdk)")
BACKUP = re.compile(r"backup/vzdump-(?:qemu|lxc)-(\d+)-[^/]+?\.((?:tar|vma)(?:\.(?:gz|lzo|zst|bz2))?)")
SNAPSHOT = re.compile(r"backup/(vm|ct)/(\d+)/\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ")
IMAGE_FILE = re.compile(r"(?:\d+/base-[^/]+/)?(\d+)/[^/\s]+\.(raw|qcow2|vmdk|subvol)")
IMAGE_DEVICE = re.compile(r"(?:base(?:vol)?-[^/]+/)?(vm|base|subvol|basevol)-(\d+)-[^/\s]+")
LVM_NAME = re.compile(r"(?i)[a-z0-9][a-z0-9\-_.]*[a-z0-9]")
LINSTOR_NAME = re.compile(r"pm-[0-9a-f]{8}_(\d+)|vm-(\d+)-[a-z][a-z0-9\-_.]*[a-z0-9]")
LUN = re.compile(r"\d+\.\d+\.\d+\.[^/\s]+")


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
    kind: str  # images, iso, vztmpl, import, snippets or backup
    format: str
    size: int
    owner: int | None
    content: str  # the identity of the data
    origin: str | None = None  # the `content` that it was cloned or imported from
    parent: str | None = None  # the base volume, where the storage records it
    checksums: dict[str, str] = field(default_factory=dict, repr=False)  # of a download
    members: Mapping[str, int] = field(default_factory=dict, repr=False)  # the sizes of the disks in an OVA
    snapshots: Mapping[str, tuple[str, int]] = field(default_factory=dict, repr=False)  # content and size, oldest first
    # Every snapshot that ZFS would list, replication's too, oldest first. Only a copy of the dataset has the same GUID.
    guids: Mapping[str, str] = field(default_factory=dict, repr=False, compare=False)
    archive: Archive | None = field(default=None, repr=False)  # of a backup
    image: OciImage | None = field(default=None, repr=False)  # in an OS template

    @property
    def storage(self) -> str:
        return self.volid.partition(":")[0]

    @property
    def leaf(self) -> str:
        return re.split("[:/]", self.volid)[-1]

    @property
    def path(self) -> str:
        return f"/mnt/pve/{self.volid.replace(':', '/')}"

    @property
    def is_base(self) -> bool:
        return self.leaf.startswith(("base-", "basevol-"))

    def drop_snapshots(self, names: Container[str]) -> None:
        self.snapshots = {name: state for name, state in self.snapshots.items() if name not in names}
        self.guids = {name: guid for name, guid in self.guids.items() if name not in names}

    def at(self, snapshot: str | None) -> Volume:
        """The volume as a snapshot has it."""
        content, size = self.snapshots.get(snapshot or "", (self.content, self.size))
        return replace(self, content=content, size=size)


@dataclass
class Storage:
    name: str
    type: str
    content: tuple[str, ...]
    shared: bool = False
    nodes: tuple[str, ...] | None = None
    enabled: bool = True
    format: str = "raw"
    volume_chain: bool = False  # snapshot-as-volume-chain
    prune_backups: str = ""
    volume_seconds: float | None = None
    owners: dict[str, int] = field(default_factory=dict, repr=False)  # where the names do not tell
    _serials: itertools.count[int] = field(default_factory=itertools.count, repr=False)
    places: dict[str | None, MutableMapping[str, Volume]] = field(default_factory=dict, repr=False)

    @property
    def server(self) -> BackupServer | None:
        place = self.places.get(None)
        return place if isinstance(place, BackupServer) else None

    @property
    def traits(self) -> StorageType:
        return TYPES.get(self.type, OPAQUE)

    def volumes(self, node: str | None) -> MutableMapping[str, Volume]:
        return self.places.setdefault(None if self.shared else node, {})

    def is_on(self, node: str) -> bool:
        return self.nodes is None or node in self.nodes

    def rounded(self, size: int, volume_format: str) -> int:
        granule = 1024 if volume_format == "subvol" else self.traits.granule
        return max(-(-size // granule) * granule, 3 * MIB if self.type == "drbd" else 0)

    def usable_format(self, wanted: str) -> str:
        return wanted if wanted in self.traits.formats else self.format

    def parse(self, name: str) -> VolumeName:
        if self.traits.noun == "lvm" and not LVM_NAME.fullmatch(name):
            raise ApiError(f"lvm name '{name}' contains illegal characters")
        if not (parsed := _parse_file(name) if self.traits.files else self._parse_device(name)):
            raise ApiError(f"unable to parse {self.traits.noun} volume name '{name}'")
        return parsed

    def _parse_device(self, name: str) -> VolumeName | None:
        if self.type == "pbs":
            snapshot = SNAPSHOT.fullmatch(name)
            return VolumeName("backup", f"pbs-{snapshot[1]}", int(snapshot[2])) if snapshot else None
        if self.type == "iscsi":
            return VolumeName("images", "raw") if LUN.fullmatch(name) else None
        if self.type == "drbd":
            found = LINSTOR_NAME.fullmatch(name)
            return VolumeName("images", "raw", int(found[1] or found[2])) if found else None
        if image := IMAGE_DEVICE.fullmatch(name):
            return VolumeName("images", "subvol" if image[1].endswith("vol") else "raw", int(image[2]))
        return VolumeName("images", "raw", self.owners.get(name)) if self.traits is OPAQUE else None

    def new_name(self, node: str, vmid: int, volume_format: str, stem: str | None) -> str:
        if stem is None and (self.type == "drbd" or self.traits is OPAQUE):
            token = hashlib.sha1(f"{self.name}{next(self._serials)}".encode()).hexdigest()[:8]
            if self.type == "drbd":
                return f"pm-{token}_{vmid}"
            self.owners[f"vol-{token}"] = vmid
            return f"vol-{token}"
        if stem is None:
            leaves = " ".join(volume.leaf for volume in self.volumes(node).values() if volume.owner == vmid)
            taken = {int(number) for number in re.findall(r"-disk-(\d+)", leaves)}
            number = next(number for number in itertools.count() if number not in taken)
            stem = f"{'subvol' if volume_format == 'subvol' else 'vm'}-{vmid}-disk-{number}"
        return f"{vmid}/{stem}.{volume_format}" if self.traits.files else stem


def _parse_file(name: str) -> VolumeName | None:
    if image := IMAGE_FILE.fullmatch(name):
        return VolumeName("images", image[2], int(image[1]))
    if backup := BACKUP.fullmatch(name):
        return VolumeName("backup", backup[2], int(backup[1]))
    if member := IN_OVA.fullmatch(name):
        return VolumeName("import", f"ova+{member[1]}")
    for kind, pattern in FILE_NAMES.items():
        if pattern.fullmatch(name):
            extension = name.rpartition(".")[2]
            packed = "tar" if extension == "tar" else f"t{extension}"
            return VolumeName(kind, {"iso": "iso", "vztmpl": packed, "snippets": "snippet"}.get(kind, extension))
    return None
