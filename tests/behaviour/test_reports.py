"""What a run tells: its warnings, its diff, and its account of the writes."""

import pytest

from tests.support.guests import add_ct, add_vm, edit
from tests.support.modules import changes
from tests.support.outcomes import converges


def test_a_run_without_changes_warns_of_what_waits_for_a_restart(run, sim):
    add_vm(sim, running=True)
    edit(sim, 101, cores=2)
    for check in (False, True):
        result = run("guest", vmid=101, config={"cores": 2}, check=check)
        assert (result["changed"], result["pending"], sim.writes) == (False, ["cores"], [])
        assert "cores will take effect only after a restart" in result["warnings"][0]
    assert "warnings" not in run("guest", vmid=101, config={"cores": 2}, restart="if_pending")


def test_a_run_without_changes_warns_of_a_guest_that_is_not_on_its_node(run, sim):
    add_vm(sim, node="pve2")
    result = run("guest", vmid=101, node="pve1")
    assert (result["changed"], sim.writes) == (False, [])
    assert "is on pve2, not on pve1" in result["warnings"][0]
    assert "warnings" not in run("guest", vmid=101, node="pve2")


def test_the_diff_names_the_image_that_a_disk_comes_from(run, sim):
    add_vm(sim)
    disks = {"scsi1": {"import_from": "local:import/cloud.qcow2", "storage": "local-lvm"}}
    assert (
        "scsi1.import_from: local:import/cloud.qcow2\n"
        in converges(run, "guest", vmid=101, disks=disks)["diff"]["after"]
    )


@pytest.mark.parametrize("add", [add_vm, add_ct])
def test_the_diff_names_the_snapshots_that_go_with_a_guest(run, sim, add):
    vmid = add(sim)
    sim.call("root", "POST", f"{sim.path(vmid)}/snapshot", snapname="golden")
    assert changes(converges(run, "guest_state", vmid=vmid, state="absent"))["snapshots.golden"][1] == "(destroyed)"
    assert sim.guests() == {}


def test_what_someone_else_did_meanwhile_is_not_reported_as_ours(run, sim):
    add_vm(sim)
    sim.intercept("PUT", "*/resize", before=lambda _: edit(sim, 101, cores=2))
    result = run("guest", vmid=101, disks={"scsi0": {"size": 9}}, config={"cores": 2})
    assert changes(result) == {"scsi0.size": ("8G", "9G")}
    assert [write.path.rpartition("/")[2] for write in sim.writes] == ["resize", "resize"]


def test_a_write_whose_reply_was_lost_is_reported(run, sim):
    add_vm(sim)
    sim.intercept("POST", "*/config", drop="after")
    result = run("vm_config", vmid=101, config={"cores": 2})
    assert (result["changed"], changes(result), sim.config(101)["cores"]) == (True, {"cores": (None, "2")}, 2)


def test_a_failure_lists_what_was_done_and_what_got_no_answer(run, sim):
    add_vm(sim)
    sim.intercept("POST", "*/config", times=None, drop="before")
    result = run.attempt("guest", vmid=101, disks={"scsi0": {"size": 9}}, config={"cores": 2}, wait_timeout=1)
    assert result["msg"].endswith(
        "Already done: grow scsi0 to 9G. Sent without an answer, so perhaps done: change cores."
    )
    assert (result["changed"], changes(result)) == (True, {"scsi0.size": ("8G", "9G")})


def test_a_failure_lists_the_part_of_a_refused_write_that_was_applied(run, sim):
    add_vm(sim, running=True, net1="virtio,bridge=vmbr1", boot="order=scsi0")
    sim.refuse_unplug(101)
    result = run.attempt("vm_config", vmid=101, config={"net1": "absent", "onboot": True})
    assert "Already done: take back what the failed write left pending; change onboot." in result["msg"]
    assert (changes(result), sim.config(101)["onboot"], sim.pending(101)) == ({"onboot": (None, "true")}, 1, {})


def test_a_disk_that_someone_attaches_after_a_modules_plan_stays(run, sim):
    add_vm(sim)
    sim.intercept("PUT", "*/resize", before=lambda _: edit(sim, 101, scsi1="local-lvm:500"))
    message = run.error("vm_disks", vmid=101, disks={"scsi0": {"size": 9}, "scsi1": "absent"})
    assert "would now destroy the volume local-lvm:vm-101-disk-1 (scsi1, 500G), which the plan did not show" in message
    assert (len(sim.volumes(101)), len(sim.writes)) == (2, 1)


def test_guest_state_does_not_apply_a_forced_removal_that_came_after_its_plan(run, sim):
    add_vm(sim, running=True, sata0="local-lvm:1")
    sim.intercept("GET", "*/status/current", before=lambda _: edit(sim, 101, delete="sata0", force=1))
    assert "would now destroy the volume" in run.error("guest_state", vmid=101, state="stopped")
    assert (len(sim.volumes(101)), sim.guest(101).running, sim.writes) == (2, True, [])


@pytest.mark.parametrize("seed", range(1, 7))
def test_harm_follows_a_container_clones_volumes_however_they_are_numbered(run, sim, seed):
    sim.reset(seed=seed)
    add_ct(sim, 9000, "tpl", template=True, mp0="local-lvm:1,mp=/a", mp1="local-lvm:1,mp=/b")
    kept = sim.volume(9000, "mp1").content
    disks = {"mp0": "absent", "rootfs": {"size": 5}}
    converges(run, "guest", type="ct", name="box", node="pve2", clone={"source": "tpl", "full": True}, disks=disks)
    assert (len(sim.volumes(100)), sim.volume(100, "mp1").origin, sim.volume(100, "rootfs").size) == (
        2,
        kept,
        5 * 2**30,
    )


def test_guest_info_takes_no_vmid_of_zero_for_all_guests(run, sim):
    add_vm(sim)
    assert "vmid: 0 is not a whole number from 100" in run.error("guest_info", vmid=0)
