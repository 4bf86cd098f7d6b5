"""The safeguard: around a run that succeeds, and after a failure at each write in turn."""

import math
import re
from contextlib import nullcontext

import pytest

from tests.docs.pages import blocks
from tests.permissions.test_permissions_resilience import privileges
from tests.snapshots.test_snapshots import snap
from tests.support.disturbances import sent
from tests.support.guests import add_ct, add_vm, edit
from tests.support.modules import changes
from tests.support.outcomes import converges, refusal
from tests.support.role import play_role

NAME = "steady-safeguard"
REFUSED = {"status": 500, "reason": "planted fault"}
both_releases = pytest.mark.parametrize("sim", ["8.4", "9.2"], indirect=True)


def vm(sim, running):
    add_vm(sim, 101, running=running, scsi1="local-lvm:1", boot="order=scsi0", description="old")
    return {
        "vmid": 101,
        "disks": {
            "scsi0": {"size": "9G"},
            "scsi1": {"state": "detached"},
            "scsi2": {"size": 1, "storage": "local-lvm"},
        },
        "config": {"cores": 2, "description": "new", "name": "renamed", "protection": True, "boot": ["scsi0", "net0"]},
    }


def container(sim, running):
    add_ct(sim, 101, running=running)
    return {
        "type": "ct",
        "vmid": 101,
        "disks": {"rootfs": {"size": "5G"}, "mp0": {"size": 1, "storage": "local-lvm", "mp": "/data"}},
        "config": {"description": "new", "nameserver": "192.0.2.53", "memory": 1024},
    }


def as_it_is(sim):
    """What a rollback promises to put back."""
    sim.settle()
    config = {key: value for key, value in sim.config(101).items() if not re.match("unused|vmgenid|digest", key)}
    disks = {each.volid: (each.size, each.content) for each in sim.volumes(101) if f"{each.volid}," in str(config)}
    return config, sim.pending(101), disks, sim.guest(101).running


@pytest.mark.parametrize(
    ("sim", "furnish", "running"),
    [("9.2", vm, True), ("8.4", vm, False), ("8.4", container, True), ("9.2", container, False)],
    indirect=["sim"],
)
def test_a_failure_at_any_write_is_rolled_back(sim, run, furnish, running):
    more = {"pool": "team", "state": "started", "restart": "if_pending", "safeguard": "rollback"}
    *writes, last = converges(run, "guest", **furnish(sim, running), **more)["sent"]
    assert (writes[0][0], last[0], sim.snapshots(101), len(writes) > 5) == ("snapshot", NAME, {}, True)
    for nth, write in enumerate(writes, 1):
        sim.reset()
        declaration = furnish(sim, running)
        before = as_it_is(sim)
        sim.intercept(where=lambda request: request.is_write, nth=nth, **REFUSED)
        message = run.error("guest", **declaration, **more)
        assert (as_it_is(sim), sim.snapshots(101), "planted fault" in message) == (before, {}, True), write
        left = message.partition("could not put back:")[2]
        unused = [value for key, value in sim.config(101).items() if key.startswith("unused")]
        assert re.findall(r"the volume (\S+),", left) == unused
        assert len(sim.volumes(101)) == len(before[2]) + len(unused)
        assert ("pool from unset to team" in left) == (sim.guest(101).pool == "team")


def test_the_plan_tells_of_the_rollback_and_its_limits(sim, run):
    add_vm(sim, running=True)
    edit(sim, 101, sockets=2)
    plan = run("guest_plan", vmid=101, pool="team", config={"onboot": True}, safeguard="rollback", who="auditor")
    assert "loses what the guest wrote" in changes(plan)["safeguard_on_failure"][1]
    assert re.search("no snapshot holds pool.*loses the pending change of sockets", " ".join(plan["warnings"]))
    assert "safeguard_on_failure" not in changes(run("guest_plan", vmid=101, pool="team", safeguard=True))


