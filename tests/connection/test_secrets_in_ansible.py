"""No secret in anything that Ansible prints or records, whether the code runs in the controller or as a module."""

import json
import shlex
import sys

import ansible_runner
import pytest
import yaml

from tests.pvesim import PASSWORD, SECRET
from tests.support.ansible import PYTHON, QUICK_PLAYBOOK, environment
from tests.support.guests import add_vm
from tests.support.logins import login

CIPASSWORD, ROOT_PASSWORD, WRONG = "Zq8-cloud-word", "Kv3-root-word", "Xj5-wrong-word"
both_paths = pytest.mark.parametrize("as_module", [False, True], ids=["in the controller", "as a module"])


def interpreter(folder, as_module):
    if not as_module:
        return "{{ ansible_playbook_python }}"
    wrapper = folder / "other-python"
    wrapper.write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
    wrapper.chmod(0o755)
    return str(wrapper)


def task(module, fails=False, **arguments):
    return {"name": module, f"steady.proxmox.{module}": arguments, "register": "step", "ignore_errors": fails}


@both_paths
def test_no_secret_is_in_the_output_or_in_ansible_runners_events(server, tmp_path, monkeypatch, as_module):
    add_vm(server, ide2="local-lvm:cloudinit")
    server.fail_task("qmconfig", f"bad value {CIPASSWORD}", log=[f"-cipassword {CIPASSWORD} by {SECRET}"])
    server.warn_task("vzcreate", f"weak password {ROOT_PASSWORD}")
    container = {"node": "pve1", "ostemplate": "local:vztmpl/debian-12.tar.gz", "storage": "local-lvm"}
    tasks = [
        task("vm_config", fails=True, vmid=101, cipassword="{{ cloud }}"),
        {**task("vm_config", vmid=101, cipassword="{{ cloud }}"), "check_mode": True},
        task("vm_config", vmid=101, cipassword="{{ cloud }}", api_user="root@pam", api_password="{{ login }}"),
        task("ct_create", name="box", password="{{ root }}", **container),
        task("ct_config", name="box", config={"env": ["TOKEN={{ variable }}"]}),
        task("guest_plan", name="new", type="ct", create={**container, "password": "{{ root }}"}),
        task("guest_info", fails=True, api_token_secret="{{ wrong }}"),
        task("vm_config", fails=True, vmid="{{ cloud }}", cipassword="{{ cloud }}"),
    ]
    (tmp_path / "project").mkdir()
    secrets = {"cloud": CIPASSWORD, "root": ROOT_PASSWORD, "wrong": WRONG, "login": PASSWORD, "variable": "Wm2-env"}
    (tmp_path / "project" / "secrets.yml").write_text(yaml.safe_dump(secrets))
    variables = {"ansible_python_interpreter": interpreter(tmp_path, as_module)}
    play = {"hosts": "localhost", "gather_facts": False, "vars": variables, "vars_files": "secrets.yml", "tasks": tasks}
    (tmp_path / "project" / "play.yml").write_text(yaml.safe_dump([play]))
    variables = environment(tmp_path, **login("admin", server.url, server.ca_path))
    monkeypatch.setattr("os.environ", variables)

    runner = ansible_runner.run(
        private_data_dir=str(tmp_path),
        binary=PYTHON,
        cmdline=shlex.join([str(QUICK_PLAYBOOK), "play.yml", "--diff", "-vvvv"]),
        quiet=True,
    )

    with runner.stdout as file:
        output = file.read()
    events = list(runner.events)
    assert runner.rc == 0, output
    assert ("AnsiballZ_vm_config" in output) == as_module
    assert [event["event"] for event in events].count("runner_on_failed") == 3
    assert "+cipassword: (hidden)" in output
    assert "weak password" in output
    stored = server.config(101)["cipassword"]
    for secret in (*secrets.values(), SECRET, stored, *server.cluster.access.tickets):
        assert secret not in output
        assert secret not in json.dumps(events)
    sent = [write.params[key] for write in server.writes for key in {"cipassword", "password", "env"} & {*write.params}]
    assert sent == [CIPASSWORD, CIPASSWORD, ROOT_PASSWORD, "TOKEN=Wm2-env"]


@both_paths
def test_a_cipassword_that_is_also_the_user_and_part_of_the_name_breaks_nothing(ansible, server, tmp_path, as_module):
    add_vm(server, 9000, "ubuntu-tpl", template=True, ide2="local-lvm:cloudinit")
    hosts = {
        "ubuntu-1": {
            "guest_clone": {"source": "ubuntu-tpl"},
            "guest_config": {"ciuser": "ubuntu"},
            "guest_cipassword": "ubuntu",
            "guest_state": "started",
        }
    }
    # Only the role can leave the controller's process.
    role = [{"hosts": "all", "gather_facts": False, "roles": ["steady.proxmox.guest"]}]
    args = ["-vvvv", "-e", f"ansible_python_interpreter={interpreter(tmp_path, as_module)}"]
    first = ansible.play(role if as_module else "steady.proxmox.apply", hosts, args=args)
    assert ("AnsiballZ_guest" in first.output) == as_module
    assert SECRET not in first.output
    guest, config = server.guest(100), server.config(100)
    assert (guest.name, guest.running, config["ciuser"], config["cipassword"][:3]) == (
        "ubuntu-1",
        True,
        "ubuntu",
        "$5$",
    )
    server.clear_requests()
    assert (ansible.apply(hosts).changed, server.writes) == (0, [])
