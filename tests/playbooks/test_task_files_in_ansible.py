"""guest_pre_tasks and guest_post_tasks, around each guest's change."""

import socket

import pytest
import yaml

from tests.docs.pages import command, example
from tests.support.evacuation import IN_STEP
from tests.support.guests import add_vm
from tests.support.ha import add_guest
from tests.support.plays import SHOW, imported, ran

PAGE = "docs/change/restarts.md"
VMIDS = (101, 102, 103)
HOOKS = ["-e", "guest_pre_tasks=drain.yml guest_post_tasks=check.yml guest_restart=if_pending"]
ROLLING = [*HOOKS, "-e", "guest_serial=1"]


@pytest.fixture
def hosts(server, tmp_path):
    check = {"that": ["healthy | default(true) | bool", "guest_result.guest.name == inventory_hostname"]}
    (tmp_path / "drain.yml").write_text(
        yaml.safe_dump([{"name": "Drain", "debug": {"msg": "{{ ansible_connection }}"}}])
    )
    (tmp_path / "check.yml").write_text(yaml.safe_dump([{"name": "Check", "assert": check}]))
    for vmid in VMIDS:
        add_vm(server, vmid, f"web{vmid}", running=True, agent=1, description="Ask Ops")
    return {f"web{vmid}": {"guest_config": {"cores": 2}, "ansible_connection": "ssh"} for vmid in VMIDS}


def steps(run):
    """The user's tasks, and our changes between them."""
    events = (each for each in run.events if each["task"] in ("Drain", "Check") or each["result"].get("changed"))
    return [f"{each['task'].split()[0]} {each['host'][-1]}" for each in events]


def starts(server):
    return [server.guest(vmid).starts for vmid in VMIDS]


def test_they_run_around_each_batch_and_never_in_check_mode(ansible, server, hosts):
    assert {"Drain", "Check"}.isdisjoint(each["task"] for each in ansible.apply(hosts, args=ROLLING, check=True).events)
    run = ansible.apply(hosts, args=[*HOOKS, "-e", "guest_serial=2"])
    assert [step.split()[0] for step in steps(run)[:6]] == ["Drain", "Drain", "Apply", "Apply", "Check", "Check"]
    assert steps(run)[6:] == ["Drain 3", "Apply 3", "Check 3"]
    assert run.result("Drain", "web101")["msg"] == "ssh"
    assert [server.config(vmid)["description"].strip() for vmid in VMIDS] == ["Ask Ops"] * 3

    server.clear_requests()
    assert steps(ansible.apply(hosts, args=ROLLING)) == []
    assert server.writes == []


def test_a_failed_check_stops_the_roll_and_the_next_run_checks_that_guest_first(ansible, server, hosts):
    hosts["web102"]["healthy"] = False
    run = ansible.apply(hosts, args=ROLLING, ok=False)
    assert "The task 'Check' failed" in run.errors["web102"]
    assert "not tried, as web102 failed" in run.errors["web103"]
    assert "Applied: 0 created, 1 changed, 0 destroyed, 2 failed." in run.output

    hosts["web101"]["guest_config"] = {"cores": 3}
    assert steps(ansible.apply(hosts, args=ROLLING, ok=False)) == ["Check 2"]
    assert starts(server) == [2, 2, 1]

    hosts["web102"]["healthy"] = True
    assert steps(ansible.apply(hosts, args=ROLLING))[:2] == ["Check 2", "Drain 1"]
    assert starts(server) == [3, 2, 2]


def make_unreachable(host, folder):
    ssh = folder / "ssh"
    ssh.write_text("#!/bin/sh\necho 'Connection refused' >&2\nexit 255\n")
    ssh.chmod(0o755)
    host["ansible_ssh_executable"] = str(ssh)


def test_a_guest_that_cannot_be_reached_stops_the_roll_and_the_others_fail_by_name(ansible, server, hosts, tmp_path):
    (tmp_path / "check.yml").write_text("- {name: Check, ping: }")
    make_unreachable(hosts["web101"], tmp_path)
    run = ansible.apply(hosts, args=ROLLING, ok=False)
    assert run.recap["web101"]["unreachable"] == 1
    assert sorted(run.errors) == ["web102", "web103"]
    assert starts(server) == [2, 1, 1]


