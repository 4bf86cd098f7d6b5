"""What a disk is made from: OVAs, and downloads that are packed or have no checksum."""

import hashlib

import pytest

from tests.support.guests import add_vm
from tests.support.modules import changes
from tests.support.outcomes import converges, is_settled, refusal

GIB = 2**30
SITE = "https://images.example.com"
CHECKSUM = hashlib.sha256(b"data").hexdigest()
OVA = "local:import/app.ova"


@pytest.fixture(autouse=True)
def vm(sim):
    add_vm(sim)


def imported(source, **more):
    return {"vmid": 101, "disks": {"scsi1": {"import_from": source, "storage": "local-lvm", **more}}}


def allow(sim, storage, content):
    sim.call("root", "PUT", f"/storage/{storage}", content=content)


@pytest.mark.parametrize("source", [OVA, f"{OVA}/one.vmdk"])
@pytest.mark.parametrize(("content", "unpacked_on"), [("import,images", None), ("import", "shared")])
def test_a_disk_is_imported_from_an_ova(run, sim, source, content, unpacked_on):
    sim.add_ova(OVA, {"one.vmdk": 2 * GIB})
    allow(sim, "local", content)
    result = converges(run, "vm_disks", **imported(source, size=3))
    assert result["sent"][0][1].get("import-working-storage") == unpacked_on
    assert (sim.volume(101, "scsi1").size, len(sim.volumes(101))) == (3 * GIB, 2)


def test_an_ova_is_downloaded_and_imported_in_one_run(run, sim):
    sim.add_download(f"{SITE}/app.ova", b"data", disks={"one.vmdk": 2 * GIB})
    converges(run, "vm_disks", **imported(OVA, url=f"{SITE}/app.ova", checksum=CHECKSUM))
    assert sim.volume(101, "scsi1").size == 2 * GIB


def test_what_proxmox_would_refuse_of_an_ova_is_refused_beforehand(run, sim):
    sim.add_ova(OVA, {"one.vmdk": 2 * GIB, "two.vmdk": GIB})
    for source in (OVA, f"{OVA}/three.vmdk"):
        assert f"Name one of: {OVA}/one.vmdk" in refusal(run, "vm_disks", **imported(source))
    assert "never shrunk" in refusal(run, "vm_disks", **imported(f"{OVA}/one.vmdk", size=1))
    allow(sim, "local", "import")
    allow(sim, "shared", "iso")
    assert "Allow that content" in refusal(run, "vm_disks", **imported(f"{OVA}/one.vmdk"))


@pytest.mark.parametrize("none", ["none", " None "])
def test_a_download_goes_without_a_checksum_only_on_request(run, sim, none):
    sim.add_download(f"{SITE}/new.qcow2", b"data", size=GIB)
    image = {"source": "local:import/new.qcow2", "url": f"{SITE}/new.qcow2"}
    assert "checksum: none" in refusal(run, "vm_disks", **imported(**image))
    result = converges(run, "vm_disks", **imported(**image, checksum=none))
    assert set(result["sent"][0][1]) == {"content", "filename", "url"}
    assert "without a checksum" in changes(result)["download"][1]


@pytest.mark.parametrize("packing", ["gz", "lzo", "zst", "bz2"])
def test_a_packed_iso_is_unpacked(run, sim, packing):
    url = f"{SITE}/new.iso.{packing}"
    sim.add_download(url, b"data", unpacked_size=GIB)
    disks = {"ide2": {"iso": "local:iso/new.iso", "url": url, "checksum": CHECKSUM}}
    assert converges(run, "vm_disks", vmid=101, disks=disks)["sent"][0][1]["compression"] == packing
    assert "size=1G" in sim.config(101)["ide2"]


@pytest.mark.parametrize(
    "entry",
    [
        {"import_from": "local:import/new.raw", "storage": "local-lvm", "url": f"{SITE}/new.raw.xz"},
        {"import_from": "local:import/new.qcow2.xz", "storage": "local-lvm", "url": f"{SITE}/new.qcow2.XZ?key=1"},
        {"iso": "local:iso/new.iso", "url": f"{SITE}/new.iso.xz"},
        {"iso": "local:iso/new.iso", "url": f"{SITE}/new.zip"},
        {"iso": "local:iso/new.iso", "url": f"{SITE}/new.tar.gz"},
    ],
)
def test_a_download_that_proxmox_cannot_unpack_is_refused(run, entry):
    message = refusal(run, "vm_disks", vmid=101, disks={"sata0": {**entry, "checksum": CHECKSUM}})
    assert "Unpack it yourself" in message


