"""Uploading a file to a storage (API2/Storage/Status.pm: upload). The checks of an image's format are left out."""

from __future__ import annotations

import hashlib
import re

from ..call import Call
from ..errors import ApiError, bad_parameters
from ..router import route
from ..schema.fields import TEXT
from ..tasks import Task
from ..volumes import FILE_NAMES
from ..wire import Uploaded
from .downloads import DOWNLOAD
from .node_storage import STORAGE

UPLOAD = {
    **{name: DOWNLOAD[name] for name in ("content", "filename", "checksum", "checksum-algorithm")},
    "tmpfilename": TEXT,
}


def _may_upload(call: Call) -> None:
    call.require(f"/storage/{call.where['storage']}", "Datastore.AllocateTemplate")


@route("POST", f"{STORAGE}/upload", UPLOAD, _may_upload)
def upload(call: Call) -> str:
    storage, kind = call.storages.usable(call.where["storage"], call.node), call.params["content"]
    if not storage.traits.files:
        raise ApiError(f"can't upload to storage type '{storage.type}'")
    file = call.params.get("tmpfilename")
    if not isinstance(file, Uploaded):
        raise ApiError("missing temporary file name")
    filename = re.sub(r"[^a-zA-Z0-9_.-]", "_", re.split(r"[/\\]", call.params["filename"])[-1])
    if not FILE_NAMES[kind].fullmatch(f"{kind}/{filename}") or filename.endswith(".ovf"):
        complaint = "invalid filename or wrong extension" if kind == "import" else "wrong file extension"
        raise bad_parameters({"filename": complaint})
    if kind not in storage.content:
        raise ApiError(f"storage '{storage.name}' does not support '{kind}' content")

    def work(task: Task) -> None:
        task.take_time()
        if algorithm := call.params.get("checksum-algorithm"):
            actual, expected = hashlib.new(algorithm, file.data).hexdigest(), call.params["checksum"]
            if actual != expected.lower():
                raise ApiError(f"checksum mismatch: got '{actual}' != expect '{expected}'")
        call.storages.put(call.node, f"{storage.name}:{kind}/{filename}", len(file.data)).content = file  # overwrites

    return call.start_task("imgcopy", work, "")
