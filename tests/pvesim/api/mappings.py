"""Resource mappings of PCI devices, USB devices and folders (mappings.txt; API2/Cluster/Mapping/*.pm)."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Any

from .. import sections
from ..call import Call
from ..digests import check_digest, digest_of
from ..errors import ApiError, forbidden
from ..router import reach, route
from ..schema import formats
from ..schema.fields import BOOL, Field, checked, each, integer, matching, needed, parse, split_list

SEEING = ("Mapping.Audit", "Mapping.Use", "Mapping.Modify")
ANSWERING_NODE = "pve1"
_PCI_PATH = r"[a-f0-9]{4,}:[a-f0-9]{2}:[a-f0-9]{2}(\.[a-f0-9])?"
_DEVICE_ID = matching(r"[0-9A-Fa-f]{4}:[0-9A-Fa-f]{4}")
_DESCRIPTION = {"description": Field(max_length=4096)}
_NODE = {"node": needed(formats.NODE)}
_BAD_PATH = "Value does not look like a valid absolute path. These symbols are currently not allowed in path: ;,=()"
ENTRIES = {
    "pci": {
        **_NODE,
        **_DESCRIPTION,
        "id": needed(_DEVICE_ID),
        "subsystem-id": _DEVICE_ID,
        "path": matching(rf"({_PCI_PATH};)*{_PCI_PATH}", required=True),
        "iommugroup": integer(),
    },
    "usb": {**_NODE, **_DESCRIPTION, "id": needed(_DEVICE_ID), "path": matching(r"\d+-\d+(\.\d+)*")},
    "dir": {**_NODE, "path": checked(formats.by_pattern(r"/[^;,=()].*", _BAD_PATH), required=True)},
}
FLAGS = {"pci": each("mdev live-migration-capable", BOOL)}
SETTINGS = {
    kind: {**_DESCRIPTION, **FLAGS.get(kind, {}), "map": Field(options=entry, is_array=True, required=True)}
    for kind, entry in ENTRIES.items()
}
ID = {"id": needed(formats.CONFIG_ID)}
EDIT = {"delete": formats.KEY_LIST, "digest": formats.DIGEST}


def _kind(call: Call) -> str:
    return call.where["mapped"]


def _stored(call: Call) -> dict[str, dict[str, Any]]:
    return call.cluster.mappings[_kind(call)]


def _entries(call: Call, mapping: dict[str, Any]) -> list[dict[str, str]]:
    return [parse(SETTINGS[_kind(call)]["map"], text) for text in mapping["map"]]


def _failing(call: Call, verb: str) -> str:
    return f"{verb} {'directory' if _kind(call) == 'dir' else 'hardware'} mapping failed: "


def _may_see(call: Call) -> None:
    if not call.may(f"/mapping/{_kind(call)}/{call.where['id']}", *SEEING):
        raise forbidden()


def _may_edit(call: Call) -> None:
    call.require(f"/mapping/{_kind(call)}/{call.where['id']}", "Mapping.Modify")


def _may_allocate(call: Call) -> None:
    call.require(f"/mapping/{_kind(call)}", "Mapping.Modify")


def _missing(call: Call, entry: dict[str, str]) -> str | None:
    """Return why the node cannot use an entry, or None if it has the folder or device."""
    place = entry.get("path", entry.get("id", "")).partition(";")[0]
    if place in call.cluster.nodes[entry["node"]].mappable:
        return None
    if _kind(call) == "dir":
        return f"Path {place} does not exist"
    return f"{_kind(call)} device '{place}{'.0' if _kind(call) == 'pci' and '.' not in place else ''}' not found"


def _checks(call: Call, mapping: dict[str, Any], node: str) -> Iterator[dict[str, str]]:
    if not (entries := [entry for entry in _entries(call, mapping) if entry["node"] == node]):
        yield {"severity": "warning", "message": f"No mapping for node {node}."}
    for cause in filter(None, (_missing(call, entry) for entry in entries)):
        yield {"severity": "error", "message": f"Invalid configuration: {cause}\n"}


def _check_folders(call: Call) -> None:
    """A folder is checked only on the node that answers. Devices are not checked (Mapping/Dir.pm)."""
    entries = _entries(call, call.params) if _kind(call) == "dir" else []
    for cause in filter(None, (_missing(call, entry) for entry in entries if entry["node"] == ANSWERING_NODE)):
        raise ApiError(cause)
    for node, count in Counter(entry["node"] for entry in entries).items():
        if count > 1:
            raise ApiError(f"Node '{node}' is specified {count} times.")


def _store(call: Call, name: str) -> None:
    if "\n" in "".join([call.params.get("description", ""), *call.params["map"]]):
        raise ApiError("property contains a line feed")
    mapping = sections.edited(_stored(call).get(name, {}), call.params, SETTINGS[_kind(call)])
    for key in (key for key in split_list(call.params.get("delete", "")) if key in call.params):
        raise ApiError(f"cannot set and delete property '{key}' at the same time!")
    _stored(call)[name] = mapping


def index(call: Call) -> Any:
    """What the caller may not see is silently left out."""
    kind, node = _kind(call), call.params.get("check-node")
    if node:
        reach(call.cluster, node)
    rows = []
    for name, mapping in _stored(call).items():
        checks = {"errors" if kind == "usb" else "checks": list(_checks(call, mapping, node))} if node else {}
        if call.may(f"/mapping/{kind}/{name}", *SEEING):
            rows.append({**mapping, "id": name, "type": kind, "digest": digest_of(_stored(call)), **checks})
    return rows


def read(call: Call) -> Any:
    if (mapping := _stored(call).get(call.where["id"])) is None:
        raise ApiError(f"mapping '{call.where['id']}' not found")
    return {**mapping, "type": _kind(call), "digest": digest_of(_stored(call))}


def create(call: Call) -> None:
    name = call.params["id"]
    _check_folders(call)
    with sections.under_lock(_failing(call, "create")):
        if name in _stored(call):
            raise ApiError(f"{_kind(call)} ID '{name}' already defined")
        _store(call, name)


def update(call: Call) -> None:
    """Every edit must carry `map`, which it replaces. The digest is that of all mappings of the kind."""
    name = call.where["id"]
    with sections.under_lock(_failing(call, "update")):
        check_digest(_stored(call), call.params.get("digest"))
        if name not in _stored(call):
            raise ApiError(f"{_kind(call)} ID '{name}' does not exist")
        if "map" not in call.params:
            raise ApiError("missing value for required option 'map'")
        _check_folders(call)
        _store(call, name)


def delete(call: Call) -> None:
    """It need not exist, nothing asks who uses it, and its access entries stay."""
    _stored(call).pop(call.where["id"], None)


for _name, _settings in SETTINGS.items():
    _all = f"/cluster/mapping/(?P<mapped>{_name})"
    route("GET", _all, {"check-node": formats.NODE})(index)
    route("POST", _all, {**ID, **_settings}, _may_allocate)(create)
    route("GET", _all + "/{id}", ID, _may_see)(read)
    route("PUT", _all + "/{id}", {**ID, **sections.all_optional(_settings), **EDIT}, _may_edit)(update)
    route("DELETE", _all + "/{id}", ID, _may_allocate)(delete)
