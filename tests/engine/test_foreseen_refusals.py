"""What the server would refuse is refused by the plan, with a read-only token too. The server is asked to be sure."""

import pytest

from tests.pvesim import ApiError
from tests.support.guests import add_ct, add_vm, edit
from tests.support.modules import changes
from tests.support.outcomes import converges, refusal

AWAY = {"vmid": 101, "node": "pve2", "migrate": True}
ONLY_LIVE = [
    {"usb0": "mapping=stick"},
    {"hostpci0": "mapping=gpu"},
    {"virtiofs0": "share"},
    {"amd-sev": "type=std"},
    {"vga": "std,clipboard=vnc", "machine": "pc-i440fx-9.2"},
]


@pytest.fixture(autouse=True)
def storages(sim):
    sim.add_node("pve3")
    for kind, name in (("usb", "stick"), ("pci", "gpu"), ("dir", "share")):
        sim.add_mapping(kind, name)
    sim.add_storage("tank", "zfspool")
    sim.add_storage("chain", "dir", volume_chain=True)


def server_refuses(sim, path, method="POST", **params):
    with pytest.raises(ApiError):
        sim.call("root", method, f"{sim.path(101)}/{path}", **params)


def refused_migration(run, node="pve2"):
    message = refusal(run, "guest", **{**AWAY, "node": node})
    live = {"online": 1, "with-local-disks": 1} if run.sim.guest(101).running else {}
    server_refuses(run.sim, "migrate", target=node, **live)
    return message


def snapshot(sim):
    sim.call("root", "POST", f"{sim.path(101)}/snapshot", snapname="before")


@pytest.mark.parametrize("config", ONLY_LIVE)
def test_a_device_that_only_a_stopped_vm_takes_along(run, sim, config):
    add_vm(sim, running=True, **config)
    assert f"{next(iter(config))}: a running VM" in refused_migration(run)
    converges(run, "guest", **AWAY, state="stopped")
    assert sim.guest(101).node == "pve2"


@pytest.mark.parametrize("config", [{"serial0": "/dev/ttyS0"}, {"parallel0": "/dev/parport0"}, {"ivshmem": "size=4"}])
def test_a_device_that_stays_on_its_node(run, sim, config):
    add_vm(sim, **config)
    assert f"{next(iter(config))}: a device of pve1" in refused_migration(run)


@pytest.mark.parametrize("with_snapshot", [True, False])
def test_a_running_replicated_vm_goes_only_to_its_copy(run, sim, with_snapshot):
    add_vm(sim, running=True, scsi0="tank:1")
    if with_snapshot:
        snapshot(sim)
    sim.add_replication(101, "pve2")
    assert "holds a copy: pve2" in refused_migration(run, "pve3")
    converges(run, "guest", **AWAY)
    assert sim.guest(101).node == "pve2"


def test_a_snapshot_of_a_disk_that_is_not_replicated_keeps_a_running_vm(run, sim):
    add_vm(sim, running=True, scsi0="tank:1", scsi1="tank:1,replicate=0")
    snapshot(sim)
    sim.add_replication(101, "pve2")
    assert "scsi1 is not replicated to pve2" in refused_migration(run)


def test_a_job_that_is_being_removed_blocks_its_target(run, sim):
    add_vm(sim, scsi0="tank:1")
    sim.call("root", "DELETE", f"/cluster/replication/{sim.add_replication(101, 'pve2')}")
    assert "is being removed" in refused_migration(run)


def test_a_volume_chain_keeps_its_snapshots_and_needs_a_new_machine(run, sim):
    add_vm(sim, scsi0="chain:1,format=qcow2", machine="pc-i440fx-9.2")
    assert "version 10.0 or later" in refusal(run, "guest", vmid=101, state="started")
    snapshot(sim)
    assert "cannot leave the storage chain" in refused_migration(run)


@pytest.mark.parametrize(
    ("config", "advice"),
    [({"hotplug": ["memory"], "memory": 2048}, "Set numa: true"), ({"hotplug": ["memory"], "numa": True}, "1024 MiB")],
)
@pytest.mark.parametrize("running", [True, False])
def test_a_vm_is_not_taken_down_for_settings_that_it_cannot_start_with(run, sim, config, advice, running):
    add_vm(sim, running=running)
    assert advice in refusal(run, "guest", vmid=101, config=config, state="started", restart="if_pending")
    run("guest", vmid=101, config=config, state="stopped")
    server_refuses(sim, "status/start")


