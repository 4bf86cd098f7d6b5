"""How a guest is to be created when it does not exist."""

from __future__ import annotations

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Callable

from ...._engine.options import FREE, NUMBER, SECRET, SWITCH, TEXT, ArgumentSpec, Options, optional, optionals
from ...._model.applications import may_be_image
from ...._model.downloads import Download, read_download, read_reference, safe_file_name
from ...._model.errors import Refusal, Refusals, about, under
from ...._model.guest_types import CT, VM, GuestType
from ...._model.nodes import Nodes, read_nodes
from ...._model.special_values import SSH_KEYS, read_password
from ...._model.values import ABSENT, CONFIG_ID, POOL, STORAGE_ID, VMID, VOLUME_ID, Text, Whole, excerpt, is_blank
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
RESTORE: ArgumentSpec = {
    **NEW_GUEST,
    "backup": TEXT,
    "backup_storage": TEXT,
    "storage": TEXT,
    "unique": SWITCH,
    "concurrency": NUMBER,
}
LATEST = "latest"
TO_RESTORE = "To bring lost guests back, run the playbook steady.proxmox.restore."
_BACKUP = Text(
    "latest, or a backup such as local:backup/vzdump-qemu-120-2026_01_31-02_00_00.vma.zst",
    rf"{STORAGE_ID.pattern}:backup/\S+",
    255,
)
_MOMENT = re.compile(r"(\d{4}-\d\d-\d\d)(?:[T ]+(\d?\d)(:\d\d(?::\d\d)?)(?:\.\d+)?)? *(?:(Z|UTC)|([+-]\d\d):?(\d\d)?)?")
_OS_TEMPLATE = Text(
    "a volume such as local:vztmpl/debian-12.tar.zst (a download goes in url and checksum beside it)",
    rf"(?!https?://){VOLUME_ID.pattern}",
    255,
)


@dataclass(frozen=True)
class Clone:
    """The spec of the option `clone`."""

    source: str
    full: bool | None = None
    storage: str | None = None
    format: str | None = None
    snapshot: str | None = None
    keep_seed: bool = False  # only vm_clone has it, which cannot see the task that replaces the seed


@dataclass(frozen=True)
class Create:
    """The spec of the option `create`. All fields are for containers, as a VM is created empty."""

    ostemplate: str | None = None
    download: Download | None = None
    storage: str | None = None
    size: int | None = None
    unprivileged: bool | None = None
    password: str | None = field(default=None, repr=False)
    ssh_public_keys: str | None = None


@dataclass(frozen=True)
class Restore:
    """The spec of the option `restore`. `backup` is a volume id or LATEST."""

    backup: str
    storage: str | None = None
    unique: bool | None = None
    backup_storage: str | None = None
    before: float | None = None  # the backup must be older than this
    concurrency: int = 2  # how many restores may read or write one storage at a time

    @property
    def searched(self) -> str | None:
        """Return the one storage on which the backup is looked for, or None for all."""
        return self.backup_storage if self.backup == LATEST else self.backup.partition(":")[0]


@dataclass(frozen=True)
class Origin:
    """The way in which a missing guest is created, and where."""

    way: Clone | Create | Restore
    node: str | None = None
    pool: str | None = None
    vmid_range: tuple[int, int] | None = None
    nodes: Nodes | None = None  # the candidates for `node`
    starts_empty: bool = False  # create it although backups of it, or remains of a former guest, exist


def ways_in(options: Mapping[str, Any]) -> list[str]:
    """Return which of clone, create and restore are given. Without a backup, restore only serves its playbook."""
    given = [way for way in ("clone", "create", "restore") if options.get(way) is not None]
    return [way for way in given if way != "restore" or not is_blank(options[way].get("backup"))]


