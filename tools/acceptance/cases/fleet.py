"""The other playbooks, and the other ways in."""

from __future__ import annotations

import json
import socket

from ..trial import Trial
from ..verdicts import expect


def saved_plan(trial: Trial) -> None:
    vm = trial.vm(cores=1, scsi1=trial.site.disk())
    planned, before = vm.declared(config={"cores": 2}), trial.state()
    trial.play("plan", planned, plan_file="plan.json", plan_html="plan.html")
    expect(trial.state() == before, "plan changes nothing")
    expect(vm.name in (trial.ansible.folder / "plan.html").read_text(), "the plan's page shows the VM")
    trial.expect_refusal(vm.declared(config={"cores": 2}, disks={"scsi1": "absent"}), "scsi1", plan_file="plan.json")
    trial.play("apply", planned, plan_file="plan.json")
    expect(vm.config["cores"] == "2", "the plan itself is applied")


def drift(trial: Trial) -> None:
    vm = trial.vm(cores=2)
    hosts = vm.declared(config={"cores": 2})
    trial.expect_settled(hosts, "drift", drift_undeclared="ignore")
    vm.edit(cores=1)
    trial.expect_refusal(hosts, "cores", "drift", drift_undeclared="ignore")


def export(trial: Trial) -> None:
    vm = trial.vm(cores=2, description="Two lines,\nand {{ braces }}")
    trial.play("export", {}, export_dir=str(trial.ansible.folder / "exported"), export_pool=trial.sandbox.pool)
    files = list((trial.ansible.folder / "exported" / "host_vars").iterdir())
    expect([file.stem for file in files] == [vm.name], "the export has the pool's guest alone")
    before, command = vm.config, ("ansible-playbook", "steady.proxmox.apply", "-i", "exported/hosts.yml")
    run = trial.ansible.run(*command)
    expect(run.status == 0 and not run.changed, "the export applies without a change")
    vm.edit(cores=1, delete="description")
    trial.ansible.run(*command)
    expect(vm.config == before, "the export puts edits back")


def doctor(trial: Trial) -> None:
    template, vm = trial.vm(template=True), trial.unused()
    hosts = vm.declared(clone={"source": template.name, "full": True}, config={"cores": 2}, state="started")
    expect("0 problem(s)" in trial.play("doctor", hosts).output, "the doctor finds no problem")
    expect(not vm.exists, "the doctor creates nothing")
    trial.play("apply", hosts)
    expect(vm.power == "running", "the declaration applies, as the doctor has said")


def role(trial: Trial) -> None:
    template, vm = trial.vm(template=True), trial.unused()
    play = {"hosts": "proxmox_guests", "gather_facts": False, "roles": ["steady.proxmox.guest"]}
    disks = {"scsi1": {"size": 1, "storage": trial.site.storage}}
    hosts = vm.declared(clone={"source": template.name, "full": True}, disks=disks, config={"boot": ["scsi1"]})
    trial.converge(hosts, trial.ansible.write("role.yml", [play]))
    expect(vm.config["boot"] == "order=scsi1", "the clone boots from its new disk")


def module_in_a_loop(trial: Trial) -> None:
    vms = [trial.vm(), trial.vm()]
    task = {
        "steady.proxmox.guest": {"vmid": "{{ item.vmid }}", "name": "{{ item.name }}", "config": {"cores": 2}},
        "loop": [{"vmid": vm.vmid, "name": vm.name} for vm in vms],
    }
    trial.converge({}, trial.tasks(task))
    expect(all(vm.config["cores"] == "2" for vm in vms), "each item is applied")


def inventory_plugin(trial: Trial) -> None:
    vm = trial.vm()
    # Reading addresses would ask the agent of every guest in the cluster.
    options = {"read_addresses": False, "filters": [f"guest_facts.pool == '{trial.sandbox.pool}'"]}
    source = trial.ansible.write("cluster.steady.yml", {"plugin": "steady.proxmox.guests", **options})
    group = f"pool_{trial.sandbox.pool.replace('-', '_')}"
    run = trial.ansible.run("ansible-inventory", "-i", source, "--list", "--output", "listed.json")
    expect(run.status == 0, "ansible-inventory succeeds")
    text = (trial.ansible.folder / "listed.json").read_text()
    listed = json.loads(text, object_hook=lambda each: each.get("__ansible_unsafe", each))
    expect(listed.get(group, {}).get("hosts") == [vm.name], "the pool's group has the VM")
    expect(list(listed["_meta"]["hostvars"]) == [vm.name], "the filter leaves the other guests out")
    facts = listed["_meta"]["hostvars"][vm.name]["guest_facts"]
    expect(facts["vmid"] == vm.vmid and facts["node"] == vm.node, "its facts are the cluster's")


def failover(trial: Trial) -> None:
    vm, address = trial.vm(), trial.api.connection.addresses[0]
    with socket.socket() as closed:  # our own port, on which nothing listens
        closed.bind(("127.0.0.1", 0))
        addresses = [f"127.0.0.1:{closed.getsockname()[1]}", address.url]
        trial.converge(vm.declared(api_host=addresses, api_fingerprint=address.fingerprint, config={"cores": 2}))
    expect(vm.config["cores"] == "2", "the run goes on through the second address")


def task_files(trial: Trial) -> None:
    vms = [trial.vm(cores=1), trial.vm(cores=1)]
    hosts = {**vms[0].declared(config={"cores": 2}), **vms[1].declared(config={"cores": 2})}
    files = {
        name: str(
            trial.ansible.folder / trial.ansible.write(f"{name}.yml", [{"ansible.builtin.assert": {"that": holds}}])
        )
        for name, holds in (("healthy", "true"), ("ill", "false"))
    }
    run = trial.attempt("apply", hosts, serial=1, pre_tasks=files["healthy"], post_tasks=files["ill"])
    expect(run.status != 0, "a failed health check fails the run")
    expect([vm.config["cores"] for vm in vms] == ["2", "1"], "it stops the roll after the first VM")
    trial.play("apply", hosts, serial=1, post_tasks=files["healthy"])
    expect(vms[1].config["cores"] == "2", "the next run goes on")
