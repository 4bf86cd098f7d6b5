"""The cloud-init drive, its settings and its password."""

from unittest.mock import ANY

import pytest

from tests.pvesim import ApiError
from tests.support.guests import add_vm, edit
from tests.support.modules import changes
from tests.support.outcomes import converges, is_settled, refusal

SHA512 = "$6$salt$IxDD3jeSOb5eB1CX5LBsqZFVkJdido3OUILO5Ifz5iwMuTS4XMS130MTSuDDl3aCI6WouIL9AjRbLCelDCy.g."


def test_a_new_drive_takes_a_free_ide_slot_and_the_boot_disks_storage(run, sim):
    add_vm(sim, scsi1="shared:1", ide2="none,media=cdrom", boot="order=scsi1")
    result = converges(run, "vm_disks", vmid=101, disks={"cloudinit": {}})
    assert result["sent"] == [("config", {"ide0": "shared:cloudinit"})]
    assert sim.config(101)["ide0"] == "shared:101/vm-101-cloudinit.qcow2,media=cdrom"


def test_the_drive_changes_slot_and_keeps_its_storage(run, sim):
    add_vm(sim, ide0="shared:cloudinit")
    result = converges(run, "vm_disks", vmid=101, disks={"cloudinit": {"slot": "scsi5"}})
    assert [params for _, params in result["sent"]] == [{"delete": "ide0"}, {"scsi5": "shared:cloudinit"}]
    assert "ide0" not in sim.config(101)
    assert len(sim.volumes(101)) == 2


def test_a_disk_may_take_the_slot_that_the_drive_leaves(run, sim):
    add_vm(sim, scsi1="local-lvm:cloudinit")
    disks = {"scsi1": {"size": 1, "storage": "local"}, "cloudinit": {"slot": "ide2"}}
    converges(run, "vm_disks", vmid=101, disks=disks)
    assert (sim.config(101)["scsi1"][:6], "cloudinit" in sim.config(101)["ide2"]) == ("local:", True)


def test_the_drive_moves_to_another_storage_and_is_removed(run, sim):
    add_vm(sim, ide0="local-lvm:cloudinit")
    converges(run, "vm_disks", vmid=101, disks={"cloudinit": {"storage": "shared"}})
    assert sim.config(101)["ide0"].startswith("shared:101/vm-101-cloudinit")
    assert "cloudinit: {state: absent}" in refusal(run, "vm_disks", vmid=101, disks={"ide0": "absent"})
    result = converges(run, "vm_disks", vmid=101, disks={"cloudinit": "absent"})
    assert changes(result)["ide0"][1] == "(destroyed)"
    assert [volume.volid for volume in sim.volumes(101)] == ["local-lvm:vm-101-disk-0"]


def test_an_edit_on_a_running_vm_rebuilds_the_image_and_stays_pending(run, sim):
    add_vm(sim, running=True, ide2="local-lvm:cloudinit", ipconfig0="ip=dhcp")
    builds, disk = sim.guest(101).cloudinit_builds, sim.volume(101, "scsi0").content
    wanted = {"ipconfig0": {"ip": "192.0.2.5/24"}}
    result = converges(run, "vm_config", vmid=101, config=wanted)
    assert (result["pending"], result["changes"][0]["effect"]) == (["ipconfig0"], "restart")
    assert result["sent"] == [("config", {"ipconfig0": "ip=192.0.2.5/24", "description": ANY}), ("cloudinit", {})]
    assert (sim.guest(101).cloudinit_builds, sim.guest(101).starts) == (builds + 1, 1)
    assert sim.volume(101, "scsi0").content == disk
    assert run("vm_config", vmid=101, config=wanted)["pending"] == ["ipconfig0"]


def test_an_edit_restarts_the_vm_only_on_request(run, sim):
    add_vm(sim, running=True, ide2="local-lvm:cloudinit")
    result = converges(run, "guest", vmid=101, config={"ciuser": "ops"}, restart="if_pending")
    assert (result["pending"], sim.guest(101).starts, sim.guest(101).started_with["ciuser"]) == ([], 2, "ops")


@pytest.mark.parametrize(("ostype", "password"), [("l26", "hunter22"), ("l26", SHA512), ("win11", "hunter22")])
def test_a_password_is_sent_only_when_it_differs(run, sim, ostype, password):
    add_vm(sim, ostype=ostype)
    edit(sim, 101, cipassword="old secret")
    result = converges(run, "vm_config", checker="admin", vmid=101, cipassword=password)
    assert changes(result) == {"cipassword": ("(hidden)", "(hidden)")}
    assert result["diff"]["after"] == "cipassword: (hidden)  # changed\n"
    assert result["sent"] == [("config", {"cipassword": password})]


def test_a_plain_password_matches_a_hash_set_by_hand(run, sim):
    add_vm(sim)
    edit(sim, 101, cipassword=SHA512)
    assert is_settled(run, "vm_config", vmid=101, cipassword="password")
    assert not is_settled(run, "vm_config", vmid=101, cipassword="Password")


def test_a_masked_dump_means_unchanged_with_a_warning(run, sim):
    add_vm(sim)
    edit(sim, 101, cipassword="old secret")
    result = run("vm_config", check=True, who="auditor", vmid=101, cipassword="hunter22")
    assert (result["changed"], "VM.Config.Cloudinit" in result["warnings"][0], sim.writes) == (False, True, [])


def test_a_password_is_removed_through_config(run, sim):
    add_vm(sim)
    edit(sim, 101, cipassword="old secret")
    converges(run, "vm_config", vmid=101, config={"cipassword": "absent"})
    assert "cipassword" not in sim.config(101)


def test_a_hash_that_proxmox_would_hash_again_is_refused(run, sim):
    add_vm(sim)
    message = refusal(run, "vm_config", vmid=101, cipassword="$y$j9T$salt$hash")
    assert ("would hash it again" in message, "j9T" in message) == (True, False)


def test_the_drive_may_take_a_slot_that_is_emptied_for_it(run, sim):
    add_vm(sim, ide2="none,media=cdrom")
    converges(run, "vm_disks", vmid=101, disks={"ide2": "absent", "cloudinit": {"slot": "ide2"}})
    assert sim.config(101)["ide2"] == "local-lvm:vm-101-cloudinit,media=cdrom"


@pytest.mark.parametrize("iso", ["local:iso/cloudinit.iso", "local:iso/web-01-cloudinit.iso"])
def test_an_iso_is_not_the_drive_whatever_its_name(run, sim, iso):
    add_vm(sim)
    sim.add_volume(iso, 2**20, "pve1")
    converges(run, "vm_disks", vmid=101, disks={"ide2": {"iso": iso}})
    converges(run, "vm_disks", vmid=101, disks={"cloudinit": {}})
    assert [sim.config(101)[slot].split(",")[0] for slot in ("ide0", "ide2")] == ["local-lvm:vm-101-cloudinit", iso]


def test_a_drive_that_a_pending_disk_replaces_is_neither_doubled_nor_taken_with_that_disk(run, sim):
    add_vm(sim, running=True, hotplug="0", ide0="local-lvm:cloudinit")
    with pytest.raises(ApiError, match="unable to change media type"):  # and it stays pending
        edit(sim, 101, ide0="local-lvm:1")
    assert "qm set 101 --revert ide0" in refusal(run, "vm_disks", vmid=101, disks={"cloudinit": {}})
    assert is_settled(run, "vm_disks", vmid=101, disks={"cloudinit": "absent"})
