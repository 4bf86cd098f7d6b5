"""The role's tasks carry out the plan that its first task has shown."""

from tests.support.guests import add_ct, add_vm, edit

SHOW = {"name": "show", "ansible.builtin.debug": {"msg": "{{ guest_result }}"}}
PLAY = [{"hosts": "all", "gather_facts": False, "roles": ["steady.proxmox.guest"], "post_tasks": [SHOW]}]


def test_edits_after_the_plan_stop_harm_and_are_otherwise_fixed_and_reported(ansible, server):
    add_vm(server, 101, "late")
    add_vm(server, 102, "edited", cores=2)
    add_vm(server, 103, "idle")
    add_vm(server, 104, "again", running=True)
    add_ct(server, running=True, mp0="local-lvm:1,mp=/data")
    server.intercept("PUT", "*/101/resize", before=lambda _: edit(server, 101, scsi1="local-lvm:500"))
    server.intercept("PUT", "*/102/resize", before=lambda _: edit(server, 102, cores=8))
    grown = {"scsi0": {"size": 9}}
    moved = {"guest_type": "ct", "guest_node": "pve2", "guest_migrate": True, "guest_restart": "if_pending"}
    hosts = {
        "late": {"guest_disks": {**grown, "scsi1": "absent"}},
        "edited": {"guest_disks": grown, "guest_config": {"cores": 2}},
        "idle": {},
        "again": {"guest_restart": "always"},
        "box": {**moved, "guest_config": {"tty": 1}, "guest_disks": {"mp0": {"ro": True}}},
    }
    run = ansible.play(PLAY, hosts, ok=False)

    assert list(run.errors) == ["late"]
    assert "destroy the volume local-lvm:vm-101-disk-1 (scsi1, 500G), which the plan did not show" in run.errors["late"]
    assert run.output.count("(scsi1, 500G), which the plan did not show") == 1
    assert "handle" not in next(line for line in run.output.splitlines() if line.startswith("fatal: [late"))
    assert server.volume(101, "scsi1").size == 500 * 2**30
    assert server.config(102)["cores"] == 2
    reported = [(each["key"], each["before"], each["after"]) for each in run.result("show", "edited")["msg"]["changes"]]
    assert reported == [("scsi0.size", "8G", "9G"), ("cores", "8", "2")]
    assert "the plan did not show: cores from 8 to 2" in " ".join(run.output.split())
    assert [server.guest(vmid).starts for vmid in (104, 201)] == [2, 2]
    assert (server.guest(201).node, server.config(201)["tty"], server.pending(201)) == ("pve2", 1, {})
    idle = [event["task"] for event in run.events if event["host"] == "idle"]
    assert idle[-3:] == ["Plan the guest", "Compare the plan with those of the other hosts", "show"]
    assert "restart" not in " ".join(line for line in run.output.splitlines() if "WARNING" in line)
