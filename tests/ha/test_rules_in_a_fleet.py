"""The HA rules of guest_cluster in the playbooks, where they come and go with their members."""

import re

import pytest

from tests.support.fleet_objects import APART, NEW, PURGED, existing, with_options
from tests.support.ha import invalid_rules, places, store_rule

DB = {**NEW, "state": "started", "ha": {"rules": ["apart"]}, "cluster": APART}


def test_new_guests_choose_nodes_that_suit_their_new_rule(sim, site):
    site.converges({name: {**DB, "node": ["pve1", "pve2"], "config": {"memory": 16}} for name in ("db1", "db2")})
    assert "migrate" not in site.plan_output
    assert sorted(node for node, _ in places(sim).values()) == ["pve1", "pve2"]
    assert sim.ha_rules()["apart"] == {
        "type": "resource-affinity",
        "affinity": "negative",
        "resources": "vm:100,vm:101",
    }


@pytest.mark.parametrize("count", [2, 3])
def test_new_guests_on_one_node_are_parted_as_the_plan_shows(sim, site, count):
    sim.add_node("pve3")
    site.converges({f"db{number}": DB for number in range(count)})
    assert site.batches == [[f"db{number}"] for number in range(count)]
    assert len({node for node, _ in places(sim).values()}) == count


def test_the_plan_shows_the_migration_of_guests_that_exist(sim, site):
    site.converges(with_options(existing(sim, 101, 102), ha={"rules": ["apart"]}, cluster=APART))
    assert "guest102: migrate the partner vm:101 to pve2" in site.plan_output
    assert sorted(node for node, _ in places(sim).values()) == ["pve1", "pve2"]


def test_more_guests_than_nodes_are_refused_in_the_plan(site):
    site.plan({f"db{number}": DB for number in range(3)})
    assert "would keep 3 guests apart on 2 nodes" in site.complaints["db2"]


def test_members_may_come_in_runs_of_their_own(sim, site):
    site.converges({"db1": DB})
    assert "only db1 joins it, so it is disabled until a second guest does" in site.plan_warnings
    assert sim.ha_rules()["apart"]["disable"]
    site.converges({"db2": {**DB, "node": "pve2"}})
    assert "disable" not in sim.ha_rules()["apart"]


def test_a_rule_that_is_declared_disabled_stays_so(sim, site):
    rules = {"ha_rules": {"apart": {"affinity": "negative", "disable": True}}}
    site.converges({name: {**DB, "cluster": rules} for name in ("db1", "db2")})
    assert sim.ha_rules()["apart"]["disable"]
    assert "migrate" not in site.plan_output


@pytest.mark.parametrize("sim", ["9.0", "9.2"], indirect=True)
@pytest.mark.parametrize("leaving", [PURGED, {"ha": {"rules": {"apart": "absent"}}}, {"ha": "absent"}])
@pytest.mark.parametrize("rules", [APART, {"ha_rules": {"apart": "absent"}}], ids=["declared", "absent"])
def test_a_rule_goes_with_its_members(sim, site, leaving, rules):
    hosts = existing(sim, 101, 102, ha=True, running=False)
    sim.add_ha_rule("apart", 101, 102, affinity="negative")
    site.converges(with_options(hosts, **leaving, cluster=rules))
    assert "the cluster's objects: delete the HA rule apart" in site.plan_output
    assert "ha_rules.apart is deleted" in site.plan_warnings
    assert sim.ha_rules() == {}


def test_a_rule_that_is_declared_absent_is_not_said_to_keep_one_member(sim, site):
    hosts = existing(sim, 101, 102, ha=True, running=False)
    sim.add_ha_rule("apart", 101, 102, affinity="negative")
    hosts = with_options(hosts, **PURGED, cluster={"ha_rules": {"apart": "absent"}})
    assert site.apply(hosts, guest_plan_file=None) == {}
    assert "one member" not in str(site.results)


@pytest.mark.parametrize("sim", ["8.4", "9.2"], indirect=True)
def test_a_rule_for_nodes_comes_and_goes(sim, site):
    is_group = sim.release.startswith("8")
    joins, leaves = (
        ({"group": "east"}, {"group": "absent"}) if is_group else ({"rules": ["east"]}, {"rules": {"east": "absent"}})
    )
    hosts = existing(sim, 101, 102)
    site.converges(with_options(hosts, ha=joins, cluster={"ha_rules": {"east": {"nodes": ["pve2"]}}}))
    assert "guest101: migrate the guest to pve2" in site.plan_output
    assert places(sim) == {101: ("pve2", True), 102: ("pve2", True)}
    site.converges(with_options(hosts, ha=leaves, cluster={"ha_rules": {"east": "absent"}}))
    assert {**sim.ha_rules(), **sim.ha_groups()} == {}


def pin_both_to_pve1(sim, *names):
    """Make the rule `apart` invalid, as an edit of rules.cfg can. Proxmox's API would refuse these rules."""
    for vmid, name in zip((101, 102), names):
        store_rule(sim, name, vmid, nodes="pve1")


