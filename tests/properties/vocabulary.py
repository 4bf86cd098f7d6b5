"""Values for generated guests and declarations.

A value is a tuple of spellings that mean the same; the first is Proxmox's own. A dict holds sub-options.
"""

from urllib.parse import quote

from tests.support.guests import SSH_KEY

ON, OFF = ("1", True, "yes", "on", "true", 1), ("0", False, "no", "off", "False", 0)
FLAG = [ON, OFF]
OTHER_KEY = SSH_KEY.replace("ops@example.com", "dev: a+b=c")


def numbers(*values):
    return [(str(value), value, f" {value} ") for value in values]


def words(*values):
    return [(value, f"{value} ") for value in values]


def sizes(*mebibytes):
    return [(str(size), size, f"{size}M", f"{size / 1024} GiB") for size in mebibytes]


def lists(separator, *values):
    return [(separator.join(items), list(items), ", ".join(items)) for items in values]


def sets(separator, *values):
    return [(separator.join(items), list(reversed(items)), ", ".join(items)) for items in values]


def _keys(*keys):
    return quote("\n".join(keys), safe=""), list(reversed(keys)), "\r\n\r\n".join(keys) + "\r\n"


_COMMON = {
    "onboot": FLAG,
    "description": [
        ("plain", "plain\n"),
        ("# Größe: 100%\n\n  {{ two }}", "# Größe: 100%\n\n  {{ two }}  \n\n"),
        ("  a=b,c; &d", "  a=b,c; &d\n"),
        ("absent ", "absent\n"),
    ],
    "tags": sets(";", ("a",), ("db", "web"), ("Prod", "x.y", "z-1")),
    "startup": {"order": numbers(1, 3), "up": numbers(0, 30), "down": numbers(5)},
    "cpulimit": [("0", 0, "0.0"), ("1.5", 1.5, "1.50")],
    "cpuunits": numbers(100, 512, 20000),
    "nameserver": lists(" ", ("192.0.2.2",), ("192.0.2.3", "192.0.2.2")),
    "searchdomain": lists(" ", ("example.com",), ("b.example.com", "example.com")),
}
_NIC = {
    "bridge": words("vmbr0", "vmbr1"),
    "tag": numbers(10, 20),
    "firewall": FLAG,
    "link_down": FLAG,
    "rate": [("12.50", 12.5, "12.5")],
    "trunks": sets(";", ("10", "20")),
}
_MAC = [("02:00:00:AB:CD:EF", "02:00:00:ab:cd:ef"), ("52:54:00:12:34:56", "52-54-00-12-34-56")]
_VM_NIC = {**_NIC, "model": words("virtio", "e1000"), "macaddr": _MAC, "queues": numbers(2), "mtu": numbers(1, 1400)}
_CT_NIC = {**_NIC, "hwaddr": _MAC, "ip": words("dhcp", "192.0.2.5/24"), "ip6": [("2001:db8::5/64", "2001:DB8:0::5/64")]}

