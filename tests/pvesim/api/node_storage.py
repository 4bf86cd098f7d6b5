"""Storages as a node sees them, their content, and downloads."""

from __future__ import annotations

import re
from typing import Any
from urllib.parse import quote

from ..call import Call
from ..errors import ApiError, bad_parameters, forbidden
from ..router import route
from ..schema import formats
from ..schema.fields import BOOL, TEXT, Field, matching, needed, one_of, split_list
from ..storage import FILE_NAMES, Storage, Volume, is_volume_id
from ..tasks import Task

STORAGE = "/nodes/{node}/storage/{storage}"
READING = ("Datastore.Audit", "Datastore.AllocateSpace")
CAPACITY = 100 * formats.UNITS["T"]
INDEX = {"content": TEXT, "storage": formats.STORAGE, "enabled": BOOL, "format": BOOL, "target": formats.NODE}
DOWNLOAD = {
    "checksum": Field(requires="checksum-algorithm"),
    "checksum-algorithm": one_of("md5 sha1 sha224 sha256 sha384 sha512", requires="checksum"),
    "compression": TEXT,
    "content": needed(one_of("iso vztmpl import")),
    "filename": Field(max_length=255, required=True),
    "url": needed(matching("https?://.*")),
    "verify-certificates": BOOL,
}


def _may_read(call: Call) -> None:
    call.require(f"/storage/{call.where['storage']}", *READING)


def _visible(call: Call) -> list[Storage]:
    return [storage for name, storage in call.storages.by_name.items() if call.may(f"/storage/{name}", *READING)]


def _definition(storage: Storage) -> dict[str, Any]:
    content = ",".join(storage.content)
    return {"storage": storage.name, "type": storage.type, "content": content, "shared": int(storage.shared)}


def _status(call: Call, storage: Storage) -> dict[str, Any]:
    enabled = int(storage.enabled and storage.is_on(call.node))
    used = sum(volume.size for volume in storage.volumes(call.node).values())
    space = {"total": CAPACITY * enabled, "used": used, "avail": max(CAPACITY * enabled - used, 0)}
    return {**_definition(storage), "enabled": enabled, "active": enabled, **space}


def _formats(call: Call, storage: Storage) -> dict[str, Any]:
    supported = storage.traits.formats
    if call.cluster.major >= 9:
        table = [dict.fromkeys(supported, 1), storage.format]
        return {"format": table, "formats": {"default": storage.format, "supported": list(supported)}}
    return {"format": [dict.fromkeys(supported, 1), "raw"]} if len(supported) > 1 else {}


@route("GET", "/storage", {"type": TEXT})
def definitions(call: Call) -> Any:
    return [
        {**_definition(storage), **({"nodes": ",".join(storage.nodes)} if storage.nodes else {})}
        for storage in _visible(call)
        if call.params.get("type", storage.type) == storage.type
    ]


@route("GET", "/nodes/{node}/storage", INDEX)
def index(call: Call) -> Any:
    contents, target = split_list(call.params.get("content", "")), call.params.get("target", call.node)
    return [
        {**_status(call, storage), **(_formats(call, storage) if call.flag("format") else {})}
        for storage in _visible(call)
        if (not contents or set(contents) & set(storage.content))
        and call.params.get("storage", storage.name) == storage.name
        and (not call.flag("enabled") or (storage.enabled and storage.is_on(call.node)))
        and (target == call.node or (storage.shared and storage.is_on(target)))
    ]


@route("GET", f"{STORAGE}/status", guard=_may_read)
def status(call: Call) -> Any:
    return _status(call, call.storages.get(call.where["storage"]))


def _content_row(call: Call, volume: Volume) -> dict[str, Any]:
    owner = call.cluster.guests.get(volume.owner or 0)
    content = "rootdir" if owner and owner.kind == "lxc" else volume.kind
    row = {"volid": volume.volid, "content": content, "format": volume.format, "size": volume.size}
    return {**row, **({"vmid": volume.owner} if volume.owner else {})}


@route("GET", f"{STORAGE}/content", {"content": TEXT, "vmid": formats.VMID}, _may_read)
def content(call: Call) -> Any:
    storage, rows = call.storages.usable(call.where["storage"], call.node), []
    for volid, volume in sorted(storage.volumes(call.node).items()):
        try:
            call.require_volume(volid, None)
        except ApiError:
            continue
        row, owner = _content_row(call, volume), str(volume.owner)
        if call.params.get("content", row["content"]) == row["content"] and call.params.get("vmid", owner) == owner:
            rows.append(row)
    return rows


def _named_volume(call: Call) -> str:
    storage, name = call.where["storage"], call.where["volume"]
    if is_volume_id(name) and not name.startswith(f"{storage}:"):
        raise bad_parameters({"volume": f"storage ID mismatch ({name.partition(':')[0]} != {storage})"})
    return name if is_volume_id(name) else f"{storage}:{name}"


@route("GET", STORAGE + "/content/{volume}")
def volume_info(call: Call) -> Any:
    volid = _named_volume(call)
    call.require_volume(volid, None)
    if not (volume := call.storages.find(call.node, volid)):
        raise ApiError(f"volume_size_info on '{volid}' failed")
    volume_format = volume.format if volume.kind in ("images", "import") else "raw"
    return {"path": f"/mnt/pve/{volid.replace(':', '/')}", "format": volume_format, "size": volume.size, "used": 0}


@route("DELETE", STORAGE + "/content/{volume}", {"delay": TEXT})
def delete_volume(call: Call) -> str:
    volid = _named_volume(call)
    call.require(f"/storage/{call.where['storage']}", "Datastore.Allocate")

    def work(task: Task) -> None:
        task.take_time()
        call.storages.free(call.node, volid)

    owner = call.storages.owner(volid)
    return call.start_task("imgdel", work, f"{owner}@{call.where['storage']}" if owner else call.where["storage"])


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
    if not FILE_NAMES[kind].fullmatch(f"{kind}/{filename}"):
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
            raise ApiError(f"checksum mismatch: got '{actual}' != expect '{expected}'")
        if not present:
            call.storages.put(call.node, volid, known.size).checksums = known.checksums

    return call.start_task("download", work, quote(filename))
