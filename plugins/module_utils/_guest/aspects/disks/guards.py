"""The refusals that several disk planners share."""

from __future__ import annotations

from ...._model.drives import DISK, Drive
from ...._model.errors import Refusal, listed
from ...._model.guest_types import CT
from ...._model.hotplug import plugs_drive
from ...._model.ownership import UNKNOWN
from ...._model.records import Parts
from ...._model.storages import Storage
from ...draft import Draft
from ...shared.cluster_checks import require_release

STOP_FIRST = "Stop it first (state: stopped)."


def refuse_pending_swap(draft: Draft, drive: Drive) -> None:
    """Refuse if a pending change gives the slot another volume, and either is the guest's own or of another kind."""
    held = [each for each in draft.guest.all_drives() if each.slot == drive.slot]
    if len(held) > 1 and any(draft.owns(each) or each.kind != drive.kind for each in held):
        raise Refusal(f"a pending change swaps {held[1].volume} for {held[0].volume}. Restart the guest first.")


def refuse_if_protected(draft: Draft, work: str) -> None:
    """Refuse if the guest is protected. `work` completes the sentence "Proxmox will not ..."."""
    if draft.guest.protected:
        raise Refusal(f"the {draft.guest.type.noun} is protected, so Proxmox will not {work}. Set protection: false.")


def refuse_protected_container(draft: Draft) -> None:
    """Refuse to add or change a volume of a protected container. Proxmox allows that for a VM."""
    if draft.guest.type is CT:
        refuse_if_protected(draft, "add or change a volume")


def refuse_boot_disk_unplug(draft: Draft, slot: str) -> None:
    """Refuse to hot-unplug a drive that is in a running VM's boot order."""
    guest = draft.guest
    if slot in guest.boot_devices(in_force=True) and plugs_drive(guest, slot) and draft.running:
        raise Refusal(f"the VM is running and has it in its boot order, so Proxmox cannot unplug it. {STOP_FIRST}")


def refuse_if_used_elsewhere(draft: Draft, drive: Drive) -> None:
    """Refuse to destroy or move a volume that another slot or a snapshot also uses."""
    guest = draft.guest
    others = [other.slot for other in guest.all_drives() if other.volume == drive.volume and other.slot != drive.slot]
    if others:
        raise Refusal(f"{drive.volume} is also in {listed(others)}. Detach it there first.")
    using = [name for name, then in draft.snapshots.items() if drive.volume in (each.volume for each in then.drives())]
    if using:
        raise Refusal(f"{drive.volume} is part of the snapshot {listed(using)}. Delete the snapshot first.")


def require_own(draft: Draft, drive: Drive, work: str, other_owner_text: str) -> None:
    """Refuse a volume that is not the guest's own, as Proxmox moves and grows a VM's disk whoever owns it.

    `work` is "moved" or "grown". `other_owner_text` is the message for another guest's volume, with `{owner}` for that
    guest's id.
    """
    drive, guest = draft.owned(drive), draft.guest
    if not drive.owned_by(guest.vmid):
        whose = other_owner_text.format(owner=drive.owner) if drive.owner else "is not the guest's own."
        raise Refusal(f"{drive.volume} {whose} A borrowed volume is never {work}: declare it with borrow.")
    if drive.owner == UNKNOWN and draft.cluster.may(guest, "VM.Config.Disk"):
        raise Refusal(
            f"this login cannot tell whose {drive.volume} is, and a borrowed volume is never {work}. "
            f"Grant it Datastore.Audit on /storage/{drive.storage}."
        )


def refuse_iso_as_disk(drive: Drive) -> None:
    """Refuse to write a slot that uses an ISO as a disk, which Proxmox's API cannot do."""
    if drive.kind == DISK and drive.volume.partition(":")[2].startswith("iso/"):
        raise Refusal(
            f"Proxmox's API writes {drive.volume} only as a CD-ROM, so as a disk it can be kept or removed, but not "
            "attached or changed. Use iso, or edit the config file on its node."
        )


def require_unlimited_size_support(storage: Storage | None) -> None:
    """Refuse a container volume of size 0 on a storage that needs a fixed size."""
    if storage and not (storage.holds_files or storage.type in ("zfspool", "btrfs")):
        raise Refusal(
            f"size 0 means no limit, which needs ZFS or a directory, not storage {storage.name!r} ({storage.type})."
        )


def checked_options(draft: Draft, slot: str, found: Parts, wanted: Parts) -> Parts:
    """Return the wanted options, completed for writing. Refuse a changed one that this Proxmox release lacks."""
    record = draft.guest.type.record(slot)
    for name, text in wanted.items():
        if text != found.get(name):
            require_release(draft.cluster, name, record.field(name))
    return record.completed(wanted)
