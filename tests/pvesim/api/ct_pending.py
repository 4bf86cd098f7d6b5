"""Bringing a container's pending changes into force."""

from __future__ import annotations

import re

from ..call import Call
from ..errors import ApiError
from ..guest import Config, Guest, family, is_volume_key, volume_of
from . import ct_volumes

LIVE = frozenset(["description", "onboot", "startup", "protection", "hostname", "hookscript", "cores", "tags"]) | {
    "lock",
    "memory",
    "swap",
    "cpulimit",
    "cpuunits",
}


def print_nic(call: Call, guest: Guest, key: str, text: str) -> str:
    return guest.print(key, {"hwaddr": call.cluster.new_mac(), **guest.parse(key, text), "type": "veth"})


def _is_live(guest: Guest, config: Config, key: str) -> bool:
    """ct-running.txt; LXC/Config.pm: vmconfig_hotplug_pending, which on 8 plugs no devices."""
    if key in config.deletes:
        return key in LIVE or family(key) == "unused" or re.fullmatch(r"net\d", key) is not None
    if family(key) == "mp" or (family(key) == "dev" and guest.major >= 9):
        return key not in config.values
    return key in LIVE or family(key) == "net"


def apply(call: Call, guest: Guest, config: Config, selection: set[str] | None = None) -> dict[str, str]:
    """Change `config` in place, and return the errors by key."""
    errors = {}
    for key in [*sorted(config.deletes), *sorted(config.pending)]:
        if (selection is not None and key not in selection) or (guest.running and not _is_live(guest, config, key)):
            continue
        try:
            (_delete if key in config.deletes else _set)(call, guest, config, key)
        except ApiError as error:
            action = f"hotplug {key}" if guest.running else f"apply pending change {key} "
            errors[key] = f"unable to {action}: {error}\n"
    return errors


def _release(config: Config, key: str) -> None:
    if family(key) == "mp" and key in config.values:
        volume = volume_of(config.values[key])
        if ct_volumes.mount_type(volume) == "volume":
            config.add_unused(volume)


def _delete(call: Call, guest: Guest, config: Config, key: str) -> None:
    if family(key) == "unused":
        volid = config.values[key]
        awaited = any(is_volume_key(other) and volume_of(value) == volid for other, value in config.pending.items())
        if not awaited and not config.uses(volid, besides=key) and call.storages.owner(volid) == guest.vmid:
            call.storages.free(guest.node, volid)
    _release(config, key)
    config.values.pop(key, None)
    del config.deletes[key]


def _set(call: Call, guest: Guest, config: Config, key: str) -> None:
    """`rootfs` is stored as sent, even `STORAGE:SIZE`."""
    value = config.pending[key]
    if family(key) == "mp":
        value = ct_volumes.realise(call, guest, key, value)
        _release(config, key)
    elif family(key) == "net":
        value = print_nic(call, guest, key, value)
    config.values[key] = value
    del config.pending[key]
