"""wait_for_ip."""

import math

import pytest

from tests.support.guests import add_ct, add_vm
from tests.support.outcomes import refusal

V4, V6 = "198.51.100.7", "2001:db8::7"
BOTH = "ip=dhcp,ip6=auto"


@pytest.fixture(autouse=True)
def clock(clock):
    with clock.hurried():
        yield clock


def guest(sim, kind="vm", network=BOTH):
    """It reports IPv6 at once, and IPv4 never."""
    if kind == "vm":
        add_vm(sim, agent=1, ipconfig0=network, running=True)
    else:
        add_ct(sim, 101, net0=f"name=eth0,bridge=vmbr0,{network}", running=True)
    sim.set_addresses(101, V4, V6, ipv4_seconds=math.inf)


def later(sim, *addresses):
    sim.intercept("GET", "*interfaces", nth=4, before=lambda _: sim.set_addresses(101, *addresses))


def wait(run, spec=True, **more):
    return run("guest_state", vmid=101, wait_for_ip=spec, **more)


@pytest.mark.parametrize(("kind", "network"), [("vm", BOTH), ("ct", BOTH), ("vm", None)])
@pytest.mark.parametrize("spec", [True, "ipv4"])
def test_ipv6_alone_does_not_end_the_wait_while_ipv4_is_due(run, sim, kind, network, spec):
    guest(sim, kind, network)
    later(sim, V4, V6)
    assert wait(run, spec)["addresses"] == [V4, V6]


@pytest.mark.parametrize("spec", [True, " IPv6"])
def test_ipv6_is_waited_for_too(run, sim, spec):
    guest(sim)
    sim.set_addresses(101, V4)
    later(sim, V4, V6)
    assert wait(run, spec)["addresses"] == ([V4, V6] if spec is True else [V6, V4])


@pytest.mark.parametrize(("network", "spec"), [("ip6=auto", True), (BOTH, "ipv6")])
def test_a_family_that_is_not_due_is_not_waited_for(run, sim, clock, network, spec):
    guest(sim, network=network)
    result = wait(run, spec)
    assert (result["addresses"], clock.pauses, "warnings" in result) == ([V6], [], False)


def test_a_family_that_never_comes_is_a_warning_unless_it_was_asked_for(run, sim, clock):
    guest(sim)
    result = wait(run, wait_timeout=1800)
    assert (result["addresses"], "no IPv4 address" in result["warnings"][0]) == ([V6], True)
    assert 30 < sum(clock.pauses) < 120
    assert f"no IPv4 address in 20 s (it has only {V6})" in run.error("guest_state", vmid=101, wait_for_ip="ipv4")


def test_the_agents_own_error_is_waited_out_or_reported(run, sim):
    guest(sim, network="ip6=auto")
    sim.fail_agent(101, times=3)
    assert wait(run)["addresses"] == [V6]
    sim.fail_agent(101, times=None)
    assert wait(run, check=True)["addresses"] == []
    assert "Command has been disabled" in run.error("guest_state", vmid=101, wait_for_ip=True)


@pytest.mark.parametrize(
    ("sim", "privilege"), [("8.4", "VM.Monitor"), ("9.2", "VM.GuestAgent.Audit")], indirect=["sim"]
)
def test_a_token_that_may_not_ask_is_told_so_at_once(run, sim, clock, privilege):
    guest(sim)
    sim.add_token("mute", {"/": ["VM.Audit"]})
    failure = run.error("guest_state", vmid=101, wait_for_ip=True, who="mute")
    (warning,) = wait(run, check=True, who="mute")["warnings"]
    for text in (failure, warning):
        assert "wait_for_ip: this login may not ask" in text
        assert privilege in text
    assert clock.pauses == []


def test_every_spelling_of_a_boolean_is_taken(run, sim):
    guest(sim, network="ip6=auto")
    for spec in (True, "yes", "True", "on", "y", "t", 1, "1", 1.0, " true "):
        assert wait(run, spec)["addresses"] == [V6]
    for spec in (False, "no", "False", "off", "n", "f", 0, "0", 0.0, "", None):
        assert "addresses" not in wait(run, spec)
    for spec in ("ip4", ["ipv4"], 4):
        assert "true, false, ipv4 or ipv6" in refusal(run, "guest_state", vmid=101, wait_for_ip=spec)


def test_a_guest_that_booted_long_ago_is_not_waited_for(run, sim, clock):
    guest(sim)
    sim.guest(101).started_at -= 3600
    assert (wait(run)["addresses"], clock.pauses) == ([V6], [])


@pytest.mark.parametrize(
    ("network", "reported", "first"),
    [
        ("ip=192.0.2.21/24", ["192.0.2.100/32", "192.0.2.21/24"], "192.0.2.21"),
        ("ip=192.0.2.21/24", ["192.0.2.100/24", "192.0.2.21/24"], "192.0.2.21"),
        ("ip=192.0.2.21/32", ["192.0.2.100/32", "192.0.2.21/32"], "192.0.2.21"),
        ("ip=dhcp", ["192.0.2.100/32", "192.0.2.21/24"], "192.0.2.21"),
        ("ip=dhcp", ["2001:db8::7/64", "192.0.2.21/32"], "192.0.2.21"),
        ("ip6=2001:DB8::7/64", ["2001:db8::100/64", "2001:db8::7/64"], "2001:db8::7"),
    ],
)
def test_a_guests_own_address_comes_before_a_floating_one(run, sim, network, reported, first):
    guest(sim, network=network)
    sim.set_addresses(101, *reported)
    addresses = wait(run)["addresses"]
    assert addresses[0] == first
    assert len(addresses) == 2
