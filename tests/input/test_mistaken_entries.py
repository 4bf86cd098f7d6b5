"""Declarations that read as harmless, and would cost data if they were taken word for word."""

import pytest

from ansible_collections.steady.proxmox.plugins.plugin_utils.role.variables import _merged_disks
from tests.support.guests import SSH_KEY, add_ct, add_vm, edit
from tests.support.outcomes import converges, is_settled, refusal

OLD = {"state": "absent", "volume": "local-lvm:vm-101-disk-1"}


@pytest.mark.parametrize("entry", [{"scsi2": {"size": 1, "storage": "local-lvm"}}, {"scsi3": {"storage": "local-lvm"}}])
def test_no_volume_is_made_where_it_could_get_a_name_that_is_declared_absent(run, sim, entry):
    add_vm(sim, scsi3="shared:1")
    assert "could get the name local-lvm:vm-101-disk-1" in refusal(
        run, "vm_disks", vmid=101, disks={"unused0": OLD, **entry}
    )


@pytest.mark.parametrize("rest", [{"disks": {"unused0": OLD, "scsi2": "detached"}}, {"exclusive": True}])
def test_a_forgotten_absent_entry_does_not_destroy_a_disk_that_is_being_detached(run, sim, rest):
    add_vm(sim, scsi2="local-lvm:1")
    assert "its name has been used again" in refusal(run, "vm_disks", vmid=101, **{"disks": {"unused0": OLD}, **rest})


@pytest.mark.parametrize("described", [{"iso": "local:iso/install.iso"}, {"path": "/dev/sdb"}])
def test_removing_a_cd_rom_or_device_does_not_destroy_a_disk_in_that_slot(run, sim, described):
    add_vm(sim, ide2="local-lvm:1")
    assert "holds a disk" in refusal(run, "vm_disks", vmid=101, disks={"ide2": {**described, "state": "absent"}})


@pytest.mark.parametrize("lower", ["absent", {"state": "absent"}, {"state": "detached"}])
def test_a_hosts_disk_overrules_its_groups_removal(run, sim, lower):
    add_vm(sim, scsi1="local-lvm:1")
    assert is_settled(run, "vm_disks", vmid=101, disks=_merged_disks({"scsi1": lower}, {"scsi1": {"size": 1}}))
    assert _merged_disks({"scsi1": {"state": "absent"}}, {"scsi1": {"size": ""}})["scsi1"]["state"] == "absent"


def test_a_guest_without_a_name_is_not_taken_for_ours(run, sim):
    add_vm(sim, name=None)
    for declared in ({"state": "absent"}, {"clone": {"source": 9000}, "config": {"cores": 2}}):
        assert "has no name, so it may not be files1" in refusal(run, "guest", vmid=101, name="files1", **declared)
    converges(run, "guest", vmid=101, name="vm-101", state="absent")
    assert sim.guests() == {}


def test_a_list_of_blank_answers_removes_nothing(run, sim):
    add_vm(sim, tags="a", nameserver="192.0.2.1", scsi1="local-lvm:1", net0="virtio,bridge=vmbr0,trunks=5")
    run("vm_config", vmid=101, config={"sshkeys": SSH_KEY})
    blanks = {"sshkeys": [""], "tags": [None], "nameserver": ["", " "], "boot": [""], "net0": {"trunks": [""]}}
    assert is_settled(run, "vm_config", vmid=101, config=blanks)
    assert is_settled(run, "vm_disks", vmid=101, disks={"scsi1": {"size": ""}}, exclusive=True)


def test_another_guests_volume_is_not_grown(run, sim):
    add_vm(sim), add_vm(sim, 102, "other")
    edit(sim, 101, scsi1="local-lvm:vm-102-disk-0")
    assert "belongs to the guest 102" in refusal(run, "vm_disks", vmid=101, disks={"scsi1": {"size": 9}})


def test_a_container_is_not_stopped_for_what_proxmox_will_refuse(run, sim):
    add_ct(sim, running=True)
    sim.call("root", "POST", "/nodes/pve1/lxc/201/snapshot", snapname="before")
    message = refusal(run, "guest_placement", vmid=201, node="pve2", restart="if_pending")
    assert "the snapshot before cannot leave the storage local-lvm" in message
    add_ct(sim, 202, "bound", running=True, mp0="/srv/share,mp=/share")
    assert "mp0: a container template can have no host path" in refusal(run, "guest_state", vmid=202, state="template")


@pytest.mark.parametrize("entry", [{"virtio1": {"volume": OLD["volume"]}, "scsi2": "absent"}, {"scsi2": OLD}])
def test_a_local_volume_is_not_named_across_a_migration(run, sim, entry):
    add_vm(sim, scsi2="local-lvm:1", running=True, boot="order=scsi0")
    assert "renames local volumes" in refusal(run, "guest", vmid=101, node="pve2", migrate=True, disks=entry)


def test_a_shared_volume_keeps_its_name_across_a_migration(run, sim):
    add_vm(sim, scsi2="shared:1", running=True, boot="order=scsi0")
    disk = sim.volume(101, "scsi2")
    converges(run, "guest", vmid=101, node="pve2", migrate=True, disks={"virtio1": {"volume": disk.volid}})
    assert (sim.guest(101).node, sim.volume(101, "virtio1").content) == ("pve2", disk.content)


def test_a_guest_written_by_hand_is_held_to_its_name(run, sim):
    add_vm(sim, name="prod-db")
    guest = {"vmid": 101, "type": "vm", "name": "scratch"}
    assert "is named prod-db, not scratch" in refusal(run, "guest_state", guest=guest, state="absent")
    converges(run, "guest_state", guest={**guest, "name": "prod-db"}, state="absent")
    assert sim.guests() == {}


def test_exclusive_keeps_a_declared_bootdisk(run, sim):
    add_vm(sim, scsi1="local-lvm:1", boot="order=scsi1")
    converges(run, "guest", vmid=101, exclusive=True, config={"boot": "c", "bootdisk": "scsi0"})
    assert ("scsi0" in sim.config(101), "scsi1" in sim.config(101)) == (True, False)


@pytest.mark.parametrize(
    ("module", "add", "slot", "disk"),
    [("vm_disks", add_vm, "scsi1", "local-lvm:1"), ("ct_disks", add_ct, "mp0", "local-lvm:1,mp=/data")],
)
def test_a_snapshot_counts_although_the_config_has_no_parent(run, sim, module, add, slot, disk):
    add(sim, 101, **{slot: disk})
    sim.call("root", "POST", f"{sim.path(101)}/snapshot", snapname="before")
    sim.edit_config(101, parent=None)
    assert "part of the snapshot before" in refusal(run, module, vmid=101, disks={slot: "absent"})


def test_a_renamed_guest_is_destroyed_by_the_declaration_that_renamed_it(run, sim):
    add_vm(sim, name="www")
    add_vm(sim, 102, name=None)
    declared = {"name": "web", "config": {"name": "www", "cores": 2}, "state": "absent"}
    assert "has no name" in refusal(run, "guest", vmid=102, **declared)
    converges(run, "guest", vmid=101, **declared)
    assert list(sim.guests()) == [102]


def test_exclusive_leaves_a_bind_mount_that_a_pending_volume_hides(run, sim):
    add_ct(sim, running=True, mp0="/srv/share,mp=/share")
    edit(sim, 201, mp0="local-lvm:1,mp=/share")
    assert "a pending change swaps /srv/share" in refusal(run, "ct_disks", vmid=201, disks={}, exclusive=True)
