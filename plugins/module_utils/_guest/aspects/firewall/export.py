"""A guest's firewall as a declaration."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ...._model.guest import Guest
from ...._model.guest_types import VM, family
from ...._model.values import ABSENT, truth
from ...cluster import Cluster
from .address_filters import FILTER
from .parts import ALIASES, COMMENTS, RULES, SWITCHES, all_parts, lines, of_cluster, read_part
from .rules import KEYS, WORDS, Rule, is_live
from .spec import ALLOW_INACTIVE, OPTIONS, Entry


def export_firewall(cluster: Cluster, guest: Guest) -> dict[str, Any]:
    """Return the options that declare its firewall, or none if it has none.

    They name each switch that is off, so that they are not refused and create the same guest again.
    """
    firewall = _firewall(cluster, guest)
    if not firewall.get("enable"):
        return {"firewall": {"enable": ABSENT, **firewall}} if firewall else {}
    nics = [key for key in guest.values if family(key) == "net"]
    off = [nic for nic in nics if not truth(guest.parts(nic).get("firewall"))]
    if firewall.get("ipfilter") and guest.type is VM:
        filters = {FILTER + nic: ABSENT for nic in nics if nic not in off}
        firewall.update({"ipsets": {**filters, **firewall.get("ipsets", {})}} if filters else {})
    shared = of_cluster(cluster, SWITCHES)
    return {
        "firewall": firewall,
        "config": {nic: {"firewall": False} for nic in off},
        **({ALLOW_INACTIVE: True} if shared is not None and not int(shared.get("enable", 0)) else {}),
    }


def _firewall(cluster: Cluster, guest: Guest) -> dict[str, Any]:
    found = {part: read_part(cluster, guest, part)["items"] for part in all_parts(cluster, guest)}
    options, rules, aliases, comments = map(found.pop, (SWITCHES, RULES, ALIASES, COMMENTS))
    sets = {part.partition("/")[2]: entries for part, entries in found.items() if entries is not None}
    lists = {
        "rules": [_rule(rule) for rule in rules],
        "ipsets": {name: _set(entries, comments.get(name)) for name, entries in sets.items()},
        "aliases": {aliases[name]["name"]: _entry(aliases[name]) for name in sorted(aliases)},
    }
    return {
        **{key: OPTIONS[key].plain(text) for key, text in options.items()},
        **{key: value for key, value in lists.items() if value},
    }


def set_lines(cluster: Cluster, guest: Guest) -> dict[str, str]:
    """All of it, as a diff shows it."""
    parts = all_parts(cluster, guest)
    parts.remove(COMMENTS)  # as with a guest's description, one that is not declared is no drift
    return {key: text for part in parts for key, text in lines(part, read_part(cluster, guest, part)["items"])}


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
