"""Importing a disk out of an OVA, which Proxmox first unpacks on a storage that holds disks as files."""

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
    unpacked_on: str | None

    def request(self, guest: Guest) -> Request:
        request = super().request(guest)
        return request.with_params(**{"import-working-storage": self.unpacked_on}) if self.unpacked_on else request


def archive_of(source: str | None) -> str | None:
    match = _IN_OVA.fullmatch(source or "")
    return match[1] if match else None


def disk_in_ova(draft: Draft, entry: DiskEntry, archive: str) -> tuple[str, int | None]:
    """Its volume and its size. An OVA with one disk stands for that."""
    source, node = entry.import_from or archive, draft.guest.node
    provide_file(draft, node, archive, "import", entry.download)
    storage, _, name = archive.partition(":")
    described = draft.cluster.client.get_if_visible(f"nodes/{node}/storage/{storage}/import-metadata", volume=name)
    disks = [disk for disk in (described or {}).get("disks", {}).values() if isinstance(disk, dict)]
    sizes = {disk["volid"]: int(disk.get("size") or 0) for disk in disks}
    if not sizes:  # nothing is known of it, as before its download; the plan after that looks again
        return source, None
    if source == archive and len(sizes) == 1:
        (source,) = sizes
    if source not in sizes:
        lead = f"{archive} is not one disk" if source == archive else f"{source} is not in its OVA"
        raise Refusal(f"import_from: {lead}. Name one of: {listed(sorted(sizes))}.{suggestion(source, sizes)}")
    return source, sizes[source] or None


def working_storage(draft: Draft, archive: str, target: str) -> str | None:
    """None for the OVA's own, which is Proxmox's choice."""
    storages, own = draft.cluster.storages(draft.guest.node), archive.partition(":")[0]
    fit = [each for each in storages.values() if each.usable and each.holds_files and "images" in each.content]
    if not storages or any(each.name == own for each in fit):
        return None
    if not fit:
        raise Refusal(
            f"import_from: Proxmox unpacks an OVA on a directory, NFS or SMB storage with the content images, and "
            f"{draft.guest.node} has none that this login can see. Allow that content (Disk image) on {own}."
        )
    return min(fit, key=lambda each: (each.name != target, each.shared, each.name)).name
