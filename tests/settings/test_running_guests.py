"""Live and pending changes, and the entries that others left pending."""

import contextlib

import pytest

from tests.pvesim import ApiError
from tests.support.guests import add_ct, add_vm, edit
from tests.support.modules import changes
from tests.support.outcomes import converges, is_settled, refusal


def effects(result):
    return {change["key"]: change["effect"] for change in result["changes"]}


def leave_pending(sim, **params):
    """A write that fails halfway leaves its deletions pending, also on a stopped VM."""
    with contextlib.suppress(ApiError):
        edit(sim, 101, boot="order=scsi9", **params)
    assert sim.pending(101)


def test_pending_keys_are_reported_on_every_run_and_nothing_restarts(run, sim):
    add_vm(sim, running=True)
    config = {"cores": 2, "onboot": True, "net0": {"tag": 10}}
    result = converges(run, "vm_config", vmid=101, config=config)
    assert effects(result) == {"cores": "restart", "net0.tag": "now", "onboot": "now"}
    assert result["diff"]["after"] == "cores: 2  # after restart\nnet0.tag: 10\nonboot: true\n"
    assert run("vm_config", vmid=101, config=config)["pending"] == result["pending"] == ["cores"]
    assert (sim.pending(101), sim.guest(101).starts) == ({"cores": 2}, 1)


def test_a_running_container_takes_memory_and_a_new_mount_at_once(run, sim):
    add_ct(sim, running=True)
    disks = {"mp0": {"size": 1, "storage": "local-lvm", "mp": "/data"}}
    result = converges(run, "guest", type="ct", vmid=201, config={"memory": "1G", "tty": 1}, disks=disks)
    assert (sim.config(201)["memory"], "mp0" in sim.config(201)) == (1024, True)
    assert result["pending"] == list(sim.pending(201)) == ["tty"]


@pytest.mark.parametrize(("add", "kind", "config"), [(add_vm, "vm", {"cores": 2}), (add_ct, "ct", {"tty": 1})])
def test_if_pending_restarts_once(run, sim, add, kind, config):
    vmid = add(sim, running=True)
    result = converges(run, "guest", type=kind, vmid=vmid, config=config, restart="if_pending")
    guest = sim.guest(vmid)
    assert (result["pending"], sim.pending(vmid), guest.starts, guest.running) == ([], {}, 2, True)
    assert config.items() <= sim.config(vmid).items()


def test_hot_plugged_memory_needs_no_restart(run, sim):
    add_vm(sim, running=True, memory=2048, numa=1, hotplug="memory,disk")
    result = converges(run, "guest", vmid=101, config={"memory": "4G"}, restart="if_pending")
    assert (effects(result), sim.config(101)["memory"], sim.guest(101).starts) == ({"memory": "now"}, "4096", 1)
    assert "cannot go below 1024" in refusal(run, "vm_config", vmid=101, config={"memory": 512})


def test_declaring_the_value_in_force_takes_a_pending_change_back(run, sim):
    add_vm(sim, running=True, cpu="host", sata0="local-lvm:1", boot="order=sata0;scsi0")
    edit(sim, 101, cores=4, cpu="kvm64", scsi0="local-lvm:vm-101-disk-1,ssd=1", delete="sata0,scsihw")
    before = sim.config(101)
    config = {"cores": 1, "cpu": {"cputype": "host"}, "scsihw": "virtio-scsi-single"}
    disks = {"scsi0": {"ssd": False}, "sata0": {"size": 1, "storage": "local-lvm"}}
    converges(run, "guest", vmid=101, config=config, disks=disks)
    assert (sim.pending(101), len(sim.volumes(101))) == ({}, 2)
    assert {**sim.config(101), "digest": ""} == {**before, "digest": ""}


def test_growing_a_disk_with_a_pending_change_leaves_no_stale_size(run, sim):
    add_vm(sim, running=True)
    edit(sim, 101, scsi0="local-lvm:vm-101-disk-0,discard=on")
    converges(run, "vm_disks", vmid=101, disks={"scsi0": {"size": 20}})
    assert sim.pending(101) == {"scsi0": "local-lvm:vm-101-disk-0,discard=on,size=20G"}
    assert sim.config(101)["scsi0"] == "local-lvm:vm-101-disk-0,size=20G"