SETTINGS = {
    "vm": {
        **_COMMON,
        "cores": numbers(1, 2, 4),
        "sockets": numbers(1, 2),
        "vcpus": numbers(1),
        "memory": sizes(512, 1024, 2048),
        "balloon": [("0", 0), *sizes(256, 512)],
        "bios": words("seabios", "ovmf"),
        "scsihw": words("lsi", "virtio-scsi-single"),
        "ostype": words("l26", "other", "win11"),
        "tablet": FLAG,
        "numa": FLAG,
        "keyboard": [("no", False), ("de", "DE")],
        "hotplug": [
            ("0", False, []),
            ("1", True, "usb,network,disk"),
            *sets(",", ("disk",), ("cpu", "network", "usb")),
        ],
        "serial0": words("socket"),
        "ciuser": words("debian", "ops"),
        "citype": words("nocloud", "configdrive2"),
        "ciupgrade": FLAG,
        "sshkeys": [_keys(SSH_KEY), _keys(OTHER_KEY, SSH_KEY)],
        "vmgenid": [("0", False), ("1", True)],
        "agent": {"enabled": FLAG, "fstrim_cloned_disks": FLAG, "freeze-fs-on-backup": FLAG},
        "cpu": {"cputype": words("kvm64", "host", "x86-64-v2-AES"), "flags": sets(";", ("+aes", "-pcid"))},
        "machine": {"type": words("pc", "q35", "pc-q35-8.1")},
        "vga": {"type": words("std", "qxl"), "memory": sizes(32)},
        "watchdog": {"model": words("i6300esb"), "action": words("reset")},
        "smbios1": {"serial": words("QUJD"), "base64": [ON]},
        "usb0": {"host": words("spice"), "usb3": FLAG},
        "ipconfig0": {"ip": words("192.0.2.5/24", "192.0.2.6/24"), "ip6": words("auto", "dhcp")},
        "net0": _VM_NIC,
        "net1": _VM_NIC,
    },
    "ct": {
        **_COMMON,
        "cores": numbers(1, 2),
        "memory": sizes(512, 1024),
        "swap": [("0", 0), *sizes(512, 256)],
        "tty": numbers(1, 2),
        "console": FLAG,
        "cmode": words("tty", "shell"),
        "timezone": words("host", "Europe/Berlin"),
        "features": {"nesting": FLAG, "keyctl": FLAG, "mount": sets(";", ("cifs", "nfs"))},
        "dev0": {"path": words("/dev/null"), "mode": [("0666", "666")]},
        "net0": _CT_NIC,
        "net1": _CT_NIC,
        "net12": _CT_NIC,
    },
}
# What the server insists on in a value of each key.
REQUIRED = {
    "vm": {"agent": "enabled", "cpu": "cputype", "usb0": "host", "watchdog": "model", "net0": "model", "net1": "model"},
    "ct": {"dev0": "path", "net0": "bridge", "net1": "bridge", "net12": "bridge"},
}

_DRIVE = {
    "discard": [("on", True, "yes"), ("ignore", False, "off")],
    "cache": words("none", "writeback"),
    "backup": FLAG,
    "serial": [("a%20b", "a b")],
    "mbps_rd": [("10.0", 10)],
}
_MOUNT = {"mountoptions": sets(";", ("discard", "noatime")), "replicate": FLAG, "acl": FLAG}
DISK_OPTIONS = {
    "scsi": {**_DRIVE, "ssd": FLAG, "iothread": FLAG},
    "virtio": {**_DRIVE, "iothread": FLAG},
    "sata": {**_DRIVE, "ssd": FLAG},
    "ide": {**_DRIVE, "ssd": FLAG},
    "mp": {**_MOUNT, "backup": FLAG, "ro": FLAG, "mp": words("/data", "/srv/data")},
    "rootfs": _MOUNT,
}
SLOTS = {"vm": ("scsi0", "scsi1", "virtio0", "sata0", "ide0", "ide2"), "ct": ("mp0", "mp1", "mp2")}
STORAGES = ("local-lvm", "local", "shared", "thick", "tank", "ceph", "linstor", "plugin")
ADDED_STORAGES = {
    "thick": "lvm",
    "tank": "zfspool",
    "ceph": "rbd",
    "linstor": "drbd",
    "plugin": "opaque",
    "san": "iscsi",
}
NO_CT_TEMPLATES = ("thick", "linstor", "plugin")
_OTHERS = ("local-lvm:vm-9999-data", "shared:9999/vm-101-disk-0.raw", "linstor:pm-0a0a0a01_9999")
BORROWED = {"vm": ("san:0.0.1.scsi-3600", *_OTHERS), "ct": _OTHERS}
FILE_STORAGES = ("local", "shared")
DISK_SIZES = (1024, 1025, 1026, 1536, 2561, 4096)  # MiB; some fall between LVM's extents
HOST_PATHS = {"vm": ("/dev/disk/by-id/ata-DISK1", "/dev/disk/by-id/ata-DISK2"), "ct": ("/srv/share",)}
ISO = "local:iso/install.iso"
