"""The playbook evacuate, in process."""

from collections import Counter

import pytest

from tests.support.evacuation import IN_STEP, evacuate, save_plan
from tests.support.guests import add_ct, add_vm, edit
from tests.support.ha import QUICK, add_guest, ha_state, places, prefer
from tests.support.outcomes import sent
from tests.support.saved_plans import Playbooks

MAY_RESTART = {"type": "ct", "restart": "if_pending"}


@pytest.fixture(autouse=True)
def lab(sim):
    sim.set(**QUICK)
    sim.add_node("pve3")


def nodes(sim):
    sim.settle()
    return {vmid: guest.node for vmid, guest in sim.guests().items()}


def calls(sim):
    return [write.path.rpartition("/")[2] for write in sim.writes]


def empties(run, hosts, **options):
    """The plan comes true, with nothing but migrations, and a second run has nothing to do."""
    plan = evacuate(run, hosts, check=True, **options)
    assert run.sim.writes == []
    done = evacuate(run, hosts, **options)
    done.writes = list(run.sim.writes)
    assert done.plan.partition("Will stay")[0] == plan.plan.partition("Will stay")[0]
    assert (done.failed, done.left) == (plan.failed, plan.left)
    done.plan = plan.plan  # a real run gives the reasons at its end
    notes = [params for call, params in sent(run.sim) if call != "migrate"]  # around a container's restart
    assert all(params.keys() == {"description"} or params == {"delete": "description"} for params in notes)
    assert done.left == [vmid for vmid, node in sorted(nodes(run.sim).items()) if node == "pve1"]
    again = evacuate(run, hosts, **options)
    assert (run.sim.writes, again.batches, again.left) == ([], [], done.left)
    return done


def test_guests_go_to_their_other_nodes_or_to_any_and_spread(sim, run):
    hosts = {
        f"g{vmid}": {"node": node} for vmid, node in enumerate([None, "auto", "pve1", ["pve1", "pve2"], "pve2"], 101)
    }
    for name in hosts:
        add_vm(sim, int(name[1:]), name, running=True, memory=4096)
    done = empties(run, hosts)
    assert (nodes(sim)[104], nodes(sim)[105], Counter(nodes(sim).values())) == ("pve2", "pve2", {"pve2": 3, "pve3": 2})
    assert {write.params.get("online") for write in done.writes} == {"1"}
    assert ([len(batch) for batch in done.batches], done.report) == ([2, 2, 1], "pve1 is empty.")


@pytest.mark.parametrize("serial, sizes", [(1, [1, 1, 1]), ("3", [3]), ([1, "70%"], [1, 2])])
def test_guest_serial_counts_only_the_guests_that_move(sim, run, serial, sizes):
    hosts = {f"g{vmid}": {} for vmid in range(101, 107)}
    for vmid in range(101, 107):
        add_vm(sim, vmid, f"g{vmid}", node=f"pve{vmid % 2 + 1}")
    assert [len(batch) for batch in evacuate(run, hosts, guest_serial=serial).batches] == sizes


def test_apply_brings_home_those_that_name_one_node(sim, run):
    add_vm(sim, 101, "listed")
    add_vm(sim, 102, "tpl", template=True)
    prefer(sim, add_guest(sim, vmid=103, ha={"failback": 0}), "pve1:2,pve2:1")
    hosts = {"listed": {"node": ["pve1", "pve3"]}, "tpl": {"node": "pve1", "state": "template"}}
    hosts["guest103"] = {"node": "pve1"}
    assert empties(run, hosts).left == []
    homing = {name: {**options, "name": name, "migrate": True} for name, options in hosts.items()}
    assert Playbooks(run, None).apply(homing) == {}
    assert nodes(sim) == {101: "pve3", 102: "pve1", 103: "pve1"}


def test_it_only_moves(sim, run):
    sim.add_storage("other", "lvmthin", ["images"])
    add_vm(sim, running=True, cores=1)
    edit(sim, 101, cores=2)
    drift = {"config": {"cores": 4}, "disks": {"scsi0": {"storage": "other", "size": "20G"}}, "pool": "none-such"}
    hosts = {"web": {**drift, "state": "stopped", "restart": "always", "safeguard": True, "ha": True}}
    done = empties(run, {**hosts, "new": {"clone": {"source": "web"}}})
    assert (len(done.writes), sim.guest(101).running, sim.volume(101, "scsi0").storage) == (1, True, "local-lvm")
    assert (sim.guest(101).config.pending, list(sim.guests())) == ({"cores": "2"}, [101])


