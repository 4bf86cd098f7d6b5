"""The addresses that a running guest reports."""

from __future__ import annotations

import ipaddress
import re
from typing import Any

from ..._api.client import Client
from ..._api.errors import ApiError, Forbidden
from ..._engine.cluster import Cluster
from ..._engine.tracking import Tracker
from ..._model.errors import Failure
from ..._model.guest import Guest
from ..._model.guest_types import VM, family

_INTERNAL = re.compile(r"lo$|docker|veth|br-|virbr|cni|flannel|cali|cilium|kube-|podman|lxcbr|lxdbr")


def await_addresses(cluster: Cluster, guest: Guest) -> list[str]:
    client, tracker = cluster.client, Tracker(cluster, guest)
    wait = client.waiter.wait()
    while True:
        try:
            found, reason = _addresses(client, guest), "it has none"
        except Forbidden:
            raise
        except ApiError as error:  # the agent starts late in the boot
            found, reason = [], str(error)
        if found:
            return found
        if not wait.pause("waiting for an address"):
            agent = ", and that the QEMU guest agent runs in it" if guest.type is VM else ""
            raise Failure(f"reported no address in {wait.seconds:g} s ({reason}). Check its network{agent}.")
        guest = tracker.reread()  # it may have gone to another node


def known_addresses(cluster: Cluster, guest: Guest) -> list[str]:
    """For check mode, which does not wait."""
    try:
        return _addresses(cluster.client, guest) if guest.exists else []
    except ApiError:
        return []


def _addresses(client: Client, guest: Guest) -> list[str]:
    """Those of the guest's own NICs first, IPv4 before IPv6."""
    if guest.type is VM:
        interfaces = client.get(f"{guest.path}/agent/network-get-interfaces")["result"]
    else:
        interfaces = client.get(f"{guest.path}/interfaces") or []
    macs = [
        guest.parts(key).get(guest.type.mac_option, "").lower() for key in sorted(guest.values) if family(key) == "net"
    ]
    ranked = []
    for interface in interfaces:
        mac = str(interface.get("hardware-address") or interface.get("hwaddr")).lower()
        if mac in macs or not _INTERNAL.match(interface.get("name", "")):
            rank = macs.index(mac) if mac in macs else len(macs)
            for address in map(ipaddress.ip_interface, _texts(interface)):
                if not (address.ip.is_loopback or address.ip.is_link_local or address.ip.is_unspecified):
                    ranked.append((rank, address.version, str(address.ip)))
    return list(dict.fromkeys(text for *_, text in sorted(ranked, key=lambda entry: entry[:2])))


def _texts(interface: dict[str, Any]) -> list[str]:
    listed = [entry["ip-address"] for entry in interface.get("ip-addresses") or ()]
    return listed or [interface[name] for name in ("inet", "inet6") if interface.get(name)]
