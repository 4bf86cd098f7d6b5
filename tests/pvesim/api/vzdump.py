"""Making a backup, and reading the config in one (backup-jobs.txt, restore.txt; API2/VZDump.pm)."""

from __future__ import annotations

import re
import time
from collections.abc import Mapping
from copy import deepcopy
from typing import Any
from urllib.parse import quote

from .. import sections
from ..archive import Archive, SavedDisk
from ..call import Call
from ..cluster import Cluster
from ..errors import ApiError, bad_parameters
from ..guest import Guest, disks_in, family
from ..router import route
from ..schema import formats, jobs
from ..schema.fields import TEXT, needed, parse, split_list
from ..storage import is_volume_id
from ..tasks import Task
from ..volumes import Storage, Volume

ENDINGS = {"1": ".lzo", "lzo": ".lzo", "gzip": ".gz", "zstd": ".zst"}
UNESCAPED = "".join(chr(code) for code in range(0x20, 0x7F) if chr(code) not in "%:")


def require_options(call: Call, keys: Mapping[str, Any]) -> None:
    """API2/Backup.pm: assert_param_permission_common."""
    for key in ("tmpdir", "dumpdir", "script"):
        if key in keys and not call.identity.is_root:
            raise bad_parameters({key: "Only root may set this option."})
    if {"bwlimit", "ionice", "performance"} & set(keys):
        call.require("/", "Sys.Modify")


def checked_selection(job: Mapping[str, Any], complete: bool = True) -> dict[str, Any]:
    """`exclude` implies `all` (VZDump.pm: verify_vzdump_parameters)."""
    for key in ("all", "exclude", "pool"):
        if job.get(key) and job.get("vmid"):
            raise bad_parameters({key: "option conflicts with option 'vmid'"})
    job = {**job, "all": 1} if "exclude" in job and not job.get("pool") else dict(job)
    if complete and not any(job.get(key) for key in ("all", "stop", "pool", "vmid")):
        raise bad_parameters({"vmid": "property is missing"})
    return job


def selected(cluster: Cluster, job: Mapping[str, Any]) -> list[int]:
    """Ids without a guest stay in (VZDump.pm: get_included_guests)."""
    if job.get("pool"):
        vmids = {guest.vmid for guest in cluster.guests.values() if guest.pool == job["pool"]}
    elif job.get("vmid"):
        vmids = set(map(int, split_list(job["vmid"])))
    else:
        vmids = set(cluster.guests) - set(map(int, split_list(job.get("exclude", ""))))
    elsewhere = {guest.vmid for guest in cluster.guests.values() if job.get("node", guest.node) != guest.node}
    return sorted(vmids - elsewhere)


def verdicts(guest: Guest) -> dict[str, tuple[bool, str]]:
    """Whether each slot is backed up, and why (QemuConfig.pm and LXC/Config.pm: get_backup_volumes)."""
    found, values = {}, guest.config.values
    for key, volid in disks_in(values).items():
        flag = guest.parse(key, values[key]).get("backup")
        if key == "efidisk0" and values.get("bios") != "ovmf":
            found[key] = False, "efidisk but no OVMF BIOS"
        elif guest.kind == "qemu":
            found[key] = flag != "0", "backup=yes" if flag is None else "backup=no"  # even for backup=1
        elif key == "rootfs":
            found[key] = True, "rootfs"
        elif not is_volume_id(volid):
            found[key] = False, "not a volume"
        else:
            found[key] = flag == "1", "enabled" if flag == "1" else "disabled"
    return found


def backup_storage(cluster: Cluster, name: str, node: str) -> Storage:
    try:
        storage = cluster.storages.usable(name, node)
        if "backup" not in storage.content:
            raise ApiError(f"can't use storage '{name}' for backups - wrong content type")
        if storage.server:
            storage.server.require_reachable()
    except ApiError as error:
        raise ApiError(f"could not get storage information for '{name}': {error}") from error
    return storage


