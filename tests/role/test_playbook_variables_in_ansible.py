"""The role does not act on the playbooks' variables, and refuses a guest only where that would harm it."""

import yaml

from tests.support.guests import add_vm
from tests.support.plays import SHOW, imported

ROLE = {"hosts": "all", "gather_facts": False, "roles": ["steady.proxmox.guest"]}
CORES = {"guest_config": {"cores": 2}}
RESTART = {**CORES, "guest_restart": "if_pending"}


def test_only_an_interruption_is_refused_for_its_task_files(ansible, server):
    drained = {"guest_pre_tasks": "drain.yml"}
    hosts = {
        "restarted": {**RESTART, **drained},
        "stopped": {"guest_state": "stopped", "guest_post_tasks": ["check.yml"]},
        "destroyed": {"guest_state": "absent", **drained},
        "pending": {**CORES, **drained},
        "waived": {**RESTART, "guest_pre_tasks": [], "guest_post_tasks": ""},
    }
    for vmid, name in enumerate(hosts, 101):
        add_vm(server, vmid, name, running=name != "destroyed")
    server.clear_requests()
    run = ansible.play([ROLE], hosts, ok=False)

    assert sorted(run.errors) == ["destroyed", "restarted", "stopped"]
    assert "would restart the guest without its guest_pre_tasks" in run.errors["restarted"]
    assert "vars: {guest_post_tasks: []}" in run.errors["stopped"]
    assert {write.path.split("/")[4] for write in server.writes} == {"104", "105"}
    assert server.guest(105).starts == 2


def test_no_more_guests_restart_together_than_guest_serial_allows(ansible, server):
    hosts = {name: {**RESTART, "guest_serial": "50%"} for name in ("web1", "web2")}
    for vmid, name in enumerate(hosts, 101):
        add_vm(server, vmid, name, running=True)
    run = ansible.play([ROLE], hosts, check=True, who="auditor", ok=False)
    assert sorted(run.errors) == ["web1", "web2"]
    assert "give your play serial: 50%" in run.errors["web1"]

    ansible.play([{**ROLE, "serial": "50%"}], hosts)
    assert [server.guest(vmid).starts for vmid in (101, 102)] == [2, 2]


def test_guest_hosts_is_left_to_a_playbook_that_comes_after_the_role(ansible, server):
    hosts = dict.fromkeys(("web", "db", "mail"), CORES)
    for vmid, name in enumerate(hosts, 101):
        add_vm(server, vmid, name)
    ansible.play([{**ROLE, "hosts": "db"}, imported("apply")], hosts, args=["-e", "guest_hosts=web"])
    assert [server.config(vmid).get("cores") for vmid in (101, 102, 103)] == [2, 2, None]


def test_a_play_of_the_role_may_select_by_guest_hosts_itself(ansible, server):
    for vmid, name in enumerate(("web", "db", "mail"), 101):
        add_vm(server, vmid, name)
    by_name = {**ROLE, "hosts": "localhost", "vars": {"guest_name": "mail", **CORES}}
    plays = [{**ROLE, "hosts": "{{ guest_hosts }}", "vars": CORES}, by_name]
    ansible.play(plays, "web,db,", args=["-e", "guest_hosts=!db"])
    assert [server.config(vmid).get("cores") for vmid in (101, 102, 103)] == [2, None, 2]


def test_guest_hosts_is_not_ignored_because_another_playbook_follows(ansible, server, tmp_path):
    add_vm(server, 101, "web")
    add_vm(server, 102, "db")
    (tmp_path / "first.yml").write_text(yaml.safe_dump([ROLE]))
    (tmp_path / "second.yml").write_text(yaml.safe_dump([SHOW]))
    arguments = [tmp_path / "second.yml", "-e", "guest_hosts=web"]
    run = ansible.play(tmp_path / "first.yml", {"web": CORES, "db": CORES}, args=arguments, diff=False, ok=False)
    assert "guest_hosts leaves out db" in run.errors["db"]
    assert [server.config(vmid).get("cores") for vmid in (101, 102)] == [2, None]


def test_guest_hosts_holds_for_hosts_that_only_the_inventory_plugin_has_found(ansible, server, tmp_path):
    add_vm(server, 101, "web")
    add_vm(server, 102, "db")
    inventory = tmp_path / "proxmox.steady.yml"
    inventory.write_text("plugin: steady.proxmox.guests\n")
    run = ansible.play([{**ROLE, "vars": CORES}], inventory, args=["-e", "guest_hosts=web"], ok=False)
    assert "guest_hosts leaves out db" in run.errors["db"]
    assert [server.config(vmid).get("cores") for vmid in (101, 102)] == [2, None]


def test_the_advice_for_a_task_file_that_is_an_extra_var_can_be_followed(ansible, server):
    add_vm(server, 101, "web", running=True)
    run = ansible.play([ROLE], {"web": RESTART}, args=["-e", "guest_pre_tasks=drain.yml"], ok=False)
    assert "set guest_pre_tasks in the inventory and not as an extra var, and give" in run.errors["web"]
    assert server.guest(101).starts == 1

    waived = {**ROLE, "roles": [{"role": "steady.proxmox.guest", "vars": {"guest_pre_tasks": []}}]}
    ansible.play([waived], {"web": {**RESTART, "guest_pre_tasks": "drain.yml"}})
    assert server.guest(101).starts == 2


def test_guest_serial_holds_for_a_host_that_lags_under_the_strategy_free(ansible, server):
    """web1 compares the plans after web2 has made its own, but in a worker that was forked before."""
    hosts = {name: {**RESTART, "guest_serial": 1} for name in ("web1", "web2")}
    for vmid, name in enumerate(hosts, 101):
        add_vm(server, vmid, name, running=True)
    stage = "'plan' if guest_result is undefined else 'guard' if guest_step_guard is undefined else 'work'"
    variables = {
        "here": f"{{{{ inventory_hostname }}}}-{{{{ {stage} }}}}",
        "waits_for": {"web2-plan": "web1-guard", "web1-guard": "web2-guard", "web2-guard": "web1-work"},
        "gate": "touch {{ here }}; until test -e {{ waits_for.get(here, here) }}; do sleep 0.05; done",
    }
    role = {"name": "steady.proxmox.guest", "rolespec_validate": False}
    tasks = [{"import_role": role, "when": "lookup('pipe', gate) == ''"}]
    run = ansible.play([{**SHOW, "strategy": "free", "vars": variables, "tasks": tasks}], hosts, ok=False)
    assert "would restart web1, web2 at once" in run.errors["web2"]
    assert [server.guest(vmid).starts for vmid in (101, 102)] == [2, 1]
