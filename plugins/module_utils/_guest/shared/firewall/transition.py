"""Plans a firewall's writes, in an order that never lets a packet fare otherwise than before or afterwards."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import Callable

from .addresses import ALIAS, Reference
from .lists import RuleWrite, RuleWrites
from .operations import SetOptions
from .parts import RULES, SWITCHES, Parts
from .rule_list import RuleList
from .rules import SIDES, Rule, effect, is_live, meaning
from .sets import Sets
from .spec import Contents
from .stand_ins import spelled_out

_POLICIES = ("policy_in", "policy_out", "policy_forward")


class Transition:
    """The planner that takes a firewall to `spec` and to the checked `lists` of rules, written in the given order."""

    def __init__(self, parts: Parts, spec: Contents, lists: Mapping[str, Sequence[Rule]]) -> None:
        self._parts, self._spec, self._lists = parts, spec, lists
        self._sets = Sets(parts, spec)

    def plan(self) -> None:
        """Add the writes to the draft of the parts."""
        options = self._spec.options
        if options.get("enable", "1") != "1" and self._parts.is_enabled:
            self._set_options(["enable"])
        while self._advance():
            pass
        for part, rules in self._lists.items():
            while self._write_towards(part, rules):
                pass
        self._sets.describe()
        if self._sets.leaving():
            self._set_options([key for key in options if key != "enable"])
            self._sets.remove()
        self._set_options(options)

    def _advance(self) -> bool:
        """Plan the next writes to sets, aliases or stand-in rules. Return False if none are left."""
        sets = self._sets
        changing = sets.changing()
        if not changing:
            return False
        found = [rule for part in {RULES, *self._lists} for rule in self._live(part)]
        used = {side: {own for rule in found for own in sets.dependencies(rule.get(side))} for side in SIDES}
        used_now = [own for own in changing if any(own in each for each in used.values())]
        unused = [own for own in changing if own not in used_now and not self._waits_for_alias(own, used_now)]
        # One set can change under rules that stay: a packet then depends on it for one address only.
        is_simple = len(used_now) == 1 and (
            used_now[0].kind == ALIAS or not all(used_now[0] in each for each in used.values())
        )
        if not unused and not (is_simple and all(self._stays(part, used_now[0]) for part in self._lists)):
            for part, rules in self._lists.items():
                stand_ins = spelled_out(rules, changing, sets)
                if stand_ins is not None and self._write_towards(
                    part, stand_ins, partial(self._until_next_decision, part, used_now)
                ):
                    return True
        sets.write(unused or changing, in_use=not unused)
        return True

    def _until_next_decision(
        self, part: str, used_now: Collection[Reference], writes: Iterable[RuleWrite]
    ) -> Iterator[RuleWrite]:
        """Yield the writes up to one after which `_advance` may decide otherwise, as a resumed run then would.

        That is one which leaves a set unused, or as many live rules as are declared.
        """
        found = self._live(part)
        users = Counter(own for rule in found for own in self._dependencies(rule))
        used = [own for own in used_now if users[own]]
        surplus = len(found) - sum(map(is_live, self._lists[part]))
        for write in writes:
            yield write
            removed, added = ([rule for rule in each if is_live(rule)] for each in write.exchange)
            users.subtract(own for rule in removed for own in self._dependencies(rule))
            surplus += len(added) - len(removed)
            if (surplus == 0 and len(added) != len(removed)) or not all(users[own] for own in used):
                return

    def _live(self, part: str) -> list[Rule]:
        return [rule for rule in self._parts.rules_in(part) if is_live(rule)]

    def _dependencies(self, rule: Rule) -> set[Reference]:
        return {own for side in SIDES for own in self._sets.dependencies(rule.get(side))}

    def _waits_for_alias(self, own: Reference, used_now: Collection[Reference]) -> bool:
        """Return whether a set must wait for an alias that is yet to be created."""
        needed = self._sets.dependencies(f"+{own.name}") if own.kind != ALIAS else set()
        return any(alias in used_now and not self._parts.has(alias) for alias in needed)

    def _stays(self, part: str, own: Reference) -> bool:
        """Return whether a list acts as declared already, or has nothing to do with a set or alias."""
        now, then = self._live(part), [rule for rule in self._lists[part] if is_live(rule)]
        if not any(own in self._dependencies(rule) for rule in (*now, *then)):
            return True
        return list(map(effect, now)) == list(map(effect, then)) and not self._due(_POLICIES)

    def _write_towards(
        self, part: str, rules: Sequence[Rule], limit: Callable[[Iterable[RuleWrite]], Iterable[RuleWrite]] = iter
    ) -> bool:
        """Plan the next series of writes, or the policies between two. Return False if the list is as `rules`."""
        parts, found = self._parts, self._parts.rules_in(part)
        if list(map(meaning, found)) == list(map(meaning, rules)):
            return False
        rule_list, policies_wait = RuleList(part, found, rules), part == RULES and bool(self._due(_POLICIES))
        writes = rule_list.additions(may_replace=not policies_wait, is_enabled=parts.is_enabled)
        series = tuple(limit(writes if policies_wait else chain(writes, rule_list.removals())))
        if series:
            parts.draft.add(RuleWrites(series, parts.digest(part)))
        else:
            self._set_options(_POLICIES)
        return True

    def _due(self, keys: Collection[str]) -> dict[str, str | None]:
        """Return the declared options among `keys` that differ from the present ones."""
        wanted = self._spec.options
        return {key: text for key, text in wanted.items() if key in keys and self._parts.options.get(key) != text}

    def _set_options(self, keys: Collection[str]) -> None:
        due = self._due(keys)
        if due:
            self._parts.draft.add(SetOptions(self._parts.digest(SWITCHES), due))
