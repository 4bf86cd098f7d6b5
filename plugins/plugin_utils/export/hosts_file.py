"""Reads an inventory's existing hosts.yml, and adds hosts to it.

The hosts are inserted into the file's text, so that everything else stays as the user wrote it. Loading and dumping
would not do: even ruamel.yaml's round trip drops some comments, changes indentation and line ends, and breaks JSON.
"""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

import yaml

from ...module_utils._model.errors import Refusal

KeyPath = tuple[str, ...]  # the keys that lead to a value, such as ("all", "children", "web")


class _Edit(NamedTuple):
    """Text that replaces a span of the file. An empty span makes it an insertion."""

    start: int
    end: int
    text: str


class HostsFile:
    """The text of a YAML inventory. Creating one raises a Refusal if the text is not a mapping of groups."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._groups = _groups_in(text)

    def hosts(self) -> dict[str, dict[str, Any]]:
        """Return the hosts of all groups, each with the variables that this file gives it."""
        hosts: dict[str, dict[str, Any]] = {}
        for _, group in self._groups:
            for host, variables in _mapping(group.get("hosts")).items():
                hosts.setdefault(host, {}).update(_mapping(variables))
        return hosts

    def members(self, name: str) -> set[str]:
        """Return the hosts of a group and of all groups below it."""
        names = [name]
        for parent in names:  # the loop appends to this list
            children = (_mapping(group.get("children")) for path, group in self._groups if path[-1] == parent)
            names += {child for each in children for child in each} - set(names)
        return {host for path, group in self._groups if path[-1] in names for host in _mapping(group.get("hosts"))}

    def with_members(self, name: str, hosts: Collection[str]) -> str:
        """Return the text with the hosts added to the group. Raise a Refusal if anything else would change."""
        new = sorted(set(hosts) - self.members(name), key=str.lower)
        if not new:
            return self._text
        path = (*self._path_of(name), "hosts")
        newline = "\r\n" if "\r\n" in self._text else "\n"
        before = self._text if self._text.endswith("\n") or not self._text else self._text + newline
        after = before
        for edit in reversed(list(_edits(before, path, new))):
            after = after[: edit.start] + edit.text.replace("\n", newline) + after[edit.end :]
        if not _only_adds(before, after, path, new):
            raise Refusal(f"is laid out so that no host can be added. Add {', '.join(new)} to {name} by hand.")
        return after

    def _path_of(self, name: str) -> KeyPath:
        """Return where the group is defined. Of several places, prefer one with hosts, then one with any content."""
        places = [(not group.get("hosts"), not group, path) for path, group in self._groups if path[-1] == name]
        return min(places)[-1] if places else (name,)


def _load(text: str) -> Any:
    """Return the file's data with every scalar as text, whatever its tag. Refuse text that is not YAML."""
    try:
        return yaml.load(text, yaml.BaseLoader)
    except yaml.YAMLError as error:  # its message would quote the line, which may hold a secret
        mark = getattr(error, "problem_mark", None)
        raise Refusal(f"is not valid YAML{f' at line {mark.line + 1}' if mark else ''}. Fix it.") from None


def _groups_in(text: str) -> list[tuple[KeyPath, dict[str, Any]]]:
    """Return each group of the file, at any depth, with its path."""
    data = _load(text)
    if data and not isinstance(data, dict):
        raise Refusal("is not a mapping of groups. If it is encrypted, decrypt it first.")
    groups: list[tuple[KeyPath, dict[str, Any]]] = [((name,), _mapping(each)) for name, each in _mapping(data).items()]
    for path, group in groups:  # the loop appends to this list
        children = _mapping(group.get("children"))
        groups += [((*path, "children", name), _mapping(child)) for name, child in children.items()]
    return groups


def _mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _only_adds(before: str, after: str, path: KeyPath, hosts: list[str]) -> bool:
    """Tell whether `after` has the data of `before`, plus the hosts at `path`, and nothing else."""
    expected = _mapping(_load(before))
    try:
        found = _mapping(_load(after))
        _mapping_at(expected, path).update({host: _mapping_at(found, path)[host] for host in hosts})
    except (Refusal, KeyError):
        return False
    return found == expected


