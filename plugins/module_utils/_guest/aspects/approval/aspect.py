"""The approval aspect, which notes on a guest that an approved plan was applied, so that it cannot be applied twice.

The aspect has no options. The notes are defined in `_model/approval.py`.
"""

from __future__ import annotations

from ...._engine.options import Options
from ...._model import notes
from ...._model.approval import CREATED_FOR, USED, harm_id
from ...._model.errors import Failure, Refusal
from ...._model.power import HIBERNATION_LOCK
from ...aftermath import Aftermath
from ...aspect import Aspect, Stage
from ...declaration import Declaration
from ...draft import Draft
from ...foreign_guests import refuse_unapproved
from ...shared.noting import WriteNotes, description_write, plans_notes
from ...shared.writing import add_write, may_note


class ApprovalAspect(Aspect):
    """The aspect that records the use of an approved plan, even if the run fails partway."""

    def read(self, declaration: Declaration, options: Options) -> None:
        return None

    def recover(self, aftermath: Aftermath) -> str:
        """Note the harm that the failed run has done, so that the plan still allows only the rest."""
        approval = aftermath.reviewed.approval
        done = set(approval.harms) - set(map(harm_id, aftermath.reviewed.harms)) if approval else set()
        if not (approval and done) or aftermath.declaration.absent:
            return ""
        try:
            aftermath.carry_out(lambda draft: _replace_notes(draft, (USED,), approval.note_of_use(done)))
        except Failure:
            return "The guest could not be marked as changed by this plan, so do not apply that plan again."
        return ""


def _begin(draft: Draft) -> None:
    """Refuse if the plan's use cannot be noted, or if someone else has created the guest that the plan creates."""
    reviewed, guest = draft.past.reviewed, draft.guest
    approval = reviewed.approval
    if approval is None:
        return
    if approval.harms and not may_note(draft):
        raise Refusal(
            "an approved plan that harms data is noted on the guest, so that it cannot be applied twice. "
            f"Grant this login VM.Config.Options on /vms/{guest.vmid}."
        )
    if guest.exists and not (reviewed.exists or draft.cluster.has_written):
        refuse_unapproved(guest, approval)


def _end(draft: Draft) -> None:
    """Plan to note that an approved plan's harm is done, and to remove the note of the guest's creation."""
    approval = draft.past.reviewed.approval
    if approval and approval.harms:
        _replace_notes(draft, (CREATED_FOR, USED), approval.note_of_use())
    elif draft.declaration.whole and not draft.declaration.audit:
        _replace_notes(draft, (CREATED_FOR,), None)


def _replace_notes(draft: Draft, prefixes: tuple[str, ...], note: str | None) -> None:
    """Plan to replace the notes that have one of these prefixes with `note`, or with nothing."""
    found = draft.guest.values.get("description")
    former = [each for each in notes.notes_in(found) if each.startswith(prefixes)]
    if former != ([note] if note else []) and draft.guest.lock != HIBERNATION_LOCK and plans_notes(draft):
        text = notes.without_note(found, *former)
        words = "note that the approved plan has been applied"
        add_write(draft, WriteNotes(description_write(notes.with_note(text, note) if note else text), words))


BEGIN_APPROVED = Stage("begin_approved", None, _begin)
END_APPROVED = Stage("approval", ApprovalAspect({}, {}), _end)
