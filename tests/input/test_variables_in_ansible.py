"""The fleet's planner and the role read the same declaration out of a generated inventory."""

import random

import yaml
from ansible.parsing.vault import VaultLib, VaultSecret

from tests.support.guests import add_vm

GROUPS = ("proxmox_guests", "small", "large")
HOSTS = 12


class Vaulted(str):
    pass


class Dumper(yaml.SafeDumper):
    pass


def _vault(dumper, text):
    encrypted = VaultLib().encrypt(str(text), VaultSecret(b"open sesame"))
    return dumper.represent_scalar("!vault", encrypted.decode(), style="|")


Dumper.add_representer(Vaulted, _vault)


def some_variables(draw):
    cores, memory = draw.randint(1, 4), draw.choice((512, 1024, 2048))
    choices = {
        "guest_config": [
            {"cores": cores},
            {"cores": "{{ size * 2 }}", "memory": "{{ unset | default(omit) }}"},
            {"description": "On {{ ansible_host }} in {{ group_names | sort | join('+') }}"},
            {"description": "As {{ ansible_user | default('nobody') }}:{{ ansible_port | default('any') }}"},
            {"description": Vaulted(f"Kept in a vault {cores}")},
            "{{ shared_settings }}",
            f'{{"memory": {memory}}}',
            "",
        ],
        "guest_config__a": [{"memory": memory, "tags": ["a"]}, {"net0": {"tag": cores}}, None],
        "guest_config__b": [{"net0": {"firewall": True}}, {"tags": {"b": True}}, {"cores": "{{ hostvars.h0.size }}"}],
        "guest_disks": [{"scsi0": {"size": 8 + cores}}, [{"slot": "scsi1", "size": "{{ size }}", "storage": "shared"}]],
        "guest_disks__data": [{"scsi2": {"size": cores, "storage": "local-lvm"}}, {}],
        "guest_backup_jobs__a": [["nightly"], "nightly,weekly"],
        "guest_backup_jobs": [{"weekly": True}, {"nightly": "absent"}],
        "guest_firewall__a": [{"policy_in": "REJECT"}, '{"policy_out": "DROP"}'],
        "guest_firewall": [{"enable": "{{ size > 1 }}"}],
        "guest_state": ["started", "{{ 'stopped' if size > 2 else omit }}"],
        "size": [cores],
    }
    return {name: draw.choice(values) for name, values in choices.items() if draw.random() < 0.4}


def test_both_plan_the_same(ansible, server, tmp_path):
    draw = random.Random(7)
    for number in range(HOSTS):
        add_vm(server, 101 + number, f"h{number}")
    for name in ("nightly", "weekly"):
        server.add_backup_job(name, add_vm(server, 200 + len(name), name))
    groups = {name: {"vars": some_variables(draw), "hosts": {}} for name in GROUPS}
    for number in range(HOSTS):
        groups["proxmox_guests"]["hosts"][f"h{number}"] = some_variables(draw)
        groups[draw.choice(GROUPS[1:])]["hosts"][f"h{number}"] = None
    groups["all"] = {"vars": {"size": 1, "shared_settings": {"onboot": True, "sockets": "{{ size }}"}}}
    groups["all"]["vars"]["guest_allow_inactive_firewall"] = True
    (tmp_path / "hosts.yml").write_text(yaml.dump(groups, Dumper=Dumper))
    (tmp_path / "password").write_text("open sesame")

    play = {"hosts": "proxmox_guests", "gather_facts": False}
    show = {**play, "tasks": [{"name": "Show", "ansible.builtin.debug": {"msg": "{{ guest_result.changes }}"}}]}
    args = ["--vault-password-file", tmp_path / "password", "--limit", "!h1"]
    plans = []
    for first in ({"import_playbook": "steady.proxmox.plan"}, {**play, "roles": ["steady.proxmox.guest"]}):
        run = ansible.play([first, show], tmp_path / "hosts.yml", "auditor", check=True, args=args)
        shown = {host: run.result("Show", host)["msg"] for host in run.recap}
        plans.append({host: {each["key"]: each["after"] for each in changes} for host, changes in shown.items()})

    assert plans[0] == plans[1]
    assert len({str(changes) for changes in plans[0].values()}) == HOSTS - 1
    assert server.writes == []
