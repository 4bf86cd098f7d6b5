"""Finds the rules of a list that can stay where they are."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence

from .rules import Rule, effect, is_live, meaning

_Pair = tuple[int, int, int]  # a position among the found rules, one among the wanted, and the weight of pairing them


def roles(found: Sequence[Rule], wanted: Sequence[Rule]) -> dict[int, int]:
    """Return, by the position of each found rule that stays, the position of the wanted rule that it becomes.

    The pairs are the heaviest common subsequence. No planned write makes that lighter, so an interrupted run loses
    no work.
    """
    same = 0
    while same < min(len(found), len(wanted)) and meaning(found[same]) == meaning(wanted[same]):
        same += 1
    chains = _chains(found, wanted, same)
    kept = {position: position for position in range(same)}
    total, row, column = max(chains, default=0), same, same
    while total:
        pairs = [pair for pair in chains[total] if pair[0] >= row and pair[1] >= column]
        # Of equal choices, take the next wanted rule's first match, or else the lowest found rule.
        next_wanted = [pair for pair in pairs if pair[1] == column]
        row, column, weight = min(next_wanted) if next_wanted else min(pairs, key=lambda pair: (-pair[0], pair[1]))
        kept[row] = column
        total, row, column = total - weight, row + 1, column + 1
    return kept


def _chains(found: Sequence[Rule], wanted: Sequence[Rule], start: int) -> dict[int, list[_Pair]]:
    """Return the pairs of rules with one effect, by the weight of the heaviest subsequence that begins with them.

    Only such pairs are visited, and a Fenwick tree gives the heaviest that follows one in logarithmic time.
    """
    columns: dict[Hashable, list[int]] = defaultdict(list)
    for column in range(start, len(wanted)):
        columns[effect(wanted[column])].append(column)
    meanings = [meaning(rule) for rule in wanted]
    heaviest = [0] * (len(wanted) + 1)  # by distance from the end of `wanted`
    chains: dict[int, list[_Pair]] = defaultdict(list)
    for row in reversed(range(start, len(found))):
        old, meant = found[row], meaning(found[row])
        for column in columns.get(effect(old), ()):
            weight = 2 + 2 * (is_live(old) and is_live(wanted[column])) + (meant == meanings[column])
            total, node = weight, len(wanted) - column - 1
            while node:
                total, node = max(total, weight + heaviest[node]), node & (node - 1)
            chains[total].append((row, column, weight))
            node = len(wanted) - column
            while node <= len(wanted):
                heaviest[node], node = max(heaviest[node], total), node + (node & -node)
    return chains
