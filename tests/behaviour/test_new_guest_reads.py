"""The role's tasks hand on their last read of a new guest, and lose no safety by it."""

import pytest

from ansible_collections.steady.proxmox.plugins.module_utils._engine.handle import STEP, read_handle
from tests.support.guests import add_ct, add_vm, edit

CLONE = {"source": "tpl", "full": False}
DISKS = {"scsi0": {"size": "2G"}}
CONFIG = {"cores": 2, "net0": {"tag": 10}}


@pytest.fixture(autouse=True)
def template(sim):
    add_vm(sim, 9000, "tpl", template=True, scsi0="local-lvm:1")


def cloned(run, **declared):
    """The result of the role's first step."""
    plan = run("guest_plan", vmid=101, name="web", node="pve1", clone=CLONE, **declared)
    return step(run, plan, "clone", "vm_clone", **CLONE)


def step(run, earlier, name, module, **options):
    run.sim.clear_requests()
    return run.attempt(module, guest={**earlier["guest"], STEP: name}, **options)


def asked(sim):
    """Of the guest and its volumes."""
    return [
        request.path.rpartition("/")[2]
        for request in sim.requests
        if "101" in request.path and "UPID" not in request.path
    ]


def test_each_write_is_read_back_and_nothing_is_read_twice(sim, run):
    disks = step(run, cloned(run, disks=DISKS, config=CONFIG), "disks", "vm_disks", disks=DISKS)
    assert asked(sim) == ["current", "resize", "pending", "local-lvm:vm-101-disk-0"]
    step(run, disks, "config", "vm_config", config=CONFIG)
    assert asked(sim) == ["current", "config", "pending"]
    assert (sim.config(101)["cores"], "size=2G" in sim.config(101)["scsi0"]) == (2, True)


def test_an_edit_between_two_tasks_is_kept(sim, run):
    earlier = cloned(run, config=CONFIG)
    edit(sim, 101, net0=f"{sim.config(101)['net0']},mtu=1400")

    assert step(run, earlier, "config", "vm_config", config=CONFIG)["changed"]
    assert {"mtu=1400", "tag=10"} <= set(sim.config(101)["net0"].split(","))


def test_another_guest_that_has_taken_the_id_is_left_alone(sim, run):
    earlier = cloned(run, config=CONFIG)
    run("guest_state", vmid=101, name="web", state="absent")
    add_vm(sim, 101, "other")
    before = sim.config(101)

    assert "left alone" in step(run, earlier, "config", "vm_config", config=CONFIG)["msg"]
    assert sim.config(101) == before


def test_a_guest_that_is_gone_gets_no_write(sim, run):
    earlier = cloned(run, config=CONFIG)
    run("guest_state", vmid=101, name="web", state="absent")

    assert "someone has destroyed the guest" in step(run, earlier, "config", "vm_config", config=CONFIG)["msg"]
    assert sim.writes == []


def test_a_guest_that_someone_has_started_is_read_afresh(sim, run):
    earlier = cloned(run, config=CONFIG)
    run("guest_state", vmid=101, state="started")

    step(run, earlier, "config", "vm_config", config=CONFIG)
    assert asked(sim)[:3] == ["current", "pending", "config"]


@pytest.mark.parametrize(
    ("name", "module", "declared"),
    [("state", "guest_state", {"state": "started"}), ("disks", "vm_disks", {"disks": {"scsi0": {"state": "absent"}}})],
)
def test_harm_and_a_write_without_a_digest_follow_a_fresh_read(sim, run, name, module, declared):
    assert step(run, cloned(run, **declared), name, module, **declared)["changed"]
    before = sim.requests[: sim.requests.index(sim.writes[0])]
    assert "/nodes/pve1/qemu/101/pending" in [request.path for request in before]


def test_a_guest_that_was_there_before_is_read_by_each_task(sim, run):
    add_vm(sim, scsi0="local-lvm:1")
    disks = step(run, run("guest_plan", vmid=101, disks=DISKS, config=CONFIG), "disks", "vm_disks", disks=DISKS)
    assert asked(sim)[:2] == ["pending", "local-lvm:vm-101-disk-0"]
    step(run, disks, "config", "vm_config", config=CONFIG)
    assert asked(sim)[0] == "pending"


@pytest.mark.parametrize(("settings", "is_handed_on"), [({}, True), ({"env": "TOKEN=secret"}, False)])
def test_a_containers_variables_are_not_handed_on(sim, run, settings, is_handed_on):
    add_ct(sim, 9001, "base", template=True, **settings)
    plan = run("guest_plan", vmid=201, name="box", type="ct", clone={"source": "base"})
    made = step(run, plan, "clone", "ct_clone", source="base")
    assert bool(read_handle(made["guest"]).last_read) is is_handed_on
