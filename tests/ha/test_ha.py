"""Declaring HA: the resource, the guest's own nodes, and the cluster's rules."""

import pytest

from ansible_collections.steady.proxmox.plugins.module_utils._api.client import Client
from ansible_collections.steady.proxmox.plugins.module_utils._api.connection import read_connection
from ansible_collections.steady.proxmox.plugins.module_utils._api.waiting import Waiter
from ansible_collections.steady.proxmox.plugins.module_utils._guest.aspects.ha.export import undeclared
from ansible_collections.steady.proxmox.plugins.module_utils._guest.cluster import Cluster
from ansible_collections.steady.proxmox.plugins.module_utils._guest.shared.ha.spec import read_ha
from tests.support.guests import add_ct, add_vm
from tests.support.ha import QUICK, add_guest, ha_state, node_rules, places, prefer
from tests.support.logins import login
from tests.support.modules import changes
from tests.support.outcomes import converges, is_settled, refusal

both_releases = pytest.mark.parametrize("sim", ["8.4", "9.2"], indirect=True)
on_8 = pytest.mark.parametrize("sim", ["8.4"], indirect=True)
both_kinds = pytest.mark.parametrize("kind", ["vm", "ct"])


@pytest.fixture(autouse=True)
def quick(sim):
    sim.set(**QUICK)


@both_releases
@both_kinds
@pytest.mark.parametrize("running", [False, True])
def test_joining_and_leaving_change_no_power_and_leave_nothing_behind(sim, run, kind, running):
    add_guest(sim, kind, running=running)
    result = converges(run, "guest_ha", vmid=101, ha={"max_restart": 2, "nodes": {"pve1": 2, "pve2": 1}})
    assert changes(result) == {
        "ha": (None, "managed"),
        "ha.max_restart": (None, "2"),
        "ha.nodes": (None, "pve1:2,pve2:1"),
    }
    assert (sim.ha(101)["state"], sim.ha(101)["max_restart"]) == ("started" if running else "stopped", 2)
    assert node_rules(sim) == {f"steady-{kind}-101": {"pve1:2", "pve2:1"}}
    converges(run, "guest_ha", vmid=101, ha="absent")
    assert ha_state(sim) == ({101: None}, {}, {})
    assert (places(sim), sim.guest(101).starts) == ({101: ("pve1", running)}, running)


@both_releases
@pytest.mark.parametrize("state", ["started", "stopped"])
@pytest.mark.parametrize(("kind", "add"), [("vm", add_vm), ("ct", add_ct)])
def test_a_guest_that_does_not_exist_has_its_true_diff(sim, run, kind, add, state):
    add(sim, 9000, "tpl", template=True)
    declared = {"type": kind, "name": "new", "clone": {"source": "tpl"}, "state": state}
    result = converges(run, "guest", **declared, ha={"nodes": ["pve1"], "strict": True})
    assert {"ha: managed", "ha.nodes: pve1", "ha.strict: true"} <= set(result["diff"]["after"].splitlines())
    assert (sim.ha(100)["state"], node_rules(sim)) == (state, {f"steady-{kind}-100": {"pve1"}})


def test_chained_tasks_plan_on_what_the_one_before_predicted(sim, run):
    add_guest(sim)
    first = run("guest_ha", vmid=101, ha={"nodes": "pve1"}, check=True)
    assert not run("guest_ha", guest=first["guest"], ha={"nodes": ["pve1"]}, check=True)["changed"]
    assert "purge: true" in run.error("guest_state", guest=first["guest"], state="absent", check=True)
    assert "ha.nodes: pve1" in run("guest_ha", vmid=555, ha={"nodes": "pve1"}, check=True)["diff"]["after"]


@both_releases
def test_a_mapping_is_a_patch_and_a_list_of_nodes_is_whole(sim, run):
    add_guest(sim, running=False, ha={"max_relocate": 3, "comment": "by hand", "max_restart": 5})
    run("guest_ha", vmid=101, ha={"nodes": ["pve1", "pve2"], "strict": True, "failback": False})
    result = converges(run, "guest_ha", vmid=101, ha={"nodes": {"pve2": 4}, "max_restart": "absent", "comment": ""})
    assert changes(result) == {"ha.nodes": ("pve1,pve2", "pve1,pve2:4"), "ha.max_restart": ("5", None)}
    assert {"max_relocate": 3, "comment": "by hand"}.items() <= sim.ha(101).items()
    assert changes(converges(run, "guest_ha", vmid=101, ha={"nodes": ["pve2"]})) == {
        "ha.nodes": ("pve1,pve2:4", "pve2")
    }
    converges(run, "guest_ha", vmid=101, ha={"strict": False, "failback": True})
    converges(run, "guest_ha", vmid=101, ha={"nodes": "absent"})
    assert (node_rules(sim), "group" in sim.ha(101)) == ({}, False)


