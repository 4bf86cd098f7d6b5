from itertools import accumulate

import pytest

from tests.docs.pages import command
from tests.support.guests import add_vm
from tests.support.plays import SHOW, imported
from tests.support.rebuilds import OLD_LABEL

VMIDS = (101, 102, 103)
ROLLING = [*command("docs/change/restarts.md", "if_pending -e guest_serial")["args"], "-e", "guest_wait_timeout=2"]


def fleet(sim, **config):
    sim.set(task_seconds=0)  # the short wait_timeout is for the address alone
    for vmid in VMIDS:
        add_vm(sim, vmid, f"web{vmid}", running=True, **config)
    return {f"web{vmid}": {"guest_config": {"cores": 2}} for vmid in VMIDS}


def starts(sim):
    return [sim.guest(vmid).starts for vmid in VMIDS]


@pytest.mark.parametrize("survey", [[], ["-e", "guest_wait_for_ip="]], ids=["unasked", "left blank"])
def test_each_guest_has_an_address_before_the_next_goes_down(ansible, server, survey):
    hosts = fleet(server, agent=1)
    ansible.apply(hosts, args=[*ROLLING, *survey, "--limit", "web101,web102"])
    steps = [request.path.split("/qemu/")[-1] for request in server.requests if request.status == 200]
    between = steps[steps.index("101/status/start") : steps.index("102/status/shutdown")]
    assert "101/agent/network-get-interfaces" in between
    assert (starts(server), server.pending(101), server.pending(102)) == ([2, 2, 1], {}, {})


def test_a_guest_that_does_not_come_back_stops_this_run_and_the_next(ansible, server):
    hosts = fleet(server, agent=1)
    server.set_addresses(101)
    # In a batch of two, Ansible by itself would go on as long as one host is left.
    for _ in range(2):
        run = ansible.apply(hosts, args=[*ROLLING, "-e", "guest_serial=2"], ok=False)
        assert "reported no address" in run.errors["web101"]
        assert starts(server) == [2, 2, 1]
    assert [write for write in server.writes if "/103/" in write.path] == []


def test_a_vm_without_an_agent_is_restarted_only_when_told_not_to_wait(ansible, server):
    hosts = fleet(server)
    assert "guest agent" in ansible.apply(hosts, args=ROLLING, ok=False).errors["web101"]
    assert server.writes == []
    hosts["web101"]["guest_wait_for_ip"] = False
    ansible.apply({"web101": hosts["web101"], "web102": {}}, args=ROLLING)
    assert starts(server) == [2, 1, 1]


def test_without_serial_a_failure_stops_no_other_host(ansible, server):
    hosts = fleet(server)
    hosts["web101"] = hosts["web102"] = {"guest_config": {"corse": 2}}
    run = ansible.apply(hosts, args=["-e", '{"guest_serial": " "}'], ok=False)
    assert sorted(run.errors) == ["web101", "web102"]
    assert "is empty" not in run.output
    assert server.pending(103) == {"cores": 2}


@pytest.mark.parametrize(
    ("variables", "args", "message"),
    [({"guest_serial": 1}, [], "differs between hosts"), ({}, ["-e", "guest_serial=two"], "must be a number")],
)
def test_a_serial_that_forms_no_batches_restarts_nothing(ansible, server, variables, args, message):
    hosts = {name: {**own, "guest_restart": "if_pending"} for name, own in fleet(server).items()}
    hosts["web102"].update(variables)
    run = ansible.apply(hosts, args=args, ok=False)
    assert message in run.errors["web101"]
    assert sorted(run.errors) == sorted(hosts)
    assert server.requests == []


def test_under_the_strategy_free_a_failure_stops_the_next_batch(ansible, server):
    hosts = fleet(server, agent=1)
    server.fail_task("qmstart", "no boot", vmid=101, times=None)
    run = ansible.apply(hosts, args=[*ROLLING, "-e", "guest_serial=2"], env={"ANSIBLE_STRATEGY": "free"}, ok=False)
    assert sorted(run.errors) == ["web101", "web103"]
    assert [write for write in server.writes if "/103/" in write.path] == []


