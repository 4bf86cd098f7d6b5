"""The playbook doctor, through Ansible."""

import yaml

from tests.docs.pages import command, example
from tests.pvesim import Simulator
from tests.support.doors import Door
from tools.lab import add_templates

DOCTOR = "steady.proxmox.doctor"
PAGE = "docs/start/doctor.md"


def test_the_pages_example(ansible, server):
    add_templates(server)
    server.add_token("new", {"/": ["VM.Audit"]})
    hosts, shown = {"web1": yaml.safe_load(example(PAGE, "guest_clone"))}, example(PAGE, "Doctor:")
    run = ansible.play(**command(PAGE, "proxmox.doctor"), hosts=hosts, who="new", ok=False)
    assert shown in run.output.replace(f"127.0.0.1:{server.port}", "pve1:8006")
    assert (server.writes, run.changed, run.stats["guest_doctor"]["problems"]) == ([], 0, shown.count("Lacks"))


def test_each_address_of_each_cluster_is_tried(ansible, server):
    with Simulator("8.4") as other, Door(server).serving() as lost, Door(server).serving() as alone:
        lost.lost, alone.quorate = True, False
        pins = [server.fingerprint, lost.fingerprint, alone.fingerprint]
        hosts = {
            "one": {"guest_api_host": [server.url, lost.address, alone.address], "guest_api_fingerprint": pins},
            "two": {"guest_api_host": other.url, "guest_ca_path": other.ca_path, "guest_wait_for_ip": True},
            "untrusted": {"guest_api_host": other.url},
            "mixed": {"guest_api_host": [server.url, other.url], "guest_validate_certs": False},
        }
        run = ansible.play(DOCTOR, hosts, who="auditor", ok=False)
        assert (server.writes, other.writes) == ([], [])
        sections = run.output.split("ansible@pve!auditor at ")[1:]
    expected = [
        ["matches api_fingerprint", f"{lost.address} gave no answer", f"{alone.address} has no quorum", "every priv"],
        ["is trusted", "8.4.21 is supported", "Lacks VM.Monitor on /vms"],
        ["is not trusted", other.fingerprint],
        ["is not checked", "leads to another cluster"],
    ]
    assert len(sections) == len(expected)
    for section, texts in zip(sections, expected):
        assert [text for text in texts if text not in section] == [], section


def test_the_address_is_checked_before_any_guest_is_declared(ansible, server):
    output = ansible.play(DOCTOR, who="auditor").output
    assert "accepts the login" in output
    assert "No privilege was checked" in output