def test_the_run_is_reported_even_if_the_only_guest_with_work_cannot_be_reached(ansible, hosts, tmp_path):
    (tmp_path / "drain.yml").write_text("- {name: Drain, ping: }")
    make_unreachable(hosts["web101"], tmp_path)
    hosts.update(web102={"guest_config": {"cores": 0}}, web103={})
    run = ansible.play([imported("apply"), SHOW], hosts, args=HOOKS, ok=False)
    assert "guest_config.cores" in run.errors["web102"]
    assert "Applied: 0 created, 0 changed, 0 destroyed, 2 failed." in run.output
    assert ran(run) == ["web103"]


def test_no_play_follows_an_evacuation_that_could_not_reach_a_guest(ansible, server, hosts, tmp_path):
    (tmp_path / "drain.yml").write_text("- {name: Drain, ping: , when: ansible_ssh_executable is defined}")
    make_unreachable(hosts["web103"], tmp_path)
    plays = [imported("evacuate", guest_from="pve1", guest_pre_tasks="drain.yml"), {**SHOW, "hosts": "localhost"}]
    run = ansible.play(plays, hosts, ok=False)
    assert "the task files of web103 did not end" in run.errors["web101"]
    assert ran(run) == []


@pytest.mark.parametrize("task", ["meta: end_host", "fail: , run_once: true", "include_role: {name: missing}"])
def test_however_a_file_ends_each_host_with_work_undone_fails(ansible, server, hosts, tmp_path, task):
    (tmp_path / "drain.yml").write_text(f"- {{{task}, when: inventory_hostname == 'web102'}}")
    run = ansible.play([imported("apply"), SHOW], hosts, args=ROLLING, ok=False)
    assert "guest_pre_tasks did not pass" in run.errors["web102"]
    assert "Applied: 0 created, 1 changed, 0 destroyed, 2 failed." in run.output
    assert (sorted(run.errors), ran(run), starts(server)) == (["web102", "web103"], ["web101"], [2, 1, 1])


def test_without_serial_no_more_guests_are_drained_than_there_are_forks(ansible, server, hosts):
    hosts["web102"]["healthy"] = False
    run = ansible.apply(hosts, args=[*HOOKS, "--forks", "1"], ok=False)
    assert steps(run) == ["Drain 1", "Apply 1", "Check 1", "Drain 2", "Apply 2", "Check 2"]
    assert steps(ansible.apply(hosts, args=HOOKS, ok=False)) == ["Check 2"]
    assert starts(server) == [2, 2, 1]


@pytest.mark.parametrize("failing", ["drain", "change", "check"])
def test_without_serial_a_failure_drains_no_other_guest_even_if_none_is_restarted(
    ansible, server, hosts, tmp_path, failing
):
    if failing == "change":
        server.intercept("PUT", "*/101/resize", status=500, reason="no space left")
    else:
        (tmp_path / f"{failing}.yml").write_text(f"- {{name: {failing.title()}, fail: }}")
    run = ansible.apply({name: {"guest_disks": {"scsi0": {"size": 9}}} for name in hosts}, args=HOOKS, ok=False)
    assert [step for step in steps(run) if step.startswith("Drain")] == ["Drain 1"]
    assert "not tried, as web101 failed" in run.errors["web103"]


def test_without_serial_no_guest_is_drained_unless_the_first_has_succeeded(ansible, server, hosts):
    server.intercept("POST", "*/101/config", status=500, reason="no space left")
    for name in ("web102", "web103"):
        hosts[name]["guest_pre_tasks"] = "drain.yml"
    run = ansible.apply(hosts, args=["-e", "guest_restart=if_pending"], ok=False)
    assert steps(run) == []
    assert "not tried, as web101 failed" in run.errors["web103"]


def test_a_guest_that_was_drained_in_vain_is_checked_even_if_its_change_is_withdrawn(ansible, server, hosts):
    server.fail_task("qmstart", "no boot", vmid=101, times=None)
    run = ansible.apply(hosts, args=[*HOOKS, "-e", "guest_serial=2", "--forks", "1"], ok=False)
    assert "Its guest_pre_tasks have run" in run.errors["web102"]
    assert "guest_pre_tasks" not in run.errors["web103"]
    assert starts(server)[1:] == [1, 1]
    assert steps(ansible.apply({"web102": {}, "web103": {}}, args=HOOKS)) == ["Check 2"]


def test_a_guest_that_was_left_stopped_is_started_without_another_drain(ansible, server, hosts):
    server.fail_task("qmstart", "no boot", times=None)
    hosts = {"web101": hosts["web101"]}
    assert steps(ansible.apply(hosts, args=ROLLING, ok=False))[0] == "Drain 1"
    server.heal()
    assert steps(ansible.apply(hosts, args=ROLLING)) == ["Apply 1", "Check 1"]
    assert server.guest(101).running


