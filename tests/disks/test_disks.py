"""Every kind of disk work, judged by what is on the storage."""

import pytest

from tests.support.guests import add_ct, add_vm, edit
from tests.support.modules import changes
from tests.support.outcomes import converges, is_settled, refusal

MIB, GIB = 2**20, 2**30
ISO, IMAGE, HOST_DISK = "local:iso/install.iso", "local:import/cloud.qcow2", "/dev/disk/by-id/ata-DISK1"
GUESTS = {"vm": (add_vm, "vm_disks", "scsi1", {}), "ct": (add_ct, "ct_disks", "mp0", {"mp": "/data"})}


def contents(sim, vmid):
    return {volume.content for volume in sim.volumes(vmid)}


@pytest.mark.parametrize("sim", ["9.2", "8.4"], indirect=True)
@pytest.mark.parametrize("kind", ["vm", "ct"])
@pytest.mark.parametrize("storage_type", ["dir", "lvmthin", "lvm", "zfspool", "rbd"])
def test_a_volume_lives_its_life_on_each_type_of_storage(run, sim, kind, storage_type):
    add, module, slot, options = GUESTS[kind]
    sim.add_storage("store", storage_type)
    vmid = add(sim)
    others = contents(sim, vmid)

    def apply(entry, slot=slot):
        return converges(run, module, vmid=vmid, disks={slot: entry})

    apply({"size": "1025M", "storage": "store", **options})
    data = sim.volume(vmid, slot).content
    apply({"size": "2561M", "storage": "store", "replicate": False})
    assert 2561 * MIB <= sim.volume(vmid, slot).size <= 2564 * MIB
    apply({"size": "2561M", "storage": "shared"})
    volume = sim.volume(vmid, slot)
    assert (volume.content, volume.volid[:7], contents(sim, vmid)) == (data, "shared:", {*others, data})

    assert changes(apply("detached"))[slot][1] == "(detached)"
    assert sim.config(vmid)["unused0"] == volume.volid
    new_slot = slot[:-1] + "7"
    apply({"volume": volume.volid, **options}, new_slot)
    assert (sim.volume(vmid, new_slot).content, "unused0" in sim.config(vmid)) == (data, False)

    assert changes(apply({"state": "absent"}, new_slot))[new_slot][1] == "(destroyed)"
    assert contents(sim, vmid) == others
    assert not [key for key in sim.config(vmid) if key.startswith(("unused", "description"))]


def test_options_are_merged_and_the_volume_is_kept(run, sim):
    add_vm(sim, scsi0="local-lvm:8,iothread=1,backup=0")
    result = converges(run, "vm_disks", vmid=101, disks={"scsi0": {"size": 8, "discard": True, "backup": "absent"}})
    assert result["sent"] == [("config", {"scsi0": "local-lvm:vm-101-disk-0,discard=on,iothread=1,size=8G"})]


def test_growth_goes_through_the_resize_call(run, sim):
    add_ct(sim)
    result = converges(run, "ct_disks", vmid=201, disks={"rootfs": {"size": "10G"}})
    assert result["sent"] == [("resize", {"disk": "rootfs", "size": "10G"})]
    assert sim.volume(201, "rootfs").size == 10 * GIB


@pytest.mark.parametrize("state", ["present", "started"])
def test_a_root_volume_is_grown_although_its_label_says_it_has_been(run, sim, state):
    add_ct(sim, running=True)
    sim.edit_config(201, rootfs="local-lvm:vm-201-disk-0,size=10G")
    result = converges(run, "guest", checker="admin", type="ct", vmid=201, disks={"rootfs": {"size": 10}}, state=state)
    assert (changes(result), sim.volume(201, "rootfs").size) == ({"rootfs.size": ("4G", "10G")}, 10 * GIB)


