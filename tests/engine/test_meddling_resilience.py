"""Someone else works on the guest after its plan was made."""

import pytest

from tests.support.disturbances import migrate, sent
from tests.support.guests import add_ct, add_vm, edit
from tests.support.modules import changes


def after_the_plan(sim, run, meddle, **declaration):
    run("guest", check=True, **declaration)
    sim.intercept(nth=len(sim.requests) + 1, before=lambda _: meddle())
    return run.attempt("guest", **declaration)


@pytest.mark.parametrize("declared", [{"state": "stopped"}, {"config": {"cores": 2}, "restart": "if_pending"}])
def test_the_roles_shutdown_destroys_no_volume_that_is_not_declared(sim, run, declared):
    add_vm(sim, running=True, hotplug="0", sata0="local-lvm:1")
    result = after_the_plan(sim, run, lambda: edit(sim, 101, delete="sata0", force=1), vmid=101, **declared)
    assert "sata0: someone left its removal pending" in result["msg"]
    assert (len(sim.volumes(101)), sim.guest(101).running) == (2, True)


def test_a_guest_that_someone_stops_meanwhile_is_started_with_a_warning(sim, run):
    add_vm(sim, running=True)
    sim.intercept("POST", "*/config", before=lambda _: sim.call("root", "POST", f"{sim.path(101)}/status/stop"))
    result = run("guest", vmid=101, state="started", config={"onboot": True})
    assert sim.guest(101).running
    assert changes(result) == {"onboot": (None, "true"), "power": ("stopped", "running")}
    assert "did not show: power from stopped to running" in result["warnings"][0]


def test_a_guest_that_someone_starts_meanwhile_is_not_stopped_unseen(sim, run):
    add_vm(sim)
    sim.intercept("POST", "*/config", before=lambda _: sim.call("root", "POST", f"{sim.path(101)}/status/start"))
    message = run.error("guest", vmid=101, state="stopped", config={"onboot": True})
    assert "would now stop the guest, which the plan did not show" in message
    assert (sim.guest(101).running, sent(sim, "POST", "*/shutdown")) == (True, [])


@pytest.mark.parametrize("moment", ["after the plan", "before the write"])
def test_a_volume_is_not_taken_by_a_name_that_a_migration_has_passed_on(sim, run, moment):
    add_vm(sim, running=True, scsi2="local-lvm:2", boot="order=scsi0")
    edit(sim, 101, scsi1="local-lvm:1")  # the migration swaps the names of these two
    declaration = {"vmid": 101, "disks": {"virtio1": {"volume": sim.volume(101, "scsi1").volid}, "scsi1": "absent"}}
    if moment == "after the plan":
        result = after_the_plan(sim, run, lambda: migrate(sim), **declaration)
    else:
        sim.intercept("POST", "*/config", before=lambda _: migrate(sim))
        result = run.attempt("guest", **declaration)
    assert "renames local volumes" in result["msg"]
    assert [sim.volume(101, slot).size for slot in ("scsi1", "scsi2")] == [2**30, 2**31]


def test_a_container_volume_is_destroyed_although_someone_adds_to_the_notes(sim, run):
    add_ct(sim, mp0="local-lvm:1,mp=/a", description="database")

    def add_a_line(_):
        edit(sim, 201, description=sim.config(201)["description"] + "owner: ops")

    sim.intercept("PUT", "*/config", nth=2, before=add_a_line)
    run("ct_disks", vmid=201, disks={"mp0": "absent"})
    assert (len(sim.volumes(201)), sim.config(201)["description"]) == (1, "database\nowner: ops\n")


def test_a_container_volume_that_outlives_its_note_fails_the_task(sim, run):
    add_ct(sim, mp0="local-lvm:1,mp=/a")
    sim.intercept("PUT", "*/config", nth=2, before=lambda _: edit(sim, 201, description="mine"))
    message = run.error("ct_disks", vmid=201, disks={"mp0": "absent"})
    assert "declare unused0: {state: absent, volume: local-lvm:vm-201-disk-1}" in message
    assert (len(sim.volumes(201)), sim.config(201)["description"]) == (2, "mine\n")


def test_an_interrupted_change_of_slot_tells_the_options_that_the_volume_had(sim, run, clock):
    add_vm(sim, running=True, scsi1="local-lvm:1,ro=1,serial=abc", boot="order=scsi0")
    disks = {"virtio1": {"volume": sim.volume(101, "scsi1").volid}}
    sim.intercept("POST", "*/config", nth=2, times=None, drop="before")
    with clock.hurried():
        assert "ro=1,serial=abc" in run.error("vm_disks", vmid=101, disks=disks)
    assert sim.config(101)["unused0"] == disks["virtio1"]["volume"]
