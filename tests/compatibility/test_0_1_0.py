import hashlib
from pathlib import Path

import pytest
import yaml

from tests.support.ansible import PYTHON
from tests.support.guests import add_ct, add_vm

FILES = Path(__file__).with_name("0.1.0")
GIB = 2**30


def load(name):
    return yaml.safe_load((FILES / name).read_text())


@pytest.fixture
def lab(server):
    vm = {"memory": 2048, "agent": 1, "ide2": "local-lvm:cloudinit", "boot": "order=net0;scsi0"}
    add_vm(server, 9000, "debian-12", template=True, **vm)
    add_ct(server, 9100, "debian-12-ct", template=True)
    return server


def test_the_readmes_declaration_gives_its_diff(ansible, lab):
    plan = ansible.apply({"files1": load("readme.yml")}, who="auditor", check=True)
    assert (plan.diff, lab.writes) == ((FILES / "readme.diff").read_text().splitlines(), [])


def test_the_declarations_of_the_docs(ansible, lab):
    ansible.apply(
        {"files1": load("declaration.yml"), "db1": load("disks.yml"), "web1": {**load("readme.yml"), "guest_vmid": 121}}
    )
    booted = lab.guest(120).started_with
    assert (booted["boot"], booted["tags"], booted["memory"]) == ("order=scsi0;net0", "infra;storage", "16384")
    assert [lab.volume(100, f"scsi{n}").size // GIB for n in range(3)] == [32, 100, 8]
    assert (lab.guest(121).started_with["boot"], lab.config(121)["onboot"]) == ("order=scsi0", 1)


def test_the_example_inventory_is_provisioned_and_then_in_sync(ansible, lab):
    inventory = FILES / "examples/inventory"
    local = ["-e", f"ansible_connection=local ansible_python_interpreter={PYTHON}"]
    run = ansible.play(FILES / "examples/provision_and_configure.yml", inventory, args=local)
    assert "Reached dns1 at 192.0.2.53" in run.output
    assert [lab.guest(vmid).running for vmid in (120, 130, 153)] == [True] * 3
    assert (lab.config(120)["ipconfig0"], lab.config(130)["cores"]) == ("gw=192.0.2.1,ip=192.0.2.20/24", 4)
    assert (lab.volume(130, "scsi1").size, lab.volume(153, "rootfs").size) == (200 * GIB, 8 * GIB)

    lab.clear_requests()
    assert "3 in sync" in ansible.play("steady.proxmox.drift", inventory, who="auditor").output
    assert (ansible.apply(inventory).changed, lab.writes) == (0, [])


def test_the_examples_that_start_from_a_download(ansible, server):
    url = "https://images.example.com/file"
    server.add_download(url, b"data", size=GIB)
    plays = [{"import_playbook": str(FILES / "examples" / name)} for name in ("template.yml", "container.yml")]
    ansible.play(plays, args=["-e", f"image_url={url} image_checksum=sha256:{hashlib.sha256(b'data').hexdigest()}"])
    assert (server.config(9000)["template"], server.volume(9000, "scsi0").size) == (1, 8 * GIB)
    assert (server.guest(100).name, server.guest(100).running) == ("dns1", True)


def test_the_chains_of_single_tasks(ansible, lab):
    plan = ansible.tasks(load("chain.yml"), who="auditor", check=True)
    assert ("+boot: scsi1" in plan.diff, lab.writes) == (True, [])
    assert ansible.tasks([*load("chain.yml"), *load("own_chain.yml")]).diff[: len(plan.diff)] == plan.diff
    assert (lab.config(100)["boot"], lab.guest(101).started_with["cores"]) == ("order=scsi1", 2)
