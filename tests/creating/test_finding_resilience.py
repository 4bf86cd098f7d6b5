"""Which guest is meant, whatever the cluster's listing says."""

import math

import pytest

from tests.support.disturbances import begin, names, sent
from tests.support.guests import add_ct, add_vm, edit


@pytest.fixture(autouse=True)
def stale_listing(sim):
    sim.set(listing_seconds=math.inf)
    add_vm(sim, 9000, "tpl", template=True)
    sim.refresh_listing()


@pytest.fixture
def pooled(sim, run):
    sim.call("root", "PUT", "/pools", poolid="team", vms="9000")
    run.who = "pooled"
    return run


def listed_name(sim, vmid):
    return next(row for row in sim.call("root", "GET", "/cluster/resources", type="vm") if row["vmid"] == vmid).get(
        "name"
    )


def test_a_clone_is_found_by_name_while_it_is_listed_without_one(sim, run):
    run("vm_clone", name="web", source="tpl")
    assert listed_name(sim, 100) is None
    assert not run("vm_clone", name="web", source="tpl")["changed"]
    run("vm_config", name="web", config={"cores": 2})
    assert (names(sim), sim.config(100)["cores"]) == ({100: "web"}, 2)


def test_a_renamed_guest_goes_by_its_new_name_at_once(sim, run):
    add_vm(sim, 101, "old")
    sim.refresh_listing()
    edit(sim, 101, name="new")
    assert listed_name(sim, 101) == "old"
    assert not run("guest_state", name="old", state="absent")["changed"]
    assert not run("vm_clone", name="new", source="tpl")["changed"]
    assert sim.writes == []


def test_a_reused_id_is_not_taken_for_the_destroyed_guest(sim, run):
    add_vm(sim, 101, "old", template=True)
    sim.refresh_listing()
    sim.call("root", "DELETE", sim.path(101))
    add_ct(sim, 101, "new")
    assert listed_name(sim, 101) == "old"
    assert not run("guest_state", name="old", state="absent", allow_template=True)["changed"]
    assert "there is no VM old" in run.error("vm_clone", name="web", source="old")
    assert sim.writes == []
    run("ct_config", name="new", config={"cores": 2})
    assert sim.config(101)["cores"] == 2


def test_a_second_run_returns_the_clone_and_never_the_template(sim, run):
    results = [run("vm_clone", vmid=120, name="web", source="9000") for _ in range(2)]
    assert [(result["changed"], result["guest"]["vmid"]) for result in results] == [(True, 120), (False, 120)]
    assert "allow_template" in run.error("vm_config", vmid=9000, config={"cores": 2})
    assert "is the source itself" in run.error("vm_clone", vmid=9000, source="tpl")
    assert len(sim.writes) == 1


def test_a_vmid_decides_and_an_ambiguous_name_is_an_error(sim, run):
    add_ct(sim, 201, "web", node="pve2")
    assert run("vm_clone", vmid=120, name="web", source="tpl")["changed"]
    assert "vm 120 on pve1, ct 201 on pve2" in run.error("guest_state", name="web", state="absent")
    assert (names(sim), len(sim.writes)) == ({120: "web", 201: "web"}, 1)


def test_an_old_name_in_the_listing_is_no_ambiguity(sim, run):
    add_vm(sim, 101, "web", node="pve2")
    sim.refresh_listing()
    edit(sim, 101, name="retired")
    add_vm(sim, 102, "web")
    sim.intercept("GET", "/nodes/pve2/qemu", status=595, times=None)
    run("vm_config", name="web", config={"cores": 2})
    assert [request.path for request in sim.writes] == ["/nodes/pve1/qemu/102/config"]


def test_a_missing_guest_is_a_plain_message(sim, run):
    assert run.error("vm_config", name="web", config={"cores": 2}).startswith("vm web: does not exist")
    assert sim.writes == []


@pytest.mark.parametrize("which", [{"name": "web"}, {"vmid": 101}])
def test_a_guest_that_was_moved_by_hand_is_followed_and_left_there(sim, run, which):
    add_vm(sim, node="pve2")
    run("guest", **which, node="pve1", clone={"source": "tpl"}, config={"cores": 2})
    assert [request.path for request in sim.writes] == ["/nodes/pve2/qemu/101/config"]


def test_a_guest_that_moves_during_a_task_is_followed(sim, run):
    add_vm(sim)
    sim.intercept(
        "POST", "*/config", before=lambda _: sim.call("root", "POST", f"{sim.path(101)}/migrate", target="pve2")
    )
    assert run("vm_config", vmid=101, config={"cores": 2})["guest"]["node"] == "pve2"
    assert sim.config(101)["cores"] == 2


@pytest.mark.parametrize(("who", "which"), [("admin", {}), ("pooled", {}), ("pooled", {"vmid": 300})])
def test_a_clone_under_way_is_waited_for_although_it_has_no_name_or_cannot_be_seen(sim, pooled, who, which):
    sim.slow_task("qmclone", 0.2)
    begin(sim, "POST", "/nodes/pve1/qemu/9000/clone", who, newid=300, name="web", pool="team")
    pooled("guest", **which, name="web", pool="team", clone={"source": "tpl"}, config={"cores": 2}, who=who)
    assert (names(sim), sim.config(300)["cores"], len(sent(sim, "POST", "*/clone"))) == ({300: "web"}, 2, 1)


