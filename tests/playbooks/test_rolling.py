"""A run that restarts guests takes down no more of them once one has not come back."""

import pytest

from tests.support.guests import add_vm
from tests.support.modules import changes
from tests.support.saved_plans import Playbooks

VMIDS = (101, 102, 103, 104)


@pytest.fixture
def playbooks(run):
    return Playbooks(run, None)


@pytest.fixture
def hosts(sim):
    for vmid in VMIDS:
        add_vm(sim, vmid, f"web{vmid}", running=True, agent=1)
    return {f"web{vmid}": {"vmid": vmid, "config": {"cores": 2}, "restart": "if_pending"} for vmid in VMIDS}


def shut_down(sim):
    return [int(write.path.split("/")[4]) for write in sim.writes if write.path.endswith("/shutdown")]


@pytest.mark.parametrize("serial", [1, None])
def test_the_guest_that_was_left_stopped_comes_first_and_stops_the_next_run(sim, playbooks, hosts, serial):
    sim.fail_task("qmstart", "no boot", vmid=103, times=None)
    only = {"web103": hosts["web103"]}
    assert list(playbooks.apply(only, guest_serial=serial)) == ["web103"]
    assert changes(playbooks.results["web103"])["power"] == ("running", "stopped")

    failed = playbooks.apply(hosts, guest_serial=serial)
    assert shut_down(sim) == []
    assert "no boot" in failed["web103"]
    assert ["not tried, as web103 failed" in failed[host] for host in hosts] == [True, True, False, True]

    sim.heal()
    assert playbooks.apply(hosts, guest_serial=serial) == {}
    assert [sim.guest(vmid).running for vmid in VMIDS] == [True] * 4


@pytest.mark.parametrize("serial", [1, None])
@pytest.mark.parametrize("mistake", [{"net0": {"bridge": "vmbr9"}}, {"coers": 2}])
def test_a_guest_that_was_left_stopped_stops_the_next_run_even_if_it_is_refused(sim, playbooks, hosts, serial, mistake):
    sim.fail_task("qmstart", "no boot", vmid=103, times=None)
    playbooks.apply({"web103": hosts["web103"]})
    sim.heal()

    failed = playbooks.apply({**hosts, "web103": {**hosts["web103"], "config": mistake}}, guest_serial=serial)
    assert shut_down(sim) == []
    assert sorted(failed) == list(hosts)
    assert "not tried, as web103 failed" in failed["web101"]


def test_without_serial_one_guest_is_restarted_first_and_its_failure_spares_the_others(sim, playbooks, hosts):
    sim.fail_task("qmstart", "no boot", times=None)
    hosts["web104"] = {"vmid": 104, "config": {"onboot": True}}
    failed = playbooks.apply(hosts)
    assert playbooks.batches == [["web101", "web104"], ["web102", "web103"]]
    assert shut_down(sim) == [101]
    assert list(failed) == ["web101", "web102", "web103"]
    assert sim.config(104)["onboot"] == 1


@pytest.mark.parametrize("serial", [1, None])
def test_no_guest_is_restarted_while_one_still_has_no_address(sim, playbooks, clock, hosts, serial):
    hosts = {name: {**own, "wait_for_ip": True} for name, own in hosts.items()}
    sim.set_addresses(103)
    with clock.hurried():
        assert list(playbooks.apply({"web103": hosts["web103"]}, guest_serial=serial)) == ["web103"]
        failed = playbooks.apply(hosts, guest_serial=serial)
    assert shut_down(sim) == []
    assert "not tried, as web103 failed" in failed["web101"]


@pytest.mark.parametrize("serial", [1, None])
def test_a_guest_without_an_address_comes_first_even_if_it_has_other_work(sim, playbooks, clock, hosts, serial):
    hosts = {name: {**own, "wait_for_ip": True} for name, own in hosts.items()}
    sim.set_addresses(103)
    with clock.hurried():
        playbooks.apply({"web103": hosts["web103"]}, guest_serial=serial)
        hosts["web103"]["config"] = {"cores": 2, "onboot": True}
        failed = playbooks.apply(hosts, guest_serial=serial)
    assert sim.config(103)["onboot"] == 1
    assert shut_down(sim) == []
    assert "not tried, as web103 failed" in failed["web101"]


@pytest.mark.parametrize("serial", [1, None])
def test_only_its_predecessors_come_before_the_guest_that_was_left_stopped(sim, playbooks, hosts, serial):
    sim.fail_task("qmstart", "no boot", vmid=103, times=None)
    playbooks.apply({"web103": hosts["web103"]}, guest_serial=serial)
    hosts["web103"]["after"] = "web104"
    failed = playbooks.apply(hosts, guest_serial=serial)
    assert shut_down(sim) == [104]
    assert "not tried, as web103 failed" in failed["web101"]


def test_a_later_restart_that_fails_spares_those_after_it(sim, playbooks, hosts):
    sim.fail_task("qmstart", "no boot", vmid=102, times=None)
    assert list(playbooks.apply(hosts)) == ["web102", "web103", "web104"]
    assert shut_down(sim) == [101, 102]


def test_a_failure_that_interrupts_nothing_stops_no_other_restart(sim, playbooks, hosts):
    sim.intercept("POST", "*/101/config", status=500, reason="no space left")
    assert list(playbooks.apply(hosts)) == ["web101"]
    assert shut_down(sim) == [102, 103, 104]


@pytest.mark.parametrize(
    ("sim", "privilege"), [("8.4", "VM.Monitor"), ("9.2", "VM.GuestAgent.Audit")], indirect=["sim"]
)
def test_a_login_that_may_not_ask_the_agent_is_refused_before_any_restart(sim, playbooks, hosts, privilege):
    sim.add_token("mute", {"/": ["VM.Audit", "VM.PowerMgmt", "VM.Config.CPU", "VM.Config.Options"]})
    failed = playbooks.apply(hosts, who="mute", guest_serial=1)
    assert f"Grant it {privilege} on /vms/101" in failed["web101"]
    assert sim.writes == []


@pytest.mark.parametrize("serial", [1, None])
def test_a_guest_without_an_address_comes_first_even_if_it_is_restarted_again(sim, playbooks, clock, hosts, serial):
    hosts = {name: {**own, "wait_for_ip": True} for name, own in hosts.items()}
    sim.set_addresses(103)
    with clock.hurried():
        failed = playbooks.apply(hosts, guest_serial=serial)
    assert shut_down(sim) == [103]
    assert "not tried, as web103 failed" in failed["web101"]


@pytest.mark.parametrize("serial", [2, None])
def test_a_guest_that_was_left_stopped_is_started_before_another_in_doubt_is_restarted(sim, playbooks, hosts, serial):
    playbooks.apply({"web101": hosts["web101"]}, guest_post_tasks=["never run.yml"])
    sim.fail_task("qmstart", "no boot", vmid=103, times=None)
    playbooks.apply({"web103": hosts["web103"]})
    hosts["web101"]["config"] = {"cores": 3}
    failed = playbooks.apply(hosts, guest_serial=serial, guest_post_tasks=["never run.yml"])
    assert shut_down(sim) == []
    assert "not tried, as web103 failed" in failed["web101"]
