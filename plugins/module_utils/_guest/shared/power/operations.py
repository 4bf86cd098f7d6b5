"""The operations that change a guest's power, convert it to a template, or destroy it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import ClassVar

from ...._api.tasks import Request
from ...._model.changes import DESTROYED, HIBERNATION_KEYS, RESTARTED, Change
from ...._model.guest import Guest
from ...._model.harm import Damage, Harm
from ...._model.power import BACKUP_LOCK, HIBERNATED, HIBERNATION_LOCK, PAUSED, RUNNING, STOPPED, Power
from ...draft import Draft
from ...operation import AwaitedOperation, Effect
from ...tracking import Tracker
from ..writing import effect_of_applying_pending

_KILL_TIME = 60  # after its time-out, a forced shutdown still has to end the guest


@dataclass(frozen=True)
class PowerOperation(AwaitedOperation):
    """The base of the calls to `status/<call>`, which leave the guest in `final_state`."""

    call: ClassVar[str]
    final_state: ClassVar[str]
    damage: ClassVar[Damage | None] = None
    repeatable = True

    def request(self, guest: Guest) -> Request:
        return Request("POST", f"{guest.path}/status/{self.call}")

    def predict(self, draft: Draft) -> Effect:
        power = draft.power
        side_effects = self.side_effects(draft)
        guest = replace(side_effects.guest, power=Power(self.final_state, power.ha))
        harms = (Harm(self.damage),) if self.damage else ()
        return Effect(guest, (*harms, *side_effects.harms), (Change("power", power.state, self.final_state),))

    def side_effects(self, draft: Draft) -> Effect:
        """Return what the call does besides changing the power, such as applying pending changes."""
        return Effect(draft.guest)

    def is_reached(self, tracker: Tracker) -> bool:
        """Return whether the guest has the final power or is gone, and read its config again if it has."""
        if tracker.gone:
            return True
        if not self.is_final_power(tracker.cluster.power(tracker.guest)):
            return False
        tracker.reread()  # pending entries were applied at some moment since the last read
        return True

    def is_final_power(self, power: Power) -> bool:
        """Return whether this is the power that the operation is meant to reach."""
        return power.state == self.final_state


@dataclass(frozen=True)
class ShutDown(PowerOperation):
    """A clean shutdown that may take `seconds`. With `force`, the guest is powered off after that."""

    says = "shut it down"
    call, final_state = "shutdown", STOPPED
    damage: ClassVar[Damage] = Damage.STOP

    seconds: int
    force: bool

    def request(self, guest: Guest) -> Request:
        params = {"timeout": self.seconds, **({"forceStop": 1} if self.force else {})}
        return replace(super().request(guest), params=params, grace=self.seconds + _KILL_TIME)

    def side_effects(self, draft: Draft) -> Effect:
        # Pending removals of volumes are allowed for guest_state, which cannot name them and is called to apply them.
        may_go = not draft.intent.whole or draft.declaration.absent
        effect = effect_of_applying_pending(draft, self.says, tuple(draft.guest.waiting) if may_go else ())
        return replace(effect, guest=replace(effect.guest, stale=()))


@dataclass(frozen=True)
class ShutDownToRestart(ShutDown):
    """The first half of a restart.

    Proxmox's reboot is not used, as it hides a VM's failed start and kills a container that is slow to stop.
    """

    damage = Damage.RESTART

    def predict(self, draft: Draft) -> Effect:
        return replace(super().predict(draft), announced=(Change("power", RUNNING, STOPPED),))


@dataclass(frozen=True)
class ShutDownToDestroy(ShutDown):
    """The shutdown before a guest is destroyed."""

    def predict(self, draft: Draft) -> Effect:
        """Predict only the stop. Volumes that the shutdown detaches are destroyed with the guest anyway."""
        effect = super().predict(draft)
        return Effect(replace(draft.guest, power=effect.guest.power), (Harm(Damage.STOP),))


@dataclass(frozen=True)
class Start(PowerOperation):
    """The start of a stopped or hibernated guest."""

    says = "start it"
    call, final_state = "start", RUNNING
    passes_locks = (HIBERNATION_LOCK,)

    def side_effects(self, draft: Draft) -> Effect:
        guest = draft.guest
        if guest.lock == HIBERNATION_LOCK:  # the VM resumes from saved memory, so pending changes stay pending
            return Effect(
                replace(guest, config={k: text for k, text in guest.config.items() if k not in HIBERNATION_KEYS})
            )
        effect = effect_of_applying_pending(draft, self.says)
        return replace(effect, guest=replace(effect.guest, stale=(), started=True))

    def is_final_power(self, power: Power) -> bool:
        return power.running  # with `freeze`, a VM starts paused


@dataclass(frozen=True)
class StartAgain(Start):
    """The second half of a restart. Its change merges with the shutdown's, so only a finished restart is listed."""

    def predict(self, draft: Draft) -> Effect:
        effect = super().predict(draft)
        announced = () if draft.running else (replace(RESTARTED, before=STOPPED),)
        return replace(effect, announced=announced, passing=effect.announced)


