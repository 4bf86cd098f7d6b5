"""Digests, concurrent edits, unknown outcomes, failed writes, and reading back."""

import pytest

from tests.docs.pages import example
from tests.support.disturbances import GIB, sent
from tests.support.guests import add_ct, add_vm, edit
from tests.support.modules import changes

ACCEPTED = {"status": 200, "body": '{"data": null}', "times": None}
NEW_DISK = {
    "vm": {"scsi1": {"size": "2G", "storage": "local-lvm"}},
    "ct": {"mp0": {"size": "2G", "storage": "local-lvm", "mp": "/data"}},
}


@pytest.fixture(params=["vm", "ct"])
def kind(request, sim):
    (add_vm if request.param == "vm" else add_ct)(sim, 101)
    return request.param


def on_write(sim, **how):
    return sim.intercept(where=lambda request: request.is_write, **how)


def root_slot(kind):
    return "scsi0" if kind == "vm" else "rootfs"


def test_every_write_carries_the_digest_of_the_latest_read(sim, run, kind):
    digests = []
    on_write(
        sim, times=None, before=lambda _: digests.append(sim.call("root", "GET", f"{sim.path(101)}/config")["digest"])
    )
    disks = {**NEW_DISK[kind], root_slot(kind): {"size": "20G", "storage": "local"}}
    run("guest", type=kind, vmid=101, disks=disks, config={"cores": 2})
    assert [request.params["digest"] for request in sim.writes] == digests
    assert len(set(digests)) == 4


def test_a_concurrent_edit_of_the_same_key_is_kept(sim, run, kind):
    theirs = f"{sim.config(101)['net0']},rate=5"
    on_write(sim, before=lambda _: edit(sim, 101, net0=theirs))
    run(f"{kind}_config", vmid=101, config={"net0": {"tag": 10}})
    assert {"rate=5", "tag=10"} <= set(sim.config(101)["net0"].split(","))
    assert len(sim.writes) == 2


def test_what_a_concurrent_edit_breaks_is_fixed_and_reported(sim, run, kind):
    edit(sim, 101, cores=2)
    on_write(sim, before=lambda _: edit(sim, 101, cores=8))
    result = run(f"{kind}_config", vmid=101, config={"cores": 2, "onboot": True})
    assert (sim.config(101)["cores"], sim.config(101)["onboot"]) == (2, 1)
    assert changes(result)["cores"] == ("8", "2")


def test_a_slot_that_someone_fills_meanwhile_is_not_overwritten(sim, run, kind):
    theirs = {"scsi1": "local-lvm:2"} if kind == "vm" else {"mp0": "local-lvm:2,mp=/data"}
    on_write(sim, before=lambda _: edit(sim, 101, **theirs))
    run(f"{kind}_disks", vmid=101, disks=NEW_DISK[kind])
    assert (len(sim.volumes(101)), len(sim.writes), "unused0" in sim.config(101)) == (2, 1, False)


def test_many_concurrent_edits_in_a_row_are_outlasted(sim, run, kind):
    rule = on_write(sim, times=8, before=lambda _: edit(sim, 101, description=f"edit {rule.hits}"))
    run(f"{kind}_config", vmid=101, config={"cores": 2})
    assert (sim.config(101)["cores"], sim.config(101)["description"].strip()) == (2, "edit 8")


def test_a_stale_answer_that_no_read_explains_is_given_up_on(sim, run, kind):
    on_write(sim, times=None, status=500, reason="checksum mismatch (file change by other user?)")
    assert "checksum mismatch" in run.error(f"{kind}_config", vmid=101, config={"cores": 2})
    assert len(sim.writes) < 10


@pytest.mark.parametrize(
    "fault", [{"lands_after": 0.1}, {"drop": "after"}, {"status": 504, "act": True}, {"status": 596}]
)
def test_a_write_whose_outcome_is_unknown_allocates_once(sim, run, kind, fault):
    sim.set(volume_seconds=0.05)
    on_write(sim, times=2, **fault)
    assert run(f"{kind}_disks", vmid=101, disks=NEW_DISK[kind])["changed"]
    sim.settle()
    assert (len(sim.volumes(101)), "unused0" in sim.config(101), sim.pending(101)) == (2, False, {})
    assert len({request.params["digest"] for request in sim.writes}) == 1


def test_a_container_volume_that_outlasts_the_proxy_is_allocated_once(sim, run):
    add_ct(sim, 101)
    sim.set(time_scale=0.002, volume_seconds=1.5)
    run("ct_disks", vmid=101, disks=NEW_DISK["ct"])
    sim.settle()
    assert sim.writes[0].status == 596
    assert (len(sim.volumes(101)), "unused0" in sim.config(101)) == (2, False)


@pytest.mark.parametrize("fault", [{"lands_after": 0.1}, {"status": 596}, {"status": 596, "act": True}])
def test_a_resize_that_times_out_ends_at_the_declared_size(sim, run, kind, fault):
    sim.intercept("PUT", "*/resize", **fault)
    run(f"{kind}_disks", vmid=101, disks={root_slot(kind): {"size": "20G"}})
    sim.settle()
    assert sim.volume(101, root_slot(kind)).size == 20 * GIB
    assert {request.params["size"] for request in sim.writes} == {"20G"}


