"""One rule: how it is read from a user, compared, and shown. It is a mapping of Proxmox's keys to text."""

from __future__ import annotations

import re
from collections.abc import Hashable, Mapping
from functools import lru_cache
from typing import Callable

from ...._model.errors import Refusal, Refusals, about, listed, warn_about_input
from ...._model.mappings import known_entries
from ...._model.values import ABSENT, Choice, Flag, Text, excerpt, is_blank
from .addresses import NAME, addresses_meaning, items_of, read_addresses, read_word
from .protocols import ICMP_TYPES, PROTOCOLS

Rule = Mapping[str, str]
Readers = Mapping[str, Callable[[object], str]]  # by a rule's key

FLAG, WORDS = Flag(), Text()
VERDICT = Choice("ACCEPT DROP REJECT")
LOG_LEVEL = Choice("emerg alert crit err warning notice info debug nolog")
SIDES = ("source", "dest")
_OF_A_GROUP = ("type", "action", "iface", "enable", "comment")
_ICMP_SPELLING = {name.lower(): name for names in ICMP_TYPES.values() for name in names}


def read_comment(given: object) -> str:
    """Return a declared comment. Refuse the texts that Proxmox takes for no comment."""
    text = WORDS.read(given)
    if text in ("0", "-"):
        raise Refusal(f"Proxmox takes {text!r} for no comment. Write another, or leave it out.")
    return text


def _word(given: object) -> str:
    text = read_word(given).lower()
    return _ICMP_SPELLING.get(text, text)


def _port(given: object) -> str:
    first, last = divmod(given, 60) if isinstance(given, int) else (0, 0)
    if 20 <= first < last:  # no range begins below FTP, and 80 or 443 must pass in silence
        warn_about_input(
            f"YAML reads {first}:{last} as {given} too. Write '{given}', or '{first}:{last}' for the range."
        )
    numbers = re.fullmatch(r"([0-9]{1,9})(?:\s*[-:]\s*([0-9]{1,9}))?", read_word(given))
    return ":".join(str(int(number)) for number in numbers.groups() if number) if numbers else _word(given)


def _ports(given: object) -> str:
    return ",".join(map(_port, items_of(given)))


GUEST_READERS: Readers = {
    "type": Choice("in out group").read,
    "action": WORDS.read,
    "macro": WORDS.read,
    "iface": _word,
    "source": read_addresses,
    "dest": read_addresses,
    "proto": _word,
    "sport": _ports,
    "dport": _ports,
    "icmp-type": _word,
    "log": LOG_LEVEL.read,
    "enable": FLAG.read,
    "comment": read_comment,
}
CLUSTER_READERS: Readers = {**GUEST_READERS, "type": Choice("in out forward group").read, "iface": read_word}
KEYS = tuple(GUEST_READERS)


def read_rule(given: object, readers: Readers) -> Rule:
    """Return a rule as Proxmox takes it. Raises Refusal."""
    if not isinstance(given, Mapping):
        raise Refusal(f"{excerpt(given)} is not a mapping such as {{type: in, action: ACCEPT, macro: SSH}}.")
    rule = {"enable": "1"}
    with Refusals() as refusals:
        for key, value in known_entries(given, KEYS, refusals=refusals).items():
            with refusals.apart(key):
                if value != ABSENT:
                    rule[key] = readers[key](value)
                    if not rule[key]:  # ignoring it would make the rule match everything
                        raise Refusal("names nothing. Leave it out to match everything, or leave the rule out.")
    if not {"type", "action"} <= set(rule):
        raise Refusal("needs type (in, out or group) and action (ACCEPT, DROP, REJECT, or the group's name).")
    is_group = rule["type"] == "group"
    with about("action"):
        rule["action"] = NAME.read(rule["action"]).lower() if is_group else VERDICT.read(rule["action"])
    dropped = [key for key in rule if key not in _OF_A_GROUP] if is_group else []
    if dropped:
        raise Refusal(f"{dropped[0]}: Proxmox would drop it, as a group's rule has only {listed(_OF_A_GROUP)}.")
    return rule


def blank_limit(given: Mapping[str, object], rule: Rule) -> str | None:
    """Return a key that would narrow the rule and is blank, as when it comes from a variable that is empty."""
    names_service = "macro" in rule or "dport" in rule
    keys = (*SIDES, "sport", *(() if names_service else ("dport", "macro")))
    return next((key for key in keys if key in given and is_blank(given[key])), None)


def is_live(rule: Rule) -> bool:
    """Return whether the rule is enabled."""
    return rule["enable"] != "0"


def effect(rule: Rule) -> Hashable:
    """Return a value that is equal for two rules that, if enabled, do the same to the same packets."""
    return _effect(tuple(rule.items()))


@lru_cache(maxsize=65536)
def _effect(items: tuple[tuple[str, str], ...]) -> Hashable:
    meanings: dict[str, Callable[[str], Hashable]] = {
        **dict.fromkeys(SIDES, addresses_meaning),
        **dict.fromkeys(("sport", "dport"), lambda text: frozenset(map(_port, text.split(",")))),
        "proto": lambda text: PROTOCOLS.get(text, text),
    }
    acting = [(key, text) for key, text in items if key not in ("enable", "comment", "log")]
    return frozenset((key, meanings.get(key, str.lower)(text)) for key, text in acting)


def meaning(rule: Rule) -> Hashable:
    """Return a value that is equal for two rules with the same effect, switch, log level and comment."""
    return effect(rule), is_live(rule), rule.get("log", "nolog"), rule.get("comment")


def with_comment(text: str, owner: Mapping[str, str]) -> str:
    """Return the text followed by the comment of a rule, alias or entry, if that has one."""
    return f"{text}  # {owner['comment']}" if owner.get("comment") else text


def show_rule(rule: Rule) -> str:
    """Return a rule as one line of a diff or message."""
    words = [f"{key}={rule[key]}" for key in KEYS[2:-2] if key in rule]
    return with_comment(
        " ".join([rule["type"], rule["action"], *words, *([] if is_live(rule) else ["(disabled)"])]), rule
    )
