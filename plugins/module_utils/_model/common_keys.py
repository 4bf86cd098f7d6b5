"""The settings that VMs and containers share."""

from __future__ import annotations

from .address_ranges import AddressOrRange
from .records import Field, Record
from .special_values import DESCRIPTION, TAGS
from .values import FLAG, VOLUME_ID, Address, Text, Whole

OFF = Field(FLAG, "0")
ON = Field(FLAG, "1")
BRIDGE = Field(Text("a bridge name", r"[\w.-]+"))
VLAN = Field(Whole(1, 4094))

ADDRESSES = {
    "ip": Field(AddressOrRange(4, "dhcp manual")),
    "gw": Field(Address(4)),
    "ip6": Field(AddressOrRange(6, "auto dhcp manual")),
    "gw6": Field(Address(6)),
}

_STARTUP = Record({name: Field(Whole(0)) for name in ("order", "up", "down")}, bare="order", printed_bare=False)

COMMON_KEYS = {
    "description": Field(DESCRIPTION),
    "hookscript": Field(VOLUME_ID, root_only=True),
    "onboot": OFF,
    "protection": OFF,
    "startup": Field(_STARTUP),
    "tags": Field(TAGS),
}
