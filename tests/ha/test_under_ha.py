"""Stopping, starting, migrating and destroying a guest that HA manages, without a word about HA in the declaration."""

import pytest

from tests.support.ha import QUICK, add_guest, ha_state, node_rules, places, prefer
from tests.support.modules import changes
from tests.support.outcomes import converges, refusal

both_releases = pytest.mark.parametrize("sim", ["8.4", "9.2"], indirect=True)
both_kinds = pytest.mark.parametrize("kind", ["vm", "ct"])
any_login = pytest.mark.parametrize("who", ["admin", "operator"])


@pytest.fixture(autouse=True)
def quick(sim):
    sim.set(**QUICK)


@both_kinds
@any_login
def test_power_calls_end_only_once_the_manager_is_at_rest(sim, run, kind, who):
    add_guest(sim, kind, ha=True)
    run("guest_state", vmid=101, restart="always", force_stop=True, who=who)
    assert (sim.guest(101).running, sim.guest(101).starts, sim.ha_status(101)) == (True, 2, "started")
    converges(run, "guest_state", vmid=101, state="stopped", force_stop=True, who=who)
    assert (sim.guest(101).running, sim.ha_status(101), sim.ha(101)["state"]) == (False, "stopped", "stopped")


@pytest.mark.parametrize("spec", [{"state": "stopped"}, {"restart": "always"}])
def test_a_container_that_does_not_shut_down_is_powered_off_past_ha(sim, run, spec):
    add_guest(sim, "ct", ha={"max_restart": 3})
    sim.guest(101).ignores_shutdown = True
    run("guest_state", vmid=101, **spec, force_stop=True, shutdown_timeout=5)
    state = spec.get("state", "started")
    assert (places(sim), sim.guest(101).starts) == ({101: ("pve1", state == "started")}, 1 + (state == "started"))
    assert (sim.ha(101), sim.ha_status(101)) == ({"state": state, "max_restart": 3}, state)


@pytest.mark.parametrize("force", [False, True])
def test_a_container_runs_on_if_the_login_cannot_suspend_ha(sim, run, force):
    add_guest(sim, "ct", ha=True)
    sim.guest(101).ignores_shutdown = True
    message = run.error("guest_state", vmid=101, state="stopped", force_stop=force, shutdown_timeout=5, who="operator")
    assert ("ha-manager set ct:101 --state disabled" in message, "Sys.Console" in message) == (True, force)
    assert sim.guest(101).running


@pytest.mark.parametrize(
    "spec",
    [
        {"state": "stopped"},
        {"restart": "always"},
        {"node": "pve2", "migrate": True},
        {"state": "absent", "purge": True},
        {"ha": {"max_restart": 4}},
    ],
)
def test_a_resource_in_error_is_refused_with_the_way_out(sim, run, spec):
    add_guest(sim, ha=True)
    sim.ha_error(101)
    assert "ha-manager set vm:101 --state disabled" in refusal(run, "guest", vmid=101, **spec)


@both_releases
@pytest.mark.parametrize("spec", [{"ha": "absent", "state": "started"}, {"state": "absent", "purge": True}])
def test_a_resource_in_error_can_leave_or_be_destroyed(sim, run, spec):
    add_guest(sim, running=False)
    run("guest_ha", vmid=101, ha={"nodes": ["pve1"]})
    sim.settle()
    sim.ha_error(101)
    converges(run, "guest", vmid=101, **spec)
    assert (node_rules(sim), any(ha_state(sim)[0].values())) == ({}, False)


def test_a_start_that_ha_gives_up_on_fails_at_once(sim, run):
    add_guest(sim, running=False, ha={"max_relocate": 0})
    sim.fail_task("qmstart", "no room", times=2)
    assert "state error" in run.error("guest_state", vmid=101, state="started")


def test_a_start_that_ha_has_in_mind_is_called_off(sim, run):
    add_guest(sim, running=False, ha={"state": "started"})
    assert changes(run("guest_state", vmid=101, state="stopped"))["power"] == ("starting", "stopped")
    assert (places(sim), sim.ha(101)["state"]) == ({101: ("pve1", False)}, "stopped")


@both_releases
def test_a_start_after_which_ha_moves_the_guest_shows_that(sim, run):
    add_guest(sim, running=False, ha=True)
    prefer(sim, 101, "pve2")
    assert changes(converges(run, "guest_state", vmid=101, state="started"))["node"] == ("pve1", "pve2")
    assert (sim.guest(101).node, sim.guest(101).running) == ("pve2", True)


