"""Snapshots and backups."""

from __future__ import annotations

from ..trial import Trial
from ..verdicts import expect


def snapshots(trial: Trial) -> None:
    vm = trial.vm(cores=1)
    trial.require_snapshots(vm)
    vm.post("snapshot", snapname="old")
    trial.converge(vm.declared(snapshots={"golden": {"description": "As declared"}, "old": "absent"}))
    expect(vm.snapshots == {"golden"}, "one snapshot is taken, and the other deleted")
    vm.edit(cores=2)
    trial.play(
        trial.tasks({"steady.proxmox.guest_rollback": {"vmid": vm.vmid, "name": vm.name, "snapshot": "golden"}}), {}
    )
    expect(vm.config["cores"] == "1", "a rollback brings the setting back")


def safeguard(trial: Trial) -> None:
    vm = trial.vm()
    trial.require_snapshots(vm)

    def taken() -> int:
        return len(trial.api.get(f"nodes/{vm.node}/tasks", vmid=vm.vmid, typefilter="qmsnapshot", limit=1000))

    earlier = taken()
    trial.converge(vm.declared(config={"cores": 2}, safeguard=True))
    expect(vm.config["cores"] == "2", "the change is made")
    expect(taken() == earlier + 1, "one snapshot was taken")
    expect(not vm.snapshots, "it is deleted after the run")


def backup_job(trial: Trial) -> None:
    trial.site.require_on_root("Sys.Audit", "Sys.Modify")
    storage, job = trial.site.require_files("backup", "Datastore.Allocate"), trial.sandbox.pool
    member, vm = trial.vm(), trial.vm()
    far_off = "2099-01-01 00:00"
    trial.api.write("POST", "cluster/backup", id=job, vmid=member.vmid, storage=storage, schedule=far_off)
    trial.converge(vm.declared(backup_jobs=[job]))
    found = trial.api.get(f"cluster/backup/{job}")
    expect(set(found["vmid"].split(",")) == {str(member.vmid), str(vm.vmid)}, "the VM has joined the other member")
    expect(found["schedule"] == far_off, "the job's schedule is untouched")
    trial.play("apply", vm.declared(backup_jobs={job: "absent"}))
    expect(str(trial.api.get(f"cluster/backup/{job}")["vmid"]) == str(member.vmid), "the VM has left the job")


def restore(trial: Trial) -> None:
    trial.require_backups()
    vm = trial.vm()
    nic = vm.config["net0"]
    trial.back_up(vm)
    trial.api.write("DELETE", vm.path)
    trial.converge(vm.declared(restore={"backup": "latest", "storage": trial.site.storage}, config={"cores": 2}))
    expect(vm.config["net0"] == nic, "the VM is back, with its MAC")
    expect(vm.volume("scsi0") in trial.volumes(vm), "its disk is back")
    expect(vm.config["cores"] == "2", "the rest of its declaration is applied")


def restore_playbook(trial: Trial) -> None:
    trial.require_backups()
    lost, kept = trial.vm(), trial.vm(cores=1)
    nic = lost.config["net0"]
    trial.back_up(lost)
    trial.api.write("DELETE", lost.path)
    declared = {"restore": {"backup_storage": trial.require_backups()}, "config": {"cores": 2}}
    trial.converge({**lost.declared(**declared), **kept.declared(**declared)}, "restore")
    expect(lost.config["net0"] == nic, "the lost VM is back, with its MAC")
    expect(lost.config["cores"] == "2", "the rest of its declaration is applied")
    expect("description" not in lost.config, "the note of its restore is gone")
    expect(kept.config["cores"] == "1", "the other VM is untouched")
