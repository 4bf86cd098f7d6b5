"""Templates, snapshots, the features that volumes allow, and destroying."""

from __future__ import annotations

import time
from typing import Any

from ..call import Call
from ..errors import ApiError
from ..guest import Guest, family, is_volume_key, volume_of
from ..router import CT, GUEST, VM, on_guest, route
from ..schema import formats
from ..schema.fields import BOOL, TEXT, each, needed, one_of
from ..storage import Volume
from ..tasks import Task

DESTROY = each("purge destroy-unreferenced-disks", BOOL)
FEATURE = {"feature": needed(one_of("snapshot clone copy")), "snapname": formats.SNAPSHOT}
SNAPSHOT = {"snapname": needed(formats.SNAPSHOT), "description": TEXT, "vmstate": BOOL}


def _disks(call: Call, guest: Guest) -> dict[str, Volume | None]:
    """By slot, without CD-ROMs. Host devices and bind mounts have no volume."""
    return {
        key: call.storages.find(guest.node, volume_of(value))
        for key, value in guest.config.values.items()
        if is_volume_key(key) and "media=cdrom" not in value
    }


@route("POST", f"{GUEST}/template", guard=on_guest("VM.Allocate"))
def template(call: Call) -> str | None:
    def check() -> Guest:
        guest = call.unlocked_guest()
        if guest.config.snapshots:
            raise ApiError(f"unable to create template, because {guest.noun} contains snapshots")
        if guest.is_template:
            raise ApiError("you can't convert a template to a template")
        if guest.running:
            subject = "VM" if guest.kind == "qemu" else "the CT"
            raise ApiError(f"you can't convert a {guest.noun} to template if {subject} is running")
        return guest

    def work(task: Task) -> None:
        guest = check()
        disks = _disks(call, guest)
        for key, volume in disks.items():
            if guest.kind == "lxc" and not (volume and call.storages.get(volume.storage).traits.linked_from):
                raise ApiError(f"Template feature is not available for '{volume_of(guest.config.values[key])}'")
        for key, volume in disks.items():
            if volume:
                text = guest.config.values[key]
                guest.set(key, text.replace(volume_of(text), call.storages.make_base(volume).volid, 1))
        guest.set("template", "1")

    check()
    upid = call.start_locked_task("qmtemplate" if call.kind == "qemu" else "vztemplate", work)
    return upid if call.kind == "qemu" else None  # a container's task runs unannounced


def _has_feature(call: Call, guest: Guest, feature: str, snapshot: bool = False) -> bool:
    volumes = _disks(call, guest).values()
    return all(v and call.storages.has_feature(v, feature, snapshot, guest.kind == "lxc") for v in volumes)


@route("GET", f"{GUEST}/feature", FEATURE, on_guest("VM.Audit"))
def feature(call: Call) -> Any:
    guest = call.guest()
    answer = {"hasFeature": int(_has_feature(call, guest, call.params["feature"], "snapname" in call.params))}
    if guest.kind == "lxc":
        return answer
    volumes = [call.storages.find(guest.node, volid) for volid in guest.config.volume_ids()]
    is_bound = any(volume and volume.node for volume in volumes)
    return {**answer, "nodes": [guest.node] if is_bound else list(call.cluster.nodes)}


@route("POST", f"{GUEST}/snapshot", SNAPSHOT, on_guest("VM.Snapshot"))
def snapshot(call: Call) -> str:
    name = call.params["snapname"]

    def work(task: Task) -> None:
        guest = call.unlocked_guest()
        if guest.is_template:
            raise ApiError("you can't take a snapshot if it's a template")
        if name in guest.config.snapshots:
            raise ApiError(f"snapshot name '{name}' already used")
        if not _has_feature(call, guest, "snapshot"):
            raise ApiError("snapshot feature is not available")
        config = guest.config.copy()
        kept = {key: value for key, value in config.values.items() if key != "description" and family(key) != "unused"}
        config.snapshots[name] = {**kept, "snaptime": str(int(time.time()))}
        config.values["parent"] = name
        guest.save(config)

    return call.start_locked_task("qmsnapshot" if call.kind == "qemu" else "vzsnapshot", work)


@route("GET", f"{GUEST}/snapshot", guard=on_guest("VM.Audit"))
def snapshots(call: Call) -> Any:
    saved = call.guest().config.snapshots
    rows = [{"name": name, "snaptime": int(values["snaptime"]), "description": ""} for name, values in saved.items()]
    return [*rows, {"name": "current", "description": "You are here!"}]


@route("DELETE", VM, {**DESTROY, "skiplock": BOOL}, on_guest("VM.Allocate"))
@route("DELETE", CT, {**DESTROY, "force": BOOL}, on_guest("VM.Allocate"))
def destroy(call: Call) -> str:
    call.root_only("skiplock")

    def check() -> Guest:
        guest = call.unlocked_guest() if call.kind == "lxc" else call.guest()
        label = f"{guest.noun} {guest.vmid}"
        guest.check_unprotected(f"can't remove {label}")
        if guest.ha_state and not call.flag("purge"):
            raise ApiError(f"unable to remove {label} - used in HA resources and purge parameter not set.")
        if guest.running and guest.kind == "qemu":
            raise ApiError(f"{label} is running - destroy failed")
        if guest.running and not call.flag("force"):
            raise ApiError(f"unable to destroy {label} - container is running")
        return guest

    def work(task: Task) -> None:
        guest = check()
        if guest.config.values.get("lock") != "suspended":
            call.unlocked_guest()
        _free_volumes(call, guest)
        del call.cluster.guests[guest.vmid]
        for identity in call.cluster.access.identities.values():
            identity.acl.pop(f"/vms/{guest.vmid}", None)

    check()
    return call.start_locked_task("qmdestroy" if call.kind == "qemu" else "vzdestroy", work)


def _free_volumes(call: Call, guest: Guest) -> None:
    referenced = guest.config.volume_ids()
    doomed = [
        volume
        for volume in call.storages.all_volumes()
        if volume.owner == guest.vmid
        and volume.node in (None, guest.node)
        and (volume.volid in referenced or call.flag("destroy-unreferenced-disks"))
    ]
    for volume in filter(call.storages.has_linked_clones, doomed):
        raise ApiError(
            f"base volume '{volume.volid}' is still in use by linked {'cloned' if guest.kind == 'qemu' else 'clones'}"
        )
    for volume in doomed:
        call.storages.free(guest.node, volume.volid)
