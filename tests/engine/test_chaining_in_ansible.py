"""Hand-written tasks, in check mode before their guest exists."""

from tests.support.guests import add_ct, add_vm

PASSWORD = "ubuntu"  # part of the guest's name, which Ansible then masks in every result

VM = [
    ("vm_clone", {"source": "tpl", "name": "ubuntu-1", "full": True}),
    ("vm_disks", {"disks": {"scsi0": {"size": "10G"}, "scsi1": {"size": "8G", "storage": "local-lvm"}}}),
    ("vm_config", {"config": {"boot": ["scsi1"], "net0": {"tag": 10}}, "cipassword": PASSWORD}),
    ("guest_placement", {"pool": "team"}),
    ("guest_state", {"state": "started"}),
]
CT = [
    ("ct_clone", {"source": "ct-tpl", "name": "box", "vmid": 201}),
    ("ct_disks", {"disks": {"mp0": {"size": 2, "storage": "local-lvm", "mp": "/srv"}}}),
    ("ct_config", {"config": {"onboot": True}}),
]


def chain(steps, which):
    return [
        {"name": module, f"steady.proxmox.{module}": {**(which if position else {}), **options}, "register": "step"}
        for position, (module, options) in enumerate(steps)
    ]


def test_chained_tasks_predict_the_real_run(ansible, server):
    add_vm(server, 9000, "tpl", template=True, ide2="local-lvm:cloudinit")
    add_ct(server, 9100, "ct-tpl", template=True)
    tasks = [task for steps in (VM, CT) for task in chain(steps, {"guest": "{{ step.guest }}"})]

    check = ansible.tasks(tasks, who="auditor", check=True)
    assert (check.changed, server.writes) == (len(tasks), [])
    assert "does not exist yet" not in check.output
    assert {"-scsi0.size: 8G", "+boot: scsi1", "+power: running"} <= set(check.diff)

    real = ansible.tasks(tasks)
    assert real.diff == check.diff
    for task in tasks:
        assert real.result(task["name"])["changes"] == check.result(task["name"])["changes"]
    guest = server.guest(100)
    assert (guest.name, guest.pool, guest.started_with["boot"]) == ("ubuntu-1", "team", "order=scsi1")
    assert "mp=/srv" in server.config(201)["mp0"]

    server.clear_requests()
    assert (ansible.tasks(tasks).changed, server.writes) == (0, [])


def test_unchained_tasks_show_the_requested_values_and_warn(ansible, server):
    add_vm(server, 9000, "tpl", template=True)
    steps = [("vm_clone", {"source": "tpl", "name": "web"}), VM[1], ("vm_config", {"config": {"cores": 4}})]
    run = ansible.tasks(chain(steps, {"name": "web"}), who="auditor", check=True)

    assert (run.changed, server.writes) == (3, [])
    assert [(change["key"], change["after"]) for change in run.result("vm_config")["changes"]] == [("cores", "4")]
    assert any(line.startswith("+scsi1") for line in run.diff)
    assert "pass its result's guest to this task as guest" in " ".join(run.output.split())
