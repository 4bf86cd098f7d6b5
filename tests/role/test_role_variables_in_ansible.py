"""The role's validation of its variables, and the example of its README."""

import json

import pytest
import yaml
from ansible.parsing.vault import VaultLib, VaultSecret

from tests.docs.pages import example
from tests.pvesim import SECRET
from tests.support.guests import add_vm
from tools.lab import add_templates
from tools.reference.sources import role_doc

SECRETS = ("guest_api_password", "guest_api_token_secret", "guest_cipassword")


def test_every_variable_may_be_blank(ansible, server):
    blanks = {"empty": "", "space": " ", "none": None, "omitted": "{{ omit }}"}
    for vmid, name in enumerate(blanks, 101):
        add_vm(server, vmid, name)
    server.refresh_listing()
    hosts = {name: dict.fromkeys(role_doc()["options"], blank) for name, blank in blanks.items()}
    for name, blank in blanks.items():
        hosts[name].update(dict.fromkeys(("guest_prune", "guest_pre_tasks", "guest_serial"), blank))
    role = {"hosts": "all", "gather_facts": False, "roles": ["steady.proxmox.guest"]}
    run = ansible.play([{"import_playbook": "steady.proxmox.apply"}, role], hosts)

    assert [run.result("Plan the guest", name)["guest"]["vmid"] for name in blanks] == [101, 102, 103, 104]
    assert (run.changed, server.writes) == (0, [])


def test_text_stands_for_numbers_and_booleans_and_no_secret_is_printed(ansible, server):
    add_vm(server, 101, "web")
    secrets = {**dict.fromkeys(SECRETS, "kept-from-the-log"), "guest_api_token_secret": SECRET}
    survey = {"guest_vmid": "101", "guest_wait_for_ip": "False", "guest_state": "started", **secrets}
    wrong = {"guest_state": "runing", "guest_create": {"password": "kept-from-the-log"}, **secrets}
    run = ansible.apply({"web": survey, "typo": wrong}, ok=False, args=["-vvv"])

    assert list(run.errors) == ["typo"]
    assert "present, started, stopped" in run.errors["typo"]
    assert (list(server.guests()), server.guest(101).running) == ([101], True)
    assert "kept-from-the-log" not in run.output
    assert SECRET not in run.output


def test_the_example_of_the_readme(ansible, server):
    add_templates(server)
    plays = example("roles/guest/README.md", "hosts:")
    ansible.play(yaml.safe_load(plays), {"files1": {}})

    guest = server.guest(100)
    assert (guest.name, guest.running, guest.started_with["boot"]) == ("files1", True, "order=scsi0")
    assert server.volume(100, "scsi0").size == 32 * 2**30


def test_a_loop_s_item_may_omit_a_key(ansible, server):
    add_vm(server, 101, "web", description="kept")
    task = {
        "ansible.builtin.include_role": {"name": "steady.proxmox.guest"},
        "loop": [{"cores": 3, "description": "{{ omit }}"}],
        "loop_control": {"loop_var": "guest_config"},
    }
    ansible.play([{"hosts": "all", "gather_facts": False, "tasks": [task]}], {"web": {"guest_vmid": 101}})

    assert server.config(101)["cores"] == 3
    assert server.config(101)["description"].strip() == "kept"


def test_each_variable_whose_template_fails_is_named_with_the_other_errors(ansible, server):
    declared = {
        "guest_config__base": {"cores": "{{ cpus }}", "description": "kept secret"},
        "guest_pool": "{{ team }}",
        "guest_state": "startd",
    }
    run = ansible.apply({"web": declared}, ok=False)
    assert "guest_config__base: 'cpus' is undefined" in run.errors["web"]
    assert "guest_pool: 'team' is undefined" in run.errors["web"]
    assert "startd" in run.errors["web"]
    assert "kept secret" not in run.output
    assert server.writes == []


@pytest.mark.parametrize("variable", ["guest_config", "guest_cluster"])
def test_a_variable_that_cannot_be_decrypted_is_named(ansible, server, tmp_path, variable):
    secret = VaultLib().encrypt("x", VaultSecret(b"unknown")).decode()
    inventory = tmp_path / "hosts.yml"
    inventory.write_text(f"proxmox_guests: {{hosts: {{web: {{{variable}: {{key: !vault {json.dumps(secret)}}}}}}}}}")
    run = ansible.apply(inventory, ok=False)
    assert f"{variable}: " in run.errors["web"]
    assert "vault" in run.errors["web"].lower()
    assert server.writes == []
