"""No run leaves a replication job unable to sync."""

import pytest

from tests.support.guests import add_ct, add_vm, edit
from tests.support.ha import QUICK
from tests.support.outcomes import converges, refusal, sent
from tests.support.problems import problems
from tests.support.rebuilds import NEW, OLD_LABEL

BOTH = ["pve1", "pve2"]
LIVE = {"vmstate": True}
DISK = {"size": 1, "storage": "tank"}


@pytest.fixture(autouse=True)
def web(sim):
    sim.set(replication_seconds=0)
    sim.add_storage("tank", "zfspool")
    add_vm(sim, scsi0="tank:1", scsi1="tank:1", description=OLD_LABEL)
    sim.add_replication(101, "pve2")
    sim.settle()


def errors(sim, vmid=101):
    """Let every job sync, and return what the guest's jobs fail with."""
    sim.settle()
    sim.run_replication()
    assert sim.replication(vmid)
    return [job["error"] for job in sim.replication(vmid).values() if job["fail_count"]]


def reuse_a_name_by_hand(sim):
    edit(sim, 101, delete="scsi1", force=1)
    edit(sim, 101, scsi2="tank:1")


def test_a_job_that_fails_is_a_problem(sim, run):
    assert problems(run, vmid=101, replication=BOTH) == []
    reuse_a_name_by_hand(sim)
    assert "No common base snapshot on volume(s) tank:vm-101-disk-1" in errors(sim)[0]
    (problem,) = problems(run, vmid=101, replication=BOTH)
    assert "101-0 to pve2 fails: No common base snapshot" in problem


def test_a_disabled_job_is_a_problem_unless_it_is_declared_so(sim, run):
    sim.call("root", "PUT", "/cluster/replication/101-0", disable=1)
    assert "is disabled" in problems(run, vmid=101, replication=BOTH)[0]
    assert problems(run, vmid=101, replication={"pve2": {"disable": True}}) == []


@pytest.mark.parametrize("sim", ["8.4", "9.2"], indirect=True)
def test_a_freed_name_is_used_again_only_after_a_sync(sim, run):
    result = converges(run, "vm_disks", vmid=101, disks={"scsi1": {"state": "absent"}, "scsi2": DISK})
    assert [call for call, _ in result["sent"]] == ["config", "schedule_now", "config"]
    assert sim.volume(101, "scsi2").volid == "tank:vm-101-disk-1"
    assert errors(sim) == []


def test_a_name_that_no_replica_has_needs_no_sync(sim, run):
    result = converges(run, "vm_disks", vmid=101, disks={"scsi2": DISK})
    assert [call for call, _ in result["sent"]] == ["config"]


def test_a_containers_freed_name_likewise(sim, run):
    add_ct(sim, rootfs="tank:1", mp0="tank:1,mp=/old")
    sim.add_replication(201, "pve2")
    run("ct_disks", vmid=201, disks={"mp0": {"state": "absent"}})
    converges(run, "ct_disks", vmid=201, disks={"mp1": {**DISK, "mp": "/new"}})
    assert errors(sim, 201) == []


def edits_of_user_data(sim):
    return [{"user_data": {"packages": [name]}} for name in ("nginx", "git", "vim")]


def rebuilds(sim):
    add_vm(sim, 9000, "tpl", template=True, scsi0="tank:1")
    return [{**NEW, "build": build, "clone": {"source": "tpl"}, "rebuild_discard": True} for build in "abc"]


def moves(sim):
    return [{"disks": {"scsi1": {"storage": storage}}} for storage in ("tank", "shared", "tank")]


def saved_memory(sim):
    return [{"state": "started", "snapshots": {"live": entry}} for entry in (LIVE, "absent", LIVE)]


@pytest.mark.parametrize("runs", [edits_of_user_data, rebuilds, moves, saved_memory])
def test_runs_between_two_syncs_leave_the_job_working(sim, run, runs):
    first, *later = runs(sim)
    run("guest", **{"vmid": 101, **first})
    sim.run_replication()
    for declaration in later:
        run("guest", **{"vmid": 101, **declaration})
    assert "schedule_now" in [call for call, _ in sent(sim)]
    assert errors(sim) == []


def test_a_login_that_may_not_run_the_job_allocates_nothing_before_its_next_sync(sim, run):
    sim.add_token("disks", {"/": ["VM.Audit", "VM.Config.Disk", "PVEDatastoreUser"]})
    edit(sim, 101, delete="scsi1", force=1)
    arguments = {"vmid": 101, "disks": {"scsi2": DISK}, "who": "disks", "wait_timeout": 1}
    assert "run again once it has synced" in run.error("vm_disks", **arguments)
    assert "scsi2" not in sim.config(101)
    sim.run_replication()
    run("vm_disks", **arguments)
    assert errors(sim) == []


