"""Edits of HA rules that depend on each other, or on the guests of the same run."""

from itertools import permutations

import pytest

from ansible_collections.steady.proxmox.plugins.module_utils._cluster import ha_edits
from ansible_collections.steady.proxmox.plugins.module_utils._guest.shared.ha.layout import Layout
from tests.support.fleet_objects import PURGED, existing, paths, with_options
from tests.support.ha import QUICK, add_guest, invalid_rules, node_rules, places, store_rule
from tests.support.outcomes import converges, refusal

either_order = pytest.mark.parametrize(("first", "second"), [("alpha", "omega"), ("omega", "alpha")])


@pytest.fixture(autouse=True)
def four_nodes(sim):
    sim.set(**QUICK)
    sim.add_node("pve3")
    sim.add_node("pve4")


def keep_apart(sim, nodes_by_rule, first_vmid=101, name="apart"):
    """Add a stopped guest for each of these node rules, and a rule that keeps the guests apart."""
    vmids = range(first_vmid, first_vmid + len(nodes_by_rule))
    hosts = existing(sim, *vmids, ha=True, running=False)
    store_rule(sim, name, *vmids, affinity="negative")
    for vmid, (rule, nodes) in zip(vmids, nodes_by_rule.items()):
        store_rule(sim, rule, vmid, nodes=nodes)
    return hosts


def with_nodes(nodes_by_rule):
    return {name: {"nodes": nodes} for name, nodes in nodes_by_rule.items()}


def written(result):
    return [name for name, _ in result["sent"]]


@either_order
def test_a_node_is_vacated_before_another_rule_takes_it(sim, run, first, second):
    keep_apart(sim, {first: "pve1", second: "pve2"})
    result = converges(run, "cluster", ha_rules=with_nodes({first: "pve3", second: "pve1"}))
    assert written(result) == [first, second]
    assert node_rules(sim) == {first: {"pve3"}, second: {"pve1"}}


@either_order
@pytest.mark.parametrize("repair", [{"nodes": "pve2"}, {"disable": True}])
def test_an_invalid_rule_is_edited_once_another_edit_has_repaired_it(sim, run, first, second, repair):
    keep_apart(sim, {first: "pve1", second: "pve1"})
    result = converges(run, "cluster", ha_rules={first: repair, second: {"strict": True}, "apart": {"comment": "db"}})
    assert written(result)[0] == first
    assert invalid_rules(sim) == []


@either_order
def test_a_rule_is_disabled_before_its_opposite_is_enabled(sim, site, first, second):
    hosts = existing(sim, 101, 102, ha=True, running=False)
    sim.add_ha_rule(first, 101, 102, affinity="negative")
    sim.add_ha_rule(second, 101, 102, affinity="positive", disable=1)
    site.converges(with_options(hosts, cluster={"ha_rules": {first: {"disable": True}, second: {"disable": False}}}))
    assert paths(site.writes) == [f"PUT /cluster/ha/rules/{name}" for name in (first, second)]


@pytest.mark.parametrize("names", list(permutations(["one", "two", "six"])))
def test_a_possible_edit_waits_if_it_would_block_the_others(sim, run, names):
    keep_apart(sim, dict(zip(names, ["pve1,pve2", "pve3", "pve2"])))
    result = converges(run, "cluster", ha_rules=with_nodes(dict(zip(names, ["pve1", "pve2", "pve3"]))))
    assert written(result) == list(reversed(names))


def test_edits_without_any_order_are_refused_with_advice_that_works(sim, run):
    keep_apart(sim, {"one": "pve1", "two": "pve2"})
    swapped = with_nodes({"one": "pve2", "two": "pve1"})
    message = refusal(run, "cluster", ha_rules=swapped)
    assert "refuses the edits of one, two in any order" in message
    assert "Run once with disable: true in one, and then with disable: false" in message
    for disable in (True, False):
        converges(run, "cluster", ha_rules={**swapped, "one": {**swapped["one"], "disable": disable}})
    assert node_rules(sim) == {"one": {"pve2"}, "two": {"pve1"}}


