"""The role guest: how it reads its variables, guards a play, and orders its work."""

import subprocess
import textwrap

import pytest

from tests.pvesim import SECRET
from tests.support.ansible import BIN, environment
from tests.support.guests import add_ct, add_vm

ROLE = "steady.proxmox.guest"
CLONE = {"guest_clone": {"source": "tpl"}}
SHOW = {"name": "show", "ansible.builtin.debug": {"msg": "{{ guest_result }}"}}


@pytest.fixture(autouse=True)
def template(server):
    add_vm(server, 9000, "tpl", template=True, ide2="local-lvm:cloudinit")


def play(hosts="all", **keywords):
    return {"hosts": hosts, "gather_facts": False, **({} if "tasks" in keywords else {"roles": [ROLE]}), **keywords}


def written(server, vmid):
    """A guest's writes in order: the endpoint, or for a config its keys."""
    writes = [write for write in server.writes if f"/{vmid}" in write.path or write.params.get("newid") == str(vmid)]
    return [
        "+".join(sorted(set(write.params) - {"digest"}))
        if write.path.endswith("/config")
        else write.path.split("/")[-1]
        for write in writes
    ]


def vaulted(tmp_path, text):
    (tmp_path / "vault-password").write_text("open sesame")
    command = [BIN / "ansible-vault", "encrypt_string", "--vault-password-file", tmp_path / "vault-password", text]
    options = {"env": environment(tmp_path), "stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
    return subprocess.run(command, check=True, **options).stdout.rstrip()


def test_variables_are_merged_and_keep_their_meaning(ansible, server, tmp_path):
    files = {
        "hosts.ini": "[proxmox_guests]\nweb ansible_host=192.0.2.7 ansible_user=deploy\nbare\n",
        "group_vars/all.yml": """
            ansible_become: true
            ansible_python_interpreter: /nowhere/python
            guest_clone: {source: tpl}
            guest_config__0: {agent: true, cpu: host}
            guest_config__1: {agent: {fstrim_cloned_disks: true}, cpu: {flags: [+aes]}}
            guest_config__b: {cores: 3, tags: [b], net0: {tag: 20}, sockets: 2}
            guest_config__a: {cores: 2, tags: [a, aa], net0: {tag: 10, mtu: 1400}, memory: 1024, onboot: true}
            guest_config__blank: ""
            guest_config__null:
            guest_config__omitted: "{{ omit }}"
            guest_disks__a: [{slot: scsi1, size: 1, storage: local-lvm}, {slot: scsi0, size: 9}]
            guest_disks__b: {scsi1: {size: 2, discard: true}}
        """,
        "host_vars/web.yml": """
            guest_vmid: 101
            guest_pool: "{{ nothing | default(omit) }}"
            guest_disks: [{slot: scsi1, backup: false, size: "{{ omit }}"}]
            guest_config:
              sockets: 4
              memory: ""
              onboot: "{{ nothing | default(omit) }}"
              net0: {mtu: null}
              description: !unsafe "keep {{ this }} and {% that %}"
              ipconfig0: {ip: "{{ ansible_host }}/24"}
              ciuser: "{{ ansible_user }}"
              searchdomain: DOMAIN
            guest_cipassword: PASSWORD
        """,
        "host_vars/bare.yml": """
            guest_vmid: 102
            guest_config: {description: "{{ ansible_host }}"}
        """,
    }
    secrets = {"DOMAIN": vaulted(tmp_path, "vault.example"), "PASSWORD": vaulted(tmp_path, "hunter2-{{ x }}")}
    for name, text in files.items():
        text = textwrap.dedent(text)
        for word, secret in secrets.items():
            text = text.replace(word, secret)
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    args = ["--vault-password-file", tmp_path / "vault-password", "-vvv"]
    run = ansible.play([play(post_tasks=[SHOW])], tmp_path / "hosts.ini", args=args)

    config = server.config(101)
    assert [config[key] for key in ("cores", "sockets", "memory", "onboot", "tags")] == [3, 4, "1024", 1, "b"]
    assert (config["agent"], config["cpu"]) == ("1,fstrim_cloned_disks=1", "host,flags=+aes")
    assert {"mtu=1400", "tag=20"} <= set(config["net0"].split(","))
    assert {"backup=0", "discard=on", "size=2G"} <= set(config["scsi1"].split(","))
    assert config["scsi0"].endswith("size=9G")
    assert config["description"] == "keep {{ this }} and {% that %}"
    assert [config[key] for key in ("ipconfig0", "ciuser")] == ["ip=192.0.2.7/24", "deploy"]
    assert (config["searchdomain"], server.guest(101).pool or None) == ("vault.example", None)
    assert config["cipassword"].startswith("$5$")
    assert server.config(102)["description"] == "bare"
    assert "keep {{ this }}" in run.result("show", "web")["msg"]["diff"]["after"]
    assert [word for word in ("hunter2", "DEPRECATION", "WARNING", "Using module file") if word in run.output] == []

    server.clear_requests()
    assert (ansible.apply(tmp_path / "hosts.ini", args=args).changed, server.writes) == (0, [])


def test_blank_and_text_variables(ansible, server):
    names = (
        "type name vmid node pool vmid_range create disks exclusive config extra_config cipassword state restart "
        "shutdown_timeout force_stop purge wait_for_ip migrate allow_template api_host api_port api_user api_password "
        "api_token_id api_token_secret validate_certs ca_path api_fingerprint api_timeout wait_timeout"
    )
    blank = {f"guest_{name}": "" for name in names.split()}
    add_vm(server, 105, "stays")
    hosts = {
        "blank": {**blank, "guest_clone": {"source": "tpl", "full": "", "storage": ""}, "guest_vmid_range": "300-300"},
        "null": {**dict.fromkeys(blank), **CLONE, "guest_vmid": 102},
        "text": {
            "guest_vmid": "103",
            "guest_clone": {"source": "9000", "full": "True"},
            "guest_config": {"cores": "2", "onboot": "False"},
            "guest_exclusive": "False",
            "guest_validate_certs": "True",
            "guest_wait_timeout": "60",
            "guest_state": "started",
        },
        "json": {
            "guest_vmid": 104,
            "guest_create": '{"node": "pve2"}',
            "guest_config": '{"cores": 4}',
            "guest_disks": '{"scsi0": {"size": 1, "storage": "local-lvm", "discard": true}}',
        },
        "word": {"guest_clone": "tpl"},
        "stays": {"guest_clone": {"source": ""}, "guest_node": "pve2", "guest_migrate": "False", "guest_pool": "team"},
        "made": {"guest_vmid": 106, "guest_create": {}, "guest_clone": "", "guest_node": "pve1"},
        "nobody": {**blank, "guest_clone": ""},
        "wrong": {**CLONE, "guest_config__a": ["cores"]},
    }
    run = ansible.apply(hosts, ok=False)

    assert sorted(run.errors) == ["nobody", "word", "wrong"]
    assert "guest_clone: must be a mapping" in run.errors["word"]
    assert "discard=on" in server.config(104)["scsi0"]
    assert "declare guest_clone or guest_create" in run.errors["nobody"]
    assert "guest_config__a: must be a mapping" in run.errors["wrong"]
    guests = server.guests()
    assert {vmid: guest.name for vmid, guest in guests.items() if vmid != 9000} == {
        102: "null",
        103: "text",
        104: "json",
        105: "stays",
        106: "made",
        300: "blank",
    }
    assert (guests[103].running, server.config(103)["cores"], "base-" in server.config(103)["scsi0"]) == (
        True,
        2,
        False,
    )
    assert (guests[104].node, server.config(104)["cores"]) == ("pve2", 4)
    assert (guests[105].node, guests[105].pool) == ("pve1", "team")


def test_the_login_comes_from_module_defaults_or_variables(ansible, server):
    add_vm(server, 102, "own", node="pve2")
    defaults = {"api_host": server.url, "ca_path": server.ca_path, "api_token_secret": SECRET, "node": "pve1"}
    hosts = {
        "web": {**CLONE, "guest_vmid": 101, "guest_config": {"cores": 2}, "guest_api_token_id": ""},
        "own": {"guest_vmid": 102, "guest_pool": "team", "guest_api_token_id": "ansible@pve!operator"},
    }
    defaults = {"group/steady.proxmox.all": {**defaults, "api_token_id": "root@pam!admin"}}
    run = ansible.play([play(module_defaults=defaults, become=True)], hosts, who=None, args=["-vvv"])

    assert {(write.path.split("/")[1], write.identity) for write in server.writes} == {
        ("nodes", "admin"),
        ("pools", "operator"),
    }
    assert server.config(101)["cores"] == 2
    assert (server.guest(102).pool, server.guest(102).node) == ("team", "pve2")  # a default node moves nothing
    assert "Using module file" not in run.output
    assert SECRET not in run.output


def test_hosts_that_name_one_guest_fail_before_any_write(ansible, server):
    add_vm(server, 110, "old")
    edit = {**CLONE, "guest_config": {"cores": 4}}
    twins = {
        "vmid1": {**edit, "guest_vmid": 101},
        "vmid2": {**edit, "guest_vmid": "101"},
        "name1": {**edit, "guest_name": "twin"},
        "name2": {**edit, "guest_name": "TWIN", "guest_vmid": 102},
        "old": {},
        "alias": {**edit, "guest_name": "old", "guest_vmid": 110},
    }
    apart = {f"apart{vmid}": {**CLONE, "guest_name": "same", "guest_vmid": vmid} for vmid in (121, 122)}
    # The condition skips the first host, which must not switch the guard off.
    conditional = play(roles=[{"role": ROLE, "when": "inventory_hostname != 'idle'"}])
    run = ansible.play([conditional], {"idle": {"guest_vmid": 121}, **twins, **apart}, ok=False)

    assert sorted(run.errors) == sorted(twins)
    assert run.errors["vmid1"].startswith("vmid1 and vmid2 name the same guest")
    assert [write.params["newid"] for write in server.writes] in (["121", "122"], ["122", "121"])


@pytest.mark.parametrize(
    ("keywords", "variables", "args"),
    [
        ({}, {}, ["--extra-vars", "guest_vmid=101", "--check"]),
        ({"serial": 1}, {}, ["--extra-vars", "guest_name=one"]),
        ({"serial": 1}, {"guest_vmid": 101}, []),
        ({"serial": 1, "vars": {"guest_name": "{{ site }}-1"}}, {"site": "paris"}, []),
    ],
    ids=["extra var", "serial, extra var", "serial, host vars", "serial, play vars"],
)
def test_one_value_for_all_hosts_is_caught(ansible, server, keywords, variables, args):
    run = ansible.play([play(**keywords)], {name: {**CLONE, **variables} for name in "ab"}, args=args, ok=False)
    assert "a and b name the same guest" in run.errors["a"]
    assert server.writes == []


def test_a_name_that_a_guest_is_about_to_get_is_not_cloned_too(ansible, server):
    add_vm(server)
    hosts = {"web": {"guest_vmid": 101, "guest_config": {"name": "www"}}, "www": CLONE}
    assert (sorted(ansible.apply(hosts, ok=False).errors), server.writes) == (["web", "www"], [])


def test_two_addresses_of_one_cluster_hide_no_twin(ansible, server):
    add_vm(server)
    addresses = [server.url, server.url.replace("127.0.0.1", "localhost")]
    edit = {**CLONE, "guest_config": {"cores": 4}, "guest_api_fingerprint": server.fingerprint}
    hosts = {
        f"{name}{number}": {**edit, "guest_name": name, "guest_api_host": address}
        for name in ("web", "new")
        for number, address in enumerate(addresses)
    }
    run = ansible.apply(hosts, env={"PROXMOX_CA_PATH": ""}, ok=False)
    assert (["name the same guest" in error for error in run.errors.values()], server.writes) == ([True] * 4, [])


def test_serial_passes_hosts_with_guests_of_their_own(ansible, server):
    variables = {**CLONE, "guest_name": "{{ site }}-1"}
    ansible.play([play(serial=1, vars=variables)], {"a": {"site": "paris"}, "b": {"site": "rome"}})
    assert [guest.name for guest in server.guests().values()] == ["paris-1", "rome-1", "tpl"]


def test_the_order_of_work(ansible, server):
    add_vm(server, 102, "halted", running=True, protection=1, scsi1="local-lvm:1")
    add_vm(server, 103, "gone", running=True)
    add_ct(server, 201, "box")
    work = {"guest_disks": {"scsi0": {"size": 9}}, "guest_config": {"cores": 2}}
    hosts = {
        "new": {**CLONE, **work, "guest_vmid": 101, "guest_state": "started"},
        "halted": {
            "guest_state": "stopped",
            "guest_disks": {"scsi1": {"state": "detached"}},
            "guest_config": {"protection": False, "cores": 2},
        },
        "gone": {**CLONE, **work, "guest_state": "absent", "guest_pool": "team"},
        "never": {**CLONE, **work, "guest_state": "absent"},
        "golden": {**CLONE, **work, "guest_vmid": 104, "guest_state": "template"},
        "box": {"guest_type": "ct", "guest_node": "pve2", "guest_migrate": True, "guest_config": {"cores": 2}},
    }
    run = ansible.apply(hosts)

    assert written(server, 101) == ["clone", "resize", "cores", "start"]
    assert written(server, 102) == ["shutdown", "protection", "delete", "cores"]
    assert written(server, 103) == ["shutdown", "103"]
    assert written(server, 104) == ["clone", "resize", "cores", "template"]
    assert written(server, 201) == ["migrate", "cores"]
    assert run.diff.count("+power: stopped") == 1  # the plan shows it, and the step does not repeat it
    assert (sorted(server.guests()), "never" in run.recap) == ([101, 102, 104, 201, 9000], False)


@pytest.mark.parametrize("ignore_errors", [False, True])
def test_a_later_failure_leaves_the_guest_unstarted_and_the_next_run_resumes(ansible, server, ignore_errors):
    hosts = {"web": {**CLONE, "guest_vmid": 101, "guest_disks": {"scsi0": {"size": 9}}, "guest_state": "started"}}
    server.fail_task("resize", "no space left")
    run = ansible.play([play(ignore_errors=ignore_errors)], hosts, ok=ignore_errors)
    assert "no space left" in (run.output if ignore_errors else run.errors["web"])
    assert server.guest(101).starts == 0

    server.clear_requests()
    ansible.apply(hosts)
    assert written(server, 101) == ["resize", "start"]


def test_restart_renaming_and_the_result(ansible, server):
    for vmid, name in ((101, "restarted"), (102, "waiting"), (103, "before")):
        add_vm(server, vmid, name, running=True, ide2="local-lvm:cloudinit")
    cloud = {"guest_config": {"ciuser": "ops"}}
    hosts = {
        "restarted": {**cloud, "guest_restart": "if_pending"},
        "waiting": cloud,
        "before": {"guest_vmid": 103, "guest_config": {"name": "after"}, "guest_state": "stopped"},
        "new": {**CLONE, "guest_config": {"agent": True}, "guest_state": "started", "guest_wait_for_ip": True},
    }
    run = ansible.play([play(post_tasks=[SHOW])], hosts)
    results = {host: run.result("show", host)["msg"] for host in hosts}

    assert [server.guest(vmid).starts for vmid in (101, 102)] == [2, 1]
    assert [results[host]["pending"] for host in ("restarted", "waiting")] == [[], ["ciuser"]]
    assert results["waiting"]["changes"] == [{"key": "ciuser", "before": None, "after": "ops", "effect": "restart"}]
    assert (server.guest(103).name, results["before"]["guest"]["name"]) == ("after", "after")
    made = results["new"]
    assert [made["guest"][key] for key in ("vmid", "name", "type", "node")] == [100, "new", "vm", "pve1"]
    assert (made["changed"], made["addresses"]) == (True, ["198.51.100.50"])
    assert "+power: running" in run.diff
    assert "power: running" in made["diff"]["after"]

    server.clear_requests()
    again = ansible.play([play(post_tasks=[SHOW])], hosts)
    assert (again.changed, server.writes) == (0, [])
    assert again.result("show", "new")["msg"]["addresses"] == ["198.51.100.50"]


def test_the_role_twice_in_a_loop_and_under_the_check_mode_keyword(ansible, server):
    def include(variables, **keywords):
        return {"ansible.builtin.include_role": {"name": ROLE}, "vars": {**CLONE, **variables}, **keywords}

    looped = {"guest_name": "{{ item.name }}", "guest_config": "{{ item.config }}"}
    items = [{"name": "one", "config": {"cores": 2}}, {"name": "two", "config": {}}, {"name": "one", "config": {}}]
    imported = {"ansible.builtin.import_role": {"name": ROLE}, "vars": {**CLONE, "guest_name": "dry"}}
    tasks = [
        include(looped, loop=items),
        include({"guest_name": "two", "guest_state": "started"}),
        {**imported, "check_mode": True},
        SHOW,
    ]
    run = ansible.play([play("localhost", tasks=tasks)])

    assert [(guest.name, guest.running) for guest in server.guests().values()][:-1] == [("one", False), ("two", True)]
    assert [server.config(vmid).get("cores") for vmid in (100, 101)] == [2, None]
    assert run.events[-4]["task"] == "Clone the VM"
    assert len(server.guests()) == 3
    assert run.result("show")["msg"]["changed"]

    ansible.play([play("localhost", tasks=[{**imported, "check_mode": False}])], check=True)
    assert server.guest(102).name == "dry"


def test_a_second_use_of_the_role_is_guarded_afresh(ansible, server):
    add_vm(server, 101, "a")
    add_vm(server, 102, "b")
    second = {"role": ROLE, "guest_name": "a", "guest_config": {"cores": 4}}
    run = ansible.play([play(roles=[ROLE, second])], {"a": {}, "b": {}}, ok=False)
    assert (sorted(run.errors), server.writes) == (["a", "b"], [])
