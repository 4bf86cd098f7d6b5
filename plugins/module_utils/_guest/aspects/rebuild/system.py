"""Tells a guest's system disks, which a rebuild replaces, from its data."""

from __future__ import annotations

from collections.abc import Sequence

from ...._model.builds import Builds, further_disks, system_disks
from ...._model.errors import Refusal, listed
from ...._model.guest import Guest
from ...._model.storages import COARSEST_ROUNDING
from ...draft import Draft
from ...shared.disks.spec import Disks
from ...shared.rebuild.spec import Build


def slots_to_replace(draft: Draft, source: str, offered: Sequence[str]) -> list[str]:
    """Return the offered slots that the rebuild replaces. Refuse if one may hold data, or the boot disk is missing.

    The boot disk and the firmware disks always belong to the system, and an empty slot has nothing to lose.
    """
    guest, named = draft.guest, draft.spec(Build).slots
    _require_system(guest, source, offered)
    for slot in (slot for slot in named if slot not in offered):
        raise Refusal(f"rebuild_disks: {source} does not supply {slot}, only {listed(offered)}. Take it out.")
    contested = [slot for slot in further_disks(guest) if slot in offered]
    verdicts = {slot: slot in named if named else _is_system(draft, slot) for slot in contested}
    doubtful = [slot for slot, verdict in verdicts.items() if verdict is None]
    if doubtful:
        certain = [system_disks(guest)[0].slot, *(slot for slot, verdict in verdicts.items() if verdict)]
        raise Refusal(
            f"{source} supplies {listed(doubtful)} too, and the guest's "
            f"{listed(f'{slot} ({guest.drive(slot)})' for slot in doubtful)} may hold data. To keep that, set "
            f"rebuild_disks: [{listed(certain)}]. To replace it, set rebuild_disks: [{listed([*certain, *doubtful])}]."
        )
    return [slot for slot in offered if verdicts.get(slot, True)]


def _is_system(draft: Draft, slot: str) -> bool | None:
    """Return whether the present build supplied the disk, or None if that is unclear."""
    supplied_size = Builds.of(draft.guest).supplied.get(slot)
    entry = next((entry for entry in draft.spec(Disks).entries if entry.slot == slot), None)
    if supplied_size is None:
        return False if entry and not entry.import_from else None
    is_resized = abs(further_disks(draft.guest)[slot] - supplied_size) >= COARSEST_ROUNDING
    may_be_allocated = bool(entry and entry.size and entry.storage)
    return None if is_resized or may_be_allocated else True


def _require_system(guest: Guest, source: str, slots: Sequence[str]) -> None:
    if not slots:
        raise Refusal(f"{source} supplies no disk. Use a source that has one.")
    for system in system_disks(guest)[:1]:
        if system.slot not in slots:
            raise Refusal(
                f"{source} supplies {listed(slots)}, but the guest boots from {system.slot}, which would stay as it "
                "is. Use a source that has that disk, or change the guest's boot order first."
            )
