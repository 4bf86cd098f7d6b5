"""A declared backup job backs the whole guest up, or the run says what it leaves out."""

import pytest

from tests.support.guests import add_ct, add_vm
from tests.support.modules import changes
from tests.support.outcomes import converges, is_settled, refusal
from tests.support.problems import problems

BOX = {"type": "ct", "vmid": 201, "backup_jobs": ["nightly"]}
MOUNT = {"mp": "/data", "size": 1, "storage": "local-lvm"}


def test_a_new_mount_point_is_backed_up_unless_it_is_declared_otherwise(sim, run):
    add_ct(sim)
    sim.add_backup_job("nightly", 201)
    disks = {"mp0": MOUNT, "mp1": {**MOUNT, "mp": "/cache", "backup": False}, "mp2": {"path": "/srv", "mp": "/srv"}}
    result = converges(run, "guest", **BOX, disks=disks, who="root")
    assert changes(result)["mp0.backup"] == (None, "true")
    assert ["backup=1" in sim.config(201)[slot] for slot in disks] == [True, False, False]


def test_a_mount_point_that_is_skipped_is_exported_as_such(sim, run):
    add_ct(sim, mp0="local-lvm:1,mp=/data")
    disks = run("guest_info", vmid=201)["guests"][0]["disks"]
    assert disks["mp0"]["backup"] is False
    assert is_settled(run, "ct_disks", vmid=201, disks=disks)


@pytest.mark.parametrize("flag", [True, False])
@pytest.mark.parametrize(("kind", "slot"), [("ct", "mp0"), ("vm", "scsi1")])
def test_joining_is_refused_until_a_skipped_volume_is_declared(sim, run, kind, slot, flag):
    add_ct(sim, mp0="local-lvm:1,mp=/data") if kind == "ct" else add_vm(sim, 201, scsi1="local-lvm:1,backup=0")
    sim.add_backup_job("nightly", 300)
    assert f"Declare {slot}: {{backup: true}}" in refusal(run, "guest", **{**BOX, "type": kind})
    converges(run, "guest", **{**BOX, "type": kind}, disks={slot: {"backup": flag}})
    assert sim.backup_jobs()["nightly"]["vmid"] == "300,201"


def test_the_module_of_the_jobs_alone_names_what_may_be_skipped(sim, run):
    add_ct(sim, mp0="local-lvm:1,mp=/data")
    sim.add_backup_job("nightly", 300)
    assert "skipped: [mp0]" in refusal(run, "guest_backup_jobs", vmid=201, jobs="nightly")
    converges(run, "guest_backup_jobs", vmid=201, jobs="nightly", skipped=["mp0"])


@pytest.mark.parametrize("selection", [{"all": 1}, {"pool": "team"}])
def test_a_clone_that_inherits_a_skipped_volume_is_refused(sim, run, selection):
    add_ct(sim, 9000, "tpl", template=True, mp0="local-lvm:1,mp=/data")
    sim.add_backup_job("nightly", **selection)
    assert "leaves out mp0" in refusal(run, "guest", **BOX, name="box", pool="team", clone={"source": "tpl"})


def test_a_gap_that_was_there_before_stops_no_run_and_is_a_problem(sim, run):
    add_ct(sim, mp0="local-lvm:1,mp=/data")
    sim.add_backup_job("nightly", 201)
    converges(run, "guest", **BOX, config={"cores": 2})
    (problem,) = problems(run, **BOX)
    assert "leaves out mp0" in problem
    assert problems(run, **BOX, disks={"mp0": {"backup": False}}) == []


@pytest.mark.parametrize(("settings", "says"), [({"enabled": 0}, "is disabled"), ({"node": "pve2"}, "only on pve2")])
def test_a_job_that_does_not_run_for_the_guest_is_not_joined_as_its_only_one(sim, run, settings, says):
    add_ct(sim)
    sim.add_backup_job("nightly", 300, **settings)
    sim.add_backup_job("weekly", 300)
    assert says in refusal(run, "guest", **BOX)
    both = {**BOX, "backup_jobs": ["nightly", "weekly"]}
    converges(run, "guest", **both)
    assert problems(run, **both) == []
    assert says in problems(run, **BOX)[0]
