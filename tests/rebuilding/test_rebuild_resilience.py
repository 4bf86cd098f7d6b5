"""A rebuild that is interrupted, fails, or is meddled with."""

import re

import pytest

from tests.support.disturbances import at_once, end_state, sent
from tests.support.guests import add_vm, edit
from tests.support.modules import changes
from tests.support.outcomes import converges, is_settled
from tests.support.rebuilds import (
    NEW_LABEL,
    OLD_LABEL,
    cloned_ct,
    cloned_vm,
    contents,
    leftovers,
    vm_from_another_nodes_disk,
)

both_types = pytest.mark.parametrize("origin", [cloned_vm, cloned_ct])


def is_write(request):
    return request.is_write


def disturb_each(sim, run, origin, disturb, which=lambda request: True, **more):
    """`disturb` runs the declaration with a fault at its nth request. One more run must then leave what one leaves."""
    run("guest", **origin(sim), **more)
    requests, expected = list(filter(which, sim.requests)), end_state(sim)
    finished = set()
    for nth, request in enumerate(requests, 1):
        sim.reset()
        declaration, where = {**origin(sim), **more}, f"at {nth}: {request}"
        data, sources = sim.volume(101, "mp0" if "type" in declaration else "scsi1"), sim.volumes(9000)
        disturb(nth, declaration)
        sim.heal()
        sim.settle()
        assert data in sim.volumes(101), where
        state = re.sub(r"9999\d\d", "spare", str(end_state(sim)))
        if state in finished:  # as an interruption at the request before has left it
            continue
        finished.add(state)
        run("guest", **declaration)
        assert (end_state(sim), data in sim.volumes(101), sim.volumes(9000)) == (expected, True, sources), where
        makings = [task for task in sim.tasks() if re.search("(clone|create):.*!admin", task.upid)]
        assert (sim.guest(101).starts, [task.exitstatus for task in makings].count("OK")) == (2, 1), where


def cutting(sim, run, clock, drop, **which):
    def interrupt(nth, declaration):
        def nothing_more(request):
            sim.intercept(times=None, drop="before", optional=True)

        sim.intercept(nth=nth, drop=drop, before=nothing_more, **which)
        with clock.hurried():
            assert run.attempt("guest", **declaration, wait_timeout=1)["failed"]

    return interrupt


@pytest.mark.parametrize(("origin", "discard"), [(cloned_vm, False), (cloned_ct, True)])
def test_one_more_run_finishes_a_rebuild_that_was_interrupted_at_any_request(sim, run, clock, origin, discard):
    """To the server, an interruption after one request is an interruption before the next."""
    disturb_each(sim, run, origin, cutting(sim, run, clock, "after"), rebuild_discard=discard)


def test_so_it_does_if_the_spare_has_to_come_from_another_node(sim, run, clock):
    disturb_each(
        sim,
        run,
        vm_from_another_nodes_disk,
        cutting(sim, run, clock, "after", where=is_write),
        is_write,
        rebuild_discard=True,
    )


@pytest.mark.parametrize(("origin", "fault"), [(cloned_vm, {"lands_after": 0.05}), (cloned_ct, {"drop": "after"})])
def test_a_run_carries_on_after_any_write_whose_outcome_is_unknown(sim, run, origin, fault):
    def lose(nth, declaration):
        sim.intercept(where=is_write, nth=nth, **fault)
        sim.intercept("DELETE", "*", before=lambda _: sim.settle())  # no client can keep out a clone that is later yet
        assert changes(run("guest", **declaration))["build"] == ("old", "new")
        assert (sim.guest(101).starts, leftovers(sim)) == (2, [])

    disturb_each(sim, run, origin, lose, is_write, rebuild_discard=True)


def interrupt_at(sim, run, clock, declaration, path):
    sim.intercept("POST", path, drop="after", before=lambda _: sim.intercept(times=None, drop="before"))
    with clock.hurried():
        run.error("guest", **declaration, wait_timeout=1)
    sim.heal()
    sim.settle()


@pytest.mark.parametrize("path", ["*/clone", "*/move_disk", "*/shutdown"])
def test_an_interrupted_rebuild_that_is_no_longer_declared_is_given_up(sim, run, clock, path):
    declaration = cloned_vm(sim)
    edit(sim, 9000, protection=1)
    before = end_state(sim)
    interrupt_at(sim, run, clock, declaration, path)
    assert changes(run("guest", vmid=101)) == ({"power": ("stopped", "running")} if path == "*/shutdown" else {})
    assert is_settled(run, "guest", vmid=101)
    result = converges(run, "guest", **{**declaration, "build": "old"})
    assert (changes(result)["rebuild.unfinished"], end_state(sim)) == (("to new", "given up"), before)


@pytest.mark.parametrize("path", ["*/move_disk", "*/start"])
def test_an_interrupted_rebuild_is_overtaken_by_a_newer_build(sim, run, clock, path):
    declaration = cloned_vm(sim)
    add_vm(sim, 9001, "newer", template=True)
    before = contents(sim)
    interrupt_at(sim, run, clock, declaration, path)
    converges(run, "guest", **{**declaration, "build": "newer", "clone": {"source": "newer"}})
    assert sim.volume(101, "scsi0").origin == sim.volume(9001, "scsi0").content
    assert (contents(sim)["unused0"], contents(sim)["scsi1"]) == (before["scsi0"], before["scsi1"])
    assert (sim.guest(101).running, leftovers(sim)) == (True, [])


