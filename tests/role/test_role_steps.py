"""Each task of the role sees the whole declaration, and carries out its own stage of the plan."""

import pytest

from tests.support.guests import add_vm, edit
from tests.support.modules import changes
from tests.support.outcomes import is_settled
from tests.support.role import play_role

NEW = {
    "vmid": 101,
    "name": "web",
    "clone": {"source": "tpl"},
    "disks": {"scsi0": {"size": "9G"}},
    "config": {"cores": 2, "net0": {"tag": 10}},
    "state": "started",
}


@pytest.fixture(autouse=True)
def template(sim):
    add_vm(sim, 9000, "tpl", template=True)


def test_each_task_sends_the_writes_of_its_stage(run):
    plan = run("guest_plan", **NEW)
    result, writes = play_role(run, NEW)
    assert writes == {"clone": ["clone"], "disks": ["resize"], "config": ["config"], "state": ["start"], "finish": []}
    assert result["changes"] == plan["changes"]
    assert not result["failed"]
    assert is_settled(run, "guest", **NEW)


def test_the_safeguard_is_taken_first_and_removed_last(sim, run):
    add_vm(sim)
    _, writes = play_role(run, {"vmid": 101, "safeguard": True, "config": {"cores": 2}})
    assert writes["safeguard"] == ["snapshot"]
    assert writes["config"] == ["config"]
    assert len(writes["finish"]) == 1
    assert sim.snapshots(101) == {}


def test_an_edit_between_two_tasks_is_kept(sim, run):
    def meddle(step):
        if step == "config":
            edit(sim, 101, net0=f"{sim.config(101)['net0']},mtu=1400")

    play_role(run, NEW, meddle)
    assert {"mtu=1400", "tag=10"} <= set(sim.config(101)["net0"].split(","))


@pytest.mark.parametrize(("successor", "message"), [("other", "left alone"), (None, "someone has destroyed the guest")])
def test_a_guest_that_is_gone_is_not_made_again_and_its_successor_is_left_alone(sim, run, successor, message):
    def meddle(step):
        if step == "config":
            run("guest_state", vmid=101, name="web", state="absent")
            if successor:
                add_vm(sim, 101, successor)

    result, writes = play_role(run, NEW, meddle)
    assert message in result["msg"]
    assert writes["config"] == []


def test_a_failure_lists_only_what_was_done(sim, run):
    add_vm(sim)
    sim.intercept("POST", "*/101/config", status=500, reason="no space left")
    result, _ = play_role(run, NEW)
    assert result["failed"]
    assert result["changed"]
    assert changes(result) == {"scsi0.size": ("8G", "9G")}
