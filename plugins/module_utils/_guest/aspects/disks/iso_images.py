"""Imports a disk image from a storage's ISO folder, the only place where Proxmox unpacks a download."""

from __future__ import annotations

from dataclasses import dataclass
from urllib.parse import quote

from ...._model.guest import Guest
from ...cluster import Cluster
from ...draft import Draft
from ...shared.disks.spec import DiskEntry
from ...shared.files import UNPACKED_BY_PROXMOX, provide_file
from .operations import ImportVolume


@dataclass(frozen=True)
class ImportByPath(ImportVolume):
    """An import that names the image by its path on the node, which only root@pam may do."""

    def root_only(self, guest: Guest) -> str | None:
        return root_reason(self.slot)


def root_reason(slot: str) -> str:
    """Return the reason that importing into this slot needs root@pam."""
    return f"{slot} (a packed image, or one among the ISOs; an unpacked one in the content import works with a token)"


def iso_volume_of(cluster: Cluster, node: str, entry: DiskEntry) -> str | None:
    """Return the ISO-folder volume that holds the entry's image, or will once unpacked. None for any other image."""
    source, packing = entry.import_from or "", entry.download.compression if entry.download else None
    storage, _, name = source.partition(":")
    if name.startswith("iso/"):
        return source
    if packing not in UNPACKED_BY_PROXMOX or not name.startswith("import/") or ".ova" in name:
        return None
    if node and cluster.has_file(node, source):  # someone has already put the unpacked image there
        return None
    return f"{storage}:iso/{name.removeprefix('import/').removesuffix(f'.{packing}').removesuffix('.img')}.img"


def path_of(draft: Draft, entry: DiskEntry, volume: str) -> str:
    """Return the volume's path on the node. If it is missing, plan its download and return a placeholder."""
    node, storage = draft.guest.node, volume.partition(":")[0]
    provide_file(draft, node, volume, "iso", entry.download)
    found = draft.cluster.client.get_if_visible(f"nodes/{node}/storage/{storage}/content/{quote(volume, safe=':')}")
    return str((found or {}).get("path") or f"/{volume}")