def test_a_disk_goes_to_its_declared_storage_only_where_its_own_is_missing(sim, run):
    for number in "13":
        sim.add_storage(f"fast{number}", "lvmthin", ["images"], nodes=[f"pve{number}"])
    add_vm(sim, scsi0="fast1:8", scsi1="local-lvm:1", running=True)
    data = sim.volume(101, "scsi0").content
    done = empties(run, {"web": {"disks": {slot: {"storage": "fast3"} for slot in ("scsi0", "scsi1")}}})
    assert [write.params["targetstorage"] for write in done.writes] == ["fast1:fast3"]
    assert (sim.volume(101, "scsi0").content, sim.volume(101, "scsi1").storage) == (data, "local-lvm")
    assert "move the volume fast1:vm-101-disk-0" in done.plan


def test_containers_restart_only_if_they_may(sim, run):
    add_ct(sim, 201, "may", running=True)
    add_ct(sim, 202, "may-not", running=True)
    add_ct(sim, 203, "off")
    done = empties(run, {"may": MAY_RESTART, "may-not": {"type": "ct"}, "off": {"type": "ct"}})
    assert (list(done.failed), done.left) == (["may-not"], [202])
    assert ("guest_restart: if_pending" in done.failed["may-not"], "1 restart;" in done.plan) == (True, True)
    assert [sim.guest(vmid).running for vmid in (201, 202, 203)] == [True, True, False]


def test_a_containers_restart_destroys_no_volume_by_the_way(sim, run):
    add_ct(sim, running=True, mp0="local-lvm:1,mp=/data")
    edit(sim, 201, delete="mp0", cores=2)
    done = empties(run, {"box": {**MAY_RESTART, "disks": {"mp0": {"state": "absent"}}}})
    assert ("mp0" in done.plan, len(sim.volumes(201))) == (True, 2)


def test_those_that_cannot_go_are_listed_before_and_after(sim, run):
    sim.add_bridge("vmbr9", node="pve1")
    add_vm(sim, 101, "iso", ide2="local:iso/install.iso,media=cdrom")
    add_vm(sim, 102, "bridged", net0="virtio,bridge=vmbr9")
    add_vm(sim, 103, "doomed")
    add_vm(sim, 104, "twin")
    add_vm(sim, 105, "stray")
    add_vm(sim, 106, "tpl", template=True)
    add_vm(sim, 107, "typo")
    hosts = {
        "iso": {},
        "bridged": {},
        "doomed": {"state": "absent"},
        "twin": {},
        "other": {"vmid": 104, "name": "twin"},
    }
    done = empties(run, {**hosts, "tpl": {"state": "template"}, "typo": {"node": ["pve1", "pve9"]}})
    reasons = ["is only on pve1", "no bridge 'vmbr9'", "declared absent", "the same guest", "not declared", "'pve9'"]
    for text in (done.plan.partition("Will stay on pve1 (6)")[2], done.report):
        assert [reason in line for reason, line in zip(reasons, text.splitlines()[1:])] == [True] * 6
    assert sorted(done.failed) == sorted([*hosts, "typo"])


@pytest.mark.parametrize(
    ("running", "strict", "fails"),
    [(True, None, True), (True, "no", False), (False, None, False), (False, "yes", True)],
)
def test_an_undeclared_guest_that_runs_fails_the_run_unless_that_is_waived(sim, run, running, strict, fails):
    add_vm(sim)
    add_vm(sim, 102, "stray", running=running)
    done = evacuate(run, {"web": {}}, guest_evacuate_strict=strict)
    assert done.left == [102]
    assert list(done.failed) == ["web"] * fails
    assert "keeps 1 guest" in (done.failed["web"] if fails else done.warnings[0])


def test_a_login_that_sees_only_some_guests_does_not_call_the_node_empty(sim, run):
    add_vm(sim)
    add_vm(sim, 102, "hidden")
    sim.add_token("narrow", {"/vms/101": ["VM.Audit", "VM.Migrate"]})
    assert "as far as this login sees" in evacuate(run, {"web": {}}, who="narrow").report


