"""The privileges for making a guest."""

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
from ...needs import Needs
from ...plan import Intent
from ...shared.config.spec import Config
from ...shared.origin.spec import LATEST, Clone, Create, Origin, Restore
from ...shared.privileges import need_device, need_file
from ..backup.listing import Hidden
from ..backup.privileges import need_former_places
from .backups import find_backup

_SPACE = "Datastore.AllocateSpace"


def need_origin(needs: Needs, origin: Origin) -> None:
    way = origin.way
    with needs.of(type(way).__name__.lower()):
        needs.on_guest("VM.Allocate")
        if not (needs.guest.vmid or origin.vmid_range):
            needs.on("/", "Sys.Audit", benefit="many runs at once find their new ids sooner")
        need_former_places(needs)
        if isinstance(way, Clone):
            need_clone(needs, origin, way)
        elif isinstance(way, Restore):
            _need_restore(needs, origin, way)
        else:
            _need_create(needs, way)


def need_clone(needs: Needs, origin: Origin, clone: Clone) -> None:
    source = None
    try:
        source = None if needs.expected_source else needs.cluster.source(needs.guest.type, clone.source, origin.node)
    except Failure as error:
        if needs.cluster.sees_all_guests():
            needs.notes.append(f"source: {error}")
    vmid = source.vmid if source else int(clone.source) if clone.source.isdecimal() else None
    pool = needs.pool_of(source) if source else (needs.expected_source or {}).get("pool")
    needs.on_other_guest(vmid, pool, "VM.Audit", "VM.Clone")
    _inherit(needs, source, f"a clone of {source}", clone.storage)
    if origin.nodes and (source is None or origin.node != source.node):  # it may be made beside its source, and moved
        needs.on_guest("VM.Migrate", "VM.Config.Options", *(["VM.Config.Disk"] if clone.storage else ()))
        needs.on_own_storages(_SPACE)


def need_backups(needs: Needs, restore: Restore) -> None:
    """Add the privileges without which Proxmox hides the backups that a restore chooses from."""
    is_latest = restore.backup == LATEST
    needs.on_other_guest(needs.guest.vmid if is_latest else type_and_id(restore.backup)[1], None, "VM.Backup")
    storages = [storage for node in _online(needs) for storage in needs.cluster.storages(node).values()]
    visible: list[str | None] = [each.name for each in storages if "backup" in each.content]
    for storage in [restore.searched] if restore.searched else visible or [None]:
        needs.on_storage(storage, _SPACE)


def _need_restore(needs: Needs, origin: Origin, restore: Restore) -> None:
    need_backups(needs, restore)
    saved = None
    with suppress(Hidden, Failure):
        draft = Draft(needs.guest, needs.declaration, needs.cluster, Intent())
        saved = find_backup(draft, restore, origin.node).guest
    _inherit(needs, saved, f"a restore of {restore.backup}", restore.storage)
    needs.on_guest(_naming(needs.guest))
    if saved and saved.type is CT and not truth(saved.config.get("unprivileged")):
        _need_privileged(needs)


def _need_create(needs: Needs, create: Create) -> None:
    needs.on_guest(_naming(needs.guest))
    if needs.guest.type is VM:
        return
    needs.on_guest("VM.Config.Disk")
    if create.storage:
        needs.on_storage(create.storage, _SPACE)
    if create.ostemplate:
        need_file(needs, create.ostemplate, create.download)
    declared = needs.declaration.spec(Config).setting("unprivileged")
    unprivileged = declared.text == "1" if declared else create.unprivileged is not False
    if not unprivileged:
        _need_privileged(needs)
    rootfs = {"rootfs": f"{create.storage}:0"} if create.storage else {}
    needs.guest = replace(needs.guest, config={"unprivileged": str(int(unprivileged)), **rootfs})


def _inherit(needs: Needs, model: Guest | None, what: str, storage: str | None) -> None:
    """From here on, the guest has the settings of `model`, and its volumes on `storage`."""
    needs.is_known &= model is not None
    needs.guest = guest = replace(needs.guest, config=model.config if model else {})
    needs.on_own_storages(*(() if storage else [_SPACE]))
    needs.on_own_bridges()
    for key in guest.config:
        need_device(needs, key, guest.parts(key))
    drives = guest.drives()
    if any(drive.volume == "cdrom" for drive in drives):
        needs.on("/", "Sys.Console")
    devices = [key for key, text in guest.config.items() if passes_host_device(key, text, guest)]
    devices += [drive.slot for drive in drives if drive.kind == DEVICE]
    needs.as_root(f"{what}, which has the host's path or device {listed(devices)}" if devices else None)
    if storage:
        needs.on_storage(storage, _SPACE)
        moved = {each.slot: f"{storage}:0" for each in drives if each.kind not in (CDROM, DEVICE)}
        needs.guest = replace(guest, config={**guest.config, **moved})


def _need_privileged(needs: Needs) -> None:
    if needs.cluster.release() >= 9:
        needs.on("/", "Sys.Modify")


def _naming(guest: Guest) -> str:
    return "VM.Config.Options" if guest.type is VM else "VM.Config.Network"


def _online(needs: Needs) -> list[str]:
    return [name for name, online in needs.cluster.nodes().items() if online]
