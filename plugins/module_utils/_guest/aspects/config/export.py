"""Exports a guest's settings in the form that the options `config` and `extra_config` take."""

from __future__ import annotations

from ...._model.descriptions import own_text
from ...._model.errors import Refusal
from ...._model.guest import Guest
from ...._model.guest_types import CT, natural, row
from ...._model.values import ABSENT
from ...shared.config.settings import REFUSED, read_settings

# Prefixes of keys: env may hold secrets, and the others are Proxmox's own bookkeeping.
_LEFT_OUT = ("env", "meta", "parent", "snap", "vmstate", "running")
_KEPT = ("vmstatestorage",)


def export_settings(guest: Guest) -> tuple[dict[str, object], dict[str, object]]:
    """Return values for `config` and `extra_config` that change nothing on this guest, and can create it again."""
    config: dict[str, object] = {}
    extra: dict[str, object] = {}
    for key in sorted(guest.values, key=natural):
        bookkeeping = key.startswith(_LEFT_OUT) and key not in _KEPT
        if bookkeeping or key in REFUSED or key == guest.type.name_key or guest.type.is_slot(key):
            continue
        text = own_text(guest.values[key]) if key == "description" else guest.values[key]
        if not text:
            continue
        plain = guest.type.field(key).kind.plain(text.rstrip())
        if row(guest.type.settings, key) and _reads_back(guest, key, {key: plain}, None):
            config[key] = plain
        elif _reads_back(guest, key, None, {key: text}):
            extra[key] = text
    if guest.type is CT:  # Proxmox leaves false out, and a new container is unprivileged by default
        config.setdefault("unprivileged", False)
    elif "boot" not in guest.values or any(device not in guest.values for device in guest.listed_boot()):
        # A new VM gets an order unless one is declared, and Proxmox refuses to set one with a missing device.
        config["boot"] = [device for device in guest.listed_boot() if device in guest.values] or ABSENT
    return config, extra


def _reads_back(guest: Guest, key: str, config: object, extra: object) -> bool:
    """Return whether these options are valid, and declare the value that the guest has for the key."""
    found = guest.values[key]
    try:
        settings = read_settings(guest.type, config, extra)
        return any(setting.field.same(setting.applied_to(found), found) for setting in settings)
    except Refusal:
        return False
