"""The settings of a virtual machine."""

from __future__ import annotations

from dataclasses import replace
from functools import cache

from . import formats
from .fields import (
    BOOL,
    TEXT,
    Field,
    checked,
    each,
    for_release,
    integer,
    matching,
    needed,
    number,
    numbered,
    one_of,
    parse,
    since_9,
)

BUSES = {"ide": 4, "scsi": 31, "virtio": 16, "sata": 6}  # in the order in which a boot disk is looked for
BUS_SLOTS = [f"{bus}{index}" for bus, count in BUSES.items() for index in range(count)]
DRIVE_SLOTS = (*BUS_SLOTS, "efidisk0", "tpmstate0")
NIC_MODELS = """e1000 e1000-82540em e1000-82544gc e1000-82545em e1000e i82551 i82557b i82559er ne2k_isa ne2k_pci pcnet
    rtl8139 virtio vmxnet3"""
CPU_MODELS = """486 athlon Broadwell Broadwell-IBRS Broadwell-noTSX Broadwell-noTSX-IBRS Cascadelake-Server
    Cascadelake-Server-noTSX Cascadelake-Server-v2 Cascadelake-Server-v4 Cascadelake-Server-v5 Conroe Cooperlake
    Cooperlake-v2 core2duo coreduo EPYC EPYC-Genoa EPYC-IBPB EPYC-Milan EPYC-Milan-v2 EPYC-Rome EPYC-Rome-v2
    EPYC-Rome-v3 EPYC-Rome-v4 EPYC-v3 EPYC-v4 GraniteRapids Haswell Haswell-IBRS Haswell-noTSX Haswell-noTSX-IBRS host
    Icelake-Client Icelake-Client-noTSX Icelake-Server Icelake-Server-noTSX Icelake-Server-v3 Icelake-Server-v4
    Icelake-Server-v5 Icelake-Server-v6 IvyBridge IvyBridge-IBRS KnightsMill kvm32 kvm64 max Nehalem Nehalem-IBRS
    Opteron_G1 Opteron_G2 Opteron_G3 Opteron_G4 Opteron_G5 Penryn pentium pentium2 pentium3 phenom qemu32 qemu64
    SandyBridge SandyBridge-IBRS SapphireRapids SapphireRapids-v2 Skylake-Client Skylake-Client-IBRS
    Skylake-Client-noTSX-IBRS Skylake-Client-v4 Skylake-Server Skylake-Server-IBRS Skylake-Server-noTSX-IBRS
    Skylake-Server-v4 Skylake-Server-v5 Westmere Westmere-IBRS"""
CPU_MODELS_SINCE_9 = """a64fx ClearwaterForest cortex-a35 cortex-a53 cortex-a55 cortex-a57 cortex-a710 cortex-a72
    cortex-a76 EPYC-Genoa-v2 EPYC-Milan-v3 EPYC-Rome-v5 EPYC-Turin EPYC-v5 GraniteRapids-v2 GraniteRapids-v3
    Icelake-Server-v7 neoverse-n1 neoverse-n2 neoverse-v1 SapphireRapids-v3 SapphireRapids-v4 SierraForest
    SierraForest-v2 SierraForest-v3 DiamondRapids EPYC-Turin-v2"""
CPU_LEVELS = ("x86-64-v2", "x86-64-v2-AES", "x86-64-v3", "x86-64-v4")
UUID = r"[a-fA-F0-9]{8}(-[a-fA-F0-9]{4}){3}-[a-fA-F0-9]{12}"
RANGES = r"\d+(-\d+)?(;\d+(-\d+)?)*"
PCI_ID = r"([a-f0-9]{4,}:)?[a-f0-9]{2}:[a-f0-9]{2}(\.[a-f0-9])?"
USB_HOST = r"(0x)?[0-9A-Fa-f]{4}:(0x)?[0-9A-Fa-f]{4}|\d+-\d+(\.\d+)*|(?i:spice)"
MACHINE_TYPE = r"pc|q35|pc(-i440fx|-q35)?-\d+(\.\d+)+(\+pve\d+)?(\.pxe)?|virt(-\d+(\.\d+)+)?(\+pve\d+)?"