def test_an_offline_node_is_no_target_and_its_guests_are_not_asked_for(sim, run):
    add_vm(sim)
    add_vm(sim, 102, "far", node="pve2")
    sim.set_offline("pve2")
    assert (evacuate(run, {"web": {}, "far": {}}).failed, nodes(sim)[101]) == ({}, "pve3")
    assert "pve2 is offline" in evacuate(run, {"far": {}}, guest_from="pve2").failed["far"]


def test_the_plan_warns_of_a_locked_guest(sim, run):
    sim.edit_config(add_vm(sim), lock="backup")
    assert "web (101) is locked (backup)" in " ".join(evacuate(run, {"web": {}}, check=True).warnings)


def test_a_target_without_room_is_warned_of(sim, run):
    add_vm(sim, running=True, memory=16384)
    add_vm(sim, 102, "big", node="pve2", memory=60000)
    assert "overcommitted" in " ".join(evacuate(run, {"web": {"node": "pve2"}}, check=True).warnings)
    assert evacuate(run, {"web": {}}, check=True).warnings == []


@pytest.mark.parametrize(
    "given, text",
    [
        (None, "-e guest_from=pve1"),
        (" ", "-e guest_from=pve1"),
        ("PVE1", "Did you mean pve1?"),
        ("pve1,pve2", "one node in each run"),
        (["pve1"], "one node in each run"),
        ("pve1/qemu", "not a node name"),
    ],
)
def test_a_wrong_node_is_refused(sim, run, given, text):
    add_vm(sim)
    assert text in evacuate(run, {"web": {}}, guest_from=given).failed["web"]
    assert sim.writes == []


@pytest.mark.parametrize("serial, left", [(None, [101]), (1, [101, 102, 103])])
def test_a_failure_stops_only_a_rolling_run_and_the_next_run_finishes(sim, run, serial, left):
    hosts = {f"g{add_vm(sim, vmid, f'g{vmid}')}": {} for vmid in (101, 102, 103)}
    sim.fail_task("qmigrate", "migration aborted")
    done = evacuate(run, hosts, guest_serial=serial)
    assert (done.left, len(done.failed), done.report.count("as g101 failed")) == (left, len(left), len(left) - 1)
    assert evacuate(run, hosts, guest_serial=serial).left == []


def test_the_run_keeps_to_its_plan_and_leaves_a_guest_that_has_gone(sim, run):
    add_vm(sim)
    add_vm(sim, 102, "gone")
    add_ct(sim)

    def meanwhile():
        add_vm(sim, 103, "late", node="pve2", memory=60000)
        sim.call("root", "POST", f"{sim.path(102)}/migrate", target="pve2")
        sim.call("root", "POST", f"{sim.path(201)}/status/start")
        sim.settle()

    done = evacuate(run, {"web": {}, "gone": {"node": "pve3"}, "box": MAY_RESTART}, meanwhile=meanwhile)
    assert (nodes(sim), list(done.failed)) == ({101: "pve2", 102: "pve2", 103: "pve2", 201: "pve1"}, ["box"])
    assert "restart the guest, which the plan did not show" in done.failed["box"]


def test_a_saved_plan_binds_the_moves(sim, run, tmp_path):
    add_vm(sim)
    add_vm(sim, 102, "comer", node="pve3")
    hosts, file = {name: {"name": name} for name in ("web", "comer")}, tmp_path / "plan.json"
    save_plan(run, hosts, file)
    add_vm(sim, 103, "late", node="pve2", memory=60000)
    assert (evacuate(run, hosts, guest_plan_file=file).failed, nodes(sim)[101]) == ({}, "pve2")
    assert (evacuate(run, hosts, guest_plan_file=file).failed, sim.writes) == ({}, [])
    sim.call("root", "POST", f"{sim.path(102)}/migrate", target="pve1")
    assert "stale. comer: it would migrate" in evacuate(run, hosts, guest_plan_file=file).failed["comer"]
    assert sim.writes == []


@pytest.mark.parametrize("playbook", ["apply", "destroy"])
def test_no_other_playbook_takes_the_plan_of_an_evacuation(sim, run, tmp_path, playbook):
    add_vm(sim)
    hosts, file = {"web": {"name": "web"}}, tmp_path / "plan.json"
    save_plan(run, hosts, file)
    assert "is a plan of the playbook evacuate" in Playbooks(run, file).refusal(hosts, playbook=playbook)


