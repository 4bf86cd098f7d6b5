"""A module gives the same answers inside the controller and as a program, and runs where the task asks."""

import json
import re
import subprocess
import sys

from tests.pvesim import SECRET
from tests.support.ansible import PYTHON, environment
from tests.support.guests import add_ct, add_vm

CIPASSWORD = "correct-horse-battery"
WEB = {"vmid": 101, "node": "pve1"}

CONNECTION = '''
DOCUMENTATION = """
name: elsewhere
extends_documentation_fragment: [connection_pipelining]
"""
from ansible.plugins.connection.local import Connection as Local

class Connection(Local):
    transport = "elsewhere"

    def get_option(self, option, hostvars=None):
        return 10 if option == "become_success_timeout" else super().get_option(option, hostvars)

    def exec_command(self, cmd, in_data=None, sudoable=True):
        return super().exec_command("export PROXMOX_TOKEN_ID='ansible@pve!operator'; " + cmd, in_data, sudoable)
'''

BECOME = '''
DOCUMENTATION = """
name: pretend
options:
  become_user: {default: root}
  become_pass: {}
  become_exe: {}
  become_flags: {}
"""
from ansible.plugins.become import BecomeBase

class BecomeModule(BecomeBase):
    name = "pretend"

    def build_become_command(self, cmd, shell):
        super().build_become_command(cmd, shell)
        return "PROXMOX_TOKEN_ID='ansible@pve!auditor' " + self._build_success_command(cmd, shell)
'''

WITNESS = """
import importlib, inspect, sys
from ansible.plugins.loader import init_plugin_loader
init_plugin_loader()
import ansible.executor.task_executor, ansible.plugins.action, ansible.plugins.lookup, ansible.module_utils.basic

def functions():
    owners = [module for name, module in list(sys.modules.items()) if name.partition(".")[0] == "ansible"]
    owners += [item for module in owners for item in vars(module).values() if inspect.isclass(item)]
    return {(id(o), k): v for o in owners for k, v in vars(o).items() if inspect.isfunction(v) or inspect.isclass(v)}

before = functions()
for name in ("action.guest_plan", "action.fleet_plan", "lookup.fleet", "inventory.guests"):
    importlib.import_module("ansible_collections.steady.proxmox.plugins." + name)
after = functions()
print(len(before), [key[1] for key in before if before[key] is not after.get(key)])
"""


def task(name, module, arguments, **keywords):
    return {"name": name, f"steady.proxmox.{module}": arguments, **keywords}


def other_python(tmp_path):
    wrapper = tmp_path / "other-python"
    wrapper.write_text(f'#!/bin/sh\nexec {PYTHON} "$@"\n')
    wrapper.chmod(0o755)
    return {"ansible_python_interpreter": str(wrapper)}


def ran_as_modules(run):
    """The names of the tasks for which Ansible shipped one of our modules. Needs -vvv."""
    sections = re.findall(r"(?ms)^TASK \[(.*?)\] (.*?)(?=^TASK |\Z)", run.output)
    return [name for name, text in sections if re.search(r"Using module file .*/plugins/modules/", text)]


def comparable(result):
    kept = {key: result.get(key) for key in ("changed", "msg", "missing", "guest", "changes", "diff", "pending")}
    return {**kept, "guests": result.get("guests"), "work": result.get("work")}


