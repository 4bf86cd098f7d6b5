"""The cluster's firewall as declared: its options, rules, security groups, IP sets and aliases."""

from functools import partial

import pytest

from ansible_collections.steady.proxmox.plugins.module_utils._cluster.declaration import merge_objects, read_objects
from ansible_collections.steady.proxmox.plugins.module_utils._cluster.members import GuestChanges
from ansible_collections.steady.proxmox.plugins.module_utils._cluster.run import plan_objects
from ansible_collections.steady.proxmox.plugins.module_utils._cluster.survey import export_objects, lacking_privileges
from ansible_collections.steady.proxmox.plugins.module_utils._model.errors import Refusal
from tests.firewall.test_long_firewalls import calls_in_the_collection
from tests.support.api_access import AccessWatch
from tests.support.guests import add_ct, add_vm
from tests.support.modules import changes
from tests.support.objects import on_cluster
from tests.support.outcomes import converges, is_settled, refusal

SSH = {"type": "in", "action": "ACCEPT", "macro": "SSH"}
WEB = {"type": "group", "action": "web"}
WHOLE = {
    "enable": True,
    "policy_forward": "DROP",
    "rules": [{**SSH, "source": "+admins", "iface": "enP1s0"}, WEB, {"type": "forward", "action": "ACCEPT"}],
    "aliases": {"monitor": "192.0.2.9"},
    "ipsets": {"admins": ["192.0.2.0/28", "monitor"], "management": {"entries": ["127.0.0.1"], "comment": "Ours"}},
    "groups": {"web": {"comment": "HTTPS", "rules": [{**SSH, "macro": "HTTPS", "source": "dc/monitor"}]}},
}
NOTHING = {
    "enable": False,
    "rules": [],
    "aliases": {"monitor": "absent"},
    "ipsets": {"admins": "absent", "management": "absent"},
    "groups": {"web": "absent"},
}


@pytest.mark.parametrize("sim", ["8.4", "9.2"], indirect=True)
def test_a_whole_firewall_is_built_and_switched_on_last(sim, run):
    watch = AccessWatch(sim)
    result = converges(run, "cluster", firewall=WHOLE)
    assert watch.faults() == []
    assert result["sent"][-1] == ("options", {"enable": "1"})
    assert result["harms"] == ["switch the firewall on"]
    stored = sim.firewall(None)
    assert stored["options"] == {"enable": 1, "policy_forward": "DROP"}
    assert stored["rules"] == [{**rule, "enable": 1} for rule in WHOLE["rules"]]
    assert stored["ipsets"] == {"admins": ["192.0.2.0/28", "monitor"], "management": ["127.0.0.1"]}
    assert stored["aliases"] == {"monitor": "192.0.2.9"}
    assert sim.security_groups() == {"web": [{**WHOLE["groups"]["web"]["rules"][0], "enable": 1}]}
    assert changes(result)["firewall.groups.web"] == (None, "present")
    assert changes(result)["firewall.groups.web.comment"] == (None, "HTTPS")
    assert changes(result)["firewall.groups.web.rules"] == (None, "in ACCEPT macro=HTTPS source=dc/monitor")


def test_it_is_switched_off_first_and_removed_again(sim, run):
    run("cluster", firewall=WHOLE)
    watch = AccessWatch(sim)
    result = converges(run, "cluster", firewall=NOTHING)
    assert watch.faults() == []
    assert result["sent"][0] == ("options", {"enable": "0"})
    assert result["harms"] == [
        "switch the firewall off",
        "delete the security group web",
        "delete the IP set admins",
        "delete the IP set management",
        "delete the firewall alias monitor",
    ]
    assert sim.firewall(None)["ipsets"] == {}
    assert sim.firewall(None)["aliases"] == {}
    assert sim.security_groups() == {}


def test_declaring_it_off_while_it_is_off_is_no_harm(run):
    assert converges(run, "cluster", firewall={"enable": False})["harms"] == []