def test_a_failure_keeps_the_snapshot_and_the_next_run_finishes_with_it(sim, run):
    declaration = {**vm(sim, True), "safeguard": True}
    snap(sim, 101, "theirs")
    sim.intercept("POST", "*/config", nth=2, **REFUSED)
    message = run.error("guest", **declaration)
    assert ("planted fault" in message, message.endswith(f"qm rollback 101 {NAME}")) == (True, True)
    assert (list(sim.snapshots(101)), sent(sim, "POST", "*/rollback")) == (["theirs", NAME], [])
    assert NAME in run("guest", vmid=101)["warnings"][0]
    result = converges(run, "guest", **declaration)
    assert "from a run that did not finish" in result["warnings"][0]
    assert ("snapshot" in dict(result["sent"]), list(sim.snapshots(101))) == (False, ["theirs"])


def test_a_guest_that_does_not_come_up_is_rolled_back(sim, run, clock):
    add_vm(sim, running=True, agent=1)
    before = as_it_is(sim)
    sim.set(agent_seconds=10_000, time_scale=0.001)
    broken = {"config": {"cores": 2}, "restart": "if_pending", "wait_for_ip": True, "snapshots": ["golden"]}
    with clock.hurried():
        assert "rolled the guest back" in run.error("guest", vmid=101, **broken, safeguard="rollback")
    assert (as_it_is(sim), sim.snapshots(101)) == (before, {})


def test_what_the_guest_wrote_goes_and_a_lost_pending_change_is_named(sim, run):
    add_vm(sim, running=True)
    edit(sim, 101, sockets=2)
    content = sim.volume(101, "scsi0").content
    sim.intercept("POST", "*/config", before=lambda _: sim.write_volume(101, "scsi0"), **REFUSED)
    message = run.error("guest", vmid=101, disks={"scsi0": {"size": 9}}, config={"cores": 2}, safeguard="rollback")
    assert "could not put back: the pending change of sockets" in message
    assert (sim.volume(101, "scsi0").content, sim.guest(101).running) == (content, True)


def test_a_running_guest_that_was_not_touched_is_not_powered_off(sim, run):
    add_vm(sim, running=True)
    sim.intercept("POST", "*/config", **REFUSED)
    assert "still as before" in run.error("guest", vmid=101, config={"cores": 2}, safeguard="rollback")
    assert (sim.guest(101).starts, sim.guest(101).running, sim.snapshots(101)) == (1, True, {})


def test_a_guest_under_ha_goes_back_while_ha_is_suspended(sim, run):
    sim.set(ha_seconds=0.01)
    declaration = container(sim, True)
    sim.set_ha(101, "started")
    before = as_it_is(sim)
    sim.intercept("PUT", "*/config", nth=2, **REFUSED)
    run.error("guest", **declaration, safeguard="rollback")
    calls = [write.path.rpartition("/")[2] for write in sim.writes]
    assert [call for call in calls if call in ("ct:101", "rollback", "start")] == [
        "ct:101",
        "rollback",
        "start",
        "ct:101",
    ]
    assert (as_it_is(sim), sim.ha(101)["state"]) == (before, "started")


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("*/rollback", r"could not go back.*could not put back: scsi0.size from 8G to 9G\. .*qm rollback"),
        ("*/start", r"rolled the guest back.*could not put back: .*power from running to stopped.*is kept"),
    ],
)
def test_a_failure_on_the_way_back_is_told(sim, run, path, words):
    add_vm(sim, running=True)
    sim.intercept("POST", "*/config", **REFUSED)
    sim.intercept("POST", path, **REFUSED)
    message = run.error("guest", vmid=101, disks={"scsi0": {"size": 9}}, config={"cores": 2}, safeguard="rollback")
    assert (bool(re.search(words, message)), list(sim.snapshots(101))) == (True, [NAME]), message


def test_a_task_that_leaves_its_lock_is_told_with_the_power_that_it_left(sim, run):
    add_vm(sim, running=True)
    sim.intercept("POST", "*/config", **REFUSED)
    sim.fail_task("qmrollback", "volume is busy")
    message = run.error("guest", vmid=101, disks={"scsi0": {"size": 9}}, config={"cores": 2}, safeguard="rollback")
    assert re.search("volume is busy.*power from running to stopped.*qm unlock 101", message)
    assert (sim.guest(101).running, sim.config(101)["lock"]) == (False, "rollback")


