"""Lists the privileges that each setting requires.

The rules are those of check_vm_modify_config_perm in Proxmox's API2/Qemu.pm and check_ct_modify_config_perm in LXC.pm.
"""

from __future__ import annotations

from contextlib import suppress

from ...._model.errors import Refusal
from ...._model.guest_types import CT, VM, family
from ...._model.hotplug import CLOUDINIT_KEYS
from ...._model.prediction import Write
from ...._model.root_only import root_only_reason
from ...._model.special_values import TAGS
from ...privilege_check import GUESTS, PrivilegeCheck
from ...shared.config.ranges import declared_ranges
from ...shared.config.settings import Setting
from ...shared.config.spec import Config
from ...shared.privileges import need_device, need_tags

_KEYS_BY_PRIVILEGE = {  # any other key takes VM.Config.Options
    VM: {
        "VM.Config.CPU": "cores cpu cpulimit cpuunits numa sockets vcpus",
        "VM.Config.Memory": "allow-ksm balloon memory shares",
        "VM.Config.HWType": "acpi audio hostpci hotplug kvm machine rng scsihw serial smbios tablet usb vga watchdog",
        "VM.Config.Disk": "boot bootdisk virtiofs vmstatestorage",
        "VM.Config.Network": "net",
        "VM.Config.Cloudinit": " ".join(CLOUDINIT_KEYS),
        "VM.PowerMgmt": "freeze",
    },
    CT: {
        "VM.Config.CPU": "cores cpulimit cpuunits",
        "VM.Config.Memory": "memory swap",
        "VM.Config.Network": "hostname nameserver net searchdomain",
        "VM.Allocate": "features",
    },
}


def need_config(check: PrivilegeCheck, config: Config) -> None:
    """Record the privileges for the declared settings, address ranges and cloud-init password."""
    for setting in config.settings:
        with check.of(f"config.{setting.key}"):
            _need_setting(check, setting)
    for slot in declared_ranges(config):
        with check.of(f"config.{slot}"):
            check.on(GUESTS, "VM.Audit")
            check.on_guest("VM.Config.Options")
    if config.cipassword:
        with check.of("cipassword"):
            check.on_guest("VM.Config.Cloudinit")


def _need_setting(check: PrivilegeCheck, setting: Setting) -> None:
    guest, key = check.guest, setting.key
    found = guest.values.get(key)
    text = setting.text
    with suppress(Refusal):  # a patch may be incomplete without the value that it is for
        text = setting.applied_to(found)
    if check.is_known or key != "features" or set(setting.patch or ()) - {"nesting"}:
        check.as_root(root_only_reason(guest, Write({key: text}) if text else Write(deletes=(key,))))
    if setting.field.root_only:
        return
    classes = _KEYS_BY_PRIVILEGE[guest.type].items()
    check.on_guest(next((name for name, keys in classes if family(key) in keys.split()), "VM.Config.Options"))
    declared = {name: value for name, value in (setting.patch or {}).items() if value}
    wanted = {**guest.type.record(key).parse(text), **declared}
    for parts in (guest.parts(key, in_force=True), guest.parts(key), wanted):  # Proxmox checks the old value too
        need_device(check, key, parts)
    if family(key) == "net":
        if not check.is_known:
            check.on_bridge({})
        if guest.type is VM and not (found and text):  # Proxmox edits the boot order, which is then put back
            check.on_guest("VM.Config.Disk")
    elif family(key) in CLOUDINIT_KEYS and guest.type is VM:
        check.on_guest("VM.Config.Options", benefit="a cloud-init edit stays listed until the VM has restarted")
    elif key == "startup" and guest.type is VM:
        check.on("/", "Sys.Modify")
    elif key == "vmstatestorage" and text:
        check.on_storage(text, "Datastore.AllocateSpace")
    elif key == "tags":
        named = {*TAGS.split(text or ""), *(setting.patch or ())}
        need_tags(check, named | set(TAGS.split(found or "")) - set(TAGS.split(text or "")))
