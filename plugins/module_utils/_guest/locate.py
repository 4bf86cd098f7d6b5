"""Finds the guest that a task means, and refuses one that does not fit the declaration."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from .._api.guests import CREATION_LOCKS, same_name
from .._api.tasks import await_running_clones
from .._engine.options import optional
from .._model.backups import is_empty_shell
from .._model.errors import Failure, Refusal
from .._model.guest import Guest
from .._model.guest_types import TYPES, GuestType
from .._model.nodes import only_node
from .._model.owners import Owner, owners_in
from .._model.values import VMID, Text
from .cluster import Cluster
from .declaration import Declaration
from .foreign_guests import is_ours, refuse_foreign, refuse_unrelated_namesake
from .handle import Handle, read_handle
from .pending_cloudinit import unread_keys
from .shared.origin.recovery import Recovery


@dataclass(frozen=True)
class Target:
    """The guest that a task names, by id, by name or by an earlier result."""

    type: GuestType | None
    vmid: int | None
    name: str | None
    node: str | None  # where to look first
    handle: Handle

    def __str__(self) -> str:
        return f"{self.type.name if self.type else 'guest'} {self.name or self.vmid}"


def read_target(guest_type: GuestType | None, options: Mapping[str, Any]) -> Target:
    """Return the guest that the options name. Raises Refusal if they name none, or contradict each other."""
    handle = read_handle(options.get("guest"))
    vmid, name = int(optional(options, "vmid", VMID) or 0) or None, optional(options, "name", Text())
    if (vmid and handle.vmid and vmid != handle.vmid) or (name and handle.name and not same_name(name, handle.name)):
        raise Refusal("guest, vmid and name do not mean the same guest. With guest, leave the other two out.")
    vmid, name = handle.vmid or vmid, handle.name or name
    if not (vmid or name):
        raise Refusal("no guest is named. Give vmid, name, or the guest of an earlier result.")
    guest_type = guest_type or (TYPES[handle.type] if handle.type else None)
    return Target(guest_type, vmid, name, handle.node or only_node(options.get("node")), handle)


def locate(cluster: Cluster, target: Target, declaration: Declaration, check_mode: bool, writes: bool) -> Guest | None:
    """Return the target's guest, or None if it does not exist. Raises Failure if it may be the wrong guest.

    In check mode, this can be a guest that an earlier task predicted, or one that is still being created. A real run
    waits for the creation to end.
    """
    handle, guests = target.handle, cluster.guests
    if check_mode and (handle.predicted or handle.predicted_gone):
        guest = handle.predicted
    elif target.vmid:
        find = guests.by_vmid if check_mode else guests.await_creation
        guest = find(target.vmid, target.type, target.node)
    else:
        guest = _find_by_name(cluster, target.name or "", declaration, certain=writes)
        if guest and guest.vmid and guest.lock in CREATION_LOCKS and not check_mode:
            created = guests.await_creation(guest.vmid, guest.type, guest.node)
            is_same = created and same_name(created.name or "", target.name or "")
            guest = created if is_same else locate(cluster, target, declaration, check_mode, writes)
    _refuse_renaming_by_name(target, declaration)
    if guest is None or (declaration.given(Recovery) is not None and is_empty_shell(guest) and not guest.lock):
        return None
    _refuse_wrong_guest(guest, target, declaration)
    refuse_foreign(guest, declaration)
    if not target.vmid and guest.exists:
        refuse_unrelated_namesake(cluster, guest, declaration)
    return _with_unlisted_state(cluster, guest, handle)


def _find_by_name(cluster: Cluster, name: str, declaration: Declaration, certain: bool) -> Guest | None:
    """Return the guest of that name. With `certain`, make sure that None does not come from an outdated listing."""
    guest = _ours_among_namesakes(cluster, name, declaration) or cluster.names.find(name, certain=certain)
    if guest is None and certain and declaration.new_pool and _waited_for_hidden_clones(cluster):
        return cluster.names.find(name, certain=certain)
    return guest


def _with_unlisted_state(cluster: Cluster, guest: Guest, handle: Handle) -> Guest:
    """Add what no config shows: cloud-init edits that wait for a restart, and whether this run has started it."""
    stale = handle.stale if guest is handle.predicted else tuple(sorted({*handle.stale, *unread_keys(cluster, guest)}))
    return replace(guest, stale=stale, started=handle.started) if stale or handle.started else guest


def _ours_among_namesakes(cluster: Cluster, name: str, declaration: Declaration) -> Guest | None:
    """Return the one guest of the declared owner, if several guests have that name."""
    rows = cluster.listings.live().named(name) if declaration.given(Owner) else []
    if len(rows) < 2:
        return None
    tagged = (row for row in rows if owners_in(row.tags))
    guests = filter(None, (cluster.guests.by_vmid(row.vmid, TYPES[row.type], row.node) for row in tagged))
    ours = [guest for guest in guests if is_ours(guest, declaration) and same_name(guest.name or "", name)]
    return ours[0] if len(ours) == 1 else None


def _waited_for_hidden_clones(cluster: Cluster) -> bool:
    """Wait for running clones if the login could not see them, and return whether that was so.

    A login limited to a pool sees a clone only once it is finished, and an interrupted run may have begun one.
    """
    if cluster.sees_all_guests():
        return False
    await_running_clones(cluster.client)
    return True


def _refuse_renaming_by_name(target: Target, declaration: Declaration) -> None:
    by_name_alone = not target.vmid and not target.handle.type
    new_name = declaration.new_name
    if target.type and new_name is not None and by_name_alone and not same_name(new_name, target.name or ""):
        raise Refusal(
            f"{target.type.name_key}: a renamed guest could not be found by its old name again. Give its vmid."
        )


def _refuse_wrong_guest(guest: Guest, target: Target, declaration: Declaration) -> None:
    if target.type and guest.type is not target.type:
        raise Refusal(
            f"{guest} is a {guest.type.noun}. Set type: {guest.type.name} (or use the {guest.type.name}_ modules), "
            f"or give another {'vmid' if target.vmid else 'name or a vmid'}."
        )
    renames = declaration.new_name is not None
    names = [name for name in (target.name, declaration.new_name) if name]
    if target.name and guest.name and not any(same_name(guest.name, name) for name in names):
        raise Failure(
            f"vmid {guest.vmid} is named {guest.name}, not {target.name}, so it was left alone. Correct vmid or name; "
            f"to rename it, keep its old name and set {guest.type.name_key} in config."
        )
    # Each guest that we create has a name, so a nameless one suggests a typo in vmid. Export names it like vm-120.
    nameless = target.name and not guest.name and guest.lock not in CREATION_LOCKS
    is_exported = (target.name or "").startswith(f"{guest.type.name}-{guest.vmid}")
    if nameless and not is_exported and ((declaration.may_create and not renames) or declaration.absent):
        raise Failure(
            f"vmid {guest.vmid} has no name, so it may not be {target.name}, and was left alone. Correct vmid; "
            f"or, if it is the right guest, give the name {guest.type.name}-{guest.vmid}."
        )
    source = declaration.source
    is_source = source and (source == str(guest.vmid) or same_name(source, guest.name or ""))
    if is_source and guest.template and not declaration.allow_template:
        raise Refusal(f"{guest} is the source itself. vmid and name mean the clone; give it its own.")
