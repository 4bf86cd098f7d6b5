"""The kinds of value that only the cluster's objects have, and how a declared value meets the one that exists."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import Any

from .._model.errors import Refusal, Refusals
from .._model.records import Field, Record
from .._model.values import ABSENT, Kind, excerpt, is_blank


class Composite(Kind):
    """A value of several parts. A mapping is a patch of them, and text is the whole value."""

    def read_parts(self, given: object) -> Any:
        """Return what a user wrote as plain data, for `over`."""
        raise NotImplementedError

    def over(self, wanted: Any, found: str | None) -> str:
        """Return the text that results from the declared parts and the present text."""
        raise NotImplementedError


class Options(Record, Composite):
    """A property string that Proxmox lists as a mapping, and replaces as a whole."""

    def read_parts(self, given: object) -> Any:
        """Return the declared parts. Text is the whole value, so it unsets the parts that it omits."""
        patch = self.read_patch(given)
        return patch if isinstance(given, Mapping) else {**dict.fromkeys(self.fields), **patch}

    def over(self, wanted: Any, found: str | None) -> str:
        """Return the property string with the declared parts applied."""
        return self.print(self.completed(self.patched(self.parse(found), wanted)))

    def show(self, text: str) -> str:
        return self.print(self.parse(text))


class Entry(Record):
    """A property string in a list. It is always declared whole."""

    def read(self, given: object) -> str:
        return self.print(self.completed({name: text for name, text in self.read_patch(given).items() if text}))

    def show(self, text: str) -> str:
        return self.print(self.parse(text))


class Array(Kind):
    """A list that Proxmox takes as a repeated parameter.

    Its text has a line for each item, and their order is ignored.
    """

    def __init__(self, item: Kind) -> None:
        self.item = item
        self.description = f"a list, each {item.description}"

    def read(self, given: object) -> str:
        lines = []
        with Refusals() as refusals:
            for number, item in enumerate(given if isinstance(given, list) else [given], 1):
                with refusals.apart(f"entry {number}"):
                    lines += [] if is_blank(item) else [self.item.read(item)]
        return "\n".join(dict.fromkeys(lines))

    def meaning(self, text: str) -> Hashable:
        return frozenset(map(self.item.meaning, text.split("\n")))

    def show(self, text: str) -> str:
        return "\n".join(sorted(map(self.item.show, text.split("\n"))))

    def plain(self, text: str) -> object:
        return [self.item.plain(line) for line in text.split("\n")]


def read_value(field: Field, given: object) -> Any:
    """Return the declared text, the declared parts of a composite, or None for a value that is to be unset."""
    kind = field.kind
    read = kind.read_parts if isinstance(kind, Composite) else kind.read
    wanted = None if given == ABSENT else read(given)
    if wanted is not None and wanted != "":
        return wanted
    if field.required and field.default is None:
        raise Refusal(f"cannot be {excerpt(given)}. Give {kind.description}.")
    return None


def value_after(field: Field, wanted: Any, found: str | None) -> str | None:
    """Return the text that a declared value leaves. A default is left unset where Proxmox allows that."""
    text = field.kind.over(wanted, found) if isinstance(field.kind, Composite) and wanted is not None else wanted
    if field.same(text, found):
        return found
    if field.meaning(text) is not None:
        return text
    return field.default if field.required else None


def listed_text(value: Any) -> str:
    """Return a value of an API's list as text."""
    if isinstance(value, Mapping):
        return ",".join(f"{name}={part}" for name, part in sorted(value.items()))
    return "\n".join(value) if isinstance(value, list) else str(value)


def as_parameter(field: Field, text: str) -> Any:
    """Return a value as a request takes it."""
    return text.split("\n") if isinstance(field.kind, Array) else text
