"""Declared snapshots, and going back to one."""

import pytest

from tests.support.guests import add_ct, add_vm, edit
from tests.support.modules import changes
from tests.support.outcomes import converges, is_settled, refusal, sent

GIB = 2**30
both_releases = pytest.mark.parametrize("sim", ["8.4", "9.2"], indirect=True)
both_types = pytest.mark.parametrize(("add", "slot"), [(add_vm, "scsi0"), (add_ct, "rootfs")], ids=["vm", "ct"])


def snap(sim, vmid, name, **params):
    sim.call("root", "POST", f"{sim.path(vmid)}/snapshot", snapname=name, **params)


@both_releases
@both_types
def test_takes_describes_and_deletes_only_what_is_named(sim, run, add, slot):
    vmid = add(sim, running=True)
    for name in ("theirs", "old", "kept"):
        snap(sim, vmid, name, description="by hand")
    before, _ = sim.volume(vmid, slot).snapshots["kept"], sim.write_volume(vmid, slot)
    wanted = {"golden": {"description": "Two\nlines & 100%\n"}, "old": "absent", "kept": {"description": "absent"}}
    result = converges(run, "guest_snapshots", vmid=vmid, snapshots={**wanted, "never": "absent", "blank": None})
    assert changes(result) == {
        "snapshots.golden": (None, "present"),
        "snapshots.golden.description": (None, "Two\nlines & 100%"),
        "snapshots.kept.description": ("by hand", None),
        "snapshots.old": ("present", "(destroyed)"),
    }
    assert [call for call, _ in result["sent"]] == ["snapshot", "config", "old"]
    found = {name: saved.get("description", "").rstrip() for name, saved in sim.snapshots(vmid).items()}
    assert found == {"theirs": "by hand", "kept": "", "golden": "Two\nlines & 100%"}
    assert sim.volume(vmid, slot).snapshots["kept"] == before


@pytest.mark.parametrize(
    "spelling", ["golden", ["golden"], {"golden": True}, {"golden": {}}, {" golden": {"description": ""}}]
)
def test_a_snapshot_is_never_retaken_and_costs_one_read(sim, run, spelling):
    add_vm(sim)
    snap(sim, 101, "golden", description="by hand")
    edit(sim, 101, cores=4)
    assert is_settled(run, "guest", vmid=101, node="pve1", snapshots=spelling, safeguard=True)
    assert [request.path.rpartition("/")[2] for request in sim.requests] == ["pending", "snapshot"]
    assert is_settled(run, "guest", vmid=101, node="pve1")
    assert len(sim.requests) == 1


def test_a_new_guests_snapshot_is_in_its_plan_and_is_taken_last(sim, run):
    add_vm(sim, 9000, "tpl", template=True)
    declared = {"name": "new", "clone": {"source": "tpl"}, "config": {"cores": 2}, "state": "started"}
    result = converges(run, "guest", **declared, snapshots={"golden": {"vmstate": True}}, safeguard="rollback")
    assert changes(result)["snapshots.golden"] == (None, "present, with the VM's memory")
    assert [call for call, _ in result["sent"]] == ["clone", "config", "start", "snapshot"]
    assert (sim.snapshots(100)["golden"]["cores"], "vmstate" in sim.snapshots(100)["golden"]) == (2, True)


@pytest.mark.parametrize(
    ("snapshots", "words"),
    [
        ({"2026-01": True}, "'2026-01' is not a snapshot name"),
        ({"v1.2": None}, "'v1.2' is not a snapshot name"),
        (["a" * 41], "is not a snapshot name"),
        ({"Pending": True}, "Pending: Proxmox reserves"),
        ({"steady-safeguard": True}, "is the safeguard's"),
        ({"golden": False}, "golden: False is not true, absent"),
        ({"golden": {"descripton": None}}, "Did you mean description?"),
        ({"golden": {"vmstate": "perhaps"}}, "golden: vmstate: 'perhaps' is not a boolean"),
        ("absent", "only a snapshot that is named"),
        (5, "neither a list of names nor a mapping"),
    ],
)
def test_bad_input_is_refused_by_name(sim, run, snapshots, words):
    add_vm(sim)
    assert words in refusal(run, "guest", vmid=101, config={"cores": 2}, snapshots=snapshots)


