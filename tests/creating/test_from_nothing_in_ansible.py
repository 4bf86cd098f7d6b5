"""The examples that need no template, and the one that goes on to the guests themselves."""

import hashlib

from tests.docs.pages import command
from tests.support.ansible import PYTHON, ROOT
from tests.support.guests import add_vm

URL = "https://images.example.com/debian-12.qcow2"
CHECKSUM = f"sha512:{hashlib.sha512(b'data').hexdigest()}"
IMAGE = ["-e", f"image_url={URL}", "-e", f"image_checksum={CHECKSUM}"]


def test_a_cloud_image_becomes_a_template(ansible, server):
    server.add_download(URL, b"data", size=2**30)
    example = command("docs/create/cloud-images.md", "image_url")
    example["args"] = [each.replace("sha512:HEX", CHECKSUM) for each in example["args"]]
    assert "+download: local:import/debian-12.qcow2 from images.example.com" in ansible.play(**example).diff
    config = server.config(9000)
    assert (config["template"], config["boot"]) == (1, "order=scsi0")
    assert any("cloudinit" in str(value) for value in config.values())
    assert server.volume(9000, "scsi0").size == 8 * 2**30

    server.clear_requests()
    assert (ansible.play(**example).changed, server.writes) == (0, [])


def test_a_container_comes_from_a_downloaded_os_template(ansible, server):
    server.add_download(URL, b"data")
    ansible.play(ROOT / "examples/container.yml", args=IMAGE)
    assert server.writes[0].params["filename"] == "debian-12.tar.zst"
    assert (server.guest(100).name, server.guest(100).running) == ("dns1", True)


def test_parallel_hosts_want_the_same_download(ansible, server):
    server.add_download(URL, b"data", size=2**30)
    server.slow_task("download", 1, times=None)
    disk = {"import_from": "local:import/new.qcow2", "url": URL, "checksum": CHECKSUM, "storage": "local-lvm"}
    host = {"guest_node": "pve1", "guest_create": {}, "guest_disks": {"scsi0": disk}}
    ansible.apply({f"vm{number}": dict(host) for number in range(2)})
    assert [volume.size for volume in server.volumes() if "-disk-" in volume.volid] == [2**30] * 2
    assert {task.exitstatus for task in server.tasks() if task.type == "download"} == {"OK"}


def test_the_second_play_gets_the_reported_address(ansible, server):
    add_vm(server, agent=1)
    server.set_addresses(101, "192.0.2.77")
    example = command("docs/integrate/playbooks.md", "provision")["playbook"]
    local = ["-e", f"ansible_connection=local ansible_python_interpreter={PYTHON}"]
    assert "Reached" not in ansible.play(example, {"web": {}}, args=local, check=True).output
    assert server.writes == []
    assert "Reached web at 192.0.2.77" in ansible.play(example, {"web": {}}, args=local).output
    assert server.guest(101).running
