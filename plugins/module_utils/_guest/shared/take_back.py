"""Takes back what a failed write left pending. Proxmox would apply it with the next write or restart, unasked."""

from __future__ import annotations

from dataclasses import replace

from ..._api.errors import PASSING, ReplyLost
from ..._api.tasks import Request, carry_out
from ..._api.waiting import RETRY
from ..._engine.journal import Journal
from ..._model.drives import Drive
from ..._model.guest import Guest
from ..._model.prediction import Write
from ..tracking import Tracker

_SAYS = "take back what the failed write left pending"
_SIDE_EFFECTS = ("boot", "bootdisk", "machine")
_MAX_ROUNDS = 4  # taking back a CD-ROM edits the boot order again, and a new disk is left unused


def take_back(tracker: Tracker, failed: Request, write: Write, before: Guest, journal: Journal) -> None:
    """Restore the pending entries that the guest had `before` the failed write, and free a volume that it created."""
    client, guest = tracker.cluster.client, tracker.reread()
    created = next((guest.drive(key) for key in write.stored if guest.type.is_slot(key) and key in guest.pending), None)
    wait, rounds, unanswered = client.waiter.wait(RETRY), 0, None
    while rounds < _MAX_ROUNDS and (
        params := _restore_params(guest, before, write.keys) or _free_params(guest, created)
    ):
        try:
            carry_out(client, replace(failed, params={**params, "digest": guest.digest}), _SAYS)
            if not rounds:
                journal.remove(unanswered)
                journal.record(_SAYS)
            rounds += 1
        except PASSING as error:
            if isinstance(error, ReplyLost) and not (rounds or unanswered):
                unanswered = journal.record(_SAYS, answered=False)
            if not wait.pause(f"waiting to {_SAYS}: {error}"):
                raise
        guest = tracker.reread()


def _restore_params(guest: Guest, before: Guest, keys: tuple[str, ...]) -> dict[str, str]:
    """Return the request parameters that restore the former pending entries, or nothing if none differ."""
    left = [
        key
        for key in sorted({*keys, *_SIDE_EFFECTS})
        if _pending_entry(guest, key) not in (None, _pending_entry(before, key))
    ]
    earlier = {key: before.pending[key] for key in left if before.pending.get(key)}
    deletes = [key for key in left if key in before.deletes]
    reverts = [key for key in left if key not in (*earlier, *deletes)]
    params = {**earlier, "delete": ",".join(deletes), "revert": ",".join(reverts)}
    return {name: text for name, text in params.items() if text}


def _free_params(guest: Guest, created: Drive | None) -> dict[str, str]:
    """Return the request parameters that destroy the volume that the failed write created. No guest has used it."""
    orphans = [drive.slot for drive in guest.drives() if created and drive.unused and drive.volume == created.volume]
    return {"delete": ",".join(orphans)} if orphans else {}


def _pending_entry(guest: Guest, key: str) -> str | bool | None:
    """Return the key's pending value, the force flag of its pending removal, or None."""
    return guest.pending.get(key, guest.deletes.get(key))
