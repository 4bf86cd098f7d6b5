"""The inventory plugin, through Ansible."""

import json
import shlex
import shutil
import socket
import subprocess

import pytest
import yaml

from ansible_collections.steady.proxmox.plugins.inventory.guests import EXAMPLES
from tests.docs.pages import example
from tests.pvesim import SECRET
from tests.support.ansible import BIN, PYTHON, environment
from tests.support.guests import add_ct, add_vm
from tests.support.logins import login

PAGE = "docs/integrate/inventory-plugin.md"
JINJA = "{{ 6 * 7 }}"


@pytest.fixture
def folder(server, tmp_path):
    add_vm(server, running=True, agent=1, pool="team", tags="a-b.c;web", cipassword="top-secret", description="hidden")
    add_ct(server, node="pve2", tags="web")
    server.set_addresses(101, "192.0.2.1/24")
    (tmp_path / "inventory/group_vars").mkdir(parents=True)
    (tmp_path / "inventory/proxmox.steady.yml").write_text(example(PAGE, "plugin:"))
    return tmp_path / "inventory"


@pytest.fixture
def closed():
    """An address that refuses connections."""
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{bound.getsockname()[1]}"


def shell(server, folder, line, **variables):
    program, *args = shlex.split(line)
    return subprocess.run(
        [PYTHON, BIN / program, *args],
        cwd=folder.parent,
        env=environment(folder.parent, **{**login("auditor", server.url, server.ca_path), **variables}),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=True,
    )


def listing(server, folder, **variables):
    """The groups, the hosts' variables and the warnings."""
    done = shell(server, folder, "ansible-inventory -i inventory --list", **variables)
    groups = json.loads(done.stdout, object_hook=lambda each: each.get("__ansible_unsafe", each))
    hosts = groups.pop("_meta")["hostvars"]
    return {name: set(each["hosts"]) for name, each in groups.items() if "hosts" in each}, hosts, done.stderr


def test_the_example_with_odd_names_and_its_cache(server, folder, closed, tmp_path):
    for vmid, name in ((102, "twin"), (103, "Twin"), (104, "localhost"), (105, "running"), (9000, "tpl")):
        add_vm(server, vmid, name, template=name == "tpl")
    shutil.copy(server.ca_path, folder / ".ca.pem")
    options = {
        "api_host": [closed, server.url],
        "ca_path": ".ca.pem",
        "api_token_id": "ansible@pve!auditor",
        "api_token_secret": "{{ lookup('ansible.builtin.env', 'OWN') }}",
        "api_timeout": "{{ 2 * 15 }}",
        "api_port": "",
        "cache": True,
        "cache_plugin": "ansible.builtin.jsonfile",
        "cache_connection": str(tmp_path / "cache"),
    }
    (folder / "proxmox.steady.yml").write_text(EXAMPLES + yaml.safe_dump(options))
    only_the_file = {**dict.fromkeys(login("auditor", ca_path="any"), ""), "OWN": SECRET}
    groups, hosts, warnings = listing(server, folder, **only_the_file)

    odd = {"twin-102", "Twin-103", "localhost-104", "running-105"}
    assert groups == {
        **{name: {"web", *odd} for name in ("type_vm", "node_pve1", "block_1")},
        **{name: {"box"} for name in ("type_ct", "node_pve2", "block_2")},
        **{name: {"web"} for name in ("pool_team", "tag_a_b_c", "running")},
        "tag_web": {"web", "box"},
        "stopped": {"box", *odd},
    }, warnings
    assert sorted(hosts["web"]) == ["ansible_host", "ansible_user", "guest_facts"]
    assert (hosts["web"]["ansible_host"], hosts["box"]["ansible_user"]) == ("192.0.2.1", "root")
    assert f"cannot connect to {closed}" in " ".join(warnings.split())
    (cached,) = [path.read_text() for path in (tmp_path / "cache").iterdir()]
    assert [text for text in (SECRET, "top-secret", "hidden") if text in cached + json.dumps(hosts)] == []

    server.clear_requests()
    shown = shell(server, folder, example(PAGE, "var=ansible_host"), **only_the_file).stdout
    assert (" ".join(shown.split()), server.requests) == ('web | SUCCESS => { "ansible_host": "192.0.2.1" }', [])


