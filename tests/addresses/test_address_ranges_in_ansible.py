"""Addresses from a range as Ansible's forks and the inventory bear on them."""

import pytest

from tests.support.guests import add_vm
from tests.support.ranges import RANGE, address_of

CONFIG = {"ipconfig0": {"ip": RANGE}}
HOSTS = {
    **{f"web{number}": {"guest_config": CONFIG} for number in (1, 2, 3)},
    "later": {"guest_config__net": {"ipconfig0": "ip={{ '192.0.2.101' }}/24"}},
}
TASK = {"steady.proxmox.vm_config": {"name": "{{ inventory_hostname }}", "config": CONFIG}, "delegate_to": "localhost"}
WAYS = {
    "playbook": "steady.proxmox.apply",
    "role": [{"hosts": "all", "gather_facts": False, "roles": ["steady.proxmox.guest"]}],
    "module": [{"hosts": "all", "gather_facts": False, "tasks": [TASK]}],
}


@pytest.mark.parametrize("way", WAYS)
def test_hosts_get_addresses_in_their_order_around_one_outside_the_limit(ansible, server, way):
    for number in (1, 2, 3):
        add_vm(server, 100 + number, f"web{number}", ide2="local-lvm:cloudinit")
    ansible.play(WAYS[way], HOSTS, args=["--limit", "web*"])
    assert [address_of(server, vmid) for vmid in (101, 102, 103)] == ["192.0.2.100", "192.0.2.102", "192.0.2.103"]
