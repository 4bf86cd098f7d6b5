"""Pruning through ansible-playbook, where a run may see only a part of its inventory."""

import pytest
import yaml

from tests.docs.pages import example
from tests.support.awx.jobs import Jobs, in_workflow
from tests.support.guests import add_vm, edit
from tests.support.modules import Modules
from tests.support.plays import imported

SHOP = {"guest_owner": "shop", "guest_prune": True}


@pytest.fixture(autouse=True)
def guests(server):
    server.set(task_seconds=0)
    for number in (1, 2, 3):
        add_vm(server, 100 + number, f"web{number}")
        Modules(server)("guest", vmid=100 + number, owner="shop")
    server.clear_requests()


def inventory(folder, hosts, **groups):
    folder.mkdir(exist_ok=True)
    variables = yaml.safe_load(example("docs/change/scaling-in.md", "guest_prune"))
    (folder / "hosts.yml").write_text(yaml.safe_dump({"proxmox_guests": {"hosts": hosts, "vars": variables}, **groups}))
    return folder


def test_a_run_whose_only_work_is_pruning(ansible, server, tmp_path):
    hosts = inventory(tmp_path / "inventory", {"web1": {}})
    edit(server, 103, protection=1)
    run = ansible.apply(hosts, ok=False)
    assert run.code == 2
    assert "Applied: 0 created, 0 changed, 1 destroyed, 1 failed." in run.output
    assert "web3 (103) has no host, but is not pruned" in run.errors["web1"]
    assert run.recap["web1"]["changed"] == 1
    assert set(server.guests()) == {101, 103}

    edit(server, 103, protection=0)
    server.intercept("DELETE", "*/103", status=403, reason="Permission check failed")
    assert "vm web3: could not destroy it" in ansible.apply(hosts, ok=False).errors["web1"]
    assert ansible.apply(hosts, check=True, who="auditor").changed == 1
    assert "1 destroyed, 0 failed" in ansible.apply(hosts).output
    assert set(server.guests()) == {101}


def test_a_run_for_some_hosts_prunes_nothing(ansible, server, tmp_path):
    hosts = inventory(tmp_path / "inventory", {"web1": {}, "renamed": {"guest_name": "web2"}})
    imports = [
        {"import_playbook": "steady.proxmox.apply", "when": "inventory_hostname == 'web1'"},
        {"import_playbook": "steady.proxmox.apply", "vars": {"guest_hosts": "web1"}},
    ]
    for run in (ansible.play(imports, hosts), ansible.apply(hosts, args=["--limit", "web1"])):
        assert "web3 (103), of the owner shop: only a run for all of the owner's hosts prunes" in run.output
        assert "web2 (102)" not in run.output
    assert server.writes == []


def test_hosts_outside_the_playbook_keep_their_guests(ansible, server, tmp_path):
    others = {"hosts": {"web2": {}, "other": {"guest_name": "{{ undefined_name }}"}}}
    run = ansible.apply(inventory(tmp_path / "inventory", {"web1": {}}, by_role=others), ok=False)
    assert "web2 (102), of the owner shop: the inventory still has web2" in run.output
    assert "web3 (103) has no host, but is not pruned: it may be the guest of other" in run.errors["web1"]
    assert server.writes == []


def test_a_host_that_fails_to_load_stops_the_pruning(ansible, server, tmp_path):
    hosts = inventory(tmp_path / "inventory", {"web1": {}, "app": {"guest_name": "{{ undefined_name }}"}})
    assert set(ansible.apply(hosts, ok=False).errors) == {"app"}
    assert server.writes == []


@pytest.mark.parametrize(
    ("file", "text"), [("more", "[proxmox_guests\nweb2\n"), ("more.yml", "proxmox_guests: {host: {web2: }}\n")]
)
def test_an_inventory_that_ansible_reads_in_part_is_refused(ansible, server, tmp_path, file, text):
    hosts = inventory(tmp_path / "inventory", {"web1": {"guest_config": {"cores": 3}}})
    (hosts / file).write_text(text)
    assert "Ansible has skipped a part of the inventory" in ansible.apply(hosts, ok=False).errors["web1"]
    assert server.writes == []


def test_a_host_that_the_inventory_plugin_has_only_found_declares_nothing(ansible, server, tmp_path):
    hosts = inventory(tmp_path / "inventory", {"web1": {}, "web2": {}})
    (hosts / "proxmox.steady.yml").write_text("plugin: steady.proxmox.guests\n")
    assert "web3 (103): destroy the guest" in ansible.play("steady.proxmox.plan", hosts, who="auditor").output


