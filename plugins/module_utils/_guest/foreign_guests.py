"""Refuses a guest that has the declared name but may be someone else's. Proxmox does not keep names unique."""

from __future__ import annotations

import time

from .._api.guests import CREATION_LOCKS
from .._model import notes
from .._model.approval import Approval
from .._model.errors import FinalRefusal, Refusal
from .._model.guest import Guest
from .._model.owners import TAG_PREFIX, Owner, creation_note, mark_of, owners_in
from .._model.values import ABSENT
from .cluster import Cluster
from .declaration import Declaration


def refuse_unrelated_namesake(cluster: Cluster, guest: Guest, declaration: Declaration) -> None:
    """Raise a Refusal if a guest that was found by name alone is in another pool than declared, or outside the ids."""
    refuse_foreign(guest, declaration)
    if is_ours(guest, declaration):
        return
    signs = list(filter(None, [_other_pool(cluster, guest, declaration), _other_id(guest, declaration)]))
    if signs:
        raise Refusal(
            f"{guest} has that name, but {', and '.join(signs)}. It may be someone else's, and was left alone. "
            f"If it is the right guest, set vmid: {guest.vmid}. Otherwise choose another name."
        )


def is_ours(guest: Guest, declaration: Declaration) -> bool:
    """Tell whether the guest has the declared owner's tag, and has not inherited it from another guest."""
    owner, mark = declaration.given(Owner), mark_of(guest)
    is_copy = mark is not None and mark.vmid != str(guest.vmid)
    return bool(owner and owner.word in owners_in(guest.values.get("tags")) and not is_copy)


def refuse_foreign(guest: Guest, declaration: Declaration) -> None:
    """Raise a Refusal if the guest has another owner's tag than declared, unless we have just created it with that."""
    owner = declaration.given(Owner)
    if not (owner and owner.word) or notes.has_note(guest.values.get("description"), creation_note(owner.word)):
        return
    if others := [word for word in owners_in(guest.values.get("tags")) if word != owner.word]:
        raise FinalRefusal(
            f"{guest} has the tag {TAG_PREFIX}{others[0]}, so it belongs to {others[0]}, not to {owner.word}, and was "
            "left alone. Choose another name or vmid. To take it over, first apply it once with owner: absent."
        )


def refuse_unapproved(guest: Guest, approval: Approval | None) -> None:
    """Raise a Refusal if the approved plan creates the guest, and no run of that plan has created this one."""
    if approval and approval.creates and not notes.has_note(guest.values.get("description"), approval.creation_note):
        raise Refusal(
            f"{guest} was created by someone else after the plan was approved, and was left alone. Plan again."
        )


def _other_id(guest: Guest, declaration: Declaration) -> str | None:
    if declaration.vmid_range is None:
        return None
    first, last = declaration.vmid_range
    return None if first <= (guest.vmid or 0) <= last else f"is outside vmid_range {first}-{last}"


def _other_pool(cluster: Cluster, guest: Guest, declaration: Declaration) -> str | None:
    """Return how the guest's pool contradicts the declaration, if it does. A guest in no pool may yet be added."""
    declared = declaration.pools
    if not declared or guest.lock in CREATION_LOCKS:  # A clone joins its pool only when it is finished.
        return None
    # The search by name has already read this list, so it costs no request.
    listed = [row.pool for row in cluster.listings.live().with_vmid(guest.vmid)]
    if listed and (listed[0] or ABSENT) in declared:
        return None
    found = next((row.pool for row in cluster.listings.resources(time.monotonic()).with_vmid(guest.vmid)), "")
    if (found or ABSENT) in declared:
        return None
    if found:
        wanted = "though it is declared to be in none" if declared[0] == ABSENT else f"not in {declared[0]}"
        return f"is in the pool {found}, {wanted}"
    # Proxmox names a guest's pool only to a login that may see that pool.
    if cluster.has_privilege("/pool", "Pool.Audit") or not (declaration.absent or declared[0] in cluster.pools()):
        return None
    return f"is not seen in the pool {declared[0]}, and may be in one that this login lacks Pool.Audit for"
