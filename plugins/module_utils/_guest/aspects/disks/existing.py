"""Checks the volumes that a declaration names but that the guest's config does not list."""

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
    """Return a drive for a volume that the guest owns but no longer lists. Refuse any other volume."""
    drive = Drive(slot, {VOLUME: volume})
    has = listed(each.volume for each in draft.guest.all_drives() if each.kind == DISK)
    if drive.kind != DISK or not draft.owns(drive):
        raise Refusal(
            f"{volume} is not a volume of this guest, which has: {has}. To attach one that it does not own, use borrow."
        )
    require_volume(draft, volume, f"The guest has: {has}.")
    return drive


def borrowed_volume(draft: Draft, slot: str, volume: str) -> Drive:
    """Return a drive for a volume to borrow. Refuse one that is missing, no disk, or the guest's own."""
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
    """Refuse `borrow` if the volume's owner is the guest itself."""
    if owner and owner == draft.guest.vmid:
        raise Refusal(f"{volume} is the guest's own, and is destroyed with it. Write volume instead of borrow.")


def size_of_source(draft: Draft, volume: str) -> int | None:
    """Return the size of the disk that `import_from` names, or None if it is unknown.

    Refuse if the disk does not exist, or if this run destroys or moves it first.
    """
    gone = (Damage.DESTROY_VOLUME, Damage.MOVE_VOLUME)
    if any(harm.subject == volume and harm.damage in gone for step in draft.steps for harm in step.effect.harms):
        raise Refusal(f"import_from: this run destroys or moves {volume} before the import. Use two runs.")
    size = draft.cluster.volume_size(draft.guest.node, volume)
    owners_drive = None if size else require_volume(draft, volume, "Check import_from.")
    return owners_drive.size if owners_drive else size


def require_volume(draft: Draft, volume: str, advice: str) -> Drive | None:
    """Refuse, with `advice`, if the volume does not exist. Warn if this login cannot tell.

    If only the config of the owning guest shows that the volume exists, return its drive from there. Otherwise return
    None.
    """
    cluster, node = draft.cluster, draft.guest.node
    name = volume.partition(":")[0]
    storage = cluster.storages(node).get(name)
    if not (storage and storage.usable):
        require_storage(cluster, node, name, volume_content(draft.guest.type), allocates=False)
    found = exists(cluster, node, volume)
    if found is False:
        raise Refusal(f"{volume} does not exist on {node}. {advice}")
    owners_drive = None if found else _in_owners_config(draft, volume, bool(storage and storage.shared))
    if not (found or owners_drive):
        draft.warnings.append(
            f"This login cannot tell whether {volume} exists: a storage lists a disk only with VM.Config.Disk on its "
            "owner, or with Datastore.Allocate. The plan assumes that it does."
        )
    return owners_drive


def _in_owners_config(draft: Draft, volume: str, shared: bool) -> Drive | None:
    """Return the volume's drive from the config of the guest that owns it, if this login can read that."""
    cluster, owner = draft.cluster, owner_by_name(volume)
    rows = [row for row in cluster.listings.resources() if row.vmid == owner] if owner else []
    reachable = (row for row in rows if shared or row.node == draft.guest.node)
    guests = filter(None, (cluster.guests.if_there(TYPES[row.type], row.vmid, row.node) for row in reachable))
    return next((drive for guest in guests for drive in guest.drives(in_force=True) if drive.volume == volume), None)
