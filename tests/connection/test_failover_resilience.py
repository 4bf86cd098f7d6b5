"""Several addresses in api_host. Every one is the test's own."""

import math
import socket
from collections import Counter
from functools import partial

import pytest

from ansible_collections.steady.proxmox.plugins.module_utils._ansible.execute import Context, execute
from ansible_collections.steady.proxmox.plugins.module_utils._api.connection import read_connection
from ansible_collections.steady.proxmox.plugins.plugin_utils.fleet.inputs.claims import Claim, hosts_sharing_a_guest
from tests.pvesim import Simulator
from tests.support.disturbances import end_state
from tests.support.doors import Door, Doors
from tests.support.guests import add_vm
from tests.support.logins import login
from tests.support.modules import Modules
from tests.support.scenarios import destroyed_vm, jobs_of_a_vm, new_vm, running_vm

CORES = {"vmid": 101, "config": {"cores": 4}}


def through(*sims, who="admin"):
    doors = Doors(*sims)
    return Modules(doors, who, api_host=doors.addresses, wait_timeout=60), *doors.doors


def is_write(request):
    return request.method != "GET" and not request.path.endswith("/access/ticket")


def writes(sim):
    return Counter((request.method, request.path) for request in sim.writes)


def at_write(door, nth, act):
    door.fault = lambda request: act() if is_write(request) and sum(map(is_write, door.requests)) == nth else None


@pytest.fixture
def stranger():
    other = Simulator(task_seconds=0)
    add_vm(other)
    yield other
    other.reset()


@pytest.mark.parametrize(
    ("scenario", "fault"),
    [(new_vm, "after"), (running_vm, "before"), (jobs_of_a_vm, "quorum"), (destroyed_vm, "after")],
)
def test_a_run_survives_the_loss_of_its_node_at_any_write_and_sends_none_twice(sim, run, scenario, fault):
    run("guest", **scenario(sim))
    expected, once = end_state(sim), writes(sim)
    for nth in range(1, once.total() + 1):
        sim.reset()
        declaration = scenario(sim)
        failing_over, first, _ = through(sim, sim)
        at_write(first, nth, partial(first.suffer, fault))
        result = failing_over("guest", **declaration)
        assert first.lost or not first.quorate
        assert (end_state(sim), writes(sim)) == (expected, once), f"write {nth}"
        assert any(text.endswith("Using 127.0.0.1:2.") for text in result["warnings"])


@pytest.mark.parametrize(("who", "fault"), [("root", "after"), ("operator", "quorum")])
def test_a_run_survives_it_at_any_request(sim, who, fault):
    for nth in range(1, 100):
        sim.reset()
        add_vm(sim)
        run, first, _ = through(sim, sim, who=who)

        def strike(request, first=first, nth=nth):
            if len(first.requests) == nth:
                return first.suffer(fault)
            return None

        first.fault = strike
        run("guest", name="web", config={"cores": 4}, state="started")
        assert (sim.guest(101).started_with["cores"], sim.guest(101).starts, writes(sim).total()) == (4, 1, 2), nth
        if len(first.requests) < nth:
            break
    assert 8 < nth < 99


@pytest.mark.parametrize(
    "spec",
    [
        {"state": "started"},
        {"state": "absent"},
        {"disks": {"scsi0": {"size": "20G"}}},
        {"disks": {"scsi0": {"storage": "shared"}}},
        {"disks": {"scsi1": {"storage": "shared", "size": "1G"}}},
        {"snapshots": {"golden": {}}},
        {"node": "pve2", "migrate": True},
    ],
    ids=str,
)
def test_the_task_of_a_write_whose_reply_was_lost_is_waited_for(sim, spec):
    add_vm(sim)
    sim.set(task_seconds=math.inf)
    run, first, second = through(sim, sim)
    at_write(first, 1, lambda: "after")
    second.fault = lambda request: sim.finish_tasks() if len(second.requests) == 8 else None
    assert run("guest", vmid=101, **spec)["changed"]
    assert writes(sim).total() == 1
    assert not run("guest", vmid=101, **spec)["changed"]


