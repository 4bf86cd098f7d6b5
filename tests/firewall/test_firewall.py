import pytest

from tests.docs.pages import declared, example
from tests.support.guests import add_ct, add_vm
from tests.support.modules import changes
from tests.support.outcomes import converges, is_settled, refusal

NIC = "virtio,bridge=vmbr0,firewall=1"
SSH, WEB, DNS = ({"type": "in", "action": "ACCEPT", "macro": macro} for macro in ("SSH", "Web", "DNS"))
TCP = {"type": "in", "action": "ACCEPT", "proto": "tcp"}


@pytest.fixture
def web(sim):
    sim.set_firewall(None, enable=1)
    vmid = add_vm(sim, net0=NIC)
    sim.set_firewall(vmid, enable=1)
    return vmid


@pytest.fixture
def unchecked(run):
    """For tests that are not about the switches."""
    run.defaults["allow_inactive_firewall"] = True


def macros(sim, vmid):
    return [rule["macro"] for rule in sim.firewall(vmid)["rules"]]


@pytest.mark.parametrize("sim", ["8.4", "9.2"], indirect=True)
def test_the_pages_declaration_is_in_place_before_it_is_enabled_and_the_clone_starts(sim, run):
    sim.set_firewall(None, enable=1)
    sim.add_security_group("webservers", WEB)
    add_vm(sim, 9000, "tpl", template=True)
    sim.set_firewall(9000, rules=[DNS])
    options = declared("docs/protect/firewall.md", "guest_firewall")
    result = converges(run, "guest", name="web", clone={"source": "tpl"}, state="started", **options)
    assert [(path, params.get("enable")) for path, params in result["sent"]][-3:] == [
        ("options", "1"),
        ("config", None),
        ("start", None),
    ]
    shown = example("docs/protect/firewall.md", "+firewall").splitlines()
    for sign, side in (("-", "before"), ("+", "after")):
        lines = [line for line in result["diff"][side].splitlines() if "firewall" in line]
        assert lines == [line[1:] for line in shown if line[0] == sign]
    assert (macros(sim, 9000), "warnings" in result) == (["DNS"], False)


def test_what_a_clone_inherits_and_keeps_is_in_its_plan(sim, run, unchecked):
    add_vm(sim, 9000, "tpl", template=True)
    sim.set_firewall(9000, rules=[SSH], ipsets={"ipfilter-net0": ["192.0.2.9"]})
    found = changes(converges(run, "guest", name="web", clone={"source": "tpl"}, firewall={"enable": True}))
    assert found["inherited.firewall.rules"] == (None, "in ACCEPT macro=SSH")
    assert found["inherited.firewall.ipsets.ipfilter-net0"] == (None, "192.0.2.9")
    kept = converges(run, "guest", name="same", clone={"source": "tpl"}, firewall={"rules": [SSH]})
    assert changes(kept)["inherited.firewall.rules"] == (None, "in ACCEPT macro=SSH")


@pytest.mark.parametrize("which", [{"vmid": 555}, {}])
def test_a_created_guest_is_planned_with_any_rules_left_under_its_id(sim, run, unchecked, which):
    sim.call("root", "POST", "/nodes/pve1/qemu/555/firewall/rules", **DNS, enable=1)
    result = converges(run, "guest", **which, name="web", node="pve1", create={}, firewall={"rules": [SSH]})
    assert changes(result)["firewall.rules"] == ("in ACCEPT macro=DNS" if which else None, "in ACCEPT macro=SSH")


def test_a_chain_in_check_mode_plans_on_what_the_task_before_predicts(sim, run):
    add_ct(sim, 9000, "tpl", template=True, net0="name=eth0,bridge=vmbr0,firewall=1")
    sim.set_firewall(None, enable=1)
    sim.set_firewall(9000, enable=1, rules=[SSH])
    made = run("ct_clone", name="box", source="tpl", check=True)
    first = run("guest_firewall", guest=made["guest"], firewall={"rules": [SSH, WEB]}, check=True)
    assert changes(first) == {"firewall.rules": ("in ACCEPT macro=SSH", "in ACCEPT macro=SSH\nin ACCEPT macro=Web")}
    assert not run("guest_firewall", guest=first["guest"], firewall={"rules": [SSH, WEB]}, check=True)["changed"]
    alone = run("guest_firewall", name="box", firewall={"rules": [WEB], "enable": True}, check=True)
    assert changes(alone) == {"firewall.enable": (None, "true"), "firewall.rules": (None, "in ACCEPT macro=Web")}


