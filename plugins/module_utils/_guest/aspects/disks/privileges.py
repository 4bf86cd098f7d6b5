"""Lists the privileges that `disks` and `exclusive` require."""

from __future__ import annotations

from ...._model.drives import CDROM, CLOUDINIT
from ...._model.guest_types import VM
from ...privilege_check import PrivilegeCheck
from ...shared.disks.spec import PRESENT, DiskEntry, Disks
from ...shared.privileges import need_file, need_volume
from .iso_images import iso_volume_of, root_reason
from .ova import archive_of

_SPACE = "Datastore.AllocateSpace"


def need_disks(check: PrivilegeCheck, disks: Disks) -> None:
    """Record the privileges that each declared slot requires."""
    for entry in disks.entries:
        with check.of(f"disks.{entry.slot}"):
            _need_entry(check, entry)
    if disks.cloudinit:
        with check.of("disks.cloudinit"):
            need_cloudinit_drive(check)
            if disks.cloudinit.storage:
                check.on_storage(disks.cloudinit.storage, _SPACE)
    if disks.exclusive:
        with check.of("exclusive"):
            _need_emptying(check, None)


def need_cloudinit_drive(check: PrivilegeCheck) -> None:
    """Record the privileges for adding, moving or removing a cloud-init drive."""
    check.on_guest("VM.Config.Cloudinit", "VM.Config.CDROM", "VM.Config.Disk")
    check.on_own_storages(_SPACE)


def _need_entry(check: PrivilegeCheck, entry: DiskEntry) -> None:
    guest, found = check.guest, check.guest.occupant(entry.slot)
    check.on_guest("VM.Config.Disk")  # even for a CD-ROM, which can change the boot order
    if entry.state != PRESENT:
        _need_emptying(check, entry.slot)
        return
    may_hold_cdrom = found.kind == CDROM if found else guest.type is VM and not entry.kind
    if entry.kind == CDROM or may_hold_cdrom:
        check.on_guest("VM.Config.CDROM")
    if entry.iso == "cdrom":
        check.on("/", "Sys.Console")
    elif entry.iso and entry.iso != "none":
        need_file(check, entry.iso, entry.download)
    elif entry.path or (entry.import_from or "").startswith("/"):
        check.as_root(f"{entry.slot} (a host path)")
    elif entry.borrow:
        need_volume(check, entry.borrow, "VM.Config.Disk")
    elif entry.import_from:
        _need_import(check, entry.import_from, entry)
    elif entry.volume:
        check.on_storage(entry.volume.partition(":")[0], *([_SPACE] if entry.size or entry.format else ()))
    if entry.storage:
        check.on_storage(entry.storage, _SPACE)
    if not entry.iso:
        allocates = entry.size or entry.format or entry.slot in guest.pending
        check.on_own_storages(*([_SPACE] if allocates else ()), slot=entry.slot)
    if guest.type is not VM and entry.size:
        check.on_guest("VM.Config.Options")  # to grow it


def _need_import(check: PrivilegeCheck, source: str, entry: DiskEntry) -> None:
    if iso_volume_of(check.cluster, check.guest.node, entry):
        check.as_root(root_reason(entry.slot))
        return
    if ":import/" not in source:
        need_volume(check, source, "VM.Clone")
        return
    need_file(check, source, entry.download)
    if archive_of(source):  # an OVA may be unpacked on any storage that holds disks as files
        check.on_storage(None, _SPACE)


def _need_emptying(check: PrivilegeCheck, slot: str | None) -> None:
    """Record the privileges for emptying the slot, or any slot if `slot` is None."""
    guest = check.guest
    kinds = {each.kind for each in guest.all_drives() if slot in (None, each.slot)}
    check.on_guest("VM.Config.Disk")
    check.on_own_storages(_SPACE, slot=slot)
    if guest.type is not VM:
        check.on_guest("VM.Config.Options")  # for the note in its description
        return
    check.on_guest("VM.Config.Options", benefit="an approved plan may remove a disk")
    if not check.is_known or kinds & {CDROM, CLOUDINIT}:
        check.on_guest("VM.Config.CDROM")
    if not check.is_known or CLOUDINIT in kinds:
        check.on_guest("VM.Config.Cloudinit")
