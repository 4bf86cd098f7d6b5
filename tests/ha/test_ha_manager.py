"""What HA's manager does on its own: it drops requests, is disarmed, empties nodes, avoids them and balances load."""

import math

import pytest

from tests.support.ha import QUICK, add_guest, places, prefer
from tests.support.modules import changes
from tests.support.outcomes import converges, refusal

both_releases = pytest.mark.parametrize("sim", ["8.4", "9.2"], indirect=True)
both_kinds = pytest.mark.parametrize("kind", ["vm", "ct"])
on_9_0 = pytest.mark.parametrize("sim", ["9.0"], indirect=True)
THROUGH_HA = [{"state": "stopped", "force_stop": True}, {"node": "pve2", "migrate": True}]


@pytest.fixture(autouse=True)
def quick(sim):
    sim.set(**QUICK)


def schedule(sim, options):
    sim.call("root", "PUT", "/cluster/options", crs=options)


def test_joining_ends_once_the_manager_has_taken_the_guest_up(sim, run):
    add_guest(sim)
    sim.set(ha_seconds=math.inf)
    sim.intercept("GET", "/cluster/ha/status/current", nth=4, before=lambda _: sim.set(**QUICK))
    run("guest_ha", vmid=101, ha=True)
    assert sim.ha_status(101) == "started"


@pytest.mark.parametrize("spec", THROUGH_HA)
def test_no_request_is_sent_for_a_guest_that_someone_has_only_just_put_under_ha(sim, run, spec):
    add_guest(sim)
    sim.set(ha_seconds=math.inf)
    sim.call("root", "POST", "/cluster/ha/resources", sid="vm:101")
    sim.intercept("GET", "*/101/status/current", nth=5, before=lambda _: sim.set(**QUICK))
    run("guest", vmid=101, **spec, who="operator")
    assert places(sim)[101] == (spec.get("node", "pve1"), "node" in spec)


@pytest.mark.parametrize("spec", THROUGH_HA)
def test_a_dropped_request_fails_long_before_the_time_out_and_is_not_reported_as_done(sim, run, clock, spec):
    add_guest(sim, ha=True)
    sim.intercept("POST", "/nodes/*", before=lambda _: sim.disarm_ha("freeze"))
    with clock.hurried():
        result = run.attempt("guest", vmid=101, **spec, wait_timeout=1800)
    assert "HA has dropped the request" in result["msg"]
    assert "Already done" not in result["msg"]
    assert not result["changed"]
    assert sum(clock.pauses) < 60


@pytest.mark.parametrize("spec", [*THROUGH_HA, {"restart": "always"}, {"state": "absent", "purge": True}])
def test_a_frozen_guest_is_refused_before_its_settings_are_written(sim, run, spec):
    add_guest(sim, ha=True)
    sim.disarm_ha("freeze")
    assert "arm-ha" in refusal(run, "guest", vmid=101, config={"cores": 2}, **spec)
    assert "arm-ha" in run.error("guest", vmid=101, config={"cores": 2}, **spec, who="operator")
    assert sim.writes == []


@pytest.mark.parametrize("mode", ["freeze", "ignore"])
def test_a_disarmed_manager_is_not_waited_for_and_is_left_no_migration(sim, run, mode):
    add_guest(sim)
    sim.disarm_ha(mode)
    converges(run, "guest_ha", vmid=101, ha={"nodes": ["pve1"]})
    assert "arm-ha" in refusal(run, "guest_ha", vmid=101, ha={"nodes": ["pve2"]})
    sim.disarm_ha(None)
    sim.settle()
    sim.disarm_ha(mode)
    converges(run, "guest_ha", vmid=101, ha="absent")
    assert sim.ha(101) is None


@both_kinds
@pytest.mark.parametrize("ha", [True, None])
@pytest.mark.parametrize("state", ["started", "stopped"])
def test_power_that_is_set_while_ha_is_bypassed_lasts_once_it_is_armed(sim, run, kind, ha, state):
    add_guest(sim, kind, running=state == "stopped", ha=True)
    sim.disarm_ha("ignore")
    assert "arm-ha" in run.error("guest_state", vmid=101, state=state, who="operator")
    result = converges(run, "guest", type=kind, vmid=101, state=state, ha=ha)
    assert set(changes(result)) == {"power"}
    assert not result.get("warnings")
    sim.disarm_ha(None)
    assert places(sim)[101] == ("pve1", state == "started")


@both_releases
def test_a_migration_to_a_node_in_maintenance_is_refused_under_ha(sim, run):
    add_guest(sim, ha=True)
    sim.set_maintenance("pve2")
    assert "pve2 is in maintenance" in refusal(run, "guest_placement", vmid=101, node="pve2")
    assert "pve2 is in maintenance" in run.error("guest_placement", vmid=101, node="pve2", who="operator")


def test_a_new_guest_under_ha_is_refused_on_a_node_in_maintenance_and_a_choice_avoids_it(sim, run):
    add_guest(sim, vmid=9000, running=False, template=True)
    sim.set_maintenance("pve1")
    declared = {"name": "web", "clone": {"source": "9000", "full": True}, "state": "started", "ha": True}
    assert "pve1 is in maintenance" in refusal(run, "guest", **declared, node="pve1")
    converges(run, "guest", **declared, node="auto")
    assert places(sim) == {100: ("pve2", True)}


