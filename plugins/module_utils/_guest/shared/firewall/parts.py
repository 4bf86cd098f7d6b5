"""A firewall's parts, each of which is one read and has its own digest: options, rules, aliases, every set and group.

A part is named by the end of its path. Those that have been read are in its owner's `related`.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Callable, ClassVar, Protocol

from ...._model.changes import Change
from ...cluster import Cluster
from .addresses import ALIAS, Reference, reference
from .rules import KEYS, Rule, show_rule, with_comment
from .spec import OPTIONS, Entry, member

Owner = Any  # of a firewall: a Guest or the cluster's Objects, which both have `path`, `related` and `with_related`

PREFIX = "firewall."  # of a part's name in `related`, and of its keys in a diff
SWITCHES, RULES, ALIASES = "options", "rules", "aliases"
COMMENTS, GROUPS = "ipset", "groups"  # the lists of the sets and of the groups, which have their own comments
SET, GROUP = "ipset/", "groups/"  # before the name of one
_ENTRY = ("cidr", "nomatch", "comment")


class FirewallDraft(Protocol):
    """A plan in progress, of a guest or of the cluster's objects."""

    cluster: Cluster

    @property
    def state(self) -> Owner:
        """Return the owner as the operations so far leave it."""

    def related(self, name: str, read: Callable[[Owner], Any]) -> Any:
        """Return a part of the owner's `related`, which `read` fetches unless it is there."""

    def add(self, operation: Any) -> None:
        """Plan an operation."""


def set_part(name: str) -> str:
    """Return the name of the part that holds an IP set's entries."""
    return SET + name


def set_key(name: str) -> str:
    """Return the key under which a diff shows a set."""
    return f"{PREFIX}ipsets.{name}"


def group_key(name: str) -> str:
    """Return the key under which a diff shows a security group."""
    return f"{PREFIX}groups.{name}"


def rules_key(part: str) -> str:
    """Return the key under which a diff shows a list of rules."""
    return PREFIX + RULES if part == RULES else f"{group_key(part.removeprefix(GROUP))}.rules"


def as_part(part: str, answer: Any) -> dict[str, Any]:
    """Return the `items` and `digest` of the API's answer. The items of a set or group that is not there are None."""
    if part == SWITCHES:
        return {"items": _texts(answer or {}, tuple(OPTIONS)), "digest": (answer or {}).get("digest", "")}
    rows = answer or []
    items: Any
    if answer is None and part.startswith((SET, GROUP)):
        items = None
    elif part == RULES or part.startswith(GROUP):
        items = [rule_in(row) for row in sorted(rows, key=lambda row: int(row["pos"]))]
    elif part in (COMMENTS, GROUPS):
        items = {row["group" if part == GROUPS else "name"]: str(row.get("comment", "")) for row in rows}
    elif part == ALIASES:
        items = {row["name"].lower(): _texts(row, ("name", "cidr", "comment")) for row in rows}
    else:
        items = [entry_in(row) for row in rows]
    return {"items": items, "digest": rows[0].get("digest", "") if rows else ""}


def items_in(owner: Owner, part: str) -> Any:
    """Return the items of a part that has been read."""
    return owner.related[PREFIX + part]["items"]


def holding(owner: Owner, part: str, items: Any) -> Owner:
    """Return the owner with the predicted `items` as a part of its firewall."""
    return owner.with_related(PREFIX + part, {"items": items, "digest": ""})


def rule_in(row: Mapping[str, Any]) -> Rule:
    """Return the rule in a row of the API's answer."""
    return {"enable": "0", **_texts(row, KEYS)}


def entry_in(row: Mapping[str, Any]) -> Entry:
    """Return the set's entry or the alias in a row of the API's answer."""
    return _texts(row, tuple(key for key in _ENTRY if row.get(key)))


def _texts(row: Mapping[str, Any], keys: tuple[str, ...]) -> dict[str, str]:
    return {key: str(row[key]) for key in keys if row.get(key) is not None}


def of_cluster(cluster: Cluster, tail: str) -> Any:
    """Return a list of the cluster's firewall, or None if this login may not read it. All hosts share one read."""
    path = f"cluster/firewall/{tail}"
    return cluster.outlook.over(path, cluster.shared.get(path, lambda: cluster.client.get_if_visible(path)))


