"""A model of the HA manager: which rules Proxmox accepts, and to which node they send each guest.

A `sid` is HA's id of a guest, such as `vm:100`. A guest's "own" rule is the node rule that we keep for its `ha.nodes`.
Its "partners" are the guests that affinity rules tie to it. An HA group of Proxmox VE 8 is modelled as a node rule.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from ...._model.errors import listed
from ...outlook import Roster

# An upgrade to 9 turns the group NAME into the rule ha-group-NAME.
OWN = re.compile(r"(?:ha-group-)?steady-((?:vm|ct)-(?:\d+|new))")
NODES, TOGETHER, APART = "node-affinity", "positive", "negative"


def own_name(sid: str) -> str:
    """Return the name of the node rule or group that we create for this guest."""
    return f"steady-{sid.replace(':', '-')}"


def is_own(name: str, sid: str) -> bool:
    """Return whether the rule or group of that name is the one that we keep for this guest."""
    match = OWN.fullmatch(name)
    return bool(match and match[1] == sid.replace(":", "-"))


def nodes_text(priorities: Mapping[str, int]) -> str:
    """Format nodes and their priorities as Proxmox does, for example `pve1:2,pve2`."""
    return ",".join(f"{node}:{rank}" if rank else node for node, rank in sorted(priorities.items()))


@dataclass(frozen=True)
class Rule:
    """An HA rule, or an HA group. Its `kind` is NODES, TOGETHER or APART, and its members are sids."""

    name: str
    kind: str
    members: frozenset[str]
    nodes: Mapping[str, int] = field(default_factory=dict)
    strict: bool = False
    nofailback: bool = False  # groups only; on Proxmox VE 9 failback is a setting of the resource
    disabled: bool = False
    broken: bool = False  # Proxmox lists it with errors, and ignores it
    digest: str = ""
    avoids: bool = False  # it is stored as the nodes to avoid, and `nodes` has all the others
    roster: Roster | None = None  # the members that the run plans, if it declares the rule
    is_awaited: bool = False  # the rule does not exist yet, and its first member creates it

    def with_members(self, members: frozenset[str]) -> Rule:
        """Return the rule as it is once these members are written.

        Proxmox accepts an affinity rule with a single member only if it is disabled. A rule that the run declares is
        therefore disabled while it has one member, and enabled when the second joins.
        """
        disabled = self.disabled
        if self.roster and self.kind != NODES and not self.roster.is_disabled:
            disabled = len(members) < 2 or (self.disabled and len(self.members) >= 2)
        return replace(self, members=members, disabled=disabled, broken=False)

    @property
    def vmids(self) -> list[int]:
        """Return the ids of the members, except for guests that have no id yet."""
        return [int(vmid) for vmid in (sid.partition(":")[2] for sid in self.members) if vmid.isdigit()]


@dataclass(frozen=True)
class Service:
    """A guest as the HA manager sees it."""

    node: str
    started: bool
    failback: bool = True


@dataclass(frozen=True)
class Layout:
    """The rules, managed guests and nodes from which the HA manager decides where each guest runs."""

    rules: Mapping[str, Rule]
    services: Mapping[str, Service]  # the guests that HA manages, by sid
    nodes: Mapping[str, bool]  # for each node, whether HA may use it
    in_maintenance: frozenset[str] = frozenset()  # HA moves started guests off these nodes

    def placed(self, sids: Iterable[str], node: str) -> Layout:
        """Return a copy of the layout in which these guests are on that node."""
        moved = {sid: replace(self.services[sid], node=node) for sid in sids}
        return replace(self, services={**self.services, **moved})

    def without(self, vmids: Collection[int]) -> Layout:
        """Return a copy of the layout in which these guests are neither managed nor in any rule."""
        gone = {f"{kind}:{vmid}" for kind in ("vm", "ct") for vmid in vmids}
        rules = {name: replace(rule, members=rule.members - gone) for name, rule in self.rules.items()}
        services = {sid: each for sid, each in self.services.items() if sid not in gone}
        return replace(self, rules=rules, services=services)

    def revalidated(self, found: Layout) -> Layout:
        """Return this edit of `found`, in which each rule that had a known flaw is broken only if it still has one."""
        flawed = [name for name, rule in found.rules.items() if rule.broken and name in self.rules and found.flaw(name)]
        judged = {name: replace(self.rules[name], broken=bool(self.flaw(name))) for name in flawed}
        return replace(self, rules={**self.rules, **judged})

    @cached_property
    def _in_force(self) -> list[Rule]:
        return [rule for rule in self.rules.values() if not (rule.disabled or rule.broken)]

    def _touching(self, kinds: Collection[str], sids: Collection[str]) -> list[Rule]:
        """Return the rules in force that are of these kinds and have one of these guests as a member."""
        return [rule for rule in self._in_force if rule.kind in kinds and not rule.members.isdisjoint(sids)]

    def _linked(self, kinds: Collection[str], sids: Iterable[str]) -> set[str]:
        """Return these guests, and all that a chain of rules of these kinds connects with them."""
        linked = set(sids)
        while more := {sid for rule in self._touching(kinds, linked) for sid in rule.members} - linked:
            linked |= more
        return linked

    def together(self, sid: str) -> list[str]:
        """Return the other managed guests that must share a node with this one, directly or through a partner."""
        return sorted(self._linked([TOGETHER], [sid]) & set(self.services) - {sid})

    def apart(self, sid: str) -> list[str]:
        """Return the managed guests that must not share a node with this one."""
        bundle = self._linked([TOGETHER], [sid])
        others = {each for rule in self._touching([APART], bundle) for each in rule.members} - bundle
        return sorted(self._linked([TOGETHER], others) & set(self.services))

    def related(self, sid: str) -> set[str]:
        """Return the guest and all guests whose node can depend on it."""
        return self._linked([TOGETHER, APART], [sid])

    def node_rule(self, sid: str) -> Rule | None:
        """Return the guest's node rule. If it has none, return that of a guest with which it is kept together."""
        return next(iter(self._touching([NODES], [sid]) or self._touching([NODES], self.together(sid))), None)

    def causes(self, sid: str) -> str:
        """Return what makes HA move the guest, for a message: its node's maintenance, or the names of its rules."""
        rules = [self.node_rule(sid), *self._touching([TOGETHER, APART], [sid])]
        names = ["its own nodes" if is_own(rule.name, sid) else rule.name for rule in rules if rule]
        node = self.services[sid].node if sid in self.services else ""
        return f"the maintenance of {node}" if node in self.in_maintenance else listed(names)

    def ranks(self, sid: str) -> dict[str, int]:
        """Return the priority of each node that the guest's rule allows, whether the node is usable or not."""
        rule = self.node_rule(sid)
        ranks = {**({} if rule and rule.strict else dict.fromkeys(self.nodes, -1)), **(rule.nodes if rule else {})}
        return {node: rank for node, rank in ranks.items() if node in self.nodes}

    def best_nodes(self, sid: str) -> list[str]:
        """Return the usable nodes of the highest priority, except those that run a guest it is kept apart from."""
        ranks = {node: rank for node, rank in self.ranks(sid).items() if self.nodes[node]}
        barred = self._occupied(self.apart(sid))
        return sorted(node for node, rank in ranks.items() if rank == max(ranks.values()) and node not in barred)

    def choices(self, sid: str) -> list[str]:
        """Return the nodes among which HA chooses: the best node with the most partners, or else all best nodes."""
        best, wanted = self.best_nodes(sid), self._occupied(self.together(sid))
        return [max(best, key=wanted.__getitem__)] if any(wanted[node] for node in best) else best

    def destinations(self, sid: str) -> list[str]:
        """Return the nodes to which HA may move the guest, or none if it stays. HA moves only started guests."""
        service, rule = self.services.get(sid), self.node_rule(sid)
        if not service or not service.started:
            return []
        here, wanted, barred = service.node, self._occupied(self.together(sid)), self._occupied(self.apart(sid))
        is_tolerated = here in self.ranks(sid) and here not in barred and (here in wanted or not wanted)
        fails_back = service.failback and not (rule and rule.nofailback)
        if here not in self.in_maintenance and (not self.nodes.get(here) or (is_tolerated and not fails_back)):
            return []
        choices = self.choices(sid)
        return [] if here in choices else choices

    def moves(self, sids: Iterable[str]) -> dict[str, list[str]]:
        """Return the possible new nodes of each of these guests that HA will move, now or once another has left."""
        asked = set(sids)
        linked = self._linked([TOGETHER, APART], asked) & self.services.keys()
        started = [sid for sid in linked if self.services[sid].started]
        moves: dict[str, set[str]] = {}
        while more := {sid: nodes for sid in started if (nodes := self._new_nodes(sid, moves) - moves.get(sid, set()))}:
            moves.update({sid: nodes.union(moves.get(sid, ())) for sid, nodes in more.items()})
        return {sid: sorted(nodes) for sid, nodes in sorted(moves.items()) if sid in asked}

    def _new_nodes(self, sid: str, leaving: Collection[str]) -> set[str]:
        """Return the nodes to which HA may move the guest once these others no longer bar it from theirs."""
        gone = {each: replace(self.services[each], started=False) for each in self.apart(sid) if each in leaving}
        vacated = replace(self, services={**self.services, **gone}) if gone else self
        return vacated.goals(sid) - {self.services[sid].node}

    def goals(self, sid: str) -> set[str]:
        """Return the destinations of the guest and of those kept together with it, since all follow the first."""
        return {node for each in (sid, *self.together(sid)) for node in self.destinations(each)}

    def _occupied(self, sids: Iterable[str]) -> Counter[str]:
        """Count the started guests among these on each node."""
        return Counter(self.services[sid].node for sid in sids if self.services[sid].started)

    def flaw(self, name: str) -> str | None:
        """Return why Proxmox would call the rule invalid, or None. Proxmox's own answer gives no cause."""
        rule = self.rules[name]
        if rule.disabled:
            return None
        whole = replace(self, rules={key: replace(each, broken=False) for key, each in self.rules.items()})
        return next((text for names, text in whole._flaws(rule) if name in names), None)

    def _flaws(self, rule: Rule) -> Iterable[tuple[Collection[str], str]]:
        """Yield each conflict near the rule, as the names of the rules that it invalidates and a sentence."""
        if rule.kind == NODES and len(both := [each.name for each in self._touching([NODES], rule.members)]) > 1:
            yield both, f"a guest can be in one node rule only, and {listed(both)} would share one"
        for pair in self._touching([TOGETHER, APART], self._linked([TOGETHER], rule.members)):
            pins = self._touching([NODES], pair.members)
            names = [pair.name, *(pin.name for pin in pins)]
            if len(pair.members) < 2:
                yield [pair.name], f"{pair.name} would have fewer than two members"
            if any(len(set(pin.nodes.values())) > 1 for pin in pins):
                yield names, f"the members of {pair.name} cannot have nodes of several priorities"
            yield from self._apart_flaws(pair, pins) if pair.kind == APART else self._together_flaws(pair)

    def _apart_flaws(self, rule: Rule, pins: list[Rule]) -> Iterable[tuple[Collection[str], str]]:
        if len(rule.members) > len(self.nodes):
            yield [rule.name], f"{rule.name} would keep {len(rule.members)} guests apart on {len(self.nodes)} nodes"
        pinned = {sid for pin in pins for sid in pin.members} & rule.members
        room = {node for pin in pins for node in pin.nodes}
        if len(pinned) > len(room):
            names = [rule.name, *(pin.name for pin in pins)]
            yield names, f"{rule.name} would keep {listed(sorted(pinned))} apart on only {listed(sorted(room))}"
        for sid in sorted(rule.members):
            bundle = self._linked([TOGETHER], [sid])
            if len(conflicting := bundle & rule.members) > 1:
                names = [rule.name, *(each.name for each in self._touching([TOGETHER], bundle))]
                yield names, f"{listed(names)} would keep {listed(sorted(conflicting))} both together and apart"

    def _together_flaws(self, rule: Rule) -> Iterable[tuple[Collection[str], str]]:
        pins = [pin.name for pin in self._touching([NODES], self._linked([TOGETHER], rule.members))]
        if len(pins) > 1:
            yield [rule.name, *pins], f"the members of {rule.name} would be in different node rules, {listed(pins)}"