@pytest.mark.parametrize("source", ["local:import/new.raw", "local:import/new.raw.gz", "local:iso/new.raw.img"])
def test_a_packed_image_is_unpacked_among_the_isos_and_imported(run, sim, source):
    sim.add_download(f"{SITE}/new.raw.gz", b"data", unpacked_size=GIB)
    options = imported(source, url=f"{SITE}/new.raw.gz", checksum=CHECKSUM, size="8G")
    sim.clear_requests()
    assert "an unpacked one in the content import works with a token" in run.error("vm_disks", **options)
    assert sim.writes == []
    download = converges(run, "vm_disks", who="root", **options)["sent"][0][1]
    assert download["compression"] == "gz"
    (slot,) = options["disks"]
    assert sim.volume(101, slot).origin.endswith("local/iso/new.raw.img")
    assert sim.volume(101, slot).size == 8 * GIB


def test_an_image_among_the_isos_is_imported(run, sim):
    options = imported("local:iso/noble.img")
    assert "is not on pve1" in refusal(run, "vm_disks", who="root", **options)
    sim.add_volume("local:iso/noble.img", GIB)
    converges(run, "vm_disks", who="root", **options)
    (slot,) = options["disks"]
    assert sim.volume(101, slot).size == GIB


@pytest.mark.parametrize("packing", ["xz", "gz"])
def test_a_file_that_was_unpacked_by_hand_is_used(run, sim, packing):
    options = imported("local:import/cloud.qcow2", url=f"{SITE}/cloud.qcow2.{packing}", checksum=CHECKSUM)
    converges(run, "vm_disks", **options)
    assert is_settled(run, "vm_disks", **options)


def test_an_os_template_stays_packed(run, sim):
    sim.add_download(f"{SITE}/os.tar.xz", b"data")
    create = {"ostemplate": "local:vztmpl/os.tar.xz", "url": f"{SITE}/os.tar.xz", "checksum": "none"}
    result = converges(run, "ct_create", name="box", node="pve1", storage="local-lvm", **create)
    assert "compression" not in result["sent"][0][1]


def test_a_rebuild_takes_no_former_image_for_the_declared_one(run, sim):
    sim.add_download(f"{SITE}/one.qcow2", b"data", size=GIB)
    sim.add_download(f"{SITE}/two.qcow2", b"newer", size=GIB)
    entry = {"import_from": "local:import/os.qcow2", "storage": "local-lvm"}
    one = {"scsi0": {**entry, "url": f"{SITE}/one.qcow2", "checksum": CHECKSUM}}
    two = {"scsi0": {**entry, "url": f"{SITE}/two.qcow2", "checksum": hashlib.sha256(b"newer").hexdigest()}}
    guest = {"name": "new", "vmid": 300, "node": "pve1", "create": {}, "rebuild": "if_outdated"}
    run("guest", **guest, disks=one, build="one")
    converges(run, "guest", **guest, disks=one, build="one again")
    system = sim.volume(300, "scsi0").content
    assert "checksum mismatch" in run.error("guest", **guest, disks=two, build="two")
    assert sim.volume(300, "scsi0").content == system


@pytest.mark.parametrize("file", ["import/os.qcow2", "iso/os.iso", "vztmpl/os.tar.zst"])
def test_a_new_guest_takes_no_former_file_for_the_declared_one(run, sim, file):
    def new(vmid, checksum):
        volume, download = f"local:{file}", {"url": f"{SITE}/{file}", "checksum": checksum}
        guest = {"name": f"new{vmid}", "vmid": vmid, "node": "pve1", "create": {}, "state": "started"}
        if file.startswith("vztmpl"):
            return {**guest, "type": "ct", "create": {"ostemplate": volume, "storage": "local-lvm", **download}}
        entry = {"iso": volume} if file.startswith("iso") else {"import_from": volume, "storage": "local-lvm"}
        return {**guest, "disks": {"sata0": {**entry, **download}}}

    sim.add_download(f"{SITE}/{file}", b"data", size=GIB)
    run("guest", **new(300, CHECKSUM))
    assert "checksum mismatch" in run.error("guest", **new(301, hashlib.sha256(b"newer").hexdigest()))
    assert sim.volumes(301) == []
    assert not any(guest.running for vmid, guest in sim.cluster.guests.items() if vmid == 301)
    result = converges(run, "guest", **new(302, CHECKSUM))
    assert [name for name, _ in result["sent"]].count("download-url") == 1
    assert "download" not in changes(result)
