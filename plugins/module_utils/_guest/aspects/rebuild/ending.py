"""Plans the end of a rebuild, after the other disks and settings: the start, the label and the former disks."""

from __future__ import annotations

from dataclasses import replace

from ...._model.builds import Builds, Progress, known_build
from ...._model.drives import Drive
from ...._model.errors import about
from ...draft import Draft
from ...shared.ha.switching import prepare_power_call
from ...shared.power.interrupted import is_restart_under_way, is_stopped_on_purpose
from ...shared.power.operations import Start, StartAgain
from ...shared.power.spec import State
from ...shared.rebuild.label import builds_write, record_builds, why_build_is_unknown
from ...shared.rebuild.spec import Build
from ..disks.guards import refuse_if_protected, refuse_if_used_elsewhere
from ..power.startable import require_startable
from .operations import EndRebuild

_REBUILD_IT = "set rebuild: if_outdated"


def plan_start(draft: Draft) -> None:
    """Plan to start a guest that its rebuild shut down, unless it is declared stopped or was stopped on purpose."""
    progress = Builds.of(draft.guest).progress if draft.spec(Build).is_named else None
    if progress and progress.restart and draft.spec(State).name not in ("stopped", "template") and not draft.running:
        is_restart = is_restart_under_way(draft)
        if not is_restart and is_stopped_on_purpose(draft.cluster, draft.guest):
            return
        draft.add(prepare_power_call(draft, StartAgain() if is_restart else Start()))
        require_startable(draft)


def plan_end(draft: Draft) -> None:
    """Plan to record the guest's build, and to destroy its former disks if so declared. Warn if it is outdated."""
    guest, spec = draft.guest, draft.spec(Build)
    if not spec.is_named:
        if spec.rebuilds:
            draft.warnings.append(f"{guest} is never rebuilt, as it has no build declared. Declare build.")
        return
    builds = Builds.of(guest)
    ended = Builds() if spec.absent else replace(builds, label=builds.on_disks, progress=None)
    if builds.progress:
        with about("rebuild_discard"):
            slots = tuple(drive.slot for drive in _discarded(draft, builds.progress)) if spec.discards else ()
        words = "record its build" + (", and destroy its former system disks" if slots else "")
        draft.add(EndRebuild(builds_write(guest, ended, deletes=slots), words))
    else:
        record_builds(draft, ended, "remove the label of its build")
    found = known_build(draft.guest)
    if spec.label and not found:
        draft.warnings.append(
            f"{guest}: {why_build_is_unknown(guest)} To rebuild it, {_REBUILD_IT} and rebuild_unknown: true."
        )
    elif spec.label != found:
        draft.warnings.append(
            f"{guest} is outdated: its build is {found}, not {spec.label}. To give it new system disks, {_REBUILD_IT}."
        )


def _discarded(draft: Draft, progress: Progress) -> list[Drive]:
    """Return the former system disks that `rebuild_discard` destroys."""
    guest = draft.guest
    if progress.replaced and progress.node != guest.node:
        draft.warnings.append(f"{guest} keeps its former system disks, as a migration may have renamed them.")
        return []
    drives = [drive for drive in guest.drives() if drive.unused and drive.volume in progress.replaced.values()]
    for drive in drives:
        refuse_if_protected(draft, "destroy its former system disks")
        refuse_if_used_elsewhere(draft, drive)
    return drives
