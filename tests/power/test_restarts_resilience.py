"""A restart that is interrupted, or whose start fails, does not leave the guest stopped for good."""

import json
import time

import pytest

from tests.support.guests import add_ct, add_vm, edit
from tests.support.modules import changes
from tests.support.outcomes import converges, is_settled
from tests.support.rebuilds import cloned_vm

KINDS = {"vm": (add_vm, {"cores": 2}, "qmstart"), "ct": (add_ct, {"tty": 4}, "vzstart")}
both_kinds = pytest.mark.parametrize("kind", KINDS)


def restart(sim, kind, **config):
    add, settings, _ = KINDS[kind]
    add(sim, 101, running=True, **config)
    return {"type": kind, "vmid": 101, "config": settings, "restart": "if_pending"}


def interrupt(sim, run, clock, declaration, before="*/status/start", module="guest"):
    sim.intercept("POST", before, before=lambda request: sim.intercept(times=None, drop="before"), drop="before")
    with clock.hurried():
        result = run.attempt(module, **declaration, wait_timeout=1)
    sim.heal()
    assert result["failed"]
    return result


def by_hand(sim, *calls):
    for call in calls:
        sim.call("root", "POST", f"{sim.path(101)}/status/{call}")
        sim.settle()


@both_kinds
@pytest.mark.parametrize("who", ["admin", "operator"])
def test_the_next_run_starts_it_without_a_declared_state(sim, run, clock, kind, who):
    declaration = {**restart(sim, kind), "who": who}
    assert changes(interrupt(sim, run, clock, declaration))["power"] == ("running", "stopped")
    assert not sim.guest(101).running

    assert changes(converges(run, "guest", **declaration)) == {"power": ("stopped", "running")}
    assert sim.guest(101).running
    assert "description" not in sim.config(101)


def test_a_declared_stop_ends_the_restart(sim, run, clock):
    declaration = restart(sim, "vm")
    interrupt(sim, run, clock, declaration)
    run("guest", **declaration, state="stopped")
    assert is_settled(run, "guest", **declaration)
    assert not sim.guest(101).running


@both_kinds
def test_a_guest_that_has_run_again_and_was_stopped_on_purpose_stays_down(sim, run, clock, kind):
    declaration = restart(sim, kind)
    interrupt(sim, run, clock, declaration)
    by_hand(sim, "start", "shutdown")
    assert run("guest", **declaration)["changes"] == []
    assert not sim.guest(101).running
    assert "description" not in sim.config(101)


def test_a_guest_that_we_never_got_to_stop_is_not_ours_to_start(sim, run, clock):
    declaration = restart(sim, "vm")
    interrupt(sim, run, clock, declaration, before="*/status/shutdown")
    by_hand(sim, "shutdown")
    run("guest", **declaration)
    assert not sim.guest(101).running


def test_a_copy_of_the_guest_is_not_started(sim, run, clock):
    interrupt(sim, run, clock, restart(sim, "vm"))
    sim.call("root", "POST", f"{sim.path(101)}/clone", newid=102)
    run("guest", vmid=102)
    assert not sim.guest(102).running


def test_a_login_that_may_only_switch_the_power_still_restarts(sim, run):
    add_vm(sim, running=True)
    sim.add_token("switch", {"/": ["VM.Audit", "VM.PowerMgmt"]})
    run("guest_state", vmid=101, restart="always", who="switch")
    assert sim.guest(101).starts == 2


@both_kinds
def test_after_a_failed_start_the_guest_runs_with_its_former_settings(sim, run, kind):
    declaration = restart(sim, kind)
    before = sim.config(101)
    sim.fail_task(KINDS[kind][2], "no room")
    message = run.error("guest", **declaration)
    assert "no room" in message
    assert "and the guest runs again" in message
    assert sim.guest(101).running
    assert sim.config(101) == before


