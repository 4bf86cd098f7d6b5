"""Whose a volume is, on storages that name them in their own ways."""

import pytest

from tests.support.guests import add_ct, add_vm, edit
from tests.support.modules import changes
from tests.support.outcomes import converges, is_settled, refusal

GIB = 2**30
LUN, CLAIM = "san:0.0.1.scsi-3600", "local-lvm:vm-9999-pvc-0a1b"
KINDS = {"vm": (add_vm, "vm_disks", "scsi1", {}), "ct": (add_ct, "ct_disks", "mp0", {"mp": "/data"})}


def volids(sim):
    return {volume.volid for volume in sim.volumes()}


def stray(sim):
    sim.add_volume("local-lvm:vm-9999-data", GIB)
    return "local-lvm:vm-9999-data"


def warned(result):
    return " ".join(result.get("warnings", ()))


@pytest.fixture
def lun(sim):
    sim.add_storage("san", "iscsi")
    sim.add_volume(LUN, GIB)
    return LUN


@pytest.fixture(params=["drbd", "opaque"])
def own(request, sim):
    """The volume in scsi1 of VM 101, on a storage whose names are not Proxmox's."""
    sim.add_storage("odd", request.param, opaque=request.param == "opaque")
    add_vm(sim, scsi1="odd:1")
    return sim.volume(101, "scsi1").volid


@pytest.mark.parametrize("guarded", [False, True])
def test_an_own_volume_is_destroyed_under_that_word(run, sim, own, guarded):
    entry = {"state": "absent", **({"volume": own} if guarded else {})}
    result = converges(run, "vm_disks", vmid=101, disks={"scsi1": entry})
    assert (changes(result), own in volids(sim)) == ({"scsi1": (f"{own}, 1G", "(destroyed)")}, False)


def test_an_own_volume_is_detached_attached_grown_and_moved(run, sim, own):
    data = sim.volume(101, "scsi1").content
    assert changes(converges(run, "vm_disks", vmid=101, disks={"scsi1": "detached"}))["scsi1"][1] == "(detached)"
    converges(run, "vm_disks", vmid=101, disks={"scsi2": {"volume": own}})
    converges(run, "vm_disks", vmid=101, disks={"scsi2": {"size": 2}})
    converges(run, "vm_disks", vmid=101, disks={"scsi2": {"storage": "shared"}})
    moved = sim.volume(101, "scsi2")
    assert (moved.content, moved.size, own in volids(sim)) == (data, 2 * GIB, False)


def test_an_own_volume_is_listed_and_goes_with_its_guest(run, sim, own):
    info = run("guest_info", vmid=101)["guests"][0]
    assert (info["volumes"]["scsi1"], info["disks"]["scsi1"]) == (own, {"size": "1G", "storage": "odd"})
    assert changes(converges(run, "guest_state", vmid=101, state="absent"))["scsi1"][1] == "(destroyed)"
    assert not volids(sim)


def test_no_storage_is_listed_without_work_on_a_volume(run, sim, own):
    declared = {"vmid": 101, "node": "pve1", "disks": {"scsi1": {"size": 1, "storage": "odd"}}}
    assert is_settled(run, "vm_disks", **declared)
    assert len(sim.requests) == 1
    run("vm_config", vmid=101, config={"cores": 2})
    assert not [each for each in sim.requests if "storage" in each.path]


@pytest.mark.parametrize("volume", ["odd:vol-101", "local:555/vm-101-disk-7.raw"])
def test_a_number_in_the_name_does_not_make_an_owner(run, sim, volume):
    sim.add_storage("odd", "opaque", opaque=True)
    sim.add_volume(volume, GIB, owner=555)
    add_vm(sim, scsi1=volume)
    assert "another guest (555)" in run.error("vm_disks", vmid=101, disks={"scsi1": {"storage": "shared"}})
    assert changes(run("vm_disks", vmid=101, disks={"scsi1": "absent"}))["scsi1"][1] == "(removed)"
    assert volume in volids(sim)


