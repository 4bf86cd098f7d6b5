"""The operations that change what a slot holds."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from ...._api.tasks import Request
from ...._model import notes
from ...._model.changes import Change
from ...._model.disk_keys import VOLUME
from ...._model.drives import CLOUDINIT, Drive, predicted_volume
from ...._model.errors import Failure
from ...._model.guest import Guest
from ...._model.guest_types import VM
from ...._model.harm import Damage, Harm
from ...._model.prediction import free_unused_slot
from ...._model.sizes import MIB, round_up, show_size
from ...attachments import note_attached
from ...draft import Draft
from ...operation import Effect, Operation
from ...shared.writing import WriteConfig
from ...tracking import Tracker

_FILE_SYSTEM_NOT_GROWN = "Failed to update the container's filesystem"


@dataclass(frozen=True)
class SlotWrite(WriteConfig):
    """A config write for one slot. Subclasses describe it in `words`, a format string over their fields."""

    words = "change {slot}"

    slot: str

    @property
    def says(self) -> str:
        return self.words.format_map(vars(self))


@dataclass(frozen=True)
class ChangeDrive(SlotWrite):
    """A write that changes a drive's options or medium."""


@dataclass(frozen=True)
class AddDrive(SlotWrite):
    """A write that adds a CD-ROM or a host path, and so allocates nothing."""

    words = "add {slot}"


@dataclass(frozen=True)
class AllocateVolume(SlotWrite):
    """A write that creates a blank volume in an empty slot."""

    words = "allocate {slot} on {storage}"

    storage: str


@dataclass(frozen=True)
class ImportVolume(AllocateVolume):
    """A write that creates a volume in an empty slot by copying an image or another disk."""

    words = "import {slot} on {storage}"

    source: str

    def predict(self, draft: Draft) -> Effect:
        return replace(super().predict(draft), announced=(Change(f"{self.slot}.import_from", None, self.source),))


@dataclass(frozen=True)
class AddCloudInitDrive(SlotWrite):
    """A write that creates Proxmox's own cloud-init drive."""

    words = "add the cloud-init drive as {slot}"


@dataclass(frozen=True)
class RemoveCloudInitDrive(SlotWrite):
    """A write that removes Proxmox's own cloud-init drive, which holds no user data."""

    words = "remove the cloud-init drive from {slot}"


@dataclass(frozen=True)
class AttachVolume(SlotWrite):
    """A write that puts an existing volume into an empty slot."""

    words = "attach {volume} as {slot}"

    volume: str


@dataclass(frozen=True)
class BorrowVolume(AttachVolume):
    """A write that attaches a volume that the guest does not own."""

    def confirm(self, tracker: Tracker) -> None:
        note_attached(tracker.cluster)
        super().confirm(tracker)


@dataclass(frozen=True)
class ChangeSlot(SlotWrite):
    """A write that empties one slot and attaches its volume to another, in one request."""

    words = "move the volume of {slot} to {new_slot}"

    new_slot: str


@dataclass(frozen=True)
class UnplugToChangeSlot(ChangeSlot):
    """The first half of a slot change on a running VM. An `AttachVolume` follows."""

    words = "detach {slot} to give its volume the slot {new_slot}"


@dataclass(frozen=True)
class DetachVolume(SlotWrite):
    """A write that empties a slot and keeps its data."""

    words = "detach {slot}"


@dataclass(frozen=True)
class DetachToDestroy(SlotWrite):
    """The first half of destroying a volume that must become unused first. It reports the harm of both halves."""

    words = "detach {slot} to destroy it"

    def predict(self, draft: Draft) -> Effect:
        effect = super().predict(draft)
        return replace(
            effect,
            harms=tuple(
                replace(each, damage=Damage.DESTROY_VOLUME, later=True) if each.slot == self.slot else each
                for each in effect.harms
            ),
        )


@dataclass(frozen=True)
class DestroyVolume(SlotWrite):
    """A write that empties a VM's slot and destroys its volume, in one request."""

    words = "destroy {slot}"


@dataclass(frozen=True)
class DestroyUnusedVolume(WriteConfig):
    """A write that destroys a volume by deleting its unusedN entry."""

    volume: str

    @property
    def says(self) -> str:
        return f"destroy {self.volume}"


