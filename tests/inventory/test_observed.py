"""What the inventory plugin observes, also of a cluster with faults."""

import threading

import pytest

from ansible_collections.steady.proxmox.plugins.module_utils._api.connection import read_connection
from ansible_collections.steady.proxmox.plugins.module_utils._model.errors import Refusal
from ansible_collections.steady.proxmox.plugins.plugin_utils.inventory.observed import Observer
from tests.support.doors import Doors
from tests.support.guests import add_ct, add_vm, edit
from tests.support.logins import login

AGENT = "*/101/agent/network-get-interfaces"


@pytest.fixture(autouse=True)
def guests(sim):
    sim.set(time_scale=0.001)
    add_vm(sim, running=True, agent=1, pool="team", tags="a;b", ipconfig0="ip=192.0.2.9/24")
    add_ct(sim, node="pve2", running=True)
    sim.set_addresses(101, "2001:db8::1/64", "192.0.2.1/24")
    sim.set_addresses(201, "192.0.2.2/24")
    sim.refresh_listing()


def observe(sim, who="auditor", with_addresses=True, adapter=None, **options):
    sim.clear_requests()
    seen = Observer(read_connection(options, login(who)), adapter=adapter or sim.adapter()).observe(with_addresses)
    assert sim.writes == []
    return seen


def addresses(seen):
    return {facts["vmid"]: facts["address"] for facts in seen.guests}


def test_facts_are_current_and_only_a_running_agent_is_asked(sim):
    sim.set(listing_seconds=3600)
    add_vm(sim, 102, "static", agent=1, ipconfig0="ip=dhcp,ip6=2001:db8::2/64")
    add_vm(sim, 103, "agentless", running=True)
    add_vm(sim, 9000, "tpl", template=True)
    edit(sim, 101, name="renamed")
    seen = observe(sim)
    assert seen.guests[0] == {
        "vmid": 101,
        "name": "renamed",
        "type": "vm",
        "node": "pve1",
        "pool": "team",
        "tags": ["a", "b"],
        "running": True,
        "addresses": ["192.0.2.1", "2001:db8::1"],
        "address": "192.0.2.1",
    }
    assert addresses(seen) == {101: "192.0.2.1", 102: "2001:db8::2", 103: None, 201: "192.0.2.2"}
    assert (seen.warnings, sum("/agent/" in request.path for request in sim.requests)) == ([], 1)


def test_without_addresses_no_guest_costs_a_request(sim):
    assert addresses(observe(sim, with_addresses=False)) == {101: None, 201: None}
    assert [request.path for request in sim.requests if "/101" in request.path] == []


def test_addresses_are_read_at_the_same_time(sim):
    both, adapter = threading.Barrier(2, timeout=20), sim.adapter()
    send = adapter.send

    def meeting(request, *args, **kwargs):
        if request.url.endswith("interfaces"):
            both.wait()
        return send(request, *args, **kwargs)

    adapter.send = meeting
    assert addresses(observe(sim, adapter=adapter)) == {101: "192.0.2.1", 201: "192.0.2.2"}


@pytest.mark.parametrize(
    "fault",
    [
        lambda sim: sim.set(agent_seconds=3600),
        lambda sim: sim.fail_agent(101),
        lambda sim: sim.intercept("GET", AGENT, status=596),
        lambda sim: sim.intercept("GET", AGENT, drop="before"),
        lambda sim: sim.intercept("GET", AGENT, status=200, body='{"data": {"result": [{"inet": "{{ 1 }}"}]}}'),
    ],
)
def test_a_silent_agent_costs_a_warning(sim, fault):
    fault(sim)
    seen = observe(sim)
    assert (addresses(seen)[101], seen.is_whole) == ("192.0.2.9", True)
    assert seen.warnings == ["No address is reported for web: the guest agent does not answer. Check that it runs."]


@pytest.mark.parametrize(
    "fault",
    [
        lambda sim: sim.set_offline("pve2"),
        lambda sim: sim.set_offline("pve2", noticed=False),
        lambda sim: sim.intercept("GET", "/nodes/pve2/*", status=596, times=None),
    ],
)
def test_a_lost_node_costs_a_warning(sim, fault):
    fault(sim)
    seen = observe(sim)
    assert (addresses(seen), seen.guests[1]["running"], seen.is_whole) == ({101: "192.0.2.1", 201: None}, None, False)
    assert [warning.split(",")[0] for warning in seen.warnings] == ["Node pve2 does not answer"]


def test_a_missing_privilege_is_named(sim):
    sim.add_token("narrow", {"/": ["VM.Audit"]})
    sim.add_token("blind", {})
    assert ["VM.GuestAgent.Audit" in warning for warning in observe(sim, "narrow").warnings] == [True]
    with pytest.raises(Refusal, match=r"Grant it VM\.Audit"):
        observe(sim, "blind")


def test_it_goes_on_through_another_address(sim):
    doors = Doors(sim, sim)
    doors.doors[0].lost = True
    seen = observe(sim, adapter=doors, api_host=doors.addresses)
    assert addresses(seen) == {101: "192.0.2.1", 201: "192.0.2.2"}
    assert [f"Using {doors.addresses[1]}" in warning for warning in seen.warnings] == [True]
