"""Plans a rebuild. The new volumes come from a spare guest while the guest keeps running.

Each plan continues from the `Progress` in the guest's description, so a run can be interrupted anywhere.
"""

from __future__ import annotations

from dataclasses import replace

from ...._api.vmids import Vmids
from ...._model.builds import Builds, Progress, known_build
from ...._model.changes import Change
from ...._model.disk_keys import VOLUME
from ...._model.drives import CDROM, CLOUDINIT
from ...._model.errors import Refusal, about, listed
from ...._model.guest import Guest
from ...draft import Draft
from ...shared.files import DownloadFile, VerifyFile, verify_file
from ...shared.power.spec import State
from ...shared.rebuild.label import REBUILD, WriteBuilds, builds_write, record_builds, why_build_is_unknown
from ...shared.rebuild.spec import Build
from ...shared.writing import add_write
from ..disks.guards import refuse_if_protected
from .application import require_same_start
from .operations import BuildSpare, DestroySpare, MountRoot, NoteSpare, TakeVolume
from .spare import find_spare, new_spare, require_spare_stopped
from .supply import Supply, source_name, supply_of
from .swapping import plan_swap, waiting_volumes

_HIGHEST_FIRST = range(255, -1, -1)  # Proxmox numbers unusedN from 0, so it never takes these for a volume of its own
_NEVER = "set rebuild: never"


def intend_build(draft: Draft) -> None:
    """Tell the other aspects the declared build, so that a new guest is created with its label."""
    spec = draft.spec(Build)
    if spec.is_named:
        draft.intend(build=spec.label or "")


def plan_rebuild(draft: Draft) -> None:
    """Plan to finish or give up an interrupted rebuild, and then to rebuild the guest if it is outdated."""
    spec = draft.spec(Build)
    if not spec.is_named:
        return
    with about(REBUILD):
        progress = _progress(draft)
        if progress and not _can_continue(draft, progress):
            _give_up(draft, progress)
        elif progress and progress.swapping:
            plan_swap(draft, progress, spec.discards and not _is_due(draft))
            _destroy_spare(draft, find_spare(draft.cluster, draft.guest, progress.spare))
        if _is_due(draft):
            _require_rebuildable(draft)
            _replace_system(draft, *_bring_volumes(draft))


def _replace_system(draft: Draft, progress: Progress, spare: Guest | None) -> None:
    """Plan the swap and the spare's destruction.

    The spare normally goes before the guest is shut down. An application's spare stays until the swap, which reads its
    settings.
    """
    discards = draft.spec(Build).discards
    if spare and progress.application:
        require_same_start(draft, spare)
        plan_swap(draft, progress, discards, spare)
    if spare:
        draft.add(DestroySpare(spare, spare.digest))
    if not progress.application:
        plan_swap(draft, progress, discards)


def plan_spare_removal(draft: Draft) -> None:
    """Plan to destroy the spare of an unfinished rebuild, before the guest itself is destroyed."""
    progress = _progress(draft)
    if progress:
        _destroy_spare(draft, find_spare(draft.cluster, draft.guest, progress.spare))


def _progress(draft: Draft) -> Progress | None:
    return Builds.of(draft.guest).progress


def _is_due(draft: Draft) -> bool:
    spec = draft.spec(Build)
    return bool(spec.rebuilds and spec.label and spec.label != known_build(draft.guest))


def _can_continue(draft: Draft, progress: Progress) -> bool:
    """Return whether the unfinished rebuild still applies, and so is continued."""
    guest = draft.guest
    if progress.swapping:  # unless a rollback by hand has undone it
        held = {(drive.slot, drive.volume) for drive in guest.drives()}
        return guest.node != progress.node or held.isdisjoint(progress.replaced.items())
    declared = (draft.spec(Build).label, source_name(draft), guest.node)
    return not progress.build or (declared == (progress.build, progress.source, progress.node) and _is_due(draft))


def _give_up(draft: Draft, progress: Progress) -> None:
    """Plan to undo an unfinished rebuild. The guest has never run on the volumes that this destroys."""
    _destroy_spare(draft, find_spare(draft.cluster, draft.guest, progress.spare))
    slots = tuple(drive.slot for drive in waiting_volumes(draft.guest, progress).values())
    if slots:
        refuse_if_protected(draft, "destroy the new volumes of an unfinished rebuild")
    start_owed = Progress(progress.vmid, progress.node, restart=True) if progress.restart else None
    write = builds_write(draft.guest, replace(Builds.of(draft.guest), progress=start_owed), deletes=slots)
    given_up = Change(f"{REBUILD}.unfinished", f"to {progress.build}", "given up")
    add_write(draft, WriteBuilds(write, "give up an unfinished rebuild", (given_up,)))


def _destroy_spare(draft: Draft, spare: Guest | None) -> None:
    if spare and spare.exists:
        require_spare_stopped(draft.cluster, spare)
        draft.add(DestroySpare(spare, spare.digest))


def _require_rebuildable(draft: Draft) -> None:
    guest, state = draft.guest, draft.spec(State).name
    if guest.template:
        raise Refusal(f"a template's volumes are never replaced. Create a new template, and for this one {_NEVER}.")
    if guest.protected:
        raise Refusal(f"the guest is protected, so it is not rebuilt. Set protection: false, or {_NEVER}.")
    if not guest.exists:
        raise Refusal(f"the backup is of another build. To restore it first, {_NEVER}.")
    if state in ("hibernated", "template"):
        raise Refusal(f"its end cannot be recorded with state: {state}. Rebuild it with another state first.")
    spec, progress = draft.spec(Build), _progress(draft)
    if not (known_build(guest) or spec.rebuilds_unknown or (progress and progress.build)):
        raise Refusal(f"{why_build_is_unknown(guest)} To rebuild it anyway, set rebuild_unknown: true.")


