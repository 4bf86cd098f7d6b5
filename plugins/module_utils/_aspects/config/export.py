"""A guest in the form that `config`, `extra_config` and `disks` take. Applying it changes nothing."""

from __future__ import annotations

from collections.abc import Mapping

from ..._model.drives import CDROM, CLOUDINIT, DEVICE, Drive
from ..._model.errors import Refusal
from ..._model.guest import Guest
from ..._model.guest_types import natural, row
from ..._model.sizes import show_size
from ..disks.wish import CLOUDINIT_ENTRY, read_disks
from .settings import REFUSED, read_settings

# The first is a secret, the others are Proxmox's own bookkeeping.
_LEFT_OUT = ("env", "meta", "parent", "snap", "vmstate", "running")
_KEPT = ("vmstatestorage",)


def export_settings(guest: Guest) -> tuple[dict[str, object], dict[str, object]]:
    config: dict[str, object] = {}
    extra: dict[str, object] = {}
    for key in sorted(guest.values, key=natural):
        bookkeeping = key.startswith(_LEFT_OUT) and key not in _KEPT
        if bookkeeping or key in REFUSED or key == guest.type.name_key or guest.type.is_slot(key):
            continue
        text = guest.values[key]
        plain = guest.type.field(key).kind.plain(text.rstrip())
        if row(guest.type.settings, key) and _reads_back(guest, key, {key: plain}, None):
            config[key] = plain
        elif _reads_back(guest, key, None, {key: text}):
            extra[key] = text
    return config, extra


def _reads_back(guest: Guest, key: str, config: object, extra: object) -> bool:
    found = guest.values[key]
    try:
        settings = read_settings(guest.type, config, extra)
        return any(setting.field.same(setting.applied_to(found), found) for setting in settings)
    except Refusal:
        return False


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
