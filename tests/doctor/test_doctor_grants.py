"""With exactly what the doctor's commands grant, a declaration applies."""

import math

import pytest

from ansible_collections.steady.proxmox.plugins.module_utils._guest.aspect import Aspect
from ansible_collections.steady.proxmox.plugins.module_utils._guest.declaration import aspects_of
from ansible_collections.steady.proxmox.plugins.module_utils._guest.order import STAGES
from tests.support import rebuilds
from tests.support.doctor import Advice
from tests.support.guests import add_ct, add_vm, edit
from tests.support.ha import QUICK
from tests.support.pveum import Account

URL = "https://images.example.com/new.qcow2"
OS = {"ostemplate": "local:vztmpl/debian-12.tar.gz", "storage": "local-lvm"}
CT = {"type": "ct"}
MAPPED = {"hostpci0": "mapping=gpu", "rng0": "/dev/hwrng", "cpu": "custom-thing", "ide0": "cdrom,media=cdrom"}
CLOUD = {"ide2": "local-lvm:cloudinit", "agent": 1}


def vm(**config):
    return lambda sim: add_vm(sim, **config)


def ct(**config):
    return lambda sim: add_ct(sim, name="web", **config)


def template(add=add_vm, **config):
    return lambda sim: add(sim, 9000, "tpl", template=True, **config)


def lost(add, **config):
    def furnish(sim):
        add(sim, 101, "web", **config)
        sim.add_backup(101)
        sim.call("root", "DELETE", sim.path(101))

    return furnish


def with_neighbour(sim):
    add_vm(sim)
    add_vm(sim, 102, "other", scsi1="local-lvm:1")


def in_pool(sim):
    add_vm(sim, pool="other")


def with_pending_nic(sim):
    add_vm(sim, running=True, hotplug=0)
    edit(sim, 101, net0="e1000,bridge=vmbr2")


def with_cloud_init_done(sim):
    add_vm(sim, **CLOUD)
    sim.set_guest_file(101, "/run/cloud-init/result.json", '{"v1": {"errors": []}}')


CASES = {
    "seed of a protected VM": (vm(protection=1, scsi0="shared:8", **CLOUD), {"user_data": {"timezone": "UTC"}}),
    "clone": (
        template(**CLOUD),
        {
            "clone": {"source": "tpl"},
            "pool": "team",
            "config": {"cores": 2, "memory": 1024, "ciuser": "ops", "net1": {"bridge": "vmbr1", "tag": 20}},
            "cipassword": "s3cret-word",
            "disks": {"scsi0": {"size": "9G"}, "scsi1": {"size": "1G", "storage": "shared"}},
            "state": "started",
            "wait_for_ip": True,
        },
    ),
    "clone elsewhere": (template(), {"clone": {"source": "9000", "storage": "local"}, "node": "pve2", "vmid": 120}),
    "clone anywhere": (template(add_ct), {**CT, "clone": {"source": "tpl"}, "node": "auto"}),
    "clone with devices": (template(**MAPPED), {"clone": {"source": "tpl"}}),
    "create": (None, {"create": {}, "node": "pve1", "config": {"ostype": "win10", "net0": {}}, "state": "template"}),
    "image": (
        None,
        {
            "create": {},
            "node": "pve1",
            "disks": {
                "scsi0": {"import_from": "local:import/new.qcow2", "url": URL, "checksum": "none", "storage": "shared"},
                "cloudinit": {"storage": "local-lvm"},
            },
        },
    ),
    "container": (None, {**CT, "create": OS, "node": "pve1", "config": {"features": {"nesting": True}}}),
    "privileged container": (None, {**CT, "create": {**OS, "unprivileged": False}, "node": "pve1"}),
    "restore": (lost(add_vm), {"vmid": 101, "restore": {"backup": "latest"}}),
    "restore a container": (lost(add_ct), {**CT, "vmid": 101, "restore": {"backup": "latest", "storage": "shared"}}),
    "startup": (vm(), {"config": {"startup": {"order": 1}, "boot": ["scsi0"], "scsihw": "lsi"}}),
    "reserved tag": (vm(), {"config": {"tags": ["billing"]}, "ha": "absent"}),
    "devices": (vm(), {"config": {"usb0": {"mapping": "key"}, "virtiofs0": {"dirid": "dir"}, "cpu": "custom-thing"}}),
    "NIC": (vm(boot="order=net0;scsi0"), {"config": {"net0": "absent"}}),
    "VLAN": (vm(), {"config": {"net0": {"tag": 7}}}),
    "pending NIC": (with_pending_nic, {"config": {"net0": {"tag": 7}}, "restart": "if_pending"}),
    "restart": (vm(running=True, **CLOUD), {"config": {"ipconfig0": {"ip": "dhcp"}}, "restart": "if_pending"}),
    "container's settings": (ct(), {**CT, "config": {"swap": 0, "cores": 1, "nameserver": "192.0.2.1", "onboot": 1}}),
    "container's volumes": (ct(mp0="local-lvm:1,mp=/a"), {**CT, "disks": {"rootfs": {"size": "5G"}, "mp0": "absent"}}),
    "move": (vm(), {"disks": {"scsi0": {"storage": "shared"}}}),
    "CD-ROMs": (vm(), {"disks": {"ide0": {"iso": "local:iso/install.iso"}, "ide1": {"iso": "cdrom"}}}),
    "exclusive": (vm(scsi1="shared:1", **CLOUD), {"disks": {"scsi0": {}}, "exclusive": True}),
    "OVA": (vm(), {"disks": {"scsi1": {"import_from": "local:import/app.ova", "storage": "local-lvm"}}}),
    "copy": (with_neighbour, {"disks": {"scsi1": {"import_from": "local-lvm:vm-102-disk-1", "storage": "shared"}}}),
    "LUN": (vm(), {"disks": {"scsi1": {"borrow": "san:0.0.1.scsi-3600"}}}),
    "user-data": (with_cloud_init_done, {"user_data": {"packages": ["git"]}}),
    "cloud-init": (with_cloud_init_done, {"state": "started", "wait_for_cloud_init": True}),
    "another pool": (in_pool, {"vmid": 101, "pool": "team"}),
    "no pool": (in_pool, {"vmid": 101, "pool": "absent"}),
    "migrate": (vm(running=True), {"node": "pve2", "migrate": True, "disks": {"scsi0": {"storage": "local"}}}),
    "migrate a container": (ct(running=True), {**CT, "node": "pve2", "migrate": True, "restart": "if_pending"}),
    "hibernate": (vm(running=True), {"state": "hibernated"}),
    "destroy": (vm(running=True), {"state": "absent", "purge": True}),
    "firewall": (
        vm(net0="virtio,bridge=vmbr0,firewall=1"),
        {"firewall": {"enable": True, "rules": [{"type": "group", "action": "web"}]}},
    ),
    "HA": (vm(scsi0="shared:1"), {"ha": {"nodes": ["pve1"]}, "state": "started"}),
    "backup job": (with_neighbour, {"backup_jobs": ["nightly"]}),
    "replication": (vm(scsi0="tank:1"), {"replication": ["pve1", "pve2"]}),
    "snapshot": (vm(running=True), {"snapshots": {"golden": {"vmstate": True}}}),
    "rebuild": (rebuilds.vm_from_another_nodes_disk, {**rebuilds.NEW, "clone": {"source": "9000"}}),
    "rebuild a container": (
        ct(running=True),
        {**CT, **rebuilds.NEW, "vmid": 201, "create": OS, "rebuild_unknown": True},
    ),
    "safeguard": (vm(), {"safeguard": True, "config": {"cores": 2}}),
}
# Only a login that sees the template, or the datacenter's options, can know of these. The first round shows it both.
IN_TWO_ROUNDS = ("clone with devices", "reserved tag")


