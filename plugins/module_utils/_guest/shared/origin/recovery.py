"""What the playbook restore adds to a declaration."""

from __future__ import annotations

from dataclasses import dataclass

from ...._model.backups import Entry


@dataclass(frozen=True)
class Recovery:
    """The spec that marks a guest as one that the playbook restore brings back.

    The guest carries a note until all its work is done. What a failed restore has left under its vmid counts as no
    guest, and is replaced.
    """

    backup: Entry | None = None  # as the playbook has chosen it, so that nothing is listed again
    storage: str | None = None  # that the guest was declared to be created on
    former_ids: frozenset[int] = frozenset()  # that have backups, and so are kept from a guest that needs a new id
    grace: int = 0  # how long the restore's task may take, if that is longer than wait_timeout
    awaits_checks: bool = False  # the note stays until the host's guest_post_tasks have passed
