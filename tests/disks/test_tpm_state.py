"""TPM state, which can be qcow2 from Proxmox VE 9.1."""

import pytest

from tests.support.guests import add_vm
from tests.support.outcomes import converges, refusal


@pytest.fixture(autouse=True)
def files(sim):
    sim.add_storage("files", "nfs", format="qcow2", volume_chain=sim.release != "8.4")


@pytest.mark.parametrize(
    ("sim", "declared", "made"),
    [("9.2", None, "qcow2"), ("9.2", "raw", "raw"), ("8.4", None, "raw"), ("8.4", "raw", "raw")],
    indirect=["sim"],
)
def test_new_state_has_the_declared_format_or_the_one_that_the_server_gives_it(sim, run, declared, made):
    add_vm(sim)
    converges(run, "vm_disks", vmid=101, disks={"tpmstate0": {"storage": "files", "format": declared}})
    assert sim.volume(101, "tpmstate0").format == made


@pytest.mark.parametrize("sim", ["8.4"], indirect=True)
def test_another_format_is_refused_where_the_state_is_always_raw(sim, run):
    add_vm(sim, tpmstate0="files:1")
    assert "always raw" in refusal(run, "vm_disks", vmid=101, disks={"tpmstate0": {"format": "qcow2"}})


@pytest.mark.parametrize("full", [True, False])
def test_a_clone_is_planned_with_the_format_of_its_state(sim, run, full):
    add_vm(sim, 9000, "tpl", template=True, scsi0="files:1", tpmstate0="files:1")
    declared = {"disks": {"tpmstate0": {"format": "qcow2"}}, "snapshots": ["fresh"]}
    result = converges(run, "guest", name="web", clone={"source": "tpl", "full": full}, **declared)
    assert [call for call, _ in result["sent"]] == ["clone", "snapshot"]


def test_the_newest_snapshot_on_a_volume_chain_is_not_deleted_while_the_vm_runs(sim, run):
    add_vm(sim, scsi0="files:1", tpmstate0="files:1", running=True)
    assert "while the VM runs" in refusal(run, "guest", vmid=101, safeguard=True, config={"onboot": True})
    run("guest", vmid=101, snapshots=["first", "second"])
    assert "while the VM runs" in refusal(run, "guest", vmid=101, snapshots={"second": "absent"})
    converges(run, "guest", vmid=101, snapshots={"first": "absent"})
    converges(run, "guest", vmid=101, snapshots={"second": "absent"}, state="stopped")
    assert sim.snapshots(101) == {}