@on_8
def test_an_existing_group_is_joined_and_never_changed(sim, run):
    add_guest(sim)
    sim.add_ha_group("left", "pve1")
    run("guest_ha", vmid=101, ha={"nodes": ["pve1", "pve2"]})
    converges(run, "guest_ha", vmid=101, ha={"group": "left"})
    assert (sim.ha(101)["group"], node_rules(sim)) == ("left", {"left": {"pve1"}})
    assert "It has: left" in refusal(run, "guest_ha", vmid=101, ha={"group": "right"})
    assert "need Proxmox VE 9" in refusal(run, "guest_ha", vmid=101, ha={"rules": ["left"]})
    assert "Declare nodes too" in refusal(run, "guest_ha", vmid=101, ha={"failback": False})
    converges(run, "guest_ha", vmid=101, ha="absent")
    assert node_rules(sim) == {"left": {"pve1"}}


def test_an_ignored_resource_is_managed_again_and_a_disabled_one_stays_so(sim, run):
    add_guest(sim, vmid=101, ha={"state": "ignored"})
    add_guest(sim, vmid=102, running=False, ha={"state": "disabled"})
    assert changes(converges(run, "guest_ha", vmid=101, ha=True))["ha"] == ("ignored", "managed")
    assert is_settled(run, "guest", vmid=102, ha=True, state="stopped")
    assert (sim.ha(101)["state"], places(sim)) == ("started", {101: ("pve1", True), 102: ("pve1", False)})


@both_kinds
@pytest.mark.parametrize(("running", "state", "other"), [(True, "started", "stopped"), (False, "stopped", "started")])
def test_the_resource_follows_a_declared_state_that_the_power_has_already(sim, run, kind, running, state, other):
    add_guest(sim, kind, running=running, ha={"state": other})
    assert changes(converges(run, "guest", type=kind, vmid=101, ha=True, state=state)) == {"ha.state": (other, state)}
    assert (sim.ha(101)["state"], places(sim)) == (state, {101: ("pve1", running)})


@pytest.fixture
def pair(sim):
    """102 on pve1 and 103 on pve2 are kept apart, and pve3 is free."""
    sim.add_node("pve3")
    add_guest(sim, vmid=102, ha=True)
    add_guest(sim, vmid=103, ha=True, node="pve2")
    sim.add_ha_rule("apart", 102, 103, affinity="negative", comment="theirs")
    sim.settle()


def test_a_rule_is_joined_and_left_without_touching_its_members(sim, run, pair):
    add_guest(sim, node="pve3")
    before = sim.ha_rules()
    assert changes(converges(run, "guest_ha", vmid=101, ha={"rules": ["apart"]}))["ha.rules.apart"] == (None, "member")
    assert sim.ha_rules() == {"apart": {**before["apart"], "resources": "vm:101,vm:102,vm:103"}}
    converges(run, "guest_ha", vmid=101, ha={"rules": {"apart": "absent", "gone": "absent"}})
    assert sim.ha_rules() == before


@pytest.mark.parametrize(
    ("vmid", "ha", "complaint"),
    [
        (101, False, "write absent"),
        (101, {"state": "started"}, "ha: state: follows"),
        (101, {"max_restarts": None}, "Did you mean max_restart?"),
        (101, {"max_restart": -1}, "ha: max_restart: -1 is not"),
        (101, {"comment": "a\nb"}, "one line"),
        (101, {"group": "left"}, "group ended with Proxmox VE 8"),
        (101, {"nodes": ["pve9"]}, "no node 'pve9'"),
        (101, {"nodes": {"pve1": "high"}}, "nodes: pve1: 'high' is not"),
        (101, {"nodes": {"pve1": None, "pve2": None}}, "Write a list"),
        (101, {"nodes": "pve1:1,pve1:2"}, "given twice"),
        (101, {"strict": True}, "Declare nodes too"),
        (101, {"rules": ["aprt"]}, "It has: apart. Did you mean apart?"),
        (101, {"rules": {"apart": {"affinity": "positive"}}}, "only joins or leaves"),
        (101, {"rules": ["steady-vm-102"]}, "one guest's own"),
        (101, {"rules": ["apart"], "nodes": {"pve3": 2, "pve1": 1}}, "several priorities"),
        (102, {"rules": {"apart": "absent"}}, "fewer than two members"),
    ],
)
def test_what_cannot_be_is_refused_by_name_before_any_write(sim, run, pair, vmid, ha, complaint):
    add_guest(sim, node="pve3")
    assert complaint in refusal(run, "guest", vmid=vmid, config={"onboot": True}, ha=ha)


