"""The settings of a VM. A new Proxmox key is one more row."""

from __future__ import annotations

from .common_keys import ADDRESSES, BRIDGE, COMMON_KEYS, OFF, ON, VLAN
from .cpu_models import PROXMOX_MODELS, QEMU_MODELS
from .errors import Refusal
from .records import Field, Parts, Record
from .smbios import SMBIOS
from .special_values import BOOT, HOTPLUG, SSH_KEYS, CpuType, GenerationId, Vlans
from .values import (
    CONFIG_ID,
    DNS_NAME,
    FLAG,
    RANGE,
    STORAGE_ID,
    VOLUME_ID,
    Caseless,
    Choice,
    CpuWeight,
    Host,
    Joined,
    Mac,
    Mebibytes,
    Number,
    Text,
    Whole,
)

_NIC_MODELS = Choice(
    "virtio e1000 e1000e e1000-82540em e1000-82544gc e1000-82545em i82551 i82557b i82559er "
    "ne2k_isa ne2k_pci pcnet rtl8139 vmxnet3"
)


class _Nic(Record):
    """A VM's NIC, whose model and MAC address share one `virtio=MAC`."""

    def named(self, name: str, value: object) -> dict[str, object]:
        """Return the sub-options of one `name=value`. `virtio=MAC` gives both `model` and `macaddr`."""
        return {"model": name, "macaddr": value} if name in _NIC_MODELS.choices else {name: value}

    def print(self, parts: Parts) -> str:
        """Return the property string, which starts with `MODEL=MAC`."""
        rest = {name: value for name, value in parts.items() if name not in ("model", "macaddr")}
        head = "=".join(parts[name] for name in ("model", "macaddr") if name in parts)
        return ",".join(filter(None, (head, super().print(rest))))


class _Agent(Record):
    """The guest agent's options, one of which Proxmox has renamed."""

    def print(self, parts: Parts) -> str:
        """Return the property string, with the name for `freeze-fs` that every release accepts."""
        return super().print(parts).replace("freeze-fs=", "freeze-fs-on-backup=")


def _gateway_rule(parts: Parts) -> None:
    for gateway, address in (("gw", "ip"), ("gw6", "ip6")):
        if gateway in parts and "/" not in parts.get(address, ""):
            raise Refusal(f"{gateway} needs a static {address}. Give one, or write {gateway}: absent.")


def _host_or_mapping_rule(parts: Parts) -> None:
    if ("host" in parts) == ("mapping" in parts):
        raise Refusal("takes either host or mapping. Give one, and write the other as absent.")


def _machine_rule(parts: Parts) -> None:
    intel = parts.get("viommu") == "intel"
    if intel and "q35" not in parts.get("type", ""):
        raise Refusal("viommu intel needs a q35 type.")
    if "aw-bits" in parts and ("viommu" not in parts or (intel and parts["aw-bits"] not in ("39", "48"))):
        raise Refusal("aw-bits needs a viommu, and is 39 or 48 with the intel one.")


def _vga_rule(parts: Parts) -> None:
    if "clipboard" in parts and parts.get("type", "std").startswith(("none", "serial")):
        raise Refusal("the VNC clipboard needs a graphical type. Write clipboard: absent.")


