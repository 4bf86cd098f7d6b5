"""Runs that make one name at once, without a vmid, end with one guest."""

import threading
from functools import partial

import pytest

from tests.support.disturbances import at_once, names, sent
from tests.support.guests import add_ct, add_vm, edit
from tests.support.modules import changes

both_types = pytest.mark.parametrize("kind", ["vm", "ct"])


@pytest.fixture(autouse=True)
def templates(sim):
    add_vm(sim, 9000, "vm-tpl", template=True, protection=1)
    add_ct(sim, 9001, "ct-tpl", template=True, protection=1)


def declared(kind="vm", **more):
    return {"type": kind, "name": "one", "clone": {"source": f"{kind}-tpl"}, "config": {"cores": 3}, **more}


def made_meanwhile(sim, vmid, add=add_vm, **how):
    sim.intercept("POST", "*/clone", before=lambda _: add(sim, vmid, "one", **how))


@both_types
@pytest.mark.parametrize(("theirs", "node"), [(100, "pve1"), (500, "pve1"), (500, "pve2")])
def test_the_later_run_removes_its_own_clone_and_goes_on_with_the_other(sim, run, clock, kind, theirs, node):
    made_meanwhile(sim, theirs, add_vm if kind == "vm" else add_ct, node=node)
    with clock.hurried():
        result = run("guest", **declared(kind, state="started"))
    (removal,) = sent(sim, "DELETE", "*")
    own = int(removal.path.rpartition("/")[2])
    assert (names(sim), result["guest"]["vmid"], sim.volumes(own)) == ({theirs: "one"}, theirs, [])
    assert (sim.config(theirs)["cores"], sim.guest(theirs).starts) == (3, 1)
    assert changes(result)["duplicate"] == (f"{kind} one ({own}) on pve1", "(destroyed)")


@pytest.mark.parametrize(
    ("bounds", "says"), [({"vmid_range": "200-299"}, "outside vmid_range"), ({"pool": "team"}, "in the pool other")]
)
def test_a_namesake_that_may_be_a_strangers_is_not_gone_on_with(sim, run, clock, bounds, says):
    made_meanwhile(sim, 555, pool="other")
    with clock.hurried():
        message = run.error("guest", **declared(state="started", **bounds))
    assert says in message
    assert "set vmid: 555" in message
    assert names(sim) == {555: "one"}
    assert [write for write in sim.writes if "/555" in write.path] == []


def test_the_survivor_suffers_no_harm_that_was_planned_for_a_fresh_clone(sim, run):
    add_vm(sim, 9002, "two-disks", template=True, scsi1="local-lvm:1")
    made_meanwhile(sim, 100, scsi1="local-lvm:1")
    message = run.error("guest", **declared(clone={"source": "two-disks"}, disks={"scsi1": "absent"}))
    assert "which the plan did not show" in message
    assert "which it had just created" in message
    assert (names(sim), len(sim.volumes(100))) == ({100: "one"}, 2)


@pytest.mark.parametrize("use", ["start", "edit"])
def test_a_clone_that_someone_has_begun_to_use_is_not_removed(sim, run, use):
    def begin(_):
        if use == "edit":
            edit(sim, 300, memory=1024)
        else:
            sim.call("root", "POST", f"{sim.path(300)}/status/start")

    made_meanwhile(sim, 100)
    sim.intercept("GET", "*/300/status/current", before=begin)
    result = run("vm_clone", name="one", source="vm-tpl", vmid_range="300-399")
    assert (names(sim), sim.config(300)["protection"]) == ({100: "one", 300: "one"}, 1)
    assert "destroy or rename one" in result["warnings"][0]


@pytest.mark.parametrize("request_", [("PUT", "*/301/config"), ("DELETE", "*/301")])
@pytest.mark.parametrize("drop", ["before", "after"])
def test_a_lost_reply_does_not_stop_the_removal(sim, run, request_, drop):
    made_meanwhile(sim, 300)
    sim.intercept(*request_, drop=drop)
    assert "duplicate" in changes(run("guest", **declared(vmid_range="300-301")))
    assert names(sim) == {300: "one"}


def test_a_namesake_of_the_other_type_is_left_alone(sim, run):
    made_meanwhile(sim, 100, add_ct)
    assert "is a container" in run.error("guest", **declared())
    assert (names(sim), "cores" in sim.config(100)) == ({100: "one"}, False)


def test_the_last_to_give_the_name_up_takes_it_back(sim, run):
    made_meanwhile(sim, 100)
    sim.intercept("PUT", "*/300/config", before=lambda _: edit(sim, 100, name="duplicate-100"))
    result = run("guest", **declared(vmid_range="300-399"))
    assert (result["guest"]["vmid"], names(sim)[300], sim.config(300)["protection"]) == (300, "one", 1)
    assert not sent(sim, "DELETE", "*")


@both_types
@pytest.mark.parametrize("spans", [(None, None), ("200-299", "300-399")])
def test_two_runs_at_once_end_with_one_guest(sim, run, kind, spans):
    sim.set(volume_seconds=0.02, claim_seconds=0.01)
    both_have_looked = threading.Barrier(2, timeout=20)
    sim.intercept("POST", "*/clone", times=2, before=lambda _: both_have_looked.wait())
    runs = [partial(run.attempt, "guest", **declared(kind, state="started", vmid_range=span)) for span in spans]
    results = at_once(*runs)
    (vmid,) = names(sim)
    refused = ["outside vmid_range" in result["msg"] for result in results if result.get("failed")]
    assert refused == ([True] if any(spans) else [])
    assert {result["guest"]["vmid"] for result in results if not result.get("failed")} == {vmid}
    assert (names(sim)[vmid], sim.config(vmid)["cores"], sim.guest(vmid).starts) == ("one", 3, 1)
    assert {volume.owner for volume in sim.volumes()} == {vmid, 9000, 9001}


def test_the_look_costs_two_requests_and_none_with_a_vmid(sim, run):
    for options, looks in (({"name": "one"}, 2), ({"name": "two", "vmid": 120}, 0)):
        sim.clear_requests()
        run("vm_clone", source="vm-tpl", **options)
        after = sim.requests[sim.requests.index(sim.writes[0]) + 1 :]
        assert len([each for each in after if each.path.endswith(("/resources", "/qemu", "/lxc"))]) == looks
