"""The other ways in which a guest comes about, and its end."""

from __future__ import annotations

from ..trial import Trial
from ..verdicts import Skipped, expect

_SMALL = {"memory": 128, "kvm": False}


def linked_clone(trial: Trial) -> None:
    template, vm = trial.vm(template=True), trial.unused()
    if not template.has_feature("clone"):
        raise Skipped("the storage has no linked clones")
    trial.converge(vm.declared(clone={"source": template.name, "full": False}))
    expect(vm.volume("scsi0") not in ("", template.volume("scsi0")), "the clone has a disk of its own")
    if trial.site.storage_row["type"] != "lvmthin":  # whose volume names do not show their base
        expect(f"base-{template.vmid}-" in vm.volume("scsi0"), "its disk rests on the template's")


def id_from_range(trial: Trial) -> None:
    template = trial.vm(template=True)
    name = f"{trial.sandbox.pool}-unnumbered"
    trial.converge({name: {"guest_clone": {"source": template.vmid, "full": True}}})
    paths = [member["path"] for vmid, member in trial.sandbox.members().items() if vmid != template.vmid]
    expect([trial.api.get(f"{path}/config")["name"] for path in paths] == [name], "one clone has an id of the range")


def template_from_image(trial: Trial) -> None:
    image, vm = trial.upload_image(), trial.unused()
    disks = {"scsi0": {"import_from": image, "storage": trial.site.storage, "size": "1G"}, "cloudinit": {}}
    trial.converge(vm.declared(create={}, disks=disks, config=_SMALL, state="template"))
    expect(vm.config.get("template") == "1", "the VM is a template")
    expect(trial.volumes(vm).get(vm.volume("scsi0")) == 2**30, "the image is imported and grown")


def windows_hardware(trial: Trial) -> None:
    vm, on_storage = trial.unused(), {"storage": trial.site.storage}
    disks = {
        "scsi0": {"size": "1G", **on_storage},
        "efidisk0": {"efitype": "4m", "pre-enrolled-keys": True, **on_storage},
        "tpmstate0": on_storage,
    }
    config = {"ostype": "win11", "machine": "q35", "bios": "ovmf"}
    trial.converge(vm.declared(create={}, disks=disks, config=config))
    expect(set(trial.volumes(vm)) == {vm.volume(slot) for slot in disks}, "the disk, EFI and TPM volumes exist")
    expect(vm.parts("tpmstate0").get("version") == "v2.0", "the TPM is a 2.0")
    expect(vm.config["machine"].startswith("pc-q35-"), "the machine version is pinned")


def container_from_os_template(trial: Trial) -> None:
    site, container = trial.site, trial.unused("ct")
    hosts = container.declared(
        create={"ostemplate": site.require_os_template(), "storage": site.storage, "size": "2G"},
        disks={"mp0": {"size": "1G", "storage": site.storage, "mp": "/srv/data"}},
        config={"features": {"nesting": True}, "net0": {"bridge": site.bridge, "ip": "192.0.2.11/24"}},
        state="started",
        wait_for_ip=True,
    )
    trial.converge(hosts)
    expect(container.power == "running", "the container runs")
    expect(container.parts("mp0").get("mp") == "/srv/data", "it has its mount point")
    expect("192.0.2.11" in str(container.get("interfaces")), "it reports its address")


def user_data(trial: Trial) -> None:
    files = trial.site.require_files("import", "Datastore.AllocateTemplate", "Datastore.Allocate")
    vm = trial.vm(ide2=f"{trial.site.storage}:cloudinit")
    uploads = trial.site.content(trial.site.node, files, content="import")
    trial.converge(vm.declared(user_data={"timezone": "UTC"}, user_data_storage=files))
    seeds = [vm.volume(slot) for slot, text in vm.config.items() if "serial=ud-" in text]
    expect(len(seeds) == 1, "the VM has one seed")
    expect(set(trial.volumes(vm)) == {vm.volume("scsi0"), *seeds}, "the seed has replaced the cloud-init drive")
    expect(trial.site.content(trial.site.node, files, content="import") == uploads, "the upload is gone again")


