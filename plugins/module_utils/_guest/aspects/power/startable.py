"""The checks for settings that Proxmox stores but cannot start with, which would leave a restarted guest down."""

from __future__ import annotations

from ...._model.drives import CDROM
from ...._model.errors import Refusal, about
from ...._model.guest import Guest
from ...._model.guest_types import VM, family
from ...._model.hotplug import SMALLEST_HOTPLUG_MEMORY
from ...._model.values import truth
from ...draft import Draft
from ...shared.machines import keeps_volume_chains, pinned_version
from ...shared.node_offers import require_node_offers


def require_startable(draft: Draft) -> None:
    """Refuse a guest that would not start. Call this after adding the start, so that pending changes count."""
    guest = draft.guest
    reason = (_memory_fault(guest) or _machine_fault(draft)) if guest.type is VM else _quota_fault(guest)
    if reason:
        raise Refusal(f"would not start: {reason}.")
    with about("would not start"):
        require_node_offers(draft, guest, [key for key in guest.config if not _is_inherited(draft, key)])


def _is_inherited(draft: Draft, key: str) -> bool:
    """Return whether the key is a NIC or volume of a new guest on its source's node, which needs no check."""
    guest = draft.guest
    drive = guest.drive(key, in_force=True) if guest.type.is_slot(key) else None
    is_beside_source = guest.exists or (guest.source is not None and guest.source[0] == guest.node)
    is_spared = family(key) == "net" or (drive is not None and (drive.kind != CDROM or not drive.storage))
    return draft.intent.is_new and is_beside_source and is_spared


def _memory_fault(vm: Guest) -> str | None:
    hotplugs_memory = "memory" in vm.hotplug
    if (hotplugs_memory or "hugepages" in vm.config) and not truth(vm.config.get("numa")):
        return f"{'memory hotplug' if hotplugs_memory else 'hugepages'} needs NUMA. Set numa: true"
    if not hotplugs_memory:
        return None
    if int(vm.parts("memory", in_force=True).get("current", "512")) < SMALLEST_HOTPLUG_MEMORY:
        return f"memory hotplug needs {SMALLEST_HOTPLUG_MEMORY} MiB. Raise memory, or take memory out of hotplug"
    clash = next((key for key in vm.config if key != "numa" and family(key) in ("numa", "virtiofs")), None)
    return f"memory hotplug does not go with {clash}. Remove that, or take memory out of hotplug" if clash else None


def _machine_fault(draft: Draft) -> str | None:
    version = pinned_version(draft.guest)
    if not version or version >= (10, 0):
        return None
    for drive in draft.guest.drives(in_force=True):
        if drive.format == "qcow2" and not drive.unused and keeps_volume_chains(draft.cluster, drive.storage):
            return (
                f"{drive.slot} is on {drive.storage}, which keeps snapshots as volume chains, and that needs a machine "
                "of version 10.0 or later. Raise machine, or use another storage"
            )
    return None


def _quota_fault(container: Guest) -> str | None:
    slots = [drive.slot for drive in container.drives(in_force=True) if truth(drive.parts.get("quota"))]
    if slots and truth(container.config.get("unprivileged")):
        return f"an unprivileged container can have no quota. Set quota: false on {slots[0]}"
    return None
