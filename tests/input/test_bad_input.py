"""Bad input is refused before any write, by key, with the value and the way out."""

import pytest

from tests.support.guests import add_ct, add_vm
from tests.support.outcomes import refusal

NEW_DISK = {"size": 1, "storage": "local-lvm"}


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"boot_order": ["scsi0"]}, "boot_order: is not a setting of a VM. Did you mean boot?"),
        ({"on_boot": True}, "Did you mean onboot?"),
        ({"start_on_boot": True}, "Did you mean onboot?"),
        ({"hostname": "x"}, "Did you mean name?"),
        ({"swap": 512}, "Only a container has it"),
        ({"scsi1": "local-lvm:8"}, "scsi1: is a disk slot. Use vm_disks"),
        ({"net32": {"bridge": "vmbr0"}}, "net32: a VM has net0 to net31"),
        ({"lock": "backup"}, "qm unlock"),
        ({"template": True}, "state: template"),
        ({"smp": 2}, "Use sockets and cores"),
        ({"delete": "net0"}, "write it as absent"),
        ({"cipassword": "hunter22"}, "own option: cipassword"),
        ({"cores": 0}, "cores: 0 is not a whole number of 1 or more"),
        ({"cores": 1.5}, "cores: 1.5 is not a whole number"),
        ({"cores": True}, "cores: True is not a whole number"),
        ({"cores": [2]}, "cores: takes a single value"),
        ({"memory": "lots"}, "'lots' is not a size"),
        ({"memory": "1,5G"}, "memory:"),
        ({"memory": 8}, "8 is not a size in MiB (or with a unit) of 16 or more"),
        ({"onboot": "maybe"}, "onboot: 'maybe' is not a boolean. Write true or false"),
        ({"bios": "uefi"}, "bios: 'uefi' is not one of seabios, ovmf"),
        ({"cpu": "pentium9"}, "Did you mean pentium"),
        ({"name": "under_score"}, "no underscore"),
        ({"tags": ["no/slash"]}, "tags: 'no/slash' is not a tag"),
        ({"tags": [1.10]}, "put it in quotes"),
        ({"description": "x" * 8193}, "8193 characters long, and Proxmox takes 8192"),
        ({"ciuser": "ops\nargs: -S"}, "holds a line break"),
        ({"net0": {"tag": 4095}}, "net0: tag: 4095 is not a whole number from 1 to 4094"),
        ({"net0": {"vlan": 10}}, "Did you mean tag?"),
        ({"net0": {"bridge": "vmbr0,firewall=0"}}, "holds a comma, which would start another sub-option"),
        ({"net0": {"bridge": "vmbr0\nargs: -S"}}, "holds a line break"),
        ({"net0": {"bridge": "vmbr9"}}, "pve1 has no bridge 'vmbr9' that this login can see, only vmbr0, vmbr1, vmbr2"),
        ({"net0": {"macaddr": 41135167696}}, "YAML read it as a number or a boolean; put it in quotes"),
        ({"net0": {"macaddr": "01:00:00:00:00:01"}}, "not a unicast MAC address"),
        ({"net0": {"macaddr": "absent"}}, "macaddr: a NIC always has one"),
        ({"net0": "virtio,tag=1,tag=2"}, "tag is given twice"),
        ({"ipconfig0": {"ip": "192.0.2.5"}}, "with a prefix length, such as 192.0.2.1/24"),
        ({"ipconfig0": {"ip": "dhcp", "gw": "192.0.2.1"}}, "write gw: absent"),
        ({"ipconfig0": {"ip": "192.0.2.5/4"}}, "prefix length below 8"),
        ({"ipconfig0": {"ip6": "fe80::5%eth0/64"}}, "names an interface"),
        ({"nameserver": "192.0.2.1:53"}, "is not an address or host name, without a port"),
        ({"nameserver": "ns.example."}, "is not an address or host name"),
        ({"hostpci0": {"pcie": True}}, "takes either host or mapping"),
        ({"machine": {"viommu": "intel"}}, "needs a q35 type"),
        ({"boot": ["virtio0"]}, "boot: virtio0 will not exist. Declare it, or choose from: net0, scsi0"),
        ({"boot": ["net0", "scsi0"], "net0": "absent"}, "boot: net0 will not exist"),
        ({"boot": ["scsi0", "net0"], "net0": "absent"}, "boot: net0 will not exist"),
        ({"boot": ["floppy0"]}, "'floppy0' is not a disk slot"),
        ({"sshkeys": "~/.ssh/id_ed25519.pub"}, "key 1 is not an OpenSSH public key"),
    ],
)
def test_vm_settings(run, sim, config, message):
    add_vm(sim)
    assert message in refusal(run, "vm_config", vmid=101, config={"sockets": 2, **config})


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"name": "x"}, "Did you mean hostname?"),
        ({"memory": "absent"}, "memory: a container cannot be without it"),
        ({"password": "hunter22"}, "only be given when a container is created"),
        ({"lxc.apparmor.profile": "unconfined"}, "cannot be written through Proxmox's API"),
        ({"dev0": {"path": "/dev/null", "mode": 0o660}}, "put it in quotes"),
        ({"net0": {"mac": "02:00:00:00:00:01"}}, "Did you mean hwaddr?"),
        ({"net1": {"name": "eth0", "bridge": "vmbr1"}}, "net1: net0 is named eth0 too"),
        ({"rootfs": "local-lvm:8"}, "Use ct_disks"),
    ],
)
def test_container_settings(run, sim, config, message):
    add_ct(sim, memory=1024)
    assert message in refusal(run, "ct_config", vmid=201, config=config)


