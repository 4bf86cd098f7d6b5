"""Finds a state of the cluster's firewall, on the way or at the end, in which this controller could not reach the API.

Within a series of writes to one list, a packet fares as before the series or as after it. So only the states between
two series are looked at, and those after each alias and each deletion.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from itertools import permutations
from typing import Any, NamedTuple

from ..._guest.shared.firewall.addresses import network, show_network
from ..._guest.shared.firewall.lists import AliasWrites, WriteAlias
from ..._guest.shared.firewall.operations import RenameSet
from ..._guest.shared.firewall.parts import ALIASES, set_part
from .gates import COROSYNC, PORT, Gate, Gates, Origin
from .nodes import online_nodes
from .operations import Deletions
from .parts import LOCAL_NETWORK, MANAGEMENT, ClusterParts, Trial
from .routes import Route, packet_to, routes_to
from .spec import CONTROLLER


class Lockout(NamedTuple):
    """A state in which the controller cannot reach the API."""

    write: Any  # after which it begins
    message: str
    lasts: bool  # to the end of the trial


class LockoutCheck:
    """The check of a trial for lockouts.

    A change that shuts nobody out passes even without the controller's address.
    """

    def __init__(self, trial: Trial, declared: Sequence[str]) -> None:
        self._trial, self._declared = trial, declared
        self._nodes = online_nodes(trial)
        self._first, self._last = self._gates(trial.steps[0][1]), self._gates(trial)

    def lockout(self) -> Lockout | None:
        """Return the lockout at the end, or else the first one on the way, or None."""
        if message := self._message_if_locked_out(self._last, self._trial):
            return Lockout(self._trial.steps[-1][0], message, lasts=True)
        gates = self._first
        for write, subject, state in self._writes():
            if any(subject in each.depends_on for each in gates.values()) and self._may_matter(write):
                gates = self._gates(state())
                if message := self._message_if_locked_out(gates, state()):
                    return Lockout(write, message, lasts=False)
        return None

    def isolated_nodes(self) -> Iterator[tuple[str, str]]:
        """Yield each node that the others could reach before the trial and cannot after it, with a message."""
        for sender, node in permutations((node for node in self._nodes if node.address), 2):
            before, after = self._first[node.name], self._last[node.name]
            packet = packet_to(node, network(str(sender.address)), node.address)
            gate = after.obstacle(packet)
            is_certain = gate and gate.matches(packet) and (node.local_network or gate.origin is not Origin.DEFAULT)
            if is_certain and not before.obstacle(packet):
                port, effect = f"port {PORT}", "cannot pass requests on to it"
            elif after.blanket_drop(COROSYNC) and not before.blanket_drop(COROSYNC):
                port, effect = f"Corosync's UDP port {COROSYNC.port}", "the cluster would lose its quorum"
            else:
                continue
            source = node.local_network or "NETWORK"
            yield (
                node.name,
                f"firewall: {sender.name} will not reach {port} of {node.name}, and so {effect}. Accept each network "
                f"of the nodes first in rules, as in {{type: in, action: ACCEPT, source: '{source}'}}.",
            )

    def _may_matter(self, write: Any) -> bool:
        """Return False for a write to an alias that holds neither end of a connection, before or afterwards."""
        if not isinstance(write, WriteAlias) or write.name == LOCAL_NETWORK:
            return True
        nets = [network(alias["cidr"]) for alias in (write.former, write.alias) if alias]
        ends = [end for route in self._routes for end in (route.packet.source, route.packet.dest)]
        return any(net.version == end.version and net.overlaps(end) for net in nets for end in ends)

    def _gates(self, state: Trial) -> dict[str, Gates]:
        return {node.name: Gates(ClusterParts(state), node) for node in self._nodes}

    def _writes(self) -> Iterator[tuple[Any, str, Any]]:
        """Yield each write or series, what it changes, and a function that returns the state after it."""
        steps = self._trial.steps
        for (operation, before), after in zip(steps, [*(trial for _, trial in steps[1:]), self._trial]):
            if isinstance(operation, (AliasWrites, Deletions)):
                for count, write in enumerate(operation.writes, 1):
                    yield write, subject_of(write), partial(_partway, operation, before, count)
            else:
                yield operation, subject_of(operation), partial(after.at, after.state)

    @cached_property
    def _routes(self) -> list[Route]:
        addresses = self._trial.cluster.client.connection.addresses
        return [route for address in addresses for route in routes_to(address, self._nodes, self._declared)]

    def _message_if_locked_out(self, gates: dict[str, Gates], state: Trial) -> str | None:
        """Return the message for a state that locks the controller out, or None if it does not."""
        narrower = {name for name, each in gates.items() if not each.admit_all_of(self._first[name])}
        for route in self._routes if narrower else ():
            gate = gates[route.node.name].obstacle(route.packet) if route.node.name in narrower else None
            if gate:
                return _lockout_message(route, gate, ClusterParts(state))
        return None


def subject_of(write: Any) -> str:
    """Return the part that a write changes, or for an alias aliases/NAME."""
    if isinstance(write, RenameSet):
        return set_part(write.to)
    return f"{ALIASES}/{write.name}" if isinstance(write, WriteAlias) else str(write.part)


def _partway(series: AliasWrites | Deletions, before: Trial, count: int) -> Trial:
    """Return the trial after the first `count` writes of a series."""
    return before.at(series.after(before.state, count))


def _lockout_message(route: Route, gate: Gate, parts: ClusterParts) -> str:
    """Return the message that names what stops the controller, and the line that lets it in."""
    node, source = route.node, show_network(route.packet.source)
    alias = parts.aliases.get(LOCAL_NETWORK)
    grant_hint = "" if node.local_network else " To see the nodes' networks, the login needs SDN.Audit on /sdn."
    if route.doubt:
        return (
            f"could lock this controller out of the API. The address from which the nodes see it is not known: "
            f"{route.doubt}. Name that address in firewall, as {CONTROLLER}: ADDRESS. "
            f"A node's /var/log/pveproxy/access.log shows it.{grant_hint}"
        )
    verb = "drops" if gate.matches(route.packet) else "may drop"
    rule = f"{{type: in, action: ACCEPT, proto: tcp, dport: {PORT}, source: '{source}'}}"
    own = f"the alias {LOCAL_NETWORK}, {alias['cidr']}" if alias else node.local_network or "which is not shown"
    cause = {
        Origin.BLACKLIST: "The set blacklist holds it. Take it out there.",
        Origin.NODE: f"The node's own rule {gate.text} {verb} it. Put this one ahead of it, on the node: {rule}.",
        Origin.CLUSTER: f"The rule {gate.text} {verb} it. Put this one first in rules: {rule}.",
        Origin.DEFAULT: (
            f"Neither the nodes' own network ({own}), the set {MANAGEMENT} nor a rule is sure to let it reach port "
            f"{PORT}. Add it to that set, as in ipsets: {{{MANAGEMENT}: ['{source}']}}.{'' if alias else grant_hint}"
        ),
    }[gate.origin]
    is_local = route.packet.source.is_loopback
    tunnel = f" If this is a tunnel, name the address that the nodes see as {CONTROLLER}: ADDRESS."
    return f"would lock this controller ({source}) out of the API on {node.name}. {cause}{tunnel if is_local else ''}"