IMAGE = {
    "file": checked(formats.drive_file, default_key=True, required=True),
    "volume": Field(alias="file"),
    "format": one_of("raw qcow qed qcow2 vmdk cloop"),
    "import-from": checked(formats.volume_or_path),
    "size": formats.SIZE,
}
DRIVE = {
    **IMAGE,
    **each("backup detect_zeroes replicate shared snapshot", BOOL),
    **each("bps bps_rd bps_wr iops iops_rd iops_wr iops_max iops_rd_max iops_wr_max", integer()),
    **each("mbps mbps_rd mbps_wr mbps_max mbps_rd_max mbps_wr_max", number()),
    **{f"{unit}{way}_max_length": integer(1) for unit in ("bps", "iops") for way in ("", "_rd", "_wr")},
    **{f"{limit}_length": Field(alias=f"{limit}_max_length") for limit in ("bps_rd", "bps_wr", "iops_rd", "iops_wr")},
    **each("cyls heads secs", integer(only=8)),
    "trans": one_of("none lba auto", only=8),
    "aio": one_of("native threads io_uring"),
    "cache": one_of("none writethrough writeback unsafe directsync"),
    "discard": one_of("ignore on"),
    "media": one_of("cdrom disk"),
    "rerror": one_of("ignore report stop"),
    "werror": one_of("enospc ignore report stop"),
    "serial": checked(formats.urlencoded, max_length=60),
}
SATA = {**DRIVE, "ssd": BOOL, "wwn": matching(r"0x[0-9a-fA-F]{16}")}
IDE = {**SATA, "model": checked(formats.urlencoded, max_length=120)}
VIRTIO = {**DRIVE, **each("iothread ro", BOOL)}
SCSI = {
    **SATA,
    **each("iothread ro scsiblock", BOOL),
    "queues": integer(2),
    "product": matching(r"[\w\-\s]{0,16}"),
    "vendor": matching(r"[\w\-\s]{0,8}"),
}
EFI = {**IMAGE, "efitype": one_of("2m 4m"), "pre-enrolled-keys": BOOL, "ms-cert": one_of("2011 2023 2023w 2023k")}
TPM = {**IMAGE, "format": one_of("raw qcow2 vmdk", only=9), "version": one_of("v1.2 v2.0")}
UNUSED = {"file": checked(formats.volume_id, default_key=True, required=True), "volume": Field(alias="file")}
NIC = {
    "model": one_of(NIC_MODELS, default_key=True, required=True),
    **each(NIC_MODELS, Field(alias="macaddr", key_alias="model")),
    "macaddr": formats.MAC,
    "bridge": checked(formats.by_pattern(r"[-.\w]+", "invalid bridge id '{}'")),
    **each("firewall link_down", BOOL),
    "host-tunnel": since_9(BOOL),
    "mtu": integer(1, 65520),
    "queues": integer(0, 64),
    "rate": number(0),
    "tag": integer(1, 4094),
    "trunks": matching(RANGES),
}
IPCONFIG = {
    "ip": checked(formats.ipv4_config),
    "ip6": checked(formats.ipv6_config),
    "gw": checked(formats.ipv4, requires="ip"),
    "gw6": checked(formats.ipv6, requires="ip6"),
}
HOSTPCI = {
    "host": matching(rf"{PCI_ID}(;{PCI_ID})*", default_key=True),
    **each("device-id vendor-id sub-device-id sub-vendor-id", matching(r"0x[0-9a-fA-F]{4}")),
    **each("legacy-igd pcie rombar x-vga", BOOL),
    "driver": one_of("vfio keep", only=9),
    "mapping": formats.CONFIG_ID,
    "mdev": matching(r"[^/.:]+"),
    "romfile": matching(r"[^,;]+"),
}
MACHINE = {
    "type": matching(MACHINE_TYPE, max_length=40, default_key=True),
    **each("enable-s3 enable-s4", BOOL),
    "aw-bits": number(32, 64, only=9),
    "viommu": one_of("intel virtio"),
}
NUMA = {
    "cpus": needed(matching(RANGES)),
    "hostnodes": matching(RANGES),
    "memory": number(),
    "policy": one_of("preferred bind interleave"),
}
SMBIOS = {
    **each("family manufacturer product serial sku version", matching(r"[A-Za-z0-9+/]+={0,2}")),
    "base64": BOOL,
    "uuid": matching(UUID),
}
VGA = {
    "type": one_of(
        "cirrus qxl qxl2 qxl3 qxl4 none serial0 serial1 serial2 serial3 std virtio virtio-gl vmware", default_key=True
    ),
    "clipboard": one_of("vnc"),
    "memory": integer(4, 512),
}
VIRTIOFS = {
    "dirid": checked(formats.config_id, default_key=True, required=True),
    "cache": one_of("auto always metadata never"),
    **each("direct-io expose-acl expose-xattr", BOOL),
}
SEV = {
    "type": one_of("std es snp", default_key=True, required=True),
    **each("allow-smt kernel-hashes no-debug no-key-sharing", BOOL),
}
TDX = {
    "type": one_of("tdx", default_key=True, required=True),
    "attestation": needed(BOOL),
    "vsock-cid": integer(2),
    "vsock-port": integer(0),
}
RNG = {
    "source": one_of("/dev/urandom /dev/random /dev/hwrng", default_key=True, required=True),
    **each("max_bytes period", integer()),
}
WATCHDOG = {
    "model": one_of("i6300esb ib700", default_key=True),
    "action": one_of("reset shutdown poweroff pause debug none"),
}
DEVICES = {
    **numbered("ide", BUSES["ide"], Field(options=IDE)),
    **numbered("sata", BUSES["sata"], Field(options=SATA)),
    **numbered("scsi", BUSES["scsi"], Field(options=SCSI)),
    **numbered("virtio", BUSES["virtio"], Field(options=VIRTIO)),
    **numbered("net", 32, Field(options=NIC)),
    **numbered("hostpci", 16, Field(options=HOSTPCI)),
    **numbered(
        "usb",
        14,
        Field(options={"host": matching(USB_HOST, default_key=True), "mapping": formats.CONFIG_ID, "usb3": BOOL}),
    ),
}


