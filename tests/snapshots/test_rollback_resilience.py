"""A rollback is interrupted at each of its writes, and the next run finishes it."""

from contextlib import ExitStack

import pytest

from tests.support.guests import add_ct, add_vm, edit

ROLLBACK = {"vmid": 101, "snapshot": "golden", "force_stop": True}


def furnish(sim, add, under_ha, **snapshot):
    sim.reset()
    sim.set(ha_seconds=0.01)
    add(sim, 101, running=True, onboot=0)
    sim.call("root", "POST", f"{sim.path(101)}/snapshot", snapname="golden", **snapshot)
    sim.settle()
    edit(sim, 101, onboot=1)
    if under_ha:
        sim.set_ha(101, "started")
    sim.settle()
    sim.clear_requests()


def outcome(sim):
    sim.settle()
    config = sim.config(101)
    kept = {key: config.get(key) for key in ("onboot", "description", "lock")}
    return {**kept, "running": sim.guest(101).running, "ha": (sim.ha(101) or {}).get("state")}


@pytest.mark.parametrize("under_ha", [False, True])
@pytest.mark.parametrize(("add", "snapshot"), [(add_vm, {}), (add_vm, {"vmstate": 1}), (add_ct, {})])
def test_one_more_run_finishes_an_interrupted_rollback(sim, run, clock, add, snapshot, under_ha):
    furnish(sim, add, under_ha, **snapshot)
    run("guest_rollback", **ROLLBACK)
    writes, expected = sim.writes, outcome(sim)
    assert expected["onboot"] == 0
    for nth, write in enumerate(writes, 1):
        furnish(sim, add, under_ha, **snapshot)
        with ExitStack() as stack:

            def lose_connection(_request):
                sim.intercept(times=None, drop="before")
                stack.enter_context(clock.hurried())  # no sooner, or a wait for HA could run out before this write

            interruption = sim.intercept(
                where=lambda each: each.is_write, nth=nth, before=lose_connection, drop="after"
            )
            assert run.attempt("guest_rollback", **ROLLBACK, wait_timeout=20)["failed"]
        assert interruption.hits == 1
        sim.heal()
        sim.settle()
        run("guest_rollback", **ROLLBACK)
        assert outcome(sim) == expected, f"interrupted after {write}"
