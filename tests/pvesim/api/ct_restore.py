"""Restoring a container from a backup (restore.txt; LXC/Create.pm: sanitize_and_merge_config)."""

from __future__ import annotations

from copy import deepcopy
from decimal import Decimal

from ..archive import Archive
from ..call import Call
from ..errors import ApiError
from ..guest import Config, Guest, family, slots_in, volume_of
from ..schema.formats import GIB, parse_size
from ..tasks import Task
from . import ct_config, ct_volumes, vzdump


def restore(call: Call, task: Task, guest: Guest, settings: dict[str, str], made: list[str]) -> Config:
    archive = vzdump.archive_in(call, call.params["ostemplate"], "lxc")
    saved = {key: value for key, value in archive.values.items() if not ct_volumes.is_mount(key)}
    for key in (key for key in saved if family(key) == "net" and key not in settings):
        call.require_bridge(guest.parse(key, saved[key]))
    was_unprivileged = saved.pop("unprivileged", "0")
    if call.params.get("unprivileged", was_unprivileged) == "1":
        saved["unprivileged"] = "1"
    elif call.cluster.major >= 9:
        call.require("/", "Sys.Modify")
    mounts = {} if "rootfs" in settings else _mounts(call, guest, archive)
    former = guest.config.volume_ids()
    values = {**saved, **ct_config.realised(call, guest, {**settings, **mounts}, made)}
    for volid in (volid for volid in former if call.storages.owner(volid) == guest.vmid):
        call.storages.free(call.node, volid)
    for key in (key for key in saved if family(key) == "net" and call.flag("unique")):
        values[key] = guest.print(key, {**guest.parse(key, saved[key]), "hwaddr": call.cluster.new_mac()})
    vzdump.read_data(call, call.params["ostemplate"])
    _unpack(call, guest, archive, values)
    if archive.firewall:
        call.cluster.firewalls[guest.vmid] = deepcopy(archive.firewall)
    if archive.raw_lxc and not call.identity.is_root:
        task.warn("skipping custom lxc options, restore manually as root")
    return Config(values, raw_lxc=archive.raw_lxc if call.identity.is_root else ())


def _mounts(call: Call, guest: Guest, archive: Archive) -> dict[str, str]:
    """All of them come back, on the one storage, even those that were not backed up."""
    mounts = {}
    for key, volid in slots_in(archive.values).items():
        mount = guest.parse(key, archive.values[key])
        if (kind := ct_volumes.mount_type(volid)) == "volume":
            if "size" not in mount:
                raise ApiError(f"unable to detect disk size - please specify {key} (size)")
            gib = Decimal(parse_size(mount.pop("size"))) / GIB
            mount["volume"] = f"{call.params.get('storage', 'local')}:{gib:f}"
        elif not call.identity.is_root:
            raise ApiError(f"restoring '{key}' to {kind} mount is only possible for root")
        mounts[key] = guest.print(key, mount)
    return mounts


def _unpack(call: Call, guest: Guest, archive: Archive, values: dict[str, str]) -> None:
    """The archive is one tree, so a volume gets what was under its path."""
    by_path = {guest.parse(key, archive.values[key]).get("mp"): disk for key, disk in archive.disks.items()}
    for key in slots_in(values):
        if volume := call.storages.find(call.node, volume_of(values[key])):
            if disk := by_path.get(guest.parse(key, values[key]).get("mp")):
                volume.content = disk.content
            if values.get("template") == "1":
                values[key] = values[key].replace(volume.volid, call.storages.make_base(volume).volid, 1)
