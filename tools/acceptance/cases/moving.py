"""Guests on more than one node."""

from __future__ import annotations

from ..trial import Trial
from ..verdicts import Skipped, expect


def node_choice(trial: Trial) -> None:
    site, vm = trial.site, trial.unused()
    nodes = [site.node, site.require_second_node()]
    disks = {"scsi0": {"size": 1, "storage": site.storage}}
    trial.converge(vm.declared(create={}, node=nodes, disks=disks, config={"memory": 128}))
    expect(vm.node in nodes, "the VM is on one of its nodes")


def live_migration(trial: Trial) -> None:
    target = trial.site.require_second_node()
    trial.site.require_on_guests("VM.Migrate")
    vm = trial.vm(running=True)
    trial.expect_settled(vm.declared(node=target))
    trial.converge(vm.declared(node=target, migrate=True))
    expect(vm.node == target, "the VM has moved")
    expect(vm.power == "running", "it still runs")
    expect(vm.volume("scsi0") in trial.volumes(vm, target), "its disk is at hand there")


def evacuate(trial: Trial) -> None:
    home, target = trial.site.node, trial.site.require_second_node()
    trial.site.require_on_guests("VM.Migrate")
    vm = trial.vm()
    # The node's other guests are not declared, so they stay, and must not fail the run.
    trial.converge(vm.declared(node=[home, target]), "evacuate", evacuate_strict=False, **{"from": home})
    expect(vm.node == target, "the VM has left the node")


def replication(trial: Trial) -> None:
    site, target = trial.site, trial.site.require_second_node()
    if site.storage_row["type"] != "zfspool":
        raise Skipped("the storage is not ZFS")
    if site.major >= 9:
        site.require_on_guests("VM.Replicate")
    else:
        site.require_on_root("Datastore.Allocate")
    vm = trial.vm()
    trial.converge(vm.declared(replication={site.node: {"schedule": "*/5"}, target: {"schedule": "*/5"}}))
    targets = [job["target"] for job in trial.api.get("cluster/replication") if int(job["guest"]) == vm.vmid]
    expect(targets == [target], "the VM has one job, to the other node")
    expect(trial.api.wait_until(lambda: trial.volumes(vm, target)), "its disk arrives there")


def high_availability(trial: Trial) -> None:
    site = trial.site
    site.require_on_root("Sys.Audit", "Sys.Console")
    if not site.settings.ha:
        raise Skipped("needs HA=yes, as it arms the node's watchdog")
    is_shared = site.storage_row.get("shared")
    if not is_shared and site.major < 9:
        raise Skipped("the storage is not shared")
    vm = trial.vm()
    ha = {"max_restart": 2, **({} if is_shared else {"nodes": [site.node], "strict": True})}

    def resources() -> list[dict[str, object]]:
        return [row for row in trial.api.get("cluster/ha/resources") if row["sid"] == f"vm:{vm.vmid}"]

    trial.converge(vm.declared(ha=ha, state="started"))
    expect([str(row.get("max_restart")) for row in resources()] == ["2"], "the VM is a resource, with its option")
    expect(vm.power == "running", "it runs")
    trial.play("apply", vm.declared(ha=ha, state="stopped"))
    expect(vm.power == "stopped", "HA has stopped it when the run ends")
    trial.play("apply", vm.declared(ha="absent"))
    expect(not resources(), "it has left HA")
