"""Drift counts a guest whose backup job has stopped backing it up."""

import time
from datetime import datetime
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pytest

from tests.pvesim import SECRET, TaskFailed
from tests.pvesim.api import node_time
from tests.support.backups import add_login
from tests.support.disturbances import sent
from tests.support.doctor import Advice
from tests.support.guests import add_ct, add_vm
from tests.support.saved_plans import Playbooks

DAY = 86400
READING = ["VM.Audit", "Datastore.Audit", "Sys.Audit", "Pool.Audit"]


@pytest.fixture
def problems(sim, run):
    """Return what drift says of the guest 101, by default to a login that sees backups."""
    sim.add_token("watcher", {"/": [*READING, "VM.Backup", "Datastore.AllocateSpace"]})

    def find(who="watcher", **options):
        entry = Playbooks(run, None).drift({"web": {"vmid": 101, **options}}, who=who)["guests"]["web"]
        assert entry["status"] == ("drifted" if entry.get("problems") else "in_sync")
        return entry.get("problems", [])

    return find


def days_ago(days):
    return int(time.time() - days * DAY)


@pytest.fixture
def stale(sim):
    add_vm(sim)
    sim.add_backup(101, ctime=days_ago(5))


@pytest.mark.parametrize(
    ("schedule", "backup", "now", "is_overdue"),
    [  # 1 June 2026 is a Monday
        ("02:00", "06-01 02:05", "06-03 02:01", False),
        ("02:00", "06-01 02:05", "06-03 02:06", True),
        ("mon..fri 02:00", "06-05 02:05", "06-08 23:00", False),
        ("mon..fri 02:00", "06-05 02:05", "06-09 02:06", True),
        ("mon..fri 02:00", "06-04 02:05", "06-07 23:00", False),
        ("mon..fri 02:00", "06-01 02:05", "06-03 02:06", True),
        ("8..17:0/15", "06-01 17:46", "06-02 08:10", False),
        ("8..17:0/15", "06-01 17:46", "06-02 08:20", True),
        ("8..17:0/15 UTC", "06-01 19:46", "06-02 10:10", False),
        ("8..17:0/15", "03-28 17:46", "03-29 08:10", False),  # the clocks go forward
        ("monthly", "04-01 00:05", "05-31 23:00", False),
        ("monthly", "04-01 00:05", "06-01 01:00", True),
        ("2026-06-01 02:00", "01-01 00:00", "06-09 00:00", False),
    ],
)
def test_two_intervals_follow_the_nodes_calendar(sim, problems, monkeypatch, schedule, backup, now, is_overdue):
    def moment(text):
        return int(datetime.fromisoformat(f"2026-{text}").replace(tzinfo=ZoneInfo("Europe/Berlin")).timestamp())

    sim.set(timezone="Europe/Berlin")
    monkeypatch.setattr(node_time, "time", SimpleNamespace(time=lambda: moment(now)))
    add_vm(sim)
    sim.add_backup_job("job", 101, schedule=schedule)
    sim.add_backup(101, ctime=moment(backup))
    assert bool(problems()) is is_overdue


@pytest.mark.parametrize("selection", [{"vmid": 101}, {"all": 1}, {"pool": "team"}])
def test_any_job_that_covers_the_guest_counts(sim, problems, selection):
    sim.add_pool("shop")
    add_ct(sim, 101, pool="team")
    sim.refresh_listing()
    sim.add_backup(101, ctime=days_ago(5))
    sim.add_backup_job("nightly", **selection)
    (problem,) = problems(type="ct")
    assert "is older than two intervals of the backup job nightly (02:00)" in problem


@pytest.mark.parametrize("job", [{"enabled": 0}, {"node": "pve2"}, {"exclude": 101}, {"dumpdir": "/mnt"}])
def test_a_job_that_is_not_meant_to_leave_one_there_does_not(sim, problems, stale, job):
    sim.add_backup_job("nightly", all=1, **job)
    assert problems() == []


def test_a_job_without_a_storage_has_that_of_the_node(sim, problems, stale):
    sim.add_backup_server()
    sim.set(vzdump_conf={"storage": "pbs"})
    sim.call("root", "POST", "/cluster/backup", id="nightly", schedule="02:00", vmid=101)
    sim.add_backup(101, "pbs")
    assert problems() == []


def test_a_login_that_sees_no_backups_is_told_nothing(sim, problems, stale):
    sim.add_backup_job("nightly", 101)
    sim.add_token("reader", {"/": READING})
    assert problems(who="reader") == []
    assert sent(sim, "GET", "*/content") == []
    assert problems(who=add_login(sim, "Sys.Audit")) == []
    assert len(problems(who=add_login(sim, "Sys.Audit", "Datastore.Allocate", name="wide"))) == 1


