"""The safeguard in the role, where each stage is a task of its own."""

import yaml

from tests.docs.pages import example
from tests.role.test_role_in_ansible import SHOW, play
from tests.support.guests import add_ct, add_vm

GIB = 2**30
NAME = "steady-safeguard"


def test_the_role_keeps_goes_back_and_finishes_like_the_module(ansible, server):
    snapshots, safeguard = (
        yaml.safe_load(example("docs/protect/snapshots.md", "guest_snapshots")),
        {"guest_safeguard": True},
    )
    add_vm(server, 101, "fine", running=True, scsi1="local-lvm:1")
    add_vm(server, 102, "kept", running=True)
    add_vm(server, 103, "back", running=True)
    add_ct(server, 104, "box", running=True)
    add_vm(server, 105, "cleared", scsi1="local-lvm:1")
    server.call("root", "POST", f"{server.path(105)}/snapshot", snapname="before-12")
    server.intercept("POST", "*/10[23]/config", times=2, status=500, reason="planted fault")
    server.fail_task("vzstart", "planted fault")
    grown = {"guest_disks": {"scsi0": {"size": 9}}, "guest_config": {"cores": 2}}
    restarted = {"guest_type": "ct", "guest_config": {"nameserver": "192.0.2.53"}, "guest_restart": "if_pending"}
    hosts = {
        "fine": {**grown, **safeguard, **snapshots},
        "kept": {**grown, **safeguard},
        "back": {**grown, "guest_safeguard": "rollback"},
        "box": {**restarted, "guest_safeguard": "rollback"},
        "cleared": {**snapshots, "guest_disks": {"scsi1": {"state": "absent"}}},
    }
    run = ansible.play([play(ignore_errors=True, post_tasks=[SHOW])], hosts)
    results = {host: run.result("show", host)["msg"] for host in hosts}

    assert [host for host in hosts if results[host]["failed"]] == ["kept", "back", "box"]
    for host, words in {
        "kept": f"qm rollback 102 {NAME}",
        "back": "rolled the guest",
        "box": "rolled the guest",
    }.items():
        assert ("planted fault" in results[host]["msg"], words in results[host]["msg"]) == (True, True)
    assert [list(server.snapshots(vmid)) for vmid in range(101, 106)] == [["golden"], [NAME], [], [], ["golden"]]
    assert [server.volume(vmid, "scsi0").size // GIB for vmid in (101, 102, 103)] == [9, 9, 8]
    assert (server.guest(103).running, server.guest(104).running, server.config(104).get("nameserver")) == (
        True,
        True,
        None,
    )
    assert "+safeguard_on_failure: roll back, which loses what the guest wrote meanwhile" in run.diff

    server.call("root", "PUT", f"{server.path(102)}/config", cores=2)  # so that the snapshot is all the work left
    server.clear_requests()
    ansible.apply({host: hosts[host] for host in ("fine", "kept")})
    assert [(write.method, write.path) for write in server.writes] == [
        ("DELETE", f"{server.path(102)}/snapshot/{NAME}")
    ]