def test_both_paths_give_the_same_results(ansible, server, tmp_path):
    fails = {"ignore_errors": True}
    login = {"api_token_id": "root@pam!admin", "api_token_secret": SECRET}
    settings = {"cores": "2", "description": f"key {CIPASSWORD}", "net0": {"tag": 10}, "balloon": None}
    tasks = [
        task("clone", "vm_clone", {"source": "tpl", "name": "web", "vmid": "101", "full": "yes", "pool": "", **login}),
        task("config", "vm_config", {**WEB, "config": settings, "cipassword": CIPASSWORD, "api_port": ""}),
        task("plan", "guest_plan", {**WEB, "disks": [{"slot": "scsi0", "size": 9}], "clone": {"source": ""}}),
        task("check", "ct_config", {"name": "box", "config": {"onboot": True}}, check_mode=True),
        task("warning", "vm_config", {"name": "new", "config": {"cores": 2}}, check_mode=True),
        task("missing", "guest_state", {"name": "new", "state": "started"}, **fails),
        task("objects", "cluster", {"pools": {"shop": None}, "backup_jobs": {"new": {"schedule": "2:00"}}, **login}),
        task("refusal", "vm_config", {**WEB, "config": {"cores": CIPASSWORD}, "cipassword": CIPASSWORD}, **fails),
        task("unknown", "vm_config", {**WEB, "cores": 2}, **fails),
        task("mistyped", "vm_config", {"vmid": CIPASSWORD, "cipassword": CIPASSWORD}, **fails),
        task("required", "vm_clone", {"name": "web", "source": ""}, **fails),
        task("choice", "guest_state", {**WEB, "state": "running"}, **fails),
    ]
    runs, writes = [], []
    for variables in ({}, other_python(tmp_path)):
        server.reset()
        add_vm(server, 9000, "tpl", template=True, ide2="local-lvm:cloudinit")
        add_ct(server)
        play = {"hosts": "localhost", "gather_facts": False, "tasks": [{"block": tasks, "vars": variables}]}
        runs.append(ansible.play([play], args=["-vvv"]))
        writes.append([(w.method, w.path, sorted(w.params)) for w in server.writes])
        assert (server.config(101)["cores"], server.config(101)["description"]) == (2, f"key {CIPASSWORD}")
        assert "onboot" not in server.config(201)

    here, shipped = runs
    assert ran_as_modules(here) == []
    assert ran_as_modules(shipped) == [each["name"] for each in tasks[:8]]  # argument errors never leave the controller
    assert writes[0] == writes[1]
    assert here.diff == shipped.diff
    for each in tasks:
        assert comparable(here.result(each["name"])) == comparable(shipped.result(each["name"])), each["name"]
    for run in runs:
        assert "+net0.tag: 10" in run.diff
        assert run.result("plan")["work"]["disks"]
        assert re.search(r"\[WARNING\]: vm new does not exist yet", run.output)
        assert (run.result("missing")["missing"], "missing" in run.result("refusal")) == (True, False)
        assert "********" in run.result("refusal")["msg"]
        assert "Unsupported parameters: cores" in run.result("unknown")["msg"]
        assert "vmid" in run.result("mistyped")["msg"]
        assert "missing required arguments: source" in run.result("required")["msg"]
        assert "must be one of" in run.result("choice")["msg"]
        assert "DEPRECATION" not in run.output
        # With an error, Ansible quotes the playbook's own lines.
        printed = re.sub(r"(?m)^\s*\d+ .*$", "", run.output) + json.dumps(run.events)
        assert [secret for secret in (CIPASSWORD, SECRET) if secret in printed] == []


def test_a_task_that_asks_for_more_runs_as_a_module(ansible, server, tmp_path):
    add_vm(server)
    (tmp_path / "plugins").mkdir()
    (tmp_path / "plugins" / "elsewhere.py").write_text(CONNECTION)
    (tmp_path / "become").mkdir()
    (tmp_path / "become" / "pretend.py").write_text(BECOME)
    hosts = {
        "jump": {"ansible_connection": "elsewhere", "ansible_python_interpreter": PYTHON},
        "near": {"ansible_connection": "local"},
        "own": {"ansible_connection": "local", "ansible_python_interpreter": "{{ ansible_playbook_python }}"},
    }
    read = {**WEB, "config": {}}
    tasks = [
        task("plain", "vm_config", read),
        task("local host", "vm_config", read, delegate_to="near"),
        task("own interpreter", "vm_config", read, delegate_to="own"),
        task("delegate_to", "vm_config", read, delegate_to="jump"),
        task("become", "vm_config", read, become=True, become_method="pretend"),
        task("async", "vm_config", {**WEB, "config": {"cores": 4}}, **{"async": 120, "poll": 1}),
        task("interpreter", "vm_config", read, vars=other_python(tmp_path)),
    ]
    env = {"ANSIBLE_CONNECTION_PLUGINS": str(tmp_path / "plugins"), "ANSIBLE_BECOME_PLUGINS": str(tmp_path / "become")}
    env.update(ANSIBLE_ASYNC_DIR=str(tmp_path / "async"), ANSIBLE_BECOME_ALLOW_SAME_USER="1")
    run = ansible.tasks(tasks, hosts=hosts, args=["-vvv"], env=env)

    assert ran_as_modules(run) == ["delegate_to", "become", "async", "interpreter"]
    logins = [request.identity for request in server.requests]
    assert logins[:6] == ["admin", "admin", "admin", "operator", "auditor", "admin"]
    assert (run.result("async")["changed"], server.config(101)["cores"]) == (True, 4)