def test_a_search_that_gives_up_does_not_claim_that_there_is_no_order(sim, run, monkeypatch):
    monkeypatch.setattr(ha_edits, "_MAX_DEAD_ENDS", 0)
    keep_apart(sim, {"one": "pve1,pve2", "six": "pve3", "two": "pve2"})
    message = refusal(run, "cluster", ha_rules=with_nodes({"one": "pve1", "six": "pve2", "two": "pve3"}))
    assert "have too many orders to find one that it accepts. Run once with disable: true" in message


def test_each_conflict_is_refused_once_and_other_edits_are_not_blamed(sim, run):
    keep_apart(sim, {"one": "pve1", "two": "pve2"})
    keep_apart(sim, {"left": "pve1", "right": "pve2"}, 111, "sides")
    keep_apart(sim, {"up": "pve1", "down": "pve2"}, 121, "ends")
    edits = {"one": "pve3", "two": "pve3", "left": "pve2", "right": "pve1", "up": "pve3"}
    lines = refusal(run, "cluster", ha_rules=with_nodes(edits)).splitlines()
    assert len(lines) == 2
    assert "ha_rules.left: " in lines[0]
    assert "ha_rules.one: apart would keep vm:101, vm:102 apart on only pve3" in lines[1]


@pytest.mark.parametrize("drop", ["before", "after"])
@pytest.mark.parametrize("lost", ["one", "two"])
def test_the_order_holds_when_a_write_or_its_reply_is_lost(sim, run, lost, drop):
    keep_apart(sim, {"one": "pve1", "two": "pve2"})
    sim.intercept("PUT", f"/cluster/ha/rules/{lost}", drop=drop)
    run("cluster", ha_rules=with_nodes({"one": "pve2", "two": "pve3"}))
    assert node_rules(sim) == {"one": {"pve2"}, "two": {"pve3"}}


def run_apart_with_invalid_rules(sim, first, second, nodes):
    """Run 101 on pve1 and 102 on pve3, and give both the same node, so that HA ignores their rules."""
    add_guest(sim, vmid=101, ha=True)
    add_guest(sim, vmid=102, ha=True, node="pve3")
    sim.settle()
    store_rule(sim, "apart", 101, 102, affinity="negative")
    store_rule(sim, first, 101, nodes=nodes)
    store_rule(sim, second, 102, nodes=nodes)


@either_order
def test_the_order_avoids_a_migration_that_the_result_does_not_need(sim, run, first, second):
    run_apart_with_invalid_rules(sim, first, second, "pve2")
    result = converges(run, "cluster", ha_rules=with_nodes({first: "pve2,pve4", second: "pve3"}))
    assert written(result) == [second, first]
    assert result["harms"] == ["migrate the member vm:101 to pve2", "migrate the member vm:101 to pve4"]


def test_a_migration_between_two_edits_is_shown_with_the_way_back(sim, run):
    run_apart_with_invalid_rules(sim, "one", "two", "pve2")
    sim.intercept("PUT", "/cluster/ha/rules/two", before=lambda _: sim.settle())
    result = converges(run, "cluster", ha_rules=with_nodes({"one": "pve1", "two": "pve3"}))
    assert result["harms"] == ["migrate the member vm:102 to pve2", "migrate the member vm:102 to pve3"]
    assert places(sim) == {101: ("pve1", True), 102: ("pve3", True)}


@pytest.mark.parametrize(
    "makes_room", [{"ha": {"nodes": ["pve3"]}}, {"ha": {"nodes": "absent"}}, {"ha": "absent"}, PURGED]
)
def test_an_edit_waits_for_the_guest_that_makes_it_possible(sim, site, makes_room):
    hosts = keep_apart(sim, {"one": "pve1", "steady-vm-102": "pve2"})
    hosts["guest102"].update(makes_room)
    site.converges(with_options(hosts, cluster={"ha_rules": with_nodes({"one": "pve2"})}))
    assert paths(site.writes)[-1] == "PUT /cluster/ha/rules/one"
    assert node_rules(sim)["one"] == {"pve2"}
    assert "is not changed" not in site.plan_warnings


