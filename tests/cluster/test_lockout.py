"""No change to the cluster's firewall locks the controller out of the API, not even on the way."""

from ipaddress import ip_address

import pytest

from ansible_collections.steady.proxmox.plugins.module_utils._cluster.firewall import routes
from tests.support.api_access import AccessWatch, admits
from tests.support.guests import add_vm
from tests.support.modules import Modules
from tests.support.outcomes import converges, refusal

ME = "127.0.0.1"
API = {"type": "in", "action": "ACCEPT", "proto": "tcp", "dport": 8006}
DROP = {"type": "in", "action": "DROP"}
ADMIN = {"type": "group", "action": "admin"}
MANAGED = {"ipsets": {"management": [ME]}}


@pytest.fixture
def connect(monkeypatch):
    """Return a function that says which two addresses the connection has."""

    def connect(local, peer):
        monkeypatch.setattr(routes, "ends_of", lambda _: routes.Ends(ip_address(local), ip_address(peer)))

    return connect


@pytest.mark.parametrize(
    "firewall",
    [
        MANAGED,
        {"policy_in": "ACCEPT"},
        {"aliases": {"local_network": "127.0.0.0/8"}},
        {"aliases": {"me": ME}, "ipsets": {"management": ["me"]}},
        {"ipsets": {"management": ["!127.0.0.0/8", ME]}},
        {"ipsets": {"management": [ME], "blacklist": ["127.0.0.0/8", f"!{ME}"]}},
        {"rules": [API, DROP]},
        {"rules": [{**API, "dport": "22,8000:8100", "source": "126.0.0.9-127.0.0.9", "dest": "192.0.2.0/24"}]},
        {"rules": [{**DROP, "action": "ACCEPT", "macro": "PMG"}]},
        {"rules": [ADMIN, DROP], "groups": {"admin": [API]}},
        {**MANAGED, "policy_out": "DROP", "rules": [{**DROP, "type": "out"}, {**DROP, "enable": False}]},
        {**MANAGED, "rules": [{**DROP, "source": "::/0"}, {**DROP, "proto": "udp"}, {**DROP, "macro": "SSH"}]},
    ],
)
def test_it_is_switched_on_if_the_controller_gets_in(sim, run, firewall):
    converges(run, "cluster", firewall={**firewall, "enable": True})
    assert sim.firewall(None)["options"]["enable"] == 1


@pytest.mark.parametrize(
    ("firewall", "words"),
    [
        ({}, "own network (192.0.2.0/24), the set management nor a rule"),
        ({"rules": [{**API, "dport": 22}]}, "ipsets: {management: ['127.0.0.1']}"),
        ({"rules": [{**API, "enable": False}]}, "nor a rule"),
        ({"rules": [{**API, "proto": "udp"}]}, "nor a rule"),
        ({"rules": [{**API, "source": "::/0"}]}, "nor a rule"),
        ({"rules": [{**API, "dest": "192.0.2.1"}]}, "on pve2"),
        ({"rules": [{**API, "iface": "vmbr1"}]}, "nor a rule"),
        ({"rules": [{**API, "sport": "1:1023"}]}, "nor a rule"),
        ({"ipsets": {"management": ["127.0.0.0/8", f"!{ME}"]}}, "nor a rule"),
        ({**MANAGED, "rules": [DROP]}, "The rule 'in DROP' drops it. Put this one first in rules"),
        ({**MANAGED, "rules": [{**API, "action": "REJECT", "sport": "1024:65535"}]}, "may drop it"),
        ({"rules": [ADMIN, API], "groups": {"admin": [DROP]}}, "'in DROP' of the group admin"),
        ({"rules": [API], "ipsets": {"blacklist": ["127.0.0.0/8"]}}, "The set blacklist holds it"),
    ],
)
def test_it_is_not_switched_on_otherwise(run, firewall, words):
    message = refusal(run, "cluster", firewall={**firewall, "enable": True})
    assert "would lock this controller (127.0.0.1) out" in message
    assert words in message


def test_a_node_s_own_rules_come_first(sim, run):
    sim.set_node_firewall("pve1", rules=[DROP])
    assert "The node's own rule 'in DROP'" in refusal(run, "cluster", firewall={"rules": [API], "enable": True})
    sim.set_node_firewall("pve1", rules=[API])
    sim.set_node_firewall("pve2", enable=0)
    converges(run, "cluster", firewall={"rules": [DROP], "enable": True})


