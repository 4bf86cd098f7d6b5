"""The privileges for creating a guest."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from ...._model.backups import type_and_id
from ...._model.drives import CDROM, DEVICE
from ...._model.errors import Failure, listed
from ...._model.guest import Guest
from ...._model.guest_types import CT, VM
from ...._model.root_only import passes_host_device
from ...._model.values import truth
from ...draft import Draft
from ...plan import Intent
from ...privilege_check import PrivilegeCheck
from ...shared.config.spec import Config
from ...shared.origin.spec import LATEST, Clone, Create, Origin, Restore
from ...shared.privileges import need_device, need_file
from ..backup.listing import Hidden
from ..backup.privileges import need_former_places
from .backups import find_backup

_SPACE = "Datastore.AllocateSpace"


def need_origin(check: PrivilegeCheck, origin: Origin) -> None:
    """Name the privileges for cloning, creating or restoring the guest."""
    way = origin.way
    with check.of(type(way).__name__.lower()):
        check.on_guest("VM.Allocate")
        if not (check.guest.vmid or origin.vmid_range):
            check.on("/", "Sys.Audit", benefit="many runs at once find their new ids sooner")
        need_former_places(check)
        if isinstance(way, Clone):
            need_clone(check, origin, way)
        elif isinstance(way, Restore):
            _need_restore(check, origin, way)
        else:
            _need_create(check, way)


def need_clone(check: PrivilegeCheck, origin: Origin, clone: Clone) -> None:
    """Name the privileges on the source, and those for what the clone inherits from it."""
    source = None
    try:
        source = None if check.expected_source else check.cluster.source(check.guest.type, clone.source, origin.node)
    except Failure as error:
        if check.cluster.sees_all_guests():
            check.notes.append(f"source: {error}")
    vmid = source.vmid if source else int(clone.source) if clone.source.isdecimal() else None
    pool = check.pool_of(source) if source else (check.expected_source or {}).get("pool")
    check.on_other_guest(vmid, pool, "VM.Audit", "VM.Clone")
    _inherit(check, source, f"a clone of {source}", clone.storage)
    if origin.nodes and (
        source is None or origin.node != source.node
    ):  # it may be created beside its source, and moved
        check.on_guest("VM.Migrate", "VM.Config.Options", *(["VM.Config.Disk"] if clone.storage else ()))
        check.on_own_storages(_SPACE)


def need_backups(check: PrivilegeCheck, restore: Restore) -> None:
    """Add the privileges without which Proxmox hides the backups that a restore chooses from."""
    is_latest = restore.backup == LATEST
    check.on_other_guest(check.guest.vmid if is_latest else type_and_id(restore.backup)[1], None, "VM.Backup")
    storages = [storage for node in _online(check) for storage in check.cluster.storages(node).values()]
    visible: list[str | None] = [each.name for each in storages if "backup" in each.content]
    for storage in [restore.searched] if restore.searched else visible or [None]:
        check.on_storage(storage, _SPACE)


def _need_restore(check: PrivilegeCheck, origin: Origin, restore: Restore) -> None:
    need_backups(check, restore)
    saved = None
    with suppress(Hidden, Failure):
        draft = Draft(check.guest, check.declaration, check.cluster, Intent())
        saved = find_backup(draft, restore, origin.node).guest
    _inherit(check, saved, f"a restore of {restore.backup}", restore.storage)
    check.on_guest(_naming(check.guest))
    if saved and saved.type is CT and not truth(saved.config.get("unprivileged")):
        _need_privileged(check)


def _need_create(check: PrivilegeCheck, create: Create) -> None:
    check.on_guest(_naming(check.guest))
    if check.guest.type is VM:
        return
    check.on_guest("VM.Config.Disk")
    if create.storage:
        check.on_storage(create.storage, _SPACE)
    if create.ostemplate:
        need_file(check, create.ostemplate, create.download)
    declared = check.declaration.spec(Config).setting("unprivileged")
    unprivileged = declared.text == "1" if declared else create.unprivileged is not False
    if not unprivileged:
        _need_privileged(check)
    rootfs = {"rootfs": f"{create.storage}:0"} if create.storage else {}
    check.guest = replace(check.guest, config={"unprivileged": str(int(unprivileged)), **rootfs})


def _inherit(check: PrivilegeCheck, model: Guest | None, what: str, storage: str | None) -> None:
    """Give the checked guest the settings of `model` and volumes on `storage`, and name the privileges for them."""
    check.is_known &= model is not None
    check.guest = guest = replace(check.guest, config=model.config if model else {})
    check.on_own_storages(*(() if storage else [_SPACE]))
    check.on_own_bridges()
    for key in guest.config:
        need_device(check, key, guest.parts(key))
    drives = guest.drives()
    if any(drive.volume == "cdrom" for drive in drives):
        check.on("/", "Sys.Console")
    devices = [key for key, text in guest.config.items() if passes_host_device(key, text, guest)]
    devices += [drive.slot for drive in drives if drive.kind == DEVICE]
    check.as_root(f"{what}, which has the host's path or device {listed(devices)}" if devices else None)
    if storage:
        check.on_storage(storage, _SPACE)
        moved = {each.slot: f"{storage}:0" for each in drives if each.kind not in (CDROM, DEVICE)}
        check.guest = replace(guest, config={**guest.config, **moved})


def _need_privileged(check: PrivilegeCheck) -> None:
    if check.cluster.release() >= 9:
        check.on("/", "Sys.Modify")


def _naming(guest: Guest) -> str:
    return "VM.Config.Options" if guest.type is VM else "VM.Config.Network"


def _online(check: PrivilegeCheck) -> list[str]:
    return [name for name, online in check.cluster.nodes().items() if online]
