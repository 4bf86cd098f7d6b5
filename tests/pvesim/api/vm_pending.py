"""Bringing a VM's pending changes into force: all of them when stopped, some while it runs."""

from __future__ import annotations

import re

from ..call import Call
from ..errors import ApiError
from ..guest import Config, Guest, family
from . import cloudinit, hardware, vm_drives, vm_values

ALWAYS_LIVE = frozenset(
    ["description", "hookscript", "lock", "migrate_downtime", "migrate_speed", "name", "onboot", "protection"]
) | {"shares", "startup", "tags", "vmstatestorage", *cloudinit.KEYS}
FIXED_WHILE_RUNNING = ("aio", "cache", "discard", "iothread", "product", "queues", "ro", "ssd", "vendor")
HOTPLUG_BUSES = ("scsi", "virtio")


def _remove_drive(call: Call, config: Config, slot: str) -> None:
    if config.deletes[slot]:
        call.require_on_guest("VM.Config.Disk")
        vm_drives.destroy(call, config, slot, config.values[slot])
    else:
        vm_drives.detach(call, config, slot, config.values[slot])


def apply_all(call: Call, guest: Guest) -> dict[str, str]:
    """Return the errors by key; those keys stay pending."""
    config, errors = guest.config.copy(), {}
    for key in sorted(config.deletes):
        try:
            if key in vm_drives.SLOTS and key in config.values:
                _remove_drive(call, config, key)
        except ApiError as error:
            errors[key] = f"unable to apply pending change {key} : {error}\n"
        else:
            del config.deletes[key]
            config.values.pop(key, None)
    config.drop_pointless_pending()
    attaches_cloudinit = vm_drives.cloudinit_slot(config.pending)
    for key, value in config.pending.items():
        if key in vm_drives.SLOTS and key in config.values:
            vm_drives.detach(call, config, key, config.values[key])
        config.values[key] = value
    config.pending.clear()
    guest.save(config)
    if attaches_cloudinit:
        cloudinit.rebuild(call, guest)
    return errors


class Hotplug:
    """Each `_try_*` says whether the change is now live; saying no is silent, raising is an error.

    vm-running.txt; QemuServer.pm: vmconfig_hotplug_pending and the `vmconfig_update_*` subs.
    """

    def __init__(self, call: Call, guest: Guest) -> None:
        self.call = call
        self.guest = guest
        self.config = guest.config.copy()
        self.values = self.config.values
        self.features = vm_values.hotplug_features(self.values)

    def run(self, selection: set[str]) -> dict[str, str]:
        config, errors = self.config, {}
        for key in [key for key in config.pending if key in ALWAYS_LIVE]:
            self._commit(key, config.pending[key])
        drive_slot = vm_drives.cloudinit_slot(config.pending)
        changes: list[tuple[str, str | None]] = [(key, None) for key in sorted(config.deletes)]
        for key, value in [*changes, *config.pending.items()]:
            try:
                if key in selection and self._try(key, value):
                    self._commit(key, value)
            except ApiError as error:
                errors[key] = f"hotplug problem - {error}\n"
        self.guest.save(config)
        if drive_slot in selection or ("cloudinit" in self.features and config.in_cloudinit_image):
            cloudinit.rebuild(self.call, self.guest)
        return errors

    def _commit(self, key: str, value: str | None) -> None:
        cloudinit.note_change(self.config, key, value)
        if value is None:
            del self.config.deletes[key]
            self.values.pop(key, None)
        else:
            self.values[key] = self.config.pending.pop(key)

    def _try(self, key: str, value: str | None) -> bool:
        old = self.values.get(key)
        if key in ALWAYS_LIVE or key in ("cpulimit", "cpuunits"):
            return True
        if key == "hotplug":
            return not re.search("cpu|memory", f"{old} {value}")
        if key == "tablet":
            return "usb" in self.features
        if key == "balloon":
            return (old == "0") == (value == "0")
        if key == "agent":
            return value is not None and old not in (None, "0") and self._agent(value) == self._agent(old)
        if key == "vcpus":
            return self._try_vcpus(value)
        if key == "memory":
            return self._try_memory(value)
        if family(key) == "usb":
            return self._try_usb(key)
        if family(key) == "net":
            return self._try_nic(key, value)
        return key in vm_drives.SLOTS and self._try_drive(key, value)

    def _agent(self, text: str | None) -> dict[str, str]:
        options = self.guest.parse("agent", text or "")
        options.pop("fstrim_cloned_disks", None)
        return options if options.get("enabled") == "1" else {}

    def _try_vcpus(self, value: str | None) -> bool:
        if "cpu" not in self.features:
            return False
        if int(value or 0) > int(self.values.get("sockets", 1)) * int(self.values.get("cores", 1)):
            raise ApiError("you can't add more vcpus than maxcpus")
        return True

    def _try_memory(self, value: str | None) -> bool:
        if "memory" not in self.features:
            return False
        if vm_values.memory_mib(value) < 1024:
            raise ApiError("memory can't be lower than 1024 MB")
        return True

    def _try_usb(self, key: str) -> bool:
        version = re.search(
            r"-(\d+)\.(\d+)", self.guest.parse("machine", self.values.get("machine", "")).get("type", "")
        )
        is_recent = not version or (int(version[1]), int(version[2])) >= (7, 1)
        if (
            "usb" not in self.features
            or not is_recent
            or self.values.get("ostype") not in ("l26", "win8", "win10", "win11")
        ):
            return False
        self._unplug(key)
        return True

    def _try_nic(self, key: str, value: str | None) -> bool:
        hardware.check_vlans(self.call, self.guest, self.guest.parse(key, value or ""))
        if value is not None and key in self.values:
            old, new = self.guest.parse(key, self.values[key]), self.guest.parse(key, value)
            same_card = all(old.get(option) == new.get(option) for option in ("model", "macaddr", "queues", "mtu"))
            if same_card and "bridge" in old and "bridge" in new:
                return True
        if "network" not in self.features:
            return False
        self._unplug(key)
        return True

    def _try_drive(self, slot: str, value: str | None) -> bool:
        can_plug = "disk" in self.features and family(slot) in HOTPLUG_BUSES
        if value is None:
            if can_plug:
                self._unplug(slot)
                _remove_drive(self.call, self.config, slot)
            return can_plug
        if slot in ("efidisk0", "tpmstate0") or slot not in self.values:
            return can_plug
        old, new = vm_drives.read(slot, self.values[slot]), vm_drives.read(slot, value)
        if vm_drives.is_cdrom(old) != vm_drives.is_cdrom(new):
            raise ApiError("unable to change media type")
        if vm_drives.is_cdrom(old):
            if new["file"] == "none":
                vm_drives.detach(self.call, self.config, slot, self.values[slot])
            return True
        if old["file"] == new["file"]:
            return all(old.get(option) == new.get(option) for option in FIXED_WHILE_RUNNING)
        if "disk" in self.features:
            self._unplug(slot)
            vm_drives.detach(self.call, self.config, slot, self.values[slot])
        return can_plug

    def _unplug(self, key: str) -> None:
        if key not in self.values:
            return
        boot_disks = vm_values.boot_order(self.values.get("boot", "")) or [self.values.get("bootdisk", "")]
        if key in vm_drives.SLOTS and key in boot_disks:
            raise ApiError(f"can't unplug bootdisk '{key}'")
        if family(key) in ("ide", "sata"):
            raise ApiError(f"can't unplug device '{key}'")
        if self.guest.refuses_unplug:
            raise ApiError(f"error on hot-unplugging device '{key}'")
