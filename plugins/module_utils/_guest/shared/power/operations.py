"""The calls that change a guest's power, or end its life."""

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
from ...shared.writing import effect_of_applying_pending
from ...tracking import Tracker

_KILL_TIME = 60  # after its time-out, a forced shutdown still has to end the guest


@dataclass(frozen=True)
class PowerOperation(AwaitedOperation):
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
        """What else happens to the guest."""
        return Effect(draft.guest)

    def is_reached(self, tracker: Tracker) -> bool:
        if tracker.gone:
            return True
        if not self.is_final_power(tracker.cluster.power(tracker.guest)):
            return False
        tracker.reread()  # pending entries were applied at some moment since the last read
        return True

    def is_final_power(self, power: Power) -> bool:
        return power.state == self.final_state


@dataclass(frozen=True)
class ShutDown(PowerOperation):
    says = "shut it down"
    call, final_state = "shutdown", STOPPED
    damage: ClassVar[Damage] = Damage.STOP

    seconds: int
    force: bool

    def request(self, guest: Guest) -> Request:
        params = {"timeout": self.seconds, **({"forceStop": 1} if self.force else {})}
        return replace(super().request(guest), params=params, grace=self.seconds + _KILL_TIME)

    def side_effects(self, draft: Draft) -> Effect:
        # On its own, guest_state cannot name a volume, and a removal that waits for a restart is why it is called.
        may_go = not draft.intent.whole or draft.declaration.absent
        effect = effect_of_applying_pending(draft, self.says, tuple(draft.guest.waiting) if may_go else ())
        return replace(effect, guest=replace(effect.guest, stale=()))


@dataclass(frozen=True)
class ShutDownToRestart(ShutDown):
    """Not Proxmox's reboot: that hides a VM's failed start, and kills a container that is slow to stop."""

    damage = Damage.RESTART

    def predict(self, draft: Draft) -> Effect:
        return replace(super().predict(draft), announced=(Change("power", RUNNING, STOPPED),))


@dataclass(frozen=True)
class ShutDownToDestroy(ShutDown):
    def predict(self, draft: Draft) -> Effect:
        """The volumes that it takes out of their slots go with the guest anyway."""
        effect = super().predict(draft)
        return Effect(replace(draft.guest, power=effect.guest.power), (Harm(Damage.STOP),))


@dataclass(frozen=True)
class Start(PowerOperation):
    says = "start it"
    call, final_state = "start", RUNNING
    passes_locks = (HIBERNATION_LOCK,)

    def side_effects(self, draft: Draft) -> Effect:
        guest = draft.guest
        if guest.lock == HIBERNATION_LOCK:  # it goes on where it was, so what is pending stays so
            return Effect(
                replace(guest, config={k: text for k, text in guest.config.items() if k not in HIBERNATION_KEYS})
            )
        effect = effect_of_applying_pending(draft, self.says)
        return replace(effect, guest=replace(effect.guest, stale=(), started=True))

    def is_final_power(self, power: Power) -> bool:
        return power.running  # with `freeze`, a VM starts paused


@dataclass(frozen=True)
class StartAgain(Start):
    """Its change joins that of the shutdown before it, so only a restart that was completed is listed as one."""

    def predict(self, draft: Draft) -> Effect:
        effect = super().predict(draft)
        announced = () if draft.running else (replace(RESTARTED, before=STOPPED),)
        return replace(effect, announced=announced, passing=effect.announced)


@dataclass(frozen=True)
class StartDuringBackup(Start):
    """Proxmox boots the VM in the backup's own process, and so with the values in force."""

    passes_locks = (BACKUP_LOCK,)

    def side_effects(self, draft: Draft) -> Effect:
        return Effect(replace(draft.guest, started=True))


@dataclass(frozen=True)
class Resume(PowerOperation):
    says = "resume it"
    call, final_state = "resume", RUNNING
    passes_locks = (BACKUP_LOCK,)


@dataclass(frozen=True)
class Pause(PowerOperation):
    says = "pause it"
    call, final_state, damage = "suspend", PAUSED, Damage.PAUSE
    passes_locks = (BACKUP_LOCK,)


@dataclass(frozen=True)
class Hibernate(PowerOperation):
    says = "hibernate it"
    call, final_state, damage = "suspend", HIBERNATED, Damage.HIBERNATE
    slow = True

    def request(self, guest: Guest) -> Request:
        return super().request(guest).with_params(todisk=1)

    def side_effects(self, draft: Draft) -> Effect:
        return Effect(replace(draft.guest, config={**draft.guest.config, "lock": HIBERNATION_LOCK}))


@dataclass(frozen=True)
class MakeTemplate(AwaitedOperation):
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
