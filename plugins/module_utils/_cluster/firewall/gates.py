"""What a node's firewall does with a new connection to the API (Firewall.pm: enable_host_firewall).

The first of these that matches decides: the set blacklist, the node's own rules, the cluster's rules, the set
management with the node's network, and policy_in. Each of them that can concern port 8006 is a gate. Replies are
always let out. Where it cannot be known whether something matches, the answer is None.
"""

from __future__ import annotations

import ipaddress
import math
from collections.abc import Hashable, Iterable, Iterator, Sequence
from enum import Enum
from typing import Any, NamedTuple

from ..._guest.shared.firewall.addresses import ALIAS, DATACENTER, network, reference
from ..._guest.shared.firewall.parts import ALIASES, GROUP, RULES, SWITCHES, set_part
from ..._guest.shared.firewall.rules import Rule, is_live, show_rule
from .nodes import Node
from .parts import BLACKLIST, LOCAL_NETWORK, MANAGEMENT, ClusterParts

PORT = 8006


class Service(NamedTuple):
    """A port, with the values of a rule's `proto` and `macro` that match it."""

    port: int
    protocols: tuple[str, ...]  # ip and 0 stand for any
    macros: tuple[str, ...] = ()


_API = Service(PORT, ("tcp", "6", "ip", "0"), ("pmg",))
COROSYNC = Service(5405, ("udp", "17", "ip", "0"))


class Addresses(NamedTuple):
    """A set of addresses, as included and excluded networks. The narrowest network that holds an address decides."""

    included: frozenset[Any] = frozenset()
    excluded: frozenset[Any] = frozenset()
    unseen: str = ""  # the name of further addresses that cannot be read, if any

    def holds(self, net: Any) -> bool | None:
        """Return True if the set holds all of a network, False if none of it, and None if some or unknown."""
        members = [(each, True) for each in self.included] + [(each, False) for each in self.excluded]
        near = [(each, is_in) for each, is_in in members if each.version == net.version and each.overlaps(net)]
        wider = [(each.prefixlen, is_in) for each, is_in in near if each.prefixlen <= net.prefixlen]
        holds = max(wider, default=(0, False))[1]
        is_split = any(is_in != holds for each, is_in in near if each.prefixlen > net.prefixlen)
        return None if is_split or (self.unseen and not holds) else holds


ANYWHERE = Addresses(frozenset([network("0.0.0.0/0"), network("::/0")]))


class Origin(Enum):
    """Where a gate comes from, which decides the advice in a refusal."""

    BLACKLIST = "blacklist"
    NODE = "node"
    CLUSTER = "cluster"
    DEFAULT = "default"


class Packet(NamedTuple):
    """The first packet of a connection. An address that is not known exactly is a network."""

    source: Any
    dest: Any
    interface: frozenset[str] | None  # the names of the interface on which it arrives, if known


class Gate(NamedTuple):
    """A rule, set or policy that accepts or drops the packets which match it."""

    accepts: bool
    source: Addresses = ANYWHERE
    dest: Addresses = ANYWHERE
    interface: str = ""
    source_ports: str = ""
    origin: Origin = Origin.DEFAULT
    text: str = ""  # of its rule

    def matches(self, packet: Packet) -> bool | None:
        """Return whether the gate applies to the packet, or None if that cannot be known."""
        arrives = not self.interface or (None if packet.interface is None else self.interface in packet.interface)
        answers = [self.source.holds(packet.source), self.dest.holds(packet.dest), arrives]
        if False in answers:
            return False
        return None if None in answers or self.source_ports else True

    def pieces(self) -> Iterator[Hashable]:
        """Yield a comparable value for each network of the gate's source, with what the gate does to it."""
        for net in (*self.source.included, *filter(None, [self.source.unseen])):
            yield self.accepts, net, self.source.excluded, self.dest, self.interface, self.source_ports


_OPEN = Gate(accepts=True)


