"""Plans for the files that a guest is made from: ISOs, images to import and OS templates."""

from __future__ import annotations

from urllib.parse import urlsplit

from .._model.downloads import Download
from .._model.errors import Refusal
from .cluster_checks import require_storage
from .draft import Draft
from .plan import Step


def provide_file(draft: Draft, volume: str, content: str, download: Download | None) -> None:
    node = draft.guest.node
    storage, _, name = volume.partition(":")
    folder, _, filename = name.partition("/")
    if folder != content or not filename:
        raise Refusal(f"{volume} is not a volume of the content {content}. Write it as {storage}:{content}/FILE.")
    require_storage(draft.facts, node, storage, content)
    if draft.facts.has_file(node, volume) is not False:
        return
    if download is None:
        raise Refusal(f"{volume} is not on {node}. Upload it, or give its url and checksum.")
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
