"""Proxmox Backup Server as a storage, which follows Proxmox's source."""

from __future__ import annotations

import pytest

from tests.pvesim import ApiError, Simulator, TaskFailed

from .support import CTS, VMS, make_ct, make_vm

CONTENT = "/nodes/pve1/storage/pbs/content"
KEY, OTHER_KEY = "aa:" * 31 + "aa", "bb:" * 31 + "bb"


def rows(sim, login="root"):
    return sim.call(login, "GET", CONTENT)


def config_in(sim, volume):
    return sim.call("root", "GET", "/nodes/pve1/vzdump/extractconfig", volume=volume)


def test_a_row_has_the_first_line_of_the_notes_the_key_and_the_verification(sim):
    sim.add_backup_server(key=KEY)
    make_vm(sim)
    sim.add_backup(100, "pbs", ctime=86400, notes="web\nmore", verification="ok", protected=True)
    (row,) = rows(sim)
    assert row["volid"] == "pbs:backup/vm/100/1970-01-02T00:00:00Z"
    assert row["format"] == "pbs-vm"
    assert row["notes"] == "web"
    assert row["encrypted"] == KEY
    assert row["verification"]["state"] == "ok"
    with pytest.raises(TaskFailed, match="protected snapshot"):
        sim.call("root", "DELETE", f"{CONTENT}/{row['volid'].replace('/', '%2F')}")


def test_a_login_that_could_not_restore_lists_nothing(sim):
    sim.add_backup_server()
    make_vm(sim)
    sim.add_backup(100, "pbs")
    sim.add_token("looks", {"/": ["PVEAuditor"]})
    assert rows(sim, "looks") == []


@pytest.mark.parametrize(
    ("login", "count"),
    [
        ({"namespace": "a"}, 1),
        ({}, 0),
        ({"namespace": "a", "username": "new@pbs"}, 0),
        ({"namespace": "a", "username": "new@pbs", "reads_all": True}, 1),
    ],
)
def test_another_cluster_lists_its_namespace_and_its_own_groups(sim, login, count):
    datastore = sim.add_backup_server("old", namespace="a")
    make_vm(sim)
    sim.add_backup(100, "old")
    new = Simulator(task_seconds=0)
    new.add_backup_server("pbs", datastore, **login)
    assert len(rows(new)) == count


@pytest.mark.parametrize(("key", "error"), [("", "missing key"), (OTHER_KEY, "wrong key")])
def test_a_backup_is_listed_but_not_read_without_its_key(sim, key, error):
    datastore = sim.add_backup_server(key=KEY)
    make_vm(sim)
    volume = sim.add_backup(100, "pbs")
    assert "scsi0" in config_in(sim, volume)
    sim.add_backup_server("pbs", datastore, key=key)
    assert len(rows(sim)) == 1
    with pytest.raises(ApiError, match=error):
        config_in(sim, volume)


def test_a_backup_under_way_has_the_size_1_and_cannot_be_read(sim, client):
    sim.add_backup_server()
    make_vm(sim)
    sim.slow_task("vzdump", 60)
    client.data("POST", "/nodes/pve1/vzdump", vmid=100, storage="pbs")
    (row,) = rows(sim)
    assert row["size"] == 1
    with pytest.raises(ApiError, match=r"index\.json"):
        config_in(sim, row["volid"])
    sim.finish_tasks()
    assert [row["size"] > 1 for row in rows(sim)] == [True]


def test_a_damaged_backup_leaves_a_vm_without_disks_and_no_container(sim):
    sim.add_backup_server()
    make_vm(sim)
    make_ct(sim, unprivileged=1)
    vm, ct = (sim.add_backup(vmid, "pbs", verification="failed") for vmid in sim.guests())
    with pytest.raises(TaskFailed, match="chunk"):
        sim.call("root", "POST", VMS, vmid=300, archive=vm)
    with pytest.raises(TaskFailed, match="chunk"):
        sim.call("root", "POST", CTS, vmid=301, ostemplate=ct, restore=1, storage="local-lvm")
    assert sim.config(300) == {"memory": "128"}
    assert 301 not in sim.guests()


def test_a_server_that_is_down_is_inactive(sim):
    sim.add_backup_server().is_reachable = False
    assert sim.call("root", "GET", "/nodes/pve1/storage/pbs/status")["active"] == 0
    with pytest.raises(ApiError, match="error fetching datastores"):
        rows(sim)