def test_declared_hosts_get_their_own_guests_and_faults_are_named(server, folder):
    for vmid, name in ((102, "db"), (103, "db"), (104, "mail"), (105, "far")):
        add_vm(server, vmid, name, ipconfig0=f"ip=192.0.2.{vmid}/24")
    declared = {
        "front": {"guest_name": "{{ 'WEB' }}"},
        "db": {"guest_vmid": 103},
        "box": {"guest_vmid": 202},
        "far": {"guest_api_host": "127.0.0.2"},
    }
    (folder / "hosts.yml").write_text(yaml.safe_dump({"all": {"hosts": declared}, "named": {"hosts": {"mail": None}}}))
    (folder / "group_vars/named.yml").write_text("ansible_host: mail.example.com")
    (folder / "typo.steady.yml").write_text("{plugin: steady.proxmox.guests, api_hots: x}")
    (folder / "flag.steady.yml").write_text("{plugin: steady.proxmox.guests, read_addresses: ture}")
    (folder / "wrong.steady.yml").write_text("{plugin: steady.proxmox.guests, api_token_secret: wrong-secret}")
    _, hosts, warnings = listing(server, folder)
    assert {name: (own.get("guest_facts", {}).get("vmid"), own.get("ansible_host")) for name, own in hosts.items()} == {
        "front": (101, "192.0.2.1"),
        "db": (103, "192.0.2.103"),
        "db-102": (102, "192.0.2.102"),
        "mail": (104, "mail.example.com"),
        "box": (None, None),
        "box-201": (201, None),
        "far": (None, None),
        "far-105": (105, "192.0.2.105"),
    }
    said = " ".join(warnings.split())
    assert ("Did you mean api_host?" in said, "rejected the login" in said) == (True, True)
    assert "read_addresses: 'ture' is not a boolean" in said
    assert "wrong-secret" not in said


def test_it_changes_no_plan_and_its_text_is_not_templated(ansible, server, folder):
    """Its file comes first here, so it cannot know of the group's ansible_host."""
    (folder / "proxmox.steady.yml").rename(folder / "first.steady.yml")
    (folder / "hosts.yml").write_text("proxmox_guests: {hosts: {web: }, vars: {ansible_host: web.example.com}}")
    (folder / "group_vars/all.yml").write_text("guest_config: {description: '{{ ansible_host }}'}")
    server.edit_config(201, hostname=JINJA)
    show = {"name": "show", "ansible.builtin.debug": {"msg": "{{ guest_facts.name }}"}}
    plays = [
        {"ansible.builtin.import_playbook": "steady.proxmox.plan"},
        {"hosts": "proxmox_guests:&tag_web", "gather_facts": False, "roles": ["steady.proxmox.guest"]},
        {"hosts": "type_ct", "gather_facts": False, "tasks": [show]},
    ]
    run = ansible.play(plays, folder, who="auditor", check=True, args=["-e", "guest_hosts=all"])
    assert {line for line in run.diff if line[0] == "+"} == {"+description: web.example.com"}
    assert run.diff.count("+description: web.example.com") >= 2
    assert "Plan: 0 to create, 1 to change, 0 to destroy, 0 as declared, 0 refused." in run.output
    assert ("Passed over" in run.output, "is not read" in run.output) == (True, False)
    assert run.result("show", "6-7-201")["msg"] == JINJA