def test_a_write_that_never_arrived_is_not_called_a_leftover(sim, run, clock):
    add_vm(sim)
    sim.intercept("POST", "*/config", times=None, drop="before")
    with clock.hurried():
        message = run.error("guest", vmid=101, config={"cores": 2}, safeguard="rollback")
    assert "could not put back: vmgenid, which Proxmox renews. The snapshot is deleted." in message


def test_finished_work_is_not_undone_because_the_snapshot_will_not_go(sim, run):
    add_vm(sim)
    sim.intercept("DELETE", f"*/{NAME}", **REFUSED)
    message = run.error("guest", vmid=101, config={"cores": 2}, safeguard="rollback")
    assert ("could not put back: cores from unset to 2" in message, sim.config(101)["cores"]) == (True, 2)
    assert converges(run, "guest", vmid=101, config={"cores": 2}, safeguard="rollback")["sent"] == [(NAME, {})]


@pytest.mark.parametrize(
    ("work", "words"),
    [
        ({"disks": {"scsi1": {"state": "absent"}}}, "destroy the volume local-lvm:vm-101-disk-1"),
        ({"disks": {"scsi1": {"storage": "shared"}}}, "move the volume"),
        ({"node": "pve2", "migrate": True}, "migrate the guest to pve2"),
        ({"state": "template"}, "make it a template"),
        ({"state": "hibernated"}, "hibernate it"),
        ({"state": "absent"}, "destroy the guest"),
        ({"config": {"cores": 2}, "safeguard": "roll back"}, "is not true, false or rollback"),
    ],
)
def test_work_that_a_snapshot_blocks_or_cannot_undo_is_refused(sim, run, work, words):
    add_vm(sim, scsi1="local-lvm:1")
    assert words in refusal(run, "guest", **{"vmid": 101, "safeguard": True, **work})


def test_what_rules_the_safeguard_out_matters_only_if_there_is_work(sim, run):
    add_vm(sim, 101, "raw", scsi1="local:1")
    add_vm(sim, 102, "protected", protection=1)
    snap(sim, add_vm(sim, 103, "taken"), NAME)
    for vmid, words in {101: "snapshot of scsi1", 102: "is protected", 103: "was not taken by the safeguard"}.items():
        assert not run("guest", vmid=vmid, safeguard="rollback")["changed"]
        assert words in refusal(run, "guest", vmid=vmid, config={"cores": 2}, safeguard="rollback")
    snap(sim, 102, "old")
    assert "destroy the snapshot old" in refusal(run, "guest", vmid=102, snapshots={"old": "absent"}, safeguard=True)


@pytest.mark.parametrize("fault", [{"drop": "before"}, {"drop": "after"}, {"lands_after": 0.05}], ids=str)
@pytest.mark.parametrize(("add", "slot"), [(add_vm, "scsi0"), (add_ct, "rootfs")])
def test_a_rollback_without_an_answer_happens_once(sim, run, clock, add, slot, fault):
    snap(sim, add(sim, 101), "base")
    sim.call("admin", "POST", f"{sim.path(101)}/snapshot/base/rollback")  # whose task is not taken for this one's
    content, _ = sim.volume(101, slot).content, sim.write_volume(101, slot)
    sim.intercept("POST", "*/rollback", **fault)
    with clock.hurried() if "drop" in fault else nullcontext():
        assert run("guest_rollback", vmid=101, snapshot="base")["changed"]
    sim.settle()
    assert (sim.volume(101, slot).content, sum("rollback" in task.type for task in sim.tasks())) == (content, 2)


@both_releases
@pytest.mark.parametrize("furnish", [vm, container])
def test_the_documented_privileges_are_enough(sim, run, furnish):
    added, only_back = re.findall(r'--privs "(.*?)"', "".join(blocks("docs/protect/snapshots.md", "sh")))
    roles = {role.lower(): privileges(f"Steady{role}", sim.release) for role in ("Read", "Manage")}
    for name, granted in {**roles, "snapshots": [*roles["manage"], *added.split()], "back": only_back.split()}.items():
        sim.add_token(name, {"/": granted})
    declaration = {**furnish(sim, True), "snapshots": ["golden"], "safeguard": "rollback"}
    declaration["config"].pop("protection", None)
    assert "Grant VM.Snapshot on /vms/101" in run.error("guest", **declaration, who="manage")
    sim.intercept("POST", "*/snapshot", nth=2, **REFUSED)
    assert "The snapshot is deleted" in run.error("guest", **declaration, who="snapshots")
    converges(run, "guest", checker="read", **declaration, who="snapshots")
    run("guest_rollback", vmid=101, snapshot="golden", force_stop=True, who="back")
    assert not sim.guest(101).running


