"""A firewall's parts, each of which is one read and has its own digest: options, rules, aliases, and every set."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from ...._api.errors import ApiError, Forbidden
from ...._model.guest import Guest
from ...cluster import Cluster, real_path
from ...draft import Draft
from .addresses import ALIAS, Reference
from .rules import KEYS, Rule, show_rule, with_comment
from .spec import OPTIONS, Entry, member

PREFIX = "firewall."  # of a part's name in `Guest.related`, and of its keys in a diff
SWITCHES, RULES, ALIASES = "options", "rules", "aliases"
COMMENTS = "ipset"  # the list of the sets, which has their own comments
_SET = "ipset/"
_ENTRY = ("cidr", "nomatch", "comment")


def set_part(name: str) -> str:
    return _SET + name


def set_key(name: str) -> str:
    """Return the key under which a diff shows a set."""
    return f"{PREFIX}ipsets.{name}"


def read_part(cluster: Cluster, guest: Guest, part: str) -> dict[str, Any]:
    """Its `items`, which are None for a set that is not there, and its `digest`."""
    expected = _expected(cluster, guest)
    if part in expected:
        return dict(expected[part])
    answer = _ask(cluster, guest, part)
    if part == SWITCHES:
        return {"items": _texts(answer or {}, tuple(OPTIONS)), "digest": (answer or {}).get("digest", "")}
    rows = answer or []
    items: Any
    if part == RULES:
        items = [rule_in(row) for row in sorted(rows, key=lambda row: int(row["pos"]))]
    elif part == COMMENTS:
        items = {row["name"]: row["comment"] for row in rows if row.get("comment")}
    elif part == ALIASES:
        items = {row["name"].lower(): _texts(row, ("name", "cidr", "comment")) for row in rows}
    else:
        items = None if answer is None else [entry_in(row) for row in rows]
    return {"items": items, "digest": rows[0].get("digest", "") if rows else ""}


def rule_in(row: Mapping[str, Any]) -> Rule:
    return {"enable": "0", **_texts(row, KEYS)}


def entry_in(row: Mapping[str, Any]) -> Entry:
    return _texts(row, tuple(key for key in _ENTRY if row.get(key)))


def all_parts(cluster: Cluster, guest: Guest) -> list[str]:
    sets = {set_part(row["name"]) for row in _ask(cluster, guest, COMMENTS) or ()}
    sets |= {part for part in _expected(cluster, guest) if part.startswith(_SET)}
    return [SWITCHES, RULES, ALIASES, COMMENTS, *sorted(sets)]


def _expected(cluster: Cluster, guest: Guest) -> dict[str, Any]:
    """The parts that a clone gets from a source which another host's plan changes first."""
    around = cluster.expected_source.related if cluster.expected_source and not guest.exists else {}
    return {name.removeprefix(PREFIX): held for name, held in around.items() if name.startswith(PREFIX)}


def _texts(row: Mapping[str, Any], keys: tuple[str, ...]) -> dict[str, str]:
    return {key: str(row[key]) for key in keys if row.get(key) is not None}


def _ask(cluster: Cluster, guest: Guest, tail: str) -> Any:
    """A clone gets its source's firewall, and any other new guest one that was left behind under its id."""
    if not (guest.vmid or guest.source):
        return None
    try:
        return cluster.read(f"{real_path(guest)}/firewall/{tail}")
    except ApiError as error:
        if "no such IPSet" in str(error) or (isinstance(error, Forbidden) and not (guest.exists or guest.source)):
            return None
        raise


def of_cluster(cluster: Cluster, tail: str) -> Any:
    """None if this login may not read it. No write of ours changes it, so all hosts share one read throughout."""
    path = f"cluster/firewall/{tail}"
    return cluster.outlook.over(path, cluster.shared.get(path, lambda: cluster.client.get_if_visible(path)))


class Parts:
    """The firewall as the plan has left it so far. A part is read when it is first looked at."""

    def __init__(self, draft: Draft) -> None:
        self.draft = draft

    def held(self, part: str) -> Any:
        """Return what `read_part` gives. It is shared with the plan's states, and must not be edited."""
        return self.draft.related(PREFIX + part, lambda guest: read_part(self.draft.cluster, guest, part))

    def digest(self, part: str) -> str:
        return str(self.held(part)["digest"])

    @property
    def options(self) -> Mapping[str, str]:
        return dict(self.held(SWITCHES)["items"])

    @property
    def is_enabled(self) -> bool:
        return self.options.get("enable", "0") != "0"

    @property
    def rules(self) -> Sequence[Rule]:
        return self.held(RULES)["items"]

    @property
    def aliases(self) -> Mapping[str, Entry]:
        return self.held(ALIASES)["items"]

    @property
    def set_comments(self) -> Mapping[str, str]:
        return self.held(COMMENTS)["items"]

    def ipset(self, name: str) -> Sequence[Entry] | None:
        return self.held(set_part(name))["items"]

    def set_names(self) -> list[str]:
        guest = self.draft.guest
        predicted = [name.removeprefix(PREFIX) for name in guest.related if name.startswith(PREFIX)]
        parts = {*predicted, *all_parts(self.draft.cluster, guest)}
        names = sorted(part.removeprefix(_SET) for part in parts if part.startswith(_SET))
        return [name for name in names if self.ipset(name) is not None]

    def has(self, own: Reference) -> bool:
        return own.name in self.aliases if own.kind == ALIAS else self.ipset(own.name) is not None


def lines(part: str, items: Any) -> Iterator[tuple[str, str]]:
    """A part as a diff shows it, by key."""
    if part == SWITCHES:
        yield from ((PREFIX + key, OPTIONS[key].show(text)) for key, text in items.items() if text)
    elif part == ALIASES:
        yield from (
            (f"{PREFIX}aliases.{name}", with_comment(each["cidr"], each)) for name, each in items.items() if each
        )
    elif part == COMMENTS:
        yield from ((f"{set_key(name)}.comment", text) for name, text in items.items() if text)
    elif part == RULES and items:
        yield PREFIX + RULES, "\n".join(map(show_rule, items))
    elif part != RULES and items is not None:
        yield set_key(part.removeprefix(_SET)), "\n".join(sorted(map(show_entry, items))) or "(empty)"


def show_entry(entry: Entry) -> str:
    return with_comment("!" * ("nomatch" in entry) + member(entry["cidr"]), entry)


def known_lines(guest: Guest, among: Iterable[str] | None = None) -> dict[str, str]:
    """Of the parts that have been read."""
    names = guest.related if among is None else among
    parts = [(name.removeprefix(PREFIX), guest.related[name]) for name in names if name.startswith(PREFIX)]
    return {key: text for part, held in parts for key, text in lines(part, held["items"])}
