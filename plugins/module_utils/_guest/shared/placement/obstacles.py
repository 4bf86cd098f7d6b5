"""The devices, replication jobs and snapshots that keep a guest from migrating.

Proxmox has a check of its own for this, but a read-only login may not call it.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...._model.drives import CDROM, DISK
from ...._model.errors import Refusal, about, listed
from ...._model.guest import Guest
from ...._model.guest_types import VM, family
from ...._model.mapped_devices import MAPPED
from ...._model.root_only import passes_host_device
from ...._model.values import truth
from ...draft import Draft
from ..machines import keeps_volume_chains, pinned_version
from ..node_offers import require_mapping
from ..replication.jobs import jobs_of

_NEVER_LIVE = ("usb", "virtiofs", "amd-sev", "intel-tdx")
_STOP_FIRST = "Apply state: stopped with the migration, and start it in a later run."


def require_no_obstacle(draft: Draft, node: str) -> None:
    """Refuse if a device, a replication job or a snapshot keeps the guest from migrating to `node`."""
    live = draft.guest.type is VM and draft.running
    if draft.guest.type is VM:
        for key in draft.guest.config:
            with about(key):
                require_movable_device(draft, key, node, live)
    jobs = jobs_of(draft.cluster, draft.guest)
    if node in jobs and jobs[node].leaving:
        raise Refusal(f"node: its replication job to {node} is being removed. Run again once that is gone.")
    if live and jobs and node not in jobs:  # HA would force the migration, which breaks the jobs for good
        raise Refusal(
            f"node: while it runs, a replicated VM goes only to a node that holds a copy: {listed(sorted(jobs))}. "
            f"Replicate it to {node} in a run of its own first. Or stop it."
        )
    _require_movable_snapshots(draft, node, live, node in jobs)


def require_movable_device(draft: Draft, key: str, node: str, live: bool) -> None:
    """Refuse if the VM's setting `key` keeps it from migrating to `node`. `live` says that the VM runs."""
    guest, kind = draft.guest, family(key)
    if _is_of_its_node(guest, key):
        raise Refusal(f"a device of {guest.node} cannot go to {node}. Remove it, or use a resource mapping.")
    parts = guest.parts(key, in_force=True) if kind in (*MAPPED, "vga") else {}
    if kind == "usb" and "mapping" not in parts:  # a SPICE port needs no device of the node
        return
    if live and kind in _NEVER_LIVE:
        raise Refusal(f"a running VM cannot migrate with it. {_STOP_FIRST}")
    if live and parts.get("clipboard") == "vnc" and _is_before_10_1(draft):
        raise Refusal(f"a running VM cannot migrate with clipboard vnc before machine version 10.1. {_STOP_FIRST}")
    if kind in MAPPED:
        sort, option = MAPPED[kind]
        mapping = require_mapping(draft.cluster, key, parts, node)
        if live:
            _require_live_mapping(mapping, sort, parts.get(option, ""))


def _is_of_its_node(guest: Guest, key: str) -> bool:
    """Return whether the setting passes through a device of the VM's present node."""
    text, kind = guest.config[key], family(key)
    return (
        kind in ("parallel", "ivshmem")
        or (kind == "serial" and text != "socket")
        or passes_host_device(key, text, guest)
    )


def _is_before_10_1(draft: Draft) -> bool:
    version = pinned_version(draft.guest)
    return draft.cluster.release() < 9 or (version is not None and version < (10, 1))


def _require_live_mapping(mapping: Mapping[str, Any] | None, sort: str, name: str) -> None:
    if not (mapping and truth(mapping.get("live-migration-capable"))):
        unseen = "" if mapping else f" If it is, grant this login Mapping.Audit on /mapping/{sort}/{name} to see that."
        raise Refusal(
            f"a running VM cannot migrate with it, unless the mapping {name} is marked as capable of that. "
            f"{_STOP_FIRST}{unseen}"
        )


def _require_movable_snapshots(draft: Draft, node: str, live: bool, has_copy: bool) -> None:
    """Refuse a snapshot that cannot migrate. Proxmox notices that only after it has stopped a container."""
    guest = draft.guest
    for name, snapshot in draft.snapshots.items():
        for drive in snapshot.drives():
            here = draft.cluster.storages(guest.node).get(drive.storage or "")
            if drive.kind == CDROM and here and not here.shared:
                raise Refusal(
                    f"node: the snapshot {name} holds {drive.volume}, which is only on {guest.node}. Delete it first."
                )
            if drive.kind != DISK or not here or here.shared:
                continue
            in_its_file = drive.format == "qcow2" and not keeps_volume_chains(draft.cluster, here.name)
            if here.type not in ("zfspool", "btrfs") and not in_its_file:
                raise Refusal(f"node: the snapshot {name} cannot leave the storage {here.name}. Delete it first.")
            is_replicated = has_copy and here.type == "zfspool" and truth(drive.parts.get("replicate")) is not False
            if live and not is_replicated:
                raise Refusal(
                    f"node: a running VM cannot take its local snapshot {name} along, as {drive.slot} is not "
                    f"replicated to {node}. Stop it, or delete that."
                )
