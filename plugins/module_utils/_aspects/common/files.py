"""Plans for the files that a guest is made from: ISOs, images to import and OS templates."""

from __future__ import annotations

import re
from urllib.parse import urlsplit

from ..._engine.draft import Draft
from ..._engine.plan import Step
from ..._model.downloads import Download
from ..._model.errors import Refusal, listed
from .cluster_checks import require_storage

_ENDINGS = {
    "iso": (".iso", ".img"),
    "import": (".qcow2", ".raw", ".vmdk", ".ova"),
    "vztmpl": (".tar.zst", ".tar.xz", ".tar.gz", ".tar.bz2", ".tar"),
}


def provide_file(draft: Draft, volume: str, content: str, download: Download | None) -> None:
    node = draft.guest.node
    storage, _, name = volume.partition(":")
    folder, _, filename = name.partition("/")
    if folder != content or not filename:
        raise Refusal(f"{volume} is not a volume of the content {content}. Write it as {storage}:{content}/FILE.")
    require_storage(draft.facts, node, storage, content)
    # The storage lists an OVA, not the images in it.
    stored_as = re.sub(r"(?<=\.ova)/.*", "", volume)
    if draft.facts.has_file(node, stored_as) is not False:
        return
    filename = stored_as.partition("/")[2]
    if download is None:
        raise Refusal(f"{volume} is not on {node}. Upload it, or give its url and checksum.")
    if not re.fullmatch(r"[\w.-]+", filename, re.ASCII) or not filename.lower().endswith(_ENDINGS[content]):
        raise Refusal(
            f"Proxmox would not store a download as {filename!r}. Choose a name of letters, digits, dots, hyphens and "
            f"underscores that ends in one of {listed(_ENDINGS[content])}. A cloud image's .img is usually .qcow2."
        )
    params = {
        "content": content,
        "filename": filename,
        "url": download.url,
        "checksum": download.checksum,
        "checksum-algorithm": download.algorithm,
    }
    step = Step(f"download {volume}", "POST", f"nodes/{node}/storage/{storage}/download-url", params)
    if not any(other.params == params for other in draft.steps):
        draft.add(step)
        draft.announce("download", None, f"{volume} from {urlsplit(download.url).hostname}")