def test_a_new_volume_is_refused_while_the_job_cannot_clear_its_name(sim, run):
    sim.call("root", "PUT", "/cluster/replication/101-0", disable=1)
    assert "is disabled" in refusal(run, "vm_disks", vmid=101, disks={"scsi1": {"state": "absent"}, "scsi2": DISK})
    sim.set_offline("pve2")
    assert "pve2 is offline" in refusal(run, "vm_disks", vmid=101, disks={"scsi2": DISK})
    converges(run, "vm_disks", vmid=101, disks={"scsi2": {**DISK, "replicate": False}})


@pytest.mark.parametrize(
    ("declared", "says"),
    [
        ({"disks": {"scsi1": {"storage": "local-lvm"}}}, "scsi1: a replicated guest can have no volume on local-lvm"),
        ({"disks": {"scsi1": {"storage": "lone"}}}, "'lone'"),
        ({"disks": {"scsi5": {"state": "detached"}}}, "unused0: a replicated guest can have no volume on local-lvm"),
        ({"disks": {slot: {"storage": "shared"} for slot in ("scsi0", "scsi1")}}, "no volume would be left"),
        ({"state": "started", "snapshots": {"live": LIVE}}, "memory would be saved on local-lvm"),
        ({"state": "hibernated"}, "memory would be saved on local-lvm"),
    ],
)
def test_work_that_would_stop_an_undeclared_job_is_refused(sim, run, declared, says):
    sim.add_storage("lone", "zfspool", nodes=["pve1"])
    edit(sim, 101, scsi5="local-lvm:1,replicate=0", vmstatestorage="local-lvm")
    message = refusal(run, "guest", vmid=101, **declared)
    assert "its replication to pve2 would stop" in message
    assert says in message


def test_ha_does_not_take_a_running_vm_to_a_node_without_a_copy(sim, run):
    sim.set(**QUICK)
    sim.add_node("pve3")
    run("guest", vmid=101, state="started")
    sim.set_ha(101, "started")
    sim.settle()
    assert "only to a node that holds a copy" in refusal(run, "guest", vmid=101, node="pve3", migrate=True)
    sim.call("root", "POST", f"{sim.path(101)}/migrate", target="pve3", online=1, force=1, **{"with-local-disks": 1})
    assert "No common base snapshot" in errors(sim)[0]


def test_a_clone_that_is_to_be_replicated_is_full(sim, run):
    add_vm(sim, 9000, "tpl", template=True, scsi0="tank:1")
    new = {"vmid": 102, "name": "new", "replication": BOTH}
    assert "Set full: true" in refusal(run, "guest", **new, clone={"source": "tpl", "full": False})
    converges(run, "guest", **new, clone={"source": "tpl"})
    assert sim.volume(102, "scsi0").parent is None
    assert errors(sim, 102) == []


def test_a_linked_clone_is_replicated_only_after_its_template(sim, run):
    add_vm(sim, 9000, "tpl", template=True, scsi0="tank:1")
    for vmid in (102, 103):
        run("vm_clone", vmid=vmid, name=f"vm{vmid}", source="tpl")
    sim.add_replication(103, "pve2")
    assert "local origin for clone" in errors(sim, 103)[0]
    assert "Replicate its template to pve2 first" in refusal(run, "guest_replication", vmid=102, nodes=BOTH)
    sim.add_replication(9000, "pve2")
    converges(run, "guest_replication", vmid=102, nodes=BOTH)
    assert errors(sim, 102) == []


def test_the_copies_that_a_purge_leaves_stop_no_later_job(sim, run):
    run("guest_state", vmid=101, state="absent", purge=True)
    new = {"name": "new", "node": "pve1", "create": {}, "disks": {"scsi0": DISK}, "replication": BOTH}
    sim.clear_requests()
    assert "pvesm free tank:vm-101-disk-0" in run.error("guest", **new, vmid=101)
    assert sim.writes == []
    assert run("guest", **new, vmid_range="101-102")["guest"]["vmid"] == 102
    assert errors(sim, 102) == []


def test_a_snapshot_that_a_job_still_needs_is_deleted_after_a_sync(sim, run):
    run("guest", vmid=101, snapshots=["before"])
    sim.run_replication()
    run("guest_rollback", vmid=101, snapshot="before")
    result = converges(run, "guest", vmid=101, snapshots={"before": "absent"})
    assert [call for call, _ in result["sent"]] == ["before", "schedule_now", "before"]
    assert errors(sim) == []


def test_the_safeguard_waits_for_a_volume_that_is_not_replicated_yet(sim, run):
    edit(sim, 101, scsi2="tank:1")
    converges(run, "guest", vmid=101, safeguard=True, config={"cores": 2})
    assert sim.snapshots(101) == {}
    assert errors(sim) == []


def test_no_safeguard_is_taken_that_a_stalled_job_would_keep(sim, run):
    add_vm(sim, 102, "two", scsi0="tank:1")
    sim.add_replication(102, "pve2", disable=1)
    assert "and it is disabled" in refusal(run, "guest", vmid=102, safeguard=True, config={"cores": 2})
