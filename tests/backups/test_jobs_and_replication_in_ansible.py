"""The declarations of docs/protect/backups.md and docs/protect/replication.md, through the role and the module path."""

from functools import partial

import yaml

from tests.docs.pages import example
from tests.support.disturbances import at_once
from tests.support.guests import add_ct, add_vm, edit


def test_two_runs_at_once_fill_one_job_and_then_share_one_read_of_each_list(ansible, server):
    declared = yaml.safe_load(
        example("docs/protect/backups.md", "nightly") + example("docs/protect/replication.md", "schedule")
    )
    server.add_storage("tank", "zfspool")
    add_vm(server, 101, "web", scsi0="tank:1")
    add_ct(server, 201, "box", rootfs="tank:1")
    add_vm(server, 102, "far")
    server.add_backup_job("nightly", 300)
    server.add_backup_job("weekly", 101, 201, 300)
    hosts = {"web": {**declared, "guest_vmid": 101}, "box": {**declared, "guest_vmid": 201, "guest_type": "ct"}}
    as_a_program = {"steady.proxmox.guest_backup_jobs": {"vmid": 102, "jobs": ["nightly"]}, "async": 60, "poll": 1}
    at_once(partial(ansible.apply, hosts), partial(ansible.tasks, [as_a_program]))

    members = {name: sorted(job["vmid"].split(",")) for name, job in server.backup_jobs().items()}
    assert members == {"nightly": ["101", "102", "201", "300"], "weekly": ["300"]}
    assert [server.replication(vmid)["pve2"]["schedule"] for vmid in (101, 201)] == ["*/5"] * 2
    server.clear_requests()
    assert ansible.apply(hosts).changed == 0
    paths = [request.path for request in server.requests]
    assert (paths.count("/cluster/backup"), paths.count("/cluster/replication")) == (1, 1)


def test_a_former_guests_exclusion_goes_by_an_approved_plan_and_drift_counts_the_gaps(ansible, server):
    server.set(task_seconds=0)
    server.add_storage("tank", "zfspool")
    add_vm(server, 9000, "tpl", template=True, scsi0="tank:1")
    server.add_backup_job("all", exclude=101)
    hosts = {"web": {"guest_vmid": 101, "guest_clone": {"source": "tpl"}, "guest_replication": ["pve1", "pve2"]}}
    saved = ["-e", "guest_plan_file=plan.json"]
    ansible.play("steady.proxmox.plan", hosts, who="auditor", args=saved)
    ansible.play([{"hosts": "all", "gather_facts": False, "roles": ["steady.proxmox.guest"]}], hosts, args=saved)
    assert "exclude" not in server.backup_jobs()["all"]

    server.run_replication()
    server.cluster.storages.find("pve1", server.volume(101, "scsi0").volid).guids = {}
    server.run_replication()
    edit(server, 101, scsi1="tank:1,backup=0")
    hosts["web"]["guest_backup_jobs"] = ["all"]
    run = ansible.play("steady.proxmox.drift", hosts, who="auditor", ok=False)
    skipped, failing = run.stats["guest_drift"]["guests"]["web"]["problems"]
    assert "a backup leaves out scsi1" in skipped
    assert "No common base snapshot" in failing
