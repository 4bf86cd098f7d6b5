"""Guests of an old build, each with a newer source. Each function returns the declaration that rebuilds its guest."""

from tests.support.guests import add_ct, add_vm

NEW = {"vmid": 101, "build": "new", "rebuild": "if_outdated"}
OLD_LABEL, NEW_LABEL = "[steady.proxmox build: old]", "[steady.proxmox build: new]"
UEFI = {"bios": "ovmf", "efidisk0": "local-lvm:1,efitype=4m,pre-enrolled-keys=0"}


def old_vm(sim, **config):
    disks = {"scsi0": "local-lvm:8,discard=on", "scsi1": "local-lvm:20,serial=data", "ide2": "local-lvm:cloudinit"}
    rest = {"running": True, "agent": 1, "description": f"Notes\n\n{OLD_LABEL}", "boot": "order=scsi0;net0"}
    add_vm(sim, **{**disks, **rest, **config})


def old_ct(sim, vmid=101, **config):
    volumes = {"rootfs": "local-lvm:4,mountoptions=noatime", "mp0": "local-lvm:20,mp=/data,backup=1"}
    add_ct(sim, vmid, **{**volumes, "running": True, "description": OLD_LABEL, **config})


def cloned_vm(sim, **config):
    add_vm(sim, 9000, "tpl", template=True, scsi0="local-lvm:2,cache=writeback")
    old_vm(sim, **config)
    return {**NEW, "clone": {"source": "tpl"}}


def uefi_vm(sim):
    add_vm(sim, 9000, "tpl", template=True, scsi0="local-lvm:2", **UEFI)
    old_vm(sim, **UEFI)
    return {**NEW, "clone": {"source": "tpl"}}


def vm_from_shared_storage(sim):
    add_vm(sim, 9000, "tpl", "pve2", template=True, scsi0="shared:2,format=qcow2")
    old_vm(sim)
    return {**NEW, "clone": {"source": "tpl"}}


def vm_from_another_nodes_disk(sim):
    add_vm(sim, 9000, "tpl", "pve2", template=True, scsi0="local-lvm:2", protection=1)
    old_vm(sim)
    return {**NEW, "clone": {"source": "tpl"}}


def imported_vm(sim):
    url = "https://example.com/new.qcow2"
    sim.add_download(url, b"image", size=2**30)
    old_vm(sim)
    image = {"import_from": "local:import/new.qcow2", "url": url, "checksum": "none"}
    return {**NEW, "create": {}, "disks": {"scsi0": image}}


def cloned_ct(sim, **config):
    add_ct(sim, 9000, "tpl", template=True, rootfs="local-lvm:2")
    old_ct(sim, **config)
    return {**NEW, "type": "ct", "clone": {"source": "tpl"}}


def ct_from_shared_storage(sim):
    add_ct(sim, 9000, "tpl", "pve2", template=True, rootfs="shared:2", mp1="shared:1,mp=/opt")
    old_ct(sim, mp1="local-lvm:1,mp=/opt")
    return {**NEW, "type": "ct", "clone": {"source": "tpl"}, "rebuild_disks": ["rootfs", "mp1"]}


def created_ct(sim):
    old_ct(sim)
    return {**NEW, "type": "ct", "create": {"ostemplate": "local:vztmpl/debian-12.tar.gz", "storage": "local-lvm"}}


ORIGINS = [
    cloned_vm,
    uefi_vm,
    vm_from_shared_storage,
    vm_from_another_nodes_disk,
    imported_vm,
    cloned_ct,
    ct_from_shared_storage,
    created_ct,
]


def contents(sim, vmid=101):
    """By slot, with the unused ones."""
    by_name = {each.volid: each for each in sim.volumes(vmid) if "cloudinit" not in each.volid}
    named = {slot: str(text).partition(",")[0] for slot, text in sim.config(vmid).items()}
    return {slot: by_name[volume].content for slot, volume in named.items() if volume in by_name}


def leftovers(sim):
    """Other guests than those of the scenarios, and the volumes that no config names."""
    sim.settle()
    named = {str(text).partition(",")[0] for vmid in sim.guests() for text in sim.config(vmid).values()}
    spares = [guest.name for guest in sim.guests().values() if (guest.name or "").startswith("steady-")]
    return [*spares, *(each.volid for each in sim.volumes() if each.volid not in named)]
