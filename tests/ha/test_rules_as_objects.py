"""HA rules, and the groups of release 8, as objects of the cluster."""

import pytest

from tests.support.guests import add_vm
from tests.support.modules import changes
from tests.support.outcomes import converges, is_settled, refusal

both_releases = pytest.mark.parametrize("sim", ["8.4", "9.2"], indirect=True)
on_8 = pytest.mark.parametrize("sim", ["8.4"], indirect=True)


def left(**settings):
    return {"ha_rules": {"left": settings}}


def add_left(sim, running=False):
    """Add the rule or group `left`, which prefers pve1 for the VM 101."""
    add_vm(sim, running=running, scsi0="shared:1")
    state = "started" if running else "stopped"
    if sim.cluster.major < 9:
        sim.add_ha_group("left", "pve1:2,pve2")
        sim.set_ha(101, state, group="left")
    else:
        sim.set_ha(101, state)
        sim.add_ha_rule("left", 101, nodes="pve1:2,pve2")


def add_pair(sim, **settings):
    for vmid, node in ((111, "pve1"), (112, "pve2")):
        sim.set_ha(add_vm(sim, vmid, f"db{vmid}", node), "stopped")
    sim.add_ha_rule("apart", 111, 112, affinity="negative", **settings)


@both_releases
def test_one_declaration_of_nodes_serves_both_releases(sim, run):
    add_left(sim)
    assert is_settled(run, "cluster", **left(type="node-affinity", nodes=["pve2:0", "pve1:2"], strict=False))
    result = converges(run, "cluster", **left(nodes={"pve2": 1}, strict=True, comment="Left"))
    assert changes(result)["ha_rules.left.nodes"] == ("pve1:2,pve2", "pve1:2,pve2:1")
    assert result["harms"] == []
    stored = {**sim.ha_rules(), **sim.ha_groups()}["left"]
    assert stored["strict" if sim.cluster.major >= 9 else "restricted"] == 1


@both_releases
def test_a_migration_that_an_edit_starts_is_harm(sim, run):
    add_left(sim, running=True)
    result = converges(run, "cluster", **left(nodes={"pve2": 3}))
    sim.settle()
    assert result["harms"] == ["migrate the member vm:101 to pve2"]
    assert sim.guest(101).node == "pve2"


@both_releases
def test_one_with_members_is_not_deleted(sim, run):
    add_left(sim)
    assert "used by the guest 101" in refusal(run, "cluster", ha_rules={"left": "absent"})


@on_8
def test_a_group_is_created_and_deleted_without_members(sim, run):
    assert converges(run, "cluster", **left(nodes="pve1", nofailback=True))["pending"] == []
    assert sim.ha_groups()["left"]["nofailback"] == 1
    assert converges(run, "cluster", ha_rules={"left": "absent"})["harms"] == ["delete the HA group left"]
    assert sim.ha_groups() == {}


@on_8
def test_release_8_has_no_affinity_between_guests(run):
    assert "need Proxmox VE 9" in refusal(run, "cluster", **left(type="resource-affinity", affinity="negative"))


def test_a_new_rule_is_pending(sim, run):
    result = run("cluster", **left(type="resource-affinity", affinity="negative"))
    assert result["pending"] == ["ha_rules.left"]
    assert "guest_ha.rules" in result["warnings"][0]
    assert sim.writes == []


def test_a_rule_is_enabled_disabled_and_then_deleted(sim, run):
    add_pair(sim, disable=1)
    converges(run, "cluster", ha_rules={"apart": {"disable": False}})
    assert "disable" not in sim.ha_rules()["apart"]
    converges(run, "cluster", ha_rules={"apart": {"disable": True}})
    converges(run, "cluster", ha_rules={"apart": "absent"})
    assert sim.ha_rules() == {}


def test_a_rule_that_waits_for_its_second_member_is_pending(sim, run):
    sim.set_ha(add_vm(sim), "stopped")
    sim.add_ha_rule("left", 101, affinity="negative", disable=1)
    result = run("cluster", **left(affinity="negative", disable=False))
    assert result["pending"] == ["ha_rules.left"]
    assert not result["changed"]


def test_an_edit_that_would_spoil_another_rule_is_refused(sim, run):
    add_pair(sim)
    sim.add_ha_rule("left", 111, 112, nodes="pve1,pve2")
    assert "apart" in refusal(run, "cluster", **left(nodes=["pve1"]))


@pytest.mark.parametrize(
    ("declared", "expected"),
    [
        ({"left": {"type": "resource-affinity", "affinity": "negative", "nodes": "absent"}}, "cannot change it"),
        ({"left": {"nodes": "pve9"}}, "no node 'pve9'"),
        ({"left": {"nodes": "absent"}}, "needs nodes"),
        ({"left": {"comment": "Größe"}}, "plain ASCII"),
        ({"left": {"resources": "vm:101"}}, "members stay with the guests"),
        ({"left": {"nofailback": True}}, "ended with Proxmox VE 8"),
        ({"new": {"type": "resource-affinity"}}, "needs affinity"),
        ({"new": {"affinity": "negative", "strict": True}}, "takes no strict"),
        ({"steady-vm-101": "absent"}, "a guest's own rule"),
    ],
)
def test_a_mistake_is_refused_before_any_write(sim, run, declared, expected):
    add_left(sim)
    assert expected in refusal(run, "cluster", ha_rules=declared)


def test_a_disabled_rule_keeps_its_members(sim, run):
    add_pair(sim)
    sim.add_ha_rule("left", 111, 112, nodes="pve1,pve2", disable=1)
    assert "used by the guest 111" in refusal(run, "cluster", ha_rules={"left": "absent"})
