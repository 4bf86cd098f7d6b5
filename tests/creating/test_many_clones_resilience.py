"""Many clones at once: ids, and the locks of storages and templates."""

from functools import partial

import pytest

from tests.support.disturbances import STORAGE_LOCK, at_once, begin, names, sent
from tests.support.guests import add_ct, add_vm

both_types = pytest.mark.parametrize("kind", ["vm", "ct"])


@pytest.fixture(autouse=True)
def templates(sim):
    add_vm(sim, 9000, "vm-tpl", template=True)
    add_ct(sim, 9001, "ct-tpl", template=True)


def taken_first(sim, add, **how):
    """Someone claims the id between the look and the clone."""
    sim.intercept("POST", "*/clone", before=lambda request: add(sim, int(request.params["newid"]), **how))


@pytest.mark.parametrize("who", ["admin", "pooled"])
def test_parallel_clones_each_get_their_own_guest_and_fill_a_range_exactly(sim, run, who):
    sim.call("root", "PUT", "/pools", poolid="team", vms="9000,9001")
    sim.set(volume_seconds=0.03, claim_seconds=0.01, time_scale=0.005)
    wanted = {f"g{number}": "vm" if number % 3 else "ct" for number in range(10)}
    options = {"full": True, "vmid_range": "500-509", "pool": "team", "who": who}
    results = at_once(*(partial(run, f"{k}_clone", name=n, source=f"{k}-tpl", **options) for n, k in wanted.items()))
    assert names(sim) == {result["guest"]["vmid"]: name for result, name in zip(results, wanted)}
    assert list(names(sim)) == list(range(500, 510))
    assert [len(sim.volumes(vmid)) for vmid in names(sim)] == [1] * 10
    assert {request.path.rpartition("/")[2] for request in sim.writes} == {"clone"}
    assert len(sim.writes) > 10


@both_types
@pytest.mark.parametrize("add", [add_vm, add_ct])
@pytest.mark.parametrize("node", ["pve1", "pve2"])
def test_the_winner_of_an_id_is_neither_adopted_nor_changed(sim, run, kind, add, node):
    taken_first(sim, add, name="winner", node=node)
    result = run("guest", type=kind, name="mine", clone={"source": f"{kind}-tpl"}, config={"cores": 3})
    mine = result["guest"]["vmid"]
    assert names(sim) == {100: "winner", mine: "mine"}
    assert (sim.config(mine)["cores"], sim.config(100).get("cores")) == (3, None)
    assert not [request for request in sim.writes if "/100" in request.path]


@both_types
def test_a_declared_vmid_that_another_guest_wins_is_an_error(sim, run, kind):
    taken_first(sim, add_vm, name="winner")
    message = run.error(f"{kind}_clone", vmid=120, name="mine", source=f"{kind}-tpl")
    assert "vmid 120 has just been taken by vm winner (120), which was left alone" in message
    assert (names(sim), len(sim.writes)) == ({120: "winner"}, 1)


@both_types
def test_simultaneous_runs_for_one_vmid_make_one_guest(sim, run, kind):
    sim.set(volume_seconds=0.03, claim_seconds=0.01)
    slot = {"scsi1": {}} if kind == "vm" else {"mp0": {"mp": "/data"}}
    disks = {name: {"size": "1G", "storage": "local-lvm", **options} for name, options in slot.items()}
    declaration = {"type": kind, "vmid": 120, "name": "one", "clone": {"source": f"{kind}-tpl"}, "disks": disks}
    at_once(*[partial(run, "guest", **declaration, state="started")] * 4)
    assert (names(sim), len(sim.volumes(120)), sim.guest(120).starts) == ({120: "one"}, 2, 1)


@both_types
@pytest.mark.parametrize(
    "fault", [{"drop": "after"}, {"drop": "before"}, {"lands_after": 0.1}, {"status": 502, "act": True}]
)
def test_a_clone_whose_outcome_is_unknown_is_made_once(sim, run, kind, fault):
    sim.set(claim_seconds=0.05, task_seconds=0.05)
    rule = sim.intercept("POST", "*/clone", **fault)
    result = run(f"{kind}_clone", name="mine", source=f"{kind}-tpl")
    sim.settle()
    assert (rule.hits, result["guest"]["vmid"], names(sim), len(sim.volumes(100))) == (1, 100, {100: "mine"}, 1)