@pytest.mark.parametrize("spec", [{"state": "stopped", "force_stop": True}, {"node": "pve2", "migrate": True}], ids=str)
def test_a_request_that_ha_has_taken_is_not_sent_again(sim, spec):
    add_vm(sim, running=True, scsi0="shared:8")
    sim.set_ha(101, "started")
    run, first, _ = through(sim, sim)
    at_write(first, 1, lambda: "after")
    assert run("guest", vmid=101, **spec)["changed"]
    assert (first.lost, writes(sim).total()) == (True, 1)
    assert not run("guest", vmid=101, **spec)["changed"]


def test_a_start_that_failed_unseen_is_reported_and_not_sent_again(sim):
    add_vm(sim)
    sim.fail_task("qmstart", "no such bridge")
    run, first, _ = through(sim, sim)
    at_write(first, 1, lambda: "after")
    assert "no such bridge" in run.error("guest", vmid=101, state="started")
    assert (first.lost, writes(sim).total()) == (True, 1)


@pytest.mark.parametrize("who", ["admin", "operator"])
def test_a_node_without_quorum_is_not_believed(sim, who):
    add_vm(sim)
    run, first, _ = through(sim, sim, who=who)
    first.quorate = False
    assert run("guest", **CORES)["warnings"] == ["api_host: 127.0.0.1:1 has no quorum. Using 127.0.0.1:2."]
    assert {request.path for request in first.requests} == {"/api2/json/nodes", "/api2/json/cluster/status"}


def test_no_guest_is_called_as_declared_while_no_address_has_quorum(sim, clock):
    add_vm(sim, cores=4)
    run, first, second = through(sim, sim)
    first.quorate = second.quorate = False
    with clock.hurried():
        assert "there is no quorum at 127.0.0.1:1, 127.0.0.1:2" in run.error("guest_info")
        assert "no quorum" in run.error("guest", check=True, **CORES)
    assert {request.path for request in sim.requests} == {"/nodes", "/cluster/status"}


def test_a_run_goes_on_when_the_quorum_returns(sim):
    add_vm(sim)
    run, first, second = through(sim, sim)
    first.quorate = second.quorate = False
    second.fault = lambda _: setattr(second, "quorate", len(second.requests) > 6)
    run("guest", **CORES)
    assert sim.config(101)["cores"] == 4


def test_a_guests_dead_node_is_no_reason_to_change_the_address(sim):
    add_vm(sim, node="pve2")
    sim.set_offline("pve2")
    run, _, second = through(sim, sim)
    assert "node pve2 is offline" in run.error("guest", **CORES)
    assert len(second.requests) == 2


def test_an_address_that_stops_being_proxmox_is_left(sim):
    add_vm(sim)
    run, *_ = through(sim, sim)
    sim.intercept("GET", "*/pending", status=404, body="<html>No backend</html>")
    assert run("guest", **CORES)["warnings"][0].endswith("Using 127.0.0.1:2.")
    assert sim.config(101)["cores"] == 4


def test_hosts_with_one_address_in_common_are_on_one_cluster():
    written = {"a": "['pve1', 'pve2']", "b": "pve3,pve2", "c": "pve8, pve9"}
    claims = [Claim.declared(host, "101", "", addresses) for host, addresses in written.items()]
    assert hosts_sharing_a_guest(claims) == {"a": ["b"], "b": ["a"]}


def test_when_no_address_answers_each_is_named(sim, clock):
    run, first, second = through(sim, sim)
    first.lost = second.lost = True
    message = run.error("guest_info")
    assert "cannot connect to 127.0.0.1:1" in message
    assert "cannot connect to 127.0.0.1:2" in message
    assert clock.pauses == []


def test_a_node_that_returns_serves_again(sim):
    add_vm(sim)
    run, first, second = through(sim, sim)
    first.lost = True
    at_write(second, 1, lambda: setattr(first, "lost", False) or "after")
    run("guest", **CORES)
    assert (second.lost, sim.config(101)["cores"], writes(sim).total()) == (True, 4, 1)


