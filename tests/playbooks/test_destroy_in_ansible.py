import pytest

from tests.docs.pages import command
from tests.support.guests import add_ct, add_vm, edit

HOSTS = {
    "web": {"guest_state": "started", "guest_config": {"cores": 4}},
    "box": {"guest_type": "ct"},
    "kept": {},
    "none": {"guest_state": "absent"},  # an unset guest_name must not be taken for it
}


@pytest.fixture(autouse=True)
def guests(server):
    add_vm(server, running=True, scsi1="local-lvm:20")
    add_ct(server)
    add_vm(server, 102, "kept")


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ([], "destroy has no default"),
        (["-e", "guest_hosts=", "--limit", "web"], "destroy has no default"),
        (["-e", "guest_hosts=,"], "destroy has no default"),
        (["-e", "guest_hosts=,!proxmox_guests[0:1]"], "destroy has no default"),
        (["-e", "guest_name=Web"], "still has the host Web"),
        (["-e", "guest_hosts=wbe"], "selects no host"),
        (["-e", "guest_hosts=web,box guest_state=started"], "contradicts this playbook"),
    ],
)
def test_refusals_send_nothing(ansible, server, args, message):
    assert message in ansible.play("steady.proxmox.destroy", HOSTS, args=args, ok=False).output
    assert server.requests == []


def test_guest_hosts_in_the_inventory_is_refused(ansible, server):
    hosts = {"web": {"guest_hosts": "web"}}
    assert "give it as an extra var" in ansible.play("steady.proxmox.destroy", hosts, ok=False).output
    assert server.requests == []


def test_the_named_guests_go_with_the_volumes_that_check_mode_showed(ansible, server):
    edit(server, 101, name="web1")
    edit(server, 201, hostname="dns1")
    hosts = {"web1": HOSTS["web"], "dns1": HOSTS["box"], "kept": {}}
    volumes = [volume.volid for vmid in (101, 201) for volume in server.volumes(vmid)]
    plan = ansible.play(**command("docs/change/destroying.md", "web1,dns1"), hosts=hosts, who="auditor")
    assert [any(volid in line for line in plan.diff) for volid in volumes] == [True] * 3
    assert server.writes == []

    ansible.play("steady.proxmox.destroy", hosts, args=["-e", "guest_hosts=proxmox_guests,!kept"])
    assert (len(server.guests()), server.guest(102).name) == (1, "kept")
    assert (server.volumes(101), server.volumes(201)) == ([], [])
