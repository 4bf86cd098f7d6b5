"""Plans the download of the files that a guest is created from: ISOs, disk images and OS templates."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from ..._api.errors import Stale
from ..._api.tasks import Request
from ..._api.turns import turn
from ..._model.changes import Change
from ..._model.downloads import Download
from ..._model.errors import Refusal, listed
from ..._model.guest import Guest
from ..cluster import Cluster
from ..draft import Draft
from ..operation import Effect, Operation
from .cluster_checks import require_file_storage, require_storage

_ENDINGS = {
    "iso": (".iso", ".img"),
    "import": (".qcow2", ".raw", ".vmdk", ".ova"),
    "vztmpl": (".tar.zst", ".tar.xz", ".tar.gz", ".tar.bz2", ".tar"),
}
UNPACKED_BY_PROXMOX = ("gz", "lzo", "zst", "bz2")  # and only for an ISO


@dataclass(frozen=True)
class DownloadFile(Operation):
    """A download by the node, from a URL to one of its storages."""

    node: str
    volume: str
    content: str
    download: Download = field(repr=False)

    @property
    def says(self) -> str:
        return f"download {self.volume}"

    def request(self, guest: Guest) -> Request:
        params = {
            "content": self.content,
            "filename": self.volume.partition("/")[2],
            "url": self.download.url,
            "checksum": self.download.checksum,
            "checksum-algorithm": self.download.algorithm,
            "compression": self.download.compression if self.content == "iso" else None,
        }
        given = {name: text for name, text in params.items() if text}
        return Request("POST", f"nodes/{self.node}/storage/{self.volume.partition(':')[0]}/download-url", given)

    def send(self, cluster: Cluster, guest: Guest, request: Request) -> list[str]:
        """Download the file under a lock, so that of several hosts that want it only the first fetches it."""
        with turn(cluster.client, f"the download of {self.volume}"):
            if cluster.has_file(self.node, self.volume):
                raise Stale(f"{self.volume} is there by now")
            return super().send(cluster, guest, request)

    @property
    def change(self) -> Change:
        """Return the line for the diff. It shows only the URL's host, as the rest may hold a secret."""
        unchecked = "" if self.download.checksum else ", without a checksum"
        return Change("download", None, f"{self.volume} from {urlsplit(self.download.url).hostname}{unchecked}")

    def predict(self, draft: Draft) -> Effect:
        return Effect(draft.guest, announced=(self.change,))


@dataclass(frozen=True)
class PullImage(DownloadFile):
    """A download of an OCI image from a registry."""

    @property
    def says(self) -> str:
        return f"pull {self.download.reference} as {self.volume}"

    @property
    def change(self) -> Change:
        return Change("download", None, f"{self.volume} from {self.download.reference}")

    def request(self, guest: Guest) -> Request:
        storage, _, filename = self.volume.partition(":vztmpl/")
        params = {"reference": self.download.reference or "", "filename": filename.removesuffix(".tar")}
        return Request("POST", f"nodes/{self.node}/storage/{storage}/oci-registry-pull", params)


@dataclass(frozen=True)
class VerifyFile(DownloadFile):
    """A comparison of an existing file with its checksum, which is all that Proxmox does when asked to download it."""

    @property
    def says(self) -> str:
        return f"confirm that {self.volume} is the declared file, and no former one of that name"

    def send(self, cluster: Cluster, guest: Guest, request: Request) -> list[str]:
        return Operation.send(self, cluster, guest, request)

    def predict(self, draft: Draft) -> Effect:
        return Effect(draft.guest)


def verify_file(draft: Draft, operation: VerifyFile) -> None:
    """Plan to compare a file with its checksum, unless this run downloads it, or compares it already."""
    download = DownloadFile(operation.node, operation.volume, operation.content, operation.download)
    is_planned = any(step.operation in (download, operation) for step in draft.steps)
    if not (is_planned or draft.past.reviewed.has(download) or draft.past.has(operation)):
        draft.add(operation)


def provide_file(draft: Draft, node: str, volume: str, content: str, download: Download | None) -> None:
    """Plan to download a file that is missing, and to compare one that is there with its checksum."""
    storage, _, name = volume.partition(":")
    folder, _, filename = name.partition("/")
    if folder != content or not filename:
        raise Refusal(f"{volume} is not a volume of the content {content}. Write it as {storage}:{content}/FILE.")
    require_storage(draft.cluster, node, storage, content)
    if draft.cluster.has_file(node, volume) is not False:
        # The checksum of a file that Proxmox has unpacked is that of the packed one.
        if download and download.checksum and (content == "vztmpl" or not download.compression):
            verify_file(draft, VerifyFile(node, volume, content, download))
        return
    if download is None:
        raise Refusal(f"{volume} is not on {node}. Upload it, or give its url and checksum.")
    require_file_storage(draft.cluster, node, storage, content)
    _require_unpackable(volume, content, download.compression)
    if not re.fullmatch(r"[\w.-]+", filename, re.ASCII) or not filename.lower().endswith(_ENDINGS[content]):
        raise Refusal(
            f"Proxmox would not store a download as {filename!r}. Choose a name of letters, digits, dots, hyphens and "
            f"underscores that ends in one of {listed(_ENDINGS[content])}. A cloud image's .img is usually .qcow2."
        )
    if download.reference and draft.cluster.version() < (9, 1):
        raise Refusal("pulling an OCI image needs Proxmox VE 9.1. Upgrade the node, or use an OS template.")
    operation = (PullImage if download.reference else DownloadFile)(node, volume, content, download)
    if all(step.operation != operation for step in draft.steps):
        draft.add(operation)


def _require_unpackable(volume: str, content: str, packing: str | None) -> None:
    """Refuse a compressed download that Proxmox would not unpack, except an OS template.

    Proxmox would store the compressed bytes, and they would pass for a raw disk image.
    """
    if packing is None or content == "vztmpl" or (content == "iso" and packing in UNPACKED_BY_PROXMOX):
        return
    raise Refusal(
        f"url: the file is packed (.{packing}), and Proxmox unpacks only ISOs and disk images, from "
        f"{listed(UNPACKED_BY_PROXMOX)}. "
        f"Unpack it yourself and upload it as {volume.removesuffix(f'.{packing}')}, or give the url of an unpacked one."
    )
