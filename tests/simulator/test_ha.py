"""The HA manager, as far as no recording shows it."""

from __future__ import annotations

import math

import pytest

from tests.pvesim import ApiError, Simulator
from tests.pvesim.ha_manager import Service

from .support import make_ct, make_vm

RESOURCES = "/cluster/ha/resources"


@pytest.fixture(autouse=True)
def quick(sim):
    sim.set(ha_seconds=0.002, time_scale=0.0001)


def running_vms(sim, *vmids, **settings):
    for vmid in vmids:
        make_vm(sim, vmid, scsi0="shared:1,format=qcow2", start=1)
        sim.set_ha(vmid, **settings)


def ask(sim, vmid, tail, **params):
    sim.call("operator", "POST", f"{sim.path(vmid)}/{tail}", **params)
    sim.settle()


def test_a_shutdown_kills_a_vm_and_leaves_a_container_in_error(sim):
    running_vms(sim, 100)
    make_ct(sim, start=1)
    sim.set_ha(200)
    for vmid in (100, 200):
        sim.ignore_shutdown(vmid)
        ask(sim, vmid, "status/shutdown", forceStop=int(vmid == 200))
    assert [(sim.guest(vmid).running, sim.ha_status(vmid)) for vmid in (100, 200)] == [
        (False, "stopped"),
        (True, "error"),
    ]
    with pytest.raises(ApiError, match="must be disabled and fixed first"):
        sim.call("root", "PUT", f"{RESOURCES}/ct:200", state="started")
    with pytest.raises(ApiError, match="exit code 255"):
        ask(sim, 200, "status/stop")
    sim.ignore_shutdown(200, False)
    sim.call("root", "PUT", f"{RESOURCES}/ct:200", state="disabled")
    sim.settle()
    assert (sim.guest(200).running, sim.ha_status(200)) == (False, "stopped")


def test_a_start_before_the_manager_has_taken_the_stop_is_lost(sim):
    running_vms(sim, 100)
    sim.set(ha_seconds=math.inf)
    for action in ("stop", "start"):
        sim.call("operator", "POST", f"{sim.path(100)}/status/{action}")
    sim.set(ha_seconds=0)
    sim.settle()
    assert (sim.guest(100).running, sim.ha(100)) == (False, {"state": "stopped"})


def test_failed_starts_are_repeated_then_tried_elsewhere_then_given_up(sim):
    running_vms(sim, 100)
    sim.fail_task("qmstart", "no memory", times=None)
    sim.guest_poweroff(100)
    sim.settle()
    assert [task.node for task in sim.tasks() if task.failed] == ["pve1", "pve1", "pve2", "pve2"]
    assert sim.ha_status(100) == "error"


def test_ha_starts_what_a_rollback_stopped(sim):
    running_vms(sim, 100)
    ask(sim, 100, "snapshot", snapname="old")
    ask(sim, 100, "snapshot/old/rollback")
    assert (sim.guest(100).running, sim.guest(100).starts) == (True, 2)


@pytest.mark.parametrize(("failback", "strict", "node"), [(1, 0, "pve1"), (0, 0, "pve2"), (0, 1, "pve1")])
@pytest.mark.parametrize("release", ["9.2", "8.4"])
def test_a_guest_is_moved_back_to_its_preferred_node(release, failback, strict, node):
    sim = Simulator(release, task_seconds=0, ha_seconds=0.002)
    if release == "9.2":
        running_vms(sim, 100, failback=failback)
        sim.add_ha_rule("left", 100, nodes="pve1", strict=strict)
    else:
        sim.add_ha_group("left", "pve1", restricted=strict, nofailback=1 - failback)
        running_vms(sim, 100, group="left")
    ask(sim, 100, "migrate", target="pve2", online=1)
    assert (sim.guest(100).node, sim.guest(100).starts) == (node, 1)
    assert len([task for task in sim.tasks() if task.type == "qmigrate"]) == (2 if node == "pve1" else 1)


def test_positive_partners_come_along_and_a_negative_one_blocks(sim):
    running_vms(sim, 100, 101, 102)
    sim.add_ha_rule("together", 100, 101, affinity="positive")
    ask(sim, 100, "migrate", target="pve2", online=1)
    sim.add_ha_rule("apart", 100, 102, affinity="negative")
    with pytest.raises(ApiError, match="exit code 255"):
        ask(sim, 102, "migrate", target="pve2", online=1)
    assert "in negative affinity" in sim.tasks()[-1].log[-2]
    sim.settle()
    assert [guest.node for guest in sim.guests().values()] == ["pve2", "pve2", "pve1"]


def test_partners_move_once_although_the_job_of_one_lags(sim, monkeypatch):
    running_vms(sim, 100, 101)
    sim.add_ha_rule("together", 100, 101, affinity="positive")
    sim.settle()
    pause = Service._pause

    def lagging(service):
        if service.guest.vmid == 101 and service.resource.command:
            sim.cluster.scheduler.pause(lambda: 0.1)
        return pause(service)

    monkeypatch.setattr(Service, "_pause", lagging)
    ask(sim, 100, "migrate", target="pve2", online=1)
    assert [task.type for task in sim.tasks()].count("qmigrate") == 2
    assert [guest.node for guest in sim.guests().values()] == ["pve2", "pve2"]


def test_ha_drops_the_target_storage_and_restarts_a_container(sim):
    make_ct(sim, start=1)
    sim.set_ha(200)
    ask(sim, 200, "migrate", target="pve2", restart=1, **{"target-storage": "local"})
    assert (sim.guest(200).node, sim.guest(200).starts, sim.volume(200, "rootfs").storage) == ("pve2", 2, "local-lvm")


def test_fencing_recovers_all_but_disabled_resources(sim):
    running_vms(sim, 100, 101)
    sim.set_ha(101, "disabled")
    sim.set_offline("pve1")
    sim.fence("pve1")
    sim.settle()
    assert [(guest.node, guest.running) for guest in sim.guests().values()] == [("pve2", True), ("pve1", False)]


def test_8_has_groups_and_no_rules():
    sim = Simulator("8.4", task_seconds=0)
    sim.add_ha_group("left", "pve1:2,pve2")
    running_vms(sim, 100, group="left")
    with pytest.raises(ApiError, match="not implemented"):
        sim.call("root", "GET", "/cluster/ha/rules")
    with pytest.raises(ApiError, match="used by service 'vm:100'"):
        sim.call("root", "DELETE", "/cluster/ha/groups/left")
