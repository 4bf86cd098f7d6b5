"""Tasks, locks, passing faults and logins that run out."""

import pytest

from tests.support.disturbances import names, sent
from tests.support.guests import add_ct, add_vm
from tests.support.logins import login

CORES = {"vmid": 101, "config": {"cores": 2}}


@pytest.mark.parametrize("sim", ["8.4", "9.2"], indirect=True)
@pytest.mark.parametrize(("kind", "add"), [("vm", add_vm), ("ct", add_ct)])
def test_a_file_lock_is_outlasted_in_replies_and_in_tasks(sim, run, kind, add):
    add(sim, 101)
    sim.set(time_scale=0.002)
    holder = sim.hold_lock(101, 600)
    sim.intercept(path="*/config", nth=3, before=lambda _: setattr(holder, "killed", True))
    run(f"{kind}_config", **CORES)
    assert sim.config(101)["cores"] == 2
    assert len(sim.writes) >= 3


def test_a_backup_is_waited_for_without_a_write(sim, run):
    add_vm(sim)
    sim.edit_config(101, lock="backup")
    sim.intercept("GET", "*/pending", nth=5, before=lambda _: sim.edit_config(101, lock=None))
    run("vm_config", **CORES)
    assert (sim.config(101)["cores"], len(sim.writes)) == (2, 1)


def test_retries_back_off_with_jitter_until_wait_timeout(sim, run, clock):
    add_vm(sim)
    sim.intercept("POST", "*/config", times=None, status=500, reason="cluster not ready - no quorum?")
    with clock.hurried():
        message = run.error("vm_config", **CORES, wait_timeout=200)
    assert "no quorum" in message
    assert "after 200 s" in message
    assert len(sim.writes) == len(clock.pauses) + 1
    assert 100 < sum(clock.pauses) <= 200
    assert clock.pauses[0] < 0.1 < clock.pauses[20] <= 3
    assert len(set(clock.pauses[20:30])) == 10
    assert "vm 101: waiting to change cores" in run.progress[0]


@pytest.mark.parametrize(("add", "command"), [(add_vm, "qm"), (add_ct, "pct")])
@pytest.mark.parametrize(
    ("module", "options"),
    [
        ("guest_state", {"state": "started"}),
        ("guest_state", {"state": "absent"}),
        ("guest_placement", {"pool": "team"}),
    ],
)
def test_a_stuck_lock_names_the_guest_the_lock_and_the_command(sim, run, clock, add, command, module, options):
    add(sim, 101, "web")
    sim.edit_config(101, lock="backup")
    with clock.hurried():
        message = run.error(module, name="web", **options)
    assert "101 is still locked (backup) after 60 s" in message
    assert f"{command} unlock 101" in message
    assert sim.writes == []


@pytest.mark.parametrize(
    ("kind", "add", "task", "command"), [("vm", add_vm, "qmclone", "qm"), ("ct", add_ct, "vzclone", "pct")]
)
def test_the_remains_of_a_killed_clone_are_named_and_not_repaired(sim, run, clock, kind, add, task, command):
    add(sim, 9000, "tpl", template=True)
    sim.kill_task(task)
    assert "worker was killed" in run.error(f"{kind}_clone", name="web", source="tpl")
    with clock.hurried():
        assert f"{command} unlock 100" in run.error(f"{kind}_clone", name="web", source="tpl")
        assert (list(names(sim)), len(sim.writes)) == ([100], 1)
        if kind == "ct":
            assert "pct unlock 9000" in run.error("ct_clone", name="other", source="tpl")


def test_a_task_with_warnings_has_succeeded(sim, run):
    add_vm(sim)
    sim.warn_task("qmstart", "iothread is only valid with virtio-scsi-single", "second")
    result = run("guest_state", vmid=101, state="started")
    assert result["warnings"] == ["iothread is only valid with virtio-scsi-single", "second"]
    assert (sim.guest(101).running, len(sim.writes)) == (True, 1)


def test_a_container_that_is_created_with_a_warning_is_returned(sim, run):
    sim.warn_task("vzcreate", "Systemd 257 detected. You may need to enable nesting.")
    result = run("ct_create", name="box", node="pve1", ostemplate="local:vztmpl/debian-12.tar.gz", storage="local-lvm")
    assert result["warnings"] == ["Systemd 257 detected. You may need to enable nesting."]
    assert names(sim) == {result["guest"]["vmid"]: "box"}


def test_a_failed_task_reports_the_end_of_a_long_log_and_is_not_repeated(sim, run):
    add_vm(sim)
    sim.fail_task("qmstart", "QEMU exited with code 1", log=[f"line {number}." for number in range(200)])
    message = run.error("guest_state", vmid=101, state="started")
    assert message.startswith("guest 101: could not start it. Proxmox said: QEMU exited with code 1.")
    assert "line 198. | line 199." in message
    assert "line 49." not in message
    assert len(sim.writes) == 1


def test_a_slow_clone_is_named_by_its_task_and_the_next_run_waits_for_it(sim, run, clock):
    add_vm(sim, 9000, "tpl", template=True)
    sim.slow_task("qmclone", 0.3)
    sim.intercept("GET", "*/tasks/*/status", times=None, status=200, body='{"data": {"status": "running"}}')
    with clock.hurried():
        message = run.error("vm_clone", name="web", source="tpl", wait_timeout=5)
    assert sim.tasks()[-1].upid in message
    sim.heal()
    assert run("vm_clone", name="web", source="tpl")["guest"]["vmid"] == 100
    assert ("lock" in sim.config(100), len(sim.writes)) == (False, 1)


def test_by_default_a_task_may_take_many_minutes(sim, run, clock):
    add_vm(sim)
    sim.intercept("GET", "*/tasks/*/status", times=400, status=200, body='{"data": {"status": "running"}}')
    with clock.hurried():
        run("guest_state", vmid=101, state="started", wait_timeout=None)
    assert sum(clock.pauses) > 180
    assert (sim.guest(101).running, len(sim.writes)) == (True, 1)


@pytest.mark.parametrize("fault", [{"status": 503, "body": "<html>"}, {"status": 596}, {"drop": "before"}])
def test_reads_outlast_a_passing_fault(sim, run, fault):
    add_vm(sim)
    rule = sim.intercept("GET", times=4, **fault)
    run("vm_config", **CORES)
    assert (rule.hits, sim.config(101)["cores"]) == (4, 2)


@pytest.mark.parametrize(("who", "variable"), [("admin", "PROXMOX_TOKEN_SECRET"), ("root", "PROXMOX_PASSWORD")])
def test_a_rejected_login_is_tried_once(sim, run, who, variable):
    message = run.error("vm_config", **CORES, environ={**login(who), variable: "wrong-secret"})
    assert "rejected the login of root@pam" in message
    assert [request.status for request in sim.requests] == [401]


@pytest.mark.parametrize("path", ["*/config", "*/status"])
def test_an_expired_ticket_is_renewed(sim, run, path):
    add_vm(sim)
    sim.intercept("GET", "*/pending", before=lambda _: path == "*/config" and sim.expire_tickets())
    sim.intercept("POST", "*/config", before=lambda _: path == "*/status" and sim.expire_tickets())
    run("vm_config", **CORES, who="root")
    assert (sim.config(101)["cores"], len(sent(sim, "POST", "/access/ticket"))) == (2, 2)
    assert [request.status for request in sim.writes].count(200) == 1


def test_a_fresh_ticket_that_is_rejected_ends_the_task(sim, run):
    sim.intercept("GET", status=401, times=None)
    assert "rejected the login" in run.error("vm_config", **CORES, who="root")
    assert len(sim.requests) == 2
