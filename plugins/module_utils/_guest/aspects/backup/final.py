"""The final backup, which is taken right before a guest is destroyed or its system disks are replaced."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase

from ...._api.history import is_untouched_since_backup
from ...._engine.options import Options, optional
from ...._model.backups import Entry
from ...._model.changes import Change
from ...._model.drives import DISK, Drive
from ...._model.errors import Failure, Refusal, about, listed
from ...._model.guest import Guest
from ...._model.guest_types import CT
from ...._model.harm import Damage
from ...._model.prediction import Prediction
from ...._model.seeds import mark_of
from ...._model.values import ABSENT, STORAGE_ID, truth
from ...aftermath import Aftermath
from ...cluster import Cluster
from ...draft import Draft
from ...operation import Effect
from ...privilege_check import NODES, PrivilegeCheck
from ...shared.power.operations import ShutDownToDestroy
from ..power.planner import shut_down
from .contents import read_backup
from .gaps import is_backed_up
from .vzdump import (
    BackUp,
    Params,
    Receipt,
    keeping_all,
    may_back_up,
    need_backup,
    node_defaults,
    require_backup_storage,
    stored_backups,
)

FINAL_BACKUP = "final_backup"

_MARK = "final backup by steady.proxmox"  # the end of a final backup's notes
_END_MARK = f"to be destroyed, {_MARK}"
_DESTROYED = "it is destroyed"
_MOST_PROTECTED = 5  # Proxmox's default limit for one guest, if the login lacks Datastore.Allocate
_WAY_OUT = "To do without the backup, set final_backup: false."


@dataclass(frozen=True)
class FinalBackup:
    """The spec of the option `final_backup`."""

    storage: str
    volumes: list[str] = field(default_factory=list, compare=False)  # filled in as a backup is taken or found


@dataclass(frozen=True)
class TakeFinalBackup(BackUp):
    """The backup of a stopped guest that is about to lose `drives`."""

    says = "take its final backup"

    occasion: str  # completes "before ..."
    drives: Sequence[Drive] = field(compare=False)  # the backup must hold these
    spec: FinalBackup = field(compare=False)

    def predict(self, draft: Draft) -> Effect:
        change = Change(FINAL_BACKUP, None, f"back it up to {self.storage} before {self.occasion}")
        return Effect(draft.guest, announced=(change,))

    def accept(self, cluster: Cluster, guest: Guest, receipt: Receipt) -> list[str]:
        """Raise Failure if the backup lacks a drive or the guest has run meanwhile. Else keep and name its volume."""
        volume = receipt.backup.volume
        if lacking := _lacking(cluster, guest, receipt.backup, self.drives):
            raise Failure(f"{volume} does not hold {listed(lacking)}. Look at the guest, and run again.")
        if not is_untouched_since_backup(cluster.client, guest.node, guest.vmid, receipt.task_began):
            raise Failure(f"someone has used the guest meanwhile, so {volume} may lack its last writes. Run again.")
        self.spec.volumes.append(volume)
        protected = f" It is protected, as the retention of {self.storage} allows no other."
        return [f"{guest}: its final backup is {volume}.{protected if self.params.get('protected') else ''}"]


def read_final_backup(options: Options) -> FinalBackup | None:
    """Return the spec, or None if the option is blank, false or absent."""
    given = options.get(FINAL_BACKUP)
    switch = None if given is None else truth(given)
    if switch:
        raise Refusal(f"{FINAL_BACKUP}: takes the name of the storage for the backup, such as local.")
    storage = None if switch is False else optional(options, FINAL_BACKUP, STORAGE_ID)
    return FinalBackup(storage) if storage and storage != ABSENT else None


def was_taken_to_destroy(notes: str) -> bool:
    """Return whether a backup with these notes was taken because its guest was to be destroyed."""
    return notes.endswith(_END_MARK)


def need_final_backup(check: PrivilegeCheck, spec: FinalBackup) -> None:
    """Name the privileges for a final backup."""
    with check.of(FINAL_BACKUP):
        need_backup(check, spec.storage)
        check.on(NODES, "Sys.Audit", benefit="an interrupted run's final backup is not taken again")


def plan_before_destroy(draft: Draft) -> None:
    """Plan to shut the guest down and back it up, ahead of all else that destroying it takes."""
    if draft.declaration.given(FinalBackup) is None or draft.guest.protected:  # a later stage refuses a protected one
        return
    if draft.running or draft.power.ha_transition:
        shut_down(draft, ShutDownToDestroy)
    plan_final_backup(draft, draft.guest.all_drives(), _DESTROYED)


def plan_final_backup(draft: Draft, going: Sequence[Drive], occasion: str) -> None:
    """Plan the backup of a guest that is stopped by now, if one is declared and the guest does not have it yet.

    `going` are the drives that it is about to lose. Refuse if a backup would leave out one of its own among them.
    """
    spec, cluster = draft.declaration.given(FinalBackup), draft.cluster
    if spec is None:
        return
    drives = [drive for drive in going if drive.kind == DISK and not mark_of(drive) and draft.owns(drive)]
    guest, storage = draft.guest, spec.storage
    with about(FINAL_BACKUP):
        require_backup_storage(cluster, guest, storage)
        if gaps := list(_gaps(draft, drives)):
            raise Refusal(*gaps)
        mark = _END_MARK if occasion == _DESTROYED else _MARK
        params: dict[str, object] = {"notes-template": "{{guestname}}, " + mark}
        params.update({"stdexcludes": 0} if guest.type is CT else {})  # the default omits /tmp and /var/tmp
        operation = TakeFinalBackup(storage, params, occasion, drives, spec)
        if may_back_up(cluster, guest, storage):  # a read-only login plans for another one
            if _has_current_backup(draft, operation):
                return
            operation = replace(operation, params={**params, **_params_without_pruning(cluster, guest, storage)})
    draft.add(operation)


def explain_failed_final_backup(aftermath: Aftermath) -> str:
    """Return the state of a guest that was to be destroyed, if the run has failed at its final backup.

    The guest is not started again. It is declared absent, and a start would make an approved plan stale.
    """
    has_failed = aftermath.failed and isinstance(aftermath.failed.operation, TakeFinalBackup)
    if not (has_failed and aftermath.declaration.absent):
        return ""
    return "The guest was not destroyed, and this run does not start it. Run again, or keep it with state: started."


def _shuts_down(draft: Draft) -> bool:
    """Return whether the plan so far takes the guest down, so that no existing backup has its last writes."""
    return any(harm.damage in (Damage.STOP, Damage.RESTART) for step in draft.steps for harm in step.effect.harms)


def _gaps(draft: Draft, drives: Sequence[Drive]) -> Iterator[str]:
    """Yield a sentence for each of the drives that a backup would leave out."""
    guest, prediction = draft.guest, Prediction(draft.guest)
    prediction.apply_all()
    # A shutdown applies what is pending. For a stopped VM, the backup does so after it has chosen the disks.
    views = [prediction.guest] if _shuts_down(draft) else [prediction.guest, guest]
    held = set.intersection(*map(_volumes_to_save, views))
    for drive in (drive for drive in drives if drive.volume not in held):
        slot = drive.slot
        if drive.unused:
            advice = f"attach it, or destroy it with {slot}: {{state: absent, volume: {drive.volume}}} in its disks"
        elif slot in guest.waiting:
            advice = f"apply or revert the pending change of {slot}"
        elif slot == "efidisk0":
            advice = "set bios: ovmf, or remove that disk"
        else:
            advice = f"declare {slot}: {{backup: true}} in its disks"
        yield f"a backup would leave out {slot} ({drive}). In an earlier run, {advice}. {_WAY_OUT}"
    if guest.type is CT:
        yield from _excluded_paths(draft, drives)


def _excluded_paths(draft: Draft, drives: Sequence[Drive]) -> Iterator[str]:
    """Yield a sentence for each mount point that the node's vzdump.conf excludes as a whole."""
    node, storage = draft.guest.node, draft.declaration.specs[FinalBackup].storage
    for pattern in filter(None, node_defaults(draft.cluster, node, storage).get("exclude-path", "").split(",")):
        for drive in (drive for drive in drives if "mp" in drive.parts):
            any_file = f"/{drive.parts['mp'].strip('/')}/file"
            if fnmatchcase(any_file, pattern) or fnmatchcase(any_file, f"{pattern.rstrip('/')}/*"):
                yield (
                    f"a backup would leave out {drive.slot} ({drive}), as /etc/vzdump.conf on {node} excludes "
                    f"{pattern}. Take that out of exclude-path. {_WAY_OUT}"
                )


