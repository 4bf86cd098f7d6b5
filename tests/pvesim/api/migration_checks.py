"""What can be known before a migration (migrate-storage.txt; QemuMigrate/Helpers.pm: check_local_resources)."""

from __future__ import annotations

import re
from typing import Any

from ..call import Call
from ..errors import ApiError
from ..guest import Guest, family, names_volume, slots_in, volume_of
from ..ha_placement import Placement
from ..router import CT, VM, on_guest, route
from ..schema import formats
from ..storage import is_volume_id
from . import hardware, vm_drives, vm_state


def _local_resources(guest: Guest) -> list[str]:
    values = guest.config.values
    found = vm_state.blockers(values) if guest.running else []
    for key, value in sorted(values.items()):
        if key != "ivshmem" and family(key) not in ("usb", "hostpci", "serial", "parallel", "virtiofs"):
            continue
        is_virtual = value == "socket" or (family(key) == "usb" and guest.parse(key, value).get("host") == "spice")
        if not is_virtual and (guest.running or family(key) != "hostpci" or key not in hardware.mapped_devices(guest)):
            found.append(key)
    if guest.running and "clipboard=vnc" in values.get("vga", ""):
        pinned = re.search(r"-(\d+)\.(\d+)", values.get("machine", ""))
        if guest.major < 9 or (pinned and (int(pinned[1]), int(pinned[2])) < (10, 1)):
            found.append("clipboard=vnc")
    return found


def check_devices(call: Call, guest: Guest, target: str, force: bool) -> None:
    """QemuMigrate.pm: prepare."""
    mapped, local = hardware.mapped_devices(guest), _local_resources(guest)
    if "clipboard=vnc" in local:
        versions = " with QEMU/machine versions older than 10.1" if guest.major >= 9 else ""
        raise ApiError(f"VMs with 'clipboard' set to 'vnc' are not live migratable{versions}!")
    if (blocking := [key for key in local if key not in mapped]) and not force:
        raise ApiError(f"can't migrate VM which uses local devices: {', '.join(blocking)}")
    found = {key: hardware.mapping_on(call, target, key, name) for key, name in mapped.items()}
    if missing := [key for key, mapping in found.items() if not mapping]:
        raise ApiError(f"can't migrate to '{target}': missing mapped devices {', '.join(missing)}")
    bound = [key for key, mapping in found.items() if not (mapping or {}).get("live-migration-capable")]
    if bound and guest.running:
        names = ", ".join(f"{key}:{mapped[key]}" for key in bound)
        raise ApiError(f"can't live migrate running VM which uses following mapped devices: {names}")


def _local_disks(call: Call, guest: Guest) -> list[dict[str, Any]]:
    """QemuServer.pm: foreach_volid."""
    config, rows = guest.config, dict[str, dict[str, Any]]()
    for snapshot, values in [("", config.values), ("", config.pending), *config.snapshots.items()]:
        for key, text in sorted(values.items()):
            volid = volume_of(text)
            if not names_volume(key) or volid == "none" or "shared=1" in text:
                continue
            if is_volume_id(volid) and call.storages.holding(volid).shared:
                continue
            drive = vm_drives.read(key, text) if key in vm_drives.SLOTS else {"file": volid}
            flags = {
                "cdrom": vm_drives.is_cdrom(drive),
                "is_attached": values is config.values and family(key) != "unused",
                "is_cloudinit": vm_drives.is_cloudinit(drive),
                "is_tpmstate": key == "tpmstate0",
                "is_unused": family(key) == "unused",
                "is_vmstate": key == "vmstate",
                "replicate": drive.get("replicate") != "0",
            }
            row = rows.setdefault(volid, {"volid": volid, "shared": 0})
            row.update({name: int(value or row.get(name, 0)) for name, value in flags.items()})
            if key in vm_drives.SLOTS:
                row["drivename"] = key
            if "size" in drive:
                row.setdefault("size", formats.parse_size(drive["size"]))
            if snapshot:
                row.setdefault("referenced_in_snapshot", {})[snapshot] = 1
            elif values is config.pending:
                row["referenced_in_pending"] = 1
    return list(rows.values())


@route("GET", f"{VM}/migrate", {"target": formats.NODE}, on_guest("VM.Migrate"))
@route("GET", f"{CT}/migrate", {"target": formats.NODE}, on_guest("VM.Migrate"), only=9)
def precondition(call: Call) -> Any:
    """It looks at storages, mappings and HA only: not at offline nodes, snapshots or ISOs."""
    guest = call.unlocked_guest()
    obstacles: dict[str, dict[str, Any]] = {node: {} for node in call.cluster.nodes if node != call.node}
    answer: dict[str, Any] = {"running": int(guest.running)}
    if guest.is_ha_managed and guest.major >= 9:
        placement = Placement(call.cluster, guest)
        answer["dependent-ha-resources"] = [other.sid for other in placement.together]
        for node in filter(placement.blockers, obstacles):
            obstacles[node]["blocking-ha-resources"] = placement.blockers(node)
    if guest.kind == "lxc":
        refused = {node: found for node, found in obstacles.items() if found}
        return {**answer, "allowed-nodes": [n for n in obstacles if n not in refused], "not-allowed-nodes": refused}
    used = [call.storages.holding(volid) for volid in slots_in(guest.config.values).values() if is_volume_id(volid)]
    for node, found in obstacles.items():
        if missing := {storage.name for storage in used if not (storage.enabled and storage.is_on(node))}:
            found["unavailable_storages"] = sorted(missing)
        if unmapped := hardware.unmapped_on(call, guest, node):
            found["unavailable-resources"] = unmapped
    return {
        **answer,
        "allowed_nodes": [node for node, found in obstacles.items() if not found],
        "not_allowed_nodes": obstacles,
        "local_disks": _local_disks(call, guest),
        "local_resources": _local_resources(guest),
        "mapped-resources": list(hardware.mapped_devices(guest)),
        "mapped-resource-info": {key: {"name": name} for key, name in hardware.mapped_devices(guest).items()},
        **({"has-dbus-vmstate": 1} if guest.major >= 9 else {}),
    }