def _bring_volumes(draft: Draft) -> tuple[Progress, Guest | None]:
    """Plan to give the guest its new volumes as unused ones. Return the progress, and the spare if one is left."""
    guest, progress = draft.guest, _progress(draft)
    progress = progress if progress and progress.build and not progress.swapping else None
    spare = find_spare(draft.cluster, guest, progress.spare) if progress else None
    if progress and waiting_volumes(guest, progress).keys() == progress.stops.keys():
        if spare and spare.exists:
            require_spare_stopped(draft.cluster, spare)
            return progress, spare
        if not progress.application:
            return progress, None
    if progress and spare and _has_lost_a_disk(draft, spare, progress):
        _destroy_spare(draft, spare)
        spare = new_spare(guest, spare.vmid)
    supply = supply_of(draft, has_spare=bool(spare and spare.exists))
    if progress and progress.stops.keys() != supply.drives.keys():
        _give_up(draft, progress)
        progress, spare, supply = None, None, supply_of(draft, has_spare=False)
    progress = progress or _initial_progress(draft, supply)
    if spare is None:
        spare, progress = new_spare(guest, None), _note_spare(draft, supply, progress)
    return _take_volumes(draft, supply, spare, progress)


def _take_volumes(draft: Draft, supply: Supply, spare: Guest, progress: Progress) -> tuple[Progress, Guest]:
    """Plan to create the spare and take the volumes that the guest still lacks. Return the progress and the spare."""
    lacking = [slot for slot in progress.stops if slot not in waiting_volumes(draft.guest, progress)]
    spare = _build_spare(draft, supply, spare, lacking)
    # An image's size is known only after its download, and a declared one may have changed since an interruption.
    progress = replace(progress, drives={**progress.drives, **{slot: supply.drives[slot] for slot in lacking}})
    record_builds(draft, replace(Builds.of(draft.guest), progress=progress), "note the size of the new volumes")
    for slot in lacking:
        spare_slot = _mounted_root(draft, spare) if slot == "rootfs" else slot
        volume = draft.guest.type.record(slot).parse(progress.drives[slot])[VOLUME]
        draft.add(TakeVolume(spare, slot, spare_slot, progress.stops[slot], volume))
    return progress, spare


def _has_lost_a_disk(draft: Draft, spare: Guest, progress: Progress) -> bool:
    """Return whether a cloned spare lacks a disk that is still needed. It would get a blank one instead."""
    lacking = progress.stops.keys() - waiting_volumes(draft.guest, progress).keys()
    return bool(spare.exists and draft.declaration.source and not all(map(spare.drive, lacking)))


def _initial_progress(draft: Draft, supply: Supply) -> Progress:
    """Return the progress of a rebuild that starts now, with a free unused slot for each new volume."""
    guest, earlier = draft.guest, _progress(draft)
    free = (slot for number in _HIGHEST_FIRST if (slot := f"unused{number}") not in guest.config)
    stops, restart = dict(zip(supply.drives, free)), bool(earlier and earlier.restart)
    label = draft.spec(Build).label or ""
    return Progress(
        guest.vmid,
        guest.node,
        label,
        supply.source,
        stops,
        supply.drives,
        restart=restart,
        application=supply.is_application,
    )


def _note_spare(draft: Draft, supply: Supply, progress: Progress) -> Progress:
    """Plan to note the rebuild in the description, and return its progress without a spare's id."""
    guest, cluster, vmid_range = draft.guest, draft.cluster, supply.recipe.origin.vmid_range
    with about("its spare guest needs an id"):
        Vmids(cluster.client, cluster.shared, cluster.listings, vmid_range).require_one()
    others = [each for each in guest.drives() if each.kind not in (CDROM, CLOUDINIT) and not each.unused]
    kept = [each.slot for each in others if each.slot not in progress.stops]
    announced = (
        Change(f"{REBUILD}.from", None, supply.shown),
        Change(f"{REBUILD}.replaces", None, ", ".join(progress.stops)),
        Change(f"{REBUILD}.keeps", None, listed([*kept, "its settings"])),
    )
    builds = Builds.of(guest)
    builds = replace(builds, label=builds.on_disks, progress=replace(progress, spare=None))
    words = "note the rebuild in its description"
    draft.add(NoteSpare(builds_write(guest, builds), words, announced, builds, vmid_range, progress.spare))
    return replace(progress, spare=None)


def _build_spare(draft: Draft, supply: Supply, spare: Guest, slots: list[str]) -> Guest:
    """Plan to create the spare with volumes in these slots, and return it as it will be."""
    recipe = supply.recipe.only(slots)
    require_spare_stopped(draft.cluster, spare)
    plan = recipe.plan(draft.cluster, spare)
    for step in plan.steps:
        if isinstance(step.operation, VerifyFile):
            verify_file(draft, step.operation)
        elif isinstance(step.operation, DownloadFile):  # the file outlasts the spare, so the diff shows it
            draft.add(step.operation)
    steps = [step for step in plan.steps if not isinstance(step.operation, DownloadFile)]
    if steps:
        draft.add(BuildSpare(spare.vmid, steps[0].operation.identity, recipe, tuple(steps)))
    return plan.guest or spare


def _mounted_root(draft: Draft, spare: Guest) -> str:
    """Return the mount point that names the spare's root, and plan to add one if there is none."""
    root = spare.drive("rootfs")
    twins = (each.slot for each in spare.drives() if root and each.volume == root.volume and each.slot != "rootfs")
    slot = next(twins, None)
    if slot is None:
        slot = next(f"mp{number}" for number in _HIGHEST_FIRST if f"mp{number}" not in spare.config)
        draft.add(MountRoot(spare, slot))
    return slot
