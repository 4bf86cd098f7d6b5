"""A declared firewall filters, or the run says no."""

import pytest

from tests.restoring.test_restore import lose
from tests.support.guests import add_ct, add_vm
from tests.support.modules import changes
from tests.support.outcomes import converges, is_settled, refusal
from tests.support.problems import problems

ON, OFF = "virtio,bridge=vmbr0,firewall=1", "virtio,bridge=vmbr0"
SSH = {"type": "in", "action": "ACCEPT", "macro": "SSH"}
CLOSED = {"enable": True, "policy_in": "DROP"}
CLONE = {"vmid": 101, "name": "web", "clone": {"source": "tpl"}}
CREATE = {"vmid": 101, "name": "web", "node": "pve1", "create": {}}


@pytest.fixture(autouse=True)
def cluster_filters(sim):
    sim.set_firewall(None, enable=1)


def filtered(sim, vmid=101):
    return [key for key, text in sorted(sim.config(vmid).items()) if "firewall=1" in str(text)]


@pytest.mark.parametrize(("kind", "add"), [("vm", add_vm), ("ct", add_ct)])
def test_a_new_guest_is_filtered_before_it_starts_on_each_nic_that_is_not_declared_otherwise(sim, run, kind, add):
    add(sim, 9000, "tpl", template=True)
    config = {"net1": {"bridge": "vmbr0"}, "net2": {"bridge": "vmbr0", "firewall": False}}
    at_start = []
    sim.intercept("POST", "*/status/start", before=lambda _: at_start.extend(filtered(sim)))
    result = converges(run, "guest", **CLONE, type=kind, config=config, firewall=CLOSED, state="started")
    assert at_start == ["net0", "net1"]
    assert changes(result)["net0.firewall"][1] == "true"
    assert "description" not in sim.config(101)
    assert "warnings" not in result


def test_a_clone_whose_firewall_is_enabled_by_its_template_is_filtered_too(sim, run):
    add_vm(sim, 9000, "tpl", template=True)
    sim.set_firewall(9000, enable=1, rules=[SSH])
    converges(run, "guest", **CLONE, firewall={"rules": [SSH]})
    assert filtered(sim) == ["net0"]


@pytest.mark.parametrize("firewall", [None, {"enable": False, "rules": [SSH]}, {"rules": []}])
def test_a_new_guest_that_is_not_meant_to_filter_keeps_its_nics(sim, run, firewall):
    add_vm(sim, 9000, "tpl", template=True)
    converges(run, "guest", **CLONE, firewall=firewall)
    assert filtered(sim) == []


@pytest.mark.parametrize("origin", [CLONE, CREATE], ids=["clone", "create"])
@pytest.mark.parametrize("nth", [1, 2, 3])
def test_the_guest_of_an_interrupted_run_still_counts_as_new(sim, run, origin, nth):
    add_vm(sim, 9000, "tpl", template=True)
    declared = {**origin, "config": {"net0": {"bridge": "vmbr0", "tag": 10}}, "firewall": CLOSED, "state": "started"}
    sim.intercept(where=lambda request: request.is_write, nth=nth + 1, status=500, reason="disk full")
    run.error("guest", **declared)
    converges(run, "guest", **declared)
    assert filtered(sim) == ["net0"]
    assert "description" not in sim.config(101)


def test_a_new_guest_whose_nic_is_declared_as_a_whole_text_is_refused(sim, run):
    message = refusal(run, "guest", **CREATE, config={"net0": OFF}, firewall=CLOSED)
    assert "net0: {firewall: true}" in message


@pytest.mark.parametrize(
    ("nic", "cluster", "firewall", "line"),
    [
        (OFF, 1, CLOSED, "net0: {firewall: true}"),
        (ON, 0, CLOSED, "the cluster's is off"),
        (ON, 1, {"rules": [SSH]}, "enable: true"),
    ],
    ids=["NIC", "cluster", "guest"],
)
def test_a_switch_that_is_off_refuses_the_write_and_is_drift_unless_allowed(sim, run, nic, cluster, firewall, line):
    add_vm(sim, net0=nic)
    sim.set_firewall(None, enable=cluster)
    declared = {"vmid": 101, "firewall": firewall}
    assert line in refusal(run, "guest", **declared)
    assert line in refusal(run, "guest_firewall", **declared)

    assert "warnings" not in converges(run, "guest", **declared, allow_inactive_firewall=True)
    assert filtered(sim) == (["net0"] if nic == ON else [])
    assert problems(run, **declared, allow_inactive_firewall=True) == []

    assert is_settled(run, "guest", **declared)
    (problem,) = problems(run, **declared)
    assert line in problem