@both_kinds
def test_a_start_is_refused_if_ha_would_then_try_a_migration_that_cannot_work(sim, run, kind):
    sim.add_storage("only1", "lvmthin", nodes=["pve1"])
    add_guest(sim, kind, running=False, ha=True, **({"scsi1": "only1:1"} if kind == "vm" else {"mp0": "only1:1,mp=/a"}))
    prefer(sim, 101, "pve2")
    message = refusal(run, "guest", vmid=101, type=kind, state="started")
    assert ("to pve2, because of prefer, but" in message, "only1" in message) == (True, True)


@both_releases
def test_a_migration_that_failback_would_undo_is_refused(sim, run):
    add_guest(sim, ha=True)
    prefer(sim, 101, "pve1:2,pve2:1")
    assert "back to pve1, because of prefer" in refusal(run, "guest_placement", vmid=101, node="pve2")
    converges(run, "guest", vmid=101, node="pve2", migrate=True, state="stopped")
    assert places(sim) == {101: ("pve2", False)}


def test_failback_is_turned_off_before_the_migration(sim, run):
    add_guest(sim, ha=True)
    prefer(sim, 101, "pve1")
    converges(run, "guest", vmid=101, node="pve2", migrate=True, ha={"failback": False})
    assert places(sim) == {101: ("pve2", True)}


@both_releases
def test_a_login_that_cannot_see_failback_is_warned_and_does_not_report_success(sim, run):
    add_guest(sim, ha=True)
    prefer(sim, 101, "pve1")
    sim.set(ha_seconds=0.4)
    plan = run("guest_placement", vmid=101, node="pve2", who="operator", check=True)
    assert "moves it back (failback)" in plan["warnings"][0]
    assert "HA has taken the guest back to pve1" in run.error("guest_placement", vmid=101, node="pve2", who="operator")


@any_login
def test_partners_that_come_along_are_in_the_plan(sim, run, who):
    add_guest(sim, ha=True)
    add_guest(sim, "ct", 102, ha=True)
    sim.add_ha_rule("together", 101, 102, affinity="positive")
    sim.settle()
    result = converges(run, "guest_placement", vmid=101, node="pve2", who=who)
    assert changes(result)["partner.ct:102.node"] == ("pve1", "pve2, with a restart if it runs")
    assert [guest.node for guest in sim.guests().values()] == ["pve2", "pve2"]


@any_login
def test_a_node_with_a_guest_that_is_kept_apart_is_refused(sim, run, who):
    add_guest(sim, ha=True)
    add_guest(sim, vmid=102, ha=True, node="pve2")
    sim.add_ha_rule("apart", 101, 102, affinity="negative")
    assert "apart from vm:102" in refusal(run, "guest_placement", vmid=101, node="pve2", who=who)


@both_kinds
@any_login
def test_an_ignored_resource_is_not_stopped_for_a_destroy_that_would_fail(sim, run, kind, who):
    add_guest(sim, kind, ha={"state": "ignored"})
    assert "purge: true" in refusal(run, "guest_state", vmid=101, state="absent", who=who)
    result = converges(run, "guest_state", vmid=101, state="absent", purge=True, who=who)
    assert (changes(result)["ha"], sim.guests()) == (("ignored", None), {})


@both_releases
@both_kinds
@pytest.mark.parametrize("module", ["guest", "guest_state"])
def test_the_guests_own_rule_or_group_goes_with_it(sim, run, kind, module):
    add_guest(sim, kind)
    run("guest_ha", vmid=101, ha={"nodes": ["pve1"]})
    typed = {"type": kind} if module == "guest" else {}
    result = converges(run, module, vmid=101, **typed, state="absent", purge=True, force_stop=True)
    assert (changes(result)["ha.nodes"], ha_state(sim)) == (("pve1", None), ({}, {}, {}))


def test_a_migration_onto_another_storage_is_refused_as_ha_would_drop_that(sim, run):
    add_guest(sim, running=False, ha=True, scsi0="local-lvm:1", description="[steady.proxmox: unfinished clone]")
    clone = {"source": "tpl", "storage": "local", "full": True}
    assert "HA takes no target storage" in refusal(run, "guest", vmid=101, name="guest101", node="pve2", clone=clone)
