"""Replication: which volumes it takes, and its scheduler. Only read from Proxmox's source."""

from __future__ import annotations

import time
from contextlib import suppress
from dataclasses import replace

from .cluster import Cluster
from .errors import ApiError
from .guest import Guest, names_volume, volume_of
from .replication_job import ReplicationJob
from .storage import is_volume_id
from .volumes import Volume

SNAPSHOT_PREFIX = "__replicate_"


def _is_exempt(text: str) -> bool:
    return "media=cdrom" in text or "replicate=0" in text or text.endswith(":cloudinit")


def volumes(cluster: Cluster, guest: Guest, strict: bool = True) -> list[Volume]:
    """QemuConfig.pm and LXC/Config.pm: get_replicatable_volumes."""
    config, found = guest.config, {}
    for key, text in (item for section in (config.values, *config.snapshots.values()) for item in section.items()):
        if not names_volume(key) or _is_exempt(text):
            continue
        volume = cluster.storages.find(guest.node, volid := volume_of(text))
        if strict and not is_volume_id(volid):
            kind = "device" if volid.startswith("/dev/") else "bind"
            subject = f"local file/device '{volid}'" if guest.kind == "qemu" else f"mountpoint type '{kind}'"
            raise ApiError(f"unable to replicate {subject}")
        if volume and volume.node and volume.owner == guest.vmid:
            if cluster.storages.has_feature(volume, "replicate"):
                found[volid] = volume
            elif strict:
                raise ApiError(f"missing replicate feature on volume '{volid}'")
    return list(found.values())


def check_addition(cluster: Cluster, guest: Guest, text: str) -> None:
    """API2/Qemu.pm: update_vm_api; API2/LXC/Config.pm: update_vm."""
    if not cluster.replication_of(guest.vmid) or _is_exempt(text) or volume_of(text) in ("none", "cdrom"):
        return
    if is_volume_id(volid := volume_of(text)):
        storage = cluster.storages.holding(volid)
        if storage.shared or storage.traits.has("replicate", "current"):
            return
    elif guest.kind == "qemu":
        raise ApiError("cannot add non-managed/pass-through volume to a replicated VM")
    raise ApiError("cannot add non-replicatable volume to a replicated VM")


def snapshots_of(job: ReplicationJob, volume: Volume) -> list[str]:
    return [name for name in volume.guids if name.startswith(f"{SNAPSHOT_PREFIX}{job.id}_")]


def sync(cluster: Cluster, guest: Guest, job: ReplicationJob) -> list[Volume]:
    """Run the job once, and return what it sent (Replication.pm: replicate)."""
    job.status["last_try"] = now = max(int(time.time()), job.status["last_sync"] + 1)
    try:
        if not cluster.nodes[job.target].reachable:
            raise ApiError(f"Connection to '{job.target}' failed")
        sent = volumes(cluster, guest)
        if not sent:
            raise ApiError("no volumes specified")
        _drop_replicas(cluster, job, sent)
        _require_common_snapshots(cluster, job, sent)
        for volume in sent:
            _send(cluster, job, volume, f"{SNAPSHOT_PREFIX}{job.id}_{now}__")
    except ApiError as error:
        job.status.update(error=str(error), fail_count=job.status["fail_count"] + 1)
        raise
    job.replicas = {volume.volid for volume in sent}
    job.status = {"last_try": now, "last_sync": now, "fail_count": 0, "duration": 1}
    return sent


def _require_common_snapshots(cluster: Cluster, job: ReplicationJob, sent: list[Volume]) -> None:
    """Replication.pm: find_common_replication_snapshot."""
    pairs = [(volume, cluster.storages.find(job.target, volume.volid)) for volume in sent]
    missing = [own.volid for own, copy in pairs if copy and not own.guids.items() & copy.guids.items()]
    if missing:
        raise ApiError(
            f"No common base snapshot on volume(s) {','.join(sorted(missing))}\nPlease remove the problematic "
            f"volume(s) from the replication target or delete and re-create the whole job {job.id}"
        )


def _send(cluster: Cluster, job: ReplicationJob, volume: Volume, snapshot: str) -> None:
    """`zfs send -R` sends a clone as its difference from the base (ZFSPoolPlugin.pm: volume_export)."""
    place = cluster.storages.usable(volume.storage, job.target).volumes(job.target)
    if volume.parent and volume.parent not in place:
        raise ApiError(f"cannot receive: local origin for clone {volume.leaf}@{snapshot} does not exist")
    volume.drop_snapshots(snapshots_of(job, volume))
    volume.guids = {**volume.guids, snapshot: cluster.new_uuid()}
    place[volume.volid] = replace(volume, node=job.target)


def _drop_replicas(cluster: Cluster, job: ReplicationJob, wanted: list[Volume]) -> None:
    """Free the copies that have a snapshot of this job and are no longer wanted (pvesr.pm: prepare_local_job)."""
    kept = {volume.volid for volume in wanted}
    for copy in cluster.storages.all_volumes():
        if copy.node == job.target and copy.volid not in kept and snapshots_of(job, copy):
            del cluster.storages.get(copy.storage).volumes(job.target)[copy.volid]


def run(cluster: Cluster, job: ReplicationJob) -> None:
    """What the scheduler on the guest's node does with a job (Replication.pm: replicate)."""
    job.runs += 1
    cluster.scheduler.monitor.notify_all()
    guest = cluster.guests.get(job.vmid)
    if cluster.replication.get(job.id) is not job or not guest or not cluster.nodes[guest.node].reachable:
        return
    if removal := job.settings.get("remove_job"):
        if removal == "full" and job.target != guest.node:
            _drop_replicas(cluster, job, [])
        for volume in volumes(cluster, guest, strict=False):
            volume.drop_snapshots(snapshots_of(job, volume))
        del cluster.replication[job.id]
    elif not job.settings.get("disable"):
        with suppress(ApiError):  # it shows in the job's status
            sync(cluster, guest, job)


def run_soon(cluster: Cluster, job: ReplicationJob) -> None:
    runs = job.runs

    def later() -> None:
        cluster.scheduler.pause(lambda: cluster.switches.replication_seconds if job.runs == runs else 0)
        if job.runs == runs:
            run(cluster, job)

    cluster.scheduler.spawn(later)
