"""A restore is interrupted, or loses a reply, at every one of its requests."""

import math

import pytest

from tests.restoring.test_restore import lose
from tests.support.disturbances import end_state, names
from tests.support.guests import add_ct, add_vm

each_guest = pytest.mark.parametrize("which", [{"type": "vm", "vmid": 101}, {"type": "ct"}], ids=str)


def begin(sim, which):
    sim.reset()
    {"vm": add_vm, "ct": add_ct}[which["type"]](sim, 101, "web")
    volume = sim.add_backup(101, ctime=1_800_000_000)
    lose(sim, 101)
    sim.clear_requests()
    return {**which, "name": "web", "restore": {"backup": volume}, "config": {"onboot": True}}


@each_guest
@pytest.mark.parametrize("fault", ["before", "after", "lost reply"])
def test_the_guest_is_restored_once_wherever_a_run_is_hit(sim, run, clock, which, fault):
    run("guest", **begin(sim, which))
    requests, expected = sim.requests, end_state(sim)
    for nth, request in enumerate(requests, 1):
        declaration = begin(sim, which)
        if fault == "lost reply":
            hit = sim.intercept(nth=nth, drop="after")
        else:
            hit = sim.interrupt(nth, fault)
            with clock.hurried():
                assert run.attempt("guest", **declaration, wait_timeout=1)["failed"]
            sim.heal()
        run("guest", **declaration)
        assert (hit.hits, end_state(sim)) == (1, expected), request


@each_guest
def test_the_next_run_waits_for_a_restore_that_is_still_at_work(sim, run, clock, which):
    declaration = begin(sim, which)
    sim.set(task_seconds=math.inf)
    for _ in range(2):
        with clock.hurried():
            assert run.attempt("guest", **declaration, wait_timeout=1)["failed"]
    sim.set(task_seconds=0)
    sim.finish_tasks()
    run("guest", **declaration)
    assert list(names(sim).values()) == ["web"]