@pytest.mark.parametrize(
    ("rules", "writes"),
    [([SSH, DNS], 1), ([DNS, SSH, WEB], 1), ([SSH], 1), ([SSH, {**WEB, "comment": "x"}], 1), ([SSH, WEB, DNS], 3)],
)
def test_rules_that_stay_are_not_written(sim, run, web, rules, writes):
    sim.set_firewall(web, rules=[SSH, WEB])
    assert len(converges(run, "guest_firewall", vmid=web, firewall={"rules": rules})["sent"]) == writes
    assert macros(sim, web) == [rule["macro"] for rule in rules]


def test_a_set_under_rules_that_stay_is_edited_in_place_and_keeps_its_comments(sim, run, web):
    rules = [{**SSH, "source": "+admins"}]
    sim.set_firewall(web, enable=1, rules=rules, ipsets={"admins": ["2001:DB8:0::5"]})
    sim.call("root", "POST", f"{sim.path(web)}/firewall/ipset/admins", cidr="192.0.2.0/24", comment="office")
    firewall = {"rules": rules, "ipsets": {"Admins": ["!192.0.2.7/24", "198.51.100.1/32"]}}
    assert converges(run, "guest_firewall", vmid=web, firewall=firewall)["sent"] == [
        ("admins", {"cidr": "198.51.100.1"}),
        ("24", {"comment": "office", "nomatch": "1"}),
        ("2001:DB8:0::5", {}),
    ]


def test_absent_removes_and_a_blank_is_not_given(sim, run, web):
    sim.set_firewall(
        web, dhcp=0, radv=1, rules=[SSH], aliases={"Gw": "192.0.2.1", "b1": "192.0.2.2"}, ipsets={"s1": ["gw"]}
    )
    firewall = {
        "dhcp": "absent",
        "radv": "",
        "rules": None,
        "aliases": {"gw": "absent", "b1": " "},
        "ipsets": {"s1": "absent"},
    }
    converges(run, "guest_firewall", vmid=web, firewall=firewall)
    assert sim.firewall(web) == {
        "options": {"enable": 1, "radv": 1},
        "rules": [{**SSH, "enable": 1}],
        "aliases": {"b1": "192.0.2.2"},
        "ipsets": {},
    }
    converges(run, "guest_firewall", vmid=web, firewall={"rules": []})
    assert macros(sim, web) == []


def test_ports_and_names_as_people_write_them(sim, run, web, unchecked):
    sim.set_firewall(None, ipsets={"office": ["192.0.2.0/24"]}, aliases={"dns": "192.0.2.53"})
    rules = [
        {**TCP, "proto": "TCP", "dport": [22, "8000-8100", " HTTPS"], "source": "+dc/Office", "dest": "dns"},
        {**TCP, "proto": "icmp", "icmp_type": "Echo-Request", "source": "192.0.2.1 - 192.0.2.9"},
    ]
    converges(run, "guest_firewall", vmid=web, firewall={"rules": rules}, who="operator")
    ports, ping = sim.firewall(web)["rules"]
    assert (ports["dport"], ports["source"], ping["icmp-type"]) == ("22,8000:8100,https", "+dc/office", "echo-request")


@pytest.mark.parametrize("who", ["admin", "operator"], ids=["sees the vnet", "does not"])
def test_a_set_that_sdn_generates_keeps_its_case(sim, run, web, unchecked, who):
    sim.add_sdn_sets("DMZ")
    rules = [{**SSH, "source": "+SDN/DMZ-all", "dest": "+sdn/DMZ-gateway"}]
    converges(run, "guest_firewall", vmid=web, firewall={"rules": rules}, who=who)
    (rule,) = sim.firewall(web)["rules"]
    assert rule["source"] == "+sdn/DMZ-all"
    assert rule["dest"] == "+sdn/DMZ-gateway"


