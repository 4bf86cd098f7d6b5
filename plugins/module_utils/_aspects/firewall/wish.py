"""What a declaration says about the firewall."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Callable, TypeVar

from ..._model.errors import Refusal, Refusals, about
from ..._model.mappings import known_entries
from ..._model.values import ABSENT, Kind, excerpt, is_blank
from .addresses import ALIAS, NAME, items_of, network, read_network, read_word, reference, show_network
from .rules import FLAG, LOG_LEVEL, VERDICT, Rule, read_comment, read_rule

T = TypeVar("T")
Entry = Mapping[str, str]  # of a set, or an alias: cidr, and perhaps comment (empty for none) and nomatch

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


def read_firewall(given: Mapping[str, Any]) -> Firewall | None:
    options: dict[str, str | None] = {}
    with Refusals() as refusals:
        named = known_entries(given, (*OPTIONS, "rules", "ipsets", "aliases"), refusals=refusals)
        refusals.reasons = [f"firewall: {reason}" for reason in refusals.reasons]
        for key in (key for key in OPTIONS if key in named):
            with refusals.apart(f"firewall.{key}"):
                options[key] = None if named[key] == ABSENT else OPTIONS[key].read(named[key])
        with refusals.apart():
            rules = _read_rules(named["rules"]) if "rules" in named else None
        with refusals.apart():
            ipsets = _by_name("ipsets", named.get("ipsets", {}), _read_set)
        aliases = _by_name("aliases", named.get("aliases", {}), _read_alias)
    wish = Firewall(options, rules, ipsets, aliases)
    return wish if wish.options or wish.rules is not None or wish.ipsets or wish.aliases else None


def about_rule(index: int) -> AbstractContextManager[None]:
    return about(f"firewall.rules, rule {index + 1}")


def _read_rules(given: object) -> list[Rule]:
    if given == ABSENT:
        return []
    if not isinstance(given, list):
        raise Refusal(f"firewall.rules: {excerpt(given)} is not a list. Put each rule behind a dash, or write [].")
    rules = []
    with Refusals() as refusals:
        for index, rule in enumerate(item for item in given if not is_blank(item)):
            with refusals.apart(), about_rule(index):
                rules.append(read_rule(rule))
    return rules


def _by_name(key: str, given: object, read: Callable[[Any], T]) -> dict[str, T | None]:
    if not isinstance(given, Mapping):
        raise Refusal(f"firewall.{key}: {excerpt(given)} is not a mapping by name. To remove one, write NAME: absent.")
    found: dict[str, T | None] = {}
    with Refusals() as refusals:
        for name, value in given.items():
            with refusals.apart(f"firewall.{key}.{name}"):
                lowered = NAME.read(name).lower()
                if is_blank(value):
                    continue
                wanted = None if value == ABSENT else read(value)
                if found.setdefault(lowered, wanted) != wanted:
                    raise Refusal("is given twice, as Proxmox ignores the case of names. Keep one.")
    return found


def _long_form(given: object, keys: tuple[str, ...]) -> tuple[dict[str, Any], dict[str, str]]:
    """The keys of an entry, and its comment if it names one."""
    named = known_entries(given, keys) if isinstance(given, Mapping) else {"cidr": given}
    if "cidr" not in named:
        raise Refusal(f"{excerpt(given)} lacks cidr, the address or network.")
    if "comment" not in named:
        return named, {}
    with about("comment"):
        return named, {"comment": "" if named["comment"] == ABSENT else read_comment(named["comment"])}


def _read_alias(given: object) -> Entry:
    named, comment = _long_form(given, ("cidr", "comment"))
    return {"cidr": read_network(named["cidr"]), **comment}


def _read_set(given: object) -> list[Entry]:
    entries: dict[str, Entry] = {}
    for entry in map(_read_entry, items_of(given)):
        if entries.setdefault(entry["cidr"], entry).get("nomatch") != entry.get("nomatch"):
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
    return {"cidr": member(text), **({"nomatch": "1"} if nomatch else {}), **comment}


def member(cidr: str) -> str:
    """One spelling for an entry of a set, which loses its host bits."""
    net = network(cidr)
    return show_network(net) if net else cidr.lower()