def test_a_converged_run_reads_each_list_once_and_no_node(sim, run):
    run("cluster", firewall=WHOLE)
    assert is_settled(run, "cluster", firewall=WHOLE)
    paths = [request.path for request in sim.requests]
    assert len(paths) == len(set(paths))
    assert all(path.startswith("/cluster/firewall/") for path in paths)


def test_another_spelling_changes_nothing(run):
    run("cluster", firewall=WHOLE)
    respelled = {
        "groups": {"Web": [{"type": "IN", "action": "accept", "macro": "https", "source": "Monitor"}]},
        "ipsets": {"Admins": "dc/MONITOR, 192.0.2.1/28"},
        "aliases": {"MONITOR": {"cidr": "192.0.2.9/32"}},
        "rules": [{**WHOLE["rules"][0], "source": "+DC/Admins"}, {**WEB, "action": "WEB"}, WHOLE["rules"][2]],
        "policy-forward": "drop",
        "enable": "yes",
    }
    assert is_settled(run, "cluster", firewall=respelled)


def test_what_is_not_named_stays(sim, run):
    run("cluster", firewall=WHOLE)
    before, groups = sim.firewall(None), sim.security_groups()
    result = converges(run, "cluster", firewall={"groups": {"web": {"comment": "absent"}, "empty": {}}})
    assert changes(result) == {
        "firewall.groups.empty": (None, "present"),
        "firewall.groups.web.comment": ("HTTPS", None),
    }
    assert sim.firewall(None) == before
    assert sim.security_groups() == {**groups, "empty": []}


def test_the_rate_limit_is_a_patch(sim, run):
    converges(run, "cluster", firewall={"log_ratelimit": {"rate": "5/second"}})
    converges(run, "cluster", firewall={"log_ratelimit": "burst=9"})
    assert sim.firewall(None)["options"] == {"log_ratelimit": "enable=1,burst=9,rate=5/second"}
    sim.set_firewall(None, log_ratelimit="1,rate=5/second")
    assert is_settled(run, "cluster", firewall={"log_ratelimit": {"enable": True, "burst": "absent"}})
    converges(run, "cluster", firewall={"log_ratelimit": "absent"})
    assert sim.firewall(None)["options"] == {}


@pytest.mark.parametrize(
    ("firewall", "words"),
    [
        (True, "firewall: True is not a mapping"),
        ({"enabled": True}, "firewall: there is no key 'enabled'. Did you mean enable?"),
        ({"log_ratelimit": "rate=fast"}, "firewall: log_ratelimit: rate: 'fast'"),
        ({"controller_address": "me"}, "firewall: controller_address: 'me' is not an address"),
        ({"rules": [{"type": "forward", "action": "REJECT"}]}, "firewall: rules, rule 1: Proxmox cannot REJECT"),
        ({"rules": [WEB]}, "firewall.rules, rule 1: action: there is no security group 'web'"),
        ({"rules": [{**SSH, "source": "+nobody"}]}, "there is no IP set 'nobody'"),
        ({"rules": [{**SSH, "source": "+guest/own"}]}, "cannot name a guest's"),
        ({"rules": [{**SSH, "source": ""}]}, "source is blank"),
        ({"rules": [{**SSH, "iface": "my bridge"}]}, "not the name of a node's interface"),
        ({"rules": [WEB], "groups": {"web": "absent"}}, "firewall.groups.web is declared absent"),
        ({"ipsets": {"admins": ["nobody"]}}, "firewall.ipsets.admins: there is no alias 'nobody'"),
        (
            {"groups": {"web": [{**SSH, "dest": "nobody"}]}},
            "firewall.groups.web.rules, rule 1: dest: there is no alias",
        ),
        ({"groups": {"web": [WEB]}}, "cannot hold another"),
        ({"groups": {"web": [{**SSH, "iface": "vmbr0"}]}}, "Put it on the rule that names the group"),
        ({"groups": {"nineteen-characters": []}}, "at most 18 characters"),
    ],
)
def test_bad_input_is_refused(run, firewall, words):
    assert words in refusal(run, "cluster", firewall=firewall)


