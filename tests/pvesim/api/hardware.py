"""What a node offers a guest: CPUs and their models, mapped devices, and networks."""

from __future__ import annotations

from typing import Any

from ..call import Call
from ..errors import ApiError
from ..guest import Guest, family
from ..router import route
from ..schema import vm
from .mappings import SEEING

_KINDS = {"hostpci": "pci", "usb": "usb", "virtiofs": "dir"}


@route("GET", "/nodes/{node}/capabilities/qemu/cpu")
def cpu_models(call: Call) -> Any:
    """API2/Qemu/CPU.pm: index."""
    sees_all = call.may("/nodes", "Sys.Audit")
    own = [name for name in sorted(call.cluster.cpu_models) if sees_all or call.may(f"/mapping/cpu/{name}", *SEEING)]
    return [
        *(
            {"name": name, "custom": 0, "vendor": "default"}
            for name in (*vm.cpu_models(call.cluster.major), *vm.CPU_LEVELS)
        ),
        *({"name": f"custom-{name}", "custom": 1, "vendor": "default"} for name in own),
    ]


def mapped_devices(guest: Guest) -> dict[str, str]:
    """Return the name of each device's mapping, by key."""
    keys = (key for key in sorted(guest.config.values) if family(key) in _KINDS)
    devices = {key: guest.parse(key, guest.config.values[key]) for key in keys}
    return {key: name for key, device in devices.items() if (name := device.get("mapping") or device.get("dirid"))}


def mapping_on(call: Call, node: str, key: str, name: str) -> dict[str, Any] | None:
    mapping = call.cluster.mappings[_KINDS[family(key)]].get(name)
    return mapping if mapping and any(f"node={node}" in entry.split(",") for entry in mapping["map"]) else None


def unmapped_on(call: Call, guest: Guest, node: str) -> list[str]:
    """Return the keys of the devices that have nothing on a node (QemuMigrate/Helpers.pm: check_local_resources)."""
    devices = mapped_devices(guest)
    if any(name not in call.cluster.mappings[_KINDS[family(key)]] for key, name in devices.items()):
        raise ApiError("Can't use an undefined value as an ARRAY reference")
    return [key for key, name in devices.items() if not mapping_on(call, node, key, name)]


def check_start(call: Call, guest: Guest) -> None:
    """Fail a start for what the node lacks (vm-cpus.txt, mappings.txt)."""
    values, node = guest.config.values, call.cluster.nodes[guest.node]
    if guest.kind == "qemu" and int(values.get("sockets", 1)) * int(values.get("cores", 1)) > node.cpus:
        raise ApiError(f"MAX {node.cpus} vcpus allowed per VM on this node")
    for key, name in mapped_devices(guest).items():
        if not mapping_on(call, guest.node, key, name):
            if family(key) == "virtiofs":
                raise ApiError(f"Directory ID {name} does not exist.")
            raise ApiError(f"{_KINDS[family(key)].upper()} device mapping not found for '{name}'")
    for key in (key for key in values if family(key) == "net"):
        check_vlans(call, guest, guest.parse(key, values[key]))
    _check_snippets(call, guest)


def _check_snippets(call: Call, guest: Guest) -> None:
    """Cloudinit.pm: read_cloudinit_snippets_file; GuestHelpers.pm: exec_hookscript."""
    values = guest.config.values
    has_drive = any(f"vm-{guest.vmid}-cloudinit" in text for text in values.values())
    for volid in guest.parse("cicustom", values["cicustom"]).values() if has_drive and "cicustom" in values else ():
        if not call.storages.find(guest.node, volid):
            raise ApiError(f"volume '{volid}' does not exist")
    if (script := values.get("hookscript")) and not call.storages.find(guest.node, script):
        raise ApiError(f"hookscript error for {guest.vmid} on pre-start: script '{script}' does not exist")


def check_vlans(call: Call, guest: Guest, nic: dict[str, str]) -> None:
    """SDN/Zones/Plugin.pm: tap_plug."""
    is_aware = call.cluster.nodes[guest.node].vnets.get(nic.get("bridge", ""), True)
    if not is_aware and ("tag" in nic or "trunks" in nic):
        raise ApiError(f"vm vlans are not allowed on vnet {nic['bridge']}")
