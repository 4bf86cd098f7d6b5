import pytest

from tests.support.guests import add_ct, add_vm, edit
from tests.support.outcomes import converges, is_settled


@pytest.fixture
def fleet(sim):
    add_vm(sim, 101, "web", running=True, tags="prod;web", pool="team", cipassword="hunter22")
    add_vm(sim, 102, "db", node="pve2", tags="prod")
    add_ct(sim, 201, "dns", pool="team")
    add_vm(sim, 9000, "tpl", template=True)
    sim.refresh_listing()


@pytest.mark.parametrize(
    ("filters", "vmids"),
    [
        ({}, [101, 102, 201, 9000]),
        ({"type": "ct"}, [201]),
        ({"pool": "team"}, [101, 201]),
        ({"node": "pve2"}, [102]),
        ({"tags": "PROD,web"}, [101]),
        ({"tags": ["prod"], "pool": "", "type": None}, [101, 102]),
        ({"name": "db"}, [102]),
        ({"vmid": 201, "pool": "other"}, []),
        ({"name": "nobody"}, []),
    ],
)
def test_filters(run, sim, fleet, filters, vmids):
    assert [guest["vmid"] for guest in run("guest_info", who="auditor", **filters)["guests"]] == vmids
    assert sim.writes == []


def test_what_it_returns_applies_without_a_write(run, sim, fleet):
    edit(sim, 101, cores=4)
    guests = run("guest_info")["guests"]
    assert [guest["state"] for guest in guests] == ["started", "stopped", "stopped", "template"]
    assert (guests[0]["config"]["cores"], guests[0]["pending"]) == (4, ["cores"])
    assert "cipassword" not in str(guests)
    for guest in guests:
        options = {key: value for key, value in guest.items() if key not in ("volumes", "power", "pending", "lock")}
        assert not run("guest", **options)["changed"]
    assert sim.writes == []


def test_guests_of_a_dead_node_are_unreadable(run, sim, fleet):
    sim.set_offline("pve2")
    result = run("guest_info")
    assert [guest["vmid"] for guest in result["guests"]] == [101, 201, 9000]
    assert [(guest["vmid"], guest["node"]) for guest in result["unreadable"]] == [(102, "pve2")]


def test_an_unknown_node_is_an_error(run, fleet):
    assert "no node 'pve9'" in run.error("guest_info", node="pve9")


def test_a_mount_point_that_is_allocated_at_the_next_restart_is_described_by_its_size(sim, run):
    add_ct(sim, running=True, mp0="local:1,mp=/old")
    edit(sim, 201, mp0="local-lvm:2,mp=/data")
    (info,) = run("guest_info", vmid=201)["guests"]
    assert info["disks"]["mp0"] == {"size": "2G", "storage": "local-lvm", "backup": False, "mp": "/data"}
    assert "borrowed" not in info
    assert not run("guest", type="ct", vmid=201, disks=info["disks"])["changed"]


@pytest.mark.parametrize(("order", "exported"), [("sata0;scsi0", ["scsi0"]), ("sata0", "absent")])
def test_a_boot_order_is_returned_without_a_device_that_is_being_removed(run, sim, order, exported):
    add_vm(sim, running=True, scsi0="local:1", sata0="local:1")
    edit(sim, 101, delete="sata0")
    edit(sim, 101, boot=f"order={order}")
    assert run("guest_info")["guests"][0]["config"]["boot"] == exported
    assert is_settled(run, "vm_config", vmid=101, config={"boot": exported})


@pytest.mark.parametrize("sim", ["8.4", "9.2"], indirect=True)
@pytest.mark.parametrize(("order", "exported"), [("sata0;scsi0;net0", ["scsi0", "net0"]), ("sata0", "absent")])
def test_a_device_that_a_boot_order_has_outlived_counts_only_once_it_is_back(run, sim, order, exported):
    add_vm(sim, boot=f"order={order}")
    config = run("guest_info")["guests"][0]["config"]
    assert config["boot"] == exported
    assert is_settled(run, "guest", vmid=101, config=config)
    converges(run, "guest", vmid=101, config=config, disks={"sata0": {"size": 1, "storage": "local-lvm"}})
    assert "sata0" not in sim.config(101).get("boot", "")


def test_a_pending_boot_order_is_replaced_if_the_one_in_force_has_a_missing_device(run, sim):
    add_vm(sim, running=True, boot="order=sata0;scsi0")
    edit(sim, 101, boot="order=net0")
    converges(run, "vm_config", vmid=101, config={"boot": ["scsi0"]})
    assert sim.pending(101) == {"boot": "order=scsi0"}


def test_a_vm_without_a_boot_order_is_returned_as_such(run, sim):
    edit(sim, add_vm(sim, scsi0="local:1"), delete="boot")
    assert run("guest_info")["guests"][0]["config"]["boot"] == "absent"


def test_a_disk_keeps_its_size_if_a_pending_change_has_the_storage_s_rounded_one(run, sim):
    add_vm(sim, running=True, sata0="local-lvm:1.001953125")
    edit(sim, 101, sata0="local-lvm:vm-101-disk-0,aio=threads")
    assert "size=1028M" in sim.pending(101)["sata0"]
    disks = run("guest_info")["guests"][0]["disks"]
    assert disks["sata0"]["size"] == "1026M"
    assert is_settled(run, "vm_disks", vmid=101, disks=disks)