def test_a_label_that_differs_is_checked_against_the_volume(run, sim):
    add_ct(sim)
    edit(sim, 201, rootfs="local-lvm:vm-201-disk-0,size=20G")
    result = run("ct_disks", vmid=201, disks={"rootfs": {"size": 10}})
    assert (changes(result), sim.volume(201, "rootfs").size) == ({"rootfs.size": ("4G", "10G")}, 10 * GIB)
    sim.edit_config(201, rootfs="local-lvm:vm-201-disk-0,size=1G")
    assert is_settled(run, "ct_disks", vmid=201, disks={"rootfs": {"size": 10}})
    assert "smaller than the disk's 10G" in run.error("ct_disks", vmid=201, disks={"rootfs": {"size": 5}})


def test_a_label_that_was_raised_without_the_volume_fails_the_read_back(run, sim):
    add_vm(sim)

    def relabel(*_):
        sim.edit_config(101, scsi0="local-lvm:vm-101-disk-0,size=9G")

    sim.intercept("PUT", "*/resize", status=200, body='{"data": null}', before=relabel)
    assert "has 8G, not 9G" in run.error("vm_disks", vmid=101, disks={"scsi0": {"size": 9}})


def test_a_size_within_the_storages_rounding_is_settled(run, sim):
    add_vm(sim, scsi0="local-lvm:2.5009765625")
    for size in ("2561M", "2562M", "2564M"):
        assert is_settled(run, "vm_disks", vmid=101, disks={"scsi0": {"size": size}}, who="auditor")
    assert "smaller than the disk's 2561M" in refusal(run, "vm_disks", vmid=101, disks={"scsi0": {"size": "2560M"}})


def test_a_disk_is_converted_in_place(run, sim):
    add_vm(sim, scsi0="shared:1,discard=on")
    data = contents(sim, 101)
    converges(run, "vm_disks", vmid=101, disks={"scsi0": {"format": "vmdk", "size": 2}})
    assert "cannot grow a vmdk" in refusal(run, "vm_disks", vmid=101, disks={"scsi0": {"size": 3}})
    converges(run, "vm_disks", vmid=101, disks={"scsi0": {"format": "qcow2", "size": 3}})
    assert (sim.volume(101, "scsi0").format, sim.volume(101, "scsi0").size) == ("qcow2", 3 * GIB)
    assert (contents(sim, 101), "discard=on" in sim.config(101)["scsi0"]) == (data, True)


def test_an_image_is_imported_once_and_then_grown(run, sim):
    add_vm(sim, scsi0=None)
    entry = {"import_from": IMAGE, "storage": "local-lvm"}
    message = refusal(run, "vm_disks", vmid=101, disks={"scsi0": {**entry, "size": "2G"}})
    assert "size 2G is smaller than the disk's 2252M" in message
    result = converges(run, "vm_disks", vmid=101, disks={"scsi0": {**entry, "size": "10G"}})
    assert [call for call, _ in result["sent"]] == ["config", "resize"]
    assert [volume.size for volume in sim.volumes(101)] == [10 * GIB]


def test_a_boot_disk_changes_slot_with_its_options_and_its_place(run, sim):
    add_vm(sim, scsi0="local-lvm:8,discard=on,ssd=1", boot="order=scsi0;net0")
    data = contents(sim, 101)
    disks = {"scsi0": {"state": "absent"}, "virtio0": {"volume": "local-lvm:vm-101-disk-0"}}
    result = converges(run, "vm_disks", vmid=101, disks=disks)
    assert changes(result)["scsi0"][1] == "(moved to virtio0)"
    assert sim.config(101)["virtio0"] == "local-lvm:vm-101-disk-0,discard=on,size=8G"
    assert (sim.config(101)["boot"], contents(sim, 101)) == ("order=virtio0;net0", data)


def test_absent_with_a_volume_destroys_only_that_one(run, sim):
    add_vm(sim, scsi1="local-lvm:1")
    edit(sim, 101, scsi1="local-lvm:2")
    old, new = "local-lvm:vm-101-disk-1", sim.volume(101, "scsi1").volid
    assert "in use as scsi1" in refusal(run, "vm_disks", vmid=101, disks={"scsi2": {"state": "absent", "volume": new}})
    result = converges(run, "vm_disks", vmid=101, disks={"scsi1": {"state": "absent", "volume": old}})
    assert result["sent"] == [("config", {"delete": "unused0"})]
    assert [volume.volid for volume in sim.volumes(101)] == ["local-lvm:vm-101-disk-0", new]


