"""The declarations of docs/backups.md and docs/replication.md, through the role and the module path."""

from functools import partial

import yaml

from tests.docs.pages import example
from tests.resilience.support import at_once
from tests.support.guests import add_ct, add_vm


def test_two_runs_at_once_fill_one_job_and_then_share_one_read_of_each_list(ansible, server):
    declared = yaml.safe_load(example("docs/backups.md", "nightly") + example("docs/replication.md", "schedule"))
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
