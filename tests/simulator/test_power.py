"""The power states that no recording shows."""

from __future__ import annotations

import pytest

from tests.pvesim import ApiError

from .support import make_ct, make_vm


@pytest.fixture
def vm(sim):
    return make_vm(sim, start=1, memory=256)


def switch(sim, action, vmid=100, who="operator", **params):
    sim.call(who, "POST", f"{sim.path(vmid)}/status/{action}", **params)
    current = sim.call("auditor", "GET", f"{sim.path(vmid)}/status/current")
    return current.get("qmpstatus", current["status"])


def test_hibernating_keeps_a_state_volume_and_pending_changes_until_the_start(sim, vm):
    sim.call("root", "PUT", f"{vm}/config", cores=2)
    assert switch(sim, "suspend") == "paused"
    assert switch(sim, "suspend", todisk=1) == "stopped"
    assert sim.volume(100, "vmstate").size == 1012 * 1024**2
    assert switch(sim, "resume") == "running"
    assert (len(sim.volumes(100)), sim.pending(100)) == (1, {"cores": 2})
    assert not {"lock", "vmstate", "runningmachine"} & set(sim.config(100))


@pytest.mark.parametrize(
    ("granted", "missing"), [([], "VM.Config.Disk"), (["VM.Config.Disk"], "local-lvm, Datastore.AllocateSpace")]
)
def test_hibernating_takes_more_privileges(sim, vm, granted, missing):
    sim.add_token("switcher", {"/": ["VM.PowerMgmt", *granted]})
    with pytest.raises(ApiError, match=missing):
        switch(sim, "suspend", who="switcher", todisk=1)


@pytest.mark.parametrize(("key", "value", "text"), [("hostpci0", "01:00", "PCI"), ("virtiofs0", "share", "virtiofs")])
def test_some_devices_forbid_hibernating(sim, vm, key, value, text):
    sim.edit_config(100, **{key: value})
    with pytest.raises(ApiError, match=text):
        switch(sim, "suspend", todisk=1)


def test_a_failed_hibernation_leaves_its_lock(sim, client, vm):
    sim.fail_task("qmsuspend", "savevm not active")
    assert client.outcome("POST", f"{vm}/status/suspend", todisk=1) == "savevm not active"
    assert (sim.config(100)["lock"], len(sim.volumes(100)), sim.guest(100).running) == ("suspending", 1, True)


def test_an_io_error_returns_until_the_storage_is_repaired(sim, vm):
    sim.io_error(100)
    assert switch(sim, "resume") == "io-error"
    with pytest.raises(ApiError, match="got timeout"):
        switch(sim, "shutdown", timeout=0)
    sim.repair_storage(100)
    assert switch(sim, "resume") == "running"


def test_a_sleeping_guest_is_woken_by_resume(sim, client, vm):
    sim.guest_sleep(100)
    sim.refresh_listing()
    assert client.listed(100)["status"] == "suspended"
    assert client.outcome("POST", f"{vm}/status/shutdown") == "500 VM is paused - cannot shutdown"
    assert switch(sim, "resume") == "running"


@pytest.mark.parametrize("started", [False, True])
def test_a_stopped_vm_under_backup_stops_again_unless_started(sim, client, started):
    vm = make_vm(sim)
    sim.begin_backup(100)
    current = client.data("GET", f"{vm}/status/current")
    assert (current["status"], current["qmpstatus"], current["lock"]) == ("running", "prelaunch", "backup")
    assert client.outcome("POST", f"{vm}/status/stop") == "VM is locked (backup)"
    if started:
        assert switch(sim, "start") == "running"
    sim.end_backup(100)
    assert (sim.guest(100).running, sim.guest(100).starts) == (started, int(started))


def test_a_restart_migration_applies_pending_changes_twice(sim):
    ct = make_ct(sim, start=1, mp0="local-lvm:1,mp=/data")
    sim.call("root", "PUT", f"{ct}/config", mp0="local-lvm:2,mp=/data")
    sim.call("root", "POST", f"{ct}/migrate", target="pve2", restart=1)
    assert (sim.pending(200), sim.guest(200).running, sim.volume(200, "mp0").size) == ({}, True, 2 * 1024**3)
    assert [volume.size for volume in sim.volumes(200) if volume.node == "pve1"] == [2 * 1024**3]


def test_the_seed_decides_how_a_container_clone_numbers_its_volumes(sim):
    roots = set()
    for seed in range(8):
        sim.reset(seed=seed)
        sim.call("root", "POST", f"{make_ct(sim, mp0='local-lvm:2,mp=/data')}/clone", newid=201)
        roots.add(sim.volume(201, "rootfs").leaf)
    assert roots == {"vm-201-disk-0", "vm-201-disk-1"}


def test_maxdisk_is_a_label_except_in_a_running_container(sim):
    vm, ct = make_vm(sim, scsi1="local-lvm:2", boot="order=scsi1;scsi0"), make_ct(sim, rootfs="local-lvm:3")
    sim.edit_config(200, rootfs="local-lvm:vm-200-disk-0")

    def gib(path):
        return sim.call("auditor", "GET", f"{path}/status/current")["maxdisk"] / 1024**3

    assert (gib(vm), gib(ct)) == (2, 4)
    switch(sim, "start", 200)
    assert 2.7 < gib(ct) < 3


def test_a_missing_guest_s_power_calls_fail_in_different_places(client):
    assert client.outcome("POST", "/nodes/pve1/lxc/200/status/shutdown") == "500 CT 200 not running"
    assert client.outcome("POST", "/nodes/pve1/qemu/100/status/shutdown").startswith("unable to find configuration")
    assert client.outcome("POST", "/nodes/pve1/qemu/100/status/start").startswith("Configuration file")
