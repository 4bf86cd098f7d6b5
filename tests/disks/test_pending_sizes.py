"""Growing a volume leaves its old size in a pending change, which the next stop puts back into the config."""

import pytest

from tests.support.fleet_objects import Site
from tests.support.guests import add_ct, add_vm, edit
from tests.support.outcomes import converges, is_settled, sent
from tests.support.role import play_role

GROWS = {"vmid": 101, "disks": {"scsi0": {"size": 30}}}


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


@pytest.mark.parametrize("stopped_by", ["itself", "the run"])
def test_a_read_only_plan_of_a_growth_is_the_real_one_on_a_vm_that_stops(run, sim, stopped_by):
    grow_behind_a_pending_change(sim, "vm")
    if stopped_by == "itself":
        sim.guest_poweroff(101)
    planned = run("guest", check=True, who="auditor", state="stopped", **GROWS)["diff"]
    assert run("guest", state="stopped", **GROWS)["diff"] == planned
    assert "size=30G" in sim.config(101)["scsi0"]
    assert sim.pending(101) == {}


def test_a_failed_growth_does_not_put_the_old_size_in_force_on_a_stopped_vm(run, sim, tmp_path):
    grow_behind_a_pending_change(sim, "vm")
    sim.guest_poweroff(101)
    site = Site(run, tmp_path / "plan.json")
    site.plan({"web": GROWS})
    sim.intercept("PUT", f"{sim.path(101)}/resize", status=403, body='{"data": null}')
    assert "Forbidden" in site.apply({"web": GROWS})["web"]
    assert "size=20G" in sim.config(101)["scsi0"]
    assert site.apply({"web": GROWS}) == {}
    assert "size=30G" in sim.config(101)["scsi0"]


@pytest.mark.parametrize("kind", ["vm", "ct"])
def test_a_growth_that_is_planned_by_a_login_that_may_not_edit_disks_is_applied_by_another(run, sim, tmp_path, kind):
    vmid, slot = grow_behind_a_pending_change(sim, kind)
    sim.add_token("operator", {"/": ["PVEAuditor"], "/vms": ["PVEAuditor", "VM.PowerMgmt"]})
    site = Site(run, tmp_path / "plan.json")
    hosts = {sim.guest(vmid).name: {"type": kind, "vmid": vmid, "disks": {slot: {"size": 30}}}}
    site.plan(hosts, who="operator")
    assert site.apply(hosts) == {}
    assert "size=30G" in sim.pending(vmid)[slot]
