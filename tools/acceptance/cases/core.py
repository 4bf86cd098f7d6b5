"""The five core cases: a template is cloned, and the clone is brought to its declaration."""

from __future__ import annotations

from ..trial import Trial
from ..verdicts import expect

_GIB = 2**30


def boot_order(trial: Trial) -> None:
    template = trial.vm(template=True, scsi0=None, virtio0=trial.site.disk(), boot="order=net0;virtio0")
    vm = trial.unused()
    hosts = vm.declared(
        clone={"source": template.name, "full": True},
        disks={"virtio0": {"size": "2G"}},
        config={"boot": ["virtio0"], "onboot": True, "net0": {"rate": 10}},
        state="started",
    )
    trial.converge(hosts)
    expect(vm.power == "running", "the clone runs")
    expect(vm.config["boot"] == "order=virtio0" and not vm.pending, "the boot order is in force at the first start")
    expect(trial.volumes(vm) == {vm.volume("virtio0"): 2 * _GIB}, "its one disk has grown")
    expect(vm.parts("net0").get("rate") == "10", "the named part of the NIC is set")
    expect(vm.parts("net0").get("link_down") == "1", "the rest of the NIC is untouched")
    declared = vm.config
    vm.edit(onboot=0)
    trial.play("apply", hosts)
    expect(vm.config == declared, "an edit by hand is put back, and nothing else changes")


def empty_template(trial: Trial) -> None:
    template, vm = trial.vm(template=True, scsi0=None, net0=None, boot=None), trial.unused()
    config = {"net0": {"bridge": trial.site.bridge}, "bios": "ovmf", "boot": "order=virtio0;net0"}
    disks = {"virtio0": {"size": 1, "storage": trial.site.storage}}
    trial.converge(vm.declared(clone={"source": template.vmid}, disks=disks, config=config))
    expect(trial.volumes(vm) == {vm.volume("virtio0"): _GIB}, "the clone has its disk")
    expect(vm.parts("net0").get("bridge") == trial.site.bridge, "the clone has its NIC")
    expect(vm.config["boot"] == "order=virtio0;net0", "the clone boots from both")
    before = vm.config
    trial.play("apply", vm.declared(disks=disks, config={**config, "boot": ["net0", "virtio0"]}))
    expect(vm.config == {**before, "boot": "order=net0;virtio0"}, "a new boot order changes nothing else")


def container_clone(trial: Trial) -> None:
    template, container = trial.container(template=True, features="nesting=1", onboot=0), trial.unused("ct")
    hosts = container.declared(
        clone={"source": template.name, "full": True},
        disks={"rootfs": {"size": "3G"}},
        config={"onboot": True, "description": "Managed here", "net0": {"rate": 10}},
    )
    trial.converge(hosts)
    declared = container.config
    expect(declared.get("onboot") == "1", "onboot is set")
    expect(declared.get("features") == "nesting=1", "the template's features are kept")
    expect(container.parts("rootfs")["size"] == "3G", "the root volume has grown")
    container.edit(net0=declared["net0"].replace("rate=10", "rate=20"))
    trial.play("apply", hosts)
    expect(container.config == declared, "an edit of the NIC is put back, and its MAC is kept")


def cloud_init_drive(trial: Trial) -> None:
    storage = trial.site.storage
    template, vm = trial.vm(template=True, scsi1=f"{storage}:cloudinit"), trial.unused()
    clone, data = {"source": template.name, "full": True}, {"size": 1, "storage": storage}
    trial.expect_refusal(vm.declared(clone=clone, disks={"scsi1": data}), "cloud-init drive")
    address = {"ip": "192.0.2.10/24", "gw": "192.0.2.1"}
    trial.converge(vm.declared(clone=clone, disks={"scsi2": data}, config={"ipconfig0": address}))
    expect("cloudinit" in vm.volume("scsi1"), "the cloud-init drive stays in its slot")
    expect(vm.parts("ipconfig0") == address, "the address is set")
    expect(set(trial.volumes(vm)) == {vm.volume(f"scsi{index}") for index in range(3)}, "no volume is left over")


def disk_spelling(trial: Trial) -> None:
    template, vm = trial.vm(template=True), trial.unused()
    clone, data = {"source": template.name, "full": True}, {"storage": trial.site.storage, "discard": True}
    disks = {"scsi0": {"size": 2}, "scsi1": {"size": "2G", **data}, "cloudinit": {"slot": "ide2"}}
    trial.converge(vm.declared(clone=clone, disks=disks))
    sizes = trial.volumes(vm)
    expect([sizes.get(vm.volume(slot)) for slot in ("scsi0", "scsi1")] == [2 * _GIB] * 2, "both disks have their size")
    expect("cloudinit" in vm.volume("ide2"), "the cloud-init drive is there")
    respelled = [{"slot": "cloudinit"}, {"slot": "scsi1", "size": "2048M", **data}, {"slot": "scsi0", "size": "2G"}]
    trial.expect_settled(vm.declared(clone=clone, disks=respelled))
