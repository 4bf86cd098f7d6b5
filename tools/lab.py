"""The simulated cluster that the demo, `make lab` and the examples run on."""

from __future__ import annotations

from tests.pvesim import Simulator

_DEBIAN = {
    "ostype": "l26",
    "memory": 2048,
    "agent": 1,
    "scsihw": "virtio-scsi-single",
    "scsi0": "local-lvm:8",
    "ide2": "local-lvm:cloudinit",
    "net0": "virtio,bridge=vmbr0",
    "boot": "order=net0;scsi0",
}


def add_templates(sim: Simulator) -> None:
    """The VM template debian-12, which boots from the network first, and the container template debian-12-ct."""
    container = {
        "hostname": "debian-12-ct",
        "ostemplate": "local:vztmpl/debian-12.tar.gz",
        "rootfs": "local-lvm:4",
        "net0": "name=eth0,bridge=vmbr0,ip=dhcp",
        "unprivileged": 1,
    }
    _add_template(sim, "qemu", 9000, {"name": "debian-12", **_DEBIAN})
    _add_template(sim, "lxc", 9100, container)


def add_newer_image(sim: Simulator) -> None:
    _add_template(sim, "qemu", 9002, {"name": "debian-13", **_DEBIAN})


def add_windows(sim: Simulator) -> None:
    """The template windows-11, and the two ISOs that an installation needs."""
    vm = {
        "name": "windows-11",
        "ostype": "win11",
        "machine": "q35",
        "bios": "ovmf",
        "memory": 4096,
        "agent": 1,
        "scsihw": "virtio-scsi-single",
        "scsi0": "local-lvm:64",
        "efidisk0": "local-lvm:1,efitype=4m,pre-enrolled-keys=1",
        "tpmstate0": "local-lvm:1,version=v2.0",
        "net0": "virtio,bridge=vmbr0",
        "boot": "order=scsi0",
    }
    for name in ("windows-11", "virtio-win"):
        sim.add_volume(f"local:iso/{name}.iso", 2**30)
    _add_template(sim, "qemu", 9001, vm)


def _add_template(sim: Simulator, kind: str, vmid: int, config: dict[str, object]) -> None:
    sim.call("root", "POST", f"/nodes/pve1/{kind}", vmid=vmid, **config)
    sim.call("root", "POST", f"/nodes/pve1/{kind}/{vmid}/template")
    sim.settle()
    sim.refresh_listing()


def furnish(sim: Simulator) -> None:
    """Add all that the example inventories expect of a cluster, and the token `manage`, which may apply them."""
    add_templates(sim)
    sim.add_backup_job("nightly", 9000, 9100)
    sim.set_firewall(None, enable=1)
    sim.add_download("https://images.example.com/debian-12.qcow2", b"debian-12", size=3 * 2**30)
    guests = ["PVEVMAdmin", "PVEDatastoreUser", "PVESDNUser", "PVEPoolAdmin"]
    backup_jobs = ["Sys.Audit", "Sys.Modify", "Datastore.Allocate"]
    ha = ["Sys.Console"]
    downloads = ["Datastore.AllocateTemplate", "Sys.AccessNetwork"]
    sim.add_token("manage", {"/": [*guests, *ha, *backup_jobs, *downloads]})
