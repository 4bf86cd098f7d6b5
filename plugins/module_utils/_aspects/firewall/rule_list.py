"""Turns one list of rules into another, so that between any two writes a packet fares as under one of the two.

The first rule that matches decides. While the list holds all old rules and the first few new ones, each kind in its
order, that is the packet's first match among the old or among the new. So new rules come alive from the top down.
Once all are there the policies change, and then, by the same reasoning, old rules go from the bottom up.
A rule that changes its place is a new and an old one. A disabled rule can be added and moved freely.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .operations import AddRule, DeleteRule, EditRule, MoveRule, RuleWrite
from .parts import RULES, Parts
from .rules import Rule, effect, is_live, meaning


def roles_of(found: Sequence[Rule], wanted: Sequence[Rule]) -> list[int | None]:
    """For each rule found, the wanted one that it can stay as. The heaviest common subsequence, so writes are few."""
    olds, news = ([(effect(rule), is_live(rule), meaning(rule)) for rule in rules] for rules in (found, wanted))
    if olds == news:
        return list(range(len(found)))

    def weight(row: int, column: int) -> int:
        old, new = olds[row], news[column]
        return 0 if old[0] != new[0] else 2 + 2 * (old[1] and new[1]) + (old[2] == new[2])

    best = [[0] * (len(wanted) + 1) for _ in range(len(found) + 1)]
    for row in reversed(range(len(found))):
        for column in reversed(range(len(wanted))):
            paired = weight(row, column) + best[row + 1][column + 1]
            best[row][column] = max(paired, best[row + 1][column], best[row][column + 1])
    roles: list[int | None] = [None] * len(found)
    row = column = 0
    while row < len(found) and column < len(wanted):
        if weight(row, column) and best[row][column] == weight(row, column) + best[row + 1][column + 1]:
            roles[row], row, column = column, row + 1, column + 1
        elif best[row][column] == best[row + 1][column]:
            row += 1
        else:
            column += 1
    return roles


class RuleList:
    def __init__(self, parts: Parts, wanted: Sequence[Rule]) -> None:
        self._parts, self._wanted = parts, wanted
        self._roles = roles_of(parts.rules, wanted)

    def add_new(self, may_replace: bool) -> None:
        """`may_replace` lets one write add the last new rule and drop the last old one, if the policies are right."""
        self._add_leading()
        lacking = [index for index in range(len(self._wanted)) if self._lacks(index)]
        for index in lacking:
            if index not in self._roles and not (may_replace and index == lacking[-1] and self._replace(index)):
                self._place(index)
            self._complete(index)

    def drop_old(self) -> None:
        for position, role in reversed(list(enumerate(self._roles))):
            if role is None:
                self._write(DeleteRule, self._parts.rules[position], position)
                del self._roles[position]
            else:
                self._complete(role)

    def _lacks(self, index: int) -> bool:
        if index not in self._roles:
            return True
        return is_live(self._wanted[index]) and not is_live(self._parts.rules[self._roles.index(index)])

    def _add_leading(self) -> None:
        """Rules at the top that cannot contradict those above them take one write each, from the bottom up."""
        if any(role is None and not is_live(rule) for role, rule in zip(self._roles, self._parts.rules)):
            return  # a rule may be on its way to its place
        count = min((role for role in self._roles if role is not None), default=len(self._wanted))
        leading = self._wanted[:count]
        replaces = count == 1 and self._roles[:1] == [None]
        if not replaces and all(_agree(rule, above) for index, rule in enumerate(leading) for above in leading[:index]):
            for index in reversed(range(count)):
                self._write(AddRule, leading[index])
                self._roles.insert(0, index)

    def _gap(self, index: int) -> range:
        """The positions between the wanted rules above and below this one."""
        start = self._roles.index(index - 1) + 1 if index else 0
        later = (position for position in range(start, len(self._roles)) if self._roles[position] is not None)
        return range(start, next(later, len(self._roles)))

    def _replace(self, index: int) -> bool:
        pairs = enumerate(zip(self._roles, self._parts.rules))
        old = [at for at, (role, rule) in pairs if role is None or (is_live(rule) and not is_live(self._wanted[role]))]
        if not old or old[-1] not in self._gap(index) or self._spare(index) is not None:
            return False
        self._roles[old[-1]] = index
        return True

    def _spare(self, index: int) -> int | None:
        wanted = effect(self._wanted[index])
        pairs = enumerate(zip(self._roles, self._parts.rules))
        return next(
            (at for at, (role, rule) in pairs if role is None and not is_live(rule) and effect(rule) == wanted), None
        )

    def _place(self, index: int) -> None:
        position = self._spare(index)
        if position is None:
            self._write(AddRule, {**self._wanted[index], "enable": "0"} if index else self._wanted[index])
            self._roles.insert(0, None)
            position = 0
        before = self._gap(index).start
        if position not in self._gap(index):
            self._write(MoveRule, self._parts.rules[position], position, before)
            del self._roles[position]
            position = before - (before > position)
            self._roles.insert(position, None)
        self._roles[position] = index

    def _complete(self, index: int) -> None:
        position = self._roles.index(index)
        if meaning(self._parts.rules[position]) != meaning(self._wanted[index]):
            self._write(EditRule, self._wanted[index], position)

    def _write(self, kind: type[RuleWrite], rule: Rule, *where: Any) -> None:
        twins = [effect(each) for each in self._parts.rules].count(effect(rule))
        self._parts.draft.add(kind(self._parts.held(RULES), rule, twins, *where))


def _agree(one: Rule, other: Rule) -> bool:
    """Whether their order makes no difference to any packet. What a group does is not known."""
    if not (is_live(one) and is_live(other)):
        return True
    return "group" not in (one["type"], other["type"]) and (
        one["type"] != other["type"] or one["action"] == other["action"]
    )
