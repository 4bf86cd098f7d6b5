"""Templates, the features that volumes allow, and destroying."""

from __future__ import annotations

from typing import Any

from ..call import Call
from ..errors import ApiError
from ..guest import Guest, disks_in, family, names_volume, volume_of
from ..router import CT, GUEST, VM, on_guest, route
from ..schema import formats
from ..schema.fields import BOOL, each, needed, one_of
from ..tasks import Task
from . import backup_jobs, ct_volumes, ha

DESTROY = each("purge destroy-unreferenced-disks", BOOL)
FEATURE = {"feature": needed(one_of("snapshot clone copy")), "snapname": formats.SNAPSHOT}


@route("POST", f"{GUEST}/template", guard=on_guest("VM.Allocate"))
def template(call: Call) -> str | None:
    """vm-clone.txt, ct-clone.txt; API2/Qemu.pm and API2/LXC.pm: template."""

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
        disks = {key: call.storages.find(guest.node, volid) for key, volid in disks_in(guest.config.values).items()}
        for key, volume in disks.items():
            if guest.kind == "lxc" and not (volume and call.storages.has_feature(volume, "template")):
                raise ApiError(f"Template feature is not available for '{volume_of(guest.config.values[key])}'")
        for key, volume in disks.items():
            if volume:
                text = guest.config.values[key]
                guest.set(key, text.replace(volume_of(text), call.storages.make_base(volume).volid, 1))
        guest.set("template", "1")

    check()
    upid = call.start_locked_task("qmtemplate" if call.kind == "qemu" else "vztemplate", work)
    return upid if call.kind == "qemu" else None  # a container's task runs unannounced


def has_feature(call: Call, guest: Guest, feature: str, snapshot: str | None = None) -> bool:
    if snapshot and snapshot not in guest.config.snapshots:
        raise ApiError(f"snapshot '{snapshot}' does not exist")
    values = guest.config.snapshots[snapshot] if snapshot else guest.config.values
    volumes = [call.storages.find(guest.node, volid) for volid in disks_in(values).values()]
    return all(v and call.storages.has_feature(v, feature, bool(snapshot), guest.kind == "lxc") for v in volumes)


@route("GET", f"{GUEST}/feature", FEATURE, on_guest("VM.Audit"))
def feature(call: Call) -> Any:
    """vm-clone.txt, ct-clone.txt, snapshots.txt; API2/Qemu.pm: vm_feature."""
    guest = call.guest()
    answer = {"hasFeature": int(has_feature(call, guest, call.params["feature"], call.params.get("snapname")))}
    if guest.kind == "lxc":
        return answer
    volumes = [call.storages.find(guest.node, volid) for volid in guest.config.volume_ids()]
    is_bound = any(volume and volume.node for volume in volumes)
    return {**answer, "nodes": [guest.node] if is_bound else list(call.cluster.nodes)}


@route("DELETE", VM, {**DESTROY, "skiplock": BOOL}, on_guest("VM.Allocate"))
@route("DELETE", CT, {**DESTROY, "force": BOOL}, on_guest("VM.Allocate"))
def destroy(call: Call) -> str:
    call.root_only("skiplock")

    def check() -> Guest:
        guest = call.unlocked_guest() if call.kind == "lxc" else call.guest()
        label = f"{guest.noun} {guest.vmid}"
        guest.check_unprotected(f"can't remove {label}")
        if guest.ha and not call.flag("purge"):
            raise ApiError(f"unable to remove {label} - used in HA resources and purge parameter not set.")
        for job in () if call.flag("purge") else call.cluster.replication_of(guest.vmid).values():
            raise ApiError(
                f"There is a replication job '{job.id}' for guest '{guest.vmid}' - Please remove that first."
            )
        if guest.running and guest.kind == "qemu":
            raise ApiError(f"{label} is running - destroy failed")
        if guest.running and not call.flag("force"):
            raise ApiError(f"unable to destroy {label} - container is running")
        return guest

    def work(task: Task) -> None:
        guest = check()
        if guest.config.values.get("lock") != "suspended":
            call.unlocked_guest()
        guest.power_off()
        (_free_vm_volumes if guest.kind == "qemu" else _free_container_volumes)(call, guest, task)
        if call.flag("purge"):
            backup_jobs.purge(call, guest.vmid)
            for job in call.cluster.replication_of(guest.vmid).values():
                del call.cluster.replication[job.id]  # its replicas stay
        if guest.ha:
            ha.remove(call, guest)
        del call.cluster.guests[guest.vmid]
        call.cluster.firewalls.pop(guest.vmid, None)
        for identity in call.cluster.access.identities.values():
            identity.acl.pop(f"/vms/{guest.vmid}", None)

    check()
    return call.start_locked_task("qmdestroy" if call.kind == "qemu" else "vzdestroy", work)


def _free_vm_volumes(call: Call, guest: Guest, task: Task) -> None:
    """QemuServer.pm: destroy_vm. It passes over CD-ROMs and disks that only a snapshot names."""
    config = guest.config
    items = [item for section in (config.values, config.pending) for item in section.items()]
    items += [("vmstate", values["vmstate"]) for values in config.snapshots.values() if "vmstate" in values]
    named = [text for key, text in items if names_volume(key) and ("media=cdrom" not in text or "cloudinit" in text)]
    volumes = [volume for text in named if (volume := call.storages.find(guest.node, volume_of(text)))]
    for volume in filter(call.storages.has_linked_clones, volumes if guest.is_template else ()):
        raise ApiError(f"base volume '{volume.volid}' is still in use by linked cloned")
    owned = [volume.volid for volume in volumes if volume.owner == guest.vmid]
    for volid in dict.fromkeys([*owned, *_unreferenced(call, guest, "images")]):
        if complaint := call.storages.try_free(guest.node, volid):
            report = task.warn if guest.major >= 9 else task.log.append
            report(f"Could not remove disk '{volid}', check manually: {complaint}")


def _free_container_volumes(call: Call, guest: Guest, task: Task) -> None:
    """LXC.pm: destroy_lxc_container. The first failure ends it, and the container stays."""
    for values in (guest.config.values, guest.config.pending):
        for key in [*ct_volumes.mount_keys(values), *(key for key in values if family(key) == "unused")]:
            if call.storages.owner(volid := volume_of(values[key])) == guest.vmid:
                call.storages.free(guest.node, volid)
    for volid in _unreferenced(call, guest, "rootdir"):
        if complaint := call.storages.try_free(guest.node, volid):
            task.log.append(complaint)


def _unreferenced(call: Call, guest: Guest, content: str) -> list[str]:
    if not call.flag("destroy-unreferenced-disks"):
        return []
    storages = [s for s in call.storages.by_name.values() if s.enabled and s.is_on(guest.node) and content in s.content]
    volumes = [volume for storage in storages for volume in storage.volumes(guest.node).values()]
    return [volume.volid for volume in volumes if (volume.kind, volume.owner) == ("images", guest.vmid)]
