"""Rules that spell out a set or an alias, and do its work while it is changed.

Proxmox cannot change a set and the rules in one write. An old rule with the new set, or a new rule with the old set,
could let a packet through that neither declaration does.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from functools import cache, partial
from itertools import product
from typing import Any, Callable

from .addresses import ALIAS, LONGEST_LIST, Reference, check_addresses, reference, show_network
from .protocols import ICMP_VERSIONS, PROTOCOLS
from .rules import SIDES, Rule
from .sets import Sets

_COMMENT = "steady.proxmox: stands in while a set or alias changes"
_PER_RULE = {4: LONGEST_LIST // 19, 6: LONGEST_LIST // 44}  # networks of the longest spelling


class _Unknown(Exception):
    """Some of the addresses are not known, such as those of the cluster's aliases to a guest."""


def spelled_out(wanted: Sequence[Rule], changing: Collection[Reference], sets: Sets) -> list[Rule] | None:
    """Return rules that act as `wanted` will but name none of `changing`, or None if an address is not known."""
    lists, changing = cache(partial(_lists, sets)), set(changing)
    try:
        return [each for rule in wanted for each in _stand_ins(rule, changing, sets, lists)]
    except _Unknown:
        return None


def _stand_ins(
    rule: Rule, changing: Collection[Reference], sets: Sets, lists: Callable[[str, int], list[str]]
) -> Iterator[Rule]:
    """Yield the rules that do one rule's work with plain addresses, or the rule itself if it needs none."""
    sides = [side for side in SIDES if not sets.dependencies(rule.get(side)).isdisjoint(changing)]
    if not sides:
        yield rule
        return
    proto = rule.get("proto", "")
    fixed = {_version(rule[side], sets) for side in SIDES if side in rule and side not in sides}
    fixed |= {ICMP_VERSIONS.get(PROTOCOLS.get(proto, proto))}
    for version in (version for version in (4, 6) if fixed <= {None, version}):
        for texts in product(*(lists(rule[side], version) for side in sides)):
            yield {**rule, **dict(zip(sides, texts)), "comment": _COMMENT}


def _network(cidr: str, sets: Sets) -> Any:
    net = sets.final_network(cidr)
    if net is None:
        raise _Unknown
    return net


def _version(text: str, sets: Sets) -> int | None:
    named = reference(text)
    if named is None:
        return check_addresses(text)
    return int(_network(text, sets).version) if named.kind == ALIAS else None


def _lists(sets: Sets, text: str, version: int) -> list[str]:
    """Return the final networks of a set or alias in one IP version, as lists that each fit into a rule."""
    named = reference(text)
    entries = [{"cidr": text}] if named is None or named.kind == ALIAS else sets.final_members(named.name)
    if entries is None:
        raise _Unknown
    pairs = [(_network(entry["cidr"], sets), "nomatch" in entry) for entry in entries]
    held: set[Any] = set()
    lengths: set[int] = set()  # of the prefixes in `held`, at which alone a network can have a wider one there
    for net, nomatch in sorted(
        (pair for pair in pairs if pair[0].version == version), key=lambda pair: pair[0].prefixlen
    ):
        wider = held & {net.supernet(new_prefix=length) for length in lengths if length <= net.prefixlen}
        if nomatch:
            pieces = [piece for each in wider for piece in each.address_exclude(net)]
            held -= wider
        else:
            pieces = [] if wider else [net]
        held.update(pieces)
        lengths.update(piece.prefixlen for piece in pieces)
    shown, most = [show_network(net) for net in sorted(held)], _PER_RULE[version]
    return [",".join(shown[start : start + most]) for start in range(0, len(shown), most)]