def test_another_guests_volume_is_never_destroyed_or_moved(run, sim):
    add_vm(sim), add_vm(sim, 102, "other")
    edit(sim, 101, scsi1="local-lvm:vm-102-disk-0")
    assert "belongs to another guest" in refusal(run, "vm_disks", vmid=101, disks={"scsi1": {"storage": "shared"}})
    result = converges(run, "vm_disks", vmid=101, disks={"scsi1": "absent"})
    assert (changes(result)["scsi1"][1], len(sim.volumes(102))) == ("(removed)", 1)


def test_a_volume_in_a_snapshot_is_not_destroyed_or_moved(run, sim):
    add_vm(sim)
    sim.call("root", "POST", "/nodes/pve1/qemu/101/snapshot", snapname="before")
    for entry in ("absent", {"storage": "shared"}):
        assert "part of the snapshot before" in refusal(run, "vm_disks", vmid=101, disks={"scsi0": entry})


def test_exclusive_detaches_only_unnamed_data_disks(run, sim):
    special = {"efidisk0": "local-lvm:1", "tpmstate0": "local-lvm:1", "ide0": "local-lvm:cloudinit"}
    special.update({"ide2": f"{ISO},media=cdrom", "scsi5": HOST_DISK})
    add_vm(sim, scsi1="local-lvm:1", scsi2="local-lvm:1", boot="order=scsi0", **special)
    data = contents(sim, 101)
    result = converges(run, "vm_disks", vmid=101, disks={"scsi1": {}}, exclusive=True)
    assert (result["sent"], contents(sim, 101)) == ([("config", {"delete": "scsi2"})], data)


def test_exclusive_leaves_a_containers_root_and_bind_mounts(run, sim):
    add_ct(sim, mp0="local-lvm:1,mp=/a", mp1="/srv/share,mp=/b")
    result = converges(run, "ct_disks", vmid=201, exclusive=True)
    assert (result["sent"], len(sim.volumes(201))) == ([("config", {"delete": "mp0"})], 2)


def test_exclusive_goes_by_the_declared_boot_order(run, sim):
    add_vm(sim, scsi1="local-lvm:1", boot="order=scsi0")
    converges(run, "guest", vmid=101, exclusive=True, config={"boot": ["scsi1"]})
    assert (sim.config(101)["unused0"], sim.config(101)["boot"]) == ("local-lvm:vm-101-disk-0", "order=scsi1")


@pytest.mark.parametrize("sim", ["9.2", "8.4"], indirect=True)
def test_efi_and_tpm_are_made_and_moved_but_never_replaced(run, sim):
    add_vm(sim)
    disks = {"efidisk0": {"storage": "local-lvm", "efitype": "4m", "pre_enrolled_keys": True, "size": 1}}
    disks["tpmstate0"] = {"storage": "local-lvm", "version": 2.0}
    converges(run, "vm_disks", vmid=101, disks=disks)
    data = contents(sim, 101)
    converges(run, "vm_disks", vmid=101, disks={slot: {**disks[slot], "storage": "shared"} for slot in disks})
    assert (contents(sim, 101), "version=v2.0" in sim.config(101)["tpmstate0"]) == (data, True)
    for slot, entry in (("efidisk0", {"efitype": "2m"}), ("tpmstate0", {"version": "v1.2"})):
        assert "never replaced to change an option" in refusal(run, "vm_disks", vmid=101, disks={slot: entry})


