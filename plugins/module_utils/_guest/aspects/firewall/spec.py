"""What a declaration says about the firewall."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Callable, NamedTuple, TypeVar

from ...._model.errors import Refusal, Refusals, about
from ...._model.mappings import known_entries
from ...._model.values import ABSENT, Kind, excerpt, is_blank
from .addresses import (
    ALIAS,
    NAME,
    items_of,
    network,
    read_network,
    read_word,
    reference,
    show_network,
    with_plain_scope,
)
from .rules import FLAG, LOG_LEVEL, VERDICT, Rule, blank_limit, read_comment, read_rule

T = TypeVar("T")
Entry = Mapping[str, str]  # cidr and perhaps comment (empty for none); an alias has name, and a set's may have nomatch

ALLOW_INACTIVE = "allow_inactive_firewall"
OPTIONS: dict[str, Kind] = {
    **dict.fromkeys(("enable", "dhcp", "ipfilter", "macfilter", "ndp", "radv"), FLAG),
    **dict.fromkeys(("policy_in", "policy_out"), VERDICT),
    **dict.fromkeys(("log_level_in", "log_level_out"), LOG_LEVEL),
}


@dataclass(frozen=True)
class Firewall:
    """In the mappings, None removes. Names are in lower case."""

    options: Mapping[str, str | None]
    rules: Sequence[Rule] | None  # None if they are not named
    ipsets: Mapping[str, Sequence[Entry] | None]
    aliases: Mapping[str, Entry | None]
    set_comments: Mapping[str, str]  # empty for none
    may_be_inactive: bool
    blank_limits: Sequence[str | None]  # for each rule, a key that would narrow it and is blank

    @property
    def protects(self) -> bool:
        """Return whether it is meant to filter: it is not declared off, and does more than remove things."""
        sets = [entries is not None for entries in self.ipsets.values()]
        adds = any((*self.options.values(), self.rules, *sets, *self.aliases.values()))
        return adds and self.options.get("enable", "1") == "1"


def read_firewall(given: Mapping[str, Any], may_be_inactive: bool = False) -> Firewall | None:
    options: dict[str, str | None] = {}
    with Refusals() as refusals:
        named = known_entries(given, (*OPTIONS, "rules", "ipsets", "aliases"), refusals=refusals)
        refusals.reasons = [f"firewall: {reason}" for reason in refusals.reasons]
        for key in (key for key in OPTIONS if key in named):
            with refusals.apart(f"firewall.{key}"):
                options[key] = None if named[key] == ABSENT else OPTIONS[key].read(named[key])
        with refusals.apart():
            rules, blank_limits = _read_rules(named["rules"]) if "rules" in named else (None, [])
        with refusals.apart():
            sets = _by_name("ipsets", named.get("ipsets", {}), _read_set)
        aliases = _by_name("aliases", named.get("aliases", {}), _read_alias)
    ipsets = {name: each.entries if each else None for name, each in sets.items()}
    comments = {name: each.comment for name, each in sets.items() if each and each.comment is not None}
    spec = Firewall(options, rules, ipsets, aliases, comments, may_be_inactive, blank_limits)
    return spec if spec.options or spec.rules is not None or spec.ipsets or spec.aliases else None


def about_rule(index: int) -> AbstractContextManager[None]:
    return about(f"firewall.rules, rule {index + 1}")


def _read_rules(given: object) -> tuple[list[Rule], list[str | None]]:
    """Return the rules, and the `blank_limit` of each."""
    if given == ABSENT:
        return [], []
    if not isinstance(given, list):
        raise Refusal(f"firewall.rules: {excerpt(given)} is not a list. Put each rule behind a dash, or write [].")
    rules, entries = [], [item for item in given if not is_blank(item)]
    with Refusals() as refusals:
        for index, rule in enumerate(entries):
            with refusals.apart(), about_rule(index):
                rules.append(read_rule(rule))
    return rules, list(map(blank_limit, entries, rules))


def _by_name(key: str, given: object, read: Callable[[str, Any], T]) -> dict[str, T | None]:
    if not isinstance(given, Mapping):
        raise Refusal(f"firewall.{key}: {excerpt(given)} is not a mapping by name. To remove one, write NAME: absent.")
    found: dict[str, T | None] = {}
    with Refusals() as refusals:
        for name, value in given.items():
            with refusals.apart(f"firewall.{key}.{name}"):
                spelled = NAME.read(name)
                if is_blank(value):
                    continue
                wanted = None if value == ABSENT else read(spelled, value)
                if _nameless(found.setdefault(spelled.lower(), wanted)) != _nameless(wanted):
                    raise Refusal("is given twice, as Proxmox ignores the case of names. Keep one.")
    return found


def _nameless(wanted: object) -> object:
    return {**wanted, "name": ""} if isinstance(wanted, Mapping) else wanted


def _long_form(given: object, keys: tuple[str, ...]) -> tuple[dict[str, Any], dict[str, str]]:
    """The keys of an entry, and its comment if it names one."""
    named = known_entries(given, keys) if isinstance(given, Mapping) else {"cidr": given}
    if "cidr" not in named:
        raise Refusal(f"{excerpt(given)} lacks cidr, the address or network.")
    return named, _comment_in(named)


def _comment_in(named: Mapping[str, Any]) -> dict[str, str]:
    if "comment" not in named:
        return {}
    with about("comment"):
        return {"comment": "" if named["comment"] == ABSENT else read_comment(named["comment"])}


def _read_alias(name: str, given: object) -> Entry:
    named, comment = _long_form(given, ("cidr", "comment"))
    return {"name": name, "cidr": read_network(named["cidr"]), **comment}


class _Set(NamedTuple):
    entries: list[Entry]
    comment: str | None


def _read_set(_name: str, given: object) -> _Set:
    """Read a list of entries, or a mapping of `entries` and `comment`. A mapping with `cidr` is one entry."""
    if not isinstance(given, Mapping) or "cidr" in given:
        return _Set(_read_entries(given), None)
    named = known_entries(given, ("entries", "comment"))
    if "entries" not in named:
        raise Refusal("lacks entries, the list of its addresses. Write entries: [] for an empty set.")
    return _Set(_read_entries(named["entries"]), _comment_in(named).get("comment"))


def _read_entries(given: object) -> list[Entry]:
    entries: dict[str, Entry] = {}
    for entry in map(_read_entry, items_of(given)):
        if entries.setdefault(member(entry["cidr"]), entry).get("nomatch") != entry.get("nomatch"):
            raise Refusal(f"{entry['cidr']} is listed both with and without nomatch. Keep one.")
    return list(entries.values())


def _read_entry(given: object) -> Entry:
    named, comment = _long_form(given, ("cidr", "nomatch", "comment"))
    text = read_word(named["cidr"])
    with about("nomatch"):
        nomatch = text.startswith("!") or FLAG.read(named.get("nomatch", False)) == "1"
    text = text.removeprefix("!").strip()
    alias = reference(text)
    if not (alias and alias.kind == ALIAS) and network(read_network(text)).prefixlen == 0:
        raise Refusal(f"Proxmox takes no {text} in a set. List its two halves, or leave the set out of the rule.")
    return {
        "cidr": with_plain_scope(text) if alias else member(text),
        **({"nomatch": "1"} if nomatch else {}),
        **comment,
    }


def member(cidr: str) -> str:
    """One spelling for an entry of a set, which loses its host bits."""
    net = network(cidr)
    return show_network(net) if net else cidr.lower()
