"""What only root's password may do is refused before the first write; check mode only warns."""

import pytest

from tests.support.guests import add_ct, add_vm
from tests.support.outcomes import converges, is_settled


@pytest.mark.parametrize(
    ("kind", "config", "disks", "named"),
    [
        ("vm", {"args": "-S"}, {}, "args"),
        ("vm", {"usb0": {"host": "1234:5678"}}, {}, "usb0 (a host device; a resource mapping works"),
        ("vm", {"hostpci0": "0000:01:00.0"}, {}, "hostpci0"),
        ("vm", {"serial0": "/dev/ttyS0"}, {}, "serial0"),
        ("vm", {}, {"scsi5": {"path": "/dev/disk/by-id/ata-DISK1"}}, "scsi5 (a host path)"),
        ("ct", {"features": {"keyctl": True}}, {}, "features (keyctl)"),
        ("ct", {"dev0": "/dev/null"}, {}, "dev0"),
        ("ct", {}, {"mp1": {"path": "/srv/share", "mp": "/share"}}, "mp1 (a host path)"),
    ],
)
def test_roots_own_token_is_not_root(run, sim, kind, config, disks, named):
    vmid = add_vm(sim) if kind == "vm" else add_ct(sim)
    grown = {"scsi0" if kind == "vm" else "rootfs": {"size": 20}}
    declaration = {"type": kind, "vmid": vmid, "config": {**config, "cores": 2}, "disks": {**disks, **grown}}
    checked, real = run("guest", check=True, **declaration), run.attempt("guest", **declaration)
    assert (checked["changed"], named in checked["warnings"][0]) == (True, True)
    assert (named in real["msg"], "a token never counts as root" in real["msg"], sim.writes) == (True, True, [])

    converges(run, "guest", who="root", **declaration)
    assert is_settled(run, "guest_plan", **declaration)


def test_a_token_may_change_nesting_and_leaves_the_other_features_as_spelled(run, sim):
    add_ct(sim, features="keyctl=0,fuse=1")
    converges(run, "ct_config", who="operator", vmid=201, config={"features": "nesting=1,fuse=1"})
    assert sim.config(201)["features"] == "fuse=1,keyctl=0,nesting=1"


def test_features_of_a_privileged_container_are_roots_alone(run, sim):
    add_ct(sim, unprivileged=0)
    assert "privileged container" in run.error("ct_config", vmid=201, config={"features": {"nesting": True}})
    assert sim.writes == []