def test_under_nftables_nomatch_wins_over_a_narrower_entry(sim, run):
    sim.set_node_firewall("pve1", nftables=1)
    firewall = {"enable": True, "ipsets": {"management": ["!127.0.0.0/8", ME]}}
    assert "on pve1" in refusal(run, "cluster", firewall=firewall)


BY_SET = {"ipsets": {"admins": ["me"]}, "aliases": {"me": ME}, "rules": [{**API, "source": "+admins"}]}
BY_GROUP = {"groups": {"admin": [API]}, "rules": [ADMIN]}
BY_ALIAS = {"aliases": {"local_network": "127.0.0.0/8"}}


@pytest.mark.parametrize(
    ("found", "change"),
    [
        ({"policy_in": "ACCEPT"}, {"policy_in": "absent"}),
        (MANAGED, {"ipsets": {"management": ["198.51.100.1"]}}),
        (MANAGED, {"ipsets": {"management": "absent"}}),
        (MANAGED, {"ipsets": {"blacklist": [ME]}}),
        (MANAGED, {"rules": [DROP]}),
        (BY_SET, {"aliases": {"me": "198.51.100.1"}}),
        (BY_SET, {"ipsets": {"admins": []}}),
        (BY_SET, {"rules": []}),
        (BY_GROUP, {"groups": {"admin": []}}),
        (BY_ALIAS, {"aliases": {"local_network": "192.0.2.0/24"}}),
        (BY_ALIAS, {"aliases": {"local_network": "absent"}}),
    ],
)
def test_a_later_change_that_shuts_it_out_is_refused(run, found, change):
    run("cluster", firewall={**found, "enable": True})
    assert "would lock this controller (127.0.0.1) out" in refusal(run, "cluster", firewall=change)
    converges(run, "cluster", firewall={**change, "enable": False})


def test_a_group_that_only_a_node_uses_counts(sim, run):
    sim.add_security_group("admin", API)
    for node in ("pve1", "pve2"):
        sim.set_node_firewall(node, rules=[ADMIN])
    sim.set_firewall(None, enable=1)
    assert "would lock" in refusal(run, "cluster", firewall={"groups": {"admin": []}})


@pytest.mark.parametrize(
    ("found", "change"),
    [
        (MANAGED, {"ipsets": {"management": []}, "rules": [API]}),
        (MANAGED, {"ipsets": {"management": []}, "policy_in": "ACCEPT"}),
        ({"policy_in": "ACCEPT"}, {**BY_GROUP, "policy_in": "DROP"}),
        (BY_GROUP, {"groups": {"admin": []}, "rules": [ADMIN, API]}),
        (BY_ALIAS, {**MANAGED, "aliases": {"local_network": "192.0.2.0/24"}}),
        (BY_SET, {**MANAGED, "rules": [], "ipsets": {"management": [ME], "admins": "absent"}}),
    ],
)
def test_the_new_way_in_opens_before_the_old_one_closes(sim, run, found, change):
    run("cluster", firewall={**found, "enable": True})
    watch = AccessWatch(sim)
    converges(run, "cluster", firewall=change)
    assert watch.faults() == []


def test_a_change_that_cannot_be_made_without_a_gap_is_refused(sim, run):
    sim.set_firewall(None, enable=1, aliases={"one": ME, "two": "198.51.100.1"})
    for node in ("pve1", "pve2"):
        both = [{**API, "source": "one", "dest": "two"}, {**API, "source": "two", "dest": "one"}]
        sim.set_node_firewall(node, rules=both)
    sim.call("root", "PUT", "/cluster/firewall/aliases/two", cidr="192.0.2.0/24")
    assert admits(sim)
    message = refusal(run, "cluster", firewall={"aliases": {"one": "192.0.2.0/24", "two": ME}})
    assert "on the way, to set the firewall alias one would lock" in message


def test_a_neighbour_of_the_nodes_needs_no_rule(sim, run, connect):
    connect("192.0.2.77", "192.0.2.1")
    sim.set_node_firewall("pve2", rules=[{**DROP, "source": "192.0.2.77"}])
    converges(run, "cluster", firewall={"enable": True, "rules": [{**DROP, "iface": "vmbr1"}]})
    assert admits(sim, "192.0.2.77")
    narrower = {"aliases": {"local_network": "192.0.2.0/28"}}
    assert "(192.0.2.77) out of the API on pve1" in refusal(run, "cluster", firewall=narrower)


def test_the_nodes_network_has_one_ip_version(sim, run, connect):
    sim.set_node_address("pve1", "2001:db8::1/64")
    connect("2001:db8::77", "2001:db8::1")
    assert "(2001:db8::77)" in refusal(run, "cluster", firewall={"enable": True, **BY_ALIAS})
    converges(run, "cluster", firewall={"enable": True, "rules": [{**DROP, "source": "0.0.0.0/0"}]})