def test_any_errors_fatal_hides_no_host_and_fails_no_other_for_it(ansible, server):
    hosts = fleet(server, agent=1)
    server.fail_task("qmstart", "no boot", vmid=101, times=None)
    run = ansible.apply(hosts, args=[*ROLLING, "-e", "guest_serial=2"], env={"ANSIBLE_ANY_ERRORS_FATAL": "1"}, ok=False)
    assert sorted(run.errors) == ["web101", "web103"]
    assert "Applied: 0 created, 1 changed, 0 destroyed, 2 failed." in run.output


def test_if_the_first_guest_fails_before_its_restart_the_next_goes_alone(ansible, server):
    hosts = fleet(server)
    server.intercept("POST", "*/101/config", status=500, reason="no space left")
    server.slow_task("qmshutdown", 0.3)
    server.fail_task("qmstart", "no boot", times=None)
    run = ansible.apply(hosts, args=["-e", "guest_restart=if_pending"], ok=False)
    assert sorted(run.errors) == sorted(hosts)
    assert sum(server.guest(vmid).running for vmid in VMIDS) == 2


def test_a_restart_that_ansible_times_out_stops_the_others_and_lists_what_was_done(ansible, server):
    hosts = {**fleet(server), "gone": {"guest_state": "absent"}}
    server.slow_task("qmshutdown", 600)
    show = {**SHOW, "tasks": [{"name": "Show", "debug": {"msg": "{{ hostvars.web101.guest_result }}"}}]}
    plays = [imported("apply", guest_restart="if_pending"), show]
    run = ansible.play(plays, hosts, env={"ANSIBLE_TASK_TIMEOUT": "4"}, ok=False)
    assert "task_timeout" in run.errors["web101"]
    assert "not tried, as web101 failed" in run.errors["web102"]
    assert {write.path.split("/")[4] for write in server.writes} == {"101"}
    assert run.result("Show")["msg"]["changed"] is True
    assert "cores" in [change["key"] for change in run.result("Show")["msg"]["changes"]]


def test_no_more_guests_are_down_than_there_are_forks(ansible, server):
    add_vm(server, 9000, "tpl", template=True)
    for vmid in range(101, 106):
        add_vm(server, vmid, f"web{vmid}", running=True, description=OLD_LABEL)
    rebuilt = {"guest_clone": {"source": "tpl"}, "guest_build": "new", "guest_rebuild": "if_outdated"}
    ansible.apply({f"web{vmid}": rebuilt for vmid in range(101, 106)}, args=["--forks", "2"])
    power = [{"shutdown": 1, "start": -1}.get(write.path.rpartition("/")[2], 0) for write in server.writes]
    assert power.count(1) == 5
    assert max(accumulate(power)) <= 2


@pytest.mark.parametrize(("state", "restarted"), [("left stopped", 0), ("no address", 0), ("healthy", 2)])
def test_a_guest_in_doubt_stops_the_run_even_if_an_earlier_play_has_dropped_its_host(ansible, server, state, restarted):
    hosts = fleet(server, agent=1)
    if state == "left stopped":
        server.fail_task("qmstart", "no boot", times=None)
        ansible.apply(hosts, args=ROLLING, ok=False)
        server.heal()
    elif state == "no address":
        server.set_addresses(101)
    first = {**SHOW, "tasks": [{"fail": {}, "when": "inventory_hostname == 'web101'"}]}
    run = ansible.play([first, imported("apply")], hosts, args=ROLLING, ok=False)
    assert starts(server)[1:].count(2) == restarted
    assert ("not tried, as web101 failed" in run.errors.get("web102", "")) == (not restarted)


def test_a_dropped_host_that_the_import_skips_does_not_stop_the_run(ansible, server):
    hosts = fleet(server, agent=1)
    server.set_addresses(101)
    first = {**SHOW, "tasks": [{"fail": {}, "when": "inventory_hostname == 'web101'"}]}
    others = {**imported("apply"), "when": "inventory_hostname != 'web101'"}
    run = ansible.play([first, others], hosts, args=ROLLING, ok=False)
    assert list(run.errors) == ["web101"]
    assert starts(server) == [1, 2, 2]
