"""Work of two requests is finished by the next run, if a run is interrupted between them."""

import pytest

from tests.support.guests import add_vm, edit
from tests.support.outcomes import converges

DISK = "local-lvm:vm-101-disk-0"


def interrupt(sim, run, clock, disks):
    sim.intercept("POST", "*/config", nth=2, times=None, drop="before")
    with clock.hurried():
        assert run.attempt("vm_disks", vmid=101, disks=disks, wait_timeout=1)["failed"]
    sim.heal()


@pytest.mark.parametrize(
    ("disks", "order"),
    [({"ide2": {"iso": "local:iso/install.iso"}}, "scsi0;net0"), ({"virtio0": {"volume": DISK}}, "virtio0;net0")],
)
def test_the_boot_order_is_put_back(sim, run, clock, disks, order):
    add_vm(sim, boot="order=scsi0;net0", description="Mine")
    interrupt(sim, run, clock, disks)
    assert sim.config(101)["boot"] != f"order={order}"
    converges(run, "vm_disks", vmid=101, disks=disks)
    assert sim.config(101)["boot"] == f"order={order}"
    assert sim.config(101)["description"] == "Mine"


def test_a_boot_order_that_someone_has_set_since_stays(sim, run, clock):
    add_vm(sim, boot="order=scsi0")
    interrupt(sim, run, clock, {"ide2": {"iso": "local:iso/install.iso"}})
    edit(sim, 101, boot="order=ide2;scsi0")
    run("guest", vmid=101)
    assert sim.config(101)["boot"] == "order=ide2;scsi0"
    assert "description" not in sim.config(101)


def test_an_unplugged_disk_gets_its_options_in_the_new_slot(sim, run, clock):
    add_vm(sim, running=True, scsi1="local-lvm:1,backup=0,serial=data")
    disks = {"scsi2": {"volume": "local-lvm:vm-101-disk-1"}}
    interrupt(sim, run, clock, disks)
    converges(run, "vm_disks", vmid=101, disks=disks)
    assert sim.config(101)["scsi2"] == "local-lvm:vm-101-disk-1,backup=0,serial=data,size=1G"
    assert "description" not in sim.config(101)