_AGENT = _Agent(
    {
        "enabled": Field(FLAG, "0", required=True),
        "freeze-fs": ON,
        "fstrim_cloned_disks": OFF,
        "type": Field(Choice("virtio isa"), "virtio"),
    },
    bare="enabled",
    aliases={"freeze-fs-on-backup": "freeze-fs", "guest-fsfreeze": "freeze-fs"},
)
_AMD_SEV = Record(
    {
        "type": Field(Choice("std es snp"), required=True),
        "allow-smt": ON,
        "kernel-hashes": OFF,
        "no-debug": OFF,
        "no-key-sharing": OFF,
    },
    bare="type",
    printed_bare=False,
    device=True,
)
_AUDIO = Record(
    {
        "device": Field(Choice("ich9-intel-hda intel-hda AC97"), required=True),
        "driver": Field(Choice("spice none"), "spice"),
    },
    device=True,
)
_CPU = Record(
    {
        "cputype": Field(CpuType(f"{PROXMOX_MODELS} {QEMU_MODELS}"), "kvm64", required=True),
        "flags": Field(Joined(Text("a flag such as +aes or -pcid", r"[+-][\w.-]+"), ";")),
        "guest-phys-bits": Field(Whole(32, 64), since=9),
        "hidden": OFF,
        "hv-vendor-id": Field(Text("up to 12 letters and digits", r"[a-zA-Z0-9]{1,12}")),
        "level": Field(Whole(0, 2**32 - 1), since=9),
        "phys-bits": Field(Text("host, or a number from 8 to 64", r"host|[89]|[1-5]\d|6[0-4]", numeric=True)),
        "reported-model": Field(CpuType(QEMU_MODELS), "kvm64"),
    },
    bare="cputype",
)
_PCI_ID = Field(Caseless("an id such as '0x10de'", r"0x[0-9a-fA-F]{4}"))
_PCI_ADDRESS = Text("a PCI address such as '0000:01:00.0'", r"([a-f0-9]{4,}:)?[a-f0-9]{2}:[a-f0-9]{2}(\.[a-f0-9])?")
_HOSTPCI = Record(
    {
        "host": Field(Joined(_PCI_ADDRESS, ";", ordered=True)),
        "mapping": Field(CONFIG_ID),
        "driver": Field(Choice("vfio keep"), "vfio", since=9),
        "legacy-igd": OFF,
        "mdev": Field(Text("a mediated device type", r"[^/.:]+")),
        "pcie": OFF,
        "rombar": ON,
        "romfile": Field(Text("a file name", r"[^,;]+")),
        "x-vga": OFF,
        **dict.fromkeys(("device-id", "vendor-id", "sub-device-id", "sub-vendor-id"), _PCI_ID),
    },
    bare="host",
    device=True,
    rule=_host_or_mapping_rule,
)
_INTEL_TDX = Record(
    {
        "type": Field(Choice("tdx"), required=True),
        "attestation": Field(FLAG, "1", required=True),
        "vsock-cid": Field(Whole(2), "2"),
        "vsock-port": Field(Whole(0), "4050"),
    },
    bare="type",
    printed_bare=False,
    device=True,
)
_IVSHMEM = Record(
    {"size": Field(Mebibytes(1), required=True), "name": Field(Text("letters, digits and hyphens", r"[a-zA-Z0-9-]+"))},
    device=True,
)
_MACHINE_TYPE = Text(
    "a machine type such as q35, pc or pc-q35-9.2",
    r"pc|q35|pc(-i440fx|-q35)?-\d+(\.\d+)+(\+pve\d+)?(\.pxe)?|virt(-\d+(\.\d+)+)?(\+pve\d+)?",
    40,
)
_MACHINE = Record(
    {
        "type": Field(_MACHINE_TYPE, "pc"),
        "aw-bits": Field(Number(32, 64), since=9),
        "enable-s3": Field(FLAG),
        "enable-s4": Field(FLAG),
        "viommu": Field(Choice("intel virtio")),
    },
    bare="type",
    rule=_machine_rule,
)
_NET = _Nic(
    {
        "model": Field(_NIC_MODELS, "virtio", required=True),
        "macaddr": Field(Mac(), generated=True),
        "bridge": BRIDGE,
        "firewall": OFF,
        "host-tunnel": Field(FLAG, since=9),
        "link_down": OFF,
        "mtu": Field(Whole(1, 65520)),
        "queues": Field(Whole(0, 64)),
        "rate": Field(Number(0)),
        "tag": VLAN,
        "trunks": Field(Vlans()),
    },
    bare="model",
    device=True,
)
_NUMA_NODE = Record(
    {
        "cpus": Field(Joined(RANGE, ";"), required=True),
        "hostnodes": Field(Joined(RANGE, ";")),
        "memory": Field(Mebibytes(0)),
        "policy": Field(Choice("preferred bind interleave")),
    },
    device=True,
)
_RNG = Record(
    {
        "source": Field(Choice("/dev/urandom /dev/random /dev/hwrng"), required=True),
        "max_bytes": Field(Whole(0), "1024"),
        "period": Field(Whole(0), "1000"),
    },
    bare="source",
    printed_bare=False,
    device=True,
)
_SPICE = Record({"foldersharing": OFF, "videostreaming": Field(Choice("off all filter"), "off")})
_USB_HOST = Caseless(
    "spice, a device such as '1234:5678' or a port such as 1-2.3",
    r"(?i)(0x)?[0-9a-f]{4}:(0x)?[0-9a-f]{4}|\d+-\d+(\.\d+)*|spice",
)
_USB = Record(
    {"host": Field(_USB_HOST), "mapping": Field(CONFIG_ID), "usb3": OFF},
    bare="host",
    printed_bare=False,
    device=True,
    rule=_host_or_mapping_rule,
)
_VGA_TYPE = Choice("std cirrus qxl qxl2 qxl3 qxl4 virtio virtio-gl vmware none serial0 serial1 serial2 serial3")
_VGA = Record(
    {"type": Field(_VGA_TYPE, "std"), "clipboard": Field(Choice("vnc")), "memory": Field(Mebibytes(4, 512))},
    bare="type",
    rule=_vga_rule,
)
_VIRTIOFS = Record(
    {
        "dirid": Field(CONFIG_ID, required=True),
        "cache": Field(Choice("auto always metadata never"), "auto"),
        **dict.fromkeys(("direct-io", "expose-acl", "expose-xattr"), OFF),
    },
    bare="dirid",
    device=True,
)
_WATCHDOG = Record(
    {
        "model": Field(Choice("i6300esb ib700"), "i6300esb", required=True),
        "action": Field(Choice("reset shutdown poweroff pause debug none")),
    },
    bare="model",
    printed_bare=False,
    device=True,
)
_KEYBOARDS = "de de-ch da en-gb en-us es fi fr fr-be fr-ca fr-ch hu is it ja lt mk nl no pl pt pt-br sv sl tr"
_START_DATE = Text("now, or a date such as 2006-06-17T16:01:21", r"now|\d{4}-\d\d?-\d\d?(T\d\d?:\d\d?:\d\d?)?")

