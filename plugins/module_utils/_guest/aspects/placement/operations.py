"""The operations that move a guest to another pool or node."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from ...._api.tasks import Request
from ...._engine.journal import Journal
from ...._engine.operation import Identity
from ...._model.changes import RESTARTED, Change
from ...._model.disk_keys import VOLUME
from ...._model.drives import CLOUDINIT, Drive, predicted_volume
from ...._model.guest import Guest
from ...._model.guest_types import VM
from ...._model.harm import Damage, Harm
from ...._model.power import RUNNING, STOPPED
from ...cluster import Cluster
from ...draft import Draft
from ...operation import AwaitedOperation, Effect, Operation
from ...shared.ha import managed, watching
from ...shared.placement.spec import Place
from ...shared.power.operations import ShutDown
from ...shared.writing import effect_of_applying_pending
from ...tracking import Tracker
from ..backup.joining import harms_of_joining
from .storage_map import moves_again, remapped_drives


@dataclass(frozen=True)
class ChangePool(Operation):
    """The write that moves the guest into a pool, between pools, or out of its pool."""

    found: str  # "" stands for no pool, here and in `wanted`
    wanted: str

    @property
    def says(self) -> str:
        return f"move it to the pool {self.wanted}" if self.wanted else f"take it out of {self.found}"

    def request(self, guest: Guest) -> Request:
        leaving = {"allow-move" if self.wanted else "delete": 1} if self.found else {}
        return Request("PUT", "pools", {"poolid": self.wanted or self.found, "vms": guest.vmid or "", **leaving})

    def predict(self, draft: Draft) -> Effect:
        change = Change("pool", self.found or None, self.wanted or None)
        after = replace(draft.guest, pool=self.wanted)
        harms = harms_of_joining(draft, after, draft.spec(Place).required_node) if self.wanted else ()
        return Effect(after, harms, (change,))


@dataclass(frozen=True)
class Migrate(AwaitedOperation):
    """The migration of a guest to another node. A running VM moves live, and a running container is restarted."""

    renames_volumes = True

    node: str
    storage: str | None = None
    running: bool = False
    restart_seconds: int | None = None  # the shutdown time-out, set only for a running container
    mapped: Mapping[str, str] = field(default_factory=dict)  # old storage to new storage, instead of `storage`
    keeps_connections: bool = False

    @property
    def _target_storage(self) -> str | None:
        return self.storage or ",".join(f"{old}:{new}" for old, new in sorted(self.mapped.items())) or None

    @property
    def says(self) -> str:
        return f"migrate it to {self.node}"

    def request(self, guest: Guest) -> Request:
        params: dict[str, str | int] = {"target": self.node}
        if self._target_storage:
            params["targetstorage" if guest.type is VM else "target-storage"] = self._target_storage
        if self.restart_seconds:
            params.update({"restart": 1, "timeout": self.restart_seconds})
        elif self.running:
            params.update({"online": 1, "with-local-disks": 1})
        if self.keeps_connections:
            params["with-conntrack-state"] = 1
        return Request("POST", f"{guest.path}/migrate", params)

    def predict(self, draft: Draft) -> Effect:
        guest = draft.guest
        harms, announced = [Harm(Damage.MIGRATE, self.node)], [Change("node", guest.node, self.node)]
        if self.restart_seconds:
            applied = effect_of_applying_pending(draft, self.says)
            guest = replace(applied.guest, started=True)
            harms += [Harm(Damage.RESTART), *applied.harms]
            announced.append(RESTARTED)
        for drive in remapped_drives(guest, self.mapped):
            arrived = self._arrived(draft, drive)
            if not moves_again(draft, arrived):  # otherwise the later move lists the harm, which is allowed only once
                harms.append(Harm.to_volume(Damage.MOVE_VOLUME, drive, guest.node))
            guest = guest.with_drive(arrived)
        moved = replace(guest, node=self.node, source=guest.source or (guest.node, guest.vmid or 0))
        harms += harms_of_joining(draft, moved)
        storage = self.storage or next(iter(self.mapped.values()), None)
        return managed.migrating(draft, Effect(moved, tuple(harms), tuple(announced)), self.node, storage)

    def _arrived(self, draft: Draft, drive: Drive) -> Drive:
        """Return the drive as it will be on its new storage."""
        name = self.mapped[drive.storage or ""]
        storage = draft.cluster.storages(self.node).get(name)
        image_format = storage.format_for(drive.format) if storage and draft.guest.type is VM else None
        volume = predicted_volume(name, f"{drive.slot}migrated", image_format, drive.kind == CLOUDINIT)
        return Drive(
            drive.slot, {**{key: text for key, text in drive.parts.items() if key != "format"}, VOLUME: volume}
        )

    def clean_up(self, tracker: Tracker, before: Guest, journal: Journal) -> None:
        """Record how far a container's failed migration got. One task stops, moves and starts it."""
        if not self.restart_seconds:
            return
        tracker.cluster.forget()
        found = tracker.reread()
        if not tracker.cluster.power(found).running:
            journal.record(ShutDown.says, [Change("power", RUNNING, STOPPED)], Identity.of_any(ShutDown))
        if found.node != before.node:
            journal.record(f"move it to {found.node}", [Change("node", before.node, found.node)])

    def send(self, cluster: Cluster, guest: Guest, request: Request) -> list[str]:
        watching.await_rest(cluster, guest)
        return super().send(cluster, guest, request)

    def confirm(self, tracker: Tracker) -> None:
        watching.await_migration(tracker, self, self.node)

    def is_reached(self, tracker: Tracker) -> bool:
        """Return whether the guest is on its new node, unlocked, and running if it ran before."""
        guest = tracker.guest
        if guest.node != self.node or guest.lock == "migrate":
            return False
        if self.running:
            if not tracker.cluster.power(guest).running:
                return False
            tracker.reread()  # the start has applied pending entries
        return True