def test_a_lost_reply_does_not_make_the_winner_of_the_id_ours(sim, run):
    sim.intercept("POST", "*/clone", drop="after", before=lambda _: add_vm(sim, 100, "winner"))
    mine = run("vm_clone", name="mine", source="vm-tpl")["guest"]["vmid"]
    assert names(sim) == {100: "winner", mine: "mine"}


@pytest.mark.parametrize("answer", [{"status": 595}, {"status": 500, "reason": STORAGE_LOCK}, {"drop": "before"}])
def test_trouble_in_following_a_clone_does_not_clone_again(sim, run, answer):
    sim.intercept("GET", "*/tasks/*/status", times=3, **answer)
    run("vm_clone", name="mine", source="vm-tpl")
    assert (names(sim), len(sim.writes)) == ({100: "mine"}, 1)


@pytest.mark.parametrize("error", [STORAGE_LOCK, "cfs-lock 'storage-shared' error: got lock request timeout"])
def test_a_clone_that_fails_on_a_storage_lock_is_sent_again(sim, run, error):
    sim.fail_task("qmclone", f"clone failed: {error}", times=3)
    run("vm_clone", name="mine", source="vm-tpl")
    assert (names(sim), len(sim.writes), len(sim.volumes(100))) == ({100: "mine"}, 4, 1)


def test_the_id_of_a_failed_clone_is_not_cleaned_up(sim, run):
    sim.fail_task("qmclone", "clone failed: no space left on device")
    sim.intercept("GET", "*/log", before=lambda _: add_vm(sim, 100, "successor"))
    assert "no space left" in run.error("vm_clone", name="mine", source="vm-tpl")
    assert (names(sim), len(sim.writes), len(sim.volumes(100))) == ({100: "successor"}, 1, 1)


def test_a_clone_that_lost_its_id_to_another_guest_afterwards_is_not_reported_as_made(sim, run):
    def replace_it(_):
        sim.call("root", "DELETE", sim.path(100))
        add_vm(sim, 100, "successor")

    sim.intercept("GET", "*/tasks/*/status", before=replace_it)
    result = run.attempt("guest", name="mine", clone={"source": "vm-tpl"}, config={"cores": 3})
    assert "vmid 100 is now vm successor (100)" in result["msg"]
    assert "cores" not in sim.config(100)


def test_a_container_template_that_is_being_cloned_is_waited_for(sim, run):
    sim.slow_task("vzclone", 0.2)
    begin(sim, "POST", "/nodes/pve1/lxc/9001/clone", newid=300, hostname="first")
    run("ct_clone", vmid=301, name="second", source="ct-tpl")
    assert names(sim) == {300: "first", 301: "second"}
    assert "lock" not in {*sim.config(301), *sim.config(9001)}


@pytest.mark.parametrize("check", [True, False])
def test_a_full_range_is_refused(sim, run, check):
    add_vm(sim, 500, "a")
    add_ct(sim, 501, "b", node="pve2")
    message = run.error("vm_clone", name="mine", source="vm-tpl", vmid_range="500-501", check=check)
    assert "every id from 500 to 501 is in use" in message
    assert sim.writes == []


def test_an_id_that_was_freed_since_the_listing_is_found(sim, run):
    add_vm(sim, 500, "a")
    add_vm(sim, 501, "b")

    def swap(_):
        sim.call("root", "DELETE", sim.path(500))
        add_vm(sim, 502, "c")

    sim.intercept("GET", "/cluster/nextid", where=lambda request: request.params.get("vmid") == "502", before=swap)
    run("vm_clone", name="mine", source="vm-tpl", vmid_range="500-502")
    assert names(sim)[500] == "mine"


def test_a_lost_race_stays_within_the_datacenters_range(sim, run):
    sim.call("root", "PUT", "/cluster/options", **{"next-id": "lower=700,upper=702"})
    taken_first(sim, add_vm, name="winner")
    run("vm_clone", name="mine", source="vm-tpl")
    assert names(sim) == {700: "winner", 701: "mine"}
    assert len(sent(sim, "POST", "*/clone")) == 2
