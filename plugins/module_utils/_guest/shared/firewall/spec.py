"""Reads what a declaration says about a firewall, be it a guest's or the cluster's."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Callable, NamedTuple, TypeVar

from ...._model.errors import Refusal, Refusals, about
from ...._model.mappings import known_entries
from ...._model.values import ABSENT, Choice, Kind, excerpt, is_blank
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
from .rate_limit import RateLimit
from .rules import FLAG, LOG_LEVEL, VERDICT, Readers, Rule, blank_limit, read_comment, read_rule

T = TypeVar("T")
Entry = Mapping[str, str]  # cidr and perhaps comment (empty for none); an alias has name, and a set's may have nomatch

_POLICIES = dict.fromkeys(("policy_in", "policy_out"), VERDICT)
GUEST_OPTIONS: dict[str, Kind] = {
    **dict.fromkeys(("enable", "dhcp", "ipfilter", "macfilter", "ndp", "radv"), FLAG),
    **_POLICIES,
    **dict.fromkeys(("log_level_in", "log_level_out"), LOG_LEVEL),
}
CLUSTER_OPTIONS: dict[str, Kind] = {
    **dict.fromkeys(("enable", "ebtables"), FLAG),
    **_POLICIES,
    "policy_forward": Choice("ACCEPT DROP"),
    "log_ratelimit": RateLimit(),
}
OPTIONS = {**GUEST_OPTIONS, **CLUSTER_OPTIONS}


@dataclass(frozen=True)
class Contents:
    """What a firewall is to hold beside its rules. In the mappings, None removes. Names are in lower case."""

    options: Mapping[str, str | None]
    ipsets: Mapping[str, Sequence[Entry] | None]
    aliases: Mapping[str, Entry | None]
    set_comments: Mapping[str, str]  # empty for none


class DeclaredRules(NamedTuple):
    """A declared list of rules, with what a later refusal needs to name a rule."""

    subject: str  # where they stand in the declaration, such as firewall.rules
    rules: Sequence[Rule]
    blank_limits: Sequence[str | None]  # for each rule, a key that would narrow it and is blank


class IpSet(NamedTuple):
    """A declared IP set."""

    entries: Sequence[Entry]
    comment: str | None  # None if it is not named


def read_options(
    named: Mapping[str, Any], known: Mapping[str, Kind], refusals: Refusals, prefix: str = ""
) -> dict[str, str | None]:
    """Return the text of each known option among `named`, or None for one that is to be removed."""
    options: dict[str, str | None] = {}
    for key in (key for key in known if key in named):
        with refusals.apart(prefix + key):
            options[key] = None if named[key] == ABSENT else known[key].read(named[key])
    return options


def contents_of(
    options: Mapping[str, str | None], sets: Mapping[str, IpSet | None], aliases: Mapping[str, Entry | None]
) -> Contents:
    """Return options, sets and aliases as Contents, with the sets' comments apart from their entries."""
    ipsets = {name: each.entries if each else None for name, each in sets.items()}
    comments = {name: each.comment for name, each in sets.items() if each and each.comment is not None}
    return Contents(options, ipsets, aliases, comments)


def about_rule(subject: str, index: int) -> AbstractContextManager[None]:
    """Put a rule's place in its list in front of a refusal."""
    return about(f"{subject}, rule {index + 1}")


def read_rules(given: object, subject: str, readers: Readers) -> DeclaredRules:
    """Read a list of rules. Raises one Refusal for all that are wrong."""
    if given == ABSENT:
        return DeclaredRules(subject, [], [])
    if not isinstance(given, list):
        raise Refusal(f"{subject}: {excerpt(given)} is not a list. Put each rule behind a dash, or write [].")
    rules, entries = [], [item for item in given if not is_blank(item)]
    with Refusals() as refusals:
        for index, rule in enumerate(entries):
            with refusals.apart(), about_rule(subject, index):
                rules.append(read_rule(rule, readers))
    return DeclaredRules(subject, rules, list(map(blank_limit, entries, rules)))


def by_name(subject: str, given: object, read: Callable[[str, Any], T]) -> dict[str, T | None]:
    """Read a mapping of sets, aliases or groups. Return each under its name in lower case, or None if absent."""
    if not isinstance(given, Mapping):
        raise Refusal(f"{subject}: {excerpt(given)} is not a mapping by name. To remove one, write NAME: absent.")
    found: dict[str, T | None] = {}
    with Refusals() as refusals:
        for name, value in given.items():
            with refusals.apart(f"{subject}.{name}"):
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
    """Return the keys of an alias or entry in either of its forms, and its comment if it names one."""
    named = known_entries(given, keys) if isinstance(given, Mapping) else {"cidr": given}
    if "cidr" not in named:
        raise Refusal(f"{excerpt(given)} lacks cidr, the address or network.")
    return named, comment_in(named)


def comment_in(named: Mapping[str, Any]) -> dict[str, str]:
    """Return `comment`, which is empty if it is to be removed, or nothing if it is not named."""
    if "comment" not in named:
        return {}
    with about("comment"):
        return {"comment": "" if named["comment"] == ABSENT else read_comment(named["comment"])}


def read_alias(name: str, given: object) -> Entry:
    """Read an address, or a mapping of `cidr` and `comment`."""
    named, comment = _long_form(given, ("cidr", "comment"))
    return {"name": name, "cidr": read_network(named["cidr"]), **comment}


def read_set(_name: str, given: object) -> IpSet:
    """Read a list of entries, or a mapping of `entries` and `comment`. A mapping with `cidr` is one entry."""
    if not isinstance(given, Mapping) or "cidr" in given:
        return IpSet(_read_entries(given), None)
    named = known_entries(given, ("entries", "comment"))
    if "entries" not in named:
        raise Refusal("lacks entries, the list of its addresses. Write entries: [] for an empty set.")
    return IpSet(_read_entries(named["entries"]), comment_in(named).get("comment"))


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
    """Return the canonical spelling of a set's entry: without host bits, or an alias in lower case."""
    net = network(cidr)
    return show_network(net) if net else cidr.lower()
