"""A guest's disks in the form that `disks` takes. Applying it changes nothing."""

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
    disks: dict[str, dict[str, object]] = {}
    for drive in guest.drives():
        if drive.unused or mark_of(drive) or (_is_borrowed(guest, drive) and is_kubernetes_volume(drive.volume)):
            continue
        if drive.kind == CLOUDINIT:
            disks[CLOUDINIT_ENTRY] = {"slot": drive.slot, "storage": drive.storage}
        else:
            words = _words(guest, drive)
            disks[drive.slot] = {word: value for word, value in words.items() if _is_taken(guest, drive, {word: value})}
    return disks


def volumes_by_owner(guest: Guest) -> dict[str, dict[str, str]]:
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


def _words(guest: Guest, drive: Drive) -> dict[str, object]:
    words: dict[str, object] = {}
    if drive.kind in (CDROM, DEVICE):
        words["iso" if drive.kind == CDROM else "path"] = drive.volume
    elif _is_borrowed(guest, drive):
        words["borrow"] = drive.volume
    elif drive.owner == UNKNOWN:  # without a size, no blank disk can be made in its place
        words["storage"] = drive.storage
    else:
        size = guest.size_label(drive)
        # A stale label in a pending value would be mended by declaring the size, and that is a change.
        words.update({"size": show_size(size)} if size and size == drive.size else {})
        words.update({"size": 0} if size == 0 and guest.type is CT else {})
        words["storage"] = drive.storage
        words.update({"format": drive.format} if drive.format != "raw" else {})
    if "storage" in words and family(drive.slot) == "mp":  # a new one would be backed up
        words["backup"] = False
    record = guest.type.record(drive.slot)
    return {**words, **{name: record.field(name).kind.plain(text) for name, text in drive.options.items()}}


def _is_taken(guest: Guest, drive: Drive, entry: Mapping[str, object]) -> bool:
    try:
        read_disks(guest.type, {drive.slot: entry})
    except Refusal:
        return False
    return True