def test_a_rule_may_name_a_set_of_sdn(sim, run):
    sim.add_sdn_sets("Lan")
    converges(run, "cluster", firewall={"rules": [{**SSH, "source": "+sdn/Lan-all"}]})
    assert sim.firewall(None)["rules"][0]["source"] == "+sdn/Lan-all"


def test_a_login_that_cannot_read_it_is_told_what_to_grant(run):
    assert "Grant it Sys.Audit on /" in run.error("cluster", firewall={"ipsets": {"old": "absent"}}, who="operator")


@pytest.fixture
def objects(sim):
    sim.set_firewall(None, aliases={"monitor": "192.0.2.9"}, ipsets={"admins": []})
    sim.add_security_group("web", SSH)


USES = [
    ("groups", "web", WEB),
    ("ipsets", "admins", {**SSH, "source": "+dc/admins"}),
    ("aliases", "monitor", {**SSH, "dest": "Monitor", "enable": 0}),
]


@pytest.mark.usefixtures("objects")
@pytest.mark.parametrize(("key", "name", "rule"), USES)
@pytest.mark.parametrize("user", ["the cluster", "node pve2", "guest 101", "guest 102"])
def test_what_a_rule_uses_is_not_deleted(sim, run, key, name, rule, user):
    add_vm(sim, 101, "vm")
    add_ct(sim, 102, "ct")
    if user == "node pve2":
        sim.set_node_firewall("pve2", rules=[rule])
    else:
        sim.set_firewall(None if user == "the cluster" else int(user[-3:]), rules=[rule])
    message = refusal(run, "cluster", firewall={"policy_out": "ACCEPT", key: {name: "absent"}})
    assert message.startswith(f"firewall.{key}.{name}: is still used by the rule")
    assert f"of {user}," in message


@pytest.mark.usefixtures("objects")
def test_an_alias_in_a_group_or_a_set_is_not_deleted(sim, run):
    add_vm(sim, 101, "vm")
    sim.add_security_group("metrics", {**SSH, "source": "monitor"})
    sim.set_firewall(None, ipsets={"watchers": ["monitor"]})
    sim.set_firewall(101, ipsets={"own": ["dc/monitor"]})
    message = refusal(run, "cluster", firewall={"aliases": {"monitor": "absent"}})
    assert "of the group metrics" in message
    assert "the set watchers" in message
    assert "the set own of guest 101" in message


@pytest.mark.usefixtures("objects")
def test_a_guest_s_own_set_or_alias_of_that_name_is_no_use(sim, run):
    add_vm(sim, 101, "vm")
    rule = {**SSH, "source": "+admins", "dest": "monitor"}
    sim.set_firewall(101, aliases={"monitor": "192.0.2.8"}, ipsets={"admins": ["monitor"]}, rules=[rule])
    converges(run, "cluster", firewall={"ipsets": {"admins": "absent"}, "aliases": {"monitor": "absent"}})
    assert sim.firewall(None)["ipsets"] == {}


@pytest.mark.usefixtures("objects")
def test_nothing_is_deleted_while_a_user_may_be_hidden(sim, run):
    deletion = {"groups": {"web": "absent"}}
    sim.add_token("narrow", {"/": ["Sys.Audit", "Sys.Modify"]})
    assert "Grant it VM.Audit on /vms" in run.error("cluster", firewall=deletion, who="narrow")
    sim.set_offline("pve2")
    assert "node pve2 is offline" in refusal(run, "cluster", firewall=deletion)


@pytest.mark.usefixtures("objects")
def test_a_use_that_begins_during_the_run_stops_the_deletion(sim, run):
    add_vm(sim, 101, "vm")
    use = {**SSH, "source": "+admins"}
    sim.intercept("PUT", "*/options", before=lambda _: sim.set_firewall(101, rules=[use]))
    message = run.error("cluster", firewall={"policy_out": "ACCEPT", "ipsets": {"admins": "absent"}})
    assert "is still used" in message
    assert "admins" in sim.firewall(None)["ipsets"]