@pytest.mark.parametrize(
    ("disks", "message"),
    [
        ({"scsi0": {"size": "4G"}}, "scsi0: size 4G is smaller than the disk's 8G"),
        ({"scsi0": {"size": "+4G"}}, "Write the whole size"),
        ({"scsi0": {"size": 34359738368}}, "A bare number is GiB"),
        ({"virtio0": {"size": 32}}, "needs storage. If you meant an existing one, the occupied slots are: ide0"),
        ({"scsi1": {"storage": "local"}}, "a new disk needs size"),
        ({"scsi1": {**NEW_DISK, "storage": "tank"}}, "no storage 'tank' that this login can see. Those for images:"),
        ({"scsi1": {**NEW_DISK, "storage": "isos"}}, "'isos' does not hold the content images"),
        ({"scsi1": {**NEW_DISK, "format": "qcow2"}}, "cannot hold the format qcow2"),
        ({"scsi0": {"format": "qcow2"}}, "cannot hold the format qcow2"),
        ({"ide2": {"iso": "local:iso/missing.iso"}}, "local:iso/missing.iso is not on pve1"),
        ({"ide2": {"iso": "local:install.iso"}}, "Write it as local:iso/FILE"),
        ({"scsi1": {"import_from": "local:cloud.qcow2", "storage": "local"}}, "Write it as local:import/FILE"),
        ({"efidisk0": {"import_from": "local:import/cloud.qcow2", "storage": "local"}}, "efitype, pre-enrolled-keys"),
        ({"efidisk0": {"storage": "local", "pre-enrolled-keys": True, "ms-cert": 2011}}, "Proxmox chooses it"),
        ({"virtio1": {"iso": "none"}}, "cannot hold a CD-ROM"),
        ({"virtio1": {**NEW_DISK, "ssd": True}}, "ssd is not an option of this slot, only of ideN, sataN, scsiN"),
        ({"scsi0": {"discrad": True}}, "Did you mean discard?"),
        ({"scsi0": {"serial": "a,backup=0"}}, "holds a comma"),
        ({"scsi0": {"mbps_max": 5}}, "mbps_max needs mbps"),
        ({"scsi0": {"bps": 5}}, "use mbps"),
        ({"scsi31": NEW_DISK}, "scsi0 to scsi30"),
        ({"scsi1": "local-lvm:8"}, "Write a mapping such as"),
        ({"scsi1": {"iso": "none", "size": 1}}, "iso and size do not go together"),
        ({"scsi1": {"volume": "local-lvm:vm-999-disk-0"}}, "is not a volume of this guest"),
        ({"unused0": "absent"}, "unused slots are renumbered"),
        ({"cloudinit": {"slot": "virtio1"}}, "Use an ide, sata or scsi slot"),
        ({"cloudinit": {"slot": "scsi0"}}, "scsi0 holds a disk"),
        ([{"size": 1}], "needs a slot"),
        ([{"slot": "scsi1", **NEW_DISK}] * 2, "scsi1: is given twice"),
    ],
)
def test_vm_disks(run, sim, disks, message):
    add_vm(sim)
    valid = {"ide0": NEW_DISK}
    assert message in refusal(run, "vm_disks", vmid=101, disks=disks if isinstance(disks, list) else {**valid, **disks})