def read_origin(guest_type: GuestType, options: Mapping[str, Any]) -> Origin | None:
    """Return the spec, or None if the declaration has no clone, create or restore. Refuse two of them."""
    readers: dict[str, Callable[..., Clone | Create | Restore]] = {
        "clone": _read_clone,
        "create": _read_create,
        "restore": _read_restore,
    }
    ways, before = ways_in(options), _read_before(options.get("restore_before"))
    if len(ways) > 1:
        lost = f" {TO_RESTORE}" if "restore" in ways else ""
        raise Refusal(f"{ways[0]} and {ways[1]} are both given. Keep one, and set the other to null.{lost}")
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
    if isinstance(way, Restore):
        way = replace(way, before=_read_before(own.get("restore_before")) or before)
    node, starts_empty = nodes.only if nodes else None, bool(given.get("start_empty"))
    return Origin(way, node, None if pool == ABSENT else pool, vmid_range, nodes, starts_empty)


def read_restore_settings(options: Options) -> Restore | None:
    """Return a restore that names no backup. It is read on every run, so that a typo shows before it matters."""
    if not options.get("restore") or "restore" in ways_in(options):
        return None
    with under("restore", RESTORE):
        return replace(_read_restore(VM, options["restore"]), backup=LATEST)


def read_bounds(options: Mapping[str, Any], own: Mapping[str, Any]) -> tuple[tuple[str, ...], tuple[int, int] | None]:
    """Return the pools and the ids that the guest is declared to have. `own` are the options of its way."""
    pools = dict.fromkeys(filter(None, (optional(each, "pool", POOL) for each in (options, own))))
    return tuple(pools), _read_range(own.get("vmid_range")) or _read_range(options.get("vmid_range"))


def _read_clone(guest_type: GuestType, options: Mapping[str, Any]) -> Clone:
    read = optionals(options, source=Text(numeric=True), storage=STORAGE_ID, format=FORMATS, snapshot=CONFIG_ID)
    clone = Clone(read.pop("source") or "", options.get("full"), keep_seed=bool(options.get("keep_seed")), **read)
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
        return replace(create, ostemplate=f"local:vztmpl/{safe_file_name(reference)}.tar")
    if reference and not may_be_image(create.ostemplate):
        raise Refusal("ostemplate: Proxmox stores an OCI image under a name that ends in .tar. Give such a name.")
    return create


def _read_restore(guest_type: GuestType, options: Mapping[str, Any]) -> Restore:
    is_latest = str(options.get("backup")).strip().lower() == LATEST
    backup = LATEST if is_latest else optional(options, "backup", _BACKUP) or ""
    read = optionals(options, storage=STORAGE_ID, backup_storage=STORAGE_ID, concurrency=Whole(1, 100))
    concurrency = int(read.pop("concurrency") or Restore.concurrency)
    return Restore(backup, unique=options.get("unique"), concurrency=concurrency, **read)


def _read_before(given: object) -> float | None:
    """Return the start of a date, or a time. Without a zone it is in the controller's."""
    if is_blank(given):
        return None
    if found := _MOMENT.fullmatch(str(given).strip().upper()):
        day, hour, rest, utc, zone_hours, zone_minutes = found.groups()
        zone = "+00:00" if utc else f"{zone_hours}:{zone_minutes or '00'}" if zone_hours else ""
        with suppress(ValueError, OverflowError):
            return datetime.fromisoformat(f"{day}T{int(hour or 0):02}{rest or ':00'}{zone}").timestamp()
    raise Refusal(
        f"restore_before: {excerpt(given)} is not a date or a time. Write 2026-01-31, 2026-01-31T14:30, or with a zone "
        "2026-01-31T14:30Z."
    )


def _read_range(given: object) -> tuple[int, int] | None:
    if is_blank(given) or given == []:
        return None
    with about("vmid_range"):
        ends = given if isinstance(given, (list, tuple)) else re.split(r"\s*(?:-|\.\.|,)\s*", str(given).strip())
        bounds = [int(VMID.read(end)) for end in ends]
        if len(bounds) != 2 or bounds[0] > bounds[1]:
            raise Refusal(f"{given!r} is not a range. Write the first and the last id, as in 200-299 or [200, 299].")
    return bounds[0], bounds[1]
