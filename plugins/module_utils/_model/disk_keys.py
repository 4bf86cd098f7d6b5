"""The slots that hold volumes, and Proxmox's options for each."""

from __future__ import annotations

from .common_keys import OFF, ON
from .errors import Refusal
from .records import Field, Parts, Record
from .values import FLAG, PATH, Caseless, Choice, Encoded, Joined, Number, Text, Whole

VOLUME = "volume"  # the bare first value, which a VM's drives also call `file`

_DIRECTIONS = ("", "_rd", "_wr")
_THROTTLES = {
    **{f"mbps{direction}{burst}": Field(Number(0), "0") for direction in _DIRECTIONS for burst in ("", "_max")},
    **{f"iops{direction}{burst}": Field(Whole(0), "0") for direction in _DIRECTIONS for burst in ("", "_max")},
    **{f"{unit}{direction}_max_length": Field(Whole(1)) for unit in ("bps", "iops") for direction in _DIRECTIONS},
}
_DEPENDENCIES = {
    **{f"mbps{direction}_max": f"mbps{direction}" for direction in _DIRECTIONS},
    **{f"bps{direction}_max_length": f"mbps{direction}_max" for direction in _DIRECTIONS},
    **{f"iops{direction}_max_length": f"iops{direction}_max" for direction in _DIRECTIONS},
}
_ALIASES = {
    "file": VOLUME,
    **{f"{limit}_length": f"{limit}_max_length" for limit in ("bps_rd", "bps_wr", "iops_rd", "iops_wr")},
}


def _drive_rule(parts: Parts) -> None:
    """Refuse a combination of drive options that Proxmox would reject."""
    limits = {name for name, field in _THROTTLES.items() if field.meaning(parts.get(name)) is not None}
    for name, dependency in _DEPENDENCIES.items():
        if name in limits and dependency not in limits:
            raise Refusal(f"{name} needs {dependency}. Set that too.")
    for total in ("mbps", "iops"):
        if total in limits and limits & {f"{total}_rd", f"{total}_wr"}:
            raise Refusal(f"{total} cannot be combined with {total}_rd or {total}_wr. Write one side as absent.")
    if parts.get("media") == "cdrom" and OFF.meaning(parts.get("snapshot")):
        raise Refusal("a CD-ROM takes no snapshot option.")


_DRIVE = {
    "aio": Field(Choice("native threads io_uring")),
    "backup": ON,
    "cache": Field(Choice("none writethrough writeback unsafe directsync")),
    "detect_zeroes": Field(FLAG),
    "discard": Field(Choice("ignore on"), "ignore"),
    "replicate": ON,
    "rerror": Field(Choice("ignore report stop")),
    "serial": Field(Encoded(longest=60)),
    "shared": OFF,
    "snapshot": OFF,
    "werror": Field(Choice("enospc ignore report stop")),
    **_THROTTLES,
    **dict.fromkeys(("cyls", "heads", "secs"), Field(Whole(0), until=8)),
    "trans": Field(Choice("none lba auto"), until=8),
}
_EMULATED = {"ssd": OFF, "wwn": Field(Caseless("'0x' and 16 hex digits, in quotes", r"0x[0-9a-fA-F]{16}"))}
_PARAVIRTUAL = {"iothread": OFF, "ro": OFF}
_SCSI = {
    "product": Field(Text("up to 16 letters, digits, spaces, - and _", r"[\w -]{1,16}")),
    "queues": Field(Whole(2)),
    "scsiblock": OFF,
    "vendor": Field(Text("up to 8 letters, digits, spaces, - and _", r"[\w -]{1,8}")),
}
_EFI = {
    "efitype": Field(Choice("2m 4m"), "2m", fixed=True),
    "ms-cert": Field(Choice("2011 2023 2023w 2023k"), "2011"),
    "pre-enrolled-keys": Field(FLAG, "0", fixed=True),
}
_ID_MAP = Text("passthrough, or a mapping such as u:1000:101000:1", r"passthrough|[ug]:\d+:\d+:[1-9]\d*")
_MOUNT = {
    "acl": Field(FLAG),
    "idmap": Field(Joined(_ID_MAP, ";"), since=9),
    "mountoptions": Field(Joined(Choice("discard lazytime noatime nodev noexec nosuid"), ";")),
    "quota": OFF,
    "replicate": ON,
    "ro": OFF,
    "shared": OFF,
}
_MOUNT_POINT = {"mp": Field(PATH, required=True), "backup": OFF, "keepattrs": Field(FLAG, "0", since=9)}


def _slot(options: dict[str, Field], count: int = 0) -> Field:
    return Field(Record(options, bare=VOLUME, device=True, aliases=_ALIASES, rule=_drive_rule), count=count)


VM_SLOTS = {
    "ide[n]": _slot({**_DRIVE, **_EMULATED, "model": Field(Encoded(longest=120))}, 4),
    "sata[n]": _slot({**_DRIVE, **_EMULATED}, 6),
    "scsi[n]": _slot({**_DRIVE, **_EMULATED, **_PARAVIRTUAL, **_SCSI}, 31),
    "virtio[n]": _slot({**_DRIVE, **_PARAVIRTUAL}, 16),
    "efidisk0": _slot(_EFI),
    "tpmstate0": _slot({"version": Field(Choice("v1.2 v2.0"), "v1.2", fixed=True)}),
    "unused[n]": _slot({}, 256),
}
CT_SLOTS = {
    "rootfs": _slot(_MOUNT),
    "mp[n]": _slot({**_MOUNT_POINT, **_MOUNT}, 256),
    "unused[n]": _slot({}, 256),
}
