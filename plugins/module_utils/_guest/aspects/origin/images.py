"""Chooses the file for an OCI image. Proxmox keeps no trace of what it has pulled, so only a file's name tells."""

from __future__ import annotations

import re

from ...._model.downloads import safe_file_name
from ...draft import Draft
from ...shared.files import PullImage
from ...shared.origin.spec import Create


def template_for(draft: Draft, node: str, create: Create, build: str | None = None) -> str | None:
    """Return the OS template to unpack. `build` is given for a rebuild, which must not get a former image.

    A file whose name has the tag is that image. If the name lacks it and is taken, the image is pulled under a name
    that has the tag. For a tag like `latest`, a rebuild pulls under a name that has the build. New containers then take
    that file too.
    """
    named, download = create.ostemplate, create.download
    if not (named and download and download.reference):
        return named
    stem, tag = named.removesuffix(".tar"), download.reference.rpartition(":")[2]
    has_tag = re.search(rf"(?<![\d.]){re.escape(tag)}(?!\.?\d)", stem.partition("/")[2])
    label = build or draft.intent.build
    words = [*(() if has_tag else [tag]), *([safe_file_name(label)] if label and not re.search(r"\d", tag) else ())]
    if not words or draft.past.reviewed.has(PullImage(node, named, "vztmpl", download)):
        return named
    exact = f"{stem}_{'_'.join(words)}.tar"
    if draft.cluster.has_file(node, exact):
        return exact
    if not draft.cluster.has_file(node, named):
        return named
    return exact if build or not has_tag else named
