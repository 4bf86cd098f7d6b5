"""Each module's EXAMPLES, run as they stand."""

import re

import pytest
import yaml

from tests.support.guests import add_ct, add_vm
from tools.lab import add_templates
from tools.reference.sources import module_names, module_source

GIB = 2**30


@pytest.fixture
def example(ansible, server, request):
    """Runs the examples of the module that the test is named for."""
    add_templates(server)

    def play():
        server.refresh_listing()
        server.clear_requests()
        return ansible.tasks(yaml.safe_load(module_source(request.node.name.removeprefix("test_")).EXAMPLES))

    return play


def has(sim, vmid, **values):
    return {key: sim.config(vmid).get(key) for key in values} == values


def test_every_module_has_its_test_here():
    missing = [f"test_{name}" for name in module_names() if f"test_{name}" not in globals()]
    assert missing == [], "Add these tests to this file. Each runs its module's EXAMPLES with the fixture example."


def test_guest(example, server):
    example()
    assert (server.guest(100).started_with["boot"], server.volume(100, "scsi1").size) == ("order=scsi0", 500 * GIB)
    assert [server.guest(vmid).started_with["cores"] for vmid in (121, 122)] == [2, 4]
    assert has(server, 122, name="web2", ipconfig0="gw=192.0.2.1,ip=192.0.2.22/24")
    assert (example().changed, server.writes) == (0, [])


def test_vm_clone(example, server):
    example()
    linked, full = server.guest(100), server.guest(300)
    assert (linked.name, linked.node, full.name, full.node, full.pool) == ("test1", "pve1", "db1", "pve2", "team")
    assert [write.params["full"] for write in server.writes if write.path.endswith("/clone")] == ["0", "1"]
    assert server.volume(300, "scsi0").volid == "shared:300/vm-300-disk-0.qcow2"
    assert has(server, 300, onboot=1)


def test_ct_clone(example, server):
    example()
    assert has(server, 202, hostname="dns2", rootfs="local-lvm:vm-202-disk-0,size=4G")
    assert server.guest(202).running


def test_vm_create(example, server):
    example()
    assert has(server, 9001, name="cloud-base", template=1, boot="order=scsi0")
    disk = server.volume(9001, "scsi0")
    assert (disk.size, disk.origin is not None) == (8 * GIB, True)
    assert any("vm-9001-cloudinit" in str(value) for value in server.config(9001).values())


def test_ct_create(example, server):
    example()
    assert has(server, 210, hostname="proxy1", unprivileged=1, rootfs="local-lvm:vm-210-disk-0,size=8G")
    assert {"name=eth0", "bridge=vmbr0", "ip=dhcp"} <= set(server.config(210)["net0"].split(","))


def test_vm_config(example, server):
    add_vm(server, 120, "web1", net0="virtio=BC:24:11:00:00:01,bridge=vmbr1,rate=5", net1="virtio,bridge=vmbr0")
    example()
    assert has(server, 120, boot="order=scsi0", onboot=1, cores=4, memory="8192", tags="prod;web", net1=None)
    assert has(server, 120, net0="virtio=BC:24:11:00:00:01,bridge=vmbr1,tag=10")
    assert has(server, 120, ciuser="ops", ipconfig0="gw=192.0.2.1,ip=192.0.2.20/24", nameserver="192.0.2.53")


def test_ct_config(example, server):
    add_ct(server, 201, "dns1")
    mac = re.search(r"hwaddr=[^,]+", server.config(201)["net0"])[0]
    example()
    assert has(server, 201, hostname="resolver1", onboot=1, memory=1024, features="nesting=1")
    assert {mac, "bridge=vmbr0", "ip=192.0.2.53/24", "gw=192.0.2.1"} <= set(server.config(201)["net0"].split(","))


def test_vm_disks(example, server):
    add_vm(server, 120, "web1", scsi2="local-lvm:1", scsi3="local-lvm:1")
    detached, destroyed = (server.volume(120, slot) for slot in ("scsi2", "scsi3"))
    example()
    data = server.volume(120, "scsi1")
    assert (server.volume(120, "scsi0").size, data.size, data.format) == (32 * GIB, 100 * GIB, "qcow2")
    assert has(server, 120, scsi2=None, scsi3=None, unused0=detached.volid, unused1=None)
    assert destroyed.content not in [volume.content for volume in server.volumes()]
    assert server.config(120)["sata0"].startswith("local:iso/install.iso,media=cdrom")


def test_ct_disks(example, server):
    add_ct(server, 201, "dns1", mp1="local-lvm:1,mp=/old")
    old = server.volume(201, "mp1").volid
    example()
    assert [server.volume(201, slot).size for slot in ("rootfs", "mp0")] == [10 * GIB, 20 * GIB]
    assert {"mp=/srv/zones", "backup=1"} <= set(server.config(201)["mp0"].split(","))
    assert has(server, 201, mp1=None, unused0=old)


