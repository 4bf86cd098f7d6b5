"""Replication, declared as the nodes that hold a copy."""

import math

import pytest

from tests.support.guests import add_ct, add_vm, edit
from tests.support.ha import QUICK
from tests.support.modules import changes
from tests.support.outcomes import converges, is_settled, refusal

MODULE = "guest_replication"
BOTH = {"pve1": {}, "pve2": {"schedule": "*/5"}}


@pytest.fixture(autouse=True)
def web(sim):
    sim.set(replication_seconds=math.inf)
    sim.add_node("pve3")
    sim.add_storage("tank", "zfspool")
    add_vm(sim, scsi0="tank:1")


def holders(sim):
    sim.run_replication()
    return {volume.node for volume in sim.volumes(101)}


def test_a_job_that_a_migration_turns_around_is_no_change(sim, run):
    result = converges(run, MODULE, vmid=101, nodes=BOTH)
    assert changes(result) == {"replication.pve2": (None, "replica"), "replication.pve2.schedule": (None, "*/5")}
    assert holders(sim) == {"pve1", "pve2"}
    moved = converges(run, "guest", vmid=101, node="pve2", migrate=True, replication=BOTH)
    assert (list(changes(moved)), list(sim.replication(101))) == (["node"], ["pve1"])


def test_removing_a_copy_after_a_migration_finds_the_turned_job(sim, run):
    sim.add_replication(101, "pve2")
    nodes = {"pve1": "absent", "pve2": {}, "pve3": {}}
    result = converges(run, "guest", vmid=101, node="pve2", migrate=True, replication=nodes)
    assert [path for path, _ in result["sent"]] == ["migrate", "replication", "101-0"]
    assert (changes(result)["replication.pve1"], holders(sim)) == (("replica", "(destroyed)"), {"pve2", "pve3"})


def test_a_copy_that_the_plan_did_not_show_is_not_destroyed(sim, run):
    sim.add_replication(101, "pve2")
    plan = run("guest_plan", vmid=101, replication="absent")
    sim.add_replication(101, "pve3")
    assert "would now destroy the replica on pve3" in run.error("guest", guest=plan["guest"], replication="absent")
    assert (sim.writes, holders(sim)) == ([], {"pve1", "pve2", "pve3"})
    converges(run, MODULE, vmid=101, nodes="absent")
    assert holders(sim) == {"pve1"}


def test_a_node_is_added_again_once_its_former_job_has_gone(sim, run):
    sim.add_replication(101, "pve2", rate=5)
    run(MODULE, vmid=101, nodes={"pve2": "absent"})
    assert "101-0 was still being removed" in run.error(MODULE, vmid=101, nodes=["pve2"], wait_timeout=1)
    sim.intercept("GET", "/cluster/replication", nth=3, before=lambda request: sim.run_replication())
    run(MODULE, vmid=101, nodes=["pve2"])
    assert ({"rate", "remove_job"} & set(sim.replication(101)["pve2"]), holders(sim)) == (set(), {"pve1", "pve2"})


@pytest.mark.parametrize(
    ("stored", "given"),
    [
        (None, "0,15,30,45"),
        ("*/15", "*:0/15"),
        ("daily", "00:00"),
        ("weekly", "Monday"),
        ("sat..mon 2:30", " SAT, sun,mon  02:30:00 "),
        ("monthly", "*-*-01"),
        ("15", 15),
    ],
)
def test_a_schedule_is_compared_by_its_moments(sim, run, stored, given):
    sim.add_replication(101, "pve2", **({"schedule": stored} if stored else {}))
    assert is_settled(run, MODULE, vmid=101, node="pve1", nodes={"pve2": {"schedule": given}})
    assert [request.path for request in sim.requests[1:]] == ["/cluster/replication"]
    converges(run, MODULE, vmid=101, nodes={"pve2": {"schedule": "sat..mon 2:30 utc"}})
    assert sim.replication(101)["pve2"]["schedule"] == "sat..mon 2:30 UTC"


@pytest.mark.parametrize(
    "schedule",
    ["*/15 * * * *", "every day", "25:00", "2:60", "*/0", "*/60", "17..8:00", "mon-fri", "13-1", "15m", "utc"],
)
def test_a_bad_schedule_is_refused_by_name(run, schedule):
    message = refusal(run, "guest", vmid=101, config={"cores": 2}, replication={"pve2": {"schedule": schedule}})
    assert f"replication: pve2: schedule: {schedule!r} is not a schedule" in message


