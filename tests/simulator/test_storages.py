"""Storages, imports and failed frees, as far as no recording shows them."""

from __future__ import annotations

import hashlib
import re

import pytest

from tests.pvesim import ApiError

from .support import make_ct, make_vm

GIB = 1024**3
STORAGE = "/nodes/pve1/storage"
LUN = "san:0.0.1.scsi-36001405"


def listing(sim, storage, who="root", **params):
    return {row["volid"]: row.get("vmid") for row in sim.call(who, "GET", f"{STORAGE}/{storage}/content", **params)}


def test_linstor_names_end_in_the_owner_and_keep_their_stem_when_reassigned(sim):
    sim.add_storage("drbd", "drbd")
    vm = make_vm(sim, scsi0="drbd:1")
    volid = sim.volume(100, "scsi0").volid
    assert re.fullmatch(r"drbd:pm-[0-9a-f]{8}_100", volid)
    make_vm(sim, 101)
    sim.call("root", "POST", f"{vm}/move_disk", disk="scsi0", **{"target-vmid": 101, "target-disk": "scsi1"})
    sim.call("root", "POST", f"{sim.path(101)}/template")
    assert listing(sim, "drbd") == {volid.replace("_100", "_101"): 101}
    with pytest.raises(ApiError, match="Linked clone feature"):
        sim.call("root", "POST", f"{sim.path(101)}/clone", newid=102)


def test_a_lun_has_no_owner_and_outlives_its_guest(sim):
    sim.add_storage("san", "iscsi")
    sim.add_volume(LUN, GIB)
    vm = make_vm(sim, scsi1=LUN)
    assert listing(sim, "san", "operator") == {}
    with pytest.raises(ApiError, match="missing privileges"):
        sim.call("operator", "PUT", f"{vm}/config", scsi2=LUN)
    with pytest.raises(ApiError, match="can't allocate"):
        sim.call("root", "PUT", f"{vm}/config", scsi2="san:1")
    sim.call("root", "DELETE", vm, **{"destroy-unreferenced-disks": 1})
    assert listing(sim, "san") == {LUN: 0}


def test_only_the_listing_tells_the_owner_on_an_opaque_storage(sim):
    sim.add_storage("acme", "acmefs", opaque=True)
    sim.add_volume("acme:theirs", owner=999)
    vm = make_vm(sim, scsi0="acme:1", scsi1="acme:theirs")
    own = sim.volume(100, "scsi0").volid
    assert not re.search(r"\b100\b", own)
    assert (listing(sim, "acme", "operator"), listing(sim, "acme", "auditor")) == ({own: 100, "acme:theirs": 999}, {})
    sim.call("root", "DELETE", vm)
    assert listing(sim, "acme") == {"acme:theirs": 999}


@pytest.mark.parametrize(
    ("vmid", "call", "params", "outcome", "unused"),
    [
        (100, "DELETE ", {}, "WARNINGS: 1", None),
        (100, "POST /move_disk", {"disk": "scsi0", "storage": "local", "delete": 1}, "OK", False),
        (100, "PUT /config", {"delete": "scsi0", "force": 1}, "400 Parameter verification failed.", False),
        (200, "POST /move_volume", {"volume": "rootfs", "storage": "local", "delete": 1}, "OK", True),
        (200, "DELETE ", {}, "volume is busy", False),
    ],
)
def test_a_failed_free_has_many_faces(sim, client, vmid, call, params, outcome, unused):
    method, path = call.split(" ")
    guest = make_vm(sim) if vmid == 100 else make_ct(sim)
    volid = f"local-lvm:vm-{vmid}-disk-0"
    fault = sim.fail_free(volid)
    assert client.outcome(method, guest + path, **params) == outcome
    assert (fault.hits, list(listing(sim, "local-lvm"))) == (1, [volid])
    assert ("unused0" in sim.config(vmid) if vmid in sim.guests() else None) == unused


def test_an_ova_is_unpacked_on_a_file_storage_for_images(sim):
    sim.add_storage("files", "dir", ["import"])
    sim.add_ova("files:import/app.ova", {"disk 1.vmdk": 3 * GIB})
    metadata = sim.call("auditor", "GET", f"{STORAGE}/files/import-metadata", volume="import/app.ova")
    drive = f"local-lvm:0,import-from={metadata['disks']['scsi0']['volid']}"
    vm = make_vm(sim)
    with pytest.raises(ApiError, match="scsi1: import working storage 'files' does not support"):
        sim.call("operator", "POST", f"{vm}/config", scsi1=drive)
    sim.call("operator", "POST", f"{vm}/config", scsi1=drive, **{"import-working-storage": "local"})
    assert [volume.size for volume in sim.volumes(100)] == [GIB, 3 * GIB]


