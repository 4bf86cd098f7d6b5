"""An approval covers the guests that were seen, once."""

import json

import pytest

from tests.support.guests import add_ct, add_vm, edit
from tests.support.outcomes import is_settled
from tests.support.rebuilds import cloned_ct, cloned_vm
from tests.support.saved_plans import Playbooks

WORK = {"config": {"cores": 2}, "state": "started"}
WAYS = {
    "clone": {"clone": {"source": "tpl"}},
    "create": {"create": {}, "node": "pve1"},
    "container": {"type": "ct", "clone": {"source": "ct-tpl"}},
}
DROP_DISK = {"web": {"vmid": 101, "disks": {"scsi1": "absent"}, "config": {"cores": 2}}}


@pytest.fixture
def playbooks(run, tmp_path):
    add_vm(run.sim, 9000, "tpl", template=True)
    add_ct(run.sim, 9100, "ct-tpl", template=True)
    return Playbooks(run, tmp_path / "plan.json")


def add_stranger(sim, way):
    (add_ct if way == "container" else add_vm)(sim, 120, "a")


@pytest.mark.parametrize("way", WAYS)
def test_a_guest_that_someone_else_has_created_is_left_alone(sim, playbooks, way):
    hosts = {"a": {"name": "a", **WAYS[way], **WORK}}
    playbooks.plan(hosts)
    add_stranger(sim, way)
    assert "is not the unfinished work of this plan" in playbooks.refusal(hosts)


@pytest.mark.parametrize("way", WAYS)
def test_so_is_one_that_appears_after_the_comparison(sim, playbooks, way):
    hosts = {"a": {"name": "a", **WAYS[way], **WORK}}
    playbooks.plan(hosts)
    assert "created by someone else" in playbooks.apply(hosts, meanwhile=lambda: add_stranger(sim, way))["a"]
    assert not sim.guest(120).running
    assert "cores" not in sim.config(120)


@pytest.mark.parametrize("way", [*WAYS, "restore"])
def test_our_own_unfinished_guest_is_finished_and_keeps_no_note(sim, run, playbooks, way):
    options = {"name": "a", "vmid": 120, **WAYS.get(way, {"restore": {"backup": "latest"}, "node": "pve1"}), **WORK}
    if way == "restore":
        sim.add_backup(add_vm(sim, 120, "a"))
        run("guest_state", vmid=120, name="a", state="absent")
    playbooks.plan({"a": options}, who="admin")
    sim.intercept("POST", "*/120/status/start", status=500, reason="no memory")
    assert list(playbooks.apply({"a": options})) == ["a"]

    assert playbooks.apply({"a": options}) == {}
    assert sim.guest(120).running
    assert "description" not in sim.config(120)
    assert is_settled(run, "guest", **options)


@pytest.mark.parametrize("as_variable", [False, True])
def test_a_plan_that_was_applied_destroys_no_later_disk_of_the_same_name(sim, playbooks, as_variable):
    add_vm(sim, scsi1="local-lvm:1")
    volume = sim.config(101)["scsi1"]
    saved = playbooks.plan(DROP_DISK)
    given = {"guest_approved": json.dumps(saved)} if as_variable else {}
    assert playbooks.apply(DROP_DISK, **given) == {}
    assert playbooks.apply(DROP_DISK, **given) == {}
    assert sim.writes == []

    edit(sim, 101, scsi1="local-lvm:1")
    edit(sim, 101, delete="cores")
    assert sim.config(101)["scsi1"] == volume
    assert "this plan or a later one has been applied" in playbooks.refusal(DROP_DISK, **given)

    playbooks.plan(DROP_DISK)
    assert playbooks.apply(DROP_DISK) == {}
    assert "scsi1" not in sim.config(101)
    assert sim.config(101)["description"].count("steady.proxmox") == 1


def test_a_plan_that_was_applied_restarts_nothing_again(sim, playbooks):
    add_ct(sim, running=True)
    hosts = {"box": {"type": "ct", "vmid": 201, "restart": "always"}}
    playbooks.plan(hosts)
    assert playbooks.apply(hosts) == {}
    assert "it would restart the guest, but" in playbooks.refusal(hosts)
    assert "description" not in sim.config(201)