def test_a_login_that_cannot_list_says_so_and_risks_nothing(run, sim):
    sim.add_storage("odd", "opaque", opaque=True)
    add_vm(sim, scsi1="odd:1")
    volume = sim.volume(101, "scsi1").volid
    plan = run("vm_disks", vmid=101, disks={"scsi1": "absent"}, check=True, who="auditor")
    assert f"cannot tell whose {volume} is" in warned(plan)
    info = run("guest_info", vmid=101, who="auditor")["guests"][0]
    assert (info["owner_unknown"], info["disks"]["scsi1"]) == ({"scsi1": volume}, {"storage": "odd"})

    sim.add_token("blind", {"/vms": ["PVEVMAdmin"], "/storage": ["Datastore.AllocateSpace"]})
    sim.clear_requests()
    message = run.error("vm_disks", vmid=101, disks={"scsi1": {"storage": "shared"}}, who="blind")
    assert ("Datastore.Audit on /storage/odd" in message, sim.writes) == (True, [])


@pytest.mark.parametrize(("name", "storage_type"), [("database-ssd", "lvmthin"), ("base-1-ssd", "dir")])
def test_a_storage_is_not_taken_for_a_base_image(run, sim, name, storage_type):
    sim.add_storage(name, storage_type)
    add_vm(sim, scsi0=f"{name}:1")
    converges(run, "guest", vmid=101, node="pve2", migrate=True)
    volume = sim.volume(101, "scsi0").volid
    sim.call("root", "POST", f"{sim.path(101)}/template")
    assert sim.volume(101, "scsi0").volid != volume
    assert is_settled(run, "vm_disks", vmid=101, disks={"scsi0": {"volume": volume}})


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("guard", [None, "borrow", "volume"])
def test_a_borrowed_volume_is_attached_and_outlives_its_slot(run, sim, lun, kind, guard):
    add, module, slot, options = KINDS[kind]
    vmid, volume = add(sim), lun if kind == "vm" else stray(sim)
    converges(run, module, vmid=vmid, disks={slot: {"borrow": volume, **options}})
    info = run("guest_info", vmid=vmid, who="auditor")["guests"][0]
    assert (info["disks"][slot], info["borrowed"]) == ({"borrow": volume, **options}, {slot: volume})
    assert slot not in info["volumes"]
    result = converges(run, module, vmid=vmid, disks={slot: {"state": "absent", **({guard: volume} if guard else {})}})
    assert (changes(result), volume in volids(sim)) == ({slot: (f"{volume}, 1G", "(removed)")}, True)
    assert volume not in str(sim.config(vmid))


def test_a_container_keeps_an_entry_for_a_detached_borrowed_volume(run, sim):
    volume = stray(sim)
    add_ct(sim, mp0=f"{volume},mp=/data")
    assert changes(converges(run, "ct_disks", vmid=201, disks={"mp0": "detached"}))["mp0"][1] == "(detached)"
    assert sim.config(201)["unused0"] == volume


def test_a_new_guest_borrows_and_its_end_spares_the_volume(run, sim, lun):
    add_vm(sim, 9000, "tpl", template=True)
    run("guest", vmid=101, name="db", clone={"source": 9000}, disks={"scsi1": {"borrow": lun}})
    assert sim.volume(101, "scsi1").volid == lun
    assert "scsi1" not in changes(converges(run, "guest_state", vmid=101, state="absent"))
    assert lun in volids(sim)


@pytest.mark.parametrize(
    ("disks", "words"),
    [
        ({"scsi2": {"borrow": LUN, "size": 2}}, "borrow and size do not go together"),
        ({"scsi2": {"borrow": "local-lvm:8"}}, "a volume such as"),
        ({"scsi2": {"borrow": "nowhere:vm-5-x"}}, "no storage 'nowhere'"),
        ({"scsi2": {"borrow": "local:iso/install.iso"}}, "only as a CD-ROM"),
        ({"scsi0": {"borrow": "local-lvm:vm-101-disk-0"}}, "Write volume instead"),
        ({"scsi0": {"borrow": "local-lvm:vm-101-disk-0", "state": "absent"}}, "Write volume instead"),
        ({"scsi0": {"borrow": CLAIM}}, "Empty it first"),
        ({"scsi2": {"volume": CLAIM}}, "use borrow"),
        ({"scsi1": {"size": 2}}, "never grown"),
        ({"scsi1": {"storage": "shared"}}, "never moved"),
    ],
)
def test_refusals_around_borrowing(run, sim, lun, disks, words):
    add_vm(sim, scsi1=lun)
    assert words in refusal(run, "vm_disks", vmid=101, disks=disks)


def test_a_borrow_guard_spares_whatever_else_is_in_the_slot(run, sim, lun):
    add_vm(sim)
    assert is_settled(run, "vm_disks", vmid=101, disks={"scsi0": {"borrow": lun, "state": "absent"}})