@pytest.mark.parametrize("running", [False, True])
def test_a_cd_rom_does_not_join_the_boot_order(run, sim, running):
    add_vm(sim, ide2="none,media=cdrom", boot="order=scsi0", running=running)
    result = converges(run, "vm_disks", vmid=101, disks={"ide2": {"iso": ISO}, "scsi3": {"iso": "none"}})
    assert changes(result) == {"ide2": ("none", ISO), "scsi3": (None, "none")}
    assert (sim.config(101)["boot"], sim.pending(101)) == ("order=scsi0", {})
    assert sim.config(101)["ide2"].startswith(f"{ISO},media=cdrom")


@pytest.mark.parametrize(
    ("held", "entry"),
    [
        ("local-lvm:1", {"iso": "none"}),
        ("local-lvm:1", {"path": HOST_DISK}),
        ("none,media=cdrom", {"size": 1, "storage": "local"}),
        (HOST_DISK, {"size": 1, "storage": "local"}),
    ],
)
def test_one_kind_never_overwrites_another(run, sim, held, entry):
    add_vm(sim, scsi1=held)
    assert "is never overwritten by" in refusal(run, "vm_disks", vmid=101, disks={"scsi1": entry})


def test_a_bind_mount_is_added_changed_and_removed(run, sim):
    add_ct(sim)
    converges(run, "ct_disks", vmid=201, disks={"mp1": {"path": "/srv/share", "mp": "/share"}}, who="root")
    converges(run, "ct_disks", vmid=201, disks={"mp1": {"ro": True}}, who="root")
    assert sim.config(201)["mp1"] == "/srv/share,mp=/share,ro=1"
    converges(run, "ct_disks", vmid=201, disks={"mp1": "absent"})
    assert "mp1" not in sim.config(201)


def test_root_volume_options_keep_the_volume(run, sim):
    add_ct(sim)
    converges(
        run, "ct_disks", vmid=201, disks={"rootfs": {"size": 4, "storage": "local-lvm", "mountoptions": "noatime"}}
    )
    assert sim.config(201)["rootfs"] == "local-lvm:vm-201-disk-0,mountoptions=noatime,size=4G"


def test_destroying_a_container_volume_keeps_the_description(run, sim):
    add_ct(sim, mp0="local-lvm:1,mp=/a", description="ours")
    result = converges(run, "ct_disks", vmid=201, disks={"mp0": "absent"})
    assert (list(changes(result)), sim.config(201)["description"], len(sim.volumes(201))) == (["mp0"], "ours\n", 1)


def test_an_image_inside_an_ova_is_looked_for_by_the_ova(run, sim):
    add_vm(sim)
    disks = {"scsi1": {"import_from": "local:import/app.ova/disk.vmdk", "storage": "local-lvm"}}
    assert "is not on pve1" in refusal(run, "vm_disks", vmid=101, disks=disks)
    sim.add_volume("local:import/app.ova", GIB, "pve1")
    assert list(changes(run("vm_disks", vmid=101, disks=disks, check=True))) == ["scsi1", "scsi1.import_from"]


@pytest.mark.parametrize("size", [1, 4])
def test_an_unused_volume_is_attached_with_the_same_plan_for_a_read_only_login(run, sim, size):
    add_vm(sim, scsi1="local-lvm:1")
    edit(sim, 101, delete="scsi1")
    disks = {"sata0": {"volume": "local-lvm:vm-101-disk-1", "size": size}}
    assert "occupied slots are: sata0" in refusal(run, "vm_disks", vmid=101, disks={**disks, "scsi2": {"size": 1}})
    converges(run, "vm_disks", vmid=101, disks=disks)
    assert sim.volume(101, "sata0").size == size * GIB


def test_a_refused_boot_disk_is_not_also_blamed_on_the_cloudinit_drive(run, sim):
    new = {"name": "base", "node": "pve1", "create": {}}
    message = refusal(run, "guest", **new, disks={"scsi0": {"size": "8G", "storage": "LOCAL-LVM"}, "cloudinit": {}})
    assert "no storage 'LOCAL-LVM'" in message
    assert "cloudinit" not in message

    message = refusal(run, "guest", **new, disks={"ide0": {"iso": "none"}, "cloudinit": {}})
    assert "no disk whose storage it could share" in message
