"""Plans the writes that add or remove a note, one of this collection's lines in a guest's description."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

from ..._model import notes
from ..._model.owners import Owner, creation_note
from ..._model.prediction import Write
from ..draft import Draft
from .writing import WriteConfig, add_write

_MANAGING = ("VM.PowerMgmt", *(f"VM.Config.{part}" for part in ("Options", "CPU", "Memory", "Disk", "Network")))


@dataclass(frozen=True)
class WriteNotes(WriteConfig):
    """A config write that changes the guest's notes. `words` describes it."""

    words: str

    @property
    def says(self) -> str:
        return self.words


def description_write(text: str | None, deletes: tuple[str, ...] = ()) -> Write:
    """Return a write that sets the description, or removes it if the text is empty."""
    return Write({"description": text}, deletes) if text else Write(deletes=(*deletes, "description"))


def plans_optional_work(draft: Draft, privilege: str) -> bool:
    """Return whether the plan should include work that is left out for a login without that privilege.

    It does if the login has it. It also does for a read-only login, which previews the run of one that has.
    """
    may = partial(draft.cluster.may, draft.guest)
    return may(privilege) or not any(map(may, _MANAGING))


def plans_notes(draft: Draft) -> bool:
    """Return whether the plan should include note updates."""
    return plans_optional_work(draft, "VM.Config.Options")


def add_note(draft: Draft, note: str, words: str, kind: type[WriteNotes] = WriteNotes) -> None:
    """Plan to add the note, unless the guest has it. `words` completes "Could not ..."."""
    description = draft.guest.values.get("description")
    if not notes.has_note(description, note):
        add_write(draft, kind(description_write(notes.with_note(description, note)), words))


def remove_note(draft: Draft, note: str, words: str) -> None:
    """Plan to remove the note, if the guest has it. `words` completes "Could not ..."."""
    description = draft.guest.values.get("description")
    if notes.has_note(description, note):
        add_write(draft, WriteNotes(description_write(notes.without_note(description, note)), words))


def with_creation_note(draft: Draft, description: str | None) -> str | None:
    """Return the description for a new guest, with notes that name its owner and the approved plan."""
    approval, owner = draft.past.reviewed.approval, draft.declaration.given(Owner)
    if owner and owner.word:
        description = notes.with_note(description, creation_note(owner.word))
    return notes.with_note(description, approval.creation_note) if approval and approval.creates else description
