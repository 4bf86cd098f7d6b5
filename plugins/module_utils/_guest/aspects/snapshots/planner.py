"""Planning the declared snapshots."""

from __future__ import annotations

from ...._model.changes import same_text
from ...._model.errors import Refusal, about, listed
from ...._model.guest_types import VM, family
from ...draft import Draft
from ...shared.replication.operations import AddReplication
from ...shared.snapshots.listing import is_broken, is_reserved, listing
from ...shared.snapshots.spec import Entry, Snapshots
from .operations import DeleteSnapshot, DescribeSnapshot, TakeSnapshot, is_newest, released_by
from .storages import require_deletable, require_snapshot_storage

_NOT_SAVEABLE = ("virtiofs", "amd-sev", "intel-tdx")


def plan_early_deletion(draft: Draft) -> None:
    """Plan to delete the snapshots declared absent now, if other work needs that. Otherwise they are kept longer."""
    names = _names_to_delete(draft)
    if names and (_releases(draft, names) or _is_blocked(draft)):
        _delete(draft)


def plan_snapshots(draft: Draft) -> None:
    """Plan to take or describe the declared snapshots, and then to delete those declared absent."""
    for entry in draft.spec(Snapshots).entries:
        if entry.present:
            with draft.apart(f"snapshots: {entry.name}"):
                _plan_present(draft, entry)
    _delete(draft)


def _releases(draft: Draft, names: list[str]) -> bool:
    """Return whether deleting these snapshots makes a volume unused, which the declaration may then refer to."""
    return any(released_by(draft, draft.snapshots.get(name)) for name in names)


def _is_blocked(draft: Draft) -> bool:
    """Return whether the later stages refuse while the snapshots exist, or add a replication job.

    A new job would keep Proxmox from deleting a snapshot until it has made its first copy.
    """
    try:
        return any(isinstance(step.operation, AddReplication) for step in draft.look_ahead())
    except Refusal:  # if the snapshots are not the cause, the later stage refuses again
        return True


def _names_to_delete(draft: Draft) -> list[str]:
    return [entry.name for entry in draft.spec(Snapshots).entries if not entry.present and entry.name in listing(draft)]


def _delete(draft: Draft) -> None:
    for name in _names_to_delete(draft):
        with about(f"snapshots: {name}"):
            require_deletable(draft, draft.snapshots.get(name, draft.guest), is_newest(draft, name))
        draft.add(DeleteSnapshot(name, released_by(draft, draft.snapshots.get(name))))


def _plan_present(draft: Draft, entry: Entry) -> None:
    guest, found = draft.guest, listing(draft).get(entry.name)
    if is_reserved(guest, entry.name):
        raise Refusal("Proxmox reserves that name. Choose another.")
    if entry.vmstate and guest.type is not VM:
        raise Refusal("vmstate: only a VM's memory can be saved. Leave it out.")
    if found and is_broken(draft, entry.name):
        raise Refusal("exists, but a task that failed has left it incomplete. Apply it as absent first.")
    if not found or found["unfinished"]:  # another task is taking it, and that task may still fail
        _take(draft, entry)
    elif entry.description is not None and not same_text(entry.description, found["description"]):
        draft.add(DescribeSnapshot(entry.name, entry.description))


def _take(draft: Draft, entry: Entry) -> None:
    guest = draft.guest
    if guest.template:
        raise Refusal("a template can have no snapshot. Leave it out.")
    require_snapshot_storage(draft)
    vmstate = entry.vmstate and draft.running
    unsaveable = [key for key in guest.config if vmstate and family(key) in _NOT_SAVEABLE]
    if unsaveable:
        raise Refusal(f"vmstate: Proxmox cannot save the memory of a VM with {listed(unsaveable)}. Leave it out.")
    if entry.vmstate and not vmstate:
        draft.warnings.append(f"{guest} is not running, so the snapshot {entry.name} has no memory (vmstate).")
    if guest.pending or guest.deletes:
        waiting = listed(sorted({*guest.pending, *guest.deletes}))
        draft.warnings.append(f"{guest}: the snapshot {entry.name} lacks the pending change of {waiting}.")
    draft.add(TakeSnapshot(entry.name, entry.description or "", vmstate))
