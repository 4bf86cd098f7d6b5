"""Refusals as a user of the role and the playbooks reads them: all at once, each once, in the role's variables."""

import pytest

from tests.support.guests import add_vm

ROLE = [{"hosts": "all", "gather_facts": False, "roles": ["steady.proxmox.guest"]}]
APPLY = [{"import_playbook": "steady.proxmox.apply"}]


@pytest.mark.parametrize("playbook", [ROLE, APPLY], ids=["role", "apply"])
def test_each_host_hears_all_of_its_own(ansible, server, playbook):
    add_vm(server, 9000, "tpl", template=True, ipconfig0="ip=192.0.2.10/24")
    add_vm(server)
    add_vm(server, 555, "db", pool="other")
    clone = {"guest_clone": {"source": "tpl"}}
    hosts = {
        "web": {
            "guest_firewal": {"enable": True},
            "guest_own_variables": ["guest_contact"],
            "guest_contact": "ops",
            "guest_size": "force_stop",
            "guest_config": {"sockets": "{{ guest_size }}", "net0": {"bridge": "vmbr99"}},
            "guest_disks": {"scsi1": {"size": 1, "storage": "nope"}},
        },
        "mail": {"guest_disks": {"scsi1": {"size:1": None}}, "guest_restart": "soon", "guest_config": {"corse": 2}},
        "db": {"guest_pool": "team", "guest_state": "absent"},
        "one": clone,
        "two": clone,
    }
    reasons = {
        "web": [
            "guest_firewal: nothing reads",
            "guest_config.sockets: 'force_stop' is not",
            "guest_disks.scsi1: pve1 has no storage 'nope'",
            "guest_config.net0: pve1 has no bridge 'vmbr99'",
        ],
        "mail": ["guest_disks: scsi1: YAML has read", "guest_restart: ", "guest_config.corse: "],
        "db": ["set guest_vmid: 555"],
        "one": ["guest_config.ipconfig0: two would get the address 192.0.2.10 on vmbr0 too"],
        "two": ["guest_config.ipconfig0: one would get the address 192.0.2.10 on vmbr0 too"],
    }
    run = ansible.play(playbook, hosts, ok=False)
    for host, parts in reasons.items():
        lines = run.errors[host].splitlines()
        assert len(lines) == len(parts), lines
        for part, line in zip(parts, lines):
            assert part in line
            assert run.output.count(part) == 1, part
    assert server.writes == []


def test_destroy_leaves_a_namesake_in_another_pool_until_its_vmid_is_given(ansible, server):
    add_vm(server, 555, "db", pool="other")
    hosts = {"db": {"guest_pool": "team", "guest_vmid_range": "200-299"}}
    destroy = [{"import_playbook": "steady.proxmox.destroy"}]
    run = ansible.play(destroy, hosts, ok=False, args=["-e", "guest_hosts=db"])
    assert "is in the pool other, not in team, and is outside guest_vmid_range 200-299" in run.errors["db"]
    assert server.writes == []
    ansible.play(destroy, hosts, args=["-e", "guest_hosts=db guest_vmid=555"])
    assert 555 not in server.guests()
