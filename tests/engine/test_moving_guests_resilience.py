"""Someone else, or HA, migrates or destroys the guest before each of a run's requests in turn."""

import pytest

from tests.support.disturbances import end_state, migrate, names
from tests.support.guests import add_ct, add_vm


def running_vm(sim):
    add_vm(sim, running=True, scsi0="shared:8", scsi1="shared:1", ide2="shared:cloudinit", cipassword="old", agent=1)
    return {
        "name": "web",
        "disks": {"scsi0": {"size": "10G"}, "scsi1": {"state": "absent"}},
        "config": {"cores": 2},
        "cipassword": "$6$salt$" + "x" * 86,
        "state": "started",
        "restart": "if_pending",
        "wait_for_ip": True,
    }


def stopped_container(sim):
    add_ct(sim, 101, rootfs="shared:4")
    return {
        "type": "ct",
        "vmid": 101,
        "node": "pve1",
        "disks": {"rootfs": {"size": "5G"}},
        "config": {"cores": 2},
        "state": "started",
        "wait_for_ip": True,
    }


def clone_of_it(sim):
    add_vm(sim, template=True, scsi0="shared:8")
    return {"name": "copy", "node": "pve1", "clone": {"source": "web"}, "config": {"cores": 2}}


def destroy(sim):
    if 101 not in sim.guests():  # the run was first
        return
    if sim.guest(101).running:
        sim.call("root", "POST", f"{sim.path(101)}/status/stop")
    sim.call("root", "DELETE", sim.path(101))


def disturbed_runs(sim, scenario, attempt, event):
    """Yields the result of one run for each request that `event` can come before."""
    assert not attempt(scenario(sim)).get("failed")
    for nth in range(1, len(sim.requests) + 1):
        sim.reset()
        declaration = scenario(sim)
        rule = sim.intercept(nth=nth, before=lambda request: event(sim))
        result = attempt(declaration)
        assert rule.hits == 1
        yield result


@pytest.mark.parametrize("scenario", [running_vm, stopped_container, clone_of_it])
def test_a_run_follows_a_guest_to_its_new_node(sim, run, scenario):
    undisturbed = run("guest", **scenario(sim))
    migrate(sim)
    expected = end_state(sim)
    sim.reset()
    for result in disturbed_runs(sim, scenario, lambda declaration: run.attempt("guest", **declaration), migrate):
        assert (result.get("msg"), end_state(sim)) == (None, expected)
        assert (result["diff"], result.get("addresses")) == (undisturbed["diff"], undisturbed.get("addresses"))


@pytest.mark.parametrize("scenario", [running_vm, stopped_container, clone_of_it])
def test_check_mode_follows_it_too(sim, run, scenario):
    diff = run("guest", check=True, **scenario(sim))["diff"]
    sim.reset()
    for result in disturbed_runs(sim, scenario, lambda declaration: run.attempt("guest", True, **declaration), migrate):
        assert (result.get("msg"), result.get("diff"), sim.writes) == (None, diff, [])
        assert [warning for warning in result.get("warnings", ()) if "is on pve2, not on pve1" not in warning] == []


def test_guest_info_follows_it_too(sim, run):
    for result in disturbed_runs(sim, running_vm, lambda _: run.attempt("guest_info", name="web"), migrate):
        assert [(guest["vmid"], guest["state"]) for guest in result["guests"]] == [(101, "started")]


def test_a_guest_that_someone_else_destroys_is_absent_all_the_same(sim, run):
    for result in disturbed_runs(sim, running_vm, lambda _: run.attempt("guest", name="web", state="absent"), destroy):
        assert (result.get("msg"), sim.guests()) == (None, {})


@pytest.mark.parametrize("scenario", [running_vm, stopped_container])
def test_a_guest_that_is_destroyed_during_an_update_fails_the_task_at_once(sim, run, clock, scenario):
    for result in disturbed_runs(sim, scenario, lambda declaration: run.attempt("guest", **declaration), destroy):
        assert "does not exist" in result["msg"] or "someone has destroyed the guest" in result["msg"]
        assert (sim.guests(), sim.volumes()) == ({}, [])
        assert len(clock.pauses) < 3
        clock.pauses.clear()


def test_a_clone_whose_reply_is_lost_is_not_sent_to_the_source_on_its_new_node(sim, run):
    declaration = clone_of_it(sim)
    sim.intercept("POST", "*/clone", drop="before", before=lambda request: migrate(sim))
    assert "may still be carried out. Run again" in run.attempt("guest", **declaration)["msg"]
    assert {write.path for write in sim.writes} == {"/nodes/pve1/qemu/101/clone"}
    run("guest", **declaration)
    assert list(names(sim).values()) == ["copy"]