def _boot_device(name: str) -> None:
    if name not in DEVICES:
        raise ValueError(f"invalid boot device '{name}'")


SETTINGS = {
    **DEVICES,
    **each("acpi autostart ciupgrade freeze keephugepages kvm localtime numa onboot protection reboot", BOOL),
    **each("tablet tdf template", BOOL),
    **each("args cipassword ciuser searchdomain", TEXT),
    **each("cores smp sockets vcpus", integer(1)),
    **each("balloon migrate_speed", integer(0)),
    **numbered("ipconfig", 32, Field(options=IPCONFIG)),
    **numbered("numa", 8, Field(options=NUMA)),
    **numbered("parallel", 3, matching(r"/dev/parport\d+|/dev/usb/lp\d+")),
    **numbered("unused", 256, Field(options=UNUSED)),
    **numbered("virtiofs", 10, Field(options=VIRTIOFS)),
    "affinity": checked(formats.by_pattern(r"\d+(-\d+)?(,\d+(-\d+)?)*", "invalid range: {}")),
    "allow-ksm": since_9(BOOL),
    "amd-sev": Field(options=SEV),
    "arch": one_of("x86_64 aarch64"),
    "audio0": Field(
        options={"device": needed(one_of("ich9-intel-hda intel-hda AC97")), "driver": one_of("spice none")}
    ),
    "bios": one_of("seabios ovmf"),
    "boot": Field(
        options={"legacy": matching("[acdn]{1,4}", default_key=True), "order": checked(_boot_device, is_list=True)}
    ),
    "bootdisk": matching(r"(ide|sata|scsi|virtio)\d+"),
    "cdrom": Field(options={name: option for name, option in IDE.items() if name != "import-from"}),
    "cicustom": Field(options=each("meta network user vendor", formats.VOLUME)),
    "citype": one_of("configdrive2 nocloud opennebula"),
    "cpulimit": number(0, 128),
    "cpuunits": integer(1, 262144),
    "description": Field(max_length=8192),
    "efidisk0": Field(options=EFI),
    "hookscript": formats.VOLUME,
    "hotplug": checked(formats.hotplug_features),
    "hugepages": one_of("any 2 1024"),
    "intel-tdx": Field(options=TDX, only=9),
    "ivshmem": Field(options={"name": matching(r"[a-zA-Z0-9\-]+"), "size": needed(integer(1))}),
    "keyboard": one_of(
        "de de-ch da en-gb en-us es fi fr fr-be fr-ca fr-ch hu is it ja lt mk nl no pl pt pt-br sv sl tr"
    ),
    "lock": one_of("backup clone create migrate rollback snapshot snapshot-delete suspending suspended"),
    "machine": Field(options=MACHINE),
    "memory": Field(options={"current": integer(16, default_key=True, required=True)}),
    "migrate_downtime": number(0),
    "name": formats.DNS_NAME,
    "nameserver": checked(formats.address, is_list=True),
    "ostype": one_of("other wxp w2k w2k3 w2k8 wvista win7 win8 win10 win11 l24 l26 solaris"),
    "rng0": Field(options=RNG),
    "scsihw": one_of("lsi lsi53c810 virtio-scsi-pci virtio-scsi-single megasas pvscsi"),
    "shares": integer(0, 50000),
    "smbios1": Field(options=SMBIOS, max_length=512),
    "spice_enhancements": Field(options={"foldersharing": BOOL, "videostreaming": one_of("off all filter")}),
    "sshkeys": checked(formats.urlencoded),
    "startdate": matching(r"now|\d{4}-\d{1,2}-\d{1,2}(T\d{1,2}:\d{1,2}:\d{1,2})?"),
    "startup": formats.STARTUP,
    "tags": formats.TAGS,
    "tpmstate0": Field(options=TPM),
    "vga": Field(options=VGA),
    "vmgenid": matching(rf"{UUID}|[01]"),
    "vmstatestorage": formats.STORAGE,
    "watchdog": Field(options=WATCHDOG),
}