def test_the_next_evacuation_checks_the_guest_that_has_moved_first(ansible, server, hosts):
    hosts["web101"]["healthy"] = False
    for expected in (["Drain 1", "Apply 1", "Check 1"], ["Check 1"]):
        run = ansible.play("steady.proxmox.evacuate", hosts, args=[*ROLLING, "-e", "guest_from=pve1"], ok=False)
        assert steps(run) == expected
    assert [server.guest(vmid).node for vmid in VMIDS] == ["pve2", "pve1", "pve1"]


def test_guests_that_ha_keeps_together_move_only_once_all_are_drained(ansible, server, hosts, tmp_path):
    pair = [add_guest(server, vmid=vmid, ha=True, node="pve2") for vmid in (104, 105)]
    server.add_ha_rule("pair", *pair, affinity="positive")
    server.settle()
    server.set(**IN_STEP)
    (tmp_path / "drain.yml").write_text("- {name: Drain, assert: {that: drains | default(true)}}")
    hosts, args = {"guest104": {}, "guest105": {"drains": False}}, [*ROLLING, "-e", "guest_from=pve2"]
    run = ansible.play("steady.proxmox.evacuate", hosts, args=args, ok=False)
    assert "not tried, as guest105 failed" in run.errors["guest104"]
    assert {server.guest(vmid).node for vmid in pair} == {"pve2"}

    done = steps(ansible.play("steady.proxmox.evacuate", {**hosts, "guest105": {}}, args=args))
    assert sorted(done[:2]) == ["Drain 4", "Drain 5"]
    assert sorted(done[-2:]) == ["Check 4", "Check 5"]
    assert "pve2" not in {server.guest(vmid).node for vmid in pair}
    assert [server.config(vmid).get("description") for vmid in pair] == [None, None]


def test_destroy_runs_them_and_writes_no_note(ansible, server, hosts):
    run = ansible.play("steady.proxmox.destroy", hosts, args=[*HOOKS, "-e", "guest_hosts=web101"])
    assert steps(run) == ["Drain 1", "Apply 1", "Check 1"]
    assert [write.path.rpartition("/")[2] for write in server.writes] == ["shutdown", "101"]


def test_a_check_that_fails_after_a_destruction_promises_no_second_check(ansible, hosts):
    run = ansible.apply({"web101": {"guest_state": "absent", "healthy": False}}, args=HOOKS, ok=False)
    assert "The guest is destroyed, so no run repeats them." in run.errors["web101"]


def test_a_failed_drain_leaves_the_guest_alone(ansible, server, hosts, tmp_path):
    (tmp_path / "drain.yml").write_text("- {name: Drain, fail: }")
    assert "guest_pre_tasks did not pass" in ansible.apply(hosts, args=ROLLING, ok=False).errors["web101"]
    assert server.writes == []


@pytest.mark.parametrize(("text", "message"), [(None, "there is no file"), ("- hosts: all", "not a list of tasks")])
def test_a_file_that_cannot_run_is_refused_in_the_plan(ansible, server, hosts, tmp_path, text, message):
    (tmp_path / "check.yml").write_text(text) if text else (tmp_path / "check.yml").unlink()
    assert message in ansible.apply(hosts, args=ROLLING, ok=False).errors["web101"]
    assert server.writes == []


def test_the_pages_example_runs_under_an_approved_plan(ansible, server, hosts, tmp_path):
    (tmp_path / "drain.yml").write_text(example(PAGE, "# drain.yml"))
    (tmp_path / "check.yml").write_text(example(PAGE, "# check.yml"))
    with socket.create_server(("127.0.0.1", 0)) as service:
        (tmp_path / "pool").mkdir()
        port = service.getsockname()[1]
        for own in hosts.values():
            own.update(ansible_host="127.0.0.1", service_port=port, pool_folder=str(tmp_path / "pool"))
        rolling = command(PAGE, "guest_pre_tasks")
        rolling["args"] += ["-e", "guest_plan_file=plan.json", "--limit", "web101"]
        ansible.play([imported("plan"), imported("apply")], hosts, args=rolling["args"])
    assert starts(server) == [2, 1, 1]
    assert [path.name for path in (tmp_path / "pool").iterdir()] == ["web101"]
