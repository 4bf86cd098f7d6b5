"""A run is interrupted, or loses a reply, at every one of its requests."""

import math
import os
from itertools import count

import pytest

from tests.support.disturbances import end_state, sent
from tests.support.guests import add_vm, edit
from tests.support.scenarios import MAIN, SCENARIOS

main_scenarios = pytest.mark.parametrize("scenario", MAIN)
every_scenario = pytest.mark.parametrize("scenario", SCENARIOS)

# A test that pairs each write with each request tries one pair in so many.
STRIDE = int(os.environ.get("INTERRUPTION_STRIDE", "3"))


def undisturbed(sim, run, scenario):
    """The requests of a run, and the state that it leaves."""
    assert run("guest", **scenario(sim))["changed"]
    state = end_state(sim)
    assert "steady.proxmox" not in str(state)
    assert all(not guest["pending"] and "lock" not in guest["config"] for guest in state["guests"].values())
    return sim.requests, state


def is_write(request):
    return request.is_write


@main_scenarios
@pytest.mark.parametrize("drop", ["before", "after"])
def test_one_more_run_finishes_a_run_that_was_interrupted_anywhere(sim, run, clock, scenario, drop):
    requests, expected = undisturbed(sim, run, scenario)
    for nth, request in enumerate(requests, 1):
        if drop == "after" and not request.is_write:  # the same, to the server and the client
            continue
        sim.reset()
        declaration = scenario(sim)
        interruption = sim.interrupt(nth, drop)
        with clock.hurried():
            assert run.attempt("guest", **declaration, wait_timeout=1)["failed"]
        assert interruption.hits == 1
        sim.heal()
        run("guest", **declaration)
        assert end_state(sim) == expected, f"interrupted {drop} request {nth}: {request}"


def interrupt_with_a_task_at_work(sim, run, clock, scenario, nth_write):
    sim.reset()
    declaration = scenario(sim)

    def last_request(request):
        sim.set(task_seconds=math.inf)
        sim.intercept(times=None, drop="before")

    interruption = sim.intercept(where=is_write, nth=nth_write, before=last_request, drop="after")
    with clock.hurried():
        assert run.attempt("guest", **declaration, wait_timeout=1)["failed"]
    assert interruption.hits == 1
    sim.heal()
    sim.set(task_seconds=0, time_scale=0.005)
    return declaration


@every_scenario
def test_the_last_write_of_an_interrupted_run_may_end_before_any_request_of_the_next(sim, run, clock, scenario):
    requests, expected = undisturbed(sim, run, scenario)
    for nth_write, write in enumerate(filter(is_write, requests), 1):
        for nth in count(1 + nth_write % STRIDE, STRIDE):
            declaration = interrupt_with_a_task_at_work(sim, run, clock, scenario, nth_write)
            if all(task.exitstatus for task in sim.tasks()):
                break
            clock.pauses.clear()
            pauses_before = []

            def finish(request, pauses_before=pauses_before):
                pauses_before.extend(clock.pauses)
                sim.finish_tasks()

            ending = sim.intercept(nth=nth, before=finish, optional=nth > STRIDE)
            failure = run.attempt("guest", **declaration).get("msg")
            sim.finish_tasks()
            assert (failure, end_state(sim)) == (None, expected), f"{write} ended before request {nth}"
            if len(pauses_before) > 1 or not ending.hits:  # from here on it only waits
                break


@main_scenarios
def test_a_run_carries_on_after_any_lost_reply(sim, run, scenario):
    requests, expected = undisturbed(sim, run, scenario)
    for nth, request in enumerate(requests, 1):
        sim.reset()
        declaration = scenario(sim)
        loss = sim.intercept(nth=nth, drop="after")
        assert run("guest", **declaration)["changed"]
        assert (loss.hits, end_state(sim)) == (1, expected), f"lost the reply to request {nth}: {request}"


@every_scenario
@pytest.mark.parametrize("fault", [{"drop": "before"}, {"lands_after": 0.05}], ids=["never arrives", "lands late"])
def test_a_run_carries_on_after_any_write_whose_outcome_is_unknown(sim, run, scenario, fault):
    requests, expected = undisturbed(sim, run, scenario)
    for nth, request in enumerate(filter(is_write, requests), 1):
        sim.reset()
        declaration = scenario(sim)
        loss = sim.intercept(where=is_write, nth=nth, **fault)
        assert run("guest", **declaration)["changed"]
        assert (loss.hits, end_state(sim)) == (1, expected), f"write {nth}: {request}"


def test_a_lost_reply_does_not_lose_the_boot_order(sim, run):
    add_vm(sim, boot="order=scsi0")
    sim.intercept("POST", "*/config", drop="after")
    run("vm_disks", vmid=101, disks={"ide2": {"iso": "local:iso/install.iso"}})
    assert (sim.config(101)["boot"], sim.pending(101)) == ("order=scsi0", {})
    assert "install.iso" in sim.config(101)["ide2"]


def test_a_declared_boot_order_is_put_right_after_an_interruption_that_follows_a_new_cdrom(sim, run, clock):
    add_vm(sim, boot="order=scsi0")
    declaration = {"vmid": 101, "disks": {"ide2": {"iso": "local:iso/install.iso"}}, "config": {"boot": ["scsi0"]}}
    sim.intercept("POST", "*/config", nth=2, times=None, drop="before")
    with clock.hurried():
        assert run.attempt("guest", **declaration)["failed"]
    assert sim.config(101)["boot"] == "order=scsi0;ide2"
    sim.heal()
    run("guest", **declaration)
    assert sim.config(101)["boot"] == "order=scsi0"


@pytest.mark.parametrize("call", ["shutdown", "start"])
def test_a_lost_reply_does_not_leave_a_restart_half_done(sim, run, call):
    add_vm(sim, running=True)
    edit(sim, 101, cores=2)
    sim.intercept("POST", f"*/status/{call}", drop="after")
    run("guest_state", vmid=101, restart="if_pending")
    guest = sim.guest(101)
    assert (guest.running, guest.starts, sim.pending(101)) == (True, 2, {})
    assert len(sent(sim, "POST", f"*/status/{call}")) == 1
