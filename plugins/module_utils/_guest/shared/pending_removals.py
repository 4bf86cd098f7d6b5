"""Takes back pending removals that the declaration contradicts.

This comes before all other work, because any write, start or stop could apply them first: a declared disk would then
be allocated again, empty, and a declared NIC would get another MAC.
"""

from __future__ import annotations

from dataclasses import dataclass

from ..._model.errors import listed
from ..._model.guest_types import natural
from ..._model.prediction import Write
from ..aspect import Stage
from ..draft import Draft
from .writing import WriteConfig, add_write, finish_boot_order


@dataclass(frozen=True)
class TakeBackRemovals(WriteConfig):
    """A write that cancels pending removals."""

    @property
    def says(self) -> str:
        return f"take back the pending removal of {listed(self.keys)}"


def _plan(draft: Draft) -> None:
    """Collect every aspect's intent, cancel the removals that it contradicts, and finish a boot order repair."""
    draft.intend(whole=draft.intent.whole or draft.declaration.whole)
    for aspect in draft.declaration.aspects:
        aspect.intend(draft)
    keys = sorted((key for key, force in draft.intent.keeps if draft.guest.deletes.get(key) == force), key=natural)
    if keys:
        draft.stage = "disks" if any(map(draft.guest.type.is_slot, keys)) else "config"
        add_write(draft, TakeBackRemovals(Write(reverts=tuple(keys))))
    draft.stage = "config"
    finish_boot_order(draft)  # before a start could meet an order without the boot disk


KEEP = Stage("keep", None, _plan)
