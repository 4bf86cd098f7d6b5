"""What a fleet's reports say about settings, beyond each guest's plan."""

from __future__ import annotations

from collections.abc import Iterator

from ...._model.applications import HOST_MANAGED, IMAGE_KEYS, is_application
from ...._model.changes import HIBERNATION_KEYS, Change, undeclared_parts
from ...._model.defaults import field_with_default
from ...._model.drives import CDROM, CLOUDINIT
from ...._model.guest import Guest, windows_version
from ...._model.guest_types import CT, family, natural
from ...._model.records import Record
from ...._model.values import HIDDEN
from ...shared.config.spec import Config

_GENERATED = ("meta", "vmgenid", "template", "parent", "snaptime", *HIBERNATION_KEYS)
_OF_A_NEW_CONTAINER = ("arch", "ostype", "unprivileged")


def undeclared_settings(guest: Guest, config: Config, is_from_image: bool) -> Iterator[Change]:
    """Those at their default, and those that Proxmox generates, do not count."""
    for key in sorted(guest.values, key=natural):
        setting, text = config.setting(key), guest.values[key]
        field = field_with_default(guest.type, key, guest.values)
        if guest.type.is_slot(key) or field.meaning(text) is None or _is_generated(guest, key):
            continue
        if is_from_image and key in IMAGE_KEYS:
            continue
        if setting and (setting.patch is None or setting.whole or setting.members):  # the plan has compared all of it
            continue
        if isinstance(field.kind, Record) and (setting or not field.kind.device):
            named = {*((setting and setting.patch) or ()), *_generated_parts(guest, key)}
            yield from undeclared_parts(key, field.kind, guest.parts(key), named)
        elif key != "cipassword":
            yield Change(key, field.kind.show(text), None)
        elif not config.cipassword:
            yield Change(key, HIDDEN, None)


def _is_generated(guest: Guest, key: str) -> bool:
    if guest.type is CT and (key in _OF_A_NEW_CONTAINER or (key, guest.values[key]) == ("swap", "512")):
        return True
    return _is_first_boot_order(guest) if key == "boot" else key in (*_GENERATED, guest.type.name_key)


def _is_first_boot_order(guest: Guest) -> bool:
    """As a new VM gets it: one disk, the first of its bus, then CD-ROMs, then the first NIC."""
    cdroms = {drive.slot for drive in guest.drives() if drive.kind in (CDROM, CLOUDINIT)}
    devices = guest.listed_boot()
    disk = [each for each in devices[:1] if each not in cdroms and each == f"{family(each)}0" and each != "net0"]
    nic = [each for each in devices[-1:] if each == "net0"]
    return bool(devices) and devices == [*disk, *(each for each in devices if each in cdroms), *nic]


def _generated_parts(guest: Guest, key: str) -> list[str]:
    if guest.type is CT:
        named = ["name"] if guest.parts(key).get("name") == key.replace("net", "eth") else []
        return [*named, *([HOST_MANAGED] if is_application(guest.values.get("entrypoint")) else ())]
    is_pinned = key == "machine" and windows_version(guest.values.get("ostype")) and "i440fx" in guest.values[key]
    return ["type"] if is_pinned else ["base64"]
