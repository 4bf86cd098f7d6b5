"""Resolves `KEY+`, with which a layer appends to the list that the layers below have under `KEY`.

A path is the keys that lead to a value, from the option's name on, as in ("firewall", "ipsets", "admins").
"""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from ...module_utils._guest.shared.named import is_absent
from ...module_utils._model.errors import Refusal, about
from ...module_utils._model.guest_types import GuestType
from ...module_utils._model.mappings import appended_key
from ...module_utils._model.records import Record
from ...module_utils._model.values import Joined, Kind, is_blank, spellings

Path = tuple[str, ...]

_SETTINGS = ("config", "extra_config")
# The lists that may also be written as text, besides those among the settings, each with its separator.
_AS_TEXT = {
    r"disks\.\w+\.(mountoptions|idmap)|ha\.(nodes|rules)": r"[\s,;]+",
    r"(cluster\.)?firewall\.ipsets\.[^.]+(\.entries)?": ",",
    r"cluster\.(firewall\.controller_address|backup_jobs\..+\.mailto|ha_rules\..+\.nodes)": ",",
    r"user_data\.ssh_authorized_keys|cluster\.(backup_jobs\..+\.exclude.path|mappings\..+\.map)": "\n",
}
# The lists that may also be written as a mapping, which then holds them under that key.
_LONG_FORMS = {
    r"(cluster\.)?firewall\.ipsets\.[^.]+": "entries",
    r"cluster\.firewall\.groups\.[^.]+": "rules",
    r"(extra_)?config\.boot": "order",
}
# The lists that may also be written as a mapping whose keys are their items.
_MEMBERS = r"(extra_)?config\.(tags|env)|ha\.(nodes|rules)|cluster\.ha_rules\..+\.nodes"


class Appender:
    """A resolver of `KEY+` for one type of guest. Its refusals never quote a value, which may be a secret."""

    def __init__(self, guest_type: GuestType) -> None:
        self._type = guest_type

    def resolved(self, path: Path, lower: Any, upper: Any) -> Any:
        """Return `upper` with each `KEY+`, at any depth, replaced by `KEY` with the whole list."""
        if isinstance(upper, list):  # its items replace those below, so they have nothing to append to
            return [self.resolved((*path, "[]"), None, item) for item in upper]
        holds_tags = path[0] in _SETTINGS and path[1:] == ("tags",)  # which may end in +
        if holds_tags or not isinstance(upper, dict):
            return upper
        appends = {key: name for key in upper if (name := appended_key(key))}
        below = self._as_mapping(path, lower) if appends or isinstance(lower, dict) else {}
        result = {key: value for key, value in upper.items() if key not in appends}
        for key, value in result.items():
            if isinstance(value, (dict, list)):
                with about(key):
                    result[key] = self.resolved((*path, key), below.get(key), value)
        for key, name in appends.items():
            if not (is_blank(upper[key]) or upper[key] == []):
                name = next((each for each in spellings(name) if each in result or each in below), name)
                start = below.get(name) if is_blank(result.get(name)) else result[name]
                with about(key):
                    result[name] = self._joined((*path, name), start, upper[key])
        return result

    def _joined(self, path: Path, lower: Any, more: Any) -> Any:
        """Return the list at `path` with more items at its end. Refuse a key that holds no list."""
        if is_absent(more):
            raise Refusal(f"only appends. To remove the whole list, write {path[-1]}: absent.")
        if path[0] in _SETTINGS and not isinstance(self._kind(path), Joined):
            raise Refusal(f"{path[-1]} is no list, so nothing can be appended to it. Leave the + out.")
        items = self._items(path, more)
        if items is None:
            raise Refusal(f"takes a list, as in {path[-1]}+: [ITEM]. If {path[-1]} is no list, leave the + out.")
        items = self.resolved(path, None, items)
        long_form = _entry_for(_LONG_FORMS, path)
        if isinstance(lower, dict) and long_form and "cidr" not in lower:
            return {**lower, long_form: [*self._start(path, lower.get(long_form)), *items]}
        if isinstance(lower, dict) and _matches(_MEMBERS, path):
            return {**lower, **self._members(path, items)}
        return [*self._start(path, lower), *items]

    def _start(self, path: Path, lower: Any) -> list[Any]:
        """Return the items that the layers below have at `path`. Refuse a value that is not a list."""
        items = [] if is_blank(lower) or is_absent(lower) else self._items(path, lower)
        if items is None:
            raise Refusal(f"cannot append to the {path[-1]} below it, which is no list. Write that as a list.")
        return items

    def _items(self, path: Path, value: Any) -> list[Any] | None:
        """Return the items of a list in any of its spellings, or None if the value is no list."""
        if isinstance(value, (list, dict)):
            return value if isinstance(value, list) else None
        kind, separator = self._kind(path), _entry_for(_AS_TEXT, path)
        if isinstance(kind, Joined):
            return list(kind.split(kind.read(value)))
        if not (separator and isinstance(value, str)):
            return None
        parsed = from_json(value)
        return parsed if isinstance(parsed, list) else [*filter(None, map(str.strip, re.split(separator, value)))]

    def _members(self, path: Path, items: list[Any]) -> dict[str, Any]:
        """Return a list's items as the entries of the mapping that may stand for it."""
        kind = self._kind(path)
        members: dict[str, Any] = {}
        for item in kind.split(kind.read(items)) if isinstance(kind, Joined) else items:
            name, sign, value = str(item).partition("=" if path[-1] == "env" else ":")
            members.update(item if isinstance(item, dict) else {name: value if sign else True})
        return members

    def _as_mapping(self, path: Path, lower: Any) -> Mapping[str, Any]:
        """Return the mapping that a value below stands for."""
        if isinstance(lower, dict):
            return lower
        if is_blank(lower) or is_absent(lower):
            return {}
        if long_form := _entry_for(_LONG_FORMS, path):
            return {long_form: lower}
        kind = self._kind(path)
        if isinstance(kind, Record):
            return kind.read_patch(lower)
        if isinstance(lower, list):
            raise Refusal(f"is a list in the layer below. To append to it, write {path[-1]}+: [ITEM].")
        return {}

    def _kind(self, path: Path) -> Kind | None:
        """Return the kind of a setting, or of one of its sub-options."""
        if path[0] not in _SETTINGS or len(path) not in (2, 3):
            return None
        kind = self._type.field(path[1]).kind
        if len(path) == 2 or path[1:] == ("boot", "order"):
            return kind
        return kind.field(path[2]).kind if isinstance(kind, Record) else None


def from_json(value: Any) -> Any:
    """Return the mapping or list that a text holds as JSON, and any other value as it is."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(ValueError):
            return json.loads(value)
    return value


def _matches(pattern: str, path: Path) -> bool:
    return bool(re.fullmatch(pattern, ".".join(path)))


def _entry_for(table: Mapping[str, str], path: Path) -> str | None:
    """Return the entry of the first pattern in the table that matches the path."""
    return next((entry for pattern, entry in table.items() if _matches(pattern, path)), None)
