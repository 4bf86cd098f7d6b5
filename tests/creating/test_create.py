import hashlib

import pytest

from tests.support.guests import SSH_KEY, add_vm
from tests.support.modules import changes

URL = "https://images.example.com/file"
DOWNLOAD = {"url": URL, "checksum": f"sha256:{hashlib.sha256(b'data').hexdigest()}"}
CONTAINER = {"node": "pve1", "ostemplate": "local:vztmpl/debian-12.tar.gz", "storage": "local-lvm"}
IMAGE = {"import_from": "local:import/new.qcow2", "storage": "local-lvm", "size": "8G", **DOWNLOAD}


@pytest.fixture(autouse=True)
def known_url(sim):
    sim.add_download(URL, b"data", size=2**30)


def converge(sim, call):
    """Check, apply, apply again. Returns the writes."""
    plan = call(check=True, who="auditor")
    assert plan["changed"]
    assert sim.writes == []
    assert changes(call()) == changes(plan)
    writes = list(sim.writes)
    sim.clear_requests()
    assert not call()["changed"]
    assert sim.writes == []
    return writes


def downloads(writes):
    return [write.params for write in writes if write.path.endswith("download-url")]


def test_a_vm_is_created_empty(run, sim):
    options = {"name": "blank", "node": "pve2", "pool": "team", "vmid_range": "300-399"}
    writes = converge(sim, lambda **mode: run("vm_create", **options, **mode))
    assert [write.params for write in writes] == [{"vmid": "300", "name": "blank", "pool": "team"}]
    assert (sim.guest(300).node, sim.guest(300).pool, sim.volumes(300)) == ("pve2", "team", [])


@pytest.mark.parametrize("sim", ["8.4", "9.2"], indirect=True)
def test_a_container_is_unprivileged_and_its_password_unseen(run, sim):
    options = {**CONTAINER, "name": "box", "size": "6G", "password": "hunter22", "ssh_public_keys": [SSH_KEY]}
    assert "hunter22" not in str(run("ct_create", check=True, **options))
    (write,) = converge(sim, lambda **mode: run("ct_create", **options, **mode))
    assert (write.params["password"], write.params["ssh-public-keys"]) == ("hunter22", SSH_KEY)
    assert (sim.config(100)["unprivileged"], sim.volume(100, "rootfs").size) == (1, 6 * 2**30)


def test_an_os_template_is_downloaded_first(run, sim):
    create = {**CONTAINER, "ostemplate": "local:vztmpl/new.tar.zst", **DOWNLOAD}
    options = {"type": "ct", "name": "box", "create": create, "disks": {"rootfs": {"size": 8}}, "state": "started"}
    writes = converge(sim, lambda **mode: run("guest", **options, **mode))
    assert [(each["content"], each["filename"]) for each in downloads(writes[:1])] == [("vztmpl", "new.tar.zst")]
    assert (sim.guest(100).running, sim.volume(100, "rootfs").size) == (True, 8 * 2**30)


def test_one_declaration_turns_an_image_into_a_template(run, sim):
    disks = {"scsi0": IMAGE, "cloudinit": {}}
    options = {"name": "tpl", "node": "pve1", "create": {}, "disks": disks, "config": {"boot": ["scsi0"]}}
    writes = converge(sim, lambda **mode: run("guest", **options, state="template", **mode))
    assert len(downloads(writes)) == 1
    assert (sim.config(100)["template"], sim.config(100)["boot"]) == (1, "order=scsi0")
    assert sim.volume(100, "scsi0").size == 8 * 2**30


def test_an_iso_is_downloaded_once_for_two_slots_and_two_guests(run, sim):
    iso = {"iso": "local:iso/new.iso", **DOWNLOAD}
    for vmid, is_fetched in ((101, True), (102, False)):
        add_vm(sim, vmid, f"vm{vmid}")
        result = run("vm_disks", vmid=vmid, disks={"ide0": iso, "ide2": iso})
        assert sim.config(vmid)["ide2"].startswith("local:iso/new.iso,media=cdrom")
        assert any(change["key"] == "download" for change in result["changes"]) == is_fetched
        assert len(downloads(sim.writes)) == 1  # for the second guest, Proxmox only compares the checksum
        sim.clear_requests()


def test_a_wrong_checksum_imports_nothing_and_the_next_run_resumes(run, sim):
    options = {"name": "tpl", "node": "pve1", "create": {}, "state": "template"}
    failed = run.attempt("guest", **options, disks={"scsi0": {**IMAGE, "checksum": "0" * 64}})
    assert "checksum mismatch" in failed["msg"]
    assert (sim.volumes(100), "template" in sim.config(100)) == ([], False)
    run("guest", **options, disks={"scsi0": IMAGE})
    assert (len(sim.guests()), sim.config(100)["template"]) == (1, 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"create": {}}, "node: a new guest needs one"),
        ({"create": {"node": "pve1", "storage": "local-lvm"}}, "only a container"),
        ({"create": {"node": "pve1"}, "disks": {"scsi0": {**IMAGE, "checksum": ""}}}, "url needs a checksum"),
        ({"type": "ct", "create": {"node": "pve1"}}, "needs ostemplate"),
        ({"type": "ct", "create": {**CONTAINER, "ostemplate": "local:vztmpl/no.tar.gz"}}, "give its url and checksum"),
        ({"type": "ct", "create": {**CONTAINER, "storage": "isos"}}, "rootdir"),
    ],
)
def test_refusals_come_before_any_write(run, sim, options, message):
    for check in (True, False):
        assert message in run.attempt("guest", check, name="new", **options)["msg"]
    assert sim.writes == []