def test_a_disk_that_waits_for_a_restart_is_allocated_once(run, sim):
    add_vm(sim, running=True)
    result = converges(run, "vm_disks", vmid=101, disks={"sata0": {"size": 1, "storage": "local-lvm"}})
    assert (result["pending"], len(sim.volumes(101))) == (["sata0"], 2)
    assert "waits for a restart" in refusal(run, "vm_disks", vmid=101, disks={"sata0": {"size": 2}})
    converges(run, "vm_disks", vmid=101, disks={"sata0": "absent"})
    assert (sim.pending(101), len(sim.volumes(101))) == ({}, 1)


def test_a_pending_boot_order_survives_a_change_of_medium(run, sim):
    add_vm(sim, running=True, ide2="none,media=cdrom", boot="order=scsi0")
    edit(sim, 101, boot="order=net0;scsi0")
    converges(run, "vm_disks", vmid=101, disks={"ide2": {"iso": "local:iso/install.iso"}})
    assert sim.pending(101) == {"boot": "order=net0;scsi0"}


def test_work_that_a_running_guest_cannot_take_is_refused_and_done_once_stopped(run, sim):
    add_vm(sim, running=True), add_ct(sim, running=True, mp0="local-lvm:1,mp=/a")
    assert "Stop it first" in refusal(run, "vm_disks", vmid=101, disks={"scsi0": "detached"})
    for disks in ({"mp0": "absent"}, {"rootfs": {"storage": "shared"}}):
        assert "Stop it first" in refusal(run, "ct_disks", vmid=201, disks=disks)
    result = converges(run, "guest", type="ct", vmid=201, state="stopped", disks={"rootfs": {"storage": "shared"}})
    assert [call for call, _ in result["sent"]] == ["shutdown", "move_volume"]


def test_older_pending_entries_of_a_stopped_vm_stand_in_the_diff(run, sim):
    add_vm(sim, scsi1="local-lvm:1", vga="qxl")
    leave_pending(sim, delete="vga,scsi1")
    result = converges(run, "vm_config", vmid=101, config={"cores": 2})
    assert changes(result) == {
        "cores": (None, "2"),
        "scsi1": ("local-lvm:vm-101-disk-1, 1G", "(detached)"),
        "vga": ("qxl", None),
    }
    assert (sim.pending(101), len(sim.volumes(101))) == ({}, 2)


def test_an_older_pending_entry_may_not_destroy_an_unnamed_volume(run, sim):
    add_vm(sim, scsi1="local-lvm:1")
    leave_pending(sim, delete="scsi1", force=1)
    for module, arguments in (("vm_config", {"config": {"cores": 2}}), ("guest_state", {"state": "started"})):
        assert "would destroy local-lvm:vm-101-disk-1" in refusal(run, module, vmid=101, **arguments)
    converges(run, "guest", vmid=101, config={"cores": 2}, disks={"scsi1": "absent"})
    assert len(sim.volumes(101)) == 1


@pytest.mark.parametrize("entry", [{}, "detached"])
def test_naming_the_slot_saves_its_volume_from_a_pending_destroy(run, sim, entry):
    add_vm(sim, scsi1="local-lvm:1", scsi2="local-lvm:1", scsi3="local-lvm:1")
    leave_pending(sim, delete="scsi2,scsi3", force=1)
    converges(run, "guest", vmid=101, disks={"scsi1": "detached", "scsi2": entry, "scsi3": entry}, state="started")
    assert (len(sim.volumes(101)), sim.pending(101), "scsi2" in sim.config(101)) == (4, {}, entry == {})


def test_a_destroy_that_waits_for_a_restart_happens_at_the_restart(run, sim):
    add_vm(sim, running=True, sata0="local-lvm:1")
    result = converges(run, "vm_disks", vmid=101, disks={"sata0": "absent"})
    assert (result["diff"]["after"], len(sim.volumes(101))) == ("sata0: (destroyed)  # after restart\n", 2)
    assert is_settled(run, "guest_state", vmid=101, state="started")
    result = converges(run, "guest_state", vmid=101, restart="if_pending")
    assert (changes(result)["sata0"][1], len(sim.volumes(101))) == ("(destroyed)", 1)


