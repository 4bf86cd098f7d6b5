"""Long lists of rules, addresses and aliases: what they cost, and how a run that stops halfway goes on."""

import sys

import pytest

from tests.support.guests import add_vm
from tests.support.modules import changes
from tests.support.outcomes import converges
from tests.support.saved_plans import Playbooks


def rules(numbers):
    return [
        {"type": "in", "action": ("ACCEPT", "DROP")[n % 2], "proto": "tcp", "dport": str(1000 + n)} for n in numbers
    ]


def addresses(numbers):
    return [f"10.0.{n // 250}.{n % 250}" for n in numbers]


def firewall(numbers):
    return {
        "rules": rules(numbers),
        "ipsets": {"blocked": addresses(numbers)},
        "aliases": {f"host{n}": address for n, address in enumerate(addresses(numbers))},
    }


def begin(sim, found):
    sim.reset()
    sim.set_firewall(None, enable=1)
    add_vm(sim, net0="virtio,bridge=vmbr0,firewall=1")
    sim.set_firewall(101, enable=1, **found)


def ports(sim):
    return [int(rule["dport"]) - 1000 for rule in sim.firewall(101)["rules"]]


def is_write(request):
    return request.is_write


def calls_in_the_collection(work):
    """A measure of CPU that does not depend on the machine."""
    count = 0

    def profile(frame, event, _):
        nonlocal count
        count += "/plugins/" in frame.f_code.co_filename

    sys.setprofile(profile)
    try:
        work()
    finally:
        sys.setprofile(None)
    return count


@pytest.mark.parametrize(("check", "size"), [(True, 40), (False, 6)], ids=["planning", "applying"])
def test_the_work_grows_as_the_lists_do(sim, run, check, size):
    def cost(count):
        begin(sim, firewall(range(count)))
        declared = firewall(range(count // 2, count * 3 // 2)[::-1])
        if not check:
            del declared["aliases"]  # only their whole list has the digest that an edit needs
        return calls_in_the_collection(lambda: run("guest", vmid=101, firewall=declared, check=check))

    assert cost(4 * size) < 4.4 * cost(size)


def test_the_whole_list_is_read_only_before_and_after_its_writes(sim, run):
    begin(sim, {"rules": rules(range(10))})
    sim.clear_requests()
    run("guest_firewall", vmid=101, firewall={"rules": rules(range(14, 4, -1))})
    assert ports(sim) == list(range(14, 4, -1))
    assert sum(request.path.endswith("/rules") and not request.is_write for request in sim.requests) == 2


def test_a_firewall_that_is_not_enabled_yet_takes_one_write_for_each_rule(sim, run):
    begin(sim, {})
    sim.set_firewall(101, enable=0)
    result = converges(run, "guest_firewall", vmid=101, firewall={"enable": True, "rules": rules(range(6))})
    assert [path for path, _ in result["sent"]] == [*["rules"] * 6, "options"]
    assert ports(sim) == list(range(6))


def test_a_failure_halfway_reports_the_list_as_it_was_left(sim, run):
    begin(sim, {"rules": rules(range(8))})
    sim.intercept(where=is_write, nth=6, status=500, reason="disk full")
    result = run.attempt("guest_firewall", vmid=101, firewall={"rules": []})
    assert ports(sim) == [0, 1, 2]
    assert "could not delete the firewall rule 'in ACCEPT proto=tcp dport=1002'" in result["msg"]
    assert "dport=1005'; and 2 more of the kind." in result["msg"]
    assert [len(text.splitlines()) for text in changes(result)["firewall.rules"]] == [8, 3]


def test_a_rule_that_proxmox_does_not_keep_ends_the_run(sim, run):
    begin(sim, {"rules": rules([0])})
    sim.intercept("POST", "*/firewall/rules", times=None, status=200)
    assert "Proxmox accepted the request to add" in run.error(
        "guest_firewall", vmid=101, firewall={"rules": rules([0, 1])}
    )


@pytest.mark.parametrize("drop", ["before", "after"])
def test_an_approved_list_with_twins_survives_any_lost_write(sim, run, tmp_path, drop):
    playbooks, found = Playbooks(run, tmp_path / "plan.json"), {"rules": rules([0, 1, 2])}
    declared = {"rules": rules([0, 1, 0, 1]), "policy_in": "REJECT"}
    hosts = {"web": {"vmid": 101, "firewall": declared}}
    for nth in range(1, 8):
        begin(sim, found)
        playbooks.plan(hosts)
        sim.intercept(where=is_write, nth=nth, drop=drop)
        assert playbooks.apply(hosts) == {}
        assert ports(sim) == [0, 1, 0, 1]


@pytest.mark.parametrize("edit", ["added", "removed"])
def test_a_saved_plan_tells_a_hand_edit_from_its_own_unfinished_work(sim, run, tmp_path, edit):
    playbooks = Playbooks(run, tmp_path / "plan.json")
    hosts = {"web": {"vmid": 101, "firewall": {"rules": rules([0, 3, 4])}}}
    begin(sim, {"rules": rules([0, 1, 2])})
    playbooks.plan(hosts)
    sim.intercept(where=is_write, nth=5, status=500, reason="disk full")
    assert playbooks.apply(hosts)
    if edit == "added":
        sim.set_firewall(101, rules=rules([9]))
    else:
        sim.call("root", "DELETE", f"{sim.path(101)}/firewall/rules/1")
    assert "was planned from another value" in playbooks.refusal(hosts)


def test_an_approved_run_does_not_delete_a_rule_that_someone_adds_meanwhile(sim, run, tmp_path):
    playbooks = Playbooks(run, tmp_path / "plan.json")
    hosts = {"web": {"vmid": 101, "firewall": {"rules": rules([0])}}}
    begin(sim, {"rules": rules(range(4))})
    playbooks.plan(hosts)
    sim.intercept(where=is_write, nth=2, before=lambda _: sim.set_firewall(101, rules=rules([9])))
    assert "changed since the plan was approved" in playbooks.apply(hosts)["web"]
    assert ports(sim) == [9, 0, 1, 2]