def test_only_an_iso_is_decompressed_and_then_no_longer_fits_its_checksum(sim):
    sim.add_download("https://example.com/x.gz", b"packed", unpacked_size=GIB)
    checksum = {"checksum": hashlib.sha256(b"packed").hexdigest(), "checksum-algorithm": "sha256"}

    def download(content, filename, compression="gz"):
        params = {"content": content, "filename": filename, "compression": compression, **checksum}
        sim.call("root", "POST", f"{STORAGE}/local/download-url", url="https://example.com/x.gz", **params)

    download("iso", "x.iso")
    assert sim.call("root", "GET", f"{STORAGE}/local/content/iso/x.iso")["size"] == GIB
    for arguments, text in [
        (("iso", "x.iso"), "checksum mismatch"),
        (("import", "x.raw"), "decompression not supported for import"),
        (("iso", "y.iso", "xz"), "value 'xz' does not have a value in the enumeration"),
    ]:
        with pytest.raises(ApiError, match=text):
            download(*arguments)


def test_a_mount_point_of_size_0_is_a_directory(sim):
    ct = make_ct(sim, mp0="local:0,mp=/data")
    assert sim.config(200)["mp0"] == "local:200/subvol-200-disk-0.subvol,mp=/data,size=0T"
    with pytest.raises(ApiError, match="can't resize this image format"):
        sim.call("root", "PUT", f"{ct}/resize", disk="mp0", size="1G")
    with pytest.raises(ApiError, match="empty volume"):
        sim.call("root", "POST", f"{ct}/move_volume", volume="mp0", storage="local-lvm")


def test_the_agent_can_refuse_inside_a_200_and_report_ipv6_first(sim, client):
    path = f"{make_vm(sim, agent=1, start=1)}/agent/network-get-interfaces"
    sim.set_addresses(100, "192.0.2.9", "2001:db8::9", ipv4_seconds=1000)
    sim.fail_agent(100, "forbidden")
    assert client.data("GET", path)["result"]["error"]["desc"] == "forbidden"
    addresses = [entry["ip-address"] for entry in client.data("GET", path)["result"][1]["ip-addresses"]]
    assert "2001:db8::9" in addresses and "192.0.2.9" not in addresses


def test_a_custom_cpu_model_takes_its_mapping_only_when_new(sim):
    sim.add_cpu_model("fast")
    vm = make_vm(sim)
    with pytest.raises(ApiError, match=r"/mapping/cpu/fast, Mapping\.Use"):
        sim.call("operator", "PUT", f"{vm}/config", cpu="custom-fast")
    sim.call("root", "PUT", f"{vm}/config", cpu="custom-fast")
    sim.call("operator", "PUT", f"{vm}/config", cpu="custom-fast,hidden=1")
    with pytest.raises(ApiError, match="Custom cputype 'slow' not found"):
        sim.call("root", "PUT", f"{vm}/config", cpu="custom-slow")


@pytest.mark.parametrize("key", ["sshkeys", "cores", "ostype"])
def test_a_400_echoes_the_value(sim, client, key):
    assert "top secret" in client.send("PUT", f"{make_vm(sim)}/config", **{key: "top secret"}).json()["errors"][key]


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"serial0": "/dev/ttyS0"}, "local devices: serial0"),
        ({"usb0": "mapping=key"}, "mapped devices: usb0:key"),
        ({"vga": "std,clipboard=vnc", "machine": "pc-q35-9.2"}, "not live migratable"),
        ({"scsi1": "local-lvm:vm-999-data"}, "owned by other VM"),
    ],
)
def test_why_a_live_migration_fails_is_in_its_log(sim, settings, reason):
    sim.add_volume("local-lvm:vm-999-data")
    sim.add_mapping("usb", "key")
    vm = make_vm(sim, start=1, **settings)
    with pytest.raises(ApiError, match="migration aborted"):
        sim.call("operator", "POST", f"{vm}/migrate", target="pve2", online=1, **{"with-local-disks": 1})
    assert reason in sim.tasks()[-1].log[-2]
