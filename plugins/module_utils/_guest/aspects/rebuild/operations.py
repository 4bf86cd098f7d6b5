"""The operations of a rebuild."""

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
from ...shared.rebuild.label import REBUILD, WriteBuilds, builds_write
from .spare import Recipe, destroy_spare, find_spare

_SPARE = f"{REBUILD}.spare"
_EXISTS = "a guest that brings the new volumes"


@dataclass(frozen=True)
class NoteSpare(WriteBuilds):
    """A write that notes the rebuild and the spare guest's id in the description.

    The id is picked when the write is sent. It is noted before the spare exists, so that a later run finds the spare.
    """

    builds: Builds = field(default_factory=Builds, compare=False)
    vmid_range: tuple[int, int] | None = None
    instead_of: int | None = None  # an id that another guest has taken meanwhile

    def send(self, cluster: Cluster, guest: Guest, request: Request) -> list[str]:
        vmid = Vmids(cluster.client, cluster.shared, cluster.listings, self.vmid_range).pick_from_top()
        progress = self.builds.progress and replace(self.builds.progress, spare=vmid)
        write = builds_write(guest, replace(self.builds, progress=progress))
        return super().send(cluster, guest, request.with_params(**write.sets))


@dataclass(frozen=True)
class BuildSpare(Operation):
    """The creation of the spare guest, which runs the recipe's own plan as one operation."""

    says = "create the spare guest that brings the new volumes"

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
        """Create the spare. If another guest has taken its id, do nothing: the next plan picks a new id."""
        spare = find_spare(cluster, guest, self.vmid)
        try:
            return self.recipe.carry_out(cluster, spare) if spare else []
        except Failure:
            if spare and not spare.exists and find_spare(cluster, guest, self.vmid) is None:
                return []
            raise


@dataclass(frozen=True)
class OnSpare(Operation):
    """An operation that is sent to the spare guest rather than to the guest being rebuilt."""

    spare: Guest = field(compare=False, repr=False)

    def sent_to(self, guest: Guest) -> Guest:
        return self.spare

    def predict(self, draft: Draft) -> Effect:
        return Effect(draft.guest)


@dataclass(frozen=True)
class MountRoot(OnSpare):
    """A write that also lists the spare's root as a mount point, as Proxmox reassigns no rootfs."""

    says = "name the spare's root as a mount point"

    slot: str

    def request(self, guest: Guest) -> Request:
        root = self.spare.drive("rootfs")
        params = {self.slot: f"{root.volume if root else ''},mp=/steady-rebuild", "digest": self.spare.digest}
        return Request("PUT", f"{self.spare.path}/config", params)


@dataclass(frozen=True)
class TakeVolume(OnSpare):
    """A reassignment of one of the spare's volumes to an unused slot of the guest.

    Proxmox renames the volume and copies nothing, and the guest can keep running.
    """

    slot: str
    spare_slot: str
    unused_slot: str  # where the volume waits in the guest until the swap
    volume: str = field(compare=False)  # as predicted

    @property
    def says(self) -> str:
        return f"take the new {self.slot} from the spare guest"

    def request(self, guest: Guest) -> Request:
        call, parameter = ("move_disk", "disk") if guest.type is VM else ("move_volume", "volume")
        params: dict[str, str | int] = {
            parameter: self.spare_slot,
            "target-vmid": guest.vmid or 0,
            f"target-{parameter}": self.unused_slot,
            "digest": self.spare.digest,
            "target-digest": guest.digest,
        }
        return Request("POST", f"{self.spare.path}/{call}", params)

    def predict(self, draft: Draft) -> Effect:
        return Effect(replace(draft.guest, config={**draft.guest.config, self.unused_slot: self.volume}))


@dataclass(frozen=True)
class DestroySpare(OnSpare):
    """The destruction of the spare guest."""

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
    """A write that puts the new volumes into their slots, which leaves the former ones unused."""

    discards: bool = False

    def predict(self, draft: Draft) -> Effect:
        """Return the effect, with the harm of a later discard. Once unused, the volume has no size to report."""
        effect, slots = super().predict(draft), self.keys
        harms = tuple(
            replace(harm, damage=Damage.DESTROY_VOLUME, later=True) if self.discards and harm.slot in slots else harm
            for harm in effect.harms
        )
        # The format is announced, so that the diff reads the same before and after the volume has its name.
        drives = [drive for drive in effect.guest.drives() if drive.slot in slots and not drive.unused]
        formats = tuple(Change(f"{each.slot}.format", None, each.format) for each in drives if each.format != "raw")
        return replace(effect, harms=harms, announced=(*self.announced, *formats))


@dataclass(frozen=True)
class EndRebuild(WriteBuilds):
    """A write that records the new build and discards the former disks, if so declared.

    It is sent last, so that the former disks stay until the new system has delivered what the run waits for.
    """

    concludes = True