def test_templates_and_hibernation_are_refused(sim, run):
    add_vm(sim, template=True)
    assert "template" in refusal(run, "guest_ha", vmid=101, ha=True, allow_template=True)
    assert "declare ha: absent" in refusal(run, "guest", vmid=101, ha=True, state="hibernated")


def test_a_guest_has_one_rule_for_nodes_and_may_swap_it(sim, run):
    add_guest(sim, vmid=101, ha=True)
    add_guest(sim, vmid=102, ha=True)
    sim.add_ha_rule("left", 101, 102, nodes="pve1")
    assert "rules: {left: absent}" in refusal(run, "guest_ha", vmid=101, ha={"nodes": ["pve1"]})
    converges(run, "guest_ha", vmid=101, ha={"nodes": ["pve1"], "rules": {"left": "absent"}})
    assert "nodes: absent" in refusal(run, "guest_ha", vmid=101, ha={"rules": ["left"]})
    assert "last member" in refusal(run, "guest_ha", vmid=102, ha={"rules": {"left": "absent"}})
    assert changes(converges(run, "guest_ha", vmid=102, ha="absent"))["ha_rule.left"] == ("present", "(destroyed)")


@both_releases
@both_kinds
def test_a_migration_that_the_nodes_bring_about_is_in_the_plan_and_awaited(sim, run, kind):
    add_guest(sim, kind)
    declared = {"type": kind, "vmid": 101, "ha": {"nodes": ["pve2"]}}
    assert "declared on pve1" in refusal(run, "guest", **declared, node="pve1", migrate=True)
    if kind == "ct":
        assert "Set restart: if_pending" in refusal(run, "guest", **declared)
    result = converges(run, "guest", **declared, restart="if_pending")
    assert (changes(result)["node"], "power" in changes(result)) == (("pve1", "pve2"), kind == "ct")
    assert (sim.guest(101).node, sim.guest(101).running, result["guest"]["node"]) == ("pve2", True, "pve2")


def test_nodes_that_a_guest_cannot_reach_are_refused(sim, run):
    add_guest(sim, ide2="local:iso/install.iso,media=cdrom")
    assert "is only on pve1" in refusal(run, "guest_ha", vmid=101, ha={"nodes": ["pve2"]})


def test_a_migration_that_the_plan_did_not_show_stops_the_run(sim, run):
    add_guest(sim)
    declared = {"ha": {"nodes": ["pve1"]}}
    plan = run("guest_plan", vmid=101, **declared)
    sim.call("root", "POST", f"{sim.path(101)}/migrate", target="pve2", online=1)
    assert "would now migrate the guest to pve1" in run.error("guest", guest=plan["guest"], **declared)
    assert (sim.writes, places(sim)) == ([], {101: ("pve2", True)})


def test_joining_a_rule_shows_each_guest_that_ha_may_move(sim, run, pair):
    add_guest(sim)
    result = converges(run, "guest_ha", vmid=101, ha={"rules": ["apart"]})
    perhaps = ("pve1", "perhaps pve3, as HA chooses")
    assert changes(result)["node"] == changes(result)["partner.vm:102.node"] == perhaps
    assert {guest.node for guest in sim.guests().values()} == {"pve1", "pve2", "pve3"}


@both_releases
@both_kinds
@pytest.mark.parametrize("running", [False, True])
def test_one_run_migrates_and_changes_the_nodes_with_one_migration(sim, run, kind, running):
    add_guest(sim, kind, running=running)
    run("guest_ha", vmid=101, ha={"nodes": ["pve1"], "strict": True})
    moved = {"node": "pve2", "migrate": True, "restart": "if_pending", "state": "started"}
    assert "HA would take the guest" in refusal(run, "guest", type=kind, vmid=101, **moved, ha=True)
    result = converges(run, "guest", type=kind, vmid=101, **moved, ha={"nodes": ["pve2"]})
    assert (changes(result)["ha.nodes"], places(sim)) == (("pve1", "pve2"), {101: ("pve2", True)})
    assert len([task for task in sim.tasks() if task.type in ("qmigrate", "vzmigrate")]) == 1