def test_media_and_options_go_back_and_volumes_and_the_edits_of_others_stay(sim, run):
    declaration = restart(sim, "vm")
    edit(sim, 101, memory=1024)
    disks = {"scsi0": {"size": 9, "cache": "writeback"}, "scsi1": {"storage": "local-lvm", "size": 1}}
    sim.fail_task("qmstart", "no room")
    run.error("guest", **declaration, disks={**disks, "ide2": {"iso": "local:iso/install.iso"}})
    config = sim.config(101)
    assert sim.guest(101).running
    assert config["scsi0"] == "local-lvm:vm-101-disk-0,size=9G"
    assert "scsi1" in config
    assert "ide2" not in config
    assert list(sim.pending(101)) == ["memory"]


def test_a_guest_that_does_not_start_at_all_is_reported_stopped_and_tried_again(sim, run):
    declaration = restart(sim, "vm")
    sim.fail_task("qmstart", "no room", times=2)
    result = run.attempt("guest", **declaration)
    assert "could not be brought up again" in result["msg"]
    assert changes(result)["power"] == ("running", "stopped")
    run("guest", **declaration)
    assert sim.guest(101).running


def test_a_container_that_its_migration_left_stopped_is_started_by_the_next_run(sim, run, clock):
    add_ct(sim, 101, running=True, rootfs="shared:1")
    declaration = {"vmid": 101, "node": "pve2", "restart": "if_pending"}

    def cannot_start(request):
        sim.add_vnet("vmbr0")
        sim.edit_config(101, net0=f"{sim.config(101)['net0']},tag=5")

    sim.intercept("POST", "*/migrate", before=cannot_start)
    result = run.attempt("guest_placement", **declaration)
    assert changes(result) == {"power": ("running", "stopped"), "node": ("pve1", "pve2")}
    sim.add_vnet("vmbr0", vlan_aware=True)
    run("guest_placement", **declaration)
    assert sim.guest(101).running


def test_a_guest_that_the_safeguard_has_rolled_back_is_started_by_the_next_run(sim, run, clock):
    declaration = {**restart(sim, "vm"), "restart": "never", "safeguard": "rollback"}
    sim.intercept("POST", "*/config", status=500, reason="no room")
    interrupt(sim, run, clock, {**declaration, "disks": {"scsi0": {"size": 9}}, "config": {"onboot": True}})
    assert not sim.guest(101).running
    run("guest", vmid=101)
    assert sim.guest(101).running


@pytest.mark.parametrize(("minutes", "is_started"), [("UU--", True), ("U-U-", False)])
def test_a_login_that_sees_only_its_own_tasks_goes_by_the_statistics(sim, run, clock, minutes, is_started):
    declaration = {**restart(sim, "vm"), "who": "operator"}
    interrupt(sim, run, clock, declaration)
    now = int(time.time())
    rows = [{"time": now + 60 * n, "maxmem": 1, **({"mem": 1} if up == "U" else {})} for n, up in enumerate(minutes)]
    sim.intercept("GET", "*/rrddata", times=None, status=200, body=json.dumps({"data": rows}))
    run("guest", **declaration)
    assert sim.guest(101).running is is_started


def test_after_a_rebuilds_failed_start_the_vm_runs_with_its_former_settings(sim, run):
    declaration = {**cloned_vm(sim), "config": {"cores": 2}}
    sim.fail_task("qmstart", "no room")
    assert "put back cores" in run.error("guest", **declaration)
    assert sim.guest(101).running
    assert "cores" not in sim.config(101)
    run("guest", **declaration, restart="if_pending")
    assert sim.config(101)["description"] == "Notes\n\n[steady.proxmox build: new]"


def test_an_interrupted_rebuild_does_not_start_a_vm_that_was_stopped_on_purpose(sim, run, clock):
    declaration = cloned_vm(sim)
    interrupt(sim, run, clock, declaration)
    by_hand(sim, "start", "shutdown")
    run("guest", **declaration)
    assert not sim.guest(101).running
