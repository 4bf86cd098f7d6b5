"""Plans the tag and the mark that say which inventory a guest belongs to."""

from __future__ import annotations

from ...._model import notes
from ...._model.errors import Refusal
from ...._model.owners import (
    OWNER_KEY,
    TAG_PREFIX,
    Owner,
    OwnerMark,
    creation_note,
    mark_of,
    own_mark,
    owner_of,
    owners_in,
    with_mark,
    word_in,
)
from ...._model.prediction import Write
from ...._model.special_values import TAGS
from ...draft import Draft
from ...foreign_guests import refuse_foreign
from ...shared.config.spec import Config
from ...shared.noting import WriteNotes
from ...shared.writing import add_write


def plan_owner(draft: Draft) -> None:
    """Plan one write that sets or removes the owner's tag and mark, and removes a new guest's creation note."""
    owner, guest = draft.declaration.given(Owner), draft.guest
    if owner is None:
        return
    refuse_foreign(guest, draft.declaration)
    _refuse_contradicting_tags(draft, owner)
    words, description = [owner.word] if owner.word else [], guest.values.get("description")
    mark = _wanted_mark(draft, owner)
    is_tagged = owners_in(guest.values.get("tags")) == words
    creation_notes = [note for note in notes.notes_in(description) if note.startswith(creation_note(""))]
    if is_tagged and mark_of(guest) == mark and not creation_notes:
        return
    other_tags = [tag for tag in TAGS.split(guest.values.get("tags", "")) if not word_in(tag)]
    tags = {} if is_tagged else {"tags": ";".join([*other_tags, *(TAG_PREFIX + word for word in words)])}
    values = {**tags, "description": with_mark(notes.without_note(description, *creation_notes), mark)}
    sets = {key: text for key, text in values.items() if text}
    write = Write(sets, tuple(key for key in values if key not in sets and key in guest.values))
    add_write(draft, WriteNotes(write, f"mark it as a guest of {owner.word}" if mark else "remove its owner"))


def check_owner_before_destroy(draft: Draft) -> None:
    """Refuse to destroy another owner's guest, or one that has left its owner since the plan was made."""
    refuse_foreign(draft.guest, draft.declaration)
    planned = next((change.before for change in draft.past.reviewed.changes if change.key == OWNER_KEY), None)
    if planned and owner_of(draft.guest) != planned:
        raise Refusal(
            f"has lost the tag or the mark of the owner {planned} since the plan was made, so it is not destroyed. "
            "Look at the guest, and run again."
        )


def _wanted_mark(draft: Draft, owner: Owner) -> OwnerMark | None:
    """Return the mark to write. It keeps its final backup storage unless one is declared."""
    if owner.word is None:
        return None
    found = own_mark(draft.guest)
    final_backup = found.final_backup if found and owner.final_backup is None else owner.final_backup
    return OwnerMark.naming(draft.guest, owner.word, final_backup or None)


def _refuse_contradicting_tags(draft: Draft, owner: Owner) -> None:
    """Refuse declared tags that add another owner's tag, or remove this owner's."""
    setting = draft.spec(Config).setting("tags")
    declared = (setting.patch or {tag: tag for tag in TAGS.split(setting.text or "")}) if setting else {}
    for tag, is_wanted in declared.items():
        if word_in(tag) and bool(is_wanted) != (word_in(tag) == owner.word):
            raise Refusal(f"tags: {tag} contradicts the declared owner, which decides that tag. Take it out of tags.")
