"""guest_after as Ansible reads it, in the playbooks and in the role."""

from tests.support.guests import add_vm
from tests.support.plays import imported

IDS = {"web": 101, "app": 102, "db": 103}
HOSTS = {
    "web": {"guest_config": {"cores": 2}, "guest_after": "{{ ['app'] }}"},
    "app": {"guest_after": "db"},
    "db": {"guest_config": {"cores": 2}},
}


def test_the_role_refuses_the_order_that_the_playbook_keeps(ansible, server):
    for name, vmid in IDS.items():
        add_vm(server, vmid, name)
    play = [{"hosts": "web,db", "gather_facts": False, "roles": ["steady.proxmox.guest"]}]
    run = ansible.play(play, HOSTS, check=True, ok=False)
    assert "web: by guest_after it waits for db" in run.output
    server.clear_requests()
    ansible.apply(HOSTS, args=["--limit", "web,db"])
    assert [write.path.split("/")[-2] for write in server.writes] == ["103", "101"]


def test_a_host_that_has_failed_in_an_earlier_import_holds_those_that_wait_for_it(ansible, server):
    for name, vmid in {**IDS, "golden": 9000, "needed": 104, "other": 105}.items():
        add_vm(server, vmid, name)
    refused = {"guest_config": {"cores": 0}}
    hosts = {
        **HOSTS,
        "db": refused,
        "golden": {**refused, "guest_after": "needed"},
        "new": {"guest_clone": {"source": "golden"}},
        "needed": {"guest_state": "absent"},
        "other": {"guest_config": {"cores": 2}},
    }
    server.clear_requests()
    plays = [imported("apply", guest_hosts="db,golden,app"), imported("apply")]
    run = ansible.play([*plays, imported("evacuate", guest_hosts="app", guest_from="pve1")], hosts, ok=False)
    assert "not tried, as db failed" in run.errors["web"]
    assert "golden, which has failed" in run.errors["new"]
    assert "not tried, as golden failed" in run.errors["needed"]
    assert "not tried, as db failed" in run.errors["app"]
    assert {write.path.split("/")[4] for write in server.writes} == {"105"}


def test_a_predecessor_whose_task_file_fails_holds_the_others(ansible, server, tmp_path):
    for name, vmid in IDS.items():
        add_vm(server, vmid, name)
    (tmp_path / "check.yml").write_text("- ansible.builtin.fail:")
    server.clear_requests()
    run = ansible.apply({**HOSTS, "db": {**HOSTS["db"], "guest_post_tasks": str(tmp_path / "check.yml")}}, ok=False)
    assert "not tried, as db failed" in run.errors["web"]
    assert {write.path.split("/")[-2] for write in server.writes} == {"103"}


def test_the_role_does_not_wait_for_a_host_that_it_has_finished_in_the_same_play(ansible, server):
    for name, vmid in IDS.items():
        add_vm(server, vmid, name)
    role = {"include_role": {"name": "steady.proxmox.guest"}}
    tasks = [{**role, "when": f"inventory_hostname == '{name}'"} for name in ("db", "web")]
    ansible.play([{"hosts": "all", "gather_facts": False, "tasks": tasks}], HOSTS)
    assert [write.path.split("/")[4] for write in server.writes if "cores" in write.params] == ["103", "101"]
