"""A run does no harm that its plan did not show, whenever someone else edits the guest."""

from collections import Counter

import pytest
from hypothesis import example, given, seed, settings

from ansible_collections.steady.proxmox.plugins.module_utils._engine.comparing import ReviewedPlan
from tests.properties.meddling import Meddling, Truth, meddle, meddlings, stage
from tests.properties.test_promises import EXAMPLES, SEEDED

LATE_DISK = Meddling("vm", False, (), {"disks": {"scsi0": {"size": 9}, "scsi1": "absent"}}, "attach", "scsi1")
OTHER_DISK = Meddling(
    "vm", False, ("scsi1",), {"disks": {"scsi1": "absent"}, "config": {"cores": 2}}, "replace", "scsi1"
)
LATE_REMOVAL = Meddling("vm", True, ("sata0",), {"state": "stopped"}, "remove", "sata0")
LATE_MOUNT_REMOVAL = Meddling("ct", True, ("mp0",), {"state": "stopped"}, "remove", "mp0")
LATE_SNAPSHOT = Meddling("vm", True, (), {"state": "absent"}, "snapshot", "scsi1")
OTHER_GUEST = Meddling("ct", False, (), {"state": "absent"}, "remake", "mp0")
LATE_RESTART = Meddling("vm", True, (), {"config": {"onboot": True}, "restart": "if_pending"}, "make pending", "scsi1")
KNOWN = (LATE_DISK, OTHER_DISK, LATE_REMOVAL, LATE_MOUNT_REMOVAL, LATE_SNAPSHOT, OTHER_GUEST, LATE_RESTART)


def judge(run, case, outcomes):
    sim, declaration = run.sim, stage(run.sim, case)
    plan = run.attempt("guest_plan", **declaration)
    if plan.get("failed"):
        return
    sim.clear_requests()
    run("guest", **declaration, guest=plan["guest"])
    for nth in range(1, len(sim.requests) + 1):
        stage(sim, case)  # the same guest again, as the simulator is seeded
        start, around = Truth(sim), []

        def someone_else(request, around=around):
            around.extend([request, Truth(sim)])
            meddle(sim, case)
            around.append(Truth(sim))

        sim.intercept(nth=nth, before=someone_else)
        result = run.attempt("guest", **declaration, guest=plan["guest"])
        request, before, after = around
        unshown = (start.harm_until(before) | after.harm_until(Truth(sim))) - start.harm_in(plan["changes"])
        # Proxmox takes no digest with a shutdown or a destroy, so nothing can keep out an edit just before one.
        if request.is_write and "digest" not in request.params:
            told = "very moment" in str(result.get("warnings")) or result.get("failed")
            assert told or not unshown or declaration.get("state") == "absent", (request, unshown)
        else:
            assert not unshown, (nth, request, result.get("msg"))
        took_effect = [write for write in sim.writes if write.status == 200]
        assert took_effect or not result["changed"]
        outcomes["stopped" if "did not show" in result.get("msg", "") else "other"] += 1


def test_generated_edits(run, clock):
    outcomes = Counter()

    @seed(1)
    @settings(SEEDED, max_examples=EXAMPLES // 12)
    @given(meddlings())
    def holds(case):
        judge(run, case, outcomes)

    for case in KNOWN:
        holds = example(case)(holds)
    with clock.hurried():  # an edit may undo the power that the run waits for
        holds()
    assert outcomes["stopped"] > 15 < outcomes["other"]


@pytest.mark.parametrize("case", KNOWN, ids=lambda case: f"{case.kind} {case.edit}")
def test_a_run_that_is_not_held_to_its_plan_is_caught(run, monkeypatch, case):
    excess = ReviewedPlan.excess
    monkeypatch.setattr(ReviewedPlan, "excess", lambda reviewed, fresh: excess(fresh, fresh))
    with pytest.raises(AssertionError, match=r"destroyed|detached|stopped"):
        judge(run, case, Counter())
