"""VM values that the server checks or rewrites, both on creation and on update."""

from __future__ import annotations

import re
from urllib.parse import unquote

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import load_ssh_public_key

from ..call import Call
from ..errors import ApiError, bad_parameters
from ..guest import family
from ..schema import vm
from ..schema.fields import parse, reprint, split_list
from . import updates, vm_drives

PINNED_VERSIONS = {8: "9.2+pve1", 9: "11.0"}


def requested_settings(call: Call) -> dict[str, str]:
    settings = updates.settings_in(call, vm.settings(call.cluster.major))
    if "sshkeys" in settings:
        check_ssh_keys(unquote(settings["sshkeys"]))
    if cdrom := settings.pop("cdrom", None):
        settings["ide2"] = cdrom if "media=" in cdrom else f"{cdrom},media=cdrom"
    for key, value in sorted(settings.items()):
        if key in vm_drives.SLOTS:
            settings[key] = vm_drives.normalise(call, key, value)
        elif family(key) == "net":
            settings[key] = print_nic({"macaddr": call.cluster.new_mac(), **parse(vm.SETTINGS[key], value)})
        elif key == "cpu":
            model = parse(vm.settings(call.cluster.major)[key], value)["cputype"]
            if (name := model.removeprefix("custom-")) != model and name not in call.cluster.cpu_models:
                raise bad_parameters({key: f"invalid format - Custom cputype '{name}' not found\n"})
        elif key == "vmgenid" and value == "1":
            settings[key] = call.cluster.new_uuid()
        elif key == "hookscript" and (problem := updates.hookscript_problem(call, value)):
            raise bad_parameters({key: problem})
    return settings


def check_ssh_keys(text: str) -> None:
    for line in filter(str.strip, text.split("\n")):
        key = re.search(r"(?:^|\s)((?:ssh|ecdsa|sk)-\S+)\s+(\S+)", line)
        try:
            load_ssh_public_key(f"{key[1]} {key[2]}".encode() if key else b"")
        except (ValueError, UnsupportedAlgorithm) as error:
            raise ApiError("SSH public key validation error") from error


def print_nic(nic: dict[str, str]) -> str:
    rest = [f"{key}={nic[key]}" for key in sorted(nic) if key not in ("model", "macaddr")]
    return ",".join([f"{nic['model']}={nic['macaddr']}", *rest])


def boot_order(text: str) -> list[str]:
    """Empty for legacy letters."""
    return split_list(parse(vm.SETTINGS["boot"], text).get("order", ""))


def print_boot_order(devices: list[str]) -> str:
    return f"order={';'.join(devices)}" if devices else ""


def is_windows(ostype: str | None) -> bool:
    return bool(ostype and ostype.startswith("w"))


def checked_machine(text: str) -> dict[str, str]:
    machine = parse(vm.SETTINGS["machine"], text)
    if machine.get("viommu") == "intel":
        if "q35" not in machine.get("type", ""):
            raise ApiError("to use Intel vIOMMU please set the machine type to q35")
        if float(machine.get("aw-bits", 48)) not in (39, 48):
            raise ApiError("Intel vIOMMU supports only 39 or 48 bits as address width")
    if "aw-bits" in machine and "viommu" not in machine:
        raise ApiError("cannot set aw-bits if no vIOMMU is configured")
    return machine


def machine_for(call: Call, text: str, ostype: str | None) -> str:
    """The machine reprinted, and for Windows pinned to the installed version."""
    machine = checked_machine(text)
    prefix = {"pc": "pc-i440fx", "q35": "pc-q35", "virt": "virt"}.get(machine.get("type", "pc"))
    if prefix and is_windows(ostype):
        machine["type"] = f"{prefix}-{PINNED_VERSIONS[call.cluster.major]}"
    return reprint(vm.SETTINGS["machine"], machine)


def memory_mib(text: str | None) -> int:
    return int(parse(vm.SETTINGS["memory"], text or "512")["current"])


def hotplug_features(values: dict[str, str]) -> list[str]:
    text = values.get("hotplug", "1")
    return split_list("network,disk,usb" if text == "1" else text)
