"""Storages as a node sees them, and their content."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any

from .. import backup_server
from ..call import Call
from ..errors import ApiError, bad_parameters
from ..router import route
from ..schema import formats
from ..schema.fields import BOOL, TEXT, matching, needed, one_of, split_list
from ..schema.jobs import RETENTION
from ..storage import CAPACITY, is_volume_id
from ..tasks import Task
from ..volumes import Storage, Volume

STORAGE = "/nodes/{node}/storage/{storage}"
READING = ("Datastore.Audit", "Datastore.AllocateSpace")
INDEX = {"content": TEXT, "storage": formats.STORAGE, "enabled": BOOL, "format": BOOL, "target": formats.NODE}
DEFINITION = {"content": TEXT, "nodes": TEXT, "disable": BOOL, "prune-backups": RETENTION, "delete": formats.KEY_LIST}
ALLOCATION = {
    "vmid": needed(formats.VMID),
    "filename": needed(TEXT),
    "size": needed(matching(r"\d+[MG]?")),
    "format": one_of("raw qcow2 subvol vmdk"),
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
    active = int(enabled and (storage.server is None or storage.server.datastore.is_reachable))
    return {**_definition(storage), "enabled": enabled, "active": active, **space}


def _formats(call: Call, storage: Storage) -> dict[str, Any]:
    """cluster.txt of each release."""
    supported = storage.traits.formats
    if call.cluster.major >= 9:
        table = [dict.fromkeys(supported, 1), storage.format]
        return {"format": table, "formats": {"default": storage.format, "supported": list(supported)}}
    return {"format": [dict.fromkeys(supported, 1), "raw"]} if len(supported) > 1 else {}


@route("GET", "/storage", {"type": TEXT})
def definitions(call: Call) -> Any:
    return [
        {
            **_definition(storage),
            **(storage.server.definition() if storage.server else {}),
            **({"nodes": ",".join(storage.nodes)} if storage.nodes else {}),
            **({"snapshot-as-volume-chain": 1} if storage.volume_chain else {}),
            **({"prune-backups": storage.prune_backups} if storage.prune_backups else {}),
        }
        for storage in _visible(call)
        if call.params.get("type", storage.type) == storage.type
    ]


@route("PUT", "/storage/{storage}", DEFINITION, lambda call: call.require("/storage", "Datastore.Allocate"))
def redefine(call: Call) -> Any:
    storage = call.storages.get(call.where["storage"])
    sent = {**dict.fromkeys(split_list(call.params.get("delete", "")), ""), **call.params}
    storage.content = tuple(split_list(sent.get("content", ""))) or storage.content
    storage.prune_backups = sent.get("prune-backups", storage.prune_backups)
    if "nodes" in sent:
        storage.nodes = tuple(split_list(sent["nodes"])) or None
    if "disable" in sent:
        storage.enabled = sent["disable"] != "1"
    return {"storage": storage.name, "type": storage.type}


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
    content = "rootdir" if owner and owner.kind == "lxc" and volume.kind == "images" else volume.kind
    row = {"volid": volume.volid, "content": content, "format": volume.format, "size": volume.size}
    if archive := volume.archive:
        extras: dict[str, Any] = {"protected": int(archive.protected)}
        if call.storages.get(volume.storage).server:
            extras.update(backup_server.listed(archive))
        else:
            extras.update(notes=archive.notes, verification=archive.verification and {"state": archive.verification})
        row.update({key: value for key, value in extras.items() if value}, subtype=archive.kind, ctime=archive.ctime)
    if call.storages.get(volume.storage).type == "iscsi":
        return {**row, "vmid": 0}  # Storage/ISCSIPlugin.pm: iscsi_device_list
    return {**row, **({"vmid": volume.owner} if volume.owner else {})}


@route("GET", f"{STORAGE}/content", {"content": TEXT, "vmid": formats.VMID}, _may_read)
def content(call: Call) -> Any:
    """It hides what the caller could not attach, so a read-only token sees no disk (foreign-volumes.txt)."""
    storage, rows = call.storages.usable(call.where["storage"], call.node), []
    if storage.server:
        storage.server.require_reachable()
    for volid, volume in sorted(storage.volumes(call.node).items()):
        try:
            call.require_volume(volid, None)
        except ApiError:
            continue
        row, owner = _content_row(call, volume), str(volume.owner)
        is_wanted = call.params.get("content", row["content"]) == row["content"] and row["content"] in storage.content
        if is_wanted and call.params.get("vmid", owner) == owner:
            rows.append(row)
    return rows


@route("POST", f"{STORAGE}/content", ALLOCATION, lambda call: call.require_space(call.where["storage"]))
def allocate(call: Call) -> str:
    """API2/Storage/Content.pm: create; `alloc_image` of each plugin."""
    storage, vmid = call.storages.usable(call.where["storage"], call.node), int(call.params["vmid"])
    name, size, wanted = call.params["filename"], call.params["size"], call.params.get("format")
    stem, _, ending = name.rpartition(".")
    if ending in ("raw", "qcow2", "vmdk"):
        if wanted not in (None, ending):
            raise bad_parameters({"format": f"different storage formats ({wanted} != {ending})"})
        wanted = ending
    volume_format = wanted or storage.format
    if name and storage.traits.files:
        if not re.fullmatch(r"[^/\s]+\.(raw|qcow2|vmdk|subvol)", name):
            raise ApiError(f"unable to parse volume filename '{name}'")
        if ending != volume_format:
            raise ApiError(f"illegal name '{name}' - wrong extension for format ('{ending} != '{volume_format}')")
        name = stem
    elif name and volume_format in storage.traits.formats and storage.type not in ("iscsi", "drbd"):
        prefix = f"{'subvol' if volume_format == 'subvol' else 'vm'}-{vmid}-"
        if not name.startswith(prefix):
            raise ApiError(f"illegal name '{name}' - should be '{prefix}*'")
    size_in_bytes = formats.parse_size(size if size[-1] in "MG" else f"{size}K")
    return call.storages.allocate(call.node, storage.name, vmid, volume_format, size_in_bytes, name or None).volid


@route("GET", f"{STORAGE}/import-metadata", {"volume": needed(TEXT)})
def import_metadata(call: Call) -> Any:
    """Storage/DirPlugin.pm: get_import_metadata."""
    name = call.params["volume"]
    volid = f"{call.where['storage']}:{name}"
    call.require_volume(volid, None)
    parsed = call.storages.parse(volid)
    if not call.storages.holding(volid).traits.files:
        raise ApiError("storage does not support the importer API")
    if parsed.kind != "import":
        raise ApiError(f"invalid content type '{parsed.kind}'")
    if parsed.format not in ("ova", "ovf"):
        raise ApiError("invalid format")
    members = enumerate(call.storages.volume(call.node, volid).members.items())
    disks = {f"scsi{index}": {"volid": f"{volid}/{file}", "size": size} for index, (file, size) in members}
    settings = {"cores": "1", "memory": "1024", "ostype": "l26", "boot": f"order={';'.join(disks)}"}
    return {
        "type": "vm",
        "source": name,
        "create-args": {"name": re.sub(r"[^a-zA-Z0-9.-]", "", name[len("import/") : -len(".ova")]), **settings},
        "disks": disks,
        "net": {},
        "warnings": [{"type": "ova-needs-extracting"}],
    }


def _named_volume(call: Call) -> str:
    storage, name = call.where["storage"], call.where["volume"]
    if is_volume_id(name) and not name.startswith(f"{storage}:"):
        raise bad_parameters({"volume": f"storage ID mismatch ({name.partition(':')[0]} != {storage})"})
    return name if is_volume_id(name) else f"{storage}:{name}"


@route("GET", STORAGE + "/content/{volume}")
def volume_info(call: Call) -> Any:
    """The real size, whatever a config's label says (vm-resize-move.txt)."""
    volid = _named_volume(call)
    call.require_volume(volid, None)
    if not (volume := call.storages.find(call.node, volid)):
        raise ApiError(f"volume_size_info on '{volid}' failed")
    is_named = volume.kind in ("images", "import") or call.storages.holding(volid).server is not None
    info = {"path": volume.path, "format": volume.format if is_named else "raw", "size": volume.size, "used": 0}
    extras = {"notes": volume.archive.notes, "protected": int(volume.archive.protected)} if volume.archive else {}
    return {**info, **{key: value for key, value in extras.items() if value}}


@route("PUT", STORAGE + "/content/{volume}", {"notes": TEXT, "protected": BOOL})
def update_attributes(call: Call) -> None:
    """API2/Storage/Content.pm: updateattributes."""
    volid = _named_volume(call)
    call.require_volume(volid, None)
    volume = call.storages.volume(call.node, volid)
    if not (archive := volume.archive):
        raise ApiError("only backups support attributes")
    protected = call.flag("protected") if "protected" in call.params else archive.protected
    volume.archive = replace(archive, notes=call.params.get("notes", archive.notes), protected=protected)


@route("DELETE", STORAGE + "/content/{volume}", {"delay": TEXT})
def delete_volume(call: Call) -> str:
    volid = _named_volume(call)
    if (name := call.storages.parse(volid)).kind == "backup":
        call.require_space(call.where["storage"])
        call.require(f"/vms/{name.owner}", "VM.Backup")
    else:
        call.require(f"/storage/{call.where['storage']}", "Datastore.Allocate")

    def work(task: Task) -> None:
        task.take_time()
        call.storages.free(call.node, volid)

    owner = call.storages.owner(volid)
    return call.start_task("imgdel", work, f"{owner}@{call.where['storage']}" if owner else call.where["storage"])