@pytest.mark.parametrize(
    ("nodes", "says"),
    [
        ({"pve2": {"schedule": 150}}, 'write "2:30"'),
        ({"pve2": {"shedule": None}}, "Did you mean schedule?"),
        ({"pve2": {"rate": 0.5}}, "rate: 0.5 is not a number of 1 or more"),
        ({"pve2": "*/5"}, "is not true, absent or a mapping"),
        ({"schedule": "*/5"}, "belongs under a node"),
        (["pve9"], "no node 'pve9', only pve1, pve2, pve3"),
        ({"pve9": "absent"}, "no node 'pve9'"),
    ],
)
def test_bad_input_is_refused(run, nodes, says):
    assert says in refusal(run, "guest", vmid=101, config={"cores": 2}, replication=nodes)


def test_volumes_that_cannot_be_replicated_are_refused_until_the_declaration_mends_them(sim, run):
    edit(sim, 101, scsi1="local-lvm:1", scsi2="shared:1", ide2="local-lvm:cloudinit")
    assert "scsi1: a replicated guest can have no volume on local-lvm" in refusal(run, MODULE, vmid=101, nodes=BOTH)
    converges(run, "guest", vmid=101, disks={"scsi1": {"replicate": False}}, replication=BOTH)
    more = {"scsi3": {"size": 1, "storage": "local-lvm"}}
    assert "scsi3: a replicated guest" in refusal(run, "guest", vmid=101, disks=more, replication=BOTH)


def test_guests_that_have_nothing_to_send_or_nowhere_to_put_it_are_refused(sim, run):
    sim.add_storage("lone", "zfspool", nodes=["pve1"])
    add_vm(sim, 102, "a", scsi0="shared:1")
    add_vm(sim, 103, "b", scsi0="lone:1")
    add_ct(sim, rootfs="tank:1", mp0="/srv,mp=/srv")
    for vmid, says in {102: "no volume to replicate", 103: "'lone'", 201: "mp0: the host path /srv"}.items():
        assert says in refusal(run, MODULE, vmid=vmid, nodes=BOTH)


def test_a_purge_says_that_the_copies_stay(sim, run):
    sim.add_replication(101, "pve2")
    result = converges(run, "guest_state", vmid=101, state="absent", purge=True)
    assert changes(result)["replication.pve2"] == ("replica", "(left behind)")
    assert ("leaves the copies on pve2" in result["warnings"][0], holders(sim)) == (True, {"pve2"})


def test_nodes_that_all_lack_a_value_are_warned_of(sim, run):
    (warning,) = run(MODULE, vmid=101, nodes={"pve1": None, "pve2": None})["warnings"]
    assert ("nothing is done for pve1, pve2" in warning, sim.writes) == (True, [])


def test_single_tasks_plan_truly_for_a_guest_that_does_not_exist(sim, run):
    sim.add_backup_job("nightly", 101)
    tasks = [
        ("vm_create", {"name": "new", "node": "pve2"}),
        ("vm_disks", {"disks": {"scsi0": {"size": 1, "storage": "tank"}}}),
        *[(MODULE, {"nodes": ["pve1", "pve2"]}), ("guest_backup_jobs", {"jobs": "nightly"})] * 2,
    ]

    def chain(check):
        results = [{}]
        for module, options in tasks:
            results.append(run(module, guest=results[-1].get("guest"), check=check, **options))
        return [list(changes(result)) for result in results[3:]]

    assert chain(True) == chain(False) == [["replication.pve1"], ["backup_jobs.nightly"], [], []]
    assert list(sim.replication(100)) == ["pve1"]


def test_a_job_that_ha_turns_around_in_the_same_run_is_planned_once(sim, run):
    sim.set(**QUICK)
    declared = {"state": "started", "ha": {"nodes": {"pve2": 2, "pve1": 1}}, "replication": ["pve1", "pve2"]}
    result = converges(run, "guest", vmid=101, **declared)
    assert [key for key in changes(result) if key.startswith("replication")] == ["replication.pve2"]
    assert (sim.guest(101).node, list(sim.replication(101))) == ("pve2", ["pve1"])


def test_memory_that_a_snapshot_keeps_elsewhere_is_refused(sim, run):
    edit(sim, 101, vmstatestorage="local-lvm")
    run("guest", vmid=101, state="started", snapshots={"live": {"vmstate": True}})
    assert "snapshot live: the VM's memory is on local-lvm" in refusal(run, MODULE, vmid=101, nodes=BOTH)
    converges(run, "guest", vmid=101, replication=BOTH, snapshots={"live": "absent"})
