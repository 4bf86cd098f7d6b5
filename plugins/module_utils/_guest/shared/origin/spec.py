"""How a guest is to be made when it does not exist."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Callable

from ...._engine.options import FREE, SECRET, SWITCH, TEXT, ArgumentSpec, optional, optionals
from ...._model.applications import may_be_image
from ...._model.downloads import Download, file_word, read_download, read_reference
from ...._model.errors import Refusal, Refusals, about
from ...._model.guest_types import CT, VM, GuestType
from ...._model.nodes import Nodes, read_nodes
from ...._model.special_values import SSH_KEYS, read_password
from ...._model.values import ABSENT, CONFIG_ID, POOL, STORAGE_ID, VMID, VOLUME_ID, Text, is_blank
from ..disks.spec import FORMATS, read_disk_size

NEW_GUEST: ArgumentSpec = {"node": FREE, "pool": TEXT, "vmid_range": FREE}
CT_CLONE: ArgumentSpec = {
    **NEW_GUEST,
    "source": {"type": "str", "required": True},
    "full": SWITCH,
    "storage": TEXT,
    "snapshot": TEXT,
}
VM_CLONE: ArgumentSpec = {**CT_CLONE, "format": {"type": "str", "choices": ["raw", "qcow2", "vmdk"]}}
CT_CREATE: ArgumentSpec = {
    **NEW_GUEST,
    "ostemplate": TEXT,
    "reference": TEXT,
    "url": TEXT,
    "checksum": TEXT,
    "storage": TEXT,
    "size": TEXT,
    "unprivileged": SWITCH,
    "password": SECRET,
    "ssh_public_keys": {"type": "raw", "no_log": False},
}
RESTORE: ArgumentSpec = {**NEW_GUEST, "backup": {"type": "str", "required": True}, "storage": TEXT, "unique": SWITCH}
LATEST = "latest"
_BACKUP = Text(
    "latest, or a backup such as local:backup/vzdump-qemu-120-2026_01_31-02_00_00.vma.zst",
    rf"{STORAGE_ID.pattern}:backup/\S+",
    255,
)
_OS_TEMPLATE = Text(
    "a volume such as local:vztmpl/debian-12.tar.zst (a download goes in url and checksum beside it)",
    rf"(?!https?://){VOLUME_ID.pattern}",
    255,
)


@dataclass(frozen=True)
class Clone:
    source: str
    full: bool | None = None
    storage: str | None = None
    format: str | None = None
    snapshot: str | None = None


@dataclass(frozen=True)
class Create:
    """All of these are a container's; a VM is created empty."""

    ostemplate: str | None = None
    download: Download | None = None
    storage: str | None = None
    size: int | None = None
    unprivileged: bool | None = None
    password: str | None = field(default=None, repr=False)
    ssh_public_keys: str | None = None


@dataclass(frozen=True)
class Restore:
    backup: str
    storage: str | None = None
    unique: bool | None = None


@dataclass(frozen=True)
class Origin:
    way: Clone | Create | Restore
    node: str | None = None
    pool: str | None = None
    vmid_range: tuple[int, int] | None = None
    nodes: Nodes | None = None  # among which `node` is chosen
    starts_empty: bool = False  # although its vmid has a past


def read_origin(guest_type: GuestType, options: Mapping[str, Any]) -> Origin | None:
    readers: dict[str, Callable[..., Clone | Create | Restore]] = {
        "clone": _read_clone,
        "create": _read_create,
        "restore": _read_restore,
    }
    ways = [way for way in readers if options.get(way) is not None]
    if len(ways) > 1:
        raise Refusal(f"{ways[0]} and {ways[1]} are both given. Keep one, and set the other to null.")
    if not ways:
        return None
    own = {name: value for name, value in options[ways[0]].items() if not is_blank(value)}
    given = {**options, **own}
    with Refusals() as refusals:
        with refusals.apart():
            way = readers[ways[0]](guest_type, own)
        with refusals.apart():
            pool = optional(given, "pool", POOL)
        with refusals.apart():
            nodes = read_nodes(given.get("node"))
        vmid_range = _read_range(given.get("vmid_range"))
    node, starts_empty = nodes.only if nodes else None, bool(given.get("start_empty"))
    return Origin(way, node, None if pool == ABSENT else pool, vmid_range, nodes, starts_empty)


