"""A migration takes disks straight to their declared storage."""

import pytest

from tests.support.guests import add_ct, add_vm, edit
from tests.support.modules import changes
from tests.support.outcomes import converges, refusal
from tests.support.role import play_role

MOVE = {"node": "pve2", "migrate": True}


@pytest.fixture(autouse=True)
def storages(sim):
    for number in "12":
        sim.add_storage(f"fast{number}", "lvmthin", ["images", "rootdir"], nodes=[f"pve{number}"])


def calls(result):
    return [(call, params.get("targetstorage") or params.get("target-storage")) for call, params in result["sent"]]


@pytest.mark.parametrize("running", [False, True])
def test_one_migration_does_it_and_the_diff_shows_what_must_come_along(sim, run, running):
    add_vm(sim, scsi0="fast1:8", scsi1="fast1:1", scsi2="local-lvm:1", ide2="fast1:cloudinit", running=running)
    data = sim.volume(101, "scsi0").content
    result = converges(run, "guest", vmid=101, **MOVE, disks={"scsi0": {"storage": "fast2"}})
    assert calls(result) == [("migrate", "fast1:fast2")]
    assert {key.partition(".")[0] for key in changes(result)} == {"node", "scsi0", "scsi1", "ide2"}
    homes = [sim.config(101)[slot].partition(":")[0] for slot in ("scsi0", "scsi1", "scsi2")]
    assert (homes, sim.volume(101, "scsi0").content) == (["fast2", "fast2", "local-lvm"], data)
    assert result.get("warnings", []) == []


def test_a_running_container(sim, run):
    add_ct(sim, rootfs="fast1:4", running=True)
    disks = {"rootfs": {"storage": "fast2", "size": "6G"}}
    result = converges(run, "guest", vmid=201, type="ct", **MOVE, disks=disks, restart="if_pending")
    assert calls(result) == [("config", None), ("migrate", "fast1:fast2"), ("resize", None), ("config", None)]
    assert sim.guest(201).running


def test_disks_of_one_storage_part_after_the_migration(sim, run):
    add_vm(sim, scsi0="fast1:8", scsi1="fast1:1")
    disks = {"scsi0": {"storage": "fast2"}, "scsi1": {"storage": "local-lvm"}}
    result = converges(run, "guest", vmid=101, **MOVE, disks=disks)
    assert calls(result) == [("migrate", "fast1:fast2"), ("move_disk", None)]


def test_a_disk_that_is_not_named_keeps_a_storage_that_both_nodes_have(sim, run):
    add_vm(sim, scsi1="local-lvm:1")
    converges(run, "guest", vmid=101, **MOVE, disks={"scsi0": {"storage": "fast2"}})
    assert [sim.config(101)[slot].partition(":")[0] for slot in ("scsi0", "scsi1")] == ["fast2", "local-lvm"]


def test_an_unused_disk_comes_along(sim, run):
    add_vm(sim, scsi0="fast1:8", scsi1="fast1:1")
    edit(sim, 101, delete="scsi1")
    converges(run, "guest", vmid=101, **MOVE, disks={"scsi0": {"storage": "fast2"}})
    assert sim.config(101)["unused0"].startswith("fast2:")


def test_a_task_of_the_role_has_the_storages_from_the_plan(sim, run):
    add_vm(sim, scsi0="fast1:8")
    _, writes = play_role(run, {"vmid": 101, **MOVE, "disks": {"scsi0": {"storage": "fast2"}}})
    assert writes["placement"] == ["migrate"]
    assert sim.config(101)["scsi0"].startswith("fast2:")


def test_refusals_name_the_way_out(sim, run):
    sim.add_storage("files1", "dir", ["images"], nodes=["pve1"])
    add_vm(sim, scsi0="files1:1,format=qcow2")
    assert "Declare one as a disk's storage" in refusal(run, "guest", vmid=101, **MOVE)
    assert "shared storage" in refusal(run, "guest", vmid=101, **MOVE, disks={"scsi0": {"storage": "fast2"}})
    assert "no storage 'fast3'" in refusal(run, "guest", vmid=101, **MOVE, disks={"scsi0": {"storage": "fast3"}})


def test_a_declared_format_follows_the_migration(sim, run):
    sim.add_storage("files2", "dir", ["images"], nodes=["pve2"])
    add_vm(sim, scsi0="fast1:8")
    converges(run, "guest", vmid=101, **MOVE, disks={"scsi0": {"storage": "files2", "format": "qcow2"}})
    assert sim.volume(101, "scsi0").format == "qcow2"


def test_a_running_vm_converts_on_its_way(sim, run):
    sim.add_storage("files1", "dir", ["images"], nodes=["pve1"])
    add_vm(sim, scsi0="files1:1,format=qcow2", running=True)
    result = converges(run, "guest", vmid=101, **MOVE, disks={"scsi0": {"storage": "fast2"}})
    assert calls(result) == [("migrate", "files1:fast2")]


def test_ha_takes_no_map(sim, run):
    add_vm(sim, scsi0="fast1:8")
    sim.call("root", "POST", "/cluster/ha/resources", sid="vm:101", state="stopped")
    sim.settle()
    assert "ha: absent" in refusal(run, "guest", vmid=101, **MOVE, disks={"scsi0": {"storage": "fast2"}})


def test_a_clones_volume_that_is_moved_and_destroyed_is_shown_as_destroyed(sim, run):
    add_ct(sim, 9001, "tpl", template=True, mp1="local-lvm:1,mp=/old")
    clone, disks = {"source": "tpl", "storage": "fast2"}, {"mp1": {"state": "absent"}}
    declared = {"type": "ct", "name": "box", "node": "pve2", "clone": clone, "disks": disks}
    assert "mp1: (destroyed)" in run("guest", check=True, **declared)["diff"]["after"]
    result = run("guest", **declared)
    assert "mp1: (destroyed)" in result["diff"]["after"]
    assert "unused0" not in result["diff"]["after"]
    assert not result.get("warnings")


def test_a_volume_that_is_destroyed_after_a_migration_is_no_unplanned_change(sim, run):
    add_ct(sim, 201, "box", rootfs="fast1:1", mp1="fast1:1,mp=/old")
    disks = {"rootfs": {"storage": "fast2"}, "mp1": {"state": "absent"}}
    assert not converges(run, "guest", type="ct", vmid=201, **MOVE, disks=disks).get("warnings")
