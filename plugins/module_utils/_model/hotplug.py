"""Proxmox's rules for which changes a running guest takes at once, and which stay pending."""

from __future__ import annotations

import re

from .drives import FIRMWARE_SLOTS, Drive
from .guest import Guest, windows_version
from .guest_types import family
from .values import truth

SMALLEST_HOTPLUG_MEMORY = 1024  # MiB
CLOUDINIT_KEYS = {
    "cicustom",
    "cipassword",
    "citype",
    "ciupgrade",
    "ciuser",
    "ipconfig",
    "nameserver",
    "searchdomain",
    "sshkeys",
}
_ALWAYS_LIVE = {"description", "tags", "onboot", "startup", "protection", "hookscript", "cpulimit", "cpuunits"}
_VM_LIVE = {*_ALWAYS_LIVE, *CLOUDINIT_KEYS, "name", "shares", "migrate_downtime", "migrate_speed", "vmstatestorage"}
_CT_LIVE = {*_ALWAYS_LIVE, "hostname", "cores", "memory", "swap"}
_HOTPLUG_FEATURE_OF = {"tablet": "usb", "vcpus": "cpu", "memory": "memory"}
_COLD_DRIVE_OPTIONS = ("aio", "cache", "discard", "iothread", "product", "queues", "ro", "ssd", "vendor")
_REPLUGGED_NIC_OPTIONS = ("model", "macaddr", "queues", "mtu")


def vm_takes_live(guest: Guest, key: str, text: str | None) -> bool:
    """Tell whether a running VM applies `key: text` at once. `text` is None for a removal."""
    found = guest.config.get(key)
    if family(key) in _VM_LIVE:
        return True
    if key in _HOTPLUG_FEATURE_OF:
        return _HOTPLUG_FEATURE_OF[key] in guest.hotplug
    if key == "hotplug":
        return not re.search("cpu|memory", f"{found} {text}")
    if key == "balloon":
        return (found == "0") == (text == "0")
    if family(key) == "usb":
        return _plugs_usb(guest)
    old, new = guest.parts(key, in_force=True), guest.type.record(key).parse(text)
    differing = {name for name in {*old, *new} if old.get(name) != new.get(name)}
    if key == "agent":
        both_off = not truth(old.get("enabled")) and not truth(new.get("enabled"))
        return found not in (None, "", "0") and text is not None and (both_off or differing <= {"fstrim_cloned_disks"})
    if family(key) == "net":
        rewired = "bridge" in old and "bridge" in new and not differing.intersection(_REPLUGGED_NIC_OPTIONS)
        return rewired or "network" in guest.hotplug
    if not guest.type.is_slot(key) or key in FIRMWARE_SLOTS:
        return False
    if old and new and old.get("media") == "cdrom":
        return True
    if old and new and Drive(key, old).volume == Drive(key, new).volume:
        return not differing.intersection(_COLD_DRIVE_OPTIONS)
    return plugs_drive(guest, key)


def plugs_drive(guest: Guest, slot: str) -> bool:
    """Tell whether a running VM can attach or detach a drive in this slot."""
    return "disk" in guest.hotplug and family(slot) in ("scsi", "virtio")


def _plugs_usb(guest: Guest) -> bool:
    version = re.search(r"-(\d+)\.(\d+)", guest.parts("machine", in_force=True).get("type", ""))
    ostype = guest.config.get("ostype")
    recent = not version or (int(version[1]), int(version[2])) >= (7, 1)
    return "usb" in guest.hotplug and recent and (ostype == "l26" or windows_version(ostype) > 7)


def ct_takes_live(guest: Guest, key: str, text: str | None, plugs_devices: bool) -> bool:
    """Tell whether a running container applies `key: text` at once. `text` is None for a removal.

    `plugs_devices` says whether this Proxmox release can add a `devN` to a running container.
    """
    if key in _CT_LIVE or family(key) == "unused":
        return True
    if family(key) == "net":
        return text is not None or len(key) == len("net0")  # Proxmox unplugs only net0 to net9
    is_new = text is not None and key not in guest.config
    return is_new and (family(key) == "mp" or (family(key) == "dev" and plugs_devices))
