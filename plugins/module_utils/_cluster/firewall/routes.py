"""From which address the nodes see this controller. The API does not tell, so it is worked out from both ends."""

from __future__ import annotations

import ipaddress
import socket
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from ..._api.connection import Address
from ..._api.libraries import requests
from ..._guest.shared.firewall.addresses import network
from .gates import PORT, Packet
from .nodes import Node

_EVERYONE = {4: network("0.0.0.0/0"), 6: network("::/0")}


class Route(NamedTuple):
    """One way in which the controller's connection may arrive at a node."""

    node: Node
    packet: Packet
    doubt: str = ""  # why the source is not known, and so stands for any address


class Ends(NamedTuple):
    """The two addresses of a connection, as the controller sees them."""

    local: Any
    peer: Any


def routes_to(address: Address, nodes: Sequence[Node], declared: Sequence[str]) -> Iterator[Route]:
    """Yield how connections to one address of the API arrive. If the node is not known, it may be any.

    Over loopback the source is taken for 127.0.0.1. A node lets that in whatever its rules say, but a tunnel looks the
    same from here, so only a firewall that accepts 127.0.0.1 like any other address passes.
    """
    is_proxied = requests.utils.select_proxy(address.url, requests.utils.get_environ_proxies(address.url))
    ends = None if is_proxied else ends_of(address)
    is_direct = ends is not None and not ends.peer.is_loopback and address.port == PORT and not address.prefix
    reached = [node for node in nodes if ends and is_direct and node.has_address(ends.peer)]
    for node in reached or nodes:
        dest = ends.peer if ends and reached else node.address
        sources = [network(text) for text in declared]
        if ends and reached and node.has_address(ends.local):
            pass  # the controller is this node, which never filters its own connections
        elif ends and (_keeps_address(ends, node) if reached else ends.peer.is_loopback and not declared):
            sources.append(network(str(ends.local)))
        elif not declared:
            doubt = f"{address} is not known as a node's own address and port, so a proxy or NAT may be in between"
            if ends and reached:
                doubt = f"its own, {ends.local}, is on no network that {node.name} shows, so NAT may be in between"
            yield Route(node, packet_to(node, _EVERYONE[dest.version if dest else 4], dest), doubt)
        yield from (Route(node, packet_to(node, source, dest)) for source in sources)


def ends_of(address: Address) -> Ends | None:
    """Return the two addresses that a connection would have here, or None if there is no route. Nothing is sent."""
    with suppress(OSError):
        found = socket.getaddrinfo(address.host, address.port, type=socket.SOCK_DGRAM)
        # The name localhost has both families, and is to be 127.0.0.1.
        for family, kind, _, _, peer in sorted(found, key=lambda each: each[4][0] == "::1"):
            with suppress(OSError), socket.socket(family, kind) as probe:
                probe.connect(peer)
                texts = probe.getsockname()[0], probe.getpeername()[0]
                return Ends(*(ipaddress.ip_address(text.partition("%")[0]) for text in texts))
    return None


def _keeps_address(ends: Ends, node: Node) -> bool:
    """Return whether no router translates the source: there is none, or both ends are public."""
    is_neighbour = any(ends.local in each.address.network for each in node.interfaces)
    return is_neighbour or (ends.local.is_global and ends.peer.is_global)


def packet_to(node: Node, source: Any, dest: Any) -> Packet:
    """Return a packet from a network to a node's address, on the interface by which the node would answer."""
    interfaces = [each for each in node.interfaces if each.address.version == source.version]
    adjacent = [each for each in interfaces if source.subnet_of(each.address.network)]
    routed = [each for each in interfaces if each.has_gateway] or interfaces
    arrival = adjacent or [each for each in routed if each.address.ip == dest]
    target = network(str(dest)) if dest and dest.version == source.version else _EVERYONE[source.version]
    return Packet(source, target, arrival[0].names if arrival else None)
