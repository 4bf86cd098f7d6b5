"""Keeps the build label in a guest's description true to the system disk that the guest has."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from ...._model.builds import Builds, system_disks
from ...._model.changes import Change
from ...._model.guest import Guest
from ...._model.prediction import Write
from ...draft import Draft
from ...operation import Effect
from ..writing import WriteConfig, add_write

REBUILD_KEYS = BUILD, REBUILD = "build", "rebuild"  # their keys in a diff


@dataclass(frozen=True)
class WriteBuilds(WriteConfig):
    """A config write that updates the build label or the progress of a rebuild. `words` describes it."""

    words: str
    announced: tuple[Change, ...] = field(default=(), compare=False)

    @property
    def says(self) -> str:
        return self.words

    def predict(self, draft: Draft) -> Effect:
        return replace(super().predict(draft), announced=self.announced)


def builds_write(
    guest: Guest, builds: Builds, sets: Mapping[str, str] | None = None, deletes: tuple[str, ...] = ()
) -> Write:
    """Return a write that records `builds` in the description, in the same request as `sets` and `deletes`."""
    text = builds.written_into(guest.values.get("description"))
    if text:
        return Write({**(sets or {}), "description": text}, deletes)
    return Write(sets or {}, (*deletes, "description"))


def record_builds(draft: Draft, builds: Builds, words: str, completes: tuple[str, ...] | None = None) -> None:
    """Plan to record `builds` in the description, unless it is already there. `words` describes the operation."""
    if builds != Builds.of(draft.guest):
        add_write(draft, WriteBuilds(builds_write(draft.guest, builds), words), completes)


def labels_of_snapshots(draft: Draft, guest: Guest) -> dict[str, str | None]:
    """Return the labels of the builds that a rollback can bring back, by system volume."""
    builds = Builds.of(guest)
    known = {**{drive.volume: builds.on_disks for drive in system_disks(guest)[:1]}, **builds.former}
    held = {drive.volume for saved in draft.snapshots.values() for drive in saved.drives()}
    return {volume: label for volume, label in known.items() if volume in held}


def correct_label(draft: Draft, before: Guest) -> None:
    """Plan to correct the label after a rollback, which changes the disks but keeps the description."""
    builds, old = Builds.of(before), next(iter(system_disks(before)), None)
    new = draft.guest.drive(old.slot) if old else None
    if builds == Builds() or not (old and new) or (old.volume == new.volume and new.volume not in builds.former):
        return
    former = labels_of_snapshots(draft, before)
    progress = builds.progress if builds.progress and not builds.progress.swapping else None
    corrected = Builds(former.pop(new.volume, None), former, progress, builds.supplied)
    record_builds(draft, corrected, "correct the label of its build", completes=())


def why_build_is_unknown(guest: Guest) -> str:
    """Return a sentence that says why the guest's build is unknown."""
    if Builds.of(guest).label:
        return "its build is unknown, as it was rolled back to a former system disk after its label was written."
    return "its build is unknown, as its description has no line such as [steady.proxmox build: NAME]."
