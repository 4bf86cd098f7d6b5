"""The option `ha`: what it declares, and how it is read."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ...._model.errors import Refusal, Refusals, about
from ...._model.mappings import known_entries, unknown_key
from ...._model.records import Field
from ...._model.values import ABSENT, CONFIG_ID, FLAG, NODE, Text, Whole, excerpt, is_blank, truth
from ..named import by_name, is_absent, is_wanted, warn_about_bare_names
from .layout import OWN


class _Comment(Text):
    """The comment of an HA resource, which Proxmox can store only in Latin-1."""

    def read(self, given: object) -> str:
        text = super().read(given)
        if beyond := next((letter for letter in text if ord(letter) > 0xFF), None):
            raise Refusal(
                f"{beyond!r} is not a Latin-1 character, and with it Proxmox would garble the comments of all HA "
                "resources. Replace it."
            )
        return text


RESOURCE_KEYS = {
    "max_restart": Field(Whole(0), "1"),
    "max_relocate": Field(Whole(0), "1"),
    "failback": Field(FLAG, "1", since=9),
    "auto-rebalance": Field(FLAG, "1", since=9),
    "group": Field(CONFIG_ID, until=8),
    "comment": Field(_Comment(longest=4096)),
}
_KEYS = (*RESOURCE_KEYS, "nodes", "strict", "rules")
_PRIORITY = Whole(0, 1000)


@dataclass(frozen=True)
class NodePriorities:
    """The declared nodes of a guest's own rule."""

    priorities: Mapping[str, int | None]  # None removes the node
    whole: bool  # a list replaces all nodes; a mapping changes only those that it names

    def names(self, node: str) -> bool:
        """Return whether the declaration decides about this node."""
        return self.whole or node in self.priorities

    def over(self, found: Mapping[str, int]) -> dict[str, int]:
        """Return the priorities that result from applying the declaration to those that were found."""
        merged = {**({} if self.whole else found), **self.priorities}
        return {node: priority for node, priority in sorted(merged.items()) if priority is not None}


@dataclass(frozen=True)
class Ha:
    """The declared HA settings of a guest. Whatever is None or not named stays as it is."""

    absent: bool = False
    settings: Mapping[str, str | None] = field(default_factory=dict)  # None removes the setting
    nodes: NodePriorities | None = None
    strict: bool | None = None
    rules: Mapping[str, bool] = field(default_factory=dict)  # for each shared rule, whether the guest is a member


def read_ha(given: object) -> Ha | None:
    """Parse the option `ha`, and return None if it is blank. Raise Refusal for invalid input."""
    if is_blank(given):
        return None
    with about("ha"):
        given = _parsed(given)
        if isinstance(given, Mapping):
            return _read_options(given)
        if is_absent(given):
            return Ha(absent=True)
        if truth(given):
            return Ha()
        raise Refusal(
            f"{excerpt(given)} is not true, absent or a mapping of options. To take the guest out of HA, write absent; "
            "to leave HA alone, leave it out."
        )


def _parsed(given: object) -> object:
    """Parse a mapping that is given as JSON text, since a survey or `-e key=value` can give only text."""
    try:
        return json.loads(given) if isinstance(given, str) and given.lstrip().startswith("{") else given
    except ValueError:
        return given


def _read_options(given: Mapping[str, Any]) -> Ha:
    if "state" in given:
        raise Refusal(
            "state: follows the guest's own state, so leave it out here. "
            "To take the guest out of HA, write absent in place of the whole mapping."
        )
    entries = known_entries(given, _KEYS, "option")
    read: dict[str, Any] = {}
    with Refusals() as refusals:
        for key, value in entries.items():
            with refusals.apart(key):
                read[key] = _READERS[key](value) if key in _READERS else _read_setting(key, value)
    nodes, rules, strict = read.pop("nodes", None), read.pop("rules", {}), read.pop("strict", None)
    if read.get("group") and nodes and nodes.over({}):
        raise Refusal("group and nodes both say where the guest runs. Keep one.")
    return Ha(False, read, nodes, strict, rules)


def _read_setting(key: str, given: object) -> str | None:
    if given == ABSENT or (key != "comment" and is_absent(given)):
        return None
    return _shared_name(given) if key == "group" else RESOURCE_KEYS[key].kind.read(given)


def _read_strict(given: object) -> bool:
    return not is_absent(given) and FLAG.read(given) == "1"


def _items(given: object) -> list[Any]:
    entries = [each for each in (given if isinstance(given, list) else [given]) if not is_blank(each)]
    parts = [part for each in entries for part in (re.split(r"[\s,;]+", each) if isinstance(each, str) else [each])]
    return [part for part in parts if part != ""]


def read_priorities(given: object) -> NodePriorities | None:
    """Parse `nodes`. A mapping changes only the nodes that it names, and anything else is the whole list.

    Return None for a mapping that declares nothing.
    """
    if is_absent(given):
        return NodePriorities({}, whole=True)
    is_patch = isinstance(given, Mapping)
    priorities: dict[str, int | None] = {}
    for name, rank in given.items() if isinstance(given, Mapping) else _pairs(given):
        node = NODE.read(name)
        if not is_blank(rank):
            with about(node):
                priority = _read_priority(rank)
            if priorities.setdefault(node, priority) != priority:
                raise Refusal(f"{node} is given twice, with different priorities. Keep one.")
        elif rank is None and isinstance(given, Mapping) and all(each is None for each in given.values()):
            raise unknown_key(given, name, f"{node} has no priority. Write a list, as [{node}], or {{{node}: 1}}.")
    warn_about_bare_names(given if isinstance(given, Mapping) else {}, "{pve1: 2, pve2: 1}")
    return NodePriorities(priorities, whole=not is_patch) if priorities or not is_patch else None


def _read_priority(given: object) -> int | None:
    if is_absent(given):
        return None
    return 0 if given is True else int(_PRIORITY.read(given))


def _pairs(given: object) -> list[tuple[object, object]]:
    """Return (node, priority) for each `pve1`, `pve1:2`, or `{pve1: 2}`, which is how YAML reads `pve1: 2`."""
    pairs: list[tuple[object, object]] = []
    for item in _items(given):
        if isinstance(item, Mapping):
            pairs += item.items()
        else:
            name, colon, rank = item.partition(":") if isinstance(item, str) else (item, "", "")
            pairs.append((name, rank if colon and rank else 0))
    return pairs


def _read_rules(given: object) -> dict[str, bool]:
    if is_absent(given):
        raise Refusal("name each rule that the guest is to leave, as {NAME: absent}.")
    rules = {}
    for name, value in by_name(given, CONFIG_ID, "{db-apart: true}").items():
        wanted = is_wanted(value)
        if wanted is None and not is_blank(value):
            raise Refusal(f"{name}: {excerpt(value)} is not true or absent. A guest only joins or leaves a rule.")
        if wanted is not None:
            rules[_shared_name(name)] = wanted
    return rules


def _shared_name(given: object) -> str:
    """Return the name of a shared rule or group. Refuse the name of a guest's own one."""
    name = CONFIG_ID.read(given)
    if OWN.fullmatch(name):
        raise Refusal(f"{name} is one guest's own, and goes with that guest. Declare nodes instead.")
    return name


_READERS: Mapping[str, Any] = {"nodes": read_priorities, "strict": _read_strict, "rules": _read_rules}
