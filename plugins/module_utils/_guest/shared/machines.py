"""What depends on the version of a VM's machine."""

from __future__ import annotations

import re

from ..._model.errors import Refusal
from ..._model.guest import Guest
from ..._model.values import truth
from ..cluster import Cluster
from ..draft import Draft


def pinned_version(vm: Guest) -> tuple[int, int] | None:
    """None if it gets the newest that its node has."""
    match = re.search(r"-(\d+)\.(\d+)", vm.parts("machine", in_force=True).get("type", ""))
    return (int(match[1]), int(match[2])) if match else None


def is_always_raw(cluster: Cluster, slot: str) -> bool:
    """Return whether Proxmox ignores any format for that slot, as for TPM state before 9.1."""
    return slot == "tpmstate0" and cluster.version() < (9, 1)


def require_tpm_format(draft: Draft, slot: str, image_format: str | None) -> None:
    if image_format not in (None, "raw") and is_always_raw(draft.cluster, slot):
        raise Refusal("format: TPM state is always raw before Proxmox VE 9.1. Leave it out.")


def keeps_volume_chains(cluster: Cluster, storage: str | None) -> bool:
    """Whether a qcow2 disk's snapshots are volumes of their own there, which takes a machine of version 10."""
    rows = cluster.read_lasting("storage") or ()
    return any(row["storage"] == storage and truth(row.get("snapshot-as-volume-chain")) for row in rows)
