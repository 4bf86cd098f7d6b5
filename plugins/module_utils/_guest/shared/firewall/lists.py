"""The writes to a firewall's lists: its rules, its aliases, and the entries of a set. A plan has a series of each."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import quote

from ...._api.tasks import Request
from ...._model.changes import Change
from ...._model.trail import Trail
from ...cluster import Cluster
from ...operation import Effect
from ...series import Series
from .operations import FirewallWrite, patch
from .parts import (
    ALIASES,
    GROUP,
    RULES,
    FirewallDraft,
    Owner,
    entry_in,
    holding,
    items_in,
    rule_in,
    rules_key,
    set_key,
    set_part,
    show_entry,
)
from .rules import Rule, meaning, show_rule
from .spec import Entry, member


@dataclass(frozen=True)
class ItemWrite(FirewallWrite):
    """A write to one item of a list. It is planned without a digest, as each write changes that."""

    def current_digest(self, cluster: Cluster, owner: Owner) -> str | None:
        """Return the list's digest, "" if the write takes none, or None if the item is not as planned."""
        raise NotImplementedError

    def _read(self, cluster: Cluster, owner: Owner, tail: str) -> Any:
        return cluster.client.get_if_visible(f"{owner.path}/firewall/{self.part}{tail}")


@dataclass(frozen=True)
class ListWrites(Series):
    """A series of writes to one list, which a plan shows as one step."""

    passes_locks = FirewallWrite.passes_locks

    writes: Sequence[Any]  # of one list
    digest: str = field(compare=False)  # of that list, as it was read for the plan

    @property
    def part(self) -> str:
        """Return the name of the list."""
        return str(self.writes[0].part)

    def prepared(self, cluster: Cluster, owner: Owner, index: int) -> ItemWrite | None:
        """Return one write with the list's current digest, or None if its item has changed since the plan."""
        write: ItemWrite = self.writes[index]
        digest = write.current_digest(cluster, owner) if index else self.digest
        return None if digest is None else replace(write, digest=digest)

    def after(self, owner: Owner, count: int) -> Owner:
        """Return the owner after the first `count` writes."""
        return holding(owner, self.part, self._applied(items_in(owner, self.part), self.writes[:count]))

    def predict(self, draft: FirewallDraft) -> Effect:
        return Effect(
            self.after(draft.state, len(self.writes)), passing=self._passing(items_in(draft.state, self.part))
        )

    def _applied(self, items: Any, writes: Sequence[Any]) -> Any:
        """Return the list's items after these writes."""
        raise NotImplementedError

    def _passing(self, items: Any) -> tuple[Change, ...]:
        """Return the states between two writes, for a list that a diff shows under one key."""
        return ()


@dataclass(frozen=True)
class RuleWrite(ItemWrite):
    """A write to one rule of a firewall or a security group."""

    within: str  # the part that is its list
    rule: Rule
    duplicates: int  # rules of the same effect in the list, which tells one write of a kind from the next

    @property
    def part(self) -> str:
        return self.within

    @property
    def splices(self) -> Sequence[tuple[int, int, Sequence[Rule]]]:
        """Return its edits of the list: each a position, how many rules are removed there, and those inserted."""
        raise NotImplementedError

    @property
    def expected(self) -> Mapping[int, Rule]:
        """Return the rules on whose positions it relies."""
        return {}

    @property
    def exchange(self) -> tuple[Sequence[Rule], Sequence[Rule]]:
        """Return the rules that it takes out of the list, and those that it puts in."""
        gone = [self.expected[position] for position, removed, _ in self.splices if removed]
        return gone, [rule for _, _, added in self.splices for rule in added]

    def current_digest(self, cluster: Cluster, owner: Owner) -> str | None:
        """Read the rules that the write relies on. Each answer has the digest of the whole list."""
        digests = []
        for position, rule in self.expected.items():
            row = self._read(cluster, owner, f"/{position}")
            if not row or meaning(rule_in(row)) != meaning(rule):
                return None
            digests.append(str(row["digest"]))
        return digests[0] if digests else ""

    def _says(self, verb: str) -> str:
        where = "" if self.part == RULES else f" in the security group {self.part.removeprefix(GROUP)}"
        return f"{verb} the firewall rule '{show_rule(self.rule)}'{where}"


@dataclass(frozen=True)
class AddRule(RuleWrite):
    """The addition of a rule. Proxmox puts it on top and ignores any digest, so a repeated request adds a duplicate."""

    @property
    def says(self) -> str:
        return self._says("add")

    @property
    def splices(self) -> Sequence[tuple[int, int, Sequence[Rule]]]:
        return [(0, 0, [self.rule])]

    def request(self, owner: Owner) -> Request:
        return self._post(owner, self.part, self.rule)


@dataclass(frozen=True)
class MoveRule(RuleWrite):
    """The move of a rule to another position."""

    position: int
    before: int  # counted before the move
    above: Rule | None  # the rule that it is to follow

    @property
    def says(self) -> str:
        return self._says("move")

    @property
    def splices(self) -> Sequence[tuple[int, int, Sequence[Rule]]]:
        return [(self.position, 1, []), (self.before - (self.before > self.position), 0, [self.rule])]

    @property
    def expected(self) -> Mapping[int, Rule]:
        return {self.position: self.rule, **({self.before - 1: self.above} if self.above else {})}

    def request(self, owner: Owner) -> Request:
        return self._guarded("PUT", owner, f"/{self.position}", {"moveto": self.before})


