"""The addresses that a running guest reports."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Mapping
from typing import Any

from ...._api.client import Client
from ...._api.errors import ApiError, Forbidden
from ...._api.waiting import Wait
from ...._model.errors import Failure, listed
from ...._model.guest import Guest
from ...._model.guest_types import VM, family
from ...._model.network_identity import static_ip
from ...._model.values import truth
from ...advice import explained
from ...cluster import Cluster
from ...tracking import Tracker

_INTERNAL = re.compile(r"lo$|docker|veth|br-|virbr|cni|flannel|cali|cilium|kube-|podman|lxcbr|lxdbr")
# How long a family that the guest is set to get is waited for, once it reports the other. DHCP retries for about a
# minute; many networks have no router for IPv6 at all.
_GRACE_SECONDS = {4: 60, 6: 10}
_BOOT_SECONDS = 300  # seconds after its start, when nothing more is to come


def await_addresses(cluster: Cluster, guest: Guest, version: int | None) -> dict[str, list[str]]:
    """`version` is the family that must come. Without one, any will do in the end."""
    client, tracker = cluster.client, Tracker(cluster, guest)
    wait = client.waiter.wait()
    grace: Wait | None = None
    while True:
        try:
            found = reported_addresses(client, guest, version)
            reason = f"it has only {listed(found)}" if found else "it has none"
        except Forbidden as error:
            raise Failure(_may_not_ask(error)) from None
        except ApiError as error:  # the agent starts late in the boot
            found, reason = [], str(error)
        present = {ipaddress.ip_address(each).version for each in found}
        lacking = min(({version} if version else _expected_versions(guest)) - present, default=None)
        if found and not lacking:
            return {"addresses": found}
        if found and lacking and not version:
            seconds = 0 if _has_booted(cluster, guest) else _GRACE_SECONDS[lacking]
            grace = grace or client.waiter.wait(seconds=min(seconds, wait.seconds))
            if not grace.pause(f"waiting for an IPv{lacking} address"):
                warning = f"{guest} reports no IPv{lacking} address. To insist on one, set wait_for_ip: ipv{lacking}."
                return {"addresses": found, "warnings": [warning]}
        elif not wait.pause("waiting for an address"):
            agent = ", and that the QEMU guest agent runs in it" if guest.type is VM else ""
            what = f"IPv{version} address" if version else "address"
            raise Failure(f"reported no {what} in {wait.seconds:g} s ({reason}). Check its network{agent}.")
        guest = tracker.reread()  # it may have gone to another node


def known_addresses(cluster: Cluster, guest: Guest, version: int | None) -> dict[str, list[str]]:
    """For check mode, which does not wait."""
    try:
        return {"addresses": reported_addresses(cluster.client, guest, version) if guest.exists else []}
    except Forbidden as error:
        return {"addresses": [], "warnings": [f"{guest}: {_may_not_ask(error)}"]}
    except ApiError:
        return {"addresses": []}


def is_incomplete(addresses: list[str], version: int | None) -> bool:
    return not any(version in (None, ipaddress.ip_address(each).version) for each in addresses)


def _has_booted(cluster: Cluster, guest: Guest) -> bool:
    return not guest.started and int(cluster.read(f"{guest.path}/status/current").get("uptime") or 0) > _BOOT_SECONDS


def _may_not_ask(error: Forbidden) -> str:
    return f"wait_for_ip: this login may not ask for the guest's addresses. {explained(error, 0)}"


def _expected_versions(guest: Guest) -> set[int]:
    """The families that it is set to get. A VM of which Proxmox knows nothing is likely to ask DHCP."""
    networks = _networks(guest)
    due = {
        version
        for version, name in ((4, "ip"), (6, "ip6"))
        if any(parts.get(name, "manual") != "manual" and not truth(parts.get("link_down")) for parts in networks)
    }
    return due or ({4} if guest.type is VM else set())


def reported_addresses(client: Client, guest: Guest, version: int | None) -> list[str]:
    """Return those of that family first; then those of the guest's own NICs, and IPv4 before IPv6.

    A floating address, as keepalived or kube-vip adds it, comes after the guest's own: it may move to another guest.
    """
    if guest.type is VM:
        interfaces = client.get(f"{guest.path}/agent/network-get-interfaces")["result"]
        if isinstance(interfaces, dict):  # the agent's own error comes with the status 200
            raise ApiError(f"the guest agent said: {interfaces.get('error', {}).get('desc')}")
    else:
        interfaces = client.get(f"{guest.path}/interfaces") or []
    macs = [
        guest.parts(key).get(guest.type.mac_option, "").lower() for key in sorted(guest.values) if family(key) == "net"
    ]
    found = []
    for interface in interfaces:
        mac = str(interface.get("hardware-address") or interface.get("hwaddr")).lower()
        if mac in macs or not _INTERNAL.match(interface.get("name", "")):
            rank = macs.index(mac) if mac in macs else len(macs)
            for address in map(ipaddress.ip_interface, _address_texts(interface)):
                if not (address.ip.is_loopback or address.ip.is_link_local or address.ip.is_unspecified):
                    found.append((rank, address))
    static = {static_ip(parts.get(name)) for parts in _networks(guest) for name in ("ip", "ip6")}
    # An address without a network of its own is taken for floating, if the guest has another of its family.
    settled = [address for _, address in found if str(address.ip) in static or address.network.num_addresses > 1]
    families = {address.version for address in settled}

    def order(entry: tuple[int, Any]) -> tuple[int, ...]:
        rank, address = entry
        floats = address.version in families and address not in settled
        return version not in (None, address.version), floats, rank, address.version, str(address.ip) not in static

    return list(dict.fromkeys(str(address.ip) for _, address in sorted(found, key=order)))


def _networks(guest: Guest) -> list[Mapping[str, str]]:
    """Return the settings in force that give the guest its addresses."""
    keys = [key for key in guest.config if family(key) == ("ipconfig" if guest.type is VM else "net")]
    return [guest.parts(key, in_force=True) for key in keys]


def _address_texts(interface: dict[str, Any]) -> list[str]:
    entries = interface.get("ip-addresses") or ()
    listed = [f"{each['ip-address']}/{each.get('prefix', 0)}" for each in entries]
    return listed or [interface[name] for name in ("inet", "inet6") if interface.get(name)]