def test_destroying_a_guest_takes_its_spare_along(sim, run, clock):
    interrupt_at(sim, run, clock, cloned_vm(sim), "*/clone")
    assert leftovers(sim) == ["steady-rebuild-101"]
    converges(run, "guest", vmid=101, state="absent")
    assert (list(sim.guests()), leftovers(sim)) == ([9000], [])


@pytest.mark.parametrize("task", ["qmclone", "resize", "qmmove"])
def test_a_failure_leaves_no_spare_and_the_guest_running(sim, run, task):
    declaration, before = cloned_vm(sim), contents(sim)
    sim.fail_task(task, "no space left on device")
    message = run.error("guest", **declaration)
    assert "no space left" in message
    assert "The rebuild is unfinished" in message
    assert (contents(sim), leftovers(sim), sim.guest(101).starts, sim.guest(101).running) == (before, [], 1, True)
    run("guest", **declaration)
    assert NEW_LABEL in sim.config(101)["description"]


@pytest.mark.parametrize("interruption", [False, True], ids=["in a race", "between two runs"])
def test_a_guest_that_has_taken_the_spares_id_is_left_alone(sim, run, clock, interruption):
    declaration = {**cloned_vm(sim), "vmid_range": "500-501"}
    taken = []

    def take(request):
        taken.append(add_vm(sim, int(request.params["newid"]), "other"))
        if interruption:
            sim.intercept(times=None, drop="before")

    sim.intercept("POST", "*/clone", before=take, drop="before" if interruption else None)
    if interruption:
        with clock.hurried():
            run.error("guest", **declaration, wait_timeout=1)
        sim.heal()
    run("guest", **declaration)
    assert [write for write in sim.writes if f"/{taken[0]}" in write.path] == []
    assert (NEW_LABEL in sim.config(101)["description"], leftovers(sim)) == (True, [])


def test_several_guests_are_rebuilt_at_once(sim, run):
    declaration, vmids = cloned_vm(sim), range(101, 105)
    for vmid in vmids[1:]:
        add_vm(sim, vmid, f"web{vmid}")
    spares = {"vmid_range": "500-503", "rebuild_unknown": True}
    at_once(*(lambda vmid=vmid: run("guest", **{**declaration, "vmid": vmid}, **spares) for vmid in vmids))
    assert {sim.volume(vmid, "scsi0").origin for vmid in vmids} == {sim.volume(9000, "scsi0").content}
    assert leftovers(sim) == []


def swap_the_system_disk(sim):
    edit(sim, 101, scsi0="local-lvm:500")


def start(sim):
    sim.call("root", "POST", f"{sim.path(101)}/status/start")


def protect(sim):
    edit(sim, 101, protection=1)


@pytest.mark.parametrize(
    ("meddle", "reason"),
    [(swap_the_system_disk, "(scsi0, 500G)"), (start, "restart the guest, which the plan did"), (protect, "protected")],
)
def test_no_harm_is_done_that_the_plan_did_not_show(sim, run, meddle, reason):
    declaration, meddled = {**cloned_vm(sim, running=False), "rebuild_discard": True}, {}

    def meanwhile(request):
        meddle(sim)
        meddled.update(contents(sim))

    sim.intercept("POST", "*/clone", before=meanwhile)
    assert reason in run.error("guest", **declaration)
    assert (meddled.items() <= contents(sim).items(), sent(sim, "POST", "*/shutdown")) == (True, [])
    assert (OLD_LABEL in sim.config(101)["description"], leftovers(sim)) == (True, [])


@both_types
def test_a_start_in_the_instant_before_the_swap_is_not_taken_for_a_rebuild(sim, run, origin):
    declaration, before = {**origin(sim), "rebuild_discard": True}, contents(sim)
    slot = "scsi0" if origin is cloned_vm else "rootfs"
    sim.intercept(path="*/101/config", where=lambda request: slot in request.params, before=lambda _: start(sim))
    run.error("guest", **declaration)
    assert (contents(sim)[slot], OLD_LABEL in sim.config(101)["description"]) == (before[slot], True)
    run("guest", **declaration)
    assert sim.volume(101, slot).origin == sim.volume(9000, slot).content
    assert (before[slot] in contents(sim).values(), sim.pending(101), leftovers(sim)) == (False, {}, [])


def test_a_rollback_by_hand_in_the_middle_of_a_rebuild_is_noticed(sim, run, clock):
    declaration = cloned_vm(sim)
    sim.call("root", "POST", f"{sim.path(101)}/snapshot", snapname="before")
    interrupt_at(sim, run, clock, declaration, "*/start")
    sim.call("root", "POST", f"{sim.path(101)}/snapshot/before/rollback")
    run("guest", **declaration)
    assert sim.volume(101, "scsi0").origin == sim.volume(9000, "scsi0").content
