"""What Proxmox refuses of a new volume because of things outside the guest's config."""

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
    """`storage` is None for a host path."""
    if truth(options.get("replicate")) is False or (storage and (storage.shared or storage.type == "zfspool")):
        return
    if not draft.cluster.has_written and jobs_of(draft.cluster, draft.guest):  # later, the server's word is as good
        raise Refusal(
            f"a replicated guest can have nothing on {storage.name if storage else 'a host path'}. "
            "Use ZFS or shared storage, or set replicate: false on this disk."
        )


def require_importable(draft: Draft, source: str) -> None:
    """For another guest's disk."""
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
