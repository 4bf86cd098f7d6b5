"""Plans the backup that the module guest_backup asks for."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace

from ...._engine.options import OFF, TEXT, ArgumentSpec, Options, optionals
from ...._model.changes import RESTARTED, Change
from ...._model.errors import Refusal, about, listed
from ...._model.guest import Guest
from ...._model.guest_types import CT
from ...._model.harm import Damage, Harm
from ...._model.values import STORAGE_ID, Text
from ...cluster import Cluster
from ...draft import Draft
from ...operation import Effect
from ...shared.writing import effect_of_applying_pending
from .gaps import left_out
from .vzdump import (
    RETENTION,
    BackUp,
    Receipt,
    keeping_all,
    may_back_up,
    node_defaults,
    require_backup_storage,
    retention_limit,
)

BACKUP = "backup"
OPTIONS: ArgumentSpec = {
    "storage": {**TEXT, "required": True},
    "mode": {"type": "str", "choices": ["snapshot", "suspend", "stop"], "default": "snapshot"},
    "notes": TEXT,
    "protected": OFF,
    "prune": OFF,
}

_NOTES = Text("one line of text", ".*", 1024, numeric=True)
_VARIABLES = ("cluster", "guestname", "node", "vmid")  # Proxmox fills these into the notes


@dataclass(frozen=True)
class OnDemand:
    """The spec of the module guest_backup."""

    storage: str
    mode: str
    notes: str  # in the syntax of Proxmox's notes-template
    protected: bool
    prune: bool
    receipts: list[Receipt] = field(default_factory=list, compare=False)  # filled in once the backup is taken


@dataclass(frozen=True)
class TakeBackup(BackUp):
    """The backup that the module guest_backup takes."""

    says = "back it up"

    spec: OnDemand

    def predict(self, draft: Draft) -> Effect:
        guest, spec = draft.guest, self.spec
        announced = [Change(BACKUP, None, f"back it up to {self.storage}")]
        if spec.prune and retention_limit(draft.cluster, guest, self.storage):
            retention = node_defaults(draft.cluster, guest.node, self.storage)[RETENTION]
            announced.append(Change(f"{BACKUP}.prune", None, f"delete its older backups there beyond {retention}"))
        if spec.mode == "snapshot" or not draft.running:
            return Effect(guest, announced=tuple(announced))
        if spec.mode == "suspend":
            return Effect(guest, (Harm(Damage.PAUSE),), (*announced, Change(f"{BACKUP}.mode", None, "pause the guest")))
        applied = effect_of_applying_pending(draft, self.says)
        return replace(applied, harms=(Harm(Damage.RESTART), *applied.harms), announced=(*announced, RESTARTED))

    def accept(self, cluster: Cluster, guest: Guest, receipt: Receipt) -> list[str]:
        """Keep the receipt for the module's result."""
        self.spec.receipts.append(receipt)
        return []


def read_on_demand(options: Options) -> OnDemand:
    """Return the spec in the module's own options."""
    texts = optionals(options, storage=STORAGE_ID, notes=_NOTES)
    notes = (texts["notes"] or "{{guestname}}").replace("\\", "\\\\")
    if unknown := [name for name in re.findall(r"\{\{([^\s{}]+)\}\}", notes) if name not in _VARIABLES]:
        raise Refusal(f"notes: Proxmox has no variable {listed(unknown)}, only {listed(_VARIABLES)}.")
    return OnDemand(texts["storage"], options["mode"], notes, options["protected"], options["prune"])


def plan_on_demand(draft: Draft) -> None:
    """Plan one backup for each run of the module."""
    spec, guest, cluster = draft.declaration.given(OnDemand), draft.guest, draft.cluster
    if spec is None or draft.past.has_any(TakeBackup):
        return
    with about("storage"):
        require_backup_storage(cluster, guest, spec.storage)
    if spec.mode == "stop" and draft.running and draft.power.ha:
        raise Refusal("mode: Proxmox does not stop a guest under HA for a backup. Set mode: snapshot.")
    params = {"mode": spec.mode, "notes-template": spec.notes, "protected": int(spec.protected)}
    if spec.prune:
        params["remove"] = 1
    elif not spec.protected and may_back_up(cluster, guest, spec.storage):
        if (keeping := keeping_all(cluster, guest, spec.storage)) is None:
            raise Refusal(
                f"{spec.storage} has as many backups of the guest as its retention keeps. Set prune: true or "
                f"protected: true, or grant this login Datastore.Allocate on /storage/{spec.storage}."
            )
        params.update(keeping)
    if drives := left_out(guest):
        kinds = "mount points" if guest.type is CT else "disks"
        named = listed(f"{drive.slot} ({drive})" for drive in drives)
        draft.warnings.append(f"{guest}: the backup leaves out these {kinds}, as they lack backup: true: {named}.")
    draft.add(TakeBackup(spec.storage, params, spec))
