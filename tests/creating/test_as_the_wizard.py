"""A created guest comes out as Proxmox's own wizards make it."""

import pytest

from tests.support.guests import add_ct, add_vm
from tests.support.modules import changes
from tests.support.outcomes import converges, is_settled, refusal

GIB = 2**30
DISK = {"size": 1, "storage": "local-lvm"}
ISO = {"iso": "local:iso/install.iso"}
VM = {"name": "new", "node": "pve1", "create": {}}
CT = {"type": "ct", "name": "new", "node": "pve1"}
OS = {"ostemplate": "local:vztmpl/debian-12.tar.gz"}
WINDOWS = {"ostype": "win11", "machine": "q35", "bios": "ovmf", "net0": {"bridge": "vmbr0"}}
WINDOWS_DISKS = {"scsi0": DISK, "ide2": ISO, "tpmstate0": {"storage": "local-lvm"}}


@pytest.mark.parametrize("sim", ["8.4", "9.2"], indirect=True)
@pytest.mark.parametrize(
    ("machine", "pinned"), [("q35", "pc-q35-"), (None, "pc-i440fx-"), ("pc-q35-8.1", "pc-q35-8.1")]
)
def test_a_windows_vm_gets_a_pinned_machine_and_a_tpm_2(run, sim, machine, pinned):
    result = converges(run, "guest", **VM, config={**WINDOWS, "machine": machine}, disks=WINDOWS_DISKS)
    assert sim.config(100)["machine"].startswith(pinned)
    assert "version=v2.0" in sim.config(100)["tpmstate0"]
    assert changes(result)["ostype"] == (None, "win11")
    assert pinned in str(result["changes"])
    assert "warnings" not in result


def test_a_chain_of_modules_pins_the_machine_too(run, sim):
    made = run("vm_create", name="new", node="pve1")
    converges(run, "vm_config", guest=made["guest"], config=WINDOWS)
    assert sim.config(100)["machine"].startswith("pc-q35-")


def test_a_tpm_has_the_declared_version_and_an_existing_one_keeps_its_own(run, sim):
    add_vm(sim, 101, tpmstate0="local-lvm:1")
    assert is_settled(run, "vm_disks", vmid=101, disks={"tpmstate0": {"storage": "local-lvm"}})
    converges(run, "guest", **VM, disks={"tpmstate0": {"storage": "local-lvm", "version": "v1.2"}})
    assert "v2.0" not in sim.config(100)["tpmstate0"]


def test_windows_11_without_a_tpm_is_warned_of(run):
    assert "gets no TPM" in run("guest", **VM, config=WINDOWS, check=True)["warnings"][0]


@pytest.mark.parametrize(
    ("disks", "config", "order"),
    [
        ({"scsi1": DISK, "scsi0": DISK, "ide2": ISO, "ide0": ISO}, {"net1": {}, "net0": {}}, "scsi0;ide0;ide2;net0"),
        ({"scsi0": DISK, "virtio0": {"import_from": "local:import/cloud.qcow2", "storage": "local"}}, {}, "virtio0"),
        ({"sata0": DISK, "scsi0": "absent", "cloudinit": {}}, {"net0": "absent"}, "sata0"),
        ({}, {"net0": {"bridge": "vmbr0"}}, "net0"),
        ({"scsi0": DISK, "ide2": ISO}, {"boot": ["ide2"]}, "ide2"),
    ],
)
def test_a_created_vm_has_a_boot_order(run, sim, disks, config, order):
    result = converges(run, "guest", **VM, disks=disks, config=config)
    assert sim.config(100)["boot"] == f"order={order}"
    assert "boot" in changes(result)
    assert len([params for _, params in result["sent"] if "boot" in params]) == 1


def test_a_vm_that_exists_is_given_no_boot_order(run, sim):
    run("vm_create", name="new", node="pve1")
    result = converges(run, "guest", **VM, disks={"scsi0": DISK})
    assert not sim.config(100)["boot"].strip()
    assert "has no boot order" in result["warnings"][0]


@pytest.mark.parametrize("create", [{}, {"storage": "local", "size": "8G"}])
def test_a_container_is_made_with_its_declared_root_volume(run, sim, create):
    result = converges(run, "guest", **CT, create={**OS, **create}, disks={"rootfs": {**DISK, "size": "2G"}})
    assert (sim.volume(100, "rootfs").volid, sim.volume(100, "rootfs").size) == ("local-lvm:vm-100-disk-0", 2 * GIB)
    assert len(result["sent"]) == 1


@pytest.mark.parametrize("sim", ["8.4", "9.2"], indirect=True)
@pytest.mark.parametrize("unprivileged", [True, False])
def test_an_exported_container_is_made_again_as_privileged_as_it_was(run, sim, unprivileged):
    add_ct(sim, 201, unprivileged=int(unprivileged))
    (found,) = run("guest_info", vmid=201)["guests"]
    assert found["config"]["unprivileged"] is unprivileged
    assert is_settled(run, "ct_config", vmid=201, config=found["config"])
    run("guest_state", vmid=201, state="absent")  # or its MAC address would be taken
    converges(run, "guest", **CT, create=OS, config=found["config"], disks=found["disks"])
    assert sim.config(100).get("unprivileged", 0) == unprivileged


def test_two_words_on_unprivileged_must_agree(run):
    create = {**OS, "storage": "local-lvm", "unprivileged": True}
    assert "create and config" in refusal(run, "guest", **CT, create=create, config={"unprivileged": False})


def test_the_role_makes_the_same_guests(ansible, server):
    common = {"guest_node": "pve1"}
    hosts = {
        "win": {**common, "guest_vmid": 110, "guest_create": {}, "guest_config": WINDOWS, "guest_disks": WINDOWS_DISKS},
        "box": {
            **common,
            "guest_vmid": 111,
            "guest_type": "ct",
            "guest_create": OS,
            "guest_config": {"unprivileged": False},
            "guest_disks": {"rootfs": {**DISK, "size": "2G"}},
        },
    }
    ansible.apply(hosts)
    assert server.config(110)["machine"].startswith("pc-q35-")
    assert server.config(110)["boot"] == "order=scsi0;ide2;net0"
    assert (server.config(111).get("unprivileged"), server.volume(111, "rootfs").size) == (None, 2 * GIB)
