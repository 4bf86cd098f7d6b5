"""Answers questions about VMs that depend on the machine version or the Proxmox release."""

from __future__ import annotations

import re

from ..._model.errors import Refusal
from ..._model.guest import Guest
from ..._model.values import truth
from ..cluster import Cluster
from ..draft import Draft


def pinned_version(vm: Guest) -> tuple[int, int] | None:
    """Return the QEMU version that the VM's machine is pinned to, or None if it gets the node's newest."""
    match = re.search(r"-(\d+)\.(\d+)", vm.parts("machine", in_force=True).get("type", ""))
    return (int(match[1]), int(match[2])) if match else None


def is_always_raw(cluster: Cluster, slot: str) -> bool:
    """Return whether Proxmox ignores any format for that slot, as for TPM state before 9.1."""
    return slot == "tpmstate0" and cluster.version() < (9, 1)


def require_tpm_format(draft: Draft, slot: str, image_format: str | None) -> None:
    """Refuse a format other than raw for TPM state on a release that would ignore it."""
    if image_format not in (None, "raw") and is_always_raw(draft.cluster, slot):
        raise Refusal("format: TPM state is always raw before Proxmox VE 9.1. Leave it out.")


def keeps_volume_chains(cluster: Cluster, storage: str | None) -> bool:
    """Return whether the storage keeps qcow2 snapshots as separate volumes, which needs machine version 10."""
    rows = cluster.read_lasting("storage") or ()
    return any(row["storage"] == storage and truth(row.get("snapshot-as-volume-chain")) for row in rows)
