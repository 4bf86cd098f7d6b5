"""Which guest owns a volume. Proxmox frees a volume only for its owner, whose vmid is in the volume's name."""

from __future__ import annotations

import re

LUN_TYPES = ("iscsi", "iscsidirect")  # storages that only offer what their target has
NOBODY = 0  # a LUN or an ISO
UNKNOWN = -1  # only the storage's listing tells, and the login cannot see that

# These patterns follow `parse_volname` of each storage plugin. No name matches two of them.
_FILE = r"(?:\d+/base-[^/]+/)?(\d+)/[^/]+|(?:iso|import|vztmpl)/.+"
_DEVICE = r"(?:base(?:vol)?-\d+-[^/]+/)?(?:vm|base|subvol|basevol)-(\d+)-[^/]+"
_LINSTOR = r"pm-[0-9a-f]{8}_(\d+)"
_NAMING = {
    **dict.fromkeys(("dir", "nfs", "cifs", "glusterfs", "cephfs", "btrfs"), re.compile(_FILE)),
    **dict.fromkeys(("lvm", "lvmthin", "zfspool", "zfs", "rbd"), re.compile(_DEVICE)),
    "drbd": re.compile(f"{_LINSTOR}|{_DEVICE}"),
    **dict.fromkeys(LUN_TYPES, re.compile(".+")),
}
_ANY_NAMING = re.compile(f"{_FILE}|{_DEVICE}|{_LINSTOR}")
_BASE_IMAGE = re.compile(r"(?<=:)(?:\d+/)?base(?:vol)?-\d+-[^/]+/")


def owner_by_name(volume: str) -> int | None:
    """Return the owner's vmid (or NOBODY) that the name suggests on any type of storage, or None if unclear."""
    return _owner(_ANY_NAMING, volume)


def owner_by_type(volume: str, storage_type: str) -> int | None:
    """Return the owner's vmid (or NOBODY) on this type of storage. Return None for a third party's type."""
    return (_owner(_NAMING[storage_type], volume) or NOBODY) if storage_type in _NAMING else None


def _owner(pattern: re.Pattern[str], volume: str) -> int | None:
    match = pattern.fullmatch(volume.partition(":")[2])
    return int(next(filter(None, match.groups()), NOBODY)) if match else None


def without_base(volume: str) -> str:
    """Return a linked clone's volume without its base image. Proxmox accepts the name in either form."""
    return _BASE_IMAGE.sub("", volume, count=1)


def short_name(volume: str) -> str:
    """Return a volume's name without its storage and folders."""
    return re.split("[:/]", volume)[-1]


def names_before_template(volume: str) -> set[str]:
    """Return the names that a template's volume may have had: vm-120-disk-0 becomes base-120-disk-0."""
    return {re.sub(r"(?<=[:/])base(?:vol)?(?=-\d+-[^/]+$)", stem, volume) for stem in ("vm", "subvol")}


def is_named_by_hand(volume: str) -> bool:
    """Tell whether the volume has a name that Proxmox would never give a new one."""
    return not re.search(r"-(disk-\d+|cloudinit)(\.\w+)?$", volume)


def is_kubernetes_volume(volume: str) -> bool:
    """Tell whether this is a Kubernetes volume, whose driver attaches it to whichever guest needs it."""
    return bool(re.match(r"vm-\d+-pvc-", short_name(volume)))