def test_an_import_may_take_longer_than_any_request(sim, run):
    add_vm(sim)
    sim.set(time_scale=0.002)
    sim.slow_task("qmconfig", 0.3)
    run("vm_disks", vmid=101, disks={"scsi1": {"import_from": "local:import/cloud.qcow2", "storage": "local-lvm"}})
    assert (len(sim.volumes(101)), sim.volume(101, "scsi1").size) == (2, 2252 * 2**20)
    assert {request.method for request in sim.writes} == {"POST"}


@pytest.mark.parametrize(
    "trouble", [None, {"drop": "before"}, {"drop": "after"}, {"status": 500, "reason": "VM is locked (backup)"}]
)
def test_a_failed_unplug_leaves_only_the_pending_entries_of_others(sim, run, trouble):
    add_vm(sim, running=True, net1="virtio,bridge=vmbr1", boot="order=scsi0;net1")
    edit(sim, 101, cores=4)
    sim.refuse_unplug(101)
    before = sim.config(101)
    if trouble:
        on_write(sim, nth=2, **trouble)
    result = run.attempt("vm_config", vmid=101, config={"net1": "absent", "cores": 3, "sockets": 2})
    assert "hotplug problem" in result["msg"]
    assert "Apply it with the guest stopped" in result["msg"]
    assert (sim.pending(101), sim.config(101), result.get("warnings")) == ({"cores": 4}, before, None)


def test_a_destroy_that_the_guest_refuses_does_not_happen_at_the_next_restart(sim, run):
    add_vm(sim, running=True, scsi1="local-lvm:1", boot="order=scsi0")
    sim.refuse_unplug(101)
    assert "could not destroy scsi1" in run.error("vm_disks", vmid=101, disks={"scsi1": {"state": "absent"}})
    assert (sim.pending(101), len(sim.volumes(101))) == ({}, 2)


def test_a_failed_write_that_cannot_be_taken_back_says_so(sim, run, clock):
    add_vm(sim, running=True, net1="virtio,bridge=vmbr1", boot="order=scsi0")
    sim.refuse_unplug(101)
    on_write(sim, nth=2, times=None, drop="before")
    with clock.hurried():
        result = run.attempt("vm_config", vmid=101, config={"net1": "absent"})
    assert "hotplug problem" in result["msg"]
    assert "may have left pending entries" in result["warnings"][0]
    assert sim.pending(101) == {"net1": None}


def test_a_setting_that_is_accepted_but_not_applied_fails_the_task(sim, run, kind):
    edit(sim, 101, cores=1)
    on_write(sim, **ACCEPTED)
    message = run.error(f"{kind}_config", vmid=101, config={"cores": 4, "net0": {"tag": 10}})
    assert "cores is 1, wanted 4" in message
    assert "net0.tag is unset, wanted 10" in message
    assert len(sim.writes) == 1


def test_only_the_keys_that_did_not_land_are_named(sim, run, kind):
    on_write(sim, **ACCEPTED, before=lambda _: edit(sim, 101, onboot=1))
    message = run.error(f"{kind}_config", vmid=101, config={"cores": 4, "onboot": True})
    assert "shows: cores is unset, wanted 4. " in message
    assert len(sim.writes) == 2


@pytest.mark.parametrize(
    ("module", "options", "complaint"),
    [
        ("vm_disks", {"disks": NEW_DISK["vm"]}, "scsi1 is unset, wanted local-lvm:(new), 2G"),
        ("vm_disks", {"disks": {"scsi0": {"size": "20G"}}}, "has 8G, not 20G"),
        ("vm_disks", {"disks": {"scsi0": {"storage": "local"}}}, "local-lvm"),
        ("guest_placement", {"pool": "team"}, "pool is unset, wanted team"),
        ("guest_placement", {"node": "pve2"}, "the guest is stopped on pve1"),
        ("guest_state", {"state": "started"}, "the guest is stopped on pve1"),
        ("guest_state", {"state": "absent"}, "the guest is stopped on pve1"),
    ],
)
def test_no_request_is_believed_without_reading_back(sim, run, clock, module, options, complaint):
    add_vm(sim)
    on_write(sim, **ACCEPTED)
    with clock.hurried():
        assert complaint in run.error(module, vmid=101, wait_timeout=5, **options)
    assert len(sim.writes) == 1


def test_a_failure_says_what_was_already_done_and_the_next_run_does_the_rest(sim, run):
    add_vm(sim)
    disks = {"scsi0": {"size": "20G"}, **NEW_DISK["vm"]}
    sim.fail_task("qmconfig", "lvcreate error: no space left")
    result = run.attempt("vm_disks", name="web", disks=disks)
    assert result["changed"]
    assert result["msg"] == " ".join(example("docs/help/errors.md", "lvcreate").splitlines())
    run("vm_disks", name="web", disks=disks)
    assert (len(sent(sim, "PUT", "*/resize")), len(sim.volumes(101))) == (1, 2)
