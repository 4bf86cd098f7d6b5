"""Exports a guest's disks in the form that the option `disks` takes."""

from __future__ import annotations

from collections.abc import Mapping

from ...._model.drives import CDROM, CLOUDINIT, DEVICE, DISK, Drive
from ...._model.errors import Refusal
from ...._model.guest import Guest
from ...._model.guest_types import CT, family
from ...._model.ownership import UNKNOWN, is_kubernetes_volume
from ...._model.seeds import mark_of
from ...._model.sizes import show_size
from ...shared.disks.spec import CLOUDINIT_ENTRY, read_disks


def export_disks(guest: Guest) -> dict[str, dict[str, object]]:
    """Return a value for `disks` that, when applied to this guest, changes nothing."""
    disks: dict[str, dict[str, object]] = {}
    for drive in guest.drives():
        if drive.unused or mark_of(drive) or (_is_borrowed(guest, drive) and is_kubernetes_volume(drive.volume)):
            continue
        if drive.kind == CLOUDINIT:
            disks[CLOUDINIT_ENTRY] = {"slot": drive.slot, "storage": drive.storage}
        else:
            entry = _entry_for(guest, drive)
            disks[drive.slot] = {name: value for name, value in entry.items() if _is_valid(guest, drive, {name: value})}
    return disks


def volumes_by_owner(guest: Guest) -> dict[str, dict[str, str]]:
    """Return the guest's volumes by slot, grouped as `volumes`, `borrowed` and `owner_unknown`."""
    drives = guest.drives()
    groups = {
        "volumes": [drive for drive in drives if drive.owned_by(guest.vmid) and drive.owner != UNKNOWN],
        "borrowed": [drive for drive in drives if _is_borrowed(guest, drive)],
        "owner_unknown": [drive for drive in drives if drive.owner == UNKNOWN],
    }
    found = {name: {drive.slot: drive.volume for drive in group} for name, group in groups.items() if group}
    return {"volumes": {}, **found}


def _is_borrowed(guest: Guest, drive: Drive) -> bool:
    return drive.kind == DISK and not drive.owned_by(guest.vmid)


def _entry_for(guest: Guest, drive: Drive) -> dict[str, object]:
    entry: dict[str, object] = {}
    if drive.kind in (CDROM, DEVICE):
        entry["iso" if drive.kind == CDROM else "path"] = drive.volume
    elif _is_borrowed(guest, drive):
        entry["borrow"] = drive.volume
    elif drive.owner == UNKNOWN:  # the size is left out, so that no blank disk can be created in its place
        entry["storage"] = drive.storage
    else:
        size = guest.size_label(drive)
        if size:
            entry["size"] = show_size(size)
        elif size == 0 and guest.type is CT:
            entry["size"] = 0
        entry["storage"] = drive.storage
        if drive.format != "raw":
            entry["format"] = drive.format
    if "storage" in entry and family(drive.slot) == "mp":  # a new mount point is backed up unless declared otherwise
        entry["backup"] = False
    record = guest.type.record(drive.slot)
    return {**entry, **{name: record.field(name).kind.plain(text) for name, text in drive.options.items()}}


def _is_valid(guest: Guest, drive: Drive, entry: Mapping[str, object]) -> bool:
    """Return whether `disks` accepts this entry for the drive's slot."""
    try:
        read_disks(guest.type, {drive.slot: entry})
    except Refusal:
        return False
    return True
