"""Plans for the files that a guest is made from: ISOs, images to import and OS templates."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from ..._api.tasks import Request
from ..._engine.draft import Draft
from ..._engine.operation import Effect, Operation
from ..._model.changes import Change
from ..._model.downloads import Download
from ..._model.errors import Refusal, listed
from ..._model.guest import Guest
from .cluster_checks import require_storage

_ENDINGS = {
    "iso": (".iso", ".img"),
    "import": (".qcow2", ".raw", ".vmdk", ".ova"),
    "vztmpl": (".tar.zst", ".tar.xz", ".tar.gz", ".tar.bz2", ".tar"),
}


@dataclass(frozen=True)
class DownloadFile(Operation):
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
        }
        return Request("POST", f"nodes/{self.node}/storage/{self.volume.partition(':')[0]}/download-url", params)

    def predict(self, draft: Draft) -> Effect:
        change = Change("download", None, f"{self.volume} from {urlsplit(self.download.url).hostname}")
        return Effect(draft.guest, announced=(change,))


def provide_file(draft: Draft, node: str, volume: str, content: str, download: Download | None) -> None:
    storage, _, name = volume.partition(":")
    folder, _, filename = name.partition("/")
    if folder != content or not filename:
        raise Refusal(f"{volume} is not a volume of the content {content}. Write it as {storage}:{content}/FILE.")
    require_storage(draft.cluster, node, storage, content)
    # The storage lists an OVA, not the images in it.
    stored_as = re.sub(r"(?<=\.ova)/.*", "", volume)
    if draft.cluster.has_file(node, stored_as) is not False:
        return
    filename = stored_as.partition("/")[2]
    if download is None:
        raise Refusal(f"{volume} is not on {node}. Upload it, or give its url and checksum.")
    if not re.fullmatch(r"[\w.-]+", filename, re.ASCII) or not filename.lower().endswith(_ENDINGS[content]):
        raise Refusal(
            f"Proxmox would not store a download as {filename!r}. Choose a name of letters, digits, dots, hyphens and "
            f"underscores that ends in one of {listed(_ENDINGS[content])}. A cloud image's .img is usually .qcow2."
        )
    operation = DownloadFile(node, stored_as, content, download)
    if all(step.operation != operation for step in draft.steps):
        draft.add(operation)
