"""The settings of a container."""

from __future__ import annotations

from functools import cache

from . import formats
from .fields import (
    BOOL,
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
    since_9,
)

MOUNT_OPTION = "(discard|lazytime|noatime|nodev|noexec|nosuid)"
ID_RANGE = r"[ug]:\d+:\d+:[1-9]\d*"
PRINTABLE = r"[^\x00-\x08\x0a-\x1f\x7f]"

ROOTFS = {
    "volume": checked(formats.mount_path, default_key=True, required=True),
    **each("acl quota replicate ro shared", BOOL),
    "idmap": matching(rf"passthrough|{ID_RANGE}(;{ID_RANGE})*", only=9),
    "mountoptions": matching(rf"{MOUNT_OPTION}(;{MOUNT_OPTION})*"),
    "size": formats.SIZE,
}
MOUNT = {**ROOTFS, "mp": needed(checked(formats.mount_path)), "backup": BOOL, "keepattrs": since_9(BOOL)}
NIC = {
    "name": needed(matching(r"[-.\w]+")),
    "bridge": matching(r"[-.\w]+"),
    **each("firewall link_down", BOOL),
    "gw": checked(formats.ipv4),
    "gw6": checked(formats.ipv6),
    "host-managed": since_9(BOOL),
    "hwaddr": formats.MAC,
    "ip": checked(formats.ipv4_config),
    "ip6": checked(formats.ipv6_config),
    "mtu": integer(64, 65535),
    "rate": number(),
    "tag": integer(1, 4094),
    "trunks": matching(r"\d+(;\d+)*"),
    "type": one_of("veth"),
}
DEVICE = {
    "path": checked(formats.device_path, default_key=True),
    "deny-write": BOOL,
    **each("gid uid", integer(0)),
    "mode": matching("0[0-7]{3}"),
}
SETTINGS = {
    **each("console debug onboot protection template unprivileged", BOOL),
    **numbered("dev", 256, Field(options=DEVICE)),
    **numbered("mp", 256, Field(options=MOUNT)),
    **numbered("net", 32, Field(options=NIC)),
    **numbered("unused", 256, Field(options={"volume": checked(formats.volume_id, default_key=True, required=True)})),
    "arch": one_of("amd64 i386 arm64 armhf riscv32 riscv64"),
    "cmode": one_of("shell console tty"),
    "cores": integer(1, 8192),
    "cpulimit": number(0, 8192),
    "cpuunits": integer(0, 500000),
    "description": Field(max_length=8192),
    "entrypoint": matching(f"{PRINTABLE}+", only=9),
    "env": matching(rf"\w+={PRINTABLE}*(\0\w+={PRINTABLE}*)*", only=9),
    "features": Field(options={**each("force_rw_sys fuse keyctl mknod nesting", BOOL), "mount": matching(r"[\w; ]+")}),
    "hookscript": formats.VOLUME,
    "hostname": checked(formats.dns_name, max_length=255),
    "lock": one_of("backup create destroyed disk fstrim migrate mounted rollback snapshot snapshot-delete"),
    "memory": integer(16),
    "nameserver": checked(formats.ip_with_interface, is_list=True),
    "ostype": one_of("debian devuan ubuntu centos fedora opensuse archlinux alpine gentoo nixos unmanaged"),
    "rootfs": Field(options=ROOTFS),
    "searchdomain": checked(formats.dns_name, is_list=True),
    "startup": formats.STARTUP,
    "swap": integer(0),
    "tags": formats.TAGS,
    "timezone": checked(formats.by_pattern(r"host|UTC|[A-Z]\w+(/[\w+\-]+){1,2}", "invalid time zone '{}'")),
    "tty": integer(0, 6),
}


@cache
def settings(major: int) -> dict[str, Field]:
    return for_release(SETTINGS, major)
