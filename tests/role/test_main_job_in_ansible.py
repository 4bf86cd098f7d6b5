"""The main job through the role, with real ansible-playbook runs, in one rhythm."""

import pytest

from tests.support.guests import add_ct, add_vm, edit

HOST_DISK = "/dev/disk/by-id/ata-DISK1"


def converge(ansible, hosts, who="admin"):
    """Check with the read-only token, apply, apply again. Returns the diff."""
    sim = ansible.sim
    sim.clear_requests()
    plan = ansible.apply(hosts, who="auditor", check=True)
    assert plan.diff
    assert plan.changed == len(hosts)
    assert sim.writes == []

    real = ansible.apply(hosts, who=who).diff
    assert real == plan.diff or (len(hosts) > 1 and sorted(real) == sorted(plan.diff))  # hosts finish in any order
    assert sim.writes

    sim.clear_requests()
    again = ansible.apply(hosts, who=who)
    assert (again.changed, again.diff, sim.writes) == (0, [], [])
    return plan.diff


def repair(ansible, hosts, vmid, expected_diff, who="admin", **by_hand):
    sim = ansible.sim
    good = _settings(sim, vmid)
    edit(sim, vmid, **by_hand)
    sim.clear_requests()
    assert ansible.apply(hosts, who="auditor", check=True).diff == expected_diff
    assert sim.writes == []

    assert ansible.apply(hosts, who=who).diff == expected_diff
    assert {key for write in sim.writes for key in write.params} - {"digest", "revert"} <= set(by_hand)
    assert _settings(sim, vmid) == good
    assert sim.pending(vmid) == {}


def _settings(sim, vmid):
    return {key: value for key, value in sim.config(vmid).items() if key != "digest"}


def test_boot_order_is_in_force_at_the_first_start(ansible, server):
    add_vm(server, 9000, "tpl", template=True, scsi0=None, virtio0="local-lvm:8", boot="order=net0;virtio0")
    files = {
        "guest_vmid": 120,
        "guest_clone": {"source": "tpl", "full": True},
        "guest_disks": {"virtio0": {"size": "32G"}, "scsi1": {"path": HOST_DISK, "backup": False}},
        "guest_config": {"boot": ["virtio0"], "onboot": True, "startup": {"order": 2}, "net0": {"tag": 10}},
        "guest_state": "started",
    }
    diff = converge(ansible, {"files1": files}, who="root")

    assert {"-boot: net0, virtio0", "+boot: virtio0", "+net0.tag: 10", "+virtio0.size: 32G"} <= set(diff)
    guest = server.guest(120)
    assert (guest.running, guest.starts, server.pending(120)) == (True, 1, {})
    assert guest.started_with["boot"] == "order=virtio0"
    config = server.config(120)
    assert (config["onboot"], config["startup"]) == (1, "order=2")
    assert config["net0"].endswith(",bridge=vmbr0,tag=10")
    assert config["scsi1"] == f"{HOST_DISK},backup=0,size=2G"
    assert server.volume(120, "virtio0").size == 32 * 2**30
    repair(ansible, {"files1": files}, 120, ["-onboot: false", "+onboot: true"], onboot=0)


@pytest.mark.parametrize("server", ["8.4"], indirect=True)
def test_an_empty_template_gets_disk_nic_and_boot_order(ansible, server):
    add_vm(server, 9000, "bare", template=True, scsi0=None, net0=None)
    host = {
        "guest_clone": {"source": 9000},
        "guest_disks": {"virtio0": {"size": 16, "storage": "local-lvm"}},
        "guest_config": {"net0": {"bridge": "vmbr0"}, "bios": "ovmf", "boot": "order=virtio0;net0"},
    }
    converge(ansible, {"pxe1": host})

    config = server.config(100)
    assert (config["name"], config["boot"], config["bios"]) == ("pxe1", "order=virtio0;net0", "ovmf")
    assert config["virtio0"] == "local-lvm:vm-100-disk-0,size=16G"
    assert config["net0"].startswith("virtio=BC:24:11")
    repair(ansible, {"pxe1": host}, 100, ["-bios: seabios", "+bios: ovmf"], bios="seabios")

    host["guest_config"]["boot"] = ["net0", "virtio0"]
    assert converge(ansible, {"pxe1": host}) == ["-boot: virtio0, net0", "+boot: net0, virtio0"]
    assert _settings(server, 100) == {
        **{k: v for k, v in config.items() if k != "digest"},
        "boot": "order=net0;virtio0",
    }