def test_a_disk_that_cannot_have_snapshots_is_refused_in_the_plan(sim, run):
    add_vm(sim, scsi1="local:1,backup=0")
    add_ct(sim, mp0="/srv,mp=/srv")
    add_vm(sim, 9000, "tpl", template=True)
    spec = {"snapshots": ["golden"], "config": {"cores": 2}}
    assert "of scsi1 (local:101/vm-101-disk-0.raw)." in refusal(run, "guest", vmid=101, **spec)
    assert "of mp0 (/srv)." in refusal(run, "guest", vmid=201, type="ct", **spec)
    new = {"name": "new", "clone": {"source": "tpl"}, "disks": {"scsi1": {"size": 1, "storage": "shared"}}}
    assert "of scsi1 (shared:(new))." in refusal(run, "guest", **new, **spec)
    assert "a template can have no snapshot" in refusal(run, "guest", name="tpl", allow_template=True, **spec)
    converges(run, "guest", vmid=101, disks={"scsi1": {"format": "qcow2"}}, **spec)
    assert list(sim.snapshots(101)) == ["golden"]


def test_a_third_partys_storage_is_asked(sim, run):
    sim.add_storage("vendor", "anytype", opaque=True)
    add_vm(sim, scsi0="vendor:1")
    sim.intercept("GET", "*/feature", status=200, body='{"data": {"hasFeature": 0}}', times=2)
    assert "cannot take a snapshot of scsi0" in refusal(run, "guest_snapshots", vmid=101, snapshots=["golden"])
    converges(run, "guest_snapshots", vmid=101, snapshots=["golden"])


@pytest.mark.parametrize(
    ("work", "first"),
    [
        ({"disks": {"scsi1": {"state": "absent"}}}, True),
        ({"disks": {"scsi1": {"storage": "shared"}}}, True),
        ({"node": "pve2", "migrate": True}, True),
        ({"state": "template"}, True),
        ({"config": {"cores": 2}}, False),
    ],
)
def test_a_snapshot_goes_first_only_if_it_is_in_the_way(sim, run, work, first):
    add_vm(sim, scsi1="local-lvm:1")
    snap(sim, 101, "old")
    calls = [call for call, _ in converges(run, "guest", vmid=101, snapshots={"old": "absent"}, **work)["sent"]]
    assert (calls.index("old"), len(calls), sim.snapshots(101)) == (0 if first else 1, 2, {})


def test_a_volume_that_only_a_snapshot_held_stands_in_the_diff(sim, run):
    add_ct(sim, mp0="local-lvm:1,mp=/data")
    snap(sim, 201, "old")
    edit(sim, 201, delete="mp0")
    edit(sim, 201, delete="unused0")
    result = converges(run, "guest_snapshots", vmid=201, snapshots={"old": "absent"})
    assert changes(result)["unused.old.mp0"] == (None, "local-lvm:vm-201-disk-1, 1G")
    assert "local-lvm:vm-201-disk-1" in sim.config(201).values()


def test_a_destroy_names_the_volume_that_outlives_it_because_only_a_snapshot_held_it(sim, run):
    add_ct(sim, mp0="local-lvm:1,mp=/data")
    snap(sim, 201, "old")
    edit(sim, 201, delete="mp0")
    edit(sim, 201, delete="unused0")
    (warning,) = converges(run, "guest_state", vmid=201, state="absent")["warnings"]
    (left,) = sim.volumes(201)
    assert f"pvesm free {left.volid}" in warning


def test_an_incomplete_snapshot_is_not_taken_for_a_good_one(sim, run):
    add_vm(sim)
    snap(sim, 101, "golden")
    sim.fail_task("qmdelsnapshot", "lvremove failed")
    assert "lvremove failed" in run.error("guest_snapshots", vmid=101, snapshots={"golden": "absent"})
    sim.edit_config(101, lock=None)
    assert "incomplete" in refusal(run, "guest_snapshots", vmid=101, snapshots=["golden"])
    assert "incomplete" in refusal(run, "guest_rollback", vmid=101, snapshot="golden")
    assert run("guest_info", vmid=101)["guests"][0]["snapshots"] == {}


def test_export_has_the_lasting_snapshots(sim, run):
    add_ct(sim)
    snap(sim, 201, "golden", description="absent")
    snap(sim, 201, "bare")
    snap(sim, 201, "steady-safeguard")
    exported = run("guest_info", vmid=201, who="auditor")["guests"][0]["snapshots"]
    assert exported == {"bare": {}, "golden": {"description": "absent "}}
    assert is_settled(run, "guest_snapshots", vmid=201, snapshots=exported)