def test_two_vnets_whose_ids_differ_in_case_are_two_sets(sim, run, web):
    sim.add_sdn_sets("DMZ")
    sim.add_sdn_sets("dmz")
    sim.set_firewall(web, rules=[{**SSH, "source": "+sdn/dmz-all"}])
    rules = [{**SSH, "source": "+sdn/DMZ-all"}, {**WEB, "source": "+DMZ-dhcp"}]
    converges(run, "guest_firewall", vmid=web, firewall={"rules": rules})
    assert [rule["source"] for rule in sim.firewall(web)["rules"]] == ["+sdn/DMZ-all", "+DMZ-dhcp"]


@pytest.mark.parametrize(
    ("source", "named"), [("+sdn/dmz-all", "write +sdn/DMZ-all"), ("+sdn/LAN-all", "SDN has no IP set 'LAN-all'")]
)
def test_a_set_that_sdn_lacks_is_refused(sim, run, web, source, named):
    sim.add_sdn_sets("DMZ")
    assert named in refusal(run, "guest_firewall", vmid=web, firewall={"rules": [{**SSH, "source": source}]})


def test_a_sets_own_comment_is_set_kept_and_removed(sim, run, web):
    def comment():
        return sim.call("root", "GET", f"{sim.path(web)}/firewall/ipset")[0].get("comment")

    declared = {"entries": ["192.0.2.1"], "comment": "The office"}
    result = converges(run, "guest_firewall", vmid=web, firewall={"ipsets": {"admins": declared}})
    assert changes(result)["firewall.ipsets.admins.comment"] == (None, "The office")
    converges(run, "guest_firewall", vmid=web, firewall={"ipsets": {"admins": ["192.0.2.2"]}})
    assert comment() == "The office"
    converges(run, "guest_firewall", vmid=web, firewall={"ipsets": {"admins": {**declared, "comment": "absent"}}})
    assert comment() is None


@pytest.mark.parametrize(
    ("rule", "named"),
    [
        ("IN ACCEPT", "is not a mapping"),
        ({"type": "in"}, "needs type"),
        ({**SSH, "port": None}, "port"),
        ({**SSH, "type": "forward"}, "type: 'forward'"),
        ({**SSH, "action": "ALLOW"}, "action: 'ALLOW'"),
        ({**SSH, "macro": "SHH"}, "no macro 'SHH'"),
        ({**SSH, "proto": "tcp", "dport": 2222}, "dport: the macro SSH sets it to 22"),
        ({**DNS, "proto": "udp"}, "proto: the macro DNS sets it to several values"),
        ({**SSH, "dport": 22}, "dport needs proto"),
        ({**SSH, "source": "192.0.2.300"}, "source: '192.0.2.300'"),
        ({**SSH, "source": "192.0.2.5/24"}, "Write 192.0.2.0/24"),
        ({**SSH, "source": []}, "source: names nothing"),
        ({**SSH, "source": "192.0.2.9-192.0.2.1"}, "is not a range"),
        ({**SSH, "source": "192.0.2.1,+office"}, "cannot be in a list"),
        ({**SSH, "source": "192.0.2.1", "dest": "2001:db8::1"}, "mixes IPv4 and IPv6"),
        ({**SSH, "source": "+missing"}, "no IP set 'missing'"),
        ({**SSH, "dest": "missing"}, "no alias 'missing'"),
        ({**SSH, "iface": "eth0"}, "iface: 'eth0'"),
        ({**SSH, "comment": "two\nlines"}, "comment: "),
        ({**TCP, "proto": None, "dport": 22}, "dport needs proto"),
        ({**TCP, "proto": "tpc"}, "unknown protocol 'tpc'"),
        ({**TCP, "proto": "gre", "dport": 22}, "does not go with proto gre"),
        ({**TCP, "proto": "icmp", "icmp-type": "ping"}, "'ping' is not a type"),
        ({**TCP, "dport": 70000}, "'70000' is not a port"),
        ({**TCP, "dport": "90:80"}, "'90:80' is not a port"),
        ({**TCP, "dport": "htps"}, "'htps' is not a port"),
        ({**TCP, "dport": list(range(1, 17))}, "has 16 numbers"),
        ({"type": "group", "action": "wbe"}, "no security group 'wbe'. It has web"),
        ({"type": "group", "action": "web", "source": "192.0.2.1"}, "source: Proxmox would drop it"),
    ],
)
def test_a_bad_rule_is_refused_by_name_before_the_clone(sim, run, rule, named):
    sim.add_security_group("web", WEB)
    add_vm(sim, 9000, "tpl", template=True)
    message = refusal(run, "guest", name="web", clone={"source": "tpl"}, firewall={"rules": [WEB, rule]})
    assert "firewall.rules, rule 2: " in message
    assert named in message


