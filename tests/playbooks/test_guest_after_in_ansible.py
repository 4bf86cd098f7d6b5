"""guest_after as Ansible reads it, in the playbooks and in the role."""

from tests.support.guests import add_vm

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


def test_a_predecessor_whose_task_file_fails_holds_the_others(ansible, server, tmp_path):
    for name, vmid in IDS.items():
        add_vm(server, vmid, name)
    (tmp_path / "check.yml").write_text("- ansible.builtin.fail:")
    server.clear_requests()
    run = ansible.apply({**HOSTS, "db": {**HOSTS["db"], "guest_post_tasks": str(tmp_path / "check.yml")}}, ok=False)
    assert "not tried, as db failed" in run.errors["web"]
    assert {write.path.split("/")[-2] for write in server.writes} == {"103"}
