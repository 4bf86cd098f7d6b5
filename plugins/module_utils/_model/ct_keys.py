"""The settings of a container. A new Proxmox key is one more row."""

from __future__ import annotations

from .common_keys import ADDRESSES, BRIDGE, COMMON_KEYS, OFF, ON, VLAN
from .records import Field, Record
from .special_values import Environment
from .values import DNS_NAME, FLAG, Address, Choice, CpuWeight, Joined, Mac, Mebibytes, Number, Text, Whole


class _FileMode(Text):
    """An octal file mode, whose leading zero may be left out."""

    def read(self, given: object) -> str:
        return super().read(given.zfill(4) if isinstance(given, str) else given)


_DEVICE = Record(
    {
        "path": Field(Text("a device under /dev", r"(?!.*/\.\.?(/|$))/dev/[^,]+"), required=True),
        "deny-write": OFF,
        "gid": Field(Whole(0)),
        "mode": Field(_FileMode("an octal mode such as '0660'", r"0[0-7]{3}")),
        "uid": Field(Whole(0)),
    },
    bare="path",
    device=True,
)
_FEATURES = Record(
    {
        **dict.fromkeys(("force_rw_sys", "fuse", "keyctl", "mknod", "nesting"), OFF),
        "mount": Field(Joined(Text("a file system type", r"\w+"), ";")),
    }
)
_NET = Record(
    {
        "name": Field(Text("an interface name", r"[\w.-]+"), required=True),
        "hwaddr": Field(Mac(), generated=True),
        "bridge": BRIDGE,
        **ADDRESSES,
        "firewall": OFF,
        "host-managed": Field(FLAG, "0", since=9),
        "link_down": OFF,
        "mtu": Field(Whole(64, 65535)),
        "rate": Field(Number(0)),
        "tag": VLAN,
        "trunks": Field(Joined(Whole(1, 4094), ";")),
        "type": Field(Choice("veth"), "veth"),
    },
    device=True,
)
_OS_TYPES = "debian devuan ubuntu centos fedora opensuse archlinux alpine gentoo nixos unmanaged"

CT_KEYS = {
    **COMMON_KEYS,
    "arch": Field(Choice("amd64 i386 arm64 armhf riscv32 riscv64"), "amd64"),
    "cmode": Field(Choice("tty shell console"), "tty"),
    "console": ON,
    "cores": Field(Whole(1, 8192)),
    "cpulimit": Field(Number(0, 8192), "0"),
    "cpuunits": Field(CpuWeight(0, 500000), "100"),
    "debug": OFF,
    "dev[n]": Field(_DEVICE, count=256, root_only=True),
    "entrypoint": Field(Text(), "/sbin/init", since=9),
    "env": Field(Environment(), since=9),
    "features": Field(_FEATURES),
    "hostname": Field(DNS_NAME),
    "memory": Field(Mebibytes(16), "512", required=True),
    "nameserver": Field(Joined(Address(), " ", ordered=True)),
    "net[n]": Field(_NET, count=32),
    "ostype": Field(Choice(_OS_TYPES), required=True),
    "searchdomain": Field(Joined(DNS_NAME, " ", ordered=True)),
    "swap": Field(Mebibytes(0), "0"),  # 512 is only what a new container is given
    "timezone": Field(Text("host, or a zone such as Europe/Berlin", r"[A-Za-z][\w+-]*(/[\w+-]+)*")),
    "tty": Field(Whole(0, 6), "2"),
    "unprivileged": Field(FLAG, "0", fixed=True),
}
