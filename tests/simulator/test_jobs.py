"""Backups and replication, as far as no recording shows them."""

from __future__ import annotations

import math

import pytest

from tests.pvesim import ApiError, Simulator

from .support import CTS, VMS, make_ct, make_vm

JOBS = "/cluster/replication"


@pytest.mark.parametrize("release", ["9.2", "8.4"])
def test_a_restore_brings_back_the_content_that_was_backed_up(release):
    sim = Simulator(release, task_seconds=0)
    make_vm(sim)
    make_ct(sim, unprivileged=1, mp0="local-lvm:1,mp=/kept,backup=1", mp1="local-lvm:1,mp=/skipped")
    slots = [(100, "scsi0"), (200, "rootfs"), (200, "mp0"), (200, "mp1")]
    saved = [sim.write_volume(*slot) for slot in slots]
    for vmid in (100, 200):
        sim.add_backup(vmid)
        sim.call("root", "DELETE", sim.path(vmid))
    sim.call("operator", "POST", VMS, vmid=100, archive=sim.backups(100)[0])
    sim.call("operator", "POST", CTS, vmid=200, restore=1, ostemplate=sim.backups(200)[0])
    assert [sim.volume(*slot).content == old for slot, old in zip(slots, saved)] == [True, True, True, False]


def test_a_failed_restore_leaves_an_empty_vm(sim, client):
    make_vm(sim)
    sim.fail_task("qmrestore", "bad archive")
    assert client.outcome("POST", VMS, vmid=101, archive=sim.add_backup(100)) == "bad archive"
    assert sim.config(101) == {}


def test_force_overwrites_a_vm_and_keeps_its_other_disks_as_unused(sim):
    vm = make_vm(sim)
    old, newest = sim.add_backup(100, ctime=10**9), sim.add_backup(100)
    sim.call("root", "PUT", f"{vm}/config", scsi1="local-lvm:2")
    sim.call("operator", "POST", VMS, vmid=100, archive=old, force=1)
    assert (sim.backups(100), sim.config(100)["unused0"]) == ([old, newest], "local-lvm:vm-100-disk-1")


def test_editing_a_backup_job_takes_a_right_on_its_storage(sim):
    sim.add_backup_job("nightly", 100)
    sim.add_token("modifier", {"/": ["Sys.Modify"]})
    with pytest.raises(ApiError, match=r"/storage/local, Datastore\.Allocate") as refusal:
        sim.call("modifier", "PUT", "/cluster/backup/nightly", vmid="100,101")
    assert (refusal.value.status, sim.backup_jobs()["nightly"]["vmid"]) == (500, "100")


@pytest.fixture
def replicated(sim):
    sim.set(replication_seconds=math.inf)
    sim.add_storage("tank", "zfspool")
    vm = make_vm(sim, scsi0="tank:1")
    sim.add_replication(100, "pve2")
    return vm


def places(sim):
    return sorted(volume.node for volume in sim.volumes(100))


def test_a_migration_to_the_target_turns_the_job_round(sim, replicated):
    newest = sim.write_volume(100, "scsi0")
    sim.call("operator", "POST", f"{replicated}/migrate", target="pve2")
    sim.settle()
    assert {target: job["id"] for target, job in sim.replication(100).items()} == {"pve1": "100-0"}
    assert (sim.volume(100, "scsi0").content, places(sim)) == (newest, ["pve1", "pve2"])


@pytest.mark.parametrize(("keep", "left"), [(0, ["pve1"]), (1, ["pve1", "pve2"])])
def test_a_deleted_job_holds_its_target_until_the_scheduler_has_run(sim, replicated, keep, left):
    sim.call("operator", "DELETE", f"{JOBS}/100-0", keep=keep)
    with pytest.raises(ApiError, match="to target 'local/pve2' already exists"):
        sim.add_replication(100, "pve2")
    sim.run_replication()
    assert (sim.replication(100), places(sim)) == ({}, left)


def test_a_destroy_needs_purge_and_leaves_the_replicas(sim, replicated):
    with pytest.raises(ApiError, match="There is a replication job '100-0'"):
        sim.call("operator", "DELETE", replicated)
    sim.call("operator", "DELETE", replicated, purge=1)
    assert (sim.call("root", "GET", JOBS), places(sim)) == ([], ["pve2"])


def test_only_zfs_replicates(sim, replicated):
    with pytest.raises(ApiError, match="cannot add non-replicatable volume"):
        sim.call("operator", "PUT", f"{replicated}/config", scsi1="local-lvm:1")
    sim.call("operator", "PUT", f"{replicated}/config", scsi1="local-lvm:1,replicate=0")
    make_ct(sim)
    with pytest.raises(ApiError, match="missing replicate feature"):
        sim.add_replication(200, "pve2")


def test_a_target_without_the_storage_shows_only_in_the_status(sim):
    sim.add_storage("tank", "zfspool", nodes=["pve1"])
    make_vm(sim, scsi0="tank:1")
    status = sim.call("auditor", "GET", f"/nodes/pve1/replication/{sim.add_replication(100, 'pve2')}/status")
    assert (status["fail_count"], status["error"]) == (1, "storage 'tank' is not available on node 'pve2'")


def test_on_8_replication_takes_a_right_on_all_storages():
    with pytest.raises(ApiError, match=r"/storage, Datastore\.Allocate"):
        Simulator("8.4").call("operator", "POST", JOBS, id="100-0", type="local", target="pve2")