@pytest.mark.parametrize(
    "declared",
    [
        {"firewall": CLOSED, "config": {"net0": {"firewall": False}}},
        {"firewall": CLOSED, "config": {"net0": {"firewall": True}}},
        {"firewall": {"enable": False, "rules": [SSH]}},
    ],
)
def test_a_switch_that_is_declared_is_no_doubt(sim, run, declared):
    add_vm(sim)
    assert "warnings" not in converges(run, "guest", vmid=101, **declared)
    assert problems(run, vmid=101, **declared) == []


def test_a_new_guest_is_refused_while_the_clusters_firewall_is_off(sim, run):
    add_vm(sim, 9000, "tpl", template=True)
    sim.set_firewall(9000, enable=1, policy_in="DROP")
    sim.set_firewall(None, enable=0)
    assert "allow_inactive_firewall: true" in refusal(run, "guest", **CLONE, firewall=CLOSED)


def test_a_restored_guest_is_not_filtered_unasked(sim, run):
    sim.add_backup(add_vm(sim))
    lose(sim, 101)
    sim.clear_requests()
    assert "net0: {firewall: true}" in run.error("guest", vmid=101, restore={"backup": "latest"}, firewall=CLOSED)
    assert sim.writes == []


def test_the_role_filters_a_clone_before_it_starts(ansible, server):
    server.set_firewall(None, enable=1)
    add_vm(server, 9000, "tpl", template=True)
    at_start = []
    server.intercept("POST", "*/status/start", before=lambda _: at_start.extend(filtered(server)))
    host = {"guest_vmid": 101, "guest_clone": {"source": "tpl"}, "guest_firewall": CLOSED, "guest_state": "started"}
    play = {"hosts": "proxmox_guests", "gather_facts": False, "roles": ["steady.proxmox.guest"]}
    ansible.play([play], hosts={"web": host})
    assert at_start == ["net0"]


def test_an_unfiltered_nic_is_not_added_to_a_filtered_guest(sim, run):
    add_vm(sim, net0=ON)
    sim.set_firewall(101, enable=1, policy_in="DROP")
    message = refusal(run, "guest", vmid=101, firewall=CLOSED, config={"net1": {"bridge": "vmbr0"}})
    assert "net1: {firewall: true}" in message


def test_a_login_that_cannot_see_the_clusters_switch_writes_no_firewall(sim, run):
    add_vm(sim, net0=ON)
    sim.clear_requests()
    assert "Grant it Sys.Audit on /" in run.error("guest", vmid=101, firewall=CLOSED, who="operator")
    assert sim.writes == []
    run("guest", vmid=101, firewall=CLOSED)
    assert is_settled(run, "guest", vmid=101, firewall=CLOSED, who="operator")


def test_a_security_group_that_is_gone_is_drift(sim, run):
    add_vm(sim, net0=ON)
    rules = [{"type": "group", "action": "lost"}]
    sim.set_firewall(101, enable=1, rules=rules)
    (problem,) = problems(run, vmid=101, firewall={"rules": rules})
    assert "the security group lost no longer exists" in problem


def test_an_address_filter_without_its_set_is_refused(sim, run):
    add_vm(sim, net0=ON, ipconfig0="ip=192.0.2.20/24")
    firewall = {**CLOSED, "ipfilter": True}
    assert "ipfilter-net0: [192.0.2.20]" in refusal(run, "guest", vmid=101, firewall=firewall)
    converges(run, "guest", vmid=101, firewall={**firewall, "ipsets": {"ipfilter-net0": ["192.0.2.20"]}})


def test_a_clone_does_not_inherit_an_address_filter_that_cuts_it_off(sim, run):
    add_vm(sim, 9000, "tpl", template=True)
    sim.set_firewall(9000, ipsets={"ipfilter-net0": ["192.0.2.0/28"]})
    declared = {**CLONE, "firewall": CLOSED}
    assert "from 192.0.2.20" in refusal(run, "guest", **declared, config={"ipconfig0": {"ip": "192.0.2.20/24"}})
    converges(run, "guest", **declared, config={"ipconfig0": {"ip": "192.0.2.2/24"}})