@both_releases
def test_new_nodes_are_in_place_before_the_start(sim, run):
    add_guest(sim, running=False)
    run("guest_ha", vmid=101, ha={"nodes": ["pve2"]})
    assert "node" not in changes(converges(run, "guest", vmid=101, state="started", ha={"nodes": ["pve1"]}))
    assert [task.type for task in sim.tasks() if "migrate" in task.type] == []


@pytest.mark.parametrize(("state", "call"), [("stopped", "qmshutdown"), ("hibernated", "qmsuspend")])
def test_a_guest_leaves_ha_before_it_goes_down(sim, run, state, call):
    add_guest(sim, ha=True)
    result = converges(run, "guest", vmid=101, state=state, ha="absent")
    assert (set(changes(result)), result.get("warnings")) == ({"ha", "power"}, None)
    assert (sim.tasks()[-1].type, places(sim)) == (call, {101: ("pve1", False)})


@both_releases
def test_a_converged_guest_costs_one_read_of_each_list_and_an_undeclared_one_none(sim, run):
    add_guest(sim)
    lists = ["resources", "rules" if sim.release == "9.2" else "groups"]
    run("guest_ha", vmid=101, ha={"nodes": ["pve1"], "failback": False})
    for ha, read in (({"nodes": ["pve1"], "failback": False}, lists), (True, lists[:1]), (None, [])):
        assert is_settled(run, "guest", vmid=101, node="pve1", ha=ha)
        assert [request.path.rpartition("/")[2] for request in sim.requests] == ["pending", *read]


@both_releases
def test_only_a_managed_guest_is_described_and_only_to_a_login_that_may_know(sim, run):
    for vmid, ha in ((101, {"comment": "db"}), (102, False), (103, {"state": "ignored"})):
        add_guest(sim, vmid=vmid, ha=ha)
    prefer(sim, 101, "pve1")
    theirs = {"rules": {"prefer": True}} if sim.release == "9.2" else {"group": "prefer"}
    described = {"max_restart": 1, "max_relocate": 1, "comment": "db", **theirs}
    assert [guest.get("ha") for guest in run("guest_info", who="auditor")["guests"]] == [described, None, None]
    assert [guest.get("ha") for guest in run("guest_info", who="operator")["guests"]] == [None] * 3
    assert "Sys.Audit on /" in run.error("guest_ha", vmid=101, ha=True, who="operator")


def test_a_strict_audit_lists_what_the_declaration_does_not_name(sim, run):
    add_guest(sim, ha={"max_restart": 4, "max_relocate": 1})
    run("guest_ha", vmid=101, ha={"nodes": {"pve1": 2, "pve2": 1}})
    cluster = Cluster(Client(read_connection({}, login("auditor")), Waiter(5, "", print), sim.adapter()), None)
    guest = cluster.guests.by_vmid(101)

    def lacking(ha):
        return {change.key: change.before for change in undeclared(cluster, guest, read_ha(ha))}

    assert lacking(None) == {"ha": "managed"}
    assert lacking({"nodes": {"pve1": 2}}) == {"ha.max_restart": "4", "ha.nodes": "pve2"}
    assert lacking({"nodes": "pve1:2,pve2:1", "max_restart": 4}) == {}


def test_a_guest_without_failback_still_follows_its_partner(sim, run):
    for vmid in (101, 102):
        add_guest(sim, vmid=vmid, ha={"failback": int(vmid == 102)})
    sim.add_ha_rule("pair", 101, 102, affinity="positive")
    shown = changes(run("guest", vmid=101, ha={"nodes": ["pve2"]}))
    assert (shown["node"], shown["partner.vm:102.node"]) == (("pve1", "pve2"),) * 2
    assert places(sim) == dict.fromkeys((101, 102), ("pve2", True))


@pytest.mark.parametrize(("affinity", "node"), [("positive", "pve2"), ("negative", "pve1")])
def test_a_stopped_guest_that_joins_a_rule_moves_no_partner(sim, run, affinity, node):
    sim.add_node("pve3")
    add_guest(sim, running=False)
    add_guest(sim, vmid=102, node=node, ha=True)
    add_guest(sim, vmid=103, node="pve2", ha=True, running=False)
    sim.settle()
    sim.add_ha_rule("theirs", 102, 103, affinity=affinity)
    sim.settle()
    sim.set(ha_seconds=0.2)
    before, states = places(sim), []
    sim.intercept("PUT", "*/rules/theirs", before=lambda request: states.append(sim.guest(101).ha.state))
    run("guest_ha", vmid=101, ha={"rules": ["theirs"]})
    sim.settle()
    assert (states, places(sim)) == (["stopped"], before)