@dataclass(frozen=True)
class EditRule(RuleWrite):
    """The replacement of the rule at a position."""

    position: int
    former: Rule

    @property
    def says(self) -> str:
        return self._says("set")

    @property
    def splices(self) -> Sequence[tuple[int, int, Sequence[Rule]]]:
        return [(self.position, 1, [self.rule])]

    @property
    def expected(self) -> Mapping[int, Rule]:
        return {self.position: self.former}

    def request(self, owner: Owner) -> Request:
        return self._guarded("PUT", owner, f"/{self.position}", patch({**dict.fromkeys(self.former), **self.rule}))


@dataclass(frozen=True)
class DeleteRule(RuleWrite):
    """The deletion of the rule at a position."""

    position: int

    @property
    def says(self) -> str:
        return self._says("delete")

    @property
    def splices(self) -> Sequence[tuple[int, int, Sequence[Rule]]]:
        return [(self.position, 1, [])]

    @property
    def expected(self) -> Mapping[int, Rule]:
        return {self.position: self.rule}

    def request(self, owner: Owner) -> Request:
        return self._guarded("DELETE", owner, f"/{self.position}", {})


@dataclass(frozen=True)
class RuleWrites(ListWrites):
    """A series of writes to one list of rules."""

    def _applied(self, items: Sequence[Rule], writes: Sequence[RuleWrite]) -> list[Rule]:
        rules = list(items)
        for position, removed, added in (splice for write in writes for splice in write.splices):
            rules[position : position + removed] = added
        return rules

    def _passing(self, items: Sequence[Rule]) -> tuple[Change, ...]:
        trail = Trail(map(show_rule, items))
        for write in self.writes[:-1]:
            for position, removed, added in write.splices:
                trail.splice(position, removed, [show_rule(rule) for rule in added])
            trail.mark()
        return trail.passing(rules_key(self.part))


@dataclass(frozen=True)
class WriteAlias(ItemWrite):
    """The creation, change or deletion of an alias."""

    part = ALIASES

    name: str
    alias: Entry | None  # None deletes it
    former: Entry | None

    @property
    def says(self) -> str:
        return f"{'set' if self.alias else 'delete'} the firewall alias {self.name}"

    def current_digest(self, cluster: Cluster, owner: Owner) -> str | None:
        """Read all aliases, since only the whole list has a digest."""
        if self.former is None:
            return ""
        rows = (row for row in self._read(cluster, owner, "") or () if row["name"] == self.former["name"])
        return next((str(row["digest"]) for row in rows if entry_in(row) == entry_in(self.former)), None)

    def request(self, owner: Owner) -> Request:
        if self.former is None:
            return self._post(owner, ALIASES, self.alias or {})
        params = {key: text for key, text in (self.alias or {}).items() if key != "name"}
        return self._guarded("PUT" if self.alias else "DELETE", owner, f"/{self.former['name']}", params)


@dataclass(frozen=True)
class AliasWrites(ListWrites):
    """A series of writes to a firewall's aliases."""

    def _applied(self, items: Mapping[str, Entry], writes: Sequence[WriteAlias]) -> dict[str, Entry]:
        written = {write.name: write.alias for write in writes}
        return {name: alias for name, alias in {**items, **written}.items() if alias}


@dataclass(frozen=True)
class WriteEntry(ItemWrite):
    """The creation, change or deletion of an entry of an IP set."""

    name: str  # of the set
    entry: Entry | None  # None deletes it
    former: Entry | None

    @property
    def part(self) -> str:
        return set_part(self.name)

    @property
    def cidr(self) -> str:
        """Return its address as the server spells it, if the server has it."""
        return (self.former or self.entry or {})["cidr"]

    @property
    def says(self) -> str:
        return f"{'set' if self.entry else 'delete'} {member(self.cidr)} in the IP set {self.name}"

    def current_digest(self, cluster: Cluster, owner: Owner) -> str | None:
        if self.former is None:
            return ""
        row = self._read(cluster, owner, self._tail)
        return str(row["digest"]) if row and entry_in(row) == self.former else None

    def request(self, owner: Owner) -> Request:
        if self.former is None:
            return self._post(owner, self.part, self.entry or {})
        params = {key: text for key, text in (self.entry or {}).items() if key != "cidr"}
        return self._guarded("PUT" if self.entry else "DELETE", owner, self._tail, params)

    @property
    def _tail(self) -> str:
        return f"/{quote(self.cidr, safe='')}"


@dataclass(frozen=True)
class EntryWrites(ListWrites):
    """A series of writes to the entries of one IP set."""

    def _applied(self, items: Sequence[Entry], writes: Sequence[WriteEntry]) -> list[Entry]:
        entries = {**{entry["cidr"]: entry for entry in items}, **{write.cidr: write.entry for write in writes}}
        return [entry for entry in entries.values() if entry]

    def _passing(self, items: Sequence[Entry]) -> tuple[Change, ...]:
        lines = sorted(map(show_entry, items))
        trail = Trail(lines)
        for write in self.writes[:-1]:
            for entry, removed in ((write.former, 1), (write.entry, 0)):
                if entry:
                    line = show_entry(entry)
                    position, added = bisect_left(lines, line), [] if removed else [line]
                    lines[position : position + removed] = added
                    trail.splice(position, removed, added)
            trail.mark()
        return trail.passing(set_key(self.writes[0].name))