def furnish(sim, case):
    sim.set(replication_seconds=math.inf, **QUICK)
    sim.add_storage("tank", "zfspool")
    sim.add_storage("san", "iscsi")
    sim.add_volume("san:0.0.1.scsi-3600")
    sim.add_cpu_model("thing")
    sim.add_download(URL, b"data")
    sim.add_ova("local:import/app.ova", {"one.vmdk": 2**30})
    sim.add_security_group("web")
    sim.set_firewall(None, enable=1)
    sim.add_backup_job("nightly", 102)
    sim.call("root", "PUT", "/cluster/options", **{"registered-tags": "billing"})
    if CASES[case][0]:
        CASES[case][0](sim)
    sim.settle()
    sim.refresh_listing()


@pytest.mark.parametrize(
    ("sim", "kind", "role"),
    [("9.2", "separated", "PVEAuditor"), ("8.4", "password", "PVEAuditor"), ("9.2", "unseparated", None)],
    indirect=["sim"],
)
@pytest.mark.parametrize("case", CASES)
def test_the_declaration_applies_after_the_commands_and_not_before(sim, run, kind, role, case):
    furnish(sim, case)
    account, declaration = Account(sim, kind), CASES[case][1]
    if role:
        account.grant("/", role)
    task = {"api_host": "pve1", "name": "web", **account.options, **declaration}
    assert not run.attempt("guest", **task)["changed"]

    account.run(Advice(run, {"web": declaration}, **account.options).commands)
    if case in IN_TWO_ROUNDS and not role:
        account.run(Advice(run, {"web": declaration}, **account.options).commands)
    assert run("guest", **task)["changed"]
    assert not run("guest", **task)["changed"]
    assert Advice(run, {"web": declaration}, **account.options).problems == []


def test_every_aspect_with_an_option_names_its_privileges():
    assert [
        type(aspect).__name__
        for aspect in aspects_of(STAGES)
        if aspect.options and type(aspect).check_privileges is Aspect.check_privileges
    ] == [], "Give these aspects a check_privileges method, as in docs/architecture.md."