def test_no_declaration_sees_a_composed_variable_or_the_address_of_another_host(ansible, server, folder):
    add_vm(server, 102, "app")
    add_vm(server, 103, "bare")
    seen = "{{ ansible_user | default('nobody') }} {{ hostvars.web.ansible_host | default('nowhere') }}"
    declared = {
        "proxmox_guests": {"children": {"staff": None}, "hosts": {"web": {"ansible_user": "own"}, "bare": None}},
        "staff": {"hosts": {"app": None}, "vars": {"ansible_user": "staff"}},
        "all": {"vars": {"guest_config": {"description": seen}}},
    }
    (folder / "hosts.yml").write_text(yaml.safe_dump(declared))
    show = {"name": "show", "ansible.builtin.debug": {"msg": seen}}
    plays = [
        {"ansible.builtin.import_playbook": "steady.proxmox.apply"},
        {"hosts": "proxmox_guests", "gather_facts": False, "roles": ["steady.proxmox.guest"], "tasks": [show]},
    ]
    run = ansible.play(plays, folder)

    assert [server.config(vmid)["description"].strip() for vmid in (101, 102, 103)] == [
        f"{user} nowhere" for user in ("own", "staff", "nobody")
    ]
    assert len(server.writes) == 3
    assert run.result("show", "bare")["msg"] == "debian 192.0.2.1"


def test_the_plugins_groups_and_hosts_reach_no_declaration(ansible, server, folder):
    config = {"tags": "{{ group_names }}", "description": "{{ groups.all | join(' ') }}"}
    (folder / "hosts.yml").write_text(yaml.safe_dump({"proxmox_guests": {"hosts": {"web": {"guest_config": config}}}}))
    role = {"hosts": "proxmox_guests", "gather_facts": False, "roles": ["steady.proxmox.guest"]}
    ansible.play([{"ansible.builtin.import_playbook": "steady.proxmox.apply"}, role], folder)
    assert (server.config(101)["tags"], server.config(101)["description"].strip()) == ("proxmox_guests", "web")
    assert len(server.writes) == 1


def test_a_group_of_the_users_with_one_of_its_names_is_warned_of(server, folder):
    (folder / "hosts.yml").write_text("{node_pve2: {hosts: {web: }}, linux: {children: {type_vm: }}}")
    assert "your inventory has its own node_pve2. " in " ".join(listing(server, folder)[2].split())


def test_a_group_from_a_later_source_declares_no_guest(ansible, server, folder):
    (folder / "hosts.yml").write_text("proxmox_guests: {hosts: {web: }}")
    (folder / "site.yml").write_text("linux: {children: {type_vm: , type_ct: }}")
    ansible.play("steady.proxmox.destroy", folder, args=["-e", "guest_hosts=tag_web"])
    assert list(server.guests()) == [201]


def test_a_host_that_is_passed_over_gives_the_run_no_setting(ansible, server, folder):
    (folder / "hosts.yml").write_text("proxmox_guests: {hosts: {web: }, vars: {guest_drift_undeclared: fail}}")
    run = ansible.play("steady.proxmox.drift", folder, args=["-e", "guest_hosts=type_ct,type_vm"], ok=False)
    assert run.errors == {"web": "1 guest(s) are not declared."}


def test_a_saved_plan_misses_a_host_that_only_the_plugin_still_has(ansible, server, folder, tmp_path):
    hosts = {"web": {"guest_config": {"cores": 3}}, "box": {"guest_type": "ct", "guest_config": {"cores": 3}}}
    saved = ["-e", f"guest_plan_file={tmp_path / 'plan.json'}"]
    ansible.play("steady.proxmox.plan", hosts, args=saved)
    (folder / "hosts.yml").write_text(yaml.safe_dump({"proxmox_guests": {"hosts": {"web": hosts["web"]}}}))
    assert "stale" in ansible.apply(folder, args=saved, ok=False).output
    assert server.writes == []


def test_new_guest_finishes_a_guest_that_the_plugin_has_found(ansible, server, folder):
    add_vm(server, 9000, "tpl", template=True)
    answers = "new_guest_name=web new_guest_template=tpl new_guest_existing=update new_guest_cores=3"
    ansible.play("steady.proxmox.new_guest", folder, args=["-e", answers])
    assert server.pending(101) == {"cores": 3}


