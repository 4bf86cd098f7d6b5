"""Finds what still names a set, an alias or a security group. Proxmox would delete it, and skip those rules."""

from __future__ import annotations

import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache
from typing import Any, Callable

from ..._guest.cluster import Cluster, real_path
from ..._guest.shared.firewall.addresses import ALIAS, DATACENTER, GUEST, IPSET, SDN, Reference, reference
from ..._guest.shared.firewall.parts import ALIASES, COMMENTS, GROUP, PREFIX, RULES, SET, as_part, set_part
from ..._guest.shared.firewall.rules import SIDES, Rule, show_rule
from ..._model.errors import Refusal, Refusals, some
from ..draft import ClusterDraft
from .nodes import rules_of
from .parts import ClusterParts
from .spec import Specs

SECURITY_GROUP = "group"  # as the kind of a Reference
KEYS = {SECURITY_GROUP: "groups", IPSET: "ipsets", ALIAS: "aliases"}  # in a declaration, in the order of deletion
_Use = tuple[Reference, str]  # of one of the cluster's, and by what


def refuse_used(draft: ClusterDraft, specs: Specs, leaving: Collection[Reference]) -> None:
    """Raise one Refusal for the groups, sets and aliases in `leaving` that will still be used after the plan."""
    with_sets = any(each.kind == ALIAS for each in leaving)
    outside = draft.related(
        "users of the firewall",
        lambda _: [*_of_nodes(draft.cluster), *_of_guests(draft, with_sets)],
    )
    users: dict[Reference, list[str]] = {each: [] for each in leaving}
    for used, user in (*_of_cluster(ClusterParts(draft), specs, users), *outside):
        users.get(used, []).append(user)
    with Refusals() as refusals:
        refusals.reasons += [
            f"firewall.{KEYS[each.kind]}.{each.name}: is still used by {some(found)}, which Proxmox would then "
            "silently skip. Keep it, or take it out there first."
            for each, found in users.items()
            if found
        ]


def _in_rules(rules: Iterable[Rule], owner: str) -> Iterator[_Use]:
    for rule in rules:
        group = Reference(SECURITY_GROUP, rule["action"].lower()) if rule["type"] == "group" else None
        for named in filter(None, (group, *(reference(rule.get(side)) for side in SIDES))):
            yield named, f"the rule '{show_rule(rule)}' of {owner}"


def _in_set(entries: Iterable[Mapping[str, str]] | None, owner: str) -> Iterator[_Use]:
    for named in filter(None, (reference(entry["cidr"]) for entry in entries or ())):
        yield named, owner


def _unscoped(uses: Iterable[_Use]) -> Iterator[_Use]:
    return ((Reference(named.kind, named.name), user) for named, user in uses if named.scope != SDN)


def _of_cluster(parts: ClusterParts, specs: Specs, leaving: Collection[Reference]) -> Iterator[_Use]:
    """Yield the uses in the cluster's own firewall. A declared list counts in place of the present one."""
    kinds = {each.kind for each in leaving}
    yield from _unscoped(_in_rules(specs["rules"].rules if "rules" in specs else parts.rules, "the cluster"))
    for name in parts.names(GROUP) if kinds != {SECURITY_GROUP} else ():
        if Reference(SECURITY_GROUP, name) not in leaving:
            group = specs.get(f"groups.{name}")
            rules = group.rules.rules if group and group.rules else parts.rules_in(GROUP + name)
            yield from _unscoped(_in_rules(rules, f"the group {name}"))
    for name in parts.names(SET) if ALIAS in kinds else ():
        if Reference(IPSET, name) not in leaving:
            ipset = specs.get(f"ipsets.{name}")
            yield from _unscoped(_in_set(ipset.entries if ipset else parts.ipset(name), f"the set {name}"))


def _of_nodes(cluster: Cluster) -> Iterator[_Use]:
    """Yield the uses in the rules of nodes and vnets. Raise Refusal if a node is offline."""
    for node, is_online in sorted(cluster.nodes().items()):
        if not is_online:
            raise Refusal(
                f"firewall: node {node} is offline, so its rules cannot be read, and may use what is declared absent. "
                "Bring it back, and run again."
            )
        yield from _unscoped(_in_rules(rules_of(cluster, node), f"node {node}"))
    for vnet in (row["vnet"] for row in cluster.listing("cluster/sdn/vnets") or ()):
        rows = cluster.client.get_if_visible(f"cluster/sdn/vnets/{vnet}/firewall/rules")
        yield from _unscoped(_in_rules(as_part(RULES, rows)["items"], f"the vnet {vnet}"))


def _of_guests(draft: ClusterDraft, with_sets: bool) -> Iterator[_Use]:
    """Yield the uses of each guest as the run's plans leave it."""
    cluster, guests = draft.cluster, draft.guests
    if not cluster.sees_all_guests():
        raise Refusal(
            "firewall: this login cannot see every guest, and one may use what is declared absent. "
            "Grant it VM.Audit on /vms."
        )
    planned = {guest.vmid for guest in guests.predicted} | guests.destroyed
    rows = cluster.listings.resources(time.monotonic() if cluster.has_written else None)
    for row in (row for row in rows if row.vmid not in planned):
        items = _reader(cluster, f"nodes/{row.node}/{row.type}/{row.vmid}", {})
        yield from _of_guest(items, {}, f"guest {row.vmid}", with_sets)
    for guest in guests.predicted:
        path = real_path(guest) if guest.exists or guest.source else None
        items = _reader(cluster, path, guest.related)
        yield from _of_guest(items, guest.related, f"guest {guest.vmid or guest.name}", with_sets)


def _reader(cluster: Cluster, path: str | None, predicted: Mapping[str, Any]) -> Callable[[str], Any]:
    """Return a function that gives the items of a part of a guest's firewall."""

    @cache
    def items(part: str) -> Any:
        if PREFIX + part in predicted:
            return predicted[PREFIX + part]["items"]
        return as_part(part, cluster.client.get(f"{path}/firewall/{part}") if path else None)["items"]

    return items


def _of_guest(items: Callable[[str], Any], predicted: Iterable[str], owner: str, with_sets: bool) -> Iterator[_Use]:
    """Yield a guest's uses of the cluster's objects. A name without a scope means its own, if it has one."""

    def sets() -> set[str]:
        written = {name.removeprefix(PREFIX + SET) for name in predicted if name.startswith(PREFIX + SET)}
        return {*items(COMMENTS), *written} - {name for name in written if items(set_part(name)) is None}

    uses = list(_in_rules(items(RULES), owner))
    for name in sorted(sets()) if with_sets else ():
        uses += _in_set(items(set_part(name)), f"the set {name} of {owner}")
    for named, user in uses:
        may_be_own = named.kind != SECURITY_GROUP and named.scope != DATACENTER
        is_own = may_be_own and named.name in (items(ALIASES) if named.kind == ALIAS else sets())
        if not is_own and named.scope not in (GUEST, SDN):
            yield Reference(named.kind, named.name), user