@pytest.fixture
def pair(sim, site):
    hosts = existing(sim, 101, 102, ha=True, running=False)
    sim.add_ha_rule("apart", 101, 102, affinity="negative")
    return with_options(hosts, cluster=APART)


def test_a_declared_rule_that_ha_ignores_is_refused_and_fails_drift(sim, site, pair):
    pin_both_to_pve1(sim, "one", "two")
    failed = site.apply(with_options(pair, config={"cores": 3}), guest_plan_file=None)
    assert "ha_rules.apart: HA ignores it as invalid: apart would keep vm:101, vm:102 apart" in failed["guest101"]
    assert sim.writes == []
    assert site.drift(pair)["objects"]["the cluster's objects"]["status"] == "refused"
    assert "HA ignores it as invalid" in site.complaints["guest101"]


@pytest.mark.parametrize(
    ("names", "repair"),
    [
        (["one", "two"], {"cluster": {"ha_rules": {"two": {"nodes": ["pve2"]}}}}),
        (["one", "two"], {"cluster": {"ha_rules": {"two": {"disable": True}}}}),
        (["steady-vm-101", "steady-vm-102"], {"ha": {"nodes": ["pve2"]}}),
        (["steady-vm-101", "steady-vm-102"], {"ha": {"nodes": "absent"}}),
    ],
)
def test_a_run_may_repair_a_rule_that_ha_ignores(sim, site, pair, names, repair):
    pin_both_to_pve1(sim, *names)
    site.converges({**pair, "guest102": {**pair["guest102"], **repair}})
    assert invalid_rules(sim) == []


@pytest.mark.parametrize("leaving", [PURGED, {"ha": "absent"}])
def test_a_rule_that_has_lost_all_but_one_member_is_pending_until_another_joins(sim, site, pair, leaving):
    hosts = {**pair, "guest102": {**pair["guest102"], **leaving}}
    site.converges(hosts)
    assert sim.ha_rules()["apart"]["resources"] == "vm:101"
    site.converges({**hosts, "guest101": {**pair["guest101"], "config": {"cores": 3}}})
    assert "ha_rules.apart is pending" in site.plan_warnings
    site.converges({**hosts, "db": DB})
    assert "pending" not in site.plan_warnings
    assert invalid_rules(sim) == []


def test_a_run_may_destroy_a_member_of_a_pair_that_ha_ignores(sim, site, pair):
    pin_both_to_pve1(sim, "steady-vm-101", "steady-vm-102")
    site.converges({**pair, "guest102": {**pair["guest102"], **PURGED}})
    assert 102 not in sim.guests()


def crowd(sim, *vmids):
    """Return running guests on pve1 that the rule `apart` names, as an edit of rules.cfg can leave them."""
    hosts = with_options(existing(sim, *vmids, ha=True), cluster=APART)
    sim.settle()
    store_rule(sim, "apart", *vmids, affinity="negative")
    return hosts


@pytest.mark.parametrize(
    ("names", "repair"),
    [
        (["one", "two"], {"cluster": {"ha_rules": {"two": {"nodes": ["pve2"]}}}}),
        (["one", "two"], {"cluster": {"ha_rules": {"two": {"disable": True}}}}),
        (["steady-vm-101", "steady-vm-102"], {"ha": {"nodes": ["pve2"]}}),
    ],
)
def test_the_plan_shows_the_migration_that_a_repaired_rule_causes(sim, site, names, repair):
    hosts = crowd(sim, 101, 102)
    pin_both_to_pve1(sim, *names)
    site.converges({**hosts, "guest102": {**hosts["guest102"], **repair}})
    assert places(sim) == {101: ("pve1", True), 102: ("pve2", True)}
    assert re.search("migrate.*(vm:102|the guest) to pve2", site.plan_output)


@pytest.mark.parametrize("leaving", [PURGED, {"ha": {"rules": {"apart": "absent"}}}, {"ha": "absent"}])
def test_the_plan_shows_the_migration_after_one_member_too_many_has_left(sim, site, leaving):
    hosts = crowd(sim, 101, 102, 103)
    site.converges({**hosts, "guest103": {**hosts["guest103"], **leaving}})
    assert invalid_rules(sim) == []
    assert "migrate the partner vm:102 to pve2" in site.plan_output


def test_the_plan_shows_the_migration_after_a_conflicting_rule_has_gone_with_its_member(sim, site):
    hosts = crowd(sim, 101, 102)
    pin_both_to_pve1(sim, "one", "two")
    repair = {"ha": {"rules": {"two": "absent"}}, "cluster": {"ha_rules": {"two": "absent"}}}
    site.converges({**hosts, "guest102": {**hosts["guest102"], **repair}})
    assert places(sim) == {101: ("pve1", True), 102: ("pve2", True)}
    assert "migrate the guest to pve2" in site.plan_output