class Gates:
    """The gates of one node, in one state of the cluster's firewall."""

    def __init__(self, parts: ClusterParts, node: Node) -> None:
        self.depends_on = {SWITCHES}  # the parts that were looked at, and each alias as aliases/NAME
        self._parts, self._node = parts, node
        self._sets: dict[str, Addresses | None] = {}
        self._gates = list(self._all()) if parts.is_enabled and node.filters else [_OPEN]

    def obstacle(self, packet: Packet) -> Gate | None:
        """Return the gate that may stop a packet, or None if it is certain to get in."""
        for gate in self._gates:
            matches = gate.matches(packet)
            if matches or (matches is None and not gate.accepts):
                return None if gate.accepts else gate
        return None

    def blanket_drop(self, service: Service) -> Gate | None:
        """Return the rule that drops a service from everywhere, unless an earlier one accepts it from anywhere."""
        if not (self._parts.is_enabled and self._node.filters):
            return None
        for gate in self._rule_gates(service):
            if gate.accepts:
                break
            if gate.source == gate.dest == ANYWHERE and not (gate.interface or gate.source_ports):
                return gate
        return None

    def admit_all_of(self, earlier: Gates) -> bool:
        """Return whether whoever got in before is certain to get in still, whatever their address.

        That is so if all that accepted is still there, and nothing drops ahead of it that did not before.
        """
        places: dict[Hashable, int] = {}
        waiting: dict[Hashable, int] = {}
        for place, gate in enumerate(earlier._gates):
            for piece in gate.pieces():
                (waiting if gate.accepts else places).setdefault(piece, place)
        latest_drop = -1.0
        for gate in self._gates:
            if gate._replace(origin=Origin.DEFAULT, text="") == _OPEN:
                return all(latest_drop < place for place in waiting.values())
            for piece in gate.pieces():
                if not gate.accepts:
                    latest_drop = max(latest_drop, places.get(piece, math.inf))
                elif piece in waiting and latest_drop >= waiting.pop(piece):
                    return False
        return not waiting

    def _all(self) -> Iterator[Gate]:
        """Yield the gates for the API's port in the order in which the node applies them."""
        blacklist = self._set(BLACKLIST)
        if blacklist:
            yield Gate(False, blacklist, origin=Origin.BLACKLIST)
        yield from self._rule_gates(_API)
        yield self._for_backend(Gate(True, self._with_local_network(self._set(MANAGEMENT) or Addresses())))
        yield Gate(self._parts.options.get("policy_in") == "ACCEPT")

    def _rule_gates(self, service: Service) -> Iterator[Gate]:
        yield from self._of_rules(self._node.rules, Origin.NODE, service)
        yield from self._of_rules(self._rules_in(RULES), Origin.CLUSTER, service)

    def _rules_in(self, part: str) -> Sequence[Rule]:
        self.depends_on.add(part)
        return self._parts.rules_in(part)

    def _of_rules(self, rules: Iterable[Rule], origin: Origin, service: Service) -> Iterator[Gate]:
        for outer in filter(is_live, rules):
            is_group = outer["type"] == "group"
            inner = self._rules_in(GROUP + outer["action"]) if is_group else [outer]
            for rule in (rule for rule in inner if _concerns(rule, service)):
                source, dest = self._addresses(rule.get("source")), self._addresses(rule.get("dest"))
                text = f"'{show_rule(rule)}'" + (f" of the group {outer['action']}" if is_group else "")
                if source and dest:  # Proxmox skips a rule whose set or alias is gone
                    accepts, interface = rule["action"] == "ACCEPT", outer.get("iface", "")
                    yield self._for_backend(Gate(accepts, source, dest, interface, rule.get("sport", ""), origin, text))

    def _for_backend(self, gate: Gate) -> Gate:
        """Return the gate as the node's backend applies it. Under nftables `nomatch` wins however wide it is."""
        if not (gate.accepts and self._node.uses_nftables):
            return gate
        return gate._replace(source=_without_excluded(gate.source), dest=_without_excluded(gate.dest))

    def _addresses(self, text: str | None) -> Addresses | None:
        """Return those of a rule's source or destination, or None if it names something that is not there."""
        if text is None:
            return ANYWHERE
        named = reference(text)
        if named is None:
            return _listed(text)
        if named.within(DATACENTER) is None:
            return Addresses(unseen=text)
        if named.kind == ALIAS:
            net = self._alias(named.name)
            return net and Addresses(frozenset([net]))
        found = self._set(named.name)
        if found is None:
            return None if named.scope else Addresses(unseen=text)  # SDN may have generated it
        return self._with_local_network(found) if named.name == MANAGEMENT else found

    def _alias(self, name: str) -> Any:
        self.depends_on.add(f"{ALIASES}/{name}")
        alias = self._parts.aliases.get(name)
        return network(alias["cidr"]) if alias else None

    def _set(self, name: str) -> Addresses | None:
        if name not in self._sets:
            self.depends_on.add(set_part(name))
            entries, members = self._parts.ipset(name), {}
            for entry in entries or ():
                own = self._parts.own(entry["cidr"])
                members[self._alias(own.name) if own else network(entry["cidr"])] = "nomatch" in entry
            excluded = frozenset(net for net, nomatch in members.items() if net and nomatch)
            included = frozenset(filter(None, members)) - excluded
            self._sets[name] = None if entries is None else Addresses(included, excluded)
        return self._sets[name]

    def _with_local_network(self, found: Addresses) -> Addresses:
        """Return the addresses plus the nodes' own network, which Proxmox adds to the set management."""
        local = self._alias(LOCAL_NETWORK) or self._node.local_network
        if local is None:
            return found._replace(unseen=LOCAL_NETWORK)
        return found._replace(included=found.included | {local})


def _concerns(rule: Rule, service: Service) -> bool:
    """Return whether a rule can match incoming packets of the service."""
    has_other_macro = "macro" in rule and rule["macro"].lower() not in service.macros
    if not is_live(rule) or rule["type"] != "in" or has_other_macro:
        return False
    ranges = [item.split(":") for item in rule.get("dport", str(service.port)).split(",")]
    has_port = any(ends[0].isdecimal() and int(ends[0]) <= service.port <= int(ends[-1]) for ends in ranges)
    return has_port and rule.get("proto", "ip").lower() in service.protocols


def _listed(text: str) -> Addresses:
    """Return the addresses of a list or range. What only Proxmox can read, such as 10/8, is unseen."""
    ends = [[network(end) for end in item.split("-")] for item in text.split(",")]
    if not all(map(all, ends)):
        return Addresses(unseen=text)
    spans = (ipaddress.summarize_address_range(each[0][0], each[-1][-1]) for each in ends)
    return Addresses(frozenset(net for span in spans for net in span))


def _without_excluded(found: Addresses) -> Addresses:
    def is_excluded(net: Any) -> bool:
        return any(each.version == net.version and net.subnet_of(each) for each in found.excluded)

    return found._replace(included=frozenset(net for net in found.included if not is_excluded(net)))