@pytest.mark.parametrize(
    ("disks", "message"),
    [
        ({"mp0": NEW_DISK}, "mp0: needs mp"),
        ({"rootfs": "absent"}, "a container cannot be without it"),
        ({"rootfs": {"backup": True}}, "only of mpN"),
        ({"mp0": {**NEW_DISK, "mp": "/data/../etc"}}, "without . or .. parts"),
    ],
)
def test_container_disks(run, sim, disks, message):
    add_ct(sim)
    assert message in refusal(run, "ct_disks", vmid=201, disks=disks)


@pytest.mark.parametrize(
    ("sim", "declared", "message"),
    [
        ("8.4", {"config": {"allow-ksm": False}}, "allow-ksm: it needs Proxmox VE 9, and this server's release is 8"),
        ("8.4", {"config": {"cpu": {"guest-phys-bits": 40}}}, "cpu: guest-phys-bits needs Proxmox VE 9"),
        ("9.2", {"disks": {"scsi0": {"cyls": 100}}}, "scsi0: cyls ended with Proxmox VE 8"),
    ],
    indirect=["sim"],
)
def test_what_the_release_lacks(run, sim, declared, message):
    add_vm(sim)
    assert message in refusal(run, "guest", vmid=101, **declared)


@pytest.mark.parametrize("key", ["delete", "scsi0", "skiplock", "a=b&c"])
def test_extra_config_is_no_way_around_the_guards(run, sim, key):
    add_vm(sim)
    assert f"{key}: is " in refusal(run, "vm_config", vmid=101, extra_config={key: "local-lvm:1"})


@pytest.mark.parametrize("config", [{"sshkeys": "-----BEGIN KEY-----\nhunter22"}, {"cipassword": "hunter22"}])
def test_a_misplaced_secret_is_not_repeated(run, sim, config):
    add_vm(sim)
    assert "hunter22" not in refusal(run, "vm_config", vmid=101, config=config)


@pytest.mark.parametrize(
    ("module", "arguments", "message"),
    [
        ("vm_config", {"extra_config": {"memory": "4GiBs"}}, "is not a size"),
        ("vm_config", {"extra_config": {"balloon": "auto"}}, "is not a size"),
        ("vm_config", {"extra_config": {"cpuunits": "high"}}, "is not a whole number"),
        ("vm_config", {"config": {"description": "a\udcff"}}, "not valid Unicode"),
        ("vm_config", {"config": {"ciuser": "a\udcff"}}, "control character"),
        ("vm_config", {"cipassword": "hunter22", "config": {"cipassword": "absent"}}, "Keep one"),
        ("vm_config", {"wait_timeout": 10**400}, "wait_timeout:"),
        ("ct_config", {"config": {"env": {"DEBUG": True}}}, "the value of DEBUG is not text"),
        ("ct_config", {"extra_config": {"env": {"DB-PASS": "hunter22"}}}, "entry 1 is not NAME=value"),
        ("vm_disks", {"disks": [{"url": "https://u:hunter22@example.com/a"}]}, "entry 1 has none"),
    ],
)
def test_odd_input_gives_a_message_without_its_secret(run, sim, module, arguments, message):
    vmid = add_vm(sim) if module.startswith("vm") else add_ct(sim)
    found = refusal(run, module, vmid=vmid, **arguments)
    assert (message in found, "hunter22" in found) == (True, False)


@pytest.mark.parametrize("entry", [{"iso": "local:iso/Win 11.iso"}, {"import_from": "local:import/noble.img"}])
def test_a_download_needs_a_name_that_proxmox_keeps(run, sim, entry):
    add_vm(sim)
    place = {"storage": "local"} if "import_from" in entry else {}
    disks = {"ide2": {**entry, **place, "url": "https://example.com/a", "checksum": "0" * 64}}
    assert "would not store a download as" in refusal(run, "vm_disks", vmid=101, disks=disks)


def test_an_efi_disk_is_not_made_for_the_wrong_architecture(run, sim):
    add_vm(sim)
    declared = {"config": {"arch": "aarch64"}, "disks": {"efidisk0": {"storage": "local-lvm"}}}
    assert "Apply arch in a run without this entry" in refusal(run, "guest", vmid=101, who="root", **declared)


def test_a_description_without_room_for_the_note(run, sim):
    add_ct(sim, mp0="local-lvm:1,mp=/data", description="x" * 8180)
    assert "Shorten it by" in refusal(run, "ct_disks", vmid=201, disks={"mp0": "absent"})