@pytest.mark.parametrize(
    ("firewall", "named"),
    [
        ({"enabled": None}, "Did you mean enable?"),
        ({"policy_in": "deny"}, "firewall.policy_in: 'deny'"),
        ({"rules": SSH}, "is not a list"),
        ({"ipsets": {"new": {"comment": "x"}}}, "lacks entries"),
        ({"ipsets": {"1st": []}}, "firewall.ipsets.1st: "),
        ({"ipsets": {"all": ["0.0.0.0/0"]}}, "takes no 0.0.0.0/0"),
        ({"ipsets": {"new": ["nobody"]}}, "no alias 'nobody'"),
        ({"ipsets": {"new": ["192.0.2.1", "!192.0.2.1/32"]}}, "with and without nomatch"),
        ({"ipsets": {"admins": "absent"}}, "the rule 'in ACCEPT macro=SSH source=+admins' uses it"),
        ({"aliases": {"gw": "absent"}}, "the set admins uses it"),
        ({"aliases": {"gw": "example.com"}}, "firewall.aliases.gw: 'example.com'"),
        ({"aliases": {"gw": "192.0.2.1", "GW": "192.0.2.2"}}, "given twice"),
    ],
)
def test_other_bad_input(sim, run, web, firewall, named):
    sim.set_firewall(web, aliases={"gw": "192.0.2.1"}, ipsets={"admins": ["gw"]}, rules=[{**SSH, "source": "+admins"}])
    assert named in refusal(run, "guest_firewall", vmid=web, firewall=firewall)


def test_a_converged_guest_costs_one_read_for_each_list_that_it_names(sim, run, web):
    whole = {"enable": True, "rules": [SSH], "aliases": {"gw": "192.0.2.1"}, "ipsets": {"s1": ["gw"], "s2": "absent"}}
    run("guest", vmid=web, firewall=whole)
    for firewall, lists in (
        (None, []),
        ({"rules": [SSH]}, ["rules"]),
        (whole, ["aliases", "options", "rules", "s1", "s2"]),
    ):
        assert is_settled(run, "guest", vmid=web, firewall=firewall)
        paths = [request.path for request in sim.requests if "firewall" in request.path]
        assert sorted(path.rpartition("/")[2] for path in paths if "/nodes/" in path) == lists
        assert len(paths) == len(lists) + bool(firewall)


def test_an_export_holds_what_proxmox_holds_even_a_broken_rule(sim, run, web):
    assert "firewall" not in run("guest_info", vmid=add_vm(sim, 102, "bare"))["guests"][0]
    rules = [
        {**SSH, "proto": "tcp", "source": "gone", "comment": "absent"},
        {"type": "group", "action": "lost", "enable": 0},
    ]
    sim.set_firewall(web, dhcp=0, aliases={"gone": "192.0.2.1"}, ipsets={"empty": []}, rules=rules)
    sim.call("root", "DELETE", f"{sim.path(web)}/firewall/aliases/gone")
    firewall = run("guest_info", vmid=web, who="auditor")["guests"][0]["firewall"]
    assert (firewall["dhcp"], firewall["ipsets"], firewall["rules"][1]["enable"]) == (False, {"empty": []}, False)
    assert is_settled(run, "guest", vmid=web, firewall=firewall)