def _volumes_to_save(guest: Guest) -> set[str]:
    return {drive.volume for drive in guest.drives(in_force=True) if is_backed_up(guest, drive)}


def _lacking(cluster: Cluster, guest: Guest, entry: Entry, drives: Sequence[Drive]) -> list[str]:
    """Return the slots of those drives that the backup does not hold, going by the config in it."""
    held = _volumes_to_save(read_backup(cluster, guest.type, entry).guest)
    return [drive.slot for drive in drives if drive.volume not in held]


def _has_current_backup(draft: Draft, operation: TakeFinalBackup) -> bool:
    """Return whether the guest has a final backup with those drives, and has not run since.

    An earlier run's backup counts only for a login that sees everybody's tasks on the node.
    """
    guest, cluster, is_own = draft.guest, draft.cluster, draft.past.has(operation)
    if _shuts_down(draft) or not (is_own or cluster.has_privilege(f"/nodes/{guest.node}", "Sys.Audit")):
        return False
    backups = stored_backups(cluster, guest, operation.storage)
    entry = next((each for each in backups if each.notes.endswith(_MARK)), None)
    if entry is None:  # not every type of storage keeps notes
        return is_own
    is_current = not entry.flaw and is_untouched_since_backup(cluster.client, guest.node, guest.vmid, entry.time)
    if not is_current or _lacking(cluster, guest, entry, operation.drives):
        return False
    operation.spec.volumes.append(entry.volume)
    if not is_own:
        draft.warnings.append(f"{guest}: its final backup is {entry.volume}, of an earlier run.")
    return True


def _params_without_pruning(cluster: Cluster, guest: Guest, storage: str) -> Params:
    """Return the parameters that keep all older backups. If the login has no other way, they protect the new one."""
    params = keeping_all(cluster, guest, storage)
    if params is not None:
        return params
    definition: Params = next((row for row in cluster.read_lasting("storage") or () if row["storage"] == storage), {})
    limit = int(definition.get("max-protected-backups", _MOST_PROTECTED))
    if 0 <= limit <= sum(entry.is_protected for entry in stored_backups(cluster, guest, storage)):
        raise Refusal(
            f"{storage} has as many backups of the guest as it allows, protected or not, and none is pruned for this "
            f"one. Delete one, or grant this login Datastore.Allocate on /storage/{storage}."
        )
    return {"protected": 1}
