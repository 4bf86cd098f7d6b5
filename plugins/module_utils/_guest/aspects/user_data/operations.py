"""The operations that give a VM a seed: upload it, import it as a disk, and delete the upload."""

from __future__ import annotations

import hashlib
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import quote

from ...._api.errors import ApiError
from ...._api.files import File
from ...._api.tasks import Request, carry_out
from ...._engine.journal import Journal
from ...._model.changes import NOW, RESTART, Change
from ...._model.errors import Failure, listed
from ...._model.guest import Guest
from ...._model.seeds import LARGEST_SEED, Mark, seeds_of
from ...._model.sizes import show_size
from ...._model.values import HIDDEN, NEW
from ...cluster import Cluster
from ...draft import Draft
from ...operation import Effect, Operation
from ...shared.user_data.payload import Payload
from ...tracking import Tracker
from ..disks.operations import SlotWrite
from .content import seed_image

KEY = "user_data"
UPLOAD_PRIVILEGES = (
    "Datastore.Audit",
    "Datastore.AllocateTemplate",
    "Datastore.Allocate",
)  # list, upload, delete
_NEW_INSTANCE = "new: the first boot's steps run again, and the SSH host keys change"


def upload_prefix(storage: str, guest: Guest) -> str:
    """Return how the volume names of this guest's uploaded seeds begin."""
    return f"{storage}:import/steady-seed-{guest.vmid}-"


@dataclass(frozen=True)
class OnUpload(Operation):
    """An operation on a seed's uploaded file."""

    volume: str

    @property
    def storage(self) -> str:
        """Return the storage that holds the file."""
        return self.volume.partition(":")[0]

    @property
    def shown(self) -> str:
        """Return how a diff describes the file. The name is left out, as it contains a digest of secrets."""
        return f"a seed on {self.storage}"


@dataclass(frozen=True)
class UploadSeed(OnUpload):
    """The upload of a seed. The image is only built when the request is sent."""

    mark: Mark
    content: Payload = field(compare=False, repr=False)
    password: str | None = field(compare=False, repr=False)

    @property
    def says(self) -> str:
        return f"upload the seed of user_data to {self.storage}"

    def request(self, guest: Guest) -> Request:
        return Request("POST", f"nodes/{guest.node}/storage/{self.storage}/upload", {"content": "import"})

    def send(self, cluster: Cluster, guest: Guest, request: Request) -> list[str]:
        """Build the image and upload it. Fail first if the login could not delete the file afterwards."""
        path = f"/storage/{self.storage}"
        if lacking := [name for name in UPLOAD_PRIVILEGES if not cluster.has_privilege(path, name)]:
            raise Failure(
                f"this login lacks {listed(lacking)} on {path}. Grant that, best on a storage for seeds only."
            )
        if "cipassword" in guest.values and self.password is None:
            raise Failure("Proxmox hides the VM's cipassword from this login. Grant it VM.Config.Cloudinit.")
        image = seed_image(cluster, guest, self.content, self.password, self.mark)
        params: dict[str, Any] = {  # Proxmox reads them only in this order
            **request.params,
            "checksum-algorithm": "sha256",
            "checksum": hashlib.sha256(image).hexdigest(),
            "filename": File(self.volume.rpartition("/")[2], image),
        }
        return super().send(cluster, guest, replace(request, params=params))

    def predict(self, draft: Draft) -> Effect:
        return Effect(draft.guest, announced=(Change(f"{KEY}.upload", None, self.shown),))


@dataclass(frozen=True)
class DeleteUpload(OnUpload):
    """The deletion of a seed's uploaded file."""

    @property
    def says(self) -> str:
        return f"delete the uploaded seed from {self.storage}"

    def request(self, guest: Guest) -> Request:
        return Request("DELETE", f"nodes/{guest.node}/storage/{self.storage}/content/{quote(self.volume, safe=':')}")

    def predict(self, draft: Draft) -> Effect:
        return Effect(draft.guest, announced=(Change(f"{KEY}.upload", self.shown, None),))


@dataclass(frozen=True)
class ImportSeed(SlotWrite):
    """A write that imports the uploaded seed as a disk. If it fails, the upload is deleted."""

    words = "import the seed of user_data as {slot}"

    upload: str

    def predict(self, draft: Draft) -> Effect:
        """Return the effect with the serial hidden, since a reader could test guesses at a secret against it."""
        changed = Change(KEY, HIDDEN if seeds_of(draft.guest) else None, f"{HIDDEN}, {NEW}")
        return _at_next_boot(draft, super().predict(draft), changed, Change(f"{self.slot}.serial", None, NEW))

    def clean_up(self, tracker: Tracker, before: Guest, journal: Journal) -> None:
        delete = DeleteUpload(self.upload)
        with suppress(ApiError):  # the next run deletes the file
            carry_out(tracker.cluster.client, delete.request(before), delete.says)
            journal.record(delete.says, [Change(f"{KEY}.upload", delete.shown, None)])
        super().clean_up(tracker, before, journal)


@dataclass(frozen=True)
class PadSeed(Operation):
    """A resize of the seed to a round size.

    File storages keep the image's odd size, and a running VM's disk can only move to a volume of exactly its size.
    """

    says = "round the seed's size up"
    guarded = True

    slot: str

    def request(self, guest: Guest) -> Request:
        return Request("PUT", f"{guest.path}/resize", {"disk": self.slot, "size": show_size(LARGEST_SEED)})

    def predict(self, draft: Draft) -> Effect:
        return Effect(draft.guest)


@dataclass(frozen=True)
class RemoveSeed(SlotWrite):
    """A write that detaches or destroys a seed that has been replaced."""

    words = "remove the former seed from {slot}"


@dataclass(frozen=True)
class RemoveLastSeed(RemoveSeed):
    """A write that removes the seed for `user_data: absent`."""

    def predict(self, draft: Draft) -> Effect:
        return _at_next_boot(draft, super().predict(draft), Change(KEY, HIDDEN, None))


def _at_next_boot(draft: Draft, effect: Effect, change: Change, *details: Change) -> Effect:
    """Return the effect with `change` announced for the VM's next boot.

    Cloud-init reads its seed only at boot, and treats a different seed as a new machine.
    """
    guest, changes, passing = effect.guest, [change], list(effect.passing)
    if change.after or guest.cloudinit():
        # A new guest's plan omits this change, but a run that resumes its interrupted creation will show it.
        (passing if draft.intent.is_new else changes).append(Change(f"{KEY}.instance", "as it is", _NEW_INSTANCE))
    if draft.running:
        guest = replace(guest, stale=tuple(sorted({*guest.stale, KEY})))
    when = RESTART if draft.running else NOW
    announced = (*(replace(each, effect=when) for each in changes), *details)
    return replace(effect, guest=guest, announced=announced, passing=tuple(passing))
