"""Plans the swap that puts the new volumes into their slots. The guest is down only for this part of a rebuild."""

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
from ...shared.rebuild.label import builds_write, labels_of_snapshots, record_builds
from ...shared.writing import add_write
from ..backup.final import FinalBackup, plan_final_backup
from ..power.planner import shut_down
from .application import announced_settings, settings_from
from .operations import SwapVolumes
from .supply import require_replaceable


def waiting_volumes(guest: Guest, progress: Progress) -> dict[str, Drive]:
    """Return the new volumes that the guest holds as unused ones, by the slot that each will take."""
    return {slot: drive for slot, stop in progress.stops.items() if (drive := guest.drive(stop))}


def plan_swap(draft: Draft, progress: Progress, discards: bool, spare: Guest | None = None) -> None:
    """Plan to shut the guest down, take its final backup if declared, and swap in the new volumes.

    `discards` says whether the former volumes will be destroyed. `spare` is only given for an application container,
    which takes its new settings from it.
    """
    if discards and FinalBackup in draft.declaration.specs and _is_pending(draft.guest, progress):
        raise Refusal(
            "the guest has run on its former system disks since its final backup. To keep those, set "
            "rebuild_discard: false."
        )
    if waiting_volumes(draft.guest, progress) or _is_pending(draft.guest, progress):
        _shut_down(draft, progress)
    slots = sorted(waiting_volumes(draft.guest, progress), key=lambda slot: slot != "rootfs")
    require_replaceable(draft, progress.source, slots)
    if outgoing := [drive for slot in slots if (drive := draft.guest.drive(slot))]:
        plan_final_backup(draft, outgoing, f"its rebuild to {progress.build}")
    # A container swaps one slot at a time: we pick the former root's unusedN, which Proxmox could pick for another.
    batches = [[slot] for slot in slots] if draft.guest.type is CT else [slots]
    for together in filter(None, batches):
        _swap(draft, together, discards, spare if "rootfs" in together else None)


def _is_pending(guest: Guest, progress: Progress) -> bool:
    """Return whether a former volume is still in force, because someone started the guest just before the swap."""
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
    record_builds(draft, noted, "note that the rebuild shuts it down")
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
    write = builds_write(guest, swapped, sets, tuple(key for key in settings if key not in sets))
    announced = announced_settings(draft) if spare else ()
    add_write(draft, SwapVolumes(write, f"swap in the new {listed(slots)}", announced, discards))
