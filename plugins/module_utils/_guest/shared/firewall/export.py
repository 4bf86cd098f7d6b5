"""A firewall as a declaration."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from .parts import ALIASES, COMMENTS, GROUP, GROUPS, RULES, SET, SWITCHES
from .rules import KEYS, WORDS, Rule, is_live
from .spec import OPTIONS, Entry


def as_declared(found: Mapping[str, Any]) -> dict[str, Any]:
    """Return what a user would write for a firewall, given the items of all its parts."""
    aliases = found[ALIASES]
    lists = {
        "rules": [_rule(rule) for rule in found[RULES]],
        "groups": {name: _group(rules, found[GROUPS].get(name)) for name, rules in _named(found, GROUP).items()},
        "ipsets": {name: _set(entries, found[COMMENTS].get(name)) for name, entries in _named(found, SET).items()},
        "aliases": {aliases[name]["name"]: _entry(aliases[name]) for name in sorted(aliases)},
    }
    return {
        **{key: OPTIONS[key].plain(text) for key, text in found[SWITCHES].items()},
        **{key: value for key, value in lists.items() if value},
    }


def _named(found: Mapping[str, Any], start: str) -> dict[str, Any]:
    parts = (part for part, items in found.items() if part.startswith(start) and items is not None)
    return {part.removeprefix(start): found[part] for part in parts}


def _group(rules: Sequence[Rule], comment: str | None) -> dict[str, Any]:
    return {**({"comment": WORDS.plain(comment)} if comment else {}), "rules": [_rule(rule) for rule in rules]}


def _plain(texts: Mapping[str, str], keys: tuple[str, ...]) -> dict[str, Any]:
    return {key: WORDS.plain(texts[key]) for key in keys if key in texts}


def _rule(rule: Rule) -> dict[str, Any]:
    return {
        **_plain(rule, tuple(key for key in KEYS if key != "enable")),
        **({} if is_live(rule) else {"enable": False}),
    }


def _set(entries: Sequence[Entry], comment: str | None) -> Any:
    short = [_entry(entry) for entry in sorted(entries, key=lambda entry: entry["cidr"])]
    return {"comment": WORDS.plain(comment), "entries": short} if comment else short


def _entry(entry: Entry) -> Any:
    long = {**_plain(entry, ("cidr", "comment")), **({"nomatch": True} if "nomatch" in entry else {})}
    return long if len(long) > 1 else long["cidr"]
