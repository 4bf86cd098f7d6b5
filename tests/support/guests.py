"""Puts guests and templates on the simulator, as an administrator would by hand."""

SSH_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl ops@example.com"

_VM = {"ostype": "l26", "scsihw": "virtio-scsi-single", "net0": "virtio,bridge=vmbr0", "scsi0": "local-lvm:8"}
_CT = {
    "ostemplate": "local:vztmpl/debian-12.tar.gz",
    "rootfs": "local-lvm:4",
    "net0": "name=eth0,bridge=vmbr0,ip=dhcp",
    "unprivileged": 1,
}


def add_vm(sim, vmid=101, name="web", node="pve1", template=False, running=False, **config):
    """With a disk scsi0 of 8G and a NIC net0; None leaves a key out."""
    return _add(sim, "qemu", vmid, node, template, running, {"name": name, **_VM, **config})


def add_ct(sim, vmid=201, name="box", node="pve1", template=False, running=False, **config):
    """Unprivileged, with a root volume of 4G and a NIC net0; None leaves a key out."""
    return _add(sim, "lxc", vmid, node, template, running, {"hostname": name, **_CT, **config})


def edit(sim, vmid, **params):
    """An edit by hand, through the API."""
    sim.call("root", "PUT", f"{sim.path(vmid)}/config", **params)


def _add(sim, kind, vmid, node, template, running, config):
    sim.call("root", "POST", f"/nodes/{node}/{kind}", vmid=vmid, **{k: v for k, v in config.items() if v is not None})
    if template or running:
        sim.call("root", "POST", f"{sim.path(vmid)}/{'template' if template else 'status/start'}")
        sim.settle()
    return vmid
