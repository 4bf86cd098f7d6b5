"""A volume is not freed under another guest, and is not called freed while it is there."""

import pytest

from ansible_collections.steady.proxmox.plugins.module_utils._ansible.arguments import validated
from ansible_collections.steady.proxmox.plugins.module_utils._ansible.definitions import MODULES
from ansible_collections.steady.proxmox.plugins.module_utils._ansible.execute import Context, execute
from tests.support.guests import add_ct, add_vm, edit
from tests.support.logins import login
from tests.support.modules import changes
from tests.support.outcomes import converges, refusal

DISK = "local-lvm:vm-101-disk-1"
FREEING = {
    "slot": {"disks": {"scsi1": "absent"}},
    "move": {"disks": {"scsi1": {"storage": "shared"}}},
    "migration": {"node": "pve2", "migrate": True},
    "guest": {"state": "absent"},
}


def volids(sim):
    return {volume.volid for volume in sim.volumes()}


def reads_of(sim, vmid):
    return [each for each in sim.requests if f"/{vmid}/" in each.path]


@pytest.mark.parametrize("work", FREEING)
def test_a_volume_is_not_freed_under_another_guest(run, sim, work):
    add_vm(sim, scsi1="local-lvm:1", running=True)
    add_vm(sim, 102, "user", scsi3=DISK)
    assert f"{DISK} is also attached to vm user (102) as scsi3" in refusal(run, "guest", vmid=101, **FREEING[work])
    edit(sim, 102, delete="scsi3")
    converges(run, "guest", vmid=101, **FREEING[work])


@pytest.mark.parametrize("how", ["container", "pending", "path", "other node", "unused here"])
def test_every_way_of_having_it_attached_counts(run, sim, how):
    add_vm(sim, scsi1="shared:1" if how == "other node" else "local-lvm:1")
    volume = sim.volume(101, "scsi1").volid
    if how == "container":
        add_ct(sim, 102, mp0=f"{volume},mp=/data")
    else:
        add_vm(sim, 102, "user", node="pve2" if how == "other node" else "pve1", running=how == "pending")
        if how == "path":
            sim.edit_config(102, sata0="/dev/pve/vm-101-disk-1")
        else:
            edit(sim, 102, sata0=volume)
    if how == "unused here":
        run("vm_disks", vmid=101, disks={"scsi1": "detached"})
    assert "(102) as" in refusal(run, "vm_disks", vmid=101, disks={"scsi1": {"state": "absent", "volume": volume}})


def test_the_look_is_taken_only_for_a_free_and_only_where_the_volume_is(run, sim):
    add_vm(sim, scsi1="local-lvm:1", scsi2="local-lvm:1")
    add_vm(sim, 102, "near")
    sim.add_volume(DISK, 2**30, "pve2")
    add_vm(sim, 103, "far", node="pve2", scsi1=DISK)
    run("vm_disks", vmid=101, disks={"scsi0": {"size": 9}, "scsi3": {"size": 1, "storage": "shared"}})
    run("vm_disks", vmid=101, disks={"scsi3": "detached"})
    assert not reads_of(sim, 102)
    run("vm_disks", vmid=101, disks={"scsi1": "absent", "scsi2": "absent"})
    assert (len(reads_of(sim, 102)), reads_of(sim, 103)) == (1, [])


def test_a_new_guest_needs_no_look(run, sim):
    add_vm(sim, 9000, "tpl", template=True)
    add_vm(sim, 102, "other")
    run("guest", vmid=101, name="web", node="pve2", clone={"source": 9000}, disks={"scsi0": {"storage": "shared"}})
    assert (sim.guest(101).node, sim.volume(101, "scsi0").storage, reads_of(sim, 102)) == ("pve2", "shared", [])


def test_hosts_share_the_look_until_one_of_them_borrows(sim, tmp_path):
    def host(**arguments):
        context = Context(False, login("admin"), print, shared_folder=str(tmp_path), adapter=sim.adapter())
        return execute("guest", validated("guest", MODULES["guest"], arguments), context)

    for vmid in (101, 102, 103, 104):
        add_vm(sim, vmid, f"vm{vmid}")
    assert [host(vmid=vmid, state="absent").get("msg") for vmid in (101, 102)] == [None, None]
    assert len(reads_of(sim, 104)) == 1
    host(vmid=104, disks={"scsi1": {"borrow": "local-lvm:vm-103-disk-0"}})
    assert "vm104 (104)" in host(vmid=103, state="absent")["msg"]
    host(vmid=104, disks={"scsi1": "absent"})
    assert (host(vmid=103, state="absent").get("msg"), list(sim.guests())) == (None, [104])