def test_an_edit_that_waits_for_a_guest_that_fails_is_reported_as_not_sent(sim, site):
    hosts = keep_apart(sim, {"one": "pve1", "steady-vm-102": "pve2"})
    hosts["guest102"].update(state="absent", purge=True)
    sim.fail_task("qmdestroy", "storage is offline", times=None)
    failed = site.apply(with_options(hosts, cluster={"ha_rules": with_nodes({"one": "pve2"})}), guest_plan_file=None)
    assert "no edit is sent that waits for the guests" in failed["guest102"]
    assert node_rules(sim)["one"] == {"pve1"}


def test_an_edit_waits_for_the_deletion_of_a_rule_and_its_migration_is_shown(sim, site):
    hosts = existing(sim, 101, 102, ha=True)
    sim.add_ha_rule("together", 101, 102, affinity="positive")
    sim.add_ha_rule("one", 101, nodes="pve1")
    rules = {"together": "absent", "one": {"nodes": {"pve1": 1, "pve2": 2}}}
    site.converges(with_options(hosts, ha={"rules": {"together": "absent"}}, cluster={"ha_rules": rules}))
    assert "migrate the member vm:101 to pve2" in site.plan_output
    assert "vm:102 to" not in site.plan_output
    assert places(sim) == {101: ("pve2", True), 102: ("pve1", True)}


def test_an_edit_that_no_guest_makes_possible_refuses_the_run(sim, site):
    hosts = keep_apart(sim, {"one": "pve1", "two": "pve2"})
    hosts = with_options(hosts, config={"cores": 3}, cluster={"ha_rules": with_nodes({"one": "pve2"})})
    failed = site.apply(hosts, guest_plan_file=None)
    assert "ha_rules.one: apart would keep vm:101, vm:102 apart on only pve2" in failed["guest101"]
    assert sim.writes == []


def test_a_planned_edit_that_has_become_impossible_fails_the_run(sim, site):
    hosts = keep_apart(sim, {"one": "pve1", "two": "pve2"})
    hosts = with_options(hosts, cluster={"ha_rules": with_nodes({"one": "pve3"})})
    failed = site.apply(hosts, meanwhile=lambda: store_rule(sim, "two", 102, nodes="pve3"), guest_plan_file=None)
    assert "ha_rules.one: apart would keep vm:101, vm:102 apart on only pve3" in failed["guest101"]
    assert sim.writes == []


@pytest.mark.parametrize("kind", ["vm", "ct"])
@pytest.mark.parametrize("rule", ["two", "steady-{}-102"])
def test_the_plan_shows_a_guest_that_follows_to_a_vacated_node(sim, site, kind, rule):
    rule = rule.format(kind)
    hosts = {**existing(sim, 101, ha=True), **existing(sim, 102, kind=kind, ha=True, node="pve2")}
    sim.add_ha_rule("apart", 101, 102, affinity="negative")
    sim.add_ha_rule("one", 101, nodes="pve1")
    sim.add_ha_rule(rule, 102, nodes="pve2")
    sim.settle()
    own = {"cluster": {"ha_rules": with_nodes({"two": "pve3"})}} if rule == "two" else {"ha": {"nodes": ["pve3"]}}
    hosts["guest101"].update(cluster={"ha_rules": with_nodes({"one": "pve2"})})
    hosts["guest102"].update(own, type=kind, restart="if_pending")
    site.converges(hosts)
    assert places(sim) == {101: ("pve2", True), 102: ("pve3", True)}
    assert "migrate the member vm:101 to pve2" in site.plan_output


