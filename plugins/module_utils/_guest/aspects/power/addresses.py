"""Reading and waiting for the IP addresses that a running guest reports."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Iterator, Mapping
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
# How long to wait for the second IP version once the guest reports the first. DHCP retries for about a minute, and
# many networks have no IPv6 router at all.
_GRACE_SECONDS = {4: 60, 6: 10}
_BOOT_SECONDS = 300  # a guest that has been up for longer is not expected to get more addresses


def await_addresses(cluster: Cluster, guest: Guest, version: int | None) -> dict[str, list[str]]:
    """Wait until the guest reports an address, and return the results `addresses` and perhaps `warnings`.

    `version` is the IP version that is required. Without it, wait a while for each version that the guest is configured
    for, and then accept any. Raise Failure on a time-out, or if the login may not ask.
    """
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
    """Return the results of `await_addresses` as they are now, without waiting or failing, for check mode."""
    try:
        return {"addresses": reported_addresses(cluster.client, guest, version) if guest.exists else []}
    except Forbidden as error:
        return {"addresses": [], "warnings": [f"{guest}: {_may_not_ask(error)}"]}
    except ApiError:
        return {"addresses": []}


def is_incomplete(addresses: list[str], version: int | None) -> bool:
    """Return whether there is no address of that IP version, or none at all if `version` is None."""
    return not any(version in (None, ipaddress.ip_address(each).version) for each in addresses)


def _has_booted(cluster: Cluster, guest: Guest) -> bool:
    return not guest.started and int(cluster.read(f"{guest.path}/status/current").get("uptime") or 0) > _BOOT_SECONDS


def _may_not_ask(error: Forbidden) -> str:
    return f"wait_for_ip: this login may not ask for the guest's addresses. {explained(error, 0)}"


def _expected_versions(guest: Guest) -> set[int]:
    """Return the IP versions that the guest is configured for. A VM without such settings probably uses DHCP."""
    networks = _networks(guest)
    due = {
        version
        for version, name in ((4, "ip"), (6, "ip6"))
        if any(parts.get(name, "manual") != "manual" and not truth(parts.get("link_down")) for parts in networks)
    }
    return due or ({4} if guest.type is VM else set())


def reported_addresses(client: Client, guest: Guest, version: int | None) -> list[str]:
    """Return the guest's addresses, the most useful first. Raise ApiError if it cannot be asked.

    Addresses of `version` come first, then those of the guest's own NICs, and IPv4 before IPv6. A floating address, as
    keepalived or kube-vip adds it, comes after the guest's own, since it may move to another guest.
    """
    found = list(_ranked_addresses(guest, _read_interfaces(client, guest)))
    static = {static_ip(parts.get(name)) for parts in _networks(guest) for name in ("ip", "ip6")}
    # An address without a network of its own counts as floating, if the guest has another of its version.
    settled = [address for _, address in found if str(address.ip) in static or address.network.num_addresses > 1]
    families = {address.version for address in settled}

    def order(entry: tuple[int, Any]) -> tuple[int, ...]:
        rank, address = entry
        floats = address.version in families and address not in settled
        return version not in (None, address.version), floats, rank, address.version, str(address.ip) not in static

    return list(dict.fromkeys(str(address.ip) for _, address in sorted(found, key=order)))


def _read_interfaces(client: Client, guest: Guest) -> list[dict[str, Any]]:
    if guest.type is not VM:
        return client.get(f"{guest.path}/interfaces") or []
    interfaces = client.get(f"{guest.path}/agent/network-get-interfaces")["result"]
    if isinstance(interfaces, dict):  # the agent's own error comes with the status 200
        raise ApiError(f"the guest agent said: {interfaces.get('error', {}).get('desc')}")
    return interfaces


def _ranked_addresses(
    guest: Guest, interfaces: list[dict[str, Any]]
) -> Iterator[tuple[int, ipaddress.IPv4Interface | ipaddress.IPv6Interface]]:
    """Yield each usable address with the position of its NIC. Interfaces that Proxmox does not know rank last."""
    nics = [key for key in sorted(guest.values) if family(key) == "net"]
    macs = [guest.parts(key).get(guest.type.mac_option, "").lower() for key in nics]
    for interface in interfaces:
        mac = str(interface.get("hardware-address") or interface.get("hwaddr")).lower()
        if mac not in macs and _INTERNAL.match(interface.get("name", "")):
            continue
        rank = macs.index(mac) if mac in macs else len(macs)
        for address in map(ipaddress.ip_interface, _address_texts(interface)):
            if not (address.ip.is_loopback or address.ip.is_link_local or address.ip.is_unspecified):
                yield rank, address


def _networks(guest: Guest) -> list[Mapping[str, str]]:
    """Return the settings in force that give the guest its addresses."""
    keys = [key for key in guest.config if family(key) == ("ipconfig" if guest.type is VM else "net")]
    return [guest.parts(key, in_force=True) for key in keys]


def _address_texts(interface: dict[str, Any]) -> list[str]:
    entries = interface.get("ip-addresses") or ()
    listed = [f"{each['ip-address']}/{each.get('prefix', 0)}" for each in entries]
    return listed or [interface[name] for name in ("inet", "inet6") if interface.get(name)]
