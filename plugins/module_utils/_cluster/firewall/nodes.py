"""What each node adds to the cluster's firewall: its own rules and options, and its addresses."""

from __future__ import annotations

import ipaddress
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..._api.errors import Forbidden
from ..._guest.cluster import Cluster
from ..._guest.shared.firewall.parts import RULES, FirewallDraft, as_part
from ..._guest.shared.firewall.rules import Rule
from ..._model.errors import Refusal
from ..._model.values import truth


class Interface(NamedTuple):
    """One address of a node's network interface."""

    names: frozenset[str]  # with its alternative ones
    address: Any  # an IPv4Interface or IPv6Interface
    has_gateway: bool


@dataclass(frozen=True)
class Node:
    """A node, with all that decides which packets its firewall lets in."""

    name: str
    address: Any  # by which the cluster knows it, or None
    interfaces: Sequence[Interface]  # without the bridges that the login may not see
    rules: Sequence[Rule]
    filters: bool  # its own switch
    uses_nftables: bool

    @property
    def local_network(self) -> Any:
        """Return the network of its address, or None if the login does not see it (Firewall.pm: local_network)."""
        return next((each.address.network for each in self.interfaces if each.address.ip == self.address), None)

    def has_address(self, address: Any) -> bool:
        """Return whether the address is one of the node's own."""
        return address == self.address or any(each.address.ip == address for each in self.interfaces)


def online_nodes(draft: FirewallDraft) -> Sequence[Node]:
    """Return the nodes that are online, which are read once for a run."""
    cluster = draft.cluster

    def read(_: object) -> list[Node]:
        rows = _read(cluster, "cluster/status", "/")
        return [_node(cluster, row) for row in rows if row["type"] == "node" and row.get("online")]

    return draft.related("nodes of the firewall", read)


def rules_of(cluster: Cluster, node: str) -> Sequence[Rule]:
    """Return a node's own rules."""
    return as_part(RULES, _read(cluster, f"nodes/{node}/firewall/rules", "/nodes"))["items"]


def _read(cluster: Cluster, path: str, granted_on: str) -> Any:
    try:
        return cluster.client.get(path)
    except Forbidden:
        raise Refusal(
            f"firewall: this login cannot read /{path}, which bears on the change. Grant it Sys.Audit on {granted_on}."
        ) from None


def _node(cluster: Cluster, row: Mapping[str, Any]) -> Node:
    name = row["name"]
    options = _read(cluster, f"nodes/{name}/firewall/options", "/nodes")
    interfaces = [
        Interface(
            frozenset([each["iface"], *(each.get("altnames") or ())]),
            ipaddress.ip_interface(each[f"cidr{family}"]),
            bool(each.get(f"gateway{family}")),
        )
        for each in cluster.client.get(f"nodes/{name}/network")
        for family in ("", "6")
        if each.get(f"cidr{family}")
    ]
    return Node(
        name,
        ipaddress.ip_address(row["ip"]) if row.get("ip") else None,
        interfaces,
        rules_of(cluster, name),
        filters=truth(options.get("enable")) is not False,
        uses_nftables=bool(truth(options.get("nftables"))),
    )
