"""A clone ends with what was declared, and keeps the rest of its template."""

import pytest

from tests.support.guests import SSH_KEY, add_ct, add_vm
from tests.support.modules import changes
from tests.support.outcomes import converges, refusal

GIB = 2**30
NEW = {"vmid": 120, "name": "new", "clone": {"source": "tpl"}}


def test_a_clone_gets_the_declared_cpu_and_memory(run, sim):
    add_vm(sim, 9000, "tpl", template=True, cores=1, memory=1024)
    result = converges(run, "guest", **NEW, config={"cores": 4, "memory": "4G"})
    assert changes(result)["memory"] == ("1024", "4096")
    assert (sim.config(120)["cores"], sim.config(120)["memory"]) == (4, "4096")


def test_the_clone_module_rejects_a_setting_instead_of_swallowing_it(run, sim):
    add_vm(sim, 9000, "tpl", template=True)
    assert "Unsupported parameters: cores" in refusal(run, "vm_clone", source="tpl", name="new", cores=4)


def test_a_typo_between_role_module_and_type_names_what_was_meant(run, sim):
    assert "Did you mean clone?" in refusal(run, "guest", name="new", guest_clone={"source": "tpl"})
    assert "type: ct" in refusal(run, "guest", name="new", create={"ostemplate": "local:vztmpl/debian-12.tar.gz"})


def test_login_and_hardware_are_written_before_the_first_start(run, sim):
    run.who = "root"
    add_vm(sim, 9000, "tpl", template=True, ide2="local-lvm:cloudinit")
    config = {"ciuser": "ops", "sshkeys": SSH_KEY, "machine": "q35", "bios": "ovmf"}
    config["hostpci0"] = {"host": "0000:01:00.0", "pcie": True}
    result = converges(run, "guest", **NEW, config=config, cipassword="hunter22", state="started")
    booted = sim.guest(120).started_with
    assert (booted["ciuser"], booted["machine"], booted["bios"]) == ("ops", "q35", "ovmf")
    assert booted["hostpci0"] == "0000:01:00.0,pcie=1"
    assert booted["cipassword"].startswith("$5$")
    assert booted["sshkeys"].startswith("ssh-ed25519%20")
    assert result["sent"][-1] == ("start", {})


@pytest.mark.parametrize("boot", [{"boot": "order=scsi0;net0"}, {"boot": "cdn", "bootdisk": "scsi0"}])
def test_a_clone_with_only_a_name_is_its_template(run, sim, boot):
    hardware = {"cores": 3, "scsihw": "megasas", "vga": "qxl", "cpu": "host", "ostype": "win10", **boot}
    add_vm(sim, 9000, "tpl", template=True, **hardware)
    result = converges(run, "guest", **NEW)
    assert [call for call, _ in result["sent"]] == ["clone"]
    assert {key: sim.config(120)[key] for key in hardware} == hardware
    assert [key for key in sim.config(120) if key.startswith(("scsi0", "unused"))] == ["scsi0"]


def test_a_cloned_container_gets_its_extra_volume_once(run, sim):
    add_ct(sim, 9100, "tpl", template=True)
    converges(run, "guest", **NEW, type="ct", disks={"mp0": {"size": "40G", "storage": "local-lvm", "mp": "/data"}})
    assert sim.config(120)["mp0"] == "local-lvm:vm-120-disk-1,mp=/data,backup=1,size=40G"
    assert len(sim.volumes(120)) == 2


def test_the_root_volume_ends_on_the_declared_storage_and_size(run, sim):
    add_ct(sim, 9100, "tpl", template=True)
    converges(run, "guest", **NEW, type="ct", disks={"rootfs": {"size": 10, "storage": "shared"}})
    assert [(volume.volid, volume.size) for volume in sim.volumes(120)] == [("shared:120/vm-120-disk-0.raw", 10 * GIB)]


def test_a_format_that_the_storage_lacks_is_refused(run, sim):
    add_vm(sim, 9000, "tpl", template=True, scsi0="shared:1")
    message = refusal(run, "vm_clone", source="tpl", name="new", storage="local-lvm", format="qcow2")
    assert "cannot hold the format qcow2, only raw" in message


def test_efi_and_tpm_go_to_the_clones_storage(run, sim):
    add_vm(sim, 9000, "tpl", template=True, scsi0="shared:1", efidisk0="shared:1", tpmstate0="shared:1,version=v2.0")
    converges(run, "vm_clone", source="tpl", vmid=120, storage="local-lvm")
    assert sorted(volume.volid for volume in sim.volumes(120)) == [f"local-lvm:vm-120-disk-{n}" for n in range(3)]
    assert not [key for key in sim.config(120) if key.startswith("unused")]


def test_a_container_needs_no_root_when_its_features_are_left_alone(run, sim):
    add_ct(sim, 9100, "tpl", template=True, features="keyctl=1,nesting=1")
    config = {"features": {"keyctl": True}, "cores": 2}
    result = converges(run, "guest", **NEW, type="ct", config=config, who="operator")
    assert result["sent"][1:] == [("config", {"cores": "2"})]


def test_a_protected_template_needs_protection_false_before_its_disks_go(run, sim):
    add_vm(sim, 9000, "tpl", template=True, protection=1, scsi1="local-lvm:1")
    assert "Set protection: false" in refusal(run, "guest", **NEW, disks={"scsi1": "absent"})
    result = converges(run, "guest", **NEW, disks={"scsi1": "absent"}, config={"protection": False})
    assert [params for _, params in result["sent"][1:]] == [{"protection": "0"}, {"delete": "scsi1", "force": "1"}]
    assert len(sim.volumes(120)) == 1


def test_a_new_guest_is_warned_about_what_would_not_work(run, sim):
    add_vm(sim, 9000, "tpl", template=True, scsi0=None, net0=None)
    result = converges(run, "guest", **NEW, disks={"scsi0": {"size": 1, "storage": "local"}}, config={"ciuser": "ops"})
    assert ["no cloud-init drive" in result["warnings"][0], "boot: [scsi0]" in result["warnings"][1]] == [True, True]
    assert sim.config(120)["ciuser"] == "ops"


def test_a_volume_cannot_be_named_before_its_guest_exists(run, sim):
    add_vm(sim, 9000, "tpl", template=True)
    disks = {"scsi0": {"state": "absent", "volume": "local-lvm:vm-120-disk-0"}}
    assert "the guest does not exist yet" in refusal(run, "guest", **NEW, disks=disks)


@pytest.mark.parametrize("drive", [{}, "absent"])
def test_a_new_vm_does_not_start_without_the_drive_for_its_cloud_init_settings(run, sim, drive):
    add_vm(sim, 9000, "tpl", template=True)
    declared = {**NEW, "config": {"ciuser": "ops"}, "state": "started"}
    assert "ciuser will not reach" in refusal(run, "guest", **declared)
    result = converges(run, "guest", **declared, disks={"cloudinit": drive})
    assert not result.get("warnings")
    assert sim.guest(120).running
