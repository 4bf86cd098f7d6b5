"""A guest's disks in the form that `disks` takes. Applying it changes nothing."""

from __future__ import annotations

from collections.abc import Mapping

from ..._model.drives import CDROM, CLOUDINIT, DEVICE, Drive
from ..._model.errors import Refusal
from ..._model.guest import Guest
from ..._model.sizes import show_size
from .wish import CLOUDINIT_ENTRY, read_disks


def export_disks(guest: Guest) -> dict[str, dict[str, object]]:
    disks: dict[str, dict[str, object]] = {}
    for drive in guest.drives():
        if drive.kind == CLOUDINIT:
            disks[CLOUDINIT_ENTRY] = {"slot": drive.slot, "storage": drive.storage}
        elif not drive.unused:
            words = _words(guest, drive)
            disks[drive.slot] = {word: value for word, value in words.items() if _is_taken(guest, drive, {word: value})}
    return disks


def _words(guest: Guest, drive: Drive) -> dict[str, object]:
    words: dict[str, object] = {}
    if drive.kind in (CDROM, DEVICE):
        words["iso" if drive.kind == CDROM else "path"] = drive.volume
    else:
        size = guest.size_label(drive)
        # A stale label in a pending value would be mended by declaring the size, and that is a change.
        words.update({"size": show_size(size)} if size and size == drive.size else {})
        words["storage"] = drive.storage
        words.update({"format": drive.format} if drive.format != "raw" else {})
    record = guest.type.record(drive.slot)
    return {**words, **{name: record.field(name).kind.plain(text) for name, text in drive.options.items()}}


def _is_taken(guest: Guest, drive: Drive, entry: Mapping[str, object]) -> bool:
    try:
        read_disks(guest.type, {drive.slot: entry})
    except Refusal:
        return False
    return True