VM_KEYS = {
    **COMMON_KEYS,
    "acpi": ON,
    "affinity": Field(Joined(RANGE, ","), root_only=True),
    "agent": Field(_AGENT),
    "allow-ksm": Field(FLAG, "1", since=9),
    "amd-sev": Field(_AMD_SEV, root_only=True),
    "arch": Field(Choice("x86_64 aarch64"), root_only=True),
    "args": Field(Text(), root_only=True),
    "audio0": Field(_AUDIO),
    "autostart": OFF,
    "balloon": Field(Mebibytes(0)),
    "bios": Field(Choice("seabios ovmf"), "seabios"),
    "boot": Field(BOOT, "cdn"),
    "bootdisk": Field(Text("a disk slot", r"(ide|sata|scsi|virtio)\d+")),
    "cicustom": Field(Record(dict.fromkeys(("meta", "network", "user", "vendor"), Field(VOLUME_ID)))),
    "citype": Field(Choice("nocloud configdrive2 opennebula")),
    "ciupgrade": ON,
    "ciuser": Field(Text()),
    "cores": Field(Whole(1), "1"),
    "cpu": Field(_CPU),
    "cpulimit": Field(Number(0, 128), "0"),
    "cpuunits": Field(CpuWeight(1, 262144), "100"),
    "freeze": OFF,
    "hostpci[n]": Field(_HOSTPCI, count=16),
    "hotplug": Field(HOTPLUG, "network,disk,usb"),
    "hugepages": Field(Choice("any 2 1024"), root_only=True),
    "intel-tdx": Field(_INTEL_TDX, root_only=True, since=9),
    "ipconfig[n]": Field(Record(ADDRESSES, rule=_gateway_rule), count=32),
    "ivshmem": Field(_IVSHMEM, root_only=True),
    "keephugepages": Field(FLAG, "0", root_only=True),
    "keyboard": Field(Choice(_KEYBOARDS)),
    "kvm": ON,
    "localtime": Field(FLAG),
    "machine": Field(_MACHINE),
    "memory": Field(Record({"current": Field(Mebibytes(16), "512", required=True)}, bare="current")),
    "migrate_downtime": Field(Number(0), "0.1"),
    "migrate_speed": Field(Whole(0), "0"),
    "name": Field(DNS_NAME),
    "nameserver": Field(Joined(Host(), " ", ordered=True)),
    "net[n]": Field(_NET, count=32),
    "numa": OFF,
    "numa[n]": Field(_NUMA_NODE, count=8),
    "ostype": Field(Choice("other wxp w2k w2k3 w2k8 wvista win7 win8 win10 win11 l24 l26 solaris"), "other"),
    "parallel[n]": Field(Text("/dev/parportN or /dev/usb/lpN", r"/dev/(parport|usb/lp)\d+"), count=3, root_only=True),
    "reboot": ON,
    "rng0": Field(_RNG),
    "scsihw": Field(Choice("lsi lsi53c810 virtio-scsi-pci virtio-scsi-single megasas pvscsi"), "lsi"),
    "searchdomain": Field(Joined(Text("a domain"), " ", ordered=True)),
    "serial[n]": Field(Text("socket, or a device under /dev", r"socket|/dev/[^,]+"), count=4),
    "shares": Field(Whole(0, 50000), "1000"),
    "smbios1": Field(SMBIOS),
    "sockets": Field(Whole(1), "1"),
    "spice_enhancements": Field(_SPICE, root_only=True),
    "sshkeys": Field(SSH_KEYS),
    "startdate": Field(_START_DATE, "now"),
    "tablet": ON,
    "tdf": OFF,
    "usb[n]": Field(_USB, count=14),
    "vcpus": Field(Whole(0), "0"),
    "vga": Field(_VGA),
    "virtiofs[n]": Field(_VIRTIOFS, count=10),
    "vmgenid": Field(GenerationId(), "0", root_only=True),
    "vmstatestorage": Field(STORAGE_ID),
    "watchdog": Field(_WATCHDOG),
}
