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
_ROUNDS = 4  # taking back a CD-ROM edits the boot order again, and a new disk is left unused


def take_back(tracker: Tracker, failed: Request, write: Write, before: Guest, journal: Journal) -> None:
    client, guest = tracker.cluster.client, tracker.reread()
    made = next((guest.drive(key) for key in write.stored if guest.type.is_slot(key) and key in guest.pending), None)
    wait, rounds, unanswered = client.waiter.wait(RETRY), 0, None
    while rounds < _ROUNDS and (params := _restoring(guest, before, write.keys) or _freeing(guest, made)):
        try:
            carry_out(client, replace(failed, params={**params, "digest": guest.digest}), _SAYS)
            if not rounds:
                journal.strike(unanswered)
                journal.record(_SAYS)
            rounds += 1
        except PASSING as error:
            if isinstance(error, ReplyLost) and not (rounds or unanswered):
                unanswered = journal.record(_SAYS, answered=False)
            if not wait.pause(f"waiting to {_SAYS}: {error}"):
                raise
        guest = tracker.reread()


def _restoring(guest: Guest, before: Guest, keys: tuple[str, ...]) -> dict[str, str]:
    left = [key for key in sorted({*keys, *_SIDE_EFFECTS}) if _entry(guest, key) not in (None, _entry(before, key))]
    earlier = {key: before.pending[key] for key in left if before.pending.get(key)}
    deletes = [key for key in left if key in before.deletes]
    reverts = [key for key in left if key not in (*earlier, *deletes)]
    params = {**earlier, "delete": ",".join(deletes), "revert": ",".join(reverts)}
    return {name: text for name, text in params.items() if text}


def _freeing(guest: Guest, made: Drive | None) -> dict[str, str]:
    """The volume that this very request made, and that no guest has ever seen."""
    orphans = [drive.slot for drive in guest.drives() if made and drive.unused and drive.volume == made.volume]
    return {"delete": ",".join(orphans)} if orphans else {}


def _entry(guest: Guest, key: str) -> str | bool | None:
    return guest.pending.get(key, guest.deletes.get(key))