def save(cluster: Cluster, guest: Guest, storage: Storage, ending: str, ctime: int, **more: Any) -> Volume:
    """Snapshots, pending changes and unused disks are left out."""
    values, disks = guest.config.values, {}
    for key in (key for key, (is_included, _) in verdicts(guest).items() if is_included):
        if is_volume_id(volid := disks_in(values)[key]):
            volume = cluster.storages.volume(guest.node, volid)
            disks[key] = SavedDisk(volume.storage, volume.format, volume.size, volume.content)
        else:
            disks[key] = SavedDisk("", "raw", cluster.nodes[guest.node].disks.get(volid, 0), volid)
    while any(volid.startswith(_stem(guest, storage, ctime)) for volid in storage.volumes(guest.node)):
        ctime += 1  # real backups never share a second
    kept = {key: value for key, value in values.items() if key not in ("lock", "parent") and family(key) != "unused"}
    suffix = "" if storage.server else f".{'vma' if guest.kind == 'qemu' else 'tar'}{ending}"
    backup = cluster.storages.put(guest.node, _stem(guest, storage, ctime) + suffix, 1024**2)
    firewall = deepcopy(cluster.firewalls.get(guest.vmid))
    archive = Archive(guest.kind, ctime, kept, guest.config.raw_lxc, disks, firewall, **more)
    backup.archive = storage.server.sealed(archive) if storage.server else archive
    return backup


def _stem(guest: Guest, storage: Storage, ctime: int) -> str:
    if storage.server:
        return storage.server.volume_id(guest.kind, guest.vmid, ctime)
    stamp = time.strftime("%Y_%m_%d-%H_%M_%S", time.gmtime(ctime))
    return f"{storage.name}:backup/vzdump-{guest.kind}-{guest.vmid}-{stamp}"


@route("POST", "/nodes/{node}/vzdump", jobs.BACKUP)
def vzdump(call: Call) -> str:
    name = call.params.get("storage", _defaults(call)["storage"])
    require_options(call, call.params)
    if "prune-backups" in call.params:
        call.require(f"/storage/{name}", "Datastore.Allocate")
    job = checked_selection({**sections.typed(call.params, jobs.BACKUP), "node": call.node})
    vmids = selected(call.cluster, job)
    if not vmids and not job.get("all"):
        return "OK"
    call.require_space(name)

    def work(task: Task) -> None:
        """A node runs one backup task at a time (VZDump.pm: getlock)."""
        seconds = 60 * int(call.params.get("lockwait", 180)) * call.cluster.switches.time_scale
        timeout = "can't acquire lock '/var/run/vzdump.lock' - got timeout"
        with call.cluster.scheduler.lock(f"vzdump on {call.node}", seconds, timeout):
            back_up_all(task)

    def back_up_all(task: Task) -> None:
        storage, errors = backup_storage(call.cluster, name, call.node), 0
        guests = {vmid: call.cluster.guests.get(vmid) for vmid in vmids}
        for vmid in (vmid for vmid, guest in guests.items() if guest and not job.get("all")):
            call.require(f"/vms/{vmid}", "VM.Backup")
        for vmid, guest in guests.items():
            try:
                if not guest:
                    raise ApiError(f"unable to find VM '{vmid}'")
                if call.may(f"/vms/{vmid}", "VM.Backup"):
                    _back_up(call, task, guest, storage)
            except ApiError as error:
                errors += 1
                task.log.append(f"ERROR: Backup of VM {vmid} failed - {error}")
        if errors:
            raise ApiError("job errors")

    return call.start_task("vzdump", work, str(vmids[0]) if len(vmids) == 1 else "")


def _back_up(call: Call, task: Task, guest: Guest, storage: Storage) -> None:
    facts = {"cluster": "lab", "guestname": guest.name, "node": guest.node, "vmid": str(guest.vmid)}
    notes = re.sub(r"\{\{(\w+)\}\}", lambda name: facts.get(name[1], name[0]), call.params.get("notes-template", ""))
    ending = ENDINGS.get(call.params.get("compress", ""), "")
    began, retention = int(time.time()), _retention(call, storage)
    _require_room(call, guest, storage, retention)
    guest.begin_backup()
    try:
        # A Backup Server drops the snapshot of a client that has gone. A file gets its name only at the end.
        partial = save(call.cluster, guest, storage, ending, began, unfinished=True) if storage.server else None
        try:
            task.take_time()
        finally:
            if partial:
                storage.volumes(guest.node).pop(partial.volid, None)
        save(call.cluster, guest, storage, ending, began, notes=notes, protected=call.flag("protected"))
    except ApiError:
        guest.end_backup()
        raise
    guest.end_backup()
    if call.params.get("remove") != "0" and set(retention) == {"keep-last"} and (count := retention["keep-last"]):
        for volid in _own_backups(guest, storage, protected=False)[:-count]:
            call.storages.free(guest.node, volid)


