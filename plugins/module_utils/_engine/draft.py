"""A plan in the making. Every planner adds its steps here, and reads the guest as the earlier steps leave it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from .._model.changes import changes_between
from .._model.drives import Drive
from .._model.errors import Refusal, listed
from .._model.guest import Guest, Power
from .._model.guest_types import VM, family
from .._model.prediction import Prediction, Write
from .._model.root_only import root_only_reason
from .._model.special_values import BOOT
from .._model.wish import Wish
from .facts import Facts
from .plan import Change, Intent, Plan, Step, landmark


class Draft:
    def __init__(self, guest: Guest, wish: Wish, facts: Facts, intent: Intent) -> None:
        self.guest = guest
        self.wish = wish
        self.facts = facts
        self.intent = intent
        self.stage = ""
        self.steps: list[Step] = []
        self.warnings: list[str] = []
        self.waited: set[str] = set()  # keys whose change needs a restart
        self.landmark = landmark(guest)
        self._baseline = guest
        self._announced: list[Change] = []
        self._destroyed: set[str] = set()

    @property
    def power(self) -> Power:
        power = self.guest.power or self.facts.power(self.guest)
        self.become(power=power)
        return power

    @property
    def running(self) -> bool:
        return self.power.running

    @property
    def snapshots(self) -> Mapping[str, Guest]:
        """Always asked for: a config has no `parent` once the snapshot that it came from is deleted."""
        return self.facts.snapshots(self.guest) if self.guest.exists else {}

    def become(self, **fields: Any) -> None:
        self.guest = replace(self.guest, **fields)

    def put(self, drive: Drive) -> None:
        """Predict a call that changes a slot directly, never by way of a pending entry."""
        self.become(config={**self.guest.config, drive.slot: self.guest.type.record(drive.slot).print(drive.parts)})

    def announce(self, key: str, before: str | None, after: str | None) -> None:
        """Report a change that the config does not show."""
        self._announced.append(Change(key, before, after))

    def rebase(self) -> None:
        """Report only what changes from here on; a new guest's settings are compared with what it is born with."""
        self._baseline = self.guest

    def add(self, step: Step, wakes: bool = False) -> None:
        if self.guest.template and not self.wish.allow_template:
            raise Refusal(f"is a template, and the task would {step.says}. If that is meant, set allow_template: true.")
        if self.guest.lock == "suspended" and not wakes:
            raise Refusal(f"is hibernated, and Proxmox will not {step.says} until it has been started. Start it first.")
        self.steps.append(replace(step, stage=self.stage))

    def write(
        self,
        write: Write,
        says: str = "",
        follows: tuple[str, ...] | None = None,
        renamed: Mapping[str, str] | None = None,
    ) -> None:
        """Add a config write, and put back what the server does to `boot` on its own.

        `follows` names the keys, besides its own, that must be as predicted for it to complete the step before.
        """
        before = self.guest
        self._add_write(write, says or f"change {listed(write.keys)}", follows)
        if before.type is VM and "boot" not in write.keys:
            self._keep_boot(before, renamed or {})

    def _add_write(self, write: Write, says: str, follows: tuple[str, ...] | None) -> None:
        guest = self.guest
        removals = {"delete": ",".join(write.deletes), "revert": ",".join(write.reverts), "force": int(write.force)}
        params: dict[str, Any] = {**write.sets, **{name: value for name, value in removals.items() if value}}
        step = Step(
            says,
            "POST" if guest.type is VM else "PUT",
            f"{guest.path}/config",
            params,
            guarded=True,
            keys=write.keys,
            allocates=next((key for key in write.stored if guest.type.is_slot(key)), None),
            root_only=root_only_reason(guest, write),
            follows=None if follows is None else {key: guest.values.get(key) for key in (*follows, *write.keys)},
        )
        self.add(step)
        running = self.running
        prediction = Prediction(self.guest)
        if guest.type is VM:
            prediction.write_vm(write, running)
        else:
            plugs_devices = running and "dev" in map(family, write.sets) and self.facts.release() >= 9
            prediction.write_ct(write, running, plugs_devices)
        self._accept(prediction, says, named=write.keys)
        self.waited.update(set(self.guest.waiting) - (set(guest.waiting) - set(write.keys)))

    def _keep_boot(self, before: Guest, renamed: Mapping[str, str]) -> None:
        acceptable = _boot_kept(before, self.guest, renamed)
        if any(VM.field("boot").same(each, self.guest.values.get("boot")) for each in acceptable):
            return
        meant = acceptable[-1]
        if meant == self.guest.config.get("boot"):
            put_back = Write(reverts=("boot",))
        else:
            put_back = Write(deletes=("boot",)) if meant is None else Write({"boot": meant})
        self._add_write(put_back, "put the boot order back", follows=())

    def apply_pending(self, says: str, guard: bool = True) -> None:
        """Predict a start or stop that applies everything pending."""
        prediction = Prediction(self.guest)
        prediction.apply_all()
        self._accept(prediction, says, named=() if guard else tuple(self.guest.waiting))

    def _accept(self, prediction: Prediction, says: str, named: tuple[str, ...]) -> None:
        for drive in prediction.destroyed:
            if drive.slot not in named and drive.slot not in self.intent.destroys:
                raise Refusal(
                    f"{drive.slot}: someone left its removal pending, so to {says} would destroy {drive.volume}. "
                    f"Declare the slot in disks: as absent to let it go, or as it is to keep it."
                )
        self._destroyed.update(drive.volume for drive in prediction.destroyed)
        self.guest = prediction.guest

    def plan(self, survives: bool = True) -> Plan:
        derived = changes_between(self._baseline, self.guest, self._destroyed, self.waited) if survives else []
        announced = {change.key for change in self._announced}
        changes = [*self._announced, *(change for change in derived if change.key not in announced)]
        changes.sort(key=lambda change: change.key in ("power", "template"))  # they read best as the outcome
        warnings = tuple(dict.fromkeys(self.warnings))
        guest, destroyed = self.guest if survives else None, frozenset(self._destroyed)
        return Plan(guest, tuple(self.steps), tuple(changes), warnings, self.intent, destroyed, self.landmark)


def _boot_kept(before: Guest, after: Guest, renamed: Mapping[str, str]) -> list[str | None]:
    """The values of `boot` that leave it untouched by a write. The last is the one that can be written."""
    order, in_force = before.listed_boot(), before.listed_boot(in_force=True)
    if in_force and order == [device for device in in_force if device not in before.deletes]:
        order = in_force  # a device whose pending removal is taken back regains its place
    if not order:
        return [before.values.get("boot")]
    gone = {*before.config, *before.pending} - set(after.values)
    devices = [device for device in (renamed.get(each, each) for each in order) if device not in gone]
    # An order can outlive a device, but is not written with one missing.
    return [BOOT.order(devices), BOOT.order([device for device in devices if device in after.values])]
