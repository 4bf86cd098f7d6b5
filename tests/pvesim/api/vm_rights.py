"""Which privilege each VM setting takes."""

from __future__ import annotations

from collections.abc import Iterable

from ..call import Call
from ..errors import ApiError, bad_parameters
from ..guest import Guest, family
from ..schema import vm
from ..schema.fields import parse
from ..schema.formats import NEW_VOLUME
from ..storage import is_volume_id
from . import vm_drives, vm_imports

CLASSES = {
    "VM.Config.CPU": "cores cpu cpulimit cpuunits numa numaN smp sockets vcpus",
    "VM.Config.Memory": "allow-ksm balloon memory shares",
    "VM.Config.HWType": "acpi audio0 hotplug kvm machine rng0 scsihw smbios1 tablet vga watchdog",
    "VM.Config.Options": """agent autostart bios description keyboard localtime migrate_downtime migrate_speed name
        onboot ostype protection reboot startdate startup tdf template""",
    "VM.PowerMgmt": "freeze",
    "VM.Config.Disk": "boot bootdisk vmstatestorage",
    "VM.Config.Network": "netN",
    "VM.Config.Cloudinit VM.Config.Network": """cicustom cipassword citype ciupgrade ciuser ipconfigN nameserver
        searchdomain sshkeys""",
}
PRIVILEGES = {key: names.split() for names, keys in CLASSES.items() for key in keys.split()}
JUDGED_BY_VALUE = ("unused", "serial", "usb", "hostpci", "virtiofs")


def require_keys(call: Call, keys: Iterable[str]) -> None:
    """Each key sent counts, changed or not. A key in no class is for root alone."""
    for key in keys:
        if call.identity.is_root or key in vm_drives.SLOTS or key == "tags" or family(key) in JUDGED_BY_VALUE:
            continue
        privileges = PRIVILEGES.get(key) or PRIVILEGES.get(f"{family(key)}N")
        if not privileges:
            raise ApiError(f"only root can set '{key}' config")
        call.require_on_guest(*privileges)
        if key == "startup":
            call.require("/", "Sys.Modify")


def require_resources(call: Call, settings: dict[str, str]) -> None:
    """The storages, volumes and bridges that the values name."""
    for slot, drive in vm_drives.drives_in(settings).items():
        _require_drive_source(call, slot, drive)
    for key, value in settings.items():
        if family(key) == "unused":
            call.require_volume(vm_drives.read(key, value)["file"], call.vmid, "images")
        elif key == "vmstatestorage":
            call.require_space(value)
    require_bridges(call, settings)


def require_cpu_model(call: Call, new: str | None, old: str | None = None) -> None:
    """API2/Qemu.pm: check_cpu_model_access."""
    field = vm.settings(call.cluster.major)["cpu"]
    model, former = (parse(field, text or "").get("cputype", "") for text in (new, old))
    if model == former or not model.startswith("custom-"):
        return
    if call.cluster.major >= 9:
        call.require(f"/mapping/cpu/{model.removeprefix('custom-')}", "Mapping.Use")
    else:
        call.require("/nodes", "Sys.Audit")


def require_bridges(call: Call, values: dict[str, str]) -> None:
    for key, value in values.items():
        if family(key) == "net":
            call.require_bridge(parse(vm.SETTINGS[key], value))


def require_inherited(call: Call, guest: Guest, values: dict[str, str]) -> None:
    """What a clone or a restore takes over (QemuServer.pm: check_mapping_access, check_bridge_access)."""
    for key, value in values.items():
        if family(key) in ("usb", "hostpci", "rng", "virtiofs") and not call.identity.is_root:
            device = guest.parse(key, value)
            if device.get("host", "spice").lower() != "spice":
                noun = "real" if family(key) == "usb" else "non-mapped"
                raise ApiError(f"only root can set '{key}' config for {noun} devices")
            require_mapping(call, key, device)
    require_bridges(call, values)


def _require_drive_source(call: Call, slot: str, drive: vm_drives.Drive) -> None:
    file = drive["file"]
    if file == "cdrom":
        call.require("/", "Sys.Console")
    elif not vm_drives.is_cdrom(drive) and (new := NEW_VOLUME.fullmatch(file)):
        call.require_space(new[1])
        vm_drives.image_storage(call, new[1])
    elif file != "none" and not vm_drives.wants_new_cloudinit(drive):
        call.require_volume(file, call.vmid)
        if is_volume_id(file) and call.storages.parse(file).kind not in ("images", "iso"):
            raise bad_parameters({slot: "content type needs to be 'images' or 'iso'"})
    if source := drive.get("import-from"):
        vm_imports.require_source(call, slot, source)


def require_drive(call: Call, slot: str, value: str) -> None:
    drive = vm_drives.read(slot, value)
    if vm_drives.is_cloudinit(drive):
        call.require_on_guest("VM.Config.Cloudinit")
        call.require_on_guest("VM.Config.CDROM")
    else:
        call.require_on_guest("VM.Config.CDROM" if vm_drives.is_cdrom(drive) else "VM.Config.Disk")


def require_device(call: Call, key: str, value: str, verb: str = "modify") -> None:
    """Host hardware is for root alone, unless it comes through a mapping."""
    kind = family(key)
    if call.identity.is_root or kind not in ("serial", "usb", "hostpci", "rng", "virtiofs"):
        return
    if kind == "serial" and value != "socket":
        raise ApiError(f"only root can {verb} '{key}' config for real devices")
    call.require_on_guest("VM.Config.Disk" if kind == "virtiofs" else "VM.Config.HWType")
    if kind == "serial":
        return
    device = parse(vm.SETTINGS[key], value)
    if kind in ("usb", "hostpci") and device.get("host", "spice").lower() != "spice":
        raise ApiError(f"only root can set '{key}' config for {'real' if kind == 'usb' else 'non-mapped'} devices")
    require_mapping(call, key, device)
    if "romfile" in device:
        raise bad_parameters({key: "only root@pam can set 'romfile' option"})


def require_mapping(call: Call, key: str, device: dict[str, str]) -> None:
    if "mapping" in device:
        call.require(f"/mapping/{'usb' if family(key) == 'usb' else 'pci'}/{device['mapping']}", "Mapping.Use")
    elif "dirid" in device:
        call.require(f"/mapping/dir/{device['dirid']}", "Mapping.Use")
    elif device.get("source") == "/dev/hwrng":
        call.require("/mapping/hwrng", "Mapping.Use")
    elif family(key) != "rng" and "host" not in device:
        raise ApiError("either 'host' or 'mapping' must be set.")