def test_a_controller_on_the_node_itself_is_never_filtered(run, connect):
    connect("192.0.2.1", "192.0.2.1")
    converges(run, "cluster", firewall={"enable": True, "rules": [DROP]})


@pytest.mark.parametrize(
    ("peer", "words"), [("192.0.2.1", "NAT may be in between"), ("10.0.0.1", "not known as a node's own address")]
)
def test_an_address_that_cannot_be_known_must_be_named(run, connect, peer, words):
    connect("10.0.0.5", peer)
    firewall = {"enable": True, "ipsets": {"management": ["10.0.0.0/8"]}}
    message = refusal(run, "cluster", firewall=firewall)
    assert words in message
    assert "controller_address: ADDRESS" in message
    assert "(203.0.113.7)" in refusal(run, "cluster", firewall={**firewall, "controller_address": "203.0.113.7"})
    converges(run, "cluster", firewall={**firewall, "controller_address": ["10.9.9.9", "10.1.0.0/16"]})


def test_a_proxy_of_the_environment_hides_the_address(run, monkeypatch):
    monkeypatch.setenv("https_proxy", "http://127.0.0.1:9")
    monkeypatch.setenv("no_proxy", "example.com")
    assert "controller_address: ADDRESS" in refusal(run, "cluster", firewall={**MANAGED, "enable": True})


def test_a_change_that_shuts_nobody_out_needs_no_address(sim, run, connect):
    connect("10.0.0.5", "10.0.0.1")
    sim.set_firewall(None, enable=1, ipsets={"management": ["203.0.113.7"]}, rules=[{**DROP, "source": "10.6.6.6"}])
    rules = [{**DROP, "macro": "SSH"}, {**DROP, "source": "10.6.6.6", "comment": "Scanner"}, ADMIN]
    wider = {"management": ["203.0.113.7", "203.0.113.8"]}
    converges(run, "cluster", firewall={"rules": rules, "groups": {"admin": [{**API, "dport": 22}]}, "ipsets": wider})
    assert "could lock" in refusal(run, "cluster", firewall={"ipsets": {"management": ["203.0.113.8"]}})
    assert "could lock" in refusal(run, "cluster", firewall={"ipsets": {"blacklist": ["203.0.113.9"]}})


def test_a_login_that_cannot_see_the_nodes_is_told_what_to_grant(sim, run, connect):
    connect("192.0.2.77", "192.0.2.1")
    sim.add_token("flat", {"/": ["Sys.Audit", "Sys.Modify"]}, propagate=False)
    sim.add_token("blind", {"/": ["Sys.Audit", "Sys.Modify"]})
    assert "Grant it Sys.Audit on /nodes" in run.error("cluster", firewall={"enable": True}, who="flat")
    assert "SDN.Audit on /sdn" in run.error("cluster", firewall={"enable": True}, who="blind")
    assert sim.writes == []


def test_nodes_that_lose_each_other_are_reported(run):
    result = run("cluster", firewall={"enable": True, "rules": [{**API, "source": ME}, DROP]})
    assert "pve1 will not reach port 8006 of pve2" in " ".join(result["warnings"])


@pytest.mark.parametrize(
    ("firewall", "port"),
    [
        ({"rules": [{**API, "source": ME}, DROP]}, "port 8006"),
        (BY_ALIAS, "port 8006"),
        ({"rules": [API, DROP]}, "Corosync's UDP port 5405"),
        ({"rules": [API, ADMIN], "groups": {"admin": [{**DROP, "proto": "udp"}]}}, "Corosync's UDP port 5405"),
    ],
)
def test_a_node_with_guests_is_not_isolated_from_the_others(sim, run, firewall, port):
    add_vm(sim, node="pve2")
    message = refusal(run, "cluster", firewall={**firewall, "enable": True})
    assert f"pve1 will not reach {port} of pve2" in message
    assert "{type: in, action: ACCEPT, source: '192.0.2.0/24'}" in message
    rules = [{"type": "in", "action": "ACCEPT", "source": "192.0.2.0/24"}, *firewall.get("rules", ())]
    assert not converges(run, "cluster", firewall={**firewall, "rules": rules, "enable": True}).get("warnings")


def test_the_address_of_a_real_connection_is_found(server):
    run = Modules(server, https=True)
    assert "(127.0.0.1)" in refusal(run, "cluster", firewall={"enable": True})
    converges(run, "cluster", firewall={**MANAGED, "enable": True})