@pytest.mark.parametrize("sim", ["8.4", "9.2"], indirect=True)
def test_ha_moves_its_guests_unless_it_would_bring_them_back(sim, run):
    hosts = {f"guest{add_guest(sim, vmid=vmid, ha=True)}": {} for vmid in (101, 102, 103)}
    prefer(sim, 102, "pve1:2,pve2:1", "home")
    prefer(sim, 103, "pve1,pve3", "either")
    before = ha_state(sim)
    done = empties(run, hosts)
    assert places(sim) == {101: ("pve2", True), 102: ("pve1", True), 103: ("pve3", True)}
    assert ("back to pve1, because of home" in done.failed["guest102"], ha_state(sim)) == (True, before)
    assert [task.type for task in sim.tasks()].count("hamigrate") == 2


def test_maintenance_keeps_guests_off_a_node_and_lets_them_leave_one(sim, run):
    add_guest(sim, vmid=101, ha=True)
    add_guest(sim, vmid=102, ha=True, running=False)
    add_guest(sim, vmid=103)
    prefer(sim, 101, "pve1")
    for node in ("pve2", "pve1"):
        sim.set_maintenance(node)
    sim.settle()
    assert empties(run, {"guest101": {}, "guest102": {}, "guest103": {}}).failed == {}
    assert nodes(sim) == dict.fromkeys((101, 102, 103), "pve3")


def test_a_guest_that_the_load_balancer_may_bring_back_is_refused(sim, run):
    add_guest(sim, vmid=101, ha=True)
    add_guest(sim, vmid=102, ha={"auto-rebalance": 0})
    sim.call("root", "PUT", "/cluster/options", crs="ha=dynamic,ha-auto-rebalance=1")
    done = evacuate(run, {"guest101": {}, "guest102": {}}, check=True)
    assert list(done.failed) == ["guest101"]
    assert "node-maintenance enable pve1" in done.failed["guest101"]


def together(sim, kind="vm"):
    sim.add_ha_rule("pair", add_guest(sim, ha=True), add_guest(sim, kind, 102, ha=True), affinity="positive")
    sim.settle()
    sim.set(**IN_STEP)


def test_partners_go_in_one_migration_to_a_node_that_suits_both(sim, run):
    together(sim)
    add_vm(sim, 103, "big", node="pve3", memory=8192)
    done = empties(run, {"guest101": {"node": ["pve2", "pve3"]}, "guest102": {"node": ["pve3", "pve1", "pve1"]}})
    assert (len(done.writes), nodes(sim)[101], nodes(sim)[102], done.failed) == (1, "pve3", "pve3", {})


def test_a_partners_bridge_decides_the_node_of_both(sim, run):
    together(sim)
    for node in ("pve1", "pve3"):
        sim.add_bridge("vmbr9", node=node)
    edit(sim, 102, net0="virtio,bridge=vmbr9")
    done = empties(run, {"guest101": {}, "guest102": {}})
    assert (nodes(sim), done.batches) == ({101: "pve3", 102: "pve3"}, [["guest101"], ["guest102"]])


@pytest.mark.parametrize(
    "kind, hosts, text",
    [
        ("vm", {"guest101": {"node": "pve2"}, "guest102": {"node": "pve3"}}, "Add pve2 to its guest_node"),
        ("ct", {"guest101": {"restart": "if_pending"}, "guest102": {"type": "ct"}}, "guest_restart: if_pending"),
        ("ct", {"guest101": {}}, "restart that container"),
    ],
)
def test_a_partner_that_cannot_go_keeps_both(sim, run, kind, hosts, text):
    together(sim, kind)
    done = empties(run, hosts)
    assert (done.writes, list(done.failed), text in done.failed["guest101"]) == ([], list(hosts), True)


def test_an_undeclared_partner_comes_along(sim, run):
    together(sim, "ct")
    done = empties(run, {"guest101": {"restart": "if_pending"}})
    assert ("migrate the partner ct:102" in done.plan, done.left) == (True, [])


def test_guests_that_ha_keeps_apart_do_not_go_to_the_same_one(sim, run):
    pair = [add_guest(sim, vmid=vmid, ha=True, running=False) for vmid in (101, 102)]
    sim.add_ha_rule("apart", *pair, affinity="negative")
    add_vm(sim, 103, "big", node="pve3", memory=8192)
    done = empties(run, {"guest101": {}, "guest102": {}})
    assert (done.failed, nodes(sim)[101], nodes(sim)[102]) == ({}, "pve2", "pve3")