def test_a_stop_does_not_apply_a_removal_that_the_declaration_contradicts(run, sim):
    add_vm(sim, running=True, hotplug="0", scsi1="local-lvm:1", scsi2="local-lvm:1", protection=0)
    edit(sim, 101, delete="net0,scsi1,scsi2")
    net0, data = sim.config(101)["net0"], sim.volume(101, "scsi1").content
    disks = {"scsi1": {"size": 1, "storage": "local-lvm"}, "scsi2": "absent"}
    converges(run, "guest", vmid=101, state="stopped", disks=disks, config={"net0": {"bridge": "vmbr0"}})
    assert (sim.config(101)["net0"], sim.volume(101, "scsi1").content, len(sim.volumes(101))) == (net0, data, 2)


@pytest.mark.parametrize(
    ("options", "detached"), [({}, False), ({"state": "stopped"}, True), ({"restart": "if_pending"}, True)]
)
def test_exclusive_goes_by_the_boot_order_that_the_run_leaves_in_force(run, sim, options, detached):
    add_vm(sim, running=True, sata0="local-lvm:1", boot="order=sata0")
    edit(sim, 101, boot="order=scsi0")
    converges(run, "guest", vmid=101, exclusive=True, config={"onboot": True}, **options)
    assert ("sata0" not in sim.config(101), len(sim.volumes(101))) == (detached, 2)


def test_the_options_of_an_agent_that_is_off_change_at_once(run, sim):
    add_vm(sim, running=True, agent="enabled=0,type=isa")
    result = converges(run, "vm_config", vmid=101, config={"agent": {"type": "virtio"}})
    assert (effects(result), sim.pending(101)) == ({"agent.type": "now"}, {})


def test_a_stop_does_not_make_exclusive_forget_the_declared_boot_order(run, sim):
    add_vm(sim, running=True, scsi1="local-lvm:1")
    edit(sim, 101, boot="order=net0")
    declared = {"config": {"boot": ["scsi0"]}, "exclusive": True, "restart": "if_pending", "state": "stopped"}
    converges(run, "guest", vmid=101, **declared)
    assert ("scsi0" in sim.config(101), "scsi1" in sim.config(101)) == (True, False)


def test_a_boot_order_that_lists_a_missing_device_is_put_back_without_it(run, sim):
    add_vm(sim)
    sim.edit_config(101, boot="order=scsi0;net5")
    result = converges(run, "vm_disks", vmid=101, disks={"ide2": {"iso": "none"}})
    assert (changes(result)["boot"], sim.config(101)["boot"]) == (("scsi0, net5", "scsi0"), "order=scsi0")


def test_exclusive_does_not_guess_between_two_volumes_of_one_slot(run, sim):
    add_ct(sim, running=True, mp0="local-lvm:1,mp=/a")
    edit(sim, 201, mp0="local-lvm:2,mp=/a")
    assert "mp0: a pending change swaps" in refusal(run, "ct_disks", vmid=201, exclusive=True)


def test_an_older_pending_edit_of_a_declared_key_stands_in_the_diff(run, sim):
    add_vm(sim, running=True, hotplug="0", net0="virtio=BC:24:11:00:00:01,bridge=vmbr0")
    edit(sim, 101, net0="e1000=BC:24:11:00:00:01,bridge=vmbr2")
    result = converges(run, "guest", vmid=101, config={"net0": {"tag": 5}}, restart="if_pending")
    assert list(changes(result)) == ["net0.tag", "net0.model", "net0.bridge", "power"]
    assert sim.config(101)["net0"] == "e1000=BC:24:11:00:00:01,bridge=vmbr2,tag=5"


@pytest.mark.parametrize(
    ("kind", "add", "slot", "disk"),
    [("vm", add_vm, "sata0", "local-lvm:1"), ("ct", add_ct, "mp0", "local-lvm:1,mp=/a")],
)
def test_an_older_pending_swap_of_a_declared_disk_stands_in_the_diff(run, sim, kind, add, slot, disk):
    add(sim, 101, running=True, **{slot: disk}, **({"hotplug": "0"} if kind == "vm" else {}))
    old = sim.volume(101, slot).volid
    edit(sim, 101, **{slot: disk})
    result = converges(run, "guest", type=kind, vmid=101, disks={slot: {"replicate": False}}, restart="if_pending")
    assert changes(result)[slot][0] == f"{old}, 1G (detached)"
    assert sim.config(101)["unused0"] == old


