"""Takes back what a failed write left pending. Proxmox would apply it with the next write or restart, unasked."""

from __future__ import annotations

from typing import Callable

from .._api.client import Client
from .._api.tasks import carry_out
from .._model.guest import Guest
from .._plan.plan import Step

_SIDE_EFFECTS = ("boot", "bootdisk", "machine")
_ROUNDS = 3  # taking back a CD-ROM edits the boot order again


def take_back(client: Client, step: Step, before: Guest, reread: Callable[[], Guest]) -> None:
    def write(guest: Guest, params: dict[str, str]) -> Guest:
        sent = {**{name: text for name, text in params.items() if text}, "digest": guest.digest}
        carry_out(client, step.method, step.path, sent, "take back a failed change")
        return reread()

    guest = reread()
    made = guest.drive(step.allocates) if step.allocates and step.allocates in guest.pending else None
    for _ in range(_ROUNDS):
        left = [
            key for key in sorted({*step.keys, *_SIDE_EFFECTS}) if _entry(guest, key) not in (None, _entry(before, key))
        ]
        if not left:
            break
        earlier = {key: before.pending[key] for key in left if before.pending.get(key)}
        deletes = [key for key in left if key in before.deletes]
        reverts = [key for key in left if key not in (*earlier, *deletes)]
        guest = write(guest, {**earlier, "delete": ",".join(deletes), "revert": ",".join(reverts)})
    # The volume that this very request made, and that no guest has ever seen.
    orphans = [drive.slot for drive in guest.drives() if made and drive.unused and drive.volume == made.volume]
    if orphans:
        write(guest, {"delete": ",".join(orphans)})


def _entry(guest: Guest, key: str) -> str | bool | None:
    return guest.pending.get(key, guest.deletes.get(key))
