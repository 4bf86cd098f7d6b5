"""Rolling a guest back to a snapshot."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from ...._api.errors import Busy, classified
from ...._api.tasks import Request
from ...._model.changes import HIBERNATION_KEYS, Change
from ...._model.drives import CDROM
from ...._model.errors import Failure, Refusal, listed, suggestion
from ...._model.guest import Guest
from ...._model.guest_types import VM, family
from ...._model.harm import Damage, Harm
from ...._model.power import RUNNING, STOPPED, Power
from ...._model.prediction import Write
from ...._model.sizes import show_size
from ...._model.values import NEW
from ...cluster import Cluster
from ...draft import Draft
from ...operation import AwaitedOperation, Effect
from ...shared.ha.switching import prepare_power_call, prepare_rollback
from ...shared.node_offers import require_node_offers
from ...shared.power.interrupted import end_restart, note_restart
from ...shared.power.operations import StartAgain
from ...shared.power.spec import State
from ...shared.rebuild.label import correct_label
from ...shared.snapshots.listing import is_broken, listing
from ...shared.snapshots.spec import RollbackTarget
from ...shared.writing import WriteConfig, add_write
from ...tracking import Tracker
from ..power.planner import shutdown_seconds
from .operations import LATE_SECONDS, with_unused
from .storages import borrowed, require_newest

_STAYING = ("description", "parent", "unused")  # a rollback keeps these; `parent` changes, but is not a setting
_OF_THE_SNAPSHOT = ("snaptime", "snapstate", "digest", *HIBERNATION_KEYS)


@dataclass(frozen=True)
class RollBack(AwaitedOperation):
    """The call that rolls the guest back to a snapshot.

    It takes no digest and may leave the config unchanged, so after a lost reply only its task shows that it happened.
    """

    repeatable = True

    name: str
    saved: Guest | None = field(default=None, compare=False, repr=False)
    earlier_tasks: frozenset[str] = field(default=frozenset(), compare=False, repr=False)

    @property
    def says(self) -> str:
        return f"roll back to the snapshot {self.name}"

    def request(self, guest: Guest) -> Request:
        return Request("POST", f"{guest.path}/snapshot/{self.name}/rollback")

    def predict(self, draft: Draft) -> Effect:
        power, guest = draft.power, draft.guest
        saved = self.saved or guest
        state = RUNNING if "vmstate" in saved.config else STOPPED
        after = replace(restored(guest, saved), power=Power(state, power.ha))
        if after.config.get("vmgenid", "0") != "0":
            after = replace(after, config={**after.config, "vmgenid": NEW})
        attached = {drive.volume for drive in after.drives() if not drive.unused}
        leaving = [each for each in guest.drives(in_force=True) if not each.unused and each.kind != CDROM]
        harms = (
            Harm(Damage.ROLL_BACK, self.name),
            *([Harm(Damage.STOP)] if power.running else []),
            *(
                Harm.to_volume(Damage.DETACH_VOLUME, each, guest.node)
                for each in leaving
                if each.volume not in attached
            ),
        )
        announced = (
            Change("rollback", None, f"to the snapshot {self.name}, which loses what was written since"),
            *_shrinking(guest, after),
            *([Change("power", power.state, state)] if power.state != state else []),
        )
        return Effect(after, harms, announced)

    def is_reached(self, tracker: Tracker) -> bool:
        """Wait for a rollback task that is not among `earlier_tasks`, and return whether one has succeeded."""
        waiter = tracker.cluster.client.waiter
        to_begin, to_end = waiter.wait(seconds=min(waiter.seconds, LATE_SECONDS)), waiter.wait()
        while True:
            tasks = _rollback_tasks(tracker.cluster, tracker.guest)
            ends = [str(task.get("status") or "RUNNING") for task in tasks if task["upid"] not in self.earlier_tasks]
            if ends and "RUNNING" not in ends:
                return _has_succeeded(ends)
            if not (to_end if ends else to_begin).pause(f"waiting for Proxmox to {self.says}"):
                return False

    def confirm(self, tracker: Tracker) -> None:
        tracker.cluster.forget()
        if tracker.reread().config.get("parent") != self.name:
            raise Failure("Proxmox reported success, but the guest is not at that snapshot. Look at its task history.")


def _rollback_tasks(cluster: Cluster, guest: Guest) -> list[dict[str, Any]]:
    kind = "qmrollback" if guest.type is VM else "vzrollback"
    path = f"nodes/{guest.node}/tasks"
    return list(cluster.client.get_if_visible(path, vmid=guest.vmid or 0, typefilter=kind, source="all") or ())


def _has_succeeded(ends: list[str]) -> bool:
    """Return whether one of the tasks succeeded. Raise the first one's error, unless the guest was only busy."""
    if any(end == "OK" or end.startswith("WARNINGS") for end in ends):
        return True
    error = classified(ends[0])
    if not isinstance(error, Busy):
        raise error
    return False