def read_bounds(options: Mapping[str, Any], own: Mapping[str, Any]) -> tuple[tuple[str, ...], tuple[int, int] | None]:
    """Return the pools and the ids that the guest is declared to have. `own` are the options of its way."""
    pools = dict.fromkeys(filter(None, (optional(each, "pool", POOL) for each in (options, own))))
    return tuple(pools), _read_range(own.get("vmid_range")) or _read_range(options.get("vmid_range"))


def _read_clone(guest_type: GuestType, options: Mapping[str, Any]) -> Clone:
    read = optionals(options, source=Text(numeric=True), storage=STORAGE_ID, format=FORMATS, snapshot=CONFIG_ID)
    clone = Clone(read.pop("source") or "", options.get("full"), **read)
    if clone.format and guest_type is CT:
        raise Refusal("format: a container's volumes have none to choose. Leave it out.")
    return clone


def _read_create(guest_type: GuestType, options: Mapping[str, Any]) -> Create:
    container_only = sorted(set(options) - {"node", "pool", "vmid_range", "start_empty"})
    if guest_type is VM and container_only:
        raise Refusal(
            f"{container_only[0]}: only a container is created with it. For one, set type: ct. "
            "A VM gets its volumes from disks."
        )
    read: dict[str, Any] = {"unprivileged": options.get("unprivileged")}
    with Refusals() as refusals:
        with refusals.apart("size"):
            read["size"] = read_disk_size(options["size"]) if "size" in options else None
        with refusals.apart("ssh_public_keys"):
            read["ssh_public_keys"] = "\n".join(SSH_KEYS.lines(options.get("ssh_public_keys"))) or None
        with refusals.apart():
            read["download"] = _read_download(options)
        with refusals.apart():
            read["password"] = read_password("password", options.get("password"), shortest=5)
        read.update(optionals(options, ostemplate=_OS_TEMPLATE, storage=STORAGE_ID))
    return _with_images_template(Create(**read))


def _read_download(options: Mapping[str, Any]) -> Download | None:
    """Return where the OS template comes from if the storage lacks it."""
    if "reference" not in options:
        return read_download(options.get("url"), options.get("checksum"))
    if "url" in options or "checksum" in options:
        raise Refusal("reference is given beside url or checksum, which are for a download. Keep one way.")
    with about("reference"):
        return read_reference(options["reference"])


def _with_images_template(create: Create) -> Create:
    """Name the OS template after its OCI image, unless it has a name."""
    reference = create.download and create.download.reference
    if reference and not create.ostemplate:
        return replace(create, ostemplate=f"local:vztmpl/{file_word(reference)}.tar")
    if reference and not may_be_image(create.ostemplate):
        raise Refusal("ostemplate: Proxmox stores an OCI image under a name that ends in .tar. Give such a name.")
    return create


def _read_restore(guest_type: GuestType, options: Mapping[str, Any]) -> Restore:
    is_latest = str(options.get("backup")).strip().lower() == LATEST
    backup = LATEST if is_latest else optional(options, "backup", _BACKUP) or ""
    return Restore(backup, optional(options, "storage", STORAGE_ID), options.get("unique"))


def _read_range(given: object) -> tuple[int, int] | None:
    if is_blank(given) or given == []:
        return None
    with about("vmid_range"):
        ends = given if isinstance(given, (list, tuple)) else re.split(r"\s*(?:-|\.\.|,)\s*", str(given).strip())
        bounds = [int(VMID.read(end)) for end in ends]
        if len(bounds) != 2 or bounds[0] > bounds[1]:
            raise Refusal(f"{given!r} is not a range. Write the first and the last id, as in 200-299 or [200, 299].")
    return bounds[0], bounds[1]
