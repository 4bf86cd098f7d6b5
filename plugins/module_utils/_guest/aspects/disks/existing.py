"""Checks of a volume that a declaration names, and that is not in the guest's config."""

from __future__ import annotations

from ...._model.disk_keys import VOLUME
from ...._model.drives import DISK, Drive
from ...._model.errors import Refusal, listed
from ...._model.guest_types import CT, TYPES
from ...._model.harm import Damage
from ...._model.ownership import owner_by_name
from ...draft import Draft
from ...shared.cluster_checks import require_storage, volume_content
from ...volumes import exists, owners
from .guards import refuse_iso_as_disk


def own_volume(draft: Draft, slot: str, volume: str) -> Drive:
    """One that the guest has lost from its config."""
    drive = Drive(slot, {VOLUME: volume})
    has = listed(each.volume for each in draft.guest.all_drives() if each.kind == DISK)
    if drive.kind != DISK or not draft.owns(drive):
        raise Refusal(
            f"{volume} is not a volume of this guest, which has: {has}. To attach one that it does not own, use borrow."
        )
    require_volume(draft, volume, f"The guest has: {has}.")
    return drive


def borrowed_volume(draft: Draft, slot: str, volume: str) -> Drive:
    guest, drive = draft.guest, Drive(slot, {VOLUME: volume})
    if drive.kind != DISK:
        raise Refusal(f"{volume} is a {drive.kind}, which cannot be borrowed. Declare cloudinit instead.")
    refuse_iso_as_disk(drive)
    if guest.type is CT:
        require_storage(draft.cluster, guest.node, drive.storage or "", "rootdir", allocates=False)
    require_volume(draft, volume, "Check its name.")
    refuse_borrowing_own(draft, volume, owners(draft.cluster, guest.node, guest.vmid, [volume])[volume])
    return drive


def refuse_borrowing_own(draft: Draft, volume: str, owner: int | None) -> None:
    if owner and owner == draft.guest.vmid:
        raise Refusal(f"{volume} is the guest's own, and is destroyed with it. Write volume instead of borrow.")


def size_of_source(draft: Draft, volume: str) -> int | None:
    """For `import_from` with a disk as its source."""
    gone = (Damage.DESTROY_VOLUME, Damage.MOVE_VOLUME)
    if any(harm.subject == volume and harm.damage in gone for step in draft.steps for harm in step.effect.harms):
        raise Refusal(f"import_from: this run destroys or moves {volume} before the import. Use two runs.")
    size = draft.cluster.volume_size(draft.guest.node, volume)
    witness = None if size else require_volume(draft, volume, "Check import_from.")
    return witness.size if witness else size


def require_volume(draft: Draft, volume: str, advice: str) -> Drive | None:
    """Returns the owner's drive, where the login can learn of the volume only from that."""
    cluster, node = draft.cluster, draft.guest.node
    name = volume.partition(":")[0]
    storage = cluster.storages(node).get(name)
    if not (storage and storage.usable):
        require_storage(cluster, node, name, volume_content(draft.guest.type), allocates=False)
    found = exists(cluster, node, volume)
    if found is False:
        raise Refusal(f"{volume} does not exist on {node}. {advice}")
    witness = None if found else _in_owners_config(draft, volume, bool(storage and storage.shared))
    if not (found or witness):
        draft.warnings.append(
            f"This login cannot tell whether {volume} exists: a storage lists a disk only with VM.Config.Disk on its "
            "owner, or with Datastore.Allocate. The plan takes it that it does."
        )
    return witness


def _in_owners_config(draft: Draft, volume: str, shared: bool) -> Drive | None:
    cluster, owner = draft.cluster, owner_by_name(volume)
    rows = [row for row in cluster.listings.resources() if row.vmid == owner] if owner else []
    near = (row for row in rows if shared or row.node == draft.guest.node)
    guests = filter(None, (cluster.guests.if_there(TYPES[row.type], row.vmid, row.node) for row in near))
    return next((drive for guest in guests for drive in guest.drives(in_force=True) if drive.volume == volume), None)