def test_an_unprivileged_container_does_not_start_with_a_quota(run, sim):
    add_ct(sim, 101)
    options = {"type": "ct", "vmid": 101, "disks": {"rootfs": {"quota": True}}}
    assert "quota: false on rootfs" in refusal(run, "guest", **options, state="started")
    run("guest", **options)
    server_refuses(sim, "status/start")


def test_a_vm_is_not_cloned_from_a_snapshot_on_zfs(run, sim):
    add_vm(sim, scsi0="tank:1")
    snapshot(sim)
    assert "cannot copy" in refusal(run, "vm_clone", name="new", source="web", snapshot="before")
    server_refuses(sim, "clone", newid=105, snapname="before")


def test_a_replicated_vm_takes_only_disks_that_replicate(run, sim):
    add_vm(sim, scsi0="tank:1")
    sim.add_replication(101, "pve2")
    disk = {"storage": "local-lvm", "size": 1}
    assert "replicate: false" in refusal(run, "vm_disks", vmid=101, disks={"scsi1": disk})
    server_refuses(sim, "config", scsi1="local-lvm:1")
    fitting = {"scsi1": {**disk, "replicate": False}, "scsi2": {**disk, "storage": "shared"}}
    converges(run, "vm_disks", vmid=101, disks=fitting)


def test_another_guests_disk_is_imported_only_on_its_node(run, sim):
    add_vm(sim)
    add_vm(sim, 102, "far", node="pve2", scsi0="shared:1")
    add_vm(sim, 103, "near")
    edit(sim, 103, ide2="local-lvm:cloudinit")
    for source, reason in (
        (sim.volume(102, "scsi0").volid, "is on pve2"),
        ("local-lvm:vm-103-cloudinit", "cloud-init"),
    ):
        assert reason in refusal(
            run, "vm_disks", vmid=101, disks={"scsi1": {"storage": "local", "import_from": source}}
        )
        server_refuses(sim, "config", scsi1=f"local:0,import-from={source}")


@pytest.mark.parametrize("disk", ["local:1,format=qcow2", "tank:1"])
def test_a_template_stays_while_it_has_linked_clones(run, sim, disk):
    add_vm(sim, template=True, scsi0=disk)
    sim.call("root", "POST", f"{sim.path(101)}/clone", newid=102, name="child")
    destroy = {"vmid": 101, "state": "absent", "allow_template": True}
    assert "linked clone vm child (102)" in refusal(run, "guest", **destroy)
    with pytest.raises(ApiError):
        sim.call("root", "DELETE", sim.path(101))
    run("guest", vmid=102, state="absent")
    run("guest", **destroy)
    assert not sim.guests()


def test_virtual_devices_and_a_capable_mapping_are_no_obstacle(run, sim):
    sim.add_mapping("pci", "gpu", "pve1", "pve2", live=True)
    add_vm(sim, running=True, serial0="socket", usb0="spice", vga="std,clipboard=vnc", hostpci0="mapping=gpu")
    assert "gpu has nothing on pve3" in refused_migration(run, "pve3")
    assert changes(converges(run, "guest", **AWAY))["node"] == ("pve1", "pve2")


def test_a_containers_nic_must_fit_its_bridge(run, sim):
    add_ct(sim, 101)
    assert "the 1500 of vmbr0" in refusal(run, "ct_config", vmid=101, config={"net0": {"mtu": 9000}})
    server_refuses(sim, "config", "PUT", net0="name=eth0,bridge=vmbr0,mtu=9000")
    slaac = {"net0": {"host-managed": True, "ip6": "auto"}}
    assert "host-managed" in refusal(run, "ct_config", vmid=101, config=slaac)
    sim.add_bridge("vmbr9", mtu=9000)
    converges(run, "ct_config", vmid=101, config={"net0": {"bridge": "vmbr9", "mtu": 9000}})


def test_a_custom_cpu_model_must_exist(run, sim):
    add_vm(sim)
    sim.add_cpu_model("fleet")
    assert "custom-fleet" in refusal(run, "vm_config", vmid=101, config={"cpu": "custom-flete"})
    sim.add_token("blind", {"/": ["VM.Audit"]})
    converges(run, "vm_config", checker="blind", vmid=101, config={"cpu": "custom-fleet"})
