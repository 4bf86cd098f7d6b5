"""The lines of a description that say which build a guest has, and how far its rebuild has got.

They are no part of the description that is declared, shown or exported.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

from .descriptions import BUILD, FORMER_BUILDS, REBUILDING, marks_in, with_marks
from .errors import Refusal

if TYPE_CHECKING:
    from .guest import Guest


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
        lines = dict(marks_in(guest.values.get("description")))
        try:
            former, noted = (_mapping(lines.get(name)) for name in (FORMER_BUILDS, REBUILDING))
            progress = Progress(**noted) if noted and noted["vmid"] == guest.vmid else None
        except (AttributeError, KeyError, TypeError, ValueError):
            raise Refusal(
                f"a line of its description that starts with [steady.proxmox {REBUILDING} or [steady.proxmox "
                f"{FORMER_BUILDS} has been edited, and cannot be read. Restore or delete it."
            ) from None
        return cls(label_in(guest.values.get("description")), former, progress)

    @property
    def of_disks(self) -> str | None:
        """The label is written only when a rebuild ends, and the disks are new before that."""
        return self.progress.build if self.progress and self.progress.swapping else self.label

    def written_into(self, description: str | None) -> str | None:
        lines = {
            BUILD: self.label,
            FORMER_BUILDS: json.dumps(self.former, sort_keys=True) if self.former else None,
            REBUILDING: json.dumps(asdict(self.progress)) if self.progress else None,
        }
        notes = [mark for mark in marks_in(description) if mark[0] not in lines]
        return with_marks(description, [*((name, text) for name, text in lines.items() if text), *notes])


def label_in(description: str | None) -> str | None:
    return dict(marks_in(description)).get(BUILD, "").strip() or None


def _mapping(text: str | None) -> dict[str, Any]:
    return dict(json.loads(text or "{}"))
