"""Addresses from a range, when two runs meet and when one is interrupted."""

import itertools
import os

import pytest

from tests.support.guests import add_vm
from tests.support.interleaving import interleaved
from tests.support.ranges import address_of, web
from tests.support.saved_plans import Playbooks

TWO, ONE = "192.0.2.100-192.0.2.101/24", "192.0.2.100-192.0.2.100/24"
STRIDE = int(os.environ.get("INTERRUPTION_STRIDE", "9"))


@pytest.fixture(autouse=True)
def hurried(clock):
    with clock.hurried():
        yield


def prepare(sim, *existing, **template):
    sim.reset()
    add_vm(sim, 900, "base", template=True, ide2="local-lvm:cloudinit", **template)
    for number in existing:
        add_vm(sim, 100 + number, f"web{number}", ide2="local-lvm:cloudinit")
    sim.clear_requests()


def race(sim, order, ip):
    works = [lambda run, number=number: run.attempt("guest", **web(number, ip)) for number in (1, 2)]
    return interleaved(sim, order, *works)


def started_with(sim):
    return sorted(each["ipconfig0"] for vmid in (101, 102) if (each := sim.guest(vmid).started_with))


def first_write_of_a_run(sim):
    """Return how many requests a run for an existing guest sends before its claim. Then start over."""
    race(sim, [], TWO)
    count = sim.requests.index(sim.writes[0])
    prepare(sim, 1, 2)
    return count


def requests_of_a_run(run, sim, *existing):
    prepare(sim, *existing)
    run("guest", **web(1))
    return len(sim.requests)


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("existing", [(), (1, 2)], ids=["clones", "existing"])
def test_two_runs_start_their_guests_with_two_addresses(run, sim, first, existing):
    """One run is ahead by each number of requests. The other then runs to its end, or they take turns."""
    leads = range(first * STRIDE // 2, requests_of_a_run(run, sim, *existing), STRIDE)
    for lead, then in itertools.product(leads, ([1 - first], [0, 1])):
        prepare(sim, *existing)
        results = race(sim, [first] * lead + then * 200, TWO)
        assert [each.get("msg") for each in results] == [None, None], (lead, then)
        assert started_with(sim) == ["ip=192.0.2.100/24", "ip=192.0.2.101/24"], (lead, then)


def test_of_two_claims_to_the_last_address_the_lower_vmid_wins(sim):
    prepare(sim, 1, 2)
    winner, loser = race(sim, [0, 1] * 200, ONE)
    assert winner["assigned_addresses"] == ["192.0.2.100"]
    assert "is full" in loser["msg"]
    assert started_with(sim) == ["ip=192.0.2.100/24"]


def test_the_lower_vmid_yields_to_a_claim_that_has_not_seen_it(sim):
    """The higher one has read the others and is about to hold the address, when the lower one claims it."""
    prepare(sim, 1, 2)
    race(sim, [1] * 200, TWO)
    held = next(
        index for index, each in enumerate(sim.requests) if "held address" in each.params.get("description", "")
    )
    for head_start in (held, held + 1):
        prepare(sim, 1, 2)
        race(sim, [0] * first_write_of_a_run(sim) + [1] * head_start + [0] * 12 + [1] * 200, TWO)
        assert [address_of(sim, vmid) for vmid in (101, 102)] == ["192.0.2.101", "192.0.2.100"]


def test_a_run_that_yields_says_so(sim):
    prepare(sim, 1, 2)
    loser = race(sim, [0, 1] * 200, TWO)[1]
    assert "192.0.2.101/24" in loser["warnings"][0]


def test_a_rerun_gives_the_address_of_the_saved_plan(run, sim, tmp_path):
    playbooks, hosts = Playbooks(run, tmp_path / "plan.json"), {"web1": web(1)}
    for nth in itertools.count(1):
        prepare(sim, ipconfig0="ip=192.0.2.100/24")
        playbooks.plan(hosts)
        interruption = sim.intercept(
            where=lambda request: request.method != "GET", nth=nth, drop="after", optional=True
        )
        sim.intercept(
            where=lambda request, interruption=interruption: bool(interruption.hits),
            times=None,
            drop="before",
            optional=True,
        )
        playbooks.apply(hosts)
        sim.heal()
        assert playbooks.apply(hosts) == {}, nth
        assert sim.guest(101).started_with["ipconfig0"] == "ip=192.0.2.101/24", nth
        assert "address" not in sim.config(101).get("description", ""), nth
        if not interruption.hits:
            break
    assert nth > 5


def test_the_claim_of_an_interrupted_run_is_respected_and_finished(run, sim):
    prepare(sim, 1, 2)
    sim.intercept("POST", "*/101/config", nth=2, times=None, status=403, reason="Permission check failed")
    run.error("guest", **web(1))
    sim.heal()
    assert "claimed address 192.0.2.100" in sim.config(101)["description"]
    run("guest", **web(2))
    run("guest", **web(1))
    assert [address_of(sim, vmid) for vmid in (101, 102)] == ["192.0.2.100", "192.0.2.101"]
