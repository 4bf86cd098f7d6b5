"""The lines of a description that say which build a guest has, and how far its rebuild has got.

They are no part of the description that is declared, shown or exported.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

from .errors import Refusal
from .notes import fitting

if TYPE_CHECKING:
    from .guest import Guest

_BUILD, _FORMER, _REBUILDING = "build", "former builds", "rebuilding"
_LINE = re.compile(rf"\s*^\[steady\.proxmox ({_BUILD}|{_FORMER}|{_REBUILDING}): (.*)\][ \t\r]*$", re.MULTILINE)


@dataclass(frozen=True)
class Progress:
    """All that a later run needs to finish a rebuild, or to give it up."""

    vmid: int | None  # a clone inherits the line, but not the work
    node: str
    build: str = ""  # empty once all that is left to do is the start
    source: str = ""
    stops: Mapping[str, str] = field(default_factory=dict)  # by slot, the unusedN in which its new volume waits
    drives: Mapping[str, str] = field(default_factory=dict)  # by slot, what it is to hold
    spare: int | None = None
    restart: bool = False  # the rebuild has shut the guest down
    swapping: bool = False  # from here on it can only be finished
    replaced: Mapping[str, str] = field(default_factory=dict)  # the former volumes, by slot

    def __post_init__(self) -> None:
        """Anyone may have edited it, and giving a rebuild up destroys what `stops` names."""
        is_whole = self.stops.keys() == self.drives.keys() >= self.replaced.keys()
        if not (is_whole and all(slot.startswith("unused") for slot in self.stops.values())):
            raise ValueError


@dataclass(frozen=True)
class Builds:
    label: str | None = None
    former: Mapping[str, str | None] = field(default_factory=dict)  # by the system volume that a snapshot holds
    progress: Progress | None = None

    @classmethod
    def of(cls, guest: Guest) -> Builds:
        lines = dict(_LINE.findall(guest.values.get("description", "")))
        try:
            former, noted = (_mapping(lines.get(name)) for name in (_FORMER, _REBUILDING))
            progress = Progress(**noted) if noted and noted["vmid"] == guest.vmid else None
        except (AttributeError, KeyError, TypeError, ValueError):
            raise Refusal(
                f"a line of its description that starts with [steady.proxmox {_REBUILDING} or [steady.proxmox "
                f"{_FORMER} has been edited, and cannot be read. Restore or delete it."
            ) from None
        return cls(label_in(guest.values.get("description")), former, progress)

    @property
    def of_disks(self) -> str | None:
        """The label is written only when a rebuild ends, and the disks are new before that."""
        return self.progress.build if self.progress and self.progress.swapping else self.label

    def written_into(self, description: str | None) -> str | None:
        lines = {
            _BUILD: self.label,
            _FORMER: json.dumps(self.former, sort_keys=True) if self.former else None,
            _REBUILDING: json.dumps(asdict(self.progress)) if self.progress else None,
        }
        return _joined(own_text(description), [(name, text) for name, text in lines.items() if text])


def label_in(description: str | None) -> str | None:
    return dict(_LINE.findall(description or "")).get(_BUILD, "").strip() or None


def own_text(description: str | None) -> str | None:
    """What people have written."""
    if not description or not _LINE.search(description):
        return description
    return _LINE.sub("", description).rstrip().lstrip("\n") or None


def described(found: str | None, wanted: str | None) -> str | None:
    """The description with another text, and the same marked lines."""
    lines, wanted = _LINE.findall(found or ""), own_text(wanted)
    return _joined(wanted, lines) if lines else wanted


def _mapping(text: str | None) -> dict[str, Any]:
    return dict(json.loads(text or "{}"))


def _joined(text: str | None, lines: Iterable[tuple[str, str]]) -> str | None:
    marked = [f"[steady.proxmox {name}: {value}]" for name, value in lines]
    return fitting("\n\n".join(filter(None, [(text or "").rstrip(), *marked]))) or None