def test_a_borrowed_local_volume_keeps_its_guest_on_the_node(run, sim):
    sim.add_volume(CLAIM, GIB)
    add_vm(sim, scsi1=CLAIM)
    assert f"{CLAIM} is borrowed" in refusal(run, "guest", vmid=101, node="pve2", migrate=True)


def test_a_claim_of_kubernetes_is_not_declared(run, sim):
    sim.add_volume(CLAIM, GIB)
    add_vm(sim, scsi1=f"{CLAIM},wwn=0x5056432d49443031")
    info = run("guest_info", vmid=101)["guests"][0]
    assert (list(info["disks"]), info["borrowed"]) == (["scsi0"], {"scsi1": CLAIM})
    edit(sim, 101, delete="scsi1")
    assert is_settled(run, "vm_disks", vmid=101, disks=info["disks"])


@pytest.mark.parametrize("kind", KINDS)
def test_volume_attaches_an_own_volume_that_no_config_names(run, sim, kind):
    add, module, slot, options = KINDS[kind]
    vmid = add(sim)
    volume = f"local-lvm:vm-{vmid}-disk-7"
    sim.add_volume(volume, GIB)
    converges(run, module, vmid=vmid, disks={slot: {"volume": volume, **options}})
    assert sim.volume(vmid, slot).volid == volume


def test_a_new_guest_takes_up_a_volume_that_was_named_by_hand(run, sim):
    add_vm(sim, 9000, "tpl", template=True)
    sim.add_volume("local-lvm:vm-101-data", GIB)
    disks = {"scsi1": {"volume": "local-lvm:vm-101-data"}}
    run("guest", vmid=101, name="db", clone={"source": 9000}, disks=disks)
    assert sim.volume(101, "scsi1").volid == "local-lvm:vm-101-data"


@pytest.mark.parametrize("who", ["admin", "operator"])
@pytest.mark.parametrize(
    "entry",
    [
        {"volume": "local-lvm:vm-101-disk-7"},
        {"borrow": "local-lvm:vm-555-disk-7"},
        {"import_from": "local-lvm:vm-555-disk-7", "storage": "shared"},
    ],
    ids=lambda entry: next(iter(entry)),
)
def test_a_missing_volume_is_refused_by_whoever_could_see_it(run, sim, entry, who):
    add_vm(sim)
    declared = {"vmid": 101, "disks": {"scsi0": {"size": 9}, "scsi1": entry}}
    for check in (True, False):
        assert "disk-7 does not exist" in run.error("vm_disks", check=check, who=who, **declared)
    assert sim.writes == []
    assert "cannot tell whether" in warned(run("vm_disks", check=True, who="auditor", **declared))


def test_a_read_only_login_learns_of_a_source_from_its_owner(run, sim):
    add_vm(sim)
    add_vm(sim, 102, "source")
    disks = {"scsi1": {"import_from": "local-lvm:vm-102-disk-0", "storage": "shared"}}
    assert not warned(run("vm_disks", vmid=101, disks=disks, check=True, who="auditor"))
    converges(run, "vm_disks", vmid=101, disks=disks)


def test_a_source_that_the_run_destroys_first_is_refused(run, sim):
    add_vm(sim)
    disks = {"scsi0": "absent", "scsi1": {"import_from": "local-lvm:vm-101-disk-0", "storage": "shared"}}
    assert "before the import" in refusal(run, "vm_disks", vmid=101, disks=disks)


def test_a_spent_entry_is_warned_of(run, sim):
    add_vm(sim, scsi1="local-lvm:1")
    declared = {"vmid": 101, "disks": {"scsi1": {"state": "absent", "volume": "local-lvm:vm-101-disk-1"}}}
    assert not warned(run("vm_disks", **declared))
    again = run("vm_disks", **declared)
    assert (again["changed"], "Remove that entry: Proxmox uses names again" in warned(again)) == (False, True)


