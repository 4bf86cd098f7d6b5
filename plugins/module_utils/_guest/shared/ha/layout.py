"""Which rules Proxmox accepts, and where they make its HA manager take a guest. A group of release 8 is a node rule."""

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
    return f"steady-{sid.replace(':', '-')}"


def is_own(name: str, sid: str) -> bool:
    match = OWN.fullmatch(name)
    return bool(match and match[1] == sid.replace(":", "-"))


def nodes_text(priorities: Mapping[str, int]) -> str:
    return ",".join(f"{node}:{rank}" if rank else node for node, rank in sorted(priorities.items()))


@dataclass(frozen=True)
class Rule:
    name: str
    kind: str
    members: frozenset[str]
    nodes: Mapping[str, int] = field(default_factory=dict)
    strict: bool = False
    nofailback: bool = False  # a group's; on 9 the resource says it
    disabled: bool = False
    broken: bool = False  # Proxmox lists it with errors, and passes over it
    digest: str = ""
    avoids: bool = False  # it is stored as the nodes to avoid, and `nodes` has all the others
    roster: Roster | None = None  # if the run declares it
    is_awaited: bool = False  # its first member creates it

    def with_members(self, members: frozenset[str]) -> Rule:
        """Return the rule as a write of these members leaves it.

        Proxmox takes a rule for several guests with a single member only if it is disabled. So one that the run
        declares is disabled while it has one member, and enabled by the second.
        """
        disabled = self.disabled
        if self.roster and self.kind != NODES and not self.roster.is_disabled:
            disabled = len(members) < 2 or (self.disabled and len(self.members) >= 2)
        return replace(self, members=members, disabled=disabled, broken=False)

    @property
    def vmids(self) -> list[int]:
        return [int(vmid) for vmid in (sid.partition(":")[2] for sid in self.members) if vmid.isdigit()]


@dataclass(frozen=True)
class Service:
    node: str
    started: bool
    failback: bool = True


@dataclass(frozen=True)
class Layout:
    rules: Mapping[str, Rule]
    services: Mapping[str, Service]  # those that HA manages, by sid
    nodes: Mapping[str, bool]  # whether HA may use each
    in_maintenance: frozenset[str] = frozenset()  # in maintenance, so HA takes started guests off them

    def placed(self, sids: Iterable[str], node: str) -> Layout:
        moved = {sid: replace(self.services[sid], node=node) for sid in sids}
        return replace(self, services={**self.services, **moved})

    @cached_property
    def _in_force(self) -> list[Rule]:
        return [rule for rule in self.rules.values() if not (rule.disabled or rule.broken)]

    def _touching(self, kinds: Collection[str], sids: Collection[str]) -> list[Rule]:
        return [rule for rule in self._in_force if rule.kind in kinds and not rule.members.isdisjoint(sids)]

    def _linked(self, kinds: Collection[str], sids: Iterable[str]) -> set[str]:
        linked = set(sids)
        while more := {sid for rule in self._touching(kinds, linked) for sid in rule.members} - linked:
            linked |= more
        return linked

    def together(self, sid: str) -> list[str]:
        """Its partners, and theirs."""
        return sorted(self._linked([TOGETHER], [sid]) & set(self.services) - {sid})

    def apart(self, sid: str) -> list[str]:
        bundle = self._linked([TOGETHER], [sid])
        others = {each for rule in self._touching([APART], bundle) for each in rule.members} - bundle
        return sorted(self._linked([TOGETHER], others) & set(self.services))

    def related(self, sid: str) -> set[str]:
        """Itself, and all whose place can depend on it."""
        return self._linked([TOGETHER, APART], [sid])

    def node_rule(self, sid: str) -> Rule | None:
        """Its own, or else that of a partner, which holds for both."""
        return next(iter(self._touching([NODES], [sid]) or self._touching([NODES], self.together(sid))), None)

    def causes(self, sid: str) -> str:
        rules = [self.node_rule(sid), *self._touching([TOGETHER, APART], [sid])]
        names = ["its own nodes" if is_own(rule.name, sid) else rule.name for rule in rules if rule]
        node = self.services[sid].node if sid in self.services else ""
        return f"the maintenance of {node}" if node in self.in_maintenance else listed(names)

    def ranks(self, sid: str) -> dict[str, int]:
        """Return the priority of each node that its rule allows, usable or not."""
        rule = self.node_rule(sid)
        ranks = {**({} if rule and rule.strict else dict.fromkeys(self.nodes, -1)), **(rule.nodes if rule else {})}
        return {node: rank for node, rank in ranks.items() if node in self.nodes}

    def best_nodes(self, sid: str) -> list[str]:
        """Return the usable nodes of the highest priority, but for those with a guest that it is kept apart from."""
        ranks = {node: rank for node, rank in self.ranks(sid).items() if self.nodes[node]}
        barred = self._occupied(self.apart(sid))
        return sorted(node for node, rank in ranks.items() if rank == max(ranks.values()) and node not in barred)

    def choices(self, sid: str) -> list[str]:
        """Return the nodes among which HA chooses for it. Of the best, that is the first with the most partners."""
        best, wanted = self.best_nodes(sid), self._occupied(self.together(sid))
        return [max(best, key=wanted.__getitem__)] if any(wanted[node] for node in best) else best

    def destinations(self, sid: str) -> list[str]:
        """The nodes to one of which HA takes it; none if it stays. The manager moves only what is started."""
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
        """The nodes that each may end up on. Partners that are kept together follow whichever goes first."""
        moves = {}
        for sid in sorted(each for each in sids if each in self.services and self.services[each].started):
            goals = self.goals(sid) - {self.services[sid].node}
            if goals:
                moves[sid] = sorted(goals)
        return moves

    def goals(self, sid: str) -> set[str]:
        return {node for each in (sid, *self.together(sid)) for node in self.destinations(each)}

    def _occupied(self, sids: Iterable[str]) -> Counter[str]:
        return Counter(self.services[sid].node for sid in sids if self.services[sid].started)

    def flaw(self, name: str) -> str | None:
        """Why Proxmox would call the rule invalid. Its own answer gives no cause."""
        rule = self.rules[name]
        if rule.disabled:
            return None
        whole = replace(self, rules={key: replace(each, broken=False) for key, each in self.rules.items()})
        return next((text for names, text in whole._flaws(rule) if name in names), None)

    def _flaws(self, rule: Rule) -> Iterable[tuple[Collection[str], str]]:
        """Those near the rule, each with the rules that it spoils."""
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
        pinned, room = {sid for pin in pins for sid in pin.members} & rule.members, {n for p in pins for n in p.nodes}
        if len(pinned) > len(room):
            names = [rule.name, *(pin.name for pin in pins)]
            yield names, f"{rule.name} would keep {listed(sorted(pinned))} apart on only {listed(sorted(room))}"
        for sid in sorted(rule.members):
            if len(conflicting := self._linked([TOGETHER], [sid]) & rule.members) > 1:
                names = [
                    rule.name,
                    *(each.name for each in self._touching([TOGETHER], self._linked([TOGETHER], [sid]))),
                ]
                yield names, f"{listed(names)} would keep {listed(sorted(conflicting))} both together and apart"

    def _together_flaws(self, rule: Rule) -> Iterable[tuple[Collection[str], str]]:
        pins = [pin.name for pin in self._touching([NODES], self._linked([TOGETHER], rule.members))]
        if len(pins) > 1:
            yield [rule.name, *pins], f"the members of {rule.name} would be in different node rules, {listed(pins)}"
