"""Disks, power and the firewall of a guest that exists."""

from __future__ import annotations

from ..trial import Trial
from ..verdicts import Skipped, expect


def remove_disks(trial: Trial) -> None:
    vm = trial.vm(scsi1=trial.site.disk(), scsi2=trial.site.disk())
    system, detached = vm.volume("scsi0"), vm.volume("scsi1")
    trial.converge(vm.declared(disks={"scsi1": "detached", "scsi2": "absent"}))
    expect(vm.volume("unused0") == detached, "the detached disk is kept as unused")
    expect(set(trial.volumes(vm)) == {system, detached}, "the absent disk alone is destroyed")


def move_disk(trial: Trial) -> None:
    other = trial.site.require_files("images", "Datastore.AllocateSpace")
    if other == trial.site.storage:
        raise Skipped("needs FILES, a second storage with the content images")
    vm = trial.vm(running=True)
    trial.converge(vm.declared(disks={"scsi0": {"storage": other}}))
    expect(set(trial.volumes(vm, storage=other)) == {vm.volume("scsi0")}, "the disk is on the other storage")
    expect(not trial.volumes(vm), "its former volume is gone")
    expect(vm.power == "running", "the VM still runs")


def borrow_disk(trial: Trial) -> None:
    vm, owner = trial.vm(), trial.vm()
    volume = owner.volume("scsi0")
    trial.converge(vm.declared(disks={"scsi1": {"borrow": volume}}))
    expect(vm.volume("scsi1") == volume, "the other guest's disk is attached")
    trial.play("apply", vm.declared(disks={"scsi1": "absent"}))
    expect("scsi1" not in vm.config, "absent takes it out of the config")
    expect(volume in trial.volumes(owner), "its owner still has it")


def power(trial: Trial) -> None:
    vm = trial.vm()
    trial.converge(vm.declared(state="started"))
    expect(vm.power == "running", "the VM runs")
    for state, status in (("paused", "paused"), ("hibernated", "stopped"), ("started", "running")):
        trial.play("apply", vm.declared(state=state))
        expect(vm.power == status, f"the VM is {state}")
        expect(("vmstate" in vm.config) == (state == "hibernated"), "only a hibernated VM has its memory on a disk")
    trial.converge(vm.declared(state="stopped"))
    expect(vm.power == "stopped", "the VM is stopped")


def rolling_restart(trial: Trial) -> None:
    vms = [trial.vm(running=True), trial.vm(running=True)]
    hosts = {**vms[0].declared(config={"memory": 192}), **vms[1].declared(config={"memory": 192})}
    trial.converge(hosts)
    expect(all("memory" in vm.pending for vm in vms), "the change waits, as nothing restarts unasked")
    trial.converge(hosts, restart="if_pending", serial=1, wait_for_ip=False)
    expect(all(vm.config["memory"] == "192" and not vm.pending for vm in vms), "the restart puts it in force")
    expect(all(vm.power == "running" for vm in vms), "both VMs run again")


def firewall(trial: Trial) -> None:
    vm = trial.vm()
    vm.post("firewall/rules", type="in", action="ACCEPT", macro="DNS", enable=1)
    declared = {
        "policy_in": "DROP",
        "aliases": {"monitor": "192.0.2.9"},
        "ipsets": {"admins": ["192.0.2.0/28"]},
        "rules": [
            {"type": "in", "action": "ACCEPT", "macro": "SSH", "source": "+admins"},
            {"type": "in", "action": "ACCEPT", "proto": "tcp", "dport": 9100, "source": "monitor"},
        ],
    }
    switches = {"config": {"net0": {"firewall": True}}, "allow_inactive_firewall": True}  # the cluster's may be off
    trial.converge(vm.declared(firewall={"enable": True, **declared}, **switches))
    rules = [(rule.get("macro"), rule.get("dport")) for rule in vm.get("firewall/rules")]
    expect(rules == [("SSH", None), (None, "9100")], "the rules are the declared ones, in order")
    expect(vm.get("firewall/options").get("enable"), "the guest's switch is on")
    expect([row["cidr"] for row in vm.get("firewall/ipset/admins")] == ["192.0.2.0/28"], "the set has its network")
    expect([row["cidr"] for row in vm.get("firewall/aliases")] == ["192.0.2.9"], "the alias has its address")


def pending_cloud_init(trial: Trial) -> None:
    vm = trial.vm(running=True, ide2=f"{trial.site.storage}:cloudinit")
    hosts, process = vm.declared(config={"ciuser": "ops"}), vm.get("status/current")["pid"]
    trial.play("apply", hosts)
    expect(vm.get("status/current")["pid"] == process, "nothing restarts unasked")
    trial.expect_refusal(hosts, "Waiting for a restart", "drift", drift_undeclared="ignore")
    trial.converge(hosts, restart="if_pending")
    expect("ops" in vm.get("cloudinit/dump", type="user"), "the drive has the new user")
    trial.expect_settled(hosts, "drift", drift_undeclared="ignore")
