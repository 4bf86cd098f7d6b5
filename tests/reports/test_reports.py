"""The comments, the gate and the metrics of the playbooks plan and drift."""

import os
import re
import stat
import time

import pytest

from tests.pvesim import SECRET
from tests.support.guests import add_ct, add_vm, edit
from tests.support.reports import Comment, metrics_in
from tests.support.restores import lose
from tests.support.saved_plans import prepare

FILES = {"guest_plan_file": "plan.json", "guest_plan_html": "plan.html", "guest_plan_markdown": "plan.md"}
DRIFT_FILES = {"guest_drift_html": "drift.html", "guest_drift_markdown": "drift.md", "guest_drift_metrics": "a/b.prom"}
HOSTILE = [
    "@octocat #1 GH-2 !3 ~label :tada: $x$",
    "[link](https://example.com) ![](https://example.com/a.png) www.example.com a@example.com",
    "</details></code></pre><img src=x><!--",
    "```\n/close\n~~~\n````\n# heading",
    "x\r/merge\u2028/approve\x85```\u202e",
    "/close",
]
WORK = {
    "nothing": {},
    "a change": {"config": {"onboot": True}},
    "a restart": {"config": {"cores": 2}, "restart": "if_pending"},
    "a guarded restart": {"config": {"cores": 2}, "restart": "if_pending", "safeguard": True},
    "a lost disk": {"disks": {"scsi1": "absent"}},
}


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def plan(run, hosts, **variables):
    return prepare("plan", run, hosts, "auditor", True, {**FILES, **variables})


def drift(run, hosts, who="auditor", **variables):
    return prepare("drift", run, hosts, who, True, {**DRIFT_FILES, **variables})


def comment(name="plan.md"):
    with open(name, encoding="utf-8") as file:
        return Comment(file.read())


def test_the_summary_and_the_harm_come_first_and_the_diffs_are_folded(run, sim):
    add_vm(sim, running=True)
    add_ct(sim)
    hosts = {"web": {"vmid": 101, **WORK["a restart"]}, "box": {"vmid": 201, "type": "ct", "state": "absent"}}
    planned = plan(run, hosts)
    assert comment().text.splitlines()[0] == f"## {planned.output.splitlines()[-1]}"
    assert comment().under("Harm to data") == {
        "box": ["destroy the guest", "destroy the volume local-lvm:vm-201-disk-0 (rootfs, 4G)"]
    }
    assert comment().under("Harm to service") == {"web": ["restart the guest"]}
    assert "+cores: 2" in comment().folded
    assert "cores" not in comment().unfolded


@pytest.mark.parametrize("text", HOSTILE)
def test_users_text_stays_text(run, sim, text):
    add_vm(sim, scsi1="local-lvm:1")
    add_vm(sim, 102, "db")
    hosts = {
        text: {"vmid": 101, "config": {"description": text}, "disks": {"scsi1": "absent"}},
        f"{text} too": {"vmid": 102, "config": {text: 1}},
    }
    plan(run, hosts)
    drift(run, hosts)
    plan(run, hosts, guest_plan_fail_on=text, guest_plan_markdown="failed.md")
    for each in map(comment, ("plan.md", "drift.md", "failed.md")):
        assert each.tags <= {"body", "h2", "h3", "p", "strong", "pre", "code", "details", "summary", "sub"}
        assert not re.search(r"[@#!~$/`]|example|heading", each.prose)
        assert not [line for line in each.text.splitlines() if line.lstrip().startswith("/")]
        assert text.split()[0] in each.unfolded


def test_no_secret_reaches_a_file(run, sim, tmp_path):
    add_vm(sim, ide2="local-lvm:cloudinit")
    add_vm(sim, 102, "db")
    secret = {"cipassword": "correct-horse"}
    hosts = {
        "web": {"vmid": 101, "config": {"description": "it is correct-horse"}, **secret},
        "db": {"vmid": 102, "config": {"cores": "correct-horse"}, **secret},
    }
    plan(run, hosts)
    drift(run, hosts)
    assert "it is ********" in comment().folded
    for path in filter(os.path.isfile, tmp_path.rglob("*")):
        assert "correct-horse" not in path.read_text()
        assert SECRET not in path.read_text()


def test_a_refused_host_is_not_folded_away(run, sim):
    add_vm(sim)
    plan(run, {"web": {"vmid": 101, "disks": {"scsi0": {"size": 1}}}})
    assert "cannot be applied" in comment().unfolded
    assert "scsi0" in comment().under("Refused")["web"][0]
    assert "no harm" not in comment().text