def _agent(major: int) -> Field:
    options = {
        "enabled": Field("boolean", default_key=True, required=True),
        "fstrim_cloned_disks": BOOL,
        "type": one_of("virtio isa"),
        "freeze-fs-on-backup": BOOL,
    }
    if major >= 9:
        options.update({"freeze-fs": BOOL, **each("freeze-fs-on-backup guest-fsfreeze", Field(alias="freeze-fs"))})
    return Field(options=options)


def cpu_models(major: int) -> tuple[str, ...]:
    return tuple(sorted(f"{CPU_MODELS} {CPU_MODELS_SINCE_9 if major >= 9 else ''}".split(), key=str.lower))


def _cpu(major: int) -> Field:
    models = cpu_models(major)
    bits = formats.by_pattern(r"host|[89]|[1-5]\d|6[0-4]", "value must be an integer between 8 and 64 or 'host'")
    field = Field(
        options={
            "cputype": Field(default_key=True),
            "flags": matching(r"[+-][\w.\-]+(;[+-][\w.\-]+)*"),
            "guest-phys-bits": integer(32, 64, only=9),
            "hidden": BOOL,
            "hv-vendor-id": matching(r"[a-zA-Z0-9]{1,12}"),
            "level": integer(0, 2**32 - 1, only=9),
            "phys-bits": checked(bits),
            "reported-model": Field(enum=models),
        }
    )

    def check(text: str) -> None:
        model = parse(field, text).get("cputype")
        if model is None:
            raise ValueError("CPU is missing cputype")
        if model.startswith("custom-"):
            return  # whether it exists depends on the cluster
        if model not in models and model not in CPU_LEVELS:
            raise ValueError(f"Built-in cputype '{model}' is not defined (missing 'custom-' prefix?)")

    return replace(field, check=check)


@cache
def settings(major: int) -> dict[str, Field]:
    serial = matching(r"/dev/[^,]+|socket" if major >= 9 else r"/dev/.+|socket")
    return for_release({**SETTINGS, **numbered("serial", 4, serial), "agent": _agent(major), "cpu": _cpu(major)}, major)