def test_guest_placement(example, server):
    add_vm(server, 120, "web1", running=True)
    add_ct(server, 201, "dns1", running=True)
    example()
    vm, container = server.guest(120), server.guest(201)
    assert (vm.node, vm.pool, vm.running, container.node, container.running) == ("pve2", "team", True, "pve2", True)


def test_guest_ha(example, server):
    add_vm(server, 130, "db1", running=True, scsi0="shared:8")
    add_ct(server, 201, "dns1")
    server.set_ha(201, "stopped")
    example()
    assert (server.ha(130), server.ha(201)) == ({"state": "started", "max_restart": 2}, None)
    assert server.ha_rules()["steady-vm-130"]["nodes"] == "pve1:2,pve2:1"


def test_guest_backup(example, server):
    add_vm(server, 120, "db1", running=True)
    server.add_backup_server()
    result = example()
    (volume,) = server.backups(120)
    assert volume in result.output
    assert server.writes[0].params["protected"] == "1"


def test_guest_backup_jobs(example, server):
    add_vm(server, 120, "web1")
    add_ct(server, 201, "dns1")
    server.add_backup_job("weekly", 120, 300)
    server.add_backup_job("nightly", 300)
    server.add_backup_job("backup-1a2b", 300, comment="Off-site copy")
    example()
    members = {name: job["vmid"] for name, job in server.backup_jobs().items()}
    assert members == {"weekly": "300", "nightly": "300,120", "backup-1a2b": "300,201"}


def test_guest_replication(example, server):
    server.add_storage("tank", "zfspool")
    add_vm(server, 130, "db1", scsi0="tank:1")
    add_ct(server, 201, "dns1", rootfs="tank:1")
    server.add_replication(201, "pve2")
    example()
    server.run_replication()
    assert (server.replication(130)["pve2"]["schedule"], server.replication(201)) == ("*/5", {})


def test_guest_snapshots(example, server):
    add_vm(server, 120, "web1")
    server.call("root", "POST", f"{server.path(120)}/snapshot", snapname="before-12")
    example()
    assert list(server.snapshots(120)) == ["before-13"]


def test_guest_rollback(example, server):
    add_vm(server, 120, "web1", running=True)
    server.call("root", "POST", f"{server.path(120)}/snapshot", snapname="before-13")
    content, _ = server.volume(120, "scsi0").content, server.write_volume(120, "scsi0")
    example()
    assert (server.volume(120, "scsi0").content, server.guest(120).running) == (content, True)


def test_guest_restore(example, server):
    add_vm(server, 130, "db1", cores=3)
    server.add_backup(130)
    server.call("root", "DELETE", server.path(130))
    example()
    assert has(server, 130, name="db1", cores=3, scsi0="shared:130/vm-130-disk-0.raw,size=8G")


def test_guest_rebuild(example, server):
    add_vm(server, 120, "web1", scsi1="local-lvm:1", description="[steady.proxmox build: 2026-11]")
    add_ct(server, 201, "dns1", description="[steady.proxmox build: 2026-11]")
    system, data, root = server.volume(120, "scsi0"), server.volume(120, "scsi1"), server.volume(201, "rootfs")
    example()
    assert (server.volume(120, "unused0"), server.volume(120, "scsi1")) == (system, data)
    assert [volume.content == root.content for volume in server.volumes(201)] == [False]


def test_guest_firewall(example, server):
    server.set_firewall(None, enable=1)
    add_vm(server, 120, "web1", net0="virtio,bridge=vmbr0,firewall=1")
    example()
    firewall = server.firewall(120)
    assert [rule.get("source") or rule["dport"] for rule in firewall["rules"]] == ["+admins", "80,443"]
    assert firewall["options"] == {"enable": 1, "policy_in": "DROP"}
    assert firewall["ipsets"] == {"admins": ["192.0.2.0/28"]}


def test_guest_state(example, server):
    add_vm(server, 120, "web1", agent=1)
    add_vm(server, 199, "scratch")
    add_ct(server, 201, "dns1", running=True)
    assert "198.51.100.50" in example().output
    assert (server.guest(120).running, server.guest(201).running) == (True, False)
    assert (199 in server.guests(), server.volumes(199)) == (False, [])


def test_cluster(example, server):
    example()
    assert server.backup_jobs()["shop"]["pool"] == "shop"
    assert list(server.mappings("pci")) == ["gpu"]


def test_guest_plan(example, server):
    add_ct(server, 201, "dns1")
    run = example()
    assert {"guest", "scsi1", "cores", "power"} <= set(run.result("Show what would change")["msg"])
    assert (run.changed, server.writes) == (1, [])


def test_guest_info(example, server):
    add_vm(server, 120, "web1", tags="dns")
    add_ct(server, 201, "dns1", tags="dns")
    add_ct(server, 202, "other")
    run = example()
    assert run.result("Read one guest")["guests"][0]["disks"] == {"scsi0": {"size": "8G", "storage": "local-lvm"}}
    assert [guest["vmid"] for guest in run.result("Read the containers on a node that have a tag")["guests"]] == [201]
    assert server.writes == []
