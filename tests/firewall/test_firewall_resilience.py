"""A firewall's run is interrupted, loses a reply, or meets another client, at every one of its requests."""

import pytest

from tests.docs.pages import example
from tests.permissions.test_permissions_resilience import granted_by, privileges
from tests.support.guests import add_vm
from tests.support.packets import Watch, verdicts

SSH, WEB = ({"type": "in", "action": "ACCEPT", "macro": macro} for macro in ("SSH", "Web"))
NIC = "virtio,bridge=vmbr0,firewall=1"
BLOCK = {"type": "in", "action": "DROP", "source": "198.51.100.1"}
DECLARED = {
    "policy_in": "REJECT",
    "rules": [BLOCK, {**WEB, "source": "+admins"}],
    "ipsets": {"admins": ["198.51.100.0/24"]},
}


def begin(sim):
    sim.reset()
    sim.set_firewall(None, enable=1)
    add_vm(sim, net0=NIC)
    rules = [{**SSH, "source": "+admins"}, BLOCK]
    sim.set_firewall(101, enable=1, rules=rules, ipsets={"admins": ["192.0.2.1"]})
    sim.clear_requests()
    return Watch(sim, 101)


def apply(run, firewall=DECLARED, **more):
    return run.attempt("guest_firewall", vmid=101, firewall=firewall, **more)


@pytest.fixture
def undisturbed(sim, run):
    watch = begin(sim)
    result = apply(run)
    assert (result["changed"], watch.strays()) == (True, [])
    return sim.requests, sim.firewall(101), result["changes"]


def is_write(request):
    return request.is_write


@pytest.mark.parametrize("drop", ["before", "after"])
@pytest.mark.parametrize("firewall", [DECLARED, {"rules": [BLOCK, WEB]}], ids=["each write", "each request"])
def test_one_more_run_finishes_a_run_that_was_interrupted_anywhere(sim, run, clock, firewall, drop):
    begin(sim)
    assert apply(run, firewall)["changed"]
    requests, expected = sim.requests, sim.firewall(101)
    for nth, request in enumerate(requests, 1):
        if request.is_write or firewall is not DECLARED:
            watch, interruption = begin(sim), sim.interrupt(nth, drop)
            with clock.hurried():
                assert apply(run, firewall, wait_timeout=1)["failed"]
            sim.heal()
            resumed = Watch(sim, 101)
            failure = apply(run, firewall).get("msg")
            watch.seen += resumed.seen
            assert (interruption.hits, failure, sim.firewall(101), watch.strays()) == (1, None, expected, []), request


@pytest.mark.parametrize("fault", [{"drop": "before"}, {"drop": "after"}, {"lands_after": 0.03}], ids=str)
def test_a_run_carries_on_after_any_write_whose_outcome_is_unknown(sim, run, undisturbed, fault):
    requests, expected, changes = undisturbed
    for nth, request in enumerate(filter(is_write, requests), 1):
        watch = begin(sim)
        loss = sim.intercept(where=is_write, nth=nth, **fault)
        result = apply(run)
        sim.settle()
        assert (loss.hits, result.get("msg"), sim.firewall(101), watch.strays()) == (1, None, expected, []), request
        assert result["changes"] == changes, request


def test_another_clients_rule_never_makes_a_write_hit_the_wrong_one(sim, run, undisturbed):
    requests, expected, _ = undisturbed
    inert = {"type": "out", "action": "ACCEPT", "comment": "by hand"}
    for nth, request in enumerate(filter(is_write, requests), 1):
        watch = begin(sim)
        other = sim.intercept(where=is_write, nth=nth, before=lambda _: sim.set_firewall(101, rules=[inert], radv=1))
        failure, found = apply(run).get("msg"), sim.firewall(101)
        assert (other.hits, failure, found["options"].pop("radv"), watch.strays()) == (1, None, 1, []), request
        assert found == expected, request


def test_the_watch_sees_a_careless_order(sim):
    watch, old = begin(sim), verdicts(sim, 101)
    sim.call("root", "DELETE", f"{sim.path(101)}/firewall/rules/0")
    watch.look()
    sim.set_firewall(101, rules=[{**SSH, "source": "+admins"}])
    assert verdicts(sim, 101) == old
    assert {got for _, _, got in watch.strays()} == {"DROP"}


@pytest.mark.parametrize("nth", [1, 2, 3, 4])
def test_an_address_filter_is_never_in_force_half_filled_even_by_an_interrupted_run(sim, run, clock, nth):
    begin(sim)
    firewall, seen = {"ipsets": {"ipfilter-net0": ["192.0.2.20", "192.0.2.21"]}}, []
    sim.intercept(where=is_write, nth=nth, times=None, drop="before")
    with clock.hurried():
        assert apply(run, firewall, wait_timeout=1)["failed"]
    sim.heal()
    sim.intercept(times=None, before=lambda _: seen.append(sim.firewall(101)["ipsets"].get("ipfilter-net0")))
    assert apply(run, firewall)["changed"]
    assert {str(each) for each in seen} == {"None", "['192.0.2.20', '192.0.2.21']"}
    assert sorted(sim.firewall(101)["ipsets"]) == ["admins", "ipfilter-net0"]


@pytest.mark.parametrize("sim", ["8.4", "9.2"], indirect=True)
def test_the_documented_privileges_are_enough_and_needed(sim, run):
    begin(sim)
    added = example("docs/protect/firewall.md", "pveum role modify")
    sim.add_token("read", {"/": [*privileges("SteadyRead", sim.release), *granted_by(added, "SteadyRead")]})
    sim.add_token("least", {"/vms/101": ["VM.Audit", "VM.Config.Network"], "/": granted_by(added, "SteadyManage")})
    assert "VM.Config.Network" in privileges("SteadyManage", sim.release)
    plan = apply(run, who="read", check=True)
    assert "Grant VM.Config.Network on /vms/101" in apply(run, who="read")["msg"]
    assert apply(run, who="least")["diff"] == plan["diff"]
    assert run("guest_info", vmid=101, who="read")["guests"][0]["firewall"]["policy_in"] == "REJECT"
    sim.intercept("GET", "*/firewall/*", status=403, reason="Permission check failed")
    assert "firewall" not in run("guest_info", vmid=101, who="read")["guests"][0]
