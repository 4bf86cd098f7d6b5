"""HA is declared only for a guest that would find its disks where HA takes it."""

import pytest

from tests.support.ha import QUICK, add_guest
from tests.support.outcomes import converges, is_settled, refusal
from tests.support.problems import problems


@pytest.fixture(autouse=True)
def storages(sim):
    sim.set(**QUICK)
    sim.add_storage("tank", "zfspool")
    sim.add_storage("only1", "nfs", nodes=["pve1"])


@pytest.mark.parametrize(
    ("sim", "kind", "slot", "volume"),
    [
        ("9.2", "vm", "scsi0", "local-lvm:1"),
        ("8.4", "vm", "scsi1", "tank:1"),
        ("9.2", "vm", "efidisk0", "local-lvm:1"),
        ("9.2", "vm", "scsi1", "only1:1"),
        ("9.2", "vm", "scsi1", "/dev/disk/by-id/ata-DISK1"),
        ("8.4", "ct", "rootfs", "local-lvm:1"),
        ("9.2", "ct", "mp0", "/srv/share,mp=/share"),
    ],
    indirect=["sim"],
)
def test_a_disk_that_cannot_follow_is_refused_unless_ha_ties_the_guest_to_its_node(sim, run, kind, slot, volume):
    add_guest(sim, kind, **{slot: volume})
    message = refusal(run, "guest_ha", vmid=101, ha=True)
    assert f"on pve2, where {slot} " in message
    assert "ha: {nodes: [pve1], strict: true}" in message
    assert slot in refusal(run, "guest_ha", vmid=101, ha={"nodes": ["pve1"]})
    converges(run, "guest_ha", vmid=101, ha={"nodes": ["pve1"], "strict": True})


def test_what_a_start_does_not_need_is_no_obstacle(sim, run):
    add_guest(sim, ide0="local-lvm:cloudinit", ide1="none,media=cdrom", ide2="local:iso/install.iso,media=cdrom")
    converges(run, "guest_ha", vmid=101, ha=True)


def test_a_new_guest_is_refused_before_it_is_created_and_accepted_on_shared_storage(sim, run):
    add_guest(sim, vmid=9000, running=False, template=True, scsi0="local-lvm:1")
    assert "scsi0 (local-lvm)" in refusal(run, "guest", name="web", clone={"source": "9000"}, ha=True)
    converges(run, "guest", name="web", clone={"source": "9000", "full": True, "storage": "shared"}, ha=True)


def test_a_copy_must_be_on_each_node_that_ha_would_choose(sim, run):
    sim.add_node("pve3")
    add_guest(sim, scsi0="tank:1")
    declared = {"vmid": 101, "replication": ["pve2"]}
    assert "nodes: [pve1, pve2]" in refusal(run, "guest", **declared, ha=True)
    converges(run, "guest", **declared, ha={"nodes": ["pve1", "pve2"]})


@pytest.mark.parametrize(
    "work",
    [
        {"replication": "absent"},
        {"replication": {"pve2": {"disable": True}}},
        {"disks": {"scsi1": {"size": 1, "storage": "local-lvm", "replicate": False}}},
    ],
)
def test_work_that_takes_the_protection_away_is_refused(sim, run, work):
    add_guest(sim, scsi0="tank:1", ha=True)
    sim.add_replication(101, "pve2")
    assert "is missing" in refusal(run, "guest", vmid=101, ha=True, **work)


def test_drift_counts_a_guest_that_needs_no_write(sim, run):
    add_guest(sim, vmid=101, scsi0="tank:1", ha=True)
    (problem,) = problems(run, vmid=101, ha=True)
    assert "scsi0 (tank) is missing" in problem
    assert problems(run, vmid=101) == []
    sim.add_replication(101, "pve2")
    assert problems(run, vmid=101, ha=True) == []
    sim.ha_error(101)
    assert "ha-manager set vm:101 --state disabled" in problems(run, vmid=101, ha=True)[0]


def test_a_guest_that_is_under_ha_already_still_takes_other_work(sim, run):
    add_guest(sim, scsi0="local-lvm:1", ha=True)
    assert is_settled(run, "guest", vmid=101, ha=True)
    converges(run, "guest", vmid=101, ha=True, config={"onboot": True}, disks={"scsi0": {"size": 2}})
    assert "scsi0" in refusal(run, "guest", vmid=101, ha={"max_restart": 2})