def _retention(call: Call, storage: Storage) -> dict[str, int]:
    """Return the request's, or else the storage's, or else the node's. It is empty for keep-all (VZDump.pm: new)."""
    text = call.params.get("prune-backups") or storage.prune_backups or _defaults(call)["prune-backups"]
    counts = {key: int(count) for key, count in parse(jobs.RETENTION, text).items()}
    return {} if counts.pop("keep-all", 0) else counts


def _own_backups(guest: Guest, storage: Storage, protected: bool) -> list[str]:
    own = (volume for volume in storage.volumes(guest.node).values() if volume.owner == guest.vmid)
    return sorted(
        v.volid for v in own if v.archive and (v.archive.kind, v.archive.protected) == (guest.kind, protected)
    )


def _require_room(call: Call, guest: Guest, storage: Storage, retention: Mapping[str, int]) -> None:
    """VZDump.pm: exec_backup_task, with Storage.pm: get_max_protected_backups. Also refuse to stop a guest under HA."""
    if call.params.get("mode", _defaults(call)["mode"]) == "stop" and guest.ha and guest.ha.wanted == "started":
        raise ApiError(
            "Cannot execute a backup with stop mode on a HA managed and enabled Service. "
            "Use snapshot mode or disable the Service."
        )
    limit = sum(retention.values()) if call.params.get("remove") == "0" else 0
    if call.flag("protected"):
        is_limited = not call.may(f"/storage/{storage.name}", "Datastore.Allocate")
        if is_limited and len(_own_backups(guest, storage, protected=True)) >= 5:
            raise ApiError(f"The number of protected backups per guest is limited to 5 on storage '{storage.name}'")
    elif limit and len(_own_backups(guest, storage, protected=False)) >= limit:
        raise ApiError(
            f"There is a max backup limit of {limit} enforced by the target storage or the vzdump parameters. "
            "Either increase the limit or delete old backups."
        )


def _defaults(call: Call) -> dict[str, str]:
    return {"storage": "local", "mode": "snapshot", "prune-backups": "keep-all=1", **call.cluster.switches.vzdump_conf}


@route("GET", "/nodes/{node}/vzdump/defaults", {"storage": formats.STORAGE})
def defaults(call: Call) -> Any:
    """Return /etc/vzdump.conf over the built-in values, with the storage's retention if it has one."""
    found = {**_defaults(call), **call.params}
    call.require(f"/storage/{found['storage']}", "Datastore.Audit", "Datastore.AllocateSpace")
    storage = call.storages.get(found["storage"])
    if "backup" not in storage.content:
        raise ApiError(f"can't use storage '{storage.name}' for backups - wrong content type")
    return {**found, "prune-backups": storage.prune_backups or found["prune-backups"]}


def archive_in(call: Call, volid: str, kind: str | None = None) -> Archive:
    archive = call.storages.volume(call.node, volid).archive
    if not archive or kind not in (None, archive.kind):
        raise ApiError(f"unable to read the configuration in '{volid}'")
    if server := call.storages.holding(volid).server:
        server.require_readable(archive)
    return archive


def read_data(call: Call, volid: str) -> None:
    """Fail on a chunk that a Backup Server's verification has found damaged, and so has renamed (verify.rs)."""
    if call.storages.holding(volid).server and archive_in(call, volid).verification == "failed":
        raise ApiError("restore failed: unable to read chunk - No such file or directory (os error 2)")


@route("GET", "/nodes/{node}/vzdump/extractconfig", {"volume": needed(TEXT)})
def extract_config(call: Call) -> str:
    volid = call.params["volume"]
    call.require_volume(volid, None, "backup")
    call.require(f"/vms/{call.storages.owner(volid)}", "VM.Backup")
    archive = archive_in(call, volid)
    lines = [f"#{quote(line, UNESCAPED)}" for line in archive.values.get("description", "").splitlines()]
    lines += [f"{key}: {value}" for key, value in sorted(archive.values.items()) if key != "description"]
    lines += [f"{key}: {value}" for key, value in archive.raw_lxc]
    for slot, disk in archive.disks.items() if archive.kind == "qemu" else ():
        device = f"drive-{slot}-backup" if slot == "tpmstate0" else f"drive-{slot}"
        lines.append(f"#qmdump#map:{slot}:{device}:{disk.storage}:{disk.format}:")
    return "".join(f"{line}\n" for line in lines)
