"""The firewall, as far as no recording shows it."""

from __future__ import annotations

from .support import make_ct, make_vm

SSH = {"type": "in", "action": "ACCEPT", "macro": "SSH"}


def test_a_guest_s_rules_may_name_the_cluster_s_aliases_and_sets(sim, client):
    rules = f"{make_vm(sim)}/firewall/rules"
    sim.set_firewall(None, enable=1, aliases={"Office": "2001:db8::/32"}, ipsets={"admins": ["192.0.2.7/32"]})
    sim.set_firewall(100, rules=[{**SSH, "source": "dc/office"}, {**SSH, "source": "+admins"}])
    assert [row.get("ipversion") for row in client.data("GET", rules)] == [6, None]
    sim.call("root", "DELETE", "/cluster/firewall/ipset/admins", force=1)
    assert [row.get("errors") for row in client.data("GET", rules)] == [None, {"source": "no such ipset 'admins'"}]


def test_a_container_s_clone_gets_a_copy_that_follows_a_group_s_new_name(sim):
    ct = make_ct(sim)
    sim.add_security_group("web", SSH)
    sim.set_firewall(200, enable=1, rules=[{"type": "group", "action": "web"}], ipsets={"own": ["192.0.2.7/24"]})
    sim.call("root", "POST", f"{ct}/clone", newid=201)
    sim.call("root", "DELETE", f"{ct}/firewall/rules/0")
    sim.call("root", "POST", "/cluster/firewall/groups", group="www", rename="web")
    assert sim.firewall(201) == {
        "options": {"enable": 1},
        "rules": [{"type": "group", "action": "www", "enable": 1}],
        "aliases": {},
        "ipsets": {"own": ["192.0.2.0/24"]},
    }


def test_only_the_options_need_the_guest_s_node(sim, client):
    path = f"{make_vm(sim, node='pve2')}/firewall"
    sim.set_offline("pve2")
    assert [client.send("GET", f"{path}/{tail}").status_code for tail in ("rules", "options")] == [200, 595]
