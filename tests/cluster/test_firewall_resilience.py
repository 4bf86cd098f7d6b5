"""Writes to the cluster's firewall, against interruptions, lost replies and other writers."""

from dataclasses import replace

import pytest

from ansible_collections.steady.proxmox.plugins.module_utils._cluster.declaration import read_objects
from ansible_collections.steady.proxmox.plugins.module_utils._cluster.run import ClusterRun, plan_objects
from ansible_collections.steady.proxmox.plugins.module_utils._engine.comparing import ReviewedPlan
from ansible_collections.steady.proxmox.plugins.module_utils._model.approval import Approval
from tests.support.api_access import AccessWatch
from tests.support.objects import on_cluster

API = {"type": "in", "action": "ACCEPT", "proto": "tcp", "dport": "8006"}
SSH = {"type": "in", "action": "ACCEPT", "macro": "SSH"}
# The controller's way in moves from the set management to a new group.
DECLARED = {
    "rules": [{"type": "group", "action": "admin"}],
    "groups": {"admin": {"comment": "API", "rules": [SSH, {**API, "source": "+admins"}]}, "old": "absent"},
    "ipsets": {"admins": ["me"], "management": ["198.51.100.1"], "old": "absent"},
    "aliases": {"me": "127.0.0.1", "old": "absent", "older": "absent"},
}


def begin(sim):
    sim.reset()
    aliases = {"old": "192.0.2.8", "older": "192.0.2.9"}
    sim.set_firewall(None, enable=1, aliases=aliases, ipsets={"management": ["127.0.0.1"], "old": ["old"]})
    sim.add_security_group("old", {**SSH, "source": "+old"})
    sim.set_firewall(None, rules=[{"type": "group", "action": "old"}])
    sim.clear_requests()


def stored(sim):
    return sim.firewall(None), sim.security_groups(), sim.cluster.firewall.comments


def reviewed(sim):
    return on_cluster(sim, lambda cluster: ReviewedPlan.of(plan_objects(cluster, read_objects({"firewall": DECLARED}))))


def test_the_approved_plan_finishes_a_run_that_was_interrupted_after_any_write(sim, run, clock):
    begin(sim)
    saved = replace(ReviewedPlan.from_data(reviewed(sim).as_data()), approval=Approval("plan"))
    sim.clear_requests()
    run("cluster", firewall=DECLARED)
    expected, places = stored(sim), [nth for nth, each in enumerate(sim.requests, 1) if each.is_write]
    assert len(places) > 12
    for nth in places:
        begin(sim)
        sim.interrupt(nth, "after")
        with clock.hurried():
            assert "perhaps done" in run.error("cluster", firewall=DECLARED, wait_timeout=1)
        sim.heal()
        watch = AccessWatch(sim)
        assert saved.differences(reviewed(sim)) == []
        on_cluster(sim, ClusterRun(read_objects({"firewall": DECLARED}), reviewed=saved).apply)
        assert watch.faults() == []
        assert stored(sim) == expected


@pytest.mark.parametrize("drop", ["before", "after"])
def test_a_run_that_loses_any_one_reply_reports_what_an_undisturbed_one_does(sim, run, drop):
    begin(sim)
    undisturbed = run("cluster", firewall=DECLARED)
    expected = stored(sim)
    for nth in range(1, len(sim.writes) + 1):
        begin(sim)
        sim.intercept(where=lambda request: request.is_write, nth=nth, drop=drop)
        assert run("cluster", firewall=DECLARED) == undisturbed
        assert stored(sim) == expected


def test_a_rule_that_someone_adds_meanwhile_keeps_the_firewall_off(sim, run):
    block = {"type": "in", "action": "DROP"}
    sim.intercept("POST", "*/ipset/management", before=lambda _: sim.set_node_firewall("pve1", rules=[block]))
    message = run.error("cluster", firewall={"enable": True, "ipsets": {"management": ["127.0.0.1"]}})
    assert "would lock this controller" in message
    assert sim.firewall(None)["options"] == {}
