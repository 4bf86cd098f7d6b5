"""Work that follows other work in one run: playbooks, sources and their clones, and the items of a loop."""

import pytest

from tests.support.guests import add_vm
from tests.support.rebuilds import OLD_LABEL

HOSTS = {"web": {"guest_config": {"cores": 2}, "guest_state": "started"}, "old": {}}
APPLY = {"import_playbook": "steady.proxmox.apply"}
REBUILT = {"guest_build": "new", "guest_rebuild": "if_outdated"}


def imported(name, **variables):
    return {"import_playbook": f"steady.proxmox.{name}", "vars": variables}


@pytest.mark.parametrize(
    "second", [imported("destroy", guest_hosts="old"), imported("apply", guest_hosts="old", guest_state="stopped")]
)
def test_a_playbook_without_a_host_takes_up_no_work_of_the_one_before(ansible, server, second):
    add_vm(server)
    add_vm(server, 102, "old")
    ansible.play([APPLY, second], HOSTS, args=["--limit", "web"])
    assert [write.path.rpartition("/")[2] for write in server.writes] == ["config", "start"]


def test_destroy_and_new_guest_take_the_variables_of_their_import(ansible, server):
    add_vm(server)
    add_vm(server, 120, "files1")
    add_vm(server, 9000, "tpl", template=True)
    made = [imported("new_guest", new_guest_name=name, new_guest_template="tpl") for name in ("a1", "a2")]
    ansible.play([imported("destroy", guest_name="files1", guest_vmid=120), *made], {"web": {}})
    assert sorted(guest.name for guest in server.guests().values()) == ["a1", "a2", "tpl", "web"]


def test_guest_hosts_in_the_inventory_does_not_pass_for_all_hosts(ansible, server):
    add_vm(server)
    add_vm(server, 102, "old")
    hosts = {name: {"guest_hosts": "web", "guest_config": {"cores": 2}} for name in HOSTS}
    assert "Give it as an extra var" in ansible.apply(hosts, ok=False).output
    assert server.writes == []


@pytest.mark.parametrize("fault", ["refused", "failed"])
def test_nothing_is_cloned_or_rebuilt_from_a_source_that_is_not_as_declared(ansible, server, fault):
    add_vm(server, 9000, "golden")
    add_vm(server, description=OLD_LABEL)
    add_vm(server, 300, "bystander")  # or Ansible would end the run by itself
    golden = {"guest_config": {"cores": 0 if fault == "refused" else 2}}
    if fault == "failed":
        server.intercept("POST", "*/9000/config", status=500, reason="no space left")
    clone = {"guest_clone": {"source": "golden"}}
    hosts = {"web": {**clone, **REBUILT}, "new": clone, "golden": golden, "bystander": {"guest_config": {"cores": 2}}}
    run = ansible.apply(hosts, ok=False)

    assert {name for name, error in run.errors.items() if "golden, which has failed" in error} == {"web", "new"}
    assert {write.path.split("/")[4] for write in server.writes} - {"9000"} == {"300"}
    assert not [write for write in server.writes if write.path.endswith("clone")]


def test_an_item_of_a_loop_sees_what_the_earlier_ones_wrote(ansible, server):
    add_vm(server)
    server.set_ha(101, "stopped")
    add_vm(server, 9000, "debian", template=True)
    add_vm(server, 9001, "debian-next", template=True)
    clone = {"clone": {"source": "debian", "full": True}}
    items = [
        {"vmid": 101, "ha": "absent"},
        {"vmid": 102, "name": "a", **clone},
        {"vmid": 9000, "config": {"name": "debian-old"}, "allow_template": True},
        {"vmid": 9001, "config": {"name": "debian"}, "allow_template": True},
        {"vmid": 103, "name": "b", **clone},
        {"vmid": 101, "ha": {"nodes": ["pve1"], "strict": True}},
    ]
    options = {name: f"{{{{ item.{name} | default(omit) }}}}" for item in items for name in item}
    ansible.tasks([{"steady.proxmox.guest": options, "loop": items}])
    assert server.ha(101) is not None
    assert server.volume(103, "scsi0").origin == server.volume(9001, "scsi0").content


def test_a_guest_without_a_host_is_no_business_of_a_later_playbook_or_role(ansible, server):
    for vmid, name in ((101, "web"), (102, "old"), (120, "files1"), (121, "files2"), (130, "files1")):
        add_vm(server, vmid, name, running=vmid == 130)
    strays = [imported("destroy", guest_name=f"files{n}", guest_vmid=119 + n) for n in (1, 2)]
    role = {"hosts": "proxmox_strays", "gather_facts": False, "roles": ["steady.proxmox.guest"]}
    later = [imported("apply", guest_state="stopped"), role, imported("destroy", guest_hosts="old")]
    ansible.play([*strays, *later], {"web": {}, "old": {}})
    assert (list(server.guests()), server.guest(130).running) == ([101, 130], True)


def test_the_condition_of_an_import_counts_for_each_host(ansible, server):
    hosts = {name: {"guest_config": {"cores": 2}} for name in ("first", "a", "b", "c")}
    for vmid, name in enumerate(hosts, 101):
        add_vm(server, vmid, name, scsi0="shared:1")
    plays = [
        {**imported("apply"), "when": "inventory_hostname in ['a', 'b']"},
        {**imported("destroy", guest_hosts="all"), "when": "inventory_hostname == 'a'"},
        {**imported("destroy", guest_hosts="all"), "when": False},
        {**imported("drift"), "when": "inventory_hostname in ['b', 'c']"},
    ]
    run = ansible.play(plays, hosts, ok=False)
    assert {vmid: server.config(vmid).get("cores") for vmid in server.guests()} == {101: None, 103: 2, 104: None}
    assert (set(run.errors), run.output.count("Plan: ")) == ({"c"}, 2)


@pytest.mark.parametrize(
    ("golden", "source", "is_made"),
    [
        ({"guest_config": {"cores": "{{ unset }}"}}, "golden", False),
        ({"guest_config": {"cores": 0}}, 9000, False),
        ({"guest_type": "ct"}, "golden", True),
    ],
)
def test_a_failed_source_is_known_by_its_host_or_its_vmid_and_by_its_type(ansible, server, golden, source, is_made):
    add_vm(server, 9000, "golden", template=True)
    server.refresh_listing()
    run = ansible.apply({"new": {"guest_clone": {"source": source}}, "golden": golden}, ok=False)
    assert (len(server.guests()) == 2, "new" not in run.errors) == (is_made, is_made)
