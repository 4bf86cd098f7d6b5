"""Typos in real YAML, through Ansible's own loading, validation and merging."""

from pathlib import Path

from tests.support.ansible import PYTHON
from tests.support.guests import add_vm

TASKS = """
- hosts: localhost
  gather_facts: false
  tasks:
    - {name: number here, steady.proxmox.vm_config: {vmid: 101, cipassword: 012345}}
    - {name: number there, steady.proxmox.vm_config: {vmid: 102, cipassword: 012345}, vars: &there {PYTHON}}
    - {name: boolean there, steady.proxmox.vm_config: {vmid: 101, cipassword: no}, vars: *there, ignore_errors: true}
    - {name: key there, steady.proxmox.vm_config: {vmid: 101, config: {cores:4}}, vars: *there, ignore_errors: true}
"""
HOSTS = """
proxmox_guests:
  hosts:
    hidden: {guest_disks__a: {scsi0: {size:16}}, guest_disks: {scsi0: detached}}
    comma: {guest_config__a: {tags: [a], cores: 2}, guest_config: {tags: web,prod}}
    guard: {guest_disks__a: {scsi0: {state: absent}}, guest_disks: [{slot: scsi0, volume: ""}]}
    clone: {guest_clone: {source: guard, ful: }}
"""


def test_tasks_in_the_controller_and_as_a_program(ansible, server, tmp_path):
    add_vm(server, 101, "web")
    add_vm(server, 102, "db")
    other_python = f"ansible_python_interpreter: {Path(PYTHON).parent}/./python"
    (tmp_path / "play.yml").write_text(TASKS.replace("PYTHON", other_python))
    run = ansible.play(tmp_path / "play.yml", check=True)

    for vmid in (101, 102):
        assert f"vm {vmid}: cipassword: YAML read the value as a number" in run.output
    assert "is not text" in run.result("boolean there")["msg"]
    assert "Write cores: 4 " in run.result("key there")["msg"]


def test_the_roles_merging_loses_no_typo(ansible, server, tmp_path):
    for vmid, name in enumerate(("hidden", "comma", "guard"), 101):
        add_vm(server, vmid, name)
    (tmp_path / "hosts.yml").write_text(HOSTS)
    server.clear_requests()
    errors = ansible.apply(tmp_path / "hosts.yml", ok=False).errors

    assert "guest_disks__a: scsi0: YAML has read size:16" in errors["hidden"]
    assert 'write tags: "web,prod"' in errors["comma"]
    assert "volume is blank" in errors["guard"]
    assert "Did you mean full?" in errors["clone"]
    assert server.writes == []


def test_a_syntax_error_in_the_variables_of_a_later_host_names_its_file(ansible, server, tmp_path):
    inventory = tmp_path / "inventory"
    (inventory / "host_vars").mkdir(parents=True)
    (inventory / "hosts.yml").write_text("proxmox_guests: {hosts: {db: , web: }}\n")
    (inventory / "host_vars/web.yml").write_text("guest_config:\n  cores: 2\n\tmemory: 1G\n")
    run = ansible.apply(inventory, ok=False)
    assert "host_vars/web.yml" in run.errors["db"]
    assert server.writes == []