@pytest.mark.usefixtures("objects")
def test_a_guest_that_the_same_run_destroys_is_no_user(sim):
    sim.set_firewall(add_vm(sim, 101, "vm"), rules=[WEB])
    declared, guests = read_objects({"firewall": {"groups": {"web": "absent"}}}), GuestChanges(frozenset([101]))
    plan = on_cluster(sim, lambda cluster: plan_objects(cluster, declared, guests), "auditor")
    assert list(map(str, plan.harms)) == ["delete the security group web"]


def test_the_guests_are_planned_against_the_firewall_that_the_run_leaves(sim):
    listings = on_cluster(sim, lambda cluster: plan_objects(cluster, read_objects({"firewall": WHOLE}))).listings
    assert listings["cluster/firewall/options"]["enable"] == "1"
    assert listings["cluster/firewall/groups"] == [{"group": "web"}]
    assert [row["name"] for row in listings["cluster/firewall/ipset"]] == ["admins", "management"]
    assert [row["name"] for row in listings["cluster/firewall/aliases"]] == ["monitor"]


def test_an_export_builds_the_same_firewall_again(sim, run):
    run("cluster", firewall={**WHOLE, "log_ratelimit": "rate=5/second"})
    before, groups = sim.firewall(None), sim.security_groups()
    exported, _ = on_cluster(sim, export_objects, "auditor")
    assert exported["firewall"]["groups"]["web"]["comment"] == "HTTPS"
    sim.reset()
    converges(run, "cluster", firewall=exported["firewall"])
    assert sim.firewall(None) == before
    assert sim.security_groups() == groups


def test_the_privileges_that_the_doctor_asks_for_are_enough(sim, run):
    sim.add_token("new", {})
    for firewall in (WHOLE, NOTHING):
        ask, acl = partial(lacking_privileges, declared=read_objects({"firewall": firewall})), {}
        for lack in on_cluster(sim, ask, "new"):
            acl.setdefault(lack.path, []).append(lack.privilege)
        sim.add_token("granted", acl)
        converges(run, "cluster", firewall=firewall, who="granted")
    assert acl == {"/": ["Sys.Audit", "Sys.Modify"], "/nodes": ["Sys.Audit"], "/vms": ["VM.Audit"]}


def test_two_hosts_may_spell_one_object_differently_but_not_mean_another():
    def united(one, other):
        return merge_objects({"a": read_objects({"firewall": one}), "b": read_objects({"firewall": other})})

    one = {"ipsets": {"admins": ["192.0.2.1", "me"]}, "groups": {"web": [{**SSH, "source": "+admins"}]}}
    other = {"ipsets": {"Admins": ["dc/me", "192.0.2.1/32"]}, "groups": {"web": [{**SSH, "source": "+dc/admins"}]}}
    assert set(united(one, other)["firewall"]) == {"ipsets.admins", "groups.web"}
    with pytest.raises(Refusal, match=r"firewall\.groups\.web: the hosts a and b"):
        united(one, {"groups": {"web": [SSH]}})


def test_the_work_grows_as_the_lists_do(sim, run):
    def cost(count):
        sim.reset()
        sim.set_firewall(None, enable=1, ipsets={"management": ["127.0.0.1"]})
        addresses = [f"10.0.{number // 250}.{number % 250}" for number in range(count)]
        rules = [{"type": "in", "action": "DROP", "source": address} for address in addresses]
        aliases = {f"host{number}": address for number, address in enumerate(addresses)}
        firewall = {"rules": [*rules, WEB], "groups": {"web": rules}, "ipsets": {"blacklist": addresses}}
        return calls_in_the_collection(lambda: run("cluster", firewall={**firewall, "aliases": aliases}))

    assert cost(24) < 4.5 * cost(6)


def test_the_work_grows_as_the_aliases_in_a_set_do(sim, run):
    def cost(count):
        sim.reset()
        old, new = ({f"host{number}": f"10.{net}.0.{number}" for number in range(count)} for net in (0, 1))
        sim.set_firewall(None, enable=1, aliases=old, ipsets={"management": ["127.0.0.1", *old]})
        return calls_in_the_collection(lambda: run("cluster", firewall={"aliases": new}, check=True))

    assert cost(80) < 4.5 * cost(20)
