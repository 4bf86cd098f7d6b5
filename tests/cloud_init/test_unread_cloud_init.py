"""A cloud-init edit of a running VM is pending until that VM has restarted."""

import pytest

from tests.support.guests import add_vm
from tests.support.outcomes import converges, is_settled
from tests.support.saved_plans import Playbooks

EDIT = {"vmid": 101, "config": {"ipconfig0": {"ip": "dhcp"}}}


@pytest.fixture(autouse=True)
def edited(run, sim):
    add_vm(sim, running=True, scsi0="shared:1", ide2="shared:cloudinit", description="Mine")
    result = converges(run, "guest", **EDIT)
    assert [call for call, _ in result["sent"]] == ["config", "cloudinit"]
    assert [change["key"] for change in result["changes"]] == ["ipconfig0.ip"]


def pending(run, who="auditor"):
    return run("guest", **EDIT, check=True, who=who)["pending"]


def by_hand(sim, *calls, **params):
    for call in calls:
        sim.call("root", "POST", f"{sim.path(101)}/{call}", **params)
        sim.settle()


def test_later_runs_list_it(run):
    assert is_settled(run, "guest", **EDIT)
    assert pending(run) == ["ipconfig0"]
    assert run("guest_info")["guests"][0]["pending"] == ["ipconfig0"]
    assert run("guest_info", vmid=101)["guests"][0]["config"]["description"] == "Mine"


def test_drift_sees_it_until_the_restart(run, sim, tmp_path):
    playbooks = Playbooks(run, tmp_path / "plan.json")
    assert playbooks.drift({"web": EDIT})["guests"]["web"]["status"] == "waiting"
    by_hand(sim, "status/reboot")
    assert playbooks.drift({"web": EDIT})["guests"]["web"]["status"] == "in_sync"


def test_a_second_edit_joins_it_also_with_a_new_description(run, sim):
    converges(run, "vm_config", vmid=101, config={"ciuser": "ops", "description": "absent"})
    assert pending(run) == ["ciuser", "ipconfig0"]
    assert "Mine" not in sim.config(101)["description"]


def test_a_later_run_restarts_for_it_once(run, sim):
    assert converges(run, "guest", **EDIT, restart="if_pending")["pending"] == []
    assert sim.guest(101).starts == 2
    assert sim.config(101)["description"] == "Mine"


@pytest.mark.parametrize("calls", [["status/reboot"], ["status/stop", "status/start"], ["status/stop"]])
@pytest.mark.parametrize("who", ["auditor", "operator"])
def test_anyones_restart_ends_it(run, sim, calls, who):
    by_hand(sim, *calls)
    assert pending(run, who) == []
    assert is_settled(run, "guest", **EDIT, restart="if_pending")


def test_a_live_migration_is_no_restart(run, sim):
    by_hand(sim, "migrate", target="pve2", online=1)
    assert pending(run) == pending(run, "operator") == ["ipconfig0"]
    by_hand(sim, "migrate", target="pve1", online=1)
    assert pending(run) == ["ipconfig0"]
    by_hand(sim, "status/reboot")
    assert pending(run) == []


def test_it_follows_our_migration_for_a_login_that_sees_no_tasks(run, sim):
    converges(run, "guest_placement", vmid=101, node="pve2")
    assert pending(run, "operator") == ["ipconfig0"]
    by_hand(sim, "status/reboot")
    assert pending(run, "operator") == []


def test_hibernating_is_no_restart(run):
    for state in ("hibernated", "started"):
        run("guest_state", vmid=101, state=state)
        assert pending(run, "operator") == ["ipconfig0"]
