"""Turns one list of rules into another, so that between any two writes a packet fares as under one of the two.

The first rule that matches decides. While the list holds all old rules and the first few new ones, each kind in its
order, that is the packet's first match among the old or among the new. So new rules come alive from the top down.
Once all are there the policies change, and then, by the same reasoning, old rules go from the bottom up.
A rule that changes its place is a new and an old one. A disabled rule can be added and moved freely.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import Any

from .operations import AddRule, DeleteRule, EditRule, MoveRule, RuleWrite
from .parts import RULES, Parts
from .rules import Rule, effect, is_live, meaning

_Traits = tuple[tuple[Hashable, bool, Hashable], ...]


def _traits(rules: Sequence[Rule]) -> _Traits:
    return tuple((effect(rule), is_live(rule), meaning(rule)) for rule in rules)


@lru_cache(maxsize=1024)  # a run plans again after each write, and so meets the same lists again
def _roles(olds: _Traits, news: _Traits) -> Sequence[int | None]:
    """For each old rule, the new one that it stays as: the heaviest common subsequence, which no write lessens."""
    if olds == news:
        return range(len(olds))

    def weight(row: int, column: int) -> int:
        old, new = olds[row], news[column]
        return 0 if old[0] != new[0] else 2 + 2 * (old[1] and new[1]) + (old[2] == new[2])

    best = [[0] * (len(news) + 1) for _ in range(len(olds) + 1)]
    for row in reversed(range(len(olds))):
        for column in reversed(range(len(news))):
            paired = weight(row, column) + best[row + 1][column + 1]
            best[row][column] = max(paired, best[row + 1][column], best[row][column + 1])
    roles: list[int | None] = [None] * len(olds)
    row = column = 0
    while row < len(olds) and column < len(news):
        if weight(row, column) and best[row][column] == weight(row, column) + best[row + 1][column + 1]:
            roles[row], row, column = column, row + 1, column + 1
        elif best[row][column] == best[row + 1][column]:
            row += 1
        else:
            column += 1
    return roles


class RuleList:
    """Gives only the next write, from the list alone, so a run that is cut goes on just as its plan did."""

    def __init__(self, parts: Parts, wanted: Sequence[Rule]) -> None:
        self._held, self._found, self._wanted = parts.held(RULES), parts.rules, wanted
        self._roles = _roles(_traits(self._found), _traits(wanted))
        self._places = {role: position for position, role in enumerate(self._roles) if role is not None}
        self._extra = [position for position, role in enumerate(self._roles) if role is None]

    def addition(self, may_replace: bool) -> RuleWrite | None:
        """`may_replace` lets one write add the last new rule and drop the last old one, if the policies are right."""
        lacking = [index for index in range(len(self._wanted)) if self._lacks(index)]
        if not lacking:
            return None
        index, rule, gap = lacking[0], self._wanted[lacking[0]], self._gap(lacking[0])
        if index in self._places:
            return self._write(EditRule, rule, self._places[index])
        for position in self._extra:
            if not is_live(self._found[position]) and effect(self._found[position]) == effect(rule):
                return self._write(MoveRule, self._found[position], position, gap.start)
        last = self._last_unsettled()
        if may_replace and len(lacking) == 1 and last in gap:
            return self._write(EditRule, rule, last)
        # A rule that contradicts none above it may act from the top, which saves moving and enabling it.
        leading = self._wanted[: min(self._places, default=len(self._wanted))]
        if leading and all(_agree(leading[-1], above) for above in leading):
            return self._write(AddRule, leading[-1])
        return self._write(AddRule, {**rule, "enable": "0"} if index else rule)

    def removal(self) -> RuleWrite | None:
        """Once there is no addition. It also sets the comments of the rules that stay."""
        position = self._last_unsettled()
        if position is None:
            return None
        role = self._roles[position]
        if role is None:
            return self._write(DeleteRule, self._found[position], position)
        return self._write(EditRule, self._wanted[role], position)

    def _lacks(self, index: int) -> bool:
        position = self._places.get(index)
        return position is None or (is_live(self._wanted[index]) and not is_live(self._found[position]))

    def _gap(self, index: int) -> range:
        """The positions between the wanted rules above and below this one."""
        start = self._places[index - 1] + 1 if index else 0
        return range(start, min((at for at in self._places.values() if at >= start), default=len(self._found)))

    def _last_unsettled(self) -> int | None:
        edited = [at for role, at in self._places.items() if meaning(self._found[at]) != meaning(self._wanted[role])]
        return max([*self._extra, *edited], default=None)

    def _write(self, kind: type[RuleWrite], rule: Rule, *where: Any) -> RuleWrite:
        return kind(self._held, rule, list(map(effect, self._found)).count(effect(rule)), *where)


def _agree(one: Rule, other: Rule) -> bool:
    """Whether their order makes no difference to any packet. What a group does is not known."""
    if not (is_live(one) and is_live(other)):
        return True
    return "group" not in (one["type"], other["type"]) and (
        one["type"] != other["type"] or one["action"] == other["action"]
    )