def restored(guest: Guest, saved: Guest) -> Guest:
    """Return the guest with the snapshot's config. Pending changes are lost, and newer volumes become unused."""
    config = {
        **{key: text for key, text in saved.config.items() if family(key) not in (*_STAYING, *_OF_THE_SNAPSHOT)},
        **{key: text for key, text in guest.config.items() if family(key) in _STAYING},
    }
    after = replace(guest, config=config, pending={}, deletes={}, stale=())
    held = {drive.volume for drive in after.drives()}
    drives = [drive for drive in guest.drives(in_force=True) if drive.storage and drive.kind != CDROM]
    after = with_unused(after, [drive.volume for drive in drives if drive.volume not in held])
    attached = {drive.volume for drive in after.drives() if not drive.unused}
    config = {key: text for key, text in after.config.items() if family(key) != "unused" or text not in attached}
    return replace(after, config=config)


def _shrinking(before: Guest, after: Guest) -> Iterator[Change]:
    for new in after.drives():
        old = before.drive(new.slot, in_force=True)
        if old and old.volume == new.volume and old.size and new.size and new.size < old.size:
            yield Change(f"{new.slot}.size", show_size(old.size), show_size(new.size))


def plan_rollback(draft: Draft) -> None:
    """Plan the rollback that guest_rollback asks for.

    Refuse an unknown snapshot, a protected guest, and a running guest without `force_stop`.
    """
    spec = draft.declaration.given(RollbackTarget)
    if spec is None:
        return
    if draft.past.has(RollBack(spec.snapshot)):
        end_restart(draft)
        return
    name, names = spec.snapshot, sorted(listing(draft))
    if name not in names:
        raise Refusal(f"has no snapshot {name}. Its snapshots: {listed(names)}.{suggestion(name, names)}")
    if draft.guest.protected:
        raise Refusal("is protected, so it is not rolled back. Apply protection: false first.")
    if draft.running and not draft.spec(State).force_stop:
        raise Refusal(
            f"is {draft.power.state}, and a rollback would power it off. Stop it first, or set force_stop: true."
        )
    was_running = draft.running
    add_rollback(draft, name)
    if was_running and draft.running:  # the VM is stopped, and then resumes from the snapshot's memory and config
        _require_resumable(draft, name)
    end_restart(draft)


def _require_resumable(draft: Draft, name: str) -> None:
    try:
        require_node_offers(draft, draft.guest, draft.guest.config)
    except Refusal as refusal:
        raise Refusal(
            f"would not resume from the snapshot {name}: {refusal} To go back all the same, stop the VM first."
        ) from None


def add_rollback(draft: Draft, name: str, restarts: bool = False) -> None:
    """Plan a rollback to that snapshot. Pass `restarts` if the caller starts the guest afterwards.

    Refuse if Proxmox cannot roll back to it, or would overwrite another guest's volume without permission.
    """
    if is_broken(draft, name):
        raise Refusal(f"a task that failed has left the snapshot {name} incomplete, so Proxmox cannot go back to it.")
    saved = draft.snapshots.get(name, draft.guest)  # in check mode, an earlier task may only have planned it
    require_newest(draft, name, saved)
    spec = draft.declaration.given(RollbackTarget)
    if others := [volume for volume in borrowed(draft, saved) if not (spec and volume in spec.overwrite)]:
        raise Refusal(
            f"going back would overwrite {listed(others)}, which is not the guest's own. "
            f"If that is meant, use the module guest_rollback with overwrite: [{', '.join(others)}]."
        )
    _keep_pending_volumes(draft)
    if draft.running and (restarts or "vmstate" in saved.config):
        note_restart(draft)
    prepare_rollback(draft, shutdown_seconds(draft), resumes="vmstate" in saved.config)
    tasks = _rollback_tasks(draft.cluster, draft.guest) if draft.guest.exists else ()
    before = draft.guest
    draft.add(RollBack(name, saved, frozenset(task["upid"] for task in tasks)))
    if draft.running and draft.power.ha:  # saved memory has resumed it, and HA would stop it again
        draft.add(prepare_power_call(draft, StartAgain()), completes=())
    correct_label(draft, before)


def _keep_pending_volumes(draft: Draft) -> None:
    """Plan to revert pending volumes, so that they become unused. A rollback would leave them in no config."""
    guest = draft.guest
    in_force = {drive.volume for drive in guest.drives(in_force=True)}
    slots = tuple(each.slot for each in guest.drives() if each.volume not in in_force and draft.owns(each))
    if slots:
        add_write(draft, WriteConfig(Write(reverts=slots)))