def test_another_guests_volume_is_not_rolled_back_unasked(sim, run):
    add_vm(sim, 102, "owner")
    add_vm(sim, scsi1="local-lvm:vm-102-disk-0")
    assert "vm-102-disk-0" in refusal(run, "guest", vmid=101, config={"cores": 2}, safeguard="rollback")
    snap(sim, 101, "base")
    assert "overwrite: [local-lvm:vm-102-disk-0]" in refusal(run, "guest_rollback", vmid=101, snapshot="base")
    content, _ = sim.volume(101, "scsi1").content, sim.write_volume(101, "scsi1")
    run("guest_rollback", vmid=101, snapshot="base", overwrite=["local-lvm:vm-102-disk-0"])
    assert sim.volume(101, "scsi1").content == content
    result = converges(run, "guest", vmid=101, disks={"scsi1": {"state": "detached"}}, safeguard=True)
    assert changes(result)[f"unused.{NAME}.scsi1"][1].startswith("local-lvm:vm-102-disk-0")
    assert "local-lvm:vm-102-disk-0" in sim.config(101).values()


def test_a_failure_never_goes_back_to_the_snapshot_of_an_earlier_run(sim, run):
    add_vm(sim, running=True)
    declared = {"vmid": 101, "disks": {"scsi0": {"size": 9}}, "config": {"cores": 2}}
    approved = run("guest_plan", **declared, safeguard="rollback")["guest"]
    sim.intercept("POST", "*/config", times=3, **REFUSED)
    assert "is kept" in run.error("guest", **declared, safeguard=True)
    sim.write_volume(101, "scsi0")
    content = sim.volume(101, "scsi0").content
    assert "safeguard_on_failure" not in changes(run("guest_plan", **declared, safeguard="rollback"))
    for held_to in (None, approved):
        assert "is kept" in run.error("guest", **declared, guest=held_to, safeguard="rollback")
    assert sim.volume(101, "scsi0").content == content
    assert sim.guest(101).starts == 1


@pytest.mark.parametrize("as_role", [False, True])
@pytest.mark.parametrize(
    ("declared", "order"),
    [
        ({"safeguard": True, "config": {"cores": 2}}, ["snapshot", "config", "101-0", NAME, "replication"]),
        ({"safeguard": True, "replication": {"pve3": {}}}, ["replication"]),
        ({"snapshots": {"old": "absent"}}, ["old", "101-0", "replication"]),
    ],
)
def test_snapshots_go_before_a_new_replication_job_holds_them(sim, run, tmp_path, declared, order, as_role):
    sim.set(replication_seconds=math.inf)
    sim.add_node("pve3")
    sim.add_storage("tank", "zfspool")
    add_vm(sim, scsi0="tank:1")
    snap(sim, 101, "old")
    sim.add_replication(101, "pve2")
    hosts = {"web": {"vmid": 101, "replication": {"pve2": {"rate": 5}, "pve3": {}}, **declared}}
    if as_role:
        calls = [call for writes in play_role(run, hosts["web"])[1].values() for call in writes]
    else:
        calls = [call for call, _ in converges(run, "guest", **hosts["web"])["sent"]]
    assert calls == order
    assert (NAME in sim.snapshots(101), sorted(sim.replication(101))) == (False, ["pve2", "pve3"])


def test_it_is_not_blamed_for_what_is_none_of_its_business(sim, run):
    add_vm(sim, running=True)
    sim.set_ha(101, "started")
    assert "safeguard" not in refusal(run, "guest", vmid=101, disks={"scsi0": {"size": 1}}, safeguard=True)
    assert not run("guest", vmid=101, state="stopped", safeguard=True, check=True).get("warnings")
