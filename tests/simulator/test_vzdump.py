"""The limits of a backup task, which follow Proxmox's source."""

from __future__ import annotations

import pytest

from tests.pvesim import TaskFailed

from .support import make_vm

VZDUMP = "/nodes/pve1/vzdump"


@pytest.fixture
def full(sim):
    """A guest with as many backups as its storage keeps, and a token that may do no more than back it up."""
    make_vm(sim)
    sim.add_token("backup", {"/": ["VM.Backup", "Datastore.AllocateSpace"]})
    sim.call("root", "PUT", "/storage/local", **{"prune-backups": "keep-last=1"})
    return sim.add_backup(100, ctime=86400)


def test_by_default_it_prunes_for_any_login(sim, full):
    sim.call("backup", "POST", VZDUMP, vmid=100)
    assert full not in sim.backups(100)


def test_without_removing_it_fails_at_the_retentions_limit(sim, full):
    with pytest.raises(TaskFailed):
        sim.call("backup", "POST", VZDUMP, vmid=100, remove=0)
    assert "max backup limit of 1" in sim.tasks()[-1].log[0]
    sim.call("root", "POST", VZDUMP, vmid=100, remove=0, **{"prune-backups": "keep-all=1"})
    assert len(sim.backups(100)) == 2


def test_five_protected_backups_pass_that_limit(sim, full):
    for _ in range(5):
        sim.call("backup", "POST", VZDUMP, vmid=100, storage="local", remove=0, protected=1)
    with pytest.raises(TaskFailed):
        sim.call("backup", "POST", VZDUMP, vmid=100, storage="local", remove=0, protected=1)
    assert "limited to 5" in sim.tasks()[-1].log[0]


def test_the_storages_retention_replaces_the_nodes(sim):
    sim.set(vzdump_conf={"prune-backups": "keep-last=9"})
    assert sim.call("root", "GET", f"{VZDUMP}/defaults")["prune-backups"] == "keep-last=9"
    sim.call("root", "PUT", "/storage/local", **{"prune-backups": "keep-last=1"})
    assert sim.call("root", "GET", f"{VZDUMP}/defaults", storage="local")["prune-backups"] == "keep-last=1"


def test_a_node_backs_up_one_guest_at_a_time(sim, client):
    for vmid in (100, 101):
        make_vm(sim, vmid)
    sim.slow_task("vzdump", 60, vmid=100)
    for vmid in (100, 101):
        client.data("POST", VZDUMP, vmid=vmid)
    assert "lock" not in sim.config(101)
    assert sim.backups(101) == []
    sim.finish_tasks()
    assert len(sim.backups(101)) == 1
