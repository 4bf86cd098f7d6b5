"""The notes that ensure that an approved plan is used only once, and only on the guests that it covers.

Proxmox reuses volume names, so a guest can come to look exactly as it did when it was planned. Only a note on the guest
can tell every controller that the plan has been applied since. A stop or restart needs no note, because it changes the
guest's process id.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass

from .harm import Harm

CREATED_FOR, USED = "created for the approved plan", "has used the approved plan"


@dataclass(frozen=True)
class Approval:
    """One guest's part of an approved plan."""

    id: str
    creates: bool = False
    harms: tuple[str, ...] = ()  # the `harm_id` of each harm to data that this run is to do
    used: tuple[str, ...] = ()  # the `harm_id` of each harm that earlier runs of the plan have done

    @property
    def creation_note(self) -> str:
        """Return the note that a new guest carries until all its work is done."""
        return f"{CREATED_FOR} {self.id}"

    def note_of_use(self, done: Iterable[str] | None = None) -> str:
        """Return the note that the plan's harm is used up: all of it, or after a failure only what is `done`."""
        return f"{USED} {self.id}" + ("" if done is None else f" for {' '.join(sorted({*self.used, *done}))}")

    def used_in(self, note: str) -> tuple[str, ...] | None:
        """Return the harms that a failed run of this plan has done, or None if the note is not of such a run."""
        start = f"{USED} {self.id} for "
        return tuple(note.removeprefix(start).split()) if note.startswith(start) else None


def harm_id(harm: Harm) -> str:
    """Return a short id for a harm. The id stays the same after a migration, which renames volumes."""
    return hashlib.sha256(f"{harm.damage.value} {harm.slot or harm.subject}".encode()).hexdigest()[:6]


def last_use(notes: Iterable[str]) -> str:
    """Return the note of the last approved plan that has harmed the guest's data, or empty text."""
    return next((note for note in notes if note.startswith(USED)), "")