def test_a_container_keeps_its_features_and_mac(ansible, server):
    add_ct(server, 9100, "ct-tpl", template=True, onboot=0, features="keyctl=1,nesting=1")
    wanted = {"onboot": True, "tags": ["web", "dns"], "description": "Managed here", "net0": {"bridge": "vmbr1"}}
    hosts = {
        "dns1": {
            "guest_type": "ct",
            "guest_vmid": 201,
            "guest_clone": {"source": "ct-tpl"},
            "guest_disks": {"rootfs": {"size": "10G"}},
            "guest_config": wanted,
        }
    }
    converge(ansible, hosts, who="operator")

    config = server.config(201)
    assert (config["onboot"], config["tags"], config["description"]) == (1, "dns;web", "Managed here\n")
    assert config["features"] == "keyctl=1,nesting=1"
    assert "bridge=vmbr1" in config["net0"]
    assert server.volume(201, "rootfs").size == 10 * 2**30
    moved = config["net0"].replace("vmbr1", "vmbr2")
    repair(ansible, hosts, 201, ["-net0.bridge: vmbr2", "+net0.bridge: vmbr1"], who="operator", net0=moved)

    for onboot in (False, True):
        wanted["onboot"] = onboot
        assert ansible.apply(hosts, who="operator").changed
        assert server.config(201)["onboot"] == onboot

    wanted.update(features={"keyctl": False, "nesting": False}, cores=2)
    server.clear_requests()
    refused = ansible.apply(hosts, ok=False)
    assert "only root@pam with its password set features (keyctl)" in refused.errors["dns1"]
    assert server.writes == []
    converge(ansible, hosts, who="root")
    assert server.config(201)["features"] == "keyctl=0,nesting=0"
    assert server.config(201)["net0"] == config["net0"]


def test_the_cloud_init_drive_survives_in_any_slot(ansible, server):
    slots = {101: "ide0", 102: "scsi1"}
    hosts = {}
    for vmid, slot in slots.items():
        add_vm(server, vmid + 9000, f"tpl-{slot}", template=True, **{slot: "local-lvm:cloudinit"})
        hosts[f"web{vmid}"] = {
            "guest_vmid": vmid,
            "guest_clone": {"source": f"tpl-{slot}"},
            "guest_disks": {"scsi0": {"size": "20G"}, "scsi2": {"size": 5, "storage": "local-lvm"}},
            "guest_config": {"ipconfig0": {"ip": f"192.0.2.{vmid}/24", "gw": "192.0.2.1"}},
        }
    clashing = {
        name: {**host, "guest_disks": {slots[host["guest_vmid"]]: {"size": 5, "storage": "local-lvm"}}}
        for name, host in hosts.items()
    }
    refused = ansible.apply(clashing, ok=False)
    assert ["holds the cloud-init drive" in refused.errors[name] for name in hosts] == [True, True]
    assert server.writes == []

    converge(ansible, hosts)
    for vmid, slot in slots.items():
        config = server.config(vmid)
        assert config[slot].startswith(f"local-lvm:vm-{vmid}-cloudinit,media=cdrom")
        assert config["ipconfig0"] == f"gw=192.0.2.1,ip=192.0.2.{vmid}/24"
        assert [key for key in config if key.startswith("unused")] == []
    expected = ["-ipconfig0.ip: 192.0.2.9/24", "+ipconfig0.ip: 192.0.2.101/24"]
    repair(ansible, hosts, 101, expected, ipconfig0="gw=192.0.2.1,ip=192.0.2.9/24")


def test_order_and_spelling_of_disks_do_not_matter(ansible, server):
    add_vm(server, 9000, "tpl", template=True)
    host = {"guest_vmid": 130, "guest_clone": {"source": "tpl"}}
    data = {"storage": "local-lvm", "discard": True}
    mapping = {"scsi0": {"size": 50}, "scsi1": {"size": "50G", **data}, "cloudinit": {"slot": "ide2"}}
    converge(ansible, {"db1": {**host, "guest_disks": mapping}})

    assert server.config(130)["ide2"].startswith("local-lvm:vm-130-cloudinit")
    assert [server.volume(130, slot).size for slot in ("scsi0", "scsi1")] == [50 * 2**30] * 2
    respelled = [
        [{"slot": "cloudinit"}, {"slot": "scsi1", "size": "51200M", **data}, {"slot": "scsi0", "size": "50G"}],
        {"cloudinit": {}, "scsi1": {**data, "discard": "on", "size": 50}, "scsi0": {"size": "51200M"}},
    ]
    server.clear_requests()
    for disks in respelled:
        again = ansible.apply({"db1": {**host, "guest_disks": disks}})
        assert (again.changed, again.diff, server.writes) == (0, [], [])
    undiscarded = server.config(130)["scsi1"].replace(",discard=on", "")
    repair(ansible, {"db1": {**host, "guest_disks": mapping}}, 130, ["+scsi1.discard: on"], scsi1=undiscarded)