@both_releases
def test_a_rollback_shows_what_returns_and_is_always_changed(sim, run):
    add_vm(sim, scsi1="local-lvm:1", memory=256, description="old", cipassword="first-word", ide2="local-lvm:cloudinit")
    snap(sim, 101, "base", description="snapshot")
    content = sim.volume(101, "scsi0").content
    edit(sim, 101, name="renamed", memory=512, description="new", scsi3="local-lvm:2", delete="scsi1")
    sim.call("root", "PUT", f"{sim.path(101)}/resize", disk="scsi0", size="9G")
    sim.write_volume(101, "scsi0")
    plan = run("guest_rollback", name="renamed", snapshot="base", check=True, who="auditor")
    assert sim.writes == []
    result = run("guest_rollback", name="renamed", snapshot="base")
    assert result["diff"] == plan["diff"]
    shown = changes(result)
    assert set(shown) == {"rollback", "memory", "name", "scsi0.size", "scsi1", "scsi3", "unused0", "vmgenid"}
    assert (shown["scsi0.size"], shown["scsi3"][1], shown["name"]) == (("9G", "8G"), "(detached)", ("renamed", "web"))
    disk = sim.volume(101, "scsi0")
    assert (disk.content, disk.size, sim.config(101)["description"]) == (content, 8 * GIB, "new")
    assert sim.snapshots(101)["base"]["cipassword"] not in str(result)
    sim.clear_requests()
    assert (run("guest_rollback", guest=result["guest"], snapshot="base")["changed"], len(sim.writes)) == (True, 1)


def test_a_rollback_shows_no_variable_of_a_container(sim, run):
    add_ct(sim, env="TOKEN=first-secret")
    snap(sim, 201, "base")
    edit(sim, 201, env="TOKEN=second-secret")
    result = run("guest_rollback", vmid=201, snapshot="base")
    assert ("env" in changes(result), "-secret" in str(result)) == (True, False)
    assert sim.config(201)["env"] == "TOKEN=first-secret"


@both_types
def test_a_rollback_refuses_what_it_was_not_allowed(sim, run, add, slot):
    vmid = add(sim, running=True, protection=1)
    snap(sim, vmid, "base")
    assert "Did you mean base?" in refusal(run, "guest_rollback", vmid=vmid, snapshot="bas")
    assert "is protected" in refusal(run, "guest_rollback", vmid=vmid, snapshot="base", force_stop=True)
    edit(sim, vmid, protection=0)
    assert "force_stop: true" in refusal(run, "guest_rollback", vmid=vmid, snapshot="base")
    shown = changes(run("guest_rollback", vmid=vmid, snapshot="base", force_stop=True))
    assert (shown["power"], shown["protection"][1], sim.guest(vmid).running) == (("running", "stopped"), "true", False)


@pytest.mark.parametrize("storage", [{"type": "zfspool"}, {"type": "dir", "volume_chain": True, "format": "qcow2"}])
def test_some_storages_go_back_only_to_the_newest_snapshot(sim, run, storage):
    sim.add_storage("tank", **storage)
    add_vm(sim, scsi0="tank:1")
    snap(sim, 101, "first")
    snap(sim, 101, "second")
    assert "first declare second absent" in refusal(run, "guest_rollback", vmid=101, snapshot="first")
    run("guest_rollback", vmid=101, snapshot="second")


@pytest.mark.parametrize("vmstate", [0, 1])
@pytest.mark.parametrize(("who", "first"), [("admin", "vm:101"), ("operator", "shutdown")])
def test_ha_is_suspended_for_a_rollback_or_else_stops_the_guest_first(sim, run, vmstate, who, first):
    sim.set(ha_seconds=0.01)
    add_vm(sim, running=True)
    sim.set_ha(101, "started")
    snap(sim, 101, "base", vmstate=vmstate)
    run("guest_rollback", vmid=101, snapshot="base", force_stop=True, who=who)
    sim.settle()
    assert [call for call, _ in sent(sim) if call != "config"][:2] == [first, "rollback"]
    assert "description" not in sim.config(101)
    assert (sim.guest(101).running, sim.ha(101)["state"]) == ((True, "started") if vmstate else (False, "stopped"))


def test_a_rollback_does_not_orphan_a_volume_that_is_only_pending(sim, run):
    add_vm(sim, running=True)
    snap(sim, 101, "base")
    edit(sim, 101, sata0="local-lvm:1")
    run("guest_rollback", vmid=101, snapshot="base", force_stop=True)
    assert sim.config(101)["unused0"] == "local-lvm:vm-101-disk-1"