def test_a_slice_of_an_awx_job_neither_lists_nor_prunes(ansible, server, tmp_path):
    def warning(*variables):
        output = ansible.apply({"web1": SHOP}, args=["-e", " ".join(["awx_job_id=7", *variables])]).output
        assert "web2 (102)" not in output
        return " ".join(output.split())

    inventory(tmp_path / "whole", {"web1": {}, "web2": {}})
    assert "the project has no inventory/hosts.yml" in warning()
    assert "differ in the hosts web2" in warning("guest_inventory_source=whole/hosts.yml")
    assert server.writes == []


def test_a_slice_of_hosts_outside_the_usual_group_prunes_nothing(ansible, server, tmp_path):
    inventory(tmp_path / "inventory", {}, shop={"hosts": {"web1": {}, "web2": {}, "web3": {}}})
    a_slice = inventory(tmp_path / "slice", {}, shop={"hosts": {"web1": SHOP}})
    output = ansible.apply(a_slice, args=["-e", "awx_job_id=7 guest_hosts=shop"]).output
    assert server.writes == []
    assert "differ in the hosts web2, web3" in " ".join(output.split())


def test_a_job_prunes_by_an_inventory_that_only_awx_has(ansible, server):
    launch = "awx_job_id=7 awx_job_launch_type=manual guest_inventory_source=awx"
    ansible.apply({"web1": SHOP, "web2": SHOP}, args=["-e", launch])
    assert set(server.guests()) == {101, 102}


def test_an_owner_whose_group_has_no_hosts_is_refused(ansible, server, tmp_path):
    add_vm(server, 300, "other")
    server.clear_requests()
    (tmp_path / "group_vars").mkdir()
    (tmp_path / "group_vars/shop.yml").write_text(yaml.safe_dump(SHOP))
    hosts = tmp_path / "hosts.yml"
    hosts.write_text("proxmox_guests: {children: {shop: {}}, hosts: {other: {guest_owner: lab}}}")
    assert "has no host of the owner shop, as the group shop is empty" in ansible.apply(hosts, ok=False).errors["other"]
    assert server.writes == []
    listed = ansible.apply(hosts, args=["-e", "guest_prune=false"]).output
    assert "web1 (101), of the owner shop: an owner without any host is never pruned" in listed


def test_the_awx_workflow_prunes_what_its_plan_job_showed(server, tmp_path):
    jobs = Jobs(server, tmp_path)
    jobs.declare({"web1": SHOP, "web2": SHOP})
    inventory(jobs.project / "inventory", {"web1": {}, "web2": {}})
    plan = jobs.launch("Proxmox plan", in_workflow())
    assert "web3 (103): destroy the guest" in plan.page
    on_failed_hosts = jobs.launch("Proxmox apply", in_workflow(plan), flags=["--limit", "web2"], ok=False)
    assert "web3 (103) was approved for pruning, and is still there" in on_failed_hosts.errors["web2"]
    jobs.launch("Proxmox apply", in_workflow(plan))
    assert set(server.guests()) == {101, 102}


def test_the_role_does_not_end_well_while_approved_pruning_is_left(ansible, server, tmp_path):
    hosts = {name: {**SHOP, "guest_config": {"cores": 3}} for name in ("web1", "web2")}
    role = {"hosts": "all", "gather_facts": False, "roles": ["steady.proxmox.guest"]}
    saved = ["-e", f"guest_plan_file={tmp_path}/plan.json"]
    run = ansible.play([imported("plan"), role], hosts, args=saved, ok=False)
    assert "The approved plan prunes web3 (103), and the role never prunes" in run.errors["web1"]
    assert server.writes == []

    ansible.play([role], hosts, args=[*saved, "--limit", "web1"])  # `apply` would not prune either
    assert [server.config(vmid).get("cores") for vmid in (101, 102, 103)] == [3, None, None]

    ansible.play([role, imported("apply")], hosts, args=saved)
    assert set(server.guests()) == {101, 102}
    assert ansible.play([role], hosts, args=saved).changed == 0


def test_the_role_agrees_with_apply_about_a_left_out_host_whose_owner_cannot_be_read(ansible, server, tmp_path):
    hosts = {name: {**SHOP, "guest_config": {"cores": 3}} for name in ("web1", "web2")}
    saved = ["-e", f"guest_plan_file={tmp_path}/plan.json"]
    assert "web3 (103): destroy the guest" in ansible.play([imported("plan")], hosts, args=saved).output

    hosts["web2"]["guest_owner"] = "{{ undefined_name }}"
    role = {"hosts": "web1", "gather_facts": False, "roles": ["steady.proxmox.guest"]}
    ansible.play([role], hosts, args=saved)
    ansible.apply(hosts, args=[*saved, "--limit", "web1"])
    assert [server.config(vmid).get("cores") for vmid in (101, 102, 103)] == [3, None, None]
