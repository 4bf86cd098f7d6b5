"""Checks a new volume against things outside the guest's config: replication jobs and other guests."""

from __future__ import annotations

from ...._model.disk_keys import VOLUME
from ...._model.drives import CLOUDINIT, Drive
from ...._model.errors import Refusal
from ...._model.records import Parts
from ...._model.storages import Storage
from ...._model.values import truth
from ...draft import Draft
from ...shared.replication.jobs import jobs_of


def require_replicable(draft: Draft, storage: Storage | None, options: Parts) -> None:
    """Refuse a volume that the guest's replication jobs could not copy. `storage` is None for a host path."""
    if truth(options.get("replicate")) is False or (storage and (storage.shared or storage.type == "zfspool")):
        return
    # After the run's first write it is too late to refuse early, so the check is left to the server.
    if not draft.cluster.has_written and jobs_of(draft.cluster, draft.guest):
        raise Refusal(
            f"a replicated guest can have nothing on {storage.name if storage else 'a host path'}. "
            "Use ZFS or shared storage, or set replicate: false on this disk."
        )


def require_importable(draft: Draft, source: str) -> None:
    """Refuse to import a cloud-init drive, or a disk of a guest that is on another node."""
    drive, node = Drive("", {VOLUME: source}), draft.guest.node
    if drive.kind == CLOUDINIT:
        raise Refusal(f"import_from: {source} is a cloud-init drive, which Proxmox does not copy. Use cloudinit: {{}}.")
    rows = draft.cluster.listings.resources() if drive.owner not in (None, draft.guest.vmid) else ()
    for row in rows:
        if row.vmid == drive.owner and row.node != node:
            raise Refusal(
                f"import_from: {source} belongs to the guest {row.vmid}, which is on {row.node}, and Proxmox copies "
                f"its disks only there. Bring both guests to one node."
            )
