"""A backup on demand."""

import pytest

from tests.support import ha
from tests.support.backups import add_login, archive, keep, saved
from tests.support.disturbances import migrate
from tests.support.guests import add_ct, add_vm
from tests.support.modules import changes
from tests.support.outcomes import refusal

NOW = {"vmid": 101, "storage": "local"}


@pytest.mark.parametrize("sim", ["8.4", "9.2"], indirect=True)
@pytest.mark.parametrize(("add", "slot"), [(add_vm, "scsi0"), (add_ct, "rootfs")])
def test_it_returns_the_backup_that_check_mode_has_announced(sim, run, add, slot):
    add(sim, 101, "web", running=True)
    sim.add_token("backup", {"/": ["VM.Audit", "VM.Backup", "Datastore.AllocateSpace"]})
    plan = run("guest_backup", check=True, who="auditor", **NOW)
    assert plan["changed"]
    assert sim.writes == []
    result = run("guest_backup", who="backup", **NOW)
    assert result["diff"] == plan["diff"]
    assert sim.backups(101) == [result["backup"]]
    assert saved(sim, result["backup"]) == {slot: sim.volume(101, slot).content}
    assert archive(sim, result["backup"]).notes == "web"
    assert len(sim.writes) == 1


def test_a_template_needs_no_permission_and_the_options_reach_the_backup(sim, run):
    add_vm(sim, template=True)
    result = run("guest_backup", notes="C:\\data of {{vmid}}", protected=True, **NOW)
    assert sim.writes[0].params["notes-template"] == "C:\\\\data of {{vmid}}"
    assert archive(sim, result["backup"]).protected


def test_it_prunes_only_when_asked(sim, run):
    add_vm(sim)
    keep(sim, "keep-last=1")
    older = [sim.add_backup(101, ctime=86400)]
    result = run("guest_backup", **NOW)
    older.append(result["backup"])
    assert result["pruned"] == []
    assert sim.backups(101) == older
    plan = run("guest_backup", prune=True, check=True, who="auditor", **NOW)
    assert changes(plan)["backup.prune"][1].endswith("beyond keep-last=1")
    result = run("guest_backup", prune=True, **NOW)
    assert result["pruned"] == older
    assert sim.backups(101) == [result["backup"]]


def test_a_full_retention_is_refused_for_a_login_that_cannot_pass_it(sim, run):
    add_vm(sim)
    keep(sim, "keep-last=1")
    sim.add_backup(101, ctime=86400)
    assert "Set prune: true or protected: true" in run.error("guest_backup", who=add_login(sim, "VM.Backup"), **NOW)
    assert sim.writes == []


def test_the_nodes_default_mode_does_not_stop_the_guest(sim, run):
    add_vm(sim, running=True)
    sim.set(vzdump_conf={"mode": "stop"})
    assert "power" not in changes(run("guest_backup", **NOW))
    assert sim.writes[0].params["mode"] == "snapshot"


@pytest.mark.parametrize(("mode", "key"), [("stop", "power"), ("suspend", "backup.mode")])
def test_a_mode_that_interrupts_the_guest_stands_in_the_diff(sim, run, mode, key):
    add_vm(sim, running=True)
    assert key in changes(run("guest_backup", mode=mode, **NOW))
    assert sim.writes[0].params["mode"] == mode


def test_stopping_a_guest_under_ha_is_refused(sim, run):
    sim.set(**ha.QUICK)
    ha.add_guest(sim, ha=True)
    assert "Set mode: snapshot" in refusal(run, "guest_backup", mode="stop", **NOW)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"storage": "local-lvm"}, "content backup"),
        ({"storage": ""}, "storage"),
        ({"notes": "{{day}}"}, "variable day"),
    ],
)
def test_bad_input_is_refused(sim, run, options, cause):
    add_vm(sim)
    assert cause in refusal(run, "guest_backup", **{**NOW, **options})


def test_it_warns_of_a_disk_that_it_leaves_out(sim, run):
    add_vm(sim, scsi1="local-lvm:1,backup=0")
    assert "scsi1" in run("guest_backup", **NOW)["warnings"][0]


def test_it_fails_if_the_storage_does_not_list_the_backup(sim, run):
    add_vm(sim)
    sim.intercept("GET", "*/status", before=lambda _: sim.cluster.storages.free("pve1", sim.backups(101)[0]))
    assert "lists no new backup" in run.error("guest_backup", **NOW)


def test_it_follows_a_guest_that_has_just_left_its_node(sim, run):
    add_vm(sim)
    sim.intercept("POST", "*/vzdump", before=lambda _: migrate(sim))
    assert [run("guest_backup", **NOW)["backup"]] == sim.backups(101)