def test_destroy_takes_an_undeclared_guest_only_with_its_vmid(ansible, server, folder):
    refused = ansible.play("steady.proxmox.destroy", folder, args=["-e", "guest_hosts=box"], ok=False)
    assert ("No selected host is declared" in refused.output, server.writes) == (True, [])
    ansible.play("steady.proxmox.destroy", folder, args=["-e", "guest_name=box guest_vmid=201"])
    assert list(server.guests()) == [101]


def test_groups_and_variables_of_the_users_making_reach_a_declaration(ansible, server, folder):
    (folder / "proxmox.steady.yml").write_text("{plugin: steady.proxmox.guests, compose: {wide: guest_facts.running}}")
    config = {"description": "{{ wide }} {{ group_names | join(' ') }}"}
    declared = {"proxmox_guests": {"children": {"tag_a_b_c": None}, "vars": {"guest_config": config}}}
    (folder / "hosts.yml").write_text(yaml.safe_dump({**declared, "production": {"children": {"tag_web": None}}}))
    ansible.apply(folder)
    assert server.config(101)["description"].strip() == "True production proxmox_guests"


def test_a_name_that_the_plugin_has_made_up_makes_no_guest(ansible, server, folder):
    add_vm(server, 102, "web")
    add_vm(server, 9000, "tpl", template=True)
    (folder / "hosts.yml").write_text("proxmox_guests: {children: {tag_a_b_c: }, vars: {guest_clone: {source: tpl}}}")
    assert "has made up the name web-101" in ansible.apply(folder, ok=False).errors["web-101"]
    assert server.writes == []


def test_a_host_on_another_port_stands_for_no_guest_of_this_cluster(server, folder, closed):
    host, port = closed.split(":")
    declared = {"web": {"guest_api_host": closed}, "box": {"guest_api_host": host, "guest_api_port": int(port)}}
    (folder / "hosts.yml").write_text(yaml.safe_dump({"all": {"hosts": declared}}))
    assert listing(server, folder)[0]["tag_web"] == {"web-101", "box-201"}


def test_a_host_that_is_passed_over_has_a_skipped_result(ansible, folder):
    (folder / "hosts.yml").write_text("proxmox_guests: {hosts: {web: }}")
    show = {"name": "show", "ansible.builtin.debug": {"msg": "{{ guest_result is skipped }}"}}
    plays = [{"import_playbook": "steady.proxmox.apply"}, {"hosts": "all", "gather_facts": False, "tasks": [show]}]
    run = ansible.play(plays, folder, args=["-e", "guest_hosts=tag_web"])
    assert [run.result("show", host)["msg"] for host in ("web", "box")] == [False, True]


def with_options(folder, **options):
    (folder / "proxmox.steady.yml").write_text(yaml.safe_dump({"plugin": "steady.proxmox.guests", **options}))


def test_filters_keep_the_guests_for_which_all_hold_and_rename_none(server, folder):
    add_vm(server, 102, "twin", tags="web", pool="team")
    add_vm(server, 103, "twin", pool="team")
    with_options(folder, filters=["'web' in guest_facts.tags", "(guest_facts.pool or '').startswith('te')"])
    groups, hosts, _ = listing(server, folder)
    assert sorted(hosts) == ["twin-102", "web"]
    assert "type_ct" not in groups


def test_no_run_passes_over_a_guest_for_which_a_filter_fails(ansible, server, folder):
    (folder / "hosts.yml").write_text("proxmox_guests: {hosts: {web: {guest_config: {cores: 3}}}}")
    with_options(folder, filters=["guest_facts.pool.startswith('te')"])
    run = ansible.apply(folder, ok=False)
    assert "cannot be evaluated for box" in " ".join(run.output.split())
    assert "could not read the inventory" in run.errors["web"]
    assert server.writes == []


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"filters": "proxmox_status in ['running', 'paused']"}, "'paused']' cannot be evaluated"),
        ({"filters": ["{{ guest_facts.running }}"]}, "without braces"),
    ],
)
def test_a_bad_filter_yields_no_host(server, folder, options, said):
    with_options(folder, **options)
    _, hosts, warnings = listing(server, folder)
    assert hosts == {}
    assert said in " ".join(warnings.split())
