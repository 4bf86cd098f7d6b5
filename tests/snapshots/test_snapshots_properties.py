"""Snapshots, rolling back and the safeguard, for generated guests. PROPERTY_EXAMPLES sets how many."""

from contextlib import closing

from hypothesis import Phase, given, seed, settings
from hypothesis import strategies as st

from ansible_collections.steady.proxmox.plugins.module_utils._guest.handle import read_handle
from tests.properties.scenarios import Scenario, scenarios
from tests.properties.test_promises import EXAMPLES, SEEDED
from tests.properties.trial import VMID, State, Trial
from tests.pvesim import ApiError, Simulator
from tests.support.guests import add_ct, add_vm
from tests.support.modules import Modules

NAMES = st.sampled_from(["golden", "Golden", "old", "v1_2-3"])
TEXTS = st.sampled_from(["Fresh", "two\nlines\n", "50% & more: {a, b}", "größer"])
SPECS = st.one_of(st.sampled_from([True, "absent", None, {}]), st.fixed_dictionaries({"description": TEXTS}))
EXISTING = scenarios().filter(lambda scenario: scenario.cloned is None)


def generated(*strategies):
    return lambda test: seed(1)(
        settings(SEEDED, max_examples=EXAMPLES // 20, phases=[Phase.generate])(given(*strategies)(test))
    )


@generated(st.sampled_from(["8.4", "9.2"]), st.booleans(), st.dictionaries(NAMES, TEXTS), st.dictionaries(NAMES, SPECS))
def test_what_is_named_holds_and_no_snapshot_is_retaken(release, is_vm, found, declared):
    sim = Simulator(release=release, task_seconds=0)
    run, slot = Modules(sim), "scsi0" if is_vm else "rootfs"
    (add_vm if is_vm else add_ct)(sim, VMID)
    for name, text in found.items():
        sim.call("root", "POST", f"{sim.path(VMID)}/snapshot", snapname=name, description=text)
    then, now = sim.volume(VMID, slot).content, sim.write_volume(VMID, slot)
    expected = {name: (text.rstrip(), then) for name, text in found.items() if declared.get(name) != "absent"}
    for name, spec in declared.items():
        if spec not in (None, "absent"):
            text, content = expected.get(name, ("", now))
            expected[name] = (text if spec is True else spec.get("description", text).rstrip(), content)

    plan = run("guest_snapshots", vmid=VMID, snapshots=declared, check=True, who="auditor")
    assert sim.writes == []
    result = run("guest_snapshots", vmid=VMID, snapshots=declared)
    assert (result["diff"], result["changed"]) == (plan["diff"], bool(sim.writes))
    held = sim.volume(VMID, slot).snapshots
    saved = sim.snapshots(VMID).items()
    assert {name: (each.get("description", "").rstrip(), held[name][0]) for name, each in saved} == expected
    sim.clear_requests()
    for again in (dict(reversed(declared.items())), run("guest_info", vmid=VMID)["guests"][0]["snapshots"]):
        run("guest_snapshots", vmid=VMID, snapshots=again)
    assert sim.writes == []


def settings_of(values):
    """A blank boot order is lost with the next write."""
    given = {key: text for key, text in values.items() if str(text).strip()}
    return {key: text for key, text in given.items() if not key.startswith(("unused", "vmgenid", "parent"))}


class AfterSnapshot(Trial):
    """The declaration is applied to a guest that has a snapshot, if it can have one."""

    def play(self, declaration, check=False):
        if not self.sim.snapshots(VMID):
            try:
                self.sim.call("root", "POST", f"{self.sim.path(VMID)}/snapshot", snapname="base")
            except ApiError as error:
                assert "feature is not available" in str(error)
        return super().play(declaration, check)


def test_a_rollback_does_what_its_plan_showed():
    done = []

    @generated(EXISTING)
    def holds(scenario):
        with closing(AfterSnapshot(scenario)) as trial:
            sim, back = trial.sim, {"vmid": VMID, "snapshot": "base", "force_stop": True}
            plan = trial.run.attempt("guest_rollback", True, "auditor", **back)
            result = trial.run.attempt("guest_rollback", **back)
            assert (plan.get("msg"), plan.get("diff")) == (result.get("msg"), result.get("diff"))
            if result.get("failed"):
                return
            done.append(scenario)
            after, predicted = State(sim, VMID), read_handle(plan["guest"]).predicted.config
            description = {"description": trial.after.values.get("description")}
            assert {"description": None, **settings_of(after.values)} == {
                **settings_of(trial.before.in_force),
                **description,
            }
            assert all("cloudinit" in volume for volume in trial.after.volumes.keys() - after.volumes)
            unknown = dict.fromkeys({"cipassword", "env"})
            assert {**settings_of(predicted), **unknown} == {**settings_of(after.values), **unknown}
            unused = [sum(key.startswith("unused") for key in each) for each in (predicted, after.values)]
            assert unused[0] == unused[1]

    holds()
    assert len(done) > EXAMPLES // 200


class Failing(Trial):
    """The declaration is applied under the safeguard, and one of its writes is refused."""

    def __init__(self, scenario, nth):
        self.nth = nth
        super().__init__(scenario)

    def play(self, declaration, check=False):
        if not check:
            self.fault = self.sim.intercept(
                where=lambda request: request.is_write and request.method != "DELETE",
                nth=self.nth,
                status=500,
                reason="planted fault",
                optional=True,
            )
        return super().play({**declaration, "safeguard": "rollback"}, check)


def test_the_safeguard_puts_back_or_tells():
    failed = []

    @generated(EXISTING, st.integers(2, 3))
    def holds(scenario, nth):
        with closing(Failing(scenario, nth)) as trial:
            before, after, message = trial.before, trial.after, trial.real.get("msg", "")
            assert trial.sim.snapshots(VMID) == {}, message
            if not trial.fault.hits:
                assert (trial.check.get("msg", ""), trial.check.get("diff")) == (message, trial.real.get("diff"))
                return
            failed.append(scenario)
            assert (settings_of(after.in_force), after.running) == (settings_of(before.in_force), before.running)
            assert before.volumes.items() <= after.volumes.items()
            lost = [key for key in before.pending if key not in after.pending]
            assert [each for each in (*lost, *after.volumes.keys() - before.volumes) if each not in message] == []

    holds()
    assert len(failed) > EXAMPLES // 500


def test_a_rollback_leaves_no_note_about_the_boot_order():
    declaration = {"config": {"cores": 4}, "disks": {"scsi1": {"iso": "none"}}}
    edits = [{"boot": "order=net0"}]
    scenario = Scenario("9.2", "vm", {"net0": "virtio"}, None, False, edits, False, False, declaration, declaration)
    with closing(Failing(scenario, 3)) as trial:
        assert trial.fault.hits == 1
        assert settings_of(trial.after.in_force) == settings_of(trial.before.in_force)
