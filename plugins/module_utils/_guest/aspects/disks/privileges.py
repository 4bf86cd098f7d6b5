"""Lists the privileges that `disks` and `exclusive` require."""

from __future__ import annotations

from ...._model.drives import CDROM, CLOUDINIT
from ...._model.guest_types import VM
from ...needs import Needs
from ...shared.disks.spec import PRESENT, DiskEntry, Disks
from ...shared.privileges import need_file, need_volume
from .iso_images import iso_volume_of, root_reason
from .ova import archive_of

_SPACE = "Datastore.AllocateSpace"


def need_disks(needs: Needs, disks: Disks) -> None:
    """Record the privileges that each declared slot requires."""
    for entry in disks.entries:
        with needs.of(f"disks.{entry.slot}"):
            _need_entry(needs, entry)
    if disks.cloudinit:
        with needs.of("disks.cloudinit"):
            need_cloudinit_drive(needs)
            if disks.cloudinit.storage:
                needs.on_storage(disks.cloudinit.storage, _SPACE)
    if disks.exclusive:
        with needs.of("exclusive"):
            _need_emptying(needs, None)


def need_cloudinit_drive(needs: Needs) -> None:
    """Record the privileges for adding, moving or removing a cloud-init drive."""
    needs.on_guest("VM.Config.Cloudinit", "VM.Config.CDROM", "VM.Config.Disk")
    needs.on_own_storages(_SPACE)


def _need_entry(needs: Needs, entry: DiskEntry) -> None:
    guest, found = needs.guest, needs.guest.occupant(entry.slot)
    needs.on_guest("VM.Config.Disk")  # even for a CD-ROM, which can change the boot order
    if entry.state != PRESENT:
        _need_emptying(needs, entry.slot)
        return
    if entry.kind == CDROM or (found.kind == CDROM if found else guest.type is VM and not entry.kind):
        needs.on_guest("VM.Config.CDROM")
    if entry.iso == "cdrom":
        needs.on("/", "Sys.Console")
    elif entry.iso and entry.iso != "none":
        need_file(needs, entry.iso, entry.download)
    elif entry.path or (entry.import_from or "").startswith("/"):
        needs.as_root(f"{entry.slot} (a host path)")
    elif entry.borrow:
        need_volume(needs, entry.borrow, "VM.Config.Disk")
    elif entry.import_from:
        _need_import(needs, entry.import_from, entry)
    elif entry.volume:
        needs.on_storage(entry.volume.partition(":")[0], *([_SPACE] if entry.size or entry.format else ()))
    if entry.storage:
        needs.on_storage(entry.storage, _SPACE)
    if not entry.iso:
        allocates = entry.size or entry.format or entry.slot in guest.pending
        needs.on_own_storages(*([_SPACE] if allocates else ()), slot=entry.slot)
    if guest.type is not VM and entry.size:
        needs.on_guest("VM.Config.Options")  # to grow it


def _need_import(needs: Needs, source: str, entry: DiskEntry) -> None:
    if iso_volume_of(needs.cluster, needs.guest.node, entry):
        needs.as_root(root_reason(entry.slot))
        return
    if ":import/" not in source:
        need_volume(needs, source, "VM.Clone")
        return
    need_file(needs, source, entry.download)
    if archive_of(source):  # an OVA may be unpacked on any storage that holds disks as files
        needs.on_storage(None, _SPACE)


def _need_emptying(needs: Needs, slot: str | None) -> None:
    """Record the privileges for emptying the slot, or any slot if `slot` is None."""
    guest = needs.guest
    kinds = {each.kind for each in guest.all_drives() if slot in (None, each.slot)}
    needs.on_guest("VM.Config.Disk")
    needs.on_own_storages(_SPACE, slot=slot)
    if guest.type is not VM:
        needs.on_guest("VM.Config.Options")  # for the note in its description
        return
    needs.on_guest("VM.Config.Options", benefit="an approved plan may remove a disk")
    if not needs.is_known or kinds & {CDROM, CLOUDINIT}:
        needs.on_guest("VM.Config.CDROM")
    if not needs.is_known or CLOUDINIT in kinds:
        needs.on_guest("VM.Config.Cloudinit")