@pytest.mark.parametrize("check", [True, False])
def test_addresses_of_two_clusters_are_refused_before_any_write(sim, stranger, check):
    add_vm(sim)
    run, *_ = through(sim, stranger)
    assert "127.0.0.1:2 leads to another cluster than 127.0.0.1:1" in run.error("guest", check=check, **CORES)
    assert sim.writes == stranger.writes == []


def test_another_cluster_that_answers_only_later_gets_no_write_and_the_lost_one_is_reported(sim, stranger):
    add_vm(sim)
    run, first, second = through(sim, stranger)
    second.lost = True
    at_write(first, 1, lambda: setattr(second, "lost", False) or "after")
    result = run.attempt("guest", **CORES)
    assert "another cluster" in result["msg"]
    assert (result["changed"], stranger.writes) == (True, [])


def test_the_tasks_of_a_run_share_the_address_and_the_cluster(sim, stranger, tmp_path):
    doors = Doors(sim, sim, stranger)
    first, second, third = doors.doors
    context = Context(False, login("admin", ",".join(doors.addresses)), adapter=doors, run_folder=str(tmp_path))

    def task():
        return execute("guest_info", {"wait_timeout": 5}, context)

    third.lost = True
    assert "cannot stand in" in task()["warnings"][0]
    first.lost = True
    assert task()["warnings"][0].endswith("Using 127.0.0.1:2.")
    first.lost, first.requests = False, []
    assert (task().get("warnings"), first.requests) == (None, [])
    second.lost, third.lost = True, False
    assert "another cluster" in task()["msg"]


@pytest.mark.parametrize("who", ["admin", "root"])
def test_each_address_is_held_to_its_certificate(sim, who, tmp_path):
    add_vm(sim)
    with Door(sim).serving() as one, Door(sim).serving() as two, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        hosts = [f"127.0.0.1:{closed.getsockname()[1]}", one.address, two.address]
        (tmp_path / "two.pem").write_bytes(two.ca_pem)

        def attempt(**trust):
            return execute("guest_info", {"wait_timeout": 5, **trust}, Context(False, login(who, ",".join(hosts))))

        swapped = attempt(api_fingerprint=[one.fingerprint, two.fingerprint, one.fingerprint])
        assert swapped["msg"].count("does not match api_fingerprint") == 2
        assert one.requests == two.requests == []
        for trust in ({"ca_path": str(tmp_path / "two.pem")}, {"api_fingerprint": two.fingerprint}):
            result = attempt(**trust)
            assert (len(result["guests"]), one.requests) == (1, [])
            assert one.fingerprint in result["warnings"][1]
        assert len(attempt(api_fingerprint=[one.fingerprint, one.fingerprint, two.fingerprint])["warnings"]) == 1
        assert one.requests


@pytest.mark.parametrize(
    "hosts",
    [
        ["localhost", "[::1]:8007"],
        "localhost,[::1]:8007",
        " localhost ,\n https://[::1]:8007/, ",
        ["localhost", "", None, "LOCALHOST:8006, [::1]:8007"],
        "['localhost', '[::1]:8007']",
    ],
)
def test_every_way_to_write_several(hosts):
    connection = read_connection({"api_host": hosts}, login("admin"))
    assert list(map(str, connection.addresses)) == ["localhost:8006", "[::1]:8007"]


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"api_host": "localhost 127.0.0.1"}, "Join several by commas"),
        ({"api_host": ["localhost", "http://127.0.0.1"]}, "only HTTPS"),
        ({"api_host": [{"localhost": 8006}]}, "a list of texts"),
        ({"api_host": "localhost", "api_fingerprint": ["ab" * 32, "cd" * 32]}, "one fingerprint for each address"),
    ],
)
def test_a_bad_list_is_refused(sim, run, options, complaint):
    assert complaint in run.error("guest_info", **options)
    assert sim.requests == []