def download_and_first_boot(trial: Trial) -> None:
    site, url = trial.site, trial.site.require_image_url()
    files = site.require_files("import", "Datastore.AllocateTemplate", "Datastore.Allocate")
    site.require_on_node("Sys.AccessNetwork")
    site.require_on_guests(*(("VM.GuestAgent.Audit", "VM.GuestAgent.FileRead") if site.major >= 9 else ("VM.Monitor",)))
    vm = trial.unused()
    image = {"import_from": f"{files}:import/{trial.sandbox.pool}.qcow2", "url": url, "checksum": "none"}
    hosts = vm.declared(
        create={},
        disks={"scsi0": {**image, "storage": site.storage, "size": "8G"}},
        config={
            "ostype": "l26",
            "memory": 1024,
            "scsihw": "virtio-scsi-single",
            "serial0": "socket",
            "agent": True,
            "net0": {"bridge": site.bridge},
            "ipconfig0": {"ip": "dhcp"},
        },
        user_data={"packages": ["qemu-guest-agent"], "runcmd": ["systemctl start qemu-guest-agent"]},
        user_data_storage=files,
        state="started",
        wait_for_ip=True,
        wait_for_cloud_init=True,
    )
    trial.converge(hosts)
    result = vm.get("agent/file-read", file="/run/cloud-init/result.json")["content"]
    expect("DataSourceNoCloud" in result, "cloud-init has read the seed")


def rebuild(trial: Trial) -> None:
    old, new, vm = trial.vm(template=True), trial.vm(template=True, scsi0=trial.site.disk(2)), trial.unused()
    data = {"scsi1": {"size": 1, "storage": trial.site.storage}}
    trial.play("apply", vm.declared(clone={"source": old.name, "full": True}, disks=data, build="one"))
    before = vm.config
    clone = {"source": new.name, "full": True}
    trial.converge(vm.declared(clone=clone, disks=data, build="two", rebuild="if_outdated", rebuild_discard=True))
    volumes = trial.volumes(vm)
    expect(volumes.get(vm.volume("scsi0")) == 2 * 2**30, "the system disk is the new template's")
    expect(vm.config["scsi1"] == before["scsi1"], "the data disk is kept")
    expect(vm.config["net0"] == before["net0"], "the MAC is kept")
    expect(len(volumes) == 2, "the former system disk is destroyed")
    expect(len(trial.sandbox.members()) == 3, "the spare guest is gone")


def destroy(trial: Trial) -> None:
    vm, bystander = trial.vm(running=True, protection=1), trial.vm()
    hosts = {**vm.declared(), **bystander.declared()}
    trial.expect_refusal(hosts, "protect", "destroy", hosts=vm.name)
    vm.edit(protection=0)
    trial.converge(hosts, "destroy", hosts=vm.name)
    expect(not vm.exists and not trial.volumes(vm), "the VM and its disk are gone")
    expect(bystander.exists, "the VM that was not selected is still there")


def application_container(trial: Trial) -> None:
    site, reference = trial.site, trial.site.settings.oci_image
    if not reference:
        raise Skipped("needs OCI_IMAGE")
    if site.release < (9, 1):
        raise Skipped("needs Proxmox VE 9.1")
    site.require_containers()
    files = site.require_files("vztmpl", "Datastore.AllocateTemplate", "Datastore.Allocate")
    site.require_on_node("Sys.AccessNetwork")
    container = trial.unused("ct")
    pulled = {"reference": reference, "ostemplate": f"{files}:vztmpl/{trial.sandbox.pool}.tar"}
    config = {"net0": {"bridge": site.bridge, "ip": "192.0.2.11/24"}, "env": {"ACCEPTANCE": "on trial"}}
    trial.converge(container.declared(create={**pulled, "storage": site.storage, "size": "2G"}, config=config))
    variables = dict(entry.partition("=")[::2] for entry in container.config["env"].split("\0"))
    expect(variables.get("ACCEPTANCE") == "on trial", "the declared variable is set")
    expect("PATH" in variables, "the image's variables are kept")
    expect(container.parts("net0").get("host-managed") == "1", "the node sets its network up")