@dataclass(frozen=True)
class StartDuringBackup(Start):
    """The start of a VM during its backup. Proxmox boots it in the backup's process, without pending changes."""

    passes_locks = (BACKUP_LOCK,)

    def side_effects(self, draft: Draft) -> Effect:
        return Effect(replace(draft.guest, started=True))


@dataclass(frozen=True)
class Resume(PowerOperation):
    """The call that lets a paused VM continue."""

    says = "resume it"
    call, final_state = "resume", RUNNING
    passes_locks = (BACKUP_LOCK,)


@dataclass(frozen=True)
class Pause(PowerOperation):
    """The call that pauses a VM and keeps its memory in RAM."""

    says = "pause it"
    call, final_state, damage = "suspend", PAUSED, Damage.PAUSE
    passes_locks = (BACKUP_LOCK,)


@dataclass(frozen=True)
class Hibernate(PowerOperation):
    """The call that saves a VM's memory to disk and stops it."""

    says = "hibernate it"
    call, final_state, damage = "suspend", HIBERNATED, Damage.HIBERNATE
    slow = True

    def request(self, guest: Guest) -> Request:
        return super().request(guest).with_params(todisk=1)

    def side_effects(self, draft: Draft) -> Effect:
        return Effect(replace(draft.guest, config={**draft.guest.config, "lock": HIBERNATION_LOCK}))


@dataclass(frozen=True)
class MakeTemplate(AwaitedOperation):
    """The call that converts a stopped guest to a template."""

    says = "make it a template"
    slow = True

    def request(self, guest: Guest) -> Request:
        return Request("POST", f"{guest.path}/template")

    def predict(self, draft: Draft) -> Effect:
        template = replace(draft.guest, config={**draft.guest.config, "template": "1"})
        return Effect(template, announced=(Change("template", None, "true"),))

    def is_reached(self, tracker: Tracker) -> bool:
        return tracker.guest.template


@dataclass(frozen=True)
class DestroyGuest(AwaitedOperation):
    """The call that destroys a guest with its volumes and snapshots. `purge` also removes it from jobs and HA."""

    says = "destroy it"
    slow = True
    passes_locks = (HIBERNATION_LOCK,)

    purge: bool

    def request(self, guest: Guest) -> Request:
        return Request("DELETE", guest.path, {"purge": 1} if self.purge else {})

    def predict(self, draft: Draft) -> Effect:
        guest = draft.guest
        drives = [drive for drive in guest.all_drives() if drive.owned_by(guest.vmid)]
        snapshots = draft.cluster.snapshot_names(guest) if guest.exists else []
        harms = (
            Harm(Damage.DESTROY_GUEST),
            *(Harm.to_volume(Damage.DESTROY_VOLUME, drive, guest.node) for drive in drives),
            *(Harm(Damage.DESTROY_SNAPSHOT, name) for name in snapshots),
        )
        changes = (
            Change("guest", f"{guest} on {guest.node}", DESTROYED),
            *(Change(drive.slot, str(drive), DESTROYED) for drive in drives),
            *(Change(f"snapshots.{name}", "present", DESTROYED) for name in snapshots),
            *(change for aspect in draft.declaration.aspects for change in aspect.on_destroy(draft, self.purge)),
        )
        return Effect(guest, harms, changes, gone=True)

    def is_reached(self, tracker: Tracker) -> bool:
        return tracker.gone
