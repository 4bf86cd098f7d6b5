"""Removes a seed or a cloud-init drive from a protected VM. Neither is data, but Proxmox guards them like any drive.

One request lifts the protection, and the next removes the drive and restores it. A note covers the time in between.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

from ...._model import notes
from ...._model.changes import Change
from ...._model.errors import Failure
from ...._model.prediction import Write
from ...aftermath import Aftermath
from ...draft import Draft
from ...operation import Effect
from ...shared.noting import WriteNotes, description_write
from ...shared.writing import WriteConfig, add_write
from ..disks.operations import SlotWrite

_LIFTED = Change("user_data.protection", None, "lifted for one request, and set again")


@dataclass(frozen=True)
class LiftProtection(SlotWrite):
    """A write that turns protection off, and notes that in the description so that a later run can restore it."""

    words = "lift the protection for the removal of {slot}"

    def predict(self, draft: Draft) -> Effect:
        return replace(super().predict(draft), announced=(_LIFTED,))


def add_removal(draft: Draft, removal: WriteConfig, slot: str, description: str | None) -> None:
    """Plan the removal of what is in the slot, protected or not, and leave the guest with this description."""
    found, write = draft.guest.values.get("description"), removal.write
    is_protected = draft.guest.protected
    if is_protected:
        lifted = {"protection": "0", "description": notes.with_note(found, notes.PROTECTION_LIFTED)}
        add_write(draft, LiftProtection(Write(lifted), slot))
        write = replace(write, sets={**write.sets, "protection": "1"})
    if is_protected or (description or None) != found:
        noted = description_write(description, write.deletes)
        write = replace(write, sets={**write.sets, **noted.sets}, deletes=noted.deletes)
    add_write(draft, replace(removal, write=write), completes=("description",) if is_protected else None)


def restore_protection(draft: Draft, wanted: bool = True) -> None:
    """Plan to restore a protection that an interrupted run lifted. If it is not `wanted`, only the note goes."""
    description = draft.guest.values.get("description")
    if notes.has_note(description, notes.PROTECTION_LIFTED):
        write = description_write(notes.without_note(description, notes.PROTECTION_LIFTED))
        write = replace(write, sets={**write.sets, **({"protection": "1"} if wanted else {})})
        add_write(draft, WriteNotes(write, "set the protection again" if wanted else "remove a note"))


def recover_protection(aftermath: Aftermath) -> str:
    """Protect the guest again if the run failed while its protection was lifted. Return a message for the user."""
    if not aftermath.journal.has_any(LiftProtection):
        return ""
    try:
        aftermath.carry_out(restore_protection)
    except Failure as error:
        return f"Its protection may still be lifted, until the next run: {error}"
    return "It is protected again."
