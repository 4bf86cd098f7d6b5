"""Puts the new volumes into their slots, which is all that the guest is down for."""

from __future__ import annotations

from dataclasses import replace

from ...._model.builds import Builds, Progress, further_disks
from ...._model.disk_keys import VOLUME
from ...._model.drives import FIRMWARE_SLOTS, Drive
from ...._model.errors import Refusal, listed
from ...._model.guest import Guest
from ...._model.guest_types import CT
from ...._model.harm import Damage
from ...._model.prediction import free_unused_slot
from ...draft import Draft
from ...shared.power.operations import ShutDownToRestart
from ...shared.rebuild.label import labels_of_snapshots, mark, marking
from ...shared.writing import add_write
from ..backup.final import FinalBackup, plan_final_backup
from ..power.planner import shut_down
from .application import settings_from, shown_settings
from .operations import SwapVolumes
from .supply import require_replaceable


def waiting_volumes(guest: Guest, progress: Progress) -> dict[str, Drive]:
    """The new volumes that the guest has, by the slot that they are yet to take."""
    return {slot: drive for slot, stop in progress.stops.items() if (drive := guest.drive(stop))}


def plan_swap(draft: Draft, progress: Progress, discards: bool, spare: Guest | None = None) -> None:
    """`spare` is given if the guest takes an application's settings from it."""
    if discards and FinalBackup in draft.declaration.specs and _is_pending(draft.guest, progress):
        raise Refusal(
            "the guest has run on its former system disks since its final backup. To keep those, set "
            "rebuild_discard: false."
        )
    if waiting_volumes(draft.guest, progress) or _is_pending(draft.guest, progress):
        _shut_down(draft, progress)
    slots = sorted(waiting_volumes(draft.guest, progress), key=lambda slot: slot != "rootfs")
    require_replaceable(draft, progress.source, slots)
    if going := [drive for slot in slots if (drive := draft.guest.drive(slot))]:
        plan_final_backup(draft, going, f"its rebuild to {progress.build}")
    # A container's former root must be named as unused by hand, in a request in which Proxmox names no other.
    for together in [[slot] for slot in slots] if draft.guest.type is CT else filter(None, [slots]):
        _swap(draft, together, discards, spare if "rootfs" in together else None)


def _is_pending(guest: Guest, progress: Progress) -> bool:
    """Someone has started the guest just before the swap."""
    former = {(drive.slot, drive.volume) for drive in guest.drives(in_force=True)}
    return not former.isdisjoint(progress.replaced.items())


def _shut_down(draft: Draft, progress: Progress) -> None:
    if draft.guest.protected:
        raise Refusal("the guest is protected, so it is not rebuilt. Set protection: false.")
    if not (draft.running or draft.power.ha_transition):
        return
    if any(harm.damage is Damage.RESTART for step in draft.steps for harm in step.effect.harms):
        raise Refusal("the migration restarts the guest, and so would the rebuild. Apply them in separate runs.")
    noted = replace(Builds.of(draft.guest), progress=replace(progress, restart=True))
    mark(draft, noted, "note that the rebuild shuts it down")
    shut_down(draft, ShutDownToRestart)


def _swap(draft: Draft, slots: list[str], discards: bool, spare: Guest | None) -> None:
    guest, builds = draft.guest, Builds.of(draft.guest)
    progress = builds.progress
    assert progress
    sets, replaced, waiting = {}, dict(progress.replaced), waiting_volumes(guest, progress)
    for slot in slots:
        record, old = guest.type.record(slot), guest.drive(slot)
        new = record.parse(progress.drives[slot])
        if old and slot not in FIRMWARE_SLOTS:  # a disk's options are settings, while firmware's describe the volume
            new = {**old.options, **({"size": new["size"]} if "size" in new else {})}
        sets[slot] = record.print({**new, VOLUME: waiting[slot].volume})
        if old:
            replaced[slot] = old.volume
        if old and slot == "rootfs":
            sets[free_unused_slot(guest.config)] = old.volume
    settings = settings_from(draft, spare) if spare else {}
    sets.update({key: text for key, text in settings.items() if text})
    left = progress.spare if progress.application else None
    progress = replace(progress, swapping=True, replaced=replaced, spare=left, node=guest.node)
    sizes = further_disks(replace(guest, config={**guest.config, **sets}))
    supplied = {slot: size for slot, size in sizes.items() if slot in progress.drives}
    swapped = Builds(builds.label, labels_of_snapshots(draft, guest), progress, supplied)
    write = marking(guest, swapped, sets, tuple(key for key in settings if key not in sets))
    announced = shown_settings(draft) if spare else ()
    add_write(draft, SwapVolumes(write, f"swap in the new {listed(slots)}", announced, discards))
