"""Where HA lets a guest run: the conflicts among rules, and the choice of a node."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Any

from .cluster import Cluster
from .guest import Guest
from .ha_resource import Resource
from .schema.fields import split_list

Rules = dict[str, dict[str, Any]]
MULTIPLE = "with multiple priorities"


def priorities(nodes: str) -> dict[str, int]:
    return {name: int(rank or 0) for name, _, rank in (item.partition(":") for item in split_list(nodes))}


def is_in_service(cluster: Cluster, node: str) -> bool:
    """Return whether the manager calls the node online, which one in maintenance is not (HA/NodeStatus.pm)."""
    return node in cluster.nodes and cluster.nodes[node].reachable and not cluster.nodes[node].in_maintenance


def members(rule: dict[str, Any]) -> set[str]:
    return set(split_list(rule["resources"]))


def _of_kind(rules: Rules, kind: str) -> dict[str, set[str]]:
    """`kind` is node, positive or negative."""
    return {
        name: members(rule)
        for name, rule in rules.items()
        if not rule.get("disable") and kind == ("node" if rule["type"] == "node-affinity" else rule["affinity"])
    }


def _flocks(rules: Rules) -> list[set[str]]:
    """Positive rules that share a member act as one."""
    flocks: list[set[str]] = []
    for sids in _of_kind(rules, "positive").values():
        flocks = [*(flock for flock in flocks if not flock & sids), sids.union(*(f for f in flocks if f & sids))]
    return flocks


def _conflicts(rules: Rules, node_count: int) -> Iterator[tuple[list[str], str]]:
    """HA/Rules.pm and HA/Rules/*.pm: the `check_*` subs."""
    pinned, together, apart = (_of_kind(rules, kind) for kind in ("node", "positive", "negative"))

    def touching(some: dict[str, set[str]], sids: set[str]) -> list[str]:
        return [name for name, others in some.items() if others & sids]

    for sid in sorted(set().union(*pinned.values())):
        if len(names := touching(pinned, {sid})) > 1:
            yield names, f"resource '{sid}' is already used in another node affinity rule"
    for name, sids in {**together, **apart}.items():
        paired = touching(pinned, sids)
        nodes = [priorities(rules[other]["nodes"]) for other in paired]
        if len(sids) < 2:
            yield [name], "rule is ineffective as there are less than two resources"
        if any(len(set(ranks.values())) > 1 for ranks in nodes):
            yield [name], "resources are in node affinity rules " + MULTIPLE
            yield paired, "resources are in a resource affinity rule and cannot be in a node affinity rule " + MULTIPLE
        if name in apart and len(sids) > node_count:
            yield [name], "rule defines more resources than available nodes"
        if name in apart and len(set().union(*nodes)) < len(sids & set().union(*pinned.values())):
            yield [name, *paired], "two or more resources are restricted to less nodes than available to the resources"
    for flock in _flocks(rules):
        for name in (name for name, sids in apart.items() if len(sids & flock) > 1):
            yield [name], "rule shares two or more resources with a positive resource affinity rule"
            yield touching(together, flock), "rule shares two or more resources with a negative resource affinity rule"
        if len(paired := touching(pinned, flock)) > 1:
            yield [*touching(together, flock), *paired], "resources are in multiple node affinity rules"


def rule_errors(rules: Rules, node_count: int) -> dict[str, list[str]]:
    errors: dict[str, list[str]] = {}
    for names, text in _conflicts(rules, node_count):
        for name in names:
            errors.setdefault(name, []).append(text)
    return errors


class Placement:
    """What the rules without errors, or on 8 its group, mean for one guest."""

    def __init__(self, cluster: Cluster, guest: Guest) -> None:
        assert guest.ha
        self.cluster, self.guest, self.resource = cluster, guest, guest.ha
        broken, sid = rule_errors(cluster.ha_rules, len(cluster.nodes)), guest.ha.sid
        rules = {name: rule for name, rule in cluster.ha_rules.items() if name not in broken}
        flock = next((flock for flock in _flocks(rules) if sid in flock), {sid})
        foes = set().union(*(sids for sids in _of_kind(rules, "negative").values() if sids & flock)) - flock
        self.together = self._guests(flock - {sid})
        self.apart = self._guests(foes.union(*(other for other in _flocks(rules) if other & foes)))
        own = next((rules[name] for name, sids in _of_kind(rules, "node").items() if sids & flock), {})
        self.rule = own or cluster.ha_groups.get(guest.ha.settings.get("group", ""), {})

    def _guests(self, sids: set[str]) -> list[Guest]:
        found = (self.cluster.ha_guest(sid) for sid in sorted(sids))
        return [guest for guest in found if guest and guest.ha and guest.ha.state]

    def blockers(self, node: str) -> list[dict[str, str]]:
        """HA/Config.pm: get_resource_motion_info."""
        return [{"sid": other.sid, "cause": "resource-affinity"} for other in self.apart if other.node == node]

    def least_loaded(self) -> str | None:
        """Return another node that the rules like as much, if it has fewer of the other resources than this one."""
        load = _occupied([guest for guest in self.cluster.guests.values() if guest is not self.guest])
        best = self.choose(stay=False)
        return best if best and load[best] < load[self.guest.node] else None

    def choose(self, stay: bool = True) -> str | None:
        """HA/Manager.pm: select_service_node, with the basic scheduler."""
        cluster, rule, here = self.cluster, self.rule, self.guest.node
        ranks = priorities(rule.get("nodes", ""))
        if rule.get("affinity") == "negative":  # nodes to avoid (pve-manager: ha/rules/NodeAffinityRuleEdit.js)
            ranks = {name: 0 for name in cluster.nodes if name not in ranks}
        if not (rule.get("strict") or rule.get("restricted")):
            ranks = {**dict.fromkeys(cluster.nodes, -1), **ranks}
        ranks = {name: rank for name, rank in ranks.items() if is_in_service(cluster, name)}
        friends, foes = _occupied(self.together), _occupied(self.apart)
        fails_back = self.resource.settings.get("failback", 1) and not rule.get("nofailback")
        if stay and not fails_back and here in ranks and (here in friends or not friends) and here not in foes:
            return here
        best = [name for name in sorted(ranks) if ranks[name] == max(ranks.values()) and name not in foes]
        best = [name for name in best if stay or name not in self.resource.failed_nodes]
        if with_friends := [name for name in best if name in friends]:
            return max(with_friends, key=lambda name: friends[name])
        if stay and here in best:
            return here
        load = _occupied(list(cluster.guests.values()))
        return min(best, key=lambda name: load[name], default=None)


def _occupied(guests: list[Guest]) -> Counter[str]:
    """A stopped guest occupies no node, and a moving one its target."""
    active = [(guest, guest.ha) for guest in guests if guest.ha and guest.ha.state not in (None, "stopped")]
    return Counter(_target(ha) or guest.node for guest, ha in active)


def _target(resource: Resource) -> str | None:
    """Return the node that a resource moves to, if any.

    A waiting command counts, since the real manager obeys those of all partners in one round (HA/Manager.pm: manage).
    """
    waiting = resource.command if resource.state == "started" else None
    verb, node = waiting or (resource.state, resource.argument)
    return node if verb in ("migrate", "relocate") else None
