"""docs/start/tutorial.md, word for word: its commands in a shell, its files, and its output."""

import json
import re
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
import requests
import yaml

from tests.docs.pages import as_options, blocks, every_block, example, shows
from tests.pvesim import SECRET
from tests.support.ansible import ROOT, environment
from tests.support.modules import Modules
from tools.lab import add_templates

PAGE = "docs/start/tutorial.md"
TOKEN, INSTALL = example(PAGE, "pveum user add"), example(PAGE, "pip install")


class Shell:
    """Keeps its variables and its folder from one command to the next, as a terminal does."""

    def __init__(self, folder, variables):
        self.folder, self.variables = folder, variables

    def __call__(self, commands):
        with tempfile.NamedTemporaryFile() as state:
            script = f"{commands}\nenv -0 >{state.name}"
            done = subprocess.run(
                ["bash", "-ec", script],
                cwd=self.folder,
                env=self.variables,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                timeout=300,
            )
            assert done.returncode == 0, done.stdout
            self.variables = dict(each.split("=", 1) for each in state.read().decode().split("\0") if each)
        self.folder = Path(self.variables["PWD"])
        return done.stdout


@pytest.fixture
def clone(tmp_path):
    """In which `make` finds its tools installed, and starts a lab of its own."""
    folder = tmp_path / "clone"
    folder.mkdir()
    for name in ("Makefile", "galaxy.yml", "tests", "tools", ".venv"):
        (folder / name).symlink_to(ROOT / name)
    return folder


def newcomers_variables(home):
    """With a login to another cluster, and none to Ansible or the collection."""
    kept = {name: value for name, value in environment(home).items() if not name.startswith(("ANSIBLE_", "MAKE"))}
    other = {"PROXMOX_HOST": "127.0.0.1:1", "PROXMOX_FINGERPRINT": "mine", "PROXMOX_USER": "me@pam"}
    return {**kept, **other, "HOME": str(home), "PATH": kept["PATH"].partition(":")[2], "ANSIBLE_NOCOWS": "1"}


def test_it_can_be_followed_in_the_lab(clone, tmp_path):
    variables = newcomers_variables(tmp_path)
    make = 'make() { command make --assume-old=venv "$@"; }\n'
    shell, outputs = Shell(clone, variables), []
    try:
        for language, text in every_block(PAGE):
            if language == "text":
                assert shows(text, outputs[-1]), outputs[-1]
            elif language != "sh":
                (shell.folder / re.match(r"# (\S+)\n", text)[1]).write_text(text)
            elif text not in (TOKEN, INSTALL):
                outputs.append(shell(make + text))
        lab = json.loads((clone / ".cache/lab/cluster.json").read_text())
        found = requests.get(
            f"{lab['url']}/api2/json/nodes/pve1/qemu/100/config?current=1",
            headers={"Authorization": f"PVEAPIToken={lab['token']}={lab['secret']}"},
            verify=lab["ca_path"],
            proxies={"https": ""},
        ).json()["data"]
    finally:
        Shell(clone, variables)(f"{make}make lab-stop")

    assert f"export PROXMOX_HOST={lab['url']}\n" in outputs[0]
    assert (found["name"], found["cores"], "size=40G" in found["scsi0"]) == ("web1", 4, True)
    assert [output for output in outputs if re.search(r"WARNING\b|Warning:", output)] == []
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", int(lab["url"].rpartition(":")[2])))


def test_the_token_and_the_installation_for_a_cluster_of_ones_own(server, tmp_path):
    add_templates(server)
    path, roles = re.search(r"pveum acl modify (\S+) --users ansible@pve --roles (\S+)", TOKEN).groups()
    server.add_token(re.search(r"pveum user token add ansible@pve (\w+)", TOKEN)[1], {path: roles.split(",")})
    shutil.copy(server.ca_path, tmp_path / "pve-root-ca.pem")
    installed = tmp_path / "collections"
    own = environment(tmp_path, HOME=str(tmp_path), ANSIBLE_COLLECTIONS_PATH=str(installed), PIP_NO_INDEX="1")
    shell = Shell(ROOT, own)
    shell(INSTALL.replace("pve1.example.com", server.url).replace("THE-SECRET", SECRET))
    assert (installed / "ansible_collections/steady/proxmox/playbooks/plan.yml").exists()

    for text in blocks(PAGE, "yaml"):
        ((name, variables),) = yaml.safe_load(text)["proxmox_guests"]["hosts"].items()
        Modules(server, https=True)("guest", environ=shell.variables, name=name, **as_options(variables))
    assert (server.guest(100).started_with["cores"], server.guest(100).starts) == (4, 2)
