"""A VM's saved memory, which hibernation and snapshots with RAM share."""

from __future__ import annotations

from ..call import Call
from ..errors import ApiError
from ..guest import Guest, family
from ..schema.formats import MIB
from ..storage import is_volume_id
from . import vm_drives, vm_values

KEYS = ("vmstate", "runningmachine", "runningcpu", "running-nets-host-mtu")
DEFAULT_CPU = "kvm64,enforce,+kvm_pv_eoi,+kvm_pv_unhalt,+lahf_lm,+sep"


def blockers(values: dict[str, str]) -> list[str]:
    """QemuMigrate/Helpers.pm: check_non_migratable_resources."""
    kinds = {family(key) or key for key in values}
    return [name for name in ("amd-sev", "intel-tdx", "virtiofs") if name in kinds]


def check_savable(values: dict[str, str]) -> None:
    if found := blockers(values):
        raise ApiError(f"Cannot live-migrate, snapshot (with RAM), or hibernate a VM with: {', '.join(found)}")


def default_storage(call: Call, values: dict[str, str]) -> str:
    """Among the disks' storages, shared before local and files before devices (QemuConfig.pm: find_vmstate_storage)."""
    if "vmstatestorage" in values:
        return values["vmstatestorage"]
    files = [drive["file"] for drive in vm_drives.drives_in(values).values() if not vm_drives.is_cdrom(drive)]
    used = [call.storages.holding(volid) for volid in sorted(filter(is_volume_id, files))]
    candidates = [storage for storage in used if storage.shared] or used
    with_files = [storage for storage in candidates if storage.traits.files]
    return with_files[-1].name if with_files else candidates[0].name if candidates else "local"


def allocate(call: Call, guest: Guest, label: str, storage: str | None = None) -> dict[str, str]:
    """Return the config keys that describe the state (QemuConfig.pm: __snapshot_save_vmstate)."""
    values = guest.config.values
    size = (2 * vm_values.memory_mib(values.get("memory")) + 500) * MIB
    storage = storage or default_storage(call, values)
    volume = call.storages.allocate(guest.node, storage, guest.vmid, "raw", size, f"vm-{guest.vmid}-state-{label}")
    pinned = vm_values.machine_for(call, values.get("machine", ""), "win11")
    machine = guest.parse("machine", pinned)["type"]
    state = {
        "vmstate": volume.volid,
        "runningmachine": machine if "+pve" in machine else f"{machine}+pve0",
        "runningcpu": guest.parse("cpu", values.get("cpu", "")).get("cputype", DEFAULT_CPU),
    }
    nics = {key: guest.parse(key, values[key]) for key in sorted(values) if family(key) == "net"}
    mtus = [f"{key}={nic.get('mtu', 1500)}" for key, nic in nics.items() if nic["model"] == "virtio"]
    return {**state, "running-nets-host-mtu": ",".join(mtus)} if mtus and guest.major >= 9 else state


def discard(call: Call, guest: Guest) -> None:
    config = guest.config.copy()
    if "vmstate" in config.values:
        call.storages.free(guest.node, config.values["vmstate"])
    for key in KEYS:
        config.values.pop(key, None)
    guest.save(config)
