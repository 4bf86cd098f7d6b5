"""The playbook restore in Ansible: the manual's commands, its forks, and AWX's workflow."""

import datetime

from tests.docs.pages import example
from tests.support.awx import rules
from tests.support.awx.definitions import DEFINED
from tests.support.awx.jobs import Jobs
from tests.support.guests import add_vm
from tests.support.restores import DAY, ago, lose, restored

PAGE = "docs/protect/restoring.md"


def test_the_pages_commands_restore_a_fleet_in_order_and_two_at_a_time(ansible, server):
    server.add_backup_server()
    names = ["web1", "web2", "web3", "web4", "db", "other"]
    volumes = {vmid: lose(server, vmid, name, age=3 * DAY) for vmid, name in enumerate(names, 101)}
    common = {"guest_clone": {"source": "tpl"}, "guest_restore_before": datetime.date.today()}
    hosts = {name: {**common, **({"guest_after": "db"} if name.startswith("web") else {})} for name in names}
    saving, held = (line.split()[3:] for line in example(PAGE, "restore.json").splitlines())
    flags, running = ["--limit", "!other", "--forks", "10"], []

    def count(_):
        running.append(1 + sum(task.type == "qmrestore" and task.exitstatus is None for task in server.tasks()))

    server.clear_requests()
    shown = ansible.play(saving[0], hosts, args=[*saving[1:], *flags])
    assert shown.changed == 5
    assert "+backup.age: 3 days" in shown.output
    assert server.writes == []

    server.slow_task("qmrestore", 0.4, times=None)
    server.intercept("POST", "*/qemu", before=count, times=None)
    server.clear_requests()
    ansible.play(held[0], hosts, args=[*held[1:], *flags])
    del volumes[106]
    assert restored(server) == volumes
    assert next(iter(restored(server))) == 105
    assert max(running) <= 2
    assert len([each for each in server.requests if each.path.endswith("/pbs/content")]) == 1


def test_the_workflow_restores_the_backup_that_was_approved(server, tmp_path):
    server.set(task_seconds=0)
    server.add_backup_server()
    add_vm(server)
    older = server.add_backup(101, "pbs", ctime=ago(9 * DAY))
    server.add_backup(101, "pbs")
    server.lose(101)
    jobs, workflow = Jobs(server, tmp_path), DEFINED["awx_restore_workflow"]
    jobs.declare({"web": {"guest_node": "gone"}})
    answers = {"guest_restore_before": str(datetime.date.today() - datetime.timedelta(2)), "guest_node": "auto"}
    given = {**workflow["extra_vars"], **rules.answered(workflow, **answers)}
    plan = jobs.launch("Proxmox restore plan", given)
    assert older in plan.page
    jobs.launch("Proxmox restore", {**plan.artifacts, **given})
    assert restored(server) == {101: older}


def test_the_pages_first_commands_fail_only_the_guest_without_a_backup(ansible, server):
    volume, hosts = lose(server, storage="local"), {"web": {}, "db": {}}
    server.clear_requests()
    for line, expected in zip(example(PAGE, "restore --check\n").splitlines(), [{}, {101: volume}]):
        playbook, *args = line.split()[3:]
        assert list(ansible.play(playbook, hosts, args=args, ok=False).errors) == ["db"]
        assert restored(server) == expected
