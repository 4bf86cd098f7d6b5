"""The states between running and stopped, and what a stop or restart applies."""

import pytest

from tests.support.guests import add_ct, add_vm, edit
from tests.support.modules import changes
from tests.support.outcomes import converges, is_settled, refusal


def put_into(sim, state, **config):
    add_vm(sim, running=state != "stopped", **config)
    if state in ("paused", "hibernated"):
        sim.call("root", "POST", f"{sim.path(101)}/status/suspend", todisk=int(state == "hibernated"))
    sim.settle()


def power(sim):
    status = sim.call("root", "GET", f"{sim.path(101)}/status/current")
    return "hibernated" if status.get("lock") == "suspended" else status["qmpstatus"]


def calls(result):
    return [call for call, _ in result["sent"]]


@pytest.mark.parametrize("module", ["guest", "guest_state"])
@pytest.mark.parametrize(
    ("found", "wanted", "expected"),
    [
        ("paused", "started", ["resume"]),
        ("hibernated", "started", ["start"]),
        ("running", "paused", ["suspend"]),
        ("stopped", "paused", ["start", "suspend"]),
        ("hibernated", "paused", ["start", "suspend"]),
        ("running", "hibernated", ["suspend"]),
        ("paused", "hibernated", ["suspend"]),
        ("stopped", "hibernated", ["start", "suspend"]),
        ("hibernated", "stopped", ["start", "shutdown"]),
    ],
)
def test_each_state_leads_to_each(run, sim, module, found, wanted, expected):
    put_into(sim, found)
    result = converges(run, module, vmid=101, state=wanted)
    reached = "running" if wanted == "started" else wanted
    assert (calls(result), power(sim), changes(result)) == (expected, reached, {"power": (found, reached)})
    assert run("guest_info", vmid=101)["guests"][0]["state"] == run("guest_info")["guests"][0]["state"] == wanted


def test_a_hibernated_vm_is_woken_for_its_changes_only_when_it_is_to_run(run, sim):
    put_into(sim, "hibernated")
    assert "is hibernated" in refusal(run, "guest", vmid=101, config={"onboot": True})
    assert calls(converges(run, "guest", vmid=101, config={"onboot": True}, state="started")) == ["start", "config"]
    assert (power(sim), sim.config(101)["onboot"]) == ("running", 1)


def test_a_paused_vm_is_resumed_for_its_restart_and_paused_again(run, sim):
    put_into(sim, "paused")
    result = converges(run, "guest", vmid=101, config={"cores": 2}, state="paused", restart="if_pending")
    assert calls(result) == ["config", "resume", "config", "shutdown", "start", "suspend", "config"]
    assert (power(sim), sim.guest(101).started_with["cores"]) == ("paused", 2)


def test_what_cannot_be_paused_or_hibernated_is_refused(run, sim):
    add_ct(sim, running=True)
    add_vm(sim, running=True)
    assert "only a VM can be paused" in refusal(run, "guest_state", vmid=201, state="paused")
    sim.edit_config(101, hostpci0="0000:01:00.0")
    assert "state of hostpci0" in refusal(run, "guest_state", vmid=101, state="hibernated")
    sim.set_ha(101, "started")
    assert "under HA" in refusal(run, "guest_state", vmid=101, state="hibernated")


def test_a_sleeping_vm_is_woken(run, sim):
    put_into(sim, "running")
    sim.guest_sleep(101)
    assert (calls(converges(run, "guest_state", vmid=101, state="started")), power(sim)) == (["resume"], "running")


def test_a_vm_halted_by_its_storage_does_not_count_as_started(run, sim):
    put_into(sim, "running")
    sim.io_error(101)
    assert run("guest_info")["guests"][0]["power"] == "io-error"
    assert "halted (io-error), so it cannot shut down" in refusal(run, "guest_state", vmid=101, state="stopped")
    assert "Look at its storage" in run.error("guest_state", vmid=101, state="started", wait_timeout=1)
    sim.repair_storage(101)
    assert changes(converges(run, "guest_state", vmid=101, state="started")) == {"power": ("io-error", "running")}
    assert power(sim) == "running"


def test_a_stopped_vm_under_backup_is_stopped(run, sim):
    put_into(sim, "stopped")
    sim.begin_backup(101)
    assert is_settled(run, "guest_state", vmid=101, state="stopped")
    assert run("guest_info")["guests"][0]["state"] == "stopped"
    assert changes(converges(run, "guest_state", vmid=101, state="started")) == {"power": ("stopped", "running")}
    sim.end_backup(101)
    assert power(sim) == "running"


def test_the_stop_of_a_container_shows_the_mount_point_that_it_detaches(run, sim):
    add_ct(sim, running=True, mp0="local-lvm:1,mp=/data")
    edit(sim, 201, delete="mp0")
    result = converges(run, "guest_state", vmid=201, state="stopped")
    assert changes(result) == {"mp0": ("local-lvm:vm-201-disk-1, 1G", "(detached)"), "power": ("running", "stopped")}
    assert (sim.config(201)["unused0"], sim.pending(201)) == ("local-lvm:vm-201-disk-1", {})


@pytest.mark.parametrize(
    "work",
    [
        {"config": {"nameserver": "192.0.2.53", "cores": 2}},
        {"disks": {"mp0": {"ro": True, "size": 2}, "mp1": {"size": 1, "storage": "shared", "mp": "/new"}}},
        {"disks": {"mp0": "detached"}, "config": {"tty": 1}},
    ],
)
def test_a_container_that_migrates_and_needs_a_restart_is_restarted_once(run, sim, work):
    add_ct(sim, running=True, mp0="local-lvm:1,mp=/data")
    data = sim.volume(201, "mp0").content
    result = converges(run, "guest", type="ct", vmid=201, node="pve2", migrate=True, restart="if_pending", **work)
    guest = sim.guest(201)
    assert (guest.node, guest.running, guest.starts, sim.pending(201)) == ("pve2", True, 2, {})
    assert ("shutdown" in calls(result), changes(result)["power"]) == (False, ("running", "restarted"))
    assert data in [volume.content for volume in sim.volumes(201)]
    assert {volume.node for volume in sim.volumes(201) if "shared" not in volume.volid} == {"pve2"}


def test_a_restart_picks_up_a_cloud_init_edit_of_an_earlier_run(run, sim):
    add_vm(sim, running=True, ide2="local-lvm:cloudinit")
    (warning,) = run("guest", vmid=101, config={"ciuser": "ops"})["warnings"]
    assert "ciuser will take effect only after a restart" in warning
    result = run("guest", vmid=101, config={"ciuser": "ops"}, restart="if_pending")
    assert changes(result) == {"power": ("running", "restarted")}
    assert (sim.guest(101).starts, sim.guest(101).started_with["ciuser"]) == (2, "ops")


def test_restart_always_spares_a_guest_that_is_stopped_or_has_just_started(run, sim):
    add_vm(sim)
    assert is_settled(run, "guest", vmid=101, restart="always")
    run("guest", vmid=101, state="started", restart="always")
    assert sim.guest(101).starts == 1


def test_a_time_that_is_no_number_is_refused_also_in_extra_config(run, sim):
    add_vm(sim, running=True)
    declared = {"extra_config": {"startup": {"down": "2m"}}, "config": {"cores": 2}, "restart": "if_pending"}
    assert "startup: down: '2m' is not a whole number" in refusal(run, "guest", vmid=101, **declared)
