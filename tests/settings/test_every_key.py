"""Every key and sub-option in the simulator's schema can be set, reaches the server and settles."""

import re
from urllib.parse import unquote

import pytest

from ansible_collections.steady.proxmox.plugins.module_utils._guest.shared.config.settings import REFUSED
from tests.properties.trial import VOLUME_KEY
from tests.pvesim.schema import ct, vm
from tests.support.guests import SSH_KEY, add_ct, add_vm
from tests.support.outcomes import is_settled

UUID = "11111111-2222-3333-4444-555555555555"
# Text by the name of its key or sub-option; numbers, booleans and choices come from the schema.
TEXTS = {
    **dict.fromkeys(("user", "meta", "network", "cicustom.vendor", "hookscript"), "local:snippets/hook.sh"),
    **dict.fromkeys(("device-id", "vendor-id", "sub-device-id", "sub-vendor-id"), "0x10de"),
    **dict.fromkeys(("macaddr", "hwaddr"), "02:00:00:00:00:01"),
    **dict.fromkeys(("cpus", "hostnodes", "affinity"), "0-1"),
    **dict.fromkeys(("gw", "nameserver"), "192.0.2.1"),
    **dict.fromkeys(("uuid", "vmgenid"), UUID),
    "bootdisk": "scsi0",
    "boot": "order=net0;scsi0",
    "bridge": "vmbr1",
    "cputype": "host",
    "flags": "+aes",
    "env": "A=1",
    "gw6": "2001:db8::1",
    "hostpci.host": "0000:01:00.0",
    "usb.host": "spice",
    "hotplug": "disk",
    "idmap": "passthrough",
    "ip": "192.0.2.5/24",
    "ip6": "2001:db8::5/64",
    "machine.type": "q35",
    "mode": "0660",
    "mountoptions": "noatime",
    "mp": "/data",
    "parallel": "/dev/parport0",
    "path": "/dev/null",
    "phys-bits": "host",
    "serial": "socket",
    "startdate": "2026-01-02",
    "startup": "order=1",
    "timezone": "host",
    "trunks": "10;20",
    "vmstatestorage": "local",
    "wwn": "0x5000c500a1b2c3d4",
    "sshkeys": SSH_KEY,
}
# Set by other options, refused for a stated reason, or at odds with a sub-option that is set here.
NOT_HERE = {"file", "volume", "format", "import-from", "media", "bps", "bps_rd", "bps_wr", "mbps", "iops", "mapping"}
NOT_HERE |= {"mbps_max", "iops_max", "bps_max_length", "iops_max_length", "ms-cert", "unprivileged"}
ON_BY_DEFAULT = {"acpi", "allow-ksm", "allow-smt", "ciupgrade", "console", "freeze-fs", "freeze-fs-on-backup", "kvm"}
ON_BY_DEFAULT |= {"reboot", "replicate", "rombar", "tablet", "attestation", "backup"}
CHOICES = {"cmode": "shell", "citype": "opennebula"}
SENT_AS = {"freeze-fs": "freeze-fs-on-backup"}


def sample(key, name, field):
    """A value that is not the default."""
    if field.enum:
        return CHOICES.get(name, field.enum[-1])
    if field.type == "string":
        return TEXTS.get(f"{re.sub(r'[0-9]+$', '', key)}.{name}") or TEXTS.get(name, "abcd")
    if field.type == "boolean":
        return "0" if (name in ON_BY_DEFAULT and not key.startswith("mp")) or name == "replicate" else "1"
    return str(min((field.minimum or 0) + 16, field.maximum or 64 + (field.minimum or 0)))


def cases():
    for release in ("9.2", "8.4"):
        major = int(release[0])
        for kind, schema in (("vm", vm), ("ct", ct)):
            fields = {key: field for key, field in schema.settings(major).items() if field.only in (None, major)}
            families = {re.sub(r"\d+$", "0", key): key for key in fields}  # the last of each numbered key
            for key in sorted(set(families.values()) - {*REFUSED, *NOT_HERE}):
                if not key.startswith("unused"):
                    yield pytest.param(release, kind, key, fields[key], id=f"{release}-{kind}-{key}")


@pytest.mark.parametrize(("sim", "kind", "key", "field"), list(cases()), indirect=["sim"])
def test_it_is_applied(run, sim, kind, key, field, request):
    major = int(request.node.callspec.params["sim"][0])
    vmid = add_vm(sim, boot="cdn") if kind == "vm" else add_ct(sim)
    sim.add_volume("local:snippets/hook.sh", 1, "pve1")
    is_volume = VOLUME_KEY.fullmatch(key)
    if field.options and key != "boot":
        options = {name: each for name, each in field.options.items() if each.only in (None, major) and not each.alias}
        skipped = NOT_HERE | ({"size"} if is_volume else set())
        wanted = {name: sample(key, name, each) for name, each in options.items() if name not in skipped}
    else:
        wanted = sample(key, re.sub(r"\d+$", "", key), field)
    declared = (
        {"disks": {key: {**wanted, "storage": "local-lvm", "size": 4}}} if is_volume else {"config": {key: wanted}}
    )
    run.who = "root"
    run("guest", type=kind, vmid=vmid, **declared)

    assert is_settled(run, "guest_plan", type=kind, vmid=vmid, **declared)
    stored = str(sim.config(vmid)[key]).strip()
    if isinstance(wanted, dict):
        pieces = stored.split(",")
        for name, text in wanted.items():
            assert f"{SENT_AS.get(name, name)}={text}" in pieces or text in pieces[0].split("="), name
    else:
        assert unquote(stored).strip() == wanted