@pytest.mark.parametrize("sim", ["9.0"], indirect=True)
def test_an_edit_of_a_rule_that_names_a_former_resource_is_refused_before_any_write(sim, run):
    keep_apart(sim, {"one": "pve1", "two": "pve2"})
    sim.call("root", "DELETE", "/cluster/ha/resources/102")
    assert "while it names vm:102, which is not in HA" in refusal(run, "cluster", ha_rules={"apart": {"comment": "db"}})


def let_ha_finish_after_each_write(sim):
    sim.intercept("GET", "/cluster/ha/rules", times=None, before=lambda _: sim.settle())


def test_the_plan_shows_a_partner_that_follows_a_guest_which_an_earlier_edit_moves(sim, site):
    hosts = {**existing(sim, 101, ha=True, node="pve2"), **existing(sim, 102, ha=True, node="pve4")}
    sim.add_ha_rule("one", 101, nodes="pve2")
    sim.add_ha_rule("pair", 101, 102, affinity="positive", disable=1)
    let_ha_finish_after_each_write(sim)
    rules = {"one": {"nodes": "pve3,pve4"}, "pair": {"disable": False}}
    site.converges(with_options(hosts, cluster={"ha_rules": rules}))
    assert "migrate the member vm:102 to pve3" in site.plan_output
    assert places(sim)[101] == places(sim)[102]


def test_a_saved_plan_holds_although_an_earlier_migration_narrows_a_later_one(sim, site):
    hosts = {**existing(sim, 101, ha=True), **existing(sim, 102, ha=True, node="pve4")}
    sim.add_ha_rule("apart", 101, 102, affinity="negative")
    sim.add_ha_rule("one", 101, nodes="pve1")
    sim.add_ha_rule("two", 102, nodes="pve4")
    let_ha_finish_after_each_write(sim)
    site.converges(with_options(hosts, cluster={"ha_rules": with_nodes({"one": "pve2", "two": "pve1,pve2"})}))
    assert places(sim) == {101: ("pve2", True), 102: ("pve1", True)}


def interrupt_between_two_edits(sim, site):
    """Return hosts whose saved plan has moved 101 to pve2, and has yet to move 102 to pve1 or pve2."""
    hosts = {**existing(sim, 101, ha=True), **existing(sim, 102, ha=True, node="pve4")}
    sim.add_ha_rule("apart", 101, 102, affinity="negative")
    sim.add_ha_rule("one", 101, nodes="pve1")
    sim.add_ha_rule("two", 102, nodes="pve4")
    hosts = with_options(hosts, cluster={"ha_rules": with_nodes({"one": "pve2", "two": "pve1,pve2"})})
    site.plan(hosts)
    sim.intercept("PUT", "/cluster/ha/rules/two", status=403, body='{"data": null}')
    assert "could not change nodes of the HA rule two" in site.apply(hosts)["guest101"]
    assert places(sim) == {101: ("pve2", True), 102: ("pve4", True)}
    return hosts


def test_an_interrupted_saved_plan_holds_although_ha_has_narrowed_a_migration(sim, site):
    assert site.apply(interrupt_between_two_edits(sim, site)) == {}
    assert places(sim) == {101: ("pve2", True), 102: ("pve1", True)}


def test_a_saved_plan_is_refused_if_an_edit_would_migrate_another_member(sim, site):
    hosts = interrupt_between_two_edits(sim, site)
    add_guest(sim, vmid=103, ha=True, node="pve4")
    store_rule(sim, "two", 102, 103, nodes="pve4")
    assert "it would migrate the member vm:103 to pve1, which was not planned" in site.refusal(hosts)


def test_the_cost_of_judging_an_edit_does_not_grow_with_unrelated_guests(sim, run, monkeypatch):
    keep_apart(sim, {"one": "pve1", "two": "pve2"})
    existing(sim, 111, ha=True)
    store_rule(sim, "other", 111, nodes="pve1")
    judged, destinations = set(), Layout.destinations
    monkeypatch.setattr(Layout, "destinations", lambda layout, sid: judged.add(sid) or destinations(layout, sid))
    converges(run, "cluster", ha_rules=with_nodes({"one": "pve3"}))
    assert "vm:111" not in judged