def test_a_new_guest_without_a_backup_counts_once_two_have_failed(sim, problems):
    add_vm(sim)
    sim.add_backup_job("nightly", 101)
    for _ in range(2):
        assert problems() == []
        sim.edit_config(101, lock="snapshot")
        with pytest.raises(TaskFailed):
            sim.call("root", "POST", "/nodes/pve1/vzdump", vmid=101)
        sim.edit_config(101, lock=None)
    assert "it has no backup on local" in problems()[0]


def age_tasks(sim, days):
    for task in sim.tasks():
        task.starttime -= days * DAY


@pytest.mark.parametrize(("add", "kind"), [(add_vm, "vm"), (add_ct, "ct")])
@pytest.mark.parametrize("proof", ["uptime", "tasks"])
@pytest.mark.parametrize(("days", "is_overdue"), [(1, False), (4, True)])
def test_a_guest_without_a_backup_counts_once_it_is_two_intervals_old(
    sim, problems, add, kind, proof, days, is_overdue
):
    add(sim, 101, running=True)
    sim.add_backup_job("nightly", 101)
    if proof == "uptime":
        sim.guest(101).started_at -= days * DAY
    else:
        sim.call("root", "POST", f"{sim.path(101)}/status/stop")
        age_tasks(sim, days)
    assert ["no sound backup on local" in text for text in problems(type=kind)] == [True] * is_overdue


def test_a_new_clone_has_neither_the_age_of_its_template_nor_that_of_a_former_guest(sim, problems):
    add_vm(sim, 9000, "tpl", template=True)
    sim.edit_config(9000, meta=f"creation-qemu=9.2.0,ctime={days_ago(400)}")
    add_vm(sim, running=True)
    sim.call("root", "POST", f"{sim.path(101)}/status/stop")
    sim.call("root", "DELETE", sim.path(101))
    age_tasks(sim, 9)
    sim.call("root", "POST", f"{sim.path(9000)}/clone", newid=101, name="web")
    sim.add_backup_job("nightly", 101)
    assert problems() == []


def test_the_doctor_names_the_privileges_that_show_the_age(sim, run):
    add_vm(sim)
    sim.add_backup_job("nightly", 101)
    for more, is_named in (((), True), (("VM.Backup",), False)):
        token = add_login(sim, "Sys.Audit", *more, name=f"token{len(more)}")
        login = {"api_token_id": f"ansible@pve!{token}", "api_token_secret": SECRET}
        advice = Advice(run, {"web": {"backup_jobs": ["nightly"]}}, **login)
        assert ("drift counts a backup that is overdue" in advice.text) is is_named
        assert ("VM.Backup", "/vms") not in advice.lacks


def test_the_backup_of_a_former_guest_with_the_id_does_not_count(sim, problems, stale):
    sim.lose(101)
    add_vm(sim)
    sim.add_backup_job("nightly", 101)
    assert problems() == []


@pytest.mark.parametrize("flaw", [{"unfinished": True}, {"verification": "failed"}])
def test_a_flawed_backup_is_no_protection(sim, problems, flaw):
    add_vm(sim)
    sim.add_backup_server()
    sim.add_backup_job("nightly", 101, storage="pbs")
    sim.add_backup(101, "pbs", ctime=days_ago(5))
    sim.add_backup(101, "pbs", **flaw)
    assert len(problems()) == 1


def test_a_backup_on_the_guests_former_node_counts_and_may_be_out_of_reach(sim, problems, stale):
    sim.add_backup_job("nightly", 101)
    for target in ("pve2", "pve1"):
        sim.add_backup(101, ctime=days_ago(4 if target == "pve2" else 0))
        sim.call("root", "POST", f"{sim.path(101)}/migrate", target=target)
    sim.refresh_listing()
    assert problems() == []
    sim.set_offline("pve2")
    assert problems() == []


def test_a_backup_storage_that_is_down_is_no_protection(sim, problems):
    add_vm(sim)
    sim.add_backup(101)
    sim.add_backup_job("nightly", 101)
    assert problems() == []
    sim.intercept("GET", "*/storage/local/content", status=500, reason="storage local is not online", times=None)
    (problem,) = problems()
    assert problem.startswith("pve1 cannot read local, the storage of the backup job nightly")


def test_a_storage_is_listed_once_for_all_guests(sim, run):
    sim.add_backup_server()
    for vmid in range(101, 107):
        add_vm(sim, vmid, f"web{vmid}", f"pve{vmid % 2 + 1}")
        sim.add_backup(vmid, "pbs", ctime=days_ago(5 if vmid == 101 else 0))
    sim.add_backup_job("nightly", all=1, storage="pbs")
    report = Playbooks(run, None).drift({f"web{vmid}": {"vmid": vmid} for vmid in range(101, 107)}, who="admin")
    assert report["counts"]["drifted"] == 1
    assert len(sent(sim, "GET", "*/content")) == 1