def test_an_offline_node_blocks_new_names_but_not_other_guests(sim, run):
    add_vm(sim)
    add_vm(sim, 102, "far", node="pve2")
    sim.set(time_scale=1e-15)  # the listing has expired by the next line, on any machine
    sim.set_offline("pve2")
    sim.refresh_listing()
    assert listed_name(sim, 102) is None
    for which in ({"name": "far"}, {"vmid": 102}, {"vmid": 102, "node": "pve2"}):
        assert "node pve2 is offline" in run.error("guest_state", **which, state="absent")
        assert "node pve2 is offline" in run.error("vm_clone", **which, source="tpl")
    assert "node pve2 is offline" in run.error("vm_clone", vmid=120, source="far")
    assert sim.writes == []
    run("vm_config", name="web", config={"cores": 2})
    run("vm_clone", vmid=120, name="new", source="tpl")
    assert (names(sim), sim.config(101)["cores"]) == ({101: "web", 102: "far", 120: "new"}, 2)


def test_a_node_that_does_not_answer_is_not_read_as_empty(sim, run, clock):
    add_vm(sim, 102, "far", node="pve2")
    sim.set_offline("pve2", noticed=False)
    with clock.hurried():
        assert "595" in run.error("vm_clone", name="far", source="tpl")
        assert "595" in run.error("guest_state", vmid=102, state="absent")
    assert sim.writes == []


def test_a_node_that_has_just_come_back_is_not_believed_when_it_denies_a_guest(sim, run):
    sim.set_offline("pve2")
    add_vm(sim, 9002, "shared-tpl", template=True, scsi0="shared:1")
    sim.call("root", "POST", "/nodes/pve1/qemu/9002/clone", newid=300, name="web", target="pve2")
    sim.set_online("pve2", caught_up=False)
    rule = sim.intercept("GET", "*/300/pending", nth=4, before=lambda _: sim.set_online("pve2"))
    assert not run("vm_clone", vmid=300, name="web", source="shared-tpl", node="pve2")["changed"]
    assert (rule.hits, sim.writes) == (1, [])


def test_a_pool_scoped_token_manages_a_whole_life(sim, pooled):
    add_vm(sim, 100, "foreign")
    declaration = {
        "name": "web",
        "pool": "team",
        "clone": {"source": "tpl"},
        "config": {"cores": 2},
        "state": "started",
    }
    sim.intercept("POST", "*/clone", drop="after")
    pooled("guest", **declaration, vmid_range="100-101")
    assert (sim.guest(101).pool, sim.guest(101).running) == ("team", True)
    assert not pooled("guest", **declaration)["changed"]
    assert [pooled("guest", vmid=101, state="absent")["changed"] for _ in range(2)] == [True, False]
    assert names(sim) == {100: "foreign"}


def test_a_guest_that_the_token_cannot_see_is_not_absent(sim, pooled):
    add_vm(sim, 100, "foreign")
    assert "VM.Audit on /vms/100" in pooled.error("guest_state", vmid=100, state="absent")
    assert "cannot see" in pooled.error("vm_clone", vmid=100, source="tpl", pool="team")
    assert sim.writes == []


def test_a_bare_403_on_a_clone_suggests_the_pool(sim, pooled):
    assert "name that pool" in pooled.error("vm_clone", name="web", source="tpl")
    assert (names(sim), [request.status for request in sim.writes]) == ({}, [403])


@pytest.mark.parametrize("reply", [{}, {"drop": "after"}])
@pytest.mark.parametrize("who", ["admin", "pooled"])
def test_the_successor_of_a_destroyed_guest_is_left_alone(sim, pooled, who, reply):
    add_vm(sim, pool="team")

    def reuse(_):
        sim.settle()
        add_vm(sim, 101, "successor")

    sim.intercept("DELETE", **reply)
    sim.intercept("GET", "*/pending", where=lambda _: bool(sim.writes), before=reuse)
    assert pooled("guest_state", vmid=101, state="absent", who=who)["changed"]
    assert (names(sim), len(sim.writes)) == ({101: "successor"}, 1)


def test_a_guest_that_is_renamed_on_its_way_out_is_not_reported_as_destroyed(sim, run):
    add_vm(sim, running=True)
    sim.intercept("POST", "*/shutdown", before=lambda _: edit(sim, 101, name="keep-me"))
    assert "is now vm keep-me (101), which was left alone" in run.error("guest_state", name="web", state="absent")
    assert (names(sim), sent(sim, "DELETE", "*")) == ({101: "keep-me"}, [])


@pytest.mark.parametrize("name", ["web", None])
def test_a_guest_that_is_replaced_during_a_task_is_left_alone(sim, run, name):
    add_vm(sim, name=name)

    def replace_it(_):
        sim.call("root", "DELETE", sim.path(101))
        add_vm(sim, 101, "successor")

    sim.intercept("POST", "*/config", before=replace_it)
    assert "is now vm successor (101)" in run.error("vm_config", vmid=101, config={"cores": 2})
    assert "cores" not in sim.config(101)


@pytest.mark.parametrize("check", [False, True])
@pytest.mark.parametrize("declared", [{"state": "absent"}, {"create": {}, "node": "pve1"}])
def test_a_login_that_sees_no_guest_takes_none_for_absent(sim, run, declared, check):
    add_vm(sim)
    sim.add_token("blind", {"/": ["VM.Allocate", "VM.Config.Options"]})
    assert "Grant it VM.Audit" in run.error("guest", name="web", who="blind", check=check, **declared)
    assert sim.writes == []


@pytest.mark.parametrize("who", ["root", "auditor", "pooled"])
def test_a_cluster_without_guests_has_none_of_that_name(sim, run, who):
    assert not run("guest", name="web", state="absent", who=who)["changed"]