def test_a_volume_whose_destruction_is_pending_can_be_attached_elsewhere(run, sim):
    add_vm(sim, running=True, hotplug="0", sata1="local-lvm:1")
    disk = sim.volume(101, "sata1")
    edit(sim, 101, delete="sata1", force=1)
    converges(run, "guest", vmid=101, disks={"sata1": "absent", "scsi2": {"volume": disk.volid}}, state="stopped")
    assert sim.volume(101, "scsi2").content == disk.content


def test_the_options_of_a_boot_disk_wait_for_its_pending_swap(run, sim):
    add_vm(sim, running=True, boot="order=scsi0")
    with pytest.raises(ApiError, match="can't unplug bootdisk"):
        edit(sim, 101, scsi0="local-lvm:1")
    assert "cannot unplug it" in refusal(run, "vm_disks", vmid=101, disks={"scsi0": {"discard": True}})


def test_a_disk_whose_pending_removal_frees_a_slot_stands_in_the_diff(run, sim):
    add_vm(sim, running=True, hotplug="0", ide0="local-lvm:1", scsi1="local-lvm:cloudinit")
    old = sim.volume(101, "ide0").volid
    edit(sim, 101, delete="ide0")
    sim.guest(101).running = False
    result = converges(run, "vm_disks", vmid=101, disks={"cloudinit": {"slot": "ide0"}})
    assert [change["before"] for change in result["changes"] if change["key"] == "ide0"] == [f"{old}, 1G (detached)"]
    assert sim.config(101)["unused0"] == old


def test_a_qcow2_disk_that_waits_for_the_restart_is_reported_once(run, sim):
    add_vm(sim, running=True)
    disks = {"ide0": {"size": 1, "storage": "shared", "format": "qcow2"}}
    result = converges(run, "guest", vmid=101, disks=disks, restart="if_pending")
    assert [change["key"] for change in result["changes"]] == ["ide0", "ide0.format", "power"]


@pytest.mark.parametrize("pending", [{"delete": "mp0"}, {"mp0": "local-lvm:vm-201-disk-1,mp=/other"}])
def test_a_volume_that_had_a_pending_change_and_is_moved_is_reported_as_planned(run, sim, pending):
    add_ct(sim, running=True, mp0="local-lvm:1,mp=/data")
    edit(sim, 201, **pending)
    sim.guest(201).running = False  # it has crashed
    content = sim.volumes(201)[-1].content
    declared = {"type": "ct", "vmid": 201, "disks": {"mp0": {"storage": "local", "size": 2}}}
    plan, result = run("guest", **declared, check=True), run("guest", **declared)
    assert (result["changes"], result.get("warnings")) == (plan["changes"], None)
    assert (sim.volume(201, "mp0").content, sim.config(201)["mp0"][:6], sim.pending(201)) == (content, "local:", {})


def test_a_size_that_proxmox_measures_again_is_no_change(run, sim):
    sim.add_storage("thick", "lvm")
    add_vm(sim, running=True, sata0="thick:1.0009765625")
    result = run("guest", vmid=101, disks={"sata0": {"ssd": True}}, restart="if_pending")
    assert (list(changes(result)), result.get("warnings")) == (["sata0.ssd", "power"], None)
    assert sim.config(101)["sata0"].endswith("size=1028M,ssd=1")


def test_a_volume_does_not_leave_a_slot_for_which_another_is_waiting(run, sim):
    add_vm(sim, running=True, sata0="local-lvm:1")
    held = sim.volume(101, "sata0").volid
    with contextlib.suppress(ApiError):  # it cannot be unplugged, and so stays pending
        edit(sim, 101, sata0="local-lvm:2")
    sim.guest(101).running = False  # it has crashed
    assert "a pending change swaps" in refusal(run, "guest", vmid=101, disks={"sata1": {"volume": held}})


def test_a_patch_that_leaves_nothing_of_a_setting_lets_its_removal_wait(run, sim):
    add_vm(sim, running=True, agent="enabled=1")
    declared = {"vmid": 101, "config": {"agent": {"enabled": "absent", "fstrim_cloned_disks": False}}}
    assert (run("guest", **declared)["pending"], sim.pending(101)) == (["agent"], {"agent": None})
    assert is_settled(run, "guest", **declared)
