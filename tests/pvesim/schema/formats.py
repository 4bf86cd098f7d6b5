"""Named value formats. Each check raises ValueError with the server's complaint."""

from __future__ import annotations

import ipaddress
import re
from decimal import Decimal
from typing import Callable

from .fields import Field, checked, integer

UNITS = {"": 1, "K": 1024, "M": 1024**2, "G": 1024**3, "T": 1024**4}
MIB, GIB = UNITS["M"], UNITS["G"]
STORAGE_NAME = r"[a-zA-Z][a-zA-Z0-9\-_.]*[a-zA-Z0-9]"
DNS_LABEL = r"[a-zA-Z0-9]([a-zA-Z0-9\-]*[a-zA-Z0-9])?"
VOLUME_PATTERN = re.compile(rf"({STORAGE_NAME}):(.+)")
NEW_VOLUME = re.compile(r"([^/:\s]+):([0-9]+(?:\.[0-9]+)?)")


def parse_size(text: str) -> int:
    unit = text[-1] if text[-1] in UNITS else ""
    return int(Decimal(text[: -1 if unit else None]) * UNITS[unit])


def format_size(size: int) -> str:
    unit = next(unit for unit in ("T", "G", "M", "K", "") if size % UNITS[unit] == 0)
    return f"{size // UNITS[unit]}{unit}"


def by_pattern(pattern: str, complaint: str) -> Callable[[str], None]:
    compiled = re.compile(pattern, re.ASCII)

    def check(value: str) -> None:
        if not compiled.fullmatch(value):
            raise ValueError(complaint.format(value))

    return check


def _is_address(text: str, version: int) -> bool:
    try:
        return "%" not in text and ipaddress.ip_address(text).version == version
    except ValueError:
        return False


def _is_cidr(text: str, version: int) -> bool:
    host, _, bits = text.partition("/")
    return _is_address(host, version) and bits.isdecimal() and 7 < int(bits) <= (32 if version == 4 else 128)


def ipv4(value: str) -> None:
    if not _is_address(value, 4):
        raise ValueError("value does not look like a valid IPv4 address")


def ipv6(value: str) -> None:
    if not _is_address(value, 6):
        raise ValueError("value does not look like a valid IPv6 address")


def ipv4_config(value: str) -> None:
    if value not in ("dhcp", "manual") and not _is_cidr(value, 4):
        raise ValueError("value does not look like a valid ipv4 network configuration")


def ipv6_config(value: str) -> None:
    if value not in ("auto", "dhcp", "manual") and not _is_cidr(value, 6):
        raise ValueError("value does not look like a valid ipv6 network configuration")


def ip_with_interface(value: str) -> None:
    host = value.partition("%")[0] if value.lower().startswith("fe80:") else value
    if not _is_address(host, 4) and not _is_address(host, 6):
        raise ValueError("value does not look like a valid IP address")


def address(value: str) -> None:
    if not _is_address(value, 6):
        by_pattern(rf"({DNS_LABEL}\.)*{DNS_LABEL}", "value does not look like a valid address: {}")(value)


def volume_or_path(value: str) -> None:
    if not value.startswith("/"):
        volume_id(value)


def drive_file(value: str) -> None:
    if value not in ("none", "cdrom"):
        volume_or_path(value)


def mount_path(value: str) -> None:
    if re.search(r"/\.\.?/|/\.\.?$|^\.\./", value):
        raise ValueError(f"{value} contains illegal character sequences")


def device_path(value: str) -> None:
    mount_path(value)
    if not value.startswith("/dev/"):
        raise ValueError(f"{value} is not a valid device path")


def pool_name(value: str) -> None:
    if value.rstrip("/").count("/") > 2:
        raise ValueError(f"pool name '{value}' nested too deeply (max levels = 3)")
    by_pattern(r"[\w.\-]+(/[\w.\-]+)*", "pool name '{}' contains invalid characters")(value)


def hotplug_features(value: str) -> None:
    for feature in [] if value in ("0", "1") else re.findall(r"[^,;\s]+", value):
        if feature not in ("network", "disk", "cpu", "memory", "usb", "cloudinit"):
            raise ValueError(f"invalid hotplug feature '{feature}'")


dns_name = by_pattern(rf"({DNS_LABEL}\.)*{DNS_LABEL}", "value does not look like a valid DNS name")
volume_id = by_pattern(VOLUME_PATTERN.pattern, "unable to parse volume ID '{}'")
config_id = by_pattern(r"[a-zA-Z][a-zA-Z0-9_-]+", "invalid configuration ID '{}'")
_STARTUP_PART = r"\s*((order=)?\d+|up=\d+|down=\d+)?\s*"

VMID = integer(check=by_pattern(r"[1-9][0-9]{2,8}", "value does not look like a valid VM ID"))
NODE = checked(by_pattern(DNS_LABEL, "value does not look like a valid node name"))
STORAGE = checked(by_pattern(STORAGE_NAME, "storage ID '{}' contains illegal characters"))
POOL = checked(pool_name)
CONFIG_ID = checked(config_id)
KEY_LIST = checked(config_id, is_list=True)
SNAPSHOT = checked(config_id, max_length=40)
DNS_NAME = checked(dns_name)
VOLUME = checked(volume_id)
DIGEST = Field(max_length=40)
SIZE = checked(by_pattern(r"\d+(\.\d+)?[KMGT]?", "value does not look like a valid disk size: {}"))
TAGS = checked(by_pattern(r"\w[\w\-+.]*", "invalid characters in tag"), is_list=True)
STARTUP = checked(by_pattern(rf"(?!0?$){_STARTUP_PART}(,{_STARTUP_PART})*", "unable to parse startup options"))
MAC = checked(
    by_pattern(r"(?i)[0-9a-f][02468ace](:[0-9a-f]{2}){5}", "value does not look like a valid unicast MAC address")
)
urlencoded = by_pattern(r"[-%\w.!~*'()]*", "invalid urlencoded string: {}")
