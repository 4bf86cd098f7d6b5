"""Fetching a file into a storage (API2/Storage/Status.pm: download_url; Tools.pm: download_file_from_url)."""

from __future__ import annotations

import re
from urllib.parse import quote

from ..call import Call
from ..cluster import Download
from ..errors import ApiError, bad_parameters, forbidden
from ..router import route
from ..schema.fields import BOOL, Field, matching, needed, one_of
from ..tasks import Task
from ..volumes import FILE_NAMES
from .node_storage import STORAGE

DOWNLOAD = {
    "checksum": Field(requires="checksum-algorithm"),
    "checksum-algorithm": one_of("md5 sha1 sha224 sha256 sha384 sha512", requires="checksum"),
    "compression": one_of("gz lzo zst bz2"),
    "content": needed(one_of("iso vztmpl import")),
    "filename": Field(max_length=255, required=True),
    "url": needed(matching("https?://.*")),
    "verify-certificates": BOOL,
}


def _may_download(call: Call) -> None:
    call.require(f"/storage/{call.where['storage']}", "Datastore.AllocateTemplate")
    may_modify = call.may("/", "Sys.Audit") and call.may("/", "Sys.Modify")
    if not may_modify and not call.may(f"/nodes/{call.node}", "Sys.AccessNetwork"):
        raise forbidden()


@route("POST", f"{STORAGE}/download-url", DOWNLOAD, _may_download)
def download(call: Call) -> str:
    """Only what a test has registered can be fetched; the network is never touched."""
    storage, kind = call.storages.usable(call.where["storage"], call.node), call.params["content"]
    if not storage.traits.files:
        raise ApiError(f"can't upload to storage type '{storage.type}', not a file based storage!")
    if kind not in storage.content:
        raise ApiError(f"storage '{storage.name}' is not configured for content-type '{kind}'")
    filename = re.sub(r"[^a-zA-Z0-9_.-]", "_", re.split(r"[/\\]", call.params["filename"])[-1])
    if not FILE_NAMES[kind].fullmatch(f"{kind}/{filename}") or filename.endswith(".ovf"):
        complaint = "invalid filename or wrong extension" if kind == "import" else "wrong file extension"
        raise bad_parameters({"filename": complaint})
    volid = f"{storage.name}:{kind}/{filename}"

    def work(task: Task) -> None:
        task.log.append(f"downloading {call.params['url']} to {volid}")
        task.take_time()
        if "compression" in call.params and kind != "iso":
            raise ApiError(f"decompression not supported for {kind}")
        source, expected = call.cluster.downloads.get(call.params["url"]), call.params.get("checksum", "").lower()
        present = call.storages.find(call.node, volid)
        if present and not expected:
            raise ApiError(f"refusing to override existing file '{volid}'")
        known = present or source
        if not known:
            raise ApiError("download failed: exit code 8")
        actual = known.checksums.get(call.params.get("checksum-algorithm", ""), "unknown")
        if expected and actual != expected:
            raise ApiError(f"checksum mismatch: got '{actual}' != expect '{expected}'{', aborting' if present else ''}")
        if source and not present:
            _store(call, volid, source)

    return call.start_task("download", work, quote(filename))


def _store(call: Call, volid: str, source: Download) -> None:
    if "compression" in call.params:
        if call.params["compression"] != source.compression:
            raise ApiError("decompression failed: exit code 1")
        call.storages.put(call.node, volid, source.unpacked_size)  # which the packed file's checksum does not fit
    elif source.compression and volid.endswith((".qcow2", ".vmdk")):
        raise ApiError("failed to verify file: could not parse qemu-img info command output")
    else:
        volume = call.storages.put(call.node, volid, source.size)
        volume.checksums, volume.members = source.checksums, source.members
