"""What follows a restore: telling the restored guest from any other, and noting that its work is done."""

from __future__ import annotations

from dataclasses import dataclass

from ...._model import notes
from ...._model.approval import CREATED_FOR
from ...._model.backups import is_empty_shell
from ...._model.errors import Refusal
from ...._model.guest import Guest
from ...._model.power import HIBERNATION_LOCK
from ...draft import Draft
from ...shared.noting import WriteNotes, description_write, plans_notes
from ...shared.origin.recovery import Recovery
from ...shared.writing import add_write


@dataclass(frozen=True)
class EndRestore(WriteNotes):
    """The write that removes the note of an unfinished restore. It waits for the run's results, such as an address."""

    concludes = True


def is_being_restored(guest: Guest) -> bool:
    """Tell whether the playbook restore has brought the guest back, and has not finished its work on it."""
    return notes.has_note(guest.values.get("description"), notes.UNFINISHED_RESTORE)


def require_restored(draft: Draft) -> None:
    """Refuse a guest that exists, and must not pass for the one that this run restores."""
    guest = draft.guest
    if is_empty_shell(guest):
        raise Refusal(
            f"vmid {guest.vmid} is an empty {guest.type.noun}, as a restore that failed leaves it, and a restore never "
            f"overwrites. Destroy it ({guest.type.command} destroy {guest.vmid}), and run again."
        )
    if draft.declaration.given(Recovery) and not (is_being_restored(guest) or draft.past.reviewed.exists):
        raise Refusal(f"someone else has brought {guest} back meanwhile, so it was left alone.")


def end_restore(draft: Draft) -> None:
    """Plan to remove the note of an unfinished restore, together with the note of its approved plan."""
    guest, declaration, recovery = draft.guest, draft.declaration, draft.declaration.given(Recovery)
    is_due = is_being_restored(guest) and declaration.whole and not (recovery and recovery.awaits_checks)
    if is_due and not declaration.audit and guest.lock != HIBERNATION_LOCK and plans_notes(draft):
        found = guest.values.get("description")
        approvals = [note for note in notes.notes_in(found) if note.startswith(CREATED_FOR)]
        text = notes.without_note(found, notes.UNFINISHED_RESTORE, *approvals)
        add_write(draft, EndRestore(description_write(text), "note that the restore is finished"))
