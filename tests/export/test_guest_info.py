import pytest

from tests.support.fleet_objects import Site
from tests.support.guests import add_ct, add_vm, edit
from tests.support.outcomes import converges, is_settled, sent
from tests.support.role import play_role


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


def grow_behind_a_pending_change(sim, kind):
    """Return the vmid and slot of a volume of 20G, whose pending value still has a smaller size."""
    if kind == "vm":
        vmid, slot, option = add_vm(sim, running=True), "scsi0", "discard=on"
    else:
        vmid, slot, option = add_ct(sim, running=True, mp0="local-lvm:1,mp=/data"), "mp0", "mountoptions=noatime"
    edit(sim, vmid, **{slot: f"{sim.config(vmid)[slot]},{option}"})
    sim.call("root", "PUT", f"{sim.path(vmid)}/resize", disk=slot, size="20G")
    sim.settle()
    assert "size=20G" not in sim.pending(vmid)[slot]
    return vmid, slot


@pytest.mark.parametrize("sim", ["8.4", "9.2"], indirect=True)
@pytest.mark.parametrize("kind", ["vm", "ct"])
def test_a_disk_that_was_grown_behind_a_pending_change_is_returned_with_its_size(run, sim, kind):
    vmid, slot = grow_behind_a_pending_change(sim, kind)
    disks = run("guest_info")["guests"][0]["disks"]
    assert is_settled(run, "guest", type=kind, vmid=vmid, disks=disks)
    assert is_settled(run, f"{kind}_disks", vmid=vmid, disks=disks)
    create = {"ostemplate": "local:vztmpl/debian-12.tar.gz"} if kind == "ct" else {}
    run("guest", type=kind, vmid=300, name="copy", node="pve1", create=create, disks=disks)
    assert sim.volume(300, slot).size == 20 * 1024**3


@pytest.mark.parametrize("kind", ["vm", "ct"])
def test_a_restart_does_not_bring_back_the_size_that_a_pending_change_has_kept(run, sim, kind):
    vmid, slot = grow_behind_a_pending_change(sim, kind)
    converges(run, "guest", type=kind, vmid=vmid, disks={slot: {"size": 20}}, restart="if_pending")
    assert sim.pending(vmid) == {}
    assert "size=20G" in sim.config(vmid)[slot]


def test_an_old_size_in_a_pending_change_does_not_hold_up_a_protected_container(run, sim):
    vmid, slot = grow_behind_a_pending_change(sim, "ct")
    edit(sim, vmid, protection=1)
    result = converges(run, "guest", type="ct", vmid=vmid, disks={slot: {"size": 20}}, config={"cores": 3})
    assert result["sent"] == [("config", {"cores": "3"})]


def test_the_role_leaves_no_old_size_in_the_pending_change_of_a_disk_that_it_grows(run, sim):
    vmid, slot = grow_behind_a_pending_change(sim, "vm")
    play_role(run, {"vmid": vmid, "disks": {slot: {"size": 30}}})
    assert sim.pending(vmid) == {slot: "local-lvm:vm-101-disk-0,discard=on,size=30G"}


def test_an_old_size_in_a_pending_change_does_not_hold_up_a_hibernated_vm(run, sim):
    vmid, slot = grow_behind_a_pending_change(sim, "vm")
    run("guest", vmid=vmid, state="hibernated")
    sim.add_backup_job("nightly", 300)
    result = converges(run, "guest", vmid=vmid, disks={slot: {"size": 20}}, backup_jobs=["nightly"])
    assert result["sent"] == [("nightly", {"vmid": "300,101"})]


def test_an_old_size_in_a_pending_change_does_not_hold_up_a_login_that_may_not_edit_disks(run, sim):
    vmid, slot = grow_behind_a_pending_change(sim, "vm")
    sim.add_token("limited", {"/vms": ["VM.Audit", "VM.Config.Options"]})
    run("guest", who="limited", vmid=vmid, disks={slot: {"size": 20}}, config={"onboot": True})
    assert sent(sim)[-1] == ("config", {"onboot": "1"})


@pytest.mark.parametrize("kind", ["vm", "ct"])
def test_a_run_that_is_interrupted_after_growing_leaves_the_pending_size_to_the_next(run, sim, kind):
    vmid, slot = grow_behind_a_pending_change(sim, kind)
    declared = {"type": kind, "vmid": vmid, "disks": {slot: {"size": 30}}}

    def fail_the_next_write(_):
        sim.intercept("PUT" if kind == "ct" else "POST", f"{sim.path(vmid)}/config", status=403, body='{"data": null}')

    sim.intercept("PUT", f"{sim.path(vmid)}/resize", before=fail_the_next_write)
    assert run.attempt("guest", **declared)["failed"]
    assert "size=30G" in sim.config(vmid)[slot]
    converges(run, "guest", **declared)
    assert "size=30G" in sim.pending(vmid)[slot]
    assert "description" not in sim.config(vmid)


@pytest.mark.parametrize("failing_write", [1, 2, 3])
def test_a_saved_plan_that_grows_a_disk_with_a_pending_change_is_finished(run, sim, tmp_path, failing_write):
    vmid, slot = grow_behind_a_pending_change(sim, "vm")
    site, hosts = Site(run, tmp_path / "plan.json"), {"web": {"vmid": vmid, "disks": {slot: {"size": 30}}}}
    site.plan(hosts)
    sim.intercept("POST", f"{sim.path(vmid)}/config", nth=failing_write, status=403, body='{"data": null}')
    assert "Forbidden" in site.apply(hosts)["web"]
    assert site.apply(hosts) == {}
    assert "size=30G" in sim.pending(vmid)[slot]
    assert "description" not in sim.config(vmid)
