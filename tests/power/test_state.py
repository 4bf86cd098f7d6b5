"""Power, addresses, HA and destroying."""

import pytest

from tests.support.guests import add_ct, add_vm
from tests.support.modules import changes
from tests.support.outcomes import converges, is_settled, refusal, sent

BOTH = pytest.mark.parametrize("add", [add_vm, add_ct])


@BOTH
def test_present_leaves_power_alone_and_the_others_set_it(run, sim, add):
    vmid = add(sim)
    assert is_settled(run, "guest_state", vmid=vmid)
    assert converges(run, "guest_state", vmid=vmid, state="started")["sent"] == [("start", {})]
    assert is_settled(run, "guest_state", vmid=vmid)
    assert converges(run, "guest_state", vmid=vmid, state="stopped")["sent"] == [("shutdown", {"timeout": "20"})]
    assert (sim.guest(vmid).running, sim.guest(vmid).starts) == (False, 1)


@BOTH
def test_a_guest_that_ignores_the_shutdown_is_stopped_only_by_force(run, sim, add):
    sim.set(time_scale=0.01)
    vmid = add(sim, running=True)
    sim.ignore_shutdown(vmid)
    assert "force_stop: true" in run.error("guest_state", vmid=vmid, state="stopped", shutdown_timeout=5)
    assert sim.guest(vmid).running
    result = converges(run, "guest_state", vmid=vmid, state="stopped", shutdown_timeout=5, force_stop=True)
    assert (result["sent"], sim.guest(vmid).running) == ([("shutdown", {"timeout": "5", "forceStop": "1"})], False)


@pytest.mark.parametrize(("add", "config"), [(add_vm, {"agent": 1}), (add_ct, {})])
def test_addresses_are_waited_for(run, sim, add, config):
    sim.set(agent_seconds=0.2, time_scale=0.01)
    vmid = add(sim, **config)
    result = converges(run, "guest_state", vmid=vmid, state="started", wait_for_ip=True)
    assert result["addresses"] == ["198.51.100.50"]
    kind = "vm" if add is add_vm else "ct"
    assert run("guest", type=kind, vmid=vmid, state="started", wait_for_ip=True)["addresses"] == ["198.51.100.50"]


def test_waiting_for_an_address_that_cannot_come_is_refused(run, sim):
    add_vm(sim)
    assert "agent: true" in refusal(run, "guest_state", vmid=101, state="started", wait_for_ip=True)
    assert "state: started" in refusal(run, "guest_state", vmid=101, wait_for_ip=True)


def test_an_address_that_never_comes_ends_the_wait(run, sim):
    sim.set(agent_seconds=1000, time_scale=0.01)
    add_vm(sim, agent=1, running=True)
    assert "reported no address in 1 s" in run.error("guest_state", vmid=101, wait_for_ip=True, wait_timeout=1)
    assert sim.writes == []


@BOTH
def test_absent_shows_each_volume_and_leaves_none(run, sim, add):
    vmid = add(sim, running=True)
    volume = sim.volumes(vmid)[0].volid
    result = converges(run, "guest_state", vmid=vmid, state="absent")
    assert [after for before, after in changes(result).values() if volume in before] == ["(destroyed)"]
    assert (sim.guests(), sim.volumes(vmid)) == ({}, [])


@BOTH
def test_protection_and_ha_are_checked_before_anything_stops(run, sim, add):
    vmid = add(sim, running=True, protection=1)
    assert "is protected" in refusal(run, "guest_state", vmid=vmid, state="absent", purge=True)
    sim.edit_config(vmid, protection=None)
    sim.set_ha(vmid, "started")
    assert "purge: true" in refusal(run, "guest_state", vmid=vmid, state="absent")
    assert sim.guest(vmid).running


def test_absent_runs_alone(run, sim):
    add_vm(sim, protection=1)
    assert "is protected" in refusal(run, "guest", vmid=101, state="absent", config={"protection": False})


@BOTH
def test_an_ha_guest_is_polled_until_it_is_really_there(run, sim, add):
    vmid = add(sim)
    sim.set_ha(vmid, "stopped")
    sid = sim.guest(vmid).sid
    run("guest_state", vmid=vmid, state="started")
    assert sim.guest(vmid).running
    run("guest_state", vmid=vmid, state="absent", purge=True)
    assert [call for call, _ in sent(sim)] == ["start", "config", sid, "shutdown", str(vmid)]
    assert sim.guests() == {}


@BOTH
def test_a_template_is_made_once_and_destroyed_only_on_request(run, sim, add):
    vmid = add(sim, running=True)
    converges(run, "guest_state", vmid=vmid, state="template")
    assert sim.config(vmid)["template"] == 1
    assert "cannot be started" in refusal(run, "guest_state", vmid=vmid, state="started")
    assert "allow_template: true" in refusal(run, "guest_state", vmid=vmid, state="absent")
    converges(run, "guest_state", vmid=vmid, state="absent", allow_template=True)
    assert sim.guests() == {}


def test_a_choice_may_be_typed_in_any_case(run, sim):
    add_ct(sim)
    converges(run, "guest_state", vmid=201, state=" Started ")
    assert is_settled(run, "guest_plan", vmid=201, type="CT", state="STARTED")
