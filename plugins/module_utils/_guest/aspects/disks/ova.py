"""Imports a disk from an OVA, which Proxmox first unpacks on a storage that holds disks as files."""

from __future__ import annotations

import re
from dataclasses import dataclass

from ...._api.tasks import Request
from ...._model.errors import Refusal, listed, suggestion
from ...._model.guest import Guest
from ...draft import Draft
from ...shared.disks.spec import DiskEntry
from ...shared.files import provide_file
from .operations import ImportVolume

_IN_OVA = re.compile(r"([^:/]+:import/[^/]+\.ova)(?:/(.+))?")


@dataclass(frozen=True)
class ImportFromOva(ImportVolume):
    """An import from an OVA. `unpacked_on` is the working storage, or None for the OVA's own."""

    unpacked_on: str | None

    def request(self, guest: Guest) -> Request:
        request = super().request(guest)
        return request.with_params(**{"import-working-storage": self.unpacked_on}) if self.unpacked_on else request


def archive_of(source: str | None) -> str | None:
    """Return the OVA that an `import_from` value names or points into, or None for any other source."""
    match = _IN_OVA.fullmatch(source or "")
    return match[1] if match else None


def disk_in_ova(draft: Draft, entry: DiskEntry, archive: str) -> tuple[str, int | None]:
    """Return the volume and size of the disk to import, and plan the OVA's download if needed.

    An OVA with a single disk stands for that disk. The size is None if it is not known yet.
    """
    source, node = entry.import_from or archive, draft.guest.node
    provide_file(draft, node, archive, "import", entry.download)
    storage, _, name = archive.partition(":")
    described = draft.cluster.client.get_if_visible(f"nodes/{node}/storage/{storage}/import-metadata", volume=name)
    disks = [disk for disk in (described or {}).get("disks", {}).values() if isinstance(disk, dict)]
    sizes = {disk["volid"]: int(disk.get("size") or 0) for disk in disks}
    if not sizes:  # the OVA may not be downloaded yet; the plan after the download checks again
        return source, None
    if source == archive and len(sizes) == 1:
        (source,) = sizes
    if source not in sizes:
        lead = f"{archive} is not one disk" if source == archive else f"{source} is not in its OVA"
        raise Refusal(f"import_from: {lead}. Name one of: {listed(sorted(sizes))}.{suggestion(source, sizes)}")
    return source, sizes[source] or None


def working_storage(draft: Draft, archive: str, target: str) -> str | None:
    """Return the storage to unpack the OVA on, or None for Proxmox's default, the OVA's own storage."""
    storages, own = draft.cluster.storages(draft.guest.node), archive.partition(":")[0]
    suitable = [each for each in storages.values() if each.usable and each.holds_files and "images" in each.content]
    if not storages or any(each.name == own for each in suitable):
        return None
    if not suitable:
        raise Refusal(
            f"import_from: Proxmox unpacks an OVA on a directory, NFS or SMB storage with the content images, and "
            f"{draft.guest.node} has none that this login can see. Allow that content (Disk image) on {own}."
        )
    return min(suitable, key=lambda each: (each.name != target, each.shared, each.name)).name
