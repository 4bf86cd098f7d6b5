"""Fields, and the property strings (`virtio=MAC,bridge=vmbr0`) that are made of them."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Callable, Optional

from .errors import Refusal, Refusals, listed, suggestion
from .mappings import unknown_key
from .values import ABSENT, Kind, Mac, Number, Text, excerpt, is_blank, spellings

Parts = dict[str, str]
Patch = dict[str, Optional[str]]  # None removes the sub-option

_SYNONYMS = {
    "vlan": "tag",
    "vlanid": "tag",
    "vlantag": "tag",
    "gateway": "gw",
    "address": "ip",
    "mountpoint": "mp",
    "readonly": "ro",
    "type": "cputype",
    "hwaddr": "macaddr",
    "macaddr": "hwaddr",
    "importfrom": "import_from",
}


@dataclass(frozen=True)
class Field:
    """One row of a key table: a key of a guest, or a sub-option of one."""

    kind: Kind
    default: str | None = None
    count: int = 0  # net0 to net31 is one row with a count of 32
    required: bool = False
    generated: bool = False  # chosen by the server, and kept when a whole value leaves it out
    fixed: bool = False  # can be set only when the guest or volume is created
    root_only: bool = False
    since: int = 0  # the first major release that has it
    until: int = 0  # the last major release that has it

    def meaning(self, text: str | None) -> Hashable:
        """Return a value that is equal for texts that mean the same, and None for one that is unset or the default."""
        if not text:
            return None
        meaning = _meaning(self.kind, text)
        return None if self.default is not None and meaning == _meaning(self.kind, self.default) else meaning

    def same(self, one: str | None, other: str | None) -> bool:
        """Tell whether two texts mean the same for this field."""
        return one == other or self.meaning(one) == self.meaning(other)


UNKNOWN = Field(Kind())


def may_be_newer(kind: Kind, given: object) -> bool:
    """Tell whether a value may be passed on unchecked, since a newer Proxmox may accept it.

    Numbers may not, because planners calculate with them. Nor may text that YAML has turned into a boolean or a float,
    because its spelling is lost.
    """
    return not isinstance(kind, Number) and not (isinstance(kind, Text) and isinstance(given, (bool, float)))


class Record(Kind):
    """A property string. Sub-options that the table does not know are carried along as text."""

    description = "a mapping of sub-options"

    def __init__(
        self,
        fields: Mapping[str, Field],
        bare: str | None = None,
        printed_bare: bool = True,
        device: bool = False,
        aliases: Mapping[str, str] | None = None,
        rule: Callable[[Parts], None] | None = None,
    ) -> None:
        self.fields = fields
        self.bare = bare  # the sub-option whose name may be left out
        self.printed_bare = printed_bare  # Proxmox leaves that name out too
        self.device = device  # a device exists even when all its sub-options are at their defaults
        self.aliases = aliases or {}
        self.rule = rule  # refuses combinations of sub-options

    def field(self, name: str) -> Field:
        """Return the field of a sub-option, or UNKNOWN if the table lacks it."""
        return self.fields.get(name, UNKNOWN)

    def part_key(self, key: str, name: str) -> str:
        """Return a sub-option's key in a diff: `net0.tag`, but plain `memory` if it is the setting itself."""
        return key if name == self.bare and self.printed_bare and not self.device else f"{key}.{name}"

    def named(self, name: str, value: object) -> dict[str, object]:
        """Return the sub-options that one `name=value` stands for, with aliases resolved."""
        return {self.aliases.get(name, name): value}

    def pairs(self, text: str) -> list[tuple[str, str]]:
        """Split a property string into names and values. A value without a name belongs to the bare sub-option."""
        pairs = []
        for piece in filter(str.strip, text.split(",")):
            name, equals, value = piece.partition("=")
            if self.bare and not equals:
                pairs.append((self.bare, name.strip()))
            else:
                pairs.append((name.strip(), value.strip()))
        return pairs

    def parse(self, text: str | None) -> Parts:
        """Return the sub-options of a property string, as a new dict that the caller may edit."""
        return dict(_parsed(self, text)) if text else {}

    def print(self, parts: Parts) -> str:
        """Return the property string in Proxmox's order: the bare value, the required parts, the rest by name."""
        order = sorted(parts, key=lambda name: (name != self.bare, not self.field(name).required, name))
        return ",".join(
            parts[name]
            if name == self.bare and self.printed_bare and "=" not in parts[name]
            else f"{name}={parts[name]}"
            for name in order
        )

    def read_patch(self, given: object, lenient: bool = False) -> Patch:
        """Validate the sub-options that a user gives, as a mapping or as the text that `qm set` takes.

        With `lenient`, unknown sub-options and values are passed on as text instead of being refused.
        """
        patch: Patch = {}
        with Refusals() as refusals:
            for spelled, spelled_value in self._given_pairs(given):
                for name, value in self.named(self._known_spelling(spelled), spelled_value).items():
                    if name not in self.fields and not lenient:
                        raise unknown_key(given, spelled, self.unknown(name))
                    if is_blank(value):
                        continue
                    if name in patch:
                        raise Refusal(f"{name} is given twice. Keep one.")
                    with refusals.apart(name):
                        as_text = lenient and may_be_newer(self.field(name).kind, value)
                        patch[name] = self._read_part(UNKNOWN if as_text else self.field(name), value)
        return patch

    def _given_pairs(self, given: object) -> list[tuple[str, object]]:
        if isinstance(given, Mapping):
            return [(str(name).strip(), value) for name, value in given.items()]
        if isinstance(given, (list, tuple)):
            given = ",".join(str(entry) for entry in given)
        if self.bare and not isinstance(given, str):
            return [(self.bare, given)]
        pairs = self.pairs(Kind().read(given))
        for name, value in pairs:
            if not value:
                raise Refusal(f"{excerpt(name)} has no value. Write name=value, or a mapping of {listed(self.fields)}.")
        return list(pairs)

    def _known_spelling(self, name: str) -> str:
        return next((each for each in spellings(name) if each in self.fields or each in self.aliases), name)

    def unknown(self, name: str, also: tuple[str, ...] = ()) -> str:
        """Return the complaint about an unknown sub-option. `also` has further names to suggest."""
        names = [*also, *self.fields]
        synonyms = {**_SYNONYMS, "mac": "macaddr" if "macaddr" in names else "hwaddr"}
        hint = suggestion(name, names, synonyms) or f" It takes {listed(names)}."
        return f"there is no sub-option {excerpt(name)}.{hint}"

    @staticmethod
    def _read_part(field: Field, value: object) -> str | None:
        if value == ABSENT and isinstance(field.kind, Mac):
            raise Refusal(
                "a NIC always has one, and Proxmox would generate a new one on every run. Give one, or leave it out."
            )
        if value == ABSENT:
            return None
        if isinstance(value, str) and "," in value and not field.kind.takes_commas:
            raise Refusal(f"{excerpt(value)} holds a comma, which would start another sub-option. Leave it out.")
        return field.kind.read(value) or None

    def patched(self, found: Parts, patch: Patch, whole: bool = False) -> Parts:
        """Return `found` with the patch applied. With `whole`, drop what the patch omits, unless it is generated.

        A sub-option whose meaning stays the same keeps its spelling, because Proxmox compares the text.
        """
        parts = dict(found)
        dropped: Patch = {name: None for name in found if whole and not self.field(name).generated}
        for name, text in {**dropped, **patch}.items():
            if not self.field(name).same(text, found.get(name)):
                parts.pop(name, None)
                parts.update({name: text} if text else {})
        return parts

    def readable(self, parts: Parts) -> Parts:
        """Return the sub-options as a diff compares and shows them."""
        return parts

    def completed(self, parts: Parts) -> Parts:
        """Fill in what the server insists on, and refuse what it would refuse."""
        complete = dict(parts)
        for name, field in self.fields.items():
            if field.required and name not in complete:
                if field.default is None:
                    raise Refusal(f"needs {name} ({field.kind.description}).")
                complete[name] = field.default
        if self.rule:
            self.rule(complete)
        return complete

    def meaning(self, text: str) -> Hashable:
        meanings = ((name, self.field(name).meaning(value)) for name, value in self.parse(text).items())
        significant = frozenset(pair for pair in meanings if pair[1] is not None)
        return significant if significant or self.device else None

    def plain(self, text: str) -> object:
        parts = self.parse(text)
        known = {name: self.fields[name].kind.plain(value) for name, value in parts.items() if name in self.fields}
        return known[self.bare] if self.bare and self.printed_bare and list(parts) == [self.bare] else known


# Planning reads and compares the same few values over and over.
@lru_cache(maxsize=1024)
def _meaning(kind: Kind, text: str) -> Hashable:
    return kind.meaning(text)


@lru_cache(maxsize=1024)
def _parsed(record: Record, text: str) -> Parts:
    return {name: str(value) for pair in record.pairs(text) for name, value in record.named(*pair).items() if value}
