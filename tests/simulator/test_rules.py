"""Rules read from Proxmox's source that no recording shows."""

from __future__ import annotations

import hashlib
from typing import Any

import pytest
from passlib.hash import sha256_crypt

from tests.pvesim import ApiError, Simulator, TaskFailed

from .support import Client, make_ct, make_vm

MIB = 1024**2


@pytest.mark.parametrize(
    ("kind", "linked", "grown", "container"),
    [
        ("dir", "tank:9000/base-9000-disk-0.raw/100/vm-100-disk-0.qcow2", 1024, "tank:200/vm-200-disk-0.raw"),
        ("nfs", "tank:9000/base-9000-disk-0.raw/100/vm-100-disk-0.qcow2", 1024, "tank:200/vm-200-disk-0.raw"),
        ("lvmthin", "tank:vm-100-disk-0", 4 * MIB, "tank:vm-200-disk-0"),
        ("zfspool", "tank:base-9000-disk-0/vm-100-disk-0", MIB, "tank:subvol-200-disk-0"),
        ("rbd", "tank:base-9000-disk-0/vm-100-disk-0", MIB, "tank:vm-200-disk-0"),
    ],
)
def test_storage_naming_and_rounding(sim: Simulator, kind: str, linked: str, grown: int, container: str) -> None:
    sim.add_storage("tank", kind)
    sim.call("operator", "POST", f"{make_vm(sim, 9000, template=True, scsi0='tank:1')}/clone", newid=100)
    sim.call("operator", "PUT", f"{sim.path(100)}/resize", disk="scsi0", size="+1K")
    make_ct(sim, rootfs="tank:1")
    disk = sim.volume(100, "scsi0")
    assert (disk.volid, disk.size) == (linked, 1024 * MIB + grown)
    assert disk.origin == sim.volume(9000, "scsi0").content != disk.content
    assert sim.volume(200, "rootfs").volid == container


def test_thick_lvm_has_no_linked_clones(sim: Simulator) -> None:
    sim.add_storage("thick", "lvm")
    with pytest.raises(ApiError, match="Linked clone feature is not supported"):
        sim.call("operator", "POST", f"{make_vm(sim, 9000, template=True, scsi0='thick:1')}/clone", newid=100)


def test_content_follows_moves_but_not_allocations(sim: Simulator) -> None:
    path = make_vm(sim)
    content = sim.volume(100, "scsi0").content
    sim.call("operator", "POST", f"{path}/move_disk", disk="scsi0", storage="local", format="qcow2", delete=True)
    sim.call("operator", "POST", f"{path}/status/start")
    with pytest.raises(TaskFailed, match="migration aborted"):
        sim.call("operator", "POST", f"{path}/migrate", target="pve2", online=True)
    live = {"online": True, "with-local-disks": True, "targetstorage": "local-lvm"}
    sim.call("operator", "POST", f"{path}/migrate", target="pve2", **live)
    assert [(v.node, v.volid, v.content) for v in sim.volumes()] == [("pve2", "local-lvm:vm-100-disk-0", content)]
    sim.call("operator", "POST", f"{sim.path(100)}/status/stop")
    sim.call("operator", "PUT", f"{sim.path(100)}/config", scsi0="local-lvm:1")
    assert sim.volume(100, "scsi0").content != content == sim.volume(100, "unused0").content


def test_container_migrates_with_a_restart(sim: Simulator) -> None:
    path = make_ct(sim, start=True)
    sim.settle()
    sim.call("operator", "PUT", f"{path}/config", tty=1)
    sim.call("operator", "POST", f"{path}/migrate", target="pve2", restart=True, **{"target-storage": "local"})
    guest = sim.guest(200)
    assert (guest.node, guest.running, guest.starts, sim.pending(200)) == ("pve2", True, 2, {})
    assert sim.call("auditor", "GET", f"{sim.path(200)}/interfaces")[1]["inet"] == "198.51.100.50/24"


@pytest.mark.parametrize(
    ("before", "change", "is_live"),
    [
        ({}, {"balloon": 128}, True),
        ({}, {"balloon": 0}, False),
        ({}, {"hotplug": "disk"}, True),
        ({}, {"hotplug": "disk,cpu"}, False),
        ({}, {"agent": 1}, False),
        ({"agent": 1}, {"agent": "1,fstrim_cloned_disks=1"}, True),
        ({}, {"usb0": "spice"}, True),
        ({"machine": "pc-q35-6.2"}, {"usb0": "spice"}, False),
        ({"hotplug": "memory", "numa": 1, "memory": 1024}, {"memory": 2048}, True),
        ({"hotplug": "cpu", "cores": 4}, {"vcpus": 2}, True),
        ({"hotplug": "0"}, {"net0": "e1000,bridge=vmbr0"}, False),
        ({"hotplug": "0"}, {"scsi0": "local-lvm:vm-100-disk-0,mbps=5"}, True),
        ({}, {"scsi0": "local-lvm:vm-100-disk-0,ssd=0"}, False),
        ({"ide2": "none"}, {"ide2": "local:iso/install.iso,media=cdrom"}, True),
        ({}, {"ide2": "local-lvm:cloudinit"}, False),
        ({}, {"scsi2": "local-lvm:cloudinit"}, True),
    ],
)
def test_hotplug(sim: Simulator, before: dict[str, Any], change: dict[str, Any], is_live: bool) -> None:
    path = make_vm(sim, start=True, **before)
    sim.settle()
    sim.call("operator", "PUT", f"{path}/config", **change)
    assert sim.pending(100).keys() == (set() if is_live else change.keys())
    sim.call("operator", "POST", f"{path}/status/reboot")
    sim.settle()
    assert (sim.pending(100), sim.guest(100).started_with) == ({}, sim.config(100))


