"""Which inventory a guest belongs to: the tag `owner.WORD`, and a line of its description that names the guest.

The tag is in the cluster's list of guests, so one request finds an owner's guests. A clone or a restored backup
inherits the tag. It inherits the line too, but that then names another guest.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

from .descriptions import OWNER, marks_in, with_marks
from .guest import Guest
from .special_values import TAGS
from .values import NEW

TAG_PREFIX = "owner."
OWNER_KEY = "owner"  # in a plan's changes

_MARK = re.compile(r"(\S+), vmid (\S+), name (\S*)(?:, final backup (\S+))?")


@dataclass(frozen=True)
class Owner:
    """The option `owner`."""

    word: str | None  # in lower case; None for `absent`
    final_backup: str | None = None


@dataclass(frozen=True)
class OwnerMark:
    """The line of a description that records a guest's owner, with the vmid and name that it was written for."""

    word: str
    vmid: str
    name: str
    final_backup: str | None = None  # kept on the guest, because a pruned guest has no host that could declare it

    @classmethod
    def naming(cls, guest: Guest, word: str, final_backup: str | None = None) -> OwnerMark:
        """Return the mark that fits this guest, and no copy of it."""
        return cls(word, str(guest.vmid or NEW), (guest.name or "").lower(), final_backup)

    def __str__(self) -> str:
        backup = f", final backup {self.final_backup}" if self.final_backup else ""
        return f"{self.word}, vmid {self.vmid}, name {self.name}{backup}"


def creation_note(word: str) -> str:
    """Return the note that a new guest carries until it is tagged. Any other owner's tag on it is inherited."""
    return f"created for the owner {word}"


def word_in(tag: str) -> str | None:
    """Return the owner that a tag names, in lower case, or None for any other tag."""
    tag = tag.lower()
    if not tag.startswith(TAG_PREFIX):
        return None
    return tag.removeprefix(TAG_PREFIX) or None


def owners_in(tags: str | None) -> list[str]:
    """Return the owners that a guest's tags name."""
    return sorted(set(filter(None, map(word_in, TAGS.split(tags or "")))))


def mark_of(guest: Guest) -> OwnerMark | None:
    """Return the mark in the guest's description, whichever guest it names."""
    match = _MARK.fullmatch(dict(marks_in(guest.values.get("description"))).get(OWNER, ""))
    return OwnerMark(*match.groups()) if match else None


def own_mark(guest: Guest) -> OwnerMark | None:
    """Return the guest's mark if it names the guest's vmid, and the guest has that owner's tag."""
    mark = mark_of(guest)
    is_own = mark and mark.vmid == str(guest.vmid or NEW) and mark.word in owners_in(guest.values.get("tags"))
    return mark if is_own else None


def owner_of(guest: Guest) -> str | None:
    """Return the guest's owner if there is no doubt: it has one owner's tag, and a mark with its vmid and name."""
    mark = own_mark(guest)
    is_certain = mark and mark.name == (guest.name or "").lower() and len(owners_in(guest.values.get("tags"))) == 1
    return mark.word if mark and is_certain else None


def with_mark(description: str | None, mark: OwnerMark | None) -> str | None:
    """Return the description with this mark in place of the one that it has."""
    others = [line for line in marks_in(description) if line[0] != OWNER]
    return with_marks(description, [*others, *([(OWNER, str(mark))] if mark else ())])


def without_own_tag(guest: Guest) -> Guest:
    """Return the guest with only the tags that `config` declares."""
    mark = own_mark(guest)
    if mark is None:
        return guest
    tags = ";".join(tag for tag in TAGS.split(guest.values["tags"]) if word_in(tag) != mark.word)
    return replace(guest, config={**guest.config, "tags": tags})
