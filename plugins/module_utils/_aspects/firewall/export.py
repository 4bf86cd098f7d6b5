"""A guest's firewall as a declaration."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..._engine.cluster import Cluster
from ..._model.guest import Guest
from .parts import ALIASES, RULES, SWITCHES, all_parts, lines, read_part
from .rules import KEYS, WORDS, Rule, is_live
from .wish import OPTIONS, Entry


def export_firewall(cluster: Cluster, guest: Guest) -> dict[str, Any]:
    """Empty for a guest that has none."""
    found = {part: read_part(cluster, guest, part)["items"] for part in all_parts(cluster, guest)}
    options, rules, aliases = found.pop(SWITCHES), found.pop(RULES), found.pop(ALIASES)
    lists = {
        "rules": [_rule(rule) for rule in rules],
        "ipsets": {
            part.partition("/")[2]: [_entry(entry) for entry in sorted(entries, key=lambda entry: entry["cidr"])]
            for part, entries in found.items()
            if entries is not None
        },
        "aliases": {aliases[name]["name"]: _entry(aliases[name]) for name in sorted(aliases)},
    }
    return {
        **{key: OPTIONS[key].plain(text) for key, text in options.items()},
        **{key: value for key, value in lists.items() if value},
    }


def set_lines(cluster: Cluster, guest: Guest) -> dict[str, str]:
    """All of it, as a diff shows it."""
    parts = all_parts(cluster, guest)
    return {key: text for part in parts for key, text in lines(part, read_part(cluster, guest, part)["items"])}


def _plain(texts: Mapping[str, str], keys: tuple[str, ...]) -> dict[str, Any]:
    return {key: WORDS.plain(texts[key]) for key in keys if key in texts}


def _rule(rule: Rule) -> dict[str, Any]:
    return {
        **_plain(rule, tuple(key for key in KEYS if key != "enable")),
        **({} if is_live(rule) else {"enable": False}),
    }


def _entry(entry: Entry) -> Any:
    long = {**_plain(entry, ("cidr", "comment")), **({"nomatch": True} if "nomatch" in entry else {})}
    return long if len(long) > 1 else long["cidr"]
