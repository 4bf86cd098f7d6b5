"""Plans `disks`: which slots are emptied, filled or changed, and in what order."""

from __future__ import annotations

from dataclasses import replace

from ...._model.drives import CLOUDINIT, DISK, FIRMWARE_SLOTS
from ...._model.errors import Refusal, about
from ...._model.ownership import is_named_by_hand, owner_by_name
from ...._model.seeds import mark_of
from ...._model.values import ABSENT
from ...draft import Draft
from ...shared.disks.spec import PRESENT, DiskEntry, Disks
from ...shared.placement.ties import ties
from .attach import attach_volumes
from .change import change_drive, correct_pending_sizes
from .cloudinit_drive import plan_existing_cloudinit, plan_missing_cloudinit
from .existing import refuse_borrowing_own
from .fill import fill_slot
from .remove import detach_drive, refuse_reused_names, remove_entry


def plan_disks_before_restart(draft: Draft) -> None:
    """Plan the disk changes that must precede a migration or a container's early restart.

    Some drives tie the guest to its node, and a change made after the restart would need a second restart.
    """
    disks, guest = draft.spec(Disks), draft.guest
    tied = ties(draft) if disks.entries else []
    early = [entry for entry in disks.entries if entry.slot in tied and not entry.volume]
    if draft.intent.restarts_early and draft.running:
        mounted = [entry for entry in disks.entries if entry.slot in guest.config and not entry.volume]
        early += [entry for entry in mounted if entry.state != ABSENT and entry not in early]
    elif not early:
        return
    # Growing and moving come later, when the new node's storages are available.
    entries = [replace(entry, size=None, storage=None) for entry in early]
    if draft.intent.restarts_early:  # `exclusive` and `cloudinit` apply before the restart too
        _plan(draft, replace(disks, entries=tuple(entries)))
    else:
        _plan(draft, Disks(tuple(entries)))


def plan_disks(draft: Draft) -> None:
    """Plan the operations that bring the guest's slots in line with `disks`."""
    _plan(draft, draft.spec(Disks))
    correct_pending_sizes(draft, draft.spec(Disks).entries)


def _plan(draft: Draft, disks: Disks) -> None:
    present = [entry for entry in disks.entries if entry.state == PRESENT]
    _refuse_unknowable_volumes(draft, disks)
    refuse_reused_names(draft, disks)
    # Volumes leave their old slots first, so that emptying such a slot cannot destroy them.
    attach_volumes(draft, [entry for entry in present if entry.volume])
    for entry in disks.entries:
        if entry.state != PRESENT:
            with draft.apart(entry.slot):
                remove_entry(draft, entry)
    if disks.exclusive:
        _detach_unnamed(draft, disks.named)
    if disks.cloudinit:
        with draft.apart("cloudinit"):
            plan_existing_cloudinit(draft, disks.cloudinit)
    for entry in present:
        with draft.apart(entry.slot):
            _plan_slot(draft, entry)
    if disks.cloudinit and disks.cloudinit.present:
        with draft.apart("cloudinit"):
            plan_missing_cloudinit(draft, disks.cloudinit, {entry.slot for entry in disks.entries})


def _refuse_unknowable_volumes(draft: Draft, disks: Disks) -> None:
    """Refuse a volume name that cannot be trusted: the guest is new, is migrating, or borrows its own."""
    guest = draft.guest
    for entry in disks.entries:
        if entry.borrow:
            with about(entry.slot):
                refuse_borrowing_own(draft, entry.borrow, owner_by_name(entry.borrow))
    for slot, volume in disks.own_volumes.items():
        if not guest.exists and not (guest.vmid and is_named_by_hand(volume)):
            raise Refusal(
                f"{slot}: volume names an existing volume of the guest, and the guest does not exist yet. "
                "Create it without this entry first."
            )
        if guest.node != draft.intent.volumes_on and not _is_shared(draft, volume):
            raise Refusal(
                f"{slot}: a migration to {guest.node} renames local volumes, so {volume} may be another disk there. "
                "Apply the entry and the migration in separate runs, and remove volume once it is applied."
            )


def _is_shared(draft: Draft, volume: str) -> bool:
    storage = draft.cluster.storages(draft.guest.node).get(volume.partition(":")[0])
    return storage is not None and storage.shared


def _plan_slot(draft: Draft, entry: DiskEntry) -> None:
    drive = draft.guest.occupant(entry.slot)
    if drive is None:
        fill_slot(draft, entry)
    elif drive.kind == CLOUDINIT:
        raise Refusal(
            f"holds the {CLOUDINIT}, which would be destroyed. Use another slot, "
            "or move the drive with cloudinit: {slot: ...}."
        )
    elif entry.kind not in (None, drive.kind):
        raise Refusal(
            f"holds a {drive.kind} ({drive}), which is never overwritten by a {entry.kind}. "
            "Use another slot, or empty this one first with state: detached."
        )
    else:
        change_drive(draft, entry, drive)


def _detach_unnamed(draft: Draft, named: frozenset[str]) -> None:
    """Plan `exclusive`: detach each undeclared disk, except boot, firmware, root and user-data disks."""
    guest = draft.guest
    boot = draft.intent.boot
    if boot is None:  # on a stopped VM the first write puts a pending order in force
        still_boots_from = guest.boot_devices(in_force=True) if "boot" in guest.waiting and draft.running else ()
        boot = (*guest.boot_devices(), *still_boots_from)
    kept = {*named, *boot, *FIRMWARE_SLOTS, "rootfs"}
    for drive in guest.drives():
        if drive.kind == DISK and not drive.unused and drive.slot not in kept and not mark_of(drive):
            with draft.apart(drive.slot):
                detach_drive(draft, drive)
