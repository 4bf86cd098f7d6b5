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


def sync(cluster: Cluster, guest: Guest, job: ReplicationJob) -> list[Volume]:
    """One run, which is also when the target's storage is first looked at. Returns what it sent."""
    job.status["last_try"] = int(time.time())
    try:
        if not cluster.nodes[job.target].reachable:
            raise ApiError(f"Connection to '{job.target}' failed")
        sent = volumes(cluster, guest)
        for volume in sent:
            place = cluster.storages.usable(volume.storage, job.target).volumes(job.target)
            place[volume.volid] = replace(volume, node=job.target)
    except ApiError as error:
        job.status.update(error=str(error), fail_count=job.status["fail_count"] + 1)
        raise
    _drop_replicas(cluster, job, job.replicas - {volume.volid for volume in sent})
    job.replicas = {volume.volid for volume in sent}
    job.status = {"last_try": job.status["last_try"], "last_sync": int(time.time()), "fail_count": 0, "duration": 1}
    return sent


def _drop_replicas(cluster: Cluster, job: ReplicationJob, volids: set[str]) -> None:
    for volid in volids:
        cluster.storages.holding(volid).volumes(job.target).pop(volid, None)


def run(cluster: Cluster, job: ReplicationJob) -> None:
    """What the scheduler on the guest's node does with a job (Replication.pm: replicate)."""
    job.runs += 1
    cluster.scheduler.monitor.notify_all()
    guest = cluster.guests.get(job.vmid)
    if cluster.replication.get(job.id) is not job or not guest or not cluster.nodes[guest.node].reachable:
        return
    if removal := job.settings.get("remove_job"):
        _drop_replicas(cluster, job, job.replicas if removal == "full" else set())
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
