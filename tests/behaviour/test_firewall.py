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
    return add_vm(sim, net0=NIC)


def macros(sim, vmid):
    return [rule["macro"] for rule in sim.firewall(vmid)["rules"]]


@pytest.mark.parametrize("sim", ["8.4", "9.2"], indirect=True)
def test_the_pages_declaration_is_in_place_before_it_is_enabled_and_the_clone_starts(sim, run):
    sim.set_firewall(None, enable=1)
    sim.add_security_group("webservers", WEB)
    add_vm(sim, 9000, "tpl", template=True)
    sim.set_firewall(9000, rules=[DNS])
    options = declared("docs/firewall.md", "guest_firewall")
    result = converges(run, "guest", name="web", clone={"source": "tpl"}, state="started", **options)
    assert [(path, params.get("enable")) for path, params in result["sent"]][-3:] == [
        ("options", "1"),
        ("config", None),
        ("start", None),
    ]
    shown = example("docs/firewall.md", "+firewall").splitlines()
    for sign, side in (("-", "before"), ("+", "after")):
        lines = [line for line in result["diff"][side].splitlines() if line.startswith("firewall")]
        assert lines == [line[1:] for line in shown if line[0] == sign]
    assert (macros(sim, 9000), "warnings" in result) == (["DNS"], False)


def test_what_a_clone_inherits_and_keeps_is_in_its_plan(sim, run):
    add_vm(sim, 9000, "tpl", template=True)
    sim.set_firewall(9000, rules=[SSH], ipsets={"ipfilter-net0": ["192.0.2.9"]})
    found = changes(converges(run, "guest", name="web", clone={"source": "tpl"}, firewall={"enable": True}))
    assert found["inherited.firewall.rules"] == (None, "in ACCEPT macro=SSH")
    assert found["inherited.firewall.ipsets.ipfilter-net0"] == (None, "192.0.2.9")
    kept = converges(run, "guest", name="same", clone={"source": "tpl"}, firewall={"rules": [SSH]})
    assert changes(kept)["inherited.firewall.rules"] == (None, "in ACCEPT macro=SSH")


@pytest.mark.parametrize("which", [{"vmid": 555}, {}])
def test_a_created_guest_is_planned_with_any_rules_left_under_its_id(sim, run, which):
    sim.call("root", "POST", "/nodes/pve1/qemu/555/firewall/rules", **DNS, enable=1)
    result = converges(run, "guest", **which, name="web", node="pve1", create={}, firewall={"rules": [SSH]})
    assert changes(result)["firewall.rules"] == ("in ACCEPT macro=DNS" if which else None, "in ACCEPT macro=SSH")


def test_a_chain_in_check_mode_plans_on_what_the_task_before_predicts(sim, run):
    add_ct(sim, 9000, "tpl", template=True)
    sim.set_firewall(9000, rules=[SSH])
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
        "options": {"radv": 1},
        "rules": [{**SSH, "enable": 1}],
        "aliases": {"b1": "192.0.2.2"},
        "ipsets": {},
    }
    converges(run, "guest_firewall", vmid=web, firewall={"rules": []})
    assert macros(sim, web) == []


def test_ports_and_names_as_people_write_them(sim, run, web):
    sim.set_firewall(None, ipsets={"office": ["192.0.2.0/24"]}, aliases={"dns": "192.0.2.53"})
    rules = [
        {**TCP, "proto": "TCP", "dport": [22, "8000-8100", " HTTPS"], "source": "+dc/Office", "dest": "dns"},
        {**TCP, "proto": "icmp", "icmp_type": "Echo-Request", "source": "192.0.2.1 - 192.0.2.9"},
    ]
    converges(run, "guest_firewall", vmid=web, firewall={"rules": rules}, who="operator")
    ports, ping = sim.firewall(web)["rules"]
    assert (ports["dport"], ports["source"], ping["icmp-type"]) == ("22,8000:8100,https", "+dc/office", "echo-request")


@pytest.mark.parametrize(
    ("rule", "named"),
    [
        ("IN ACCEPT", "is not a mapping"),
        ({"type": "in"}, "needs type"),
        ({**SSH, "port": None}, "port"),
        ({**SSH, "type": "forward"}, "type: 'forward'"),
        ({**SSH, "action": "ALLOW"}, "action: 'ALLOW'"),
        ({**SSH, "macro": "SHH"}, "no macro 'SHH'"),
        ({**SSH, "proto": "tcp", "dport": 2222}, "the macro SSH sets"),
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
        ({"type": "group", "action": "wbe"}, "no security group 'wbe', only web"),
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


def test_each_switch_that_is_off_is_warned_of(sim, run):
    add_vm(sim, net1=NIC)

    def warnings(firewall, **more):
        return " ".join(run("guest", vmid=101, firewall=firewall, **more).get("warnings", ()))

    said = warnings({"rules": [SSH]})
    assert ("is not enabled" in said, "the cluster's is off" in said, "no effect on net0," in said) == (True,) * 3
    assert warnings({"enable": False}) == ""
    assert warnings({"enable": True}, config={"net0": {"firewall": True}}, who="operator") == ""
    sim.set_firewall(None, enable=1)
    assert warnings({"enable": True}) == ""
    assert "in the set ipfilter-net0" in warnings({"ipfilter": True})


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
    assert "firewall" not in run("guest_info", vmid=web)["guests"][0]
    rules = [
        {**SSH, "proto": "tcp", "source": "gone", "comment": "absent"},
        {"type": "group", "action": "lost", "enable": 0},
    ]
    sim.set_firewall(web, dhcp=0, aliases={"gone": "192.0.2.1"}, ipsets={"empty": []}, rules=rules)
    sim.call("root", "DELETE", f"{sim.path(web)}/firewall/aliases/gone")
    firewall = run("guest_info", vmid=web, who="auditor")["guests"][0]["firewall"]
    assert (firewall["dhcp"], firewall["ipsets"], firewall["rules"][1]["enable"]) == (False, {"empty": []}, False)
    assert is_settled(run, "guest", vmid=web, firewall=firewall)
