"""An inventory's existing hosts.yml. Hosts are added to its text, so that comments, vaulted values and layout stay."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import yaml

from ...module_utils._model.errors import Refusal


class HostsFile:
    def __init__(self, text: str) -> None:
        self._text = text
        self._groups = _groups_in(text)

    def hosts(self) -> dict[str, dict[str, Any]]:
        """In any group, with the variables that stand beside them."""
        hosts: dict[str, dict[str, Any]] = {}
        for _, group in self._groups:
            for host, variables in _mapping(group.get("hosts")).items():
                hosts.setdefault(host, {}).update(_mapping(variables))
        return hosts

    def members(self, name: str) -> set[str]:
        names = [name]
        for parent in names:
            children = (_mapping(group.get("children")) for path, group in self._groups if path[-1] == parent)
            names += {child for each in children for child in each} - set(names)
        return {host for path, group in self._groups if path[-1] in names for host in _mapping(group.get("hosts"))}

    def with_members(self, name: str, hosts: Collection[str]) -> str:
        new = sorted(set(hosts) - self.members(name), key=str.lower)
        if not new:
            return self._text
        places = [(not group.get("hosts"), not group, path) for path, group in self._groups if path[-1] == name]
        path = (*min(places)[-1], "hosts") if places else (name, "hosts")
        newline = "\r\n" if "\r\n" in self._text else "\n"
        text = self._text if self._text.endswith("\n") or not self._text else self._text + newline
        expected = _mapping(_load(text))
        for start, end, addition in reversed(list(_edits(text, yaml.compose(text, yaml.BaseLoader), path, new))):
            text = text[:start] + addition.replace("\n", newline) + text[end:]
        try:
            found = _mapping(_load(text))
            _at(expected, path).update({host: _at(found, path)[host] for host in new})
            is_right = found == expected
        except (Refusal, KeyError):
            is_right = False
        if not is_right:
            raise Refusal(f"is laid out so that no host can be added. Add {', '.join(new)} to {name} by hand.")
        return text


def _load(text: str) -> Any:
    """Every scalar as text, whatever its tag."""
    try:
        return yaml.load(text, yaml.BaseLoader)
    except yaml.YAMLError as error:  # whose text would quote the line, and that may hold a secret
        mark = getattr(error, "problem_mark", None)
        raise Refusal(f"is not valid YAML{f' at line {mark.line + 1}' if mark else ''}. Mend it.") from None


def _groups_in(text: str) -> list[tuple[tuple[str, ...], dict[str, Any]]]:
    data = _load(text)
    if data and not isinstance(data, dict):
        raise Refusal("is not a mapping of groups. If it is encrypted, decrypt it first.")
    groups: list[tuple[tuple[str, ...], dict[str, Any]]] = [
        ((name,), _mapping(group)) for name, group in _mapping(data).items()
    ]
    for path, group in groups:
        children = _mapping(group.get("children"))
        groups += [((*path, "children", name), _mapping(child)) for name, child in children.items()]
    return groups


def _mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _at(data: dict[str, Any], path: tuple[str, ...]) -> dict[str, Any]:
    for key in path:
        data[key] = data = _mapping(data.get(key))
    return data


def _edits(
    text: str, node: Any, path: tuple[str, ...], hosts: list[str], key: Any = None, in_braces: bool = False
) -> Iterator[tuple[int, int, str]]:
    """What replaces which span, in the order of the text. `node` is the value of `key`, and `path` leads on from it."""
    is_mapping = isinstance(node, yaml.MappingNode)
    for own_key, value in node.value if is_mapping and path else ():
        if own_key.value == path[0]:
            yield from _edits(text, value, path[1:], hosts, own_key, bool(node.flow_style))
            return
    if is_mapping and node.flow_style:
        inside = text.index("{", node.start_mark.index) + 1
        yield inside, inside, _in_braces(path, hosts)[1:-1] + (", " if node.value else "")
    elif is_mapping:
        indent = node.value[0][0].start_mark.column
        for group in [hosts] if path else [[host] for host in hosts]:
            later = (each for each, _ in node.value if not path and each.value.lower() > group[0].lower())
            follower = next(later, None)
            place = _above(text, follower.start_mark.index if follower else node.end_mark.index)
            yield place, place, _as_block(path, group, indent)
    elif in_braces:
        yield node.start_mark.index, node.end_mark.index, f" {_in_braces(path, hosts)}"
    elif key is None:
        yield len(text), len(text), _as_block(path, hosts, 0)
    elif node.value in ("", "~", "null"):
        next_line = text.index("\n", node.end_mark.index) + 1
        yield node.start_mark.index, node.end_mark.index, ""
        yield next_line, next_line, _as_block(path, hosts, key.start_mark.column + 2)


def _above(text: str, index: int) -> int:
    """The start of that line, or of the comments and empty lines that lead up to it."""
    place = text.rfind("\n", 0, index) + 1
    while place:
        before = text.rfind("\n", 0, place - 1) + 1
        if not re.match(r"\s*(#|$)", text[before:place]):
            break
        place = before
    return place


def _as_block(path: tuple[str, ...], hosts: list[str], indent: int) -> str:
    lines = [f"{'  ' * depth}{name}:" for depth, name in enumerate(path)]
    lines += [f"{'  ' * len(path)}{_as_key(host)}:" for host in hosts]
    return "".join(f"{' ' * indent}{line}\n" for line in lines)


def _as_key(host: str) -> str:
    is_plain = re.fullmatch(r"(?![yYnN]$)[A-Za-z][\w.-]*", host) and yaml.safe_load(host) == host
    return host if is_plain else f"'{host}'"


def _in_braces(path: tuple[str, ...], hosts: list[str]) -> str:
    """As JSON, which the file may be."""
    data: Mapping[str, object] = dict.fromkeys(hosts)
    for name in reversed(path):
        data = {name: data}
    return json.dumps(data)
