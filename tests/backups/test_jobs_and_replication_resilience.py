"""Backup jobs and replication against other writers, and with the privileges that their pages give."""

import re
from functools import partial

import pytest

from ansible_collections.steady.proxmox.plugins.module_utils._guest.aspects.backup import operations
from tests.docs.pages import blocks
from tests.permissions.test_permissions_resilience import both_releases, privileges
from tests.support.disturbances import at_once, sent
from tests.support.guests import add_vm

MODULE, JOB = "guest_backup_jobs", "/cluster/backup/nightly"


@pytest.fixture
def nightly(sim):
    add_vm(sim)
    sim.add_backup_job("nightly", 300, mode="stop")


def members(sim):
    return sim.backup_jobs()["nightly"]["vmid"].split(",")


def overwrite(sim, **params):
    return lambda request: sim.call("root", "PUT", JOB, **params)


def test_fifty_hosts_all_end_up_in_one_job_with_one_write_each(sim, run, nightly):
    vmids = [add_vm(sim, vmid, f"vm{vmid}", scsi0=None) for vmid in range(1000, 1050)]
    before = sim.backup_jobs()["nightly"]
    sim.set(answer_seconds=0.002)
    for batch in (vmids[:25], vmids[25:]):
        at_once(*(partial(run, MODULE, vmid=vmid, node="pve1", jobs=["nightly"]) for vmid in batch))
    assert (sorted(map(int, members(sim))), len(sim.writes)) == ([300, *vmids], 50)
    assert {**sim.backup_jobs()["nightly"], "vmid": "300"} == before


@pytest.mark.parametrize("nth", [2, 3, 4], ids=["since the plan", "before the read-back", "after the read-back"])
def test_another_controllers_write_is_kept_and_ours_is_made_again(sim, run, nightly, nth):
    sim.intercept("GET", "/cluster/backup", nth=nth, before=overwrite(sim, vmid="300,400"))
    assert run(MODULE, vmid=101, jobs=["nightly"])["changed"]
    assert members(sim) == ["300", "400", "101"]


def test_a_writer_that_always_undoes_ours_fails_the_task(sim, run, nightly):
    sim.intercept("GET", "/cluster/backup", times=None, before=overwrite(sim, vmid="300"))
    assert "the job did not stay so" in run.error(MODULE, vmid=101, jobs=["nightly"])
    assert len(sim.writes) == operations._MOST_WRITES


def test_a_job_that_became_one_for_all_guests_is_not_turned_back(sim, run, nightly):
    sim.intercept("GET", "/cluster/backup", nth=2, before=overwrite(sim, all=1))
    assert (run(MODULE, vmid=101, jobs=["nightly"])["changed"], sim.writes) == (False, [])


def test_of_two_that_leave_at_once_the_last_is_refused(sim, run, nightly):
    overwrite(sim, vmid="101,300")(None)
    sim.intercept("GET", "/cluster/backup", nth=2, before=overwrite(sim, vmid="101"))
    assert "last member" in run.error(MODULE, vmid=101, jobs={"nightly": "absent"})
    assert sim.writes == []


def test_a_write_that_lands_late_erases_no_other_host(sim, run, nightly):
    add_vm(sim, 102, "other")
    sim.intercept("PUT", JOB, lands_after=0.05)
    at_once(*(partial(run, MODULE, vmid=vmid, jobs=["nightly"]) for vmid in (101, 102)))
    sim.settle()
    assert (sorted(members(sim)), len(sent(sim, "PUT", JOB))) == (["101", "102", "300"], 2)


def test_a_write_is_reported_even_if_it_cannot_be_read_back(sim, run, clock, nightly):
    sim.intercept("GET", "/cluster/backup", nth=3, times=None, drop="before")
    with clock.hurried():
        result = run.attempt(MODULE, vmid=101, jobs=["nightly"], wait_timeout=1)
    assert (result["failed"], result["changed"], members(sim)) == (True, True, ["300", "101"])
    assert "perhaps done: add it to the backup job nightly" in result["msg"]


def documented_acls(release):
    """Those of the read-only and of the managing token, after the page's commands for that release."""
    (jobs,), (on_9, on_8) = blocks("docs/protect/backups.md", "sh"), blocks("docs/protect/replication.md", "sh")
    commands = jobs + (on_8 if release < "9" else on_9)
    roles = {role: privileges(role, release) for role in ("SteadyRead", "SteadyManage")}
    for role, granted in re.findall(r'pveum role \w+ (\w+) .*--privs "(.*)"', commands):
        roles[role] = [*roles.get(role, ()), *granted.split()]
    paths = re.findall(r"pveum acl modify (\S+) --users steady@pve --roles (\S+)", commands)
    more = {path: [each for role in names.split(",") for each in roles[role]] for path, names in paths}
    return {"/": roles["SteadyRead"]}, {"/": roles["SteadyManage"], **more}


@both_releases
def test_the_documented_privileges_are_enough_and_each_is_needed(sim, run):
    sim.add_storage("tank", "zfspool")
    add_vm(sim, scsi0="tank:1")
    sim.add_backup_job("nightly", 300)
    read, manage = documented_acls(sim.release)
    sim.add_token("read", read)
    sim.add_token("manage", manage)
    joining = {"vmid": 101, "backup_jobs": ["nightly"], "replication": ["pve2"]}
    leaving = {"vmid": 101, "backup_jobs": {"nightly": "absent"}, "replication": "absent"}
    for number, missing in enumerate(
        sorted({each for granted in manage.values() for each in granted} - {*privileges("SteadyManage", sim.release)})
    ):
        sim.add_token(f"less{number}", {path: set(granted) - {missing} for path, granted in manage.items()})
        assert f"Grant {missing} on " in run.error("guest", **joining, who=f"less{number}")
    overwrite(sim, vmid="300")(None)
    for declaration in (joining, leaving):
        plan = run("guest", **declaration, who="read", check=True)
        assert (len(plan["changes"]), plan["diff"]) == (2, run("guest", **declaration, who="manage")["diff"])
