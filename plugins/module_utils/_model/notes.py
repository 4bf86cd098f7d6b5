"""Lines in the description that tell a later run what an earlier one has left to do. A guest can have several."""

from __future__ import annotations

from .descriptions import NOTE, marks_in, with_marks

UNFINISHED_CLONE = "unfinished clone"
UNFINISHED_RESTORE = "unfinished restore"
UNCHECKED = "changed, and not yet checked"  # the playbooks set and remove it, around guest_post_tasks
DESTROYING = "destroying"
PROTECTION_LIFTED = "protection lifted for a moment"
KEY = "note"  # the key of the intermediate change that records which note a plan has found


def destroying(slot: str, volume: str) -> str:
    """Return the note that a run has begun to destroy this volume."""
    return f"{DESTROYING} {slot} {volume}"


def growing(slot: str) -> str:
    """Return the note that a run has begun to grow a volume whose pending value has the old size."""
    return f"growing {slot}"


def notes_in(description: str | None) -> list[str]:
    """Return the notes, oldest first."""
    return [value for name, value in marks_in(description) if name == NOTE]


def has_note(description: str | None, note: str) -> bool:
    """Tell whether the description has exactly this note."""
    return note in notes_in(description)


def note_starting(description: str | None, start: str) -> str | None:
    """Return the first note that starts with these words, for a note that carries details."""
    return next((note for note in notes_in(description) if note.startswith(start)), None)


def with_note(description: str | None, note: str) -> str:
    """Return the description with this note, once. Refuse if it has no room."""
    return with_marks(description, dict.fromkeys([*marks_in(description), (NOTE, note)])) or ""


def without_note(description: str | None, *notes: str) -> str:
    """Return the description without these notes. It is empty if nothing else is left."""
    kept = [(name, value) for name, value in marks_in(description) if name != NOTE or value not in notes]
    return with_marks(description, kept) or ""