def _mapping_at(data: dict[str, Any], path: KeyPath) -> dict[str, Any]:
    """Return the mapping at `path`, and create it if it is missing."""
    for key in path:
        data[key] = _mapping(data.get(key))
        data = data[key]
    return data


def _edits(text: str, path: KeyPath, hosts: list[str]) -> Iterator[_Edit]:
    """Yield the edits that add the hosts at `path`, in the order of the text."""
    # Follow the path as far as the file has it. What remains of it is written along with the hosts.
    node: Any = yaml.compose(text, yaml.BaseLoader)
    key, is_in_braces = None, False
    while path and (entry := _entry(node, path[0])):
        is_in_braces, path = bool(node.flow_style), path[1:]
        key, node = entry

    if isinstance(node, yaml.MappingNode) and node.flow_style:
        inside = text.index("{", node.start_mark.index) + 1
        yield _Edit(inside, inside, _as_json(path, hosts)[1:-1] + (", " if node.value else ""))
    elif isinstance(node, yaml.MappingNode):
        yield from _insertions_in_block(text, node, path, hosts)
    elif is_in_braces:
        yield _Edit(node.start_mark.index, node.end_mark.index, f" {_as_json(path, hosts)}")
    elif key is None:  # the file is empty, or has only comments
        yield _Edit(len(text), len(text), _as_block(path, hosts, 0))
    elif node.value in ("", "~", "null"):
        next_line = text.index("\n", node.end_mark.index) + 1
        yield _Edit(node.start_mark.index, node.end_mark.index, "")
        yield _Edit(next_line, next_line, _as_block(path, hosts, key.start_mark.column + 2))


def _entry(node: Any, name: str) -> tuple[Any, Any] | None:
    """Return the nodes of a key and its value, if `node` is a mapping that has the key."""
    entries = node.value if isinstance(node, yaml.MappingNode) else ()
    return next(((key, value) for key, value in entries if key.value == name), None)


def _insertions_in_block(text: str, node: Any, path: KeyPath, hosts: list[str]) -> Iterator[_Edit]:
    """Yield the edits for an indented mapping. Missing keys go to its end, and hosts to their place in the alphabet."""
    keys = [key for key, _ in node.value]

    def insertion(index: int, names: list[str]) -> _Edit:
        place = _start_with_comments(text, index)
        return _Edit(place, place, _as_block(path, names, keys[0].start_mark.column))

    if path:
        yield insertion(node.end_mark.index, hosts)
        return
    for host in hosts:
        later = (key.start_mark.index for key in keys if key.value.lower() > host.lower())
        yield insertion(next(later, node.end_mark.index), [host])


def _start_with_comments(text: str, index: int) -> int:
    """Return where the line at `index` starts, or where the comments and empty lines just above it do."""
    place = text.rfind("\n", 0, index) + 1
    while place:
        before = text.rfind("\n", 0, place - 1) + 1
        if not re.match(r"\s*(#|$)", text[before:place]):
            break
        place = before
    return place


def _as_block(path: KeyPath, hosts: list[str], indent: int) -> str:
    """Return the keys of `path` and the hosts below them, as indented lines."""
    lines = [f"{'  ' * depth}{name}:" for depth, name in enumerate(path)]
    lines += [f"{'  ' * len(path)}{_as_key(host)}:" for host in hosts]
    return "".join(f"{' ' * indent}{line}\n" for line in lines)


def _as_key(host: str) -> str:
    """Return the name, in quotes if a parser could read it as anything but text."""
    is_plain = re.fullmatch(r"(?![yYnN]$)[A-Za-z][\w.-]*", host) and yaml.safe_load(host) == host
    return host if is_plain else f"'{host}'"


def _as_json(path: KeyPath, hosts: list[str]) -> str:
    """Return the keys of `path` and the hosts below them as JSON, since the whole file may be JSON."""
    data: Mapping[str, object] = dict.fromkeys(hosts)
    for name in reversed(path):
        data = {name: data}
    return json.dumps(data)