def test_after_a_failure_the_plan_allows_only_the_harm_that_is_left(sim, playbooks):
    add_vm(sim, scsi1="local-lvm:1", running=True)
    hosts = {"web": {**DROP_DISK["web"], "restart": "if_pending"}}
    playbooks.plan(hosts)
    sim.intercept(
        "POST", "*/101/config", where=lambda request: "cores" in request.params, status=500, reason="no space"
    )
    assert list(playbooks.apply(hosts)) == ["web"]

    edit(sim, 101, scsi1="local-lvm:1")
    assert "it would destroy the volume" in playbooks.refusal(hosts)
    edit(sim, 101, delete="scsi1", force=1)
    assert playbooks.apply(hosts) == {}
    assert sim.guest(101).starts == 2


def test_a_plan_without_harm_leaves_no_note(sim, playbooks):
    add_vm(sim)
    hosts = {"web": {"vmid": 101, "safeguard": True, **WORK}}
    playbooks.plan(hosts)
    assert playbooks.apply(hosts) == {}
    assert "description" not in sim.config(101)


def test_a_login_that_cannot_note_the_use_destroys_nothing(sim, playbooks):
    add_vm(sim, scsi1="local-lvm:1")
    sim.add_token("disks", {"/": ["VM.Audit", "VM.Config.Disk", "VM.Config.CPU", "Datastore.Audit", "Sys.Audit"]})
    playbooks.plan(DROP_DISK)
    assert "Grant this login VM.Config.Options" in playbooks.apply(DROP_DISK, who="disks")["web"]
    assert sim.writes == []


@pytest.mark.parametrize("kind", ["vm", "ct"])
@pytest.mark.parametrize("doomed", ["guest", "disk"])
def test_a_plan_that_was_applied_does_not_harm_the_restored_guest(sim, run, playbooks, kind, doomed):
    slot, text = ("scsi1", "local-lvm:1") if kind == "vm" else ("mp0", "local-lvm:1,mp=/data,backup=1")
    sim.add_backup((add_vm if kind == "vm" else add_ct)(sim, 101, "web", **{slot: text}))
    web = {"type": kind, "vmid": 101, "name": "web"}
    hosts = {"web": {**web, **({"state": "absent"} if doomed == "guest" else {"disks": {slot: "absent"}})}}
    playbooks.plan(hosts)
    assert playbooks.apply(hosts) == {}
    run("guest", **web, state="absent")
    run("guest", **web, restore={"backup": "latest"})
    assert "web: has been restored from a backup since" in playbooks.refusal(hosts)

    playbooks.plan(hosts)
    assert playbooks.apply(hosts) == {}
    assert 101 not in sim.guests() if doomed == "guest" else slot not in sim.config(101)


def test_a_restore_that_the_planning_login_cannot_see_does_not_make_the_plan_stale(sim, run, playbooks):
    sim.add_backup(add_vm(sim, scsi1="local-lvm:1"))
    sim.lose(101)
    run("guest", vmid=101, name="web", restore={"backup": "latest"})
    sim.add_token("narrow", {"/": ["VM.Audit", "Datastore.Audit"]})
    playbooks.plan(DROP_DISK, who="narrow")
    assert playbooks.apply(DROP_DISK) == {}
    assert "scsi1" not in sim.config(101)


def test_a_read_only_plan_foresees_that_a_creation_note_is_removed(sim, playbooks):
    add_vm(sim, description="Mine\n\n[steady.proxmox: created for the approved plan 0123456789ab]")
    hosts = {"web": {"vmid": 101}}
    playbooks.plan(hosts)
    assert playbooks.apply(hosts) == {}
    assert sim.config(101)["description"].strip() == "Mine"


def test_a_namesake_that_appears_during_the_clone_is_not_the_approved_guest(sim, playbooks, clock):
    hosts = {"a": {"name": "a", **WAYS["clone"], **WORK}}
    playbooks.plan(hosts)
    sim.intercept("POST", "*/clone", before=lambda _: add_stranger(sim, "clone"))
    with clock.hurried():
        assert "vm a (120) was created by someone else" in playbooks.apply(hosts)["a"]
    assert set(sim.guests()) == {120, 9000, 9100}
    assert [write for write in sim.writes if "/120" in write.path] == []


@pytest.mark.parametrize("origin", [cloned_vm, cloned_ct])
def test_an_approved_rebuild_takes_its_safeguard_once(sim, run, tmp_path, origin):
    playbooks, hosts = Playbooks(run, tmp_path / "plan.json"), {"web": {**origin(sim), "safeguard": "rollback"}}
    playbooks.plan(hosts)
    assert playbooks.apply(hosts) == {}
    assert len([write for write in sim.writes if write.path.endswith("/snapshot")]) == 1
    assert "has used the approved plan" in sim.config(101)["description"]
    assert is_settled(run, "guest", **hosts["web"])