@pytest.mark.parametrize("storage_type", ["zfspool", "dir"])
def test_a_mount_without_a_limit(run, sim, storage_type):
    sim.add_storage("tank", storage_type)
    add_ct(sim)
    entry = {"size": 0, "storage": "tank", "mp": "/data"}
    converges(run, "ct_disks", vmid=201, disks={"mp0": entry})
    assert (sim.volume(201, "mp0").size, "size=0T" in sim.config(201)["mp0"]) == (0, True)
    assert run("guest_info", vmid=201)["guests"][0]["disks"]["mp0"] == {**entry, "backup": True}
    assert is_settled(run, "ct_disks", vmid=201, disks={"mp0": {"size": "0T"}})
    for disks, words in (
        ({"mp0": {"size": 8}}, "would shrink it"),
        ({"mp0": {"storage": "local-lvm"}}, "needs ZFS or a directory"),
        ({"mp1": {**entry, "storage": "local-lvm"}}, "needs ZFS or a directory"),
        ({"rootfs": {"size": 0}}, "cannot lift"),
    ):
        assert words in refusal(run, "ct_disks", vmid=201, disks=disks)
    cloned = {"vmid": 202, "name": "copy", "source": 201, "storage": "local-lvm"}
    assert "needs ZFS or a directory" in refusal(run, "ct_clone", **cloned)
    converges(run, "ct_disks", vmid=201, disks={"mp0": {"size": 0, "storage": "shared"}})


def test_a_new_container_without_a_limit(run, sim):
    sim.add_storage("tank", "zfspool")
    new = {"type": "ct", "vmid": 201, "name": "box", "node": "pve1", "disks": {"rootfs": {"size": 0}}}
    create = {"ostemplate": "local:vztmpl/debian-12.tar.gz"}
    assert "needs ZFS or a directory" in refusal(run, "guest", create={**create, "storage": "local-lvm"}, **new)
    converges(run, "guest", create={**create, "storage": "tank"}, **new)
    assert sim.volume(201, "rootfs").size == 0


def test_a_running_container_cannot_be_rid_of_a_borrowed_volume_by_name(run, sim):
    volume = stray(sim)
    add_ct(sim, mp0=f"{volume},mp=/data", running=True)
    disks = {"mp0": {"borrow": volume, "state": "absent"}}
    assert "Stop it first" in refusal(run, "ct_disks", vmid=201, disks=disks)
    converges(run, "guest", type="ct", vmid=201, disks=disks, state="stopped")
    assert volume not in str(sim.config(201))


@pytest.mark.parametrize("disks", [{"cloudinit": {}}, {"scsi1": {"size": 1, "storage": "san"}}])
def test_no_volume_is_planned_on_a_storage_of_luns(run, sim, lun, disks):
    add_vm(sim, scsi0=lun)
    assert "(iscsi) only offers LUNs" in refusal(run, "guest", vmid=101, disks=disks)


def test_a_borrowed_volume_that_waits_for_the_restart_is_reported_once(run, sim, lun):
    add_vm(sim, running=True)
    result = run("guest", vmid=101, disks={"sata0": {"borrow": lun}}, restart="if_pending")
    assert ([each["key"] for each in result["changes"]], result.get("warnings")) == (["sata0", "power"], None)
    assert (sim.config(101)["sata0"].startswith(lun), sim.guest(101).starts) == (True, 2)


def test_a_mount_on_a_third_partys_storage_is_reported_as_destroyed(run, sim):
    sim.add_storage("odd", "opaque", opaque=True)
    add_ct(sim, mp0="odd:1,mp=/data")
    volume = sim.volume(201, "mp0")
    result = run("guest", type="ct", vmid=201, disks={"mp0": "absent"})
    assert (changes(result), result.get("warnings")) == ({"mp0": (f"{volume.volid}, 1G", "(destroyed)")}, None)
    assert volume not in sim.volumes()


@pytest.mark.parametrize("away", [{"disks": {"mp0": "absent"}}, {"disks": {}, "exclusive": True}])
def test_a_volume_that_a_stop_would_only_make_is_not_planned_away(run, sim, away):
    add_ct(sim, running=True, mp0="local-lvm:1,mp=/data")
    edit(sim, 201, mp0="local-lvm:2,mp=/data")
    declared = {"type": "ct", "vmid": 201, "state": "stopped", **away}
    assert "a pending change gives it a new volume" in refusal(run, "guest", **declared)


def test_a_guest_migrates_with_its_lun(run, sim, lun):
    add_vm(sim, scsi1=lun)
    run("guest_placement", vmid=101, node="pve2")
    assert (sim.guest(101).node, sim.config(101)["scsi1"].startswith(lun)) == ("pve2", True)


def test_a_pending_disk_on_a_third_partys_storage_is_shown_as_detached(run, sim):
    sim.add_storage("odd", "opaque", opaque=True)
    add_vm(sim, running=True)
    edit(sim, 101, sata0="odd:1")
    assert changes(run("guest", vmid=101, disks={"sata0": {"state": "detached"}}))["sata0"][1] == "(detached)"
    assert sim.config(101)["unused0"].startswith("odd:")
