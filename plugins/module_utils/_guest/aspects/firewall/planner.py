"""Plans a firewall's writes, in an order that never lets a packet fare otherwise than before or afterwards."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Callable

from ...._model.errors import Refusals
from ...draft import Draft
from ...operation import GuestCreation
from .addresses import ALIAS, Reference
from .checks import Checks
from .lists import RuleWrite, RuleWrites
from .operations import SetOptions
from .parts import RULES, SWITCHES, Parts, all_parts, known_lines
from .rule_list import RuleList
from .rules import SIDES, Rule, effect, is_live, meaning
from .sets import Sets
from .spec import OPTIONS, Firewall
from .stand_ins import spelled_out

INHERITED = "inherited"  # the lines of its source's firewall that a clone keeps
_POLICIES = ("policy_in", "policy_out")


def plan_firewall(draft: Draft) -> None:
    spec = draft.declaration.given(Firewall)
    if spec is None:
        return
    parts = Parts(draft)
    has_source = draft.guest.source or draft.cluster.expected_source
    is_cloned = has_source and any(isinstance(step.operation, GuestCreation) for step in draft.steps)
    for part in all_parts(draft.cluster, draft.guest) if is_cloned else ():
        parts.held(part)
    inherited = known_lines(draft.guest) if is_cloned else {}
    _Planner(parts, spec).plan()
    if inherited:
        final, related = known_lines(draft.guest), draft.guest.related
        draft.related(INHERITED, lambda _: {key: text for key, text in inherited.items() if final.get(key) == text})
        draft.learn(related=related)  # only the plan's first state keeps it, so it is in the diff but in no write's


class _Planner:
    def __init__(self, parts: Parts, spec: Firewall) -> None:
        self._parts, self._spec = parts, spec
        self._sets = Sets(parts, spec)

    def plan(self) -> None:
        with Refusals() as refusals:
            checks = Checks(self._parts, self._sets, self._spec, refusals)
            rules = checks.rules()
            checks.sets()
        if self._spec.options.get("enable", "1") != "1" and self._parts.is_enabled:
            self._set_options(["enable"])
        while self._advance(rules):
            pass
        self._sets.describe()
        if self._sets.leaving():
            self._set_options([key for key in OPTIONS if key != "enable"])
            self._sets.remove()
        self._set_options(OPTIONS)

    def _advance(self, rules: Sequence[Rule] | None) -> bool:
        """Plans the next piece of work on the sets, aliases and rules. False if there is none."""
        sets = self._sets
        changing = sets.changing()
        if not changing:
            return rules is not None and self._write_towards(rules)
        used = {side: self._used(side) for side in SIDES}
        busy = [own for own in changing if any(own in each for each in used.values())]
        idle = [own for own in changing if own not in busy and not self._waits(own, busy)]
        # One set can change under rules that stay: a packet then depends on it for one address only.
        is_simple = len(busy) == 1 and (busy[0].kind == ALIAS or not all(busy[0] in each for each in used.values()))
        if not idle and rules is not None and not (is_simple and self._acts_as(rules)):
            stand_ins = spelled_out(rules, changing, sets)
            if stand_ins is not None and self._write_towards(stand_ins, partial(self._until_news, rules, busy)):
                return True
        sets.write(idle or changing, in_use=not idle)
        return True

    def _until_news(
        self, rules: Sequence[Rule], busy: Collection[Reference], writes: Iterable[RuleWrite]
    ) -> Iterator[RuleWrite]:
        """Yield the writes up to one after which `_advance` may decide otherwise, as a resumed run then would.

        That is one which leaves a set unused, or as many live rules as are declared.
        """
        found = [rule for rule in self._parts.rules if is_live(rule)]
        users = Counter(own for rule in found for own in self._behind(rule))
        surplus = len(found) - sum(map(is_live, rules))
        for write in writes:
            yield write
            gone, come = ([rule for rule in each if is_live(rule)] for each in write.exchange)
            users.subtract(own for rule in gone for own in self._behind(rule))
            surplus += len(come) - len(gone)
            if (surplus == 0 and len(come) != len(gone)) or not all(users[own] for own in busy):
                return

    def _behind(self, rule: Rule) -> set[Reference]:
        return {own for side in SIDES for own in self._sets.behind(rule.get(side))}

    def _waits(self, own: Reference, busy: Collection[Reference]) -> bool:
        """A set cannot take an alias that is yet to be made."""
        needed = self._sets.behind(f"+{own.name}") if own.kind != ALIAS else set()
        return any(alias in busy and not self._parts.has(alias) for alias in needed)

    def _used(self, side: str) -> set[Reference]:
        return {own for rule in self._parts.rules if is_live(rule) for own in self._sets.behind(rule.get(side))}

    def _acts_as(self, rules: Sequence[Rule]) -> bool:
        now, then = ([effect(rule) for rule in each if is_live(rule)] for each in (self._parts.rules, rules))
        return now == then and not self._due(_POLICIES)

    def _write_towards(
        self, rules: Sequence[Rule], limit: Callable[[Iterable[RuleWrite]], Iterable[RuleWrite]] = iter
    ) -> bool:
        """Plan the next series of writes, or the policies between two. Return False if the list is as `rules`."""
        parts = self._parts
        if list(map(meaning, parts.rules)) == list(map(meaning, rules)):
            return False
        rule_list, policies_wait = RuleList(parts.rules, rules), bool(self._due(_POLICIES))
        writes = rule_list.additions(may_replace=not policies_wait, is_enabled=parts.is_enabled)
        series = tuple(limit(writes if policies_wait else chain(writes, rule_list.removals())))
        if series:
            parts.draft.add(RuleWrites(series, parts.digest(RULES)))
        else:
            self._set_options(_POLICIES)
        return True

    def _due(self, keys: Collection[str]) -> dict[str, str | None]:
        wanted = self._spec.options
        return {key: text for key, text in wanted.items() if key in keys and self._parts.options.get(key) != text}

    def _set_options(self, keys: Collection[str]) -> None:
        due = self._due(keys)
        if due:
            self._parts.draft.add(SetOptions(self._parts.digest(SWITCHES), due))