@pytest.mark.parametrize(
    ("gate", "failing"),
    [
        ("changes", {"a change", "a restart", "a guarded restart", "a lost disk"}),
        (" Harm", {"a restart", "a guarded restart", "a lost disk"}),
        ("data_loss", {"a lost disk"}),
    ],
)
def test_the_gate_fails_the_plan_after_its_files_are_written(run, sim, tmp_path, gate, failing):
    add_vm(sim, running=True, scsi1="local-lvm:1", agent="1")
    for work, options in WORK.items():
        ended = plan(run, {"web": {"vmid": 101, **options}}, guest_plan_fail_on=gate).run
        assert bool(ended.complaints) == (work in failing), work
        assert all(text.startswith("The plan fails") for text in ended.complaints.values())
        assert ended.ends_on_failure == (work in failing)
        assert ("The plan fails" in comment().unfolded) == (work in failing)
        assert ("The plan fails" in (tmp_path / "plan.html").read_text()) == (work in failing)
        assert (tmp_path / "plan.json").exists()


def test_a_misspelled_gate_is_refused_and_leaves_no_older_file(run, sim, tmp_path):
    add_vm(sim)
    plan(run, {"web": {"vmid": 101}})
    ended = plan(run, {"web": {"vmid": 101}}, guest_plan_fail_on="dataloss").run
    assert "must be changes, harm or data_loss. Did you mean data_loss?" in ended.complaints["web"]
    assert sim.requests == []
    assert comment().text.startswith("## The plan has failed")
    assert "Did you mean data_loss?" in comment().unfolded
    assert "as declared" not in (tmp_path / "plan.html").read_text()
    assert not (tmp_path / "plan.json").exists()


def test_the_comment_says_that_the_plan_could_not_be_saved(run, sim, tmp_path):
    add_vm(sim)
    (tmp_path / "plan.json").mkdir()
    assert "cannot write" in plan(run, {"web": {"vmid": 101}}).run.complaints["web"]
    assert "guest_plan_file: cannot write" in comment().unfolded
    assert list(tmp_path.glob(".*")) == []


def test_two_reports_cannot_share_a_file(run):
    ended = plan(run, {"web": {"vmid": 101}}, guest_plan_markdown="./plan.json").run
    assert "guest_plan_file and guest_plan_markdown are both" in ended.complaints["web"]


def test_the_plan_of_an_evacuation_names_the_guests_that_stay(run, sim):
    add_vm(sim)
    add_vm(sim, 102, "stray")
    plan(run, {"web": {"vmid": 101}}, guest_from="pve1")
    assert comment().under("Harm to service")["web"][0].startswith("migrate the guest to")
    assert "stray" in comment().folded


def test_harm_to_the_clusters_objects_is_not_folded(run, sim):
    add_vm(sim)
    sim.add_backup_job("nightly", 101)
    objects = {"pools": {"team": "absent"}, "backup_jobs": {"nightly": {"prune-backups": {"keep-last": 1}}}}
    hosts = {"web": {"vmid": 101, "cluster": objects}}
    output = plan(run, hosts).output
    drift(run, hosts)
    for name in ("plan.md", "drift.md"):
        (lines,) = comment(name).under("Harm to data").values()
        assert sorted(line.split()[0] for line in lines) == ["delete", "shorten"]
        assert all(line in output for line in lines)


def test_the_plan_of_a_restore_is_a_comment_too(run, sim):
    sim.add_backup_server()
    backup = lose(sim)
    hosts = {"web": {"name": "web", "vmid": 101}, "db": {"name": "db", "vmid": 102}}
    ended = prepare("restore", run, hosts, "operator", True, {**FILES, "guest_plan_fail_on": "changes"}).run
    assert f"+guest: restore of {backup}" in comment().folded
    assert "+backup.age" in comment().folded
    assert list(comment().under("Refused")) == ["db"]
    assert ended.complaints["web"].startswith("The plan fails")


def test_drift_puts_what_is_missing_and_what_apply_would_destroy_first(run, sim):
    add_vm(sim, scsi1="local-lvm:1")
    edit(sim, 101, cores=8)
    ended = drift(run, {"web": {"vmid": 101, "config": {"cores": 2}, **WORK["a lost disk"]}, "gone": {"vmid": 120}}).run
    assert comment("drift.md").text.startswith("## Drift: 1 drifted, 1 missing")
    assert comment("drift.md").under("Harm to data") == {
        "web": ["destroy the volume local-lvm:vm-101-disk-1 (scsi1, 1G)"]
    }
    assert comment("drift.md").under("Missing") == {"gone": []}
    assert "cores: declared 2, found 8" in comment("drift.md").folded
    assert ended.unreachable == set()