def test_pending_mount_is_allocated_at_the_start(sim: Simulator) -> None:
    path = make_ct(sim, mp0="local-lvm:1,mp=/a", start=True)
    sim.settle()
    sim.call("operator", "PUT", f"{path}/config", mp0="local-lvm:2,mp=/a", mp1="local-lvm:1,mp=/b")
    assert sim.pending(200) == {"mp0": "local-lvm:2,mp=/a"}
    sim.call("operator", "POST", f"{path}/status/reboot")
    assert (sim.volume(200, "mp0").size, sim.config(200)["unused0"]) == (2048 * MIB, "local-lvm:vm-200-disk-1")


def test_cloud_init(sim: Simulator) -> None:
    path = make_vm(sim, ide2="local-lvm:cloudinit", start=True)
    sim.settle()
    sim.call("operator", "PUT", f"{path}/config", cipassword="hunter2", ciuser="debian")
    assert sha256_crypt.verify("hunter2", sim.config(100)["cipassword"])
    assert sim.guest(100).cloudinit_builds == 1
    sim.call("operator", "PUT", f"{path}/cloudinit")
    assert sim.guest(100).cloudinit_builds == 2


@pytest.mark.parametrize(
    ("style", "stored"), [({}, "a;b"), ({"ordering": "config"}, "b;a"), ({"case_sensitive": True}, "A;a;b")]
)
def test_tag_styles(sim: Simulator, style: dict[str, Any], stored: str) -> None:
    sim.set_tag_style(**style)
    make_vm(sim, tags="b,A a")
    assert sim.config(100)["tags"] == stored


def test_clone_from_a_snapshot(sim: Simulator) -> None:
    path = make_vm(sim, cores=2)
    sim.call("operator", "POST", f"{path}/snapshot", snapname="before")
    sim.call("operator", "PUT", f"{path}/config", cores=4)
    sim.call("operator", "POST", f"{path}/clone", newid=101, snapname="before")
    assert sim.config(101)["cores"] == 2
    with pytest.raises(ApiError, match="still in use"):
        sim.call("operator", "PUT", f"{path}/config", delete="scsi0", force=True)


def test_deeper_acl_replaces_the_inherited_one(sim: Simulator) -> None:
    first, second = make_vm(sim, 100), make_vm(sim, 101)
    sim.add_token("narrow", {"/vms": ["VM.Audit", "VM.Config.Network"], "/vms/101": ["VM.PowerMgmt"]})
    narrow = Client(sim, "narrow")
    assert narrow.outcome("GET", f"{second}/config") == "403 Permission check failed (/vms/101, VM.Audit)"
    assert narrow.outcome("PUT", f"{first}/config", net0="virtio,bridge=vmbr1,tag=5") == (
        "403 Permission check failed (/sdn/zones/localnetwork/vmbr1/5, SDN.Use)"
    )
    assert narrow.data("GET", "/access/permissions", path="/vms/101") == {"/vms/101": {"VM.PowerMgmt": 1}}
    with pytest.raises(ValueError, match=r"VM\.Monitor"):
        sim.add_token("old", {"/": ["VM.Monitor"]})


def test_release_8_lacks_newer_keys() -> None:
    old = Simulator("8.4")
    with pytest.raises(ApiError, match="allow-ksm: property is not defined"):
        make_vm(old, 100, False, "pve1", **{"allow-ksm": 0})
    with pytest.raises(ApiError, match=r"agent\.enabled: type check"):
        make_vm(old, agent="on")


def test_download(sim: Simulator) -> None:
    url, path = "https://images.example/a.qcow2", "/nodes/pve1/storage/local/download-url"
    sim.add_download(url, b"image", size=8 * MIB)
    request = {"url": url, "content": "import", "filename": "a.qcow2", "checksum-algorithm": "sha256"}
    with pytest.raises(TaskFailed, match="checksum mismatch"):
        sim.call("admin", "POST", path, checksum="00", **request)
    sim.call("admin", "POST", path, checksum=hashlib.sha256(b"image").hexdigest(), **request)
    make_vm(sim, scsi0="local-lvm:0,import-from=local:import/a.qcow2")
    assert sim.volume(100, "scsi0").size == 8 * MIB


@pytest.mark.parametrize(
    ("disk", "running", "complaint"),
    [
        ("local-lvm:1", False, "non-migratable snapshot exists"),
        ("local:1,format=qcow2", True, "online storage migration not possible"),
        ("local:1,format=qcow2", False, None),
        ("shared:1,format=qcow2", True, None),
    ],
)
def test_migration_with_a_snapshot(sim: Simulator, disk: str, running: bool, complaint: str | None) -> None:
    path = make_vm(sim, scsi0=disk, start=running)
    sim.settle()
    sim.call("root", "POST", f"{path}/snapshot", snapname="before")
    outcome = Client(sim).outcome("POST", f"{path}/migrate", target="pve2", online=1, **{"with-local-disks": 1})
    assert (outcome, sim.guest(100).node) == (("migration aborted", "pve1") if complaint else ("OK", "pve2"))
    assert (complaint or "finished successfully") in " ".join(sim.tasks()[-1].log)


@pytest.mark.parametrize("volume", ["/srv/share", "thick:1"])
def test_container_with_a_host_path_or_thick_lvm_stays_no_template(sim: Simulator, volume: str) -> None:
    sim.add_storage("thick", "lvm")
    path = make_ct(sim, mp0=f"{volume},mp=/data")
    assert Client(sim).send("POST", f"{path}/template").ok
    assert "Template feature is not available" in str(sim.tasks()[-1].exitstatus)
    assert ("template" in sim.config(200), sim.volume(200, "rootfs").is_base) == (False, False)
