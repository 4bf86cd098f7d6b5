"""Snapshots, as far as no recording shows them."""

from __future__ import annotations

import pytest

from tests.pvesim import ApiError

from .support import make_ct, make_vm


def take(sim, guest, *names):
    for name in names:
        sim.call("operator", "POST", f"{guest}/snapshot", snapname=name)


@pytest.mark.parametrize(("make", "vmid", "slot"), [(make_vm, 100, "scsi0"), (make_ct, 200, "rootfs")])
def test_a_rollback_and_a_clone_get_the_snapshot_s_content(sim, make, vmid, slot):
    guest = make(sim)
    saved = sim.write_volume(vmid, slot)
    take(sim, guest, "before")
    assert sim.write_volume(vmid, slot) != saved
    sim.call("operator", "POST", f"{guest}/clone", newid=300, snapname="before")
    sim.call("operator", "POST", f"{guest}/snapshot/before/rollback")
    assert sim.volume(vmid, slot).content == sim.volume(300, slot).origin == saved


def test_zfs_goes_back_only_to_the_newest_and_says_so_before_the_stop(sim):
    sim.add_storage("tank", "zfspool")
    vm = make_vm(sim, scsi0="tank:1", start=1)
    take(sim, vm, "old", "new")
    with pytest.raises(ApiError, match="'old' is not most recent"):
        sim.call("operator", "POST", f"{vm}/snapshot/old/rollback")
    assert sim.guest(100).running


@pytest.mark.parametrize(
    ("task", "method", "path", "lock", "states"),
    [
        ("qmsnapshot", "POST", "?snapname=new", None, [None]),
        ("qmdelsnapshot", "DELETE", "/old", "snapshot-delete", ["delete"]),
        ("qmrollback", "POST", "/old/rollback", "rollback", [None]),
    ],
)
def test_only_a_failed_creation_cleans_up(sim, client, task, method, path, lock, states):
    vm = make_vm(sim)
    take(sim, vm, "old")
    sim.fail_task(task, "no space")
    assert client.outcome(method, f"{vm}/snapshot{path}") == "no space"
    assert sim.config(100).get("lock") == lock
    assert [values.get("snapstate") for values in sim.snapshots(100).values()] == states


def test_a_volume_that_only_a_snapshot_held_becomes_unused_with_its_deletion(sim):
    ct = make_ct(sim, mp0="local-lvm:1,mp=/data")
    take(sim, ct, "old")
    for key in ("mp0", "unused0"):
        sim.call("operator", "PUT", f"{ct}/config", delete=key)
    sim.call("operator", "DELETE", f"{ct}/snapshot/old")
    assert sim.config(200)["unused1"] == "local-lvm:vm-200-disk-1"
