"""Cloning a container. The source carries `lock: disk` throughout, so clones of it cannot overlap."""

from __future__ import annotations

from ..call import Call
from ..errors import ApiError
from ..guest import Guest, family, volume_of
from ..router import CT, route
from ..schema import formats
from ..tasks import Task
from ..volumes import Volume
from . import cloning, ct_volumes

RUNNING_SOURCE = {
    8: "Cannot do full clones on a running container without snapshots",
    9: "Full clone of a running container is only possible from a snapshot",
}


@route("POST", f"{CT}/clone", {**cloning.PARAMETERS, "hostname": formats.DNS_NAME}, cloning.may_clone)
def clone(call: Call) -> str:
    call.check_pool()
    target = cloning.other_node(call)
    if storage := call.params.get("storage"):
        call.storages.usable(storage, call.node)
        if target and not call.storages.usable(storage, target).shared:
            raise ApiError(f"can't clone to non-shared storage '{storage}'")
    with call.guest_lock():
        source = call.unlocked_guest()
        source.set("lock", "disk")
    try:
        job = Clone(call, source, target)
    except ApiError:
        source.set("lock", None)
        raise
    return call.start_task("vzclone", job.run)


class Clone:
    """Making one runs the checks and claims the id, all before the task."""

    def __init__(self, call: Call, source: Guest, target: str | None) -> None:
        self.call, self.source, self.target = call, source, target
        cluster, newid = call.cluster, int(call.params["newid"])
        cluster.check_id_unused(newid)
        self.full = cloning.is_full(call, source)
        values = cloning.inherited_values(call, source)
        if self.full and source.running and "snapname" not in call.params:
            raise ApiError(RUNNING_SOURCE[cluster.major])
        self.mounts = {key: values.pop(key) for key in ct_volumes.mount_keys(values)}
        self.volumes = {key: self._checked_volume(key, volume_of(value)) for key, value in self.mounts.items()}
        for key, value in values.items():
            if family(key) == "net":
                call.require_bridge(source.parse(key, value))
                values[key] = source.print(key, {**source.parse(key, value), "hwaddr": cluster.new_mac()})
        destinations = [call.params.get("storage", volume.storage) for volume in self.volumes.values()]
        if target and not all(call.storages.get(name).shared for name in destinations):
            raise ApiError(f"can't clone CT to node '{target}' (CT uses local storage)")
        if hostname := call.params.get("hostname"):
            values["hostname"] = hostname
        cluster.scheduler.dawdle(cluster.switches.claim_seconds)
        self.clone = cluster.claim(call.node, "lxc", newid, {**values, "lock": "create"})
        cloning.copy_firewall(call, newid)
        self.clone.config.raw_lxc = source.config.raw_lxc

    def _checked_volume(self, key: str, volid: str) -> Volume:
        call = self.call
        if (kind := ct_volumes.mount_type(volid)) != "volume":
            raise ApiError(f"unable to clone mountpoint '{key}' (type {kind})")
        volume = call.storages.volume(call.node, volid)
        call.require_space(call.params.get("storage", volume.storage))
        if not self.full and not call.storages.has_feature(volume, "clone", "snapname" in call.params, container=True):
            raise ApiError(f"Linked clone feature for '{volid}' is not available")
        return volume.at(call.params.get("snapname"))

    def run(self, task: Task) -> None:
        call, clone = self.call, self.clone
        task.log.append(f"creating a clone of container {call.vmid} with ID {clone.vmid}")
        made: list[str] = []
        try:
            for key, original in self._in_order():
                task.log.append(
                    f"create {'full' if self.full else 'linked'} clone of mountpoint {key} ({original.volid})"
                )
                volume = self._duplicate(original)
                made.append(volume.volid)
                cloning.copy_data(call, task, original.volid)
                mount = {**clone.parse(key, self.mounts[key]), "volume": volume.volid}
                if self.full:
                    mount["size"] = formats.format_size(original.size)
                clone.set(key, clone.print(key, mount))
        except ApiError as error:
            self.source.set("lock", None)
            raise cloning.abandon(call, clone, made, error) from error
        self.source.set("lock", None)
        cloning.finish(call, clone, self.target)

    def _in_order(self) -> list[tuple[str, Volume]]:
        """Proxmox walks a Perl hash, so which volume becomes disk-0 is chance (API2/LXC.pm: clone_vm)."""
        cluster, pairs = self.call.cluster, list(self.volumes.items())
        return cluster.random.sample(pairs, len(pairs)) if cluster.switches.seed else pairs

    def _duplicate(self, original: Volume) -> Volume:
        call, newid = self.call, self.clone.vmid
        if not self.full:
            return call.storages.link(call.node, original, newid)
        volume = ct_volumes.allocate(call, call.params.get("storage", original.storage), newid, original.size)
        volume.origin = original.content
        return volume