def test_the_metrics_have_the_reports_counts_and_everyone_can_read_them(run, sim, tmp_path):
    add_vm(sim)
    add_vm(sim, 102, "stray")
    umask, started = os.umask(0o077), int(time.time())
    try:
        report = drift(run, {"web": {"vmid": 101, "config": {"cores": 2}}}).scope.artifacts["guest_drift"]
    finally:
        os.umask(umask)
    metrics = metrics_in(tmp_path / "a/b.prom")
    assert {status: metrics[status] for status in report["counts"]} == report["counts"]
    assert metrics["drifted"] == 1
    assert metrics["not_backed_up_guests"] == 2
    assert metrics["success"] == 1
    assert started <= metrics["last_run_timestamp_seconds"] <= time.time()
    assert stat.S_IMODE((tmp_path / "a/b.prom").stat().st_mode) == 0o644
    assert stat.S_IMODE((tmp_path / "a").stat().st_mode) == 0o755
    assert os.listdir(tmp_path / "a") == ["b.prom"]


def test_an_overdue_backup_is_in_each_report(run, sim, tmp_path):
    add_vm(sim)
    sim.add_backup(101, ctime=int(time.time()) - 5 * 86400)
    sim.add_backup_job("nightly", 101)
    ended = drift(run, {"web": {"vmid": 101, "backup_jobs": ["nightly"]}}, who="admin")
    (problem,) = comment("drift.md").under("Protection that does not work")["web"]
    assert problem in ended.output
    assert metrics_in(tmp_path / "a/b.prom")["problems"] == 1
    assert metrics_in(tmp_path / "a/b.prom")["drifted"] == 1
    assert ended.run.unreachable == set()


def test_a_reader_of_the_metrics_keeps_a_whole_file(run, sim, tmp_path):
    add_vm(sim)
    drift(run, {"web": {"vmid": 101}})
    before = (tmp_path / "a/b.prom").read_text()
    with (tmp_path / "a/b.prom").open() as reader:
        drift(run, {"gone": {"vmid": 120}})
        assert reader.read() == before
    assert metrics_in(tmp_path / "a/b.prom")["missing"] == 1


@pytest.mark.parametrize(
    ("cause", "who", "variables"),
    [
        (lambda sim: None, "nobody", {}),
        (lambda sim: None, "auditor", {"guest_drift_undeclared": "fial"}),
        (lambda sim: sim.set_offline("pve2"), "auditor", {}),
        (lambda sim: sim.intercept("GET", "*/101/*", status=500, times=None), "auditor", {}),
        (lambda sim: sim.intercept("GET", "*/101/firewall/*", status=403, times=None), "auditor", {}),
        (lambda sim: sim.intercept("GET", "*/101/firewall/*", drop="before", times=None), "auditor", {}),
        (lambda sim: sim.intercept(drop="before", times=None), "auditor", {"guest_drift_undeclared": "ignore"}),
    ],
    ids=[
        "no privilege",
        "a bad setting",
        "an offline node",
        "an error",
        "one read denied",
        "one read lost",
        "no answer",
    ],
)
def test_each_report_says_that_drift_could_not_look(run, sim, clock, tmp_path, cause, who, variables):
    add_vm(sim, node="pve2")
    hosts = {"web": {"vmid": 101, "firewall": {"rules": []}}}
    drift(run, hosts)
    assert metrics_in(tmp_path / "a/b.prom")["in_sync"] == 1
    cause(sim)
    with clock.hurried():
        assert drift(run, hosts, who, **variables).run.unreachable == {"web"}
    assert metrics_in(tmp_path / "a/b.prom")["success"] == 0
    assert metrics_in(tmp_path / "a/b.prom")["in_sync"] == 0
    assert comment("drift.md").text.startswith("## Drift: could not look")
    assert "1 of 1" not in (tmp_path / "drift.html").read_text()


def test_a_file_that_cannot_be_written_does_not_pass_for_drift(run, sim, tmp_path):
    add_vm(sim)
    (tmp_path / "drift.html").mkdir()
    assert drift(run, {"web": {"vmid": 101}}).run.unreachable == {"web"}
    assert metrics_in(tmp_path / "a/b.prom")["in_sync"] == 1