class Parts(ABC):
    """The firewall as the plan has left it so far. A part is read when it is first looked at."""

    scope: ClassVar[str]  # with which a rule names its sets and aliases

    def __init__(self, draft: FirewallDraft) -> None:
        self.draft = draft

    @abstractmethod
    def _read(self, owner: Owner, part: str) -> dict[str, Any]:
        """Read a part from the server, and return it in the form of `as_part`."""

    def held(self, part: str) -> Any:
        """Return a part's `items` and `digest`. They are shared with the plan's states, and must not be edited."""
        return self.draft.related(PREFIX + part, lambda owner: self._read(owner, part))

    def digest(self, part: str) -> str:
        """Return a part's digest, or empty text if the plan has changed the part."""
        return str(self.held(part)["digest"])

    @property
    def options(self) -> Mapping[str, str]:
        """Return the options that are set."""
        return dict(self.held(SWITCHES)["items"])

    @property
    def is_enabled(self) -> bool:
        """Return whether the firewall's own switch is on."""
        return self.options.get("enable", "0") != "0"

    @property
    def rules(self) -> Sequence[Rule]:
        """Return the firewall's own rules, in order."""
        return self.held(RULES)["items"]

    def rules_in(self, part: str) -> Sequence[Rule]:
        """Return the firewall's own rules, or a group's. A missing group has none."""
        return self.held(part)["items"] or ()

    @property
    def aliases(self) -> Mapping[str, Entry]:
        """Return the aliases by their names in lower case."""
        return self.held(ALIASES)["items"]

    @property
    def set_comments(self) -> Mapping[str, str]:
        """Return the comment of each IP set, by its name."""
        return self.held(COMMENTS)["items"]

    def ipset(self, name: str) -> Sequence[Entry] | None:
        """Return the entries of an IP set, or None if it does not exist."""
        return self.held(set_part(name))["items"]

    def has(self, own: Reference) -> bool:
        """Return whether the firewall has that set or alias."""
        return own.name in self.aliases if own.kind == ALIAS else self.ipset(own.name) is not None

    def own(self, text: str | None) -> Reference | None:
        """Return the set or alias of this firewall that a rule's address or a set's entry may mean."""
        named = reference(text)
        return named.within(self.scope) if named else None

    def shows_all_of(self, name: str) -> bool:
        """Return whether a set matches just the entries that it lists."""
        return True


def lines(part: str, items: Any) -> Iterator[tuple[str, str]]:
    """Yield each key and text with which a diff shows a part."""
    if part == SWITCHES:
        yield from ((PREFIX + key, OPTIONS[key].show(text)) for key, text in items.items() if text)
    elif part == ALIASES:
        yield from (
            (f"{PREFIX}aliases.{name}", with_comment(each["cidr"], each)) for name, each in items.items() if each
        )
    elif part == COMMENTS:
        yield from ((f"{set_key(name)}.comment", text) for name, text in items.items() if text)
    elif part == GROUPS:
        yield from ((f"{group_key(name)}.comment", text) for name, text in items.items() if text)
    elif part.startswith(SET) and items is not None:
        yield set_key(part.removeprefix(SET)), "\n".join(sorted(map(show_entry, items))) or "(empty)"
    elif items is not None:
        if part.startswith(GROUP):
            yield group_key(part.removeprefix(GROUP)), "present"
        if items:
            yield rules_key(part), "\n".join(map(show_rule, items))


def show_entry(entry: Entry) -> str:
    """Return a set's entry as a diff shows it, with `!` for nomatch."""
    return with_comment("!" * ("nomatch" in entry) + member(entry["cidr"]), entry)


def known_lines(owner: Owner, among: Iterable[str] | None = None) -> dict[str, str]:
    """Return the lines of the parts that have been read, or of those `among` the names in `related`."""
    names = owner.related if among is None else among
    parts = [(name.removeprefix(PREFIX), owner.related[name]) for name in names if name.startswith(PREFIX)]
    return {key: text for part, held in parts for key, text in lines(part, held["items"])}


def differences(before: Owner, after: Owner) -> list[Change]:
    """Return the changes of the parts that both states have."""
    written = [name for name, held in before.related.items() if after.related.get(name, held) is not held]
    old, new = known_lines(before, written), known_lines(after, written)
    return [Change(key, old.get(key), new.get(key)) for key in sorted({*old, *new}) if old.get(key) != new.get(key)]