def test_without_the_libraries_the_module_is_tried(ansible, server, tmp_path):
    add_vm(server)
    (tmp_path / "proxmoxer.py").write_text("raise ImportError(name='proxmoxer')")
    tasks = [
        task("has them", "vm_config", {**WEB, "config": {"cores": 4}}, environment={"PYTHONPATH": ""}),
        task("lacks them", "vm_config", {**WEB, "config": {"cores": 8}}, ignore_errors=True),
    ]
    run = ansible.tasks(tasks, args=["-vvv"], env={"PYTHONPATH": str(tmp_path)})

    assert ran_as_modules(run) == ["has them", "lacks them"]
    assert server.config(101)["cores"] == 4
    assert "required Python library (proxmoxer)" in run.result("lacks them")["msg"]


def test_environment_holds_for_one_item_on_both_paths(ansible, server, tmp_path):
    add_vm(server)
    items = [{"PROXMOX_TOKEN_ID": "ansible@pve!auditor"}, {}, {"PROXMOX_TOKEN_ID": "ansible@pve!operator"}]
    looped = task("loop", "vm_config", {**WEB, "ca_path": "$OUR_CA"}, loop=items, environment="{{ item }}")
    play = {
        "hosts": "localhost",
        "gather_facts": False,
        "environment": {"PROXMOX_HOST": server.url, "PROXMOX_API_TIMEOUT": 30, "OUR_CA": server.ca_path},
        "tasks": [looped, {**looped, "vars": other_python(tmp_path)}],
    }
    ansible.play([play], env={"PROXMOX_HOST": "", "PROXMOX_CA_PATH": ""})

    assert [request.identity for request in server.requests] == ["auditor", "admin", "operator"] * 2


def test_defaults_for_one_module_reach_no_other(ansible, server):
    add_vm(server)
    defaults = {"group/steady.proxmox.all": WEB, "steady.proxmox.vm_config": {"config": {"cores": 4}}}
    tasks = [{"vm_config": None}, {"guest_state": {"state": "started"}}]
    play = {"hosts": "localhost", "gather_facts": False, "collections": ["steady.proxmox"], "tasks": tasks}
    ansible.play([{**play, "module_defaults": defaults}])

    assert (server.config(101)["cores"], server.guest(101).running) == (4, True)


def test_long_waits_print_progress_with_the_name(ansible, server):
    add_vm(server, 9000, "tpl", template=True)
    add_vm(server, 102, "mover")
    add_vm(server, 103, "held", lock="backup")
    add_vm(server, 104, "quiet")
    server.slow_task("qmclone", 6)
    server.slow_task("qmmove", 6, times=2)
    move = {"disks": {"scsi0": {"storage": "local"}}}
    hosts = {
        "newborn": {"module": "vm_clone", "options": {"source": "tpl", "vmid": 101}},
        "mover": {"module": "vm_disks", "options": move},
        "held": {"module": "vm_config", "options": {"config": {"cores": 2}, "wait_timeout": 9}},
        "quiet": {"module": "vm_disks", "options": move},
    }
    work = {
        "action": "steady.proxmox.{{ module }}",
        "args": {"name": "{{ inventory_hostname }}"},
        "module_defaults": {"group/steady.proxmox.all": "{{ options }}"},
        "no_log": "{{ inventory_hostname == 'quiet' }}",
        "ignore_errors": True,
    }
    run = ansible.play([{"hosts": "all", "gather_facts": False, "connection": "local", "tasks": [work]}], hosts)

    assert set(re.findall(r"(?m)^vm (\w+): .* \(\d+ s\)$", run.output)) == {"newborn", "mover", "held"}
    assert server.config(104)["scsi0"].startswith("local:")


def test_importing_the_plugins_patches_nothing_in_ansible(tmp_path):
    process = subprocess.run(
        [sys.executable, "-c", WITNESS],
        env=environment(tmp_path),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    watched, replaced = process.stdout.split(" ", 1)
    assert (int(watched) > 1000, replaced.strip()) == (True, "[]")