def test_a_start_on_a_node_in_maintenance_shows_the_move_unless_that_node_is_declared(sim, run):
    add_guest(sim, running=False, ha=True)
    sim.set_maintenance("pve1")
    assert "pve1 is in maintenance" in refusal(run, "guest", vmid=101, node="pve1", state="started")
    assert "pve1 is in maintenance" in run.error("guest_state", vmid=101, state="started", who="operator")
    assert changes(converges(run, "guest", vmid=101, state="started"))["node"] == ("pve1", "pve2")
    assert places(sim) == {101: ("pve2", True)}


def test_a_comment_that_proxmox_would_garble_is_refused_and_latin_1_is_kept(sim, run):
    add_guest(sim, ha=True)
    assert "Latin-1" in refusal(run, "guest_ha", vmid=101, ha={"comment": "a \N{EN DASH} b"})
    converges(run, "guest_ha", vmid=101, ha={"comment": "Größe"})
    assert sim.ha(101)["comment"] == "Größe"


def test_a_rule_that_names_nodes_to_avoid_is_understood(sim, run):
    add_guest(sim, vmid=101)
    add_guest(sim, vmid=102, ha=True, node="pve2")
    prefer(sim, 102, "pve1", name="not-there", affinity="negative")
    assert "back to pve2" in refusal(run, "guest_placement", vmid=102, node="pve1")
    assert changes(converges(run, "guest_ha", vmid=101, ha={"rules": ["not-there"]}))["node"] == ("pve1", "pve2")
    assert places(sim)[101] == ("pve2", True)


def test_the_guests_own_rule_is_put_right_if_someone_turned_it_around(sim, run):
    add_guest(sim, running=False, ha=True)
    prefer(sim, 101, "pve1", name="steady-vm-101", affinity="negative")
    assert changes(converges(run, "guest_ha", vmid=101, ha={"nodes": ["pve1"]})) == {"ha.nodes": ("pve2", "pve1")}
    assert "affinity" not in sim.ha_rules()["steady-vm-101"]


@both_releases
def test_rebalancing_on_start_is_shown_or_refused_and_spares_a_restart(sim, run):
    add_guest(sim, vmid=101, running=False, ha=True)
    add_guest(sim, vmid=102, ha=True)
    add_guest(sim, vmid=103, ha=True)
    schedule(sim, "ha-rebalance-on-start=1")
    assert "rebalancing on start" in refusal(run, "guest", vmid=101, state="started", node="pve1", migrate=True)
    assert "node" not in changes(run("guest", vmid=102, restart="always", node="pve1", migrate=True))
    result = converges(run, "guest_state", vmid=101, state="started")
    assert changes(result)["node"] == ("pve1", "perhaps pve2, as HA chooses")
    assert places(sim) == {101: ("pve2", True), 102: ("pve1", True), 103: ("pve1", True)}


def test_a_migration_that_the_load_balancer_would_undo_is_refused(sim, run):
    add_guest(sim, vmid=101, ha=True)
    add_guest(sim, vmid=102, ha={"auto-rebalance": 0}, node="pve2")
    schedule(sim, "ha=static,ha-auto-rebalance=1")
    declared = {"vmid": 101, "node": "pve2", "migrate": True}
    assert "auto-rebalance: false" in refusal(run, "guest", **declared)
    assert run("guest", **declared, ha={"nodes": ["pve2"]}, check=True)["changed"]
    converges(run, "guest", **declared, ha={"auto-rebalance": False})
    assert places(sim)[101] == ("pve2", True)
    assert [task.type for task in sim.tasks()].count("qmigrate") == 1


@on_9_0
@pytest.mark.parametrize("spec", [{"ha": "absent"}, {"state": "absent", "purge": True}])
def test_on_9_0_a_guest_is_taken_out_of_its_rules_before_it_leaves(sim, run, spec):
    for vmid in (101, 102, 103):
        add_guest(sim, vmid=vmid, ha=True)
    sim.add_ha_rule("three", 101, 102, 103, affinity="positive")
    sim.add_ha_rule("two", 101, 102, affinity="positive")
    sim.add_ha_rule("one", 101, nodes="pve1")
    shown = changes(converges(run, "guest", vmid=101, **spec))
    assert shown["ha_rule.one"] == ("present", "(destroyed)")
    assert shown["ha_rule.two"] == ("present", "disabled")
    assert {name: rule["resources"] for name, rule in sim.ha_rules().items()} == {
        "three": "vm:102,vm:103",
        "two": "vm:102",
    }


@on_9_0
def test_a_new_guest_inherits_no_rule_from_its_ids_former_owner(sim, run):
    add_guest(sim, vmid=9000, running=False, template=True)
    add_guest(sim, running=False, ha=True)
    prefer(sim, 101, "pve2", name="steady-vm-101")
    sim.call("root", "DELETE", sim.path(101), purge=1)
    converges(run, "guest", vmid=101, name="new", clone={"source": "9000", "full": True}, state="started", ha=True)
    assert sim.ha_rules() == {}
    assert places(sim) == {101: ("pve1", True)}


def test_a_misspelt_rule_that_is_to_be_left_is_refused(sim, run):
    add_guest(sim, ha=True)
    prefer(sim, 101, "pve1")
    assert "Did you mean prefer?" in refusal(run, "guest_ha", vmid=101, ha={"rules": {"prefre": "absent"}})
