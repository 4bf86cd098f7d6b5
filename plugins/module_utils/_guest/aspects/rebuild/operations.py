"""The calls of a rebuild."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from ...._api.tasks import Request
from ...._api.vmids import Vmids
from ...._engine.operation import Identity
from ...._model.builds import Builds
from ...._model.changes import Change
from ...._model.errors import Failure
from ...._model.guest import Guest
from ...._model.guest_types import VM
from ...._model.harm import Damage
from ...cluster import Cluster
from ...draft import Draft
from ...operation import Effect, Operation
from ...plan import Step
from ...shared.rebuild.label import REBUILD, WriteBuilds, marking
from .spare import Recipe, destroy_spare, find_spare

_SPARE = f"{REBUILD}.spare"
_EXISTS = "a guest that brings the new volumes"


@dataclass(frozen=True)
class NoteSpare(WriteBuilds):
    """The id is written down before the spare has it, so that a later run finds the spare. It is picked when sent."""

    builds: Builds = field(default_factory=Builds, compare=False)
    vmid_range: tuple[int, int] | None = None
    instead_of: int | None = None  # an id that another guest has taken meanwhile

    def send(self, cluster: Cluster, guest: Guest, request: Request) -> list[str]:
        vmid = Vmids(cluster.client, cluster.shared, cluster.listings, self.vmid_range).pick_from_top()
        progress = self.builds.progress and replace(self.builds.progress, spare=vmid)
        write = marking(guest, replace(self.builds, progress=progress))
        return super().send(cluster, guest, request.with_params(**write.sets))


@dataclass(frozen=True)
class BuildSpare(Operation):
    says = "make the spare guest that brings the new volumes"

    vmid: int | None
    begins_with: Identity
    recipe: Recipe = field(compare=False, repr=False)
    steps: tuple[Step, ...] = field(compare=False, repr=False)

    def request(self, guest: Guest) -> Request:
        return self.steps[0].operation.request(self.steps[0].before)

    def root_only(self, guest: Guest) -> str | None:
        return next(filter(None, (step.operation.root_only(step.before) for step in self.steps)), None)

    def predict(self, draft: Draft) -> Effect:
        return Effect(draft.guest, announced=(Change(_SPARE, None, _EXISTS),))

    def send(self, cluster: Cluster, guest: Guest, request: Request) -> list[str]:
        """If another guest has won the id, the next plan picks a new one."""
        spare = find_spare(cluster, guest, self.vmid)
        try:
            return self.recipe.carry_out(cluster, spare) if spare else []
        except Failure:
            if spare and not spare.exists and find_spare(cluster, guest, self.vmid) is None:
                return []
            raise


@dataclass(frozen=True)
class OnSpare(Operation):
    spare: Guest = field(compare=False, repr=False)

    def sent_to(self, guest: Guest) -> Guest:
        return self.spare

    def predict(self, draft: Draft) -> Effect:
        return Effect(draft.guest)


@dataclass(frozen=True)
class MountRoot(OnSpare):
    """Proxmox gives a container's root to another only as a mount point."""

    says = "name the spare's root as a mount point"

    slot: str

    def request(self, guest: Guest) -> Request:
        root = self.spare.drive("rootfs")
        params = {self.slot: f"{root.volume if root else ''},mp=/steady-rebuild", "digest": self.spare.digest}
        return Request("PUT", f"{self.spare.path}/config", params)


@dataclass(frozen=True)
class TakeVolume(OnSpare):
    """Renames it, and copies nothing. An unused slot takes it while the guest runs."""

    slot: str
    held_as: str  # by the spare
    stop: str
    volume: str = field(compare=False)  # as predicted

    @property
    def says(self) -> str:
        return f"take the new {self.slot} from the spare guest"

    def request(self, guest: Guest) -> Request:
        call, word = ("move_disk", "disk") if guest.type is VM else ("move_volume", "volume")
        params: dict[str, str | int] = {
            word: self.held_as,
            "target-vmid": guest.vmid or 0,
            f"target-{word}": self.stop,
            "digest": self.spare.digest,
            "target-digest": guest.digest,
        }
        return Request("POST", f"{self.spare.path}/{call}", params)

    def predict(self, draft: Draft) -> Effect:
        return Effect(replace(draft.guest, config={**draft.guest.config, self.stop: self.volume}))


@dataclass(frozen=True)
class DestroySpare(OnSpare):
    says = "destroy the spare guest"

    digest: str  # tells it from the next spare, as one run may have two

    def request(self, guest: Guest) -> Request:
        return Request("DELETE", self.spare.path)

    def predict(self, draft: Draft) -> Effect:
        return Effect(draft.guest, announced=(Change(_SPARE, _EXISTS, None),))

    def send(self, cluster: Cluster, guest: Guest, request: Request) -> list[str]:
        destroy_spare(cluster, guest, self.spare.vmid)
        return []


@dataclass(frozen=True)
class SwapVolumes(WriteBuilds):
    discards: bool = False

    def predict(self, draft: Draft) -> Effect:
        """An unused volume has no size, so the harm of a discard is named here, with that of the slot."""
        effect, slots = super().predict(draft), self.keys
        harms = tuple(
            replace(harm, damage=Damage.DESTROY_VOLUME, later=True) if self.discards and harm.slot in slots else harm
            for harm in effect.harms
        )
        # Announced, so that it reads the same before the volume has its name and after.
        drives = [drive for drive in effect.guest.drives() if drive.slot in slots and not drive.unused]
        formats = tuple(Change(f"{each.slot}.format", None, each.format) for each in drives if each.format != "raw")
        return replace(effect, harms=harms, announced=(*self.announced, *formats))


@dataclass(frozen=True)
class EndRebuild(WriteBuilds):
    """The former disks stay until the new system has given what the run waits for."""

    concludes = True