@pytest.mark.parametrize("noticed", [True, False])
def test_a_node_that_is_down_is_named_and_holds_nothing_up(run, sim, noticed):
    add_vm(sim, scsi1="shared:1")
    add_vm(sim, 102, "far", node="pve2")
    sim.set_offline("pve2", noticed=noticed)
    result = run("vm_disks", vmid=101, node="pve1", disks={"scsi1": "absent"})
    assert "cannot tell whether a guest on pve2" in result["warnings"][0]
    assert "scsi1" not in sim.config(101)


@pytest.mark.parametrize("sim", ["9.2", "8.4"], indirect=True)
def test_a_volume_that_outlives_its_vm_is_not_reported_as_destroyed(run, sim):
    add_vm(sim, scsi1="local-lvm:1")
    sim.fail_free(DISK, "in use")
    result = run.attempt("guest_state", vmid=101, state="absent")
    assert (result["failed"], result["changed"], volids(sim)) == (True, True, {DISK})
    assert f"pvesm free {DISK}" in result["msg"]
    assert [changes(result)[key][1] for key in ("scsi0", "scsi1")] == ["(destroyed)", "(left on its storage)"]


def test_the_task_tells_of_it_where_the_login_loses_sight_of_the_volume(run, sim):
    add_vm(sim, scsi1="local-lvm:1", pool="team")
    sim.fail_free(DISK, "in use")
    assert f"did not free {DISK}" in run.error("guest_state", vmid=101, state="absent", who="pooled")


@pytest.mark.parametrize(
    "disks", [{"scsi1": {"storage": "shared"}}, {"cloudinit": "absent"}], ids=["move", "cloudinit"]
)
def test_a_quiet_failure_fails_the_task_once_the_rest_is_done(run, sim, disks):
    add_vm(sim, scsi1="local-lvm:1", ide2="local-lvm:cloudinit")
    sim.fail_free("local-lvm:*", "in use")
    message = run.error("guest", vmid=101, disks=disks, config={"cores": 3})
    assert ("did not free local-lvm:vm-101-" in message, sim.config(101)["cores"]) == (True, 3)


def test_a_container_keeps_the_source_of_a_move_that_it_could_not_free(run, sim):
    add_ct(sim)
    sim.fail_free("local-lvm:*", "in use")
    assert "still there as unused0" in run.error("ct_disks", vmid=201, disks={"rootfs": {"storage": "shared"}})


def test_the_volumes_of_the_next_guest_with_the_id_are_no_leftovers(run, sim):
    add_vm(sim)
    sim.intercept("GET", "*/content", before=lambda _: add_vm(sim, name="next"))
    assert run("guest_state", vmid=101, state="absent")["changed"]


def test_the_cloud_init_drive_of_a_running_vm_is_filled_before_the_old_one_goes(run, sim):
    add_vm(sim, ide2="local-lvm:cloudinit", running=True)
    builds = sim.guest(101).cloudinit_builds
    result = converges(run, "vm_disks", vmid=101, disks={"cloudinit": {"storage": "shared"}})
    assert changes(result) == {"ide2.storage": ("local-lvm", "shared")}
    assert result["sent"] == [
        ("move_disk", {"disk": "ide2", "storage": "shared", "delete": "0"}),
        ("cloudinit", {}),
        ("config", {"delete": "unused0"}),
    ]
    assert sim.guest(101).cloudinit_builds > builds
    assert [volume for volume in volids(sim) if "cloudinit" in volume] == [sim.volume(101, "ide2").volid]


def test_a_former_cloud_init_drive_that_blocks_the_way_back_is_named(run, sim):
    add_vm(sim, ide2="local-lvm:cloudinit")
    sim.call("root", "POST", f"{sim.path(101)}/move_disk", disk="ide2", storage="shared")
    back = {"cloudinit": {"storage": "local-lvm"}}
    assert "Destroy it with unused0" in refusal(run, "vm_disks", vmid=101, disks=back)
    converges(run, "vm_disks", vmid=101, disks={"unused0": {"state": "absent", "volume": "local-lvm:vm-101-cloudinit"}})
    converges(run, "vm_disks", vmid=101, disks=back)


def test_a_copy_that_a_migration_leaves_on_the_old_node_is_named(run, sim):
    add_vm(sim, scsi1="local-lvm:1")
    sim.fail_free(DISK, "in use")
    message = run.error("guest", vmid=101, node="pve2", migrate=True)
    assert (f"did not free {DISK}. No config on pve1" in message, sim.guest(101).node) == (True, "pve2")