@dataclass(frozen=True)
class DestroyNotedVolume(DestroyUnusedVolume):
    """A write that destroys a container's detached volume and removes the note about it.

    The note tells a saved plan which slot the volume came from.
    """

    note: str

    def predict(self, draft: Draft) -> Effect:
        return replace(super().predict(draft), passing=(Change(notes.KEY, self.note, None),))


@dataclass(frozen=True)
class ForgetVolume(SlotWrite):
    """A write that deletes the unusedN entry of a borrowed volume. Proxmox keeps the volume."""

    words = "remove {slot}"


@dataclass(frozen=True)
class ApplyPendingDrive(SlotWrite):
    """A write that puts a stopped guest's pending value in force by sending it again."""

    words = "apply the pending change of {slot}"


@dataclass(frozen=True)
class RevertPendingDrive(SlotWrite):
    """A write that cancels a slot's pending change."""

    words = "take back the pending change of {slot}"


@dataclass(frozen=True)
class GrowDisk(Operation):
    """A resize of a volume, which is confirmed against the size that the storage reports."""

    guarded = True

    drive: Drive = field(compare=False)  # as in force
    slot: str
    size: int
    real_size: int | None = field(default=None, compare=False)  # only set if the size in the config is wrong

    @property
    def label(self) -> str:
        """Return the new size as the config will show it."""
        return show_size(round_up(self.size, MIB))

    @property
    def says(self) -> str:
        return f"grow {self.slot} to {self.label}"

    @property
    def keys(self) -> tuple[str, ...]:
        return (self.slot,)

    def request(self, guest: Guest) -> Request:
        hidden = None if guest.type is VM else _FILE_SYSTEM_NOT_GROWN
        return Request("PUT", f"{guest.path}/resize", {"disk": self.slot, "size": self.label}, hidden_failure=hidden)

    def predict(self, draft: Draft) -> Effect:
        grown = draft.guest.with_drive(Drive(self.slot, {**self.drive.parts, "size": self.label}))
        announced = (Change(f"{self.slot}.size", show_size(self.real_size), self.label),) if self.real_size else ()
        return Effect(grown, announced=announced)

    def confirm(self, tracker: Tracker) -> None:
        guest, volume = tracker.reread(), self.drive.volume
        found = tracker.cluster.volume_size(guest.node, volume)
        if found is not None and found < self.size:
            raise Failure(
                f"Proxmox reported success, but {volume} has {show_size(found)}, not {show_size(self.size)}. "
                "Look at the storage."
            )


@dataclass(frozen=True)
class MoveVolume(Operation):
    """A copy of a volume to another storage or format. It destroys the original unless `keeps_source` is set."""

    guarded = renames_volumes = True

    drive: Drive = field(compare=False)
    slot: str
    storage: str
    format: str | None  # as asked for
    resulting_format: str | None
    keeps_source: bool = False  # the original stays, as unusedN

    @property
    def says(self) -> str:
        return f"move {self.slot} to {self.storage}"

    @property
    def keys(self) -> tuple[str, ...]:
        return (self.slot,)

    def request(self, guest: Guest) -> Request:
        call, slot_name = ("move_disk", "disk") if guest.type is VM else ("move_volume", "volume")
        params: dict[str, str | int] = {
            slot_name: self.slot,
            "storage": self.storage,
            "delete": int(not self.keeps_source),
        }
        return Request("POST", f"{guest.path}/{call}", {**params, **({"format": self.format} if self.format else {})})

    def predict(self, draft: Draft) -> Effect:
        drive = self.drive
        volume = predicted_volume(self.storage, f"{self.slot}moved", self.resulting_format, drive.kind == CLOUDINIT)
        parts = {name: text for name, text in drive.parts.items() if name != "format"}
        moved = draft.guest.with_drive(Drive(self.slot, {**parts, VOLUME: volume}))
        if self.keeps_source:
            moved = replace(moved, config={**moved.config, free_unused_slot(moved.config): drive.volume})
        return Effect(moved, (Harm.to_volume(Damage.MOVE_VOLUME, drive, draft.guest.node),))


@dataclass(frozen=True)
class RegenerateCloudInit(Operation):
    """A request that rewrites the cloud-init drive from the VM's present settings."""

    says = "regenerate the cloud-init drive"

    def request(self, guest: Guest) -> Request:
        return Request("PUT", f"{guest.path}/cloudinit")

    def predict(self, draft: Draft) -> Effect:
        return Effect(draft.guest)
