"""Turns one list of rules into another, so that between any two writes a packet fares as under one of the two.

The first rule that matches decides. While the list holds all old rules and the first few new ones, each kind in its
order, that is the packet's first match among the old or among the new. So new rules take effect from the top down.
Once all are there the policies change, and then, by the same reasoning, old rules go from the bottom up.
A rule that changes its place is a new and an old one. A disabled rule can be added and moved freely.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from .lists import AddRule, DeleteRule, EditRule, MoveRule, RuleWrite
from .matching import roles
from .rules import Rule, effect, is_live, meaning


@dataclass(eq=False)
class _Line:
    """A rule in the working copy of the list."""

    rule: Rule
    role: int | None  # the position of the wanted rule that it stays as


class RuleList:
    """A working copy of a list of rules, which yields the writes. Call `additions` before `removals`."""

    def __init__(self, part: str, found: Sequence[Rule], wanted: Sequence[Rule]) -> None:
        kept = roles(found, wanted)
        self._part, self._wanted = part, wanted
        self._lines = [_Line(rule, kept.get(position)) for position, rule in enumerate(found)]
        self._placed = {line.role: line for line in self._lines if line.role is not None}
        self._duplicates = Counter(map(effect, found))
        self._spare: dict[Hashable, list[_Line]] = defaultdict(list)  # disabled and not placed, so free to move
        for line in self._lines:
            if line.role is None and not is_live(line.rule):
                self._spare[effect(line.rule)].append(line)

    def additions(self, may_replace: bool, is_enabled: bool) -> Iterator[RuleWrite]:
        """Yield the writes that add and enable every wanted rule.

        `may_replace` lets one write add the last new rule and drop the last old one, if the policies are right.
        """
        lacking = sum(map(self._lacks, range(len(self._wanted))))
        # A rule that contradicts none above it may act from the top, which saves moving and enabling it.
        leading = min(self._placed, default=len(self._wanted))
        agreeing = _agreeing(self._wanted[:leading])
        start = 0  # the position below the wanted rules that are done
        for index, rule in enumerate(self._wanted):
            while self._lacks(index):
                target = index
                last = self._replaceable(start) if may_replace and lacking == 1 else None
                if index in self._placed:
                    yield self._edit(self._lines.index(self._placed[index], start), index)
                elif self._spare[effect(rule)]:
                    yield self._move(self._spare[effect(rule)].pop(0), start, index)
                    start = self._lines.index(self._placed[index], max(start - 1, 0))
                elif last is not None:
                    yield self._edit(last, index)
                elif index == 0:
                    leading -= 1
                    target = leading if agreeing[leading] or not is_enabled else 0
                    yield self._add(self._wanted[target], target)
                else:
                    yield self._add({**rule, "enable": "0"}, None)
                    start += 1
                lacking -= not self._lacks(target)
            start = self._lines.index(self._placed[index], start) + 1

    def removals(self) -> Iterator[RuleWrite]:
        """Yield the writes that follow the additions. They also set the comments of the rules that stay."""
        for position in reversed(range(len(self._lines))):
            line = self._lines[position]
            if line.role is None:
                yield self._write(DeleteRule, line.rule, position)
                self._duplicates[effect(line.rule)] -= 1
            elif not self._is_settled(line):
                yield self._edit(position, line.role)

    def _lacks(self, index: int) -> bool:
        """Return whether the wanted rule at that position is still missing, or still disabled."""
        line = self._placed.get(index)
        return line is None or (is_live(self._wanted[index]) and not is_live(line.rule))

    def _is_settled(self, line: _Line) -> bool:
        """Return whether a rule stays and needs no further edit."""
        return line.role is not None and meaning(line.rule) == meaning(self._wanted[line.role])

    def _replaceable(self, start: int) -> int | None:
        """Return the position of the lowest unsettled rule, if it goes and the next new one belongs there."""
        upwards = reversed(range(start, len(self._lines)))
        last = next((position for position in upwards if not self._is_settled(self._lines[position])), None)
        return last if last is not None and all(line.role is None for line in self._lines[start : last + 1]) else None

    def _add(self, rule: Rule, role: int | None) -> RuleWrite:
        write, line = self._write(AddRule, rule), _Line(rule, role)
        self._lines.insert(0, line)
        self._duplicates[effect(rule)] += 1
        if role is None:
            self._spare[effect(rule)].append(line)
        else:
            self._placed[role] = line
        return write

    def _move(self, line: _Line, before: int, role: int) -> RuleWrite:
        position = self._lines.index(line)
        write = self._write(MoveRule, line.rule, position, before, self._lines[before - 1].rule if before else None)
        self._lines.insert(before - (before > position), self._lines.pop(position))
        line.role, self._placed[role] = role, line
        return write

    def _edit(self, position: int, role: int) -> RuleWrite:
        line, rule = self._lines[position], self._wanted[role]
        write = self._write(EditRule, rule, position, line.rule)
        self._duplicates[effect(line.rule)] -= 1
        self._duplicates[effect(rule)] += 1
        line.rule, line.role, self._placed[role] = rule, role, line
        return write

    def _write(self, kind: type[RuleWrite], rule: Rule, *where: Any) -> RuleWrite:
        return kind("", self._part, rule, self._duplicates[effect(rule)], *where)


def _agreeing(rules: Sequence[Rule]) -> list[bool]:
    """Return for each rule whether it could swap places with all above it, and no packet would fare otherwise."""
    above: set[tuple[str, str]] = set()
    agreeing = []
    for rule in rules:
        kind = (rule["type"], rule["action"] if rule["type"] != "group" else "")
        if is_live(rule):
            above.add(kind)
        agreeing.append(not is_live(rule) or all(_agree(kind, other) for other in above))
    return agreeing


def _agree(one: tuple[str, str], other: tuple[str, str]) -> bool:
    """Compare two pairs of type and action. What a group does is not known."""
    return "group" not in (one[0], other[0]) and (one[0] != other[0] or one[1] == other[1])
